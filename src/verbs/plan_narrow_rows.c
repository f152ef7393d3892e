/* Whether one thread takes all the columns of a row, rather than a panel's threads one each. */
#include "verbs/plan.h"
#include "verbs/program.h"

enum { MOST_NARROW_ROW_BYTES = 512 };
enum { MOST_NARROW_LOOSE_BYTES = 35 /* past which panels take small elements of bytes faster */ };
enum { MOST_TESTED_LOOSE_BYTES = 17 /* likewise, where rows are tested for starts */ };
enum { MOST_SMALL_SEQUENCE_BYTES = 32 * 1024 };

/* The fewest columns for panels. */
enum { OF_TWO_BYTES = 3, OF_COSTLY_ELEMENTS = 4, OF_ODD_WORDS = 5, OF_OTHER_ELEMENTS = 12 };
enum { OF_A_REDUCED_BATCH = 6, OF_A_REDUCTION = 7, OF_COMPARED_HALVES = 7, OF_SMALL_SEQUENCES = 8 };

/* A thread holds such a row at once, and what spills is reserved for every thread of the card. */
bool ms_rows_are_narrow(const ms_task *task) {
  bool loose = ms_accumulates_bytes(task) && task->columns > 1;
  if (loose && ms_accumulator_size(task) > MS_CHUNK_BYTES) return false;
  int most = loose ? MOST_NARROW_LOOSE_BYTES : MS_MOST_BYTES_IN_A_TOTAL;
  return task->columns <= MS_MOST_NARROW_COLUMNS &&
         task->columns * ms_accumulator_size(task) <= most &&
         task->columns * ms_bytes_read(task) <= MOST_NARROW_ROW_BYTES &&
         task->columns * ms_largest_element(task) <= MOST_NARROW_ROW_BYTES;
}

/* It is lowest for elements of an odd number of words, none of them level, and single bytes have no
 * limit. */
static int fewest_columns_by_size(const ms_task *task) {
  bool odd = ms_largest_element(task) % (2 * MS_WORD_BYTES) == MS_WORD_BYTES;
  int fewest = odd ? OF_ODD_WORDS : OF_OTHER_ELEMENTS;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (!ms_operand_moves(task, operand)) continue;
    if (operand->region.element_size == 1) return INT32_MAX;
    if (operand->region.element_size < MS_WORD_BYTES || ms_operand_is_level(task, operand))
      fewest = OF_OTHER_ELEMENTS;
  }
  return ms_accumulates_bytes(task) && ms_largest_element(task) == 2 ? OF_TWO_BYTES : fewest;
}

/* A panel holds several of them, and they start in different banks. */
static bool has_small_sequences_of_bytes(const ms_task *task) {
  int64_t bytes = task->length * task->columns;
  return bytes % MS_LINE_BYTES && bytes <= MOST_SMALL_SEQUENCE_BYTES;
}

/* A panel's loads free bytes and halves, signs and all, for nothing. And it hardly tests for the
 * starts of sequences, which costs most beside many bytes or a result widened to two words. */
static bool scans_faster_in_panels(const ms_task *task) {
  if (ms_compares_signed_bytes(task) && task->columns >= OF_COSTLY_ELEMENTS) return true;
  int size = ms_largest_element(task);
  bool halves = size == 2 && ms_accumulator_size(task) == 2;
  if (halves && task->program->definition.operator_compares && task->columns >= OF_COMPARED_HALVES)
    return true;
  if (!ms_scans_batch(task)) return false;
  if (size == 1) return task->columns >= OF_SMALL_SEQUENCES && has_small_sequences_of_bytes(task);
  if (size > ms_bytes_read(task) && size == 2 * MS_WORD_BYTES)
    return task->columns * size >= MS_SECTOR_BYTES;
  return ms_accumulates_bytes(task) && task->columns * size > MOST_TESTED_LOOSE_BYTES &&
         !ms_stacks_sequences(task, 0);
}

/* Choosing between whole values takes an instruction for each part, and adding a byte to two words
 * takes several. */
static bool reduces_faster_in_panels(const ms_task *task) {
  const ms_program_definition *definition = &task->program->definition;
  bool chooses = definition->operator_compares && ms_accumulator_unit(task) < ms_stored_size(task);
  bool widens = ms_bytes_read(task) == 1 && ms_accumulator_size(task) > MS_WORD_BYTES;
  if ((chooses || widens) && task->columns >= OF_COSTLY_ELEMENTS) return true;
  return task->columns >= (task->rows > task->length ? OF_A_REDUCED_BATCH : OF_A_REDUCTION);
}

/* From some number of columns, joining a whole row at each step costs more than a panel does. */
bool ms_has_too_many_narrow_columns(const ms_task *task) {
  if (task->columns >= fewest_columns_by_size(task)) return true;
  return task->emit == MS_EMIT_EACH ? scans_faster_in_panels(task) : reduces_faster_in_panels(task);
}
