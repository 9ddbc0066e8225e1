/* Values between pixels. ORDER is 0 for the nearest, 1 for linear and 3 for
   cubic interpolation. */

#include "image.h"

_Static_assert(ORDER == 0 || ORDER == 1 || ORDER == 3,
               "ORDER must be 0, 1 or 3");

/* The weight of pixel k of the ORDER + 1 around a place, which lies `fraction`
   beyond pixel ORDER / 2 of them. The cubic is Keys's, with a = -3/4. */
INLINE Real weigh(int k, Real fraction) {
  Real d = MATH(fabs, (Real)(k - ORDER / 2) - fraction);
  if (ORDER < 3)
    return ORDER == 0 ? 1 : 1 - d;
  if (k == 1 || k == 2)
    return mad(mad(1.25f, d, -2.25f), d * d, 1);
  return -0.75f * (d - 1) * (d - 2) * (d - 2);
}
