/* What all plans share. */
#include "verbs/plan.h"

#include "core/error.h"
#include "verbs/program.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ANCHORED_BYTES = 16, CHECK_THREADS = 32 };
enum { LEAST_UNTESTED_BYTES = 1024 /* in a sequence, for most packs to have no start */ };

bool ms_rows_fill_sectors(const ms_task *task) {
  return task->columns * ms_largest_element(task) % MS_SECTOR_BYTES == 0;
}

bool ms_stacks_sequences(const ms_task *task, int leeway) {
  if (task->length > MS_MOST_STACKED_LENGTH) return false;
  int64_t skew = task->length * task->columns * ms_largest_element(task) % MS_LINE_BYTES;
  return skew <= leeway || skew >= MS_LINE_BYTES - leeway;
}

int ms_largest_element(const ms_task *task) {
  int largest = 1;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (ms_operand_moves(task, operand) && operand->region.element_size > largest)
      largest = operand->region.element_size;
  }
  return largest;
}

int ms_bytes_read(const ms_task *task) {
  int bytes = 0;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (!operand->position && ms_slot_is_read(operand->slot)) bytes += operand->region.element_size;
  }
  return bytes ? bytes : 1;
}

int ms_heavier_bytes(const ms_task *task) {
  int written = task->emit == MS_EMIT_EACH ? ms_largest_element(task) : 0;
  return (int)ms_clamp(ms_bytes_read(task), written, INT32_MAX);
}

int64_t ms_input_bytes(const ms_task *task) {
  int64_t bytes = 0;
  for (int i = 0; i < task->operand_count && ms_slot_is_read(task->operands[i].slot); i++)
    if (!task->operands[i].position && !task->operands[i].repeats)
      bytes += task->operands[i].region.element_size;
  return bytes * task->rows * task->columns;
}

static bool keeps_parts_together(const ms_task *task) {
  return task->program->definition.in_words && task->program->overrides.in_words &&
         task->target.architecture && !ms_sifts(task->emit);
}

/* Two bytes make a half word instead, which is planned for as any other. */
bool ms_keeps_words(const ms_task *task) {
  return keeps_parts_together(task) && ms_stored_size(task) > 2;
}

int ms_stored_size(const ms_task *task) {
  const ms_type *accumulator = task->program->definition.accumulator;
  return accumulator ? ms_type_size(accumulator) : 0;
}

int ms_accumulator_size(const ms_task *task) {
  int size = ms_stored_size(task);
  return ms_keeps_words(task) ? (int)ms_round_up(size, MS_WORD_BYTES) : size;
}

int ms_accumulator_unit(const ms_task *task) {
  const ms_type *accumulator = task->program->definition.accumulator;
  if (!accumulator || ms_keeps_words(task)) return MS_WORD_BYTES;
  return keeps_parts_together(task) ? ms_type_size(accumulator) : ms_type_align(accumulator);
}

bool ms_accumulates_bytes(const ms_task *task) { return ms_accumulator_unit(task) == 1; }

bool ms_task_is_segmented(const ms_task *task) {
  for (int i = 0; i < task->operand_count; i++)
    if (task->operands[i].slot >= MS_SLOT_KEYS && task->operands[i].slot <= MS_SLOT_TAILS)
      return true;
  return false;
}

bool ms_task_anchors(const ms_task *task) {
  return task->program->rounds_floats && ms_accumulator_size(task) <= MOST_ANCHORED_BYTES;
}

bool ms_may_start_short(const ms_task *task) {
  return task->length && task->emit == MS_EMIT_EACH && task->call->reverse && task->columns == 1;
}

int ms_shortfall(const ms_task *task) {
  return ms_may_start_short(task) ? (int)(-task->rows & (MS_CHUNK_BYTES - 1)) : 0;
}

bool ms_operand_lies_down(const ms_operand *operand) {
  if (!operand->row_rank || !operand->column_rank) return false;
  int64_t down = llabs(operand->steps[0].stride);
  return down && down < llabs(operand->steps[operand->row_rank].stride);
}

static bool lies_across_bands(const ms_task *task, const ms_operand *operand) {
  const ms_step *steps = operand->steps;
  if (operand->row_rank < 2 || !operand->column_rank || steps[0].extent.value != task->length)
    return false;
  int64_t across = llabs(steps[1].stride);
  return across && across < MS_SECTOR_BYTES && across < llabs(steps[0].stride) &&
         across < llabs(steps[operand->row_rank].stride);
}

bool ms_lies_across_bands(const ms_task *task) {
  for (int i = 0; i < task->operand_count && task->emit == MS_EMIT_EACH; i++) {
    const ms_operand *operand = &task->operands[i];
    if (ms_slot_is_read(operand->slot) && !operand->position && lies_across_bands(task, operand))
      return true;
  }
  return false;
}

uint64_t ms_alignment_bits(const ms_operand *operand, int skipped_step) {
  uint64_t bits = (uintptr_t)operand->region.data;
  for (int i = 0; i < operand->row_rank + operand->column_rank; i++)
    if (i != skipped_step) bits |= (uint64_t)operand->steps[i].stride;
  return bits;
}

int ms_usual_width(const ms_task *task) {
  int width = ms_power_of_two_below(16 / ms_largest_element(task));
  while (width > 1 && width * ms_accumulator_size(task) > MS_MOST_BYTES_IN_A_TOTAL) width /= 2;
  return width;
}

void ms_plan_grid(const ms_task *task, int64_t tile_rows, int64_t tile_columns, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  frame->tile_rows = tile_rows;
  frame->tile_columns = tile_columns;
  frame->bands = ms_divide_up(task->rows, tile_rows);
  frame->strips = ms_divisor_of(ms_divide_up(task->columns - frame->halo, tile_columns));
  frame->chains = frame->strips;
  plan->blocks = frame->bands * frame->strips.value;
}

void ms_plan_sequences(const ms_task *task, int64_t rows, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  plan->variant.interleaved = task->rows > task->length;
  plan->variant.batched = false;
  frame->tile_rows = rows;
  frame->bands = ms_divide_up(task->length, rows);
  frame->chains = ms_divisor_of(task->rows / task->length * frame->strips.value);
  plan->blocks = frame->bands * frame->chains.value;
}

int64_t ms_slot_bytes(const ms_task *task, const ms_variant *variant) {
  int64_t bytes = (int64_t)variant->width * ms_accumulator_size(task) +
                  (task->emit == MS_EMIT_SEGMENTS ? 8 : 0);
  if (ms_task_is_segmented(task)) bytes = ms_round_up(bytes, 4) + 4;
  int64_t cells = ms_divide_up(bytes, MS_CELL_BYTES);
  return (cells > 1 ? ms_round_up(cells, 2) : 1) * (int64_t)sizeof(uint64_t);
}

int64_t ms_board_bytes(const ms_task *task, const ms_variant *variant, int64_t slots) {
  return MS_BOARD_HEADER_WORDS * (int64_t)sizeof(uint64_t) + slots * ms_slot_bytes(task, variant);
}

void ms_plan_board(const ms_task *task, int64_t slots, ms_plan *plan) {
  plan->scratch_bytes = ms_board_bytes(task, &plan->variant, slots);
  plan->blocks =
      ms_clamp(plan->blocks, 1, ms_blocks_that_fit(&task->target, plan->variant.shared_bytes));
}

/* Not for sequences that lie end to end, which are short, nor for reductions, which hardly wait. */
void ms_plan_pace(const ms_task *task, const ms_tuning *tuning, ms_plan *plan) {
  if (!tuning->start_bytes || plan->variant.batched || task->emit != MS_EMIT_EACH) return;
  plan->frame.pace = (unsigned)(ms_input_bytes(task) / plan->frame.tiles / tuning->start_bytes /
                                task->target.processors);
}

static void plan_check(const ms_task *task, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  while (variant->operand_count &&
         !ms_slot_is_read(variant->access[variant->operand_count - 1].slot))
    variant->operand_count--;
  for (int i = 0; i < variant->operand_count; i++) variant->access[i].flags &= MS_POSITION;
  memset(&variant->has_columns, 0,
         offsetof(ms_variant, threads) - offsetof(ms_variant, has_columns));
  variant->emit = MS_EMIT_NONE;
  variant->threads = CHECK_THREADS;
  plan->blocks = task->target.architecture ? MS_CHECK_SAMPLES / CHECK_THREADS : 1;
}

static bool is_byte(const ms_type *type) {
  return type == ms_type_scalar(MS_U8) || type == ms_type_scalar(MS_I8);
}

bool ms_compares_bytes(const ms_task *task) {
  const ms_program_definition *definition = &task->program->definition;
  return task->target.architecture && !ms_sifts(task->emit) && definition->operator_compares &&
         is_byte(definition->accumulator);
}

bool ms_compares_signed_bytes(const ms_task *task) {
  return ms_compares_bytes(task) && task->program->definition.accumulator == ms_type_scalar(MS_I8);
}

static const ms_type *input_type(const ms_task *task, const ms_operand *operand) {
  return task->program->definition.inputs[operand->slot - MS_SLOT_INPUT];
}

static bool only_wraps(const ms_task *task, const ms_type *input) {
  const ms_program_definition *definition = &task->program->definition;
  return is_byte(input) && input == definition->accumulator && !definition->operator_compares;
}

bool ms_takes_bytes_apart(const ms_task *task, const ms_operand *operand) {
  if (!task->length || operand->slot >= MS_SLOT_KEYS) return false;
  const ms_type *type = input_type(task, operand);
  if (!is_byte(type) && type != ms_type_scalar(MS_BOOL)) return false;
  return task->emit == MS_EMIT_LAST || (task->emit == MS_EMIT_EACH && !only_wraps(task, type));
}

/* Not where each row is tested for a start. The optimiser would merge that test with the
 * comparison, which takes more instructions than it spares. */
static bool widens_bytes(const ms_task *task, int algorithm) {
  bool tests =
      ms_task_is_segmented(task) || (algorithm == MS_ALGORITHM_SCAN && task->rows > task->length &&
                                     task->length * task->columns < LEAST_UNTESTED_BYTES);
  return ms_compares_bytes(task) && !tests;
}

/* Threads that walk whole sequences keep many rows in flight, which must stay in words. And a pack
 * has no room for a byte's extended sign. */
static int when_to_take_apart(const ms_task *task, int algorithm, const ms_type *input) {
  if (algorithm == MS_ALGORITHM_SERIAL)
    return is_byte(input) && !only_wraps(task, input) ? MS_TAKEN_LATE : 0;
  return input == ms_type_scalar(MS_I8) ? MS_TAKEN_LATE : MS_TAKEN_APART;
}

static int describe_bytes(const ms_task *task, int algorithm, const ms_operand *operand) {
  if (!task->length || !task->target.architecture) return 0;
  if (ms_takes_bytes_apart(task, operand))
    return when_to_take_apart(task, algorithm, input_type(task, operand));
  bool booleans = task->program->definition.outputs[0] == ms_type_scalar(MS_BOOL) &&
                  algorithm != MS_ALGORITHM_SERIAL;
  return booleans && operand->slot == MS_SLOT_OUTPUT ? MS_BOOLEANS : 0;
}

static ms_access plain_access(const ms_task *task, int algorithm, const ms_operand *operand) {
  ms_access access = {.slot = (uint8_t)operand->slot,
                      .row_rank = (uint8_t)operand->row_rank,
                      .column_rank = (uint8_t)operand->column_rank,
                      .unit = 1,
                      .flags = operand->position ? MS_POSITION : 0};
  if (task->target.architecture) access.flags |= operand->repeats;
  if (!ms_operand_moves(task, operand)) return access;
  int size = operand->region.element_size;
  access.flags |= describe_bytes(task, algorithm, operand);
  if (operand->column_rank) {
    if (operand->steps[operand->row_rank].stride == size) access.flags |= MS_DENSE_COLUMNS;
  } else if (operand->steps[0].stride == size) {
    access.flags |= MS_DENSE_ROWS;
  }
  return access;
}

static void describe_options(const ms_task *task, ms_variant *variant) {
  const ms_call *call = task->call;
  if (task->program->definition.verb == MS_FILTER || !task->length) return;
  variant->batched = task->rows > task->length;
  variant->exclusive = call->exclusive && !task->empty;
  variant->empty = task->empty;
  variant->widens_bytes = widens_bytes(task, variant->algorithm);
  variant->in_words = keeps_parts_together(task);
  variant->init_value = call->init.value != NULL;
  variant->carry_value = call->carry.value != NULL;
  variant->identity =
      call->identity && !call->init.value && !call->init.array && (call->exclusive || task->empty);
}

ms_status ms_plan_task(const ms_task *task, ms_algorithm algorithm, ms_plan *plan) {
  static void (*const PLANNERS[])(const ms_task *, ms_plan *) = {
      [MS_ALGORITHM_SCAN] = ms_plan_scan,
      [MS_ALGORITHM_PANELS] = ms_plan_panels,
      [MS_ALGORITHM_SHORT] = ms_plan_short,
      [MS_ALGORITHM_SMALL] = ms_plan_small,
      [MS_ALGORITHM_SERIAL] = ms_plan_serial,
      [MS_ALGORITHM_MAP] = ms_plan_map,
      [MS_ALGORITHM_MAP_STAGED] = ms_plan_map_staged,
      [MS_ALGORITHM_MAP_TRANSPOSED] = ms_plan_map_transposed,
      [MS_ALGORITHM_SCAN_CPU] = ms_plan_scan_cpu,
      [MS_ALGORITHM_MAP_CPU] = ms_plan_map_cpu,
      [MS_ALGORITHM_CHECK] = plan_check};
  memset(plan, 0, sizeof *plan);
  ms_variant *variant = &plan->variant;
  variant->algorithm = (uint8_t)algorithm;
  variant->emit = (uint8_t)task->emit;
  variant->architecture = (uint8_t)task->target.architecture;
  variant->has_columns = task->columns > 1 && task->length;
  variant->operand_count = (uint8_t)task->operand_count;
  for (int i = 0; i < task->operand_count; i++)
    variant->access[i] = plain_access(task, algorithm, &task->operands[i]);
  describe_options(task, variant);
  plan->epochs = 1;
  plan->frame.rows = task->rows;
  plan->frame.columns = task->columns;
  plan->frame.length = ms_divisor_of(task->length ? task->length : 1);
  plan->frame.capacity = task->capacity;
  PLANNERS[algorithm](task, plan);
  int64_t tiles = plan->frame.tiles > plan->blocks ? plan->frame.tiles : plan->blocks;
  if (task->target.architecture && tiles > INT32_MAX)
    return MS_FAIL(MS_LIMIT, "the call needs %lld tiles, and a GPU takes at most 2^31 - 1",
                   (long long)tiles);
  return MS_OK;
}
