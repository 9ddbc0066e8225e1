//===- Bits.h - The representation of numbers --------------------*- C -*-===//

Bits toBits(real x) {
  Bits bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

real fromBits(Bits bits) {
  real x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

// Whether the compiler knows `x`. No result may depend on the answer.
bool isConstant(real x) {
#ifdef __CUDACC__
  return (void)x, false;
#else
  return __builtin_constant_p(x);
#endif
}

bool isNan(real x) { return x != x; }

bool isFinite(real x) { return fabs(x) < INFINITY; }

bool isPositiveAndFinite(real x) {
  return toBits(x) - 1 < toBits(INFINITY) - 1;
}

bool hasSignBit(real x) { return toBits(x) >> (kWidth - 1); }

// Negates `x` if the top bit of `sign` is set.
real flipSign(real x, Bits sign) {
  return fromBits(toBits(x) ^ (sign & (Bits)1 << (kWidth - 1)));
}

// Returns 2^n, which must be a normal number.
real powerOfTwo(int n) { return fromBits((Bits)(n + kBias) << kFractionBits); }

// Adding this to a small number rounds it to an integer, which then lies in the
// low bits of the sum. Converting to `int` would be undefined for a large one.
real getRounder(void) { return 1.5 / kEpsilon; }

// Returns y * 2^n, given n + getRounder(). If n is far out of range, the result
// is 0 or infinity whatever `y` is; otherwise `y` must be within 2^30 of 1.
real scaleByRounded(real y, real rounded) {
  real n = rounded - getRounder();
  Bits exponent = (toBits(rounded) + kBias) << kFractionBits;
  if (__builtin_expect(fabs(n) < kBias, 1))
    return y * fromBits(exponent);
  // Only the second product rounds, so a subnormal result is rounded once.
  real rest = n < 0 ? 0x1p-90 : 0x1p90;
  y = y * fromBits(exponent - toBits(rest) + toBits(1)) * rest;
  return fabs(n) < kBias + 90 ? y : n < 0 ? 0 : n * INFINITY;
}
