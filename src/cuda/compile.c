#include "cuda/compile.h"

#if MS_WITH_CUDA

#include "core/memory.h"
#include "cuda/audit.h"
#include "cuda/driver.h"
#include "jit/cache.h"
#include "jit/files.h"

#include <stdio.h>
#include <string.h>

/* Floats behave as in Lua: rounded at every step, with subnormal numbers kept. */
static const char *const options[] = {"--std=c++17",      "--fmad=false", "--prec-div=true",
                                      "--prec-sqrt=true", "--ftz=false",  "--disable-warnings"};

enum { OPTION_COUNT = sizeof options / sizeof *options };

static ms_status check(const ms_nvrtc *nvrtc, nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return MS_OK;
  return MS_FAIL(result == NVRTC_ERROR_OUT_OF_MEMORY ? MS_NO_MEMORY : MS_COMPILE,
                 "NVRTC could not compile a kernel: %s", nvrtc->nvrtcGetErrorString(result));
}

static void add_log_to_message(const ms_nvrtc *nvrtc, nvrtcProgram program) {
  size_t size;
  if (nvrtc->nvrtcGetProgramLogSize(program, &size) != NVRTC_SUCCESS) return;
  char *log = ms_allocate(size + 1);
  if (log && nvrtc->nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS)
    ms_set_message("%s\n%s", ms_error_message(), log);
  ms_free(log);
}

static ms_status build(const ms_nvrtc *nvrtc, nvrtcProgram program, int architecture,
                       unsigned defences) {
  char target[48];
  (void)snprintf(target, sizeof target, "--gpu-architecture=sm_%d", architecture);
  const char *arguments[OPTION_COUNT + 7];
  memcpy((void *)arguments, (const void *)options, sizeof options);
  int count = OPTION_COUNT;
  arguments[count++] = target;
  if (defences & MS_UNOPTIMISED) arguments[count++] = "--ptxas-options=-O0";
  if (defences & MS_GUARD_SUMS) arguments[count++] = "--define-macro=MS_GUARD_SUMS";
  if (defences & MS_GUARD_NARROWING) arguments[count++] = "--define-macro=MS_GUARD_NARROWING";
  if (defences & MS_GUARD_ORDER) arguments[count++] = "--define-macro=MS_GUARD_ORDER";
  int version = nvrtc->major * 100 + nvrtc->minor;
  if (version >= 1204) arguments[count++] = "--minimal"; /* no textures to parse */
  /* From 12.9 NVRTC has a cache of its own, and starts the driver to reach it. */
  if (version >= 1209) arguments[count++] = "--no-cache";
  ms_status status = check(nvrtc, nvrtc->nvrtcCompileProgram(program, count, arguments));
  if (status != MS_OK) add_log_to_message(nvrtc, program);
  return status;
}

static ms_status take(const ms_nvrtc *nvrtc, nvrtcProgram program,
                      nvrtcResult (*measure)(nvrtcProgram, size_t *),
                      nvrtcResult (*get)(nvrtcProgram, char *), ms_text *text) {
  size_t size;
  MS_TRY(check(nvrtc, measure(program, &size)));
  char *bytes = ms_allocate(size);
  if (!bytes) return MS_NO_MEMORY;
  ms_status status = check(nvrtc, get(program, bytes));
  if (status == MS_OK) ms_text_append(text, bytes, size);
  ms_free(bytes);
  return status == MS_OK ? ms_text_status(text) : status;
}

/* Adds to `defences` those that the result turns out to need. */
static ms_status compile_once(const char *source, int architecture, unsigned *defences,
                              ms_text *cubin) {
  const ms_nvrtc *nvrtc;
  MS_TRY(ms_nvrtc_load(&nvrtc));
  MS_TRY(ms_nvrtc_require(architecture));
  nvrtcProgram program;
  MS_TRY(check(nvrtc, nvrtc->nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL)));
  ms_text ptx = {0};
  ms_status status = build(nvrtc, program, architecture, *defences);
  if (status == MS_OK)
    status = take(nvrtc, program, nvrtc->nvrtcGetPTXSize, nvrtc->nvrtcGetPTX, &ptx);
  if (status == MS_OK)
    status = take(nvrtc, program, nvrtc->nvrtcGetCUBINSize, nvrtc->nvrtcGetCUBIN, cubin);
  if (status == MS_OK)
    *defences =
        ms_audit(&(ms_build){architecture, *defences, ptx.data, cubin->data, cubin->length});
  ms_text_free(&ptx);
  nvrtc->nvrtcDestroyProgram(&program);
  return status;
}

static ms_status compile(const void *context, const char *source, ms_text *cubin) {
  for (unsigned defences = 0;;) {
    unsigned tried = defences;
    MS_TRY(compile_once(source, *(const int *)context, &defences, cubin));
    if (defences == tried) return MS_OK;
    ms_text_free(cubin);
  }
}

ms_status ms_cuda_compile(ms_runtime *runtime, const char *source, int architecture,
                          ms_text *cubin) {
  const char *library;
  MS_TRY(ms_nvrtc_locate(&library));
  ms_text toolchain = {0};
  ms_file_identify(library, &toolchain);
  ms_text_format(&toolchain, "sm_%d", architecture);
  for (int i = 0; i < OPTION_COUNT; i++) ms_text_format(&toolchain, " %s", options[i]);
  ms_recipe recipe = {source, toolchain.data, compile, &architecture};
  ms_status status = ms_text_status(&toolchain);
  if (status == MS_OK) status = ms_cache_obtain(runtime, &recipe, cubin);
  ms_text_free(&toolchain);
  return status;
}

#endif
