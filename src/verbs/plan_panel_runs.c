/* How a panel's rows lie in the banks of shared memory, and how they are shared out in runs. A warp
 * that spans several runs meets conflicts, unless each run's packs fall in the banks that would
 * follow those of the run before. */
#include "verbs/plan.h"

enum { BANK_BYTES = 128, MOST_IDLE_LANES = 3 };

typedef struct cut {
  int lanes, run;
  double cost;
} cut;

int ms_panel_padding(const ms_variant *variant, int size) {
  return variant->width == 1 && size % (BANK_BYTES / 2) == 0 ? MS_CHUNK_BYTES : 0;
}

static int column_bytes(const ms_task *task, const ms_variant *variant) {
  int size = ms_largest_element(task);
  return size + ms_panel_padding(variant, size);
}

/* Of the largest element's rows, were they dense: the real strides must not bear on the runs. */
static int pitch_of(const ms_task *task, const ms_plan *plan, int gap) {
  int size = column_bytes(task, &plan->variant);
  int bytes = plan->frame.span * size;
  if (!plan->variant.gapped) return bytes;
  return bytes + gap + (int)((task->columns * size - bytes) & (MS_CHUNK_BYTES - 1));
}

/* At some pitches, runs of any length would all start in one or two banks. */
int ms_panel_gap(const ms_task *task, const ms_plan *plan) {
  const ms_variant *variant = &plan->variant;
  bool narrow = variant->gapped && !variant->one_run && plan->frame.span < MS_WARP * variant->width;
  bool stuck = pitch_of(task, plan, MS_CHUNK_BYTES) % (BANK_BYTES / 2) == 0;
  return narrow && stuck ? 2 * MS_CHUNK_BYTES : MS_CHUNK_BYTES;
}

/* About how many turns one access takes. Packs visit the banks in steps of `stride`, so a run's
 * miss is counted in such steps. */
static int turns(int bytes, int lanes, int run_bytes) {
  int shift = __builtin_ctz(bytes | BANK_BYTES);
  int banks = BANK_BYTES >> shift;
  int stride = bytes >> shift;
  int miss = (run_bytes - lanes * bytes) & (BANK_BYTES - 1);
  if (miss == 0 || lanes % banks == 0) return 1;
  if (lanes >= banks) return 2;
  if (stride > 1 && miss >> shift << shift != miss) return 3;
  int inverse = stride * (2 - stride * stride); /* modulo 64 */
  int steps = (miss >> shift) * inverse & (banks - 1);
  return steps <= lanes / 2 || banks - steps <= lanes / 2 ? 2 : 4;
}

static int shortest_run(const ms_plan *plan, int lanes) {
  return (int)ms_divide_up(plan->frame.tile_rows, plan->variant.threads / lanes);
}

/* Longer runs leave warps idle. That pays most where each byte or two takes an access. */
static void try_runs(const ms_task *task, const ms_plan *plan, int lanes, cut *best) {
  const ms_frame *frame = &plan->frame;
  int bytes = plan->variant.width * column_bytes(task, &plan->variant);
  int pitch = pitch_of(task, plan, frame->gap);
  double turn_cost = (plan->variant.ragged ? 2.0 : 0.8) * lanes / frame->packs;
  double row_cost = 1.0 / shortest_run(plan, frame->packs);
  int first = shortest_run(plan, lanes);
  for (int run = first; run < first + BANK_BYTES && run * row_cost + turn_cost < best->cost;
       run++) {
    double cost = run * row_cost + turn_cost * turns(bytes, lanes, run * pitch);
    if (cost < best->cost) *best = (cut){lanes, run, cost};
  }
}

void ms_cut_panel_runs(const ms_task *task, ms_plan *plan) {
  ms_frame *frame = &plan->frame;
  int threads = plan->variant.threads;
  int packs = frame->packs = (int)ms_divide_up(frame->span, plan->variant.width);
  int runs = plan->variant.one_run ? 1 : threads / packs;
  cut best = {(int)ms_round_up(packs, MS_WARP), (int)ms_divide_up(frame->tile_rows, runs),
              INT32_MAX};
  if (runs > 1 && best.lanes * runs > threads) {
    /* Idle lanes must leave each level a note for each pack. */
    int most = (int)ms_clamp(threads / (MS_MOST_LEVELS + 1), packs, packs + MOST_IDLE_LANES);
    for (int lanes = packs; lanes <= most; lanes++) try_runs(task, plan, lanes, &best);
  }
  frame->lanes = best.lanes;
  frame->run = best.run;
}
