/* How an arranged task will run. Planning is arithmetic only: it allocates and builds nothing. */
#ifndef MS_VERBS_PLAN_H
#define MS_VERBS_PLAN_H

#include "core/text.h"
#include "verbs/task.h"
#include "verbs/tuning.h"

typedef enum ms_algorithm {
  MS_ALGORITHM_SCAN,
  MS_ALGORITHM_PANELS,
  MS_ALGORITHM_PIPELINE, /* which the planner of panels may take instead */
  MS_ALGORITHM_SHORT,
  MS_ALGORITHM_SMALL,
  MS_ALGORITHM_SERIAL,
  MS_ALGORITHM_MAP,
  MS_ALGORITHM_MAP_STAGED,
  MS_ALGORITHM_MAP_TRANSPOSED,
  MS_ALGORITHM_SCAN_CPU,
  MS_ALGORITHM_MAP_CPU,
  MS_ALGORITHM_CHECK
} ms_algorithm;

/* An operand's layout class. */
typedef struct ms_access {
  uint8_t slot, row_rank, column_rank;
  uint8_t unit; /* the bytes that one load or store moves */
  int32_t flags, padding;
  int32_t stage; /* its place in shared memory */
} ms_access;

/* All that a kernel is compiled for, besides its program. No length, stride or address is here, so
 * few exist. Compared as bytes. */
typedef struct ms_variant {
  uint8_t algorithm, emit, architecture, operand_count;
  bool has_columns, batched, interleaved, relayed, windowed, holds, exclusive, empty, anchored,
      init_value, carry_value, identity, gapped, ragged, one_run, descends, reads_around, patched,
      passes_as_warps;
  bool tall;         /* see kernels/panel_tall.cuh */
  bool widens_bytes; /* see ms_running in kernels/walker.h */
  bool in_words;     /* see kernels/prelude_words.h */
  bool lingers;      /* see await_stores in kernels/transfer.cuh */
  bool starts_short; /* the first tile may have fewer rows */
  bool staggered;    /* neighbouring threads keep apart, so as to reach different banks */
  int32_t threads, blocks, row_warps, column_warps;
  int32_t run, pack, width, unroll, batch_bytes, pending_batches;
  int32_t tile_rows, tile_columns, turn_rows, hosted_bytes;
  int32_t notes;           /* the totals that a panel has room for, for each thread */
  int32_t warp_halo;       /* the columns that each warp of a panel shares with the next */
  int32_t sightings;       /* the totals that such a thread awaits at once */
  int32_t level_bytes;     /* in a row of a panel, of the inputs that are MS_LEVEL */
  int32_t joiners, movers; /* a pipeline's threads, beside those that walk */
  int32_t stage_bytes, shared_bytes;
  int32_t read_stage_bytes;        /* of a tile. Those come first */
  ms_access access[MS_SLOT_COUNT]; /* in the order of the task's operands */
} ms_variant;

typedef struct ms_plan {
  ms_variant variant;
  ms_frame frame;
  int64_t blocks, scratch_bytes;
  int epochs; /* that its kernel tags scratch with */
} ms_plan;

static inline bool ms_is_piped(const ms_variant *variant) {
  return variant->algorithm == MS_ALGORITHM_PIPELINE;
}

static inline int ms_block_threads(const ms_variant *variant) {
  return variant->threads + variant->joiners + variant->movers;
}

/* ---- plan_choice.c and plan.c ---- */

ms_algorithm ms_scan_algorithm(const ms_task *task);
ms_status ms_plan_task(const ms_task *task, ms_algorithm algorithm, ms_plan *plan);

/* ---- For the planners ---- */

/* The elements that a stage in kernels/short_stage.cuh spares: for its skew, and to align the next.
 */
enum { MS_STAGE_SLACK = 2 * MS_CHUNK_BYTES };
enum {
  MS_WARP = 32,
  MS_WORD_BYTES = 4,
  MS_MOST_BYTES_IN_A_TOTAL = 64 /* that a thread keeps easily */
};

static inline int64_t ms_divide_up(int64_t number, int64_t by) { return (number + by - 1) / by; }
static inline int64_t ms_round_up(int64_t number, int64_t to) {
  return ms_divide_up(number, to) * to;
}
static inline int64_t ms_clamp(int64_t value, int64_t least, int64_t most) {
  if (value > most) value = most;
  return value < least ? least : value;
}
static inline int ms_power_of_two_below(int64_t value) {
  return value > 1 ? 1 << (63 - __builtin_clzll((uint64_t)value)) : 1;
}
/* The widest load that suits addresses and sizes whose bits have been or-ed together. */
static inline int ms_widest_unit(uint64_t bits) { return 1 << __builtin_ctzll(bits | 16); }

/* Whether the number of results depends on the data. */
static inline bool ms_sifts(int emit) { return emit == MS_EMIT_SEGMENTS || emit == MS_EMIT_KEPT; }

/* Whether it has memory that the kernel touches at every element. */
static inline bool ms_operand_moves(const ms_task *task, const ms_operand *operand) {
  return !operand->position && ms_slot_travels(operand->slot, task->emit);
}

/* Whether it moves, and differs from row to row but not from column to column. */
static inline bool ms_operand_is_level(const ms_task *task, const ms_operand *operand) {
  return ms_operand_moves(task, operand) && (operand->repeats & (MS_LEVEL | MS_STEADY)) == MS_LEVEL;
}

int ms_largest_element(const ms_task *task);    /* of those that move; at least 1 */
int ms_bytes_read(const ms_task *task);         /* for each element; at least 1 */
int ms_heavier_bytes(const ms_task *task);      /* those, or a scan's result if that is wider */
int64_t ms_input_bytes(const ms_task *task);    /* in all, but for inputs that repeat */
int ms_stored_size(const ms_task *task);        /* of the accumulator, in memory */
int ms_accumulator_size(const ms_task *task);   /* as the kernel keeps it */
bool ms_keeps_words(const ms_task *task);       /* see kernels/prelude_words.h */
int ms_accumulator_unit(const ms_task *task);   /* about the bytes of it in each register */
bool ms_accumulates_bytes(const ms_task *task); /* each of which takes a register */
bool ms_task_is_segmented(const ms_task *task);
bool ms_rows_fill_sectors(const ms_task *task); /* were they dense and aligned */

static inline bool ms_scans_batch(const ms_task *task) {
  return task->emit == MS_EMIT_EACH && task->rows > task->length;
}

enum { MS_MOST_NARROW_COLUMNS = 15 };
bool ms_rows_are_narrow(const ms_task *task); /* enough for one thread to take them whole */
bool ms_has_too_many_narrow_columns(const ms_task *task); /* for that to be best */

/* The bytes of a short sequence past which threads share it, to reduce it. */
int ms_most_uncut_bytes(const ms_task *task);

enum { MS_MOST_STACKED_LENGTH = 128 };
/* Whether short sequences, were they dense, would each start within `leeway` bytes of the same bank
 * as the one before. */
bool ms_stacks_sequences(const ms_task *task, int leeway);

bool ms_task_anchors(const ms_task *task); /* see MS_ANCHORED in kernels/walker.h */
/* A reversed scan starts at the end of its arrays, which is seldom aligned. If its first tile is a
 * few rows short, the others are as aligned as the arrays, and need no shifting. */
bool ms_may_start_short(const ms_task *task);
int ms_shortfall(const ms_task *task); /* those rows, or 0. They never add a tile */
/* Whether it is an input of bytes that are widened or compared, and so must each be freed from its
 * neighbours. Those that only wrap need not be. */
bool ms_takes_bytes_apart(const ms_task *task, const ms_operand *operand);
/* Whether the accumulator is one byte, which the operator compares, in a walk on a GPU. */
bool ms_compares_bytes(const ms_task *task);
bool ms_compares_signed_bytes(const ms_task *task);
/* Whether it has columns, but lies closest along rows. */
bool ms_operand_lies_down(const ms_operand *operand);
/* Whether some input of a scan has columns, but lies closest from one sequence to the next. */
bool ms_lies_across_bands(const ms_task *task);
/* Its address and every stride but one, or-ed together. */
uint64_t ms_alignment_bits(const ms_operand *operand, int skipped_step);
/* How many neighbouring columns make a 16-byte load without too many accumulators. */
int ms_usual_width(const ms_task *task);
/* Covers the task with tiles of this size, a block each. */
void ms_plan_grid(const ms_task *task, int64_t tile_rows, int64_t tile_columns, ms_plan *plan);
/* Makes them so many `rows` of one sequence, each of which then has chains of its own. */
void ms_plan_sequences(const ms_task *task, int64_t rows, ms_plan *plan);
/* Tiles that wait for each other need slots to post in (kernels/slots.cuh), and only as many blocks
 * as can run at once. */
void ms_plan_board(const ms_task *task, int64_t slots, ms_plan *plan);
/* For tiles that look far back. See draw_tile in kernels/tile.cuh. */
void ms_plan_pace(const ms_task *task, const ms_tuning *tuning, ms_plan *plan);
int64_t ms_board_bytes(const ms_task *task, const ms_variant *variant, int64_t slots);
int64_t ms_slot_bytes(const ms_task *task, const ms_variant *variant);

/* For each operand, the one whose stage in shared memory it uses: itself, for an output an input of
 * its size, or -1. An input that has any of these `repeats` is read where it lies. */
void ms_share_stages(const ms_task *task, int repeats, int *owners);
int ms_staged_bytes(const ms_task *task, const int *owners); /* for each element */
/* Where results are as many as the data says. The first settles the pack and the turns, and gives
 * the run. The second follows the stages, whose `owners` may be NULL if there are none. */
int ms_choose_sieve(const ms_task *task, const int *owners, int budget, ms_variant *variant);
void ms_place_sieves(const ms_task *task, const int *owners, ms_variant *variant);
/* Settles how a tile of the variant's width lies in shared memory, and then how it gets there. */
void ms_shape_tile(const ms_task *task, ms_tuning tuning, ms_variant *variant);
void ms_choose_movers(const ms_task *task, const int *owners, const ms_tuning *tuning,
                      ms_variant *variant);
/* For threads that load and store their own packs: settles their width, which is the given one or
 * 1, and says how many to load at once to have about `bytes` in flight. */
void ms_choose_direct_width(const ms_task *task, int width, ms_variant *variant);
int ms_packs_in_flight(const ms_task *task, int width, int bytes);

void ms_plan_scan(const ms_task *task, ms_plan *plan);
void ms_plan_panels(const ms_task *task, ms_plan *plan);
bool ms_suits_short(const ms_task *task);
bool ms_fits_short_strips(const ms_task *task); /* of sequences too wide for a tile */
void ms_plan_short(const ms_task *task, ms_plan *plan);
bool ms_suits_small(const ms_task *task);
/* Whether it would suit that kernel even if each element took a trip to memory of its own. */
bool ms_is_tiny(const ms_task *task);
void ms_plan_small(const ms_task *task, ms_plan *plan);
void ms_plan_serial(const ms_task *task, ms_plan *plan);
void ms_plan_map(const ms_task *task, ms_plan *plan);
void ms_plan_map_staged(const ms_task *task, ms_plan *plan);
void ms_plan_map_transposed(const ms_task *task, ms_plan *plan);
void ms_plan_scan_cpu(const ms_task *task, ms_plan *plan);
void ms_plan_map_cpu(const ms_task *task, ms_plan *plan);

/* ---- source.c, explain.c and launch.c ---- */

const char *ms_slot_name(int slot, char buffer[8]);
ms_status ms_write_source(const ms_program *program, const ms_variant *variant, ms_text *source);
ms_status ms_explain_plan(const ms_task *task, const ms_plan *plan);
ms_status ms_launch_plan(const ms_task *task, ms_plan *plan);
/* Plans, and then launches or explains. */
ms_status ms_launch_task(const ms_task *task, ms_algorithm algorithm);

#endif
