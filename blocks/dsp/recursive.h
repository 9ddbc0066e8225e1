/* The numbers of a recursive filter on a signal of T with coefficients of H. */

#include "dsp.h"

/* Rounding moves the poles, so the coefficients keep their precision. */
typedef __typeof__((H)0 * (Real)0) Coefficient;
typedef __typeof__((Coefficient)0 * (Sample)0) Wide;
typedef __typeof__(__builtin_choose_expr(IS_COMPLEX(Wide), (Complex)0,
                                         (Real)0)) Result;
