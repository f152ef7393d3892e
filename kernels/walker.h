/* A walker takes one column down a run of rows. Every option of scan, reduce and filter has its
 * meaning here, once, for all kernels on both devices. */

/* A large operator is called rather than repeated at each place that needs it. */
#if MS_LARGE_ACCUMULATOR
#define MS_COMBINER MS_OUTLINE
#else
#define MS_COMBINER MS_INLINE
#endif

/* `result` may be either argument. */
MS_COMBINER void ms_combine(ms_context *context, ms_accumulator *result,
                            const ms_accumulator *earlier, const ms_accumulator *later) {
  *result = ms_operator(context, *earlier, *later);
}

/* The result so far. A byte that is compared stays a word from row to row, or else the optimiser
 * would narrow it, and widen it again for each comparison. */
#if MS_WIDENS_BYTES
typedef ms_i32 ms_running;

MS_INLINE void ms_combine(ms_context *context, ms_running *result, const ms_running *earlier,
                          const ms_running *later) {
  *result = ms_operator(context, *earlier, *later);
}
#else
typedef ms_accumulator ms_running;
#endif

/* What says where segments start, in walking order. */
typedef struct ms_marks {
  char none;
#define MS_MARK_MEMBER(name) ms_type_##name name;
  MS_MARKS(MS_MARK_MEMBER)
} ms_marks;

typedef struct ms_place {
  ms_i64 row, column;
  bool first, last; /* of its sequence */
} ms_place;

/* The result so far is `base` combined with `run`. Keeping the two apart (MS_ANCHORED) costs one
 * more application an element, and saves small floats from being added one by one to a large sum.
 */
typedef struct ms_walker {
  ms_running run, base;
  bool has_run, has_base;
  bool restarted; /* a sequence or a segment has started during the walk */
  ms_marks previous;
#if MS_COUNTS_SEGMENTS
  ms_i64 segments;
#endif
} ms_walker;

MS_INLINE ms_marks ms_marks_at(const ms_job *job, ms_i64 row, ms_i64 column) {
  ms_marks marks = MS_ZERO(ms_marks);
#define MS_LOAD_MARK(name) marks.name = MS_LOAD(job, name, row, column);
  MS_MARKS(MS_LOAD_MARK)
  return marks;
}

MS_INLINE bool ms_flagged_head(const ms_marks *marks) {
#if MS_HAS_HEADS
  return marks->heads != 0;
#else
  return false;
#endif
}

MS_INLINE bool ms_segment_starts(const ms_marks *previous, const ms_marks *marks) {
  bool starts = ms_flagged_head(marks);
#if MS_HAS_TAILS
  starts |= previous->tails != 0;
#endif
#if MS_HAS_KEYS
  starts |= !ms_same_key(previous->keys, marks->keys);
#endif
  return starts;
}

/* A walker that has seen nothing, about to take `row`. */
MS_INLINE ms_walker ms_walker_at(const ms_job *job, ms_i64 row, ms_i64 column) {
  ms_walker walker = MS_ZERO(ms_walker);
  if (row > 0) walker.previous = ms_marks_at(job, row - 1, column);
  return walker;
}

/* Tells a fresh walker the result at the row before its first. */
MS_INLINE void ms_walker_resume(ms_walker *walker, ms_accumulator earlier) {
  if (MS_ANCHORED) {
    walker->base = earlier;
    walker->has_base = true;
  } else {
    walker->run = earlier;
    walker->has_run = true;
  }
}

MS_INLINE ms_accumulator ms_walker_result(ms_context *context, const ms_walker *walker) {
#if MS_WIDENS_BYTES && defined(__CUDA_ARCH__)
  if ((ms_accumulator)-1 > 0) __builtin_assume((ms_u32)walker->run < 256); /* spares a mask */
#endif
  if (!MS_ANCHORED || !walker->has_base) return walker->run;
  ms_running result = walker->base;
  if (walker->has_run) ms_combine(context, &result, &result, &walker->run);
  return result;
}

/* Makes the result so far the base of a new run, under MS_ANCHORED. */
MS_INLINE void ms_walker_anchor(ms_context *context, ms_walker *walker) {
  if (!MS_ANCHORED) return;
  ms_walker_resume(walker, ms_walker_result(context, walker));
  walker->has_run = false;
}

MS_INLINE void ms_walker_add(ms_context *context, ms_walker *walker, const ms_running *added) {
#if MS_WIDENS_BYTES
  ms_running word = *added, *later = &word;
  MS_OPAQUE("r", word);
#else
  const ms_running *later = added;
#endif
  if (walker->has_run)
    ms_combine(context, &walker->run, &walker->run, later);
  else
    walker->run = *later;
  walker->has_run = true;
}

/* Finds what comes before a segment's first element, if anything does. */
MS_INLINE bool ms_find_seed(const ms_job *job, ms_place at, bool carried, ms_running *seed) {
#if MS_HAS_CARRY_VALUE
  if (carried) return *seed = job->carry, true;
#elif MS_HAS_CARRIES
  if (carried) return *seed = MS_LOAD(job, carries, at.row, at.column), true;
#endif
#if MS_HAS_INIT_VALUE
  return *seed = job->init, true;
#elif MS_HAS_INITS
  return *seed = MS_LOAD(job, inits, at.row, at.column), true;
#elif MS_HAS_IDENTITY
  return *seed = job->identity, false; /* shown by an exclusive scan, but never combined */
#else
  return false;
#endif
}

/* Writes the result at `slot` of outputs whose length depends on the data. */
MS_INLINE void ms_emit(ms_context *context, const ms_job *job, const ms_walker *walker, ms_i64 slot,
                       ms_inputs in) {
  if (slot >= job->frame.capacity) return;
  ms_store_outputs(job, slot, 0, ms_after(context, ms_walker_result(context, walker), in));
}

MS_INLINE void ms_start_segment(ms_context *context, const ms_job *job, ms_walker *walker,
                                ms_inputs in, ms_marks marks, ms_place at, bool writing) {
#if MS_COUNTS_SEGMENTS
  if (writing && !at.first) ms_emit(context, job, walker, walker->segments - 1, in);
#if MS_HAS_SEGMENT_KEYS
  if (writing && walker->segments < job->frame.capacity)
    MS_STORE(job, segment_keys, walker->segments, 0, marks.keys);
#endif
  walker->segments++;
#endif
  walker->restarted = true;
  walker->has_base = false;
  walker->has_run = ms_find_seed(job, at, at.first && !ms_flagged_head(&marks), &walker->run);
}

#define MS_WRITES_AT_END (MS_REDUCES || MS_HAS_FINALS || MS_HAS_TALLY)

MS_INLINE void ms_end_sequence(ms_context *context, const ms_job *job, const ms_walker *walker,
                               ms_inputs in, ms_place at) {
  if (MS_REDUCES)
    ms_store_outputs(job, at.row, at.column,
                     ms_after(context, ms_walker_result(context, walker), in));
#if MS_HAS_FINALS
  MS_STORE(job, finals, at.row, at.column, ms_walker_result(context, walker));
#endif
#if MS_COUNTS_SEGMENTS
  ms_emit(context, job, walker, walker->segments - 1, in);
  MS_STORE(job, tally, 0, 0, walker->segments);
#elif MS_HAS_TALLY
  MS_STORE(job, tally, 0, 0, ms_walker_result(context, walker));
#endif
}

/* Takes one element. A walk that is not `writing` only gathers a total, and need not have been
 * resumed. The result is the element's output under MS_EMIT_EACH, for the caller to store. */
MS_INLINE ms_outputs ms_walk(ms_context *context, const ms_job *job, ms_walker *walker,
                             ms_inputs in, ms_marks marks, ms_place at, bool writing) {
  ms_outputs out = MS_ZERO(ms_outputs);
  bool showing = writing && MS_EMIT == MS_EMIT_EACH;
  if (at.first || ms_segment_starts(&walker->previous, &marks))
    ms_start_segment(context, job, walker, in, marks, at, writing);
  walker->previous = marks;
  if (showing && MS_EXCLUSIVE) out = ms_after(context, ms_walker_result(context, walker), in);
  if (!MS_EMPTY) {
    ms_running element = ms_before(context, in);
    ms_walker_add(context, walker, &element);
#if MS_FILTERS
    if (writing && element)
      ms_emit(context, job, walker, ms_walker_result(context, walker) - 1, in);
#endif
  }
  if (showing && !MS_EXCLUSIVE) out = ms_after(context, ms_walker_result(context, walker), in);
  if (writing && at.last) ms_end_sequence(context, job, walker, in, at);
  return out;
}
