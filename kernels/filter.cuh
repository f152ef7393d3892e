// A filter's tile: mark the rows to keep, look back for how many were kept above, and copy them.

#if MS_FILTERS
namespace ms {

struct Filter : Sieve {
  template <int COUNT> MS_DEVICE void mark_pack(int first, int down, unsigned &marks) const {
    Packs<COUNT> packs = load<COUNT>(first + down);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      mark_if(ms_keep(&scan.context, packs.inputs(i)), marks, 1u << down + i);
  }

  // Also notes how many rows the warp keeps, as its total.
  MS_DEVICE void mark() const {
    __syncwarp(); // lanes read rows that their neighbours may have shifted
    int count = 0;
#pragma unroll 1
    for (int turn = 0; turn * TURN_ROWS < rows; turn++) {
      int first = turn * TURN_ROWS + lane() * LANE_ROWS;
      unsigned marks = 0;
      if (!MS_PLAIN_UNROLL || first + LANE_ROWS > rows) {
#pragma unroll 1
        for (int down = 0; down < clamp(rows - first, LANE_ROWS); down++)
          mark_pack<1>(first, down, marks);
      } else {
#pragma unroll
        for (int down = 0; down < LANE_ROWS; down += MS_PACK)
          mark_pack<MS_PACK>(first, down, marks);
      }
      noted[turn][lane()] = marks;
      count += __popc(marks);
    }
    count = sum_up_to_lane(count);
    if (lane() == 31) scan.notes.warps[warp] = {{{count}}};
  }

  MS_DEVICE void sift() {
    mark();
    ms_i64 slot = __shfl_sync(WHOLE_WARP, look_back({}).column[0].run, 0);
#pragma unroll 1
    for (; listed; list_turns()) {
      __syncwarp();
#define MS_COPY_KEPT(input, output) copy<operand::input, operand::output>(slot);
      MS_PAIRS(MS_COPY_KEPT)
      slot += listed;
      __syncwarp();
    }
    if (lane() == 0 && rows && tile.row + row + rows == job.frame.rows)
      MS_STORE(&job, tally, 0, 0, slot);
  }
};

} // namespace ms
#endif
