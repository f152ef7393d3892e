// A thread's walk through a panel in shared memory.
//
// A panel is a tile of up to `span` columns, cut into `packs` of MS_WIDTH columns and into runs of
// `run` rows. Neighbouring threads take neighbouring packs, so they reach different banks however
// the rows are aligned. Where it holds whole sequences, each may be cut by itself, so that a warp's
// threads all meet the ends together. None of those numbers is compiled in.

namespace ms {

// Where threads write unaligned rows themselves, warps overlap by a sector (MS_WARP_HALO).
constexpr int WARP_COLUMNS = 32 - MS_WARP_HALO;

MS_DEVICE int first_column_of(int pack) {
  return MS_WARP_HALO ? pack / 32 * WARP_COLUMNS + pack % 32 : pack * MS_WIDTH;
}

// One pack of one run. If it lies outside the panel, it has no rows.
struct Lane {
  const ms_job &job;
  ms_context &context;
  const Tile &tile;
  int row, rows;
  Columns columns;
  // A reduction is walked only once. This is the total of the rows up to the end of a sequence that
  // started above the run.
  mutable Note tail = {};

  MS_DEVICE Lane(const ms_job &job, ms_context &context, const Tile &tile, int run, int pack)
      : job(job), context(context), tile(tile),
        row(run * job.frame.run), columns{first_column_of(pack), tile.columns - 1} {
    int end = tile.rows;
    if (MS_BATCHED && !MS_ONE_RUN && job.frame.cuts) {
      int sequence = small_quotient(run, job.frame.cuts), length = (int)job.frame.length.value;
      row += sequence * (length - job.frame.cuts * job.frame.run);
      end = ms_min_u32(end, (sequence + 1) * length);
    }
    rows = columns.first < tile.columns ? clamp(end - row, job.frame.run) : 0;
  }

  MS_DEVICE Walkers fresh_walkers() const {
    Walkers walkers = {};
    MS_EACH_COLUMN (i)
      if (MS_SEGMENTED && rows)
        walkers.column[i] = ms_walker_at(&job, tile.row + row, tile.column + columns[i]);
    return walkers;
  }

  // How many rows the tail has, if the run has one.
  MS_DEVICE int tail_rows() const {
    ms_i64 position = position_of(job.frame, tile, row), left = job.frame.length.value - position;
    return rows && position > 0 && left <= rows ? (int)left : 0;
  }

  MS_DEVICE void end_sequences(const Walkers &walkers, int done) const {
    MS_EACH_COLUMN (i)
      ms_end_sequence(&context, &job, &walkers.column[i], {},
                      {tile.row + row + done, tile.column + columns[i]});
  }

  // Under one test, the columns share the work of finding their row of results.
  MS_DEVICE void end_in_run(const Walkers &walkers, int done) const {
    if (MS_ONE_RUN || walkers.column[0].restarted)
      end_sequences(walkers, done);
    else
      tail = Note::of(OpenTotal::of(walkers).closed());
  }

  // The current sequence started `start` rows into the run, or before it if that is negative.
  template <class Operand>
  MS_DEVICE void load(const PackCursor &cursor, int start, int done, int down,
                      Pack<Operand, MS_WIDTH> &pack) const {
    if constexpr (!IS<Operand, MS_STAGED>) {
      MS_EACH_COLUMN (i)
        pack.item[i] = read_unstaged<Operand>(job, tile.row + row + done + down,
                                              done + down - start, tile.column + columns[i]);
    } else {
      cursor.load(down, pack);
    }
  }

  // Of warps that overlap, each writes the sectors that start in its own columns. The first and the
  // last of a row also take what lies beyond.
  template <class Operand> MS_DEVICE bool owns(const char *address) const {
    ms_i64 column = tile.column + columns.first;
    int lead = column == lane() ? MS_WARP_HALO : 0;
    unsigned reach = column < job.frame.strips.value * job.frame.tile_columns ? WARP_COLUMNS : 32;
    unsigned skew = IS<Operand, MS_DENSE_COLUMNS> ? (ms_u64)address % MS_SECTOR_BYTES : 0;
    return (lane() + lead) * Operand::SIZE - skew < (reach + lead) * Operand::SIZE;
  }

  template <class Operand>
  MS_DEVICE void store(const PackCursor &cursor, int done, int down,
                       const Pack<Operand, MS_WIDTH> &pack) const {
    if constexpr (IS<Operand, MS_STAGED>) {
      cursor.store(down, pack);
    } else { // a pack is one column
      char *address =
          Operand::address(job, tile.row + row + done + down, tile.column + columns.first);
      if (!MS_WARP_HALO || owns<Operand>(address))
        *(typename Operand::Element *)address = pack.item[0];
    }
  }

  // An output may lie where an input does: a thread overwrites only what it has read.
  template <bool WRITING, int COUNT>
  MS_DEVICE void take_rows(Walkers &walkers, PackCursors &cursors, int start, int done, bool first,
                           bool last) const {
    Packs<MS_WIDTH> packs[COUNT];
#pragma unroll
    for (int down = 0; down < COUNT; down++) {
#define MS_LOAD_ROW(name)                                                                          \
  load(cursors.leader<operand::name>(cursors.name), start, done, down, packs[down].name);
      MS_READ_OPERANDS(MS_LOAD_ROW)
    }
#pragma unroll
    for (int down = 0; down < COUNT; down++) {
      Packs<MS_WIDTH> &pack = packs[down];
      MS_EACH_COLUMN (i) {
        ms_place at = {tile.row + row + done + down, tile.column + columns[i], first,
                       last && !ONLY_ENDS_MATTER};
        pack.set_outputs(i, ms_walk(&context, &job, &walkers.column[i], pack.inputs(i),
                                    pack.marks<ms_marks>(i), at, WRITING));
      }
      if (ONLY_ENDS_MATTER && last) end_in_run(walkers, done);
#define MS_STORE_ROW(name)                                                                         \
  if (WRITING) store(cursors.name, done, down, pack.name);
      MS_EACH_OUTPUTS(MS_STORE_ROW)
    }
#define MS_STEP_DOWN(name) cursors.name.advance(COUNT);
    MS_TRAVELLERS(MS_STEP_DOWN)
  }

  template <bool WRITING, int COUNT>
  MS_DEVICE void take_plain_rows(Walkers &walkers, PackCursors &cursors, int start, int &done,
                                 int stop) const {
#pragma unroll 1
    for (; done + COUNT <= stop; done += COUNT)
      take_rows<WRITING, COUNT>(walkers, cursors, start, done, false, false);
  }

  template <bool WRITING>
  MS_DEVICE void take_batches(Walkers &walkers, PackCursors &cursors, int start, int &done,
                              int stop) const {
    if constexpr (MS_PLAIN_UNROLL > 1)
      take_plain_rows<WRITING, MS_PLAIN_UNROLL ? MS_PLAIN_UNROLL : 1>(walkers, cursors, start, done,
                                                                      stop);
    take_plain_rows<WRITING, 1>(walkers, cursors, start, done, stop);
  }

  MS_DEVICE PackCursors start_cursors() const {
    PackCursors cursors;
#define MS_START_CURSOR(name) cursors.name.start<operand::name>(job, tile, row, columns);
    MS_TRAVELLERS(MS_START_CURSOR)
    return cursors;
  }

  // A row that may start or end a sequence is followed by batches of those that do not.
  template <bool WRITING> MS_DEVICE void walk(Walkers &walkers) const {
    PackCursors cursors = start_cursors();
    ms_i64 position = MS_ONE_RUN && !MS_DESCENDS ? 0 : position_of(job.frame, tile, row),
           length = job.frame.length.value;
    constexpr bool ENDS = MS_BATCHED || (WRITING && MS_WRITES_AT_END);
    int end = ENDS ? (int)ms_least(length - position, rows + 1) : rows + 1; // of the sequence
    bool first = position == 0;
#pragma unroll 1
    for (int done = 0, start = -(int)position; done < rows;) {
      bool last = done + 1 == end;
      take_rows<WRITING, 1>(walkers, cursors, start, done++, first, last);
      if constexpr (MS_PLAIN_UNROLL > 0)
        take_batches<WRITING>(walkers, cursors, start, done, ms_min_u32(end - 1, rows));
      if (!ENDS && MS_PLAIN_UNROLL) break; // which spares wide walkers many moves
      first = MS_BATCHED && last;
      if (first) start = end, end += (int)ms_least(length, rows + 1);
    }
  }
};

} // namespace ms
