// Scan, reduce and filter in one pass: load a tile, total it, look back, walk it again, store it.
// Sequences lie end to end down the rows, so long and short ones fill tiles equally well.

namespace ms {

MS_DEVICE void scan_tile(const ms_job &job, ms_context &context, Notes &notes, unsigned number,
                         unsigned turn) {
  Tile tile = tile_of(job.frame, number);
  load_tile(job, tile);
  prefetch_ahead(job, number);
  TileScan scan(job, context, tile, notes);
  Walkers walkers = scan.fresh_walkers();
  if (scan.chained() && scan.share.row_warp == MS_ROW_WARPS - 1) scan.board().warm();
  await_tile(job, tile, &notes.arrival, turn);
#if MS_FILTERS
  Filter{{scan}}.sift();
#elif MS_COUNTS_SEGMENTS
  Segments{{scan}}.sift(walkers);
#else
  Total above = scan.total_runs(walkers);
  sync_rows();
  scan.look_back(scan.board());
  if (MS_LINGERS) await_stores();
  sync_rows();
  scan.resume(walkers, scan.board(), above);
  if (!scan.writes()) return;
  if constexpr (ONLY_ENDS_MATTER) return scan.end_from_above(walkers);
  scan.walk<true>(walkers);
  if (MS_EMIT == MS_EMIT_EACH) store_tile(job, tile);
#endif
}

MS_DEVICE void scan_tiles(const ms_job &job, ms_context &context, Notes &notes) {
  // Memory can start on a reduction's first tiles while their numbers are being drawn.
  if (MS_REDUCES && job.frame.scratch && threadIdx.x == MS_THREADS - 1 &&
      blockIdx.x < gridDim.x / 2)
    announce_tile(job, tile_of(job.frame, blockIdx.x));
  for (unsigned turn = 0; turn == 0 || job.frame.scratch; turn++) {
    unsigned number = claim_tile(job, notes, turn);
    if (number >= job.frame.tiles) break;
    scan_tile(job, context, notes, number, turn);
  }
}

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS, MS_BLOCKS)
    ms_kernel(const __grid_constant__ ms_job job) {
  using namespace ms;
  ms_context context = ms_start_kernel(&job);
  Notes &notes = *(Notes *)(shared_memory() + MS_STAGE_BYTES);
#if MS_HOLDS
  scan_tiles_holding(job, context, notes);
#else
  scan_tiles(job, context, notes);
#endif
  await_stores();
  ms_report_fault(&job, &context);
}
