/* The promises of core/device.h, on each device present, with one handwritten kernel. */
#include "check.h"

#include "core/device.h"
#include "core/memory.h"
#if MS_WITH_CUDA
#include "cuda/state.h"
#endif

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOB                                                                                        \
  typedef struct job {                                                                             \
    unsigned long long *words, value;                                                              \
    unsigned *gate;                                                                                \
    unsigned long long *report, message;                                                           \
    unsigned long long chained;                                                                    \
    unsigned long long far[600]; /* takes the job past 4 KB */                                     \
  } job;
#define QUOTE(...) #__VA_ARGS__
#define TEXT_OF(code) QUOTE(code)

JOB

    /* Block b stores value + b + far[599] in word b. If chained, it first waits for the word
       before. */
    static const char source[] = TEXT_OF(JOB) //
    "\n#ifdef __CUDACC__\n"
    "#define FUNCTION static __device__\n"
    "#define OPEN(gate) (atomicCAS(gate, 0u, 1u) == 0u)\n"
    "#else\n"
    "#define FUNCTION static\n"
    "#define OPEN(gate) __sync_bool_compare_and_swap(gate, 0u, 1u)\n"
    "#endif\n"
    "FUNCTION void run(const job *work, long long block) {\n"
    "  volatile unsigned long long *words = work->words;\n"
    "  while (work->chained && block > 0 && words[block - 1] == 0) {}\n"
    "  if (words) words[block] = work->value + block + work->far[599];\n"
    "  if (work->message && OPEN(work->gate)) *work->report = work->message;\n"
    "}\n"
    "#ifdef __CUDACC__\n"
    "extern \"C\" __global__ void ms_kernel(const job work) { run(&work, blockIdx.x); }\n"
    "#else\n"
    "void ms_kernel(const job *work, long long block) { run(work, block); }\n"
    "#endif\n";

enum { BLOCKS = 100, BYTES = BLOCKS * 8 };

static ms_runtime *runtime;
static ms_device *device;
static ms_kernel *kernel;

static ms_stats stats(void) {
  ms_stats now;
  ms_runtime_stats(runtime, &now);
  return now;
}

static ms_status launch(ms_kernel *which, job work, int64_t blocks) {
  work.gate = device->faults.gate;
  work.report = (unsigned long long *)device->faults.report;
  return device->class->launch(device,
                               &(ms_launch){which, blocks, 1, 0, &work, sizeof work, false});
}

static bool counts_from(const void *data, uint64_t first) {
  uint64_t words[BLOCKS];
  CHECK_OK(ms_device_read(device, words, data, BYTES));
  for (uint64_t i = 0; i < BLOCKS; i++)
    if (words[i] != first + i) return false;
  return true;
}

static bool kernel_works(bool chained) {
  void *data;
  CHECK_OK(ms_device_allocate(device, BYTES, &data));
  CHECK_OK(device->class->clear(device, data, BYTES));
  job work = {.words = data, .value = 7, .chained = chained, .far[599] = 1000};
  CHECK_OK(launch(kernel, work, BLOCKS));
  bool right = counts_from(data, 1007);
  ms_device_release(device, data, BYTES);
  return right;
}

static void runs_every_block_with_a_large_job(void) {
  int64_t before = stats().launches;
  CHECK(kernel_works(false));
  CHECK_OK(launch(kernel, (job){0}, 0));
  CHECK(stats().launches == before + 1);
}

static void moves_bytes(void) {
  uint64_t words[BLOCKS];
  for (int i = 0; i < BLOCKS; i++) words[i] = 50 + i;
  void *from;
  void *to;
  CHECK_OK(ms_device_allocate(device, BYTES, &from));
  CHECK_OK(ms_device_allocate(device, BYTES, &to));
  CHECK((uintptr_t)from % 64 == 0 && (uintptr_t)to % 64 == 0);
  CHECK_OK(device->class->upload(device, from, words, BYTES));
  memset(words, 0, sizeof words);
  CHECK_OK(device->class->copy(device, to, from, BYTES));
  CHECK(counts_from(to, 50));
  ms_device_release(device, from, BYTES);
  ms_device_release(device, to, BYTES);
}

static void raises_a_fault_once_and_stays_usable(void) {
  static const char *const messages[] = {"first.lua:3: 100%s wrong", "second.lua:9: bad index"};
  for (int i = 0; i < 2; i++) {
    ms_status status = launch(kernel, (job){.message = (uintptr_t)&messages[i]}, BLOCKS);
    CHECK(status == (ms_device_is_gpu(device) ? MS_OK : MS_FAULT));
    if (status == MS_OK) CHECK(ms_runtime_sync(runtime) == MS_FAULT);
    CHECK(strcmp(ms_error_message(), messages[i]) == 0);
    CHECK_OK(ms_device_sync(device));
    CHECK(kernel_works(false));
  }
}

static void reports_the_compilers_log(void) {
  ms_kernel *broken = NULL;
  CHECK(device->class->load(device, "int x = undeclared_name;", 0, &broken) == MS_COMPILE);
  CHECK(message_has("undeclared_name") && !broken);
}

static void counts_and_caps_memory(void) {
  int64_t held = stats().bytes;
  void *data;
  void *refused = NULL;
  ms_runtime_limit_memory(runtime, held + (3 << 20));
  CHECK_OK(ms_device_allocate(device, 3 << 20, &data));
  CHECK(stats().bytes == held + (3 << 20));
  CHECK(ms_device_allocate(device, 1, &refused) == MS_NO_MEMORY && message_has("limit"));
  ms_runtime_limit_memory(runtime, 0);
  ms_device_release(device, data, 3 << 20);
  CHECK(stats().bytes == held && stats().peak_bytes >= held + (3 << 20) && !refused);
}

static void *release_all(void *blocks) {
  for (int i = 0; i < BLOCKS; i++) {
    (void)device->class->wait(device);
    ms_device_release(device, ((void **)blocks)[i], (i + 1) * 4096L);
  }
  return NULL;
}

static void releases_on_another_thread(void) {
  int64_t held = stats().bytes;
  void *blocks[BLOCKS];
  for (int i = 0; i < BLOCKS; i++)
    CHECK_OK(ms_device_allocate(device, (i + 1) * 4096L, &blocks[i]));
  pthread_t thread;
  if (!CHECK(pthread_create(&thread, NULL, release_all, blocks) == 0)) return;
  for (int i = 0; i < 20; i++) CHECK(kernel_works(false));
  pthread_join(thread, NULL);
  CHECK(stats().bytes == held);
}

/* Checks the promise of `scratch`, then tags all that a kernel may. */
static uint32_t use_scratch(int blocks) {
  uint64_t words[BLOCKS];
  void *data;
  uint32_t epoch;
  CHECK_OK(device->class->scratch(device, blocks * 8L, 1, &data, &epoch));
  CHECK_OK(ms_device_read(device, words, data, blocks * 8L));
  CHECK(words[0] == 0);
  for (int i = 0; i < blocks; i++)
    CHECK(words[i] >> 48 != epoch && (ms_device_is_gpu(device) || words[i] == 0));
  job work = {.words = (unsigned long long *)data + 1, .value = (uint64_t)epoch << 48};
  CHECK_OK(launch(kernel, work, blocks - 1));
  return epoch;
}

static void keeps_scratch_clean_as_it_grows_and_wraps(void) {
  int64_t held = stats().bytes;
  for (int blocks = 2; blocks <= BLOCKS; blocks += 7) use_scratch(blocks);
  CHECK(stats().bytes >= held + BYTES && stats().bytes <= held + BYTES * 5 / 4);
  device->scratch.epoch = UINT16_MAX;
  uint32_t first = use_scratch(BLOCKS);
  device->scratch.epoch = UINT16_MAX - 1;
  use_scratch(2);
  CHECK(use_scratch(BLOCKS) == first);
}

static void gives_a_launch_several_epochs(void) {
  void *data;
  uint32_t epoch;
  use_scratch(BLOCKS);
  device->scratch.epoch = UINT16_MAX - 3;
  CHECK_OK(device->class->scratch(device, 8, 3, &data, &epoch));
  CHECK(epoch == UINT16_MAX - 2 && use_scratch(2) == 1);
  device->scratch.epoch = UINT16_MAX - 2;
  CHECK_OK(device->class->scratch(device, 8, 3, &data, &epoch));
  CHECK(epoch == 1 && use_scratch(2) == 4);
}

static void times_work(void) {
  ms_timer *timer;
  double first = -1;
  double second = -1;
  CHECK_OK(ms_timer_start(device, &timer));
  CHECK(kernel_works(false));
  CHECK_OK(ms_timer_read(timer, &first));
  CHECK_OK(ms_timer_read(timer, &second));
  CHECK(first >= 0 && second >= first);
  ms_timer_release(timer);
}

static bool holds_in_child(bool (*condition)(void)) {
  (void)fflush(NULL);
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(condition() ? 0 : 1);
  }
  int outcome = -1;
  return child > 0 && waitpid(child, &outcome, 0) == child && outcome == 0;
}

/* ---- The CPU alone ---- */

static void starts_blocks_in_order(void) {
  for (int i = 0; i < 5; i++) CHECK(kernel_works(true));
}

static bool works_and_closes(void) {
  bool works = kernel_works(false);
  device->class->unload(device, kernel);
  ms_runtime_release(runtime);
  return works;
}

static void works_after_fork(void) { CHECK(holds_in_child(works_and_closes)); }

static void tells_loaded_kernels_apart(void) {
  ms_kernel *kernels[4];
  for (int i = 0; i < 4; i++) {
    char text[100];
    (void)snprintf(text, sizeof text, "void ms_kernel(int **job, long long b) { **job = %d; }", i);
    CHECK_OK(device->class->load(device, text, 0, &kernels[i]));
  }
  for (int i = 0; i < 4; i++) {
    int written = -1;
    CHECK_OK(launch(kernels[i], (job){.words = (void *)&written}, 1));
    CHECK(written == i);
    device->class->unload(device, kernels[i]);
  }
}

static void refuses_a_stream(void) {
  int stream;
  CHECK(ms_device_set_stream(device, &stream) == MS_INVALID && message_has("needs a GPU"));
  CHECK_OK(ms_device_wait_for_stream(device, NULL));
}

/* ---- A GPU alone ---- */

static void keeps_a_fault_after_its_kernel_is_gone(void) {
  char text[] = "gone.lua:1: assertion failed";
  const char *message = text;
  ms_kernel *other;
  CHECK_OK(device->class->load(device, source, 0, &other));
  CHECK_OK(launch(other, (job){.message = (uintptr_t)&message}, 1));
  device->class->unload(device, other);
  memset(text, 0, sizeof text);
  CHECK_OK(device->class->wait(device));
  CHECK(ms_device_sync(device) == MS_FAULT && message_has("gone.lua:1"));
  CHECK_OK(ms_device_sync(device));
}

static void reuses_small_blocks(void) {
  void *first;
  void *second;
  void *third;
  CHECK_OK(ms_device_allocate(device, 3000, &first));
  ms_device_release(device, first, 3000);
  CHECK_OK(ms_device_allocate(device, 4096, &second));
  CHECK_OK(ms_device_allocate(device, 4096, &third));
  CHECK(second == first && third != first);
  CHECK_OK(device->class->clear(device, second, 4096));
  ms_device_release(device, second, 4096);
  ms_device_release(device, third, 4096);
}

static void reuses_large_blocks_of_the_same_size(void) {
  enum { SIZE = 1 << 20, MORE_THAN_ARE_KEPT = 200 };
  void *blocks[MORE_THAN_ARE_KEPT];
  void *other;
  void *again;
  for (int i = 0; i < MORE_THAN_ARE_KEPT; i++)
    CHECK_OK(ms_device_allocate(device, SIZE, &blocks[i]));
  for (int i = 0; i < MORE_THAN_ARE_KEPT; i++) ms_device_release(device, blocks[i], SIZE);
  CHECK_OK(ms_device_allocate(device, SIZE + 1, &other));
  CHECK_OK(ms_device_allocate(device, SIZE, &again));
  CHECK(again == blocks[MORE_THAN_ARE_KEPT - 1] && other != again);
  CHECK_OK(device->class->clear(device, other, SIZE + 1));
  CHECK_OK(device->class->clear(device, again, SIZE));
  ms_device_release(device, other, SIZE + 1);
  ms_device_release(device, again, SIZE);
}

static void says_how_much_memory_is_free(void) {
  void *data;
  CHECK(ms_device_allocate(device, 1L << 50, &data) == MS_NO_MEMORY);
  CHECK(message_has("1125899906842624 bytes") && message_has("are free"));
  CHECK(kernel_works(false));
}

#if MS_WITH_CUDA
static void leaves_the_hosts_context_as_found(void) {
  const ms_gpu *gpu = ms_gpu_of(device);
  CUcontext current = gpu->context;
  CHECK(kernel_works(false));
  CHECK(gpu->driver->cuCtxGetCurrent(&current) == CUDA_SUCCESS && !current);
  CHECK(gpu->driver->cuCtxPushCurrent(gpu->context) == CUDA_SUCCESS && kernel_works(false));
  CHECK(gpu->driver->cuCtxPopCurrent(&current) == CUDA_SUCCESS && current == gpu->context);
}

/* These two handles name streams without creating one. */
static void orders_streams(void) {
  CHECK(ms_device_set_stream(device, CU_STREAM_PER_THREAD) == MS_INVALID);
  CHECK_OK(ms_device_set_stream(device, CU_STREAM_LEGACY));
  CHECK_OK(ms_device_wait_for_stream(device, CU_STREAM_PER_THREAD));
  CHECK(kernel_works(false));
  CHECK_OK(ms_device_signal_stream(device, CU_STREAM_PER_THREAD));
  CHECK_OK(ms_device_set_stream(device, NULL));
}
#endif

static bool explains_fork(void) {
  bool explained = launch(kernel, (job){0}, 1) == MS_UNAVAILABLE && message_has("fork");
  explained = explained && ms_runtime_sync(runtime) == MS_OK;
  device->class->unload(device, kernel);
  ms_runtime_release(runtime);
  return explained;
}

static void is_refused_after_fork(void) { CHECK(holds_in_child(explains_fork)); }

static void leaves_no_host_memory(void) { CHECK(ms_memory_live_blocks() == 0); }

static void run_on_open_device(void) {
  CHECK_OK(device->class->load(device, source, 0, &kernel));
  RUN(runs_every_block_with_a_large_job);
  RUN(moves_bytes);
  RUN(raises_a_fault_once_and_stays_usable);
  RUN(reports_the_compilers_log);
  RUN(counts_and_caps_memory);
  RUN(releases_on_another_thread);
  RUN(keeps_scratch_clean_as_it_grows_and_wraps);
  RUN(times_work);
  if (ms_device_is_gpu(device)) {
    RUN(gives_a_launch_several_epochs);
    RUN(keeps_a_fault_after_its_kernel_is_gone);
    RUN(reuses_small_blocks);
    RUN(reuses_large_blocks_of_the_same_size);
    RUN(says_how_much_memory_is_free);
    RUN(is_refused_after_fork);
#if MS_WITH_CUDA
    RUN(leaves_the_hosts_context_as_found);
    RUN(orders_streams);
#endif
  } else {
    RUN(starts_blocks_in_order);
    RUN(works_after_fork);
    RUN(tells_loaded_kernels_apart);
    RUN(refuses_a_stream);
  }
  device->class->unload(device, kernel);
}

int main(void) {
  setenv("MOONSTRIDE_THREADS", "4", 1);
  CHECK_OK(ms_runtime_create(&runtime));
  CHECK_OK(ms_runtime_device(runtime, "cpu", &device));
  run_on_open_device();
  if (ms_runtime_device(runtime, "cuda", &device) == MS_OK)
    run_on_open_device();
  else
    SKIP(gpu_tests, ms_error_message());
  ms_runtime_release(runtime);
  RUN(leaves_no_host_memory);
  return check_summary();
}
