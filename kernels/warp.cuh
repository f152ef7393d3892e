// How a warp joins totals. All 32 lanes call each function.

namespace ms {

template <class Shuffle> MS_DEVICE Total shuffled(Total total, Shuffle shuffle) {
  MS_EACH_PART(i, Total::WORDS, Total::WORDS, total.set_word(i, shuffle(total.word(i))));
  return total;
}

MS_DEVICE Total from_lane(const Total &total, int source) {
  return shuffled(total, [=](unsigned word) { return __shfl_sync(WHOLE_WARP, word, source); });
}

MS_DEVICE Total from_earlier_lane(const Total &total, int distance) {
  return shuffled(total, [=](unsigned word) { return __shfl_up_sync(WHOLE_WARP, word, distance); });
}

// Each lane in [first, end) gets the join of its own total and all before it, in a fixed tree.
// Groups of lanes may have their own bounds, all equally far apart.
MS_DEVICE Total scan_lanes(const Joiner &join, Total total, int first, int end) {
#pragma unroll 1
  for (int distance = 1; distance < end - first; distance *= 2) {
    Total earlier = from_earlier_lane(total, distance);
    if (lane() - distance >= first && lane() < end) total = join(earlier, total);
  }
  return total;
}

} // namespace ms
