// How a thread writes a pack that is in words (dense.cuh) to a panel, where it may start anywhere
// in a word. Neighbours are writing the other bytes of the words at its ends.

namespace ms {

// A place in shared memory. What is `passed` is whole words, so that a loop can work out all that
// depends on alignment beforehand.
struct Landing {
  unsigned start;
  int passed;

  // The optimiser would work it out again on each pass, to save a register.
  static MS_DEVICE unsigned settled(unsigned value) {
    MS_OPAQUE("r", value);
    return value;
  }

  template <int UNIT> MS_DEVICE Word<UNIT> *at(unsigned place) const {
    return (Word<UNIT> *)shared_pointer(place + passed);
  }

  // A value of whole words fills all but the first and the last of those that it touches. What it
  // has of these two makes one more word, whose units each go to one or the other.
  template <int UNIT, class Value> MS_DEVICE void put_words(const Value &value) const {
    constexpr int COUNT = Value::WORDS;
    unsigned aligned = start & ~3u, bits = start * 8;
    unsigned ends = __funnelshift_l(value.words[COUNT - 1], value.words[0], bits);
#pragma unroll
    for (int byte = 0; byte < 4; byte += UNIT) {
      unsigned word = byte + UNIT < 4 ? settled(aligned + (byte < start % 4) * 4 * COUNT) : aligned;
      at<UNIT>(word)[byte / UNIT] = ends >> 8 * byte;
    }
#pragma unroll
    for (int i = 1; i < COUNT; i++)
      at<4>(aligned)[i] = __funnelshift_l(value.words[i - 1], value.words[i], bits);
  }

  // An odd number of bytes is aligned halves, and one more at the start or at the end.
  template <class Value> MS_DEVICE void put_halves(const Value &value) const {
    constexpr int LAST = Value::BYTES - 1;
    unsigned odd = start % 2;
    *at<1>(settled(start + !odd * LAST)) =
        odd ? value.words[0] : value.words[LAST / 4] >> LAST % 4 * 8;
#pragma unroll
    for (int byte = 0; byte < LAST; byte += 2)
      at<2>(settled(start + odd))[byte / 2] = value.shifted(byte / 4, odd * 8) >> byte % 4 * 8;
  }

  // The aligned words within the first `bytes` of a value, which are at least FEWEST, and at each
  // end a byte and the nearest aligned half. Those may overlap the words. `tail` is the last three.
  template <int UNIT, int FEWEST, class Value>
  MS_DEVICE void put_bytes(const Value &value, unsigned bytes, unsigned tail) const {
    unsigned end = start + bytes, head = -start % 4;
    unsigned odd_start = UNIT == 1 ? start % 2 : 0, odd_end = UNIT == 1 ? end % 2 : 0;
    unsigned aligned = settled(start + head), room = settled(bytes - head),
             bits = settled(head * 8);
    if (UNIT == 1) *at<1>(start) = value.words[0];
    *at<2>(settled(start + odd_start)) = value.words[0] >> settled(odd_start * 8);
#pragma unroll
    for (int i = 0; i < Value::BYTES / 4; i++)
      if (4 * i + 8 - UNIT <= FEWEST || 4 * i + 4 <= room)
        at<4>(aligned)[i] = value.shifted(i, bits);
    *at<2>(settled(end - odd_end - 2)) = tail >> settled(8 - odd_end * 8);
    if (UNIT == 1) *at<1>(end - 1) = tail >> 16;
  }
};

// If the pack may be CUT_SHORT, only its columns up to `last` are written.
template <int UNIT, bool CUT_SHORT, class Operand>
MS_DEVICE void store_unaligned(Landing landing, const Pack<Operand, MS_WIDTH> &pack,
                               unsigned last) {
  constexpr int SIZE = Operand::SIZE, BYTES = MS_WIDTH * SIZE, MOST_IN_HALVES = 7;
  auto dense = Dense<Pack<Operand, MS_WIDTH>>::of(pack);
  if constexpr (!CUT_SHORT && BYTES % 4 == 0) {
    landing.put_words<UNIT>(dense);
  } else if constexpr (BYTES % 2 && BYTES <= MOST_IN_HALVES) {
    landing.put_halves(dense);
  } else {
    auto final = pack.item[0];
    MS_EACH_COLUMN (i)
      if (i <= last) final = pack.item[i];
    landing.put_bytes<UNIT, CUT_SHORT ? SIZE : BYTES>(dense, (last + 1) * SIZE,
                                                      bytes_in(final.word, SIZE - 3, SIZE - 1));
  }
}

} // namespace ms
