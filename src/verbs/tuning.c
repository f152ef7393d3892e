#include "verbs/tuning.h"

#include "core/error.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { KIB = 1024, RESERVED_FOR_EACH_BLOCK = KIB, SMALLEST_GOOD_TILE = 30 * KIB };
enum { SHARED_GRAIN = 128 /* in which a block is given shared memory */ };
enum { MOST_BLOCKS = 16 /* that every card can keep on a multiprocessor */ };
enum { MEASURED_PROCESSORS = 132, LEAST_HELD_MEBIBYTES = 128, LEAST_PIPED_MEBIBYTES = 64 };
enum { TILE_START_BYTES = 16 /* as fast as memory reads */, PANEL_START_BYTES = 11 };
enum { REGISTERS = 64 * KIB, MOST_THREAD_REGISTERS = 255, WORKING_REGISTERS = 52 };

/* Larger accumulators need more registers a thread and longer runs to pay for joining them, and
 * their blocks compute for long enough to be worth keeping out of step. */
typedef struct block_shape {
  int most_total_bytes, warps, blocks, unroll, ahead_mebibytes, window_mebibytes;
} block_shape;

/* clang-format off */
static const block_shape ALONG_ROWS[] = {
  /* bytes   warps blocks unroll ahead window */
  {4,        8,    5,     1,     8,    0},
  {24,       8,    3,     1,     8,    0},
  {48,       8,    2,     1,     8,    13},
  {64,       4,    2,     16,    8,    13},
  {128,      4,    3,     0,     8,    13},
  {INT_MAX,  4,    2,     0,     8,    13}};
static const block_shape WITH_COLUMNS[] = {
  {16,       8,    4,     1,     4,    0},
  {32,       8,    3,     1,     4,    0},
  {64,       4,    3,     1,     4,    0},
  {INT_MAX,  4,    2,     0,     4,    0}};
/* Accumulators made of bytes take four times the registers, and as many instructions. */
static const block_shape OF_BYTES[] = {
  {24,       4,    2,     1,     8,    0},
  {64,       4,    2,     1,     8,    13},
  {INT_MAX,  4,    2,     0,     8,    13}};
/* Most of a reduction's tiles wait if it has many sequences, so more of them take turns. */
static const block_shape WITH_ENDS[] = {
  {16,       4,    6,     1,     0,    0},
  {INT_MAX,  4,    4,     1,     0,    0}};
static const block_shape HELD[] = {
  {8,        8,    2,     1,     8,    0},
  {INT_MAX,  4,    2,     1,     8,    0}};
static const block_shape SMALL[] = {
  {INT_MAX,  8,    2,     0,     0,    0}};
static const block_shape AS_PANELS[] = {
  {4,        8,    3,     4,     6,    0},
  {16,       8,    2,     4,     8,    0},
  {INT_MAX,  8,    2,     1,     8,    0}};
static const block_shape OF_MANY_PACKS[] = {
  {4,        14,   2,     4,     8,    0},
  {INT_MAX,  12,   2,     4,     8,    0}};
/* Each panel has very many runs to join, so more and smaller blocks take turns. */
static const block_shape OF_FEW_PACKS[] = {
  {1,        4,    6,     8,     6,    0},
  {INT_MAX,  4,    4,     4,     6,    0}};
static const block_shape OF_SHORT_SEQUENCES[] = {
  {INT_MAX,  4,    3,     1,     8,    0}};
/* Its warps depend on the columns. */
static const block_shape IN_PIPELINE[] = {
  {INT_MAX,  1,    1,     4,     4,    0}};
/* clang-format on */

static const block_shape *const SHAPES[] = {[MS_TILES_ALONG_ROWS] = ALONG_ROWS,
                                            [MS_TILES_WITH_COLUMNS] = WITH_COLUMNS,
                                            [MS_TILES_OF_BYTES] = OF_BYTES,
                                            [MS_TILES_WITH_ENDS] = WITH_ENDS,
                                            [MS_TILES_HELD] = HELD,
                                            [MS_TILES_SMALL] = SMALL,
                                            [MS_TILES_AS_PANELS] = AS_PANELS,
                                            [MS_PANELS_OF_BYTES] = OF_BYTES,
                                            [MS_PANELS_OF_MANY_PACKS] = OF_MANY_PACKS,
                                            [MS_PANELS_OF_FEW_PACKS] = OF_FEW_PACKS,
                                            [MS_PANELS_OF_SHORT_SEQUENCES] = OF_SHORT_SEQUENCES,
                                            [MS_PANELS_IN_PIPELINE] = IN_PIPELINE};

static int at_most(int value, int most) { return value < most ? value : most; }

static int share_of_each(int shared_bytes, int blocks) {
  return shared_bytes / blocks / SHARED_GRAIN * SHARED_GRAIN - RESERVED_FOR_EACH_BLOCK;
}

/* Distances were measured on 132 multiprocessors, and grow with their number, as memory does. */
static int scaled(const ms_target *target, int mebibytes) {
  return mebibytes * KIB * target->processors / MEASURED_PROCESSORS * KIB;
}

/* Smaller panels follow each other more closely. */
static int panel_lag(const ms_target *target, const block_shape *shape) {
  int measured = shape->blocks > 2 ? 48 : 40;
  return (measured * target->processors + MEASURED_PROCESSORS - 1) / MEASURED_PROCESSORS;
}

int ms_spare_register_bytes(const ms_tuning *tuning) {
  int threads = 32 * tuning->warps;
  int each = at_most(REGISTERS / (threads * tuning->blocks), MOST_THREAD_REGISTERS);
  return (each - WORKING_REGISTERS) * threads * 4;
}

ms_tuning ms_tuning_for(const ms_target *target, const ms_tuning *overrides, int total_bytes,
                        ms_tiling tiling) {
  const block_shape *shape = SHAPES[tiling];
  while (shape->most_total_bytes < total_bytes) shape++;
  bool panels = tiling >= MS_TILES_AS_PANELS;
  int shared_bytes = (int)target->shared_bytes + RESERVED_FOR_EACH_BLOCK;
  ms_tuning tuning = {.warps = shape->warps,
                      .blocks = at_most(shape->blocks, shared_bytes / SMALLEST_GOOD_TILE),
                      .strip_bytes = 256,
                      .unroll = shape->unroll,
                      .ahead_bytes = scaled(target, shape->ahead_mebibytes),
                      .window_bytes = scaled(target, shape->window_mebibytes),
                      .start_bytes = panels ? PANEL_START_BYTES : TILE_START_BYTES,
                      .hold_bytes = scaled(target, LEAST_HELD_MEBIBYTES),
                      .pipeline_bytes = scaled(target, LEAST_PIPED_MEBIBYTES),
                      .small_tiles = 2 * target->processors,
                      .by_parts = true,
                      .in_words = true,
                      .bulk = true,
                      .reads_around = true,
                      .passes_as_warps = true,
                      .batch_bytes = 4 * KIB,
                      .pending_batches = 2,
                      .relay_chains = panels ? panel_lag(target, shape) : 2 * target->processors,
                      .map_bytes = 64,
                      .architecture = target->architecture};
#define OVERRIDE(name)                                                                             \
  if (overrides->name >= 0) tuning.name = overrides->name;
  MS_TUNING_SETTINGS(OVERRIDE)
  if (!tuning.tile_bytes) tuning.tile_bytes = share_of_each(shared_bytes, tuning.blocks);
  tuning.tile_bytes = at_most(tuning.tile_bytes, (int)target->shared_bytes);
  tuning.architecture = at_most(tuning.architecture, target->architecture);
  if (tuning.architecture < 90) tuning.bulk = 0;
  /* Older cards cannot exchange chunks cheaply, and those from sm_120 have slower memory. */
  if (tuning.architecture < 90 || tuning.architecture >= 120)
    tuning.hold_bytes = tuning.pipeline_bytes = 0;
  return tuning;
}

ms_tuning ms_tuning_with_warps(const ms_target *target, ms_tuning tuning, int warps, int total) {
  int shared_bytes = (tuning.tile_bytes + RESERVED_FOR_EACH_BLOCK) * tuning.blocks;
  tuning.blocks = at_most(total / warps, MOST_BLOCKS);
  tuning.warps = warps;
  tuning.tile_bytes =
      at_most(share_of_each(shared_bytes, tuning.blocks), (int)target->shared_bytes);
  return tuning;
}

int ms_blocks_that_fit(const ms_target *target, int shared_bytes) {
  int taken = (shared_bytes + RESERVED_FOR_EACH_BLOCK + SHARED_GRAIN - 1) & -SHARED_GRAIN;
  return ((int)target->shared_bytes + RESERVED_FOR_EACH_BLOCK) / taken * target->processors;
}

static int *find_setting(ms_tuning *tuning, const char *name, size_t length) {
#define FIND(setting)                                                                              \
  if (length == strlen(#setting) && !memcmp(name, #setting, length)) return &tuning->setting;
  MS_TUNING_SETTINGS(FIND)
  return NULL;
}

static bool is_usable(const ms_tuning *overrides) {
  return overrides->warps && overrides->warps <= 32 && overrides->blocks &&
         overrides->blocks <= 32 && overrides->batch_bytes &&
         (overrides->batch_bytes < 0 || overrides->batch_bytes % 16 == 0) &&
         overrides->pending_batches <= 16 && overrides->unroll <= 64;
}

ms_status ms_tuning_overrides(ms_tuning *overrides) {
  memset(overrides, -1, sizeof *overrides);
  for (const char *text = getenv("MOONSTRIDE_TUNING"); text && *text;) {
    size_t length = strcspn(text, "=,");
    int *setting = text[length] == '=' ? find_setting(overrides, text, length) : NULL;
    char *end = NULL;
    long value = setting ? strtol(text + length + 1, &end, 10) : -1;
    bool valid =
        value >= 0 && value <= INT_MAX && end != text + length + 1 && (!*end || *end == ',');
    if (valid) *setting = (int)value;
    if (!valid || !is_usable(overrides))
      return MS_FAIL(MS_INVALID, "expected settings such as warps=4 in MOONSTRIDE_TUNING, got %s",
                     text);
    text = *end ? end + 1 : end;
  }
  return MS_OK;
}

ms_target ms_target_of_architecture(int architecture) {
  int kibibytes = 99;
  if (architecture < 80) kibibytes = 64;
  if (architecture == 80 || architecture == 87) kibibytes = 163;
  if (architecture >= 90 && architecture < 120) kibibytes = 227;
  return (ms_target){.architecture = architecture,
                     .processors = MEASURED_PROCESSORS,
                     .shared_bytes = (int64_t)kibibytes * KIB};
}
