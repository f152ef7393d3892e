/* Varies by: device */
/* Float scans repeat bit for bit whatever else the device is doing, and however long it runs. */
#include "check.h"

#include "core/device.h"

#include <dlfcn.h>
#include <fenv.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOB "spec/stress/determinism_job.lua"

typedef enum phase { WAITING, WANTED, RUNNING, STOPPING } phase;

/* In shared memory, since one is another process's. */
typedef struct rival {
  _Atomic phase phase;
  atomic_long rounds;
} rival;

static ms_interpreter *interpreter;
static rival *other_process, *other_thread;
static pid_t child;
static bool emulated;

static ms_interpreter *open_job(void) {
  ms_interpreter *opened;
  CHECK_OK(ms_interpreter_create(NULL, &opened));
  CHECK_OK(ms_interpreter_run_file(opened, JOB, NULL));
  return opened;
}

static ms_device *device_of(ms_interpreter *owner) {
  ms_device *device;
  CHECK_OK(ms_runtime_device(ms_interpreter_runtime(owner), NULL, &device));
  return device;
}

static void run(ms_interpreter *owner, const char *text) {
  CHECK_OK(ms_interpreter_run_string(owner, text, NULL, NULL));
}

/* ---- Rivals for the device ---- */

static void find_in_driver(const char *name, void *function) {
  void *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
  if (!CHECK(symbol)) exit(check_summary());
  memcpy(function, (const void *)&symbol, sizeof symbol);
}

/* It does not wait for the default stream, so the kernels of both share the card. */
static void *create_stream(void) {
  enum { NON_BLOCKING = 1 };
  int (*retain_context)(void **, int);
  int (*enter_context)(void *);
  int (*create)(void **, unsigned);
  find_in_driver("cuDevicePrimaryCtxRetain", (void *)&retain_context);
  find_in_driver("cuCtxSetCurrent", (void *)&enter_context);
  find_in_driver("cuStreamCreate", (void *)&create);
  void *context = NULL;
  void *stream = NULL;
  CHECK(retain_context(&context, device_of(interpreter)->ordinal) == 0 &&
        enter_context(context) == 0 && create(&stream, NON_BLOCKING) == 0);
  return stream;
}

static void compete(rival *self, void *stream) {
  ms_interpreter *own = open_job();
  CHECK_OK(ms_device_set_stream(device_of(own), stream));
  run(own, "compete()");
  while (self->phase == WAITING) usleep(1000);
  self->phase = RUNNING;
  for (; self->phase == RUNNING; self->rounds++) run(own, "compete()");
  ms_interpreter_release(own);
}

static void *compete_on_thread(void *stream) {
  compete(other_thread, stream);
  return NULL;
}

/* CUDA does not survive a fork, so this comes first. */
static void start_other_process(void) {
  child = fork();
  if (child != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  compete(other_process, NULL);
  _exit(0);
}

/* ---- Tests ---- */

static void repeats_alone(void) { run(interpreter, "repeat_scans()"); }

static void repeats_beside_a_process_and_a_stream(void) {
  bool has_streams = ms_device_is_gpu(device_of(interpreter)) && !emulated;
  pthread_t thread;
  other_process->phase = other_thread->phase = WANTED;
  CHECK(pthread_create(&thread, NULL, compete_on_thread, has_streams ? create_stream() : NULL) ==
        0);
  int outcome = -1;
  while ((other_process->rounds == 0 || other_thread->rounds == 0) &&
         CHECK(waitpid(child, &outcome, WNOHANG) == 0))
    usleep(1000);
  run(interpreter, "repeat_scans()");
  other_process->phase = other_thread->phase = STOPPING;
  pthread_join(thread, NULL);
  CHECK(waitpid(child, &outcome, 0) == child && outcome == 0);
}

/* Such as by loading a library that was built with -ffast-math. The workers exist by now. */
static void repeats_after_the_host_changes_its_rounding(void) {
  CHECK(fesetround(FE_UPWARD) == 0);
  run(interpreter, "repeat_scans()");
  fesetround(FE_TONEAREST);
}

/* The first scan leaves totals tagged 1 beyond the reach of the short ones. The last has that tag
 * too, and other data. */
static void is_right_as_the_epoch_wraps(void) {
  ms_scratch *scratch = &device_of(interpreter)->scratch;
  run(interpreter, "count_by(1, 1)"); /* so that the scratch has its size */
  for (int round = 0; round < 3; round++) {
    scratch->epoch = 0;
    run(interpreter, "count_by(3, 1)");
    scratch->epoch = UINT16_MAX - 2;
    run(interpreter, "count_by(5, 8) count_by(7, 8)");
    CHECK(scratch->epoch == UINT16_MAX);
    run(interpreter, "count_by(11, 1)");
    CHECK(scratch->epoch == 1);
  }
}

int main(void) {
  emulated = getenv("MS_EMULATOR_ARCHITECTURE") != NULL;
  if (emulated) setenv("MOONSTRIDE_TUNING", "tile_bytes=2048,warps=2", 1);
  rival *rivals =
      mmap(NULL, 2 * sizeof(rival), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (!CHECK(rivals != MAP_FAILED)) return check_summary();
  other_process = &rivals[0];
  other_thread = &rivals[1];
  start_other_process();
  interpreter = open_job();
  RUN(repeats_alone);
  RUN(repeats_beside_a_process_and_a_stream);
  if (ms_device_is_gpu(device_of(interpreter)))
    RUN(is_right_as_the_epoch_wraps);
  else
    RUN(repeats_after_the_host_changes_its_rounding);
  ms_interpreter_release(interpreter);
  return check_summary();
}
