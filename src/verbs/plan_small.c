/* The GPU's scan of a small array, whose kernel is quick to compile. kernels/small.cu says how it
 * runs. Nothing that bears on the order of applying the operator may depend on alignment, or on
 * where the output lies. */
#include "verbs/plan.h"
#include "verbs/program.h"

#include <stdlib.h>

enum { THREADS = 256, MOST_ELEMENT_BYTES = 64 };
enum {
  TINY_RUN = 2,
  SHORTEST_RUN = 5,
  LONGEST_RUN = 17 /* past which the kernel for long rows is faster */
};

static ms_tuning tuning_of(const ms_task *task) {
  return ms_tuning_for(&task->target, &task->program->overrides, 0, MS_TILES_SMALL);
}

static bool is_staged(const ms_task *task, const ms_operand *operand) {
  return ms_operand_moves(task, operand) && !operand->repeats;
}

static int staged_bytes(const ms_task *task) {
  int bytes = 0;
  for (int i = 0; i < task->operand_count; i++)
    if (is_staged(task, &task->operands[i])) bytes += task->operands[i].region.element_size;
  return bytes;
}

/* At least the size of `SmallNotes`. */
static int notes_bytes(const ms_task *task) {
  return MS_CHUNK_BYTES + THREADS * ((int)ms_round_up(ms_accumulator_size(task), 8) + 8);
}

/* Runs are odd, so that they start in different banks. Gives -1 if none fits. */
static int longest_run(const ms_task *task, const ms_tuning *tuning) {
  int64_t rows =
      (tuning->tile_bytes - notes_bytes(task)) / ms_clamp(staged_bytes(task), 1, INT32_MAX);
  return ((int)ms_clamp((rows - MS_STAGE_SLACK) / THREADS, 0, LONGEST_RUN) - 1) | 1;
}

/* The rows that tiles cover, were runs one row long. */
static int64_t most_threads(const ms_tuning *tuning) {
  return THREADS * ms_clamp(tuning->small_tiles, 1, THREADS);
}

/* A stream's chunks are of several sizes, and had better share one kernel. */
static bool fits_runs_of(const ms_task *task, int most) {
  if (!task->target.architecture || ms_sifts(task->emit) || task->empty || task->streamed ||
      ms_accumulator_size(task) > MOST_ELEMENT_BYTES ||
      ms_largest_element(task) > MOST_ELEMENT_BYTES)
    return false;
  ms_tuning tuning = tuning_of(task);
  return tuning.small_tiles &&
         task->rows * task->columns <=
             ms_clamp(longest_run(task, &tuning), 0, most) * most_threads(&tuning);
}

bool ms_suits_small(const ms_task *task) {
  return task->columns == 1 && fits_runs_of(task, LONGEST_RUN);
}

bool ms_is_tiny(const ms_task *task) { return fits_runs_of(task, TINY_RUN); }

/* Words are fetched one by one, whatever the view. Narrower units could not go in the background.
 */
static void choose_mover(const ms_operand *operand, ms_access *access) {
  int size = operand->region.element_size;
  int64_t stride = operand->steps[0].stride;
  access->unit = (uint8_t)ms_widest_unit((uint64_t)size | ms_alignment_bits(operand, -1));
  access->flags |= MS_STAGED;
  if (access->unit < MS_WORD_BYTES && operand->row_rank == 1 && llabs(stride) == size)
    access->flags |= MS_FLAT | (stride < 0 ? MS_MIRRORED : 0);
}

/* A stage's place counts in elements of the whole tile. */
static void place_stages(const ms_task *task, int run, ms_variant *variant) {
  int bytes = 0;
  for (int i = 0; i < task->operand_count; i++) {
    if (!is_staged(task, &task->operands[i])) continue;
    choose_mover(&task->operands[i], &variant->access[i]);
    variant->access[i].stage = bytes;
    bytes += task->operands[i].region.element_size;
  }
  variant->stage_bytes = (run * THREADS + MS_STAGE_SLACK) * bytes;
  variant->shared_bytes = variant->stage_bytes + notes_bytes(task);
}

void ms_plan_small(const ms_task *task, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  ms_frame *frame = &plan->frame;
  ms_tuning tuning = tuning_of(task);
  int longest = longest_run(task, &tuning);
  variant->architecture = (uint8_t)tuning.architecture;
  variant->threads = THREADS;
  variant->width = 1;
  variant->anchored = ms_task_anchors(task);
  place_stages(task, longest, variant);
  frame->run = (int)ms_clamp(ms_divide_up(task->rows, most_threads(&tuning)),
                             ms_clamp(SHORTEST_RUN, 1, longest), longest) |
               1;
  ms_plan_grid(task, (int64_t)frame->run * THREADS, 1, plan);
  frame->band_rows = ms_divisor_of(frame->tile_rows);
  frame->span = (int)frame->tile_rows + MS_CHUNK_BYTES;
  if (plan->blocks > 1) plan->scratch_bytes = ms_board_bytes(task, variant, plan->blocks);
}
