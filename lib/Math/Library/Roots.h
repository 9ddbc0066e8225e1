//===- Roots.h - Roots -------------------------------------------*- C -*-===//

// Triples the correct digits of y, a guess at 1 / sqrt(x).
real refineRsqrt(real y, real x) {
  real error = fma(-x * y, y, 1);
  return fma(y * error, fma(error, 0.375, 0.5), y);
}

__attribute__((cold, noinline)) real divideBySqrt(real x) {
  return 1 / sqrt(x);
}

// The bits of a number are nearly its logarithm, which gives the first guess.
real rsqrt(real x) {
  real y = fromBits(toBits(0.966) + toBits(1) / 2 - toBits(x) / 2);
  y = refineRsqrt(refineRsqrt(y, x), x);
  if (kWidth == 64)
    y = refineRsqrt(y, x);
  if (!(x >= kSmallestNormal && x < INFINITY))
    y = divideBySqrt(x);
  return y;
}

// Triples the correct digits of y, a guess at 1 / cbrt(x).
real refineInverseCbrt(real y, real x) {
  real error = fma(-x * y, y * y, 1);
  return fma(y * error, fma(error, 2.0 / 9, 1.0 / 3), y);
}

real cbrt(real x) {
  // A small argument is scaled up, lest the last correction underflow.
  real scale = fabs(x) < 1 ? 2 / kEpsilon : 1;
  real a = fabs(x) * (scale * scale * scale);
  uint32_t third = (uint32_t)(toBits(a) >> (kWidth - 32)) / 3;
  real inverse =
      fromBits(toBits(0.967) + toBits(1) / 3 - ((Bits)third << (kWidth - 32)));
  inverse = refineInverseCbrt(refineInverseCbrt(inverse, a), a);
  real y = a * inverse * inverse;
  Pair square = twoProduct(y, y);
  real excess = fma(square.low, y, fma(square.high, y, -a));
  y = fma(excess, inverse * inverse * (-1.0 / 3), y);
  y *= fabs(x) < 1 ? kEpsilon / 2 : 1;
  return x != 0 && isFinite(x) ? copysign(y, x) : x;
}

// The sum is not fused, so that the arguments may be swapped.
real hypot(real x, real y) {
  real sum = x * x + y * y;
  real unscale = 1;
  if (__builtin_expect(!(sum > kSmallestNormal / kEpsilon && sum < INFINITY),
                       0)) {
    real up = powerOfTwo(3 * kBias / 4), down = powerOfTwo(-3 * kBias / 4);
    real a = x * (sum < 1 ? up : down), b = y * (sum < 1 ? up : down);
    unscale = sum < 1 ? down : up;
    // An infinity outweighs even a NaN.
    sum = fabs(x) == INFINITY || fabs(y) == INFINITY ? INFINITY : a * a + b * b;
  }
  return sqrt(sum) * unscale;
}
