/* Loading and launching kernels. A module has one function, so the two share a handle. */
#include "emulator.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEFAULT_SHARED_LIMIT = 48 * 1024, MAX_JOB_SIZE = 32764 };

struct CUmod_st {
  void *library;
  const emulated_kernel *kernel;
  unsigned shared_limit;
};

static void *open_image(const ElfW(Ehdr) * image) {
  size_t size = image->e_shoff + (size_t)image->e_shnum * image->e_shentsize; /* they come last */
  char path[] = "/tmp/moonstride-emulator.XXXXXX";
  int file = mkstemp(path);
  if (file < 0) return NULL;
  bool written = write(file, image, size) == (ssize_t)size;
  close(file);
  void *library = written ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
  unlink(path);
  return library;
}

static CUresult adopt_library(void *library, CUmodule *module) {
  const emulated_kernel *kernel = dlsym(library, "emulated_export");
  if (!kernel) return CUDA_ERROR_INVALID_IMAGE;
  if (kernel->architecture != device_architecture()) return CUDA_ERROR_NO_BINARY_FOR_GPU;
  *module = create_handle(MODULE, sizeof **module);
  if (!*module) return CUDA_ERROR_OUT_OF_MEMORY;
  **module = (struct CUmod_st){library, kernel, DEFAULT_SHARED_LIMIT};
  return CUDA_SUCCESS;
}

CUresult emulated_cuModuleLoadData(CUmodule *module, const void *image) {
  ENTER(true);
  void *library = memcmp(image, ELFMAG, SELFMAG) == 0 ? open_image(image) : NULL;
  if (!library) return CUDA_ERROR_INVALID_IMAGE;
  CUresult result = adopt_library(library, module);
  if (result != CUDA_SUCCESS) dlclose(library);
  return result;
}

CUresult emulated_cuModuleUnload(CUmodule module) {
  ENTER(true);
  TRY(check_handle(MODULE, module));
  dlclose(module->library);
  return destroy_handle(MODULE, module);
}

CUresult emulated_cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  ENTER(true);
  TRY(check_handle(MODULE, module));
  if (strcmp(name, "ms_kernel") != 0) return CUDA_ERROR_NOT_FOUND;
  *function = (CUfunction)module;
  return CUDA_SUCCESS;
}

CUresult emulated_cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute,
                                     int value) {
  ENTER(true);
  TRY(check_handle(MODULE, function));
  if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) return CUDA_SUCCESS;
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    return misuse(CUDA_ERROR_NOT_SUPPORTED, "function attribute %d is not emulated", attribute);
  if (value < 0 || value > shared_memory_limit())
    return misuse(CUDA_ERROR_INVALID_VALUE, "%d bytes of shared memory, where the device has %d",
                  value, shared_memory_limit());
  ((CUmodule)function)->shared_limit = value;
  return CUDA_SUCCESS;
}

static CUresult find_job(void **parameters, void **extra, size_t size, const void **job) {
  if (!parameters == !extra) return misuse(CUDA_ERROR_INVALID_VALUE, "give parameters or extra");
  size_t given = parameters ? size : 0;
  *job = parameters ? parameters[0] : NULL;
  for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) *job = extra[1];
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) given = *(size_t *)extra[1];
  }
  if (!*job || given != size || size > MAX_JOB_SIZE)
    return misuse(CUDA_ERROR_INVALID_VALUE, "%zu bytes for a parameter of %zu", given, size);
  return CUDA_SUCCESS;
}

CUresult emulated_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                                   void **parameters, void **extra) {
  ENTER(true);
  TRY(check_handle(MODULE, function));
  TRY(check_stream(config->hStream));
  CUmodule module = (CUmodule)function;
  unsigned blocks = config->gridDimX;
  unsigned threads = config->blockDimX;
  unsigned shared_bytes = config->sharedMemBytes;
  if (config->gridDimY != 1 || config->gridDimZ != 1 || config->blockDimY != 1 ||
      config->blockDimZ != 1)
    return misuse(CUDA_ERROR_NOT_SUPPORTED, "only launches along x are emulated");
  if (blocks < 1 || blocks > INT32_MAX || threads < 1 || threads > MAX_BLOCK_THREADS)
    return misuse(CUDA_ERROR_INVALID_VALUE, "%u blocks of %u threads", blocks, threads);
  if (shared_bytes > module->shared_limit)
    return misuse(CUDA_ERROR_INVALID_VALUE, "%u bytes of shared memory, where the kernel allows %u",
                  shared_bytes, module->shared_limit);

  const void *given = NULL;
  TRY(find_job(parameters, extra, module->kernel->job_size, &given));
  static _Alignas(128) char job[MAX_JOB_SIZE]; /* the caller's copy need not be aligned */
  if (given) memcpy(job, given, module->kernel->job_size);
  CUresult result = run_grid(&(grid){module->kernel, job, blocks, threads, shared_bytes});
  /* As on a GPU, it is a later call that reports a kernel's failure. */
  return result == CUDA_ERROR_OUT_OF_MEMORY ? result : CUDA_SUCCESS;
}
