// The steps of one tile's scan, once it lies in shared memory: total the runs, look back, and walk
// the runs again from what lies above them. scan.cu puts barriers between them.

namespace ms {

// What lies above a run is noted in pieces, the furthest first. WHOLE_GROUP is a branch off them:
// it ends the prefix that a group's last tile posts.
enum Piece { ABOVE_GROUP, PREVIOUS_GROUP, WHOLE_GROUP, IN_GROUP, IN_TILE, IN_WARP };

// What the warps above one another, which share columns, tell each other.
struct ColumnNotes {
  Total warps[MS_ROW_WARPS]; // each warp's total, and then the join of it and those above
  Total pieces[IN_TILE];
};

struct Notes {
  ms_u64 arrival;
  unsigned number;
  ColumnNotes columns[MS_COLUMN_WARPS];
};
static_assert(MS_STAGE_BYTES + sizeof(Notes) <= MS_SHARED_BYTES, "the plan reserves the notes");

MS_DEVICE void sync_rows() {
  if (MS_ROW_WARPS > 1)
    __syncthreads();
  else
    __syncwarp();
}

struct TileScan : TileWalk {
  ColumnNotes &notes;

  MS_DEVICE TileScan(const ms_job &job, ms_context &context, const Tile &tile, Notes &all_notes)
      : TileWalk(job, context, tile), notes(all_notes.columns[share.column_warp]) {}

  MS_DEVICE Joiner joiner() const { return {context, share.columns}; }
  MS_DEVICE int runs() const { return (tile.rows + MS_RUN - 1) / MS_RUN; }
  MS_DEVICE int lanes() const {
    return share.columns ? clamp(runs() - share.row_warp * 32, 32) : 0;
  }
  MS_DEVICE bool chained() const { return MS_HOLDS || job.frame.scratch != nullptr; }

  MS_DEVICE bool writes() const { return tile_writes(job.frame, tile); }

  MS_DEVICE Board board() const {
    ms_i64 start = tile.row - position_of(job.frame, tile, 0);
    if (MS_STARTS_SHORT) start += job.frame.shortfall;
    return Board(job.frame, (ms_u64)tile.chain * MS_COLUMN_WARPS + share.column_warp, tile.band,
                 MS_BATCHED ? (unsigned)((ms_u64)start / ROWS) : 0);
  }

  // Notes the warp's total, and gives each lane but the first the join of the runs above its own.
  MS_DEVICE Total join_runs(const Walkers &walkers) const {
    Total total = scan_lanes(joiner(), walkers.total(), 0, lanes());
    if (lane() + 1 == lanes()) notes.warps[share.row_warp] = total;
    return from_earlier_lane(total, 1);
  }

  MS_DEVICE Total total_runs(Walkers walkers) const {
    walk<false>(walkers);
    return join_runs(walkers);
  }

  // One warp joins the warps' totals, and every lane of it gets the tile's.
  MS_DEVICE Total total_warps() const {
    if (MS_ROW_WARPS == 1) return notes.warps[0];
    int warps = (runs() + 31) / 32;
    Total total = {};
    if (lane() < warps) total = notes.warps[lane()];
    total = scan_lanes(joiner(), total, 0, warps);
    if (lane() < warps) notes.warps[lane()] = total;
    return from_lane(total, warps - 1);
  }

  // The group just above is the last to post its total, so where there is a warp to spare, it joins
  // that group's tiles itself, in the same tree, and saves one trip through memory.
  static constexpr bool JOINS_PREVIOUS = MS_ROW_WARPS > 2;

  MS_DEVICE bool looks_back(const Board &board) const {
    return chained() && (writes() || board.closes_group());
  }

  MS_DEVICE bool looks_further(const Board &board) const {
    return looks_back(board) && board.needs_groups();
  }

  MS_DEVICE void look_within_group(const Board &board, const Total &own, bool own_group) const {
    Total total = join_seats(joiner(), own_group ? board : board.above(), own, own_group);
    if (own_group && lane() + 1 == board.seat()) notes.pieces[IN_GROUP] = total;
    if (lane() != MS_GROUP_TILES - 1) return;
    notes.pieces[own_group ? WHOLE_GROUP : PREVIOUS_GROUP] = total;
    if (own_group && board.closes_group()) board.group_totals.post(board.group(), total);
  }

  MS_DEVICE void look_across_groups(const Board &board) const {
    if (!board.needs_groups()) return;
    Total above = join_groups(joiner(), board);
    if (lane() == 0) notes.pieces[ABOVE_GROUP] = above;
  }

  // Level 0 is the tile's own group, 1 the groups further up, and 2 the one just above.
  MS_DEVICE void look_at_level(const Board &board, int level, const Total &own,
                               bool further) const {
    if (level == 1 && further)
      look_across_groups(JOINS_PREVIOUS ? board.above() : board);
    else if (level == 0 ? looks_back(board) : level == 2 && further)
      look_within_group(board, own, level == 0);
  }

  // The first warp alone.
  MS_DEVICE Total post_total(const Board &board) const {
    Total own = total_warps();
    if (chained() && lane() == 0) board.tile_totals.post(board.band, own);
    return own;
  }

  struct Idle {
    MS_DEVICE void operator()() const {}
  };

  // Different warps look at the different levels at once, as far as there are warps. Each first
  // does some other work, since the tiles above need time to post.
  template <class Work = Idle>
  MS_DEVICE void look_back(const Board &board, Work meanwhile = {}) const {
    if (!share.columns) return;
    if constexpr (MS_RELAYED) {
      meanwhile();
      if (share.row_warp > 0) return;
      Total above = relay(joiner(), board, total_warps());
      if (lane() == 0) notes.pieces[IN_GROUP] = above;
    } else {
      bool further = looks_further(board); // any later, and ptxas uses no uniform registers
      Total own = {};
      if (share.row_warp == 0) own = post_total(board);
      meanwhile();
      // A lone warp does the slower level first, unless later groups are waiting for its total.
#pragma unroll 1
      for (int turn = 0; turn < (MS_ROW_WARPS == 1 ? 2 : 1); turn++)
        look_at_level(board, MS_ROW_WARPS == 1 ? turn == board.closes_group() : share.row_warp, own,
                      further);
    }
  }

  // A bit for each.
  MS_DEVICE unsigned pieces_above_tile(const Board &board) const {
    if (!chained()) return 0;
    if (MS_RELAYED) return (board.band > board.first_band) << IN_GROUP;
    unsigned pieces = board.needs_seats() << IN_GROUP;
    if (!board.needs_groups()) return pieces;
    if (!JOINS_PREVIOUS) return pieces | 1 << ABOVE_GROUP;
    return pieces | 1 << PREVIOUS_GROUP | board.above().needs_groups() << ABOVE_GROUP;
  }

  MS_DEVICE unsigned pieces_to_join(const Board &board) const {
    if (!share.rows || !share.columns) return 0;
    unsigned pieces = pieces_above_tile(board);
    bool closes = !MS_RELAYED && chained() && board.closes_group() && share.run == 0;
    if (closes) pieces |= 1 << WHOLE_GROUP;
    if (!writes()) return closes ? pieces & ~(1 << IN_GROUP) : 0;
    return pieces | (share.row_warp > 0) << IN_TILE | (lane() > 0) << IN_WARP;
  }

  // Tells the walkers the result at the row above their run. Pieces are joined from the furthest,
  // in the order of join_groups.
  MS_DEVICE void resume(Walkers &walkers, const Board &board, const Total &above_in_warp) const {
    Total total = above_in_warp;
    bool any = false;
#pragma unroll 1
    for (unsigned pieces = pieces_to_join(board); pieces; pieces &= pieces - 1) {
      int name = __ffs(pieces) - 1;
      Total piece = above_in_warp;
      if (name != IN_WARP)
        piece = *(name == IN_TILE ? notes.warps + share.row_warp - 1 : notes.pieces + name);
      if (any) piece = joiner()(total, piece);
      if (!MS_RELAYED && name == WHOLE_GROUP) {
        board.group_prefixes.post(board.group(), piece);
      } else {
        total = piece;
        any = true;
      }
    }
    walkers.resume(total, !any);
  }
};

} // namespace ms
