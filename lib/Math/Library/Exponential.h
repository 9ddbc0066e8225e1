//===- Exponential.h - Exponentials ------------------------------*- C -*-===//

// Each function here writes its result as 2^n exp(r), with |r| <= log(2) / 2.
// `rounded` is n + getRounder().
real expOfReduced(real r, real rounded) {
  return scaleByRounded(fma(r, fma(r, expSeries(r), 1), 1), rounded);
}

real exp(real x) {
  real rounded = fma(x, kLog2E, getRounder());
  real n = rounded - getRounder();
  return expOfReduced(fma(n, -kLn2Low, fma(n, -kLn2, x)), rounded);
}

real exp2(real x) {
  real rounded = x + getRounder();
  real rest = x - (rounded - getRounder());
  return expOfReduced(fma(rest, kLn2, rest * kLn2Low), rounded);
}

// The number 2^n (1 + head + tail), with some bits to spare.
typedef struct {
  real rounded, head, tail;
} Exponential;

Exponential expOfPair(Pair x) {
  Exponential e;
  e.rounded = fma(x.high, kLog2E, getRounder());
  real n = e.rounded - getRounder();
  Pair r = fastTwoSum(fma(n, -kLn2, x.high), fma(n, -kLn2Low, x.low));
  e.head = r.high;
  real cubic = r.high * r.high * r.high * expm1Series(r.high);
  e.tail = fma(0.5 * r.high, r.high, cubic + fma(r.low, r.high, r.low));
  return e;
}

// Returns 1 + head + tail.
Pair getSignificand(Exponential e) {
  Pair sum = fastTwoSum(1, e.head);
  return fastTwoSum(sum.high, sum.low + e.tail);
}

real roundExponential(Exponential e) {
  return scaleByRounded(getSignificand(e).high, e.rounded);
}

real exp10(real x) {
  return roundExponential(
      expOfPair(multiplyPair(makePair(kLn10, kLn10Low), x)));
}

// Returns 2^(-step * n), or 0 where that is too small to matter beside 1.
real getCounterweight(real rounded, int step) {
  Bits shift = toBits(rounded) * step << kFractionBits;
  bool isLarge = rounded - getRounder() > kFractionBits + 8;
  return isLarge ? 0 : fromBits(toBits(1) - shift);
}

real expm1(real x) {
  Exponential e = expOfPair(makePair(x, 0));
  Pair whole = twoSum(1, -getCounterweight(e.rounded, 1));
  Pair sum = fastTwoSum(whole.high, e.head);
  real y = scaleByRounded(sum.high + (sum.low + whole.low + e.tail), e.rounded);
  return x < -(kFractionBits + 4) * kLn2 ? -1 : copysign(y, x);
}

// With a = n log(2) + r, and m = 2^(-2n), returns
//   2^(n-1) ((1 + sign m) cosh(r) + (1 - sign m) sinh(r)),
// which is cosh(a) for the sign 1 and sinh(a) for -1.
real sinhOrCosh(real a, real sign) {
  real rounded = fma(a, kLog2E, getRounder());
  real n = rounded - getRounder();
  real head = fma(n, -kLn2, a), r = fma(n, -kLn2Low, head), square = r * r;
  real m = sign * getCounterweight(rounded, 2);
  Pair even = fastTwoSum(1, m);
  real oddTail = fma(r * square, sinhSeries(square), n * -kLn2Low);
  real tail = fma(even.high * square, coshSeries(square), even.low);
  real y = even.high + fma(1 - m, head, fma(1 - m, oddTail, tail));
  return scaleByRounded(y, rounded - 1);
}

real sinh(real x) { return copysign(sinhOrCosh(fabs(x), -1), x); }

real cosh(real x) { return sinhOrCosh(fabs(x), 1); }

real tanh(real x) {
  real a = fabs(x);
  if (a < 0.625)
    return copysign(fma(a * a * tanhSeries(a * a), a, a), x);
  // The result is 1 long before this limit, which keeps exp on its short path.
  return copysign(1 - 2 / (exp(2 * (a > 32 ? 32 : a)) + 1), x);
}
