// Each thread's share of a tile.
//
// A tile is ROWS by COLUMNS. In shared memory it lies row by row, whatever the view, though perhaps
// MS_BACKWARDS, in runs of MS_RUN rows, padded where a warp's runs would otherwise fall in the same
// banks. A thread owns MS_WIDTH columns of one run; a warp owns 32 runs, one below another.

namespace ms {

constexpr int ROWS = 32 * MS_ROW_WARPS * MS_RUN, COLUMNS = MS_COLUMN_WARPS * MS_WIDTH;

// A thread's share of a tile. Rows and columns count from the tile's corner.
struct Share {
  int row_warp, column_warp, run, row, column, rows, columns;
};

MS_DEVICE Share share_of(const Tile &tile) {
  Share share;
  // The shuffle tells the compiler that a warp's branches on this never diverge.
  share.row_warp =
      MS_ROW_WARPS > 1 ? __shfl_sync(WHOLE_WARP, threadIdx.x / 32 / MS_COLUMN_WARPS, 0) : 0;
  share.column_warp = threadIdx.x / 32 % MS_COLUMN_WARPS;
  share.run = share.row_warp * 32 + lane();
  share.row = share.run * MS_RUN;
  share.column = share.column_warp * MS_WIDTH;
  share.rows = clamp(tile.rows - share.row, MS_RUN);
  share.columns = MS_HAS_COLUMNS ? clamp(tile.columns - share.column, MS_WIDTH) : 1;
  return share;
}

} // namespace ms
