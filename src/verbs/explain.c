/* A plan in words, with the text and machine code of its kernel. */
#include "core/error.h"
#include "cuda/compile.h"
#include "verbs/program.h"

static const char *const METHODS[] = {
    [MS_ALGORITHM_SCAN] = "one pass through shared memory",
    [MS_ALGORITHM_PANELS] = "one pass, with threads across the columns",
    [MS_ALGORITHM_PIPELINE] = "one pass, with threads across the columns, in a pipeline",
    [MS_ALGORITHM_SHORT] = "one walk through tiles of whole sequences",
    [MS_ALGORITHM_SMALL] = "one pass, in a kernel for small arrays",
    [MS_ALGORITHM_SERIAL] = "each thread walks whole sequences",
    [MS_ALGORITHM_MAP] = "straight through registers",
    [MS_ALGORITHM_MAP_STAGED] = "through shared memory",
    [MS_ALGORITHM_MAP_TRANSPOSED] = "transposing in shared memory"};

static const char *const VERBS[] = {[MS_MAP] = "map",
                                    [MS_FOREACH] = "foreach",
                                    [MS_SCAN] = "scan",
                                    [MS_REDUCE] = "reduce",
                                    [MS_FILTER] = "filter"};

static const char *plural(long long count) { return count == 1 ? "" : "s"; }

static bool has_panels(const ms_variant *variant) {
  return variant->algorithm == MS_ALGORITHM_PANELS || ms_is_piped(variant);
}

/* What each of an operand's flags adds to its line. */
static const struct {
  int flag;
  const char *words;
} MANNERS[] = {{MS_FLAT, "each tile in one piece"},
               {MS_DOWN, "column by column"},
               {MS_PACKED, "neighbours together"},
               {MS_SHIFTED, "shifted into alignment"},
               {MS_MIRRORED, "mirrored"},
               {MS_BACKWARDS, "taken backwards"},
               {MS_TAKEN_APART | MS_TAKEN_LATE, "taken apart"},
               {MS_SWIZZLED, "swizzled"},
               {MS_PREFETCH_SPAN, "prefetched by tiles"},
               {MS_PREFETCH_LINES, "prefetched by cache lines"}};

static void describe_mover(ms_text *text, const ms_variant *variant, const ms_access *access) {
  int algorithm = variant->algorithm;
  bool tiled = algorithm == MS_ALGORITHM_SCAN || algorithm == MS_ALGORITHM_MAP_STAGED;
  bool short_tiles = algorithm == MS_ALGORITHM_SHORT || algorithm == MS_ALGORITHM_SMALL;
  if (access->flags & MS_BULK && !(access->flags & MS_CHUNKED))
    ms_text_format(text, ", staged by bulk copies");
  else if (!(access->flags & MS_STAGED) && access->flags & (MS_STEADY | MS_PERIODIC))
    ms_text_format(text, ", repeated, so read where it lies");
  else if (access->flags & MS_CHUNKED || (short_tiles && access->flags & MS_FLAT))
    ms_text_format(text, ", staged in aligned chunks");
  else if (!(access->flags & MS_STAGED) && (tiled || short_tiles || has_panels(variant)))
    ms_text_format(text, tiled ? ", no room to stage it" : ", not staged");
  else
    ms_text_format(text, ", %s %d byte%s at a time", access->flags & MS_STAGED ? "staged" : "moved",
                   access->unit, plural(access->unit));
  if (access->flags & MS_BULK && access->flags & MS_CHUNKED)
    ms_text_format(text, " by bulk copies");
  if (access->flags & MS_STAGED && access->padding) ms_text_format(text, ", padded");
  if (access->flags & MS_STAGED && access->flags & MS_LEVEL && !short_tiles)
    ms_text_format(text, ", one column for all");
  for (size_t i = 0; i < sizeof MANNERS / sizeof *MANNERS; i++)
    if (access->flags & MANNERS[i].flag) ms_text_format(text, ", %s", MANNERS[i].words);
}

static void describe_operand(ms_text *text, const ms_task *task, const ms_variant *variant,
                             int number) {
  const ms_operand *operand = &task->operands[number];
  char name[8];
  ms_text_format(text, "%s: ", ms_slot_name(operand->slot, name));
  if (operand->position) {
    ms_text_format(text, "a position, with no storage\n");
    return;
  }
  int steps = operand->row_rank + operand->column_rank;
  ms_text_format(text, "%d-byte elements, %d stride%s", operand->region.element_size, steps,
                 plural(steps));
  const ms_access *access = &variant->access[number];
  if (ms_operand_moves(task, operand) || access->flags & (MS_STAGED | MS_PACKED))
    describe_mover(text, variant, access);
  ms_text_format(text, "\n");
}

static void describe_chains(ms_text *text, const ms_plan *plan) {
  const ms_variant *variant = &plan->variant;
  const ms_frame *frame = &plan->frame;
  if (frame->halo) ms_text_format(text, "strips overlap by %d columns\n", frame->halo);
  if (variant->one_run) ms_text_format(text, "each thread takes all the rows\n");
  if (variant->tall) ms_text_format(text, "each is loaded %d rows at a time\n", frame->step);
  if (!plan->scratch_bytes) {
    ms_text_format(text, "%s whole sequences, so none waits\n",
                   variant->descends ? "blocks descend strips of" : "tiles hold");
    return;
  }
  ms_text_format(text, "%lld chain%s of %lld tiles", frame->chains.value,
                 plural(frame->chains.value), frame->bands);
  if (variant->interleaved) ms_text_format(text, ", with sequences side by side");
  if (variant->batched) ms_text_format(text, ", with sequences end to end");
  if (frame->group_bits || frame->lag)
    ms_text_format(text, "\neach tile looks back over %d group%s of %d\n", frame->lag + 1,
                   plural(frame->lag + 1), 1 << frame->group_bits);
  else if (variant->relayed || has_panels(variant))
    ms_text_format(text, "\neach tile hands its result to the next\n");
  else
    ms_text_format(text, "\neach tile looks back over groups of %d, with %d warp%s to a column\n",
                   MS_GROUP_TILES, variant->row_warps, plural(variant->row_warps));
  if (frame->receipts)
    ms_text_format(text, "each chain posts in a ring of %d tiles\n", 1 << frame->ring_bits);
  if (variant->holds) ms_text_format(text, "each waits in registers while the next is totalled\n");
  if (frame->shortfall) ms_text_format(text, "the first is %lld rows short\n", frame->shortfall);
  if (frame->window) ms_text_format(text, "at most %lld tiles load at once\n", frame->window);
}

static void describe_short_walks(ms_text *text, const ms_plan *plan) {
  const ms_variant *variant = &plan->variant;
  ms_text_format(text, "%d thread%s to a sequence, in runs of %d and packs of %d\n",
                 plan->frame.lanes, plural(plan->frame.lanes), plan->frame.run, variant->pack);
  if (variant->staggered)
    ms_text_format(text, "sequences go up to %d pack%s ahead\n", plan->frame.lead,
                   plural(plan->frame.lead));
  for (int i = 0, unused = 0; i < variant->operand_count; i++) {
    const ms_access *access = &variant->access[i];
    if (!(access->flags & MS_STAGED)) continue;
    if (access->stage < unused) ms_text_format(text, "the result takes an input's stage\n");
    unused = access->stage + 1;
  }
}

static void describe_panel_runs(ms_text *text, const ms_plan *plan) {
  const ms_frame *frame = &plan->frame;
  ms_text_format(text, "packs have %d column%s\n", plan->variant.width,
                 plural(plan->variant.width));
  if (ms_is_piped(&plan->variant))
    ms_text_format(text, "%d threads of a block look back, and %d move panels\n",
                   plan->variant.joiners, plan->variant.movers);
  if (plan->variant.staggered) ms_text_format(text, "each warp takes every fourth pack\n");
  if (plan->variant.batched && !frame->cuts && frame->run % frame->length.value)
    ms_text_format(text, "runs cross the ends of sequences\n");
  else if (plan->variant.batched && !frame->reach)
    ms_text_format(text, "runs hold whole sequences\n");
}

static void describe_plan(ms_text *text, const ms_task *task, const ms_plan *plan) {
  const ms_variant *variant = &plan->variant;
  ms_text_format(text, "%s for sm_%d: %s\n", VERBS[task->program->definition.verb],
                 task->target.architecture, METHODS[variant->algorithm]);
  if (task->program->whole)
    ms_text_format(text, "each of an element's %lld parts is a column\n",
                   (long long)task->space.shape[task->space.rank - 1]);
  if (variant->in_words) ms_text_format(text, "elements are kept in words\n");
  ms_text_format(text, "%lld rows by %lld columns", plan->frame.rows, plan->frame.columns);
  if (task->length) ms_text_format(text, ", in sequences of %lld", (long long)task->length);
  ms_text_format(text, "\ntiles of %lld rows by %lld columns\n", plan->frame.tile_rows,
                 plan->frame.tile_columns);
  if (variant->algorithm == MS_ALGORITHM_SCAN || has_panels(variant)) describe_chains(text, plan);
  if (variant->algorithm == MS_ALGORITHM_SMALL)
    ms_text_format(text, "each tile joins the totals of all those above it\n");
  if (variant->algorithm == MS_ALGORITHM_SHORT) describe_short_walks(text, plan);
  if (has_panels(variant)) describe_panel_runs(text, plan);
  if (variant->lingers) ms_text_format(text, "a block goes on while its result is stored\n");
  if (variant->patched)
    ms_text_format(text, "each block takes a patch of %lld bands by %d packs\n",
                   plan->frame.band_rows.value, plan->frame.packs);
  if (variant->turn_rows)
    ms_text_format(text, "each warp lists up to %d rows that give results\n", variant->turn_rows);
  ms_text_format(text, "%lld block%s of %d threads, %d bytes of shared memory each\n",
                 (long long)plan->blocks, plural(plan->blocks), ms_block_threads(variant),
                 variant->shared_bytes);
  if (variant->gapped)
    ms_text_format(text, "each row has a gap of %d bytes or more\n", plan->frame.gap);
  ms_text_format(text, "%lld bytes of scratch\n", (long long)plan->scratch_bytes);
  for (int i = 0; i < task->operand_count; i++) describe_operand(text, task, variant, i);
}

ms_status ms_explain_plan(const ms_task *task, const ms_plan *plan) {
  ms_program *program = task->program->whole ? task->program->whole : task->program;
  describe_plan(&program->plan_text, task, plan);
  MS_TRY(ms_text_status(&program->plan_text));
  MS_TRY(ms_write_source(task->program, &plan->variant, &program->kernel_text));
  ms_status status = ms_cuda_compile(program->runtime, program->kernel_text.data,
                                     task->target.architecture, &program->cubin);
  return status == MS_UNAVAILABLE ? MS_OK : status;
}
