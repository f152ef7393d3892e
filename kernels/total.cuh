// Totals of adjacent rows, and how they are joined.

namespace ms {

struct Row {
  ms_accumulator value[MS_WIDTH];
};

// Many bytes, a register each, cost a move each wherever paths meet. So between joins they stay in
// words, and a row is opened from those and put back.
#if MS_TOTALS_IN_WORDS
struct Values {
  static constexpr int BYTES = sizeof(Row), WORDS = (BYTES + 3) / 4;
  unsigned words[WORDS];

  MS_DEVICE operator Row() const {
    Row row;
#pragma unroll
    for (int i = 0; i < BYTES; i++) ((ms_u8 *)&row)[i] = words[i / 4] >> i % 4 * 8;
    return row;
  }

  MS_DEVICE void operator=(const Row &row) {
    auto byte = [&](int i) { return i < BYTES ? ((const ms_u8 *)&row)[i] : 0; };
    auto pair = [&](int i) { return half_of(byte(i), byte(i + 1)); };
#pragma unroll
    for (int i = 0; i < WORDS; i++) words[i] = word_of(pair(4 * i), pair(4 * i + 2));
  }
};
using OpenRow = Row;
#else
using Values = Row;
using OpenRow = Row &;
#endif

// For each of a thread's columns, the result of some rows since the last restart among them.
struct Total {
#if MS_COUNTS_SEGMENTS
  ms_i64 segments;
#endif
  Values values;
#if MS_RESTARTS
  unsigned restarts; // bit i: column i starts a sequence or a segment in these rows
#endif

  // It travels in 32-bit words: those of its values, the last perhaps short, then its restarts.
  static constexpr int VALUE_BYTES = 8 * MS_COUNTS_SEGMENTS + sizeof(Row);
  static constexpr int VALUE_WORDS = (VALUE_BYTES + 3) / 4, WORDS = VALUE_WORDS + MS_RESTARTS;
  static constexpr int SHORT_BYTES = sizeof(Values) % 4;

  MS_DEVICE unsigned word(int i) const {
    unsigned word = 0;
    if (SHORT_BYTES && i == VALUE_BYTES / 4)
      memcpy(&word, (const char *)this + 4 * i, SHORT_BYTES);
    else
      memcpy(&word, (const char *)this + 4 * i, 4);
    return word;
  }

  MS_DEVICE void set_word(int i, unsigned word) {
    if (SHORT_BYTES && i == VALUE_BYTES / 4)
      memcpy((char *)this + 4 * i, &word, SHORT_BYTES);
    else
      memcpy((char *)this + 4 * i, &word, 4);
  }
};

// Joins totals. Columns past the array's edge hold nothing, so the operator never sees them.
struct Joiner {
  ms_context &context;
  int columns;

  MS_DEVICE Total operator()(const Total &earlier, Total later) const {
    const Row &above = earlier.values;
    OpenRow row = later.values;
    MS_EACH_COLUMN (i) {
      bool joined = i == 0 || i < columns;
#if MS_RESTARTS
      joined &= !(later.restarts >> i & 1);
#endif
      if (joined) ms_combine(&context, &row.value[i], &above.value[i], &row.value[i]);
    }
    if (MS_TOTALS_IN_WORDS) later.values = row;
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
    OpenRow row = total.values;
    MS_EACH_COLUMN (i) {
      row.value[i] = column[i].run;
#if MS_RESTARTS
      total.restarts |= (unsigned)column[i].restarted << i;
#endif
    }
    if (MS_TOTALS_IN_WORDS) total.values = row;
#if MS_COUNTS_SEGMENTS
    total.segments = column[0].segments;
#endif
    return total;
  }

  MS_DEVICE void resume(const Row &above) {
    MS_EACH_COLUMN (i) ms_walker_resume(&column[i], above.value[i]);
  }

  // Takes the result at the row above. If there is `none`, a sequence starts, which drops it.
  MS_DEVICE void resume(const Total &above, bool none) {
    resume(above.values);
#if MS_COUNTS_SEGMENTS
    column[0].segments = none ? 0 : above.segments;
#endif
  }
};

} // namespace ms
