/* What a device must do. src/cpu and src/cuda each fill in the table. */
#ifndef MS_CORE_DEVICE_H
#define MS_CORE_DEVICE_H

#include "core/text.h"

#include <pthread.h>

typedef struct ms_kernel ms_kernel;

/* What a plan needs to know of the hardware. */
typedef struct ms_target {
  int architecture;     /* 90 for sm_90; 0 for the CPU */
  int processors;       /* multiprocessors, or threads */
  int64_t shared_bytes; /* the most that one block may have */
} ms_target;

/* A GPU runs `extern "C" __global__ void ms_kernel(const ms_job job)` on `blocks` blocks.
 * The CPU calls `void ms_kernel(const ms_job *job, long long block)` for each block, starting them
 * in order, so a block may wait for an earlier one. */
typedef struct ms_launch {
  ms_kernel *kernel;
  int64_t blocks;
  int threads, shared_bytes; /* GPU */
  const void *job;
  size_t job_size;
  bool may_start_early; /* on a GPU, if the kernel itself waits for the previous one to end */
} ms_launch;

/* Kernels report a fault by swapping 0 at `gate` for 1; the winner then stores, at `report`, the
 * host address of a `const char *` message. */
typedef struct ms_fault_slots {
  uint32_t *gate;
  uint64_t *report;
} ms_fault_slots;

struct ms_timer {
  ms_device *device;
  void *events[2]; /* GPU */
  double started;  /* CPU */
};

/* Every operation is ordered after the earlier ones. Addresses are the device's own.
 * `release` and `wait` may be called from any thread, and `load` from two at once. */
typedef struct ms_device_class {
  ms_status (*allocate)(ms_device *device, int64_t size, void **data); /* aligned to 64 or more */
  void (*release)(ms_device *device, void *data, int64_t size);
  /* Both return once `host` is free for the caller. */
  ms_status (*upload)(ms_device *device, void *data, const void *host, int64_t size);
  ms_status (*download)(ms_device *device, void *host, const void *data, int64_t size);
  ms_status (*copy)(ms_device *device, void *to, const void *from, int64_t size);
  ms_status (*clear)(ms_device *device, void *data, int64_t size);
  /* Waits, and moves a reported fault's text into the device, where it stays until raised. */
  ms_status (*wait)(ms_device *device);
  /* Memory for the next launch alone, and the first of so many `epochs`. No 64-bit word has one of
   * those in its top 16 bits, and the first word is 0. A kernel writes only words that are tagged
   * with them, and leaves the first 0. On the CPU it is all zeros, and kernels write anything. */
  ms_status (*scratch)(ms_device *device, int64_t size, int epochs, void **data, uint32_t *epoch);
  /* Compiles through the disk cache. `shared_bytes` is what its launches will ask for. */
  ms_status (*load)(ms_device *device, const char *source, int shared_bytes, ms_kernel **kernel);
  /* Waits first, so the kernel's fault messages may be freed afterwards. */
  void (*unload)(ms_device *device, ms_kernel *kernel);
  /* Counts in the statistics. On a GPU, `job_size` is the size of the kernel's parameter. */
  ms_status (*launch)(ms_device *device, const ms_launch *launch);
  /* NULL on a device without streams. */
  ms_status (*set_stream)(ms_device *device, void *stream);
  ms_status (*wait_for_stream)(ms_device *device, void *stream);
  ms_status (*signal_stream)(ms_device *device, void *stream);
  ms_status (*start_timer)(ms_timer *timer);
  ms_status (*read_timer)(ms_timer *timer, double *seconds);
  void (*release_timer)(ms_timer *timer); /* optional */
  void (*close)(ms_device *device);
} ms_device_class;

typedef struct ms_scratch {
  void *data;
  int64_t size;
  uint32_t epoch; /* the latest given out since it was cleared */
} ms_scratch;

struct ms_device {
  const ms_device_class *class;
  ms_runtime *runtime;
  ms_target target;
  int ordinal; /* among GPUs */
  ms_fault_slots faults;
  char name[16], model[128];
  ms_device *next;
  ms_scratch scratch;
  bool exact_sizes;     /* no memory is rounded up or reused, so that checkers see every overrun */
  pthread_mutex_t lock; /* guards what `release` and `wait` touch, such as the fault */
  bool faulted;
  ms_text fault;
};

static inline bool ms_device_is_gpu(const ms_device *device) {
  return device->target.architecture != 0;
}

/* Allocation that counts in the runtime's statistics and obeys its cap. */
ms_status ms_device_allocate(ms_device *device, int64_t size, void **data);
void ms_device_release(ms_device *device, void *data, int64_t size);
/* The cap and the count alone, for memory that comes from elsewhere. */
ms_status ms_device_check_room(const ms_device *device, int64_t size);
void ms_device_count(ms_device *device, int64_t change);

/* Downloads, then raises any fault of earlier work, as ms_device_sync does. */
ms_status ms_device_read(ms_device *device, void *host, const void *data, int64_t size);

/* ---- For the devices themselves ---- */

/* `device` starts out zeroed. Its `close` ends with ms_device_finish, once nothing is queued. */
void ms_device_begin(ms_device *device, const ms_device_class *class, ms_runtime *runtime);
void ms_device_finish(ms_device *device);

/* The two kinds of `scratch`. */
ms_status ms_device_tagged_scratch(ms_device *device, int64_t size, int epochs, void **data,
                                   uint32_t *epoch);
ms_status ms_device_zeroed_scratch(ms_device *device, int64_t size, int epochs, void **data,
                                   uint32_t *epoch);

/* Keeps the message of a kernel's report, unless an earlier one is pending. Hold the lock. */
void ms_device_keep_fault(ms_device *device, uint64_t report);
/* MS_FAULT, once, if one is pending. */
ms_status ms_device_raise_fault(ms_device *device);

#endif
