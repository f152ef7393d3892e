#include "verbs/task.h"

#include "core/array.h"
#include "core/error.h"
#include "verbs/program.h"

#include <string.h>

static const ms_array *first_array(const ms_program *program, const ms_call *call) {
  const ms_program_definition *definition = &program->definition;
  for (int i = 0; i < definition->input_count; i++)
    if (call->inputs[i].array) return call->inputs[i].array;
  for (int i = 0; i < definition->output_count; i++)
    if (call->outputs[i]) return call->outputs[i];
  return definition->array_count ? call->arrays[0] : NULL;
}

static ms_status choose_device(ms_task *task) {
  const ms_array *array = first_array(task->program, task->call);
  task->device = task->call->device;
  if (!task->device && array) task->device = ms_array_device(array);
  if (!task->device) MS_TRY(ms_runtime_device(task->program->runtime, NULL, &task->device));
  if (task->device->runtime != task->program->runtime)
    return MS_FAIL(MS_INVALID, "expected arrays of this runtime, got one of another");
  task->target = task->device->target;
  return MS_OK;
}

ms_status ms_task_admit(const ms_task *task, const ms_array *array, const ms_type *type,
                        const char *role) {
  if (ms_array_device(array) != task->device)
    return MS_FAIL(MS_INVALID, "expected every array on device %s, got %s on %s; move it with :to",
                   ms_device_name(task->device), role, ms_device_name(ms_array_device(array)));
  if (type && !ms_type_equal(ms_array_type(array), type))
    return MS_FAIL(MS_INVALID, "expected %s of type %s, got %s", role, ms_type_text(type),
                   ms_type_text(ms_array_type(array)));
  return MS_OK;
}

static ms_status admit_captures(const ms_task *task) {
  const ms_program_definition *definition = &task->program->definition;
  if (definition->values_size && !task->call->values)
    return MS_FAIL(MS_INVALID, "expected the program's captured values, got none");
  for (int i = 0; i < definition->array_count; i++) {
    const ms_array *array = task->call->arrays[i];
    if (!array) return MS_FAIL(MS_INVALID, "expected %d captured arrays", definition->array_count);
    MS_TRY(ms_task_admit(task, array, NULL, "a captured array"));
    if (definition->written_arrays >> i & 1)
      MS_TRY(ms_array_check_writable(array, "a captured array that is written"));
  }
  return MS_OK;
}

static ms_status find_shape(ms_task *task) {
  const ms_call *call = task->call;
  const ms_program_definition *definition = &task->program->definition;
  MS_TRY(ms_shape_check(call->rank, call->shape));
  task->space.rank = call->rank;
  for (int axis = 0; axis < call->rank; axis++) task->space.shape[axis] = call->shape[axis];
  for (int i = 0; i < definition->input_count; i++) {
    if (!call->inputs[i].array) continue;
    MS_TRY(ms_task_admit(task, call->inputs[i].array, definition->inputs[i], "an input"));
    MS_TRY(ms_layout_widen(&task->space, ms_array_layout(call->inputs[i].array)));
  }
  return MS_OK;
}

/* Its layout is left for the caller to fill in. */
static ms_operand *add_operand(ms_task *task, int slot, char *data, int element_size) {
  ms_operand *operand = &task->operands[task->operand_count++];
  operand->slot = slot;
  operand->position = false;
  operand->region.data = data;
  operand->region.element_size = element_size;
  return operand;
}

ms_operand *ms_task_add(ms_task *task, int slot, const ms_region *region) {
  ms_operand *operand = add_operand(task, slot, region->data, region->element_size);
  operand->region.layout = region->layout;
  return operand;
}

static ms_status add_position(ms_task *task, int input, int axis) {
  int rank = task->space.rank;
  if (axis < -rank || axis >= rank)
    return MS_FAIL(MS_INVALID, "expected ms.index to name one of %d axes", rank);
  if (ms_type_kind(task->program->definition.inputs[input]) != MS_I64)
    return MS_FAIL(MS_INVALID, "expected a position's type to be i64");
  ms_region region = {.data = (char *)1, .element_size = sizeof(int64_t), .layout = task->space};
  memset(region.layout.strides, 0, sizeof region.layout.strides);
  region.layout.strides[axis < 0 ? axis + rank : axis] = 1;
  ms_task_add(task, MS_SLOT_INPUT + input, &region)->position = true;
  return MS_OK;
}

static ms_status add_input(ms_task *task, int input) {
  const ms_input *given = &task->call->inputs[input];
  if (!given->array) return add_position(task, input, given->axis);
  ms_operand *operand = add_operand(task, MS_SLOT_INPUT + input, ms_array_data(given->array),
                                    ms_type_size(ms_array_type(given->array)));
  return ms_layout_broadcast(ms_array_layout(given->array), task->space.rank, task->space.shape,
                             &operand->region.layout);
}

static int64_t distinct_bytes(const ms_operand *operand) {
  const ms_layout *layout = &operand->region.layout;
  int64_t bytes = operand->position ? 0 : operand->region.element_size;
  for (int axis = 0; axis < layout->rank; axis++)
    if (layout->strides[axis] || !layout->shape[axis]) bytes *= layout->shape[axis];
  return bytes;
}

/* The largest input decides the order of work. */
static void order_like_largest_input(ms_task *task) {
  const ms_layout *largest = NULL;
  int64_t most = 0;
  for (int i = 0; i < task->operand_count; i++) {
    int64_t bytes = distinct_bytes(&task->operands[i]);
    if (bytes > most) {
      most = bytes;
      largest = &task->operands[i].region.layout;
    }
  }
  ms_task_order_like(task, largest);
}

ms_status ms_task_begin(ms_task *task, ms_program *program, const ms_call *call) {
  memset(task, 0, offsetof(ms_task, operands));
  task->program = program;
  task->call = call;
  task->emit = MS_EMIT_EACH;
  MS_TRY(choose_device(task));
  MS_TRY(admit_captures(task));
  MS_TRY(find_shape(task));
  for (int i = 0; i < program->definition.input_count; i++) MS_TRY(add_input(task, i));
  order_like_largest_input(task);
  return MS_OK;
}

ms_layout ms_task_shape_without(const ms_task *task, ms_axes dropped) {
  ms_layout layout = {0};
  for (int axis = 0; axis < task->space.rank; axis++)
    if (!(dropped >> axis & 1)) layout.shape[layout.rank++] = task->space.shape[axis];
  return layout;
}

void ms_task_add_without(ms_task *task, int slot, const ms_region *region, ms_axes dropped) {
  ms_layout *layout = &add_operand(task, slot, region->data, region->element_size)->region.layout;
  layout->rank = task->space.rank;
  for (int axis = 0, kept = 0; axis < layout->rank; axis++) {
    layout->shape[axis] = task->space.shape[axis];
    layout->strides[axis] = dropped >> axis & 1 ? 0 : region->layout.strides[kept++];
  }
}
