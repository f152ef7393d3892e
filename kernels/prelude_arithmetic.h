// Lua's arithmetic for emitted functions, free of undefined behaviour. Follows prelude.h.
#ifndef MS_PRELUDE_ARITHMETIC_H
#define MS_PRELUDE_ARITHMETIC_H

// NVRTC knows the math library without a header. In C, declaring it is far quicker than math.h.
#ifndef __CUDACC__
#define MS_LIBM_1(name)                                                                            \
  double name(double);                                                                             \
  float name##f(float)
#define MS_LIBM_2(name)                                                                            \
  double name(double, double);                                                                     \
  float name##f(float, float)
MS_LIBM_1(acos);
MS_LIBM_1(asin);
MS_LIBM_1(ceil);
MS_LIBM_1(cos);
MS_LIBM_1(cosh);
MS_LIBM_1(exp);
MS_LIBM_1(expm1);
MS_LIBM_1(fabs);
MS_LIBM_1(floor);
MS_LIBM_1(log);
MS_LIBM_1(log10);
MS_LIBM_1(log1p);
MS_LIBM_1(log2);
MS_LIBM_1(sin);
MS_LIBM_1(sinh);
MS_LIBM_1(sqrt);
MS_LIBM_1(tan);
MS_LIBM_1(tanh);
MS_LIBM_1(trunc);
MS_LIBM_2(atan2);
MS_LIBM_2(fmod);
MS_LIBM_2(pow);
double frexp(double, int *);
float frexpf(float, int *);
#elif !defined(__CUDACC_RTC__)
#include <math.h>
#endif

// A term of a sum that may not fit 32 bits. src/cuda/audit.c says when it must be hidden.
MS_FN ms_u64 ms_term(ms_u64 value) {
#ifdef MS_GUARD_SUMS
  MS_OPAQUE("l", value);
#endif
  return value;
}

// An integer about to be cast to 8 or 16 bits. If it is hidden, it is computed in 32 at least.
#ifdef MS_GUARD_NARROWING
MS_FN ms_u32 MS_WORD(ms_u32 value) {
  MS_OPAQUE("r", value);
  return value;
}
#else
#define MS_WORD(value) (value)
#endif

// A function that is not inlined takes an `i8` as a word, which ptxas must not load as a byte.
MS_FN ms_i8 ms_receive_i8(ms_i32 word) {
  MS_OPAQUE("r", word);
  return (ms_i8)word;
}

// 1 for true and 0 for false. The optimiser would compare and then choose.
MS_FN ms_u32 ms_count(ms_bool flag) {
#ifdef __CUDA_ARCH__
  ms_u32 count;
  asm("min.u32 %0, %1, 1;" : "=r"(count) : "r"((ms_u32)flag));
  return count;
#else
  return flag != 0;
#endif
}

// Integers wrap. NVRTC has no -fwrapv, so the work is done unsigned.
MS_FN ms_u64 ms_add_u64(ms_u64 a, ms_u64 b) { return ms_term(a) + ms_term(b); }
MS_FN ms_u64 ms_subtract_u64(ms_u64 a, ms_u64 b) { return ms_term(a) - ms_term(b); }
MS_FN ms_i64 ms_add_i64(ms_i64 a, ms_i64 b) { return (ms_i64)ms_add_u64((ms_u64)a, (ms_u64)b); }
MS_FN ms_i64 ms_subtract_i64(ms_i64 a, ms_i64 b) {
  return (ms_i64)ms_subtract_u64((ms_u64)a, (ms_u64)b);
}
MS_FN ms_i64 ms_multiply_i64(ms_i64 a, ms_i64 b) { return (ms_i64)((ms_u64)a * (ms_u64)b); }
MS_FN ms_i64 ms_negate_i64(ms_i64 a) { return (ms_i64)(0 - (ms_u64)a); }

// NVIDIA's assembler takes the result of its `abs` to be at least 0, which a NaN of 32 bits and the
// lowest integer are not, and drops comparisons on that ground. So these work on bits.
MS_FN ms_i64 ms_abs_i64(ms_i64 a) {
  ms_u64 sign = 0 - ((ms_u64)a >> 63);
  MS_OPAQUE("l", sign);
  return (ms_i64)(((ms_u64)a ^ sign) - sign);
}

MS_FN ms_f32 ms_abs_f32(ms_f32 a) {
  ms_u32 bits = ms_f32_bits(a) & 0x7FFFFFFFU;
  MS_OPAQUE("r", bits);
  return ms_f32_from_bits(bits);
}

MS_FN ms_f64 ms_abs_f64(ms_f64 a) { return fabs(a); }

// The caller has ruled out a zero divisor; -1 is apart because the lowest integer over it traps.
MS_FN ms_i64 ms_fmod_i64(ms_i64 a, ms_i64 b) { return b == -1 ? 0 : a % b; }

MS_FN ms_i64 ms_modulo_i64(ms_i64 a, ms_i64 b) {
  ms_i64 rest = ms_fmod_i64(a, b);
  return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

MS_FN ms_i64 ms_floor_divide_i64(ms_i64 a, ms_i64 b) {
  if (b == -1) {
    return ms_negate_i64(a);
  }
  return a % b != 0 && (a ^ b) < 0 ? a / b - 1 : a / b;
}

MS_FN bool ms_add_overflows(ms_i64 a, ms_i64 b) {
  return ((a ^ ms_add_i64(a, b)) & (b ^ ms_add_i64(a, b))) < 0;
}

MS_FN bool ms_subtract_overflows(ms_i64 a, ms_i64 b) {
  return ((a ^ b) & (a ^ ms_subtract_i64(a, b))) < 0;
}

// A wrapped product is at least 2^64 away from the true one, which a double tells plainly.
MS_FN bool ms_multiply_overflows(ms_i64 a, ms_i64 b) {
  return fabs((ms_f64)a * (ms_f64)b - (ms_f64)ms_multiply_i64(a, b)) > 0x1p62;
}

// Shifts are logical, go the other way for a negative count, and give 0 from 64 places on.
MS_FN ms_u64 ms_shift_left(ms_u64 a, ms_i64 count) {
  if (count <= -64 || count >= 64) {
    return 0;
  }
  return count >= 0 ? a << count : a >> -count;
}

MS_FN ms_u64 ms_shift_right(ms_u64 a, ms_i64 count) {
  return ms_shift_left(a, ms_negate_i64(count));
}

// Exact comparisons of unlike numbers give a value that compares with 0 as a does with b.
MS_FN ms_i32 ms_compare_i64_u64(ms_i64 a, ms_u64 b) {
  return a < 0 ? -1 : ((ms_u64)a > b) - ((ms_u64)a < b);
}

#define MS_COMPARE_WITH_FLOAT(name, type, beyond)                                                  \
  MS_FN ms_f64 name(type a, ms_f64 b) {                                                            \
    if ((ms_f64)a != b) {                                                                          \
      return (ms_f64)a - b;                                                                        \
    }                                                                                              \
    return b >= (beyond) ? -1 : (a > (type)b) - (a < (type)b);                                     \
  }
MS_COMPARE_WITH_FLOAT(ms_compare_i64_f64, ms_i64, 0x1p63)
MS_COMPARE_WITH_FLOAT(ms_compare_u64_f64, ms_u64, 0x1p64)

MS_FN bool ms_fits_i64(ms_f64 a) { return a >= -0x1p63 && a < 0x1p63; }
MS_FN bool ms_is_integer(ms_f64 a) { return ms_fits_i64(a) && floor(a) == a; }

// A float limit of an integer `for` is rounded toward the start and clipped; NaN admits no pass.
MS_FN ms_i64 ms_loop_limit(ms_f64 limit, ms_i64 step) {
  if (limit != limit) {
    return ms_f64_to_i64(step > 0 ? -MS_INFINITY : MS_INFINITY);
  }
  return ms_f64_to_i64(step > 0 ? floor(limit) : ceil(limit));
}

// A limit that was clipped lies beyond even the last integer, so a loop from there has no pass.
MS_FN ms_i64 ms_loop_start(ms_i64 first, ms_f64 limit, ms_i64 step) {
  return (step > 0 ? limit >= -0x1p63 : limit < 0x1p63) ? first : 0;
}

// How many passes of an integer `for` follow the first.
MS_FN ms_u64 ms_further_passes(ms_i64 first, ms_i64 last, ms_i64 step) {
  return step > 0 ? ((ms_u64)last - (ms_u64)first) / (ms_u64)step
                  : ((ms_u64)first - (ms_u64)last) / (0 - (ms_u64)step);
}

// `f` is the math library's suffix for the type. min and max spread NaN.
#define MS_FLOAT_FUNCTIONS(type, f)                                                                \
  MS_FN ms_##type ms_min_##type(ms_##type a, ms_##type b) { return b < a || b != b ? b : a; }      \
  MS_FN ms_##type ms_max_##type(ms_##type a, ms_##type b) { return b > a || b != b ? b : a; }      \
  MS_FN ms_##type ms_power_##type(ms_##type a, ms_##type b) {                                      \
    return b == 2 ? a * a : pow##f(a, b);                                                          \
  }                                                                                                \
  MS_FN ms_##type ms_floor_divide_##type(ms_##type a, ms_##type b) { return floor##f(a / b); }     \
  MS_FN ms_##type ms_modulo_##type(ms_##type a, ms_##type b) {                                     \
    ms_##type rest = fmod##f(a, b);                                                                \
    return (rest > 0 && b < 0) || (rest < 0 && b > 0) ? rest + b : rest;                           \
  }                                                                                                \
  MS_FN ms_##type ms_logarithm_##type(ms_##type a, ms_##type base) {                               \
    if (base == 2) {                                                                               \
      return log2##f(a);                                                                           \
    }                                                                                              \
    return base == 10 ? log10##f(a) : log##f(a) / log##f(base);                                    \
  }                                                                                                \
  MS_FN ms_##type ms_fraction_##type(ms_##type a) {                                                \
    return a == trunc##f(a) ? 0 : a - trunc##f(a);                                                 \
  }                                                                                                \
  MS_FN ms_##type ms_mantissa_##type(ms_##type a) {                                                \
    int exponent = 0;                                                                              \
    return frexp##f(a, &exponent);                                                                 \
  }                                                                                                \
  MS_FN ms_i64 ms_exponent_##type(ms_##type a) {                                                   \
    int exponent = 0;                                                                              \
    (void)frexp##f(a, &exponent);                                                                  \
    return exponent;                                                                               \
  }
MS_FLOAT_FUNCTIONS(f32, f)
MS_FLOAT_FUNCTIONS(f64, )

// CUDA's ldexp takes an integer's `abs`, for which a kernel would lose its optimisation. Here each
// half of the scaling is a normal number, and only the second product can round.
MS_FN ms_f64 ms_scale_f64(ms_f64 a, ms_i32 exponent) {
  ms_i64 total = ms_min_i64(ms_max_i64(ms_exponent_f64(a) + exponent, -1100), 1100);
  ms_i64 half = total / 2;
  return ms_mantissa_f64(a) * ms_f64_from_bits((1023 + half) << 52) *
         ms_f64_from_bits((1023 + total - half) << 52);
}

MS_FN ms_f32 ms_scale_f32(ms_f32 a, ms_i32 exponent) { return (ms_f32)ms_scale_f64(a, exponent); }

// Division scales by the divisor's larger part (Smith's method), so that no square overflows.
#define MS_COMPLEX_FUNCTIONS(type, part, f)                                                        \
  MS_FN ms_##type ms_multiply_##type(ms_##type a, ms_##type b) {                                   \
    return MS_MAKE(ms_##type, a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);               \
  }                                                                                                \
  MS_FN ms_##type ms_divide_##type(ms_##type a, ms_##type b) {                                     \
    if (b.im == 0) {                                                                               \
      return MS_MAKE(ms_##type, a.re / b.re, a.im / b.re);                                         \
    }                                                                                              \
    if (fabs##f(b.re) >= fabs##f(b.im)) {                                                          \
      part ratio = b.im / b.re;                                                                    \
      part scale = b.re + b.im * ratio;                                                            \
      return MS_MAKE(ms_##type, (a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale);     \
    }                                                                                              \
    part ratio = b.re / b.im;                                                                      \
    part scale = b.re * ratio + b.im;                                                              \
    return MS_MAKE(ms_##type, (a.re * ratio + a.im) / scale, (a.im * ratio - a.re) / scale);       \
  }
MS_COMPLEX_FUNCTIONS(c64, ms_f32, f)
MS_COMPLEX_FUNCTIONS(c128, ms_f64, )

// LuaJIT's `bit` library, on 32 bits. Adding 2^52 + 2^51 leaves a float's integer in its low bits.
MS_FN ms_u32 ms_bit_from_f64(ms_f64 a) { return (ms_u32)ms_f64_bits(a + 0x1.8p52); }
MS_FN ms_u32 ms_bit_rol(ms_u32 a, ms_u32 n) { return a << (n & 31U) | a >> ((0 - n) & 31U); }
MS_FN ms_u32 ms_bit_bswap(ms_u32 a) {
  return a << 24 | (a & 0xFF00U) << 8 | (a >> 8 & 0xFF00U) | a >> 24;
}

#endif
