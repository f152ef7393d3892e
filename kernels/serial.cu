// Scan and reduce where sequences are many, or too short to fill a tile: each thread walks MS_WIDTH
// whole ones side by side, loading MS_RUN rows before it needs the first.

namespace ms {

// Takes the aligned words that hold a pack, and so up to four bytes on either side of it.
template <class T> MS_DEVICE void load_shifted(T &value, const char *from) {
  unsigned skew = (ms_u64)from % 4;
  load_around<BYTES_OF<T> / 4 + 1>(value, (const unsigned *)(from - skew), skew);
}

// MS_RAGGED says that packs may start anywhere in a word, and the last may overlap the one before.
struct Sequences {
  const ms_job &job;
  ms_context &context;
  ms_i64 row, column; // of the first elements
  int length = (int)job.frame.length.value;
  ms_walker walkers[MS_WIDTH] = {};

  // The optimiser would keep a row number for each load, and multiply each by the stride.
  template <bool INNER, class Operand>
  MS_DEVICE void load(Pack<Operand, MS_WIDTH> &pack, int start, int down) const {
    if constexpr (Operand::ROW_RANK > 1 && !IS<Operand, MS_PERIODIC>)
      return load_direct(job, pack, row + start + down, column);
    ms_i64 stride = Operand::row_stride(job);
    ms_i64 offset = start * stride + down * stride;
    if constexpr (INNER && IS<Operand, MS_SHIFTED>)
      load_shifted(pack, Operand::address(job, row, column) + offset);
    else
      load_direct(job, pack, IS<Operand, MS_PERIODIC> ? 0 : row, column, offset);
  }

  // Takes up to RUN rows. A reduction ends its sequences afterwards.
  template <int RUN = MS_RUN, bool INNER = true>
  MS_DEVICE void take_rows(int start, int count, bool first) {
    Packs<MS_WIDTH> packs[RUN];
#pragma unroll
    for (int down = 0; down < RUN; down++) {
#define MS_LOAD_ROW(name) load<INNER>(packs[down].name, start, loaded);
      // Loads that are shifted under a test would each wait for the one before.
      if (int loaded = MS_RAGGED ? ms_min_u32(down, count - 1) : down; MS_RAGGED || down < count) {
        MS_READ_OPERANDS(MS_LOAD_ROW)
      }
    }
#pragma unroll
    for (int down = 0; down < RUN; down++) {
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

  // Ragged packs may still give results that are aligned.
  template <class Output> MS_DEVICE void store_results() const {
    Pack<Output, MS_WIDTH> results;
    MS_EACH_COLUMN (i)
      results.item[i] = ms_after(&context, ms_walker_result(&context, &walkers[i]), {}).y0;
    constexpr int UNIT =
        IS<Output, MS_PACKED> ? Output::UNIT : WIDEST_UNIT<MS_WIDTH * Output::SIZE>;
    char *first = Output::address(job, row, column);
    bool aligned = MS_RAGGED && Output::COLUMN_RANK == 1 &&
                   Output::column_stride(job) == Output::SIZE && (ms_u64)first % UNIT == 0;
    if (IS<Output, MS_PACKED> || aligned) return store_words<UNIT>(first, results);
    MS_EACH_COLUMN (i)
      store_words<Output::UNIT>(Output::address(job, row, column + i), results.item[i]);
  }

  // Nothing may be read outside the array, so its corners are loaded exactly.
  MS_DEVICE void take_batch(int start, int count, bool first) {
    bool between_columns = column >= 4 && column + MS_WIDTH + 4 <= job.frame.columns;
    if (!MS_RAGGED || between_columns || (row + start > 0 && row + start + count < job.frame.rows))
      return take_rows(start, count, first);
#pragma unroll 1
    for (int down = 0; down < count; down++) take_rows<1, false>(start + down, 1, first && !down);
  }

  // The odd rows come first, so that the loop needs no tests.
  template <class Output> MS_DEVICE void reduce() {
    int start = (length - 1) % MS_RUN + 1;
    take_batch(0, start, true);
#pragma unroll 1
    for (; start < length; start += MS_RUN) {
      MS_OPAQUE("r", start);
      anchor(start);
      take_batch(start, MS_RUN, false);
    }
    store_results<Output>();
  }
};

struct Place {
  ms_i64 band, strip;
};

// Threads go along the columns. If an input lies closest from one band to the next, a block takes a
// patch instead, `packs` strips by `band_rows` bands, and so uses all of each sector that it
// touches. Its warps are `lanes` strips wide.
MS_DEVICE Place place_thread(const ms_frame &frame) {
  if (!MS_PATCHED) {
    ms_i64 thread = (ms_i64)blockIdx.x * MS_THREADS + threadIdx.x;
    ms_i64 band = ms_quotient(thread, &frame.strips);
    return {band, thread - band * frame.strips.value};
  }
  ms_i64 down = ms_quotient(blockIdx.x, &frame.chains);
  ms_i64 across = blockIdx.x - down * frame.chains.value;
  unsigned bands = frame.band_rows.value, line = small_quotient(threadIdx.x, frame.lanes);
  unsigned turn = line >> frame.band_rows.shift;
  return {down * bands + (line & (bands - 1)),
          across * frame.packs + threadIdx.x - (line - turn) * frame.lanes};
}

// Ragged packs may set off early, to where their results are aligned. Those at the ends of a row
// overlap their neighbours, and give some of the same results again.
MS_DEVICE ms_i64 first_column(const ms_job &job, ms_i64 row, ms_i64 strip) {
  ms_i64 column = strip * MS_WIDTH;
#if MS_RAGGED
  unsigned early = (ms_u64)operand::y0::address(job, row, 0) / operand::y0::SIZE & job.frame.early;
  column = ms_least(strip ? column - early : 0, job.frame.columns - MS_WIDTH);
#endif
  return column;
}

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS, MS_BLOCKS)
    ms_kernel(const __grid_constant__ ms_job job) {
  ms_context context = ms_start_kernel(&job);
  auto [band, strip] = ms::place_thread(job.frame);
  ms_i64 row = band * job.frame.length.value;
  ms::Sequences sequences{job, context, row, ms::first_column(job, row, strip)};
  bool real = band < job.frame.bands && (!MS_PATCHED || strip < job.frame.strips.value);
#if MS_REDUCES
  if (real) sequences.reduce<ms::operand::y0>();
#else
  sequences.scan(real);
#endif
  ms_report_fault(&job, &context);
}
