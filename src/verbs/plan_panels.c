/* The GPU's scan along an outer axis: the shape of its panels, and how they learn of each other.
 * That comes from extents and element sizes alone, so no layout can change a result's bits. */
#include "verbs/plan.h"
#include "verbs/program.h"

#include <stdlib.h>

enum {
  MOST_GAP = 2 * MS_CHUNK_BYTES - 1,
  SLACK = 2 * MS_CHUNK_BYTES, /* in a stage: for its skew, and for its last chunk */
  MOST_TOTAL_BYTES = 32,
  GOOD_ROWS = 256, /* the posted totals then take 1% of the bytes of accumulators */
  MOST_ONE_RUN_ROWS = 128,
  MANY_STRIPS = 64,
  NOTES_HEADER_BYTES = 16 * (MS_MOST_LEVELS + 2)
};

typedef struct stages {
  int count, bytes; /* the second for each element, over all of them */
  int size[MS_SLOT_COUNT], room[MS_SLOT_COUNT];
  int gap; /* the widest, or 0 if rows have none */
} stages;

/* Enough columns to make whole 32-bit words, if their accumulators are few enough. */
static int choose_width(const ms_task *task) {
  int size = ms_largest_element(task);
  int width = 4 / ms_widest_unit((uint64_t)size | 4);
  int64_t most = ms_clamp((int64_t)width * size, MS_CHUNK_BYTES, MOST_TOTAL_BYTES);
  while (width > 1 && (int64_t)width * ms_accumulator_size(task) > most) width /= 2;
  return width;
}

/* The totals in `PanelNotes` in kernels/panel.cu, and at least its size. */
static int note_count(const ms_task *task, const ms_variant *variant) {
  return variant->threads * (variant->width * ms_accumulator_size(task) <= 4 ? 2 : 1);
}

static int notes_bytes(const ms_task *task, const ms_variant *variant) {
  int words = (int)ms_divide_up((int64_t)variant->width * ms_accumulator_size(task), 4) +
              (task->rows > task->length || ms_task_is_segmented(task));
  return NOTES_HEADER_BYTES + note_count(task, variant) * words * 4;
}

/* Where stages lie is compiled in, so it must not depend on the shape of the panel. */
static stages place_stages(const ms_task *task, const int *owners, int budget,
                           ms_variant *variant) {
  stages stages = {.gap = variant->gapped ? MOST_GAP : 0};
  for (int i = 0; i < task->operand_count; i++) {
    if (owners[i] < 0) continue;
    int size = task->operands[i].region.element_size;
    int padding = variant->access[i].padding = (uint16_t)ms_panel_padding(variant, size);
    if (owners[i] == i) stages.bytes += stages.size[stages.count++] = size + padding;
  }
  int fixed = SLACK + MS_CHUNK_BYTES + GOOD_ROWS * stages.gap;
  int spare = budget - notes_bytes(task, variant) - stages.count * (fixed + MS_CHUNK_BYTES);
  int elements =
      (int)ms_clamp(spare / (stages.bytes ? stages.bytes : 1), variant->width, INT32_MAX);
  variant->stage_bytes = 0;
  for (int i = 0, stage = 0; i < task->operand_count; i++) {
    if (owners[i] < 0) continue;
    variant->access[i].stage =
        owners[i] == i ? variant->stage_bytes : variant->access[owners[i]].stage;
    if (owners[i] != i) continue;
    int bytes = (int)ms_round_up(fixed + elements * stages.size[stage], MS_CHUNK_BYTES);
    stages.room[stage++] = bytes - SLACK;
    variant->stage_bytes += bytes;
  }
  variant->shared_bytes = variant->stage_bytes + notes_bytes(task, variant);
  return stages;
}

/* The most that follows a row: its gap, or else the padding of a view that moves by columns. */
static int spacing(const stages *stages, int stage) {
  return stages->gap ? stages->gap
                     : (int)ms_clamp(ms_widest_unit(stages->size[stage]), 4, MS_CHUNK_BYTES);
}

static int64_t columns_that_fit(const stages *stages, int64_t rows) {
  int64_t columns = INT16_MAX;
  for (int i = 0; i < stages->count; i++)
    columns = ms_clamp((stages->room[i] / rows - spacing(stages, i)) / stages->size[i], 0, columns);
  return columns;
}

static int64_t rows_that_fit(const stages *stages, int columns) {
  int64_t rows = INT16_MAX;
  for (int i = 0; i < stages->count; i++) {
    int bytes = columns * stages->size[i];
    if (stages->gap || bytes % MS_SECTOR_BYTES == 0) bytes += spacing(stages, i);
    rows = ms_clamp(stages->room[i] / bytes, 0, rows);
  }
  return rows;
}

/* Whether rows would need gaps if they were dense, and there is room for those. */
static bool wants_gaps(const ms_task *task, const stages *stages, int budget) {
  bool aligned = ms_rows_fill_sectors(task);
  for (int i = 0; i < stages->count; i++)
    aligned &= task->columns * stages->size[i] % MS_CHUNK_BYTES == 0;
  return !aligned && stages->count * GOOD_ROWS * MOST_GAP <= budget / 2;
}

/* Settles whether a panel is one run. If it is chained, each level needs a note for each pack. */
static int64_t widest_span(const ms_task *task, const stages *stages, ms_variant *variant) {
  int64_t width = variant->width;
  int64_t bands = ms_divide_up(task->rows, GOOD_ROWS);
  int64_t columns = columns_that_fit(stages, ms_divide_up(task->rows, bands)) / width * width;
  variant->one_run = task->rows <= MOST_ONE_RUN_ROWS && columns >= variant->threads * width / 2;
  if (variant->one_run) return columns;
  int64_t packs = variant->threads / 2;
  if (bands > 1 << MS_LEVEL_BITS) packs = note_count(task, variant) / (MS_MOST_LEVELS + 1);
  return ms_clamp(columns, width, packs * width);
}

/* Strips are made equal, so that the last is not nearly empty. Aligned ones stay so. The others
 * fill whole warps where that loses little, and leave room for a halo. */
static void cut_strips(const ms_task *task, int64_t most, ms_plan *plan) {
  const ms_variant *variant = &plan->variant;
  int64_t unit = variant->width;
  int64_t margin = 0;
  if (variant->gapped) {
    int64_t round = unit * (most > unit * variant->threads ? variant->threads : MS_WARP);
    if (most % round < most / 4) most -= most % round;
    margin = ms_round_up(ms_divide_up(MS_SECTOR_BYTES, ms_largest_element(task)), unit);
    if (margin * 3 > most) margin = 0;
  } else {
    most = ms_power_of_two_below(most);
    unit = ms_clamp(MS_SECTOR_BYTES / ms_widest_unit(ms_largest_element(task)), unit, most);
  }
  int64_t strips = ms_divide_up(task->columns, most - margin);
  plan->frame.tile_columns = ms_round_up(ms_divide_up(task->columns, strips), unit);
  plan->frame.span = (int)(plan->frame.tile_columns + margin);
}

/* One strip if it fits, since that is one piece of memory. */
static stages choose_strips(const ms_task *task, const int *owners, int budget, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  stages stages = place_stages(task, owners, budget, variant);
  if (task->columns <= widest_span(task, &stages, variant)) {
    plan->frame.tile_columns = plan->frame.span = (int)task->columns;
    return stages;
  }
  variant->gapped = wants_gaps(task, &stages, budget - notes_bytes(task, variant));
  stages = place_stages(task, owners, budget, variant);
  cut_strips(task, widest_span(task, &stages, variant), plan);
  return stages;
}

/* Returns whether panels hold whole sequences, which is worth a few unused rows. */
static bool cut_bands(const ms_task *task, int64_t rows, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  ms_frame *frame = &plan->frame;
  int64_t sequences = task->rows / task->length;
  bool whole = task->rows <= rows || rows / task->length * task->length * 4 >= rows * 3;
  variant->interleaved = variant->batched && task->length >= 2 * rows;
  variant->batched &= !variant->interleaved;
  if (whole)
    rows = ms_clamp(rows / task->length, 1, sequences) * task->length;
  else if (!variant->batched)
    rows = ms_divide_up(task->length, ms_divide_up(task->length, rows));
  ms_plan_grid(task, rows, frame->tile_columns, plan);
  frame->band_rows = ms_divisor_of(rows);
  if (variant->interleaved) {
    frame->bands = ms_divide_up(task->length, rows);
    frame->chains = ms_divisor_of(sequences * frame->strips.value);
  }
  plan->blocks = frame->tiles = frame->bands * frame->chains.value;
  return whole;
}

/* The layout that kernels/levels.cuh expects. Chains are counted without the halo, which depends
 * on the output: even the size of the scratch bears on results, through the chunks of a stream. */
static void chain_panels(const ms_task *task, const ms_tuning *tuning, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  int64_t chains =
      frame->chains.value / frame->strips.value * ms_divide_up(task->columns, frame->tile_columns);
  int most = (int)ms_clamp(note_count(task, &plan->variant) / frame->lanes - 1, 0, MS_MOST_LEVELS);
  int64_t entries = (frame->bands - 1) * chains;
  while (frame->levels < most && chains << MS_LEVEL_BITS * frame->levels < tuning->relay_chains) {
    frame->level_starts[++frame->levels] = (unsigned)entries;
    entries += ((frame->bands - 1) >> MS_LEVEL_BITS * frame->levels) * chains;
  }
  ms_plan_board(task, entries * frame->packs, plan);
}

/* Heavier packs get fewer and larger blocks. So do rows that only those hold in one strip. */
static ms_tuning choose_tuning(const ms_task *task, const int *owners, int width) {
  int staged = 0;
  for (int i = 0; i < task->operand_count; i++)
    if (owners[i] == i) staged += task->operands[i].region.element_size;
  int weight = width * (int)ms_clamp(staged, ms_accumulator_size(task), INT32_MAX);
  const ms_tuning *overrides = &task->program->overrides;
  ms_tuning usual = ms_tuning_for(&task->target, overrides, weight, MS_TILES_AS_PANELS);
  ms_tuning larger = ms_tuning_for(&task->target, overrides, 2 * weight, MS_TILES_AS_PANELS);
  int64_t strip_bytes = task->columns * staged * (GOOD_ROWS + GOOD_ROWS / 16);
  return strip_bytes > usual.tile_bytes && strip_bytes <= larger.tile_bytes ? larger : usual;
}

void ms_plan_panels(const ms_task *task, ms_plan *plan) {
  int owners[MS_SLOT_COUNT] = {0};
  ms_share_stages(task, owners);
  ms_variant *variant = &plan->variant;
  variant->width = choose_width(task);
  variant->ragged = task->columns % variant->width != 0;
  ms_tuning tuning = choose_tuning(task, owners, variant->width);
  variant->architecture = (uint8_t)tuning.architecture;
  variant->threads = MS_WARP * tuning.warps;
  while (variant->threads > MS_WARP && notes_bytes(task, variant) > tuning.tile_bytes / 2)
    variant->threads -= MS_WARP;
  variant->blocks = tuning.blocks;
  variant->unroll = tuning.unroll;

  stages stages = choose_strips(task, owners, tuning.tile_bytes, plan);
  variant->anchored = !variant->one_run && ms_task_anchors(task);
  plan->frame.gap = ms_panel_gap(task, plan);
  stages.gap += plan->frame.gap - MS_CHUNK_BYTES;
  int64_t rows = rows_that_fit(&stages, plan->frame.span);
  /* Gapped chains of small elements are short of instructions, unless rows lie so far apart that
   * loads are slower still. A reduction's panels hardly wait. */
  bool busy = variant->gapped && task->rows > rows && ms_largest_element(task) <= 4 &&
              task->columns < MANY_STRIPS * plan->frame.tile_columns;
  if (busy || task->emit != MS_EMIT_EACH) tuning.ahead_bytes = 0;
  ms_choose_panel_movers(task, owners, tuning.ahead_bytes > 0, plan);
  bool whole = cut_bands(task, rows, plan);
  ms_cut_panel_runs(task, plan);
  plan->frame.ahead =
      tuning.ahead_bytes / (plan->frame.tile_rows * plan->frame.tile_columns * ms_bytes_read(task));
  if (!whole) chain_panels(task, &tuning, plan);
}
