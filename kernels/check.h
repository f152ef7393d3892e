/* Tries the operator on adjacent triples of the caller's data, on either device. The library
 * judges the results. Faults are not reported; they only make a sample unusable. */

enum { MS_CHECK_FUEL = 100000, MS_NUDGE_PLACES = 6 /* about four times the format's epsilon */ };

typedef struct ms_sample {
  ms_i64 usable;
  ms_accumulator values[MS_CHECK_VALUES];
} ms_sample;

MS_INLINE ms_u64 ms_draw(ms_u64 *state) {
  *state = *state * 6364136223846793005ull + 1442695040888963407ull;
  return (*state ^ *state >> 29) * 0x9E3779B97F4A7C15ull >> 16;
}

/* Moves floats by a few places in their last digit. Zeros stay. */
#define MS_NUDGE_FLOATS(Bits, offset, count)                                                       \
  for (int i = 0; i < (count); i++) {                                                              \
    Bits *bits = (Bits *)((char *)&value + (offset)) + i, word;                                    \
    MS_COPY(&word, bits, sizeof word);                                                             \
    if ((Bits)(word << 1) > 2 * MS_NUDGE_PLACES)                                                   \
      word += ms_draw(state) >> 47 ? MS_NUDGE_PLACES : -MS_NUDGE_PLACES;                           \
    MS_COPY(bits, &word, sizeof word);                                                             \
  }

MS_INLINE ms_accumulator ms_nudged(ms_accumulator value, bool nudging, ms_u64 *state) {
  if (nudging) {
    MS_FLOAT_RUNS(MS_NUDGE_FLOATS)
  }
  return value;
}

/* Both groupings, from one place that applies the operator, which keeps compiling quick. */
MS_INLINE void ms_try(ms_context *context, ms_sample *sample, int trial, ms_u64 *state) {
  ms_accumulator value[5]; /* a, b, c, a op b, b op c */
  for (int i = 0; i < 3; i++) value[i] = ms_nudged(sample->values[i], trial > 0, state);
#pragma unroll 1
  for (int step = 0; step < 4; step++) {
    int earlier = step == 1 ? 1 : step == 2 ? 3 : 0, later = step == 0 ? 1 : step == 3 ? 4 : 2;
    ms_accumulator result;
    ms_combine(context, &result, &value[earlier], &value[later]);
    if (step < 2)
      value[3 + step] = ms_nudged(result, trial > 0, state);
    else
      sample->values[3 + 2 * trial + step - 2] = result;
  }
}

/* Returns whether the three rows lie in one segment. */
MS_INLINE bool ms_gather(ms_context *context, const ms_job *job, ms_sample *sample, ms_i64 row,
                         ms_i64 column) {
  ms_marks previous = MS_ZERO(ms_marks);
#pragma unroll 1
  for (int i = 0; i < 3; i++) {
    ms_marks marks = ms_marks_at(job, row + i, column);
    if (i > 0 && ms_segment_starts(&previous, &marks)) return false;
    sample->values[i] = ms_before(context, ms_inputs_at(job, row + i, column));
    previous = marks;
  }
  return true;
}

/* The triples are split into `capacity` equal shares, and each sample is drawn from its own. */
MS_INLINE void ms_check_sample(const ms_job *job, ms_context context, ms_i64 number) {
  const ms_frame *frame = &job->frame;
  ms_u64 state = (ms_u64)number, starts = frame->length.value - 2;
  ms_u64 triples = ms_quotient(frame->rows, &frame->length) * frame->columns * starts;
  ms_u64 triple =
      number * triples / frame->capacity + ms_draw(&state) % (triples / frame->capacity);
  ms_u64 sequence = triple / starts;
  ms_i64 row = sequence / frame->columns * frame->length.value + triple % starts;

  ms_sample *sample = (ms_sample *)frame->scratch + number;
  context.bounded = true;
  context.fuel = MS_CHECK_FUEL;
  bool whole = ms_gather(&context, job, sample, row, sequence % frame->columns);
#pragma unroll 1
  for (int trial = 0; trial < MS_CHECK_TRIALS && whole && !context.fault; trial++)
    ms_try(&context, sample, trial, &state);
  sample->usable = whole && !context.fault;
}

#ifdef __CUDACC__
extern "C" __global__ void ms_kernel(const __grid_constant__ ms_job job) {
  ms_context context = ms_start_kernel(&job);
  ms_i64 number = blockIdx.x * MS_THREADS + threadIdx.x;
  if (number < job.frame.capacity) ms_check_sample(&job, context, number);
}
#else
void ms_kernel(const ms_job *job, long long block) {
  ms_context context = ms_start_kernel(job);
  for (ms_i64 number = 0; number < job->frame.capacity; number++)
    ms_check_sample(job, context, number);
}
#endif
