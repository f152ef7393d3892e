// How a block takes its next tile, and starts to load it. Every thread of the block calls.

namespace ms {

// Blocks that all load together also all compute together, and leave memory idle meanwhile. Holding
// a tile back until one further up has arrived keeps them out of step.
MS_DEVICE void await_window(const ms_frame &frame, unsigned number) {
  if (!frame.window || number < frame.window) return;
  Tile earlier = tile_of(frame, number - (unsigned)frame.window);
  Board board(frame, (ms_u64)earlier.chain * MS_COLUMN_WARPS, earlier.band, 0);
  while (!board.tile_totals.seems_posted(earlier.band)) pause();
}

// `turn` counts the tiles that the block has taken before.
MS_DEVICE unsigned claim_tile(const ms_job &job, Notes &notes, unsigned turn) {
  const ms_frame &frame = job.frame;
  unsigned number = threadIdx.x == 0 ? draw_tile(frame, turn) : 0;
  if (!MS_LINGERS) await_stores();
  __syncthreads();
  if (threadIdx.x == 0 && (notes.number = number) < frame.tiles) {
    if (MS_WINDOWED) await_window(frame, number);
    request_tile(job, tile_of(frame, number), &notes.arrival, turn);
  }
  __syncthreads();
  return notes.number;
}

} // namespace ms
