// Accumulators that are kept in words (prelude_words.h) are padded in registers, and not in memory.

namespace ms {

template <class Element> struct Kept { using Type = Element; };
template <class T> constexpr bool IN_WORDS = false;
template <class T> constexpr int BYTES_OF = sizeof(T); // in memory

// A word that starts with the bytes from `first` to `last`, which are at most four.
MS_DEVICE unsigned bytes_in(const unsigned *words, int first, int last) {
  if (first % 4 == 0) return words[first / 4];
  return __funnelshift_r(words[first / 4], words[last / 4], first % 4 * 8);
}

// One such accumulator or a pack of them, as it lies in memory.
template <class T> struct Dense;

#if MS_IN_WORDS
template <> struct Kept<ms_accumulator::Stored> { using Type = ms_accumulator; };
template <> constexpr bool IN_WORDS<ms_accumulator> = sizeof(ms_accumulator) >= 4;
template <> constexpr int BYTES_OF<ms_accumulator> = sizeof(ms_accumulator::Stored);

// So many bytes of one word, after the `skipped`, and then the first bytes of another.
MS_DEVICE unsigned spliced(unsigned low, int skipped, int bytes, unsigned high) {
  unsigned from_low = (0x3210 + skipped * 0x1111) & ~(~0u << 4 * bytes);
  return __byte_perm(low, high, from_low | 0x7654 << 4 * bytes);
}

template <class T> struct Dense {
  static constexpr int SIZE = BYTES_OF<ms_accumulator>, EACH = ms_accumulator::COUNT;
  static constexpr int BYTES = BYTES_OF<T>, WORDS = (BYTES + 3) / 4;
  unsigned words[WORDS];

  static MS_DEVICE int in_word(int place) { return SIZE - place < 4 ? SIZE - place : 4; }

  static MS_DEVICE void spread(T &value, const unsigned *words) {
#pragma unroll
    for (int i = 0; i < sizeof value / 4; i++) {
      int place = i % EACH * 4, first = i / EACH * SIZE + place;
      ((unsigned *)&value)[i] = bytes_in(words, first, first + in_word(place) - 1);
    }
  }

  static MS_DEVICE Dense of(const T &value) {
    Dense dense;
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
      const unsigned *item = (const unsigned *)&value + 4 * i / SIZE * EACH;
      int place = 4 * i % SIZE, bytes = in_word(place);
      unsigned word = bytes_in(item, place, place + bytes - 1);
      if (bytes < 4 && 4 * i + bytes < BYTES)
        word = place % 4 + bytes <= 4 ? spliced(item[place / 4], place % 4, bytes, item[EACH])
                                      : spliced(word, 0, bytes, item[EACH]);
      dense.words[i] = word;
    }
    return dense;
  }

  // The word that starts `bits` into another, by up to three bytes.
  MS_DEVICE unsigned shifted(int i, unsigned bits) const {
    return __funnelshift_r(words[i], i + 1 < WORDS ? words[i + 1] : 0, bits);
  }

  template <int UNIT> static MS_DEVICE void load_units(T &value, const char *from) {
    unsigned words[WORDS] = {};
#pragma unroll
    for (int byte = 0; byte < BYTES; byte += UNIT)
      words[byte / 4] |= (unsigned)*(const Word<UNIT> *)(from + byte) << byte % 4 * 8;
    spread(value, words);
  }

  template <int UNIT, bool FLEETING> MS_DEVICE void store_units(char *to) const {
#pragma unroll
    for (int byte = 0; byte < BYTES; byte += UNIT)
      store_word<FLEETING>((Word<UNIT> *)(to + byte), Word<UNIT>(words[byte / 4] >> byte % 4 * 8));
  }
};
#endif

} // namespace ms
