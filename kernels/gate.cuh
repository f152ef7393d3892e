// How some of a block's warps wait for others, while the rest go on.

namespace ms {

// It opens each time that so many threads have passed, and any bulk copies that name it have
// arrived. Waiters must not fall two openings behind.
struct Gate {
  static constexpr unsigned PARTY = MS_PASSES_AS_WARPS ? 32 : 1; // the threads that count as one

#if MS_INSTRUCTIONS >= 90
  ms_u64 word;

  MS_DEVICE void prepare(unsigned threads) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)),
                 "r"(threads / PARTY)
                 : "memory");
    bulk_fence();
  }

  MS_DEVICE void count() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }

  MS_DEVICE void await(unsigned opening) { bulk_await_fetches(&word, opening); }
#else
  ms_u64 word; // the parties that it takes, above those that have passed

  MS_DEVICE void prepare(unsigned threads) { word = (ms_u64)(threads / PARTY) << 32; }
  MS_DEVICE void count() { atomicAdd(&word, 1); }

  MS_DEVICE void await(unsigned opening) {
    for (volatile ms_u64 &seen = word; (unsigned)seen / (seen >> 32) % 2 == opening % 2;) pause();
  }
#endif

  // Every thread of a warp calls.
  MS_DEVICE void pass() {
    __syncwarp();
    if (lane() % PARTY == 0) count();
  }
};

} // namespace ms
