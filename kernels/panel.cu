// Scan and reduce along an outer axis in one pass: load a panel, total its runs, look back, walk it
// again, store it.

namespace ms {

// What a block's threads tell each other: first each run's totals, then each list's.
struct PanelNotes : NoteBoard<MS_THREADS * MS_NOTES> {
  Errands errands;
  ms_u64 arrival;
  unsigned number;
};
constexpr int BAYS_BYTES = (MS_TALL ? MS_TALL_BAYS : 1) * MS_STAGE_BYTES;
static_assert(BAYS_BYTES + sizeof(PanelNotes) <= MS_SHARED_BYTES, "the plan reserves them");

struct PanelScan {
  const ms_job &job;
  ms_context &context;
  const Tile &tile;
  PanelNotes &notes;
  const int lanes, run, pack;
  const Lane lane;

  MS_DEVICE PanelScan(const ms_job &job, ms_context &context, const Tile &tile, PanelNotes &notes)
      : job(job), context(context), tile(tile), notes(notes), lanes(job.frame.lanes),
        run(small_quotient(thread_number(), lanes)), pack(thread_number() - run * lanes),
        lane(job, context, tile, run, pack) {}

  MS_DEVICE int runs() const {
    return MS_TALL ? 1 : small_quotient(tile.rows - 1, job.frame.run) + 1;
  }

  // Without groups, the first list is always empty, and needs no room.
  MS_DEVICE int note_of(int list, int pack) const {
    return (job.frame.lists - 1 - list) * lanes + pack;
  }

  // Notes for each run the join of its total and all above it, in a fixed tree.
  MS_DEVICE void join_runs(OpenTotal total) const {
    int count = runs(), reach = MS_BATCHED ? job.frame.reach : count;
#pragma unroll 1
    for (int distance = 1;; distance *= 2) {
      Total closed = total.closed();
      if (distance >= reach && run == count - 1 && lane.rows && job.frame.scratch &&
          notes.errands.posts_own)
        notes.errands.total.post(pack, closed);
      notes.put(thread_number(), Note::of(closed));
      __syncthreads();
      if (distance >= reach) break;
      if (lane.rows && run >= distance)
        total.prepend(context, notes.get(thread_number() - distance * lanes));
      __syncthreads();
    }
  }

  // Teams of whole warps take the lists at once. Unless staggered, the first team is the first run,
  // whose `above` is the panel's total. It posts a group's total without waiting for the other
  // lists, or else each group would wait for the one before.
  MS_DEVICE void look_back(const Note &above) const {
    unsigned team_size = (lanes + 31u) / 32 * 32, team = small_quotient(threadIdx.x, team_size);
    unsigned member = threadIdx.x - team * team_size;
    bool lone = 2 * team_size > MS_THREADS; // and so takes all the lists in turn
    int end = lone && team == 0 ? job.frame.lists : ms_min_u32(team + !lone, job.frame.lists);
    if (first_column_of(member) >= tile.columns) end = 0;
    const Errands &errands = notes.errands;
    Note own = MS_STAGGERED && team == 0 && end ? notes.get((runs() - 1) * lanes + member) : above;
    __syncthreads();
#pragma unroll 1
    for (int list = team; list < end; list++) {
      auto [first, count] = errands.lists[list];
      Note part = own;
      if (count) {
        part = await_list(context, errands.entries + first, count, member);
        notes.put(note_of(list, member), part);
      }
      if (list || !errands.posts_group) continue;
      OpenTotal group = OpenTotal::of(part);
      if (count) group.append(context, own);
      errands.total.post(member, group.closed());
    }
    __syncthreads();
  }

  // A bit for each that is not empty.
  MS_DEVICE int awaited_lists() const {
    int lists = 0;
#pragma unroll
    for (int list = 0; list < MS_MOST_LISTS; list++)
      lists |= (job.frame.scratch && notes.errands.lists[list].count) << list;
    return lists;
  }

  // Joins some lists, from the nearest, to what lies `below` them if that is `wanted`.
  MS_DEVICE OpenTotal join_lists(int lists, const Note &below, bool wanted) const {
    auto next = [&] {
      int list = __ffs(lists) - 1;
      lists &= lists - 1;
      return notes.get(note_of(list, pack));
    };
    OpenTotal total = OpenTotal::of(wanted || !lists ? below : next());
#pragma unroll 1
    while (lists) total.prepend(context, next());
    return total;
  }

  // Gives the result at the row above the run. The first run has no runs `above` it, and gives the
  // panel's total instead, from which it may first make the prefix. That is a pass of one loop, so
  // that the joins are compiled once.
  MS_DEVICE OpenTotal result_above(const Note &above) const {
    int lists = awaited_lists();
    bool posting = job.frame.scratch && run == 0 && notes.errands.posts_prefix;
#pragma unroll 1
    for (;; posting = false) {
      OpenTotal total = join_lists(lists, above, posting || run > 0);
      if (!posting) return total;
      notes.errands.prefix.post(pack, total.closed());
    }
  }

  // Unless every run holds whole sequences.
  MS_DEVICE bool joins_runs() const { return !MS_BATCHED || job.frame.reach; }

  MS_DEVICE Note note_above() const {
    return notes.get(run > 0 ? thread_number() - lanes : (runs() - 1) * lanes + pack);
  }

  template <bool WRITING> MS_DEVICE OpenTotal total_run(Walkers walkers) const {
    lane.walk<WRITING>(walkers);
    return OpenTotal::of(walkers);
  }

  MS_DEVICE void scan() const {
    Walkers walkers = lane.fresh_walkers();
    if (joins_runs()) join_runs(total_run<false>(walkers));
    Note above = note_above();
    if (job.frame.scratch) look_back(above);
    if (!lane.rows) return;
    walkers.resume(result_above(above).row);
    lane.walk<true>(walkers);
  }

  MS_DEVICE void reduce(unsigned &turn) const {
    OpenTotal own =
        MS_TALL ? total_tall_tile(job, context, tile, &notes.arrival, turn) : total_run<true>({});
    if (MS_TALL) lane.tail = Note::of(own.closed()); // its sequence can end only where it does
    if (!joins_runs()) return;
    join_runs(own);
    Note above = note_above();
    if (job.frame.scratch) look_back(above);
    int rows = lane.tail_rows();
    if (!rows && (run > 0 || !lane.rows)) return;
    OpenTotal total = result_above(above);
    if (!rows) return;
    total.append(context, lane.tail);
    Walkers walkers = {};
    walkers.resume(total.row);
    lane.end_sequences(walkers, rows - 1);
  }
};

// Until the last panel has left it.
MS_DEVICE void await_stage() {
  if (STORES_IN_BULK) bulk_await_stores<0>();
  __syncthreads();
}

MS_DEVICE void store_panel(const ms_job &job, const Tile &tile) {
  if (LOADS_IN_BULK || STORES_IN_BULK) bulk_fence();
  __syncthreads();
  send_panel(job, tile);
}

// A panel that is one run is walked only once. Either it holds whole sequences, or its block takes
// the whole strip (MS_DESCENDS): each thread then has one pack, and keeps its walkers all the way.
MS_DEVICE void walk_panels(const ms_job &job, ms_context &context, PanelNotes &notes) {
  Walkers walkers = {};
  for (unsigned number = blockIdx.x, turn = 0;; turn++) {
    await_stage();
    Tile tile = tile_of(job.frame, number);
    request_panel(job, tile, &notes.arrival);
    prefetch_after(job, number);
    await_panel(job, tile, &notes.arrival, turn);
#pragma unroll 1
    for (int pack = threadIdx.x; pack * MS_WIDTH < tile.columns; pack += MS_THREADS) {
      if (!MS_DESCENDS) walkers = {};
      Lane(job, context, tile, 0, pack).walk<true>(walkers);
      MS_EACH_COLUMN (i) ms_walker_anchor(&context, &walkers.column[i]);
    }
    store_panel(job, tile);
    if (!MS_DESCENDS || (number += gridDim.x) >= job.frame.tiles) break;
  }
}

MS_DEVICE void scan_panels(const ms_job &job, ms_context &context, PanelNotes &notes) {
  const ms_frame &frame = job.frame;
  unsigned turn = 0;
  do {
    // Later panels wait from the moment that a number is drawn, so that waits until the last store.
    if (threadIdx.x == MS_THREADS - 1) notes.number = draw_tile(frame, turn);
    await_stage();
    unsigned number = notes.number;
    if (number >= frame.tiles) break;
    Tile tile = tile_of(frame, number), first = panel_of(frame, tile, 0);
    request_panel(job, first, &notes.arrival);
    prefetch_after(job, number);
    if (frame.scratch && threadIdx.x < 32) plan_errands(frame, tile, notes.errands);
    if (frame.receipts) await_receipts(frame, tile, number);
    await_panel(job, first, &notes.arrival, turn++);
    if constexpr (ONLY_ENDS_MATTER)
      PanelScan(job, context, tile, notes).reduce(turn);
    else
      PanelScan(job, context, tile, notes).scan();
    store_panel(job, tile);
    if (frame.receipts && threadIdx.x == MS_THREADS / 2) leave_receipt(frame, number);
  } while (frame.scratch);
}

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS, MS_BLOCKS)
    ms_kernel(const __grid_constant__ ms_job job) {
  using namespace ms;
  ms_context context = ms_start_kernel(&job);
  PanelNotes &notes = *(PanelNotes *)(shared_memory() + BAYS_BYTES);
  if (LOADS_IN_BULK && threadIdx.x == 0) bulk_prepare(&notes.arrival);
  if constexpr (MS_ONE_RUN)
    walk_panels(job, context, notes);
  else
    scan_panels(job, context, notes);
  if (STORES_IN_BULK) bulk_await_stores<0>();
  ms_report_fault(&job, &context);
}
