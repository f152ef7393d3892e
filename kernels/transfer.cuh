// A whole tile's way through shared memory. Every thread of the block calls each function.

namespace ms {

template <class Operand, int = (Operand::FLAGS & (MS_STAGED | MS_BULK | MS_SHIFTED))>
struct MoverOf {
  using Type = BulkStage<Operand>;
};
template <class Operand> struct MoverOf<Operand, 0> { using Type = Unstaged; };
template <class Operand> struct MoverOf<Operand, MS_STAGED> { using Type = Stage<Operand>; };
template <class Operand> struct MoverOf<Operand, MS_STAGED | MS_SHIFTED> {
  using Type = SliceStage<Operand>;
};
#define MS_MOVER(name) MoverOf<operand::name>::Type(job, tile)

// The first thread alone calls this, before a barrier that precedes load_tile. `turn` counts the
// tiles that the block has taken before.
MS_DEVICE void request_tile(const ms_job &job, const Tile &tile, ms_u64 *arrival, unsigned turn) {
  if constexpr (LOADS_IN_BULK) {
    if (turn == 0) bulk_prepare(arrival);
    unsigned bytes = 0;
#define MS_COUNT_REQUEST(name) bytes += MS_MOVER(name).requested_bytes();
    MS_READ_OPERANDS(MS_COUNT_REQUEST)
    bulk_expect(arrival, bytes);
#define MS_REQUEST(name) MS_MOVER(name).request(arrival);
    MS_READ_OPERANDS(MS_REQUEST)
  }
}

MS_DEVICE void load_tile(const ms_job &job, const Tile &tile) {
#define MS_LOAD_STAGE(name) MS_MOVER(name).load();
  MS_READ_OPERANDS(MS_LOAD_STAGE)
}

// One thread alone asks L2 for what request_tile will want.
MS_DEVICE void announce_tile(const ms_job &job, const Tile &tile) {
#define MS_ANNOUNCE(name) MS_MOVER(name).announce();
  MS_READ_OPERANDS(MS_ANNOUNCE)
}

// Asks L2 for a later tile, so that memory stays busy while tiles wait for each other.
MS_DEVICE void prefetch_ahead(const ms_job &job, unsigned number) {
  if (!job.frame.ahead || number + job.frame.ahead >= job.frame.tiles) return;
  Tile later = tile_of(job.frame, number + (unsigned)job.frame.ahead);
#define MS_PREFETCH_STAGE(name) Stage<operand::name>(job, later).prefetch();
  MS_READ_OPERANDS(MS_PREFETCH_STAGE)
}

MS_DEVICE void await_tile(const ms_job &job, const Tile &tile, ms_u64 *arrival, unsigned turn) {
  await_fetches();
  if constexpr (LOADS_IN_BULK) bulk_await_fetches(arrival, turn);
  __syncthreads();
#define MS_AFTER_ARRIVAL(name) MS_MOVER(name).after_arrival();
  MS_READ_OPERANDS(MS_AFTER_ARRIVAL)
  if constexpr (LOADS_IN_BULK && MS_EMIT != MS_EMIT_EACH) bulk_fence();
}

MS_DEVICE void store_tile(const ms_job &job, const Tile &tile) {
#define MS_BEFORE_DEPARTURE(name) MS_MOVER(name).before_departure();
  MS_EACH_OUTPUTS(MS_BEFORE_DEPARTURE)
  if constexpr (LOADS_IN_BULK || STORES_IN_BULK) bulk_fence();
  __syncthreads();
#define MS_STORE_STAGE(name) MS_MOVER(name).store();
  MS_EACH_OUTPUTS(MS_STORE_STAGE)
}

// Must follow store_tile, before the block ends or loads again. But a result that has a stage of
// its own may be left there (MS_LINGERS) until the next is written.
MS_DEVICE void await_stores() {
  if (STORES_IN_BULK && threadIdx.x == 0) bulk_await_stores<0>();
}

// ---- A thread's own rows, a pack at a time. `row` counts from the start of its run ----

template <class Operand, int COUNT> MS_DEVICE char *pack_address(const Share &share, int row) {
  using Layout = Stage<Operand>;
  int byte = share.run * (Layout::RUN_BYTES + Operand::PADDING) + row * Layout::ROW_BYTES +
             (Layout::ACROSS > 1 ? share.column * Layout::SIZE : 0);
  if (IS<Operand, MS_BACKWARDS>) byte = Layout::BYTES - COUNT * Layout::SIZE - byte;
  return shared_memory() + Operand::STAGE + byte;
}

// Visits the real elements of a pack that is not staged, with their addresses.
template <class Operand, int COUNT, class Visit>
MS_DEVICE void visit_unstaged(const ms_job &job, const Tile &tile, const Share &share, int row,
                              Visit visit) {
#pragma unroll
  for (int i = 0; i < COUNT; i++) {
    int down = row + i / MS_WIDTH, across = i % MS_WIDTH;
    if (down < share.rows && across < share.columns)
      visit(i, Operand::address(job, tile.row + share.row + down,
                                tile.column + share.column + across));
  }
}

// The walk reads these itself, since it knows positions.
template <class Operand>
constexpr bool BY_POSITION = IS<Operand, MS_PERIODIC> && !IS<Operand, MS_STAGED>;

template <class Operand, int COUNT>
MS_DEVICE void load_level_pack(const char *address, Pack<Operand, COUNT> &pack) {
  Pack<Operand, COUNT / MS_WIDTH> column;
  load_words<WIDEST_UNIT<BYTES_OF<decltype(column)>>>(column, address);
#pragma unroll
  for (int i = 0; i < COUNT; i++) pack.item[i] = column.item[i / MS_WIDTH];
}

template <class Operand, int COUNT>
MS_DEVICE void load_pack(const ms_job &job, const Tile &tile, const Share &share, int row,
                         Pack<Operand, COUNT> &pack) {
  if constexpr (IS<Operand, MS_SWIZZLED>)
    SwizzledRow().load(pack, pack_address<Operand, COUNT>(share, row));
  else if constexpr (IS<Operand, MS_STAGED> && IS<Operand, MS_LEVEL>)
    load_level_pack(pack_address<Operand, COUNT>(share, row), pack);
  else if constexpr (IS<Operand, MS_STAGED>)
    load_words<WIDEST_UNIT<COUNT * Operand::SIZE>>(pack, pack_address<Operand, COUNT>(share, row));
  else if constexpr (!BY_POSITION<Operand>)
    visit_unstaged<Operand, COUNT>(job, tile, share, row, [&](int i, char *address) {
      pack.item[i] = Operand::read(address);
    });
  if constexpr (IS<Operand, MS_BACKWARDS>) pack = reversed(pack);
}

template <class Operand, int COUNT>
MS_DEVICE void store_pack(const ms_job &job, const Tile &tile, const Share &share, int row,
                          Pack<Operand, COUNT> pack) {
  if constexpr (IS<Operand, MS_BACKWARDS>) pack = reversed(pack);
  if constexpr (IS<Operand, MS_SWIZZLED>)
    SwizzledRow().store(pack_address<Operand, COUNT>(share, row), pack);
  else if constexpr (IS<Operand, MS_STAGED>)
    store_words<WIDEST_UNIT<COUNT * Operand::SIZE>>(pack_address<Operand, COUNT>(share, row), pack);
  else
    visit_unstaged<Operand, COUNT>(job, tile, share, row, [&](int i, char *address) {
      *(typename Operand::Element *)address = pack.item[i];
    });
}

template <int COUNT>
MS_DEVICE void load_packs(const ms_job &job, const Tile &tile, const Share &share, int row,
                          Packs<COUNT> &packs) {
#define MS_LOAD_PACK(name) load_pack(job, tile, share, row, packs.name);
  MS_READ_OPERANDS(MS_LOAD_PACK)
}

// An output may share its stage with an input: a thread overwrites only what it has read.
template <int COUNT>
MS_DEVICE void store_packs(const ms_job &job, const Tile &tile, const Share &share, int row,
                           const Packs<COUNT> &packs) {
#define MS_STORE_PACK(name) store_pack(job, tile, share, row, packs.name);
  MS_EACH_OUTPUTS(MS_STORE_PACK)
}

} // namespace ms
