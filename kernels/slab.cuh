// One piece of device memory, and its image in shared memory.
//
// Each byte has the same address modulo 16 in both, so aligned chunks carry all but the ends.

namespace ms {

struct Slab {
  char *global, *shared;
  unsigned bytes;

  // Where the image starts, in a stage that has a chunk to spare.
  static MS_DEVICE char *image(char *stage, const char *global) {
    return stage + (unsigned)(ms_u64)global % MS_CHUNK_BYTES;
  }

  template <int BYTES, bool LOADING> MS_DEVICE void move_unit(unsigned byte) const {
    if constexpr (!LOADING)
      *(Word<BYTES> *)(global + byte) = *(const Word<BYTES> *)(shared + byte);
    else if constexpr (CAN_FETCH<BYTES>)
      fetch<BYTES>(shared + byte, global + byte);
    else
      *(Word<BYTES> *)(shared + byte) = *(const Word<BYTES> *)(global + byte);
  }

  // Loads the whole chunks that hold it. Every thread of the block calls.
  MS_DEVICE void load_around() const {
    unsigned skew = (unsigned)(ms_u64)global % MS_CHUNK_BYTES;
    Slab chunks = {global - skew, shared - skew};
#pragma unroll 2
    for (unsigned byte = threadIdx.x * MS_CHUNK_BYTES; byte < skew + bytes;
         byte += MS_THREADS * MS_CHUNK_BYTES)
      chunks.move_unit<MS_CHUNK_BYTES, true>(byte);
  }

  // Every thread of the block calls. The chunks start at a sector, so that no two warps write the
  // same one.
  template <bool LOADING> MS_DEVICE void move() const {
    unsigned head = ms_min_u32(-(unsigned)(ms_u64)global % MS_SECTOR_BYTES, bytes);
    unsigned tail = bytes - (bytes - head) % MS_CHUNK_BYTES;
#pragma unroll 4
    for (unsigned byte = head + threadIdx.x * MS_CHUNK_BYTES; byte < tail;
         byte += MS_THREADS * MS_CHUNK_BYTES)
      move_unit<MS_CHUNK_BYTES, LOADING>(byte);
    if (threadIdx.x < head) move_unit<1, LOADING>(threadIdx.x);
    if (tail + threadIdx.x < bytes) move_unit<1, LOADING>(tail + threadIdx.x);
  }
};

} // namespace ms
