/* The GPU's scan of short sequences, several to a tile. kernels/short.cu says how it runs. Nothing
 * that bears on the order of applying the operator may depend on alignment, or on the output. */
#include "verbs/plan.h"
#include "verbs/program.h"

#include <stdlib.h>

enum { THREADS = 128, TILE_BYTES = 24 * 1024, MOST_ELEMENT_BYTES = 64 };
enum { MOST_RUN_BYTES = 192, MOST_PACK_BYTES = 192, MOST_SCANNED_LENGTH = 128, UNROLL = 4 };
enum { FEW_TURNS = 2, TOLERABLE_TURNS = 4, SHORT_RUN = 16 /* which is not worth cutting */ };
enum { FEWEST_BUSY_THREADS = 28, FEWEST_THREADS_FOR_BYTES = 40, LONG_RUN_OF_BYTES = 64 };
enum { LEAST_STAGGERED_BYTES = 40, MOST_STAGGERED_BYTES = 400, MOST_STAGGERED_ROWS = 280 };

/* How threads share out a sequence. */
typedef struct cut {
  int width, pack; /* the columns and the rows that a thread takes at once */
  int lanes, run;  /* the threads for those columns, and the rows for each */
  int turns;       /* that a warp's access to shared memory takes */
  int step;        /* between neighbouring threads' sequences, if they are staggered */
} cut;

static bool is_reduction(const ms_task *task) { return task->emit == MS_EMIT_LAST; }

static bool is_staged(const ms_task *task, const ms_operand *operand) {
  return ms_slot_is_output(operand->slot) || (ms_operand_moves(task, operand) && !operand->repeats);
}

/* 1 if each tile of it is one piece of memory, -1 if so with rows backwards, or else 0. */
static int flat_direction(const ms_task *task, const ms_operand *operand) {
  int64_t size = operand->region.element_size;
  int skipped = is_reduction(task) && ms_slot_is_output(operand->slot); /* the step along one */
  if (operand->row_rank != skipped + 1 || operand->column_rank > 1) return 0;
  if (operand->column_rank && operand->steps[operand->row_rank].stride != size) return 0;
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

static int64_t sequences_in_a_tile(const ms_task *task) {
  int64_t room = TILE_BYTES;
  int64_t bytes = 0;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    int64_t size = operand->region.element_size;
    if (!is_staged(task, operand)) continue;
    if (size > MOST_ELEMENT_BYTES) return 0;
    room -= MS_STAGE_SLACK * size;
    bytes += size * (ms_operand_moves(task, operand) ? task->length : 1);
  }
  return room > 0 && bytes ? room / bytes / task->columns : 0;
}

static int count_turns(const ms_task *task, int size, cut cut) {
  int bytes = cut.width * cut.pack * size;
  int unit = (int)ms_clamp(ms_widest_unit((uint64_t)bytes), MS_WORD_BYTES, MS_CHUNK_BYTES);
  int banks = MS_LINE_BYTES / unit; /* and the threads that are served together */
  int length = (int)task->length;
  int columns = (int)task->columns;
  int latest[MS_WARP] = {0};
  int visits[MS_WARP] = {0};
  int most = 0;
  for (int thread = 0; thread < banks; thread++) {
    int position = thread % cut.lanes * cut.run;
    int column = thread / cut.lanes * cut.width;
    int word = ((column / columns * length + position) * columns + column % columns) * size / unit;
    int bank = word % banks;
    if (position >= length || (visits[bank] && latest[bank] == word)) continue;
    latest[bank] = word;
    if (++visits[bank] > most) most++;
  }
  return most;
}

/* Only two sizes of pack, since each is another kernel. */
static int choose_pack(const ms_task *task, int size) {
  if (!is_reduction(task) || task->columns > 1) return 1;
  int64_t held = ms_clamp(ms_bytes_read(task), ms_accumulator_size(task), INT32_MAX);
  for (int bytes = MS_CHUNK_BYTES; bytes >= MS_WORD_BYTES; bytes /= 4)
    if (bytes % size == 0 && task->length * size % bytes == 0 &&
        bytes / size * held <= MOST_PACK_BYTES)
      return bytes / size;
  return 1;
}

/* An odd number of words or packs, so that a sequence's runs start in different banks. */
static int choose_run(const ms_task *task, int size, cut cut) {
  int64_t row_bytes = task->columns * size * cut.pack;
  int64_t step = cut.pack * MS_WORD_BYTES / ms_widest_unit((uint64_t)row_bytes | MS_WORD_BYTES);
  return (int)((ms_divide_up(task->length, cut.lanes * step) | 1) * step);
}

/* Each byte takes an access, so long runs of them can afford no conflicts at all. */
static int tolerable_turns(int size, cut best, cut latest) {
  if (best.run <= SHORT_RUN) return TOLERABLE_TURNS;
  bool bytes = best.width * best.pack * size % 2;
  return bytes && latest.run * size > LONG_RUN_OF_BYTES ? 1 : FEW_TURNS;
}

static bool suits_staggering(const ms_task *task, int size) {
  int64_t bytes = task->length * size;
  return is_reduction(task) && task->columns == 1 && size % 2 && bytes % MS_WORD_BYTES &&
         bytes >= LEAST_STAGGERED_BYTES && bytes <= MOST_STAGGERED_BYTES &&
         task->length <= MOST_STAGGERED_ROWS;
}

/* The fewest lanes that keep a block's threads busy, and mostly in different banks. */
static cut choose_cut(const ms_task *task) {
  int size = is_reduction(task) ? main_input(task)->region.element_size : ms_largest_element(task);
  int width = size < MS_WORD_BYTES && MS_WORD_BYTES % size == 0 ? MS_WORD_BYTES / size : 1;
  if (task->columns % width || width * ms_accumulator_size(task) > MOST_ELEMENT_BYTES) width = 1;
  cut best = {width, choose_pack(task, size), 1, (int)task->length, 0, 0};
  if (suits_staggering(task, size)) {
    best.step = task->length % 2 ? 4 : 2;
    return best;
  }
  best.turns = count_turns(task, size, best);
  for (cut cut = best; is_reduction(task) && cut.lanes < MS_WARP;) {
    bool idle = best.run * width * size > MOST_RUN_BYTES;
    if (!idle && best.turns <= tolerable_turns(size, best, cut)) break;
    cut.lanes *= 2;
    cut.run = choose_run(task, size, cut);
    cut.turns = count_turns(task, size, cut);
    if (idle || cut.turns < best.turns) best = cut;
  }
  return best;
}

/* A scan cannot cut its sequences, so a tile must hold enough, and they must lie well. Parts of
 * words take more accesses for the same bytes, so each can afford fewer turns. */
static bool needs_no_cutting(const ms_task *task) {
  cut cut = choose_cut(task);
  int unit = ms_widest_unit((uint64_t)cut.width * ms_largest_element(task));
  int64_t busy = sequences_in_a_tile(task) * task->columns / cut.width;
  if (unit == 1) return cut.turns == 1 && busy >= FEWEST_THREADS_FOR_BYTES;
  return cut.turns <= ms_clamp(unit + 1, FEW_TURNS, TOLERABLE_TURNS) && busy >= FEWEST_BUSY_THREADS;
}

bool ms_suits_short(const ms_task *task) {
  bool scan = task->emit == MS_EMIT_EACH && task->length <= MOST_SCANNED_LENGTH;
  if (!(scan || is_reduction(task)) || task->length < 2 || task->rows == task->length ||
      ms_accumulator_size(task) > MOST_ELEMENT_BYTES ||
      ms_largest_element(task) > MOST_ELEMENT_BYTES || !sequences_in_a_tile(task))
    return false;
  const ms_operand *input = main_input(task);
  return input && flat_direction(task, input) && (!scan || needs_no_cutting(task));
}

static void choose_mover(const ms_task *task, const ms_operand *operand, cut cut,
                         ms_access *access) {
  uint64_t size = (uint64_t)operand->region.element_size;
  int direction = flat_direction(task, operand);
  int pack = ms_slot_is_read(operand->slot) ? cut.pack : 1;
  uint64_t pack_bytes = size * pack * cut.width;
  bool aligned = (uintptr_t)operand->region.data % ms_widest_unit(pack_bytes) == 0;
  access->unit = (uint8_t)ms_widest_unit(size | ms_alignment_bits(operand, -1));
  access->flags |= MS_STAGED | (direction ? MS_FLAT : 0) | (direction < 0 ? MS_MIRRORED : 0);
  if (!direction || (aligned && (direction > 0 || pack == 1))) access->flags |= MS_PACKED;
}

void ms_plan_short(const ms_task *task, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  ms_frame *frame = &plan->frame;
  cut cut = choose_cut(task);
  variant->architecture =
      (uint8_t)ms_tuning_for(&task->target, &task->program->overrides, 0, MS_TILES_ALONG_ROWS)
          .architecture;
  variant->threads = THREADS;
  variant->shared_bytes = TILE_BYTES;
  variant->width = cut.width;
  variant->pack = cut.pack;
  variant->unroll = cut.width * cut.pack * ms_accumulator_size(task) <= MS_CHUNK_BYTES ? UNROLL : 1;
  variant->staggered = cut.step > 0;
  variant->one_run = cut.lanes == 1;
  variant->batched = false; /* its kernel does not ask */
  /* A stage's place counts in elements of the whole tile, so a reduction's result comes last. */
  for (int i = 0, stage = 0; i < task->operand_count; i++) {
    if (!is_staged(task, &task->operands[i])) continue;
    choose_mover(task, &task->operands[i], cut, &variant->access[i]);
    variant->access[i].stage = stage;
    stage += task->operands[i].region.element_size;
  }
  ms_plan_grid(task, sequences_in_a_tile(task) * task->length, task->columns, plan);
  frame->span = (int)ms_round_up(frame->tile_rows * task->columns + MS_CHUNK_BYTES, MS_CHUNK_BYTES);
  frame->packs = (int)task->columns / cut.width;
  frame->stagger = cut.step;
  frame->lanes = cut.lanes;
  frame->run = cut.run;
}
