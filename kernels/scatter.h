/* How a thread stores one value by itself, such as a reduction's result. For both devices. */

#ifdef __CUDACC__
/* Each store of a warp may touch 32 sectors, so many narrow parts go as the aligned words within
 * them, and at each end a byte and a half at most. */
template <class T> static __device__ __forceinline__ void ms_scatter(T *place, const T &value) {
  constexpr int SIZE = sizeof(T), LAST = SIZE - 4, MOST_LONE_PARTS = 4, MOST_BYTES = 128;
  if constexpr (alignof(T) >= 4 || SIZE / alignof(T) <= MOST_LONE_PARTS || SIZE > MOST_BYTES) {
    *place = value;
  } else {
    unsigned words[SIZE / 4 + 1] = {};
    memcpy(words, &value, SIZE);
    char *start = (char *)place, *end = start + SIZE;
    unsigned head = -(ms_u64)start & (4 - alignof(T)), tail = (ms_u64)end & (4 - alignof(T));
    unsigned last = __funnelshift_r(words[LAST / 4], words[LAST / 4 + 1], LAST % 4 * 8);
    if (head & 1) *start = words[0];
    if (head & 2) *(ms_u16 *)(start + head % 2) = words[0] >> head % 2 * 8;
#pragma unroll
    for (int i = 0; i < SIZE / 4; i++)
      if (4 * i + 3 <= LAST || 4 * i + head <= LAST)
        ((unsigned *)(start + head))[i] = __funnelshift_r(words[i], words[i + 1], head * 8);
    if (tail & 2) *(ms_u16 *)(end - tail) = last >> (4 - tail) * 8;
    if (tail & 1) end[-1] = last >> 24;
  }
}
#define MS_SCATTER(T, address, value) ms_scatter<T>((T *)(address), value)
#else
#define MS_SCATTER(T, address, value) (*(T *)(address) = (value))
#endif
