/* The part of CUDA C++ that the kernels use, for a host's C++ compiler. Like NVRTC, it brings in
 * no system header. __CUDA_ARCH__ stays undefined, so kernels take their paths without PTX. */
#include "machine.h"

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __device__
#define __host__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

typedef __SIZE_TYPE__ size_t;
struct __align__(8) uint2 {
  unsigned x, y;
};
struct __align__(16) uint4 {
  unsigned x, y, z, w;
};

static const emulated_machine *emulated;

#define threadIdx (emulated->thread)
#define blockIdx (emulated->block)
#define blockDim (emulated->block_size)
#define gridDim (emulated->grid_size)

static inline char *emulated_shared_memory() { return emulated->shared_memory; }

/* ---- Waiting and collectives: the only places where another thread gets to run ---- */

#define EMULATED_LINE int line = __builtin_LINE()

static inline void __nanosleep(unsigned) { emulated->sleep(); }
static inline void __threadfence() { __asm__ volatile("" ::: "memory"); }
static inline void __syncthreads(EMULATED_LINE) { emulated->meet_block(line); }
static inline void __syncwarp(unsigned mask = ~0u, EMULATED_LINE) {
  emulated->meet_warp(mask, 0, line);
}

template <class Word>
static inline Word emulated_shuffle(unsigned mask, Word word, unsigned lane, int line) {
  struct Parts {
    unsigned words[sizeof(Word) / 4];
  } parts = __builtin_bit_cast(Parts, word);
  for (unsigned &part : parts.words) part = emulated->meet_warp(mask, part, line)->words[lane];
  return __builtin_bit_cast(Word, parts);
}

template <class Word>
static inline Word __shfl_sync(unsigned mask, Word word, int source, int width = 32,
                               EMULATED_LINE) {
  unsigned first = threadIdx.x % 32 & -width;
  return emulated_shuffle(mask, word, first + (source & (width - 1)), line);
}

template <class Word>
static inline Word __shfl_up_sync(unsigned mask, Word word, unsigned distance, int width = 32,
                                  EMULATED_LINE) {
  unsigned lane = threadIdx.x % 32;
  return emulated_shuffle(mask, word, lane % width >= distance ? lane - distance : lane, line);
}

template <class Word>
static inline Word __shfl_down_sync(unsigned mask, Word word, unsigned distance, int width = 32,
                                    EMULATED_LINE) {
  unsigned lane = threadIdx.x % 32, source = lane + distance;
  return emulated_shuffle(mask, word, source / width == lane / width ? source : lane, line);
}

static inline unsigned __ballot_sync(unsigned mask, int vote, EMULATED_LINE) {
  const emulated_meeting *meeting = emulated->meet_warp(mask, vote != 0, line);
  unsigned votes = 0;
  for (int lane = 0; lane < 32; lane++) votes |= (meeting->words[lane] & 1) << lane;
  return votes & meeting->present;
}

static inline int __any_sync(unsigned mask, int vote, EMULATED_LINE) {
  return __ballot_sync(mask, vote, line) != 0;
}

static inline int __all_sync(unsigned mask, int vote, EMULATED_LINE) {
  return __ballot_sync(mask, !vote, line) == 0;
}

/* ---- Atomics: nothing interrupts a thread, so plain code is atomic ---- */

template <class Word> static inline Word atomicExch(Word *address, decltype(+Word()) value) {
  Word old = *address;
  *address = value;
  return old;
}

template <class Word> static inline Word atomicAdd(Word *address, decltype(+Word()) value) {
  return atomicExch(address, *address + value);
}

template <class Word>
static inline Word atomicCAS(Word *address, decltype(+Word()) expected, decltype(+Word()) value) {
  return *address == expected ? atomicExch(address, value) : *address;
}

static inline unsigned atomicInc(unsigned *address, unsigned limit) {
  return atomicExch(address, *address >= limit ? 0 : *address + 1);
}

/* ---- Bits ---- */

static inline int __ffs(int word) { return __builtin_ffs(word); }
static inline int __clz(int word) { return word ? __builtin_clz(word) : 32; }
static inline int __popc(unsigned word) { return __builtin_popcount(word); }
static inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
static inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

static inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) >> (shift & 31);
}

static inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (unsigned)(((unsigned long long)high << 32 | low) << (shift & 31) >> 32);
}

static inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

#define EMULATED_CAST(name, From, To)                                                              \
  static inline To name(From value) { return __builtin_bit_cast(To, value); }
EMULATED_CAST(__float_as_int, float, int)
EMULATED_CAST(__float_as_uint, float, unsigned)
EMULATED_CAST(__int_as_float, int, float)
EMULATED_CAST(__uint_as_float, unsigned, float)
EMULATED_CAST(__double_as_longlong, double, long long)
EMULATED_CAST(__longlong_as_double, long long, double)

/* ---- The C library ---- */

#define UNARY(name)                                                                                \
  double name(double);                                                                             \
  float name##f(float);
#define BINARY(name)                                                                               \
  double name(double, double);                                                                     \
  float name##f(float, float);

extern "C" {
void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
double frexp(double, int *);
float frexpf(float, int *);
double fma(double, double, double);
float fmaf(float, float, float);
// clang-format off
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(sqrt)
UNARY(exp) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh)
BINARY(pow) BINARY(fmod) BINARY(atan2) BINARY(hypot) BINARY(copysign) BINARY(fmin) BINARY(fmax)
// clang-format on
}

#undef UNARY
#undef BINARY
#define isnan __builtin_isnan
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite
#define signbit __builtin_signbit

/* ---- The entry: nvrtc.c puts EMULATED_EXPORT after the kernel's text ---- */

template <class Job> Job emulated_job_of(void (*)(Job));

#define EMULATED_EXPORT(architecture)                                                              \
  typedef decltype(emulated_job_of(ms_kernel)) emulated_job;                                       \
  static void emulated_run(const emulated_machine *machine, const void *job) {                     \
    emulated = machine;                                                                            \
    ms_kernel(*(const emulated_job *)job);                                                         \
  }                                                                                                \
  extern "C" __attribute__((visibility("default")))                                                \
  const emulated_kernel emulated_export = {architecture, sizeof(emulated_job), emulated_run};
