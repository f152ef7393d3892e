/* How a panel's rows lie in the banks of shared memory, and how they are shared out in runs. A warp
 * that spans several runs meets conflicts, unless their packs fall in different banks. */
#include "verbs/plan_panels.h"

enum { MOST_IDLE_LANES = 3, SAMPLED_THREADS = 128 };
enum { BYTES_FOR_A_TRY = 1 << 20, MOST_TRIES = 256, HASTE_OF_A_REDUCTION = 3 };
enum { ANY_LENGTH = INT32_MAX };

static const double COST_OF_ONE_WALK = 0.6; /* against two */
static const double COST_OF_SCATTERED_ENDS = 1.75;
static const double TOLERABLE_TURNS = 2.9;
static const double UNKNOWN_COST = INT32_MAX; /* of a cut that was taken without a search */

typedef struct cut {
  int lanes, run;
  int length; /* of the sequences that are cut each by itself, or else ANY_LENGTH */
  double cost;
} cut;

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

/* Rows load best if they keep their place in a sector. But at some pitches, runs of any length
 * would all start in one or two banks. */
int ms_panel_gap(const ms_task *task, const ms_plan *plan) {
  const ms_variant *variant = &plan->variant;
  if (!variant->gapped) return 0;
  int64_t stride = task->columns * column_bytes(task, variant);
  bool wider = (pitch_of(task, plan, MS_CHUNK_BYTES) - stride) % MS_SECTOR_BYTES != 0;
  bool narrow = !variant->one_run && plan->frame.span < MS_WARP * variant->width;
  bool stuck = pitch_of(task, plan, MS_CHUNK_BYTES << wider) % (MS_LINE_BYTES / 2) == 0;
  return MS_CHUNK_BYTES << (wider != (narrow && stuck));
}

/* Where a thread's pack starts, as threads are counted off. */
typedef struct spot {
  int run_start, pack, rows_left;
} spot;

static void step(spot *at, int pitch, cut cut) {
  if (++at->pack < cut.lanes) return;
  at->pack = 0;
  at->run_start += (int)ms_clamp(cut.run, 0, at->rows_left) * pitch;
  at->rows_left = at->rows_left > cut.run ? at->rows_left - cut.run : cut.length;
}

/* How many turns an access takes, on average, in the first few warps. Each is taken one row further
 * down, since rows are aligned in different ways. */
static double turns(int bytes, int pitch, int packs, cut cut) {
  int shift = __builtin_ctz(
      (unsigned)ms_clamp(ms_widest_unit((uint64_t)(bytes | pitch)), 4, MS_CHUNK_BYTES));
  int banks = MS_LINE_BYTES >> shift; /* and the threads that are served together */
  int total = 0;
  spot at = {.rows_left = cut.length};
  for (int thread = 0; thread < SAMPLED_THREADS; at.run_start += pitch) {
    uint8_t visits[MS_LINE_BYTES / 4] = {0};
    int most = 0;
    for (int end = thread + banks, previous = -1; thread < end; thread++, step(&at, pitch, cut)) {
      int word = (at.run_start + at.pack * bytes) >> shift;
      if (at.pack < packs && word != previous && ++visits[word & (banks - 1)] > most) most++;
      previous = word;
    }
    total += most;
  }
  return (double)total * banks / SAMPLED_THREADS;
}

/* The same, where each of four warps takes every fourth thread. */
static double staggered_turns(int bytes, int pitch, int packs, cut cut) {
  uint8_t visits[4][MS_WARP] = {{0}};
  int most[4] = {0};
  spot at = {.rows_left = cut.length};
  for (int thread = 0; thread < SAMPLED_THREADS; thread++, step(&at, pitch, cut)) {
    int warp = thread % 4;
    int bank = (at.run_start + at.pack * bytes) / 4 % MS_WARP;
    if (at.pack < packs && ++visits[warp][bank] > most[warp]) most[warp]++;
  }
  return (most[0] + most[1] + most[2] + most[3]) / 4.0;
}

static int count_runs(const ms_frame *frame, cut cut) {
  if (cut.run >= cut.length || cut.length >= frame->tile_rows)
    return (int)ms_divide_up(frame->tile_rows, cut.run);
  return (int)(frame->tile_rows / cut.length * ms_divide_up(cut.length, cut.run));
}

/* Longer runs leave warps idle. Sparing conflicts is worth that most where each byte or two takes
 * an access, and least where an element is read as words and then taken apart. */
static double turn_cost(const ms_variant *variant, int bytes, int pitch) {
  if ((bytes | pitch) % 4 == 0) return 1.2;
  return variant->width == 1 && bytes > 4 ? 0.3 : 2.0;
}

/* What the cost of any cut of one panel depends on. */
typedef struct costing {
  int bytes, pitch, packs; /* of a pack, of a row, and in a row */
  int shortest;            /* the run that keeps the most threads busy */
  bool staggered;
  double turn;
} costing;

static costing costing_of(const ms_task *task, const ms_plan *plan) {
  const ms_frame *frame = &plan->frame;
  const ms_variant *variant = &plan->variant;
  int bytes = variant->width * column_bytes(task, variant);
  int pitch = pitch_of(task, plan, frame->gap);
  return (costing){.bytes = bytes,
                   .pitch = pitch,
                   .packs = frame->packs,
                   .shortest = (int)ms_divide_up(frame->tile_rows, variant->threads / frame->packs),
                   .staggered = variant->staggered,
                   .turn = turn_cost(variant, bytes, pitch)};
}

static double cost_of(const costing *of, cut cut) {
  double each = (of->staggered ? staggered_turns : turns)(of->bytes, of->pitch, of->packs, cut);
  return (double)cut.run / of->shortest + of->turn * each * cut.lanes / of->packs;
}

/* With no conflict and no idle lane. */
static double least_cost_of(const costing *of, int run) {
  return (double)run / of->shortest + of->turn;
}

/* So that a search takes less time than its kernel, which in a reduction is soon done. */
static int64_t most_tries(const ms_task *task) {
  int64_t bytes = task->rows * task->columns * ms_bytes_read(task);
  if (task->emit != MS_EMIT_EACH) bytes /= HASTE_OF_A_REDUCTION;
  return ms_clamp(bytes / BYTES_FOR_A_TRY, 0, MOST_TRIES);
}

/* A warp slows down if its threads meet the ends of sequences at different times. So `whole` ones
 * are each cut alike, or else runs are made of them, and need no totals. */
static cut search_cuts(const ms_task *task, bool whole, const ms_plan *plan) {
  costing costing = costing_of(task, plan);
  int threads = plan->variant.threads;
  /* Idle lanes must leave each list a note for each pack. */
  int most =
      (int)ms_clamp(threads / MS_FEWEST_LISTS, costing.packs, costing.packs + MOST_IDLE_LANES);
  int64_t tries = most_tries(task);
  int length = whole && plan->variant.batched ? (int)task->length : ANY_LENGTH;
  double one_walk = length <= 2 * costing.shortest ? COST_OF_ONE_WALK : 1;
  cut best = {.cost = UNKNOWN_COST};
  for (int run = costing.shortest;
       !best.run || (tries > 0 && least_cost_of(&costing, run) * one_walk < best.cost); run++) {
    if (run > length) run = (int)ms_round_up(run, length);
    for (cut cut = {costing.packs, run, run > length ? run : length, UNKNOWN_COST};
         cut.lanes <= most && cut.lanes * count_runs(&plan->frame, cut) <= threads; cut.lanes++) {
      if (tries-- <= 0) return best.run ? best : cut;
      cut.cost = cost_of(&costing, cut) * (run >= length ? one_walk : 1);
      if (cut.cost < best.cost) best = cut;
    }
  }
  return best;
}

static bool crowds_banks(const ms_task *task, cut cut, const ms_plan *plan) {
  costing of = costing_of(task, plan);
  return turns(of.bytes, of.pitch, of.packs, cut) > TOLERABLE_TURNS;
}

/* Large elements of some sizes start in few banks, however they are cut. */
static cut try_staggering(const ms_task *task, bool whole, cut plain, ms_plan *plan) {
  int size = ms_largest_element(task);
  if (size % 2 == 0 || size <= MS_SECTOR_BYTES || plan->variant.threads % (4 * MS_WARP) ||
      !crowds_banks(task, plain, plan))
    return plain;
  plan->variant.staggered = true;
  cut staggered = search_cuts(task, whole, plan);
  plan->variant.staggered = staggered.cost <= plain.cost; /* or if neither is known */
  return plan->variant.staggered ? staggered : plain;
}

/* Sequences of some lengths all start in few banks. Runs then do better to ignore their ends. */
static cut try_ignoring_ends(const ms_task *task, cut best, const ms_plan *plan) {
  if (best.length == ANY_LENGTH || plan->variant.staggered || !crowds_banks(task, best, plan))
    return best;
  cut across = search_cuts(task, false, plan);
  bool gains = across.run < task->length && across.cost * COST_OF_SCATTERED_ENDS < best.cost;
  return gains ? across : best;
}

/* Each run has whole warps. It has whole sequences too, if that `spares_a_walk` and is worth the
 * warps that it leaves idle. */
static cut cut_by_warps(const ms_task *task, bool spares_a_walk, int runs, const ms_frame *frame) {
  int run = (int)ms_divide_up(frame->tile_rows, runs);
  int64_t longer = ms_round_up(run, task->length);
  if (spares_a_walk && (double)longer * COST_OF_ONE_WALK < run) run = (int)longer;
  return (cut){(int)ms_round_up(frame->packs, MS_WARP), run, ANY_LENGTH, UNKNOWN_COST};
}

void ms_cut_panel_runs(const ms_panel_draft *draft, bool whole, ms_plan *plan) {
  const ms_task *task = draft->task;
  ms_frame *frame = &plan->frame;
  int threads = plan->variant.threads;
  if (!plan->variant.warp_halo) frame->packs = (int)ms_divide_up(frame->span, plan->variant.width);
  int runs = plan->variant.one_run ? 1 : threads / frame->packs;
  /* Blocks that did nothing but write parts of sectors would get in each other's way. */
  bool crowding = draft->writes_directly && !ms_rows_fill_sectors(task);
  cut best = cut_by_warps(task, whole && !crowding && task->emit == MS_EMIT_EACH, runs, frame);
  if (runs > 1 && best.lanes * runs > threads) best = search_cuts(task, whole, plan);
  if (runs > 1) best = try_ignoring_ends(task, try_staggering(task, whole, best, plan), plan);
  frame->lanes = best.lanes;
  frame->run = best.run;
  if (best.run < best.length && best.length < frame->tile_rows)
    frame->cuts = (int)ms_divide_up(best.length, best.run);
  int64_t reach = frame->cuts ? frame->cuts : ms_divide_up(task->length - 1, best.run) + 1;
  if (!whole || best.run % task->length || crowding)
    frame->reach = (int)ms_clamp(reach, 1, count_runs(frame, best));
}
