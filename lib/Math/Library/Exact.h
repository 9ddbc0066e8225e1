//===- Exact.h - Functions that need no approximation ------------*- C -*-===//

real frexp(real x, int *exponent) {
  bool isSubnormal = fabs(x) < kSmallestNormal;
  Bits bits = toBits(isSubnormal ? x / kEpsilon : x);
  int shift = (int)(bits << 1 >> (kFractionBits + 1)) - (kBias - 1);
  bool isOrdinary = x != 0 && isFinite(x);
  *exponent = isOrdinary ? shift - (isSubnormal ? kFractionBits : 0) : 0;
  return isOrdinary ? fromBits(bits - ((Bits)shift << kFractionBits)) : x;
}

int clampExponent(int n, int limit) {
  return n < -limit ? -limit : n > limit ? limit : n;
}

real ldexp(real x, int n) {
  int exponent;
  real fraction = frexp(x, &exponent);
  exponent = clampExponent(exponent + clampExponent(n, 3 * kBias), kBias + 60);
  // The first product is exact, so a subnormal result is rounded once.
  int half = exponent / 2;
  return fraction * powerOfTwo(half) * powerOfTwo(exponent - half);
}

real scalbn(real x, int n) { return ldexp(x, n); }

int ilogb(real x) {
  int exponent;
  frexp(x, &exponent);
  if (x == 0 || isNan(x))
    return INT32_MIN;
  return isFinite(x) ? exponent - 1 : INT32_MAX;
}

real logb(real x) {
  return x == 0 ? -INFINITY : isFinite(x) ? (real)ilogb(x) : fabs(x);
}

real modf(real x, real *whole) {
  *whole = trunc(x);
  return copysign(fabs(x) == INFINITY ? 0 : x - *whole, x);
}

real fdim(real x, real y) { return x <= y ? 0 : x - y; }

real nextafter(real x, real y) {
  if (isNan(x) || isNan(y))
    return x + y;
  if (x == y)
    return y;
  if (x == 0)
    return copysign(fromBits(1), y);
  return fromBits((x < y) == (x > 0) ? toBits(x) + 1 : toBits(x) - 1);
}

// What does not fit gives the least integer, as on x86.
int64_t toInteger(real whole) {
  return fabs(whole) < 0x1p63 ? (int64_t)whole : INT64_MIN;
}

long lrint(real x) { return toInteger(rint(x)); }

long long llrint(real x) { return toInteger(rint(x)); }

long lround(real x) { return toInteger(round(x)); }

long long llround(real x) { return toInteger(round(x)); }

// Returns a mod b, for positive numbers whose quotient has at most
// kFractionBits whole bits. Rounding may make the quotient one too large.
real reduceOnce(real a, real b) {
  real rest = fma(-trunc(a / b), b, a);
  return a < b ? a : rest < 0 ? rest + b : rest;
}

// Long division, whose digits have kFractionBits bits.
__attribute__((cold, noinline)) real reduceRepeatedly(real a, real b) {
  if (!isFinite(a) || !(b > 0))
    return NAN;
  while (a >= b) {
    int excess = ilogb(a) - ilogb(b) - (kFractionBits - 1);
    a = reduceOnce(a, excess > 0 ? ldexp(b, excess) : b);
  }
  return a;
}

real fmod(real x, real y) {
  real a = fabs(x), b = fabs(y);
  real rest = reduceOnce(a, b);
  if (!(a / b < 1 / kEpsilon))
    rest = reduceRepeatedly(a, b);
  return copysign(rest, x);
}

// Gives the lowest three bits of the quotient, which is all that C asks for.
real remquo(real x, real y, int *quotient) {
  real b = fabs(y);
  real rest = fmod(fabs(x), 8 * b);
  bool hasFour = rest >= 4 * b;
  rest -= hasFour ? 4 * b : 0;
  bool hasTwo = rest >= 2 * b;
  rest -= hasTwo ? 2 * b : 0;
  bool hasOne = rest >= b;
  rest -= hasOne ? b : 0;
  bool roundsUp = rest > b - rest || (rest == b - rest && hasOne);
  rest -= roundsUp ? b : 0;
  int bits = (4 * hasFour + 2 * hasTwo + hasOne + roundsUp) & 7;
  *quotient = hasSignBit(x) == hasSignBit(y) ? bits : -bits;
  return flipSign(rest, toBits(x));
}

real remainder(real x, real y) {
  int quotient;
  return remquo(x, y, &quotient);
}
