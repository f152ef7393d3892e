// Scan and reduce along an outer axis in one pass: load a panel, total its runs, look back, walk it
// again, store it.

namespace ms {

// What a block's threads tell each other: first each run's totals, then each level's.
struct PanelNotes {
  unsigned number;
  // Small totals may fill half the block in each run, and every level needs a note for each.
  Total totals[Total::VALUE_BYTES <= 4 ? 2 * MS_THREADS : MS_THREADS];
};
static_assert(MS_STAGE_BYTES + sizeof(PanelNotes) <= MS_SHARED_BYTES, "the plan reserves them");

struct PanelScan {
  const ms_job &job;
  ms_context &context;
  const Tile &tile;
  Total *totals;
  const int lanes, run, pack;
  const Lane lane;

  MS_DEVICE PanelScan(const ms_job &job, ms_context &context, const Tile &tile, Total *totals)
      : job(job), context(context), tile(tile), totals(totals), lanes(job.frame.lanes),
        run(small_quotient(threadIdx.x, lanes)), pack(threadIdx.x - run * lanes),
        lane(job, context, tile, run, pack) {}

  MS_DEVICE int runs() const { return small_quotient(tile.rows - 1, job.frame.run) + 1; }

  MS_DEVICE Levels levels() const {
    ms_i64 start = tile.row - position_of(job.frame, tile, 0);
    return {job.frame, tile.chain, tile.band,
            MS_BATCHED ? (unsigned)ms_quotient(start, &job.frame.band_rows) : 0};
  }

  // Notes for each run the join of its total and all above it, in a fixed tree.
  MS_DEVICE void total_runs(Walkers walkers) const {
    lane.walk<false>(walkers);
    Total total = totals[threadIdx.x] = walkers.total();
    __syncthreads();
#pragma unroll 1
    for (int distance = 1, count = runs(); distance < count; distance *= 2) {
      if (lane.rows && run >= distance)
        total = Joiner{context, MS_WIDTH}(totals[threadIdx.x - distance * lanes], total);
      __syncthreads();
      totals[threadIdx.x] = total;
      __syncthreads();
    }
  }

  // Teams of whole warps take the levels at once. The first takes all that the panel closes, since
  // each of those entries is made from the one before.
  MS_DEVICE void look_back() const {
    unsigned team_size = (lanes + 31u) / 32 * 32;
    unsigned team = small_quotient(threadIdx.x, team_size), member = threadIdx.x - team * team_size;
    unsigned last_team = small_quotient(MS_THREADS, team_size) - 1;
    Joiner join = {context, MS_WIDTH};
    bool real = member * MS_WIDTH < tile.columns;
    Total own = {};
    if (team == 0 && real) own = totals[(runs() - 1) * lanes + member];
    __syncthreads();
    Levels above = levels();
#pragma unroll 1
    for (int level = 0; level <= job.frame.levels && real; level++)
      if (team == (above.closes(level) ? 0 : ms_min_u32(level, last_team)))
        totals[level * lanes + member] =
            above.visit(join, level, member, own, tile_writes(job.frame, tile));
    __syncthreads();
  }

  // Joins the levels' parts from the furthest, and then the runs above in the panel.
  MS_DEVICE void resume(Walkers &walkers, const Total &above_in_panel) const {
    Levels above = levels();
    Total total = {};
    bool any = false;
#pragma unroll 1
    for (int level = job.frame.scratch ? job.frame.levels : -1; level >= -1; level--) {
      if (level < 0 ? run == 0 : !above.has_part(level)) continue;
      Total part = above_in_panel;
      if (level >= 0) part = totals[level * lanes + pack];
      total = any ? Joiner{context, MS_WIDTH}(total, part) : part;
      any = true;
    }
    walkers.resume(total, !any);
  }

  MS_DEVICE void scan() const {
    Walkers walkers = lane.fresh_walkers();
    total_runs(walkers);
    Total above_in_panel = {};
    if (run > 0) above_in_panel = totals[threadIdx.x - lanes];
    if (job.frame.scratch) look_back();
    if (!lane.rows || !tile_writes(job.frame, tile)) return;
    resume(walkers, above_in_panel);
    lane.walk<true>(walkers);
  }
};

// With very few rows, a panel is one run of many packs, and nothing lies above it.
MS_DEVICE void scan_one_run(const ms_job &job, ms_context &context, const Tile &tile) {
#pragma unroll 1
  for (int pack = threadIdx.x; pack * MS_WIDTH < tile.columns; pack += MS_THREADS) {
    Walkers walkers = {};
    Lane(job, context, tile, 0, pack).walk<true>(walkers);
  }
}

MS_DEVICE void load_panel(const ms_job &job, const Tile &tile, unsigned number) {
#define MS_LOAD_PANEL(name) PanelStage<operand::name>(job, tile).load();
  MS_READ_OPERANDS(MS_LOAD_PANEL)
  if (job.frame.ahead && number + job.frame.ahead < job.frame.tiles) {
    Tile later = tile_of(job.frame, number + (unsigned)job.frame.ahead);
#define MS_PREFETCH_PANEL(name) PanelStage<operand::name>(job, later).prefetch();
    MS_READ_OPERANDS(MS_PREFETCH_PANEL)
  }
  await_fetches();
  __syncthreads();
}

MS_DEVICE void store_panel(const ms_job &job, const Tile &tile) {
#define MS_STORE_PANEL(name) PanelStage<operand::name>(job, tile).store();
  MS_EACH_OUTPUTS(MS_STORE_PANEL)
}

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS, MS_BLOCKS)
    ms_kernel(const __grid_constant__ ms_job job) {
  using namespace ms;
  ms_context context = ms_context_of(&job);
  PanelNotes &notes = *(PanelNotes *)(shared_memory() + MS_STAGE_BYTES);
  unsigned drawn = threadIdx.x == 0 ? draw_tile(job.frame) : 0;
  do {
    if (threadIdx.x == 0) notes.number = drawn;
    __syncthreads();
    unsigned number = notes.number;
    if (number >= job.frame.tiles) break;
    Tile tile = tile_of(job.frame, number);
    load_panel(job, tile, number);
    if constexpr (MS_ONE_RUN)
      scan_one_run(job, context, tile);
    else
      PanelScan(job, context, tile, notes.totals).scan();
    __syncthreads();
    if (threadIdx.x == 0) drawn = draw_tile(job.frame); // it arrives during the store
    store_panel(job, tile);
  } while (!MS_ONE_RUN && job.frame.scratch);
  ms_report_fault(&job, &context);
}
