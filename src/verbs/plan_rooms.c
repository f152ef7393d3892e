/* Where a tile's warps collect the results of segments. See kernels/collect.cuh. */
#include "verbs/plan.h"

enum { MOST_COLLECTED_BYTES = 128, MOST_WIDENING = 16 };

/* Of the bytes of an element and a result. More would shrink the tiles. Where the two are of one
 * size, it takes segments of two elements in one walk. */
static const double SHARE = 0.3125;

static bool is_collected(const ms_task *task, const ms_operand *operand) {
  return task->emit == MS_EMIT_SEGMENTS &&
         (ms_slot_is_output(operand->slot) || operand->slot == MS_SLOT_SEGMENT_KEYS);
}

/* Of one result, or 0 if results are better written straight from threads. */
static int collected_bytes(const ms_task *task) {
  int bytes = 0;
  for (int i = 0; i < task->operand_count; i++)
    if (is_collected(task, &task->operands[i])) bytes += task->operands[i].region.element_size;
  return bytes <= MOST_COLLECTED_BYTES && bytes <= MOST_WIDENING * ms_bytes_read(task) ? bytes : 0;
}

static double results_for_a_row(const ms_task *task) {
  int bytes = collected_bytes(task);
  double results = bytes ? SHARE * (ms_bytes_read(task) + bytes) / bytes : 0;
  return results < 1 ? results : 1;
}

int ms_room_bytes(const ms_task *task) {
  return (int)(results_for_a_row(task) * collected_bytes(task));
}

/* A warp may have one more result than rows. */
void ms_place_rooms(const ms_task *task, ms_variant *variant) {
  if (!collected_bytes(task)) return;
  int64_t results = (int64_t)(results_for_a_row(task) * MS_WARP * variant->run) + 1;
  variant->room = (int)ms_round_up(results, MS_CHUNK_BYTES);
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    int size = operand->region.element_size;
    if (!is_collected(task, operand)) continue;
    ms_access *access = &variant->access[i];
    access->stage = variant->stage_bytes;
    access->flags |= MS_DENSE_ROWS;
    access->unit = (uint8_t)ms_widest_unit((uint64_t)size | (uintptr_t)operand->region.data);
    variant->stage_bytes += variant->row_warps * (variant->room * size + MS_CHUNK_BYTES);
  }
}
