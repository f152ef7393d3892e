/* Scan and reduce: their options become operands, and their axes rows and columns. */
#include "core/array.h"
#include "core/error.h"
#include "verbs/plan.h"
#include "verbs/program.h"

#include <stdlib.h>
#include <string.h>

enum { FEW_ELEMENTS = 8 };

static ms_status find_axes(ms_task *task, ms_axes *along) {
  const ms_call *call = task->call;
  if (call->axis_count < 0 || call->axis_count > task->space.rank)
    return MS_FAIL(MS_INVALID, "expected at most %d axes, got %d", task->space.rank,
                   call->axis_count);
  *along = 0;
  task->length = 1;
  for (int i = 0; i < call->axis_count; i++) {
    int axis = call->axes[i];
    if (axis < 0 || axis >= task->space.rank || *along >> axis & 1)
      return MS_FAIL(MS_INVALID, "expected distinct axes of an array of rank %d", task->space.rank);
    *along |= 1U << axis;
    task->length *= task->space.shape[axis];
  }
  return MS_OK;
}

/* One mark for each place in a sequence, the same for every sequence. */
static ms_status lay_along_axes(const ms_task *task, const char *role, ms_layout *layout) {
  if (layout->shape[0] != task->length)
    return MS_FAIL(MS_INVALID, "expected %s of length %lld, as along the axis, got %lld", role,
                   (long long)task->length, (long long)layout->shape[0]);
  int64_t stride = layout->strides[0];
  *layout = task->space;
  memset(layout->strides, 0, sizeof layout->strides);
  for (int i = task->call->axis_count - 1; i >= 0; i--) {
    layout->strides[task->call->axes[i]] = stride;
    stride *= task->space.shape[task->call->axes[i]];
  }
  return MS_OK;
}

static ms_status broadcast_role(const char *role, const ms_layout *shape, ms_layout *layout) {
  ms_layout given = *layout;
  if (ms_layout_broadcast(&given, shape->rank, shape->shape, layout) == MS_OK) return MS_OK;
  return MS_FAIL(MS_INVALID, "expected %s that broadcasts to shape %s, got %s", role,
                 ms_shape_describe(shape->rank, shape->shape).text,
                 ms_shape_describe(given.rank, given.shape).text);
}

static ms_status add_mark(ms_task *task, int slot, const ms_array *array, const ms_type *type,
                          const char *role) {
  if (!array) return MS_OK;
  if (!type) return MS_FAIL(MS_INVALID, "expected no %s for this program", role);
  MS_TRY(ms_task_admit(task, array, type, role));
  ms_region region = ms_array_region(array);
  MS_TRY(region.layout.rank == 1 ? lay_along_axes(task, role, &region.layout)
                                 : broadcast_role(role, &task->space, &region.layout));
  ms_task_add(task, slot, &region);
  return MS_OK;
}

/* Walking backwards, a segment starts at its tail. */
static ms_status add_marks(ms_task *task) {
  const ms_call *call = task->call;
  const ms_type *flag = ms_type_scalar(MS_BOOL);
  MS_TRY(add_mark(task, MS_SLOT_KEYS, call->keys, task->program->definition.key, "keys"));
  MS_TRY(add_mark(task, call->reverse ? MS_SLOT_TAILS : MS_SLOT_HEADS, call->heads, flag, "heads"));
  return add_mark(task, call->reverse ? MS_SLOT_HEADS : MS_SLOT_TAILS, call->tails, flag, "tails");
}

static ms_status add_seed(ms_task *task, int slot, const ms_seed *seed, const char *role,
                          ms_axes along) {
  if (!seed->array) return MS_OK;
  if (seed->value) return MS_FAIL(MS_INVALID, "expected %s as a value or an array, got both", role);
  MS_TRY(ms_task_admit(task, seed->array, task->program->definition.accumulator, role));
  ms_region region = ms_array_region(seed->array);
  ms_layout sequences = ms_task_shape_without(task, along);
  MS_TRY(broadcast_role(role, &sequences, &region.layout));
  ms_task_add_without(task, slot, &region, along);
  return MS_OK;
}

static bool is_segmented(const ms_call *call) { return call->keys || call->heads || call->tails; }
static bool is_given(const ms_seed *seed) { return seed->value || seed->array; }

static bool can_start_from_nothing(const ms_call *call, bool segments) {
  return is_given(&call->init) || call->identity || (is_given(&call->carry) && !segments);
}

static ms_status check_options(const ms_task *task) {
  const ms_call *call = task->call;
  if (task->program->definition.verb == MS_REDUCE && (call->exclusive || call->final))
    return MS_FAIL(MS_INVALID, "expected exclusive and final only for a scan");
  if (call->exclusive && !can_start_from_nothing(call, is_segmented(call)))
    return MS_FAIL(MS_INVALID, "exclusive needs init, since the operator has no known identity");
  return MS_OK;
}

static void flip(ms_task *task, ms_axes axes) {
  for (int i = 0; i < task->operand_count; i++) {
    ms_region *region = &task->operands[i].region;
    for (int axis = 0; axis < task->space.rank; axis++) {
      if (!(axes >> axis & 1) || task->space.shape[axis] <= 1) continue;
      region->data += (task->space.shape[axis] - 1) * region->layout.strides[axis];
      region->layout.strides[axis] = -region->layout.strides[axis];
    }
  }
}

/* The other axes that are slower in memory than the one walked fastest. */
static ms_axes batch_axes(const ms_task *task, ms_axes along) {
  const ms_call *call = task->call;
  int fastest = MS_MAX_RANK; /* no axis */
  for (int i = 0; i < call->axis_count; i++)
    if (task->space.shape[call->axes[i]] > 1) fastest = call->axes[i];
  ms_axes batch = 0;
  for (int place = 0; place < task->space.rank && task->order[place] != fastest; place++)
    batch |= 1U << task->order[place];
  return batch & ~along;
}

static int list_axes(const ms_task *task, ms_axes set, int *axes) {
  int count = 0;
  for (int place = 0; place < task->space.rank; place++)
    if (set >> task->order[place] & 1) axes[count++] = task->order[place];
  return count;
}

static void arrange_batch(ms_task *task, ms_axes along, ms_axes batch) {
  int axes[MS_MAX_RANK];
  int row_count = list_axes(task, batch, axes);
  for (int i = 0; i < task->call->axis_count; i++) axes[row_count++] = task->call->axes[i];
  list_axes(task, ~(batch | along), axes + row_count);
  ms_task_arrange(task, axes, row_count);
}

/* Sequences lie end to end down the rows, and the faster axes become columns. A tiny array gains
 * less by those than by a kernel that is quick to compile, and takes none. */
static void arrange(ms_task *task, ms_axes along) {
  arrange_batch(task, along, batch_axes(task, along));
  if (task->columns == 1 || !ms_is_tiny(task)) return;
  ms_algorithm algorithm = ms_scan_algorithm(task);
  if (algorithm == MS_ALGORITHM_SCAN || algorithm == MS_ALGORITHM_PANELS)
    arrange_batch(task, along, ~along);
}

/* Reversed rows that are not whole chunks would move in narrow units. With their columns reversed
 * too, they are one piece of memory, backwards. Older cards are better off with words of bytes. */
static void mirror_narrow_rows(ms_task *task, ms_axes along) {
  int size = ms_largest_element(task);
  if (task->columns == 1 || task->columns * size % (size < 4 ? 4 : MS_CHUNK_BYTES) == 0 ||
      !ms_rows_are_narrow(task) || ms_scan_algorithm(task) != MS_ALGORITHM_SCAN)
    return;
  flip(task, ~(along | batch_axes(task, along)));
  arrange(task, along);
}

/* Whether the task's fastest axis is slower in `out` than those that are scanned. */
static bool turns_columns_into_batch(const ms_task *task, const ms_operand *out, ms_axes along) {
  int fastest = task->order[task->space.rank - 1];
  const int64_t *strides = out->region.layout.strides;
  for (int axis = 0; axis < task->space.rank; axis++)
    if (along >> axis & 1 && llabs(strides[axis]) >= llabs(strides[fastest])) return false;
  return task->space.shape[fastest] > 1;
}

/* If `out` lies closest across a batch, a tile of one sequence would write an element to each
 * sector. In the order of `out`, a tile has both rows and columns, and turns the input as it loads.
 */
static void follow_output(ms_task *task, ms_axes along) {
  const ms_operand *out = task->operands;
  while (out->slot != MS_SLOT_OUTPUT) out++;
  int size = out->region.element_size;
  int place = ms_task_closest_place(task, out);
  if (place < 0 || size >= MS_SECTOR_BYTES) return;
  if (task->length <= FEW_ELEMENTS && !turns_columns_into_batch(task, out, along)) return;
  int axis = task->order[place];
  if (batch_axes(task, along) >> axis & 1 && (size >= 4 || task->space.shape[axis] > FEW_ELEMENTS))
    ms_task_order_like(task, &out->region.layout);
}

/* Each empty sequence becomes one row with nothing to read, which passes its seed through. */
static ms_status stand_in_for_nothing(ms_task *task, ms_axes along) {
  if (!can_start_from_nothing(task->call, false))
    return MS_FAIL(MS_INVALID, "%s needs init, since the operator has no known identity",
                   task->emit == MS_EMIT_LAST ? "reducing nothing" : "final of nothing");
  int kept = 0;
  for (int i = 0; i < task->operand_count; i++)
    if (!ms_slot_travels(task->operands[i].slot, task->emit))
      task->operands[kept++] = task->operands[i];
  task->operand_count = kept;
  for (int axis = 0; axis < task->space.rank; axis++)
    if (along >> axis & 1) task->space.shape[axis] = 1;
  if (task->emit == MS_EMIT_EACH) task->emit = MS_EMIT_NONE;
  task->length = 1;
  task->empty = true;
  return MS_OK;
}

static ms_status reduce_segments(ms_task *task, ms_axes along) {
  if (task->space.rank != 1 || !along)
    return MS_FAIL(MS_INVALID, "expected an array of rank 1 to reduce by segment, got rank %d",
                   task->space.rank);
  if (task->call->reverse) flip(task, along);
  task->emit = MS_EMIT_SEGMENTS;
  if (task->length) {
    arrange(task, along);
    MS_TRY(ms_check_operator(task));
  }
  return ms_run_compacting(task);
}

static bool goes_by_parts(ms_task *task, ms_axes along) {
  if (!task->program->by_parts) return false;
  arrange_batch(task, along, batch_axes(task, along));
  return ms_suits_parts(task);
}

static void arrange_walk(ms_task *task, ms_axes along) {
  arrange(task, along);
  if (task->call->reverse && !task->streamed && !task->splits) mirror_narrow_rows(task, along);
}

static ms_status launch(ms_task *task, ms_axes along) {
  arrange_walk(task, along);
  return ms_launch_task(task, ms_scan_algorithm(task));
}

ms_status ms_launch_scan(ms_task *task) {
  ms_axes along = 0;
  MS_TRY(find_axes(task, &along));
  return goes_by_parts(task, along) ? ms_scan_by_parts(task, along, launch) : launch(task, along);
}

/* The check takes whole elements, so that its verdict does not depend on the plan. */
static ms_status check_and_launch(ms_task *task, ms_axes along) {
  const ms_call *call = task->call;
  task->splits = goes_by_parts(task, along);
  if (task->emit == MS_EMIT_EACH && call->outputs[0] && task->target.architecture &&
      !task->streamed && !task->splits)
    follow_output(task, along);
  /* Taking the last sequence first keeps a dense array in one piece. A stream cuts it up anyway. */
  if (call->reverse) flip(task, task->streamed ? along : along | batch_axes(task, along));
  arrange_walk(task, along);
  MS_TRY(ms_check_operator(task));
  return task->splits ? ms_scan_by_parts(task, along, launch)
                      : ms_launch_task(task, ms_scan_algorithm(task));
}

ms_status ms_run_scan(ms_task *task) {
  const ms_call *call = task->call;
  const ms_program_definition *definition = &task->program->definition;
  bool reducing = definition->verb == MS_REDUCE;
  ms_axes along = 0;
  MS_TRY(check_options(task));
  MS_TRY(find_axes(task, &along));
  MS_TRY(add_marks(task));
  MS_TRY(add_seed(task, MS_SLOT_INITS, &call->init, "init", along));
  MS_TRY(add_seed(task, MS_SLOT_CARRIES, &call->carry, "carry", along));
  if (reducing && is_segmented(call)) return reduce_segments(task, along);

  task->emit = reducing ? MS_EMIT_LAST : MS_EMIT_EACH;
  MS_TRY(ms_task_add_outputs(task, reducing ? along : 0));
  if (call->final)
    MS_TRY(ms_task_make(task, MS_SLOT_FINALS, definition->accumulator, along, &task->made.final));
  if (ms_layout_size(&task->space) == 0) {
    ms_layout sequences = ms_task_shape_without(task, along);
    if (ms_layout_size(&sequences) == 0 || !(reducing || call->final)) return MS_OK;
    MS_TRY(stand_in_for_nothing(task, along));
  }
  return check_and_launch(task, along);
}
