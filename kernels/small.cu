// Scan and reduce a small array, in as little code as will do: compiling takes as long as tens of
// thousands of calls. Tiles are no more than a block's threads, so a block learns what lies above
// its tile by joining the other tiles' totals just as it joins those of its own runs.

namespace ms {

struct SmallNotes {
  unsigned number;
  Total totals[MS_THREADS];
};
static_assert(MS_STAGE_BYTES + sizeof(SmallNotes) <= MS_SHARED_BYTES, "the plan reserves them");

struct SmallScan {
  const ms_job &job;
  ms_context &context;
  SmallNotes &notes;
  const ShortTile &tile; // as if it were one sequence
  int first = threadIdx.x * job.frame.run, end = ms_min_u32(first + job.frame.run, tile.length);
#define MS_SMALL_STAGE(name) ShortStage<operand::name> name{job, tile};
  MS_TRAVELLERS(MS_SMALL_STAGE)

  MS_DEVICE int position_of(int row) const {
    return (int)(MS_BATCHED ? ms_leftover(tile.row + row, &job.frame.length) : tile.row + row);
  }

  template <bool WRITING> MS_DEVICE Total walk(Walkers walkers) const {
#pragma unroll 1
    for (int row = first, position = position_of(row); row < end; row++) {
      Packs<1> packs;
#define MS_SMALL_LOAD(name) name.load(row, position, 0, packs.name);
      MS_READ_OPERANDS(MS_SMALL_LOAD)
      ms_place at = {tile.row + row, 0, position == 0, position + 1 == (int)job.frame.length.value};
      position = MS_BATCHED && at.last ? 0 : position + 1;
      packs.set_outputs(0, ms_walk(&context, &job, walkers.column, packs.inputs(0),
                                   packs.marks<ms_marks>(0), at, WRITING));
#define MS_SMALL_STORE(name)                                                                       \
  if (WRITING) name.store(row, 0, packs.name);
      MS_EACH_OUTPUTS(MS_SMALL_STORE)
    }
    return walkers.total();
  }

  // Notes for each of the first `count` threads the join of its total and all before it.
  MS_DEVICE void join_threads(Total total, unsigned count) const {
#pragma unroll 1
    for (unsigned distance = 1;; distance *= 2) {
      __syncthreads();
      notes.totals[threadIdx.x] = total;
      __syncthreads();
      if (distance >= count) break;
      if (threadIdx.x >= distance && threadIdx.x < count)
        total = Joiner{context, 1}(notes.totals[threadIdx.x - distance], total);
    }
  }

  // Posts the tile's total, and gives the result at the row above the thread's run.
  MS_DEVICE Total look_back(unsigned number, const Total &own) const {
    unsigned runs = small_quotient(tile.length - 1, job.frame.run) + 1;
    join_threads(own, runs);
    Total above = notes.totals[threadIdx.x - (threadIdx.x > 0)], earlier = {};
    Slots slots = {(ms_u64 *)job.frame.scratch + MS_BOARD_HEADER_WORDS, gridDim.x,
                   (unsigned)job.frame.epoch};
    if (threadIdx.x == 0 && number + 1 < gridDim.x) slots.post(number, notes.totals[runs - 1]);
    unsigned count = ms_quotient(position_of(0) + job.frame.tile_rows - 1, &job.frame.band_rows);
    while (threadIdx.x < count && !slots.read(number - count + threadIdx.x, earlier)) pause();
    join_threads(earlier, count);
    if (!count || first >= end) return above;
    earlier = notes.totals[count - 1];
    return first ? Joiner{context, 1}(earlier, above) : earlier;
  }

  MS_DEVICE void scan(unsigned number) const {
#define MS_SMALL_FETCH(name) name.move<true>();
    MS_READ_OPERANDS(MS_SMALL_FETCH)
    Walkers walkers = {};
    if (MS_SEGMENTED && first < end) walkers.column[0] = ms_walker_at(&job, tile.row + first, 0);
    await_fetches();
    __syncthreads();
    walkers.resume(look_back(number, walk<false>(walkers)), false);
    walk<true>(walkers);
    __syncthreads();
#define MS_SMALL_SEND(name) name.move<false>();
    MS_EACH_OUTPUTS(MS_SMALL_SEND)
  }
};

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS)
    ms_kernel(const __grid_constant__ ms_job job) {
  using namespace ms;
  const ms_frame &frame = job.frame;
  ms_context context = ms_start_kernel(&job);
  SmallNotes &notes = *(SmallNotes *)(shared_memory() + MS_STAGE_BYTES);
  // A drawn tile waits only for tiles that have started. The last draw returns the counter to 0.
  if (threadIdx.x == 0)
    notes.number = frame.scratch ? atomicInc((unsigned *)frame.scratch, gridDim.x - 1) : 0;
  __syncthreads();
  ms_i64 row = notes.number * frame.tile_rows;
  ShortTile tile = {row, 1, (int)ms_least(frame.tile_rows, frame.rows - row), 1};
  SmallScan{job, context, notes, tile}.scan(notes.number);
  ms_report_fault(&job, &context);
}
