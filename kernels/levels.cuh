// How a panel learns the result of all the rows above it, always with the same bits.
//
// Each panel posts its total at level 0. The last of every eight at one level posts their join at
// the next. What lies above a panel is thus up to seven totals at each level, whatever the timing.
// The top level holds prefixes instead, each made from the one before. The plan gives it so many
// panels to a step that the one before is long done.
//
// A thread calls these alone, for one pack of columns.

namespace ms {

constexpr unsigned FAN = 1 << MS_LEVEL_BITS;

struct Levels {
  const ms_frame &frame;
  unsigned chain, band;
  unsigned first_band; // holds the start of the sequence in the panel's first row

  MS_DEVICE unsigned index(int level) const { return band >> MS_LEVEL_BITS * level; }

  // Whether the panel is the last of those that one entry of the level covers, and one is needed.
  MS_DEVICE bool closes(int level) const {
    return (~band & (1u << MS_LEVEL_BITS * level) - 1) == 0 && band + 1 < (unsigned)frame.bands;
  }

  // The entries that lie above the panel are from this one up to its own.
  MS_DEVICE unsigned first(int level) const {
    unsigned own = index(level), start = first_band >> MS_LEVEL_BITS * level;
    return ms_max_u32(start, level == frame.levels ? own - (own > 0) : own / FAN * FAN);
  }
  MS_DEVICE bool has_part(int level) const { return first(level) < index(level); }

  // An entry has a slot for each pack.
  MS_DEVICE Slots entry(int level, unsigned index) const {
    ms_u64 number = frame.level_starts[level] +
                    chain * ((unsigned)frame.bands - 1 >> MS_LEVEL_BITS * level) + index;
    return {(ms_u64 *)frame.scratch + MS_BOARD_HEADER_WORDS +
                number * (unsigned)frame.packs * SLOT_WORDS,
            (unsigned)frame.packs, (unsigned)frame.epoch};
  }

  // The join of the level's entries above the panel. Several are asked for at once.
  MS_DEVICE Total await_part(const Joiner &join, int level, int pack) const {
    constexpr int BATCH = POSTED_WORDS <= 4 ? 4 : POSTED_WORDS <= 8 ? 2 : 1;
    Total part = {}, totals[BATCH] = {};
    Slots slots = entry(level, first(level));
    int count = index(level) - first(level);
#pragma unroll 1
    for (int done = 0; done < count; done += BATCH) {
      for (bool whole = false; !whole; pause()) {
        whole = true;
#pragma unroll
        for (int i = 0; i < BATCH; i++)
          if (done + i < count) whole &= slots.following(done + i).read(pack, totals[i]);
      }
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        if (done + i < count) part = done + i ? join(part, totals[i]) : totals[i];
    }
    return part;
  }

  // Posts and awaits what the level has for the panel. If the panel closes the level, `own` is its
  // entry there, and becomes that of the next. The part is awaited only if it is `needed` or
  // posted.
  MS_DEVICE Total visit(const Joiner &join, int level, int pack, Total &own, bool needed) const {
    bool top = level == frame.levels, extends = closes(level + !top);
    Total part = {};
    if (closes(level) && !top) entry(level, index(level)).post(pack, own);
    if (has_part(level) && (needed || extends)) {
      part = await_part(join, level, pack);
      if (extends) own = join(part, own);
    }
    if (closes(level) && top) entry(level, index(level)).post(pack, own);
    return part;
  }
};

} // namespace ms
