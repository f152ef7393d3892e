// How a panel learns the result of all the rows above it, always with the same bits.
//
// Panels form groups. Each posts its total, but the last of a group posts the group's, and then its
// prefix. So a panel joins lists of entries that do not depend on timing. The first has the totals
// of the panels above it in its own group. The others share, from the nearest, the totals of the
// `lag` groups above that, and the prefix of one more.
//
// Each step from a post to its reader takes over a microsecond, so the plan makes the lag long
// enough for the prefix to be ready. Addresses are worked out while the panel loads.

namespace ms {

// What a panel has to do. An entry is a row of slots, one for each pack.
struct Errands {
  Slots entries[MS_MOST_AWAITED]; // the first list's, and then the others' from the furthest
  struct List {
    int first, count;
  } lists[MS_MOST_LISTS];
  Slots total, prefix;
  bool posts_own, posts_group, posts_prefix;
};

// A chain's entries lie in rings, which have room for 2^ring_bits panels. Each lap has an epoch.
MS_DEVICE Slots entry_of(const ms_frame &frame, const Tile &tile, bool prefix, unsigned band) {
  int shift = prefix ? frame.group_bits : 0;
  unsigned ring = 1u << frame.ring_bits, entries = ms_min_u32((unsigned)frame.bands - 1, ring);
  ms_u64 place = (prefix ? 0 : frame.prefixes) + tile.chain * (entries >> shift) +
                 ((band & (ring - 1)) >> shift);
  return {(ms_u64 *)frame.scratch + MS_BOARD_HEADER_WORDS +
              place * (unsigned)frame.packs * SLOT_CELLS,
          (unsigned)frame.packs, (unsigned)frame.epoch + (band >> frame.ring_bits)};
}

// A panel's place in its chain.
struct Standing {
  const ms_frame &frame;
  const Tile &tile;
  ms_i64 start = tile.row - position_of(frame, tile, 0); // of the sequence in the first row
  unsigned first = MS_BATCHED ? (unsigned)ms_quotient(start, &frame.band_rows) : 0; // its band
  int bits = frame.group_bits;
  unsigned group = tile.band >> bits;
  bool followed = tile.band + 1 < (unsigned)frame.bands;
  bool closes = followed && (tile.band + 1) >> bits != group;

  // A reduction needs only the prefixes that lead to the end of a sequence.
  MS_DEVICE bool posts_prefix() const {
    if (!closes || tile_writes(frame, tile)) return closes;
    unsigned last = MS_BATCHED ? ms_quotient(start + frame.length.value - 1, &frame.band_rows)
                               : frame.bands - 1;
    return ((last >> bits) - group) % (frame.lag + 1) == 0;
  }

  MS_DEVICE bool posts_total() const { return closes ? frame.lag : followed; }

  MS_DEVICE int near_entries() const {
    return tile_writes(frame, tile) || closes ? tile.band - ms_max_u32(first, group << bits) : 0;
  }

  MS_DEVICE int far_entries() const {
    if (!tile_writes(frame, tile) && !posts_prefix()) return 0;
    return ms_min_u32(group - (first >> bits), frame.lag + 1);
  }
};

// The first warp calls, before a barrier. Each lane finds one entry. The last two find the panel's
// own, and fetch those into L2: whoever polled them first would otherwise wait for memory.
MS_DEVICE void plan_errands(const ms_frame &frame, const Tile &tile, Errands &errands) {
  static_assert(MS_MOST_AWAITED + 2 == 32, "they fill a warp");
  Standing standing = {frame, tile};
  int near = standing.near_entries(), far = standing.far_entries(), back = near + far - lane();
  unsigned band = lane() < near ? tile.band - near + lane()
                                : ((standing.group - back + 1) << standing.bits) - 1;
  bool own = lane() >= MS_MOST_AWAITED;
  bool prefix = own ? lane() == 31 : lane() >= near && back > frame.lag;
  Slots entry = entry_of(frame, tile, prefix, own ? tile.band : band);
  (!own ? errands.entries[lane()] : prefix ? errands.prefix : errands.total) = entry;
  if (own && (prefix ? standing.posts_prefix() : standing.posts_total())) entry.warm();
  if (int list = lane(); list < MS_MOST_LISTS) {
    int left = far - (list - 1) * frame.list_length, count = clamp(left, frame.list_length);
    errands.lists[list] = {list ? near + left - count : 0, list ? count : near};
  }
  errands.posts_group = standing.posts_total() && standing.closes && standing.bits;
  errands.posts_own = standing.posts_total() && !(standing.closes && standing.bits);
  errands.posts_prefix = standing.posts_prefix();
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
// They were drawn long ago, and are nearly always done. All movers call, before a barrier. The
// last ones do it, as the first are planning errands.
MS_DEVICE void await_receipts(const ms_frame &frame, const Tile &tile, unsigned number) {
  if (!(tile.band >> frame.ring_bits)) return;
  unsigned chains = (unsigned)frame.chains.value, oldest = number - (chains << frame.ring_bits);
  unsigned reach = (frame.lag + 1u) << frame.group_bits;
#pragma unroll 1
  for (unsigned i = MOVERS - 1 - mover(); i <= reach; i += MOVERS)
    while (acquire_word(receipt_of(frame, oldest + i * chains)) >> 8 * MS_CELL_BYTES != frame.epoch)
      pause();
}

// A slot as it was last seen. Asking is apart from checking, so that several can be under way.
// That takes more registers than Slots::read does.
struct Sighting {
  CellPair pairs[SLOT_PARTS];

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

// The join of a list that is not empty, for one pack. A reduction's lists are long, and the next
// prefix waits for them, so their own prefix comes last.
MS_DEVICE Note await_list(ms_context &context, const Slots *list, int count, int pack) {
  constexpr int BATCH = MS_SIGHTINGS, STEP = ONLY_ENDS_MATTER ? -1 : 1;
  auto add = [&](OpenTotal &part, const Total &next) {
    STEP < 0 ? part.prepend(context, next) : part.append(context, next);
  };
  Note joined = {};
#pragma unroll 1
  for (int done = 0; done < count; done += BATCH) {
    Sighting seen[BATCH] = {};
    bool missing[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) missing[i] = done + i < count;
    for (bool waiting = true; waiting; pause()) {
      const Slots *entries = list + (STEP < 0 ? count - 1 - done : done);
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        if (missing[i]) seen[i].renew(entries[STEP * i], pack);
      waiting = false;
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        waiting |= missing[i] = missing[i] && !seen[i].is_of(entries[STEP * i].epoch);
    }
    OpenTotal part = OpenTotal::of(done ? joined : Note::of(seen[0].total()));
    if (done) add(part, seen[0].total());
#pragma unroll
    for (int i = 1; i < BATCH; i++)
      if (done + i < count) add(part, seen[i].total());
    joined = Note::of(part.closed());
  }
  return joined;
}

} // namespace ms
