// A tile of a reduction by segment, in one walk.
//
// Where a segment starts, a lane marks the row, and leaves there the total of the segment before.
// Only its first such total lacks the rows above its run, which are added after looking back.

#if MS_COUNTS_SEGMENTS
namespace ms {

struct Segments : Sieve {
  static_assert(TURNS == 1, "a lane's rows are its run");
  static constexpr int SIZE = sizeof(ms_accumulator), REST = SIZE - MS_HOSTED_BYTES;
  static constexpr int UNIT = WIDEST_UNIT<SIZE | REST>, UNITS = SIZE / UNIT;

  const Share &share = scan.share;
  const int first = lane() * MS_RUN;
  unsigned marks = 0;

  // A total starts where an input lies, since a lane overwrites only what it has read. The rest of
  // it has a stage before the marks.
  MS_DEVICE Word<UNIT> *part_of_total(int down, int part) const {
    int byte = part * UNIT - MS_HOSTED_BYTES;
    byte += byte < 0 ? operand::y0::STAGE + (row + down + 1) * MS_HOSTED_BYTES
                     : MARKS + (row + down - ROWS) * REST;
    return (Word<UNIT> *)(shared_memory() + byte);
  }

  MS_DEVICE void put_total(int down, const ms_accumulator &total) const {
    MS_EACH_PART(i, UNITS, UNITS, {
      Word<UNIT> word;
      memcpy(&word, (const char *)&total + i * UNIT, UNIT);
      *part_of_total(down, i) = word;
    });
  }

  MS_DEVICE void get_total(int down, ms_accumulator &total) const {
    MS_EACH_PART(i, UNITS, UNITS, {
      Word<UNIT> word = *part_of_total(down, i);
      memcpy((char *)&total + i * UNIT, &word, UNIT);
    });
  }

  template <int COUNT> MS_DEVICE void take_pack(ms_walker &walker, int down, bool opens) {
    Packs<COUNT> packs = load<COUNT>(first + down);
    unsigned starts = 0;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
      ms_place at = {tile.row + share.row + down + i, 0, opens && !i};
      ms_marks own = packs.template marks<ms_marks>(i);
      if (at.first || ms_segment_starts(&walker.previous, &own)) {
        starts |= 1u << i;
        put_total(first + down + i, walker.run);
      }
      ms_walk(&scan.context, &job, &walker, packs.inputs(i), own, at, false);
    }
    marks |= starts << down;
  }

  MS_DEVICE void walk(ms_walker &walker) {
    if (MS_PLAIN_UNROLL && scan.plain) {
#pragma unroll 1
      for (int down = 0; down < MS_RUN; down += MS_PACK) take_pack<MS_PACK>(walker, down, false);
    } else {
#pragma unroll 1
      for (int down = 0; down < share.rows; down++)
        take_pack<1>(walker, down, tile.row + share.row + down == 0);
    }
    noted[0][lane()] = marks;
    walker.segments = __popc(marks);
    walker.restarted = marks != 0;
  }

  MS_DEVICE void complete_first_total(ms_walker above) const {
    int down = __ffs(marks) - 1;
    ms_accumulator total;
    get_total(first + down, total);
    if (down > 0) ms_walker_add(&scan.context, &above, &total);
    put_total(first + down, ms_walker_result(&scan.context, &above));
  }

  // The first of all segments has none before it.
  MS_DEVICE void store_results(ms_i64 slot) const {
    using Output = operand::y0;
#pragma unroll 1
    for (int i = lane() - (unsigned)slot % 32, count = placed(slot); i < count; i += 32) {
      if (i < (slot < 0)) continue;
      ms_accumulator total;
      get_total(kept[i], total);
      store_words<Output::UNIT>(Output::address(job, slot + i, 0),
                                ms_after(&scan.context, total, {}).y0);
    }
  }

  MS_DEVICE void end_last_segment(ms_walker above, ms_walker own) const {
    own.segments += above.segments;
    if (!marks) {
      ms_walker_add(&scan.context, &above, &own.run);
      own.run = ms_walker_result(&scan.context, &above);
    }
    ms_end_sequence(&scan.context, &job, &own, {}, {job.frame.rows - 1, 0});
  }

  MS_DEVICE void sift(Walkers walkers) {
    walk(walkers.column[0]);
    ms_walker above = look_back(scan.join_runs(walkers)).column[0];
    if (marks) complete_first_total(above);
    if (share.rows && tile.row + share.row + share.rows == job.frame.rows)
      end_last_segment(above, walkers.column[0]);
    ms_i64 slot = __shfl_sync(WHOLE_WARP, above.segments, 0);
    __syncwarp();
    store_results(slot - 1);
#if MS_HAS_SEGMENT_KEYS
    copy<operand::keys, operand::segment_keys>(slot);
#endif
    if (LOADS_IN_BULK) bulk_fence();
  }
};

} // namespace ms
#endif
