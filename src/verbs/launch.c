/* From a plan to a running kernel. The argument is laid out as `ms_job` in kernels/operands.h. */
#include "core/error.h"
#include "verbs/program.h"

#include <string.h>

enum { MOST_JOB_BYTES = 32760 }; /* CUDA's limit on a kernel's parameters */

typedef struct job {
  size_t size;
  uint64_t words[MOST_JOB_BYTES / sizeof(uint64_t)];
} job;

/* Pads to whole words. A job that is too long keeps counting, and is refused at the end. */
static void put(job *job, const void *bytes, size_t size) {
  size_t end = job->size + (size_t)ms_round_up((int64_t)size, sizeof(uint64_t));
  if (size && end <= MOST_JOB_BYTES) {
    job->words[end / sizeof(uint64_t) - 1] = 0;
    memcpy((char *)job->words + job->size, bytes, size);
  }
  job->size = end;
}

static void put_captured_array(job *job, const ms_array *array) {
  void *data = ms_array_data(array);
  put(job, (const void *)&data, sizeof data);
  put(job, ms_array_shape(array), ms_array_rank(array) * sizeof(int64_t));
  put(job, ms_array_strides(array), ms_array_rank(array) * sizeof(int64_t));
}

static void write_job(const ms_task *task, const ms_plan *plan, job *job) {
  const ms_program_definition *definition = &task->program->definition;
  const ms_call *call = task->call;
  job->size = 0;
  put(job, &plan->frame, sizeof plan->frame);
  for (int i = 0; i < plan->variant.operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    put(job, (const void *)&operand->region.data, sizeof(char *));
    put(job, operand->steps, (operand->row_rank + operand->column_rank) * sizeof(ms_step));
  }
  for (int i = 0; i < definition->array_count; i++) put_captured_array(job, call->arrays[i]);
  if (!plan->frame.values) put(job, call->values, (size_t)definition->values_size);
  size_t accumulator = (size_t)ms_stored_size(task);
  if (plan->variant.init_value) put(job, call->init.value, accumulator);
  if (plan->variant.carry_value) put(job, call->carry.value, accumulator);
  if (plan->variant.identity) put(job, call->identity, accumulator);
}

static ms_status launch_kernel(const ms_task *task, ms_plan *plan, ms_kernel *kernel) {
  ms_device *device = task->device;
  if (plan->scratch_bytes) {
    uint32_t epoch = 0;
    MS_TRY(device->class->scratch(device, plan->scratch_bytes, plan->epochs, &plan->frame.scratch,
                                  &epoch));
    plan->frame.epoch = epoch;
  }
  plan->frame.fault_gate = device->faults.gate;
  plan->frame.fault_report = (unsigned long long *)device->faults.report;
  plan->frame.fault_messages = (uintptr_t)task->program->definition.faults;
  job job;
  write_job(task, plan, &job);
  if (job.size > MOST_JOB_BYTES)
    return MS_FAIL(MS_LIMIT, "the call's arrays take %zu bytes to describe, and the limit is %d",
                   job.size, MOST_JOB_BYTES);
  return device->class->launch(device,
                               &(ms_launch){.kernel = kernel,
                                            .blocks = plan->blocks,
                                            .threads = ms_block_threads(&plan->variant),
                                            .shared_bytes = plan->variant.shared_bytes,
                                            .job = job.words,
                                            .job_size = job.size,
                                            .may_start_early = task->target.architecture >= 90});
}

ms_status ms_launch_plan(const ms_task *task, ms_plan *plan) {
  ms_device *device = task->device;
  ms_kernel *kernel = NULL;
  MS_TRY(ms_program_kernel(task->program, device, &plan->variant, &kernel));
  int64_t size = task->program->definition.values_size;
  if (size <= MS_MOST_INLINE_VALUE_BYTES) return launch_kernel(task, plan, kernel);

  void *values = NULL;
  MS_TRY(ms_device_allocate(device, size, &values));
  plan->frame.values = values;
  ms_status status = device->class->upload(device, values, task->call->values, size);
  if (status == MS_OK) status = launch_kernel(task, plan, kernel);
  ms_device_release(device, values, size);
  return status;
}

ms_status ms_launch_task(const ms_task *task, ms_algorithm algorithm) {
  if (task->launcher) return task->launcher(task, algorithm);
  ms_plan plan;
  MS_TRY(ms_plan_task(task, algorithm, &plan));
  return task->explaining ? ms_explain_plan(task, &plan) : ms_launch_plan(task, &plan);
}
