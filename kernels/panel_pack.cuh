// How a thread finds, reads and writes its pack of MS_WIDTH columns in a panel.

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
struct PackCursor {
  // Rows with gaps have room to repeat their last column. Elsewhere, the next row follows it.
  static constexpr bool CUT_SHORT = MS_RAGGED && !MS_GAPPED;
  unsigned start_place;
  int pitch;
  // To add to the place. It is whole words, so a loop can work out their alignment beforehand.
  int passed;
  unsigned last; // the pack's last real column

  template <class Operand>
  MS_DEVICE void start(const ms_job &job, const Tile &tile, int row, Columns columns) {
    Layout layout = layout_of<Operand>(job, tile);
    pitch = layout.pitch;
    passed = 0;
    last = CUT_SHORT ? columns[MS_WIDTH - 1] - columns.first : MS_WIDTH - 1;
    start_place = layout.origin + row * pitch + columns.first * SPACING<Operand>;
    MS_OPAQUE("r", start_place);
  }

  MS_DEVICE unsigned place(int down) const { return start_place + down * pitch; }
  template <class T> MS_DEVICE T *pointer(unsigned place) const {
    return (T *)shared_pointer(place + passed);
  }

  template <class Operand> MS_DEVICE char *address(int down, int i) const {
    return pointer<char>(place(down)) + i * Operand::SIZE;
  }

  MS_DEVICE bool is_real(int i) const { return !i || i <= last; }

  MS_DEVICE void advance(int rows) {
    if (MS_READS_AROUND && rows % 4 == 0)
      passed += rows * pitch;
    else
      start_place += rows * pitch;
  }

  // Takes the aligned words that hold a value. Neighbours may be writing the other bytes in them.
  template <int WORDS, class T> MS_DEVICE void load_around(int down, T &value) const {
    unsigned words[WORDS + 1] = {};
#pragma unroll
    for (int i = 0; i < WORDS; i++) words[i] = pointer<unsigned>(place(down) & ~3u)[i];
#pragma unroll
    for (int i = 0; i < WORDS; i++)
      words[i] = __funnelshift_r(words[i], words[i + 1], place(down) * 8);
    memcpy(&value, words, sizeof value);
  }

  // One instruction both shifts four bytes and repeats the last real one.
  template <class T> MS_DEVICE void load_bytes_around(int down, T &value) const {
    const unsigned *words = pointer<unsigned>(place(down) & ~3u);
    unsigned choice = ms_min_u32(last, 1) << 4 | ms_min_u32(last, 2) << 8 | last << 12;
    unsigned word = __byte_perm(words[0], words[1], choice + place(down) % 4 * 0x1111);
    memcpy(&value, &word, sizeof value);
  }

  // An odd number of units is aligned pairs of them, and one more at the start or at the end.
  template <int UNIT, class T> MS_DEVICE void store_pairs(int down, const T &value) const {
    constexpr int LAST = sizeof value / UNIT - 1;
    using Pair = typename PairOf<UNIT>::Type;
    Word<UNIT> units[LAST + 1];
    memcpy(units, &value, sizeof value);
    unsigned odd = place(down) & UNIT;
    *pointer<Word<UNIT>>(place(down) + (odd ? 0 : LAST * UNIT)) = odd ? units[0] : units[LAST];
#pragma unroll
    for (int i = 0; i < LAST; i += 2) {
      // NVVM splits such stores into units, and joins them again only in short series.
      if (i && i % 8 == 0) asm volatile("" ::: "memory");
      pointer<Pair>(place(down) + odd)[i / 2] =
          Pair{odd ? units[i + 1] : units[i], odd ? units[i + 2] : units[i + 1]};
    }
  }

  template <class Operand> MS_DEVICE void load(int down, Pack<Operand, MS_WIDTH> &pack) const {
    constexpr int BYTES = sizeof pack, AROUND = (BYTES + 7 - Operand::UNIT) / 4;
    if constexpr (IS<Operand, MS_PACKED>) {
      load_words<WIDEST_UNIT<BYTES>>(pack, address<Operand>(down, 0));
    } else if constexpr (MS_READS_AROUND && CUT_SHORT && MS_WIDTH == 4 && BYTES == 4) {
      return load_bytes_around(down, pack);
    } else if constexpr (MS_READS_AROUND && AROUND < BYTES / Operand::UNIT) {
      load_around<AROUND>(down, pack);
    } else {
      MS_EACH_COLUMN (i)
        if (is_real(i)) load_words<Operand::UNIT>(pack.item[i], address<Operand>(down, i));
    }
    if constexpr (CUT_SHORT)
      MS_EACH_COLUMN (i)
        if (!is_real(i)) pack.item[i] = pack.item[i - 1];
  }

  template <class Operand>
  MS_DEVICE void store(int down, const Pack<Operand, MS_WIDTH> &pack) const {
    constexpr int BYTES = sizeof pack, UNIT = Operand::UNIT;
    if constexpr (IS<Operand, MS_PACKED>) {
      store_words<WIDEST_UNIT<BYTES>>(address<Operand>(down, 0), pack);
    } else if constexpr (MS_WIDTH == 1 && UNIT < 4 && BYTES / UNIT % 2 && BYTES / UNIT > 4) {
      store_pairs<UNIT>(down, pack);
    } else {
      MS_EACH_COLUMN (i)
        if (is_real(i)) store_words<UNIT>(address<Operand>(down, i), pack.item[i]);
    }
  }
};

struct PackCursors {
#define MS_CURSOR_MEMBER(name) PackCursor name;
  MS_TRAVELLERS(MS_CURSOR_MEMBER)

  // An input that lies where the output will can share its arithmetic.
  template <class Operand> MS_DEVICE const PackCursor &leader(const PackCursor &own) const {
#define MS_LEAD_CURSOR(name)                                                                       \
  if constexpr (IS<Operand, MS_FOLLOWS>) return name;
    MS_EACH_OUTPUTS(MS_LEAD_CURSOR)
    return own;
  }
};

} // namespace ms
