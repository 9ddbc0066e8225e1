/* What the blocks of this folder share. T is the element of a block's image,
   and U that of its result. */

#include <math.h>

#define IS_REAL(type) (sizeof(type) == sizeof(__real__(type) 0))
_Static_assert(IS_REAL(T) && IS_REAL(U), "a pixel must be a real number");
_Static_assert(sizeof(T) <= 8 && sizeof(U) <= 8,
               "long double is not supported");

#define INLINE static inline __attribute__((always_inline))
#define IS_INTEGER(type)                                                       \
  _Generic((type)0, _Float16: 0, float: 0, double: 0, default: 1)
#define IS_SIGNED(type) ((type)(-1) < 0)
/* The limits of an integer type. */
#define HIGHEST(type)                                                          \
  ((type)(UINT64_MAX >> (64 - 8 * sizeof(type) + IS_SIGNED(type))))
#define LOWEST(type) ((type)(IS_SIGNED(type) ? -HIGHEST(type) - 1 : 0))

/* A block computes in float, unless that cannot hold every T. */
#define IS_FLOAT (sizeof(T) <= (IS_INTEGER(T) ? 2 : 4))
typedef __typeof__(__builtin_choose_expr(IS_FLOAT, 0.0f, 0.0)) Real;
/* Calls a function of <math.h> in its form for Real. */
#define MATH(name, ...)                                                        \
  _Generic((Real)0, float: name##f, double: name)(__VA_ARGS__)

/* a * b + c, with one rounding. */
INLINE Real mad(Real a, Real b, Real c) { return MATH(fma, a, b, c); }

/* For an integer U, rounds to the nearest and clips. A NaN gives 0. */
INLINE U to_pixel(Real x) {
  if (!IS_INTEGER(U))
    return x;
  x = x == x ? MATH(rint, x) : 0;
  x = x > LOWEST(U) ? x : LOWEST(U);
  /* Real may round up the limit of a wide integer, which then does not fit. */
  if (sizeof(U) >= sizeof(Real))
    return x < (Real)HIGHEST(U) ? (U)x : HIGHEST(U);
  return x < HIGHEST(U) ? x : HIGHEST(U);
}

/* With `?:`, C would widen bytes to int, and fewer would fit in a vector. */
INLINE T smaller(T a, T b) {
  if (b < a)
    return b;
  return a;
}
INLINE T larger(T a, T b) {
  if (b < a)
    return a;
  return b;
}
