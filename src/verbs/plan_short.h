/* What the two parts of the planner for short sequences share. */
#ifndef MS_VERBS_PLAN_SHORT_H
#define MS_VERBS_PLAN_SHORT_H

#include "verbs/plan.h"

enum { MS_FEW_TURNS = 2, MS_TOLERABLE_TURNS = 4 };

/* How threads share out a sequence. */
typedef struct ms_short_cut {
  int width, pack; /* the columns and the rows that a thread takes at once */
  int lanes, run;  /* the threads for those columns, and the rows for each */
  int lead;        /* the most packs that a sequence is ahead of another */
  int turns;       /* that a warp's access to shared memory takes */
  bool ragged;     /* sequences are not whole packs */
} ms_short_cut;

/* The elements that a thread takes at once. */
static inline int ms_cut_items(ms_short_cut cut) { return cut.width * cut.pack; }

/* `input` is the largest of those that are staged. */
ms_short_cut ms_cut_short_sequences(const ms_task *task, const ms_operand *input, bool in_strips);

#endif
