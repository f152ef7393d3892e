// Rows of 64 bytes that are not padded (MS_SWIZZLED), as bulk copies need them.
//
// Neighbouring threads' rows then start in only two of the eight groups of banks. So each pair of
// threads takes a row's four chunks in another order, and puts them straight in its registers.

namespace ms {

struct SwizzledRow {
  static constexpr int COUNT = 4;
  Chunk chunks[COUNT];
  unsigned key = lane() / 2 % COUNT;

  static MS_DEVICE Chunk choose(bool first, Chunk a, Chunk b) {
    return {first ? a.x : b.x, first ? a.y : b.y, first ? a.z : b.z, first ? a.w : b.w};
  }

  // Exchanges each chunk i with chunk i ^ key.
  MS_DEVICE void exchange() {
#pragma unroll
    for (int bit = 1; bit < COUNT; bit *= 2) {
      SwizzledRow before = *this;
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        chunks[i] = choose(key & bit, before.chunks[i ^ bit], before.chunks[i]);
    }
  }

  template <class Row> MS_DEVICE void load(Row &row, const char *from) {
    static_assert(sizeof row == sizeof chunks, "by the plan");
#pragma unroll
    for (int i = 0; i < COUNT; i++) chunks[i] = ((const Chunk *)from)[i ^ key];
    exchange();
    memcpy(&row, chunks, sizeof row);
  }

  template <class Row> MS_DEVICE void store(char *to, const Row &row) {
    memcpy(chunks, &row, sizeof row);
    exchange();
#pragma unroll
    for (int i = 0; i < COUNT; i++) ((Chunk *)to)[i ^ key] = chunks[i];
  }
};

} // namespace ms
