/* What the blocks of this folder share. T is the element of a block's signal.
 */

#include <math.h>

/* A block computes in float, unless its signal is of double. */
typedef __typeof__(__real__(T) 0 * 1.0f) Real;
typedef __typeof__((Real)0 * (float _Complex)0) Complex;
/* Whichever of the two the signal is. */
typedef __typeof__((T)0 * (Real)0) Sample;
_Static_assert(sizeof(Real) <= sizeof(double), "long double is not supported");

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("clang loop unroll(full)")
#define QUARTER 1.5707963267948966
#define IS_COMPLEX(type) (sizeof(type) != sizeof(__real__(type) 0))
#define IS_FLOAT (sizeof(Real) == sizeof(float))
/* Calls a function of <math.h> in its form for Real. */
#define MATH(name, ...)                                                        \
  (IS_FLOAT ? (Real)name##f(__VA_ARGS__) : (Real)(name)(__VA_ARGS__))

/* The factor of a transform of n points, in a block that has the size SCALE. */
#define SCALE_OF(n) (SCALE == 0 ? 1.0 : SCALE == 1 ? 1 / sqrt(n) : 1.0 / (n))

INLINE Complex pack(Real re, Real im) { return __builtin_complex(re, im); }
INLINE Real re(Complex z) { return __real__ z; }
INLINE Real im(Complex z) { return __imag__ z; }
INLINE Complex conjugate(Complex z) { return pack(re(z), -im(z)); }

/* a * b + c, with one rounding. */
INLINE Real mad(Real a, Real b, Real c) { return MATH(fma, a, b, c); }

INLINE Complex multiply(Complex a, Complex b) {
  return pack(mad(re(a), re(b), -(im(a) * im(b))),
              mad(re(a), im(b), im(a) * re(b)));
}

INLINE Real magnitude(Sample x) {
  return IS_COMPLEX(T) ? MATH(sqrt, mad(re(x), re(x), im(x) * im(x)))
                       : MATH(copysign, re(x), 1);
}

/* z * i^count, which is exact. */
INLINE Complex turn_quarters(Complex z, unsigned count) {
  Real x = count & 1 ? -im(z) : re(z), y = count & 1 ? re(z) : im(z);
  return pack(count & 2 ? -x : x, count & 2 ? -y : y);
}

/* exp(i a), within an eighth of a turn. There, Taylor's series soon reach the
   precision of a type. Unlike calls of sin and cos, they fold like any
   arithmetic. */
INLINE Complex sweep(double a) {
  double u = a * a, s = 1, c = 1;
  UNROLL for (int k = 16; k > 0; k -= 2) {
    s = fma(s * u, -1.0 / (k * (k + 1)), 1);
    c = fma(c * u, -1.0 / (k * (k - 1)), 1);
  }
  return pack(c, s * a);
}

INLINE Complex sweep_in_float(float a) {
  float u = a * a;
  float s = fmaf(fmaf(u, 1.0f / 362880, -1.0f / 5040), u, 1.0f / 120);
  float c = fmaf(fmaf(u, 1.0f / 40320, -1.0f / 720), u, 1.0f / 24);
  return pack(fmaf(fmaf(c, u, -0.5f), u, 1),
              fmaf(fmaf(s, u, -1.0f / 6), u * a, a));
}

/* exp(2 pi i k / n), for k >= 0. It is exact on the axes. */
INLINE Complex root(int64_t k, int64_t n) {
  int64_t quarters = (8 * k + n) / (2 * n);
  return turn_quarters(sweep(QUARTER * (4 * k - quarters * n) / n), quarters);
}

/* exp(2 pi i phase / 2^64) */
INLINE Complex spin(uint64_t phase) {
  uint32_t high = phase >> 32;
  return turn_quarters(
      IS_FLOAT
          ? sweep_in_float((int32_t)(high << 2) * (float)(QUARTER * 0x1p-32))
          : sweep((int64_t)(phase << 2) * (QUARTER * 0x1p-64)),
      (high + (1u << 29)) >> 30);
}
