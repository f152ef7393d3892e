#include "cpu/compile.h"

#include "core/error.h"
#include "jit/cache.h"
#include "jit/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#define ADVICE "install one (on Debian: apt install gcc), or name it in the variable CC"

/* Lua's arithmetic needs integers that wrap and floats that are rounded at every step.
 * Without -frounding-math, GCC turns `0.0 - (double)n` into a negation, which gives -0.0. */
static const char *const options[] = {"-std=c11",
                                      "-O2",
                                      "-ftree-vectorize",
                                      "-ffp-contract=off",
                                      "-frounding-math",
                                      "-fno-strict-aliasing",
                                      "-fwrapv",
                                      "-fno-math-errno",
                                      "-Werror=implicit-function-declaration",
                                      "-fPIC",
                                      "-shared",
                                      "-pipe",
                                      "-xc",
                                      "-",
                                      "-lm",
                                      "-o"};

enum { OPTION_COUNT = sizeof options / sizeof *options, MAX_WORDS = 32 };

typedef struct command {
  char program[PATH_MAX];
  char setting[PATH_MAX]; /* CC, cut into its words */
  const char *words[MAX_WORDS + OPTION_COUNT];
  int word_count; /* the output's path comes after them */
} command;

typedef struct attempt {
  const char *output, *last_option; /* the second may be NULL */
  bool gave_up;                     /* the compiler failed, and no signal made it */
} attempt;

/* As in make, CC may carry arguments, such as "ccache gcc". No shell ever sees it. */
static ms_status split_setting(command *compiler) {
  const char *setting = secure_getenv("CC");
  if (!setting || setting[strspn(setting, " \t")] == '\0') setting = "cc";
  bool fits = snprintf(compiler->setting, PATH_MAX, "%s", setting) < PATH_MAX;
  char *rest = NULL;
  char *word = strtok_r(compiler->setting, " \t", &rest);
  for (compiler->word_count = 0; word && compiler->word_count < MAX_WORDS;
       word = strtok_r(NULL, " \t", &rest))
    compiler->words[compiler->word_count++] = word;
  if (fits && !word && compiler->word_count > 0) return MS_OK;
  return MS_FAIL(MS_LIMIT, "CC may have at most %d words and %d bytes", MAX_WORDS, PATH_MAX - 1);
}

static ms_status find_compiler(command *compiler) {
  MS_TRY(split_setting(compiler));
  const char *name = compiler->words[0];
  const char *folders = secure_getenv("PATH");
  (void)snprintf(compiler->program, PATH_MAX, "%s", name);
  bool found = strchr(name, '/') ? access(name, X_OK) == 0
                                 : ms_path_search(compiler->program,
                                                  folders ? folders : "/usr/bin:/bin", name, X_OK);
  if (!found)
    return MS_FAIL(MS_UNAVAILABLE,
                   "the CPU device needs a C compiler, and \"%s\" was not found: " ADVICE, name);
  for (int i = 0; i < OPTION_COUNT; i++) compiler->words[compiler->word_count++] = options[i];
  return MS_OK;
}

/* The child starts with ordinary signals, whatever the host has blocked or ignored. */
static void reset_signals(posix_spawnattr_t *attributes) {
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(attributes, &signals);
  sigaddset(&signals, SIGCHLD);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(attributes, &signals);
  posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

/* Gives 0 or an error number. */
static int spawn(const command *compiler, const attempt *attempt, int source, int log,
                 pid_t *child) {
  const char *arguments[MAX_WORDS + OPTION_COUNT + 3] = {0};
  for (int i = 0; i < compiler->word_count; i++) arguments[i] = compiler->words[i];
  arguments[0] = compiler->program;
  arguments[compiler->word_count] = attempt->output;
  arguments[compiler->word_count + 1] = attempt->last_option;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_t actions;
  posix_spawnattr_init(&attributes);
  posix_spawn_file_actions_init(&actions);
  reset_signals(&attributes);
  int error = posix_spawn_file_actions_adddup2(&actions, source, STDIN_FILENO);
  if (!error) error = posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
  if (!error) error = posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  if (!error)
    error = posix_spawn(child, arguments[0], &actions, &attributes, (char **)arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return error;
}

static ms_status refuse(const command *compiler, int outcome, int log) {
  if (WIFSIGNALED(outcome))
    return MS_FAIL(MS_COMPILE, "%s was stopped while compiling a kernel: %s", compiler->program,
                   strsignal(WTERMSIG(outcome)));
  ms_text text = {0};
  bool readable = lseek(log, 0, SEEK_SET) == 0 && ms_file_read_all(log, &text) && text.data;
  ms_set_message("%s could not compile a kernel:\n%s", compiler->program,
                 readable ? text.data : "it gave no reason");
  ms_text_free(&text);
  return MS_COMPILE;
}

static ms_status run(const command *compiler, attempt *attempt, int source, int log,
                     ms_text *object) {
  pid_t child;
  int error = spawn(compiler, attempt, source, log, &child);
  if (error)
    return MS_FAIL(error == ENOMEM ? MS_NO_MEMORY : MS_UNAVAILABLE,
                   "cannot run the C compiler %s (%s): " ADVICE, compiler->program,
                   strerror(error));
  /* A host that reaps children itself leaves no outcome to learn. Then the output decides. */
  int outcome = 0;
  while (waitpid(child, &outcome, 0) < 0 && errno == EINTR) continue;
  attempt->gave_up = outcome != 0 && WIFEXITED(outcome);
  int file = outcome == 0 ? open(attempt->output, O_RDONLY | O_CLOEXEC) : -1;
  if (file < 0) return refuse(compiler, outcome, log);
  error = ms_file_read_all(file, object) ? 0 : errno;
  close(file);
  MS_TRY(ms_text_status(object));
  if (error) return MS_FAIL(MS_IO, "cannot read %s: %s", attempt->output, strerror(error));
  return object->length > 0 ? MS_OK : refuse(compiler, outcome, log);
}

static ms_status compile_once(const command *compiler, attempt *attempt, const char *source,
                              ms_text *object) {
  int input = ms_file_in_memory(source, strlen(source));
  int log = input < 0 ? -1 : ms_file_in_memory("", 0);
  ms_status status = log < 0 ? MS_FAIL(MS_IO, "cannot compile a kernel: %s", strerror(errno))
                             : run(compiler, attempt, input, log, object);
  if (input >= 0) close(input);
  if (log >= 0) close(log);
  return status;
}

/* GCC 12's vectoriser crashes on some valid functions, such as the absolute value of a byte. */
static ms_status compile_to(const command *compiler, const char *output, const char *source,
                            ms_text *object) {
  attempt first = {.output = output};
  ms_status status = compile_once(compiler, &first, source, object);
  if (!first.gave_up) return status;
  return compile_once(compiler, &(attempt){output, "-fno-tree-vectorize", false}, source, object);
}

/* The output goes to a folder that only this user can enter. */
static ms_status compile(const void *compiler, const char *source, ms_text *object) {
  const char *parent = secure_getenv("TMPDIR");
  if (!parent || !*parent) parent = P_tmpdir;
  char folder[PATH_MAX];
  errno = ENAMETOOLONG;
  if (!ms_path_join(folder, parent, "moonstride-XXXXXX") || !mkdtemp(folder))
    return MS_FAIL(MS_IO, "cannot compile a kernel in %s (%s): set TMPDIR to a writable folder",
                   parent, strerror(errno));
  char output[PATH_MAX + sizeof "/kernel.so"];
  (void)snprintf(output, sizeof output, "%s/kernel.so", folder);
  ms_status status = compile_to(compiler, output, source, object);
  (void)unlink(output);
  (void)rmdir(folder);
  return status;
}

ms_status ms_cpu_compile(ms_runtime *runtime, const char *source, ms_text *object) {
  command compiler;
  MS_TRY(find_compiler(&compiler));
  struct utsname system = {0};
  (void)uname(&system);
  ms_text toolchain = {0};
  ms_file_identify(compiler.program, &toolchain);
  ms_text_format(&toolchain, "%s", system.machine);
  for (int i = 0; i < compiler.word_count; i++)
    ms_text_format(&toolchain, " %s", compiler.words[i]);
  ms_recipe recipe = {source, toolchain.data, compile, &compiler};
  ms_status status = ms_text_status(&toolchain);
  if (status == MS_OK) status = ms_cache_obtain(runtime, &recipe, object);
  ms_text_free(&toolchain);
  return status;
}

void ms_cpu_describe_compiler(ms_text *lines) {
  command compiler;
  if (find_compiler(&compiler) == MS_OK)
    ms_text_format(lines, "C compiler: %s\n", compiler.program);
  else
    ms_text_format(lines, "C compiler: none (%s)\n", ms_error_message());
}
