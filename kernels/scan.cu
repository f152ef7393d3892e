// Scan, reduce and filter in one pass: load a tile, total it, look back, walk it again, store it.
// Sequences lie end to end down the rows, so long and short ones fill tiles equally well.

namespace ms {

MS_DEVICE void sync_rows() {
  if (MS_ROW_WARPS > 1)
    __syncthreads();
  else
    __syncwarp();
}

// Blocks that all load together also all compute together, and leave memory idle meanwhile. Holding
// a tile back until one further up has arrived keeps them out of step.
MS_DEVICE void await_window(const ms_frame &frame, unsigned number) {
  if (!frame.window || number < frame.window) return;
  Tile earlier = tile_of(frame, number - (unsigned)frame.window);
  Board board(frame, (ms_u64)earlier.chain * MS_COLUMN_WARPS, earlier.band, 0);
  while (!board.tile_totals.seems_posted(earlier.band)) pause();
}

MS_DEVICE unsigned claim_tile(const ms_job &job, Notes &notes, unsigned turn) {
  const ms_frame &frame = job.frame;
  unsigned number = threadIdx.x == 0 ? draw_tile(frame) : 0;
  await_stores();
  __syncthreads();
  if (threadIdx.x == 0 && (notes.number = number) < frame.tiles) {
    if (MS_WINDOWED) await_window(frame, number);
    request_tile(job, tile_of(frame, number), &notes.arrival, turn);
  }
  __syncthreads();
  return notes.number;
}

MS_DEVICE void scan_tile(const ms_job &job, ms_context &context, Notes &notes, unsigned number,
                         unsigned turn) {
  Tile tile = tile_of(job.frame, number);
  load_tile(job, tile);
  prefetch_ahead(job, number);
  TileScan scan(job, context, tile, notes);
  Walkers walkers = scan.fresh_walkers();
  await_tile(job, tile, &notes.arrival, turn);

  Total above = scan.total_runs(walkers);
  sync_rows();
  scan.look_back(scan.board());
  sync_rows();
  scan.resume(walkers, scan.board(), above);
  if (!scan.writes()) return;

  scan.walk<true>(walkers);
  if (MS_EMIT == MS_EMIT_EACH) store_tile(job, tile);
}

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS, MS_BLOCKS)
    ms_kernel(const __grid_constant__ ms_job job) {
  using namespace ms;
  ms_context context = ms_context_of(&job);
  Notes &notes = *(Notes *)(shared_memory() + MS_STAGE_BYTES);
  // Memory can start on a reduction's first tiles while their numbers are being drawn.
  if (MS_EMIT == MS_EMIT_LAST && job.frame.scratch && threadIdx.x == MS_THREADS - 1 &&
      blockIdx.x < gridDim.x / 2)
    announce_tile(job, tile_of(job.frame, blockIdx.x));
  for (unsigned turn = 0; turn == 0 || job.frame.scratch; turn++) {
    unsigned number = claim_tile(job, notes, turn);
    if (number >= job.frame.tiles) break;
    scan_tile(job, context, notes, number, turn);
  }
  await_stores();
  ms_report_fault(&job, &context);
}
