/* Where an element's parts never meet, as in a sum of vectors, each can be a column of its own. The
 * choice bears on the order of applying the operator, so it does not look at the output. */
#include "core/error.h"
#include "verbs/plan.h"
#include "verbs/program.h"

enum { FEW_BYTES = 8, MOST_LONE_BYTES = 32, MOST_PANEL_BYTES = 48, SHORT_LENGTH = 512 };

static int count_parts(const ms_program *program) {
  return ms_type_size(program->definition.accumulator) /
         ms_type_size(program->by_parts->definition.accumulator);
}

/* 0 for an operand that is the same for every part. */
static int part_stride(const ms_program *program, const ms_operand *operand) {
  const ms_program_definition *part = &program->by_parts->definition;
  int size = operand->region.element_size;
  if (!ms_slot_is_read(operand->slot)) return size / count_parts(program);
  if (operand->slot >= MS_SLOT_KEYS) return 0;
  int part_size = ms_type_size(part->inputs[operand->slot - MS_SLOT_INPUT]);
  return part_size < size ? part_size : 0;
}

/* Whether all that is read would still have one stride from column to column. */
static bool keeps_columns_even(const ms_task *task) {
  for (int i = 0; i < task->operand_count && ms_slot_is_read(task->operands[i].slot); i++) {
    const ms_operand *operand = &task->operands[i];
    int64_t wanted = part_stride(task->program, operand) ? operand->region.element_size : 0;
    if (operand->column_rank > 1 ||
        (operand->column_rank && operand->steps[operand->row_rank].stride != wanted))
      return false;
  }
  return true;
}

/* Whether a batch of whole elements of bytes, which are not compared, would be slow. Those of over
 * a chunk go through panels, which suffer if sequences all start in the same banks. */
static bool slows_batch(const ms_task *task, int size) {
  if (size <= FEW_BYTES) return size == 3;
  if (size <= MS_CHUNK_BYTES) return task->length <= SHORT_LENGTH;
  return size > MOST_PANEL_BYTES || task->emit != MS_EMIT_EACH || task->length % MS_WARP == 0;
}

/* Along the last axis, a thread does well with whole elements, unless they are made of bytes. */
static bool gains_along_rows(const ms_task *task, int size) {
  if (!task->program->accumulates_bytes) return false;
  if (task->program->definition.operator_compares) return size > 2;
  return task->rows > task->length ? slows_batch(task, size) : size > MOST_LONE_BYTES;
}

static bool gains_down_columns(const ms_task *task, int size) {
  const ms_program_definition *definition = &task->program->definition;
  if (ms_type_align(definition->accumulator) >= MS_WORD_BYTES)
    return size > MS_CHUNK_BYTES && size % MS_CHUNK_BYTES == 0;
  return size > MS_WORD_BYTES || definition->operator_compares || task->emit != MS_EMIT_EACH;
}

static bool is_possible(const ms_task *task) {
  return task->target.architecture && !task->empty && !ms_sifts(task->emit) &&
         task->space.rank < MS_MAX_RANK &&
         ms_tuning_for(&task->target, &task->program->overrides, 0, MS_TILES_ALONG_ROWS).by_parts;
}

bool ms_suits_parts(const ms_task *task) {
  if (!is_possible(task)) return false;
  if (task->program->outgrows_registers) return true;
  if (!keeps_columns_even(task) || ms_suits_small(task)) return false;
  int size = ms_stored_size(task);
  if (size > MS_MOST_BYTES_IN_A_TOTAL) return true;
  return task->columns == 1 ? gains_along_rows(task, size) : gains_down_columns(task, size);
}

static void add_axis_of_parts(ms_task *task) {
  int axis = task->space.rank++;
  task->space.shape[axis] = count_parts(task->program);
  task->order[axis] = axis;
  for (int i = 0; i < task->operand_count; i++) {
    ms_region *region = &task->operands[i].region;
    int stride = part_stride(task->program, &task->operands[i]);
    region->layout.rank = task->space.rank;
    region->layout.shape[axis] = task->space.shape[axis];
    region->layout.strides[axis] = stride;
    if (stride) region->element_size = stride;
  }
  task->program = task->program->by_parts;
  task->splits = false;
}

/* One value differs from part to part, so it becomes an array, whose memory the caller releases. */
static ms_status upload_seed(ms_task *task, int slot, ms_seed *seed, void **memory) {
  if (!seed->value) return MS_OK;
  ms_region region = {.element_size = ms_stored_size(task)};
  if (!task->explaining && !task->launcher) {
    MS_TRY(ms_device_allocate(task->device, region.element_size, memory));
    MS_TRY(task->device->class->upload(task->device, *memory, seed->value, region.element_size));
  }
  region.data = *memory;
  ms_task_add_without(task, slot, &region, ~0U);
  seed->value = NULL;
  return MS_OK;
}

ms_status ms_scan_by_parts(ms_task *task, ms_axes along, ms_scanner *scan) {
  const ms_call *given = task->call;
  ms_call call = *given;
  void *init = NULL;
  void *carry = NULL;
  int size = ms_stored_size(task);
  task->call = &call;
  if (call.init.value) call.identity = NULL; /* which would otherwise seem to be needed */
  ms_status status = upload_seed(task, MS_SLOT_INITS, &call.init, &init);
  if (status == MS_OK) status = upload_seed(task, MS_SLOT_CARRIES, &call.carry, &carry);
  if (status == MS_OK) {
    add_axis_of_parts(task);
    status = scan(task, along);
  }
  if (init) ms_device_release(task->device, init, size);
  if (carry) ms_device_release(task->device, carry, size);
  task->call = given;
  return status;
}
