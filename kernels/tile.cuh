// The tile that a block takes.

namespace ms {

// A chain is a strip of all the rows or, if MS_INTERLEAVED, of one sequence. Tiles are numbered
// across all chains first, which keeps a tile far from the one above it, that it must wait for.
struct Tile {
  unsigned chain, band; // the band counts within the chain
  ms_i64 row, column;
  int rows, columns;
  int stage; // how far on its stages lie, in a block that has several panels
};

// A reduction's last strip starts early, so as to be whole packs, and gives some results again.
constexpr bool OVERLAPS_LAST_STRIP = MS_REDUCES && MS_GAPPED && MS_WIDTH > 1;

MS_DEVICE Tile tile_of(const ms_frame &frame, unsigned number) {
  constexpr bool ONE_CHAIN = !MS_HAS_COLUMNS && !MS_INTERLEAVED;
  Tile tile;
  tile.stage = 0;
  tile.band = ONE_CHAIN ? number : (unsigned)ms_quotient(number, &frame.chains);
  tile.chain = ONE_CHAIN ? 0 : number - tile.band * (unsigned)frame.chains.value;
  unsigned sequence = MS_INTERLEAVED ? (unsigned)ms_quotient(tile.chain, &frame.strips) : 0;
  unsigned strip = MS_HAS_COLUMNS ? tile.chain - sequence * (unsigned)frame.strips.value : 0;
  ms_i64 start = tile.band * frame.tile_rows, rows = frame.tile_rows;
  if (MS_STARTS_SHORT) start -= tile.band ? frame.shortfall : 0;
  if (MS_STARTS_SHORT) rows -= tile.band ? 0 : frame.shortfall;
  ms_i64 end = MS_INTERLEAVED ? frame.length.value : frame.rows;
  tile.row = sequence * frame.length.value + start;
  tile.column = strip * frame.tile_columns;
  tile.rows = (int)ms_least(rows, end - start);
  tile.columns = MS_HAS_COLUMNS
                     ? (int)ms_least(frame.tile_columns + frame.halo, frame.columns - tile.column)
                     : 1;
  if constexpr (OVERLAPS_LAST_STRIP) {
    int more = -tile.columns & (MS_WIDTH - 1);
#if __CUDA_ARCH__ >= 1000 // for which NVVM would negate in 16 bits, and set off src/cuda/audit.c
    MS_OPAQUE("r", more);
#endif
    tile.column -= more, tile.columns += more;
  }
  return tile;
}

// Where tiles wait for each other, blocks draw them from a counter, one after another, so what a
// tile waits for is always running or done. Each block ends by drawing one past the last tile, and
// the last of those draws returns the counter to 0. One thread of the block calls this.
//
// Were the first tiles all to load at once, none could finish until the last had arrived. So they
// start in order, as fast as memory can serve them.
MS_DEVICE unsigned draw_tile(const ms_frame &frame, unsigned turn) {
  if (!frame.scratch) return blockIdx.x;
  unsigned number = atomicInc((unsigned *)frame.scratch, (unsigned)frame.tiles + gridDim.x - 1);
  if (turn == 0 && number < gridDim.x) wait_clocks(number * frame.pace);
  return number;
}

// Where a row of a tile lies in its sequence. Equivalent forms can make ptxas move a panel's
// arithmetic to the uniform instructions, which costs up to 5 points of speed.
MS_DEVICE ms_i64 position_of(const ms_frame &frame, const Tile &tile, int row) {
  if (MS_BATCHED) return ms_leftover(tile.row + row, &frame.length);
  return (MS_STARTS_SHORT ? tile.row : tile.band * frame.tile_rows) + row;
}

// A reduction has nothing to write in a tile or a run where no sequence ends.
constexpr bool ONLY_ENDS_MATTER = MS_REDUCES || MS_EMIT == MS_EMIT_NONE;

MS_DEVICE bool tile_writes(const ms_frame &frame, const Tile &tile) {
  return !ONLY_ENDS_MATTER || position_of(frame, tile, 0) + tile.rows >= frame.length.value;
}

MS_DEVICE int clamp(int value, int most) { return ms_clamp_i32(value, 0, most); }

} // namespace ms
