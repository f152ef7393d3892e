// How a panel learns the result of all the rows above it, always with the same bits.
//
// Each panel posts its total at level 0. The last of every eight at one level posts their join at
// the next. What lies above a panel is thus up to seven totals at each level, whatever the timing.
// The top level holds prefixes instead, each made from the one before. The plan gives it so many
// panels to a step that the one before is long done.
//
// Hundreds of panels wait for each step from one level to the next. So addresses are worked out
// while the panel loads, and the entries of all levels are asked for at once.

namespace ms {

constexpr unsigned FAN = 1 << MS_LEVEL_BITS;

// What a panel has to do at one level. An entry has a slot for each pack.
struct Level {
  Slots first, own; // the first of the entries to await, which lie end to end, and the panel's
  int count;
  int closes; // whether the panel is the last of those that its entry covers, and one is needed

  MS_DEVICE void post(int pack, const Total &total) const {
    if (closes) own.post(pack, total);
  }
};

// A chain's entries lie in a ring, which has room for 2^ring_bits panels. Each lap has an epoch.
MS_DEVICE Slots entry_of(const ms_frame &frame, const Tile &tile, int level, unsigned number) {
  int shift = MS_LEVEL_BITS * level, bits = frame.ring_bits - shift;
  unsigned entries = ms_min_u32((unsigned)frame.bands - 1 >> shift, 1u << bits);
  ms_u64 place = frame.level_starts[level] + tile.chain * entries + (number & (1u << bits) - 1);
  return {(ms_u64 *)frame.scratch + MS_BOARD_HEADER_WORDS +
              place * (unsigned)frame.packs * SLOT_CELLS,
          (unsigned)frame.packs, (unsigned)frame.epoch + (number >> bits)};
}

MS_DEVICE Level level_of(const ms_frame &frame, const Tile &tile, int level) {
  auto closes = [&](int level) {
    return (~tile.band & (1u << MS_LEVEL_BITS * level) - 1) == 0 &&
           tile.band + 1 < (unsigned)frame.bands;
  };
  bool top = level == frame.levels;
  int shift = MS_LEVEL_BITS * level;
  ms_i64 start = tile.row - position_of(frame, tile, 0); // of the sequence in the first row
  unsigned own = tile.band >> shift, first = top ? own - (own > 0) : own / FAN * FAN;
  if (MS_BATCHED)
    first = ms_max_u32(first, (unsigned)ms_quotient(start, &frame.band_rows) >> shift);
  if (!tile_writes(frame, tile) && !closes(level + !top)) first = own;
  return {entry_of(frame, tile, level, first), entry_of(frame, tile, level, own),
          (int)(own - first), closes(level)};
}

// Where chains go round their rings, each panel leaves a receipt once it is done with all entries.
MS_DEVICE ms_u64 *receipt_of(const ms_frame &frame, unsigned number) {
  return (ms_u64 *)frame.scratch + frame.receipts + number;
}

// One thread calls, after a barrier that follows the panel's look-back.
MS_DEVICE void leave_receipt(const ms_frame &frame, unsigned number) {
  release_word(receipt_of(frame, number), frame.epoch << 8 * MS_CELL_BYTES);
}

// Waits for the panel that had the same place a lap before, and for all that read what it posted.
// They were drawn long ago, and are nearly always done. All threads call, before a barrier.
MS_DEVICE void await_receipts(const ms_frame &frame, const Tile &tile, unsigned number) {
  if (!(tile.band >> frame.ring_bits)) return;
  unsigned chains = (unsigned)frame.chains.value, oldest = number - (chains << frame.ring_bits);
#pragma unroll 1
  for (unsigned i = threadIdx.x; i <= 1u << MS_LEVEL_BITS * frame.levels; i += MS_THREADS)
    while (acquire_word(receipt_of(frame, oldest + i * chains)) >> 8 * MS_CELL_BYTES != frame.epoch)
      pause();
}

// A slot as it was last seen. Asking is apart from checking, so that several can be under way.
// It takes more registers than Slots::read, so it suits only small totals.
struct Sighting {
  CellPair pairs[SLOT_PARTS];

  MS_DEVICE void assume(unsigned epoch) {
#pragma unroll
    for (int i = 0; i < SLOT_PARTS; i++) pairs[i] = CellPair::of({}, i, epoch);
  }

  MS_DEVICE void renew(const Slots &slots, int slot) {
#pragma unroll
    for (int i = 0; i < SLOT_PARTS; i++) slots.poll(slot, i, pairs[i]);
  }

  MS_DEVICE bool is_of(unsigned epoch) const {
    unsigned staleness = 0;
#pragma unroll
    for (int i = 0; i < SLOT_PARTS; i++) staleness |= pairs[i].staleness(epoch);
    return CellPair::is_current(staleness);
  }

  MS_DEVICE Total total() const {
    Total total = {};
#pragma unroll
    for (int i = 0; i < SLOT_PARTS; i++) pairs[i].fill(total, i);
    return total;
  }
};

// The join of the entries that a panel awaits at one level, for one pack.
MS_DEVICE Total await_level(const Joiner &join, const Level &level, int pack) {
  Slots first = level.first;
  int count = level.count;
  constexpr int BATCH = PAIRS <= 2 ? 4 : PAIRS <= 5 ? 2 : 1;
  Total part = {};
#pragma unroll 1
  for (int done = 0; done < count; done += BATCH) {
    Sighting seen[BATCH];
    bool missing[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      seen[i].assume(first.epoch);
      missing[i] = done + i < count;
    }
    for (bool waiting = true; waiting; pause()) {
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        if (missing[i]) seen[i].renew(first.following(done + i), pack);
      waiting = false;
#pragma unroll
      for (int i = 0; i < BATCH; i++) waiting |= missing[i] = !seen[i].is_of(first.epoch);
    }
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      if (done + i < count) part = done + i ? join(part, seen[i].total()) : seen[i].total();
  }
  return part;
}

} // namespace ms
