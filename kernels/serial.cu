// Scan and reduce where sequences are many, or too short to fill a tile: each thread walks MS_WIDTH
// whole ones side by side, loading MS_RUN rows before it needs the first.

namespace ms {

struct Sequences {
  const ms_job &job;
  ms_context &context;
  ms_i64 row, column; // of the first elements
  int length = (int)job.frame.length.value;
  ms_walker walkers[MS_WIDTH] = {};

  // The optimiser would keep a row number for each load, and multiply each by the stride.
  template <class Operand>
  MS_DEVICE void load(Pack<Operand, MS_WIDTH> &pack, int start, int down) const {
    if constexpr (Operand::ROW_RANK > 1 && !IS<Operand, MS_PERIODIC>)
      return load_direct(job, pack, row + start + down, column);
    ms_i64 stride = Operand::row_stride(job);
    load_direct(job, pack, IS<Operand, MS_PERIODIC> ? 0 : row, column,
                start * stride + down * stride);
  }

  // Takes up to MS_RUN rows. A reduction ends its sequences afterwards.
  MS_DEVICE void take_rows(int start, int count, bool first) {
    Packs<MS_WIDTH> packs[MS_RUN];
#pragma unroll
    for (int down = 0; down < MS_RUN; down++) {
#define MS_LOAD_ROW(name) load(packs[down].name, start, down);
      if (down < count) {
        MS_READ_OPERANDS(MS_LOAD_ROW)
      }
    }
#pragma unroll
    for (int down = 0; down < MS_RUN; down++) {
      if (down && down >= count) break;
      Packs<MS_WIDTH> &pack = packs[down];
#pragma unroll
      for (int i = 0; i < MS_WIDTH; i++) {
        ms_place at = {row + start + down, column + i, first && !down,
                       !MS_REDUCES && start + down + 1 == length};
        pack.set_outputs(i, ms_walk(&context, &job, &walkers[i], pack.inputs(i),
                                    pack.marks<ms_marks>(i), at, true));
      }
      store_direct(job, pack, row + start + down, column);
    }
  }

  MS_DEVICE void anchor(int start) {
    constexpr int LEAST_BATCH = 8;
    if (MS_RUN < LEAST_BATCH && start % LEAST_BATCH >= MS_RUN) return;
    MS_EACH_COLUMN (i) ms_walker_anchor(&context, &walkers[i]);
  }

  MS_DEVICE void scan(bool real) {
#pragma unroll 1
    for (int start = 0; start < length; start += MS_RUN) {
      // Warps that drift apart would write their shared sectors too far apart in time to be merged.
      if (start) __syncthreads();
      if (!real) continue;
      if (start) anchor(start);
      take_rows(start, length - start, start == 0);
    }
  }

  template <class Output> MS_DEVICE void store_results() const {
    Pack<Output, MS_WIDTH> results;
    MS_EACH_COLUMN (i) {
      results.item[i] = ms_after(&context, ms_walker_result(&context, &walkers[i]), {}).y0;
      if (!IS<Output, MS_PACKED>)
        store_words<Output::UNIT>(Output::address(job, row, column + i), results.item[i]);
    }
    if (IS<Output, MS_PACKED>)
      store_words<Output::UNIT>(Output::address(job, row, column), results);
  }

  // The odd rows come first, so that the loop needs no tests.
  template <class Output> MS_DEVICE void reduce() {
    int start = (length - 1) % MS_RUN + 1;
    take_rows(0, start, true);
#pragma unroll 1
    for (; start < length; start += MS_RUN) {
      MS_OPAQUE("r", start);
      anchor(start);
      take_rows(start, MS_RUN, false);
    }
    store_results<Output>();
  }
};

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS, MS_BLOCKS)
    ms_kernel(const __grid_constant__ ms_job job) {
  ms_context context = ms_context_of(&job);
  ms_i64 thread = (ms_i64)blockIdx.x * MS_THREADS + threadIdx.x;
  ms_i64 band = ms_quotient(thread, &job.frame.strips);
  ms::Sequences sequences{job, context, band * job.frame.length.value,
                          (thread - band * job.frame.strips.value) * MS_WIDTH};
  bool real = band < job.frame.bands;
#if MS_REDUCES
  if (real) sequences.reduce<ms::operand::y0>();
#else
  sequences.scan(real);
#endif
  ms_report_fault(&job, &context);
}
