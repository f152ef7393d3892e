/* The GPU's scan along an outer axis: the shape of its panels. That comes from extents, element
 * sizes and broadcasts, so alignment cannot change a result's bits. */
#include "verbs/plan_panels.h"

#include "verbs/program.h"

enum { MOST_STAGED_ROW_BYTES = 400 /* of a wider result, where rows are not aligned */ };

/* Settles the gap. A wider one must not cut a sequence, or a lone run, that would have fitted. */
static int64_t most_rows(const ms_panel_draft *draft, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  int gap = ms_panel_gap(draft->task, plan);
  int64_t needed = plan->variant.one_run ? draft->task->rows : draft->task->length;
  if (needed > ms_rows_that_fit(&draft->stages, frame->gap, frame->span)) needed = 1;
  if (ms_rows_that_fit(&draft->stages, gap, frame->span) >= needed) frame->gap = gap;
  return ms_rows_that_fit(&draft->stages, frame->gap, frame->span);
}

/* Returns whether panels hold whole sequences, which is worth up to half their rows. */
static bool cut_bands(const ms_task *task, int64_t rows, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  ms_frame *frame = &plan->frame;
  int64_t sequences = task->rows / task->length;
  bool whole = !variant->descends && task->length <= rows;
  bool apart = variant->batched && (variant->descends || task->length >= 2 * rows);
  if (whole)
    rows = ms_clamp(rows / task->length, 1, sequences) * task->length;
  else if (apart || !variant->batched)
    rows = ms_divide_up(task->length, ms_divide_up(task->length, rows));
  ms_plan_grid(task, rows, frame->tile_columns, plan);
  frame->band_rows = ms_divisor_of(rows);
  if (apart) ms_plan_sequences(task, rows, plan);
  frame->tiles = frame->bands * frame->chains.value;
  plan->blocks = variant->descends ? frame->chains.value : frame->tiles;
  return whole;
}

/* Descending blocks never wait, and those that only load hardly. */
static bool gains_by_prefetching(const ms_panel_draft *draft, const ms_variant *variant) {
  return !draft->writes_directly && !variant->descends && draft->task->emit == MS_EMIT_EACH;
}

/* A result that is wider than the inputs would take most of a panel's room. Neighbouring threads
 * can write it side by side instead. Unless that leaves few sectors half written, warps overlap. */
static void unstage_wider_result(ms_panel_draft *draft, ms_variant *variant) {
  const ms_task *task = draft->task;
  int size = ms_largest_element(task);
  int64_t bytes = task->columns * size;
  bool some = bytes > MS_LINE_BYTES && task->columns <= MS_FEW_COLUMNS;
  bool aligned = bytes % (some ? MS_CHUNK_BYTES : MS_SECTOR_BYTES) == 0;
  bool overlapping = bytes > MOST_STAGED_ROW_BYTES && task->rows > MS_MOST_ONE_RUN_ROWS;
  if (task->emit != MS_EMIT_EACH || (size != 4 && size != 8) || !(aligned || overlapping) ||
      ms_type_align(task->program->definition.outputs[0]) != size)
    return;
  for (int i = 0; i < task->operand_count; i++) {
    if (draft->owners[i] != i || !ms_slot_is_output(task->operands[i].slot)) continue;
    draft->owners[i] = -1;
    draft->writes_directly = true;
    variant->warp_halo = aligned ? 0 : MS_SECTOR_BYTES / size;
  }
}

/* All that follows from the block and the strips. */
static void complete_plan(const ms_panel_draft *draft, ms_plan *plan) {
  const ms_task *task = draft->task;
  ms_frame *frame = &plan->frame;
  plan->variant.anchored =
      (!plan->variant.one_run || plan->variant.descends) && ms_task_anchors(task);
  int64_t rows = most_rows(draft, plan);
  int ahead_bytes = gains_by_prefetching(draft, &plan->variant) ? draft->tuning.ahead_bytes : 0;
  ms_choose_panel_movers(draft, ahead_bytes > 0, plan);
  bool whole = cut_bands(task, rows, plan);
  ms_cut_panel_runs(draft, whole, plan);
  frame->ahead = ahead_bytes / (frame->tile_rows * frame->tile_columns * ms_heavier_bytes(task));
  if (!whole && !plan->variant.descends) ms_chain_panels(task, &draft->tuning, plan);
}

static bool take_pipeline(ms_panel_draft draft, ms_plan *plan) {
  ms_plan piped = *plan;
  ms_pipe_panels(&draft, &piped);
  piped.variant.unroll = ms_panel_unroll(draft.task, &piped.variant, draft.tuning.unroll);
  complete_plan(&draft, &piped);
  if (!ms_pipeline_works(draft.task, &piped)) return false;
  *plan = piped;
  return true;
}

void ms_plan_panels(const ms_task *task, ms_plan *plan) {
  ms_panel_draft draft = {.task = task};
  ms_share_stages(task, MS_STEADY | MS_LEVEL, draft.owners);
  unstage_wider_result(&draft, &plan->variant);
  ms_choose_panel_block(&draft, &plan->variant);
  ms_choose_panel_strips(&draft, plan);
  if (ms_suits_tall_tiles(task, &plan->variant) && ms_take_tall_tiles(draft, plan)) return;
  if (ms_suits_pipeline(&draft, &plan->variant) && take_pipeline(draft, plan)) return;
  complete_plan(&draft, plan);
}
