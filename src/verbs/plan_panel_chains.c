/* How panels learn of each other, and the layout of scratch that kernels/panel_lookback.cuh
 * expects. */
#include "verbs/plan_panels.h"

enum { MOST_LAPS = 4096, NO_RING = 31, MOST_DOUBLINGS = 2 };
enum { MOST_GROUPS = MS_MOST_AWAITED - ((1 << MS_MOST_GROUP_BITS) - 1) /* beside its own */ };
enum { SMALL_GROUP_BITS = 2, MOST_BEHIND_SMALL_GROUPS = 16, HASTE_OF_A_REDUCTION = 5 };

/* Chains are counted without the halo, which depends on the output: even the size of the scratch
 * bears on results, through the chunks of a stream. */
static int64_t count_chains(const ms_task *task, const ms_frame *frame) {
  return frame->chains.value / frame->strips.value *
         ms_divide_up(task->columns, frame->tile_columns);
}

/* Returns whether chains go round their rings. */
static bool place_entries(const ms_task *task, int64_t chains, int ring_bits, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  int64_t posted = ms_clamp(frame->bands - 1, 0, (int64_t)1 << ring_bits);
  int64_t prefixes = (posted >> frame->group_bits) * chains;
  int64_t totals = frame->group_bits || frame->lag ? posted * chains : 0;
  frame->prefixes = (unsigned)prefixes;
  frame->ring_bits = ring_bits;
  ms_plan_board(task, (prefixes + totals) * frame->packs, plan);
  return posted < frame->bands - 1;
}

/* Room for half as many panels again as run at once, so that hardly any waits for a receipt, and
 * for those that they look back at. */
static int choose_ring_bits(const ms_task *task, int64_t chains, const ms_plan *plan) {
  int64_t running = ms_blocks_that_fit(&task->target, plan->variant.shared_bytes);
  int64_t panels =
      ms_divide_up(3 * running / 2, chains) + ((plan->frame.lag + 1) << plan->frame.group_bits);
  panels = ms_clamp(plan->frame.bands / MOST_LAPS, panels, INT32_MAX);
  return 64 - __builtin_clzll((uint64_t)panels - 1);
}

/* Groups shorten the lists, but take a step more. Few of a reduction's panels wait at all, unless
 * they end a group. */
static int choose_group_bits(const ms_task *task, int64_t behind, const ms_plan *plan) {
  const ms_variant *variant = &plan->variant;
  bool piped = ms_is_piped(variant);
  bool noted = piped || ms_panel_note_count(variant) >= MS_FEWEST_LISTS * plan->frame.lanes;
  if (behind == 1 || !noted) return 0;
  if (task->emit != MS_EMIT_EACH || behind > MOST_BEHIND_SMALL_GROUPS) return MS_MOST_GROUP_BITS;
  int sightings = piped ? variant->sightings : MS_MOST_SIGHTINGS;
  return behind > sightings ? SMALL_GROUP_BITS : 0;
}

/* A prefix is to be so many panels `behind`. Where teams of warps are to spare, each takes a list
 * that it can await at once. */
static void choose_lists(const ms_task *task, int64_t behind, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  int64_t teams =
      ms_is_piped(&plan->variant) ? 1 : plan->variant.threads / ms_round_up(frame->lanes, MS_WARP);
  int64_t lists = ms_clamp(teams, MS_FEWEST_LISTS, MS_MOST_LISTS) - 1;
  frame->group_bits = choose_group_bits(task, behind, plan);
  int64_t groups = ms_clamp(ms_divide_up(behind, 1 << frame->group_bits), 1, MOST_GROUPS);
  /* A lag that is a third too short costs less than another trip to memory. */
  int64_t at_once = lists * plan->variant.sightings;
  if (at_once >= 4 && 3 * at_once >= 2 * groups && at_once < groups) groups = at_once;
  frame->lag = (int)groups - 1;
  frame->list_length =
      (int)ms_clamp(ms_divide_up(groups, lists), plan->variant.sightings, INT32_MAX);
  frame->lists = 1 + (int)ms_divide_up(groups, frame->list_length);
}

/* How many start while one prefix is made from another. */
static int64_t panels_in_a_step(const ms_task *task, const ms_tuning *tuning) {
  int64_t haste = task->emit == MS_EMIT_EACH ? 1 : HASTE_OF_A_REDUCTION;
  return ms_clamp(haste * tuning->relay_chains, 1, INT32_MAX);
}

static void place_ring(const ms_task *task, int64_t chains, int ring_bits, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  if (!place_entries(task, chains, ring_bits, plan)) return;
  plan->epochs += (int)((frame->bands - 1) >> frame->ring_bits);
  frame->receipts = plan->scratch_bytes / (int64_t)sizeof(uint64_t);
  plan->scratch_bytes += frame->bands * chains * (int64_t)sizeof(uint64_t);
}

/* Rings cost about a point of speed, so they are only for keeping scratch small. In a pipeline they
 * cost several, unless they are longer. */
void ms_chain_panels(const ms_task *task, const ms_tuning *tuning, ms_plan *plan) {
  int64_t chains = count_chains(task, &plan->frame);
  int64_t allowed = ms_input_bytes(task) / MS_INPUT_FOR_SCRATCH;
  choose_lists(task, ms_divide_up(panels_in_a_step(task, tuning), chains), plan);
  if (plan->frame.group_bits || plan->frame.lag) ms_plan_pace(task, tuning, plan);
  place_entries(task, chains, NO_RING, plan);
  if (plan->scratch_bytes < allowed) return;
  int ring_bits = choose_ring_bits(task, chains, plan);
  for (int tries = ms_is_piped(&plan->variant) ? MOST_DOUBLINGS : 0; tries > 0; tries--) {
    ms_plan longer = *plan;
    place_ring(task, chains, ring_bits + 1, &longer);
    ring_bits += longer.scratch_bytes < allowed;
  }
  place_ring(task, chains, ring_bits, plan);
}
