// Scan and reduce along an outer axis in one pass: load a panel, total its runs, look back, walk it
// again, store it.

namespace ms {

// What a block's threads tell each other: first each run's totals, then each level's.
struct PanelNotes {
  static constexpr int COUNT = MS_THREADS * MS_NOTES;

  Level levels[MS_MOST_LEVELS + 1];
  unsigned number;
  unsigned words[Total::WORDS][COUNT]; // so that neighbours' totals lie in different banks

  MS_DEVICE Total get(int note) const {
    Total total = {};
#pragma unroll
    for (int i = 0; i < Total::WORDS; i++) total.set_word(i, words[i][note]);
    return total;
  }

  MS_DEVICE void put(int note, const Total &total) {
#pragma unroll
    for (int i = 0; i < Total::WORDS; i++) words[i][note] = total.word(i);
  }
};
static_assert(MS_STAGE_BYTES + sizeof(PanelNotes) <= MS_SHARED_BYTES, "the plan reserves them");

struct PanelScan {
  const ms_job &job;
  ms_context &context;
  const Tile &tile;
  PanelNotes &notes;
  const int lanes, run, pack;
  const Lane lane;

  MS_DEVICE PanelScan(const ms_job &job, ms_context &context, const Tile &tile, PanelNotes &notes)
      : job(job), context(context), tile(tile), notes(notes), lanes(job.frame.lanes),
        run(small_quotient(threadIdx.x, lanes)), pack(threadIdx.x - run * lanes),
        lane(job, context, tile, run, pack) {}

  MS_DEVICE int runs() const { return small_quotient(tile.rows - 1, job.frame.run) + 1; }

  MS_DEVICE Joiner joiner() const { return {context, MS_WIDTH}; }

  // Notes for each run the join of its total and all above it, in a fixed tree. The last is posted,
  // unless level 0 is the top.
  MS_DEVICE void total_runs(Walkers walkers) const {
    lane.walk<false>(walkers);
    Total total = walkers.total();
    int count = runs();
#pragma unroll 1
    for (int distance = 1; distance < count; distance *= 2) {
      notes.put(threadIdx.x, total);
      __syncthreads();
      if (lane.rows && run >= distance)
        total = joiner()(notes.get(threadIdx.x - distance * lanes), total);
      __syncthreads();
    }
    if (job.frame.levels && lane.rows && run == count - 1) notes.levels[0].post(pack, total);
    notes.put(threadIdx.x, total);
    __syncthreads();
  }

  MS_DEVICE void close_top(int pack, Total own) const {
    const Level &top = notes.levels[job.frame.levels];
    if (!top.closes) return;
#pragma unroll 1
    for (int level = 0; level <= job.frame.levels; level++)
      if (notes.levels[level].count) own = joiner()(notes.get(level * lanes + pack), own);
    top.post(pack, own);
  }

  // Teams of whole warps take the levels at once. An entry at level 1 is posted without waiting for
  // the other teams, or else each would wait for the one before.
  MS_DEVICE void look_back() const {
    unsigned team_size = (lanes + 31u) / 32 * 32, teams = small_quotient(MS_THREADS, team_size);
    unsigned team = small_quotient(threadIdx.x, team_size), member = threadIdx.x - team * team_size;
    bool real = member * MS_WIDTH < tile.columns && team < teams;
    Total own = {};
    if (team == 0 && real) own = notes.get((runs() - 1) * lanes + member);
    __syncthreads();
    static_assert(MS_MOST_LEVELS == 2, "no level lies between 1 and the top");
    int top = job.frame.levels, last = team + 1 < teams ? ms_min_u32(team, top) : top;
#pragma unroll 1
    for (int level = team; level <= last && real; level++) {
      Total part = await_level(joiner(), notes.levels[level], member);
      if (level == 0 && top > 1 && notes.levels[1].closes)
        notes.levels[1].post(member, notes.levels[0].count ? joiner()(part, own) : own);
      notes.put(level * lanes + member, part);
    }
    __syncthreads();
    if (team == 0 && real) close_top(member, own);
  }

  // Joins the levels' parts from the furthest, and then the runs above in the panel.
  MS_DEVICE void resume(Walkers &walkers, const Total &above_in_panel) const {
    Total total = {};
    bool any = false;
#pragma unroll 1
    for (int level = job.frame.scratch ? job.frame.levels : -1; level >= -1; level--) {
      if (level < 0 ? run == 0 : !notes.levels[level].count) continue;
      Total part = above_in_panel;
      if (level >= 0) part = notes.get(level * lanes + pack);
      total = any ? joiner()(total, part) : part;
      any = true;
    }
    walkers.resume(total, !any);
  }

  MS_DEVICE void scan() const {
    Walkers walkers = lane.fresh_walkers();
    total_runs(walkers);
    Total above_in_panel = {};
    if (run > 0) above_in_panel = notes.get(threadIdx.x - lanes);
    if (job.frame.scratch) look_back();
    if (!lane.rows || (ONLY_ENDS_MATTER && !lane.ends())) return;
    resume(walkers, above_in_panel);
    lane.walk<true>(walkers);
  }
};

MS_DEVICE void request_panel(const ms_job &job, const Tile &tile, unsigned number) {
#define MS_LOAD_PANEL(name) PanelStage<operand::name>(job, tile).load();
  MS_READ_OPERANDS(MS_LOAD_PANEL)
  if (job.frame.ahead && number + job.frame.ahead < job.frame.tiles) {
    Tile later = tile_of(job.frame, number + (unsigned)job.frame.ahead);
#define MS_PREFETCH_PANEL(name) PanelStage<operand::name>(job, later).prefetch();
    MS_READ_OPERANDS(MS_PREFETCH_PANEL)
  }
}

MS_DEVICE void await_panel(const ms_job &job, const Tile &tile) {
  await_fetches();
  __syncthreads();
  if (MS_RAGGED && MS_GAPPED && tile.columns % MS_WIDTH) {
#define MS_COMPLETE_PACKS(name) PanelStage<operand::name>(job, tile).complete_packs();
    MS_READ_OPERANDS(MS_COMPLETE_PACKS)
    __syncthreads();
  }
}

MS_DEVICE void store_panel(const ms_job &job, const Tile &tile) {
#define MS_STORE_PANEL(name) PanelStage<operand::name>(job, tile).store();
  MS_EACH_OUTPUTS(MS_STORE_PANEL)
}

// A panel that is one run is walked only once. Either it holds whole sequences, or its block takes
// the whole strip (MS_DESCENDS): each thread then has one pack, and keeps its walkers all the way.
MS_DEVICE void walk_panels(const ms_job &job, ms_context &context) {
  Walkers walkers = {};
  for (unsigned number = blockIdx.x;; __syncthreads()) {
    Tile tile = tile_of(job.frame, number);
    request_panel(job, tile, number);
    await_panel(job, tile);
#pragma unroll 1
    for (int pack = threadIdx.x; pack * MS_WIDTH < tile.columns; pack += MS_THREADS) {
      if (!MS_DESCENDS) walkers = {};
      Lane(job, context, tile, 0, pack).walk<true>(walkers);
      MS_EACH_COLUMN (i) ms_walker_anchor(&context, &walkers.column[i]);
    }
    __syncthreads();
    store_panel(job, tile);
    if (!MS_DESCENDS || (number += gridDim.x) >= job.frame.tiles) break;
  }
}

MS_DEVICE void scan_panels(const ms_job &job, ms_context &context, PanelNotes &notes) {
  const ms_frame &frame = job.frame;
  do {
    // Later panels wait from the moment that a number is drawn, so that is not done in advance.
    if (threadIdx.x == 0) notes.number = draw_tile(frame);
    __syncthreads();
    unsigned number = notes.number;
    if (number >= frame.tiles) break;
    Tile tile = tile_of(frame, number);
    request_panel(job, tile, number);
    if (frame.scratch && threadIdx.x <= frame.levels)
      notes.levels[threadIdx.x] = level_of(frame, tile, threadIdx.x);
    if (frame.receipts) await_receipts(frame, tile, number);
    await_panel(job, tile);
    PanelScan(job, context, tile, notes).scan();
    __syncthreads();
    if (frame.receipts && threadIdx.x == MS_THREADS - 1) leave_receipt(frame, number);
    store_panel(job, tile);
  } while (frame.scratch);
}

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS, MS_BLOCKS)
    ms_kernel(const __grid_constant__ ms_job job) {
  using namespace ms;
  ms_context context = ms_context_of(&job);
  PanelNotes &notes = *(PanelNotes *)(shared_memory() + MS_STAGE_BYTES);
  if constexpr (MS_ONE_RUN)
    walk_panels(job, context);
  else
    scan_panels(job, context, notes);
  ms_report_fault(&job, &context);
}
