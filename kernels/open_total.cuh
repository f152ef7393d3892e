// The two forms of a total in a panel: in words while it waits, and open while it is added to.

namespace ms {

// The optimiser must not take it apart early, or there would not be registers enough.
struct Note {
  unsigned words[Total::WORDS];

  static MS_DEVICE Note of(const Total &total) {
    Note note;
#pragma unroll
    for (int i = 0; i < Total::WORDS; i++) note.words[i] = total.word(i);
    return note;
  }

  MS_DEVICE operator Total() const {
    Total total = {};
#pragma unroll
    for (int i = 0; i < Total::WORDS; i++) total.set_word(i, held_back(words[i]));
    return total;
  }
};

// Its parts stay in registers of their own, even if a Total keeps them in words. That spares two
// thirds of the instructions of each join.
struct OpenTotal {
  Row row;
  unsigned restarts;

  static MS_DEVICE unsigned restarts_of(const Total &total) {
#if MS_RESTARTS
    return total.restarts;
#else
    return 0;
#endif
  }

  static MS_DEVICE OpenTotal of(const Total &total) { return {total.values, restarts_of(total)}; }

  static MS_DEVICE OpenTotal of(const Walkers &walkers) {
    OpenTotal total = {};
    MS_EACH_COLUMN (i) {
      total.row.value[i] = walkers.column[i].run;
      if (MS_RESTARTS) total.restarts |= (unsigned)walkers.column[i].restarted << i;
    }
    return total;
  }

  MS_DEVICE Total closed() const {
    Total total = {};
    total.values = row;
#if MS_RESTARTS
    total.restarts = restarts;
#endif
    return total;
  }

  MS_DEVICE void append(ms_context &context, const Total &later) {
    const Row &below = later.values;
    MS_EACH_COLUMN (i) {
      if (restarts_of(later) >> i & 1)
        row.value[i] = below.value[i];
      else
        ms_combine(&context, &row.value[i], &row.value[i], &below.value[i]);
    }
    restarts |= restarts_of(later);
  }

  MS_DEVICE void prepend(ms_context &context, const Total &earlier) {
    const Row &above = earlier.values;
    MS_EACH_COLUMN (i)
      if (!(restarts >> i & 1)) ms_combine(&context, &row.value[i], &above.value[i], &row.value[i]);
    restarts |= restarts_of(earlier);
  }
};

// Large elements of some sizes start in few banks, but every fourth starts in another. So where
// MS_STAGGERED, threads are numbered across each four warps first.
MS_DEVICE unsigned thread_number() {
  return MS_STAGGERED ? threadIdx.x / 128 * 128 + lane() * 4 + threadIdx.x / 32 % 4 : threadIdx.x;
}
MS_DEVICE unsigned thread_of(unsigned number) {
  return MS_STAGGERED ? number / 128 * 128 + number % 4 * 32 + number / 4 % 32 : number;
}

template <int COUNT> struct NoteBoard {
  unsigned words[Total::WORDS][COUNT]; // so that neighbours' totals lie in different banks

  MS_DEVICE Note get(int place) const {
    Note note;
#pragma unroll
    for (int i = 0; i < Total::WORDS; i++) note.words[i] = words[i][thread_of(place)];
    return note;
  }

  MS_DEVICE void put(int place, const Note &note) {
#pragma unroll
    for (int i = 0; i < Total::WORDS; i++) words[i][thread_of(place)] = note.words[i];
  }
};

} // namespace ms
