// Scan and reduce where a tile holds several whole sequences. No tile waits for another, and each
// element is walked once.
//
// A thread takes MS_WIDTH columns of one sequence. A reduction may instead (unless MS_ONE_RUN) cut
// each sequence into runs, one for each of `lanes` neighbouring threads, which join their totals.

namespace ms {

struct ShortScan {
  const ms_job &job;
  ms_context &context;
  const ShortTile &tile;
#define MS_SHORT_INPUT(name) ShortStage<operand::name> name{job, tile};
  MS_READ_OPERANDS(MS_SHORT_INPUT)
  ShortStage<operand::y0, MS_REDUCES> y0{job, tile};

  MS_DEVICE void take_pack(Walkers &walkers, int sequence, int position, int column,
                           bool first) const {
    Packs<MS_PACK * MS_WIDTH> packs;
    int row = sequence * tile.length + position;
#define MS_SHORT_LOAD(name) name.load(row, position, column, packs.name);
    MS_READ_OPERANDS(MS_SHORT_LOAD)
#pragma unroll
    for (int down = 0; down < MS_PACK; down++) {
      MS_EACH_COLUMN (across) {
        int i = down * MS_WIDTH + across;
        ms_place at = {tile.row + row + down, column + across, first && !down, false};
        packs.set_outputs(i, ms_walk(&context, &job, &walkers.column[across], packs.inputs(i),
                                     packs.marks<ms_marks>(i), at, true));
      }
    }
#define MS_SHORT_STORE(name) name.store(row, column, packs.name);
    MS_EACH_OUTPUTS(MS_SHORT_STORE)
  }

  MS_DEVICE void end_sequences(const Total &total, int sequence, int column) const {
    const Row &row = total.values;
    Pack<operand::y0, MS_WIDTH> results;
    MS_EACH_COLUMN (i) {
      if constexpr (MS_REDUCES) results.item[i] = ms_after(&context, row.value[i], {}).y0;
#if MS_HAS_FINALS
      MS_STORE(&job, finals, tile.row + sequence * tile.length, column + i, row.value[i]);
#endif
    }
    if constexpr (MS_REDUCES) y0.store(sequence, column, results);
  }

  // A thread that is not `real` repeats another's work, so the operator sees only real data.
  MS_DEVICE void walk(int sequence, int column, int run, bool real) const {
    int runs = MS_ONE_RUN ? 1 : small_quotient(tile.length - 1, job.frame.run) + 1;
    int start = MS_ONE_RUN ? 0 : ms_min_u32(run, runs - 1) * job.frame.run;
    int end = MS_ONE_RUN ? tile.length : ms_min_u32(start + job.frame.run, tile.length);
    Walkers walkers = {};
    take_pack(walkers, sequence, start, column, start == 0);
    constexpr int UNROLL = MS_PLAIN_UNROLL;
#pragma unroll(UNROLL)
    for (int position = start + MS_PACK; position < end; position += MS_PACK)
      take_pack(walkers, sequence, position, column, false);
    Total total = walkers.total();
    if (!MS_ONE_RUN)
      total = scan_lanes({context, MS_WIDTH}, total, lane() - run, lane() - run + runs);
    if (real && run == runs - 1) end_sequences(total, sequence, column);
  }

  // Sequences of bytes that lie 2 or 4 apart are an odd number of words apart, and so never meet in
  // a bank. Neighbouring threads take those.
  MS_DEVICE unsigned staggered(unsigned number) const {
    unsigned step = job.frame.stagger, each = small_quotient(tile.sequences, step);
    if (number >= each * step) return number;
    unsigned phase = small_quotient(number, each);
    return (number - phase * each) * step + phase;
  }

  MS_DEVICE void walk_all() const {
    unsigned packs = MS_HAS_COLUMNS ? job.frame.packs : 1, count = tile.sequences * packs;
    unsigned lanes = MS_ONE_RUN ? 1 : job.frame.lanes, shift = __ffs(lanes) - 1;
    unsigned own = MS_ONE_RUN ? 0 : lane() >> shift; // whole warps must join
#pragma unroll 1
    for (unsigned next = threadIdx.x >> shift; next - own < count; next += MS_THREADS >> shift) {
      unsigned number = ms_min_u32(next, count - 1);
      if (MS_STAGGERED) number = staggered(number);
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

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS)
    ms_kernel(const __grid_constant__ ms_job job) {
  using namespace ms;
  const ms_frame &frame = job.frame;
  ms_context context = ms_start_kernel(&job);
  ms_i64 row = blockIdx.x * frame.tile_rows;
  int length = (int)frame.length.value;
  ShortTile tile = {row, (int)small_quotient(ms_least(frame.tile_rows, frame.rows - row), length),
                    length, MS_HAS_COLUMNS ? (int)frame.columns : 1};
  ShortScan{job, context, tile}.scan();
  ms_report_fault(&job, &context);
}
