// What every program starts with: scalar types, the context and conversions. The text is both C11
// and CUDA C++, and includes no header under NVRTC, where parsing one would dominate compile time.
#ifndef MS_PRELUDE_H
#define MS_PRELUDE_H

// GCC 12 turns `x < 1 ? 1 : min(x, byte)` into `max(min(x, byte), 1)`, which differs for a byte of
// 0. The pass that does it has no switch that Clang would accept on its command line. GCC 12 also
// rewrites a loop's addresses from a base of 0, and then takes them for null pointers. An older GCC
// forgets the command line's arithmetic here, so that is said again.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDA_ARCH__) && !defined(__NVCC__)
#pragma GCC optimize("no-ssa-phiopt", "no-delete-null-pointer-checks", "fp-contract=off", "wrapv", \
                     "no-strict-aliasing")
#endif

#ifdef __CUDACC__
#define MS_FN static __device__ inline
#define MS_LARGE_FN static __device__ __noinline__
#define MS_MAKE(type, ...) (type{__VA_ARGS__})
#define MS_ZERO(type) (type{})
#else
#include <stdbool.h>
#define MS_FN static inline
#define MS_LARGE_FN static
#define MS_MAKE(type, ...) ((type){__VA_ARGS__})
#define MS_ZERO(type) ((type){0})
#endif

// Precedes a short constant loop over a vector, whose parts can then live in registers.
#if defined(__CUDA_ARCH__) || defined(__clang__)
#define MS_UNROLL _Pragma("unroll")
#else
#define MS_UNROLL _Pragma("GCC unroll 64")
#endif

typedef unsigned char ms_bool; // any nonzero byte is true
typedef signed char ms_i8;
typedef short ms_i16;
typedef int ms_i32;
typedef long long ms_i64;
typedef unsigned char ms_u8;
typedef unsigned short ms_u16;
typedef unsigned int ms_u32;
typedef unsigned long long ms_u64;
typedef unsigned short ms_f16;  // storage only
typedef unsigned short ms_bf16; // storage only
typedef float ms_f32;
typedef double ms_f64;
typedef char *ms_address; // within a captured array or list
typedef struct {
  ms_f32 re, im;
} ms_c64;
typedef struct {
  ms_f64 re, im;
} ms_c128;

// One thread's view of what the user's functions captured, and of its own first fault.
typedef struct ms_context {
  const struct ms_values *values;
  const struct ms_arrays *arrays;
  ms_u32 fault; // 0, or the fault's site, counted from 1
  bool bounded; // loops spend fuel: set by the associativity check, which may feed them anything
  ms_i32 fuel;
} ms_context;

MS_FN void ms_fault_at(ms_context *context, ms_u32 site) {
  if (context->fault == 0) {
    context->fault = site;
  }
}

// Asked before each pass of an open-ended loop. After a fault a thread computes on zeros, with
// which a loop that is finite for the user's data might never end.
MS_FN bool ms_must_stop(ms_context *context) {
  if (context->bounded && context->fault == 0 && --context->fuel <= 0) {
    context->fault = 0xFFFFFFFFU;
  }
  return context->fault != 0;
}

#ifdef __CUDA_ARCH__
#define MS_REINTERPRET(name, from, to, intrinsic)                                                  \
  MS_FN to name(from value) { return (to)intrinsic(value); }
#else
#define MS_REINTERPRET(name, from, to, intrinsic)                                                  \
  MS_FN to name(from value) {                                                                      \
    to result;                                                                                     \
    __builtin_memcpy(&result, &value, sizeof result);                                              \
    return result;                                                                                 \
  }
#endif
MS_REINTERPRET(ms_f32_bits, ms_f32, ms_u32, __float_as_uint)
MS_REINTERPRET(ms_f32_from_bits, ms_u32, ms_f32, __uint_as_float)
MS_REINTERPRET(ms_f64_bits, ms_f64, ms_i64, __double_as_longlong)
MS_REINTERPRET(ms_f64_from_bits, ms_i64, ms_f64, __longlong_as_double)

#define MS_INFINITY ms_f64_from_bits(0x7FF0000000000000LL)
#define MS_NOT_A_NUMBER ms_f64_from_bits(0x7FF8000000000000LL)

// The portable 16-bit conversions give the one NaN that the GPU's instructions give.
MS_FN ms_f32 ms_f16_to_f32(ms_f16 half) {
#ifdef __CUDA_ARCH__
  ms_f32 result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(half));
  return result;
#else
  ms_u32 sign = (half & 0x8000U) << 16;
  ms_u32 magnitude = half & 0x7FFFU;
  if (magnitude >= 0x7C00U) {
    return ms_f32_from_bits(magnitude == 0x7C00U ? sign | 0x7F800000U : 0x7FFFFFFFU);
  }
  if (magnitude < 0x0400U) {
    return ms_f32_from_bits(sign | ms_f32_bits((ms_f32)magnitude * 0x1p-24F));
  }
  return ms_f32_from_bits(sign | ((magnitude << 13) + 0x38000000U));
#endif
}

MS_FN ms_f16 ms_f32_to_f16(ms_f32 value) {
#ifdef __CUDA_ARCH__
  ms_f16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(value));
  return result;
#else
  ms_u32 sign = (ms_f32_bits(value) >> 16) & 0x8000U;
  ms_u32 magnitude = ms_f32_bits(value) & 0x7FFFFFFFU;
  if (magnitude >= 0x47800000U) { // 2^16 and beyond
    return (ms_f16)(magnitude > 0x7F800000U ? 0x7FFFU : sign | 0x7C00U);
  }
  if (magnitude < 0x38800000U) { // subnormal: floats near 0.5 are 2^-24 apart, so the sum rounds
    return (ms_f16)(sign | (ms_f32_bits(ms_f32_from_bits(magnitude) + 0.5F) - 0x3F000000U));
  }
  return (ms_f16)(sign | ((magnitude - 0x38000000U + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13));
#endif
}

MS_FN ms_f32 ms_bf16_to_f32(ms_bf16 half) { return ms_f32_from_bits((ms_u32)half << 16); }

MS_FN ms_bf16 ms_f32_to_bf16(ms_f32 value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  ms_bf16 result;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result) : "f"(value));
  return result;
#else
  ms_u32 bits = ms_f32_bits(value);
  return (ms_bf16)(value != value ? 0x7FFFU : (bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16);
#endif
}

// Rounding to odd keeps the fact that bits were lost, so that a second rounding, to a 16-bit float,
// gives what a single one would have.
MS_FN ms_f32 ms_f64_round_to_odd(ms_f64 value) {
  ms_f32 nearest = (ms_f32)value;
  if ((ms_f64)nearest == value || value != value) {
    return nearest;
  }
  bool overshot = value > 0 ? (ms_f64)nearest > value : (ms_f64)nearest < value;
  return ms_f32_from_bits((ms_f32_bits(nearest) - (overshot ? 1U : 0U)) | 1U);
}

MS_FN ms_f32 ms_u64_round_to_odd(ms_u64 value) {
  if (value >> 53 != 0 && (value & 0x7FFU) != 0) {
    value = (value & ~0x7FFULL) | 0x800U;
  }
  return ms_f64_round_to_odd((ms_f64)value);
}

MS_FN ms_f32 ms_i64_round_to_odd(ms_i64 value) {
  return value < 0 ? -ms_u64_round_to_odd(0 - (ms_u64)value) : ms_u64_round_to_odd((ms_u64)value);
}

MS_FN ms_c128 ms_c64_to_c128(ms_c64 z) { return MS_MAKE(ms_c128, z.re, z.im); }
MS_FN ms_c64 ms_c128_to_c64(ms_c128 z) { return MS_MAKE(ms_c64, (ms_f32)z.re, (ms_f32)z.im); }

// Float to integer casts truncate, saturate, and take NaN to 0.
#define MS_SATURATE(name, from, to, lowest, highest)                                               \
  MS_FN to name(from value) {                                                                      \
    if (value >= (from)(highest)) {                                                                \
      return highest;                                                                              \
    }                                                                                              \
    return value > (from)(lowest) ? (to)value : (to)(value == value ? (lowest) : 0);               \
  }
MS_SATURATE(ms_f32_to_i32, ms_f32, ms_i32, -0x7FFFFFFF - 1, 0x7FFFFFFF)
MS_SATURATE(ms_f32_to_u32, ms_f32, ms_u32, 0, 0xFFFFFFFFU)
MS_SATURATE(ms_f32_to_i64, ms_f32, ms_i64, -0x7FFFFFFFFFFFFFFFLL - 1, 0x7FFFFFFFFFFFFFFFLL)
MS_SATURATE(ms_f32_to_u64, ms_f32, ms_u64, 0, 0xFFFFFFFFFFFFFFFFULL)
MS_SATURATE(ms_f64_to_i32, ms_f64, ms_i32, -0x7FFFFFFF - 1, 0x7FFFFFFF)
MS_SATURATE(ms_f64_to_u32, ms_f64, ms_u32, 0, 0xFFFFFFFFU)
MS_SATURATE(ms_f64_to_i64, ms_f64, ms_i64, -0x7FFFFFFFFFFFFFFFLL - 1, 0x7FFFFFFFFFFFFFFFLL)
MS_SATURATE(ms_f64_to_u64, ms_f64, ms_u64, 0, 0xFFFFFFFFFFFFFFFFULL)

#ifdef __CUDA_ARCH__
#define MS_OPAQUE(constraint, variable) asm("" : "+" constraint(variable))
#else
#define MS_OPAQUE(constraint, variable)
#endif

// NVIDIA's assembler fuses a signed clamp with the instructions around it, and can get that wrong.
// It never meets one if signed integers are ordered as unsigned ones with the top bit flipped,
// which the empty `asm` keeps from being optimised back. src/cuda/audit.c says when users' code
// must be.
#define MS_FLIP(bits, constraint)                                                                  \
  MS_FN ms_u##bits ms_flip_i##bits(ms_i##bits value) {                                             \
    ms_u##bits flipped = (ms_u##bits)value ^ (ms_u##bits)1 << ((bits)-1);                          \
    MS_OPAQUE(constraint, flipped);                                                                \
    return flipped;                                                                                \
  }                                                                                                \
  MS_FN ms_i##bits ms_unflip_i##bits(ms_u##bits flipped) {                                         \
    return (ms_i##bits)(flipped ^ (ms_u##bits)1 << ((bits)-1));                                    \
  }
MS_FLIP(32, "r")
MS_FLIP(64, "l")

#ifdef MS_GUARD_ORDER
#define MS_ORDER(bits)                                                                             \
  MS_FN ms_u##bits ms_order_i##bits(ms_i##bits value) { return ms_flip_i##bits(value); }
#define MS_PICK_SIGNED(name, bits, a, b)                                                           \
  ms_unflip_i##bits(ms_##name##_u##bits(ms_order_i##bits(a), ms_order_i##bits(b)))
#else
#define MS_ORDER(bits)                                                                             \
  MS_FN ms_i##bits ms_order_i##bits(ms_i##bits value) { return value; }
#define MS_PICK_SIGNED(name, bits, a, b) MS_PICK_##name(a, b)
#endif
MS_ORDER(32)
MS_ORDER(64)

#define MS_PICK_min(a, b) ((b) < (a) ? (b) : (a))
#define MS_PICK_max(a, b) ((b) > (a) ? (b) : (a))
#define MS_PICKS(name, bits)                                                                       \
  MS_FN ms_u##bits ms_##name##_u##bits(ms_u##bits a, ms_u##bits b) {                               \
    return MS_PICK_##name(a, b);                                                                   \
  }                                                                                                \
  MS_FN ms_i##bits ms_##name##_i##bits(ms_i##bits a, ms_i##bits b) {                               \
    return MS_PICK_SIGNED(name, bits, a, b);                                                       \
  }
MS_PICKS(min, 32)
MS_PICKS(max, 32)
MS_PICKS(min, 64)
MS_PICKS(max, 64)

// Always flipped, since nearly every kernel has one.
MS_FN ms_i32 ms_clamp_i32(ms_i32 value, ms_i32 lowest, ms_i32 highest) {
  ms_u32 raised = ms_max_u32(ms_flip_i32(value), ms_flip_i32(lowest));
  return ms_unflip_i32(ms_min_u32(raised, ms_flip_i32(highest)));
}

#endif
