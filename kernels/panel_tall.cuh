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
#pragma unroll 1
  for (int number = 0;; number++) {
    Tile panel = panel_of(job.frame, tile, number), next = panel_of(job.frame, tile, number + 1);
    if (next.rows) request_panel(job, next, arrival);
    Lane(job, context, panel, 0, threadIdx.x).walk<true>(walkers);
    if (!next.rows) return OpenTotal::of(walkers);
    if (LOADS_IN_BULK) bulk_fence();
    await_panel(job, next, arrival, turn++);
  }
}

} // namespace ms
