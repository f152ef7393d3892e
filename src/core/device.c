/* What all devices share: accounting, scratch, faults, and the public calls on the table. */
#include "core/device.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/runtime.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void ms_device_begin(ms_device *device, const ms_device_class *class, ms_runtime *runtime) {
  device->class = class;
  device->runtime = runtime;
  const char *exact = getenv("MOONSTRIDE_EXACT_SIZES");
  device->exact_sizes = exact && *exact;
  pthread_mutex_init(&device->lock, NULL);
}

void ms_device_finish(ms_device *device) {
  ms_text_free(&device->fault);
  pthread_mutex_destroy(&device->lock);
  ms_free(device);
}

const char *ms_device_name(const ms_device *device) { return device->name; }

const char *ms_device_model(const ms_device *device) { return device->model; }

/* ---- Memory ---- */

ms_status ms_device_check_room(const ms_device *device, int64_t size) {
  const ms_runtime *runtime = device->runtime;
  int64_t held = __atomic_load_n(&runtime->stats.bytes, __ATOMIC_RELAXED);
  if (runtime->memory_limit != 0 && (held > runtime->memory_limit || /* lowered since */
                                     size > runtime->memory_limit - held))
    return MS_FAIL(MS_NO_MEMORY,
                   "out of memory: asked for %" PRId64 " bytes, with %" PRId64
                   " held and a limit of %" PRId64,
                   size, held, runtime->memory_limit);
  return MS_OK;
}

void ms_device_count(ms_device *device, int64_t change) {
  ms_stats *stats = &device->runtime->stats;
  int64_t held = __atomic_add_fetch(&stats->bytes, change, __ATOMIC_RELAXED);
  if (change > 0 && held > stats->peak_bytes) stats->peak_bytes = held;
}

ms_status ms_device_allocate(ms_device *device, int64_t size, void **data) {
  MS_TRY(ms_device_check_room(device, size));
  MS_TRY(device->class->allocate(device, size, data));
  ms_device_count(device, size);
  return MS_OK;
}

void ms_device_release(ms_device *device, void *data, int64_t size) {
  if (!data) return;
  device->class->release(device, data, size);
  ms_device_count(device, -size);
}

/* The spare quarter keeps a slowly growing need from reallocating at every call. */
static ms_status reserve_scratch(ms_device *device, int64_t size) {
  ms_scratch *scratch = &device->scratch;
  int64_t words = size > 0 ? (size + 7) / 8 : 1;
  bool fits = device->exact_sizes ? words * 8 == scratch->size : words * 8 <= scratch->size;
  if (fits) return MS_OK;
  ms_device_release(device, scratch->data, scratch->size);
  *scratch = (ms_scratch){0};
  int64_t grown = (words + (device->exact_sizes ? 0 : words / 4)) * 8;
  MS_TRY(ms_device_allocate(device, grown, &scratch->data));
  scratch->size = grown;
  return MS_OK;
}

ms_status ms_device_tagged_scratch(ms_device *device, int64_t size, int epochs, void **data,
                                   uint32_t *epoch) {
  ms_scratch *scratch = &device->scratch;
  MS_TRY(reserve_scratch(device, size));
  /* New memory may hold any tag, and so may old memory once the epochs have run out. */
  if (scratch->epoch == 0 || scratch->epoch + epochs > UINT16_MAX) {
    MS_TRY(device->class->clear(device, scratch->data, scratch->size));
    scratch->epoch = 0;
  }
  *data = scratch->data;
  *epoch = scratch->epoch + 1;
  scratch->epoch += epochs;
  return MS_OK;
}

ms_status ms_device_zeroed_scratch(ms_device *device, int64_t size, int epochs, void **data,
                                   uint32_t *epoch) {
  MS_TRY(reserve_scratch(device, size));
  MS_TRY(device->class->clear(device, device->scratch.data, size > 8 ? size : 8));
  *data = device->scratch.data;
  (void)epochs;
  *epoch = 1;
  return MS_OK;
}

/* ---- Waiting and faults ---- */

void ms_device_keep_fault(ms_device *device, uint64_t report) {
  if (device->faulted) return;
  const char *const *message;
  memcpy((void *)&message, &report, sizeof message);
  ms_text_format(&device->fault, "%s", *message);
  device->faulted = true;
}

ms_status ms_device_raise_fault(ms_device *device) {
  ms_status status = MS_OK;
  pthread_mutex_lock(&device->lock);
  if (device->faulted) {
    status = MS_FAIL(MS_FAULT, "%s",
                     device->fault.failed ? "a kernel faulted, and memory ran out describing it"
                                          : device->fault.data);
    ms_text_free(&device->fault);
    device->faulted = false;
  }
  pthread_mutex_unlock(&device->lock);
  return status;
}

ms_status ms_device_sync(ms_device *device) {
  MS_TRY(device->class->wait(device));
  return ms_device_raise_fault(device);
}

ms_status ms_device_read(ms_device *device, void *host, const void *data, int64_t size) {
  MS_TRY(device->class->download(device, host, data, size));
  return ms_device_sync(device);
}

/* ---- Streams ---- */

static ms_status use_stream(ms_device *device, ms_status (*use)(ms_device *, void *),
                            void *stream) {
  if (use) return use(device, stream);
  if (!stream) return MS_OK;
  return MS_FAIL(MS_INVALID, "a stream needs a GPU, got the device \"%s\"", device->name);
}

ms_status ms_device_set_stream(ms_device *device, void *stream) {
  return use_stream(device, device->class->set_stream, stream);
}

ms_status ms_device_wait_for_stream(ms_device *device, void *stream) {
  return use_stream(device, device->class->wait_for_stream, stream);
}

ms_status ms_device_signal_stream(ms_device *device, void *stream) {
  return use_stream(device, device->class->signal_stream, stream);
}

/* ---- Timers ---- */

ms_status ms_timer_start(ms_device *device, ms_timer **timer) {
  ms_timer *made = ms_allocate(sizeof *made);
  if (!made) return MS_NO_MEMORY;
  made->device = device;
  ms_runtime_retain(device->runtime);
  ms_status status = device->class->start_timer(made);
  if (status == MS_OK)
    *timer = made;
  else
    ms_timer_release(made);
  return status;
}

ms_status ms_timer_read(ms_timer *timer, double *seconds) {
  double elapsed;
  MS_TRY(timer->device->class->read_timer(timer, &elapsed));
  MS_TRY(ms_device_sync(timer->device));
  *seconds = elapsed;
  return MS_OK;
}

void ms_timer_release(ms_timer *timer) {
  if (!timer) return;
  ms_device *device = timer->device;
  if (device->class->release_timer) device->class->release_timer(timer);
  ms_free(timer);
  ms_runtime_release(device->runtime);
}
