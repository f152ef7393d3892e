/* Whether panels go through kernels/pipeline.cu, and how its warps are shared out. That depends on
 * alignment, so it is only for operators that give the same bits in any order. */
#include "verbs/plan_panels.h"
#include "verbs/program.h"

enum { FEWEST_COLUMNS = 21, FEWEST_ALIGNED_COLUMNS = 512, MOST_SEQUENCES = 32 };
enum { MOST_COMPUTED_BYTES = 13, MOST_CHOSEN_BYTES = 3 /* of an element */ };
enum { SOME_COLUMNS = 768, SOME_COMPUTED_BYTES = 17, SOME_CHOSEN_BYTES = 5 /* up to so many */ };
enum { FEWEST_PACKS = 24, MOST_LIGHT_BYTES = 8 /* of a pack */ };
enum { MOST_WARPS = 32, MOST_ROOMY_WARPS = 16 /* whose threads have 128 registers */ };
enum { MOST_WALKERS = 20, LIGHT_WALKERS = 18, HEAVY_WALKERS = 12, STRIP_MOVERS = 4 /* warps */ };
enum { MOST_RUNS = 8, MOST_RUNS_OF_A_WORD = 16 };

/* One strip may have a walker and a joiner for each pack, or fewer whose slots take as much room.
 */
enum { MOST_ROW_PACKS = (MOST_WARPS - 2) / 2 * MS_WARP, FEWEST_ROWS = 32 };
enum { MOST_ROW_SLOT_BYTES = MOST_ROW_PACKS * sizeof(uint64_t) };
enum { MOST_STRIP_PACKS = 256, STRIP_ROWS = 64 };

/* Other elements do as well in ordinary blocks. */
static bool has_narrow_elements(const ms_task *task) {
  int size = ms_largest_element(task);
  if (ms_stored_size(task) > size || (size % 2 == 0 && size > 2)) return false;
  bool wide = task->columns > SOME_COLUMNS;
  if (ms_keeps_words(task)) return size <= (wide ? MOST_CHOSEN_BYTES : SOME_CHOSEN_BYTES);
  return ms_accumulates_bytes(task) && size <= (wide ? MOST_COMPUTED_BYTES : SOME_COMPUTED_BYTES);
}

/* Given many sequences, ordinary blocks hardly wait, and aligned rows take them few instructions.
 * Neither is enough for bytes that are compared. */
static bool slows_ordinary_blocks(const ms_task *task) {
  bool aligned = ms_rows_fill_sectors(task);
  if (ms_compares_bytes(task)) return !aligned || task->columns >= FEWEST_ALIGNED_COLUMNS;
  return !aligned && task->rows <= MOST_SEQUENCES * task->length;
}

bool ms_suits_pipeline(const ms_panel_draft *draft, const ms_variant *variant) {
  const ms_task *task = draft->task;
  int least = draft->tuning.pipeline_bytes;
  if (!least || ms_input_bytes(task) < least || variant->one_run) return false;
  bool plain =
      task->emit == MS_EMIT_EACH && !task->program->rounds_floats && !ms_task_is_segmented(task);
  bool in_one_stage =
      draft->stages.count == 1 && !draft->stages.level_bytes && !draft->writes_directly;
  return plain && in_one_stage && task->columns >= FEWEST_COLUMNS && slows_ordinary_blocks(task) &&
         has_narrow_elements(task);
}

/* A panel waits while each joiner takes a whole pack, so those are mostly a word or one element. */
static int choose_width(const ms_task *task) {
  int size = ms_largest_element(task);
  if (size > 2) return size == 3 && !ms_keeps_words(task) && task->columns > MOST_ROW_PACKS ? 4 : 1;
  int width = MS_WORD_BYTES / size;
  return task->columns / width > FEWEST_PACKS ? width : 1;
}

/* One strip if it fits. Otherwise each leaves threads for two runs. */
static void cut_strips(ms_panel_draft *draft, ms_plan *plan) {
  const ms_task *task = draft->task;
  int64_t width = plan->variant.width;
  ms_place_panel_rows(draft, false, plan);
  if (task->columns <= MOST_ROW_SLOT_BYTES / ms_slot_bytes(task, &plan->variant) * width &&
      ms_rows_that_fit(&draft->stages, 0, task->columns) >= FEWEST_ROWS) {
    ms_share_columns(task, 1, 1, 0, &plan->frame);
    return;
  }
  ms_place_panel_rows(draft, true, plan);
  int64_t packs = ms_columns_that_fit(&draft->stages, plan->frame.gap, STRIP_ROWS) / width;
  int64_t halo = ms_halo_columns(task, &plan->variant);
  int64_t most = ms_clamp(packs * width - halo, width, MOST_STRIP_PACKS * width - halo);
  ms_share_columns(task, ms_divide_up(task->columns, most), width, halo, &plan->frame);
}

/* Heavy packs need registers, and so fewer warps. Whole rows of heavy elements gain by keeping to a
 * roomy block, but strips would have too few walkers beside their movers. */
static int most_walkers(const ms_task *task, const ms_variant *variant, int other_warps) {
  int size = ms_accumulator_size(task), bytes = variant->width * size;
  int block = size > MOST_LIGHT_BYTES && !variant->gapped ? MOST_ROOMY_WARPS : MOST_WARPS;
  int most = bytes > MOST_LIGHT_BYTES ? HEAVY_WALKERS : LIGHT_WALKERS;
  return (int)ms_clamp(block - other_warps, 1, size == 1 ? MOST_WALKERS : most);
}

/* A joiner adds up its pack's runs one by one. */
static int most_runs(const ms_task *task, const ms_variant *variant) {
  bool word = variant->width * ms_accumulator_size(task) <= MS_WORD_BYTES;
  return word ? MOST_RUNS_OF_A_WORD : MOST_RUNS;
}

/* One more warp of joiners leaves the receipts. */
static void share_warps(const ms_task *task, ms_plan *plan) {
  ms_variant *variant = &plan->variant;
  int64_t packs = ms_divide_up(plan->frame.span, variant->width);
  int movers = variant->gapped ? STRIP_MOVERS : 1;
  int joiners = (int)ms_divide_up(packs, MS_WARP) + 1;
  int walkers = most_walkers(task, variant, movers + joiners) * MS_WARP;
  int64_t runs = ms_clamp(walkers / packs, 1, most_runs(task, variant));
  variant->threads = (int)ms_round_up(runs * packs, MS_WARP);
  variant->joiners = joiners * MS_WARP;
  variant->movers = movers * MS_WARP;
  bool roomy = ms_block_threads(variant) <= MOST_ROOMY_WARPS * MS_WARP;
  if (roomy || ms_slot_bytes(task, variant) <= MS_CHUNK_BYTES)
    variant->sightings = MS_MOST_SIGHTINGS;
  else
    variant->sightings = 4;
}

void ms_pipe_panels(ms_panel_draft *draft, ms_plan *plan) {
  const ms_task *task = draft->task;
  ms_variant *variant = &plan->variant;
  draft->tuning = ms_tuning_for(&task->target, &task->program->overrides, 0, MS_PANELS_IN_PIPELINE);
  draft->gap_room = STRIP_ROWS * (MS_CHUNK_BYTES + MS_GAP_LEEWAY);
  variant->algorithm = MS_ALGORITHM_PIPELINE;
  variant->blocks = variant->notes = 1;
  variant->passes_as_warps = draft->tuning.passes_as_warps;
  variant->threads = MOST_WALKERS * MS_WARP; /* the most, until the strips are known */
  variant->width = choose_width(task);
  variant->ragged = task->columns % variant->width != 0;
  cut_strips(draft, plan);
  share_warps(task, plan);
  ms_place_panel_stages(draft, variant);
}

/* Its few movers keep up only through the engine, and its joiners know nothing of sequences. */
bool ms_pipeline_works(const ms_task *task, const ms_plan *plan) {
  const ms_variant *variant = &plan->variant;
  for (int i = 0; i < variant->operand_count; i++)
    if ((variant->access[i].flags & (MS_STAGED | MS_BULK)) == MS_STAGED) return false;
  bool forced = task->program->overrides.pipeline_bytes > 0;
  return !variant->batched && plan->scratch_bytes &&
         (forced || plan->scratch_bytes < ms_input_bytes(task) / MS_INPUT_FOR_SCRATCH);
}
