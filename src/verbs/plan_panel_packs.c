/* How many of a panel's columns a thread takes: enough to make whole words, or one alone. */
#include "verbs/plan_panels.h"

enum { MOST_TOTAL_BYTES = 32, MOST_WHOLE_ROW_BYTES = 2048 };
enum { FEW_COLUMNS_OF_BYTES = 48, VERY_FEW_COLUMNS = 20 };
enum { FEWEST_REDUCED_IN_FOURS = 96, FEWEST_WIDENED_IN_FOURS = 256 /* columns of bytes */ };

/* Packs of such elements take many registers, which tells most where each is walked twice. But
 * just over half a block of lone columns would leave the other threads idle. */
static bool suits_lone_odd_elements(const ms_task *task, int size) {
  if (task->columns <= MS_FEW_COLUMNS) return true;
  bool twice = ms_scans_one_long_sequence(task);
  if (!ms_keeps_words(task)) return twice && size > 3 && task->columns > MS_FEW_COLUMNS * 3 / 2;
  return (size == 3 || (twice && size == 5)) && task->columns * size <= MOST_WHOLE_ROW_BYTES;
}

/* Whether elements are better alone than in packs whose last is short. Strips have room to fill it
 * up, and whole rows do not. */
static bool suits_lone_elements(const ms_task *task, int size) {
  if (size == 2) return ms_accumulates_bytes(task) && task->columns <= VERY_FEW_COLUMNS;
  if (size % 2 == 0) return task->columns * size <= MOST_WHOLE_ROW_BYTES;
  if (size > 1) return suits_lone_odd_elements(task, size);
  bool stacked = task->emit == MS_EMIT_EACH && ms_stacks_sequences(task, MS_WORD_BYTES);
  return task->columns <=
         (stacked || ms_compares_bytes(task) ? FEW_COLUMNS_OF_BYTES : VERY_FEW_COLUMNS);
}

/* Short sequences of a few columns often start in the same banks. Then the fewer of them that a
 * warp takes, the better. */
static bool suits_lone_narrow_columns(const ms_task *task, int size) {
  if (task->length > MS_WARP || task->columns > VERY_FEW_COLUMNS) return false;
  if (task->emit == MS_EMIT_EACH && size % 2 && size > 1) return true;
  return ms_keeps_words(task) && ms_stacks_sequences(task, MS_WORD_BYTES);
}

/* A few columns of bytes are reduced in pairs: a warp then spans fewer runs, which would conflict,
 * and has fewer totals to join. */
static int unlimited_width(const ms_task *task, int size) {
  if (size == 1 && task->emit == MS_EMIT_LAST && task->columns < FEWEST_REDUCED_IN_FOURS) return 2;
  int width = 4 / ms_widest_unit((uint64_t)size | 4);
  bool lone = width * size > MOST_TOTAL_BYTES || suits_lone_narrow_columns(task, size) ||
              (task->columns % width && suits_lone_elements(task, size));
  return lone ? 1 : width;
}

/* Fewer, if their accumulators would be too many. */
int ms_panel_width(const ms_task *task) {
  int size = ms_largest_element(task);
  int width = unlimited_width(task, size);
  int kept = ms_keeps_words(task) ? (int)ms_round_up(size, MS_WORD_BYTES) : size;
  int64_t most = ms_clamp((int64_t)width * kept, MS_CHUNK_BYTES, MOST_TOTAL_BYTES);
  bool reduces_words = size == 1 && task->emit == MS_EMIT_LAST && task->columns % 4 == 0 &&
                       task->columns >= FEWEST_WIDENED_IN_FOURS;
  if (reduces_words) most = MOST_TOTAL_BYTES; /* which take one load each */
  while (width > 1 && (int64_t)width * ms_accumulator_size(task) > most) width /= 2;
  return width;
}
