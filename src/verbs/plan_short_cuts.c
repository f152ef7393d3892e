/* How threads share out short sequences, so that they read whole words and mostly reach different
 * banks of shared memory. Only extents and sizes count, and never alignment. */
#include "verbs/plan_short.h"

enum { MOST_PACK_BYTES = 192, MOST_COLUMNS_IN_A_PACK = 7, FEWEST_RAGGED_ELEMENTS = 9 };
enum { MOST_RAGGED_RUN_BYTES = 256, MOST_UNCUT_BYTES = 384 };
enum { MOST_RUN_BYTES = 192, FEW_ROWS = 9, MOST_BYTES_IN_FEW_ROWS = 400 };
enum { SHORT_RUN = 16 /* not worth cutting */, LONG_RUN_OF_BYTES = 64 };

static int count_turns(const ms_task *task, int size, ms_short_cut cut) {
  int bytes = ms_cut_items(cut) * size;
  int unit = (int)ms_clamp(ms_widest_unit((uint64_t)bytes), MS_WORD_BYTES, MS_CHUNK_BYTES);
  int banks = MS_LINE_BYTES / unit; /* and the threads that are served together */
  int length = (int)task->length;
  int64_t columns = task->columns;
  int64_t latest[MS_WARP] = {0};
  int visits[MS_WARP] = {0};
  int most = 0;
  for (int thread = 0; thread < banks; thread++) {
    int column = thread / cut.lanes * cut.width;
    int sequence = (int)(column / columns);
    int position = thread % cut.lanes * cut.run + (sequence & cut.lead) * cut.pack;
    int64_t word = ((sequence * length + position) * columns + column % columns) * size / unit;
    int64_t bank = word % banks;
    if (position >= length || (visits[bank] && latest[bank] == word)) continue;
    latest[bank] = word;
    if (++visits[bank] > most) most++;
  }
  return most;
}

/* Whether even a few rows are better in packs, for all their ragged ends. */
static bool scans_bytes_in_conflict(const ms_task *task, const ms_operand *input) {
  ms_short_cut lone = {.width = 1, .pack = 1, .lanes = 1, .run = (int)task->length};
  int size = input->region.element_size;
  return task->emit == MS_EMIT_EACH && size % 2 &&
         task->length * task->columns >= FEWEST_RAGGED_ELEMENTS &&
         count_turns(task, size, lone) > 1;
}

/* Rows that make a chunk, if they divide the length, or else the fewest that make whole words. Each
 * size is another kernel. A scan of words needs no packs. */
static int choose_pack(const ms_task *task, const ms_operand *input) {
  int columns = (int)task->columns;
  int size = columns * input->region.element_size;
  if (task->emit == MS_EMIT_EACH && columns == 1 && size % MS_WORD_BYTES == 0) return 1;
  int64_t most = MOST_PACK_BYTES / columns /
                 ms_clamp(ms_heavier_bytes(task), ms_accumulator_size(task), INT32_MAX);
  int chunk = MS_CHUNK_BYTES % size ? 0 : MS_CHUNK_BYTES / size;
  if (chunk && chunk <= most && task->length % chunk == 0) return chunk;
  int words = MS_WORD_BYTES / ms_widest_unit((uint64_t)size | MS_WORD_BYTES);
  bool pays = task->length >= SHORT_RUN || task->length % words == 0 ||
              (task->length > words && scans_bytes_in_conflict(task, input));
  return size < MS_CHUNK_BYTES && words <= most && pays ? words : 1;
}

/* An odd number of words or packs, so that a sequence's runs start in different banks. */
static int choose_run(const ms_task *task, int size, ms_short_cut cut) {
  int64_t row_bytes = task->columns * size * cut.pack;
  int64_t step = cut.pack * MS_WORD_BYTES / ms_widest_unit((uint64_t)row_bytes | MS_WORD_BYTES);
  return (int)((ms_divide_up(task->length, cut.lanes * step) | 1) * step);
}

/* Each byte takes an access, so long runs of them can afford no conflicts at all. A ragged run has
 * two slow ends, and is better left long. */
static int tolerable_turns(int size, ms_short_cut best, ms_short_cut latest) {
  if (best.run <= SHORT_RUN || best.ragged) return MS_TOLERABLE_TURNS;
  bool bytes = ms_cut_items(best) * size % 2;
  return bytes && latest.run * size > LONG_RUN_OF_BYTES ? 1 : MS_FEW_TURNS;
}

/* A few elements of many bytes would take about as long to join as to walk. */
int ms_most_uncut_bytes(const ms_task *task) {
  return ms_accumulates_bytes(task) && task->length <= FEW_ROWS ? MOST_BYTES_IN_FEW_ROWS
                                                                : MOST_RUN_BYTES;
}

/* Into the fewest lanes that keep a block's threads busy, and mostly in different banks. */
static ms_short_cut cut_reduction(const ms_task *task, int size, ms_short_cut best) {
  int most_bytes = best.ragged ? MOST_RAGGED_RUN_BYTES : ms_most_uncut_bytes(task);
  for (ms_short_cut cut = best; cut.lanes < MS_WARP;) {
    bool idle = best.run * best.width * size > most_bytes;
    if (!idle && best.turns <= tolerable_turns(size, best, cut)) break;
    cut.lanes *= 2;
    cut.run = choose_run(task, size, cut);
    cut.turns = count_turns(task, size, cut);
    if (idle ? cut.run < best.run : cut.turns < best.turns) best = cut;
  }
  return best;
}

static bool is_all_packs(ms_short_cut cut) { return !cut.ragged && ms_cut_items(cut) > 1; }

/* Each pack of lead makes the walk a pack longer. That is worth more where conflicts are many. */
static ms_short_cut stagger(const ms_task *task, int size, ms_short_cut best) {
  int packs = best.run / best.pack;
  if (!is_all_packs(best)) return best;
  for (ms_short_cut cut = best; best.turns > MS_FEW_TURNS;) {
    cut.lead = 2 * cut.lead + 1;
    if (cut.lead >= packs / (best.turns > MS_TOLERABLE_TURNS ? 2 : 4)) break;
    cut.turns = count_turns(task, size, cut);
    if (cut.turns < best.turns) best = cut;
  }
  return best;
}

/* A reduction of bytes would spend more on joining a few short runs than on staggering. */
static ms_short_cut cut_in_packs(const ms_task *task, int size, int width, int pack) {
  ms_short_cut cut = {.width = width, .pack = pack, .lanes = 1, .run = (int)task->length};
  cut.ragged = cut.run % pack != 0;
  cut.turns = count_turns(task, size, cut);
  if (task->emit == MS_EMIT_EACH) return stagger(task, size, cut);
  if (size == 1 && is_all_packs(cut) && cut.run * width <= MOST_UNCUT_BYTES) {
    ms_short_cut uncut = stagger(task, size, cut);
    if (uncut.turns <= MS_TOLERABLE_TURNS) return uncut;
  }
  return cut_reduction(task, size, cut);
}

/* A few columns of bytes make words only if a thread takes them all, and several rows at once. */
ms_short_cut ms_cut_short_sequences(const ms_task *task, const ms_operand *input, bool in_strips) {
  int size = task->emit == MS_EMIT_LAST ? input->region.element_size : ms_largest_element(task);
  bool whole_rows = task->columns == 1 || (size == 1 && task->columns <= MOST_COLUMNS_IN_A_PACK);
  int pack = whole_rows ? choose_pack(task, input) : 1;
  if (pack > 1) return cut_in_packs(task, size, (int)task->columns, pack);
  int width = size < MS_WORD_BYTES && MS_WORD_BYTES % size == 0 ? MS_WORD_BYTES / size : 1;
  bool ragged = task->columns % width && !in_strips; /* the last of which starts early */
  if (ragged || width * ms_accumulator_size(task) > MS_MOST_BYTES_IN_A_TOTAL) width = 1;
  return cut_in_packs(task, size, width, 1);
}
