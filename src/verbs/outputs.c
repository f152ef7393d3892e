/* Where a task's results go: new arrays, the caller's, or stand-ins for those. */
#include "core/array.h"
#include "core/error.h"
#include "verbs/program.h"
#include "verbs/task.h"

#include <string.h>

static void lay_out_in_task_order(const ms_task *task, ms_axes dropped, ms_region *region) {
  ms_layout *layout = &region->layout;
  layout->rank = task->space.rank - __builtin_popcount(dropped);
  uint64_t stride = (uint64_t)region->element_size; /* too large a shape is refused when made */
  for (int i = task->space.rank - 1; i >= 0; i--) {
    int axis = task->order[i];
    if (dropped >> axis & 1) continue;
    int kept = axis - __builtin_popcount(dropped & ((1U << axis) - 1));
    layout->shape[kept] = task->space.shape[axis];
    layout->strides[kept] = (int64_t)stride;
    if (task->space.shape[axis]) stride *= (uint64_t)task->space.shape[axis];
  }
}

ms_status ms_task_make(ms_task *task, int slot, const ms_type *type, ms_axes dropped,
                       ms_array **array) {
  ms_region region = {.element_size = ms_type_size(type)};
  lay_out_in_task_order(task, dropped, &region);
  if (!task->explaining) {
    MS_TRY(ms_array_create_laid_out(task->device, type, &region.layout, array));
    region.data = ms_array_data(*array);
  }
  ms_task_add_without(task, slot, &region, dropped);
  return MS_OK;
}

/* Parts may go to different threads, so each must then lie where it came from. */
static bool keeps_parts_in_place(const ms_task *task, const ms_region *out,
                                 const ms_operand *input) {
  const ms_program *by_parts = task->program->by_parts;
  return !by_parts || (out->element_size == input->region.element_size &&
                       ms_type_size(by_parts->definition.inputs[input->slot - MS_SLOT_INPUT]) ==
                           ms_type_size(by_parts->definition.outputs[0]));
}

/* Every kernel reads an element before it writes the same one, or a field of it. */
static bool writes_in_place(const ms_region *out, const ms_region *input) {
  if (out->data < input->data || out->data + out->element_size > input->data + input->element_size)
    return false;
  for (int axis = 0; axis < out->layout.rank; axis++)
    if (out->layout.shape[axis] > 1 && out->layout.strides[axis] != input->layout.strides[axis])
      return false;
  return out->element_size == input->element_size || !ms_region_overlaps_itself(input);
}

static bool overlaps_what_is_read(const ms_task *task, const ms_region *out) {
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (operand->position || ms_slot_is_output(operand->slot)) continue;
    bool input = operand->slot < MS_SLOT_KEYS;
    if (input && task->emit == MS_EMIT_EACH && writes_in_place(out, &operand->region) &&
        keeps_parts_in_place(task, out, operand))
      continue;
    if (ms_regions_overlap(out, &operand->region)) return true;
  }
  for (int i = 0; i < task->program->definition.array_count; i++) {
    ms_region captured = ms_array_region(task->call->arrays[i]);
    if (ms_regions_overlap(out, &captured)) return true;
  }
  return false;
}

static ms_status admit_output(const ms_task *task, int output, const ms_region *region,
                              ms_axes dropped) {
  const ms_array *out = task->call->outputs[output];
  MS_TRY(ms_task_admit(task, out, task->program->definition.outputs[output], "out"));
  ms_layout wanted = ms_task_shape_without(task, dropped);
  if (region->layout.rank != wanted.rank ||
      memcmp(region->layout.shape, wanted.shape, wanted.rank * sizeof(int64_t)) != 0)
    return MS_FAIL(MS_INVALID, "expected out of shape %s, got %s",
                   ms_shape_describe(wanted.rank, wanted.shape).text,
                   ms_shape_describe(region->layout.rank, region->layout.shape).text);
  for (int i = 0; i < output; i++) {
    if (!task->call->outputs[i]) continue;
    ms_region earlier = ms_array_region(task->call->outputs[i]);
    if (ms_regions_overlap(region, &earlier))
      return MS_FAIL(MS_INVALID, "expected separate outputs, got two in out that overlap");
  }
  return ms_array_check_writable(out, "out");
}

/* The result is copied from a stand-in, rather than the input to a temporary, because the input's
 * layout decides the order of work. */
static ms_status add_output(ms_task *task, int output, ms_axes dropped) {
  const ms_type *type = task->program->definition.outputs[output];
  int slot = MS_SLOT_OUTPUT + output;
  if (!task->call->outputs[output])
    return ms_task_make(task, slot, type, dropped, &task->made.outputs[output]);
  ms_region region = ms_array_region(task->call->outputs[output]);
  MS_TRY(admit_output(task, output, &region, dropped));
  if (overlaps_what_is_read(task, &region))
    return ms_task_make(task, slot, type, dropped, &task->stand_ins[output]);
  ms_task_add_without(task, slot, &region, dropped);
  return MS_OK;
}

ms_status ms_task_add_outputs(ms_task *task, ms_axes dropped) {
  for (int i = 0; i < task->program->definition.output_count; i++)
    MS_TRY(add_output(task, i, dropped));
  return MS_OK;
}

ms_status ms_task_end(ms_task *task, ms_status status, ms_results *results) {
  int count = task->program->definition.output_count;
  bool has_run = status == MS_OK;
  for (int i = 0; i < count; i++) {
    if (status == MS_OK && task->stand_ins[i])
      status = ms_array_assign(task->call->outputs[i], task->stand_ins[i]);
    ms_array_release(task->stand_ins[i]);
  }
  /* Callers repeat a call after MS_NO_MEMORY, and another output may have changed its input. */
  if (has_run && status == MS_NO_MEMORY && count > 1)
    status = MS_FAIL(MS_DEVICE, "out is partly written: %s", ms_error_message());
  if (status == MS_OK) {
    *results = task->made;
    return MS_OK;
  }
  for (int i = 0; i < count; i++) ms_array_release(task->made.outputs[i]);
  ms_array_release(task->made.final);
  ms_array_release(task->made.keys);
  return status;
}
