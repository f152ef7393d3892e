/* Filter, and reduction by segment: results whose length only the kernel finds out. */
#include "core/array.h"
#include "core/error.h"
#include "verbs/plan.h"
#include "verbs/program.h"

#include <string.h>

/* Room starts as a guess. A call with more results than that runs again, and one with under half as
 * many copies them. Knowing nothing, a filter has room for all, but a segment's result may be far
 * larger than its elements. */
enum { FEWEST_RESULTS = 1 << 16, USUAL_SEGMENT_LENGTH = 16 };
enum { MOST_STREAMED_SEGMENTS = 1 << 26 }; /* a file's length says nothing about free memory */

/* What one launch writes: the outputs, then any keys, then how many of each there were. */
typedef struct room {
  int count;
  ms_array *arrays[MS_MAX_OPERANDS + 2];
} room;

static void release_room(room *room) {
  while (room->count) ms_array_release(room->arrays[--room->count]);
}

static ms_status add_room(ms_task *task, room *room, int slot, const ms_type *type,
                          int64_t length) {
  ms_region region = {.element_size = ms_type_size(type), .layout = task->space};
  region.layout.strides[0] = region.element_size;
  if (!task->explaining) {
    MS_TRY(ms_array_create(task->device, type, 1, &length, MS_ORDER_C, &room->arrays[room->count]));
    region.data = ms_array_data(room->arrays[room->count++]);
  }
  ms_task_add(task, slot, &region);
  return MS_OK;
}

static ms_status fill_room(ms_task *task, room *room, int64_t *found) {
  const ms_program_definition *definition = &task->program->definition;
  for (int i = 0; i < definition->output_count; i++)
    MS_TRY(add_room(task, room, MS_SLOT_OUTPUT + i, definition->outputs[i], task->capacity));
  if (task->emit == MS_EMIT_SEGMENTS && task->call->keys)
    MS_TRY(add_room(task, room, MS_SLOT_SEGMENT_KEYS, definition->key, task->capacity));
  MS_TRY(add_room(task, room, MS_SLOT_TALLY, ms_type_scalar(MS_I64), 1));
  if (task->length == 0) return MS_OK;
  ms_task_arrange(task, task->order, 1);
  MS_TRY(ms_launch_task(task, ms_scan_algorithm(task)));
  if (task->explaining) return MS_OK;
  return ms_array_read(room->arrays[room->count - 1], found, sizeof *found);
}

/* Results were written in walking order, and go back to the array's. */
static ms_status trim(const ms_task *task, ms_array *array, int64_t found, ms_array **result) {
  bool backwards = task->emit == MS_EMIT_SEGMENTS && task->call->reverse && found > 1;
  if (!backwards && found * 2 >= task->capacity) return ms_array_shorten(array, found, result);
  ms_array *view = NULL;
  MS_TRY(ms_array_slice(array, 0, backwards ? found - 1 : 0, found, backwards ? -1 : 1, &view));
  ms_status status = ms_array_clone(view, task->device, MS_ORDER_C, result);
  ms_array_release(view);
  return status;
}

static ms_status admit_outputs(const ms_task *task, int64_t found) {
  const ms_program_definition *definition = &task->program->definition;
  for (int i = 0; i < definition->output_count; i++) {
    const ms_array *out = task->call->outputs[i];
    if (!out) continue;
    MS_TRY(ms_task_admit(task, out, definition->outputs[i], "out"));
    if (ms_array_rank(out) != 1 || ms_array_size(out) != found)
      return MS_FAIL(MS_INVALID, "expected out of shape %s, got %s",
                     ms_shape_describe(1, &found).text,
                     ms_shape_describe(ms_array_rank(out), ms_array_shape(out)).text);
    MS_TRY(ms_array_check_writable(out, "out"));
  }
  return MS_OK;
}

static ms_status deliver(ms_task *task, const room *room, int64_t found) {
  int outputs = task->program->definition.output_count;
  MS_TRY(admit_outputs(task, found));
  for (int i = 0; i + 1 < room->count; i++) {
    ms_array **result = &task->made.keys;
    if (i < outputs) result = task->call->outputs[i] ? &task->stand_ins[i] : &task->made.outputs[i];
    MS_TRY(trim(task, room->arrays[i], found, result));
  }
  return MS_OK;
}

/* Room for half as many again as the latest call suggests, unless that was much shorter. */
static int64_t likely_capacity(const ms_task *task, int64_t otherwise) {
  const ms_program *program = task->program;
  if (task->length >= 2 * program->latest_length) return otherwise;
  double share = (double)program->latest_found / (double)program->latest_length;
  return FEWEST_RESULTS + (int64_t)(1.5 * share * (double)task->length);
}

static int64_t first_capacity(const ms_task *task) {
  bool filtering = task->emit == MS_EMIT_KEPT;
  int64_t least = FEWEST_RESULTS + (filtering ? 0 : task->length / USUAL_SEGMENT_LENGTH);
  int64_t guess = likely_capacity(task, filtering ? task->length : least);
  if (guess < least) guess = least;
  if (task->streamed && guess > MOST_STREAMED_SEGMENTS) guess = MOST_STREAMED_SEGMENTS;
  return guess < task->length ? guess : task->length;
}

ms_status ms_run_compacting(ms_task *task) {
  int operand_count = task->operand_count;
  room room = {0};
  int64_t found = 0;
  task->capacity = first_capacity(task);
  ms_status status = fill_room(task, &room, &found);
  while (status == MS_OK && found > task->capacity) {
    release_room(&room);
    task->operand_count = operand_count;
    task->capacity = found;
    status = fill_room(task, &room, &found);
  }
  if (status == MS_OK && !task->explaining) {
    task->program->latest_length = task->length;
    task->program->latest_found = found;
    status = deliver(task, &room, found);
  }
  release_room(&room);
  return status;
}

ms_status ms_run_filter(ms_task *task) {
  if (task->space.rank != 1)
    return MS_FAIL(MS_INVALID, "expected an array of rank 1, got rank %d", task->space.rank);
  task->emit = MS_EMIT_KEPT;
  task->length = task->space.shape[0];
  return ms_run_compacting(task);
}
