/* The measured choices behind a GPU plan. docs/performance.md gives the measurements. */
#ifndef MS_VERBS_TUNING_H
#define MS_VERBS_TUNING_H

#include "core/device.h"

#define MS_TUNING_SETTINGS(X)                                                                      \
  X(warps)           /* in a block */                                                              \
  X(blocks)          /* to keep on each multiprocessor */                                          \
  X(tile_bytes)      /* of shared memory for a block */                                            \
  X(strip_bytes)     /* of each row in a tile that has a warp a column */                          \
  X(unroll)          /* steps in a pass of the loop for plain rows; 0 for no such loop */          \
  X(ahead_bytes)     /* how far ahead to prefetch; 0 for not at all */                             \
  X(window_bytes)    /* the most that may be loading at once; 0 for no limit */                    \
  X(start_bytes)     /* of first tiles that each multiprocessor starts in a clock; 0 for all */    \
  X(hold_bytes)      /* the least in a sequence whose tiles are held in registers; 0 for none */   \
  X(pipeline_bytes)  /* the least in an input whose panels go through a pipeline; 0 for none */    \
  X(small_tiles)     /* the most for the kernel that is quick to compile; 0 for none */            \
  X(by_parts)        /* whether the parts of an element may become columns */                      \
  X(in_words)        /* whether an element of narrow parts may be kept in words */                 \
  X(bulk)            /* whether to use the bulk copy engine */                                     \
  X(reads_around)    /* whether a panel reads whole words for unaligned elements */                \
  X(passes_as_warps) /* whether one thread passes the gates of a pipeline for its warp */          \
  X(batch_bytes)     /* of bulk stores between waits */                                            \
  X(pending_batches) /* of those that a wait leaves queued */                                      \
  X(relay_chains)    /* the fewest whose tiles just hand on a prefix; a panel's lag too */         \
  X(map_bytes)       /* that a map's thread has in flight */                                       \
  X(architecture)    /* the newest instruction set to use */

typedef struct ms_tuning {
#define MS_TUNING_MEMBER(name) int name;
  MS_TUNING_SETTINGS(MS_TUNING_MEMBER)
} ms_tuning;

typedef enum ms_tiling {
  MS_TILES_ALONG_ROWS,
  MS_TILES_WITH_COLUMNS,
  MS_TILES_OF_BYTES,
  MS_TILES_WITH_ENDS,
  MS_TILES_HELD,
  MS_TILES_SMALL,
  MS_TILES_AS_PANELS,
  MS_PANELS_OF_BYTES,
  MS_PANELS_OF_MANY_PACKS,
  MS_PANELS_OF_FEW_PACKS,
  MS_PANELS_OF_SHORT_SEQUENCES,
  MS_PANELS_IN_PIPELINE
} ms_tiling;

/* Reads MOONSTRIDE_TUNING, such as "warps=4,bulk=0". Settings that it lacks are -1. */
ms_status ms_tuning_overrides(ms_tuning *overrides);
/* For threads that each hold `total_bytes` of accumulators. */
ms_tuning ms_tuning_for(const ms_target *target, const ms_tuning *overrides, int total_bytes,
                        ms_tiling tiling);
/* The same shared memory, for a `total` of warps on a multiprocessor in blocks of another size. */
ms_tuning ms_tuning_with_warps(const ms_target *target, ms_tuning tuning, int warps, int total);
/* What a block's threads can hold beside their work. */
int ms_spare_register_bytes(const ms_tuning *tuning);
/* On the whole card, as far as shared memory goes. */
int ms_blocks_that_fit(const ms_target *target, int shared_bytes);
/* A card that is not here, for explaining. */
ms_target ms_target_of_architecture(int architecture);

#endif
