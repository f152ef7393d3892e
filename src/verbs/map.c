/* Map and foreach. */
#include "core/error.h"
#include "verbs/plan.h"

enum { WIDEST_LOAD = 16, FEWEST_TO_TRANSPOSE = 4096 };

/* How many axes to make rows so that some input lies closest along them; 0 if none gains. */
static int transposing_rows(const ms_task *task) {
  int fastest = task->space.rank - 1;
  while (fastest > 0 && task->space.shape[task->order[fastest]] == 1) fastest--;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (operand->position || !ms_slot_is_read(operand->slot)) continue;
    int closest = ms_task_closest_place(task, operand);
    if (closest >= 0 && closest < fastest && operand->region.layout.strides[task->order[fastest]])
      return closest + 1;
  }
  return 0;
}

static ms_algorithm arrange_for_gpu(ms_task *task) {
  int largest = ms_largest_element(task);
  int rows = 0;
  if (largest <= MS_SECTOR_BYTES && ms_layout_size(&task->space) >= FEWEST_TO_TRANSPOSE)
    rows = transposing_rows(task);
  if (rows) {
    ms_task_arrange(task, task->order, rows);
    return MS_ALGORITHM_MAP_TRANSPOSED;
  }
  bool staged = task->space.rank > 0 && (largest > WIDEST_LOAD || (largest & (largest - 1)));
  ms_task_arrange(task, task->order, staged ? task->space.rank : 0);
  return staged ? MS_ALGORITHM_MAP_STAGED : MS_ALGORITHM_MAP;
}

ms_status ms_launch_map(ms_task *task) {
  if (ms_layout_size(&task->space) == 0) return MS_OK;
  /* A map's results do not depend on order, and scattered writes cost more than scattered reads. */
  for (int i = 0; i < task->operand_count; i++)
    if (task->operands[i].slot == MS_SLOT_OUTPUT)
      ms_task_order_like(task, &task->operands[i].region.layout);
  if (task->target.architecture) return ms_launch_task(task, arrange_for_gpu(task));
  ms_task_arrange(task, task->order, 0);
  return ms_launch_task(task, MS_ALGORITHM_MAP_CPU);
}

ms_status ms_run_map(ms_task *task) {
  MS_TRY(ms_task_add_outputs(task, 0));
  return ms_launch_map(task);
}
