// Loading an operand that is dense for long stretches of rows, with gaps between, as a slice is.
//
// Its stretches are not aligned (MS_SHIFTED), so each chunk of the tile is cut from the two aligned
// chunks that hold it. A stretch is at least a chunk long. Every thread of the block calls `load`.

namespace ms {

template <class Operand> struct SliceStage : Stage<Operand> {
  using Layout = Stage<Operand>;
  using Layout::flat_bytes, Layout::global, Layout::job, Layout::Layout, Layout::shared,
      Layout::stretches, Layout::tile;
  static constexpr int ROW_BYTES = Layout::ROW_BYTES;

  MS_DEVICE unsigned left_in_stretch(unsigned byte) const {
    return stretches.rows_left(byte / ROW_BYTES) * ROW_BYTES - byte % ROW_BYTES;
  }

  // With no branch in the loop, several turns' loads are under way at once.
  MS_DEVICE void load_whole_chunks() const {
    constexpr int TURNS = (Layout::BYTES / 16 + MS_THREADS - 1) / MS_THREADS;
#pragma unroll 4
    for (int turn = 0; turn < TURNS; turn++) {
      unsigned byte = (turn * MS_THREADS + threadIdx.x) * 16, held = byte < flat_bytes() ? byte : 0;
      Chunk chunk = load_unaligned(global(held));
      if (left_in_stretch(held) >= 16 && byte == held) *(Chunk *)shared(byte) = chunk;
    }
  }

  // A chunk in which a stretch ends is the last bytes of that, and then the first of the next.
  MS_DEVICE void load_seams() const {
    ms_i64 apart = (ms_i64)stretches.rows * ROW_BYTES;
#pragma unroll 1
    for (ms_i64 seam = left_in_stretch(0) + threadIdx.x * apart; seam / 16 * 16 < flat_bytes();
         seam += MS_THREADS * apart) {
      unsigned byte = (unsigned)seam / 16 * 16, before = (unsigned)seam % 16;
      if (!before) continue;
      Chunk last = load_unaligned(global(byte) + before - 16), first = load_unaligned(global(seam));
      *(Chunk *)shared(byte) = straddle(last, first, 16 - before);
    }
  }

  // Chunks take in bytes from the gaps, but must take none from outside the array.
  MS_DEVICE void load() const {
    constexpr int MARGIN = 3 * MS_CHUNK_BYTES;
    if (tile.row < MARGIN || tile.row + tile.rows + MARGIN > job.frame.rows) return Layout::load();
    load_whole_chunks();
    load_seams();
  }
};

} // namespace ms
