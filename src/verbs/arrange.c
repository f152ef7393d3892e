/* From axes to a kernel's rows and columns. */
#include "verbs/task.h"

#include <stdlib.h>

ms_divisor ms_divisor_of(int64_t value) {
  int shift = value > 1 ? 64 - __builtin_clzll((uint64_t)value - 1) : 0;
  uint64_t quotient = (uint64_t)1 << 63; /* for a power of two, which spares a slow division */
  if (value & (value - 1))
    quotient = (uint64_t)(((__uint128_t)1 << (63 + shift)) / (uint64_t)value);
  return (ms_divisor){.value = value, .magic = quotient + 1, .shift = shift};
}

/* Axes along which the layout does not move say nothing about order, and keep their places. */
void ms_task_order_like(ms_task *task, const ms_layout *layout) {
  int places[MS_MAX_RANK];
  int count = 0;
  for (int axis = 0; axis < task->space.rank; axis++) {
    task->order[axis] = axis;
    if (!layout || layout->shape[axis] <= 1 || !layout->strides[axis]) continue;
    int i = count++;
    places[i] = axis;
    for (; i > 0; i--) {
      int before = task->order[places[i - 1]];
      if (llabs(layout->strides[before]) >= llabs(layout->strides[axis])) break;
      task->order[places[i]] = before;
    }
    task->order[places[i]] = axis;
  }
}

int ms_task_closest_place(const ms_task *task, const ms_operand *operand) {
  const int64_t *strides = operand->region.layout.strides;
  int closest = -1;
  for (int place = 0; place < task->space.rank; place++) {
    int axis = task->order[place];
    if (task->space.shape[axis] <= 1 || !strides[axis]) continue;
    if (closest < 0 || llabs(strides[axis]) <= llabs(strides[task->order[closest]]))
      closest = place;
  }
  return closest;
}

/* Lists as few steps as reach the same addresses, the fastest first. */
static int merge_steps(const ms_task *task, const ms_operand *operand, const int *axes, int count,
                       ms_step *steps) {
  int rank = 0;
  for (int i = count - 1; i >= 0; i--) {
    int64_t extent = task->space.shape[axes[i]];
    int64_t stride = operand->region.layout.strides[axes[i]];
    if (extent == 1) continue;
    if (rank > 0 && stride == steps[rank - 1].stride * steps[rank - 1].extent.value)
      steps[rank - 1].extent.value *= extent;
    else
      steps[rank++] = (ms_step){.stride = stride, .extent.value = extent};
  }
  /* Kernels never divide by the slowest step. */
  for (int i = 0; i + 1 < rank; i++) steps[i].extent = ms_divisor_of(steps[i].extent.value);
  return rank;
}

static int64_t product(const ms_task *task, const int *axes, int count) {
  int64_t size = 1;
  for (int i = 0; i < count; i++) size *= task->space.shape[axes[i]];
  return size;
}

static int find_repeats(const ms_task *task, const ms_operand *operand) {
  if (!task->length || !ms_slot_is_read(operand->slot)) return 0;
  const ms_step *steps = operand->steps;
  int repeats = operand->column_rank == 1 && !steps[operand->row_rank].stride ? MS_LEVEL : 0;
  if (operand->row_rank == 1 && !steps[0].stride) repeats |= MS_STEADY;
  if (operand->row_rank == 2 && steps[0].extent.value == task->length && !steps[1].stride &&
      llabs(steps[0].stride) <= INT32_MAX / task->length)
    repeats |= MS_PERIODIC;
  return repeats;
}

void ms_task_arrange(ms_task *task, const int *axes, int row_count) {
  const int *column_axes = axes + row_count;
  int column_count = task->space.rank - row_count;
  task->rows = product(task, axes, row_count);
  task->columns = product(task, column_axes, column_count);
  for (int i = 0; i < task->operand_count; i++) {
    ms_operand *operand = &task->operands[i];
    operand->row_rank = merge_steps(task, operand, axes, row_count, operand->steps);
    operand->column_rank =
        merge_steps(task, operand, column_axes, column_count, operand->steps + operand->row_rank);
    operand->repeats = find_repeats(task, operand);
    if (operand->row_rank + operand->column_rank > 0) continue;
    /* A single element takes the kernel of a dense array. */
    *(row_count > 0 || task->length ? &operand->row_rank : &operand->column_rank) = 1;
    operand->steps[0] = (ms_step){.stride = operand->region.element_size, .extent.value = 1};
  }
}
