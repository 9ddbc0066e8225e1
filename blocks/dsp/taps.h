/* Sums of products of a signal of T with coefficients of H. */

#include "dsp.h"

/* A coefficient in the signal's precision, and a sum of products. */
typedef __typeof__(__builtin_choose_expr(IS_COMPLEX(H), (Complex)0,
                                         (Real)0)) Tap;
typedef __typeof__((Tap)0 * (Sample)0) Sum;

/* sum + h * x. No part that is known to be zero costs anything. */
INLINE Sum add_product(Sum sum, Tap h, Sample x) {
  Real a = mad(re(h), re(x), re(sum)), b = im(sum);
  if (IS_COMPLEX(T))
    b = mad(re(h), im(x), b);
  if (IS_COMPLEX(H))
    b = mad(im(h), re(x), b);
  if (IS_COMPLEX(T) && IS_COMPLEX(H))
    a = mad(-im(h), im(x), a);
  return (Sum)pack(a, b);
}
