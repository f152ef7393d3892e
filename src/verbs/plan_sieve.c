/* How warps take the rows of a filter or a reduction by segment. See kernels/sieve.cuh. */
#include "verbs/plan.h"

enum { MOST_PACK = 4, LONGEST_RUN = 256, MARK_BYTES = 4, LISTED_BYTES = 2 };

/* The staged input in whose place the first words of each segment's total can lie, or -1. */
static int find_host(const ms_task *task, const int *owners) {
  int total = ms_accumulator_size(task);
  for (int i = 0; owners && task->emit == MS_EMIT_SEGMENTS && task->operands[i].slot < MS_SLOT_KEYS;
       i++) {
    int size = task->operands[i].region.element_size;
    if (owners[i] == i && (size == total || (size < total && (size | total) % 4 == 0))) return i;
  }
  return -1;
}

static int hosted_bytes(const ms_task *task, const int *owners) {
  int host = find_host(task, owners);
  return host < 0 ? 0 : task->operands[host].region.element_size;
}

/* For each row, in the totals' own stage. */
static int total_bytes(const ms_task *task, const int *owners) {
  return task->emit == MS_EMIT_SEGMENTS ? ms_accumulator_size(task) - hosted_bytes(task, owners)
                                        : 0;
}

/* A lane takes an odd number of packs at a turn, which spreads the warp over the banks. Fewer and
 * longer turns are worth a few rows. */
int ms_choose_sieve(const ms_task *task, const int *owners, int budget, ms_variant *variant) {
  int pack = variant->pack = (int)ms_clamp(variant->pack, 1, MOST_PACK);
  int row_bytes = ms_staged_bytes(task, owners) + total_bytes(task, owners);
  int each = budget / variant->threads;
  int best = 0;
  variant->turn_rows = MS_WARP * pack;
  for (int rows = MS_WARP - pack; rows > 0; rows -= 2 * pack) {
    int turns = (each - rows * LISTED_BYTES) / (rows * row_bytes + MARK_BYTES);
    int run = rows * (int)ms_clamp(turns, 0, task->emit == MS_EMIT_KEPT ? LONGEST_RUN / rows : 1);
    if (run <= best + best / 6) continue;
    best = run;
    variant->turn_rows = MS_WARP * rows;
  }
  return best ? best : pack;
}

/* The stage of a segment's result is its total's host. */
void ms_place_sieves(const ms_task *task, const int *owners, ms_variant *variant) {
  int host = find_host(task, owners);
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (!ms_slot_is_output(operand->slot) && operand->slot != MS_SLOT_SEGMENT_KEYS) continue;
    ms_access *access = &variant->access[i];
    access->flags |= MS_DENSE_ROWS;
    access->stage = host < 0 ? 0 : variant->access[host].stage;
    access->unit = (uint8_t)ms_widest_unit((uint64_t)operand->region.element_size |
                                           (uintptr_t)operand->region.data);
  }
  variant->hosted_bytes = hosted_bytes(task, owners);
  int lane_rows = variant->turn_rows / MS_WARP;
  variant->stage_bytes +=
      variant->threads * (variant->run * total_bytes(task, owners) +
                          variant->run / lane_rows * MARK_BYTES + lane_rows * LISTED_BYTES);
}
