/* Loading and launching kernels on a GPU. */
#include "core/device.h"

#if MS_WITH_CUDA

#include "core/memory.h"
#include "core/runtime.h"
#include "cuda/compile.h"
#include "cuda/state.h"

#include <inttypes.h>

typedef struct gpu_kernel {
  CUmodule module;
  CUfunction function;
} gpu_kernel;

/* A kernel without shared memory keeps the default carve-out, which leaves it the most cache. */
static CUresult reserve_shared_memory(const ms_driver *driver, CUfunction function, int bytes) {
  if (bytes == 0) return CUDA_SUCCESS;
  CUresult result =
      driver->cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
  if (result != CUDA_SUCCESS) return result;
  return driver->cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                    CU_SHAREDMEM_CARVEOUT_MAX_SHARED);
}

static ms_status load_module(const ms_driver *driver, const char *cubin, int shared_bytes,
                             gpu_kernel *kernel) {
  MS_TRY(ms_driver_check(driver->cuModuleLoadData(&kernel->module, cubin), "load a kernel"));
  ms_status status = ms_driver_check(
      driver->cuModuleGetFunction(&kernel->function, kernel->module, "ms_kernel"), "find a kernel");
  if (status == MS_OK)
    status = ms_driver_check(reserve_shared_memory(driver, kernel->function, shared_bytes),
                             "give a kernel its shared memory");
  if (status != MS_OK) driver->cuModuleUnload(kernel->module);
  return status;
}

static ms_status load_cubin(ms_gpu *gpu, const char *cubin, int shared_bytes, gpu_kernel *kernel) {
  MS_RETURN_IN_CONTEXT(gpu, load_module(gpu->driver, cubin, shared_bytes, kernel));
}

ms_status ms_gpu_load(ms_device *device, const char *source, int shared_bytes, ms_kernel **kernel) {
  gpu_kernel *made = ms_allocate(sizeof *made);
  if (!made) return MS_NO_MEMORY;
  ms_text cubin = {0};
  ms_status status = ms_cuda_compile(device->runtime, source, device->target.architecture, &cubin);
  if (status == MS_OK) status = load_cubin(ms_gpu_of(device), cubin.data, shared_bytes, made);
  ms_text_free(&cubin);
  if (status == MS_OK)
    *kernel = (ms_kernel *)made;
  else
    ms_free(made);
  return status;
}

void ms_gpu_unload(ms_device *device, ms_kernel *kernel) {
  ms_gpu *gpu = ms_gpu_of(device);
  bool pushed;
  if (kernel && ms_gpu_enter(gpu, &pushed) == MS_OK) {
    (void)ms_gpu_wait(device); /* a failure here is one that every later call reports too */
    gpu->driver->cuModuleUnload(((gpu_kernel *)kernel)->module);
    ms_gpu_leave(gpu, pushed);
  }
  ms_free(kernel);
}

static ms_status queue_launch(ms_gpu *gpu, const ms_launch *launch) {
  size_t size = launch->job_size;
  void *parameters[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)launch->job,
                        CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                             .value.programmaticStreamSerializationAllowed = 1};
  CUlaunchConfig config = {.gridDimX = (unsigned)launch->blocks,
                           .gridDimY = 1,
                           .gridDimZ = 1,
                           .blockDimX = (unsigned)launch->threads,
                           .blockDimY = 1,
                           .blockDimZ = 1,
                           .sharedMemBytes = (unsigned)launch->shared_bytes,
                           .hStream = gpu->stream,
                           .attrs = &early,
                           .numAttrs = launch->may_start_early};
  CUresult result = gpu->driver->cuLaunchKernelEx(&config, ((gpu_kernel *)launch->kernel)->function,
                                                  NULL, parameters);
  if (result == CUDA_SUCCESS) gpu->base.runtime->stats.launches++;
  return ms_driver_check(result, "launch a kernel");
}

ms_status ms_gpu_launch(ms_device *device, const ms_launch *launch) {
  if (launch->blocks <= 0) return MS_OK;
  if (launch->blocks > INT32_MAX)
    return MS_FAIL(MS_LIMIT, "a launch may have at most %d blocks, got %" PRId64, INT32_MAX,
                   launch->blocks);
  MS_RETURN_IN_CONTEXT(ms_gpu_of(device), queue_launch(ms_gpu_of(device), launch));
}

#endif
