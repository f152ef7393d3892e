/* The kernels that have been built around a program: one for each device and variant. */
#include "core/error.h"
#include "core/memory.h"
#include "core/thread.h"
#include "verbs/program.h"

#include <string.h>
#include <time.h>

enum { SECOND = 1000000000, HEAD_START = SECOND / 40 };

typedef struct ms_built_kernel {
  struct ms_built_kernel *next;
  ms_device *device;
  ms_kernel *kernel;
  ms_variant variant;
} ms_built_kernel;

static ms_kernel *find(const ms_program *program, const ms_device *device,
                       const ms_variant *variant) {
  size_t size = offsetof(ms_variant, access) + variant->operand_count * sizeof(ms_access);
  for (const ms_built_kernel *built = program->kernels; built; built = built->next)
    if (built->device == device && memcmp(&built->variant, variant, size) == 0)
      return built->kernel;
  return NULL;
}

typedef struct order {
  const ms_program *program;
  ms_device *device;
  const ms_variant *variant;
  ms_built_kernel *built; /* after success */
  ms_status status;
  ms_text problem; /* since a message stays with its thread */
} order;

static ms_status build(order *wanted) {
  ms_built_kernel *built = ms_allocate(sizeof *built);
  if (!built) return MS_NO_MEMORY;
  *built = (ms_built_kernel){.device = wanted->device, .variant = *wanted->variant};
  ms_text source = {0};
  ms_status status = ms_write_source(wanted->program, &built->variant, &source);
  if (status == MS_OK)
    status = built->device->class->load(built->device, source.data, built->variant.shared_bytes,
                                        &built->kernel);
  ms_text_free(&source);
  if (status == MS_OK)
    wanted->built = built;
  else
    ms_free(built);
  return status;
}

static void *build_aside(void *argument) {
  order *wanted = argument;
  wanted->status = build(wanted);
  if (wanted->status != MS_OK) ms_text_format(&wanted->problem, "%s", ms_error_message());
  return NULL;
}

static void keep(ms_program *program, ms_built_kernel *built) {
  if (!built) return;
  built->next = program->kernels;
  program->kernels = built;
}

ms_status ms_program_kernel(ms_program *program, ms_device *device, const ms_variant *variant,
                            ms_kernel **kernel) {
  *kernel = find(program, device, variant);
  if (*kernel) return MS_OK;
  order wanted = {.program = program, .device = device, .variant = variant};
  MS_TRY(build(&wanted));
  keep(program, wanted.built);
  *kernel = wanted.built->kernel;
  return MS_OK;
}

static bool join_within(pthread_t thread, long nanoseconds) {
  struct timespec end;
  clock_gettime(CLOCK_REALTIME, &end);
  end.tv_sec += (end.tv_nsec + nanoseconds) / SECOND;
  end.tv_nsec = (end.tv_nsec + nanoseconds) % SECOND;
  return pthread_timedjoin_np(thread, NULL, &end) == 0;
}

/* NVRTC parses one program at a time, so the slower gets a head start. The thread ends before this
 * returns, so neither a fork nor an exit can find it at work. */
ms_status ms_program_build_both(ms_program *program, ms_device *device, const ms_variant *quicker,
                                const ms_variant *slower) {
  if (find(program, device, quicker) || find(program, device, slower)) return MS_OK;
  order aside = {.program = program, .device = device, .variant = slower};
  order own = {.program = program, .device = device, .variant = quicker};
  pthread_t thread;
  if (!ms_thread_start(&thread, build_aside, &aside)) return MS_OK; /* each is built when needed */
  bool joined = ms_device_is_gpu(device) && join_within(thread, HEAD_START);
  ms_status status = build(&own);
  if (!joined) pthread_join(thread, NULL);
  keep(program, aside.built);
  keep(program, own.built);
  if (aside.status != MS_OK)
    status = MS_FAIL(aside.status, "%s",
                     aside.problem.failed ? "out of host memory" : aside.problem.data);
  ms_text_free(&aside.problem);
  return status;
}

void ms_program_unload(ms_program *program) {
  while (program->kernels) {
    ms_built_kernel *built = program->kernels;
    program->kernels = built->next;
    built->device->class->unload(built->device, built->kernel);
    ms_free(built);
  }
}
