// Where sequences start within a thread's run, which it takes in packs of PACK rows.
//
// `until` counts the rows to the next start. It and lengths are cut to just over a run. Bit i of
// `take_starts` says that row i of the next pack starts a sequence, so the row before ends one.

namespace ms {

#if MS_BATCHED
template <int PACK> struct Course {
  int until, length, stride = PACK;
  unsigned pattern = 1; // bit i: a sequence starts i rows after another

  MS_DEVICE Course(int until, ms_i64 whole_length)
      : until(until), length((int)ms_least(whole_length, MS_RUN + 1)) {
#pragma unroll 1
    for (int start = length; start <= PACK; start += length) {
      pattern |= 1u << start;
      stride -= length;
    }
  }

  // The whole warp passes the packs in which no lane would have a bit. Gives their rows.
  MS_DEVICE int skip_clear_packs() {
    int rows = least_in_warp(until - (until > 0)) / PACK * PACK;
    until -= rows;
    return rows;
  }

  MS_DEVICE unsigned take_starts() {
    unsigned starts = until <= PACK ? pattern << until : 0;
    until -= stride;
    if (until < 0) until += length;
    return starts;
  }
};
#else
// A chain is one sequence, so a run has at most its start and its end.
template <int PACK> struct Course {
  int start, end;

  MS_DEVICE Course(int until, ms_i64 whole_length)
      : start(until), end(until ? until : (int)ms_least(whole_length, MS_RUN + 1)) {}

  MS_DEVICE unsigned take_starts() {
    unsigned starts = (start == 0) | (end <= PACK ? 1u << end : 0);
    start = -1;
    end -= PACK;
    return starts;
  }
};
#endif

} // namespace ms
