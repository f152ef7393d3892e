/* The GPU's scan of short sequences, several to a tile. kernels/short.cu says how it runs. Nothing
 * that bears on the order of applying the operator may depend on alignment, or on the output. */
#include "verbs/plan_short.h"

#include "verbs/program.h"

#include <stdlib.h>

enum { THREADS = 128, TILE_BYTES = 24 * 1024, MOST_LIGHT_BYTES = 48, MOST_ELEMENT_BYTES = 64 };
enum { LEAST_ROOMY_BYTES = 8 * TILE_BYTES /* of shared memory, for larger tiles */ };
enum { UNROLL = 4, MOST_UNROLLED_BYTES = 32 /* of a pack's results */ };
enum { MOST_SCANNED_LENGTH = 128, MOST_LENGTH_IN_PACKS = 1700, MOST_CONFLICTING_LENGTH = 8 };
enum { FEWEST_BUSY_THREADS = 28, FEWEST_THREADS_FOR_BYTES = 40 };
enum { FEWEST_THREADS_TAKING_APART = 10 /* for bytes that two walks would have to take apart */ };
enum { FEWEST_STRIP_COLUMNS = 16 };
enum { ENOUGH_BUSY_THREADS = 96 /* past which smaller tiles go faster */ };

static bool is_reduction(const ms_task *task) { return task->emit == MS_EMIT_LAST; }

/* A few rows of very many bytes would leave most of a tile's threads idle. Longer ones must not
 * come to fit, since panels take them faster. */
static int tile_bytes(const ms_task *task) {
  int size = ms_accumulator_size(task);
  bool heavy = is_reduction(task) && ms_accumulates_bytes(task) && size > MOST_LIGHT_BYTES &&
               task->length * size <= ms_most_uncut_bytes(task);
  return heavy && task->target.shared_bytes >= LEAST_ROOMY_BYTES ? 2 * TILE_BYTES : TILE_BYTES;
}

static bool is_staged(const ms_task *task, const ms_operand *operand) {
  return ms_slot_is_output(operand->slot) || (ms_operand_moves(task, operand) && !operand->repeats);
}

/* 1 if each tile of it is one piece of memory, -1 if so with rows backwards, or else 0. */
static int flat_direction(const ms_task *task, const ms_operand *operand) {
  int64_t size = operand->region.element_size;
  int skipped = is_reduction(task) && ms_slot_is_output(operand->slot); /* the step along one */
  if (operand->column_rank > 1) return 0;
  if (operand->column_rank && operand->steps[operand->row_rank].stride != size) return 0;
  if (skipped && task->rows == task->length) return 1;
  if (operand->row_rank != skipped + 1) return 0;
  if (skipped && operand->steps[0].extent.value != task->length) return 0;
  int64_t stride = operand->steps[skipped].stride;
  return llabs(stride) != task->columns * size ? 0 : (int)(stride / llabs(stride));
}

/* The largest of those that are staged, or NULL. */
static const ms_operand *main_input(const ms_task *task) {
  const ms_operand *largest = NULL;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (ms_slot_is_read(operand->slot) && is_staged(task, operand) &&
        (!largest || operand->region.element_size > largest->region.element_size))
      largest = operand;
  }
  return largest;
}

/* Whether a scan's result could take over the main input's stage, if it lay alike. */
static bool may_share_stage(const ms_task *task) {
  return !is_reduction(task) && main_input(task)->region.element_size ==
                                    ms_type_size(task->program->definition.outputs[0]);
}

/* Over all its sequences. */
static int64_t columns_in_a_tile(const ms_task *task, bool sharing) {
  int64_t room = tile_bytes(task);
  int64_t bytes = 0;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    int64_t size = operand->region.element_size;
    if (!is_staged(task, operand) || (sharing && ms_slot_is_output(operand->slot))) continue;
    if (size > MOST_ELEMENT_BYTES) return 0;
    room -= MS_STAGE_SLACK * size;
    bytes += size * (ms_operand_moves(task, operand) ? task->length : 1);
  }
  return room > 0 && bytes ? room / bytes : 0;
}

static int64_t sequences_in_a_tile(const ms_task *task, bool sharing) {
  return columns_in_a_tile(task, sharing) / task->columns;
}

/* The columns that the gap after each row of a strip may take. */
static int64_t gap_columns(const ms_task *task) {
  int smallest = MOST_ELEMENT_BYTES;
  for (int i = 0; i < task->operand_count && ms_slot_is_read(task->operands[i].slot); i++)
    if (is_staged(task, &task->operands[i]))
      smallest = (int)ms_clamp(task->operands[i].region.element_size, 1, smallest);
  return ms_divide_up((int64_t)2 * MS_CHUNK_BYTES, smallest);
}

/* It is whole packs of any width. */
static int64_t widest_strip(const ms_task *task) {
  int64_t columns = columns_in_a_tile(task, false) - gap_columns(task);
  return ms_clamp(columns / MS_WORD_BYTES, 1, INT32_MAX) * MS_WORD_BYTES;
}

static int64_t count_busy(const ms_task *task, ms_short_cut cut, bool sharing) {
  return sequences_in_a_tile(task, sharing) * task->columns / cut.width;
}

/* Each takes an access, so conflicts cost more than the other kernels would, unless those would
 * have a start to test for beside every comparison. */
static bool suits_lone_bytes(const ms_task *task, ms_short_cut cut) {
  bool dear = ms_compares_bytes(task) && task->length <= MOST_CONFLICTING_LENGTH;
  return cut.turns <= 1 + dear && count_busy(task, cut, false) >= FEWEST_THREADS_FOR_BYTES;
}

/* A scan cannot cut its sequences, so a tile must hold enough, and they must lie well. Parts of
 * words take more accesses for the same bytes, so each can afford fewer turns. */
static bool suits_scan(const ms_task *task, ms_short_cut cut) {
  bool costly = ms_cut_items(cut) > 1 && ms_takes_bytes_apart(task, main_input(task));
  if (cut.pack == 1 && !costly && task->length > MOST_SCANNED_LENGTH) return false;
  int unit = ms_widest_unit((uint64_t)ms_cut_items(cut) * ms_largest_element(task));
  if (unit == 1) return suits_lone_bytes(task, cut);
  int64_t busy = count_busy(task, cut, may_share_stage(task));
  return cut.turns <= ms_clamp(unit + 1, MS_FEW_TURNS, MS_TOLERABLE_TURNS) &&
         busy >= (costly ? FEWEST_THREADS_TAKING_APART : FEWEST_BUSY_THREADS);
}

/* Floats are added in order, so only a few. And a small array is sooner done by more threads. */
static bool is_short_enough_to_scan(const ms_task *task) {
  return task->length <= MOST_SCANNED_LENGTH ||
         (task->length <= MOST_LENGTH_IN_PACKS && !task->program->rounds_floats &&
          !ms_suits_small(task));
}

bool ms_suits_short(const ms_task *task) {
  bool scan = task->emit == MS_EMIT_EACH && is_short_enough_to_scan(task);
  if (!(scan || is_reduction(task)) || task->length < 2 || task->rows == task->length ||
      ms_accumulator_size(task) > MOST_ELEMENT_BYTES ||
      ms_largest_element(task) > MOST_ELEMENT_BYTES || !sequences_in_a_tile(task, false))
    return false;
  const ms_operand *input = main_input(task);
  return input && flat_direction(task, input) &&
         (!scan || suits_scan(task, ms_cut_short_sequences(task, input, false)));
}

bool ms_fits_short_strips(const ms_task *task) {
  const ms_operand *input = main_input(task);
  return !task->empty && input && flat_direction(task, input) &&
         ms_accumulator_size(task) <= MOST_ELEMENT_BYTES && !sequences_in_a_tile(task, false) &&
         widest_strip(task) >= FEWEST_STRIP_COLUMNS;
}

/* Whether its pack that starts at this row is aligned in its stage. */
static bool starts_aligned(const ms_task *task, const ms_operand *operand, ms_short_cut cut,
                           int row) {
  if (task->columns % cut.width) return false;
  int direction = flat_direction(task, operand);
  int pack = ms_operand_moves(task, operand) ? cut.pack : 1;
  if (!direction) return pack == 1 || !cut.ragged; /* each tile then starts its stage */
  int64_t size = operand->region.element_size;
  int lowest = direction > 0 ? row : -(row + pack - 1); /* backwards, its last row lies first */
  uintptr_t address =
      (uintptr_t)operand->region.data + (uintptr_t)(pack > 1 ? lowest * size * cut.width : 0);
  return address % ms_widest_unit((uint64_t)size * pack * cut.width) == 0;
}

static int find_phase(const ms_task *task, ms_short_cut cut) {
  int row = cut.ragged ? cut.pack - 1 : 0;
  while (row && !starts_aligned(task, main_input(task), cut, row)) row--;
  return row;
}

/* A strip's rows each move by themselves, and so in any order. */
static void choose_mover(const ms_task *task, const ms_operand *operand, bool gapped,
                         ms_access *access) {
  uint64_t size = (uint64_t)operand->region.element_size;
  int direction = flat_direction(task, operand);
  access->unit = (uint8_t)ms_widest_unit(size | ms_alignment_bits(operand, -1));
  access->flags |=
      MS_STAGED | (direction ? MS_FLAT : 0) | (direction < 0 && !gapped ? MS_MIRRORED : 0);
}

/* Whether each element would have the same place in both stages. */
static bool lie_alike(const ms_task *task, const ms_operand *one, const ms_operand *other) {
  return flat_direction(task, one) == flat_direction(task, other) &&
         ((uintptr_t)one->region.data - (uintptr_t)other->region.data) % MS_CHUNK_BYTES == 0;
}

/* A stage's place counts in elements of the whole tile, so a reduction's result comes last. Returns
 * whether a scan's result shares a stage. */
static bool place_stages(const ms_task *task, ms_short_cut cut, ms_plan *plan) {
  const ms_operand *input = main_input(task);
  ms_access *access = plan->variant.access;
  bool needed = may_share_stage(task) && count_busy(task, cut, false) < ENOUGH_BUSY_THREADS;
  bool sharing = false;
  for (int i = 0, stage = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (!is_staged(task, operand)) continue;
    choose_mover(task, operand, plan->variant.gapped, &access[i]);
    if (starts_aligned(task, operand, cut, plan->frame.phase)) access[i].flags |= MS_PACKED;
    access[i].stage = stage;
    if (needed && ms_slot_is_output(operand->slot) && lie_alike(task, input, operand)) {
      access[i].stage = access[input - task->operands].stage;
      sharing = true;
    }
    stage += operand->region.element_size;
  }
  return sharing;
}

/* Finding a sequence of a few lone bytes takes longer than walking it, unless its length is
 * compiled in. Its first row is taken by itself. */
static void choose_loops(const ms_task *task, ms_short_cut cut, ms_variant *variant) {
  int items = ms_cut_items(cut);
  variant->unroll = items * ms_accumulator_size(task) <= MOST_UNROLLED_BYTES ? UNROLL : 1;
  if (items * main_input(task)->region.element_size > 1 || task->length > UNROLL) return;
  variant->run = (int)task->length;
  variant->unroll = variant->run - 1;
}

static void cut_tiles(const ms_task *task, bool sharing, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  int64_t gap = 0;
  if (plan->variant.gapped) {
    int64_t strips = ms_divide_up(task->columns, widest_strip(task));
    ms_plan_grid(task, task->length,
                 ms_round_up(ms_divide_up(task->columns, strips), plan->variant.width), plan);
    frame->gap = MS_CHUNK_BYTES - 1;
    gap = gap_columns(task);
  } else {
    ms_plan_grid(task, sequences_in_a_tile(task, sharing) * task->length, task->columns, plan);
  }
  int64_t elements = frame->tile_rows * (frame->tile_columns + gap);
  frame->span = (int)ms_round_up(elements + MS_CHUNK_BYTES, MS_CHUNK_BYTES);
}

void ms_plan_short(const ms_task *task, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  ms_frame *frame = &plan->frame;
  variant->gapped = !sequences_in_a_tile(task, false);
  ms_short_cut cut = ms_cut_short_sequences(task, main_input(task), variant->gapped);
  variant->architecture =
      (uint8_t)ms_tuning_for(&task->target, &task->program->overrides, 0, MS_TILES_ALONG_ROWS)
          .architecture;
  variant->threads = THREADS;
  variant->shared_bytes = tile_bytes(task);
  variant->width = cut.width;
  variant->pack = cut.pack;
  choose_loops(task, cut, variant);
  variant->ragged = cut.ragged;
  variant->staggered = cut.lead > 0;
  variant->one_run = cut.lanes == 1;
  variant->batched = false; /* its kernel does not ask */
  frame->phase = find_phase(task, cut);
  cut_tiles(task, place_stages(task, cut, plan), plan);
  frame->lead = cut.lead;
  frame->lanes = cut.lanes;
  frame->run = cut.run;
}
