// Scan and reduce where a tile holds several whole sequences. No tile waits for another, and each
// element is walked once.
//
// A thread takes MS_WIDTH columns of one sequence. A reduction may instead (unless MS_ONE_RUN) cut
// each sequence into runs, one for each of `lanes` neighbouring threads, which join their totals.
// A thread that has all the columns takes them in packs of MS_PACK rows.

namespace ms {

struct ShortScan {
  const ms_job &job;
  ms_context &context;
  const ShortTile &tile;
#define MS_SHORT_INPUT(name) ShortStage<operand::name> name{job, tile};
  MS_READ_OPERANDS(MS_SHORT_INPUT)
  ShortStage<operand::y0, MS_REDUCES> y0{job, tile};

  // COUNT packs of ROWS rows. The result may lie where an input does, so all are read first.
  template <int COUNT, int ROWS>
  MS_DEVICE void take_packs(Walkers &walkers, int sequence, int &position, int column,
                            bool first = false) const {
    Packs<ROWS * MS_WIDTH> packs[COUNT];
    int start = sequence * tile.length;
#pragma unroll
    for (int pack = 0; pack < COUNT; pack++) {
      int ahead = position + pack * ROWS;
#define MS_SHORT_LOAD(name) name.load(start + ahead, ahead, column, packs[pack].name);
      MS_READ_OPERANDS(MS_SHORT_LOAD)
    }
#pragma unroll
    for (int pack = 0; pack < COUNT; pack++, position += ROWS) {
#pragma unroll
      for (int i = 0; i < ROWS * MS_WIDTH; i++) {
        int down = i / MS_WIDTH, across = i % MS_WIDTH;
        ms_place at = {tile.row + start + position + down, tile.column + column + across,
                       first && !down, false};
        packs[pack].set_outputs(i, ms_walk(&context, &job, &walkers.column[across],
                                           packs[pack].inputs(i),
                                           packs[pack].template marks<ms_marks>(i), at, true));
      }
#define MS_SHORT_STORE(name) name.store(start + position, column, packs[pack].name);
      MS_EACH_OUTPUTS(MS_SHORT_STORE)
    }
  }

  template <int COUNT, int ROWS>
  MS_DEVICE void take_until(Walkers &walkers, int sequence, int &position, int end,
                            int column) const {
#pragma unroll 1
    while (position + COUNT * ROWS <= end)
      take_packs<COUNT, ROWS>(walkers, sequence, position, column);
  }

  // The rows to take one at a time, so that the packs that follow are aligned.
  MS_DEVICE unsigned rows_before_packs(int sequence, int position) const {
    return (job.frame.phase - (unsigned)tile.row - sequence * tile.length - position) % MS_PACK;
  }

  // Sequences may be MS_RAGGED, and not whole packs. Or they may all start in the same banks, so
  // that each had better set off a pack before its neighbour (MS_STAGGERED).
  MS_DEVICE Total total_run(int sequence, int position, int end, int column) const {
    Walkers walkers = {};
    take_packs<1, MS_RAGGED ? 1 : MS_PACK>(walkers, sequence, position, column, position == 0);
    if constexpr (MS_RAGGED)
      take_until<1, 1>(walkers, sequence, position,
                       ms_min_u32(position + rows_before_packs(sequence, position), end), column);
    if constexpr (MS_STAGGERED) {
#pragma unroll 1
      for (int lead = job.frame.lead; lead > 0; lead--)
        if ((sequence & job.frame.lead) >= lead)
          take_packs<1, MS_PACK>(walkers, sequence, position, column);
    }
    if constexpr (MS_PLAIN_UNROLL > 1)
      take_until<MS_PLAIN_UNROLL, MS_PACK>(walkers, sequence, position, end, column);
    take_until<1, MS_PACK>(walkers, sequence, position, end, column);
    if constexpr (MS_RAGGED) take_until<1, 1>(walkers, sequence, position, end, column);
    return walkers.total();
  }

  MS_DEVICE void end_sequences(const Total &total, int sequence, int column) const {
    const Row &row = total.values;
    Pack<operand::y0, MS_WIDTH> results;
    MS_EACH_COLUMN (i) {
      if constexpr (MS_REDUCES) results.item[i] = ms_after(&context, row.value[i], {}).y0;
#if MS_HAS_FINALS
      MS_STORE(&job, finals, tile.row + sequence * tile.length, tile.column + column + i,
               row.value[i]);
#endif
    }
    if constexpr (MS_REDUCES) y0.store(sequence, column, results);
  }

  // A thread that is not `real` repeats another's work, so the operator sees only real data.
  MS_DEVICE void walk(int sequence, int column, int run, bool real) const {
    int runs = MS_ONE_RUN ? 1 : small_quotient(tile.length - 1, job.frame.run) + 1;
    int start = MS_ONE_RUN ? 0 : ms_min_u32(run, runs - 1) * job.frame.run;
    int end = MS_ONE_RUN ? tile.length : ms_min_u32(start + job.frame.run, tile.length);
    Total total = total_run(sequence, start, end, column);
    if (!MS_ONE_RUN)
      total = scan_lanes({context, MS_WIDTH}, total, lane() - run, lane() - run + runs);
    if (real && run == runs - 1) end_sequences(total, sequence, column);
  }

  MS_DEVICE void walk_all() const {
    unsigned packs = (unsigned)tile.columns / MS_WIDTH, count = tile.sequences * packs;
    unsigned lanes = MS_ONE_RUN ? 1 : job.frame.lanes, shift = __ffs(lanes) - 1;
    unsigned own = MS_ONE_RUN ? 0 : lane() >> shift; // whole warps must join
#pragma unroll 1
    for (unsigned next = threadIdx.x >> shift; next - own < count; next += MS_THREADS >> shift) {
      unsigned number = MS_ONE_RUN ? next : ms_min_u32(next, count - 1);
      unsigned sequence = MS_HAS_COLUMNS ? small_quotient(number, packs) : number;
      walk(sequence, (number - sequence * packs) * MS_WIDTH, threadIdx.x & (lanes - 1),
           next < count);
    }
  }

  MS_DEVICE void scan() const {
#define MS_SHORT_FETCH(name) name.move<true>();
    MS_READ_OPERANDS(MS_SHORT_FETCH)
    await_fetches();
    __syncthreads();
    walk_all();
    __syncthreads();
    y0.move<false>();
  }
};

MS_DEVICE ShortTile short_tile(const ms_frame &frame) {
  int length = MS_RUN ? MS_RUN : (int)frame.length.value;
  if constexpr (MS_GAPPED) {
    Tile strip = tile_of(frame, blockIdx.x);
    return {strip.row, 1, length, strip.columns, strip.column};
  }
  ms_i64 row = blockIdx.x * frame.tile_rows;
  return {row, (int)small_quotient(ms_least(frame.tile_rows, frame.rows - row), length), length,
          MS_HAS_COLUMNS ? (int)frame.columns : 1};
}

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS)
    ms_kernel(const __grid_constant__ ms_job job) {
  using namespace ms;
  ms_context context = ms_start_kernel(&job);
  ShortTile tile = short_tile(job.frame);
  ShortScan{job, context, tile}.scan();
  ms_report_fault(&job, &context);
}
