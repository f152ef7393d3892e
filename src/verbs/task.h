/* One call of a verb, on its way from arrays to a launch.
 *
 * A verb adds its operands, all over one shape, and says which axes become the kernel's rows and
 * which its columns (see kernels/job.h). Launching then plans, compiles if need be, and runs. */
#ifndef MS_VERBS_TASK_H
#define MS_VERBS_TASK_H

#include "core/device.h"
#include "core/layout.h"
#include "kernels/job.h"

/* What an operand is for. Those before MS_SLOT_OUTPUT are read at every element. */
typedef enum ms_slot {
  MS_SLOT_INPUT = 0,
  MS_SLOT_KEYS = MS_SLOT_INPUT + MS_MAX_OPERANDS,
  MS_SLOT_HEADS,
  MS_SLOT_TAILS,
  MS_SLOT_OUTPUT,
  MS_SLOT_INITS = MS_SLOT_OUTPUT + MS_MAX_OPERANDS,
  MS_SLOT_CARRIES,
  MS_SLOT_FINALS,
  MS_SLOT_SEGMENT_KEYS,
  MS_SLOT_TALLY,
  MS_SLOT_COUNT
} ms_slot;

typedef struct ms_operand {
  int slot;
  bool position; /* its addresses are its values */
  ms_region region;
  int row_rank, column_rank;
  int repeats;                    /* of what a scan reads: MS_STEADY, MS_PERIODIC and MS_LEVEL */
  ms_step steps[MS_MAX_RANK + 2]; /* the rows', then the columns' */
} ms_operand;

typedef uint32_t ms_axes; /* a set: bit i is axis i */

struct ms_task;
/* Takes an arranged task, and its ms_algorithm, in place of a launch. */
typedef ms_status ms_launcher(const struct ms_task *task, int algorithm);

typedef struct ms_task {
  ms_program *program;
  const ms_call *call;
  ms_device *device;
  ms_target target;
  bool explaining;       /* nothing is allocated or run */
  bool streamed;         /* whether whole, or one of its chunks */
  bool splits;           /* its elements have yet to be split into parts */
  ms_launcher *launcher; /* optional */

  ms_layout space;        /* the shape of the call; its strides are unused */
  int order[MS_MAX_RANK]; /* the axes from the slowest in memory to the fastest */
  int64_t rows, columns, length;
  int emit;
  bool empty;       /* every sequence is, so its result is its seed */
  int64_t capacity; /* of outputs whose length depends on the data */

  ms_results made;
  ms_array *stand_ins[MS_MAX_OPERANDS]; /* written in place of outputs that overlap what is read */
  int operand_count;
  ms_operand operands[MS_SLOT_COUNT];
} ms_task;

static inline bool ms_slot_is_read(int slot) { return slot < MS_SLOT_OUTPUT; }
static inline bool ms_slot_is_output(int slot) {
  return slot >= MS_SLOT_OUTPUT && slot < MS_SLOT_INITS;
}
/* Whether the kernel touches it at every element. */
static inline bool ms_slot_travels(int slot, int emit) {
  return ms_slot_is_read(slot) || (ms_slot_is_output(slot) && emit == MS_EMIT_EACH);
}

/* ---- task.c: operands that are read ---- */

/* Settles the device and the shape, and adds the inputs. */
ms_status ms_task_begin(ms_task *task, ms_program *program, const ms_call *call);
/* Refuses an array of another type or device. `role` names it in the message. */
ms_status ms_task_admit(const ms_task *task, const ms_array *array, const ms_type *type,
                        const char *role);
ms_operand *ms_task_add(ms_task *task, int slot, const ms_region *region);
/* The call's shape without some axes. */
ms_layout ms_task_shape_without(const ms_task *task, ms_axes dropped);
/* Adds a region of that shape, as one that does not change along the dropped axes. */
void ms_task_add_without(ms_task *task, int slot, const ms_region *region, ms_axes dropped);

/* ---- outputs.c: operands that are written ---- */

/* Makes an array without the dropped axes, laid out in the task's order, and adds it. */
ms_status ms_task_make(ms_task *task, int slot, const ms_type *type, ms_axes dropped,
                       ms_array **array);
/* Adds the caller's outputs, or new ones. Everything that is read must have been added. */
ms_status ms_task_add_outputs(ms_task *task, ms_axes dropped);
/* Hands over what was made, or after a failure releases it. Returns the final status. */
ms_status ms_task_end(ms_task *task, ms_status status, ms_results *results);

/* ---- arrange.c: from axes to rows and columns ---- */

ms_divisor ms_divisor_of(int64_t value);
/* Sets the task's order to the one in which a layout lies in memory. */
void ms_task_order_like(ms_task *task, const ms_layout *layout);
/* The place, in the task's order, of the axis along which an operand lies closest; or -1. */
int ms_task_closest_place(const ms_task *task, const ms_operand *operand);
/* The first `row_count` of `axes`, which lists all from slowest to fastest, become the rows. */
void ms_task_arrange(ms_task *task, const int *axes, int row_count);

/* ---- parts.c: elements whose parts never meet ---- */

/* The rest of a scan or a reduction along some axes, once it has all its operands. */
typedef ms_status ms_scanner(ms_task *task, ms_axes along);
/* Whether an arranged task goes faster with each part of its elements as a column. */
bool ms_suits_parts(const ms_task *task);
/* Gives the task another axis, of parts, and the program for those, and hands it on. */
ms_status ms_scan_by_parts(ms_task *task, ms_axes along, ms_scanner *scan);

/* ---- The verbs ---- */

ms_status ms_run_map(ms_task *task);
ms_status ms_run_scan(ms_task *task); /* and reduce */
ms_status ms_run_filter(ms_task *task);
/* Finishes a filter or a reduction by segment, whose length the kernel finds. */
ms_status ms_run_compacting(ms_task *task);
/* Each launches a task whose operands have all been added. */
ms_status ms_launch_scan(ms_task *task);
ms_status ms_launch_map(ms_task *task);
/* Refuses an operator that is plainly not associative on an arranged task's data. */
ms_status ms_check_operator(ms_task *task);

#endif
