// Map over elements too wide for one load. They are the rows of one column, and pass through shared
// memory so that neighbouring threads still touch neighbouring bytes.

extern "C" __global__ void __launch_bounds__(MS_THREADS)
    ms_kernel(const __grid_constant__ ms_job job) {
  using namespace ms;
  ms_context context = ms_start_kernel(&job);
  ms_u64 *arrival = (ms_u64 *)(shared_memory() + MS_STAGE_BYTES);
  Tile tile = tile_of(job.frame, blockIdx.x);
  if (threadIdx.x == 0) request_tile(job, tile, arrival, 0);
  __syncthreads();
  load_tile(job, tile);
  await_tile(job, tile, arrival, 0);

  Share share = share_of(tile);
#pragma unroll 1
  for (int row = 0; row < share.rows; row += MS_PACK) {
    Packs<MS_PACK> packs;
    load_packs(job, tile, share, row, packs);
#pragma unroll
    for (int i = 0; i < MS_PACK; i++)
      if (row + i < share.rows) packs.set_outputs(i, ms_apply(&context, packs.inputs(i)));
    store_packs(job, tile, share, row, packs);
  }

  store_tile(job, tile);
  await_stores();
  ms_report_fault(&job, &context);
}
