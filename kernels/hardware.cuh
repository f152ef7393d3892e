// The instructions that plain C++ cannot say. Each has a plain form, for older cards and for
// running kernels on a CPU in specs. MS_ARCHITECTURE is the newest instruction set to use.

#ifdef __CUDA_ARCH__
#define MS_INSTRUCTIONS MS_ARCHITECTURE
extern __shared__ __align__(128) char ms_shared_memory[];
#else
#define MS_INSTRUCTIONS 0
#endif

#define MS_DEVICE __device__ __forceinline__

namespace ms {

constexpr unsigned WHOLE_WARP = ~0u, CACHE_LINE = MS_LINE_BYTES;

MS_DEVICE int lane() { return threadIdx.x % 32; }

MS_DEVICE char *shared_memory() {
#if MS_INSTRUCTIONS
  return ms_shared_memory;
#else
  return emulated_shared_memory();
#endif
}

// Addresses in shared memory take 32 bits, and so half the arithmetic of pointers.
#if MS_INSTRUCTIONS
MS_DEVICE unsigned shared_address(const void *pointer) {
  return (unsigned)__cvta_generic_to_shared(pointer);
}
MS_DEVICE char *shared_pointer(unsigned address) {
  return (char *)__cvta_shared_to_generic(address);
}
#else
MS_DEVICE unsigned shared_address(const void *pointer) {
  return (unsigned)((const char *)pointer - shared_memory());
}
MS_DEVICE char *shared_pointer(unsigned address) { return shared_memory() + address; }
#endif

// What one load or store moves.
template <int BYTES> struct WordOf;
template <> struct WordOf<1> { using Type = ms_u8; };
template <> struct WordOf<2> { using Type = ms_u16; };
template <> struct WordOf<4> { using Type = ms_u32; };
template <> struct WordOf<8> { using Type = ms_u64; };
template <> struct WordOf<16> {
#if MS_INSTRUCTIONS
  using Type = uint4;
#else
  struct alignas(16) Type {
    ms_u32 x, y, z, w;
  };
#endif
};
template <int BYTES> using Word = typename WordOf<BYTES>::Type;

// Storing narrow units side by side as these takes fewer instructions than making a word of them.
template <int BYTES> struct PairOf;
#if MS_INSTRUCTIONS
template <> struct PairOf<1> { using Type = uchar2; };
template <> struct PairOf<2> { using Type = ushort2; };
using FourBytes = uchar4;
#else
template <int BYTES> struct PairOf {
  struct alignas(2 * BYTES) Type {
    Word<BYTES> x, y;
  };
};
struct alignas(4) FourBytes {
  ms_u8 x, y, z, w;
};
#endif

// The optimiser works with it no earlier than this.
MS_DEVICE unsigned held_back(unsigned word) {
#if MS_INSTRUCTIONS
  asm volatile("" : "+r"(word));
#endif
  return word;
}

// Plain C++ would clear the upper bits of each part first, on the busiest of the arithmetic units.
MS_DEVICE unsigned word_of(ms_u16 low, ms_u16 high) {
#if MS_INSTRUCTIONS
  unsigned word;
  asm("mov.b32 %0, {%1, %2};" : "=r"(word) : "h"(low), "h"(high));
  return word;
#else
  return low | (unsigned)high << 16;
#endif
}

MS_DEVICE ms_u16 half_of(ms_u8 low, ms_u8 high) {
  ms_u16 half = high << 8;
#if MS_INSTRUCTIONS
  asm("add.u16 %0, %0, %1;" : "+h"(half) : "h"((ms_u16)low));
  return half;
#else
  return half + low;
#endif
}

// The optimiser would shift and then mask, on the busiest of the arithmetic units. A dot product
// takes another. src/cuda/audit.c knows this one by its comment.
MS_DEVICE unsigned byte_of(unsigned word, int place) {
#if MS_INSTRUCTIONS
  unsigned byte;
  asm("dp4a.u32.u32 /* a byte */ %0, %1, %2, 0;" : "=r"(byte) : "r"(word), "r"(1u << 8 * place));
  __builtin_assume(byte < 256);
  return byte;
#else
  return word >> 8 * place & 0xFF;
#endif
}

// The same with its sign. No assumption can tell the optimiser that range, so it must stay a word.
MS_DEVICE int signed_byte_of(unsigned word, int place) {
#if MS_INSTRUCTIONS
  int byte;
  asm("dp4a.s32.u32 /* a byte */ %0, %1, %2, 0;" : "=r"(byte) : "r"(word), "r"(1u << 8 * place));
  return byte;
#else
  return (ms_i8)(word >> 8 * place);
#endif
}

// For a bit that is clear. Plain C++ would take two instructions of the busiest arithmetic unit.
MS_DEVICE void mark_if(bool wanted, unsigned &marks, unsigned bit) {
#if MS_INSTRUCTIONS
  asm("{ .reg .pred wanted; setp.ne.u32 wanted, %1, 0; @wanted add.u32 %0, %0, %2; }"
      : "+r"(marks)
      : "r"((unsigned)wanted), "r"(bit));
#else
  if (wanted) marks += bit;
#endif
}

MS_DEVICE unsigned least_in_warp(unsigned value) {
#if MS_INSTRUCTIONS >= 80
  return __reduce_min_sync(WHOLE_WARP, value);
#else
  for (int distance = 1; distance < 32; distance *= 2)
    value = ms_min_u32(value, __shfl_sync(WHOLE_WARP, value, lane() ^ distance));
  return value;
#endif
}

// If there is such a lane, which the shuffle itself can tell.
MS_DEVICE void add_from_earlier_lane(int &count, int distance) {
#if MS_INSTRUCTIONS
  asm volatile("{ .reg .s32 earlier; .reg .pred real; shfl.sync.up.b32 earlier|real, %0, %1, 0, -1;"
               "  @real add.s32 %0, %0, earlier; }"
               : "+r"(count)
               : "r"(distance));
#else
  int earlier = __shfl_up_sync(WHOLE_WARP, count, distance);
  if (lane() >= distance) count += earlier;
#endif
}

// What is FLEETING goes to device memory, and should leave the caches first.
template <bool FLEETING, class Type> MS_DEVICE void store_word(Type *to, Type word) {
#if MS_INSTRUCTIONS
  if constexpr (FLEETING) return __stcs(to, word);
#endif
  *to = word;
}

struct alignas(16) Halves {
  ms_u64 low, high;
};

// With shared memory. A load and a store would take many more registers, once they are scheduled.
MS_DEVICE void exchange_chunk(Halves *place, Halves &chunk) {
#if MS_INSTRUCTIONS >= 90 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1203
  asm volatile("{ .reg .b128 all; mov.b128 all, {%0, %1};"
               "  atom.relaxed.cta.shared.exch.b128 all, [%2], all; mov.b128 {%0, %1}, all; }"
               : "+l"(chunk.low), "+l"(chunk.high)
               : "r"(shared_address(place))
               : "memory");
#else
  Halves other = *place;
  *place = chunk;
  chunk = other;
#endif
}

// Words that blocks use to talk: whole, and never from a stale cache.
MS_DEVICE void post_word(ms_u64 *slot, ms_u64 word) {
#if MS_INSTRUCTIONS
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(slot), "l"(word));
#else
  *(volatile ms_u64 *)slot = word;
#endif
}

MS_DEVICE ms_u64 poll_word(const ms_u64 *slot) {
#if MS_INSTRUCTIONS
  ms_u64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(slot));
  return word;
#else
  return *(const volatile ms_u64 *)slot;
#endif
}

// The same, but what came before the first also comes before what follows the second. A
// __threadfence would do, at the cost of several points of speed.
MS_DEVICE void release_word(ms_u64 *slot, ms_u64 word) {
#if MS_INSTRUCTIONS
  asm volatile("st.release.gpu.global.u64 [%0], %1;" ::"l"(slot), "l"(word) : "memory");
#else
  __atomic_store_n(slot, word, __ATOMIC_RELEASE);
#endif
}

MS_DEVICE ms_u64 acquire_word(const ms_u64 *slot) {
#if MS_INSTRUCTIONS
  ms_u64 word;
  asm volatile("ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(slot) : "memory");
  return word;
#else
  return __atomic_load_n(slot, __ATOMIC_ACQUIRE);
#endif
}

// Two neighbouring words, each whole, in one request.
MS_DEVICE void post_pair(ms_u64 *slot, const ms_u64 *words) {
#if MS_INSTRUCTIONS
  asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1, %2};" ::"l"(slot), "l"(words[0]),
               "l"(words[1]));
#else
  for (int i = 0; i < 2; i++) post_word(slot + i, words[i]);
#endif
}

MS_DEVICE void poll_pair(const ms_u64 *slot, ms_u64 *words) {
#if MS_INSTRUCTIONS
  asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
               : "=l"(words[0]), "=l"(words[1])
               : "l"(slot));
#else
  for (int i = 0; i < 2; i++) words[i] = poll_word(slot + i);
#endif
}

// Between polls. A GPU's round trip to memory is pause enough.
MS_DEVICE void pause() {
#if !MS_INSTRUCTIONS
  __nanosleep(1);
#endif
}

// Spins, since a sleep may last twice as long as it was asked to.
MS_DEVICE void wait_clocks(unsigned clocks) {
#if MS_INSTRUCTIONS
  asm volatile("{ .reg .u32 start, passed; .reg .pred early; mov.u32 start, %%clock;"
               "again: mov.u32 passed, %%clock; sub.u32 passed, passed, start;"
               "  setp.lt.u32 early, passed, %0; @early bra again; }" ::"r"(clocks));
#endif
}

// For numbers under 2^20, in a quarter of the instructions. The half outweighs the rounding.
MS_DEVICE unsigned small_quotient(unsigned number, unsigned divisor) {
#if MS_INSTRUCTIONS
  float inverse;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"((float)divisor));
  return (unsigned)(((float)number + 0.5f) * inverse);
#else
  return number / divisor;
#endif
}

MS_DEVICE void prefetch_line(const char *address) {
#if MS_INSTRUCTIONS
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

} // namespace ms
