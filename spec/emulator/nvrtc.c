/* A stand-in for NVRTC. Its "cubin" is a shared object, made by the system's C++ compiler. */
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#pragma GCC visibility push(default)
#include <nvrtc.h>
#pragma GCC visibility pop

typedef struct contents {
  char *bytes; /* followed by NUL */
  size_t size;
} contents;

struct _nvrtcProgram {
  char *source;
  contents log, cubin;
};

static const int architectures[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
enum { ARCHITECTURE_COUNT = sizeof architectures / sizeof *architectures };

/* No release has this version, so cache entries are never shared with the real one's. */
nvrtcResult nvrtcVersion(int *major, int *minor) {
  *major = EMULATED_CUDA_MAJOR;
  *minor = 99;
  return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
  switch (result) {
  case NVRTC_SUCCESS: return "NVRTC_SUCCESS";
  case NVRTC_ERROR_OUT_OF_MEMORY: return "NVRTC_ERROR_OUT_OF_MEMORY";
  case NVRTC_ERROR_INVALID_OPTION: return "NVRTC_ERROR_INVALID_OPTION";
  case NVRTC_ERROR_COMPILATION: return "NVRTC_ERROR_COMPILATION";
  default: return "NVRTC_ERROR_INTERNAL_ERROR";
  }
}

nvrtcResult nvrtcGetNumSupportedArchs(int *numArchs) {
  *numArchs = ARCHITECTURE_COUNT;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int *supportedArchs) {
  memcpy(supportedArchs, architectures, sizeof architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *prog, const char *src, const char *name,
                               int numHeaders, const char *const *headers,
                               const char *const *includeNames) {
  (void)name, (void)headers, (void)includeNames;
  if (numHeaders != 0) return NVRTC_ERROR_INVALID_INPUT;
  nvrtcProgram program = calloc(1, sizeof *program);
  if (program) program->source = strdup(src);
  if (!program || !program->source) {
    free(program);
    return NVRTC_ERROR_OUT_OF_MEMORY;
  }
  *prog = program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *prog) {
  if (!*prog) return NVRTC_ERROR_INVALID_PROGRAM;
  free((*prog)->source);
  free((*prog)->log.bytes);
  free((*prog)->cubin.bytes);
  free(*prog);
  *prog = NULL;
  return NVRTC_SUCCESS;
}

static bool take_file(const char *path, contents *taken) {
  FILE *file = fopen(path, "rbe");
  if (!file) return false;
  struct stat status;
  if (fstat(fileno(file), &status) == 0) taken->bytes = calloc(1, status.st_size + 1);
  if (taken->bytes) taken->size = fread(taken->bytes, 1, status.st_size, file);
  fclose(file);
  unlink(path);
  return taken->bytes != NULL;
}

static bool write_source(const char *path, const char *source, int architecture) {
  FILE *file = fopen(path, "we");
  if (!file) return false;
  fprintf(file, "%s\nEMULATED_EXPORT(%d)\n", source, architecture);
  return fclose(file) == 0;
}

static bool run_compiler(char *source, char *object, const char *log) {
  // clang-format off
  char *arguments[] = {
      "c++", "-std=c++17", "-O1", "-w", "-pipe", "-nostdinc", "-include", EMULATED_SHIM,
      "-ffp-contract=off", "-frounding-math", "-fno-strict-aliasing", "-fno-math-errno",
      "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error", "-fstack-clash-protection",
      "-fno-exceptions", "-shared", "-fPIC", "-fvisibility=hidden", "-nostdlib", "-Wl,-z,defs",
      source, "-o", object, "-lm", "-lc", "-lgcc", NULL};
  // clang-format on
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT, 0600);
  pid_t child;
  int status = posix_spawnp(&child, arguments[0], &actions, NULL, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  return status == 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* 0 if the options name none that is supported. */
static int chosen_architecture(int count, const char *const *options) {
  for (int option = 0; option < count; option++) {
    const char *name = strstr(options[option], "=sm_");
    long number = name ? strtol(name + strlen("=sm_"), NULL, 10) : 0;
    for (int i = 0; i < ARCHITECTURE_COUNT; i++)
      if (architectures[i] == number) return architectures[i];
  }
  return 0;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char *const *options) {
  int architecture = chosen_architecture(numOptions, options);
  if (!architecture) return NVRTC_ERROR_INVALID_OPTION;
  char folder[] = "/tmp/moonstride-emulator.XXXXXX";
  if (!mkdtemp(folder)) return NVRTC_ERROR_INTERNAL_ERROR;
  char source[PATH_MAX], object[PATH_MAX], log[PATH_MAX];
  snprintf(source, sizeof source, "%s/kernel.cpp", folder);
  snprintf(object, sizeof object, "%s/kernel.so", folder);
  snprintf(log, sizeof log, "%s/log", folder);

  bool compiled = write_source(source, prog->source, architecture) &&
                  run_compiler(source, object, log) && take_file(object, &prog->cubin);
  take_file(log, &prog->log);
  unlink(source);
  rmdir(folder);
  return compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t *logSizeRet) {
  *logSizeRet = prog->log.size + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char *log) {
  memcpy(log, prog->log.bytes ? prog->log.bytes : "", prog->log.size + 1);
  return NVRTC_SUCCESS;
}

/* There is none, so it is empty. */
nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t *ptxSizeRet) {
  (void)prog;
  *ptxSizeRet = 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char *ptx) {
  (void)prog;
  *ptx = '\0';
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t *cubinSizeRet) {
  *cubinSizeRet = prog->cubin.size;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char *cubin) {
  if (!prog->cubin.bytes) return NVRTC_ERROR_INVALID_PROGRAM;
  memcpy(cubin, prog->cubin.bytes, prog->cubin.size);
  return NVRTC_SUCCESS;
}
