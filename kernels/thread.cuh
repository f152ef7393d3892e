// What one thread holds: a pack of neighbouring elements from each operand.

namespace ms {

// Each operand becomes a type that knows its layout class.
#define MS_DEFINE_OPERAND(name, T, row_rank, column_rank, unit, flags, stage, padding)             \
  struct name {                                                                                    \
    using Element = T;                                                                             \
    using Item = Kept<T>::Type;                                                                    \
    static constexpr int SIZE = sizeof(T), ROW_RANK = row_rank, COLUMN_RANK = column_rank;         \
    static constexpr int UNIT = unit, FLAGS = flags, STAGE = stage, PADDING = padding;             \
    static MS_DEVICE char *address(const ms_job &job, ms_i64 row, ms_i64 column) {                 \
      return ms_address_##name(&job, row, column);                                                 \
    }                                                                                              \
    static MS_DEVICE char *top(const ms_job &job, ms_i64 column) {                                 \
      return ms_top_##name(&job, column);                                                          \
    }                                                                                              \
    static MS_DEVICE ms_i64 row_stride(const ms_job &job) { return ms_row_stride_##name(&job); }   \
    static MS_DEVICE ms_i64 column_stride(const ms_job &job) {                                     \
      return ms_column_stride_##name(&job);                                                        \
    }                                                                                              \
    static MS_DEVICE const ms_step *steps(const ms_job &job) { return job.name.steps; }            \
    static MS_DEVICE T read(const char *address) { return ms_read_##name(address); }               \
  };
namespace operand {
MS_OPERANDS(MS_DEFINE_OPERAND)
}

template <class Operand, int FLAG> constexpr bool IS = (Operand::FLAGS & FLAG) != 0;
template <int BYTES> constexpr int WIDEST_UNIT = (BYTES & -BYTES) < 16 ? (BYTES & -BYTES) : 16;

#define MS_IS_BULK(name) || IS<operand::name, MS_BULK>
constexpr bool LOADS_IN_BULK = false MS_READ_OPERANDS(MS_IS_BULK);
constexpr bool STORES_IN_BULK = false MS_EACH_OUTPUTS(MS_IS_BULK);

// Longer loops stay rolled: their values would not fit in registers anyway.
template <int WORDS, int COUNT = WORDS>
constexpr int UNROLLED = WORDS <= (MS_LARGE_ACCUMULATOR ? 16 : 66) ? COUNT : 1;

// Loops of only a pass or two would add a tenth to the compile time, so these two leave them out.
// A lambda costs nearly as much.
#if MS_WIDTH == 1
#define MS_EACH_COLUMN(i) if (constexpr int i = 0; true)
#else
#define MS_EACH_COLUMN(i) _Pragma("unroll") for (int i = 0; i < MS_WIDTH; i++)
#endif

// Runs a statement for each of the COUNT parts of a value of so many WORDS.
#define MS_EACH_PART(i, COUNT, WORDS, ...)                                                         \
  if constexpr (constexpr int UNROLL = UNROLLED<WORDS, COUNT>; COUNT > 2) {                        \
    _Pragma("unroll(UNROLL)") for (int i = 0; i < COUNT; i++) __VA_ARGS__;                         \
  } else {                                                                                         \
    if constexpr (constexpr int i = 0; COUNT > 0) __VA_ARGS__;                                     \
    if constexpr (constexpr int i = 1; COUNT > 1) __VA_ARGS__;                                     \
  }

template <class Operand, int COUNT> struct Pack { typename Operand::Item item[COUNT]; };

template <class Operand, int COUNT>
constexpr bool IN_WORDS<Pack<Operand, COUNT>> = IN_WORDS<typename Operand::Item>;
template <class Operand, int COUNT>
constexpr int BYTES_OF<Pack<Operand, COUNT>> = (COUNT * Operand::SIZE);

// Puts its rows, of so many COLUMNS, in the opposite order.
template <int COLUMNS = 1, class Operand, int COUNT>
MS_DEVICE Pack<Operand, COUNT> reversed(const Pack<Operand, COUNT> &pack) {
  Pack<Operand, COUNT> other;
#pragma unroll
  for (int i = 0; i < COUNT; i++)
    other.item[i] = pack.item[(COUNT / COLUMNS - 1 - i / COLUMNS) * COLUMNS + i % COLUMNS];
  return other;
}

template <class T, int FLAG> constexpr bool IS_PACK = false;
template <class Operand, int COUNT, int FLAG>
constexpr bool IS_PACK<Pack<Operand, COUNT>, FLAG> = IS<Operand, FLAG>;

template <class T> MS_DEVICE void unpack(T &value, const unsigned *words) {
  if constexpr (IN_WORDS<T>) {
    Dense<T>::spread(value, words);
  } else if constexpr (IS_PACK<T, MS_TAKEN_APART>) {
#pragma unroll
    for (int i = 0; i < sizeof value; i++) value.item[i] = byte_of(words[i / 4], i % 4);
  } else {
    memcpy(&value, words, sizeof value);
  }
}

// Bytes come out of two words more cheaply than out of one of 64 bits.
template <int UNIT, int ALIGNMENT> struct LoadedWord : WordOf<UNIT> {};
template <> struct LoadedWord<8, 1> { using Type = uint2; };

// Both move a value in words of UNIT bytes, which may be wider than its own alignment.
template <int UNIT, class T> MS_DEVICE void load_words(T &value, const char *from) {
  constexpr int COUNT = BYTES_OF<T> / UNIT;
  if constexpr (UNIT >= 4 && (IS_PACK<T, MS_TAKEN_APART> || IN_WORDS<T>)) {
    unsigned words[BYTES_OF<T> / 4];
    load_words<UNIT>(words, from);
    unpack(value, words);
  } else if constexpr (IN_WORDS<T>) {
    Dense<T>::template load_units<UNIT>(value, from);
  } else {
    MS_EACH_PART(i, COUNT, COUNT, {
      auto word = ((const typename LoadedWord<UNIT, alignof(T)>::Type *)from)[i];
      memcpy((char *)&value + i * UNIT, &word, UNIT);
    });
  }
}

// Bytes are left for the assembler to gather into a word, which it does best unless they are
// booleans or the unit is wider.
template <int UNIT, bool FLEETING, class T>
MS_DEVICE void store_plain_words(char *to, const T &value) {
  constexpr int COUNT = sizeof(T) / UNIT;
  MS_EACH_PART(i, COUNT, COUNT, {
    const ms_u8 *from = (const ms_u8 *)&value + i * UNIT;
    if constexpr (UNIT == 4 && alignof(T) == 1 && !IS_PACK<T, MS_BOOLEANS>) {
      store_word<FLEETING>((FourBytes *)to + i, FourBytes{from[0], from[1], from[2], from[3]});
    } else if constexpr (UNIT >= 4 && alignof(T) == 1) {
      unsigned parts[UNIT / 4];
#pragma unroll
      for (int j = 0; j < UNIT; j += 4)
        parts[j / 4] = word_of(half_of(from[j], from[j + 1]), half_of(from[j + 2], from[j + 3]));
      Word<UNIT> word;
      memcpy(&word, parts, UNIT);
      store_word<FLEETING>((Word<UNIT> *)to + i, word);
    } else {
      Word<UNIT> word;
      memcpy(&word, from, UNIT);
      store_word<FLEETING>((Word<UNIT> *)to + i, word);
    }
  });
}

template <int UNIT, bool FLEETING = false, class T>
MS_DEVICE void store_words(char *to, const T &value) {
  if constexpr (!IN_WORDS<T>)
    store_plain_words<UNIT, FLEETING>(to, value);
  else if constexpr (UNIT >= 4)
    store_plain_words<UNIT, FLEETING>(to, Dense<T>::of(value));
  else
    Dense<T>::of(value).template store_units<UNIT, FLEETING>(to);
}

// Takes the WORDS aligned words that hold a value, which starts `skew` modulo 4 bytes into them.
template <int WORDS, class T>
MS_DEVICE void load_around(T &value, const unsigned *aligned, unsigned skew) {
  unsigned words[WORDS + 1] = {};
#pragma unroll
  for (int i = 0; i < WORDS; i++) words[i] = aligned[i];
#pragma unroll
  for (int i = 0; i < WORDS; i++) words[i] = __funnelshift_r(words[i], words[i + 1], skew * 8);
  unpack(value, words);
}

using Chunk = Word<16>;

// The 16 bytes that start `skew` bytes into two chunks.
MS_DEVICE Chunk straddle(Chunk low, Chunk high, unsigned skew) {
  unsigned word[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
  for (int i = 0; i < 6; i++) word[i] = skew & 8 ? word[i + 2] : word[i];
#pragma unroll
  for (int i = 0; i < 5; i++) word[i] = skew & 4 ? word[i + 1] : word[i];
#pragma unroll
  for (int i = 0; i < 4; i++) word[i] = __funnelshift_r(word[i], word[i + 1], skew % 4 * 8);
  return {word[0], word[1], word[2], word[3]};
}

// From the two chunks of device memory that hold it.
MS_DEVICE Chunk load_unaligned(const char *address) {
  unsigned skew = (unsigned)(ms_u64)address % MS_CHUNK_BYTES;
  const Chunk *chunks = (const Chunk *)(address - skew);
  return straddle(chunks[0], chunks[1], skew);
}

// Packs of whole words were mostly loaded so, and the optimiser then knows the word again.
template <class Input, class Operand, int COUNT>
MS_DEVICE void take_input(Input &input, const Pack<Operand, COUNT> &pack, int i) {
  if constexpr (IS<Operand, MS_TAKEN_LATE> && COUNT % 4 == 0) {
    unsigned word;
    memcpy(&word, pack.item + i / 4 * 4, 4);
    constexpr bool SIGNED = typename Operand::Element(-1) < 0;
    input = SIGNED ? signed_byte_of(word, i % 4) : (int)byte_of(word, i % 4);
  } else {
    input = pack.item[i];
  }
}

template <int COUNT> struct Packs {
#define MS_PACK_MEMBER(name) Pack<operand::name, COUNT> name;
  MS_TRAVELLERS(MS_PACK_MEMBER)

  MS_DEVICE ms_inputs inputs(int i) const {
    ms_inputs in = {};
#define MS_PACK_INPUT(name) take_input(in.name, name, i);
    MS_INPUTS(MS_PACK_INPUT)
    return in;
  }

  template <class Marks> MS_DEVICE Marks marks(int i) const {
    Marks marks = {};
#define MS_PACK_MARK(name) marks.name = name.item[i];
    MS_MARKS(MS_PACK_MARK)
    return marks;
  }

  MS_DEVICE void set_outputs(int i, const ms_outputs &out) {
#define MS_PACK_OUTPUT(name) name.item[i] = out.name;
    MS_EACH_OUTPUTS(MS_PACK_OUTPUT)
  }
};

// `position` is the row's place in its sequence, which spares a periodic operand a division.
template <class Operand>
MS_DEVICE typename Operand::Element read_unstaged(const ms_job &job, ms_i64 row, int position,
                                                  ms_i64 column) {
  if (!IS<Operand, MS_PERIODIC>) return Operand::read(Operand::address(job, row, column));
  return Operand::read(Operand::top(job, column) + position * (int)Operand::row_stride(job));
}

// ---- Straight from and to device memory: COUNT columns of one row ----

template <class Operand>
MS_DEVICE void load_element(typename Operand::Item &element, const char *address) {
  if constexpr (IS<Operand, MS_POSITION>)
    element = Operand::read(address);
  else
    load_words<Operand::UNIT>(element, address);
}

// Goes along the columns of an operand that has two steps for them, dividing only at the start.
template <class Operand> struct ColumnCursor {
  const ms_step *steps;
  const char *address;
  unsigned left, extent; // cut to more than any pack

  MS_DEVICE ColumnCursor(const ms_job &job, ms_i64 row, ms_i64 column)
      : steps(Operand::steps(job) + Operand::ROW_RANK), address(Operand::address(job, row, column)),
        left(ms_least(steps->extent.value - ms_leftover(column, &steps->extent), 256)),
        extent(ms_least(steps->extent.value, 256)) {}

  MS_DEVICE const char *next() {
    const char *current = address;
    bool wraps = --left == 0;
    address += wraps ? steps[1].stride - (steps->extent.value - 1) * steps->stride : steps->stride;
    if (wraps) left = extent;
    return current;
  }
};

template <class Operand, int COUNT>
MS_DEVICE void load_direct(const ms_job &job, Pack<Operand, COUNT> &pack, ms_i64 row, ms_i64 column,
                           ms_i64 offset = 0) {
  if constexpr (IS<Operand, MS_PACKED>) {
    load_words<Operand::UNIT>(pack, Operand::address(job, row, column) + offset);
  } else if constexpr (COUNT > 1 && Operand::COLUMN_RANK == 2) {
    ColumnCursor<Operand> cursor(job, row, column);
#pragma unroll
    for (int i = 0; i < COUNT; i++) load_element<Operand>(pack.item[i], cursor.next() + offset);
  } else {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      load_element<Operand>(pack.item[i], Operand::address(job, row, column + i) + offset);
  }
}

template <int COUNT>
MS_DEVICE void load_direct(const ms_job &job, Packs<COUNT> &packs, ms_i64 row, ms_i64 column) {
#define MS_LOAD_DIRECT(name) load_direct(job, packs.name, row, column);
  MS_READ_OPERANDS(MS_LOAD_DIRECT)
}

// The plan makes COUNT 1 unless every output is packed.
template <int COUNT>
MS_DEVICE void store_direct(const ms_job &job, const Packs<COUNT> &packs, ms_i64 row,
                            ms_i64 column) {
#define MS_STORE_DIRECT(name)                                                                      \
  store_words<operand::name::UNIT>(operand::name::address(job, row, column), packs.name);
  MS_EACH_OUTPUTS(MS_STORE_DIRECT)
}

} // namespace ms
