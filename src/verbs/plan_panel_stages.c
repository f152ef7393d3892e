/* How a panel's operands and notes share a block's shared memory, and what shapes fit there. */
#include "verbs/plan_panels.h"

enum {
  SLACK = MS_LINE_BYTES + MS_CHUNK_BYTES, /* in a stage: for its skew, and for its last chunk */
  ROWS_FOR_A_SLOT = 128,
  MOST_GOOD_ROWS = 256,
  NARROW_GOOD_ROWS = 80,
  LEAST_RINGED_LENGTH = 8 * NARROW_GOOD_ROWS, /* in a batch, where each has a ring of its own */
  LEAST_RINGED_BYTES = 1920 * 1024,           /* read, for each multiprocessor */
  NOTES_HEADER_BYTES = 16 * (MS_MOST_AWAITED + 2) + 8 * MS_MOST_LISTS + 24
};

/* Only on a large array of long sequences does a ring keep the scratch small. */
bool ms_panels_may_be_short(const ms_task *task) {
  return (task->rows == task->length || task->length >= LEAST_RINGED_LENGTH) &&
         ms_input_bytes(task) >= (int64_t)LEAST_RINGED_BYTES * task->target.processors;
}

/* So many that the posted totals take about 1% of the bytes of the accumulators. Elements
 * that are not whole words gain more from wide strips. */
int ms_good_panel_rows(const ms_task *task, const ms_variant *variant) {
  int size = ms_largest_element(task);
  if (size % 4 && ms_accumulator_size(task) <= size && ms_panels_may_be_short(task))
    return NARROW_GOOD_ROWS;
  int bytes = variant->width * ms_accumulator_size(task);
  return (int)ms_clamp(ROWS_FOR_A_SLOT * ms_slot_bytes(task, variant) / bytes, 1, MOST_GOOD_ROWS);
}

/* At least the size of `PanelNotes` in kernels/panel.cu. */
int ms_panel_notes_bytes(const ms_task *task, const ms_variant *variant) {
  int words = (int)ms_divide_up((int64_t)variant->width * ms_accumulator_size(task), 4) +
              (task->rows > task->length || ms_task_is_segmented(task));
  return NOTES_HEADER_BYTES + ms_panel_note_count(variant) * words * 4;
}

int ms_panel_gap_room(const ms_task *task, const ms_variant *variant) {
  return ms_good_panel_rows(task, variant) * (MS_CHUNK_BYTES + MS_GAP_LEEWAY);
}

int ms_panel_padding(const ms_variant *variant, int size) {
  return variant->width == 1 && size % (MS_LINE_BYTES / 2) == 0 ? MS_CHUNK_BYTES : 0;
}

int ms_panel_spread(int size) { return (int)ms_clamp(ms_widest_unit(size), 4, MS_CHUNK_BYTES); }

/* Where stages lie is compiled in, so it must not depend on the shape of the panel. */
ms_stages ms_place_panel_stages(const ms_task *task, const int *owners, int budget,
                                ms_variant *variant) {
  ms_stages stages = {0};
  for (int i = 0; i < task->operand_count; i++) {
    if (owners[i] < 0) continue;
    int size = task->operands[i].region.element_size;
    int padding = variant->access[i].padding = ms_panel_padding(variant, size);
    if (owners[i] == i) stages.bytes += stages.size[stages.count++] = size + padding;
  }
  int fixed = SLACK + MS_CHUNK_BYTES + (variant->gapped ? ms_panel_gap_room(task, variant) : 0);
  int notes = ms_panel_notes_bytes(task, variant);
  int spare = budget - notes - stages.count * (fixed + MS_CHUNK_BYTES);
  int elements =
      (int)ms_clamp(spare / (stages.bytes ? stages.bytes : 1), variant->width, INT32_MAX);
  variant->stage_bytes = 0;
  for (int i = 0, stage = 0; i < task->operand_count; i++) {
    if (owners[i] < 0) continue;
    variant->access[i].stage =
        owners[i] == i ? variant->stage_bytes : variant->access[owners[i]].stage;
    if (owners[i] != i) continue;
    int bytes = (int)ms_round_up(fixed + elements * stages.size[stage], MS_CHUNK_BYTES);
    stages.room[stage++] = bytes - SLACK;
    variant->stage_bytes += bytes;
  }
  variant->shared_bytes = variant->stage_bytes + notes;
  return stages;
}

/* The most that follows a row: its gap, or else the padding of a view that moves by columns. */
static int spacing(int gap, int size) { return gap ? gap + MS_GAP_LEEWAY : ms_panel_spread(size); }

int64_t ms_columns_that_fit(const ms_stages *stages, int gap, int64_t rows) {
  int64_t columns = INT16_MAX;
  for (int i = 0; i < stages->count; i++) {
    int size = stages->size[i];
    columns = ms_clamp((stages->room[i] / rows - spacing(gap, size)) / size, 0, columns);
  }
  return columns;
}

int64_t ms_rows_that_fit(const ms_stages *stages, int gap, int64_t columns) {
  int64_t rows = INT16_MAX;
  for (int i = 0; i < stages->count; i++) {
    int64_t bytes = columns * stages->size[i];
    if (gap || bytes % MS_SECTOR_BYTES == 0) bytes += spacing(gap, stages->size[i]);
    rows = ms_clamp(stages->room[i] / bytes, 0, rows);
  }
  return rows;
}
