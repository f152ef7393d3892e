// A scan in which no block stands waiting for the tiles above its own.
//
// Once a tile's total is posted, the block holds that tile in registers, and loads and totals its
// next. By then the tiles above the first have posted theirs, so the two change places, and the
// first is finished. The operator meets the same values in the same order as it would otherwise.

#if MS_HOLDS
namespace ms {

static_assert(TileScan::JOINS_PREVIOUS && MS_COLUMN_WARPS == 1 && !MS_RELAYED, "by the plan");

// A thread's share of the inputs' stages, whatever their bytes mean.
struct Hold {
  static constexpr int CHUNKS = MS_READ_STAGE_BYTES / sizeof(Halves);
  static constexpr int EACH = (CHUNKS + MS_THREADS - 1) / MS_THREADS;
  Halves chunks[EACH];

  MS_DEVICE void exchange() {
    Halves *first = (Halves *)shared_memory() + threadIdx.x;
#pragma unroll
    for (int i = 0; i < EACH; i++)
      if ((i + 1) * MS_THREADS <= CHUNKS || threadIdx.x < CHUNKS % MS_THREADS)
        exchange_chunk(first + i * MS_THREADS, chunks[i]);
  }
};

// Later groups need a group's total soon, so its last tile alone looks back within it at once.
MS_DEVICE void post_totals(const TileScan &scan) {
  if (scan.share.row_warp > 0) return;
  Board board = scan.board();
  Total own = scan.post_total(board);
  if (board.closes_group()) scan.look_within_group(board, own, true);
}

MS_DEVICE void look_back_later(const TileScan &scan) {
  Board board = scan.board();
  int level = scan.share.row_warp;
  if (level > 0 || !board.closes_group())
    scan.look_at_level(board, level, scan.notes.warps[(scan.runs() - 1) / 32],
                       scan.looks_further(board));
}

MS_DEVICE void scan_tiles_holding(const ms_job &job, ms_context &context, Notes &notes) {
  // Working out a tile again takes fewer registers than keeping it.
  auto scan_of = [&](unsigned number) {
    MS_OPAQUE("r", number);
    return TileScan(job, context, tile_of(job.frame, number), notes);
  };
  Hold hold = {};
  Total above = {};
  for (unsigned turn = 0, held = 0;; turn++) {
    unsigned number = claim_tile(job, notes, turn);
    bool more = number < job.frame.tiles;
    if (more) {
      Tile tile = tile_of(job.frame, number);
      load_tile(job, tile);
      prefetch_ahead(job, number);
      if (threadIdx.x >= MS_THREADS - 32) Board(job.frame, tile.chain, tile.band, 0).warm();
    }

    Walkers walkers = {};
    if (turn > 0) {
      TileScan scan = scan_of(held);
      walkers = scan.fresh_walkers();
      look_back_later(scan);
      __syncthreads();
      scan.resume(walkers, scan.board(), above);
    } else {
      walkers.resume(above, true); // unused, but the walk then compiles as a resumed one
    }

    if (more) {
      TileScan scan = scan_of(number);
      await_tile(job, scan.tile, &notes.arrival, turn);
      above = scan.total_runs(scan.fresh_walkers());
      __syncthreads();
      post_totals(scan);
    }

    hold.exchange();
    if (MS_LINGERS) await_stores();
    if (LOADS_IN_BULK && turn == 0) bulk_fence(); // on later turns, store_tile has one
    __syncthreads();
    if (turn > 0) {
      TileScan scan = scan_of(held);
      scan.walk<true>(walkers);
      store_tile(job, scan.tile);
    }
    if (!more) break;
    held = number;
  }
}

} // namespace ms
#endif
