/* Scan, reduce and filter on the CPU. Each tile hands its last result to the tile below it.
 *
 * A tile whose predecessor has finished takes one pass. Otherwise it totals itself while it waits,
 * hands on at once, and then passes again, from cache. Both ways apply the operator to the same
 * values, so the bits do not depend on timing or on the number of threads. */

int sched_yield(void);

typedef struct ms_tile {
  ms_i64 row, row_end, column, columns;
} ms_tile;

typedef struct ms_handover {
  ms_i64 ready, segments;
  ms_accumulator results[];
} ms_handover;

MS_INLINE ms_handover *ms_handover_of(const ms_job *job, ms_i64 block) {
  ms_i64 size = sizeof(ms_handover) + job->frame.tile_columns * sizeof(ms_accumulator);
  return (ms_handover *)((char *)job->frame.scratch + block * ((size + 7) / 8 * 8));
}

MS_INLINE bool ms_is_ready(const ms_handover *handover) {
  return __atomic_load_n(&handover->ready, __ATOMIC_ACQUIRE) != 0;
}

MS_INLINE void ms_visit(ms_context *context, const ms_job *job, ms_walker *walker,
                        const ms_cursor *cursor, ms_place at, bool writing) {
  ms_marks marks = MS_ZERO(ms_marks);
#define MS_CURSOR_MARK(name) marks.name = ms_read_##name(cursor->name);
  MS_MARKS(MS_CURSOR_MARK)
  ms_outputs out = ms_walk(context, job, walker, ms_cursor_inputs(cursor), marks, at, writing);
  if (writing) ms_cursor_store(cursor, out);
}

#if MS_HAS_COLUMNS

MS_INLINE void ms_walk_row(ms_context *context, const ms_job *job, const ms_tile *tile,
                           ms_walker *walker, ms_place at, bool writing) {
  for (ms_i64 end = tile->column + tile->columns; at.column < end;) {
    ms_cursor cursor = ms_cursor_at(job, at.row, at.column);
    for (ms_i64 stop = ms_stretch_end(&job->frame.column_stretch, at.column, end); at.column < stop;
         at.column++) {
      ms_visit(context, job, walker++, &cursor, at, writing);
      ms_cursor_across(job, &cursor);
    }
  }
}

/* Rows where nothing starts or ends. The walkers then differ only in their values, which are laid
 * side by side so that the compiler can take several columns at once. */
MS_INLINE void ms_walk_plain_rows(ms_context *context, const ms_job *job, const ms_tile *tile,
                                  ms_walker *walkers, ms_i64 row, ms_i64 row_end, bool has_base,
                                  bool writing) {
  ms_accumulator runs[MS_COLUMNS], bases[MS_COLUMNS];
  for (ms_i64 i = 0; i < tile->columns; i++) {
    runs[i] = walkers[i].run;
    bases[i] = walkers[i].base;
  }
  for (; row < row_end; row++) {
    for (ms_i64 i = 0; i < tile->columns;) {
      ms_cursor cursor = ms_cursor_at(job, row, tile->column + i);
      ms_i64 stop = ms_stretch_end(&job->frame.column_stretch, tile->column + i,
                                   tile->column + tile->columns) -
                    tile->column;
      MS_INDEPENDENT
      for (; i < stop; i++) {
        ms_walker walker = {runs[i], bases[i], true, has_base};
        ms_visit(context, job, &walker, &cursor, (ms_place){row, tile->column + i}, writing);
        runs[i] = walker.run;
        ms_cursor_across(job, &cursor);
      }
    }
  }
  for (ms_i64 i = 0; i < tile->columns; i++) walkers[i].run = runs[i];
}

MS_INLINE void ms_walk_tile(ms_context *context, const ms_job *job, const ms_tile *tile,
                            ms_walker *walkers, bool writing) {
  for (ms_i64 row = tile->row; row < tile->row_end;) {
    ms_i64 first = row - ms_leftover(row, &job->frame.length);
    ms_i64 last = first + job->frame.length.value - 1;
    ms_walk_row(context, job, tile, walkers,
                (ms_place){row, tile->column, row == first, row == last}, writing);
    ms_i64 plain_end = ms_least(last, tile->row_end);
    if (++row >= plain_end || MS_SEGMENTED) continue;
    if (writing && walkers->has_base)
      ms_walk_plain_rows(context, job, tile, walkers, row, plain_end, true, writing);
    else
      ms_walk_plain_rows(context, job, tile, walkers, row, plain_end, false, writing);
    row = plain_end;
  }
}

#else

/* With a scalar, joining the base to each result competes with the running total for one adder.
 * Done afterwards, for a batch of rows at once, it is vectorised. The results are the same. */
enum { MS_BATCH = 64 };
#define MS_SPLITS_SUMS                                                                             \
  (sizeof(ms_accumulator) <= 4 && MS_EMIT == MS_EMIT_EACH && !MS_SEGMENTED && !MS_EXCLUSIVE)

MS_INLINE void ms_walk_batch(ms_context *context, const ms_job *job, ms_walker *walker,
                             ms_cursor *cursor, ms_i64 row) {
  ms_accumulator runs[MS_BATCH];
  ms_cursor ahead = *cursor;
  for (int i = 0; i < MS_BATCH; i++) {
    ms_visit(context, job, walker, &ahead, (ms_place){row + i}, false);
    runs[i] = walker->run;
    ms_cursor_down(job, &ahead);
  }
  MS_INDEPENDENT
  for (int i = 0; i < MS_BATCH; i++) {
    ms_combine(context, &runs[i], &walker->base, &runs[i]);
    ms_cursor_store(cursor, ms_after(context, runs[i], ms_cursor_inputs(cursor)));
    ms_cursor_down(job, cursor);
  }
}

/* Only a stretch's two ends can be a sequence's, so the loop between them tests for neither. Given
 * the walker's flags as constants, it need not test those either. */
MS_INLINE void ms_walk_middle(ms_context *context, const ms_job *job, ms_walker *walker,
                              ms_cursor *cursor, ms_i64 row, ms_i64 end, bool has_base,
                              bool writing) {
  walker->has_run = true;
  walker->has_base = has_base;
  if (MS_SPLITS_SUMS && has_base)
    for (; row + MS_BATCH <= end; row += MS_BATCH) ms_walk_batch(context, job, walker, cursor, row);
  for (; row < end; row++) {
    ms_visit(context, job, walker, cursor, (ms_place){row}, writing);
    ms_cursor_down(job, cursor);
  }
}

MS_INLINE void ms_walk_tile(ms_context *context, const ms_job *job, const ms_tile *tile,
                            ms_walker *walkers, bool writing) {
  ms_walker walker = *walkers;
  for (ms_i64 row = tile->row; row < tile->row_end;) {
    ms_i64 stop = ms_stretch_end(&job->frame.row_stretch, row, tile->row_end);
    ms_i64 first = row - ms_leftover(row, &job->frame.length);
    ms_i64 last = first + job->frame.length.value - 1;
    ms_cursor cursor = ms_cursor_at(job, row, 0);
    while (row < stop) {
      ms_visit(context, job, &walker, &cursor, (ms_place){row, 0, row == first, row == last},
               writing);
      ms_cursor_down(job, &cursor);
      if (++row >= stop - 1) continue;
      if (writing && walker.has_base)
        ms_walk_middle(context, job, &walker, &cursor, row, stop - 1, true, writing);
      else
        ms_walk_middle(context, job, &walker, &cursor, row, stop - 1, false, writing);
      row = stop - 1;
    }
  }
  *walkers = walker;
}

#endif

MS_INLINE void ms_begin(const ms_job *job, const ms_tile *tile, ms_walker *walkers) {
  for (ms_i64 i = 0; i < tile->columns; i++)
    walkers[i] = ms_walker_at(job, tile->row, tile->column + i);
}

/* Valid before a walk, and after one that has only totalled. */
MS_INLINE void ms_take_over(const ms_handover *handover, const ms_tile *tile, ms_walker *walkers) {
  for (ms_i64 i = 0; i < tile->columns; i++)
    if (!walkers[i].restarted) ms_walker_resume(&walkers[i], handover->results[i]);
#if MS_COUNTS_SEGMENTS
  walkers->segments += handover->segments;
#endif
}

MS_INLINE void ms_hand_over(ms_context *context, ms_handover *handover, const ms_tile *tile,
                            const ms_walker *walkers) {
  for (ms_i64 i = 0; i < tile->columns; i++)
    handover->results[i] = ms_walker_result(context, &walkers[i]);
#if MS_COUNTS_SEGMENTS
  handover->segments = walkers->segments;
#endif
  __atomic_store_n(&handover->ready, 1, __ATOMIC_RELEASE);
}

MS_INLINE ms_tile ms_tile_of(const ms_frame *frame, ms_i64 block) {
  ms_tile tile;
  tile.row = ms_quotient(block, &frame->strips) * frame->tile_rows;
  tile.row_end = ms_least(frame->rows, tile.row + frame->tile_rows);
  tile.column = ms_leftover(block, &frame->strips) * frame->tile_columns;
  tile.columns = MS_HAS_COLUMNS ? ms_least(frame->tile_columns, frame->columns - tile.column) : 1;
  return tile;
}

MS_INLINE void ms_scan_tile(ms_context *context, const ms_job *job, ms_i64 block) {
  ms_walker walkers[MS_COLUMNS];
  ms_tile tile = ms_tile_of(&job->frame, block);
  ms_i64 position = ms_leftover(tile.row, &job->frame.length);
  ms_handover *own = job->frame.scratch ? ms_handover_of(job, block) : 0;
  ms_handover *above = position ? ms_handover_of(job, block - job->frame.strips.value) : 0;
  if (above && !ms_is_ready(above)) {
    ms_begin(job, &tile, walkers);
    ms_walk_tile(context, job, &tile, walkers, false);
    while (!ms_is_ready(above)) sched_yield();
    ms_take_over(above, &tile, walkers);
    ms_hand_over(context, own, &tile, walkers);
    own = 0;
    bool ends_sequence = position + tile.row_end - tile.row >= job->frame.length.value;
    if (MS_REDUCES && !ends_sequence) return;
  }
  ms_begin(job, &tile, walkers);
  if (above) ms_take_over(above, &tile, walkers);
  ms_walk_tile(context, job, &tile, walkers, true);
  if (own) ms_hand_over(context, own, &tile, walkers);
}

void ms_kernel(const ms_job *shared_job, long long block) {
  /* No store can alias a private copy, so strides and captured values stay in registers. */
  const ms_job job = *shared_job;
  ms_context context = ms_start_kernel(&job);
  ms_scan_tile(&context, &job, block);
  ms_report_fault(&job, &context);
}
