/* The way into streaming: which arrays must be where, and who keeps them alive. */
#include "stream/stream.h"

#include "core/error.h"
#include "core/memory.h"
#include "core/runtime.h"
#include "verbs/program.h"

enum {
  DEFAULT_MEMORY = 1 << 30,
  /* Inputs, outputs, marks, seeds and their copies, and captured arrays on both sides. */
  MOST_HELD = 2 * MS_MAX_OPERANDS + 3 + 4 + 3 * MS_MAX_CAPTURED_ARRAYS
};

typedef struct session {
  ms_stream stream; /* first, as its task is */
  ms_call host_call;
  int held_count;
  ms_array *held[MOST_HELD];
} session;

/* A progress function may release any of the caller's arrays. */
static void hold(session *current, const ms_array *array) {
  if (array) current->held[current->held_count++] = ms_array_retain((ms_array *)array);
}

/* Replaces an array by a copy on the device, unless it is there. */
static ms_status bring(session *current, ms_device *device, const ms_array **array) {
  if (!*array || ms_array_device(*array) == device) return MS_OK;
  if (ms_array_device(*array)->runtime != device->runtime)
    return MS_FAIL(MS_INVALID, "expected arrays of this runtime, got one of another");
  ms_array *copy = NULL;
  MS_TRY(ms_array_clone(*array, device, MS_ORDER_C, &copy));
  *array = current->held[current->held_count++] = copy;
  return MS_OK;
}

static ms_status launch_in_chunks(const ms_task *task, int algorithm) {
  (void)algorithm;
  session *current = (session *)task;
  ms_stream *stream = &current->stream;
  MS_TRY(ms_stream_plan(stream));
  for (int i = 0; i < task->program->definition.array_count; i++)
    MS_TRY(bring(current, stream->device, &stream->chunk_call.arrays[i]));
  return ms_stream_run(stream);
}

/* Seeds and lookup tables are small, and usually on the default device, so they may be anywhere. */
static ms_status prepare_host_call(session *current, const ms_program *program) {
  ms_call *call = &current->host_call;
  const ms_program_definition *definition = &program->definition;
  MS_TRY(ms_runtime_device(program->runtime, "cpu", &call->device));
  for (int i = 0; i < MS_MAX_OPERANDS; i++) {
    if (i >= definition->input_count) call->inputs[i].array = NULL;
    if (i >= definition->output_count) call->outputs[i] = NULL;
    hold(current, call->inputs[i].array);
    hold(current, call->outputs[i]);
  }
  const ms_array *others[] = {call->keys, call->heads, call->tails, call->init.array,
                              call->carry.array};
  for (size_t i = 0; i < sizeof others / sizeof *others; i++) hold(current, others[i]);
  for (int i = 0; i < definition->array_count; i++) {
    hold(current, call->arrays[i]);
    MS_TRY(bring(current, call->device, &call->arrays[i]));
  }
  MS_TRY(bring(current, call->device, &call->init.array));
  return bring(current, call->device, &call->carry.array);
}

static bool has_out(const ms_call *call) {
  for (int i = 0; i < MS_MAX_OPERANDS; i++)
    if (call->outputs[i]) return true;
  return false;
}

static ms_status run_session(session *current, ms_program *program, ms_results *results) {
  ms_task *task = &current->stream.task;
  MS_TRY(prepare_host_call(current, program));
  MS_TRY(ms_task_begin(task, program, &current->host_call));
  task->streamed = true;
  task->launcher = launch_in_chunks;
  ms_status status = program->definition.verb == MS_MAP ? ms_run_map(task) : ms_run_scan(task);
  status = ms_task_end(task, status, results);
  /* Callers repeat a call after MS_NO_MEMORY, which in place would apply it twice. */
  if (status == MS_NO_MEMORY && current->stream.started && has_out(task->call))
    return MS_FAIL(MS_DEVICE, "out is partly written: %s", ms_error_message());
  return status;
}

static bool is_already_on(const ms_device *device, const ms_program *program, const ms_call *call) {
  for (int i = 0; ms_device_is_gpu(device) && i < program->definition.input_count; i++)
    if (call->inputs[i].array) return ms_array_device(call->inputs[i].array) == device;
  return false;
}

ms_status ms_program_stream(ms_program *program, const ms_call *call, const ms_streaming *options,
                            ms_results *results) {
  ms_verb verb = program->definition.verb;
  ms_streaming chosen = options ? *options : (ms_streaming){0};
  if (verb != MS_MAP && verb != MS_SCAN && verb != MS_REDUCE)
    return MS_FAIL(MS_INVALID, "expected a scan, a reduce or a map to stream");
  if (chosen.memory < 0)
    return MS_FAIL(MS_INVALID, "expected bytes for memory, got %lld", (long long)chosen.memory);
  if (chosen.memory == 0) chosen.memory = DEFAULT_MEMORY;
  ms_device *device = call->device;
  if (!device) MS_TRY(ms_runtime_device(program->runtime, NULL, &device));
  if (device->runtime != program->runtime)
    return MS_FAIL(MS_INVALID, "expected a device of this runtime, got one of another");
  if (is_already_on(device, program, call)) return ms_program_run(program, call, results);

  session *current = ms_allocate(sizeof *current);
  if (!current) return MS_NO_MEMORY;
  current->stream.device = device;
  current->stream.options = chosen;
  current->stream.given = call;
  current->stream.chunk_call = current->host_call = *call;
  ms_status status = run_session(current, program, results);
  while (current->held_count) ms_array_release(current->held[--current->held_count]);
  ms_free(current);
  return status;
}

void ms_runtime_on_progress(ms_runtime *runtime, ms_progress_function function, void *context) {
  runtime->progress = function;
  runtime->progress_context = context;
}
