/* How a panel's columns are cut into strips, and whether a thread takes all the rows. */
#include "verbs/plan_panels.h"

enum { MORE_RUNS = 3 /* that narrower strips are tried for */ };

/* Whether strips would need gaps if the rows were dense, and there is room for those. */
static bool wants_gaps(const ms_panel_draft *draft, const ms_variant *variant) {
  const ms_stages *stages = &draft->stages;
  int64_t unit = ms_widest_unit(ms_largest_element(draft->task));
  bool aligned = ms_rows_fill_sectors(draft->task) &&
                 ms_columns_that_fit(stages, 0, draft->good_rows) * unit >= MS_CHUNK_BYTES;
  for (int i = 0; i < stages->count; i++)
    aligned &= draft->task->columns * stages->size[i] % MS_CHUNK_BYTES == 0;
  int gaps = stages->count * draft->gap_room;
  return !aligned && gaps <= variant->stage_bytes / 2;
}

/* Settles whether a panel is one run. If it is not, each list needs a note for each pack, and a few
 * bands make more panels if they are narrow enough for two runs. */
static int64_t widest_span(const ms_panel_draft *draft, int good_rows, ms_plan *plan) {
  const ms_task *task = draft->task;
  ms_variant *variant = &plan->variant;
  int64_t width = variant->width;
  int64_t bands = task->rows <= MS_MOST_ONE_RUN_ROWS ? 1 : ms_divide_up(task->rows, good_rows);
  int64_t rows = ms_divide_up(task->rows, bands);
  int64_t columns = ms_columns_that_fit(&draft->stages, plan->frame.gap, rows) / width * width;
  variant->one_run = task->rows <= MS_MOST_ONE_RUN_ROWS && columns >= variant->threads * width / 2;
  if (variant->one_run) return columns;
  int64_t packs = bands > 1 << MS_MOST_GROUP_BITS ? ms_panel_note_count(variant) / MS_FEWEST_LISTS
                                                  : variant->threads / 2;
  return ms_clamp(columns, width, packs * width);
}

static int64_t sector_columns(const ms_task *task, const ms_variant *variant) {
  return ms_round_up(ms_divide_up(MS_SECTOR_BYTES, ms_largest_element(task)), variant->width);
}

int64_t ms_halo_columns(const ms_task *task, const ms_variant *variant) {
  return task->emit == MS_EMIT_EACH ? sector_columns(task, variant) : 0;
}

void ms_share_columns(const ms_task *task, int64_t strips, int64_t unit, int64_t margin,
                      ms_frame *frame) {
  frame->tile_columns = ms_round_up(ms_divide_up(task->columns, strips), unit);
  frame->span = (int)(frame->tile_columns + margin);
}

/* Each is whole sectors of the largest elements, and whole chunks of all that are staged. */
static void cut_aligned_strips(const ms_panel_draft *draft, int64_t most, ms_plan *plan) {
  const ms_task *task = draft->task;
  most = ms_power_of_two_below(most);
  int64_t unit = ms_clamp(MS_SECTOR_BYTES / ms_widest_unit(ms_largest_element(task)),
                          plan->variant.width, most);
  for (int i = 0; i < draft->stages.count; i++)
    unit = ms_clamp(MS_CHUNK_BYTES / ms_widest_unit(draft->stages.size[i]), unit, most);
  ms_share_columns(task, ms_divide_up(task->columns, most), unit, 0, &plan->frame);
}

/* Leaves room for a halo. Returns how many results a block's threads make from one row each. */
static int64_t cut_with_halo(const ms_task *task, int64_t most, ms_plan *plan) {
  const ms_variant *variant = &plan->variant;
  int64_t margin = ms_halo_columns(task, variant);
  if (margin * 3 > most) margin = 0;
  ms_share_columns(task, ms_divide_up(task->columns, most - margin), variant->width, margin,
                   &plan->frame);
  return task->columns * (variant->threads * variant->width / plan->frame.span) /
         ms_divide_up(task->columns, plan->frame.tile_columns);
}

/* They fill whole warps where that loses little, unless more runs keep more threads busy. A scan of
 * narrow elements needs many more, since its time goes on the ends of rows. */
static void cut_gapped_strips(const ms_task *task, int64_t most, ms_plan *plan) {
  const ms_variant *variant = &plan->variant;
  int64_t block = (int64_t)variant->threads * variant->width;
  int64_t round = most > block ? block : (int64_t)MS_WARP * variant->width;
  if (most % round < most / 4) most -= most % round;
  int64_t results = cut_with_halo(task, most, plan);
  if (variant->one_run) return;
  int64_t best = most;
  int share = ms_largest_element(task) <= 2 && task->emit == MS_EMIT_EACH ? 3 : 20;
  for (int tries = MORE_RUNS; tries > 0; tries--) {
    int64_t narrower = variant->threads / (block / plan->frame.span + 1) * variant->width;
    if (narrower < 4 * sector_columns(task, variant)) break;
    int64_t more = cut_with_halo(task, narrower, plan);
    if (more <= results + results / share) continue;
    results = more;
    best = narrower;
  }
  cut_with_halo(task, best, plan);
}

/* One strip writes the fewest parts of lines. Otherwise each is a power of two of warps, so that
 * runs use all the threads. */
static void cut_strips_of_warps(const ms_task *task, int64_t most, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  int halo = plan->variant.warp_halo;
  int64_t whole = ms_overlapping_warps(task, &plan->variant);
  if (whole == 3) whole++; /* or a row's two ends would go at different paces */
  int warps = whole * MS_WARP <= most
                  ? (int)whole
                  : ms_power_of_two_below(ms_clamp(most, 0, task->columns / 2) / MS_WARP);
  frame->tile_columns = (int64_t)warps * (MS_WARP - halo);
  frame->span = (int)frame->tile_columns + halo;
  frame->packs = warps * MS_WARP;
}

/* Where elements are whole words or divide one, two walks cost little. Such panels go fastest if
 * they are aligned, or hold whole sequences. */
static bool is_best_in_runs(const ms_panel_draft *draft, bool fits) {
  const ms_task *task = draft->task;
  int size = ms_largest_element(task);
  if (size % MS_WORD_BYTES && MS_WORD_BYTES % size) return false;
  return ms_rows_fill_sectors(task) ||
         (fits && ms_rows_that_fit(&draft->stages, 0, task->columns) >= task->length);
}

/* One strip if it fits, since that is one piece of memory. */
void ms_choose_panel_strips(ms_panel_draft *draft, ms_plan *plan) {
  const ms_task *task = draft->task;
  ms_variant *variant = &plan->variant;
  ms_place_panel_rows(draft, false, plan);
  bool fits = !variant->warp_halo && task->columns <= widest_span(draft, draft->fewest_rows, plan);
  if (!is_best_in_runs(draft, fits) && ms_descend_whole_rows(draft, plan)) return;
  if (fits) {
    ms_share_columns(task, 1, 1, 0, &plan->frame);
    return;
  }
  if (wants_gaps(draft, variant)) ms_place_panel_rows(draft, true, plan);
  if (ms_descend_strips(draft, plan)) return;
  int64_t most = widest_span(draft, draft->good_rows, plan);
  /* A reduction's last strip starts early if it is not whole packs, so it must not be the first. */
  if (task->emit == MS_EMIT_LAST)
    most = ms_clamp(task->columns - task->columns % variant->width, variant->width, most);
  if (variant->warp_halo)
    cut_strips_of_warps(task, most, plan);
  else if (variant->gapped && !draft->writes_directly)
    cut_gapped_strips(task, most, plan);
  else
    cut_aligned_strips(draft, most, plan);
}
