/* The GPU's scan in which each thread walks whole sequences. kernels/serial.cu says how it runs. */
#include "verbs/plan.h"
#include "verbs/program.h"

#include <stdlib.h>

enum { FEWEST_THREADS = 64, THREADS = 256, MOST_THREADS = 1024, BLOCKS = 3 /* of THREADS */ };
enum { BYTES_IN_FLIGHT = 128 };
enum { FEW_ROWS = 4, SHORT_RUN = 8, LIGHT_BYTES = 16, MANY_COLUMNS = 1 << 17 };
enum { FEWEST_REALIGNED_COLUMNS = 256 };
enum { PATCH_BYTES = 256 /* from its first band to its last */, MOST_PATCH_BANDS = 128 };

static int result_size(const ms_task *task) {
  return ms_type_size(task->program->definition.outputs[0]);
}

/* Wide packs of results are stored less well, which matters where they are many. */
static int reducing_width(const ms_task *task) {
  int most = task->length <= SHORT_RUN ? MS_SECTOR_BYTES : 2 * MS_SECTOR_BYTES;
  int width = ms_usual_width(task);
  while (width > 1 && (task->columns % width || width * result_size(task) > most)) width /= 2;
  return width;
}

/* Whether its packs can be read as the words that hold them. Those reach into the rows above and
 * below, and no further. */
static bool can_shift(const ms_task *task, const ms_operand *operand) {
  int size = operand->region.element_size;
  return ms_operand_moves(task, operand) && size < MS_WORD_BYTES && operand->row_rank == 1 &&
         operand->column_rank == 1 && operand->steps[1].stride == size &&
         llabs(operand->steps[0].stride) >= MS_WORD_BYTES;
}

/* For a reduction whose rows would allow only narrow packs, or else 0. */
static int ragged_width(const ms_task *task) {
  int size = ms_largest_element(task);
  bool stores_little = task->length > 4 * (int64_t)result_size(task) || result_size(task) == 1;
  int width = size == 1 && stores_little ? 8 : 4;
  bool narrow =
      size == MS_WORD_BYTES || (size < MS_WORD_BYTES && can_shift(task, &task->operands[0]));
  bool suits = narrow && task->columns % MS_WORD_BYTES && task->columns >= width &&
               width * ms_accumulator_size(task) <= MS_MOST_BYTES_IN_A_TOTAL;
  return suits ? width : 0;
}

/* Where results are many, a pack more in each row is worth having them aligned. But that would
 * misalign an input that is read in whole packs. */
static int most_early_columns(const ms_task *task, const ms_variant *variant) {
  for (int i = 0; i < task->operand_count; i++)
    if (variant->access[i].flags & MS_PACKED) return 0;
  int size = result_size(task);
  bool gains =
      variant->ragged && task->columns >= FEWEST_REALIGNED_COLUMNS && MS_CHUNK_BYTES % size == 0;
  return gains ? ms_widest_unit((uint64_t)variant->width * size) / size - 1 : 0;
}

static void choose_reducing_packs(const ms_task *task, ms_variant *variant) {
  int width = ragged_width(task);
  ms_choose_direct_width(task, width ? 1 : reducing_width(task), variant);
  if (width) variant->width = width;
  variant->ragged = width > 0;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (variant->access[i].flags & MS_PACKED || !can_shift(task, operand) ||
        variant->width * operand->region.element_size % MS_WORD_BYTES)
      continue;
    variant->access[i].flags |= MS_SHIFTED;
    variant->ragged = true;
  }
  variant->run = ms_packs_in_flight(task, variant->width, BYTES_IN_FLIGHT);
  if (width && variant->run > SHORT_RUN) variant->run = SHORT_RUN;
}

static void choose_scanning_packs(const ms_task *task, ms_variant *variant) {
  int width = ms_usual_width(task);
  ms_choose_direct_width(task, task->columns % width ? 1 : width, variant);
  variant->run = ms_packs_in_flight(task, variant->width, BYTES_IN_FLIGHT);
}

/* Large blocks share fewer sectors with other blocks, but leave each thread few registers. Small
 * ones spread a reduction's few threads evenly over the card. */
static int choose_threads(const ms_task *task, const ms_variant *variant) {
  if (task->emit == MS_EMIT_LAST) {
    int64_t threads = task->rows / task->length * task->columns / variant->width;
    return threads < (int64_t)MOST_THREADS * task->target.processors ? FEWEST_THREADS : THREADS;
  }
  bool light =
      variant->width * (ms_accumulator_size(task) + ms_largest_element(task)) <= LIGHT_BYTES;
  bool wide = variant->patched ? variant->width == 1 : task->columns >= MANY_COLUMNS;
  return light && wide ? MOST_THREADS : THREADS;
}

static void cut_patches(const ms_task *task, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  bool large = plan->variant.threads == MOST_THREADS;
  int64_t most =
      large ? MS_WARP : ms_clamp(PATCH_BYTES / ms_largest_element(task), 1, MOST_PATCH_BANDS);
  int bands = ms_power_of_two_below(ms_clamp(2 * frame->bands - 1, 1, most));
  frame->band_rows = ms_divisor_of(bands);
  frame->packs = plan->variant.threads / bands;
  frame->lanes = (int)ms_clamp(large ? MS_WARP / 2 : MS_WARP / 4, 1, frame->packs);
  frame->chains = ms_divisor_of(ms_divide_up(frame->strips.value, frame->packs));
  plan->blocks = frame->chains.value * ms_divide_up(frame->bands, bands);
}

void ms_plan_serial(const ms_task *task, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  bool reduces = task->emit == MS_EMIT_LAST;
  (reduces ? choose_reducing_packs : choose_scanning_packs)(task, variant);
  if (task->length <= FEW_ROWS && variant->run > FEW_ROWS) variant->run = FEW_ROWS;
  variant->patched = ms_lies_across_bands(task);
  variant->threads = choose_threads(task, variant);
  /* Anchoring costs a reduction only one step for each batch. */
  bool roomy = reduces && ms_accumulator_size(task) <= MS_MOST_BYTES_IN_A_TOTAL;
  variant->anchored =
      task->length > FEW_ROWS && (roomy ? task->program->rounds_floats : ms_task_anchors(task));
  /* Left to itself, ptxas takes too many registers, or saves them by waiting for each load. */
  if (reduces ? roomy && variant->run > FEW_ROWS : variant->anchored && variant->threads == THREADS)
    variant->blocks = BLOCKS * THREADS / variant->threads;
  variant->batched = false; /* its kernel does not ask */
  ms_frame *frame = &plan->frame;
  ms_plan_grid(task, task->length, variant->width, plan);
  frame->early = most_early_columns(task, variant);
  frame->strips = ms_divisor_of(ms_divide_up(task->columns + frame->early, variant->width));
  plan->blocks = ms_divide_up(frame->bands * frame->strips.value, variant->threads);
  if (variant->patched) cut_patches(task, plan);
}
