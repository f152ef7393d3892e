/* Map and foreach on the CPU. The elements are the columns of one row. */

void ms_kernel(const ms_job *shared_job, long long block) {
  /* No store can alias a private copy, so strides and captured values stay in registers. */
  const ms_job private_job = *shared_job, *job = &private_job;
  ms_context context = ms_start_kernel(job);
  ms_i64 column = block * job->frame.tile_columns;
  ms_i64 end = ms_least(job->frame.columns, column + job->frame.tile_columns);
  while (column < end) {
    ms_cursor cursor = ms_cursor_at(job, 0, column);
    ms_i64 stop = ms_stretch_end(&job->frame.column_stretch, column, end);
    MS_INDEPENDENT
    for (; column < stop; column++) {
      ms_cursor_store(&cursor, ms_apply(&context, ms_cursor_inputs(&cursor)));
      ms_cursor_across(job, &cursor);
    }
  }
  ms_report_fault(job, &context);
}
