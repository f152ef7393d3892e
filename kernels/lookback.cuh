// How a tile learns the result of all the rows above it, in one pass and always with the same bits.
//
// Tiles form groups of 32, one above another. A tile joins the totals of the earlier tiles of its
// group in a fixed tree. Earlier groups are joined strictly in order, from the nearest one whose
// prefix is known; whichever that is, the operator has met the same values in the same order.
//
// Where there are hundreds of chains (MS_RELAYED), the tile above is far ahead in any case. Each
// tile then simply posts its prefix, for the next to take.
//
// All 32 lanes of one warp call each function.

namespace ms {

// Hundreds of warps poll the same few cache lines. So a lane stops once it has its total, and while
// many lanes wait for wide ones, each watches a single word until that has come.
struct Poll {
  static constexpr int MOST_PAIRS = 256;
  bool waiting, promised;

  MS_DEVICE void try_reading(const Slots &slots, unsigned slot, Total &total) {
    bool few = 32 * PAIRS <= MOST_PAIRS ||
               __popc(__ballot_sync(WHOLE_WARP, waiting)) * PAIRS <= MOST_PAIRS;
    bool reading = waiting && (few || promised);
    if (waiting && !reading) promised = slots.seems_posted(slot);
    if (reading) waiting = !slots.read(slot, total);
  }
};

MS_DEVICE void await_totals(const Slots &slots, unsigned slot, bool wanted, Total &total) {
  // With several chains, the tiles above have usually finished long ago.
  for (Poll poll = {wanted, MS_COLUMN_WARPS > 1}; __any_sync(WHOLE_WARP, poll.waiting); pause())
    poll.try_reading(slots, slot, total);
}

// The slots of one warp's columns, and a tile's place among them.
struct Board {
  Slots tile_totals, group_totals, group_prefixes;
  unsigned band, first_band; // the second holds the start of the sequence in the tile's first row

  MS_DEVICE Board(const ms_frame &frame, ms_u64 chain, unsigned band, unsigned first_band)
      : band(band), first_band(first_band) {
    unsigned bands = (unsigned)frame.bands, groups = bands / MS_GROUP_TILES;
    unsigned epoch = (unsigned)frame.epoch;
    ms_u64 *words =
        (ms_u64 *)frame.scratch + MS_BOARD_HEADER_WORDS + chain * (bands + 2 * groups) * SLOT_CELLS;
    tile_totals = {words, bands, epoch};
    group_totals = {words + (ms_u64)bands * SLOT_CELLS, groups, epoch};
    group_prefixes = {words + (ms_u64)(bands + groups) * SLOT_CELLS, groups, epoch};
  }

  MS_DEVICE unsigned group() const { return band / MS_GROUP_TILES; }
  MS_DEVICE int seat() const { return band % MS_GROUP_TILES; }
  MS_DEVICE bool closes_group() const { return seat() == MS_GROUP_TILES - 1; }
  MS_DEVICE bool needs_groups() const { return first_band / MS_GROUP_TILES < group(); }
  MS_DEVICE int first_seat() const { return needs_groups() ? 0 : first_band % MS_GROUP_TILES; }
  MS_DEVICE bool needs_seats() const { return first_seat() < seat(); }

  // Slots have left L2 since the last call, and whoever polls them first would wait for memory.
  MS_DEVICE void warm() const {
    int part = lane() % SLOT_PARTS;
    tile_totals.warm(band, part);
    if (MS_RELAYED || seat() || group() == group_totals.count) return;
    group_totals.warm(group(), part);
    group_prefixes.warm(group(), part);
  }

  // The place of the tile that closes the group above.
  MS_DEVICE Board above() const {
    Board board = *this;
    board.band -= seat() + 1;
    return board;
  }
};

// Each lane up to the tile's seat gets the join of the group up to its own seat. The tile's total
// is either given, or awaited like the rest.
MS_DEVICE Total join_seats(const Joiner &join, const Board &board, Total total, bool given) {
  bool wanted = lane() >= board.first_seat() && lane() + given <= board.seat();
  await_totals(board.tile_totals, board.group() * MS_GROUP_TILES + lane(), wanted, total);
  return scan_lanes(join, total, board.first_seat(), board.seat() + 1);
}

// Lane i watches the group i + 1 above, if the sequence reaches that far.
struct Watch {
  bool active;
  unsigned slot;

  MS_DEVICE Watch(const Board &board)
      : active(lane() < board.group() - board.first_band / MS_GROUP_TILES),
        slot(board.group() - 1 - lane()) {}
};

MS_DEVICE int first_lane(bool condition) { return __ffs(__ballot_sync(WHOLE_WARP, condition)) - 1; }

// Totals of one request each are simply read at every look.
MS_DEVICE Total join_narrow_groups(const Joiner &join, const Board &board) {
  Watch watch(board);
  Total total = {}, prefix = {};
  int nearest;
  for (;; pause()) {
    bool has_prefix = false, has_total = false;
    if (watch.active) {
      has_prefix = board.group_prefixes.read(watch.slot, prefix);
      has_total = board.group_totals.read(watch.slot, total);
    }
    nearest = first_lane(has_prefix);
    if (nearest >= 0 && __all_sync(WHOLE_WARP, has_total || lane() >= nearest)) break;
  }
  prefix = from_lane(prefix, nearest);
#pragma unroll 1
  while (nearest--) prefix = join(prefix, from_lane(total, nearest));
  return prefix;
}

// Wide totals are read only where they are needed, and joined as they come, from the furthest.
MS_DEVICE Total join_wide_groups(const Joiner &join, const Board &board) {
  Watch watch(board);
  int nearest;
  Poll poll;
  for (;; pause()) {
    bool has_prefix = false, has_total = false;
    if (watch.active) {
      has_prefix = board.group_prefixes.seems_posted(watch.slot);
      has_total = board.group_totals.seems_posted(watch.slot);
    }
    nearest = first_lane(has_prefix);
    poll = {lane() <= nearest, has_total || lane() == nearest};
    if (nearest >= 0) break;
  }
  Slots slots = lane() == nearest ? board.group_prefixes : board.group_totals;
  Total total = {}, prefix = {};
  for (int next = nearest; next >= 0;) {
    poll.try_reading(slots, watch.slot, total);
    unsigned waiting = __ballot_sync(WHOLE_WARP, poll.waiting);
#pragma unroll 1
    for (; next >= 0 && !(waiting >> next & 1); next--) {
      Total later = from_lane(total, next);
      prefix = next == nearest ? later : join(prefix, later);
    }
    if (next >= 0) pause();
  }
  return prefix;
}

// Every lane gets the result at the end of the nearest group.
MS_DEVICE Total join_groups(const Joiner &join, const Board &board) {
  return PAIRS <= 1 ? join_narrow_groups(join, board) : join_wide_groups(join, board);
}

// Gives every lane the result at the end of the tile above, and posts that at the end of this one.
MS_DEVICE Total relay(const Joiner &join, const Board &board, Total own) {
  Total above = {};
  if (board.band > board.first_band) {
    await_totals(board.tile_totals, board.band - 1, true, above);
    own = join(above, own);
  }
  if (lane() == 0) board.tile_totals.post(board.band, own);
  return above;
}

} // namespace ms
