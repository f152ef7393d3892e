/* The GPU's scan along an outer axis: the shape of its panels. That comes from extents, element
 * sizes and broadcasts, so alignment cannot change a result's bits. */
#include "verbs/plan_panels.h"

#include "verbs/program.h"

enum { MOST_LIGHT_BYTES = 32, MOST_NOTED_BYTES = 8 };
enum { MIDDLING_SCAN_BYTES = 12, MIDDLING_REDUCTION_BYTES = 16 };
enum { MOST_STAGED_ROW_BYTES = 400 /* of a wider result, where rows are not aligned */ };

/* Settles the gap. A wider one must not cut a sequence, or a lone run, that would have fitted. */
static int64_t most_rows(const ms_panel_draft *draft, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  int gap = ms_panel_gap(draft->task, plan);
  int64_t needed = plan->variant.one_run ? draft->task->rows : draft->task->length;
  if (needed > ms_rows_that_fit(&draft->stages, frame->gap, frame->span)) needed = 1;
  if (ms_rows_that_fit(&draft->stages, gap, frame->span) >= needed) frame->gap = gap;
  return ms_rows_that_fit(&draft->stages, frame->gap, frame->span);
}

/* Returns whether panels hold whole sequences, which is worth up to half their rows. */
static bool cut_bands(const ms_task *task, int64_t rows, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  ms_frame *frame = &plan->frame;
  int64_t sequences = task->rows / task->length;
  bool whole = !variant->descends && task->length <= rows;
  bool apart = variant->batched && (variant->descends || task->length >= 2 * rows);
  if (whole)
    rows = ms_clamp(rows / task->length, 1, sequences) * task->length;
  else if (apart || !variant->batched)
    rows = ms_divide_up(task->length, ms_divide_up(task->length, rows));
  ms_plan_grid(task, rows, frame->tile_columns, plan);
  frame->band_rows = ms_divisor_of(rows);
  if (apart) ms_plan_sequences(task, rows, plan);
  frame->tiles = frame->bands * frame->chains.value;
  plan->blocks = variant->descends ? frame->chains.value : frame->tiles;
  return whole;
}

/* The most in a pack whose threads have registers and time to spare. */
static int middling_bytes(const ms_task *task) {
  return task->emit == MS_EMIT_EACH ? MIDDLING_SCAN_BYTES : MIDDLING_REDUCTION_BYTES;
}

/* Of a pack, in bytes. Five that are kept in words take hardly more registers than four. */
static int weigh_pack(const ms_task *task, int width, int staged) {
  bool slight = ms_keeps_words(task) && width * staged == MS_WORD_BYTES + 1 &&
                ms_accumulator_size(task) <= 2 * MS_WORD_BYTES && ms_scans_one_long_sequence(task);
  if (slight) return MS_WORD_BYTES;
  return width * (int)ms_clamp(staged, ms_accumulator_size(task), INT32_MAX);
}

/* Heavier packs get fewer and larger blocks. So do rows that only those hold in one strip. */
static ms_tuning choose_tuning(const ms_panel_draft *draft, const ms_variant *variant) {
  const ms_task *task = draft->task;
  int width = variant->width;
  int staged = ms_staged_bytes(task, draft->owners);
  int weight = weigh_pack(task, width, staged);
  const ms_tuning *overrides = &task->program->overrides;
  int most_light = ms_accumulator_unit(task) < 4 ? MOST_LIGHT_BYTES : MS_MOST_BYTES_IN_A_TOTAL;
  if (width * ms_accumulator_size(task) > most_light)
    return ms_tuning_for(&task->target, overrides, weight, MS_PANELS_OF_BYTES);
  ms_tuning usual = ms_tuning_for(&task->target, overrides, weight, MS_TILES_AS_PANELS);
  ms_tuning larger = ms_tuning_for(&task->target, overrides, 2 * weight, MS_TILES_AS_PANELS);
  int rows = draft->fewest_rows;
  int64_t strip_bytes = task->columns * staged * (rows + rows / 16);
  if (strip_bytes > larger.tile_bytes) return usual;
  int64_t warps = ms_divide_up(task->columns, (int64_t)width * MS_WARP);
  int most_crowded = task->emit == MS_EMIT_EACH ? MS_WORD_BYTES : middling_bytes(task);
  if (weight <= most_crowded && warps > larger.warps) {
    ms_tuning crowded = ms_tuning_for(&task->target, overrides, weight, MS_PANELS_OF_MANY_PACKS);
    if (warps <= crowded.warps) return crowded;
  }
  return strip_bytes > usual.tile_bytes ? larger : usual;
}

/* Each list needs a note for each pack of a row. Notes take room from rows, so larger totals get
 * only one for each thread, unless more would let the columns be one strip. */
static int choose_notes(const ms_task *task, const ms_variant *variant) {
  int64_t packs = ms_divide_up(task->columns, variant->width);
  bool joining = packs * MS_FEWEST_LISTS > variant->threads && packs <= variant->threads &&
                 !ms_rows_fill_sectors(task);
  int most = joining ? middling_bytes(task) : MOST_NOTED_BYTES;
  return variant->width * ms_accumulator_size(task) <= most ? MS_FEWEST_LISTS : 1;
}

/* As many as a thread has registers for. */
static int choose_sightings(const ms_task *task, const ms_variant *variant) {
  int64_t chunks = ms_divide_up(ms_slot_bytes(task, variant), MS_CHUNK_BYTES);
  if (chunks == 1) return MS_MOST_SIGHTINGS;
  return chunks <= 3 || variant->threads <= 4 * MS_WARP ? 4 : 2;
}

/* Four rows bring a pack in words back to the same place in a word. A reduction of two bytes at a
 * time needs more rows in flight. */
static int choose_unroll(const ms_task *task, const ms_variant *variant, int usual) {
  if (ms_accumulates_bytes(task) && ms_accumulator_size(task) > middling_bytes(task))
    return (int)ms_clamp(usual, 0, 1);
  if (task->program->overrides.unroll >= 0) return usual;
  bool scans = task->emit == MS_EMIT_EACH;
  if (ms_keeps_words(task)) return scans && variant->width > 1 ? 4 : (int)ms_clamp(usual, 1, 4);
  return !scans && variant->width == 2 && ms_bytes_read(task) == 1 ? 2 * usual : usual;
}

static void choose_block(ms_panel_draft *draft, ms_variant *variant) {
  const ms_task *task = draft->task;
  variant->width = ms_panel_width(task);
  variant->ragged = task->columns % variant->width != 0;
  ms_choose_panel_rows(draft, variant);
  ms_tuning tuning = draft->tuning = choose_tuning(draft, variant);
  variant->architecture = (uint8_t)tuning.architecture;
  variant->threads = MS_WARP * tuning.warps;
  variant->notes = choose_notes(task, variant);
  while (variant->threads > MS_WARP && ms_panel_notes_bytes(task, variant) > tuning.tile_bytes / 2)
    variant->threads -= MS_WARP;
  variant->sightings = choose_sightings(task, variant);
  variant->blocks = tuning.blocks;
  variant->unroll = choose_unroll(task, variant, tuning.unroll);
  variant->reads_around = tuning.reads_around;
}

/* Descending blocks never wait, and those that only load hardly. */
static bool gains_by_prefetching(const ms_panel_draft *draft, const ms_variant *variant) {
  return !draft->writes_directly && !variant->descends && draft->task->emit == MS_EMIT_EACH;
}

/* A result that is wider than the inputs would take most of a panel's room. Neighbouring threads
 * can write it side by side instead. Unless that leaves few sectors half written, warps overlap. */
static void unstage_wider_result(ms_panel_draft *draft, ms_variant *variant) {
  const ms_task *task = draft->task;
  int size = ms_largest_element(task);
  int64_t bytes = task->columns * size;
  bool some = bytes > MS_LINE_BYTES && task->columns <= MS_FEW_COLUMNS;
  bool aligned = bytes % (some ? MS_CHUNK_BYTES : MS_SECTOR_BYTES) == 0;
  bool overlapping = bytes > MOST_STAGED_ROW_BYTES && task->rows > MS_MOST_ONE_RUN_ROWS;
  if (task->emit != MS_EMIT_EACH || (size != 4 && size != 8) || !(aligned || overlapping) ||
      ms_type_align(task->program->definition.outputs[0]) != size)
    return;
  for (int i = 0; i < task->operand_count; i++) {
    if (draft->owners[i] != i || !ms_slot_is_output(task->operands[i].slot)) continue;
    draft->owners[i] = -1;
    draft->writes_directly = true;
    variant->warp_halo = aligned ? 0 : MS_SECTOR_BYTES / size;
  }
}

/* All that follows from the block and the strips. */
static void complete_plan(const ms_panel_draft *draft, ms_plan *plan) {
  const ms_task *task = draft->task;
  ms_frame *frame = &plan->frame;
  plan->variant.anchored =
      (!plan->variant.one_run || plan->variant.descends) && ms_task_anchors(task);
  int64_t rows = most_rows(draft, plan);
  int ahead_bytes = gains_by_prefetching(draft, &plan->variant) ? draft->tuning.ahead_bytes : 0;
  ms_choose_panel_movers(draft, ahead_bytes > 0, plan);
  bool whole = cut_bands(task, rows, plan);
  ms_cut_panel_runs(draft, whole, plan);
  frame->ahead = ahead_bytes / (frame->tile_rows * frame->tile_columns * ms_heavier_bytes(task));
  if (!whole && !plan->variant.descends) ms_chain_panels(task, &draft->tuning, plan);
}

static bool take_pipeline(ms_panel_draft draft, ms_plan *plan) {
  ms_plan piped = *plan;
  ms_pipe_panels(&draft, &piped);
  piped.variant.unroll = choose_unroll(draft.task, &piped.variant, draft.tuning.unroll);
  complete_plan(&draft, &piped);
  if (!ms_pipeline_works(draft.task, &piped)) return false;
  *plan = piped;
  return true;
}

void ms_plan_panels(const ms_task *task, ms_plan *plan) {
  ms_panel_draft draft = {.task = task};
  ms_share_stages(task, MS_STEADY | MS_LEVEL, draft.owners);
  unstage_wider_result(&draft, &plan->variant);
  choose_block(&draft, &plan->variant);
  ms_choose_panel_strips(&draft, plan);
  if (ms_suits_tall_tiles(task, plan) && ms_take_tall_tiles(draft, plan)) return;
  if (ms_suits_pipeline(&draft, &plan->variant) && take_pipeline(draft, plan)) return;
  complete_plan(&draft, plan);
}
