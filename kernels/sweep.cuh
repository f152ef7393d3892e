// How a block's threads move units between device memory and shared memory, in shapes that are not
// known until the launch.

namespace ms {

// The threads that move a panel: in a pipeline the last few, and otherwise all.
constexpr int MOVERS = MS_MOVERS ? MS_MOVERS : MS_THREADS;
MS_DEVICE unsigned mover() { return threadIdx.x - (MS_MOVERS ? MS_THREADS + MS_JOINERS : 0); }

// One unit in both memories.
struct Spot {
  char *global;
  unsigned shared;
};

// Units at equal steps. It hides them from the optimiser, which would multiply instead of adding.
struct Streak {
  char *global;
  ms_i64 stride;
  unsigned shared;
  int pitch;

  MS_DEVICE Streak(Spot first, ms_i64 stride, int pitch)
      : global(first.global), stride(stride), shared(first.shared), pitch(pitch) {}

  MS_DEVICE Spot operator()() {
    Spot spot = {global, shared};
    global += stride;
    shared += pitch;
    MS_OPAQUE("r", shared);
    return spot;
  }
};

// Moves `count` units for one thread. Each call of `next` gives another.
template <int UNIT, bool LOADING, class Next> MS_DEVICE void move_units(int count, Next next) {
  constexpr bool FETCHING = LOADING && CAN_FETCH<UNIT>;
  // The units in a pass. Those that go through registers are all read before the first is written.
  constexpr int HELD = FETCHING ? (UNIT == 16 ? 4 : 1) : LOADING ? 8 : 1;
#pragma unroll 1
  for (; count > 0; count -= HELD) {
    char *targets[HELD];
    Word<UNIT> words[HELD];
#pragma unroll
    for (int i = 0; i < HELD; i++) {
      Spot spot = next();
      char *shared = shared_pointer(spot.shared);
      targets[i] = LOADING ? shared : spot.global;
      if (i > 0 && i >= count) continue;
      if constexpr (FETCHING)
        fetch<UNIT>(shared, spot.global);
      else
        words[i] = *(const Word<UNIT> *)(LOADING ? spot.global : shared);
    }
#pragma unroll
    for (int i = 0; i < HELD; i++)
      if (!FETCHING && i < count) *(Word<UNIT> *)targets[i] = words[i];
  }
}

// Loads `count` chunks that are all equally far from a boundary, each from the two that hold it.
MS_DEVICE void shift_chunks(int count, Streak next) {
  constexpr int HELD = 4;
  unsigned skew = (ms_u64)next.global % sizeof(Chunk);
  next.global -= skew;
#pragma unroll 1
  for (; count > 0; count -= HELD) {
    Chunk low[HELD], high[HELD];
    unsigned targets[HELD];
#pragma unroll
    for (int i = 0; i < HELD; i++) {
      Spot spot = next();
      targets[i] = spot.shared;
      if (i >= count) continue;
      low[i] = ((const Chunk *)spot.global)[0];
      high[i] = ((const Chunk *)spot.global)[1];
    }
#pragma unroll
    for (int i = 0; i < HELD; i++)
      if (i < count) *(Chunk *)shared_pointer(targets[i]) = straddle(low[i], high[i], skew);
  }
}

// Shares out `lines` of `width` units. Neighbouring threads take neighbouring units, and each keeps
// to every so many lines: a number that `multiple` divides. So it can work out their alignment
// once.
template <class Visit>
MS_DEVICE void sweep(unsigned lines, unsigned width, unsigned multiple, Visit visit) {
  unsigned team = ms_min_u32(width, small_quotient(MOVERS, multiple));
  unsigned period = multiple * small_quotient(MOVERS, multiple * team);
  unsigned line = small_quotient(mover(), team);
  if (line >= ms_min_u32(period, lines)) return;
  unsigned count = small_quotient(lines - line - 1, period) + 1;
#pragma unroll 1
  for (unsigned unit = mover() - line * team; unit < width; unit += team)
    visit(line, unit, period, count);
}

} // namespace ms
