/* moonstride: scans with any operator, over any struct, on any view.
 *
 * A function that can fail returns an ms_status, leaves its results untouched on failure, and
 * describes the failure in ms_error_message(). A handle returned through a `**` parameter belongs
 * to the caller, who releases it; releasing NULL does nothing. Handles keep what they need alive,
 * so they may be released in any order. A runtime, and everything made from it, is for one thread
 * at a time; separate runtimes are independent. Axes and indices count from 0 here.
 */
#ifndef MOONSTRIDE_H
#define MOONSTRIDE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MS_VERSION "0.1.0"
#define MS_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Limits and errors ---- */

enum {
  MS_MAX_RANK = 16,
  MS_MAX_ELEMENT_SIZE = 1024,
  MS_MAX_NESTING = 16,
  MS_MAX_ELEMENTS_LOG2 = 48,
  MS_MAX_OPERANDS = 16, /* inputs of one call, and outputs of one call */
  MS_MAX_CAPTURED_ARRAYS = 32
};

typedef enum ms_status {
  MS_OK = 0,
  MS_INVALID,         /* a bad argument */
  MS_LIMIT,           /* past a stated limit */
  MS_NO_MEMORY,       /* on the host or a device */
  MS_IO,              /* a file could not be read or written */
  MS_FORMAT,          /* a file or a foreign tensor is malformed, or of an unsupported kind */
  MS_UNAVAILABLE,     /* no such device, driver or compiler */
  MS_DEVICE,          /* the driver reported a failure */
  MS_COMPILE,         /* NVRTC or cc refused a kernel */
  MS_FAULT,           /* a kernel met a bad index, a division by zero or a failed assert */
  MS_NOT_ASSOCIATIVE, /* the associativity check refused an operator */
  MS_SCRIPT,          /* a Lua error */
  MS_CANCELLED        /* a progress function said to stop */
} ms_status;

MS_API const char *ms_version(void);
MS_API const char *ms_status_name(ms_status status);
/* This thread's latest failure. Valid until its next failing call. */
MS_API const char *ms_error_message(void);

/* ---- Runtimes and devices ---- */

typedef struct ms_runtime ms_runtime;
typedef struct ms_device ms_device; /* borrowed: it lives as long as its runtime */

typedef struct ms_stats {
  int64_t compiles, disk_hits, launches;
  int64_t bytes, peak_bytes; /* held by arrays and scratch, on all devices */
} ms_stats;

MS_API ms_status ms_runtime_create(ms_runtime **runtime);
MS_API ms_runtime *ms_runtime_retain(ms_runtime *runtime);
MS_API void ms_runtime_release(ms_runtime *runtime);
/* Opens "cpu", "cuda" or "cuda:N". NULL names the default: the one set below, else
 * MOONSTRIDE_DEVICE, else the GPU where one works, else the CPU. */
MS_API ms_status ms_runtime_device(ms_runtime *runtime, const char *name, ms_device **device);
MS_API ms_status ms_runtime_set_default_device(ms_runtime *runtime, const char *name);
/* Why the default fell to the CPU although a GPU is present, or NULL. */
MS_API const char *ms_runtime_gpu_problem(const ms_runtime *runtime);
/* Lines on the devices, driver, compilers and cache that were found. Valid until the next call. */
MS_API ms_status ms_runtime_describe(ms_runtime *runtime, const char **text);
/* Waits for every open device, and reports a kernel's fault. */
MS_API ms_status ms_runtime_sync(ms_runtime *runtime);
MS_API void ms_runtime_stats(const ms_runtime *runtime, ms_stats *stats);
/* Caps ms_stats.bytes. 0 lifts the cap. */
MS_API void ms_runtime_limit_memory(ms_runtime *runtime, int64_t bytes);

/* How far a streamed call has come. It is reported at the start, after each chunk, and once more
 * with `ended` set, whether or not the call succeeded. */
typedef struct ms_progress {
  int64_t done, total; /* elements */
  bool ended;
} ms_progress;

/* Runs on the caller's thread. Returning false ends the call with MS_CANCELLED. */
typedef bool (*ms_progress_function)(void *context, const ms_progress *progress);
/* For every streamed call of the runtime. NULL removes it. */
MS_API void ms_runtime_on_progress(ms_runtime *runtime, ms_progress_function function,
                                   void *context);

/* "cpu", "cuda" for the first GPU, "cuda:N" for the others. */
MS_API const char *ms_device_name(const ms_device *device);
MS_API const char *ms_device_model(const ms_device *device);
MS_API ms_status ms_device_sync(ms_device *device);
/* Queues later work on the caller's CUstream, after all earlier work. NULL is CUDA's legacy
 * default stream, which is also where a GPU starts. The stream must live until another is set or
 * the runtime is gone. The CPU takes only NULL, here and in the next two. */
MS_API ms_status ms_device_set_stream(ms_device *device, void *stream);
/* Later work of the device waits for what is now queued on the stream. */
MS_API ms_status ms_device_wait_for_stream(ms_device *device, void *stream);
/* Later work on the stream waits for what is now queued on the device. */
MS_API ms_status ms_device_signal_stream(ms_device *device, void *stream);

typedef struct ms_timer ms_timer;
MS_API ms_status ms_timer_start(ms_device *device, ms_timer **timer);
/* Waits, and gives the seconds that the device took since the start. */
MS_API ms_status ms_timer_read(ms_timer *timer, double *seconds);
MS_API void ms_timer_release(ms_timer *timer);

/* ---- Types ---- */

typedef struct ms_type ms_type; /* immutable, and safe to share between threads */

typedef enum ms_kind {
  MS_BOOL,
  MS_I8,
  MS_I16,
  MS_I32,
  MS_I64,
  MS_U8,
  MS_U16,
  MS_U32,
  MS_U64,
  MS_F16,
  MS_BF16,
  MS_F32,
  MS_F64,
  MS_C64,
  MS_C128,
  MS_VECTOR,
  MS_STRUCT
} ms_kind;

/* NULL for MS_VECTOR and MS_STRUCT. A scalar type needs no release. */
MS_API const ms_type *ms_type_scalar(ms_kind kind);
MS_API ms_status ms_type_vector(const ms_type *element, int64_t length, const ms_type **type);
MS_API ms_status ms_type_struct(int count, const char *const *names, const ms_type *const *types,
                                const ms_type **type);
MS_API const ms_type *ms_type_retain(const ms_type *type);
MS_API void ms_type_release(const ms_type *type);
MS_API bool ms_type_equal(const ms_type *left, const ms_type *right);
MS_API ms_kind ms_type_kind(const ms_type *type);
MS_API int ms_type_size(const ms_type *type);
MS_API int ms_type_align(const ms_type *type);
/* Such as "f32", "f32[2][3]" or "{gain: f64, bias: f64}". */
MS_API const char *ms_type_text(const ms_type *type);
/* A vector's elements or a struct's fields; 0 for a scalar. */
MS_API int ms_type_part_count(const ms_type *type);
MS_API const ms_type *ms_type_part(const ms_type *type, int index); /* borrowed */
MS_API int ms_type_part_offset(const ms_type *type, int index);
MS_API const char *ms_type_part_name(const ms_type *type, int index); /* NULL in a vector */

/* ---- Arrays ---- */

typedef struct ms_array ms_array; /* an immutable view of counted storage */
typedef enum ms_order { MS_ORDER_C, MS_ORDER_F } ms_order;

/* The caller's own memory. */
typedef struct ms_foreign_memory {
  void *data; /* the element whose indices are all 0 */
  int rank;
  const int64_t *shape;
  const int64_t *strides; /* in bytes; NULL for C order */
  bool read_only;
  void (*release)(void *context); /* optional; called once queued work is done with the memory */
  void *context;
} ms_foreign_memory;

/* The elements are not initialised. */
MS_API ms_status ms_array_create(ms_device *device, const ms_type *type, int rank,
                                 const int64_t *shape, ms_order order, ms_array **array);
/* Likewise, but a CPU array that streams through `device` without staging. */
MS_API ms_status ms_array_create_pinned(ms_device *device, const ms_type *type, int rank,
                                        const int64_t *shape, ms_order order, ms_array **array);
/* On failure the memory stays the caller's, and `release` is not called. */
MS_API ms_status ms_array_wrap(ms_device *device, const ms_type *type,
                               const ms_foreign_memory *memory, ms_array **array);
MS_API ms_array *ms_array_retain(ms_array *array);
MS_API void ms_array_release(ms_array *array);

MS_API const ms_type *ms_array_type(const ms_array *array); /* borrowed */
MS_API ms_device *ms_array_device(const ms_array *array);
MS_API int ms_array_rank(const ms_array *array);
MS_API const int64_t *ms_array_shape(const ms_array *array);
MS_API const int64_t *ms_array_strides(const ms_array *array); /* bytes */
MS_API int64_t ms_array_offset(const ms_array *array);         /* bytes into the storage */
MS_API int64_t ms_array_size(const ms_array *array);           /* elements */
MS_API bool ms_array_read_only(const ms_array *array);
/* The first element's address on its device. Queued work may still be writing it. */
MS_API void *ms_array_data(const ms_array *array);

/* Views share storage and never copy. */
MS_API ms_status ms_array_slice(const ms_array *array, int axis, int64_t first, int64_t count,
                                int64_t step, ms_array **view);
MS_API ms_status ms_array_select(const ms_array *array, int axis, int64_t index, ms_array **view);
/* Axis i of the view is axis permutation[i] of the array. */
MS_API ms_status ms_array_transpose(const ms_array *array, const int *permutation, ms_array **view);
MS_API ms_status ms_array_broadcast(const ms_array *array, int rank, const int64_t *shape,
                                    ms_array **view);
MS_API ms_status ms_array_reshape(const ms_array *array, int rank, const int64_t *shape,
                                  ms_array **view);
/* A struct's field, or "re" or "im" of a complex number. */
MS_API ms_status ms_array_field(const ms_array *array, const char *name, ms_array **view);
MS_API ms_status ms_array_view(const ms_array *array, const ms_type *type, ms_array **view);
MS_API ms_status ms_array_strided(const ms_array *array, int rank, const int64_t *shape,
                                  const int64_t *strides, int64_t offset, ms_array **view);

/* Copies between any two layouts and devices. The source is broadcast, and read as if first. */
MS_API ms_status ms_array_assign(ms_array *destination, const ms_array *source);
MS_API ms_status ms_array_clone(const ms_array *array, ms_device *device, ms_order order,
                                ms_array **clone);
/* Sets every element from one in host memory. */
MS_API ms_status ms_array_fill(ms_array *array, const void *element);
/* All elements, row-major, to or from exactly `size` bytes of host memory. Reading waits. */
MS_API ms_status ms_array_read(const ms_array *array, void *bytes, size_t size);
MS_API ms_status ms_array_write(ms_array *array, const void *bytes, size_t size);

/* NumPy's .npy files. */
MS_API ms_status ms_array_load(ms_device *device, const char *path, ms_array **array);
MS_API ms_status ms_array_save(const ms_array *array, const char *path);
/* The file itself, as a read-only CPU array. */
MS_API ms_status ms_array_map(ms_runtime *runtime, const char *path, ms_array **array);
/* A new file of zeros, as a writable CPU array. It lies at `path` plus ".unfinished", and stays
 * there, released or not, until ms_array_finish puts it at `path` and makes the array read-only. */
MS_API ms_status ms_array_create_file(ms_runtime *runtime, const char *path, const ms_type *type,
                                      int rank, const int64_t *shape, ms_order order,
                                      ms_array **array);
MS_API ms_status ms_array_finish(ms_array *array);
/* NULL unless the array's file is unfinished. Valid while the array lives. */
MS_API const char *ms_array_unfinished_path(const ms_array *array);

/* `tensor` is a DLManagedTensorVersioned. A successful import takes it over; the consumer of an
 * export calls its deleter. */
MS_API ms_status ms_array_from_dlpack(ms_runtime *runtime, void *tensor, ms_array **array);
MS_API ms_status ms_array_to_dlpack(const ms_array *array, void **tensor);
/* Likewise imports a DLManagedTensor, the form before DLPack 1.0, which has no read-only flag. */
MS_API ms_status ms_array_from_unversioned_dlpack(ms_runtime *runtime, void *tensor, bool read_only,
                                                  ms_array **array);

/* ---- Parts: for processes that share a .npy file or a machine ---- */

/* Reads only part `number` of `count` nearly equal ones, the longer first. A negative axis counts
 * from the end. */
MS_API ms_status ms_array_load_part(ms_device *device, const char *path, int axis, int number,
                                    int count, ms_array **array);

/* A hidden file beside `path`. It replaces that when finished, and is removed if released first. */
typedef struct ms_draft ms_draft;
MS_API ms_status ms_draft_create(const char *path, ms_draft **draft);
MS_API const char *ms_draft_name(const ms_draft *draft); /* within its folder */
/* In any process: writes the positions from `first` of an axis that has `extent` in all. */
MS_API ms_status ms_array_save_part(const ms_array *array, const char *path, const char *draft_name,
                                    int axis, int64_t first, int64_t extent);
/* Call it once all parts are written, with the type and shape of the whole. */
MS_API ms_status ms_draft_finish(ms_draft *draft, const ms_type *type, int rank,
                                 const int64_t *shape);
MS_API void ms_draft_release(ms_draft *draft);

/* If the default device is a GPU that was not named by number, moves it to GPU `number`, counting
 * round and round the machine's GPUs. */
MS_API ms_status ms_runtime_pick_gpu(ms_runtime *runtime, int number);

/* ---- Verbs: what the Lua layer calls once it has compiled a user's functions ---- */

typedef struct ms_program ms_program;
typedef enum ms_verb { MS_MAP, MS_FOREACH, MS_SCAN, MS_REDUCE, MS_FILTER } ms_verb;

typedef struct ms_program_definition {
  ms_verb verb;
  const char *source; /* C text, in the form that docs/internals.md gives */
  int input_count, output_count;
  const ms_type *inputs[MS_MAX_OPERANDS];
  const ms_type *outputs[MS_MAX_OPERANDS];
  const ms_type *accumulator; /* scan and reduce */
  const ms_type *key;         /* with keys */
  int64_t values_size;        /* bytes of captured values */
  int array_count;            /* captured arrays */
  uint32_t written_arrays;    /* bit i: the source writes captured array i */
  /* The operator's captures come first. When they change, it is checked again. */
  int64_t operator_values_size;
  int operator_array_count;
  /* It never rounds a float, so no grouping is more accurate than another. */
  bool operator_is_exact;
  /* The source may be compiled to keep its accumulator, of 2 to 256 bytes, in words. */
  bool in_words;
  /* These two only guide planning. */
  bool operator_compares; /* numbers, as a maximum does */
  int cost;               /* about how many instructions the functions take, once each */
  int fault_count;
  const char *const *faults; /* the message of fault site i + 1 */
  /* Optional, and copied. Where a scan or a reduction treats all the parts of its elements alike
   * and apart, the same for one part, with the same captures. An input may have no parts. */
  const ms_program *by_parts;
} ms_program_definition;

/* An array or, where that is NULL, each element's position (from 1) along an axis, as an i64.
 * A negative axis counts from the end. */
typedef struct ms_input {
  const ms_array *array;
  int axis;
} ms_input;

/* One accumulator in host memory, an array with one for each sequence, or neither. */
typedef struct ms_seed {
  const void *value;
  const ms_array *array;
} ms_seed;

typedef struct ms_call {
  ms_input inputs[MS_MAX_OPERANDS];
  ms_array *outputs[MS_MAX_OPERANDS]; /* NULL: make one */
  const void *values;
  const ms_array *arrays[MS_MAX_CAPTURED_ARRAYS];
  /* For a call whose inputs are all positions. A NULL device is that of the other arrays, or the
   * default. */
  ms_device *device;
  int rank;
  int64_t shape[MS_MAX_RANK];
  /* Scan and reduce. The axes are walked as one sequence, the last fastest. */
  int axis_count;
  int axes[MS_MAX_RANK];
  ms_seed init, carry;
  const void *identity; /* stands for an empty run; never combined */
  const ms_array *keys, *heads, *tails;
  bool exclusive, reverse, final, check;
} ms_call;

/* The arrays that a call made; NULL elsewhere. */
typedef struct ms_results {
  ms_array *outputs[MS_MAX_OPERANDS];
  ms_array *final; /* a scan's last accumulators */
  ms_array *keys;  /* a reduction's key for each segment */
} ms_results;

/* Valid until the program's next explanation or its release. */
typedef struct ms_explanation {
  const char *plan;
  const char *kernel; /* the whole text given to NVRTC */
  const void *cubin;  /* NULL where NVRTC is missing */
  size_t cubin_size;
} ms_explanation;

/* Zero is each option's default. */
typedef struct ms_streaming {
  int64_t memory; /* the most bytes to take on the device; 1 GiB by default */
  ms_progress_function progress;
  void *context;
} ms_streaming;

MS_API ms_status ms_program_create(ms_runtime *runtime, const ms_program_definition *definition,
                                   ms_program **program);
MS_API void ms_program_release(ms_program *program);
MS_API ms_status ms_program_run(ms_program *program, const ms_call *call, ms_results *results);
/* Takes a scan, reduce or map of CPU arrays through the call's device in chunks, and waits. The
 * results are on the CPU. If the inputs are on that GPU already, this is ms_program_run. */
MS_API ms_status ms_program_stream(ms_program *program, const ms_call *call,
                                   const ms_streaming *options, ms_results *results);
/* Plans and compiles for a GPU and runs nothing. `architecture` is such as 90; 0 means that of the
 * call's GPU, or 90 on the CPU. */
MS_API ms_status ms_program_explain(ms_program *program, const ms_call *call, int architecture,
                                    ms_explanation *explanation);

/* ---- Embedding: Lua 5.4 interpreters in which `require "moonstride"` works ---- */

/* An interpreter has a runtime of its own, and like it is for one thread at a time. */
typedef struct ms_interpreter ms_interpreter;

/* Zero is each option's default, and lifts a limit. */
typedef struct ms_interpreter_options {
  /* Keeps scripts from the system, from `debug`, and from native code, bytecode and addresses. */
  bool restricted;
  /* The process exists to run this interpreter, as `lua` does: os.exit ends it, and Lua runs faster
   * because only coroutines poll. Interrupt it from a signal handler on its own thread.
   * If that thread has no CUDA context, the GPU's stays current there until the runtime ends. */
  bool standalone;
  int64_t lua_bytes, array_bytes;
  /* Elapsed time for each of the host's calls. It is checked between Lua instructions, so not in a
   * kernel or a C function. Only a restricted script is unable to switch the check off. */
  double seconds;
} ms_interpreter_options;

typedef enum ms_value_kind {
  MS_VALUE_NIL,
  MS_VALUE_BOOLEAN,
  MS_VALUE_INTEGER,
  MS_VALUE_NUMBER,
  MS_VALUE_STRING,
  MS_VALUE_ARRAY
} ms_value_kind;

/* A value given to an interpreter is copied or retained. An array must be of its runtime. */
typedef struct ms_value {
  ms_value_kind kind;
  union {
    bool boolean;
    int64_t integer;
    double number;
    struct {
      const char *bytes; /* from Lua, a NUL follows them */
      size_t size;
    } string;
    ms_array *array;
  };
} ms_value;

/* What goes into a run or a call, and what comes out; NULL for nothing. Missing results are nil,
 * and further ones are dropped. */
typedef struct ms_exchange {
  int argument_count;
  const ms_value *arguments;
  int result_count;
  ms_value *results; /* each to be released */
} ms_exchange;

/* A host's function. It borrows its arguments, and may use the interpreter but not release it.
 * Any status but MS_OK raises ms_error_message() as a Lua error. */
typedef ms_status (*ms_function)(ms_interpreter *interpreter, void *context, int argument_count,
                                 const ms_value *arguments);

/* Refers to `text` without copying it, and so is not to be released. */
MS_API ms_value ms_value_of_text(const char *text);
/* Releases a result, and leaves it nil. */
MS_API void ms_value_release(ms_value *value);

/* `options` may be NULL. */
MS_API ms_status ms_interpreter_create(const ms_interpreter_options *options,
                                       ms_interpreter **interpreter);
MS_API void ms_interpreter_release(ms_interpreter *interpreter);
MS_API ms_runtime *ms_interpreter_runtime(const ms_interpreter *interpreter); /* borrowed */

/* A Lua error gives MS_SCRIPT and a message with a traceback; running out of time gives MS_LIMIT,
 * and out of Lua memory MS_NO_MEMORY. The interpreter stays usable.
 *
 * Kernels are compiled from text, so that of a file or a named string which defines a function is
 * kept, once, until the interpreter is released. A string with a NULL name is not kept. */
MS_API ms_status ms_interpreter_run_string(ms_interpreter *interpreter, const char *text,
                                           const char *name, const ms_exchange *exchange);
/* A NULL path is standard input. */
MS_API ms_status ms_interpreter_run_file(ms_interpreter *interpreter, const char *path,
                                         const ms_exchange *exchange);
/* Calls the global of this name. */
MS_API ms_status ms_interpreter_call(ms_interpreter *interpreter, const char *name,
                                     const ms_exchange *exchange);
MS_API ms_status ms_interpreter_set(ms_interpreter *interpreter, const char *name, ms_value value);
/* The value is to be released. */
MS_API ms_status ms_interpreter_get(ms_interpreter *interpreter, const char *name, ms_value *value);

/* Makes a host's function a global. */
MS_API ms_status ms_interpreter_register(ms_interpreter *interpreter, const char *name,
                                         ms_function function, void *context);
/* In a host's function: adds a value to its results. */
MS_API ms_status ms_interpreter_return(ms_interpreter *interpreter, ms_value value);
/* For a host's function to return: sets the error message, and gives MS_SCRIPT. */
MS_API ms_status ms_interpreter_fail(const char *message);

/* Ends the call in progress, if any, with the error "interrupted", which pcall cannot hold back.
 * Safe in a signal handler and on any thread. */
MS_API void ms_interpreter_interrupt(ms_interpreter *interpreter);

/* For a host with a Lua 5.4 state of its own: give this to luaL_requiref. */
struct lua_State;
MS_API int luaopen_moonstride(struct lua_State *lua);

#ifdef __cplusplus
}
#endif

#endif
