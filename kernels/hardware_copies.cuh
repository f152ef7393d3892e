// The instructions that copy in the background. As in hardware.cuh, each has a plain form.

namespace ms {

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
