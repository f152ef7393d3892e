/* Whether blocks take their columns from top to bottom. Nothing then looks back, and each element
 * is walked only once, but it takes columns or sequences enough to keep the card busy. */
#include "verbs/plan_panels.h"
#include "verbs/program.h"

enum {
  LEAST_BYTES = 1200, /* across a row of all the sequences, for each multiprocessor */
  LEAST_PACKS = 128,  /* likewise */
  FEWEST_PACKS = 17,  /* in a block */
  MOST_WARPS = 12,
  MOST_CROWDED_WARPS = 16, /* on a multiprocessor, to which more can be added */
  FEWEST_PANEL_ROWS = 8    /* of whole rows */
};

/* Floats that are not anchored would lose accuracy. */
static bool may_descend(const ms_panel_draft *draft) {
  const ms_task *task = draft->task;
  return !draft->writes_directly && (ms_task_anchors(task) || !task->program->rounds_floats);
}

/* A block takes so long over a strip that the last round of them should be nearly full. That
 * matters less where sequences are too short to chain well. Returns the `most` strips that need no
 * more rounds than the `fewest` do, or 0 if those would leave too many places idle. */
static int64_t fill_rounds(const ms_task *task, const ms_variant *variant, int64_t fewest,
                           int64_t most) {
  int64_t sequences = task->rows / task->length;
  int64_t round = ms_blocks_that_fit(&task->target, variant->shared_bytes);
  int64_t places = ms_round_up(fewest * sequences, round);
  int64_t strips = ms_clamp(places / sequences, fewest, most);
  int64_t idle = places - strips * sequences;
  return idle <= places / (task->length < MS_LEAST_RINGED_LENGTH ? 2 : 5) ? strips : 0;
}

/* Blocks that descend need few registers. So half as many again can run at once, if that spares a
 * second round. */
static ms_tuning tune_for_whole_rows(const ms_panel_draft *draft, int warps) {
  const ms_task *task = draft->task;
  int total = draft->tuning.warps * draft->tuning.blocks;
  ms_tuning usual = ms_tuning_with_warps(&task->target, draft->tuning, warps, total);
  ms_tuning crowded = ms_tuning_with_warps(&task->target, draft->tuning, warps, total + total / 2);
  int64_t needed = ms_divide_up(task->rows / task->length, task->target.processors);
  return total <= MOST_CROWDED_WARPS && usual.blocks < needed && needed <= crowded.blocks ? crowded
                                                                                          : usual;
}

/* A block has just the warps that a row needs, and as much less shared memory. */
bool ms_descend_whole_rows(ms_panel_draft *draft, ms_plan *plan) {
  const ms_task *task = draft->task;
  int64_t packs = ms_divide_up(task->columns, plan->variant.width);
  int64_t warps = ms_divide_up(packs, MS_WARP);
  if (!may_descend(draft) || packs < FEWEST_PACKS || warps > MOST_WARPS ||
      warps > draft->tuning.warps * draft->tuning.blocks / 2)
    return false;
  ms_panel_draft trial = *draft;
  ms_variant variant = plan->variant;
  trial.tuning = tune_for_whole_rows(draft, (int)warps);
  variant.threads = MS_WARP * trial.tuning.warps;
  variant.blocks = trial.tuning.blocks;
  ms_place_panel_stages(&trial, &variant);
  int64_t rows = ms_rows_that_fit(&trial.stages, 0, task->columns);
  if (rows < FEWEST_PANEL_ROWS || rows >= task->length || !fill_rounds(task, &variant, 1, 1))
    return false;
  variant.descends = variant.one_run = true;
  *draft = trial;
  plan->variant = variant;
  ms_share_columns(task, 1, 1, 0, &plan->frame);
  return true;
}

/* Aligned strips do as well by looking back. So do batches of long sequences, unless of bytes. */
static bool gains_in_strips(const ms_task *task, const ms_variant *variant) {
  return variant->gapped && (ms_largest_element(task) == 1 || !variant->batched ||
                             task->length < MS_LEAST_RINGED_LENGTH);
}

bool ms_descend_strips(const ms_panel_draft *draft, ms_plan *plan) {
  const ms_task *task = draft->task;
  ms_variant *variant = &plan->variant;
  int64_t span = (int64_t)variant->threads * variant->width;
  int64_t halo = ms_halo_columns(task, variant);
  int64_t share = task->columns * (task->rows / task->length) / task->target.processors;
  int64_t rows = ms_rows_that_fit(&draft->stages, 2 * MS_CHUNK_BYTES, span);
  if (!may_descend(draft) || !gains_in_strips(task, variant) || span > task->columns ||
      span < 3 * halo || rows == 0 || rows >= task->length ||
      share < (int64_t)LEAST_PACKS * variant->width ||
      share * ms_largest_element(task) < LEAST_BYTES)
    return false;
  int64_t strips = fill_rounds(task, variant, ms_divide_up(task->columns, span - halo), INT64_MAX);
  if (!strips) return false;
  variant->descends = variant->one_run = true;
  ms_share_columns(task, strips, variant->width, halo, &plan->frame);
  return true;
}
