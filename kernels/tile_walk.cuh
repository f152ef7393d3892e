// A thread's walk down its run of a tile in shared memory, a pack of rows at a time.

namespace ms {

// A reduction's tests are so long that it makes them only in those parts of a pack that need them.
constexpr int TESTED_PACK = ONLY_ENDS_MATTER && MS_PACK > 4 ? 4 : MS_PACK;

// Unless a total is large, testing each row for a start costs as much as the rest.
constexpr bool SKIPS_TESTS = ONLY_ENDS_MATTER || sizeof(Row) <= 16;

// The registers that a pack's results take at an edge, where tests keep them apart.
constexpr int EDGE_REGISTERS =
    MS_PACK * sizeof(Row) / (alignof(ms_accumulator) < 4 ? alignof(ms_accumulator) : 4);

// A lone sequence has only two warps that are not plain, so their code is better short than fast.
constexpr bool FEW_EDGES = MS_PLAIN_UNROLL && !MS_BATCHED && !MS_INTERLEAVED && !MS_HAS_COLUMNS;
constexpr int EDGE_PACK = FEW_EDGES || EDGE_REGISTERS > 32 ? (MS_PACK + 3) / 4 : TESTED_PACK;

#define MS_IS_BY_POSITION(name) || BY_POSITION<operand::name>
constexpr bool COUNTS_POSITIONS = false MS_READ_OPERANDS(MS_IS_BY_POSITION);

struct TileWalk {
  const ms_job &job;
  ms_context &context;
  const Tile tile;
  const Share share;
  int until; // rows from the run's first to the next start, or just over a run
  // The warp's rows and columns are all real and, in a call on one sequence, at neither end of it.
  bool plain;
  // A reduction is walked only once. This is the total of a run's rows up to the end of a sequence
  // that started above it.
  mutable Row tail = {};

  MS_DEVICE TileWalk(const ms_job &job, ms_context &context, const Tile &tile)
      : job(job), context(context), tile(tile), share(share_of(tile)) {
    ms_i64 position = position_of(job.frame, tile, share.row);
    until = position ? (int)ms_least(job.frame.length.value - position, MS_RUN + 1) : 0;
    plain = __all_sync(WHOLE_WARP, tile.rows - share.row >= MS_RUN &&
                                       tile.columns - share.column >= MS_WIDTH &&
                                       (MS_BATCHED || until > MS_RUN));
  }

  MS_DEVICE Walkers fresh_walkers() const {
    Walkers walkers = {};
    MS_EACH_COLUMN (i)
      if (MS_SEGMENTED && share.rows && i < share.columns)
        walkers.column[i] =
            ms_walker_at(&job, tile.row + share.row, tile.column + share.column + i);
    return walkers;
  }

  // Under one test, the columns share the work of finding their row of results.
  template <bool PLAIN> MS_DEVICE void end_in_run(const Walkers &walkers, int row) const {
    if (!walkers.column[0].restarted) {
      MS_EACH_COLUMN (i) tail.value[i] = walkers.column[i].run;
      return;
    }
    MS_EACH_COLUMN (i) {
      if (!PLAIN && i && i >= share.columns) return;
      ms_end_sequence(&context, &job, &walkers.column[i], {},
                      {tile.row + share.row + row, tile.column + share.column + i});
    }
  }

  MS_DEVICE void end_from_above(Walkers &walkers) const {
    if (until <= 0 || until > share.rows) return;
    MS_EACH_COLUMN (i) {
      if (i >= share.columns) return;
      const ms_running &added = tail.value[i];
      ms_walker_add(&context, &walkers.column[i], &added);
      ms_end_sequence(&context, &job, &walkers.column[i], {},
                      {tile.row + share.row + until - 1, tile.column + share.column + i});
    }
  }

  template <bool WRITING, bool PLAIN, int PACK = PLAIN ? MS_PACK : EDGE_PACK>
  MS_DEVICE void walk_pack(Walkers &walkers, int row, unsigned starts, int &position) const {
    Packs<PACK * MS_WIDTH> packs;
    load_packs(job, tile, share, row, packs);
#pragma unroll
    for (int down = 0; down < PACK; down++) {
      if constexpr (COUNTS_POSITIONS) position = starts >> down & 1 ? 0 : position + 1;
      MS_EACH_COLUMN (across) {
        // Only a pack's later rows can be past the end; the loop over packs stops in time.
        bool real = (!down || row + down < share.rows) && (!across || across < share.columns);
        ms_place at = {tile.row + share.row + row + down, tile.column + share.column + across,
                       (starts >> down & 1) != 0, (starts >> down & 2) != 0};
        if (int i = down * MS_WIDTH + across; PLAIN || real) {
#define MS_READ_BY_POSITION(name)                                                                  \
  if constexpr (BY_POSITION<operand::name>)                                                        \
    packs.name.item[i] = read_unstaged<operand::name>(job, at.row, position, at.column);
          MS_READ_OPERANDS(MS_READ_BY_POSITION)
          packs.set_outputs(i, ms_walk(&context, &job, &walkers.column[across], packs.inputs(i),
                                       packs.template marks<ms_marks>(i), at, WRITING));
        }
      }
      if (ONLY_ENDS_MATTER && starts >> down & 2 && (PLAIN || !down || row + down < share.rows))
        end_in_run<PLAIN>(walkers, row + down);
    }
    if (WRITING) store_packs(job, tile, share, row, packs);
  }

  template <bool WRITING>
  MS_DEVICE void walk_tested_pack(Walkers &walkers, int row, unsigned starts, int &position) const {
    if constexpr (TESTED_PACK == MS_PACK) {
      walk_pack<WRITING, true>(walkers, row, starts, position);
    } else {
#pragma unroll 1
      for (int end = row + MS_PACK; row < end; row += TESTED_PACK, starts >>= TESTED_PACK)
        if (__any_sync(WHOLE_WARP, starts % (2 << TESTED_PACK)))
          walk_pack<WRITING, true, TESTED_PACK>(walkers, row, starts, position);
        else
          walk_pack<WRITING, true, TESTED_PACK>(walkers, row, 0, position);
    }
  }

#if MS_BATCHED
  // Packs in which no lane starts or ends a sequence have a loop of their own.
  template <bool WRITING>
  MS_DEVICE void walk_between_starts(Walkers &walkers, int &position) const {
    Course<MS_PACK> course(until, job.frame.length.value);
#pragma unroll 1
    for (int row = 0; row < MS_RUN; row += MS_PACK) {
      int end = ms_min_u32(row + course.skip_clear_packs(), MS_RUN);
#pragma unroll 1
      for (; row < end; row += MS_PACK) walk_pack<WRITING, true>(walkers, row, 0, position);
      if (row < MS_RUN) walk_tested_pack<WRITING>(walkers, row, course.take_starts(), position);
    }
  }
#endif

  template <bool WRITING> MS_DEVICE void walk_plainly(Walkers &walkers, int &position) const {
#if MS_BATCHED
    if constexpr (SKIPS_TESTS) return walk_between_starts<WRITING>(walkers, position);
#endif
    // In a loop, each pack would choose between starting a total and adding to it, byte by byte.
    constexpr int UNROLL = !WRITING && MS_TOTALS_IN_WORDS ? MS_RUN / MS_PACK
                           : MS_PLAIN_UNROLL              ? MS_PLAIN_UNROLL
                                                          : 1;
    Course<MS_PACK> course(until, job.frame.length.value);
#pragma unroll(UNROLL)
    for (int row = 0; row < MS_RUN; row += MS_PACK)
      walk_pack<WRITING, true>(walkers, row, MS_BATCHED ? course.take_starts() : 0, position);
  }

  template <bool WRITING> MS_DEVICE void walk(Walkers &walkers) const {
    int position = COUNTS_POSITIONS ? (int)position_of(job.frame, tile, share.row) - 1 : 0;
    if (MS_PLAIN_UNROLL && plain) {
      walk_plainly<WRITING>(walkers, position);
    } else if (share.columns) {
      Course<EDGE_PACK> course(until, job.frame.length.value);
#pragma unroll 1
      for (int row = 0; row < share.rows; row += EDGE_PACK)
        walk_pack<WRITING, false>(walkers, row, course.take_starts(), position);
    }
  }
};

} // namespace ms
