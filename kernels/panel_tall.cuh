// A reduction need not walk its rows again, so its tile may be many panels tall (MS_TALL). It is
// one run, and each panel loads while the one before is walked.

namespace ms {

// Has no rows if it lies past the tile's end. Any other tile is its own first panel.
MS_DEVICE Tile panel_of(const ms_frame &frame, Tile tile, int number) {
  if (!MS_TALL) return tile;
  tile.row += number * frame.step;
  tile.rows = clamp(tile.rows - number * frame.step, frame.step);
  tile.stage = number % MS_TALL_BAYS * MS_STAGE_BYTES;
  return tile;
}

// The first panel has arrived. `turn` counts those that the block has awaited.
MS_DEVICE OpenTotal total_tall_tile(const ms_job &job, ms_context &context, const Tile &tile,
                                    ms_u64 *arrival, unsigned &turn) {
  Walkers walkers = {};
  int position = position_of(job.frame, tile, 0);
  Tile panel = panel_of(job.frame, tile, 0);
  Lane lane(job, context, panel, 0, threadIdx.x);
  PackCursors cursors = lane.start_cursors();
  if (lane.rows) lane.take_rows<true, 1>(walkers, cursors, -position, 0, tile.band == 0, false);
  MS_EACH_COLUMN (i) walkers.column[i].has_run = true;
#pragma unroll 1
  for (int number = 1, done = 1;; number++, done = 0) {
    Tile next = panel_of(job.frame, tile, number);
    if (next.rows) request_panel(job, next, arrival);
    if (lane.rows) lane.take_batches<true>(walkers, cursors, -position, done, panel.rows);
    if (!next.rows) break;
    if (LOADS_IN_BULK) bulk_fence();
    await_panel(job, next, arrival, turn++);
    panel = next, position += job.frame.step;
    cursors = lane.start_cursors();
  }
  if (lane.rows && job.frame.bands == 1) lane.end_sequences(walkers, 0);
  return OpenTotal::of(walkers);
}

} // namespace ms
