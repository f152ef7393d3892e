/* The kernel's argument, and the way to each operand's elements. For both devices.
 *
 * The library lists operands in MS_OPERANDS, and their names again by role: MS_INPUTS and MS_MARKS
 * are read at every element; MS_OUTPUTS are written, and MS_EACH_OUTPUTS names them if that happens
 * at every element. */

#define MS_READ_OPERANDS(X) MS_INPUTS(X) MS_MARKS(X)
#define MS_TRAVELLERS(X) MS_READ_OPERANDS(X) MS_EACH_OUTPUTS(X)

#ifdef __CUDACC__
#define MS_INLINE static __device__ __forceinline__
#define MS_OUTLINE static __device__ __noinline__
#define MS_WORD_ALIGNED alignas(8)
#define MS_COPY memcpy
#define MS_HIGH_PRODUCT __umul64hi
#else
#define MS_INLINE static inline __attribute__((always_inline))
#define MS_OUTLINE static __attribute__((noinline))
#define MS_WORD_ALIGNED _Alignas(8)
#define MS_COPY __builtin_memcpy
#define MS_HIGH_PRODUCT(a, b) ((ms_u64)((unsigned __int128)(a) * (b) >> 64))
#endif

#define MS_JOB_MEMBER(name, T, row_rank, column_rank, ...)                                         \
  struct {                                                                                         \
    char *data;                                                                                    \
    ms_step steps[row_rank + column_rank];                                                         \
  } name;

typedef struct ms_job {
  ms_frame frame;
  MS_OPERANDS(MS_JOB_MEMBER)
#if MS_HAS_ARRAYS
  struct ms_arrays arrays;
#endif
#if MS_HAS_INLINE_VALUES
  MS_WORD_ALIGNED struct ms_values values;
#endif
#if MS_HAS_INIT_VALUE
  MS_WORD_ALIGNED ms_accumulator init;
#endif
#if MS_HAS_CARRY_VALUE
  MS_WORD_ALIGNED ms_accumulator carry;
#endif
#if MS_HAS_IDENTITY
  MS_WORD_ALIGNED ms_accumulator identity;
#endif
} ms_job;

MS_INLINE ms_i64 ms_least(ms_i64 a, ms_i64 b) { return a < b ? a : b; }

MS_INLINE ms_i64 ms_quotient(ms_i64 number, const ms_divisor *divisor) {
  return (ms_i64)(MS_HIGH_PRODUCT((ms_u64)number * 2, divisor->magic) >> (int)divisor->shift);
}

MS_INLINE ms_i64 ms_leftover(ms_i64 number, const ms_divisor *divisor) {
  return number - ms_quotient(number, divisor) * divisor->value;
}

/* The first stride comes separately because it is often a constant. */
MS_INLINE ms_i64 ms_offset(const ms_step *steps, int rank, ms_i64 stride, ms_i64 number) {
  ms_i64 offset = 0;
  for (int digit = 1; digit < rank; digit++) {
    ms_i64 rest = ms_quotient(number, &steps[digit - 1].extent);
    offset += (number - rest * steps[digit - 1].extent.value) * stride;
    number = rest;
    stride = steps[digit].stride;
  }
  return offset + number * stride;
}

#define MS_DEFINE_ACCESS(name, T, row_rank, column_rank, unit, flags, ...)                         \
  typedef T ms_type_##name;                                                                        \
  MS_INLINE ms_i64 ms_row_stride_##name(const ms_job *job) {                                       \
    if (row_rank == 0 || (flags)&MS_STEADY) return 0;                                              \
    return (flags)&MS_DENSE_ROWS ? (ms_i64)sizeof(T) : job->name.steps[0].stride;                  \
  }                                                                                                \
  MS_INLINE ms_i64 ms_column_stride_##name(const ms_job *job) {                                    \
    if (column_rank == 0 || (flags)&MS_LEVEL) return 0;                                            \
    return (flags)&MS_DENSE_COLUMNS ? (ms_i64)sizeof(T)                                            \
                                    : job->name.steps[column_rank ? row_rank : 0].stride;          \
  }                                                                                                \
  MS_INLINE char *ms_top_##name(const ms_job *job, ms_i64 column) {                                \
    return job->name.data + ms_offset(job->name.steps + row_rank, column_rank,                     \
                                      ms_column_stride_##name(job), column);                       \
  }                                                                                                \
  MS_INLINE char *ms_address_##name(const ms_job *job, ms_i64 row, ms_i64 column) {                \
    return ms_top_##name(job, column) +                                                            \
           ms_offset(job->name.steps, row_rank, ms_row_stride_##name(job), row);                   \
  }                                                                                                \
  MS_INLINE T ms_read_##name(const char *address) {                                                \
    if (!((flags)&MS_POSITION)) return *(const T *)address;                                        \
    T position;                                                                                    \
    MS_COPY(&position, &address, sizeof(T) < 8 ? sizeof(T) : 8);                                   \
    return position;                                                                               \
  }
MS_OPERANDS(MS_DEFINE_ACCESS)

#define MS_LOAD(job, name, row, column) ms_read_##name(ms_address_##name(job, row, column))
#define MS_STORE(job, name, row, column, value)                                                    \
  MS_SCATTER(ms_type_##name, ms_address_##name(job, row, column), value)

MS_INLINE ms_inputs ms_inputs_at(const ms_job *job, ms_i64 row, ms_i64 column) {
  ms_inputs in = MS_ZERO(ms_inputs);
#define MS_LOAD_INPUT(name) in.name = MS_LOAD(job, name, row, column);
  MS_INPUTS(MS_LOAD_INPUT)
  return in;
}

MS_INLINE void ms_store_outputs(const ms_job *job, ms_i64 row, ms_i64 column, ms_outputs out) {
#define MS_STORE_OUTPUT(name) MS_STORE(job, name, row, column, out.name);
  MS_OUTPUTS(MS_STORE_OUTPUT)
}

/* Must precede all use of memory: a GPU may start a kernel before the previous one has ended. */
MS_INLINE ms_context ms_start_kernel(const ms_job *job) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  ms_context context = MS_ZERO(ms_context);
#if MS_HAS_INLINE_VALUES
  context.values = &job->values;
#else
  context.values = (const struct ms_values *)job->frame.values;
#endif
#if MS_HAS_ARRAYS
  context.arrays = &job->arrays;
#endif
  return context;
}

/* Only the first fault is kept: later ones may be its consequences. */
MS_INLINE void ms_report_fault(const ms_job *job, const ms_context *context) {
  if (!MS_CAN_FAULT || !context->fault) return;
#ifdef __CUDACC__
  if (*(volatile unsigned *)job->frame.fault_gate || atomicCAS(job->frame.fault_gate, 0u, 1u))
    return;
#else
  if (__atomic_exchange_n(job->frame.fault_gate, 1u, __ATOMIC_RELAXED)) return;
#endif
  *(volatile ms_u64 *)job->frame.fault_report =
      job->frame.fault_messages + (context->fault - 1) * sizeof(char *);
}
