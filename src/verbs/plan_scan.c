/* The GPU's single-pass scan: which tiles there are, and how they learn of each other. Nothing
 * that bears on the order of applying the operator may depend on where the output lies. */
#include "verbs/plan.h"
#include "verbs/program.h"

#include <stdlib.h>

enum { SLOW_WINDOW_BYTES = 128 * 1024 /* for each multiprocessor */, MOST_UNCROWDED_BYTES = 9 };
enum { MOST_CHOSEN_BYTES = 5 /* if odd, so that a pack has 16 elements */ };
enum { MOST_CROWDED_HALVES_BYTES = 24 /* past which the usual blocks are fewer */ };
enum { MOST_ENDING_BYTES = 32 /* of totals, that suit MS_TILES_WITH_ENDS */ };
enum { FEW_WARPS = 4, FEWEST_BANDS = 4, FEWEST_FULL_BANDS = 16 /* of a sequence with chains */ };
enum { MOST_HELD_ROW_BYTES = 64, INSTRUCTIONS_FOR_A_WORD = 7 /* in a light program */ };

/* Holding tiles in registers (kernels/holding.cuh) leaves room for few warps, and adds a turn at
 * the end. So it pays only where memory sets the pace, and blocks take several tiles each. */
static bool suits_holding(const ms_task *task, int width) {
  const ms_program_definition *definition = &task->program->definition;
  int size = ms_accumulator_size(task);
  int moved = ms_heavier_bytes(task);
  int most = MOST_HELD_ROW_BYTES / width;
  bool fits = task->columns == width && size <= most && moved <= most;
  bool of_words = ms_accumulator_unit(task) >= MS_WORD_BYTES && ms_stored_size(task) == size;
  bool lone_scalar = width == 1 && ms_type_align(definition->accumulator) == size;
  bool light = !ms_task_is_segmented(task) && (of_words || lone_scalar) &&
               definition->cost <= INSTRUCTIONS_FOR_A_WORD * ms_clamp(moved, 0, size) / 4;
  return task->emit == MS_EMIT_EACH && fits && light;
}

/* The staged inputs' part of a tile must fit in the registers that its block can spare. Returns
 * whether there is any such part. */
static bool tune_for_holding(const ms_task *task, int total_bytes, ms_tuning *tuning) {
  int owners[MS_SLOT_COUNT];
  ms_share_stages(task, MS_STEADY, owners);
  int held = 0;
  for (int i = 0; i < task->operand_count && ms_slot_is_read(task->operands[i].slot); i++)
    if (owners[i] == i) held += task->operands[i].region.element_size;
  if (!held) return false;
  *tuning = ms_tuning_for(&task->target, &task->program->overrides, total_bytes, MS_TILES_HELD);
  int64_t most = (int64_t)ms_spare_register_bytes(tuning) * ms_staged_bytes(task, owners) / held;
  if (most < tuning->tile_bytes) tuning->tile_bytes = (int)most;
  return true;
}

/* Whether a pack of such narrow parts needs more registers than a thread of the usual blocks has.
 * Tests for the starts of sequences take some too, and so does choosing between elements. */
static bool crowds_registers(const ms_task *task, const ms_variant *variant, int total_bytes) {
  bool tests = variant->batched && task->emit == MS_EMIT_EACH;
  bool chooses = task->program->definition.operator_compares && variant->width == 1;
  int most = tests && chooses && total_bytes % 2 ? MOST_CHOSEN_BYTES : MOST_UNCROWDED_BYTES - tests;
  if (ms_accumulates_bytes(task)) return total_bytes > most;
  return tests && ms_accumulator_unit(task) == 2 && total_bytes > MS_CHUNK_BYTES &&
         total_bytes <= MOST_CROWDED_HALVES_BYTES;
}

static ms_tuning choose_tuning(const ms_task *task, ms_variant *variant) {
  const ms_tuning *overrides = &task->program->overrides;
  int bytes = variant->width * ms_accumulator_size(task);
  ms_tiling tiling = task->columns > variant->width ? MS_TILES_WITH_COLUMNS : MS_TILES_ALONG_ROWS;
  if (crowds_registers(task, variant, bytes)) tiling = MS_TILES_OF_BYTES;
  bool ends = task->emit == MS_EMIT_LAST && variant->batched && bytes <= MOST_ENDING_BYTES;
  if (ends && tiling == MS_TILES_ALONG_ROWS) tiling = MS_TILES_WITH_ENDS;
  if (task->emit == MS_EMIT_SEGMENTS) bytes += (int)sizeof(int64_t); /* their count */
  ms_tuning tuning = ms_tuning_for(&task->target, overrides, bytes, tiling);
  variant->holds = tuning.hold_bytes &&
                   task->length * variant->width * ms_heavier_bytes(task) >= tuning.hold_bytes &&
                   suits_holding(task, variant->width) && tune_for_holding(task, bytes, &tuning);
  if (variant->holds) return tuning;
  /* A reduction's tiles hardly wait, so they need neither prefetching nor holding back. */
  if (task->emit == MS_EMIT_LAST || task->emit == MS_EMIT_NONE)
    tuning.ahead_bytes = tuning.window_bytes = 0;
  if (task->emit == MS_EMIT_KEPT) tuning.ahead_bytes /= 2; /* its results may be far wider */
  return tuning;
}

/* Tiles of whole sequences need nothing from each other, which is worth a few unused rows. They
 * start at multiples of 16 rows, to stay aligned. But a warp that is not full is slow with bytes,
 * and with several columns to a thread. */
static int64_t rows_of_whole_sequences(const ms_task *task, int64_t tile_rows) {
  int64_t step = task->length * 16 / ms_widest_unit((uint64_t)task->length);
  int64_t rows = tile_rows / step * step;
  bool bytes = ms_accumulates_bytes(task) && task->emit == MS_EMIT_EACH;
  bool narrow = task->columns > 1 && ms_rows_are_narrow(task);
  return rows >= (bytes || narrow ? tile_rows : tile_rows - tile_rows / 8) ? rows : 0;
}

/* A warp that is not full is slow with many bytes, and a block of so few then waits for it. */
static bool needs_full_tiles(const ms_task *task, const ms_variant *variant) {
  bool many = task->emit == MS_EMIT_EACH ? ms_accumulates_bytes(task)
                                         : task->columns > 1 && ms_bytes_read(task) < MS_WORD_BYTES;
  return many && task->columns == variant->width && variant->row_warps <= FEW_WARPS;
}

/* Each sequence must fill several tiles, and start as aligned as the first where that matters. */
static bool can_interleave(const ms_task *task, const ms_plan *plan) {
  int64_t fewest = needs_full_tiles(task, &plan->variant) ? FEWEST_FULL_BANDS : FEWEST_BANDS;
  return plan->variant.batched && task->length >= fewest * plan->variant.tile_rows &&
         (plan->variant.tile_columns != task->columns || task->length * task->columns % 16 == 0);
}

/* Makes them nearly equal in height. */
static void level_bands(const ms_task *task, ms_plan *plan) {
  int64_t rows = ms_round_up(ms_divide_up(task->length, plan->frame.bands), MS_WARP);
  ms_plan_sequences(task, rows, plan);
}

/* The layout of `Board` in kernels/lookback.cuh. */
static int64_t board_slots(const ms_plan *plan) {
  int64_t slots = plan->frame.bands + 2 * (plan->frame.bands / MS_GROUP_TILES);
  return plan->frame.chains.value * plan->variant.column_warps * slots;
}

/* Threads that load for themselves take long enough to fall into step, like wide totals. */
static int64_t choose_window_bytes(const ms_task *task, const ms_tuning *tuning,
                                   const ms_plan *plan) {
  if (plan->variant.relayed || plan->variant.holds) return 0;
  if (tuning->window_bytes) return tuning->window_bytes;
  bool slow = plan->frame.strips.value == 1 && !(plan->variant.access[0].flags & MS_BULK);
  return slow && tuning->ahead_bytes ? (int64_t)SLOW_WINDOW_BYTES * task->target.processors : 0;
}

/* One tile has the same variant as a chain of them, so that a new length compiles nothing. */
static void chain_tiles(const ms_task *task, const ms_tuning *tuning, bool chained,
                        int64_t tile_bytes, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  variant->holds &= chained && variant->row_warps > 2;
  variant->relayed = chained && !variant->holds && plan->frame.chains.value >= tuning->relay_chains;
  int64_t window_bytes = choose_window_bytes(task, tuning, plan);
  variant->windowed = window_bytes > 0;
  if (!chained) return;
  plan->frame.window = ms_divide_up(window_bytes, tile_bytes);
  ms_plan_board(task, board_slots(plan), plan);
  if (!variant->relayed) ms_plan_pace(task, tuning, plan);
  if (variant->holds) /* registers run out before shared memory does */
    plan->blocks = ms_clamp(plan->blocks, 1, (int64_t)variant->blocks * task->target.processors);
}

/* Prefetching a stepped view brings its gaps along. */
static int64_t spread(const ms_task *task, const ms_variant *variant) {
  const ms_operand *input = &task->operands[0];
  if (!(variant->access[0].flags & MS_PREFETCH_SPAN) || input->column_rank) return 1;
  return ms_divide_up(llabs(input->steps[0].stride), input->region.element_size);
}

/* A scan's one result, if it has a stage of its own, is stored at once while the block goes on. */
static void let_result_linger(const ms_task *task, ms_variant *variant) {
  variant->lingers = task->emit == MS_EMIT_EACH && variant->row_warps > 1 &&
                     variant->stage_bytes > variant->read_stage_bytes;
  if (variant->lingers) variant->batch_bytes = variant->stage_bytes;
}

void ms_plan_scan(const ms_task *task, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  /* A few columns are one thread's, so that their tile is one piece of memory. */
  variant->width = ms_rows_are_narrow(task) ? (int)task->columns : ms_usual_width(task);
  ms_tuning tuning = choose_tuning(task, variant);
  ms_shape_tile(task, tuning, variant);
  let_result_linger(task, variant);
  variant->blocks = tuning.blocks;
  variant->unroll = tuning.unroll;
  variant->anchored = ms_task_anchors(task);

  int64_t whole = variant->batched ? rows_of_whole_sequences(task, variant->tile_rows) : 0;
  ms_plan_grid(task, whole ? whole : variant->tile_rows, variant->tile_columns, plan);
  if (can_interleave(task, plan)) ms_plan_sequences(task, plan->frame.tile_rows, plan);
  bool level = (variant->has_columns || variant->interleaved) && !needs_full_tiles(task, variant);
  if (level && plan->frame.bands > 1 && !variant->batched) level_bands(task, plan);
  variant->starts_short = ms_may_start_short(task) && !whole && !variant->interleaved;
  if (variant->starts_short) plan->frame.shortfall = ms_shortfall(task);
  plan->frame.tiles = plan->blocks;
  int64_t elements = (int64_t)variant->tile_rows * variant->tile_columns;
  /* L2 must keep what is prefetched while the results between pass through it. */
  plan->frame.ahead =
      tuning.ahead_bytes / (elements * ms_heavier_bytes(task) * spread(task, variant));
  chain_tiles(task, &tuning, !whole && plan->frame.bands > 1, elements * ms_bytes_read(task), plan);
}
