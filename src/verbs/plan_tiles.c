/* The shape of a GPU's tile, and its place in shared memory. kernels/tile.cuh says how it lies.
 *
 * A tile's shape comes from element sizes and extents, and from which inputs are broadcast. Other
 * strides and alignment decide only how it is moved, so they cannot change the order in which a
 * scan applies its operator. */
#include "verbs/plan.h"
#include "verbs/program.h"

enum {
  LONGEST_RUN = 256,
  MOST_PACK_BYTES = 192,
  MOST_ROOMY_ROW_BYTES = 64,
  SWIZZLED_ROW_BYTES = 64,
  UNSTAGED_RUN = 4,
  MAP_TILE_BYTES = 24 * 1024,
  SLACK_BYTES = 128 /* after each stage: room to shift, which keeps the next one aligned */
};

/* Strips are made equal, so that the last is not nearly empty. */
static void choose_warps(const ms_task *task, const ms_tuning *tuning, ms_variant *variant) {
  int64_t packs = ms_divide_up(task->columns, variant->width);
  int64_t most =
      ms_clamp(tuning->strip_bytes / (variant->width * ms_largest_element(task)), 1, tuning->warps);
  variant->column_warps = (int)ms_divide_up(packs, ms_divide_up(packs, most));
  variant->row_warps = tuning->warps / variant->column_warps;
  variant->threads = MS_WARP * variant->row_warps * variant->column_warps;
  variant->tile_columns = variant->column_warps * variant->width;
}

/* The sizes that a pack should make whole chunks of, or-ed together. Packs that suited a scan's
 * narrowest operand would leave the runs of its widest in the same few banks. */
static uint64_t packed_sizes(const ms_task *task, int width) {
  if (task->emit == MS_EMIT_EACH) return (uint64_t)ms_largest_element(task) * width;
  uint64_t sizes = 0;
  for (int i = 0; i < task->operand_count; i++)
    if (ms_operand_moves(task, &task->operands[i]))
      sizes |= (uint64_t)task->operands[i].region.element_size * width;
  return sizes;
}

/* The rows that a thread reads at once: enough for 16-byte accesses, if registers allow. */
static int choose_pack(const ms_task *task, const ms_variant *variant) {
  if (variant->column_warps > 1) return 1;
  uint64_t sizes = packed_sizes(task, variant->width);
  int pack = 16 / ms_widest_unit(sizes);
  int bytes = ms_bytes_read(task) > ms_largest_element(task) ? ms_bytes_read(task)
                                                             : ms_largest_element(task);
  while (pack > 1 && (pack * variant->width * bytes > MOST_PACK_BYTES ||
                      pack * variant->width * ms_accumulator_size(task) > 2 * MOST_PACK_BYTES))
    pack /= 2;
  /* Blocks for accumulators of bytes have the registers to reach whole words, as do all that keep
   * words. */
  bool roomy =
      ms_keeps_words(task) || (ms_accumulates_bytes(task) && variant->threads <= 4 * MS_WARP);
  if (roomy && sizes % 2 && pack < 4 && variant->width * bytes <= MOST_ROOMY_ROW_BYTES &&
      variant->width * ms_accumulator_size(task) <= MOST_ROOMY_ROW_BYTES)
    return 4;
  return pack;
}

/* At least the size of `Notes` in kernels/tile_scan.cuh. */
static int notes_bytes(const ms_task *task, const ms_variant *variant) {
  int total = (int)ms_round_up((int64_t)variant->width * ms_accumulator_size(task), 8) + 8;
  if (task->emit == MS_EMIT_SEGMENTS) total += 8;
  return 16 + (variant->row_warps + 4) * variant->column_warps * total;
}

void ms_share_stages(const ms_task *task, int repeats, int *owners) {
  uint32_t lent = 0;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    owners[i] = ms_operand_moves(task, operand) && !(operand->repeats & repeats) ? i : -1;
    if (owners[i] < 0 || ms_slot_is_read(operand->slot)) continue;
    for (int j = 0; j < i && owners[i] == i && task->operands[j].slot < MS_SLOT_KEYS; j++) {
      if (owners[j] != j || lent >> j & 1 || task->operands[j].repeats & MS_LEVEL) continue;
      if (task->operands[j].region.element_size != operand->region.element_size) continue;
      owners[i] = j;
      lent |= 1U << j;
    }
  }
}

/* See kernels/swizzle.cuh. It pays where tiles are held, which needs bulk copies to be quick. */
static bool is_swizzled(const ms_variant *variant, int run, int row_bytes) {
  return variant->holds && variant->pack == 1 && row_bytes == SWIZZLED_ROW_BYTES && run % 2;
}

/* Runs that are an odd multiple of 16 bytes apart fall in different banks. An odd multiple of 32
 * doubles the cost of reaching them, which is less than what bulk copies save: they cannot pad. */
static bool is_padded(const ms_variant *variant, int run, int row_bytes) {
  if (ms_sifts(variant->emit)) return false; /* a sieve finds any row by its number */
  bool bulk = variant->architecture >= 90 && variant->column_warps == 1;
  return run * row_bytes % (bulk ? 64 : 32) == 0 && !is_swizzled(variant, run, row_bytes);
}

/* An input that is the same in every column has only one of them in its stage. */
static int staged_row_bytes(const ms_operand *operand, const ms_variant *variant) {
  return (operand->repeats & MS_LEVEL ? 1 : variant->tile_columns) * operand->region.element_size;
}

static void place_stages(const ms_task *task, const int *owners, int run, ms_variant *variant) {
  variant->run = run;
  variant->tile_rows = MS_WARP * variant->row_warps * run;
  variant->stage_bytes = 0;
  for (int i = 0; i < task->operand_count; i++) {
    if (!owners || owners[i] < 0) continue;
    ms_access *access = &variant->access[i];
    int row_bytes = staged_row_bytes(&task->operands[i], variant);
    access->padding = is_padded(variant, run, row_bytes) ? 16 : 0;
    access->stage = owners[i] == i ? variant->stage_bytes : variant->access[owners[i]].stage;
    if (owners[i] == i)
      variant->stage_bytes +=
          MS_WARP * variant->row_warps * (run * row_bytes + access->padding) + SLACK_BYTES;
    if (ms_slot_is_read(task->operands[i].slot)) variant->read_stage_bytes = variant->stage_bytes;
  }
  if (ms_sifts(task->emit)) ms_place_sieves(task, owners, variant);
  variant->shared_bytes = variant->stage_bytes + notes_bytes(task, variant);
}

int ms_staged_bytes(const ms_task *task, const int *owners) {
  int bytes = 0;
  for (int i = 0; i < task->operand_count; i++)
    if (owners[i] == i) bytes += task->operands[i].region.element_size;
  return bytes;
}

static void choose_sifted_run(const ms_task *task, const int *owners, int budget,
                              ms_variant *variant) {
  budget -= notes_bytes(task, variant) + task->operand_count * SLACK_BYTES;
  place_stages(task, owners, ms_choose_sieve(task, owners, budget, variant), variant);
}

/* The longest run that fits, or one pack less if that spreads better without padding. */
static void choose_run(const ms_task *task, const int *owners, int budget, ms_variant *variant) {
  int bytes = 0;
  for (int i = 0; i < task->operand_count; i++)
    if (owners[i] == i) bytes += staged_row_bytes(&task->operands[i], variant);
  if (!bytes) bytes = MS_WORD_BYTES * variant->tile_columns;
  int pack = variant->pack;
  int64_t packs = budget / (MS_WARP * variant->row_warps * pack * bytes);
  int run = pack * (int)ms_clamp(packs, 1, LONGEST_RUN / pack);
  for (place_stages(task, owners, run, variant); run > pack && variant->shared_bytes > budget;)
    place_stages(task, owners, run -= pack, variant);
  int row_bytes = variant->tile_columns * ms_largest_element(task);
  int shorter_bytes = (run - pack) * row_bytes;
  int crowding = pack * row_bytes % 8 == MS_WORD_BYTES ? 16 : 32; /* words conflict sooner */
  if (run > 2 * pack && run * row_bytes % crowding == 0 &&
      !is_padded(variant, run - pack, row_bytes) &&
      __builtin_ctz(shorter_bytes) < __builtin_ctz(run * row_bytes))
    place_stages(task, owners, run - pack, variant);
}

static void mark_swizzled(const ms_task *task, const int *owners, ms_variant *variant) {
  for (int i = 0; i < task->operand_count; i++) {
    int row_bytes = staged_row_bytes(&task->operands[i], variant);
    if (owners[i] >= 0 && is_swizzled(variant, variant->run, row_bytes))
      variant->access[i].flags |= MS_SWIZZLED;
  }
}

/* Elements too large for shared memory get fewer warps, and in the end are not staged at all. */
void ms_shape_tile(const ms_task *task, ms_tuning tuning, ms_variant *variant) {
  int owners[MS_SLOT_COUNT] = {0};
  ms_share_stages(task, MS_STEADY, owners);
  variant->architecture = (uint8_t)tuning.architecture;
  variant->batch_bytes = tuning.batch_bytes;
  variant->pending_batches = tuning.pending_batches;
  for (; tuning.warps; tuning.warps /= 2) {
    choose_warps(task, &tuning, variant);
    variant->pack = choose_pack(task, variant);
    if (ms_sifts(task->emit))
      choose_sifted_run(task, owners, tuning.tile_bytes, variant);
    else
      choose_run(task, owners, tuning.tile_bytes, variant);
    if (variant->shared_bytes <= task->target.shared_bytes / (tuning.warps > 1 ? 2 : 1) ||
        variant->shared_bytes <= tuning.tile_bytes) {
      ms_choose_movers(task, owners, &tuning, variant);
      mark_swizzled(task, owners, variant);
      return;
    }
  }
  variant->pack = 1;
  variant->turn_rows = ms_sifts(task->emit) ? MS_WARP : 0;
  place_stages(task, NULL, variant->turn_rows ? 1 : UNSTAGED_RUN, variant);
}

void ms_plan_map_staged(const ms_task *task, ms_plan *plan) {
  ms_tuning tuning =
      ms_tuning_for(&task->target, &task->program->overrides, 0, MS_TILES_ALONG_ROWS);
  tuning.warps = (int)ms_clamp(tuning.warps, 1, 4);
  tuning.tile_bytes = (int)ms_clamp(tuning.tile_bytes, 1, MAP_TILE_BYTES);
  tuning.ahead_bytes = 0;
  plan->variant.width = 1;
  ms_shape_tile(task, tuning, &plan->variant);
  ms_plan_grid(task, plan->variant.tile_rows, 1, plan);
}
