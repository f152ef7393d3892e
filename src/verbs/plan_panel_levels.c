/* How panels learn of each other, and the layout of scratch that kernels/levels.cuh expects. */
#include "verbs/plan_panels.h"

enum { INPUT_FOR_SCRATCH = 100, MOST_LAPS = 4096, NO_RING = 31 };

/* Chains are counted without the halo, which depends on the output: even the size of the scratch
 * bears on results, through the chunks of a stream. */
static int64_t count_chains(const ms_task *task, const ms_frame *frame) {
  return frame->chains.value / frame->strips.value *
         ms_divide_up(task->columns, frame->tile_columns);
}

/* Returns whether chains go round their rings. */
static bool place_levels(const ms_task *task, int64_t chains, int ring_bits, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  int64_t posted = ms_clamp(frame->bands - 1, 0, (int64_t)1 << ring_bits);
  int64_t entries = 0;
  for (int level = 0; level <= frame->levels; level++) {
    frame->level_starts[level] = (unsigned)entries;
    entries += (posted >> MS_LEVEL_BITS * level) * chains;
  }
  frame->ring_bits = ring_bits;
  ms_plan_board(task, entries * frame->packs, plan);
  return posted < frame->bands - 1;
}

/* Room for twice the panels that run at once, so that hardly any waits for a receipt, and for those
 * that they look back at. */
static int choose_ring_bits(const ms_task *task, int64_t chains, const ms_plan *plan) {
  int64_t running = (int64_t)ms_blocks_that_fit(&task->target, plan->variant.shared_bytes) *
                    task->target.processors;
  int64_t panels = ms_divide_up(2 * running, chains) + (1 << MS_LEVEL_BITS * plan->frame.levels);
  panels = ms_clamp(plan->frame.bands / MOST_LAPS, panels, INT32_MAX);
  return 64 - __builtin_clzll((uint64_t)panels - 1);
}

/* Rings cost about a point of speed, so they are only for keeping scratch small. */
void ms_chain_panels(const ms_task *task, const ms_tuning *tuning, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  int64_t chains = count_chains(task, frame);
  int most =
      (int)ms_clamp(ms_panel_note_count(&plan->variant) / frame->lanes - 1, 0, MS_MOST_LEVELS);
  while (frame->levels < most && chains << MS_LEVEL_BITS * frame->levels < tuning->relay_chains)
    frame->levels++;
  place_levels(task, chains, NO_RING, plan);
  if (plan->scratch_bytes < ms_input_bytes(task) / INPUT_FOR_SCRATCH ||
      !place_levels(task, chains, choose_ring_bits(task, chains, plan), plan))
    return;
  plan->epochs += (int)((frame->bands - 1) >> frame->ring_bits);
  frame->receipts = plan->scratch_bytes / (int64_t)sizeof(uint64_t);
  plan->scratch_bytes += frame->bands * chains * (int64_t)sizeof(uint64_t);
}
