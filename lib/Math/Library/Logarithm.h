//===- Logarithm.h - Logarithms and powers -----------------------*- C -*-===//

// The number 2^k (1 + f), where 1 + f lies between sqrt(1/2) and sqrt(2).
typedef struct {
  real k, f;
} Decomposed;

// `x` must be positive and finite.
Decomposed decompose(real x) {
  bool isSubnormal = x < kSmallestNormal;
  Bits bits = toBits(isSubnormal ? x / kEpsilon : x);
  int top = (int)((bits - toBits(kRootHalf)) >> (kWidth - 32));
  int k = top >> (kFractionBits - (kWidth - 32));
  Decomposed d;
  d.k = (real)(isSubnormal ? k - kFractionBits : k);
  d.f = fromBits(bits - ((Bits)k << kFractionBits)) - 1;
  return d;
}

// Returns `y`, a logarithm of `x`, unless decompose cannot take `x`.
real finishLog(real y, real x) {
  y = isPositiveAndFinite(x) ? y : fma(x, INFINITY, INFINITY);
  return x == 0 ? -INFINITY : y;
}

// Returns log(1 + f) - f. A series in f itself is short enough for `float`.
// `double` divides first: log(1 + f) is 2 atanh(s), whose series is far
// shorter.
real logTail(real f) {
  if (kWidth == 32)
    return fma(-0.5 * f, f, f * f * f * logSeries(f));
  real s = f / (2 + f);
  return fma(-0.5 * f, f, s * fma(s * s, logSeries(s * s), 0.5 * f * f));
}

real log(real x) {
  Decomposed d = decompose(x);
  return finishLog(fma(d.k, kLn2, d.f + fma(d.k, kLn2Low, logTail(d.f))), x);
}

// `ofTwo` and `ofE` are the logarithms of 2 and e in the wanted base.
real logInBase(real x, Pair ofTwo, Pair ofE) {
  Decomposed d = decompose(x);
  Pair whole = multiplyPair(ofTwo, d.k);
  Pair part = multiplyPairs(ofE, fastTwoSum(d.f, logTail(d.f)));
  Pair sum = fastTwoSum(whole.high, part.high);
  return finishLog(sum.high + (sum.low + (whole.low + part.low)), x);
}

real log2(real x) {
  return logInBase(x, makePair(1, 0), makePair(kLog2E, kLog2ELow));
}

real log10(real x) {
  return logInBase(x, makePair(kLog10Of2, kLog10Of2Low),
                   makePair(kLog10E, kLog10ELow));
}

// Returns log(1 + x) + doublings * log(2).
real log1pOfPair(Pair x, real doublings) {
  Pair sum = twoSum(1, x.high);
  Decomposed d = decompose(sum.high);
  // Near 1 the argument is f already, and nothing is lost in adding 1.
  real f = d.k == 0 ? x.high : d.f;
  real lost = (d.k == 0 ? x.low : x.low + sum.low) / sum.high;
  real k = d.k + doublings;
  Pair head = fastTwoSum(k * kLn2, f);
  real tail = fma(k, kLn2Low, fma(k, kLn2, -(k * kLn2))) + lost;
  return finishLog(head.high + (logTail(f) + (head.low + tail)), sum.high);
}

real log1p(real x) { return x == 0 ? x : log1pOfPair(makePair(x, 0), 0); }

// Where a^2 would swallow a 1, asinh(a) and acosh(a) are log(2 (1 + (a - 1))).
real asinh(real x) {
  real a = fabs(x);
  bool isLarge = a * a > 16 / kEpsilon;
  Pair sum = fastTwoSum(a, isLarge ? -1 : a * a / (1 + sqrt(fma(a, a, 1))));
  return copysign(log1pOfPair(sum, isLarge), x);
}

real acosh(real x) {
  real t = x - 1;
  bool isLarge = x * x > 16 / kEpsilon;
  real root = isLarge ? 0 : sqrt(fma(t, t, 2 * t));
  return x < 1 ? NAN : log1pOfPair(twoSum(t, root), isLarge);
}

real atanh(real x) {
  real a = fabs(x);
  Pair ratio = dividePairs(makePair(2 * a, 0), fastTwoSum(1, -a));
  real y = a < 1 ? 0.5 * log1pOfPair(ratio, 0) : a == 1 ? INFINITY : NAN;
  return copysign(y, x);
}

// Returns 2 atanh(s) - 2 s. An exponent that leaves a `float` finite is too
// small to magnify this term's rounding much, but one of a `double` is not.
Pair atanhTail(real s) {
  Pair square = twoProduct(s, s);
  real w = square.high, series = preciseLogSeries(w);
  if (kWidth == 32)
    return makePair(s * w * fma(w, series, kTwoThirds), -0.0);
  Pair factor = fastTwoSum(kTwoThirds, fma(w, series, kTwoThirdsLow));
  return multiplyPairs(multiplyPair(square, s), factor);
}

// The logarithm of a positive and finite number, with about ten further bits.
// With s = f / (2 + f), log(1 + f) is 2 atanh(s).
Pair preciseLog(real x) {
  Decomposed d = decompose(x);
  // For `float` a rough reciprocal will do, since sLow makes up for it.
  real inverse = kWidth == 32 ? reciprocalSeries(d.f) : 1 / (2 + d.f);
  real s = d.f * inverse;
  real sLow = fma(-s, d.f, fma(-2, s, d.f)) * inverse;
  Pair cubic = atanhTail(s);
  Pair whole = multiplyPair(makePair(kLn2, kLn2Low), d.k);
  Pair head = fastTwoSum(whole.high, 2 * s);
  Pair sum = fastTwoSum(head.high, cubic.high);
  // sLow counts with the slope of the series, 2 / (1 - s^2).
  real slope = fma(s * s, fma(s * s, 2, 2), 2);
  real tail = fma(sLow, slope, cubic.low + whole.low);
  return makePair(sum.high, sum.low + (head.low + tail));
}

// Returns pow(x, y), given |x|^y.
real signPower(real size, real x, real y) {
  if (trunc(y) != y)
    return x < 0 && isFinite(x) ? NAN : size;
  return trunc(0.5 * y) == 0.5 * y ? size : flipSign(size, toBits(x));
}

real powOfHalf(real x) { return x == -INFINITY ? -x : sqrt(x + 0); }

// Takes any arguments. `size` is |x|^y if both are finite and x is not zero.
__attribute__((cold, noinline)) real powOfUnusual(real size, real x, real y) {
  real a = fabs(x);
  if (y == 0.5)
    return powOfHalf(x);
  if (y == 0 || x == 1 || (a == 1 && !isFinite(y) && !isNan(y)))
    return 1;
  if (isNan(x) || isNan(y))
    return NAN;
  if (a == 0 || !isFinite(a) || !isFinite(y))
    size = (a < 1) == (y < 0) ? INFINITY : 0;
  return signPower(size, x, y);
}

// A constant exponent takes shorter ways to the same bits.
real pow(real x, real y) {
  if (isConstant(y) && y == 0.5)
    return powOfHalf(x);
  if (isConstant(y) && y == 2)
    return x * x;
  Pair z = multiplyPair(preciseLog(fabs(x)), y);
  real rounded = fma(z.high, kLog2E, getRounder());
  real n = rounded - getRounder();
  real r = fma(n, -kLn2, z.high) + fma(n, -kLn2Low, z.low);
  real size = x == 0 ? 0 : expOfReduced(r, rounded);
  real result = isConstant(y) ? signPower(size, x, y) : size;
  // The first holds for +0 and each finite number above it.
  bool fitsX = toBits(isConstant(y) ? fabs(x) : x) < toBits(INFINITY);
  bool fitsY = isFinite(y);
  if (!(fitsX & fitsY & (y != 0.5) & ((x != 0) | (y > 0))))
    result = powOfUnusual(size, x, y);
  return y == 2 ? x * x : result;
}
