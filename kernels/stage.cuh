// Moving one operand's part of a tile between any view and shared memory. Every thread calls.

namespace ms {

// The steps of a tile's way, in order. An operand that is not staged takes none of them.
struct Unstaged {
  MS_DEVICE Unstaged(const ms_job &, const Tile &) {}
  MS_DEVICE void announce() const {}
  MS_DEVICE unsigned requested_bytes() const { return 0; }
  MS_DEVICE void request(ms_u64 *) const {}
  MS_DEVICE void load() const {}
  MS_DEVICE void after_arrival() const {}
  MS_DEVICE void before_departure() const {}
  MS_DEVICE void store() const {}
};

// Rows that have two steps come in stretches. Within a tile, small numbers tell those apart.
template <class Operand> struct Stretches {
  static constexpr int LONG = 1 << 18; // more rows than any tile has
  unsigned rows, passed;               // of one stretch, and of the first before the tile
  ms_i64 jump;                         // from where a stretch ends to where the next starts

  MS_DEVICE Stretches(const ms_job &job, const Tile &tile) {
    if constexpr (Operand::ROW_RANK == 2) {
      const ms_step *steps = Operand::steps(job);
      ms_i64 extent = steps->extent.value;
      rows = (unsigned)ms_least(extent, LONG);
      passed = rows - (unsigned)ms_least(extent - ms_leftover(tile.row, &steps->extent), LONG);
      jump = steps[1].stride - extent * Operand::row_stride(job);
    }
  }

  MS_DEVICE unsigned before(unsigned row) const { return small_quotient(passed + row, rows); }
  MS_DEVICE unsigned rows_left(unsigned row) const {
    return (before(row) + 1) * rows - passed - row;
  }
};

// Threads move it in units, neighbouring threads neighbouring units, a batch of them at a time.
template <class Operand> struct Stage : Unstaged {
  static constexpr unsigned SIZE = Operand::SIZE, UNIT = Operand::UNIT;
  static constexpr unsigned ACROSS = IS<Operand, MS_LEVEL> ? 1 : COLUMNS; // one stands for all
  static constexpr unsigned ROW_BYTES = ACROSS * SIZE, RUN_BYTES = MS_RUN * ROW_BYTES;
  static constexpr unsigned BYTES = ROWS * ROW_BYTES, UNITS = BYTES / UNIT;
  static constexpr bool FLAT = IS<Operand, MS_FLAT>;
  static constexpr bool LINEAR = Operand::ROW_RANK <= 1 && Operand::COLUMN_RANK <= 1;

  // Narrow units cost little only if their addresses do. So where it can, a thread keeps to one
  // place in the row and steps down: through whole runs if those are padded, or else by LANES rows.
  static constexpr unsigned ROW_UNITS = ROW_BYTES % UNIT ? UNITS : ROW_BYTES / UNIT;
  static constexpr unsigned LANES = MS_THREADS % ROW_UNITS ? 0 : MS_THREADS / ROW_UNITS;
  static constexpr bool STEPS_DOWN = LINEAR && !FLAT && !IS<Operand, MS_DOWN> && LANES;
  static constexpr bool BY_RUNS = STEPS_DOWN && Operand::PADDING && ROW_BYTES >= 32 &&
                                  MS_RUN <= 32 && ROWS / MS_RUN % (LANES ? LANES : 1) == 0;

  static constexpr int TURNS = (UNITS + MS_THREADS - 1) / MS_THREADS;
  static constexpr int BATCH = BY_RUNS ? MS_RUN : TURNS <= 16 ? TURNS : TURNS % 11 ? 8 : 11;
  static constexpr int BATCHES = (TURNS + BATCH - 1) / BATCH;

  const ms_job &job;
  const Tile &tile;
  char *corner;
  Stretches<Operand> stretches;

  MS_DEVICE Stage(const ms_job &job, const Tile &tile)
      : Unstaged(job, tile), job(job), tile(tile),
        corner(Operand::address(job, tile.row, tile.column)), stretches(job, tile) {}

  static MS_DEVICE char *shared(unsigned byte) {
    return shared_memory() + Operand::STAGE + byte + byte / RUN_BYTES * Operand::PADDING;
  }

  MS_DEVICE unsigned flat_bytes() const { return tile.rows * ROW_BYTES; }
  MS_DEVICE unsigned whole_unit_bytes() const { return flat_bytes() / UNIT * UNIT; }

  MS_DEVICE bool holds(unsigned byte) const {
    if (FLAT) return byte < whole_unit_bytes();
    return byte < flat_bytes() && (ACROSS == 1 || byte % ROW_BYTES < tile.columns * SIZE);
  }

  MS_DEVICE char *global(unsigned byte) const {
    if (FLAT) return corner + byte;
    unsigned row = byte / ROW_BYTES, column = byte % ROW_BYTES / SIZE, part = byte % SIZE;
    if (Operand::ROW_RANK > 2 || Operand::COLUMN_RANK > 1)
      return Operand::address(job, tile.row + row, tile.column + column) + part;
    char *start = corner + row * Operand::row_stride(job);
    if constexpr (Operand::ROW_RANK == 2) start += stretches.before(row) * stretches.jump;
    if (IS<Operand, MS_DENSE_COLUMNS>) return start + byte % ROW_BYTES;
    return start + column * Operand::column_stride(job) + part;
  }

  // One unit in both memories, if the tile holds it.
  struct Spot {
    char *global, *shared;
    bool held;
  };

  MS_DEVICE Spot stepped_spot(unsigned batch, unsigned i) const {
    unsigned lane = threadIdx.x / ROW_UNITS, place = threadIdx.x % ROW_UNITS * UNIT;
    unsigned row = BY_RUNS ? (batch * LANES + lane) * MS_RUN : batch * BATCH * LANES + lane;
    unsigned down = BY_RUNS ? i : i * LANES, start = row * ROW_BYTES + place;
    int rows = place < tile.columns * SIZE ? tile.rows - (int)row : 0;
    return {global(start) + down * Operand::row_stride(job),
            BY_RUNS ? shared(start) + down * ROW_BYTES : shared(start + down * ROW_BYTES),
            (int)down < rows};
  }

  MS_DEVICE Spot spot(unsigned batch, unsigned i) const {
    if constexpr (STEPS_DOWN) return stepped_spot(batch, i);
    unsigned byte = ((batch * BATCH + i) * MS_THREADS + threadIdx.x) * UNIT;
    if (IS<Operand, MS_DOWN> && byte < BYTES)
      byte = byte / SIZE % ROWS * ROW_BYTES + byte / SIZE / ROWS * SIZE + byte % SIZE;
    return {global(byte), shared(byte), holds(byte)};
  }

  // HELD units are read into registers before the first is written.
  template <bool LOADING, int HELD> MS_DEVICE void move_batch(unsigned batch) const {
#pragma unroll
    for (int first = 0; first < BATCH; first += HELD) {
      Word<UNIT> words[HELD];
#pragma unroll
      for (int i = first; i < first + HELD && i < BATCH; i++)
        if (Spot unit = spot(batch, i); unit.held)
          words[i - first] = *(const Word<UNIT> *)(LOADING ? unit.global : unit.shared);
#pragma unroll
      for (int i = first; i < first + HELD && i < BATCH; i++)
        if (Spot unit = spot(batch, i); unit.held)
          *(Word<UNIT> *)(LOADING ? unit.shared : unit.global) = words[i - first];
    }
  }

  MS_DEVICE void fetch_batch(unsigned batch) const {
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      if (Spot unit = spot(batch, i); unit.held)
        fetch<UNIT, IS<Operand, MS_PERIODIC>>(unit.shared, unit.global);
  }

  // Only a flat array can end inside a unit. Gives this thread's byte of that end, if it has one.
  MS_DEVICE bool ragged(unsigned &byte) const {
    byte = whole_unit_bytes() + threadIdx.x;
    return FLAT && ROW_BYTES % UNIT != 0 && byte < flat_bytes();
  }

  MS_DEVICE void load() const {
#pragma unroll 1
    for (unsigned batch = 0; batch < BATCHES; batch++) {
      if constexpr (CAN_FETCH<UNIT>)
        fetch_batch(batch);
      else
        move_batch<true, 16>(batch);
    }
    if (unsigned byte; ragged(byte)) *shared(byte) = *global(byte);
  }

  MS_DEVICE void store() const {
    // A burst of stores holds up other blocks, so only a few warps hurry.
    constexpr int HELD = MS_THREADS * MS_BLOCKS <= 256 ? 4 : 1;
#pragma unroll 1
    for (unsigned batch = 0; batch < BATCHES; batch++) move_batch<false, HELD>(batch);
    if (unsigned byte; ragged(byte)) *global(byte) = *shared(byte);
  }

  MS_DEVICE void prefetch() const {
    if constexpr (IS<Operand, MS_PREFETCH_SPAN>) {
      if (threadIdx.x != 32 % MS_THREADS) return;
      if constexpr (FLAT && UNIT == 16) { // the same request, but quicker to compile
        if (whole_unit_bytes()) bulk_prefetch(corner, whole_unit_bytes());
        return;
      }
      ms_i64 reach = (tile.rows - 1) * Operand::row_stride(job);
      ms_i64 low = ((ms_i64)corner + ms_least(reach, 0) + 15) & ~15ll;
      ms_i64 high = ((ms_i64)corner + reach - ms_least(reach, 0) + SIZE) & ~15ll;
      if (low < high) bulk_prefetch((const char *)low, (unsigned)(high - low));
    } else if constexpr (IS<Operand, MS_PREFETCH_LINES>) {
#pragma unroll 1
      for (unsigned byte = threadIdx.x * CACHE_LINE; byte < BYTES; byte += MS_THREADS * CACHE_LINE)
        if (holds(byte)) prefetch_line(global(byte));
    }
  }
};

} // namespace ms
