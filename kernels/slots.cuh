// Where tiles post totals for each other.
//
// Each 32-bit word is posted beside the launch's epoch in one 64-bit store. A word is therefore
// either current or plainly not, and slots need neither fences nor clearing.

namespace ms {

// Where sequences start is arithmetic, so only the user's segments need restarts posted.
constexpr int POSTED_WORDS = Total::VALUE_WORDS + MS_SEGMENTED;

// A slot is one word, or else pairs of them.
constexpr int PAIRS = POSTED_WORDS > 1 ? (POSTED_WORDS + 1) / 2 : 0;
constexpr int SLOT_WORDS = PAIRS ? 2 * PAIRS : 1;

// A row of slots. They lie pair by pair, so that a warp's read of one pair is one piece of memory.
struct Slots {
  ms_u64 *words;
  unsigned count, epoch;

  MS_DEVICE ms_u64 *pair(unsigned slot, int i) const {
    return words + ((ms_u64)i * count + slot) * 2;
  }

  // A later one, where such rows lie end to end.
  MS_DEVICE Slots following(unsigned rows) const {
    return {words + rows * count * SLOT_WORDS, count, epoch};
  }

  MS_DEVICE void post(unsigned slot, const Total &total) const {
    auto tagged = [&](int i) {
      return (ms_u64)epoch << 32 | (i < POSTED_WORDS ? total.word(i) : 0);
    };
    if (!PAIRS) post_word(words + slot, tagged(0));
#pragma unroll(UNROLLED <SLOT_WORDS>)
    for (int i = 0; i < PAIRS; i++) {
      ms_u64 both[2] = {tagged(2 * i), tagged(2 * i + 1)};
      post_pair(pair(slot, i), both);
    }
  }

  // Looks at the last word alone.
  MS_DEVICE bool seems_posted(unsigned slot) const {
    return poll_word(PAIRS ? pair(slot, PAIRS - 1) : words + slot) >> 32 == epoch;
  }

  // Returns whether the total was all there.
  MS_DEVICE bool read(unsigned slot, Total &total) const {
    bool whole = true;
    auto take = [&](int i, ms_u64 tagged) {
      if (i < POSTED_WORDS) total.set_word(i, (unsigned)tagged);
      whole &= tagged >> 32 == epoch;
    };
    if (!PAIRS) take(0, poll_word(words + slot));
#pragma unroll(UNROLLED <SLOT_WORDS>)
    for (int i = 0; i < PAIRS; i++) {
      ms_u64 both[2];
      poll_pair(pair(slot, i), both);
      take(2 * i, both[0]);
      take(2 * i + 1, both[1]);
    }
#if MS_RESTARTS && !MS_SEGMENTED
    total.restarts = 0;
#endif
    return whole;
  }
};

// A slot as it was last seen. Asking is apart from checking, so that several can be under way.
// It takes twice the registers of Slots::read, so it suits only small totals.
struct Sighting {
  ms_u64 word[SLOT_WORDS];

  MS_DEVICE void assume(unsigned epoch) {
#pragma unroll
    for (int i = 0; i < SLOT_WORDS; i++) word[i] = (ms_u64)epoch << 32;
  }

  MS_DEVICE void renew(const Slots &slots, int slot) {
    if (!PAIRS) word[0] = poll_word(slots.words + slot);
#pragma unroll
    for (int i = 0; i < PAIRS; i++) poll_pair(slots.pair(slot, i), word + 2 * i);
  }

  MS_DEVICE bool is_of(unsigned epoch) const {
    unsigned difference = 0;
#pragma unroll
    for (int i = 0; i < SLOT_WORDS; i++) difference |= (unsigned)(word[i] >> 32) ^ epoch;
    return difference == 0;
  }

  MS_DEVICE Total total() const {
    Total total = {};
#pragma unroll
    for (int i = 0; i < POSTED_WORDS; i++) total.set_word(i, (unsigned)word[i]);
    return total;
  }
};

} // namespace ms
