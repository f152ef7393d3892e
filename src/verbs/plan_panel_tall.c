/* Whether a reduction's tiles are many panels tall, as in kernels/panel_tall.cuh. A few for each
 * block then cover the array, so that hardly any time goes on joining their totals. */
#include "verbs/plan_panels.h"
#include "verbs/program.h"

enum { FEWEST_PANEL_ROWS = 4, FEWEST_PANELS = 4, MOST_DESCENDED_ROWS = 256 };
enum { MOST_WARPS = 16 /* on a multiprocessor. More would each have too few rows of a panel */ };
enum { MOST_LIGHT_BYTES = 16 /* of a pack */ };
enum { MOST_ROUNDS = 4, MOST_TILE_ROWS = 1 << 30 };

static const double LEAST_FULLNESS = 0.5, GOOD_FULLNESS = 0.85; /* of the rounds of blocks */

/* A thread would add floats one by one, and a short descent does as well. Few lanes may be idle,
 * unless joins are dear. */
bool ms_suits_tall_tiles(const ms_task *task, const ms_variant *variant) {
  if (task->emit != MS_EMIT_LAST || task->program->rounds_floats) return false;
  if (variant->one_run && task->length <= MOST_DESCENDED_ROWS) return false;
  int64_t packs = ms_divide_up(task->columns, variant->width);
  int64_t lanes = ms_round_up(packs, MS_WARP);
  bool light = variant->width * ms_accumulator_size(task) <= MOST_LIGHT_BYTES;
  return light ? 3 * packs >= 2 * lanes : 2 * packs > lanes;
}

/* A block has a thread for each pack of its strip, and just as much shared memory. */
static void cut_strips(ms_panel_draft *draft, ms_plan *plan) {
  const ms_task *task = draft->task;
  ms_variant *variant = &plan->variant;
  int64_t strips = ms_divide_up(task->columns, (int64_t)variant->threads * variant->width);
  ms_share_columns(task, strips, strips > 1 ? variant->width : 1, 0, &plan->frame);
  plan->frame.packs = (int)ms_divide_up(plan->frame.span, variant->width);
  int warps = (int)ms_divide_up(plan->frame.packs, MS_WARP);
  int total = (int)ms_clamp((int64_t)draft->tuning.warps * draft->tuning.blocks, warps, MOST_WARPS);
  draft->tuning = ms_tuning_with_warps(&task->target, draft->tuning, warps, total);
  variant->threads = plan->frame.lanes = MS_WARP * draft->tuning.warps;
  variant->blocks = draft->tuning.blocks;
  variant->notes = MS_FEWEST_LISTS;
  draft->gap_room = 0;
  ms_place_panel_rows(draft, strips > 1, plan);
  plan->frame.gap = ms_panel_gap(task, plan);
  plan->frame.step = (int)ms_rows_that_fit(&draft->stages, plan->frame.gap, plan->frame.span);
}

/* The most whose totals, and a prefix for each group, keep within the scratch. */
static int64_t most_bands(const ms_task *task, const ms_variant *variant) {
  int64_t slot = ms_slot_bytes(task, variant);
  int64_t bytes = task->length * variant->width * ms_accumulator_size(task);
  return 1 + bytes / MS_INPUT_FOR_SCRATCH / (slot + (slot >> MS_MOST_GROUP_BITS));
}

/* So many as nearly fill the fewest rounds of blocks, or else best fill some. Returns 0 if they
 * would leave the card half empty. */
static int64_t count_bands(int64_t most, int64_t chains, int64_t round) {
  int64_t best = 0;
  double fullest = LEAST_FULLNESS;
  for (int rounds = 1; rounds <= MOST_ROUNDS && fullest < GOOD_FULLNESS; rounds++) {
    int64_t bands = ms_clamp(rounds * round / chains, 1, most);
    double fullness = (double)(bands * chains) / (double)ms_round_up(bands * chains, round);
    if (fullness <= fullest) continue;
    best = bands;
    fullest = fullness;
  }
  return best;
}

/* Returns whether tiles are tall enough to pay. */
static bool cut_bands(const ms_task *task, ms_plan *plan) {
  const ms_variant *variant = &plan->variant;
  ms_frame *frame = &plan->frame;
  int64_t chains = task->rows / task->length * ms_divide_up(task->columns, frame->tile_columns);
  int64_t bands = count_bands(most_bands(task, variant), chains,
                              ms_blocks_that_fit(&task->target, variant->shared_bytes));
  if (!bands) return false;
  int64_t rows = ms_divide_up(task->length, bands);
  if (rows < (int64_t)FEWEST_PANELS * frame->step || rows > MOST_TILE_ROWS) return false;
  ms_plan_grid(task, rows, frame->tile_columns, plan);
  frame->run = (int)rows;
  ms_plan_sequences(task, rows, plan);
  frame->tiles = plan->blocks;
  return true;
}

bool ms_take_tall_tiles(ms_panel_draft draft, ms_plan *plan) {
  ms_plan tall = *plan;
  tall.variant.tall = true;
  tall.variant.one_run = tall.variant.descends = false;
  cut_strips(&draft, &tall);
  if (tall.frame.step < FEWEST_PANEL_ROWS || !cut_bands(draft.task, &tall)) return false;
  ms_choose_panel_movers(&draft, false, &tall);
  if (tall.frame.bands > 1) ms_chain_panels(draft.task, &draft.tuning, &tall);
  *plan = tall;
  return true;
}
