/* What a streamed call keeps on the device, and so how large its chunks can be. Nothing here
 * depends on where outputs lie or on what is pinned, since the cuts decide a float's last bits. */
#include "stream/stream.h"

#include "core/error.h"
#include "verbs/program.h"

#include <string.h>

enum {
  /* Transfers of this size already run at the bus's rate. Larger chunks would only pin more memory,
   * and lengthen the start and the end of a call, when transfers do not overlap. */
  MOST_BERTH_BYTES = 32 << 20,
  MOST_CHUNK_ELEMENTS = 1 << 25,
  SCRATCH_MARGIN = 2 /* a device allocates a little more than it is asked for */
};

/* ---- Lanes ---- */

static const ms_mapping *mapping_at(const ms_array *array, const char *address) {
  const ms_mapping *mapping = array ? ms_mapping_of(array) : NULL;
  return mapping && ms_mapping_holds(mapping, address) ? mapping : NULL;
}

static const ms_mapping *find_mapping(const ms_call *call, const char *address) {
  const ms_array *others[] = {call->keys, call->heads, call->tails, call->init.array,
                              call->carry.array};
  const ms_mapping *found = NULL;
  for (size_t i = 0; i < sizeof others / sizeof *others && !found; i++)
    found = mapping_at(others[i], address);
  for (int i = 0; i < MS_MAX_OPERANDS && !found; i++) {
    found = mapping_at(call->inputs[i].array, address);
    if (!found) found = mapping_at(call->outputs[i], address);
  }
  return found;
}

/* A pattern that follows the task's order over some axes. */
static void lay_in_order(const ms_stream *stream, ms_axes axes, ms_lane *lane) {
  for (int place = 0; place < stream->rank; place++) {
    int axis = stream->task.order[place];
    bool backwards = stream->task.call->reverse && stream->along >> axis & 1;
    lane->pattern[axis] = axes >> axis & 1 ? (backwards ? -1 : 1) * (stream->rank - place) : 0;
  }
}

/* A kernel sees only its own chunk, so what keys and tails say about the edge reaches it as heads.
 */
static void gather_marks(ms_stream *stream) {
  ms_lane *heads = NULL;
  ms_axes varying = stream->along;
  bool look_back = false;
  for (int i = 0; i < stream->lane_count; i++) {
    ms_lane *lane = &stream->lanes[i];
    if (lane->slot < MS_SLOT_KEYS || lane->slot > MS_SLOT_TAILS) continue;
    if (lane->slot == MS_SLOT_HEADS) heads = lane;
    look_back |= lane->slot != MS_SLOT_HEADS;
    for (int axis = 0; axis < stream->rank; axis++) varying |= (lane->pattern[axis] != 0) << axis;
  }
  if (!look_back) return;
  if (!heads) {
    heads = &stream->lanes[stream->lane_count++];
    *heads = (ms_lane){.slot = MS_SLOT_HEADS, .whole = {NULL, 1, {.rank = stream->rank}}};
  }
  heads->gathers_marks = true;
  lay_in_order(stream, varying, heads);
}

static void list_lanes(ms_stream *stream) {
  const ms_task *task = &stream->task;
  stream->lane_count = 0;
  for (int i = 0; i < task->operand_count; i++) {
    const ms_operand *operand = &task->operands[i];
    if (operand->slot == MS_SLOT_TALLY) continue;
    ms_lane *lane = &stream->lanes[stream->lane_count++];
    *lane = (ms_lane){.slot = operand->slot, .position = operand->position};
    lane->whole = operand->region;
    memcpy(lane->pattern, operand->region.layout.strides, sizeof lane->pattern);
    if (!lane->position) lane->mapping = find_mapping(task->call, lane->whole.data);
  }
  if (!stream->carries) return;
  gather_marks(stream);
  stream->carry = (ms_lane){.slot = MS_SLOT_CARRIES,
                            .whole = {NULL, ms_stored_size(task), {.rank = stream->rank}}};
  lay_in_order(stream, ~stream->along, &stream->carry);
}

/* Memory order, but with the scanned axes in the order in which they are walked. */
static void order_cuts(ms_stream *stream) {
  const ms_task *task = &stream->task;
  stream->rank = task->space.rank;
  stream->along = 0;
  for (int i = 0; task->length && i < task->call->axis_count; i++)
    stream->along |= 1U << task->call->axes[i];
  for (int place = 0, next = 0; place < stream->rank; place++) {
    int axis = task->order[place];
    stream->cut_order[place] = stream->along >> axis & 1 ? task->call->axes[next++] : axis;
  }
}

/* ---- Berths ---- */

static int64_t room_for(const ms_stream *stream, const ms_lane *lane) {
  if (lane->position) return 0;
  ms_chunk full = ms_stream_chunk(stream, 0);
  ms_region share = ms_lane_share(stream, lane, &full);
  return ms_round_up(ms_layout_size(&share.layout) * share.element_size, MS_STREAM_ALIGNMENT);
}

static bool is_dense_in(const ms_stream *stream, const ms_lane *lane, int64_t number) {
  ms_chunk chunk = ms_stream_chunk(stream, number);
  ms_region share = ms_lane_share(stream, lane, &chunk);
  ms_region packed = ms_lane_packed(stream, lane, &chunk, share.data);
  for (int axis = 0; axis < stream->rank; axis++)
    if (share.layout.shape[axis] > 1 && share.layout.strides[axis] != packed.layout.strides[axis])
      return false;
  return true;
}

/* Only one axis is cut unevenly, so the first and the last chunk show every shape. */
static bool can_go_directly(const ms_stream *stream, const ms_lane *lane) {
  if (!ms_device_is_gpu(stream->device) || lane->position || lane->gathers_marks) return false;
  if (lane->mapping || (stream->task.emit == MS_EMIT_SEGMENTS && ms_lane_is_written(lane)))
    return false;
  ms_chunk everything = {0};
  memcpy(everything.extent, stream->task.space.shape, sizeof everything.extent);
  ms_region whole = ms_lane_share(stream, lane, &everything);
  ms_span span = ms_span_of(&whole);
  return is_dense_in(stream, lane, 0) && is_dense_in(stream, lane, stream->chunk_count - 1) &&
         ms_gpu_is_pinned(stream->device, span.low, span.high);
}

static void place_lanes(ms_stream *stream, bool direct) {
  for (int i = 0; i < stream->lane_count; i++) {
    ms_lane *lane = &stream->lanes[i];
    if (lane->direct != direct) continue;
    lane->offset = stream->berth_bytes;
    stream->berth_bytes += room_for(stream, lane);
  }
}

/* Staged lanes come first, so the host's side of a berth is the beginning of the device's. */
static void lay_out_berths(ms_stream *stream) {
  stream->berths = stream->chunk_count < MS_BERTHS ? (int)stream->chunk_count : MS_BERTHS;
  stream->berth_bytes = 0;
  place_lanes(stream, false);
  stream->staged_bytes = stream->berth_bytes;
  place_lanes(stream, true);
  stream->carry_bytes = stream->carries ? room_for(stream, &stream->carry) : 0;
}

/* ---- The budget ---- */

typedef struct trial {
  ms_task task;
  int64_t scratch_bytes;
} trial;

static ms_status note_scratch(const ms_task *task, int algorithm) {
  ms_plan plan;
  MS_TRY(ms_plan_task(task, algorithm, &plan));
  trial *attempt = (trial *)task;
  if (plan.scratch_bytes > attempt->scratch_bytes) attempt->scratch_bytes = plan.scratch_bytes;
  return MS_OK;
}

static int64_t captured_bytes(const ms_stream *stream) {
  const ms_program_definition *definition = &stream->task.program->definition;
  int64_t bytes = definition->values_size;
  if (bytes <= MS_MOST_INLINE_VALUE_BYTES) bytes = 0;
  for (int i = 0; i < definition->array_count; i++) {
    const ms_array *array = stream->given->arrays[i];
    if (ms_array_device(array) != stream->device)
      bytes += ms_array_size(array) * ms_type_size(ms_array_type(array));
  }
  return bytes;
}

/* Plans look at the alignment of addresses, and at nothing behind them. */
static ms_status measure(const ms_stream *stream, int64_t *bytes) {
  static _Alignas(MS_STREAM_ALIGNMENT) char nowhere[1];
  ms_places places = {nowhere, nowhere, nowhere, nowhere};
  trial attempt;
  attempt.scratch_bytes = 0;
  int64_t numbers[] = {0, stream->chunk_count / 2, stream->chunk_count - 1};
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
    ms_chunk chunk = ms_stream_chunk(stream, numbers[i]);
    MS_TRY(ms_stream_launch(stream, &chunk, &places, &attempt.task, note_scratch));
  }
  *bytes =
      ms_stream_bytes(stream) + SCRATCH_MARGIN * attempt.scratch_bytes + captured_bytes(stream);
  return MS_OK;
}

ms_status ms_stream_plan(ms_stream *stream) {
  order_cuts(stream);
  int64_t bytes = 0;
  for (int64_t limit = MOST_CHUNK_ELEMENTS; limit > 0; limit /= 2) {
    ms_stream_cut(stream, limit);
    list_lanes(stream);
    lay_out_berths(stream);
    if (stream->berth_bytes > MOST_BERTH_BYTES + stream->lane_count * MS_STREAM_ALIGNMENT) continue;
    MS_TRY(measure(stream, &bytes));
    if (bytes > stream->options.memory) continue;
    for (int i = 0; i < stream->lane_count; i++)
      stream->lanes[i].direct = can_go_directly(stream, &stream->lanes[i]);
    lay_out_berths(stream);
    return MS_OK;
  }
  return MS_FAIL(MS_INVALID,
                 "expected memory of at least %lld bytes for this call, of which %lld for what it "
                 "captures, got %lld",
                 (long long)bytes, (long long)captured_bytes(stream),
                 (long long)stream->options.memory);
}
