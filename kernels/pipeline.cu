// A scan of panels by one block on each multiprocessor, whose warps each keep to one job. Movers
// store and load panels, joiners look back, and the first MS_THREADS do nothing but walk. They
// total one panel and then write the one before, so that all three are busy at once.

namespace ms {

// What goes with one of the panels in shared memory.
struct Bay {
  Gate loaded, planned, written;
  Tile tile; // with no rows, once there are no more
  unsigned number;
  Errands errands;
};

struct Pipeline {
  Bay bays[MS_BAYS];
  Gate totalled, joined, drained;
  NoteBoard<MS_THREADS> notes; // each run's total, until joiners put the result above it there

  MS_DEVICE void prepare() {
    for (Bay &bay : bays) {
      bay.loaded.prepare(MS_MOVERS);
      bay.planned.prepare(MS_MOVERS);
      bay.written.prepare(MS_THREADS);
    }
    totalled.prepare(MS_THREADS);
    joined.prepare(MS_JOINERS);
    drained.prepare(MS_MOVERS);
  }

  MS_DEVICE Bay &bay(unsigned turn) { return bays[turn % MS_BAYS]; }
  static MS_DEVICE unsigned lap(unsigned turn) { return turn / MS_BAYS; }
};
static_assert(MS_BAYS * MS_STAGE_BYTES + sizeof(Pipeline) <= MS_SHARED_BYTES,
              "the plan reserves it");

// ---- Movers ----

// Loads the panel that was drawn, once the last has left its bay. Returns whether there was one.
MS_DEVICE bool fill_bay(const ms_job &job, Pipeline &pipeline, unsigned turn, unsigned drawn) {
  const ms_frame &frame = job.frame;
  Bay &bay = pipeline.bay(turn);
  if (mover() == MS_MOVERS - 1) bay.number = drawn;
  bulk_await_stores<0>();
  pipeline.drained.pass();
  pipeline.drained.await(turn);
  unsigned number = bay.number;
  Tile tile = {};
  if (number < frame.tiles) {
    tile = tile_of(frame, number);
    tile.stage = turn % MS_BAYS * MS_STAGE_BYTES;
    request_panel(job, tile, &bay.loaded.word);
  }
  if (mover() == 0) bay.tile = tile;
  bay.loaded.pass();
  if (!tile.rows) return false;
  prefetch_after(job, number);
  if (mover() < 32) plan_errands(frame, tile, bay.errands);
  if (frame.receipts) await_receipts(frame, tile, number);
  bay.planned.pass();
  return true;
}

// Neighbouring panels wait for each other, so they should go to different blocks. Hence a block's
// first few are drawn only as each arrives.
MS_DEVICE void move_panels(const ms_job &job, Pipeline &pipeline) {
  unsigned end = ~0u; // the turn that found no panel
#pragma unroll 1
  for (unsigned turn = 0; turn < MS_BAYS || turn - MS_BAYS < end; turn++) {
    Bay &bay = pipeline.bay(turn);
    bool storing = turn >= MS_BAYS, loading = turn < end;
    if (storing)
      bay.written.await(Pipeline::lap(turn) - 1);
    else if (turn && loading)
      pipeline.bay(turn - 1).loaded.await(0);
    unsigned drawn = loading && mover() == MS_MOVERS - 1 ? draw_tile(job.frame, turn) : 0;
    if (storing) send_panel(job, Tile(bay.tile));
    if (loading && !fill_bay(job, pipeline, turn, drawn)) end = turn;
  }
  bulk_await_stores<0>();
}

// ---- Joiners ----

// One pack of a panel, whose runs have their notes `lanes` apart.
struct PackJoin {
  ms_context &context;
  NoteBoard<MS_THREADS> &notes;
  const Errands &errands;
  int pack, lanes, end;

  MS_DEVICE Note total_runs() const {
    OpenTotal total = OpenTotal::of(notes.get(pack));
#pragma unroll 1
    for (int place = pack + lanes; place < end; place += lanes)
      total.append(context, notes.get(place));
    return Note::of(total.closed());
  }

  // Returns whether anything lies `above`. A group's total is posted before the second list is
  // awaited, or else each group would wait for the one before.
  MS_DEVICE bool look_back(const Note &own, Note &above) const {
    bool any = false;
    if (errands.posts_own) errands.total.post(pack, own);
#pragma unroll 1
    for (int list = 0; list < 2; list++) {
      if (auto [first, count] = errands.lists[list]; count) {
        OpenTotal part = OpenTotal::of(await_list(context, errands.entries + first, count, pack));
        if (any) part.append(context, above);
        above = Note::of(part.closed());
        any = true;
      }
      if (!(list ? errands.posts_prefix : errands.posts_group)) continue;
      OpenTotal total = OpenTotal::of(own);
      if (any) total.prepend(context, above);
      (list ? errands.prefix : errands.total).post(pack, total.closed());
    }
    return any;
  }

  // A sequence's first run needs nothing.
  MS_DEVICE void start_runs(bool any, const Note &above) const {
    OpenTotal total = OpenTotal::of(any ? above : notes.get(pack));
#pragma unroll 1
    for (int place = any ? pack : pack + lanes; place < end; place += lanes) {
      Note run = notes.get(place);
      notes.put(place, Note::of(total.closed()));
      if (place + lanes < end) total.append(context, run);
    }
  }

  MS_DEVICE void join() const {
    Note above = {};
    bool any = look_back(total_runs(), above);
    start_runs(any, above);
  }
};

// The last warp has no packs, since a receipt takes long to leave. Movers cannot do it: they may
// be waiting for one of their own block's.
MS_DEVICE void join_panels(const ms_job &job, ms_context &context, Pipeline &pipeline) {
  const ms_frame &frame = job.frame;
  int pack = threadIdx.x - MS_THREADS;
#pragma unroll 1
  for (unsigned turn = 0;; turn++) {
    Bay &bay = pipeline.bay(turn);
    pipeline.totalled.await(turn);
    if (!bay.tile.rows) break;
    bay.planned.await(Pipeline::lap(turn));
    unsigned number = bay.number;
    int runs = small_quotient(bay.tile.rows - 1, frame.run) + 1, lanes = frame.lanes;
    if (first_column_of(pack) < bay.tile.columns)
      PackJoin{context, pipeline.notes, bay.errands, pack, lanes, runs * lanes}.join();
    pipeline.joined.pass();
    if (!frame.receipts || pack < MS_JOINERS - 32) continue;
    pipeline.joined.await(turn);
    if (lane() == 0) leave_receipt(frame, number);
  }
}

// ---- Walkers ----

struct Walk {
  const ms_job &job;
  ms_context &context;
  const int run = small_quotient(thread_number(), job.frame.lanes);
  const int pack = thread_number() - run * job.frame.lanes;

  MS_DEVICE Note total(Tile tile) const {
    Lane lane(job, context, tile, run, pack);
    if (MS_RAGGED && MS_GAPPED && lane.rows && tile.columns < (pack + 1) * MS_WIDTH)
      complete_panel(job, tile, lane.row, lane.row + lane.rows, 1);
    Walkers walkers = lane.fresh_walkers();
    lane.walk<false>(walkers);
    return Note::of(OpenTotal::of(walkers).closed());
  }

  MS_DEVICE void write(Tile tile, const Note &above) const {
    Lane lane(job, context, tile, run, pack);
    if (!lane.rows) return;
    Walkers walkers = lane.fresh_walkers();
    walkers.resume(OpenTotal::of(above).row);
    lane.walk<true>(walkers);
  }
};

MS_DEVICE void walk_panels(const ms_job &job, ms_context &context, Pipeline &pipeline) {
  Walk walk = {job, context};
#pragma unroll 1
  for (unsigned turn = 0, more = true; more; turn++) {
    Bay &next = pipeline.bay(turn), &last = pipeline.bay(turn - 1);
    next.loaded.await(Pipeline::lap(turn));
    more = next.tile.rows;
    Note total = walk.total(next.tile);
    if (turn) pipeline.joined.await(turn - 1);
    Note above = pipeline.notes.get(thread_number());
    pipeline.notes.put(thread_number(), total);
    pipeline.totalled.pass();
    if (!turn) continue;
    walk.write(last.tile, above);
    bulk_fence();
    last.written.pass();
  }
}

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS + MS_JOINERS + MS_MOVERS, 1)
    ms_kernel(const __grid_constant__ ms_job job) {
  using namespace ms;
  ms_context context = ms_start_kernel(&job);
  Pipeline &pipeline = *(Pipeline *)(shared_memory() + MS_BAYS * MS_STAGE_BYTES);
  if (threadIdx.x == 0) pipeline.prepare();
  __syncthreads();
  if (threadIdx.x < MS_THREADS)
    walk_panels(job, context, pipeline);
  else if (threadIdx.x < MS_THREADS + MS_JOINERS)
    join_panels(job, context, pipeline);
  else
    move_panels(job, pipeline);
  ms_report_fault(&job, &context);
}
