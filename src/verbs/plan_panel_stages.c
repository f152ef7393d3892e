/* How a panel's operands and notes share a block's shared memory, and what shapes fit there. */
#include "verbs/plan_panels.h"

enum {
  SLACK = MS_LINE_BYTES + MS_CHUNK_BYTES, /* in a stage: for its skew, and for its last chunk */
  ROWS_FOR_A_SLOT = 128,
  MOST_GOOD_ROWS = 256,
  LEAST_RINGED_BYTES = 1920 * 1024, /* read, for each multiprocessor */
  NOTES_HEADER_BYTES = 16 * (MS_MOST_AWAITED + 2) + 8 * MS_MOST_LISTS + 24,
  PIPELINE_HEADER_BYTES = MS_BAYS * (NOTES_HEADER_BYTES + 64) + 24
};

enum { SHORT_ROWS = 128, SHORTER_ROWS = 80, BATCHED_ROWS = 48, SHORTEST_ROWS = 32 };
enum { MOST_UNCUT_LENGTH = 128 /* of sequences in a batch */ };

/* Only on a large array of long sequences does a ring keep the scratch small. But tall panels of
 * large elements of bytes would have too few columns. */
static bool may_be_short(const ms_task *task) {
  bool bulky = task->emit == MS_EMIT_EACH && ms_accumulates_bytes(task) &&
               ms_accumulator_size(task) > MS_SECTOR_BYTES;
  return (task->rows == task->length || task->length >= MS_LEAST_RINGED_LENGTH || bulky) &&
         ms_input_bytes(task) >= (int64_t)LEAST_RINGED_BYTES * task->target.processors;
}

/* So many that the posted totals take about 1% of the bytes of the accumulators, and one strip is
 * always worth a tenth more. But given rings, wide strips are worth looking back more often where
 * rows of small elements are unaligned, and more so where a scan's elements are not whole words. */
static void choose_chained_rows(ms_panel_draft *draft, const ms_variant *variant) {
  const ms_task *task = draft->task;
  int size = ms_largest_element(task);
  int bytes = variant->width * ms_accumulator_size(task);
  int rows =
      (int)ms_clamp(ROWS_FOR_A_SLOT * ms_slot_bytes(task, variant) / bytes, 1, MOST_GOOD_ROWS);
  bool ringed = may_be_short(task);
  bool narrow = ringed && size % 4 && ms_stored_size(task) <= size && task->emit == MS_EMIT_EACH;
  bool unaligned = ringed && !ms_rows_fill_sectors(task);
  if (unaligned && size <= 2 * MS_WORD_BYTES && !draft->writes_directly) rows = SHORT_ROWS;
  if (narrow) rows = SHORTER_ROWS;
  draft->good_rows = rows;
  draft->fewest_rows = !unaligned ? rows - rows / 10 : narrow ? SHORTEST_ROWS : SHORTER_ROWS;
}

/* A panel of whole sequences posts nothing, so it need not be tall. If it is wide instead, its
 * threads each take whole ones, and walk them only once. */
void ms_choose_panel_rows(ms_panel_draft *draft, const ms_variant *variant) {
  int64_t length = draft->task->length;
  choose_chained_rows(draft, variant);
  draft->gap_room = draft->good_rows * (MS_CHUNK_BYTES + MS_GAP_LEEWAY);
  if (!variant->batched) return;
  if (length <= MOST_UNCUT_LENGTH)
    draft->good_rows = draft->fewest_rows = (int)ms_round_up(BATCHED_ROWS, length);
  else if (length < draft->fewest_rows)
    draft->fewest_rows = (int)length;
}

/* At least the size of `PanelNotes` in kernels/panel.cu, or `Pipeline` in kernels/pipeline.cu. */
int ms_panel_notes_bytes(const ms_task *task, const ms_variant *variant) {
  int words = (int)ms_divide_up((int64_t)variant->width * ms_accumulator_size(task), 4) +
              (task->rows > task->length || ms_task_is_segmented(task));
  int header = ms_is_piped(variant) ? PIPELINE_HEADER_BYTES : NOTES_HEADER_BYTES;
  return header + ms_panel_note_count(variant) * words * 4;
}

int ms_panel_padding(const ms_variant *variant, int size) {
  return variant->width == 1 && size % (MS_LINE_BYTES / 2) == 0 ? MS_CHUNK_BYTES : 0;
}

int ms_panel_spread(int size) { return (int)ms_clamp(ms_widest_unit(size), 4, MS_CHUNK_BYTES); }

/* Inputs that are the same in every column have one element in each row. Those lie side by side,
 * in rows that go backwards from the end of the last stage. Returns the bytes of such a row. */
static int place_level_inputs(const ms_task *task, ms_variant *variant) {
  int bytes = 0;
  int widest = 1;
  for (int i = 0; i < task->operand_count; i++) {
    if (!ms_operand_is_level(task, &task->operands[i])) continue;
    int size = task->operands[i].region.element_size;
    int unit = ms_widest_unit((uint64_t)size);
    bytes = (int)ms_round_up(bytes + size, unit);
    if (unit > widest) widest = unit;
    ms_access *access = &variant->access[i];
    access->stage = -bytes;
    access->unit = (uint8_t)ms_widest_unit(size | ms_alignment_bits(&task->operands[i], -1));
    access->flags |= MS_STAGED;
  }
  return (int)ms_round_up(bytes, widest);
}

static int count_bays(const ms_variant *variant) {
  if (ms_is_piped(variant)) return MS_BAYS;
  return variant->tall ? MS_TALL_BAYS : 1;
}

/* Where stages lie is compiled in, so it must not depend on the shape of the panel. */
void ms_place_panel_stages(ms_panel_draft *draft, ms_variant *variant) {
  const ms_task *task = draft->task;
  const int *owners = draft->owners;
  ms_stages stages = {0};
  for (int i = 0; i < task->operand_count; i++) {
    if (owners[i] < 0) continue;
    int size = task->operands[i].region.element_size;
    int padding = variant->access[i].padding = ms_panel_padding(variant, size);
    if (owners[i] == i) stages.bytes += stages.size[stages.count++] = size + padding;
  }
  if (stages.count) stages.level_bytes = variant->level_bytes = place_level_inputs(task, variant);
  int fixed = SLACK + MS_CHUNK_BYTES + stages.level_bytes + (variant->gapped ? draft->gap_room : 0);
  int notes = ms_panel_notes_bytes(task, variant);
  int bays = count_bays(variant);
  int spare = (draft->tuning.tile_bytes - notes) / bays - stages.count * (fixed + MS_CHUNK_BYTES);
  int narrowest = variant->warp_halo ? MS_WARP : variant->width;
  int elements = (int)ms_clamp(spare / (stages.bytes ? stages.bytes : 1), narrowest, INT32_MAX);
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
  variant->shared_bytes = bays * variant->stage_bytes + notes;
  draft->stages = stages;
}

void ms_place_panel_rows(ms_panel_draft *draft, bool gapped, ms_plan *plan) {
  plan->variant.gapped = gapped;
  plan->frame.gap = gapped ? MS_CHUNK_BYTES : 0;
  ms_place_panel_stages(draft, &plan->variant);
}

/* The most that follows a row: its gap, or else the padding of a view that moves by columns. */
static int spacing(int gap, int size) { return gap ? gap + MS_GAP_LEEWAY : ms_panel_spread(size); }

/* For each row, to the inputs that are level. */
static int lent(const ms_stages *stages, int stage) {
  return stage == stages->count - 1 ? stages->level_bytes : 0;
}

int64_t ms_columns_that_fit(const ms_stages *stages, int gap, int64_t rows) {
  int64_t columns = INT16_MAX;
  for (int i = 0; i < stages->count; i++) {
    int size = stages->size[i];
    int64_t bytes = stages->room[i] / rows - spacing(gap, size) - lent(stages, i);
    columns = ms_clamp(bytes / size, 0, columns);
  }
  return columns;
}

int64_t ms_rows_that_fit(const ms_stages *stages, int gap, int64_t columns) {
  int64_t rows = INT16_MAX;
  for (int i = 0; i < stages->count; i++) {
    int64_t bytes = columns * stages->size[i];
    if (gap || bytes % MS_SECTOR_BYTES == 0) bytes += spacing(gap, stages->size[i]);
    rows = ms_clamp(stages->room[i] / (bytes + lent(stages, i)), 0, rows);
  }
  return rows;
}
