/* What the parts of the panel planner share. */
#ifndef MS_VERBS_PLAN_PANELS_H
#define MS_VERBS_PLAN_PANELS_H

#include "verbs/plan.h"

enum { MS_MOST_ONE_RUN_ROWS = 128, MS_FEW_COLUMNS = 128 };
enum { MS_INPUT_FOR_SCRATCH = 100 /* bytes, for each one */ };
enum { MS_LEAST_RINGED_LENGTH = 640 /* in a batch, where each has a ring of its own */ };

/* A row's gap is this much longer than the least, at most. */
enum { MS_GAP_LEEWAY = MS_CHUNK_BYTES - 1 };

/* Panels in groups need a note for each pack from so many lists: their own group's, and one more.
 */
enum { MS_FEWEST_LISTS = 2, MS_MOST_GROUP_BITS = 3 };
enum { MS_MOST_SIGHTINGS = (1 << MS_MOST_GROUP_BITS) - 1 /* a group's, but for its last */ };

/* The room that operands have in shared memory. */
typedef struct ms_stages {
  int count, bytes; /* the second for each element, over all of them */
  int size[MS_SLOT_COUNT], room[MS_SLOT_COUNT];
  int level_bytes; /* that the last gives up for each row, to inputs that are MS_LEVEL */
} ms_stages;

/* A task, with the choices made for it so far. */
typedef struct ms_panel_draft {
  const ms_task *task;
  int owners[MS_SLOT_COUNT]; /* from ms_share_stages */
  ms_tuning tuning;
  ms_stages stages;
  int good_rows;        /* to aim for in strips */
  int fewest_rows;      /* to accept, if that makes one strip of all the columns */
  int gap_room;         /* that a stage with gaps sets aside. It is compiled in, unlike those two */
  bool writes_directly; /* so strips must be whole sectors of the result */
} ms_panel_draft;

static inline int ms_panel_note_count(const ms_variant *variant) {
  return variant->threads * variant->notes;
}

static inline bool ms_scans_one_long_sequence(const ms_task *task) {
  return task->emit == MS_EMIT_EACH && task->rows == task->length &&
         task->length >= MS_LEAST_RINGED_LENGTH;
}

/* That a whole row takes. */
static inline int64_t ms_overlapping_warps(const ms_task *task, const ms_variant *variant) {
  return ms_divide_up(task->columns - variant->warp_halo, MS_WARP - variant->warp_halo);
}

/* ---- plan_panel_stages.c. A `gap` is the least after each row, or 0 if rows have none ---- */

void ms_choose_panel_rows(ms_panel_draft *draft, const ms_variant *variant);
int ms_panel_notes_bytes(const ms_task *task, const ms_variant *variant);
/* What follows each element. */
int ms_panel_padding(const ms_variant *variant, int size);
/* What may follow each row, under MS_SPREAD. */
int ms_panel_spread(int size);
void ms_place_panel_stages(ms_panel_draft *draft, ms_variant *variant);
void ms_place_panel_rows(ms_panel_draft *draft, bool gapped, ms_plan *plan);
int64_t ms_columns_that_fit(const ms_stages *stages, int gap, int64_t rows);
int64_t ms_rows_that_fit(const ms_stages *stages, int gap, int64_t columns);

/* ---- plan_panel_descent.c. Each settles the strips, or else changes nothing ---- */

bool ms_descend_whole_rows(ms_panel_draft *draft, ms_plan *plan);
bool ms_descend_strips(const ms_panel_draft *draft, ms_plan *plan);

/* ---- plan_panel_tall.c ---- */

bool ms_suits_tall_tiles(const ms_task *task, const ms_variant *variant); /* given strips */
/* Settles the block and the strips anew, and completes the plan, or else changes nothing. */
bool ms_take_tall_tiles(ms_panel_draft draft, ms_plan *plan);

/* ---- plan_panel_pipeline.c ---- */

bool ms_suits_pipeline(const ms_panel_draft *draft, const ms_variant *variant);
/* Settles the block and the strips anew. */
void ms_pipe_panels(ms_panel_draft *draft, ms_plan *plan);
bool ms_pipeline_works(const ms_task *task, const ms_plan *plan); /* once that is complete */

/* ---- plan_panel_packs.c, _blocks.c, _strips.c, _runs.c, _movers.c and _chains.c ---- */

int ms_panel_width(const ms_task *task);
void ms_choose_panel_block(ms_panel_draft *draft, ms_variant *variant);
int ms_panel_unroll(const ms_task *task, const ms_variant *variant, int usual);
int64_t ms_halo_columns(const ms_task *task, const ms_variant *variant);
/* Strips are made equal, so that the last is not nearly empty. */
void ms_share_columns(const ms_task *task, int64_t strips, int64_t unit, int64_t margin,
                      ms_frame *frame);
void ms_choose_panel_strips(ms_panel_draft *draft, ms_plan *plan);
int ms_panel_gap(const ms_task *task, const ms_plan *plan);
void ms_cut_panel_runs(const ms_panel_draft *draft, bool whole, ms_plan *plan);
void ms_choose_panel_movers(const ms_panel_draft *draft, bool prefetching, ms_plan *plan);
void ms_chain_panels(const ms_task *task, const ms_tuning *tuning, ms_plan *plan);

#endif
