// How a thread finds, reads and writes its pack of MS_WIDTH columns in a panel.

namespace ms {

// A thread's columns in its panel. Where they run past the edge, its first one stands in, so
// the operator sees only real data, and nothing is tested at each element.
struct Columns {
  int first, last;

  MS_DEVICE int operator[](int i) const {
    return MS_RAGGED && first + i > last ? first : first + i;
  }
};

// Where one operand's columns lie, in the row that a thread is about to take.
struct PackCursor {
  // Rows with gaps have room for such stand-ins. Elsewhere, the next row follows at once.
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
    last = CUT_SHORT ? ms_min_u32(columns.last - columns.first, MS_WIDTH - 1) : MS_WIDTH - 1;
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

  // One instruction both shifts four bytes and puts the first in place of those past the edge.
  template <class T> MS_DEVICE void load_bytes_around(int down, T &value) const {
    const unsigned *words = pointer<unsigned>(place(down) & ~3u);
    unsigned choice = 0x3210 & 0xFFFF >> 4 * (3 - last);
    unsigned word = __byte_perm(words[0], words[1], choice + place(down) % 4 * 0x1111);
    unpack(value, &word);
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

  // The aligned words within a value, and at each end as many units as could lie outside those.
  // Shared memory takes those more cheaply than it would the tests in ms_scatter.
  template <int UNIT, class T> MS_DEVICE void store_within(int down, const T &value) const {
    constexpr int BYTES = sizeof value, COUNT = BYTES / UNIT, EDGE = 4 / UNIT - 1;
    Word<UNIT> units[COUNT];
    memcpy(units, &value, BYTES);
    auto unit = [&](int i) { return i < COUNT ? units[i] : 0; };
    auto half = [&](int i) { return UNIT == 1 ? half_of(unit(2 * i), unit(2 * i + 1)) : unit(i); };
    auto word = [&](int i) { return word_of(half(2 * i), half(2 * i + 1)); };
    unsigned head = -place(down) % 4;
#pragma unroll
    for (int i = 0; i < EDGE; i++) {
      pointer<Word<UNIT>>(place(down))[i] = units[i];
      pointer<Word<UNIT>>(place(down))[COUNT - 1 - i] = units[COUNT - 1 - i];
    }
#pragma unroll
    for (int i = 0; i < BYTES / 4; i++)
      if (4 * i + 8 - UNIT <= BYTES || head + 4 * i + 4 <= BYTES)
        pointer<unsigned>(place(down) + head)[i] = __funnelshift_r(word(i), word(i + 1), head * 8);
  }

  // Puts copies of the first column, which lies in two words, in place of those past the edge.
  template <int SIZE, class T> MS_DEVICE void repeat_first(T &value) const {
    unsigned words[sizeof value / 4];
    memcpy(words, &value, sizeof value);
    unsigned low = words[0], high = words[SIZE > 4];
#pragma unroll
    for (int i = SIZE / 4; i < sizeof value / 4; i++) {
      unsigned choice = 0, sources = 0;
#pragma unroll
      for (int byte = 0; byte < 4; byte++) {
        int at = 4 * i + byte;
        sources |= at % SIZE << 4 * byte;
        choice |= (is_real(at / SIZE) ? byte : 4 + (SIZE > 4 ? byte : at % SIZE)) << 4 * byte;
      }
      words[i] = __byte_perm(words[i], SIZE > 4 ? __byte_perm(low, high, sources) : low, choice);
    }
    memcpy(&value, words, sizeof value);
  }

  template <class Operand> MS_DEVICE void load(int down, Pack<Operand, MS_WIDTH> &pack) const {
    constexpr int BYTES = MS_WIDTH * Operand::SIZE, AROUND = (BYTES + 7 - Operand::UNIT) / 4;
    // A second load costs less than taking a half apart.
    constexpr bool TWO_LOOSE_BYTES = IS<Operand, MS_TAKEN_APART | MS_TAKEN_LATE> && BYTES == 2;
    if constexpr (IS<Operand, MS_LEVEL>) {
      load_words<WIDEST_UNIT<Operand::SIZE>>(pack.item[0], address<Operand>(down, 0));
      MS_EACH_COLUMN (i) pack.item[i] = pack.item[0];
    } else if constexpr (IS<Operand, MS_PACKED> && !TWO_LOOSE_BYTES) {
      load_words<WIDEST_UNIT<BYTES>>(pack, address<Operand>(down, 0));
    } else if constexpr (MS_READS_AROUND && CUT_SHORT && MS_WIDTH == 4 && BYTES == 4) {
      return load_bytes_around(down, pack);
    } else if constexpr (MS_READS_AROUND && AROUND < BYTES / Operand::UNIT) {
      // Neighbours may be writing the other bytes in those words.
      load_around<AROUND>(pack, pointer<unsigned>(place(down) & ~3u), place(down));
      if constexpr (CUT_SHORT && BYTES % 4 == 0 && Operand::SIZE <= 8 &&
                    !IN_WORDS<typename Operand::Item>)
        return repeat_first<Operand::SIZE>(pack);
    } else {
      MS_EACH_COLUMN (i)
        load_words<Operand::UNIT>(pack.item[i], address<Operand>(down, is_real(i) ? i : 0));
      return;
    }
    if constexpr (CUT_SHORT)
      MS_EACH_COLUMN (i)
        if (!is_real(i)) pack.item[i] = pack.item[0];
  }

  template <class Operand>
  MS_DEVICE void store(int down, const Pack<Operand, MS_WIDTH> &pack) const {
    constexpr int BYTES = MS_WIDTH * Operand::SIZE, UNIT = Operand::UNIT;
    if constexpr (IS<Operand, MS_PACKED>) {
      store_words<WIDEST_UNIT<BYTES>>(address<Operand>(down, 0), pack);
    } else if constexpr (IN_WORDS<typename Operand::Item> && UNIT < 4) {
      store_unaligned<UNIT, CUT_SHORT>({place(down), passed}, pack, last);
    } else if constexpr (!CUT_SHORT && UNIT < 4 && BYTES / UNIT > 12) {
      store_within<UNIT>(down, pack);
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
