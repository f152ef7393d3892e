// One operand's part of a panel in shared memory, and its way there and back.
//
// Rows lie `pitch` bytes apart. Where it can (MS_CHUNKED), each byte has the same address modulo 16
// as in the array, so aligned 16-byte chunks carry it however the rows are aligned. That takes a
// gap after each row (MS_GAPPED), unless the panel is one piece of memory. Chunks load faster if
// they keep their place in a sector too, as the plan's gap mostly arranges. An input whose rows are
// aligned otherwise than the output's may be MS_SHIFTED on its way. Other views move element by
// element. Chunks may go by the bulk copy engine (MS_BULK). Every mover calls `load`,
// `store` and `prefetch`.
//
// An input that is the same in every column (MS_LEVEL) has only one of them here. Its rows go
// backwards from the end of all the stages.

namespace ms {

constexpr int CHUNK = MS_CHUNK_BYTES;

// From one column to the next. Elements that would all start in the same few banks are padded.
template <class Operand>
constexpr int SPACING = IS<Operand, MS_LEVEL> ? 0 : Operand::SIZE + Operand::PADDING;

struct Layout {
  int origin, pitch; // the pitch is negative where rows run backwards in memory
};

template <class Operand> MS_DEVICE Layout own_layout(const ms_job &job, const Tile &tile) {
  Layout layout = {(int)shared_address(shared_memory() + Operand::STAGE) + tile.stage,
                   job.frame.span * SPACING<Operand>};
  if constexpr (IS<Operand, MS_LEVEL>) {
    layout = {layout.origin + MS_STAGE_BYTES, -MS_LEVEL_BYTES};
  } else if constexpr (IS<Operand, MS_CHUNKED>) {
    ms_i64 stride = Operand::row_stride(job);
    int lowest = stride < 0 ? tile.rows - 1 : 0;
    // Written as an absolute value, this would set off the audit in src/cuda/audit.c.
    if (MS_GAPPED)
      layout.pitch += job.frame.gap +
                      ((stride < 0 ? -stride - layout.pitch : stride - layout.pitch) & (CHUNK - 1));
    ms_u64 start = (ms_u64)Operand::address(job, tile.row + lowest, tile.column);
    layout.origin += ((unsigned)start - layout.origin) % CACHE_LINE + lowest * layout.pitch;
    if (stride < 0) layout.pitch = -layout.pitch;
  } else if (IS<Operand, MS_SPREAD> && layout.pitch % MS_SECTOR_BYTES == 0) {
    layout.pitch += WIDEST_UNIT<Operand::SIZE> < 4
                        ? 4
                        : WIDEST_UNIT<Operand::SIZE>; // spreads a column over the banks
  }
  return layout;
}

template <class Operand> MS_DEVICE Layout layout_of(const ms_job &job, const Tile &tile) {
#define MS_LEAD(name)                                                                              \
  if constexpr (IS<Operand, MS_FOLLOWS>) return own_layout<operand::name>(job, tile);
  MS_EACH_OUTPUTS(MS_LEAD)
  return own_layout<Operand>(job, tile);
}

template <class Operand> struct PanelStage {
  static constexpr int SIZE = Operand::SIZE, UNIT = Operand::UNIT;
  static constexpr bool FLAT = IS<Operand, MS_FLAT>;

  const ms_job &job;
  const Tile &tile;
  const Layout layout;
  // The panel as pieces of memory: its rows, or if it is flat, one.
  int pieces, bytes, first_shared;
  char *first;

  MS_DEVICE PanelStage(const ms_job &job, const Tile &tile)
      : job(job), tile(tile), layout(layout_of<Operand>(job, tile)) {
    int row = FLAT && layout.pitch < 0 ? tile.rows - 1 : 0;
    pieces = FLAT ? 1 : tile.rows;
    bytes = (FLAT ? tile.rows : 1) * tile.columns * SIZE;
    first = Operand::address(job, tile.row + row, tile.column);
    first_shared = layout.origin + row * layout.pitch;
  }

  MS_DEVICE char *start(int piece) const {
    return first + (FLAT ? 0 : piece * Operand::row_stride(job));
  }
  static MS_DEVICE int skew(const char *address) { return (unsigned)(ms_u64)address % CHUNK; }
  MS_DEVICE bool aligned() const {
    return !MS_GAPPED && (skew(first) | bytes | (FLAT ? 0 : layout.pitch)) % CHUNK == 0;
  }

  // The bytes of each piece to move. An end that is shared with another strip counts only from the
  // next start of a sector, which differs from piece to piece.
  struct Reach {
    int low, high;
    bool low_shared, high_shared;
  };
  struct Range {
    int low, high;
  };

  MS_DEVICE Range range_of(int piece, Reach reach) const {
    auto to_sector = [&](int byte) {
      return -((unsigned)(ms_u64)start(piece) + byte) % MS_SECTOR_BYTES;
    };
    return {reach.low + (int)(reach.low_shared ? to_sector(reach.low) : 0),
            reach.high + (int)(reach.high_shared ? to_sector(reach.high) : 0)};
  }

  // The whole chunks within a range, which may be none.
  MS_DEVICE Range chunks_in(int piece, Range range) const {
    int low = range.low + (-(skew(start(piece)) + range.low) & (CHUNK - 1));
    return {low, low + ((range.high - low) & -CHUNK)};
  }

  MS_DEVICE Spot spot(int piece, int byte) const {
    return {start(piece) + byte,
            (unsigned)(first_shared + (FLAT ? 0 : piece * layout.pitch) + byte)};
  }

  // Rows so many apart lie alike in their sectors, so one test serves a whole streak of them.
  MS_DEVICE unsigned alike_rows() const {
    unsigned bits = aligned() ? 0 : Operand::row_stride(job);
    return 2 * MS_SECTOR_BYTES >> __ffs(bits | MS_SECTOR_BYTES);
  }

  // Which chunk one of `count` threads takes, counting from the one at `first`. They are rotated,
  // so that each warp starts on a boundary of BYTES, and shares no sector with the next.
  template <int BYTES> static MS_DEVICE int rotated(int thread, int count, const char *first) {
    int place = thread - (unsigned)(ms_u64)first % BYTES / CHUNK;
    return place < 0 ? place + count : place;
  }

  // Few, long pieces each get a team of threads.
  template <bool LOADING> MS_DEVICE void move_chunks_along(Reach reach) const {
    constexpr int LINE = CACHE_LINE / CHUNK;
    int team = FLAT ? MOVERS : ms_max_u32(small_quotient(MOVERS / LINE, pieces), 1) * LINE;
    int teams = FLAT ? 1 : small_quotient(MOVERS, team);
    int own = FLAT ? 0 : small_quotient(mover(), team);
#pragma unroll 1
    for (int piece = own; own < teams && piece < pieces; piece += teams) {
      Range chunks = chunks_in(piece, range_of(piece, reach));
      int place = rotated<CACHE_LINE>(mover() - own * team, team, start(piece) + chunks.low);
      int byte = chunks.low + place * CHUNK, step = team * CHUNK;
      if (byte < chunks.high)
        move_units<CHUNK, LOADING>(small_quotient(chunks.high - byte - 1, step) + 1,
                                   Streak(spot(piece, byte), step, step));
    }
  }

  // A warp asks the engine for one piece at a time, so pieces are dealt to the warps in turn.
  template <bool LOADING> MS_DEVICE void move_in_bulk(Reach reach, ms_u64 *arrival) const {
#pragma unroll 1
    for (int piece = lane() * (MOVERS / 32) + mover() / 32; piece < pieces; piece += MOVERS) {
      Range chunks = chunks_in(piece, range_of(piece, reach));
      Spot first = spot(piece, chunks.low);
      int bytes = chunks.high - chunks.low;
      if (bytes <= 0) continue;
      if constexpr (LOADING) {
        bulk_expect_part(arrival, bytes);
        bulk_fetch(shared_pointer(first.shared), first.global, bytes, arrival);
      } else {
        bulk_store(first.global, shared_pointer(first.shared), bytes);
      }
    }
  }

  // Each thread keeps to one chunk of many short pieces.
  template <bool LOADING> MS_DEVICE void move_chunks_down(Reach reach) const {
    int most = (reach.high - reach.low + reach.high_shared * (MS_SECTOR_BYTES - 1)) / CHUNK;
    if (most == 0) return;
    most += most & 1;
    sweep(pieces, most, alike_rows(), [&](int piece, int thread, int period, int count) {
      Range chunks = chunks_in(piece, range_of(piece, reach));
      int byte =
          chunks.low + rotated<MS_SECTOR_BYTES>(thread, most, start(piece) + chunks.low) * CHUNK;
      if (byte < chunks.high)
        move_units<CHUNK, LOADING>(
            count,
            Streak(spot(piece, byte), period * Operand::row_stride(job), period * layout.pitch));
    });
  }

  template <bool LOADING> MS_DEVICE void move_chunks(Reach reach, ms_u64 *arrival = nullptr) const {
    if constexpr (IS<Operand, MS_BULK>)
      move_in_bulk<LOADING>(reach, arrival);
    else if constexpr (FLAT || MS_ONE_RUN || MS_TALL)
      move_chunks_along<LOADING>(reach);
    else
      move_chunks_down<LOADING>(reach);
  }

  // Moves a range's first BYTES if they are there and, while units are RISING, off a boundary. Then
  // does the rest, between the read and the write, so that all reads are under way at once.
  template <int BYTES, bool LOADING, bool RISING>
  MS_DEVICE void move_edge_units(int piece, Range range) const {
    if constexpr (BYTES == CHUNK) {
      range.low += (range.high - range.low) & -CHUNK;
      move_edge_units<CHUNK / 2, LOADING, false>(piece, range);
    } else if constexpr (BYTES >= UNIT) {
      Spot at = spot(piece, range.low);
      Word<BYTES> *global = (Word<BYTES> *)at.global, word = 0;
      Word<BYTES> *shared = (Word<BYTES> *)shared_pointer(at.shared);
      bool taken = (!RISING || at.shared & BYTES) && range.low + BYTES <= range.high;
      if (taken) word = *(LOADING ? global : shared), range.low += BYTES;
      move_edge_units<(RISING ? 2 * BYTES : BYTES / 2), LOADING, RISING>(piece, range);
      if (taken) *(LOADING ? shared : global) = word;
    }
  }

  // Moves what lies before a piece's whole chunks in ever wider units, and the rest in narrower.
  template <bool LOADING> MS_DEVICE void move_edges(Reach reach) const {
    if (UNIT == CHUNK || (reach.low_shared && reach.high_shared) || aligned()) return;
#pragma unroll 1
    for (int piece = MOVERS - 1 - mover(); piece < pieces; piece += MOVERS) {
      Range range = range_of(piece, reach);
      if (range.low < range.high) move_edge_units<UNIT, LOADING, true>(piece, range);
    }
  }

  // Neighbouring threads go along whichever axis is the closer in memory.
  template <bool LOADING> MS_DEVICE void move_elements() const {
    constexpr bool DOWN = IS<Operand, MS_DOWN | MS_LEVEL>;
    constexpr int UNITS = SIZE / UNIT;
    int columns = IS<Operand, MS_LEVEL> ? 1 : tile.columns;
    sweep(DOWN ? columns : tile.rows, (DOWN ? tile.rows : columns) * UNITS, 1,
          [&](int line, unsigned unit, int period, int count) {
            int along = unit / UNITS, part = unit % UNITS * UNIT;
            auto next = [&] {
              int row = DOWN ? along : line, column = DOWN ? line : along;
              line += period;
              return Spot{Operand::address(job, tile.row + row, tile.column + column) + part,
                          (unsigned)(layout.origin + row * layout.pitch +
                                     column * SPACING<Operand> + part)};
            };
            if constexpr ((DOWN ? Operand::COLUMN_RANK : Operand::ROW_RANK) > 1)
              move_units<UNIT, LOADING>(count, next);
            else if constexpr (DOWN)
              move_units<UNIT, LOADING>(count, Streak(next(), period * Operand::column_stride(job),
                                                      period * SPACING<Operand>));
            else
              move_units<UNIT, LOADING>(
                  count, Streak(next(), period * Operand::row_stride(job), period * layout.pitch));
          });
  }

  // Whether the array goes on for so many chunks at both ends of each piece.
  template <int CHUNKS> MS_DEVICE bool is_inner() const {
    constexpr int MARGIN = (CHUNKS * CHUNK - 1) / SIZE;
    constexpr int ROWS = FLAT ? MARGIN : 0; // which may be as short as one element
    return (tile.row > ROWS && tile.row + tile.rows + ROWS < job.frame.rows) ||
           (!FLAT && tile.column > MARGIN &&
            tile.column + tile.columns + MARGIN < job.frame.columns);
  }

  // Fills whole chunks of shared memory: all that a row touches if it has a gap, or else those
  // within it.
  MS_DEVICE void load_shifted() const {
    int width = (bytes + (MS_GAPPED ? 2 * CHUNK - 2 : 0)) / CHUNK;
    sweep(pieces, width, CHUNK, [&](int piece, int chunk, int period, int count) {
      unsigned place = spot(piece, 0).shared;
      int byte = chunk * CHUNK + (MS_GAPPED ? -(place % CHUNK) : -place % CHUNK);
      if (byte + (MS_GAPPED ? 1 : CHUNK) <= bytes)
        shift_chunks(count, Streak(spot(piece, byte), period * Operand::row_stride(job),
                                   period * layout.pitch));
    });
  }

  // Where rows lie end to end, a chunk has the last bytes of one and then the first of the next.
  MS_DEVICE void load_seams() const {
    bool backwards = layout.pitch < 0;
#pragma unroll 1
    for (int seam = mover(); seam <= pieces; seam += MOVERS) {
      unsigned place = first_shared + (seam - backwards) * layout.pitch, before = place % CHUNK;
      if (!before) continue;
      Chunk last = load_unaligned(start(clamp(seam - !backwards, pieces - 1)) + bytes - CHUNK);
      Chunk first = load_unaligned(start(clamp(seam - backwards, pieces - 1)));
      *(Chunk *)shared_pointer(place - before) = straddle(last, first, CHUNK - before);
    }
  }

  MS_DEVICE bool can_shift() const {
    bool end_to_end = bytes >= CHUNK && (layout.pitch == bytes || layout.pitch == -bytes);
    return is_inner<2>() &&
           (MS_GAPPED || end_to_end || (first_shared | layout.pitch | bytes) % CHUNK == 0);
  }

  MS_DEVICE void load(ms_u64 *arrival) const {
    if constexpr (IS<Operand, MS_CHUNKED>) {
      // Chunks may take in their neighbours' bytes, given room, but none from outside the array.
      bool loose = (MS_GAPPED || FLAT) && is_inner<1>();
      int excess = loose && !aligned() ? CHUNK - 1 : 0;
      move_chunks<true>({-excess, bytes + excess}, arrival);
      if (!loose) move_edges<true>({0, bytes});
    } else if constexpr (IS<Operand, MS_STAGED>) {
      if constexpr (IS<Operand, MS_SHIFTED>) {
        if (can_shift()) {
          load_shifted();
          if (!MS_GAPPED) load_seams();
          return;
        }
      }
      move_elements<true>();
    }
  }

  // Fills up each row's last pack with copies of its first element.
  MS_DEVICE void complete_packs(int row, int end, int step) const {
    if constexpr (IS<Operand, MS_STAGED> && !IS<Operand, MS_LEVEL>) {
#pragma unroll 1
      for (; row < end; row += step) {
        int real = tile.columns % MS_WIDTH;
        char *pack =
            shared_pointer(layout.origin + row * layout.pitch + (tile.columns - real) * SIZE);
        typename Operand::Element element;
        load_words<UNIT>(element, pack);
#pragma unroll 1
        for (int i = real; i < MS_WIDTH; i++) store_words<UNIT>(pack + i * SIZE, element);
      }
    }
  }

  // Memory is written in sectors, and one that two blocks share costs several times as much. So
  // strips may overlap by a halo, and each sector is then written by the strip in which it starts.
  MS_DEVICE void store() const {
    if constexpr (IS<Operand, MS_CHUNKED>) {
      bool halo = MS_GAPPED && job.frame.halo;
      bool right = halo && tile.column + tile.columns < job.frame.columns;
      Reach reach = {0, right ? (int)job.frame.tile_columns * SIZE : bytes, halo && tile.column,
                     right};
      move_chunks<false>(reach);
      move_edges<false>(reach);
    } else if constexpr (IS<Operand, MS_STAGED>) {
      move_elements<false>();
    }
  }

  MS_DEVICE void prefetch() const {
    if constexpr (IS<Operand, MS_PREFETCH_SPAN>) {
      Range chunks = chunks_in(0, {0, bytes});
      if (mover() == MOVERS - 1 && chunks.low < chunks.high)
        bulk_prefetch(first + chunks.low, chunks.high - chunks.low);
    } else if constexpr (IS<Operand, MS_PREFETCH_LINES>) {
      sweep(pieces, (bytes - 1) / CACHE_LINE + 1, 1,
            [&](int piece, int line, int period, int count) {
#pragma unroll 1
              for (int i = 0; i < count; i++)
                prefetch_line(start(piece + i * period) + line * CACHE_LINE);
            });
    }
  }
};

MS_DEVICE void request_panel(const ms_job &job, const Tile &tile, ms_u64 *arrival) {
#define MS_LOAD_PANEL(name) PanelStage<operand::name>(job, tile).load(arrival);
  MS_READ_OPERANDS(MS_LOAD_PANEL)
}

MS_DEVICE void prefetch_after(const ms_job &job, unsigned number) {
  if (job.frame.ahead && number + job.frame.ahead < job.frame.tiles) {
    Tile later = tile_of(job.frame, number + (unsigned)job.frame.ahead);
#define MS_PREFETCH_PANEL(name) PanelStage<operand::name>(job, later).prefetch();
    MS_READ_OPERANDS(MS_PREFETCH_PANEL)
  }
}

// Where strips end in a short pack, and for every `step`th row.
MS_DEVICE void complete_panel(const ms_job &job, const Tile &tile, int row, int end, int step) {
#define MS_COMPLETE_PACKS(name) PanelStage<operand::name>(job, tile).complete_packs(row, end, step);
  MS_READ_OPERANDS(MS_COMPLETE_PACKS)
}

// Where the whole block moves it.
MS_DEVICE void await_panel(const ms_job &job, const Tile &tile, ms_u64 *arrival, unsigned turn) {
  await_fetches();
  __syncthreads();
  if constexpr (LOADS_IN_BULK) {
    if (threadIdx.x == 0) bulk_expect(arrival, 0); // all the parts have been announced
    bulk_await_fetches(arrival, turn);
  }
  if (MS_RAGGED && MS_GAPPED && !OVERLAPS_LAST_STRIP && tile.columns % MS_WIDTH) {
    complete_panel(job, tile, threadIdx.x, tile.rows, MS_THREADS);
    __syncthreads();
  }
}

MS_DEVICE void send_panel(const ms_job &job, const Tile &tile) {
#define MS_STORE_PANEL(name) PanelStage<operand::name>(job, tile).store();
  MS_EACH_OUTPUTS(MS_STORE_PANEL)
}

} // namespace ms
