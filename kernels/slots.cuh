// Where tiles post totals for each other.
//
// A cell is one 64-bit store: six bytes of a total, under the launch's epoch. A cell is therefore
// either current or plainly not, and slots need neither fences nor clearing.

namespace ms {

// Where sequences start is arithmetic, so only the user's segments need restarts posted.
constexpr int POSTED_WORDS = Total::VALUE_WORDS + MS_SEGMENTED;

// A slot is one cell, or else pairs of them. A pair holds three words, of which it splits one.
constexpr int PAIRS = MS_SEGMENTED || Total::VALUE_BYTES > MS_CELL_BYTES ? (POSTED_WORDS + 2) / 3
                                                                         : 0;
constexpr int SLOT_CELLS = PAIRS ? 2 * PAIRS : 1;

struct CellPair {
  ms_u64 cell[2];

  static MS_DEVICE CellPair of(const Total &total, int number, unsigned epoch) {
    auto word = [&](int i) { return (i += 3 * number) < POSTED_WORDS ? total.word(i) : 0; };
    return {(ms_u64)__byte_perm(word(1), epoch, 0x5410) << 32 | word(0),
            (ms_u64)__byte_perm(word(1), epoch, 0x5432) << 32 | word(2)};
  }

  MS_DEVICE unsigned high(int i) const { return (unsigned)(cell[i] >> 32); }

  MS_DEVICE void fill(Total &total, int number) const {
    int first = 3 * number;
    total.set_word(first, (unsigned)cell[0]);
    if (first + 1 < POSTED_WORDS)
      total.set_word(first + 1, __byte_perm(high(0), high(PAIRS > 0), 0x5410));
    if (first + 2 < POSTED_WORDS) total.set_word(first + 2, (unsigned)cell[PAIRS > 0]);
  }

  // Those of several pairs can be or-ed together. They are all current if `is_current` says so.
  MS_DEVICE unsigned staleness(unsigned epoch) const {
    return (high(0) ^ epoch << 16) | (high(PAIRS > 0) ^ epoch << 16);
  }
  static MS_DEVICE bool is_current(unsigned staleness) { return staleness <= 0xFFFF; }
};

constexpr int SLOT_PARTS = PAIRS ? PAIRS : 1; // a lone cell is the first of a pair

// A row of slots. They lie pair by pair, so that a warp's read of one pair is one piece of memory.
struct Slots {
  ms_u64 *cells;
  unsigned count, epoch;

  MS_DEVICE ms_u64 *place(unsigned slot, int part) const {
    return PAIRS ? cells + ((ms_u64)part * count + slot) * 2 : cells + slot;
  }

  // Both ask L2 for slots: a part of one, or all but the ends of the row.
  MS_DEVICE void warm(unsigned slot, int part) const { prefetch_line((char *)place(slot, part)); }
  MS_DEVICE void warm() const {
    unsigned skew = (ms_u64)cells / sizeof *cells % 2, pairs = (count * SLOT_CELLS - skew) / 2;
    if (pairs) bulk_prefetch((char *)(cells + skew), pairs * sizeof(CellPair));
  }

  MS_DEVICE void post(unsigned slot, const Total &total) const {
    MS_EACH_PART(i, SLOT_PARTS, POSTED_WORDS, {
      CellPair pair = CellPair::of(total, i, epoch);
      if constexpr (PAIRS)
        post_pair(place(slot, i), pair.cell);
      else
        post_word(place(slot, i), pair.cell[0]);
    });
  }

  MS_DEVICE void poll(unsigned slot, int part, CellPair &pair) const {
    if constexpr (PAIRS)
      poll_pair(place(slot, part), pair.cell);
    else
      pair.cell[0] = poll_word(place(slot, part));
  }

  // Looks at one of the last cells alone.
  MS_DEVICE bool seems_posted(unsigned slot) const {
    return poll_word(place(slot, SLOT_PARTS - 1)) >> 8 * MS_CELL_BYTES == epoch;
  }

  // Returns whether the total was all there.
  MS_DEVICE bool read(unsigned slot, Total &total) const {
    unsigned staleness = 0;
    MS_EACH_PART(i, SLOT_PARTS, POSTED_WORDS, {
      CellPair pair;
      poll(slot, i, pair);
      pair.fill(total, i);
      staleness |= pair.staleness(epoch);
    });
#if MS_RESTARTS && !MS_SEGMENTED
    total.restarts = 0;
#endif
    return CellPair::is_current(staleness);
  }
};

} // namespace ms
