// Totals of adjacent rows, and how they are joined.

namespace ms {

// For each of a thread's columns, the result of some rows since the last restart among them.
struct Total {
#if MS_COUNTS_SEGMENTS
  ms_i64 segments;
#endif
  ms_accumulator value[MS_WIDTH];
#if MS_RESTARTS
  unsigned restarts; // bit i: column i starts a sequence or a segment in these rows
#endif

  // It travels in 32-bit words: those of its values, the last perhaps short, then its restarts.
  static constexpr int VALUE_BYTES = 8 * MS_COUNTS_SEGMENTS + MS_WIDTH * sizeof(ms_accumulator);
  static constexpr int VALUE_WORDS = (VALUE_BYTES + 3) / 4, WORDS = VALUE_WORDS + MS_RESTARTS;

  MS_DEVICE unsigned word(int i) const {
    unsigned word = 0;
    if (VALUE_BYTES % 4 && i == VALUE_BYTES / 4)
      memcpy(&word, (const char *)this + 4 * i, VALUE_BYTES % 4);
    else
      memcpy(&word, (const char *)this + 4 * i, 4);
    return word;
  }

  MS_DEVICE void set_word(int i, unsigned word) {
    if (VALUE_BYTES % 4 && i == VALUE_BYTES / 4)
      memcpy((char *)this + 4 * i, &word, VALUE_BYTES % 4);
    else
      memcpy((char *)this + 4 * i, &word, 4);
  }
};

// Joins totals. Columns past the array's edge hold nothing, so the operator never sees them.
struct Joiner {
  ms_context &context;
  int columns;

  MS_DEVICE Total operator()(const Total &earlier, Total later) const {
    MS_EACH_COLUMN(i) {
      bool joined = i == 0 || i < columns;
#if MS_RESTARTS
      joined &= !(later.restarts >> i & 1);
#endif
      if (joined) ms_combine(&context, &later.value[i], &earlier.value[i], &later.value[i]);
    }
#if MS_COUNTS_SEGMENTS
    later.segments += earlier.segments;
#endif
#if MS_RESTARTS
    later.restarts |= earlier.restarts;
#endif
    return later;
  }
};

// A thread's walkers, side by side.
struct Walkers {
  ms_walker column[MS_WIDTH];

  MS_DEVICE Total total() const {
    Total total = {};
    MS_EACH_COLUMN(i) {
      total.value[i] = column[i].run;
#if MS_RESTARTS
      total.restarts |= (unsigned)column[i].restarted << i;
#endif
    }
#if MS_COUNTS_SEGMENTS
    total.segments = column[0].segments;
#endif
    return total;
  }

  // Takes the result at the row above. If there is `none`, a sequence starts, which drops it.
  MS_DEVICE void resume(const Total &above, bool none) {
    MS_EACH_COLUMN(i) ms_walker_resume(&column[i], above.value[i]);
#if MS_COUNTS_SEGMENTS
    column[0].segments = none ? 0 : above.segments;
#endif
  }

  // Makes the results so far the bases of new runs, under MS_ANCHORED.
  MS_DEVICE void anchor(ms_context &context) {
    MS_EACH_COLUMN(i) {
      ms_walker_resume(&column[i], ms_walker_result(&context, &column[i]));
      column[i].has_run = false;
    }
  }
};

} // namespace ms
