/* The block that takes a panel: its warps, its share of a multiprocessor, and its loops. */
#include "verbs/plan_panels.h"
#include "verbs/program.h"

enum { MOST_LIGHT_BYTES = 32, MOST_NOTED_BYTES = 8 };
enum { MIDDLING_SCAN_BYTES = 12, MIDDLING_REDUCTION_BYTES = 16 };
enum { VERY_FEW_ROWS = 16, VERY_FEW_COLUMNS = 4 };
enum { SHARE_OF_NOTES = 16 /* one part of a panel in so many, about */ };
enum { MOST_BYTES_IN_THREE_BLOCKS = 55 /* past which they would spill */ };

/* The most in a pack whose threads have registers and time to spare. */
static int middling_bytes(const ms_task *task) {
  return task->emit == MS_EMIT_EACH ? MIDDLING_SCAN_BYTES : MIDDLING_REDUCTION_BYTES;
}

/* Of a pack, in bytes. Five that are kept in words take hardly more registers than four, nor do two
 * halves that are scanned as floats, unless anchored. */
static int weigh_pack(const ms_task *task, int width, int staged) {
  bool slight = ms_keeps_words(task) && width * staged == MS_WORD_BYTES + 1 &&
                ms_accumulator_size(task) <= 2 * MS_WORD_BYTES && ms_scans_one_long_sequence(task);
  bool halves = width == 2 && staged == 2 && ms_accumulator_size(task) == MS_WORD_BYTES &&
                task->emit == MS_EMIT_EACH && !task->program->rounds_floats;
  if (slight || halves) return MS_WORD_BYTES;
  return width * (int)ms_clamp(staged, ms_accumulator_size(task), INT32_MAX);
}

static ms_tuning tuning_for(const ms_task *task, int weight, ms_tiling tiling) {
  return ms_tuning_for(&task->target, &task->program->overrides, weight, tiling);
}

/* About how many whole sequences of so many columns a multiprocessor has room for. */
static int64_t sequences_held(const ms_task *task, int64_t columns, ms_tuning tuning) {
  int64_t bytes = task->length * columns * ms_bytes_read(task);
  return (tuning.tile_bytes - tuning.tile_bytes / SHARE_OF_NOTES) / bytes * tuning.blocks;
}

static ms_tuning split_blocks(const ms_task *task, ms_tuning tuning, int warps) {
  return ms_tuning_with_warps(&task->target, tuning, warps, tuning.warps * tuning.blocks);
}

/* Few warps fit, and those of one block all load or all walk, so a reduction gains by more blocks.
 * Whole sequences need no registers for looking back, which leaves some for a third block. */
static ms_tuning tune_for_many_bytes(const ms_task *task, int weight) {
  ms_tuning usual = tuning_for(task, weight, MS_PANELS_OF_BYTES);
  if (task->emit != MS_EMIT_LAST) return usual;
  if (task->columns == 1 && task->length <= VERY_FEW_ROWS) return split_blocks(task, usual, 1);
  if (task->columns <= VERY_FEW_COLUMNS && !sequences_held(task, task->columns, usual))
    return split_blocks(task, usual, usual.warps < 2 ? 1 : 2);
  if (weight > MOST_BYTES_IN_THREE_BLOCKS) return usual;
  ms_tuning more = tuning_for(task, weight, MS_PANELS_OF_SHORT_SEQUENCES);
  int64_t columns = task->length <= MS_WARP ? 1 : task->columns; /* short ones can take strips */
  bool roomy = 5 * sequences_held(task, columns, more) > 4 * sequences_held(task, columns, usual);
  return roomy ? more : usual;
}

/* Not if a reduction's sequence would then no longer fit in one. */
static bool suits_smaller_panels(const ms_task *task, int width, int weight, ms_tuning usual) {
  if (task->emit != MS_EMIT_LAST)
    return weight == 1 && ms_scans_batch(task) && ms_compares_bytes(task);
  int64_t most_packs = weight <= MS_WORD_BYTES ? 2 * MS_WARP : MS_WARP;
  if (weight > MIDDLING_REDUCTION_BYTES || task->columns > most_packs * width) return false;
  return !sequences_held(task, task->columns, usual) ||
         sequences_held(task, task->columns, tuning_for(task, weight, MS_PANELS_OF_FEW_PACKS));
}

/* Heavier packs get fewer and larger blocks. So do rows that only those hold in one strip. */
static ms_tuning choose_tuning(const ms_panel_draft *draft, const ms_variant *variant) {
  const ms_task *task = draft->task;
  int width = variant->width;
  int staged = ms_staged_bytes(task, draft->owners);
  int weight = weigh_pack(task, width, staged);
  int most_light = ms_accumulator_unit(task) < 4 ? MOST_LIGHT_BYTES : MS_MOST_BYTES_IN_A_TOTAL;
  if (width * ms_accumulator_size(task) > most_light) return tune_for_many_bytes(task, weight);
  ms_tuning usual = tuning_for(task, weight, MS_TILES_AS_PANELS);
  if (suits_smaller_panels(task, width, weight, usual))
    return tuning_for(task, weight, MS_PANELS_OF_FEW_PACKS);
  ms_tuning larger = tuning_for(task, 2 * weight, MS_TILES_AS_PANELS);
  int rows = draft->fewest_rows;
  int64_t strip_bytes = task->columns * staged * (rows + rows / 16);
  if (strip_bytes > larger.tile_bytes) return usual;
  int64_t warps = ms_divide_up(task->columns, (int64_t)width * MS_WARP);
  int most_crowded = task->emit == MS_EMIT_EACH ? MS_WORD_BYTES : middling_bytes(task);
  if (weight <= most_crowded && warps > larger.warps) {
    ms_tuning crowded = tuning_for(task, weight, MS_PANELS_OF_MANY_PACKS);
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
 * time needs more rows in flight, as does one that widens four. */
int ms_panel_unroll(const ms_task *task, const ms_variant *variant, int usual) {
  if (ms_accumulates_bytes(task) && ms_accumulator_size(task) > middling_bytes(task))
    return (int)ms_clamp(usual, 0, 1);
  if (task->program->overrides.unroll >= 0) return usual;
  bool scans = task->emit == MS_EMIT_EACH;
  if (ms_keeps_words(task)) return scans && variant->width > 1 ? 4 : (int)ms_clamp(usual, 1, 4);
  bool light = variant->width == 2 || (variant->width == 4 && ms_accumulator_size(task) > 4);
  return !scans && light && ms_bytes_read(task) == 1 ? 8 : usual;
}

/* Where a row takes most of the warps, those left idle would load the schedulers unevenly. */
static ms_tuning drop_idle_warps(const ms_task *task, const ms_variant *variant, ms_tuning tuning) {
  int64_t warps = ms_overlapping_warps(task, variant);
  bool gains =
      variant->warp_halo && warps < tuning.warps && 2 * warps > tuning.warps && warps % 2 == 0;
  if (gains) tuning.warps = (int)warps;
  return tuning;
}

void ms_choose_panel_block(ms_panel_draft *draft, ms_variant *variant) {
  const ms_task *task = draft->task;
  variant->width = ms_panel_width(task);
  variant->ragged = task->columns % variant->width != 0;
  ms_choose_panel_rows(draft, variant);
  ms_tuning tuning = draft->tuning = drop_idle_warps(task, variant, choose_tuning(draft, variant));
  variant->architecture = (uint8_t)tuning.architecture;
  variant->threads = MS_WARP * tuning.warps;
  variant->notes = choose_notes(task, variant);
  while (variant->threads > MS_WARP && ms_panel_notes_bytes(task, variant) > tuning.tile_bytes / 2)
    variant->threads -= MS_WARP;
  variant->sightings = choose_sightings(task, variant);
  variant->blocks = tuning.blocks;
  variant->unroll = ms_panel_unroll(task, variant, tuning.unroll);
  variant->reads_around = tuning.reads_around;
}
