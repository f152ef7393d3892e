/* Plans for the CPU. A tile's rows are fixed, so results do not depend on the number of threads. */
#include "verbs/plan.h"

enum {
  TILE_ROWS = 16384,
  MAP_TILE = 32768,
  STRIP_BYTES = 448 * 1024, /* of stack. Memory is faster in wide strips, but hosts give little */
  NARROWEST_STRIP_BYTES = 1024
};

/* Merged steps are products of the same extents, so the least divides the others. */
static ms_divisor least_stretch(const ms_task *task, bool of_columns, int64_t stretch) {
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    int rank = of_columns ? operand->column_rank : operand->row_rank;
    int64_t extent = operand->steps[of_columns ? operand->row_rank : 0].extent.value;
    if (ms_slot_travels(operand->slot, task->emit) && rank > 1 && extent < stretch)
      stretch = extent;
  }
  return ms_divisor_of(stretch);
}

void ms_plan_map_cpu(const ms_task *task, ms_plan *plan) {
  ms_plan_grid(task, 1, MAP_TILE, plan);
  plan->frame.column_stretch = least_stretch(task, true, task->columns);
}

/* About what kernels/scan.c keeps: a walker, and its two accumulators again for each walk. */
static int bytes_for_a_column(const ms_task *task) {
  int marks = ms_task_is_segmented(task) ? ms_bytes_read(task) + (int)sizeof(int64_t) : 0;
  return 6 * ms_accumulator_size(task) + MS_WORD_BYTES + marks;
}

/* Columns are independent, so strips may follow the number of threads. */
static int64_t strip_columns(const ms_task *task, int64_t widest) {
  int64_t narrowest = ms_divide_up(NARROWEST_STRIP_BYTES, ms_largest_element(task));
  int64_t bands = task->rows / task->length;
  int64_t strips = ms_divide_up(task->target.processors, bands);
  if (task->columns * task->length < TILE_ROWS) strips = 1;
  int64_t columns = ms_clamp(ms_divide_up(task->columns, strips), narrowest, INT64_MAX);
  return ms_clamp(columns < task->columns ? columns : task->columns, 1, widest);
}

void ms_plan_scan_cpu(const ms_task *task, ms_plan *plan) {
  int accumulator = ms_accumulator_size(task);
  plan->variant.anchored = true;
  plan->variant.batched = false; /* its kernel does not ask */
  plan->variant.tile_columns = 1;
  if (task->columns > 1) plan->variant.tile_columns = STRIP_BYTES / bytes_for_a_column(task);
  int64_t columns = strip_columns(task, plan->variant.tile_columns);
  bool chained = task->length > TILE_ROWS;
  int64_t sequences = ms_clamp(TILE_ROWS / (task->length * columns), 1, TILE_ROWS);
  ms_plan_grid(task, chained ? TILE_ROWS : sequences * task->length, columns, plan);
  plan->frame.row_stretch = least_stretch(task, false, task->length);
  plan->frame.column_stretch = least_stretch(task, true, task->columns);
  if (chained)
    plan->scratch_bytes =
        plan->blocks * ms_round_up(2 * (int64_t)sizeof(int64_t) + columns * accumulator, 8);
}
