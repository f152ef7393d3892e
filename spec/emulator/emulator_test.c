/* The emulator must run sound kernels rightly, and catch each kind of mistake that it claims to. */
#include "../c/check.h"
#include "cuda/driver.h"

#include <string.h>

enum { WORDS = 4001, THREADS = 64, BLOCKS = 40, SHARED_BYTES = 260 };

static const ms_driver *driver;
static const ms_nvrtc *nvrtc;

static const char prologue[] =
    "struct ms_job { unsigned *words; };\n"
    "extern \"C\" __global__ void ms_kernel(const __grid_constant__ ms_job job) {\n"
    "  unsigned *words = job.words, *shared = (unsigned *)emulated_shared_memory();\n"
    "  unsigned thread = threadIdx.x, lane = thread % 32;\n";

static struct {
  CUmemoryPool pool;
  CUdeviceptr words;
} device;

static void open_device(void) {
  CUcontext context;
  CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                               .location.type = CU_MEM_LOCATION_TYPE_DEVICE};
  CHECK(!driver->cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(!driver->cuCtxPushCurrent(context));
  CHECK(!driver->cuMemPoolCreate(&device.pool, &properties));
  CHECK(!driver->cuMemAllocFromPoolAsync(&device.words, WORDS * sizeof(int), device.pool, NULL));
  CHECK(!driver->cuMemsetD8Async(device.words, 0, WORDS * sizeof(int), NULL));
}

/* After a misuse all but the last two calls fail, as they would on a GPU. */
static CUresult close_device(void) {
  driver->cuMemFreeAsync(device.words, NULL);
  driver->cuMemPoolDestroy(device.pool);
  driver->cuCtxPopCurrent(NULL);
  return driver->cuDevicePrimaryCtxRelease(0);
}

/* NULL if it does not compile. */
static char *compile(const char *body) {
  char source[4096], *cubin = NULL;
  snprintf(source, sizeof source, "%s%s\n}", prologue, body);
  const char *option = "--gpu-architecture=sm_90";
  nvrtcProgram program;
  size_t size;
  CHECK(!nvrtc->nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL));
  if (!nvrtc->nvrtcCompileProgram(program, 1, &option) && !nvrtc->nvrtcGetCUBINSize(program, &size))
    CHECK((cubin = malloc(size)) && !nvrtc->nvrtcGetCUBIN(program, cubin));
  nvrtc->nvrtcDestroyProgram(&program);
  return cubin;
}

static unsigned results[WORDS];

/* Runs a kernel on zeroed words, and leaves them in `results`. */
static CUresult run_with(const char *body, unsigned shared_bytes) {
  char *cubin = compile(body);
  if (!cubin) return CUDA_ERROR_INVALID_SOURCE;
  open_device();
  CUmodule module = NULL;
  CUfunction function = NULL;
  CHECK(!driver->cuModuleLoadData(&module, cubin));
  CHECK(!driver->cuModuleGetFunction(&function, module, "ms_kernel"));
  free(cubin);
  void *parameters[] = {&device.words};
  CUlaunchConfig config = {BLOCKS, 1, 1, THREADS, 1, 1, shared_bytes, NULL, NULL, 0};
  driver->cuLaunchKernelEx(&config, function, parameters, NULL);
  CUresult result = driver->cuMemcpyDtoHAsync(results, device.words, sizeof results, NULL);
  driver->cuModuleUnload(module);
  close_device();
  return result;
}

static CUresult run(const char *body) { return run_with(body, SHARED_BYTES); }

static void scans_across_lanes_warps_and_blocks(void) {
  CHECK(!run("volatile unsigned *totals = words + 3000;\n"
             "unsigned position = blockIdx.x * blockDim.x + thread, sum = position + 1;\n"
             "for (unsigned step = 1; step < 32; step *= 2) {\n"
             "  unsigned earlier = __shfl_up_sync(~0u, sum, step);\n"
             "  if (lane >= step) sum += earlier;\n"
             "}\n"
             "if (lane == 31) shared[thread / 32] = sum;\n"
             "__syncthreads();\n"
             "if (thread >= 32) sum += shared[0];\n"
             "while (blockIdx.x > 0 && !totals[blockIdx.x - 1]) words[4000] = 1, __nanosleep(1);\n"
             "if (blockIdx.x > 0) sum += totals[blockIdx.x - 1];\n"
             "if (thread == 63) totals[blockIdx.x] = sum;\n"
             "words[position] = sum;"));
  unsigned wrong = 0;
  for (unsigned i = 0; i < BLOCKS * THREADS; i++) wrong += results[i] != (i + 1) * (i + 2) / 2;
  CHECK(wrong == 0);
  CHECK(results[4000] == 1); /* some block really had to wait */
}

static void has_votes_atomics_and_bit_functions(void) {
  CHECK(!run("words[0] = __ballot_sync(~0u, lane % 4 == 1);\n"
             "words[1] = __all_sync(~0u, lane < 31) + 2 * __any_sync(~0u, lane == 31);\n"
             "words[2] = __shfl_sync(~0u, lane * 3, 37);\n"
             "atomicAdd(words + 3, 2), atomicInc(words + 4, 99), atomicCAS(words + 5, 0, 7);\n"
             "words[6] = __byte_perm(0x33221100, 0x77665544, 0x7150);\n"
             "words[7] = __funnelshift_r(0x33221100, 0x77665544, 40);\n"
             "words[8] = __umul64hi(1ull << 63, 10) + __umulhi(1u << 31, 200);\n"
             "words[9] = __float_as_uint(sqrtf(words[5] - 3));\n"
             "words[10] = shared[64];"));
  const unsigned threads = BLOCKS * THREADS;
  const unsigned expected[] = {0x22222222, 2,          15,  2 * threads, threads % 100, 7,
                               0x77115500, 0x44332211, 105, 0x40000000,  0xA5A5A5A5};
  CHECK(memcmp(results, expected, sizeof expected) == 0);
}

static void exposes_a_missing_barrier(void) {
  CHECK(!run("shared[thread] = 1; __syncwarp(); words[0] += shared[63 - thread] != 1;"));
  CHECK(results[0] > 0);
}

static void catches_bad_addresses(void) {
  CHECK(run("words[0] = 1; words[4001] = 1;") == CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK(run("words[0] = words[4001 + 64];") == CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK(run("shared[65] = 1;") == CUDA_ERROR_ILLEGAL_ADDRESS);
  CHECK(run("*(uint4 *)(words + 1) = uint4{};") == CUDA_ERROR_MISALIGNED_ADDRESS);
}

static void catches_divergence_and_deadlock(void) {
  CHECK(run("if (lane) __syncwarp();\n__syncthreads();") == CUDA_ERROR_LAUNCH_FAILED);
  CHECK(run("if (thread < 32) __syncthreads();\nelse __syncthreads();") ==
        CUDA_ERROR_LAUNCH_FAILED);
  CHECK(run("while (!*(volatile unsigned *)words) __nanosleep(1);") == CUDA_ERROR_LAUNCH_TIMEOUT);
  CHECK(!run("words[1] = 5;") && results[1] == 5);
}

static void refuses_what_a_driver_would(void) {
  CHECK(run("undeclared();") == CUDA_ERROR_INVALID_SOURCE);
  CHECK(run_with("", 48 * 1024 + 1) == CUDA_ERROR_INVALID_VALUE);
  CHECK(driver->cuStreamSynchronize(NULL) == CUDA_ERROR_INVALID_CONTEXT);
  open_device();
  CHECK(driver->cuMemFreeAsync(device.words + 4, NULL) == CUDA_ERROR_INVALID_VALUE);
  close_device();
  open_device();
  CHECK(driver->cuMemsetD8Async(device.words + 1, 0, sizeof results, NULL) != CUDA_SUCCESS);
  close_device();
}

static void notices_a_leak(void) {
  open_device();
  CHECK(close_device() == CUDA_SUCCESS);
  open_device();
  CUevent event;
  CHECK(!driver->cuEventCreate(&event, 0));
  CHECK(close_device() == CUDA_ERROR_ILLEGAL_STATE);
}

int main(void) {
  setenv("MS_EMULATOR_ARCHITECTURE", "90", 1);
  unsetenv("MS_EMULATOR_BLOCKS");
  CHECK_OK(ms_driver_load(&driver));
  CHECK_OK(ms_nvrtc_load(&nvrtc));
  if (!CHECK(nvrtc->minor == 99)) return check_summary(); /* these kernels are not for a real GPU */
  RUN(scans_across_lanes_warps_and_blocks);
  RUN(has_votes_atomics_and_bit_functions);
  RUN(exposes_a_missing_barrier);
  RUN(notices_a_leak);
  RUN(catches_bad_addresses);
  RUN(catches_divergence_and_deadlock);
  RUN(refuses_what_a_driver_would);
  return check_summary();
}
