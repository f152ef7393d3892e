// The results of a reduction by segment, on their way out through shared memory.
//
// Written straight from threads, each would fill part of a sector. So a warp collects a window of
// up to MS_ROOM neighbouring results, and stores them together. If it has more, it walks again.

#if MS_COLLECTS
namespace ms {

#if MS_HAS_SEGMENT_KEYS
#define MS_COLLECTED(X) MS_OUTPUTS(X) X(segment_keys)
#else
#define MS_COLLECTED(X) MS_OUTPUTS(X)
#endif

// A warp's room for one output.
template <class Operand> struct Room {
  static constexpr int SIZE = Operand::SIZE, BYTES = MS_ROOM * SIZE + MS_CHUNK_BYTES;
  unsigned shared;

  MS_DEVICE void open(const ms_job &job, ms_i64 first) {
    char *stage = shared_memory() + Operand::STAGE + threadIdx.x / 32 * BYTES;
    shared = shared_address(Slab::image(stage, Operand::address(job, first, 0)));
    MS_OPAQUE("r", shared);
  }

  MS_DEVICE void put(unsigned index, const typename Operand::Element &result) const {
    store_words<Operand::UNIT>(shared_pointer(shared + index * SIZE), result);
  }

  // The whole warp calls.
  MS_DEVICE void flush(const ms_job &job, ms_i64 first, int start, int end) const {
    if (start >= end) return;
    Slab slab = {Operand::address(job, first + start, 0), shared_pointer(shared + start * SIZE),
                 (unsigned)(end - start) * SIZE};
    slab.move<false, 32>(lane());
  }
};

// A warp's slots lie close together, so their low words tell them apart.
struct Window {
  ms_i64 first;
  unsigned size;
#define MS_ROOM_MEMBER(name) Room<operand::name> name;
  MS_COLLECTED(MS_ROOM_MEMBER)

  MS_DEVICE void open(const ms_job &job, ms_i64 first_slot) {
    first = first_slot;
    size = first < job.frame.capacity ? (unsigned)ms_least(job.frame.capacity - first, MS_ROOM) : 0;
#define MS_OPEN_ROOM(name) name.open(job, first);
    MS_COLLECTED(MS_OPEN_ROOM)
  }

  MS_DEVICE int index(ms_i64 slot) const { return (unsigned)slot - (unsigned)first; }
  MS_DEVICE bool holds(ms_i64 slot) const { return (unsigned)index(slot) < size; }
};

} // namespace ms
#endif
