// A value of many narrow parts, kept in 32-bit words. NVRTC gives each part of a plain struct a
// register, and an instruction wherever it is copied or chosen. Where an operator only chooses
// between whole values, the library may ask for this instead (MS_IN_WORDS).
#ifndef MS_PRELUDE_WORDS_H
#define MS_PRELUDE_WORDS_H

#if MS_IN_WORDS

// Two bytes fill a half word, and then need no padding.
template <int BYTES> struct ms_word_for { using Type = ms_u32; };
template <> struct ms_word_for<2> { using Type = ms_u16; };

// The bytes past the end of the value, in its last word, may hold anything.
template <class T> struct ms_words {
  using Stored = T;
  using Word = typename ms_word_for<sizeof(T)>::Type;
  static constexpr int COUNT = (sizeof(T) + 3) / 4;
  Word word[COUNT];

  ms_words() = default;

  __device__ ms_words(const T &value) {
    Word copy[COUNT] = {};
    memcpy(copy, &value, sizeof value);
    pass(word, copy);
  }

  __device__ operator T() const {
    Word copy[COUNT];
    pass(copy, word);
    T value;
    memcpy(&value, copy, sizeof value);
    return value;
  }

  // The optimiser would cut words into the parts that they are copied from or to, everywhere.
  static __device__ void pass(Word *to, const Word *from) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
      ms_u32 hidden = from[i];
      MS_OPAQUE("r", hidden);
      to[i] = hidden;
    }
  }
};

template <class Part, class T> MS_FN Part ms_part(const T &whole, ms_u64 offset) {
  return *(const Part *)((const char *)&whole + offset);
}

template <class Part, class T> MS_FN Part ms_part(const ms_words<T> &whole, ms_u64 offset) {
  Part part;
  if constexpr (sizeof part == alignof(Part) && sizeof part < 4) {
    ms_u32 shifted = whole.word[offset / 4] >> offset % 4 * 8;
    memcpy(&part, &shifted, sizeof part);
  } else {
    memcpy(&part, (const char *)whole.word + offset, sizeof part);
  }
  return part;
}

#define MS_WORDS(type) ms_words<type>
#define MS_STORED(type) type::Stored
#define MS_AS_WORDS(type, value) ms_words<type>(value)
#define MS_PART(type, whole, offset, path) ms_part<type>(whole, offset)

#else
#define MS_WORDS(type) type
#define MS_STORED(type) type
#define MS_AS_WORDS(type, value) (value)
#define MS_PART(type, whole, offset, path) ((whole)path)
#endif

#endif
