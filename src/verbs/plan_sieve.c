/* How warps take the rows of a filter or a reduction by segment. See kernels/sieve.cuh. */
#include "verbs/plan.h"

enum { MOST_PACK = 4, LONGEST_RUN = 256, MARK_BYTES = 4, LISTED_BYTES = 2 };

/* A staged input in whose place the totals of segments can lie, or -1. */
static int find_host(const ms_task *task, const int *owners) {
  for (int i = 0; owners && task->operands[i].slot < MS_SLOT_KEYS; i++)
    if (owners[i] == i && task->operands[i].region.element_size == ms_accumulator_size(task))
      return i;
  return -1;
}

/* For each row, where totals need a stage of their own. */
static int total_bytes(const ms_task *task, const int *owners) {
  bool apart = task->emit == MS_EMIT_SEGMENTS && find_host(task, owners) < 0;
  return apart ? ms_accumulator_size(task) : 0;
}

/* A lane takes an odd number of packs at a turn, which spreads the warp over the banks. Fewer and
 * longer turns are worth a few rows. */
int ms_choose_sieve(const ms_task *task, const int *owners, int budget, ms_variant *variant) {
  int pack = variant->pack = (int)ms_clamp(variant->pack, 1, MOST_PACK);
  int row_bytes = ms_staged_bytes(task, owners) + total_bytes(task, owners);
  int each = budget / variant->threads;
  int best = 0;
  variant->room = MS_WARP * pack;
  for (int rows = MS_WARP - pack; rows > 0; rows -= 2 * pack) {
    int turns = (each - rows * LISTED_BYTES) / (rows * row_bytes + MARK_BYTES);
    int run = rows * (int)ms_clamp(turns, 0, task->emit == MS_EMIT_KEPT ? LONGEST_RUN / rows : 1);
    if (run <= best + best / 6) continue;
    best = run;
    variant->room = MS_WARP * rows;
  }
  return best ? best : pack;
}

/* The totals of segments are found by the stage of the result. */
void ms_place_sieves(const ms_task *task, const int *owners, ms_variant *variant) {
  int host = find_host(task, owners);
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (!ms_slot_is_output(operand->slot) && operand->slot != MS_SLOT_SEGMENT_KEYS) continue;
    ms_access *access = &variant->access[i];
    access->flags |= MS_DENSE_ROWS;
    access->stage = host < 0 ? variant->stage_bytes : variant->access[host].stage;
    access->unit = (uint8_t)ms_widest_unit((uint64_t)operand->region.element_size |
                                           (uintptr_t)operand->region.data);
  }
  int lane_rows = variant->room / MS_WARP;
  variant->stage_bytes +=
      variant->threads * (variant->run * total_bytes(task, owners) +
                          variant->run / lane_rows * MARK_BYTES + lane_rows * LISTED_BYTES);
}
