/* How each operand's part of a panel travels. kernels/panel_stage.cuh says how it lies. An input
 * that shares the output's stage lies as suits the output, its leader. */
#include "verbs/plan_panels.h"
#include "verbs/program.h"

#include <stdlib.h>

enum { MOST_ROWS_WITHOUT_BULK = 32 };
enum { LEAST_BULK_BYTES = 600, LEAST_UNALIGNED_BULK_BYTES = 200 /* of a row */ };

/* With a stride under a chunk, one of an inner row could reach outside the array. So such rows must
 * have their stage's pitch: they are then one piece, or each loaded exactly. */
static bool has_dense_rows(const ms_operand *operand, const ms_plan *plan) {
  if (operand->row_rank != 1 || operand->column_rank > 1) return false;
  int64_t down = llabs(operand->steps[0].stride);
  int64_t across = operand->column_rank ? operand->steps[1].stride : down;
  bool as_staged = !plan->variant.gapped && down == plan->frame.span * across;
  return across == operand->region.element_size && (down >= MS_CHUNK_BYTES || as_staged);
}

static bool leads_chunks(const ms_operand *leader, const ms_plan *plan) {
  int64_t gap =
      llabs(leader->steps[0].stride) - (int64_t)plan->frame.span * leader->region.element_size;
  return has_dense_rows(leader, plan) && (plan->variant.gapped || gap % MS_CHUNK_BYTES == 0);
}

static int choose_chunks(const ms_task *task, const ms_operand *operand, const ms_operand *leader,
                         const ms_plan *plan) {
  int64_t stride = operand->steps[0].stride;
  if (!has_dense_rows(operand, plan) ||
      ((uintptr_t)operand->region.data - (uintptr_t)leader->region.data) % MS_CHUNK_BYTES ||
      (stride - leader->steps[0].stride) % MS_CHUNK_BYTES)
    return 0;
  bool flat = !plan->variant.gapped && plan->frame.span == task->columns &&
              stride == leader->steps[0].stride &&
              llabs(stride) == task->columns * operand->region.element_size;
  return MS_CHUNKED | (flat ? MS_FLAT : 0);
}

/* Units of under four bytes cannot be fetched in the background, and would take many trips. */
static bool needs_shifting(const ms_operand *operand, const ms_operand *leader, const ms_plan *plan,
                           const ms_access *access) {
  return !(access->flags & MS_CHUNKED) && !access->padding && access->unit < 4 &&
         has_dense_rows(operand, plan) && llabs(operand->steps[0].stride) >= MS_SECTOR_BYTES &&
         leader != operand;
}

static void choose_mover(const ms_task *task, const ms_operand *operand, const ms_operand *leader,
                         const ms_plan *plan, ms_access *access) {
  uint64_t size = (uint64_t)operand->region.element_size;
  bool chunks = !(access->flags & MS_SPREAD) && leads_chunks(leader, plan);
  uint64_t row_starts = chunks ? ms_alignment_bits(leader, 1) : 0;
  if (access->flags & MS_SPREAD) row_starts = (uint64_t)ms_panel_spread((int)size);
  access->unit = (uint8_t)ms_widest_unit(size | ms_alignment_bits(operand, -1) | row_starts);
  access->flags |=
      MS_STAGED | (access->padding || !chunks ? 0 : choose_chunks(task, operand, leader, plan));
  if (chunks && needs_shifting(operand, leader, plan, access)) access->flags |= MS_SHIFTED;
  if (leader != operand) access->flags |= MS_FOLLOWS;
  if (ms_operand_lies_down(operand)) access->flags |= MS_DOWN;
  int width = plan->variant.width;
  bool filled_up = plan->variant.gapped && task->emit != MS_EMIT_LAST;
  if (width > 1 && (filled_up || !plan->variant.ragged) &&
      row_starts % ms_widest_unit(width * size) == 0)
    access->flags |= MS_PACKED;
}

/* Rows that suited an output's chunks would put each column of its stage's owner in a few banks. */
static bool needs_spreading(const ms_task *task, const ms_operand *owner,
                            const ms_operand *leader) {
  bool wide = task->columns * owner->region.element_size >= MS_SECTOR_BYTES;
  return ms_operand_lies_down(leader) || (wide && ms_operand_lies_down(owner));
}

/* A halo cannot work in place, where one strip would read what another has written. */
static int choose_halo(const ms_task *task, int out, const ms_plan *plan) {
  const ms_region *region = &task->operands[out].region;
  int margin = plan->frame.span - (int)plan->frame.tile_columns;
  if (!(plan->variant.access[out].flags & MS_CHUNKED) ||
      margin * region->element_size < MS_SECTOR_BYTES || task->columns <= plan->frame.span)
    return 0;
  for (int i = 0; i < out; i++)
    if (!task->operands[i].position && ms_regions_overlap(&task->operands[i].region, region))
      return 0;
  return margin;
}

/* A whole panel of stores holds up other blocks' looking back, which is worth it only to those that
 * are short of instructions. */
static bool suits_bulk(const ms_panel_draft *draft, const ms_operand *operand,
                       const ms_access *access, const ms_plan *plan) {
  const ms_task *task = draft->task;
  if (!draft->tuning.bulk || !(access->flags & MS_CHUNKED) || task->rows <= MOST_ROWS_WITHOUT_BULK)
    return false;
  if (ms_is_piped(&plan->variant)) return true;
  if (ms_slot_is_output(operand->slot) && ms_type_align(task->program->definition.accumulator) >= 4)
    return false;
  bool sooner = task->emit != MS_EMIT_EACH || ms_largest_element(task) % 2;
  int least = plan->variant.gapped && sooner ? LEAST_UNALIGNED_BULK_BYTES : LEAST_BULK_BYTES;
  return access->flags & MS_FLAT || plan->frame.span * operand->region.element_size >= least;
}

void ms_choose_panel_movers(const ms_panel_draft *draft, bool prefetching, ms_plan *plan) {
  const ms_task *task = draft->task;
  const int *owners = draft->owners;
  int out = -1;
  for (int i = 0; i < task->operand_count; i++)
    if (owners[i] >= 0 && ms_slot_is_output(task->operands[i].slot)) out = i;
  for (int i = 0; i < task->operand_count; i++) {
    if (owners[i] < 0) continue;
    const ms_operand *operand = &task->operands[i];
    ms_access *access = &plan->variant.access[i];
    const ms_operand *leader = out >= 0 && owners[out] == i ? &task->operands[out] : operand;
    if (needs_spreading(task, &task->operands[owners[i]], leader)) access->flags |= MS_SPREAD;
    choose_mover(task, operand, leader, plan, access);
    if (suits_bulk(draft, operand, access, plan)) access->flags |= MS_BULK;
    bool at_once = access->flags & MS_FLAT && plan->variant.architecture >= 90;
    if (prefetching && i != out && has_dense_rows(operand, plan))
      access->flags |= at_once ? MS_PREFETCH_SPAN : MS_PREFETCH_LINES;
  }
  plan->frame.halo = out >= 0 ? choose_halo(task, out, plan) : plan->variant.warp_halo;
}
