// Measures one function's results against the C library. REAL is their type,
// and CALL computes y and z of the type WIDE from a, b, c and d.

#define _GNU_SOURCE
#include <complex.h>
#include <float.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <tgmath.h>

#ifndef CALL
#define REAL float
#define WIDE double
#define CALL WIDE y = a + b, z = c + d;
#endif

// The C library may lack it.
#define rsqrt(x) (1 / sqrt(x))
#define rsqrtl(x) (1 / sqrt(x))

static const bool isFloat = sizeof(REAL) < sizeof(double);

/// In units of the last place. A wrong sign or NaN is infinitely wrong.
static float measure(REAL actual, WIDE expected, bool hasSign) {
  if (isnan(actual) || isnan(expected))
    return isnan(actual) && isnan(expected) ? 0 : INFINITY;
  if (!hasSign)
    actual = copysign(actual, (REAL)expected);
  if (!signbit(actual) != !signbit(expected))
    return INFINITY;
  if (actual == expected || (isinf(actual) && actual == (REAL)expected))
    return 0;
  // Nearly all results are the nearest, and the rest of this takes long.
  if (actual == (REAL)expected)
    return 0.5;
  int least = isFloat ? FLT_MIN_EXP : DBL_MIN_EXP;
  int exponent = least;
  if (expected != 0)
    frexp(expected, &exponent);
  exponent = exponent < least ? least : exponent;
  // An overflow counts as the number that would follow the largest.
  WIDE value = actual;
  if (isinf(actual))
    value =
        copysign(ldexp((WIDE)1, isFloat ? FLT_MAX_EXP : DBL_MAX_EXP), value);
  return ldexp(fabs(value - expected),
               (isFloat ? FLT_MANT_DIG : DBL_MANT_DIG) - exponent);
}

/// `rows` has the four arguments and the two results; the last may be null.
void judge(int64_t count, const REAL *const rows[6], float *errors) {
  for (int64_t i = 0; i < count; ++i) {
    WIDE a = rows[0][i], b = rows[1][i], c = rows[2][i], d = rows[3][i];
    CALL;
    // Beside a NaN, C leaves open the sign of a complex result's other part.
    bool hasSign = !rows[5] || !(isnan(a) || isnan(b) || isnan(y) || isnan(z));
    errors[i] = measure(rows[4][i], y, hasSign);
    if (rows[5])
      errors[i] = fmax(errors[i], measure(rows[5][i], z, hasSign));
  }
}
