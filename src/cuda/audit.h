/* Finds instructions that NVIDIA's compilers are known to get wrong. A kernel that has one is
 * compiled again, in a way that avoids it. docs/internals.md lists these faults. */
#ifndef MS_CUDA_AUDIT_H
#define MS_CUDA_AUDIT_H

#include <stddef.h>

enum {
  MS_GUARD_SUMS = 1,      /* defined for the prelude, which then hides the terms of wide sums */
  MS_GUARD_NARROWING = 2, /* the same, for what is cast to 8 or 16 bits */
  MS_GUARD_ORDER = 4,     /* and for signed integers that are put in order */
  MS_UNOPTIMISED = 8      /* ptxas runs at -O0: right, but much slower */
};

/* What NVRTC has just made. */
typedef struct ms_build {
  int architecture; /* 90 for sm_90 */
  unsigned defences;
  const char *ptx, *cubin;
  size_t cubin_size;
} ms_build;

/* The defences to compile with next. The build is sound if they are the ones that it had. */
unsigned ms_audit(const ms_build *build);

#endif
