// One operand's part of a tile of whole sequences, and its way to and from shared memory.
//
// It lies row by row with no gaps. One piece of memory (MS_FLAT) moves as it lies, even if its rows
// run backwards (MS_MIRRORED). Other views move element by element. A scan's result takes the stage
// of an input that lies as it does. Every thread of the block calls `move`.
//
// A reduction's tile may instead be a strip of one wide sequence (MS_GAPPED). Each row of an
// operand that is MS_FLAT is then a piece of its own, and is followed by a gap that keeps the next
// aligned.

namespace ms {

struct ShortTile {
  ms_i64 row;
  int sequences, length, columns;
  ms_i64 column;
};

// A reduction's result has a row for each sequence, rather than for each position.
template <class Operand, bool BY_SEQUENCE = false> struct ShortStage {
  static constexpr int SIZE = Operand::SIZE, UNIT = Operand::UNIT;
  static constexpr bool MIRRORED = IS<Operand, MS_MIRRORED>;
  static constexpr bool GAPPED = MS_GAPPED && IS<Operand, MS_FLAT> && !BY_SEQUENCE;
  // Lone elements, and a strip's unaligned packs, are read as the aligned words that hold them,
  // where nothing writes beside them.
  template <int COUNT>
  static constexpr bool READS_AROUND = MS_REDUCES &&IS<Operand, MS_STAGED> &&SIZE % 4 != 0 &&
                                       (COUNT == 1 ? SIZE > 4 : GAPPED && !IS<Operand, MS_PACKED>);

  const ms_job &job;
  const ShortTile &tile;
  int rows;
  char *lowest, *image;
  unsigned origin; // of the image. Hidden, or loops would add up its terms at each access

  MS_DEVICE ShortStage(const ms_job &job, const ShortTile &tile)
      : job(job), tile(tile), rows(tile.sequences * (BY_SEQUENCE ? 1 : tile.length)),
        lowest(global(MIRRORED ? rows - 1 : 0, 0)),
        image(shared_memory() + Operand::STAGE * job.frame.span) {
    if (IS<Operand, MS_FLAT>) image = Slab::image(image, lowest);
    origin = shared_address(image);
    MS_OPAQUE("r", origin);
  }

  MS_DEVICE char *global(int row, int column) const {
    return Operand::address(job, tile.row + row * (BY_SEQUENCE ? tile.length : 1),
                            tile.column + column);
  }

  // The gap leaves room for the whole chunks that hold a row.
  MS_DEVICE int pitch() const {
    int least = tile.columns * SIZE + job.frame.gap;
    return least + (unsigned)(Operand::row_stride(job) - least) % MS_CHUNK_BYTES;
  }

  MS_DEVICE char *shared(int row, int column) const {
    if (GAPPED) return shared_pointer(origin + row * pitch() + column * SIZE);
    return shared_pointer(origin +
                          ((MIRRORED ? rows - 1 - row : row) * tile.columns + column) * SIZE);
  }

  template <bool LOADING> MS_DEVICE void move_elements() const {
    constexpr unsigned UNITS = SIZE / UNIT;
#pragma unroll 2
    for (unsigned unit = threadIdx.x; unit < rows * tile.columns * UNITS; unit += MS_THREADS) {
      unsigned element = unit / UNITS;
      unsigned row = MS_HAS_COLUMNS ? small_quotient(element, tile.columns) : element;
      Slab slab = {global(row, element - row * tile.columns), image + element * SIZE};
      slab.move_unit<UNIT, LOADING>(unit % UNITS * UNIT);
    }
  }

  // Chunks take in their neighbours' bytes, but none from outside the array.
  MS_DEVICE void load_rows() const {
    const ms_frame &frame = job.frame;
    bool inner = (tile.row && tile.row + rows < frame.rows) ||
                 (tile.column && tile.column + tile.columns + MS_CHUNK_BYTES <= frame.columns);
#pragma unroll 1
    for (int row = 0; row < rows; row++) {
      ms_i64 offset = row * Operand::row_stride(job);
      MS_OPAQUE("l", offset); // or NVVM negates it in 16 bits, which sets off src/cuda/audit.c
      Slab slab = {lowest + offset, shared(row, 0), (unsigned)tile.columns * SIZE};
      inner ? slab.load_around() : slab.move<true>();
    }
  }

  template <bool LOADING> MS_DEVICE void move() const {
    if constexpr (GAPPED)
      load_rows();
    else if constexpr (IS<Operand, MS_FLAT>)
      Slab{lowest, image, (unsigned)rows * tile.columns * SIZE}.move<LOADING>();
    else if constexpr (IS<Operand, MS_STAGED>)
      move_elements<LOADING>();
  }

  // A pack is neighbouring columns of a row, or else neighbouring rows with all their columns.
  template <int COUNT> static constexpr int ROWS = COUNT / MS_WIDTH;
  template <int COUNT>
  static constexpr bool WHOLE = IS<Operand, MS_PACKED> && (BY_SEQUENCE || ROWS<COUNT> == MS_PACK);

  template <int COUNT> MS_DEVICE char *pack_address(int row, int column) const {
    return shared(MIRRORED ? row + ROWS<COUNT> - 1 : row, column);
  }

  template <int COUNT>
  static MS_DEVICE Pack<Operand, COUNT> as_it_lies(const Pack<Operand, COUNT> &pack) {
    return MIRRORED && ROWS<COUNT> > 1 ? reversed<MS_WIDTH>(pack) : pack;
  }

  template <int COUNT>
  MS_DEVICE void load(int row, int position, int column, Pack<Operand, COUNT> &pack) const {
    if constexpr (READS_AROUND<COUNT>) {
      unsigned place = shared_address(shared(row, column));
      load_around<(COUNT * SIZE + 6) / 4>(pack, (const unsigned *)shared_pointer(place & ~3u),
                                          place);
    } else if constexpr (WHOLE<COUNT>) {
      load_words<WIDEST_UNIT<COUNT * SIZE>>(pack, pack_address<COUNT>(row, column));
      pack = as_it_lies(pack);
    } else {
#pragma unroll
      for (int i = 0; i < COUNT; i++) {
        int down = i / MS_WIDTH, across = column + i % MS_WIDTH;
        if constexpr (IS<Operand, MS_STAGED>)
          load_words<UNIT>(pack.item[i], shared(row + down, across));
        else
          pack.item[i] = read_unstaged<Operand>(job, tile.row + row + down, position + down,
                                                tile.column + across);
      }
    }
  }

  template <int COUNT>
  MS_DEVICE void store(int row, int column, const Pack<Operand, COUNT> &pack) const {
    if constexpr (WHOLE<COUNT>) {
      store_words<WIDEST_UNIT<COUNT * SIZE>>(pack_address<COUNT>(row, column), as_it_lies(pack));
    } else {
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        store_words<UNIT>(shared(row + i / MS_WIDTH, column + i % MS_WIDTH), pack.item[i]);
    }
  }
};

} // namespace ms
