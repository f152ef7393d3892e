// Map and foreach, straight through registers. The elements are the columns of one row. A thread
// takes MS_RUN packs of MS_WIDTH, and loads them all before it stores the first.

namespace ms {

constexpr int BLOCK_ELEMENTS = MS_THREADS * MS_RUN * MS_WIDTH;

MS_DEVICE void map_whole_block(const ms_job &job, ms_context &context, ms_i64 start) {
  ms_i64 column = start + threadIdx.x * MS_WIDTH;
  Packs<MS_WIDTH> packs[MS_RUN];
#pragma unroll
  for (int turn = 0; turn < MS_RUN; turn++)
    load_direct(job, packs[turn], 0, column + turn * MS_THREADS * MS_WIDTH);
#pragma unroll
  for (int turn = 0; turn < MS_RUN; turn++) {
#pragma unroll
    for (int i = 0; i < MS_WIDTH; i++)
      packs[turn].set_outputs(i, ms_apply(&context, packs[turn].inputs(i)));
    store_direct(job, packs[turn], 0, column + turn * MS_THREADS * MS_WIDTH);
  }
}

MS_DEVICE void map_last_block(const ms_job &job, ms_context &context, ms_i64 start) {
#pragma unroll 1
  for (ms_i64 column = start + threadIdx.x; column < job.frame.columns; column += MS_THREADS)
    ms_store_outputs(&job, 0, column, ms_apply(&context, ms_inputs_at(&job, 0, column)));
}

} // namespace ms

extern "C" __global__ void __launch_bounds__(MS_THREADS)
    ms_kernel(const __grid_constant__ ms_job job) {
  ms_context context = ms_start_kernel(&job);
  ms_i64 start = (ms_i64)blockIdx.x * ms::BLOCK_ELEMENTS;
  if (start + ms::BLOCK_ELEMENTS <= job.frame.columns)
    ms::map_whole_block(job, context, start);
  else
    ms::map_last_block(job, context, start);
  ms_report_fault(&job, &context);
}
