// Moving one operand's part of a tile by the bulk copy engine, where it is one piece of memory.
//
// The engine takes only aligned 16-byte chunks, and keeps their order. So a view that starts
// elsewhere (MS_SHIFTED) or runs backwards (MS_MIRRORED) travels as it lies in memory, and is put
// straight in shared memory. If all that shares its stage runs backwards, it stays so instead
// (MS_BACKWARDS). Every thread of the block calls each function, unless it says not.

namespace ms {

template <int SIZE> MS_DEVICE Chunk reversed(Chunk chunk) {
  if (SIZE == 8) return {chunk.z, chunk.w, chunk.x, chunk.y};
  auto turn = [](unsigned word) {
    return SIZE == 4 ? word : __byte_perm(word, 0, SIZE == 2 ? 0x1032 : 0x0123);
  };
  return {turn(chunk.w), turn(chunk.z), turn(chunk.y), turn(chunk.x)};
}

template <class Operand> struct BulkStage : Unstaged {
  using Layout = Stage<Operand>;
  static constexpr bool SHIFTED = IS<Operand, MS_SHIFTED>, MIRRORED = IS<Operand, MS_MIRRORED>;
  static constexpr bool TURNED = MIRRORED && !IS<Operand, MS_BACKWARDS>;
  static constexpr int CHUNKS = Layout::BYTES / 16;

  char *global, *shared;            // the lowest byte of each
  unsigned skew, bytes, head, body; // the bytes before the first whole chunk, and those in chunks

  MS_DEVICE BulkStage(const ms_job &job, const Tile &tile) : Unstaged(job, tile) {
    bytes = tile.rows * Layout::ROW_BYTES;
    global = Operand::address(job, tile.row + (MIRRORED ? tile.rows - 1 : 0),
                              MIRRORED ? COLUMNS - 1 : 0);
    unsigned start = MIRRORED ? Layout::BYTES - bytes : 0;
    skew = SHIFTED ? ((ms_u64)global - start) % 16 : 0;
    shared = (char *)chunks() + start + skew;
    head = SHIFTED || MIRRORED ? (unsigned)ms_least(-(ms_u64)global % 16, bytes) : 0;
    body = (bytes - head) / 16 * 16;
  }

  static MS_DEVICE Chunk *chunks() { return (Chunk *)(shared_memory() + Operand::STAGE); }

  MS_DEVICE void announce() const {
    if (body) bulk_prefetch(global + head, body);
  }

  MS_DEVICE unsigned requested_bytes() const { return body; }

  // The first thread alone.
  MS_DEVICE void request(ms_u64 *arrival) const {
    if (body) bulk_fetch(shared + head, global + head, body, arrival);
  }

  // The bytes around the whole chunks are moved by a thread each.
  MS_DEVICE void move_edges(char *to, const char *from) const {
    unsigned byte = threadIdx.x < head ? threadIdx.x : threadIdx.x + body;
    if (byte < bytes) to[byte] = from[byte];
  }

  MS_DEVICE void load() const { move_edges(shared, global); }

  // Moves everything `skew` bytes down, or back up. Each thread moves a stretch of its own.
  template <bool DOWN> MS_DEVICE void slide() const {
    constexpr int MOST = (CHUNKS + MS_THREADS - 1) / MS_THREADS;
    if (!skew) return;
    int first = threadIdx.x * MOST,
        count = CHUNKS % MS_THREADS ? clamp(CHUNKS - first, MOST) : MOST;
    Chunk *own = chunks() + first;
    Chunk carried = {};
    if (count && (DOWN || first)) carried = own[DOWN ? count : -1];
    __syncthreads();
#pragma unroll 4
    for (int turn = 0; turn < count; turn++) {
      Chunk &place = own[DOWN ? count - 1 - turn : turn], chunk = place;
      place = DOWN ? straddle(chunk, carried, skew) : straddle(carried, chunk, 16 - skew);
      carried = chunk;
    }
    if (!DOWN && count && first + count == CHUNKS) own[count] = straddle(carried, {}, 16 - skew);
    // Otherwise a thread's stretch is its run.
    if (DOWN && (Layout::RUN_BYTES % 16 || IS<Operand, MS_BACKWARDS>)) __syncthreads();
  }

  MS_DEVICE void mirror() const {
    __syncthreads();
#pragma unroll 2
    for (int i = threadIdx.x; i < CHUNKS / 2; i += MS_THREADS) {
      Chunk low = chunks()[i], high = chunks()[CHUNKS - 1 - i];
      chunks()[i] = reversed<Layout::SIZE>(high);
      chunks()[CHUNKS - 1 - i] = reversed<Layout::SIZE>(low);
    }
    __syncthreads();
  }

  MS_DEVICE void after_arrival() const {
    if constexpr (SHIFTED) slide<true>();
    if constexpr (TURNED) mirror();
  }

  MS_DEVICE void before_departure() const {
    if constexpr (TURNED)
      mirror();
    else if constexpr (SHIFTED)
      __syncthreads();
    if constexpr (SHIFTED) slide<false>();
  }

  // A multiprocessor's requests to memory share one queue. A whole tile of stores in it would hold
  // up its other blocks' loads and posts, for which later tiles everywhere wait. So few are queued.
  MS_DEVICE void store() const {
    move_edges(global, shared);
    if (threadIdx.x != 0) return;
#pragma unroll 1
    for (unsigned done = 0; done < body; done += MS_BATCH_BYTES) {
      bulk_store(global + head + done, shared + head + done,
                 (unsigned)ms_least(body - done, MS_BATCH_BYTES));
      bulk_await_stores<MS_PENDING_BATCHES>();
    }
  }
};

} // namespace ms
