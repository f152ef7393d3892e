// A thread's walk through a panel in shared memory.
//
// A panel is a tile of up to `span` columns, cut into `packs` of MS_WIDTH columns and into runs of
// `run` rows. Neighbouring threads take neighbouring packs, so they reach different banks however
// the rows are aligned. None of those numbers is compiled in.

namespace ms {

// A thread's columns in its panel. Where they run past the edge, the last real one stands in, so
// the operator sees only real data, and nothing is tested at each element.
struct Columns {
  int first, last;

  MS_DEVICE int operator[](int i) const {
    return i && MS_RAGGED ? ms_min_u32(first + i, last) : first + i;
  }
};

// Where one operand's columns lie, in the row that a thread is about to take.
template <class Operand> struct PackCursor {
  static constexpr bool PACKED = IS<Operand, MS_PACKED>;
  // Rows with gaps have room to repeat their last column. Elsewhere, each column needs an address.
  static constexpr int PLACES = MS_RAGGED && !MS_GAPPED ? MS_WIDTH : 1;
  using Row = Pack<Operand, MS_WIDTH>;
  unsigned place[PLACES];
  int pitch;

  MS_DEVICE void start(const ms_job &job, const Tile &tile, int row, Columns columns) {
    Layout layout = layout_of<Operand>(job, tile);
    pitch = layout.pitch;
#pragma unroll
    for (int i = 0; i < PLACES; i++) {
      place[i] = layout.origin + row * pitch + columns[i] * SPACING<Operand>;
      MS_OPAQUE("r", place[i]);
    }
  }

  MS_DEVICE char *address(int down, int i) const {
    return shared_pointer(place[i % PLACES] + down * pitch) + (i - i % PLACES) * Operand::SIZE;
  }

  MS_DEVICE void load(int down, Row &row) const {
    if constexpr (PACKED) return load_words<WIDEST_UNIT<sizeof row>>(row, address(down, 0));
#pragma unroll
    for (int i = 0; i < MS_WIDTH; i++) load_words<Operand::UNIT>(row.item[i], address(down, i));
  }

  MS_DEVICE void store(int down, const Row &row) const {
    if constexpr (PACKED) return store_words<WIDEST_UNIT<sizeof row>>(address(down, 0), row);
#pragma unroll
    for (int i = 0; i < MS_WIDTH; i++) store_words<Operand::UNIT>(address(down, i), row.item[i]);
  }

  MS_DEVICE void advance(int rows) {
#pragma unroll
    for (int i = 0; i < PLACES; i++) place[i] += rows * pitch;
  }
};

struct PackCursors {
#define MS_CURSOR_MEMBER(name) PackCursor<operand::name> name;
  MS_TRAVELLERS(MS_CURSOR_MEMBER)
};

// One pack of one run. If it lies outside the panel, it has no rows.
struct Lane {
  const ms_job &job;
  ms_context &context;
  const Tile &tile;
  int row, rows;
  Columns columns;

  MS_DEVICE Lane(const ms_job &job, ms_context &context, const Tile &tile, int run, int pack)
      : job(job), context(context), tile(tile),
        row(run * job.frame.run), columns{pack * MS_WIDTH, tile.columns - 1} {
    rows = columns.first < tile.columns ? clamp(tile.rows - row, job.frame.run) : 0;
  }

  MS_DEVICE Walkers fresh_walkers() const {
    Walkers walkers = {};
#pragma unroll
    for (int i = 0; i < MS_WIDTH; i++)
      if (MS_SEGMENTED && rows)
        walkers.column[i] = ms_walker_at(&job, tile.row + row, tile.column + columns[i]);
    return walkers;
  }

  template <class Operand>
  MS_DEVICE void load(const PackCursor<Operand> &cursor, int done, int down,
                      Pack<Operand, MS_WIDTH> &pack) const {
    if constexpr (IS<Operand, MS_POSITION>) {
#pragma unroll
      for (int i = 0; i < MS_WIDTH; i++)
        pack.item[i] = Operand::read(
            Operand::address(job, tile.row + row + done + down, tile.column + columns[i]));
    } else {
      cursor.load(down, pack);
    }
  }

  // An output may lie where an input does: a thread overwrites only what it has read.
  template <bool WRITING, int COUNT>
  MS_DEVICE void take_rows(Walkers &walkers, PackCursors &cursors, int done, bool first,
                           bool last) const {
    Packs<MS_WIDTH> packs[COUNT];
#pragma unroll
    for (int down = 0; down < COUNT; down++) {
#define MS_LOAD_ROW(name) load(cursors.name, done, down, packs[down].name);
      MS_READ_OPERANDS(MS_LOAD_ROW)
    }
#pragma unroll
    for (int down = 0; down < COUNT; down++) {
      Packs<MS_WIDTH> &pack = packs[down];
#pragma unroll
      for (int i = 0; i < MS_WIDTH; i++) {
        ms_place at = {tile.row + row + done + down, tile.column + columns[i], first, last};
        pack.set_outputs(i, ms_walk(&context, &job, &walkers.column[i], pack.inputs(i),
                                    pack.marks<ms_marks>(i), at, WRITING));
      }
#define MS_STORE_ROW(name)                                                                         \
  if (WRITING) cursors.name.store(down, pack.name);
      MS_EACH_OUTPUTS(MS_STORE_ROW)
    }
#define MS_STEP_DOWN(name) cursors.name.advance(COUNT);
    MS_TRAVELLERS(MS_STEP_DOWN)
  }

  // A row that may start or end a sequence is followed by batches of those that do not.
  template <bool WRITING> MS_DEVICE void walk(Walkers &walkers) const {
    PackCursors cursors;
#define MS_START_CURSOR(name) cursors.name.start(job, tile, row, columns);
    MS_TRAVELLERS(MS_START_CURSOR)
    ms_i64 position = MS_ONE_RUN ? 0 : position_of(job.frame, tile, row),
           length = job.frame.length.value;
    int end = (int)ms_least(length - position, rows + 1); // of the present sequence
    bool first = position == 0;
#pragma unroll 1
    for (int done = 0; done < rows;) {
      bool last = done + 1 == end;
      take_rows<WRITING, 1>(walkers, cursors, done++, first, last);
      if constexpr (MS_PLAIN_UNROLL > 0) {
#pragma unroll 1
        for (int stop = ms_min_u32(end - 1, rows); done + MS_PLAIN_UNROLL <= stop;
             done += MS_PLAIN_UNROLL)
          take_rows<WRITING, MS_PLAIN_UNROLL ? MS_PLAIN_UNROLL : 1>(walkers, cursors, done, false,
                                                                    false);
      }
      first = MS_BATCHED && last;
      if (first) end += (int)ms_least(length, rows + 1);
    }
  }
};

} // namespace ms
