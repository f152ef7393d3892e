/* The associativity check: when to run it, and how to judge what kernels/check.h finds.
 *
 * A fixed tolerance would refuse sound operators that cancel, such as merging variances in f32. So
 * each triple is also tried with its floats nudged, and the spread of those results is its noise.
 */
#include "core/array.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/type.h"
#include "verbs/plan.h"
#include "verbs/program.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

enum { NOISE_FACTOR = 16, ROUNDING_FACTOR = 64, FEWEST_TO_CONCLUDE = 8, MOST_ATTEMPTS = 8 };
enum { LEFT = 3, RIGHT = 4 }; /* where a sample's two groupings follow its triple */

typedef enum verdict { UNUSABLE, AGREES, DIFFERS } verdict;

typedef struct judge {
  const ms_type *type;
  size_t size;
  int leaf_count;
  ms_leaf leaves[MS_MAX_ELEMENT_SIZE];
} judge;

typedef struct float_format {
  double epsilon, smallest_normal;
} float_format;

static const float_format FORMATS[] = {[MS_F16] = {0x1p-10, 0x1p-14},
                                       [MS_BF16] = {0x1p-7, FLT_MIN},
                                       [MS_F32] = {FLT_EPSILON, FLT_MIN},
                                       [MS_F64] = {DBL_EPSILON, DBL_MIN}};

static const char *value_of(const judge *judge, const char *sample, int number) {
  return sample + sizeof(int64_t) + number * judge->size;
}

static verdict judge_float(const judge *judge, const char *sample, ms_leaf leaf) {
  double values[MS_CHECK_VALUES];
  double largest = 0;
  double noise = 0;
  for (int i = 0; i < MS_CHECK_VALUES; i++) {
    values[i] = ms_leaf_number(value_of(judge, sample, i), leaf);
    if (!isfinite(values[i])) return UNUSABLE;
    if (i <= RIGHT)
      largest = fmax(largest, fabs(values[i]));
    else
      noise = fmax(noise, fabs(values[i] - values[LEFT + (i - LEFT) % 2]));
  }
  float_format format = FORMATS[leaf.kind];
  double tolerance = NOISE_FACTOR * noise + ROUNDING_FACTOR * format.epsilon * largest +
                     sqrt(format.smallest_normal);
  return fabs(values[LEFT] - values[RIGHT]) > tolerance ? DIFFERS : AGREES;
}

static verdict judge_leaf(const judge *judge, const char *sample, ms_leaf leaf) {
  if (leaf.kind >= MS_F16) return judge_float(judge, sample, leaf);
  const char *left = value_of(judge, sample, LEFT) + leaf.offset;
  const char *right = value_of(judge, sample, RIGHT) + leaf.offset;
  if (leaf.kind == MS_BOOL) return !*left == !*right ? AGREES : DIFFERS;
  return memcmp(left, right, ms_type_size(ms_type_scalar(leaf.kind))) ? DIFFERS : AGREES;
}

static verdict judge_sample(const judge *judge, const char *sample) {
  if (!*(const int64_t *)sample) return UNUSABLE;
  verdict result = AGREES;
  for (int i = 0; i < judge->leaf_count; i++) {
    verdict part = judge_leaf(judge, sample, judge->leaves[i]);
    if (part == UNUSABLE) return UNUSABLE;
    if (part == DIFFERS) result = DIFFERS;
  }
  /* Most wrong operators agree on three equal elements, so that is no evidence. */
  bool constant = !memcmp(value_of(judge, sample, 0), value_of(judge, sample, 1), 2 * judge->size);
  return constant && result == AGREES ? UNUSABLE : result;
}

static ms_status refuse(const judge *judge, const char *sample) {
  static const char *const PHRASES[] = {"with a = ", ", b = ", " and c = ", ", (a op b) op c is ",
                                        " but a op (b op c) is "};
  ms_text text = {0};
  for (int i = 0; i <= RIGHT; i++) {
    ms_text_format(&text, "%s", PHRASES[i]);
    ms_type_format_value(judge->type, value_of(judge, sample, i), &text);
  }
  ms_status status = ms_text_status(&text);
  if (status == MS_OK)
    status = MS_FAIL(MS_NOT_ASSOCIATIVE, "the operator is not associative: %s", text.data);
  ms_text_free(&text);
  return status;
}

static size_t sample_size(const ms_type *type) {
  return sizeof(int64_t) + ((size_t)ms_type_size(type) * MS_CHECK_VALUES + 7) / 8 * 8;
}

static ms_status judge_samples(const ms_type *type, const char *samples, int count, int *usable) {
  judge judge = {.type = type, .size = (size_t)ms_type_size(type)};
  judge.leaf_count = ms_type_leaves(type, judge.leaves);
  const char *first_failure = NULL;
  int failures = 0;
  for (int i = 0; i < count; i++) {
    const char *sample = samples + i * sample_size(type);
    verdict result = judge_sample(&judge, sample);
    *usable += result != UNUSABLE;
    if (result == DIFFERS && !failures++) first_failure = sample;
  }
  bool plainly = failures >= (count > 1 ? 2 : 1) && failures * 4 >= *usable;
  return plainly ? refuse(&judge, first_failure) : MS_OK;
}

/* The scan's own kernel is needed next, and takes the longer to compile. */
static ms_status build_beside_scan(const ms_task *task, const ms_variant *check) {
  bool is_complete = task->emit != MS_EMIT_SEGMENTS && !task->streamed && !task->splits;
  if (!is_complete) return MS_OK; /* it has yet to get its outputs, or to be cut up */
  ms_plan scan;
  MS_TRY(ms_plan_task(task, ms_scan_algorithm(task), &scan));
  return ms_program_build_both(task->program, task->device, check, &scan.variant);
}

static ms_status take_samples(ms_task *task, int count, char *samples, int64_t size) {
  ms_plan plan;
  MS_TRY(ms_plan_task(task, MS_ALGORITHM_CHECK, &plan));
  MS_TRY(build_beside_scan(task, &plan.variant));
  plan.frame.capacity = count;
  MS_TRY(ms_device_allocate(task->device, size, &plan.frame.scratch));
  ms_status status = ms_launch_plan(task, &plan);
  if (status == MS_OK) status = ms_device_read(task->device, samples, plan.frame.scratch, size);
  ms_device_release(task->device, plan.frame.scratch, size);
  return status;
}

static ms_status run_check(ms_task *task, int *usable) {
  const ms_type *type = task->program->definition.accumulator;
  int64_t triples = task->rows / task->length * task->columns * (task->length - 2);
  int count = triples < MS_CHECK_SAMPLES ? (int)triples : MS_CHECK_SAMPLES;
  size_t size = count * sample_size(type);
  char *samples = ms_allocate(size);
  if (!samples) return MS_NO_MEMORY;
  ms_status status = take_samples(task, count, samples, (int64_t)size);
  if (status == MS_OK) status = judge_samples(type, samples, count, usable);
  ms_free(samples);
  return status;
}

static uint64_t hash_region(const ms_region *region, uint64_t seed) {
  size_t size = region->layout.rank * sizeof(int64_t);
  seed = XXH3_64bits_withSeed(region->layout.shape, size, seed ^ (uintptr_t)region->data);
  return XXH3_64bits_withSeed(region->layout.strides, size, seed);
}

static uint64_t hash_operator_captures(const ms_task *task) {
  const ms_program_definition *definition = &task->program->definition;
  uint64_t hash = XXH3_64bits(task->call->values, (size_t)definition->operator_values_size);
  for (int i = 0; i < definition->operator_array_count; i++) {
    ms_region region = ms_array_region(task->call->arrays[i]);
    hash = hash_region(&region, hash);
  }
  return hash;
}

/* Data that says too little, such as a warm-up on zeros, earns another try on the next array. */
ms_status ms_check_operator(ms_task *task) {
  if (!task->call->check || task->explaining || task->length < 3) return MS_OK;
  ms_check_record *record = &task->program->checked;
  uint64_t captures = hash_operator_captures(task);
  int attempts = captures == record->captures ? record->attempts : 0;
  if (attempts >= MOST_ATTEMPTS) return MS_OK;
  uint64_t data = hash_region(&task->operands[0].region, 0);
  if (attempts > 0 && data == record->data) return MS_OK;
  int usable = 0;
  MS_TRY(run_check(task, &usable));
  attempts = usable >= FEWEST_TO_CONCLUDE ? MOST_ATTEMPTS : attempts + 1;
  *record = (ms_check_record){.captures = captures, .data = data, .attempts = attempts};
  return MS_OK;
}
