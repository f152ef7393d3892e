/* Varies by: device */
/* Fails each allocation of a whole job in turn. The job must give the right answer or say that
 * memory ran out, the same interpreter must then get it right, and nothing may be left over. */
#include "check.h"

#include "core/device.h"
#include "core/memory.h"
#include "lua/interpreter.h"
#if MS_WITH_CUDA
#include "cuda/state.h"
#endif

#include <dirent.h>
#include <string.h>
#include <unistd.h>

#define JOB "spec/stress/allocation_job.lua"

/* One kind of allocation. `disarm` tells whether the failure came. */
typedef struct allocator {
  const char *name;
  void (*arm)(ms_interpreter *interpreter);
  bool (*disarm)(ms_interpreter *interpreter);
  long stride;
} allocator;

static char folder[4096];
static bool is_long_run, is_real_gpu;

/* Allocation `first` fails, counting from 1. If `lasting`, so do all after it. */
static struct {
  long first, seen;
  bool lasting;
} shortage;

static bool is_denied(long failures) {
  shortage.seen++;
  return shortage.seen >= shortage.first &&
         (shortage.lasting || shortage.seen < shortage.first + failures);
}

static ms_device *device_of(ms_interpreter *interpreter) {
  ms_device *device;
  CHECK_OK(ms_runtime_device(ms_interpreter_runtime(interpreter), NULL, &device));
  return device;
}

/* ---- The C core ---- */

static void arm_core(ms_interpreter *interpreter) {
  (void)interpreter;
  if (shortage.lasting)
    ms_memory_fail_from(shortage.first);
  else
    ms_memory_fail_at(shortage.first);
}

static bool disarm_core(ms_interpreter *interpreter) {
  (void)interpreter;
  return !ms_memory_fail_at(0);
}

/* ---- Lua, which collects and asks once more before it gives up ---- */

static lua_Alloc usual_lua_allocator;

static void *allocate_for_lua(void *context, void *block, size_t old_size, size_t size) {
  bool grows = size > (block ? old_size : 0);
  ms_interpreter *interpreter = context;
  interpreter->options.lua_bytes = grows && is_denied(2) ? 1 : 0;
  void *resized = usual_lua_allocator(context, block, old_size, size);
  interpreter->options.lua_bytes = 0;
  return resized;
}

static void arm_lua(ms_interpreter *interpreter) {
  usual_lua_allocator = lua_getallocf(interpreter->lua, NULL);
  lua_setallocf(interpreter->lua, allocate_for_lua, interpreter);
}

static bool disarm_lua(ms_interpreter *interpreter) {
  lua_setallocf(interpreter->lua, usual_lua_allocator, interpreter);
  return shortage.seen >= shortage.first;
}

/* ---- The driver: device memory, which is asked for twice, and kernels ---- */

#if MS_WITH_CUDA
static const ms_driver *usual_driver;

static CUresult allocate_on_gpu(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                CUstream stream) {
  if (is_denied(2)) return CUDA_ERROR_OUT_OF_MEMORY;
  return usual_driver->cuMemAllocFromPoolAsync(address, size, pool, stream);
}

static CUresult load_on_gpu(CUmodule *module, const void *image) {
  return is_denied(1) ? CUDA_ERROR_OUT_OF_MEMORY : usual_driver->cuModuleLoadData(module, image);
}

static void arm_driver(ms_interpreter *interpreter) {
  static ms_driver failing;
  ms_gpu *gpu = ms_gpu_of(device_of(interpreter));
  usual_driver = gpu->driver;
  failing = *usual_driver;
  failing.cuMemAllocFromPoolAsync = allocate_on_gpu;
  failing.cuModuleLoadData = load_on_gpu;
  gpu->driver = &failing;
}

static bool disarm_driver(ms_interpreter *interpreter) {
  ms_gpu_of(device_of(interpreter))->driver = usual_driver;
  return shortage.seen >= shortage.first;
}
#endif

/* ---- Trials ---- */

static int count_entries(const char *path) {
  int count = 0;
  DIR *listing = opendir(path);
  while (listing && readdir(listing)) count++;
  if (listing) closedir(listing);
  return count;
}

static ms_interpreter *open_job(void) {
  ms_interpreter *interpreter;
  ms_value path = ms_value_of_text(folder);
  CHECK_OK(ms_interpreter_create(NULL, &interpreter));
  CHECK_OK(ms_interpreter_run_file(interpreter, JOB, &(ms_exchange){1, &path, 0, NULL}));
  return interpreter;
}

/* Lua's own memory has a status to itself. That of arrays is an error like any in a script. */
static bool blames_memory(ms_status status) {
  const char *message = ms_error_message();
  if (status == MS_NO_MEMORY) return strstr(message, "not enough memory for Lua");
  return strstr(message, "out of memory") || strstr(message, "out of host memory");
}

/* Returns whether the job got as far as the failure. */
static bool run_trial(const allocator *kind) {
  long blocks = ms_memory_live_blocks();
  int descriptors = count_entries("/proc/self/fd");
  int files = count_entries(folder);
  ms_interpreter *interpreter = open_job();
  shortage.seen = 0;
  kind->arm(interpreter);
  ms_status status = ms_interpreter_call(interpreter, "job", NULL);
  bool reached = kind->disarm(interpreter);
  bool sound = CHECK(status == MS_OK || (reached && blames_memory(status))) &&
               CHECK(ms_interpreter_call(interpreter, "job", NULL) == MS_OK);
  ms_interpreter_release(interpreter);
  sound &= CHECK(ms_memory_live_blocks() == blocks);
  sound &= CHECK(count_entries("/proc/self/fd") == descriptors && count_entries(folder) == files);
  if (!sound)
    fprintf(stderr, "after failing allocation %ld of %s%s: %s\n", shortage.first, kind->name,
            shortage.lasting ? " and all later ones" : "", ms_error_message());
  return reached;
}

static void fail_each(const allocator *kind) {
  long trials = 0;
  for (int lasting = 0; lasting < 2; lasting++) {
    shortage.lasting = lasting;
    for (shortage.first = 1; run_trial(kind); shortage.first += kind->stride) trials++;
  }
  CHECK(trials * kind->stride > 20);
  printf("%s: %ld trials, over %ld allocations\n", kind->name, trials, shortage.first);
}

static void survives_each_failure_in_the_core(void) {
  fail_each(&(allocator){"the core", arm_core, disarm_core, is_real_gpu && !is_long_run ? 17 : 1});
}

static void survives_failures_in_lua(void) {
  fail_each(&(allocator){"Lua", arm_lua, disarm_lua, is_long_run ? 1 : 53});
}

#if MS_WITH_CUDA
static void survives_each_failure_in_the_driver(void) {
  fail_each(&(allocator){"the driver", arm_driver, disarm_driver, 1});
}
#endif

int main(void) {
  const char *parent = getenv("TMPDIR");
  (void)snprintf(folder, sizeof folder, "%s/moonstride-XXXXXX", parent ? parent : P_tmpdir);
  if (!CHECK(mkdtemp(folder))) return check_summary();
  setenv("MOONSTRIDE_EXACT_SIZES", "1", 1); /* so that every array asks the driver */

  /* This one fills the cache, and keeps a GPU's context open between trials. */
  ms_interpreter *first = open_job();
  CHECK_OK(ms_interpreter_call(first, "job", NULL));
  bool is_gpu = ms_device_is_gpu(device_of(first));
  is_real_gpu = is_gpu && !getenv("MS_EMULATOR_ARCHITECTURE");
  is_long_run = getenv("MOONSTRIDE_LONG") != NULL;

  RUN(survives_each_failure_in_the_core);
  if (!is_gpu) RUN(survives_failures_in_lua);
#if MS_WITH_CUDA
  if (is_gpu) RUN(survives_each_failure_in_the_driver);
#endif
  CHECK_OK(ms_interpreter_call(first, "remove_files", NULL));
  ms_interpreter_release(first);
  CHECK(rmdir(folder) == 0);
  return check_summary();
}
