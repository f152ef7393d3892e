/* GPU plans whose threads load and store their own elements. */
#include "verbs/plan.h"
#include "verbs/program.h"

enum {
  THREADS = 256,
  MOST_IN_FLIGHT = 8,
  MOST_UNROLLED_ELEMENTS = 32,
  TURNING_BYTES = 16384,
  MOST_TURNING_BLOCKS = 4,
  MOST_TURNED_ELEMENTS = 4096
};

/* Whether each `width` neighbouring columns are one piece, aligned for the widest load. */
static bool can_pack(const ms_operand *operand, int width) {
  const ms_step *fastest = &operand->steps[operand->row_rank];
  int size = operand->region.element_size;
  if (!operand->column_rank || fastest->stride != size) return false;
  if (operand->column_rank > 1 && fastest->extent.value % width) return false;
  return ms_alignment_bits(operand, operand->row_rank) % ms_widest_unit((uint64_t)width * size) ==
         0;
}

/* Narrow stores from threads that own several columns would each fill part of a sector. */
void ms_choose_direct_width(const ms_task *task, int width, ms_variant *variant) {
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (ms_operand_moves(task, operand) && !ms_slot_is_read(operand->slot) &&
        !can_pack(operand, width))
      width = 1;
  }
  variant->width = width;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (!ms_operand_moves(task, operand) && !ms_slot_is_output(operand->slot)) continue;
    uint64_t size = (uint64_t)operand->region.element_size;
    bool packed = width > 1 && can_pack(operand, width);
    if (packed) variant->access[i].flags |= MS_PACKED;
    variant->access[i].unit =
        ms_widest_unit(packed ? width * size : size | ms_alignment_bits(operand, -1));
  }
}

/* A reduction has no results to hold, so it can take twice as many. */
int ms_packs_in_flight(const ms_task *task, int width, int bytes) {
  int packs = ms_power_of_two_below(bytes / (width * ms_bytes_read(task)));
  int64_t most = ms_clamp(MOST_UNROLLED_ELEMENTS / width, 1, MOST_IN_FLIGHT);
  if (task->emit == MS_EMIT_LAST) most *= 2;
  if (ms_accumulator_size(task) > bytes || ms_largest_element(task) > bytes) most = 1;
  return (int)ms_clamp(packs, 1, most);
}

void ms_plan_map(const ms_task *task, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  ms_tuning tuning =
      ms_tuning_for(&task->target, &task->program->overrides, 0, MS_TILES_ALONG_ROWS);
  /* The arrays of a foreach are captured, so neighbouring threads take neighbouring indices. */
  bool foreach = task->program->definition.verb == MS_FOREACH;
  ms_choose_direct_width(task, foreach ? 1 : ms_usual_width(task), variant);
  variant->run = foreach ? 2 : ms_packs_in_flight(task, variant->width, tuning.map_bytes);
  variant->threads = THREADS;
  ms_plan_grid(task, 1, (int64_t)THREADS * variant->run * variant->width, plan);
}

static bool needs_turning(const ms_operand *operand) {
  return !operand->position && ms_slot_is_read(operand->slot) && ms_operand_lies_down(operand);
}

/* Square if both extents allow it, and otherwise as narrow as the smaller. */
static void shape_turning_tile(const ms_task *task, int elements, ms_variant *variant) {
  int columns = 1 << (__builtin_ctz((unsigned)elements) + 1) / 2;
  while (columns / 2 >= task->columns) columns /= 2;
  int rows = elements / columns;
  while (rows / 2 >= task->rows) rows /= 2;
  variant->tile_rows = rows;
  variant->tile_columns = elements / rows;
}

void ms_plan_map_transposed(const ms_task *task, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  int elements = (int)ms_clamp(ms_power_of_two_below(TURNING_BYTES / ms_bytes_read(task)), THREADS,
                               MOST_TURNED_ELEMENTS);
  shape_turning_tile(task, elements, variant);
  ms_choose_direct_width(task, 1, variant);
  for (int i = 0; i < task->operand_count; i++) {
    int64_t bytes = ms_round_up((int64_t)task->operands[i].region.element_size *
                                    (variant->tile_rows + 1) * variant->tile_columns,
                                16);
    if (!needs_turning(&task->operands[i]) ||
        variant->shared_bytes + bytes > task->target.shared_bytes)
      continue;
    variant->access[i].flags |= MS_STAGED;
    variant->access[i].stage = variant->shared_bytes;
    variant->shared_bytes += (int)bytes;
  }
  /* A few full tiles keep memory busy, and more would only scatter its accesses further. */
  if (variant->shared_bytes >= TURNING_BYTES)
    variant->shared_bytes = (int)ms_clamp(task->target.shared_bytes / (MOST_TURNING_BLOCKS + 1) + 1,
                                          variant->shared_bytes, INT32_MAX);
  variant->threads = THREADS;
  variant->run = (int)ms_clamp(elements / THREADS, 1, MOST_IN_FLIGHT);
  ms_plan_grid(task, variant->tile_rows, variant->tile_columns, plan);
}
