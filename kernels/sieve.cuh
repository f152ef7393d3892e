// How a warp writes results whose number depends on the data.
//
// It takes its rows in turns, a few for each lane, and marks those that give a result. While the
// tile looks back, it lists the marked rows. Its lanes then take those side by side, and fill whole
// sectors.

#if MS_TURN_ROWS
namespace ms {

struct Sieve {
  static constexpr int TURN_ROWS = MS_TURN_ROWS, LANE_ROWS = TURN_ROWS / 32,
                       TURNS = MS_RUN / LANE_ROWS;

  // After the stages come all the warps' marks, and then their lists.
  using Marks = unsigned[TURNS][32];
  using List = ms_u16[TURN_ROWS]; // of rows, counted from the warp's first
  static constexpr int LISTS = MS_STAGE_BYTES - MS_ROW_WARPS * sizeof(List);
  static constexpr int MARKS = LISTS - MS_ROW_WARPS * sizeof(Marks);

  const TileScan &scan;
  const ms_job &job = scan.job;
  const Tile &tile = scan.tile;
  const int warp = scan.share.row_warp, row = warp * 32 * MS_RUN;
  const int rows = clamp(tile.rows - row, 32 * MS_RUN);
  Marks &noted = ((Marks *)(shared_memory() + MARKS))[warp];
  List &kept = ((List *)(shared_memory() + LISTS))[warp];
  int turns_listed = 0, listed = 0;

  static MS_DEVICE int sum_up_to_lane(int count) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) add_from_earlier_lane(count, distance);
    return count;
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

  template <int COUNT> MS_DEVICE Packs<COUNT> load(int down) const {
    Packs<COUNT> packs;
    load_packs(job, tile, {0, 0, 0, 0, 0, tile.rows, 1}, row + down, packs);
    return packs;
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

  // How many of the listed rows have a place, if the first takes this slot.
  MS_DEVICE int placed(ms_i64 slot) const {
    return (int)ms_least(listed, job.frame.capacity - ms_least(slot, job.frame.capacity));
  }

  // Each of the warp's stores starts at a multiple of its length, so that it fills its sectors.
  template <class Input, class Output> MS_DEVICE void copy(ms_i64 slot) const {
    constexpr int UNIT = IS<Input, MS_STAGED> ? Output::UNIT : alignof(typename Input::Element);
    constexpr int BATCH = UNIT < 16 ? 4 : 2;
    Word<UNIT> *out = (Word<UNIT> *)Output::address(job, slot, 0);
    int units = placed(slot) * (Input::SIZE / UNIT);
    int unit = lane() - (unsigned)(ms_u64)out / UNIT % 32;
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

  // Once the warp's marks and total are noted. Gives each lane the result at the row above its run.
  MS_DEVICE Walkers look_back(const Total &above_in_warp) {
    sync_rows();
    scan.look_back(scan.board(), [&] { list_turns(); });
    sync_rows();
    Walkers walkers = {};
    scan.resume(walkers, scan.board(), above_in_warp);
    return walkers;
  }
};

} // namespace ms
#endif
