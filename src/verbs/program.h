/* A user's compiled functions, and the kernels that have been built around them. */
#ifndef MS_VERBS_PROGRAM_H
#define MS_VERBS_PROGRAM_H

#include "verbs/plan.h"

/* Larger captures go to device memory: a long argument slows every launch. */
enum { MS_MOST_INLINE_VALUE_BYTES = 512 };

/* Longer values live in local memory. lua/moonstride/compiler/c_types.lua has the same bound. */
enum { MS_MOST_REGISTER_SCALARS = 64 };

typedef struct ms_check_record {
  uint64_t captures, data; /* hashes of what was last tried */
  int attempts;
} ms_check_record;

struct ms_program {
  ms_runtime *runtime;
  ms_program_definition definition; /* with its own texts, and references to its types */
  bool rounds_floats;
  bool accumulates_bytes;       /* each of which takes a register */
  bool outgrows_registers;      /* so that accumulators live in local memory */
  ms_program *by_parts, *whole; /* its own copy of the definition's; the owner of such a copy */
  ms_tuning overrides;
  struct ms_built_kernel *kernels;
  ms_check_record checked;
  int64_t latest_length, latest_found;   /* of a filter or a reduction by segment */
  ms_text plan_text, kernel_text, cubin; /* the latest explanation */
  ms_program *next_copier;
};

/* A program that does not keep its runtime alive, for the runtime's own use. */
ms_status ms_program_make(ms_runtime *runtime, const ms_program_definition *definition,
                          ms_program **program);
void ms_program_destroy(ms_program *program);

/* ---- kernels.c ---- */

/* Finds the kernel, or builds it. */
ms_status ms_program_kernel(ms_program *program, ms_device *device, const ms_variant *variant,
                            ms_kernel **kernel);
/* If both kernels are still to be built, builds them side by side. */
ms_status ms_program_build_both(ms_program *program, ms_device *device, const ms_variant *quicker,
                                const ms_variant *slower);
/* Waits, so that no running kernel can still name one of the fault messages. */
void ms_program_unload(ms_program *program);

#endif
