/* Which kernel a scan or a reduction takes. */
#include "verbs/plan.h"
#include "verbs/program.h"

enum { LONGEST_STACKED_ODD_LENGTH = 256 };
enum { MOST_LENGTH_OF_CHUNKS = 300 /* in a panel */ };
enum { MOST_WHOLE_SEQUENCE_BYTES = 100 * 1024 /* likewise */ };
enum { MOST_PANEL_BYTES = 128, LEAST_TWO_CHUNK_COLUMNS = 64 };
enum { SEVERAL_WARPS_OF_COLUMNS = 256, LEAST_WALKED_ROW_BYTES = 256 };
enum { BYTES_ACROSS = 4096, THREADS_ACROSS = 512 /* for each multiprocessor */ };
enum { FEW_REDUCED_ROWS = 32, FEW_NARROW_ROWS = 12, FEWEST_ROWS = 3 };
enum { FEW_ROWS = 512, VERY_FEW_ROWS = 16, SOME_COLUMNS = 1 << 10, MANY_COLUMNS = 1 << 15 };

/* Only panels move such elements in words, rather than in bytes or halves. */
static bool has_large_unaligned_words(const ms_task *task) {
  return ms_keeps_words(task) && ms_accumulator_size(task) > MS_MOST_BYTES_IN_A_TOTAL &&
         ms_largest_element(task) % MS_WORD_BYTES;
}

static bool fits_panels(const ms_task *task) {
  int most = has_large_unaligned_words(task) ? MOST_PANEL_BYTES : MS_MOST_BYTES_IN_A_TOTAL;
  return !task->empty && ms_accumulator_size(task) <= most &&
         ms_bytes_read(task) <= MOST_PANEL_BYTES && ms_largest_element(task) <= MOST_PANEL_BYTES;
}

static bool has_rows_of_chunks(const ms_task *task) {
  int size = ms_largest_element(task);
  return MS_CHUNK_BYTES % size == 0 && task->columns * size % MS_CHUNK_BYTES == 0;
}

/* Whether neighbouring threads would each touch part of another sector, if they took columns.
 * A stream waits for the bus anyway, and its bits must not depend on `out`. */
static bool lies_across_columns(const ms_task *task) {
  for (int i = 0; i < task->operand_count && !task->streamed; i++) {
    const ms_operand *operand = &task->operands[i];
    if (ms_operand_moves(task, operand) && ms_operand_lies_down(operand) &&
        operand->region.element_size < MS_SECTOR_BYTES)
      return true;
  }
  return false;
}

/* A panel would spend more on each narrow result than on the few elements that give it. */
static bool reduces_to_narrow_results(const ms_task *task) {
  return task->emit == MS_EMIT_LAST && task->rows == task->length &&
         task->rows <= FEW_REDUCED_ROWS && ms_largest_element(task) < MS_WORD_BYTES &&
         ms_type_size(task->program->definition.outputs[0]) <= 2 * MS_WORD_BYTES;
}

static bool reduces_few_rows_of_words(const ms_task *task) {
  return task->emit == MS_EMIT_LAST && task->length <= FEW_REDUCED_ROWS &&
         ms_largest_element(task) % MS_WORD_BYTES == 0;
}

/* With too few rows to fill tiles, one thread for each column is best. But its loads are narrow
 * unless elements and rows divide into chunks. */
static ms_algorithm choose_for_few_rows(const ms_task *task) {
  bool loads_well = has_rows_of_chunks(task) || reduces_to_narrow_results(task) ||
                    reduces_few_rows_of_words(task);
  return (!loads_well || lies_across_columns(task)) && task->columns >= SOME_COLUMNS &&
                 fits_panels(task)
             ? MS_ALGORITHM_PANELS
             : MS_ALGORITHM_SERIAL;
}

/* A warp down each column is better for elements of whole chunks, unless those are three, or two
 * and the columns many. So it is for a reduction of other large ones, or a scan of the largest,
 * given warps enough for all the columns, and unless it would move them in narrow units. */
static bool suits_panels(const ms_task *task) {
  int size = ms_largest_element(task);
  if (!fits_panels(task)) return false;
  if (task->columns == 1) return has_large_unaligned_words(task);
  if (ms_rows_are_narrow(task)) return ms_has_too_many_narrow_columns(task);
  if (size <= MS_CHUNK_BYTES / 2 || size % 4 || ms_accumulates_bytes(task)) return true;
  if (size == 2 * MS_CHUNK_BYTES) return task->columns >= LEAST_TWO_CHUNK_COLUMNS;
  if (size > MS_CHUNK_BYTES && size % MS_CHUNK_BYTES == 0) return size == 3 * MS_CHUNK_BYTES;
  if (task->emit == MS_EMIT_EACH && size <= MS_MOST_BYTES_IN_A_TOTAL) return true;
  return task->columns > ms_tuning_for(&task->target, &task->program->overrides,
                                       ms_accumulator_size(task), MS_TILES_WITH_COLUMNS)
                             .warps;
}

/* Tiles of several inputs are small, and so spend much of their time waiting. */
static bool reads_several_words(const ms_task *task) {
  int count = 0;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (!ms_operand_moves(task, operand) || operand->repeats & (MS_STEADY | MS_LEVEL)) continue;
    int size = operand->region.element_size;
    if (size < 4 || MS_CHUNK_BYTES % size) return false;
    count += ms_slot_is_read(operand->slot);
  }
  return count > 1;
}

/* A thread adds floats in batches if it can anchor them, but the batches one by one. */
static int64_t longest_walk(const ms_task *task) {
  bool floats = task->program->rounds_floats;
  if (task->emit == MS_EMIT_LAST) return floats ? 4 * FEW_ROWS : INT32_MAX / 2;
  return floats && !ms_task_anchors(task) ? 0 : FEW_ROWS;
}

/* Given sequences enough to keep memory busy, threads can walk them whole. */
static bool has_many_sequences(const ms_task *task) {
  int64_t row_bytes = task->columns * ms_largest_element(task);
  return task->columns > 1 && row_bytes >= MS_SECTOR_BYTES && task->length <= longest_walk(task) &&
         row_bytes * (task->rows / task->length) >= (int64_t)BYTES_ACROSS * task->target.processors;
}

/* Parts of a byte or two would each take a load. Many wider ones need threads to hide behind. */
static bool loads_in_too_many_parts(const ms_task *task) {
  int size = ms_largest_element(task);
  if (size % MS_WORD_BYTES) return size > MS_WORD_BYTES;
  int64_t threads = task->columns * (task->rows / task->length);
  return size > MS_SECTOR_BYTES && size % MS_CHUNK_BYTES &&
         threads < (int64_t)THREADS_ACROSS * task->target.processors;
}

static bool walks_side_by_side(const ms_task *task) {
  int size = ms_largest_element(task);
  int64_t row_bytes = task->columns * size;
  if (!has_many_sequences(task)) return false;
  if (task->emit == MS_EMIT_EACH)
    return size == MS_CHUNK_BYTES && row_bytes >= LEAST_WALKED_ROW_BYTES &&
           reads_several_words(task);
  return size <= MS_MOST_BYTES_IN_A_TOTAL &&
         ms_accumulator_size(task) <= MS_MOST_BYTES_IN_A_TOTAL && !loads_in_too_many_parts(task);
}

/* Panels would not stage a result that is widened to two words either. */
static bool scans_short_wide_sequences(const ms_task *task) {
  if (task->emit != MS_EMIT_EACH || task->length > VERY_FEW_ROWS) return false;
  if (has_rows_of_chunks(task)) return task->columns >= SEVERAL_WARPS_OF_COLUMNS;
  int size = ms_largest_element(task);
  return size == 2 * MS_WORD_BYTES && size > ms_bytes_read(task) &&
         task->columns >= SEVERAL_WARPS_OF_COLUMNS / 2;
}

static bool scans_along_rows(const ms_task *task) {
  return ms_scans_batch(task) && task->columns == 1;
}

/* The other kernels test each row for a start, and then choose between values byte by byte. In
 * words that is cheap enough to bear, where a panel's sequences would start in the same banks. */
static bool scans_batch_of_many_bytes(const ms_task *task) {
  bool gains = ms_keeps_words(task) ? ms_largest_element(task) % 2 && task->length % MS_WARP
                                    : ms_accumulates_bytes(task);
  bool takes_chunks = !ms_keeps_words(task) && task->length <= MOST_LENGTH_OF_CHUNKS;
  int least = takes_chunks ? MS_CHUNK_BYTES : MS_CHUNK_BYTES + 1;
  return scans_along_rows(task) && gains && ms_accumulator_size(task) >= least &&
         ms_largest_element(task) >= least && fits_panels(task);
}

/* Whether such a batch is slower in panels all the same: its sequences would start in the same
 * banks, or be just too long for one panel. A chunk or whole sectors are slow in tiles too. */
static bool slows_panels_of_bytes(const ms_task *task) {
  int size = ms_largest_element(task);
  int64_t bytes = task->length * size;
  if (ms_keeps_words(task) || size == MS_CHUNK_BYTES) return false;
  bool stacked = task->length % 8 == 0 && bytes % MS_SECTOR_BYTES == 0;
  if (size % MS_SECTOR_BYTES == 0) return stacked && task->length <= MS_WARP;
  if (task->length <= MS_MOST_STACKED_LENGTH) return stacked;
  bool straddles = bytes / MOST_WHOLE_SEQUENCE_BYTES == 1;
  return size % 2 && (task->length == LONGEST_STACKED_ODD_LENGTH || straddles);
}

/* The other kernels would cut each sequence into short runs, and then join their totals byte by
 * byte. That matters little once sequences are long, unless elements are large. */
static bool reduces_batch_of_many_bytes(const ms_task *task) {
  int size = ms_accumulator_size(task);
  int64_t bytes = task->length * size;
  bool many = size > (task->columns > 1 ? MS_CHUNK_BYTES / 2 : MS_CHUNK_BYTES);
  return task->emit == MS_EMIT_LAST && task->rows > task->length && ms_accumulates_bytes(task) &&
         many && task->columns <= MS_MOST_NARROW_COLUMNS && bytes > ms_most_uncut_bytes(task) &&
         (size > MS_SECTOR_BYTES || bytes <= MOST_WHOLE_SEQUENCE_BYTES) && fits_panels(task);
}

/* Where a few wide rows give each result, the other kernels would load or store it in many parts.
 * Long runs of bytes would be cut, as above. */
static bool reduces_in_strips(const ms_task *task) {
  int size = ms_largest_element(task);
  int most = size < MS_WORD_BYTES ? FEW_NARROW_ROWS : VERY_FEW_ROWS;
  if (task->emit != MS_EMIT_LAST || task->length > most || has_rows_of_chunks(task)) return false;
  if (ms_accumulates_bytes(task) && task->length * size > ms_most_uncut_bytes(task)) return false;
  bool large = size > MS_SECTOR_BYTES && size % MS_CHUNK_BYTES && task->length <= FEWEST_ROWS;
  return (size % MS_WORD_BYTES || large) && ms_fits_short_strips(task);
}

ms_algorithm ms_scan_algorithm(const ms_task *task) {
  if (!task->target.architecture) return MS_ALGORITHM_SCAN_CPU;
  if (ms_lies_across_bands(task) && has_many_sequences(task)) return MS_ALGORITHM_SERIAL;
  if (reduces_in_strips(task)) return MS_ALGORITHM_SHORT;
  if (task->rows <= VERY_FEW_ROWS ? task->columns > 1
                                  : task->rows < FEW_ROWS && task->columns >= MANY_COLUMNS)
    return choose_for_few_rows(task);
  if (reduces_batch_of_many_bytes(task) && !ms_suits_small(task)) return MS_ALGORITHM_PANELS;
  bool bytes = scans_batch_of_many_bytes(task);
  bool words = ms_keeps_words(task) && scans_along_rows(task); /* for which two walks cost little */
  if (!bytes && !words && ms_suits_short(task)) return MS_ALGORITHM_SHORT;
  if (ms_suits_small(task)) return MS_ALGORITHM_SMALL;
  if (bytes) return slows_panels_of_bytes(task) ? MS_ALGORITHM_SCAN : MS_ALGORITHM_PANELS;
  if ((walks_side_by_side(task) || scans_short_wide_sequences(task)) && !lies_across_columns(task))
    return MS_ALGORITHM_SERIAL;
  return suits_panels(task) ? MS_ALGORITHM_PANELS : MS_ALGORITHM_SCAN;
}
