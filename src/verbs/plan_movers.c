/* How each operand's part of a tile travels to and from shared memory. */
#include "verbs/plan.h"

#include <stdlib.h>

/* Follows steps while they continue one piece of memory; the rest only bear on alignment. */
typedef struct piece {
  int64_t bytes;
  uint64_t alignment;
  bool open;
} piece;

static void follow_steps(piece *piece, const ms_step *steps, int count) {
  for (int i = 0; i < count; i++) {
    piece->open = piece->open && steps[i].stride == piece->bytes;
    if (piece->open)
      piece->bytes *= steps[i].extent.value;
    else
      piece->alignment |= (uint64_t)steps[i].stride;
  }
}

static void choose_unit(const ms_task *task, const ms_operand *operand, const ms_variant *variant,
                        ms_access *access) {
  int size = operand->region.element_size;
  piece piece = {.bytes = size, .alignment = (uintptr_t)operand->region.data, .open = true};
  piece.alignment |= (uint64_t)ms_shortfall(task) * size;
  follow_steps(&piece, operand->steps + operand->row_rank, operand->column_rank);
  if (variant->tile_columns != task->columns) {
    piece.open = false;
    piece.alignment |= (uint64_t)variant->tile_columns * size;
  }
  follow_steps(&piece, operand->steps, operand->row_rank);
  int unit = ms_widest_unit(piece.alignment | (piece.open ? 0 : (uint64_t)piece.bytes));
  /* Units in between would gain little, and each would be another kernel. */
  if ((unit == 8 || unit == 2) && size % unit) unit /= 2;
  access->unit = (uint8_t)unit;
  if (piece.open) access->flags |= MS_FLAT;
}

static int choose_prefetch(const ms_operand *operand, const ms_access *access,
                           const ms_tuning *tuning) {
  if (!tuning->ahead_bytes || !ms_slot_is_read(operand->slot) || access->flags & MS_PERIODIC)
    return 0;
  int64_t size = operand->region.element_size;
  int64_t fastest = llabs(operand->steps[operand->column_rank ? operand->row_rank : 0].stride);
  bool line_of_elements = !operand->column_rank && operand->row_rank == 1 && fastest &&
                          (fastest <= MS_SECTOR_BYTES || fastest <= 2 * size);
  if (tuning->architecture >= 90 && (line_of_elements || access->flags & MS_FLAT))
    return MS_PREFETCH_SPAN;
  return fastest == size && operand->steps[0].stride ? MS_PREFETCH_LINES : 0;
}

static bool lies_backwards(const ms_task *task, const ms_operand *operand) {
  int64_t size = operand->region.element_size;
  return operand->row_rank == 1 && operand->steps[0].stride == -size * task->columns &&
         (!operand->column_rank ||
          (operand->column_rank == 1 && operand->steps[1].stride == -size));
}

/* Threads then take its rows backwards. A sieve does not, as it finds any row by its number. */
static bool may_stay_backwards(const ms_task *task, const int *owners, int number) {
  for (int i = 0; i < task->operand_count; i++)
    if (owners[i] == owners[number] && !lies_backwards(task, &task->operands[i])) return false;
  return !ms_sifts(task->emit);
}

/* Whether kernels/bulk.cuh can reverse elements of this size. */
static bool can_mirror(int size) { return 8 % size == 0; }

static int choose_bulk(const ms_task *task, const int *owners, int number,
                       const ms_variant *variant) {
  const ms_operand *operand = &task->operands[number];
  const ms_access *access = &variant->access[number];
  if (access->flags & MS_FLAT && access->unit == 16) return MS_BULK;
  int size = operand->region.element_size;
  if (variant->column_warps > 1) return 0;
  if (access->flags & MS_FLAT) return MS_BULK | MS_SHIFTED;
  bool stays = may_stay_backwards(task, owners, number);
  if (!lies_backwards(task, operand) || variant->tile_columns != task->columns ||
      !(stays || can_mirror(size)))
    return 0;
  bool shifted =
      ((uintptr_t)(operand->region.data + size) | (uintptr_t)ms_shortfall(task) * size) % 16;
  return MS_BULK | MS_MIRRORED | (stays ? MS_BACKWARDS : 0) | (shifted ? MS_SHIFTED : 0);
}

/* See kernels/slice.cuh. Units of a word or more are faster as they are, in the background. */
static bool is_unaligned_slice(const ms_task *task, const ms_operand *operand,
                               const ms_access *access, const ms_variant *variant) {
  const ms_step *steps = operand->steps;
  int64_t row_bytes = task->columns * operand->region.element_size;
  if (!ms_slot_is_read(operand->slot) || access->unit >= 4 || operand->row_rank != 2 ||
      variant->tile_columns != task->columns || steps[0].stride != row_bytes)
    return false;
  bool dense_rows =
      !operand->column_rank || (operand->column_rank == 1 && access->flags & MS_DENSE_COLUMNS);
  int64_t stretch_bytes = steps[0].extent.value * row_bytes;
  return dense_rows && stretch_bytes >= MS_CHUNK_BYTES && steps[1].stride > stretch_bytes;
}

void ms_choose_movers(const ms_task *task, const int *owners, const ms_tuning *tuning,
                      ms_variant *variant) {
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (owners[i] < 0) continue;
    ms_access *access = &variant->access[i];
    access->flags |= MS_STAGED;
    choose_unit(task, operand, variant, access);
    if (tuning->bulk && !access->padding) access->flags |= choose_bulk(task, owners, i, variant);
    if (is_unaligned_slice(task, operand, access, variant)) access->flags |= MS_SHIFTED;
    if (!(access->flags & MS_DENSE_COLUMNS) && ms_operand_lies_down(operand))
      access->flags |= MS_DOWN;
    access->flags |= choose_prefetch(operand, access, tuning);
  }
}
