/* How a filter's warps take their rows. See kernels/sieve.cuh. */
#include "verbs/plan.h"

enum { MOST_PACK = 4, LONGEST_RUN = 256, MARK_BYTES = 4, LISTED_BYTES = 2 };

/* A lane takes an odd number of packs at a turn, which spreads the warp over the banks. Fewer and
 * longer turns are worth a few rows. */
int ms_choose_sieve(int row_bytes, int budget, ms_variant *variant) {
  int pack = variant->pack = (int)ms_clamp(variant->pack, 1, MOST_PACK);
  int each = budget / variant->threads;
  int best = 0;
  variant->room = MS_WARP * pack;
  for (int rows = MS_WARP - pack; rows > 0; rows -= 2 * pack) {
    int turns = (each - rows * LISTED_BYTES) / (rows * row_bytes + MARK_BYTES);
    int run = rows * (int)ms_clamp(turns, 0, LONGEST_RUN / rows);
    if (run <= best + best / 6) continue;
    best = run;
    variant->room = MS_WARP * rows;
  }
  return best ? best : pack;
}

void ms_place_sieves(const ms_task *task, ms_variant *variant) {
  int lane_rows = variant->room / MS_WARP;
  variant->stage_bytes +=
      variant->threads * (variant->run / lane_rows * MARK_BYTES + lane_rows * LISTED_BYTES);
  for (int i = 0; i < task->operand_count; i++) {
    const ms_region *region = &task->operands[i].region;
    if (!ms_slot_is_output(task->operands[i].slot)) continue;
    variant->access[i].flags |= MS_DENSE_ROWS;
    variant->access[i].unit =
        (uint8_t)ms_widest_unit((uint64_t)region->element_size | (uintptr_t)region->data);
  }
}
