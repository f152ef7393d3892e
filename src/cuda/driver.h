/* The CUDA driver and NVRTC, loaded at first use so that one binary serves machines without them.
 * Include this only when MS_WITH_CUDA is 1. */
#ifndef MS_CUDA_DRIVER_H
#define MS_CUDA_DRIVER_H

#include "core/error.h"
#include "core/text.h"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <nvrtc.h>

/* Each is found through cuGetProcAddress_v2, at the version whose signature we call. */
#define MS_DRIVER_FUNCTIONS(X)                                                                     \
  X(cuInit, 2000)                                                                                  \
  X(cuDriverGetVersion, 2020)                                                                      \
  X(cuGetErrorString, 6000)                                                                        \
  X(cuDeviceGetCount, 2000)                                                                        \
  X(cuDeviceGet, 2000)                                                                             \
  X(cuDeviceGetName, 2000)                                                                         \
  X(cuDeviceGetAttribute, 2000)                                                                    \
  X(cuDevicePrimaryCtxRetain, 7000)                                                                \
  X(cuDevicePrimaryCtxRelease, 11000)                                                              \
  X(cuCtxGetCurrent, 4000)                                                                         \
  X(cuCtxPushCurrent, 4000)                                                                        \
  X(cuCtxPopCurrent, 4000)                                                                         \
  X(cuMemGetInfo, 3020)                                                                            \
  X(cuMemPoolCreate, 11020)                                                                        \
  X(cuMemPoolDestroy, 11020)                                                                       \
  X(cuMemPoolSetAttribute, 11020)                                                                  \
  X(cuMemPoolTrimTo, 11020)                                                                        \
  X(cuMemAllocFromPoolAsync, 11020)                                                                \
  X(cuMemFreeAsync, 11020)                                                                         \
  X(cuMemHostAlloc, 2020)                                                                          \
  X(cuMemHostGetDevicePointer, 3020)                                                               \
  X(cuMemFreeHost, 2000)                                                                           \
  X(cuMemcpyHtoDAsync, 3020)                                                                       \
  X(cuMemcpyDtoHAsync, 3020)                                                                       \
  X(cuMemcpyDtoDAsync, 3020)                                                                       \
  X(cuMemsetD8Async, 3020)                                                                         \
  X(cuPointerGetAttributes, 7000)                                                                  \
  X(cuStreamCreate, 2000)                                                                          \
  X(cuStreamDestroy, 4000)                                                                         \
  X(cuStreamSynchronize, 2000)                                                                     \
  X(cuStreamWaitEvent, 3020)                                                                       \
  X(cuEventCreate, 2000)                                                                           \
  X(cuEventDestroy, 4000)                                                                          \
  X(cuEventRecord, 2000)                                                                           \
  X(cuEventSynchronize, 2000)                                                                      \
  X(cuEventElapsedTime, 2000)                                                                      \
  X(cuModuleLoadData, 2000)                                                                        \
  X(cuModuleUnload, 2000)                                                                          \
  X(cuModuleGetFunction, 2000)                                                                     \
  X(cuFuncSetAttribute, 9000)                                                                      \
  X(cuLaunchKernelEx, 11060)

/* Each is found by dlsym, under its own name. */
#define MS_NVRTC_FUNCTIONS(X)                                                                      \
  X(nvrtcVersion)                                                                                  \
  X(nvrtcGetErrorString)                                                                           \
  X(nvrtcGetNumSupportedArchs)                                                                     \
  X(nvrtcGetSupportedArchs)                                                                        \
  X(nvrtcCreateProgram)                                                                            \
  X(nvrtcDestroyProgram)                                                                           \
  X(nvrtcCompileProgram)                                                                           \
  X(nvrtcGetProgramLogSize)                                                                        \
  X(nvrtcGetProgramLog)                                                                            \
  X(nvrtcGetPTXSize)                                                                               \
  X(nvrtcGetPTX)                                                                                   \
  X(nvrtcGetCUBINSize)                                                                             \
  X(nvrtcGetCUBIN)

typedef struct ms_driver {
#define MS_DECLARE(name, version) PFN_##name##_v##version name;
  MS_DRIVER_FUNCTIONS(MS_DECLARE)
#undef MS_DECLARE
  int version; /* such as 13000 */
  int device_count;
} ms_driver;

typedef struct ms_nvrtc {
#define MS_DECLARE(name) __typeof__(name) *(name);
  MS_NVRTC_FUNCTIONS(MS_DECLARE)
#undef MS_DECLARE
  int major, minor;
} ms_nvrtc;

/* Each loads once for the process, and gives MS_UNAVAILABLE with advice if it cannot. */
ms_status ms_driver_load(const ms_driver **driver);
ms_status ms_nvrtc_load(const ms_nvrtc **nvrtc);

/* Whether this process was forked after the driver was loaded. It must then never be called. */
bool ms_driver_is_inherited(void);
/* Describes a failure as "CUDA could not <action>: <reason>". */
void ms_driver_describe_failure(CUresult result, const char *action);

static inline ms_status ms_driver_check(CUresult result, const char *action) {
  if (result == CUDA_SUCCESS) return MS_OK;
  ms_driver_describe_failure(result, action);
  return result == CUDA_ERROR_OUT_OF_MEMORY ? MS_NO_MEMORY : MS_DEVICE;
}

/* The file that ms_nvrtc_load uses. This avoids loading it where it can, as that is slow. */
ms_status ms_nvrtc_locate(const char **path);
/* MS_UNAVAILABLE, with advice, unless NVRTC is there and can compile for the architecture. */
ms_status ms_nvrtc_require(int architecture);
void ms_nvrtc_describe(ms_text *lines);

#endif
