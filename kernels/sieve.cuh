// A filter's tile: mark the rows to keep, look back for how many were kept above, and copy them.
//
// A warp takes its rows in turns, a few for each lane, and notes a bit for each. It later lists the
// rows that it keeps, and its lanes copy those side by side. So the cost follows what is kept.

#if MS_FILTERS
namespace ms {

struct Sieve {
  static constexpr int TURN_ROWS = MS_ROOM, LANE_ROWS = TURN_ROWS / 32, TURNS = MS_RUN / LANE_ROWS;

  // After the stages come all the warps' marks, and then their lists.
  using Marks = unsigned[TURNS][32];
  using List = ms_u16[TURN_ROWS]; // of rows, counted from the warp's first
  static constexpr int LISTS = MS_STAGE_BYTES - MS_ROW_WARPS * sizeof(List);

  const TileScan &scan;
  const ms_job &job = scan.job;
  const Tile &tile = scan.tile;
  const int warp = scan.share.row_warp, row = warp * 32 * MS_RUN;
  const int rows = clamp(tile.rows - row, 32 * MS_RUN);
  Marks &noted = ((Marks *)(shared_memory() + LISTS))[warp - MS_ROW_WARPS];
  List &kept = ((List *)(shared_memory() + LISTS))[warp];
  int turns_listed = 0, listed = 0;

  static MS_DEVICE int sum_up_to_lane(int count) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
      int earlier = __shfl_up_sync(WHOLE_WARP, count, distance);
      if (lane() >= distance) count += earlier;
    }
    return count;
  }

  template <int COUNT> MS_DEVICE void mark_pack(int first, int down, unsigned &marks) const {
    Packs<COUNT> packs;
    load_packs(job, tile, {0, 0, 0, 0, 0, tile.rows, 1}, row + first + down, packs);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
      if (ms_keep(&scan.context, packs.inputs(i))) marks |= 1u << down + i;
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

  // Lists a lane's rows so that they come just before `end`. Finding a bit costs more than a test.
  MS_DEVICE void list(unsigned marks, int first, ms_u16 *end, bool many) const {
    if (many) {
#pragma unroll
      for (int down = LANE_ROWS - 1; down >= 0; down--)
        if (marks >> down & 1) *--end = first + down;
      return;
    }
#pragma unroll 1
    for (int down; marks; marks ^= 1u << down) *--end = first + (down = 31 - __clz(marks));
  }

  template <class Input, int UNIT> MS_DEVICE Word<UNIT> kept_unit(unsigned unit) const {
    constexpr unsigned UNITS = Input::SIZE / UNIT;
    unsigned down = row + kept[unit / UNITS], part = unit % UNITS * UNIT;
    if constexpr (IS<Input, MS_STAGED>)
      return *(const Word<UNIT> *)(shared_memory() + Input::STAGE + down * Input::SIZE + part);
    const char *address = Input::address(job, tile.row + down, 0);
    if constexpr (IS<Input, MS_POSITION>) return Input::read(address);
    return *(const Word<UNIT> *)(address + part);
  }

  template <class Input, int COUNT, int UNIT>
  MS_DEVICE void copy_units(Word<UNIT> *out, int first) const {
    Word<UNIT> words[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) words[i] = kept_unit<Input, UNIT>(first + 32 * i);
#pragma unroll
    for (int i = 0; i < COUNT; i++) (out + first)[32 * i] = words[i];
  }

  // Each of the warp's stores starts at a multiple of its length, so that it fills its sectors.
  template <class Input, class Output> MS_DEVICE void copy(ms_i64 slot, int count) const {
    constexpr int UNIT = IS<Input, MS_STAGED> ? Output::UNIT : alignof(typename Input::Element);
    constexpr int BATCH = UNIT < 16 ? 4 : 2;
    Word<UNIT> *out = (Word<UNIT> *)Output::address(job, slot, 0);
    int units = count * (Input::SIZE / UNIT), unit = lane() - (unsigned)(ms_u64)out / UNIT % 32;
    if ((unsigned)unit < units) copy_units<Input, 1, UNIT>(out, unit);
    unit += 32;
#pragma unroll 1
    for (int end = units + lane() - 32 * BATCH; unit <= end; unit += 32 * BATCH)
      copy_units<Input, BATCH, UNIT>(out, unit);
#pragma unroll 1
    for (; unit < units; unit += 32) copy_units<Input, 1, UNIT>(out, unit);
  }

  // Lists as many more turns as there is room for.
  MS_DEVICE void list_turns() {
    listed = 0;
#pragma unroll 1
    for (int &turn = turns_listed; turn * TURN_ROWS < rows; turn++) {
      unsigned marks = noted[turn][lane()];
      if (!__any_sync(WHOLE_WARP, marks)) continue;
      int end = sum_up_to_lane(__popc(marks)), count = __shfl_sync(WHOLE_WARP, end, 31);
      if (listed + count > TURN_ROWS) break;
      list(marks, turn * TURN_ROWS + lane() * LANE_ROWS, kept + listed + end,
           count > TURN_ROWS / 6);
      listed += count;
    }
  }

  MS_DEVICE void copy_kept(ms_i64 slot) {
#pragma unroll 1
    for (; listed; list_turns()) {
      __syncwarp();
      int count = (int)ms_least(listed, job.frame.capacity - ms_least(slot, job.frame.capacity));
#define MS_COPY_KEPT(input, output) copy<operand::input, operand::output>(slot, count);
      MS_PAIRS(MS_COPY_KEPT)
      slot += listed;
      __syncwarp();
    }
    if (lane() == 0 && rows && tile.row + row + rows == job.frame.rows)
      MS_STORE(&job, tally, 0, 0, slot);
  }

  MS_DEVICE void sift() {
    mark();
    sync_rows();
    scan.look_back(scan.board(), [&] { list_turns(); });
    sync_rows();
    Walkers walkers = {};
    scan.resume(walkers, scan.board(), {});
    copy_kept(__shfl_sync(WHOLE_WARP, walkers.column[0].run, 0));
  }
};

} // namespace ms
#endif
