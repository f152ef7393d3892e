// Every instruction that plain C++ cannot say. Each has a plain form, for older cards and for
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
MS_DEVICE unsigned pinned(unsigned word) {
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

// ---- Copies into shared memory that pass through no register (sm_80) ----

template <int BYTES> constexpr bool CAN_FETCH = MS_ARCHITECTURE >= 80 && BYTES >= 4;

// What every block reads must be CACHED in L1, or they all queue for the same part of L2.
template <int BYTES, bool CACHED = false> MS_DEVICE void fetch(char *shared, const char *global) {
#if MS_INSTRUCTIONS >= 80
  if constexpr (BYTES == 16 && !CACHED)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(shared)),
                 "l"(global));
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(shared)),
                 "l"(global), "n"(BYTES));
#else
  *(Word<BYTES> *)shared = *(const Word<BYTES> *)global;
#endif
}

// Waits for this thread's fetches.
MS_DEVICE void await_fetches() {
#if MS_INSTRUCTIONS >= 80
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// ---- The bulk copy engine (sm_90). Addresses and sizes are multiples of 16 ----

#if MS_INSTRUCTIONS >= 90

// Orders this thread's writes to shared memory before the engine's accesses.
MS_DEVICE void bulk_fence() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

MS_DEVICE void bulk_prepare(ms_u64 *arrival) {
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(arrival)) : "memory");
  bulk_fence();
}

// For each tile, one thread announces how many bytes bulk_fetch will bring, before it asks for any.
MS_DEVICE void bulk_expect(ms_u64 *arrival, unsigned bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(arrival)),
               "r"(bytes)
               : "memory");
}

// Or several threads announce their own, and then one calls bulk_expect for no more.
MS_DEVICE void bulk_expect_part(ms_u64 *arrival, unsigned bytes) {
  asm volatile("mbarrier.expect_tx.shared.b64 [%0], %1;" ::"r"(shared_address(arrival)), "r"(bytes)
               : "memory");
}

// On sm_120 a copy into a cluster's memory is a call into the driver, which sets gigabytes aside
// for it. Compilers that know only sm_90 have no other form.
#if __CUDA_ARCH__ >= 1000
#define MS_BULK_FETCH "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes"
#else
#define MS_BULK_FETCH "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
#endif

MS_DEVICE ms_u64 evict_first() {
  ms_u64 policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  return policy;
}

// A reduction reads faster if its data leaves L2 first. In a scan, the results should.
MS_DEVICE void bulk_fetch(char *shared, const char *global, unsigned bytes, ms_u64 *arrival) {
  if constexpr (MS_REDUCES)
    asm volatile(MS_BULK_FETCH
                 ".L2::cache_hint [%0], [%1], %2, [%3], %4;" ::"r"(shared_address(shared)),
                 "l"(global), "r"(bytes), "r"(shared_address(arrival)), "l"(evict_first())
                 : "memory");
  else
    asm volatile(MS_BULK_FETCH " [%0], [%1], %2, [%3];" ::"r"(shared_address(shared)), "l"(global),
                 "r"(bytes), "r"(shared_address(arrival))
                 : "memory");
}

// `turn` counts the tiles that the block has taken before.
MS_DEVICE void bulk_await_fetches(ms_u64 *arrival, unsigned turn) {
  for (unsigned arrived = 0; !arrived;)
    asm volatile("{ .reg .pred done; mbarrier.try_wait.parity.shared.b64 done, [%1], %2;"
                 "  selp.u32 %0, 1, 0, done; }"
                 : "=r"(arrived)
                 : "r"(shared_address(arrival)), "r"(turn % 2)
                 : "memory");
}

MS_DEVICE void bulk_store(char *global, const char *shared, unsigned bytes) {
  asm volatile(
      "cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint [%0], [%1], %2, %3;" ::"l"(
          global),
      "r"(shared_address(shared)), "r"(bytes), "l"(evict_first())
      : "memory");
}

// Ends a batch of this thread's stores, and waits until the engine has read all but the latest few
// batches from shared memory.
template <int PENDING> MS_DEVICE void bulk_await_stores() {
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read %0;" ::"n"(PENDING)
               : "memory");
}

MS_DEVICE void bulk_prefetch(const char *global, unsigned bytes) {
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "r"(bytes));
}

#else

MS_DEVICE void bulk_copy(char *to, const char *from, unsigned bytes) {
  for (unsigned i = 0; i < bytes / 16; i++) ((Word<16> *)to)[i] = ((const Word<16> *)from)[i];
}
MS_DEVICE void bulk_fence() {}
MS_DEVICE void bulk_prepare(ms_u64 *) {}
MS_DEVICE void bulk_expect(ms_u64 *, unsigned) {}
MS_DEVICE void bulk_expect_part(ms_u64 *, unsigned) {}
MS_DEVICE void bulk_fetch(char *shared, const char *global, unsigned bytes, ms_u64 *) {
  bulk_copy(shared, global, bytes);
}
MS_DEVICE void bulk_await_fetches(ms_u64 *, unsigned) {}
MS_DEVICE void bulk_store(char *global, const char *shared, unsigned bytes) {
  bulk_copy(global, shared, bytes);
}
template <int PENDING> MS_DEVICE void bulk_await_stores() {}
MS_DEVICE void bulk_prefetch(const char *, unsigned) {}

#endif

} // namespace ms
