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
  bool isOrdinary = toBits(x) - 1 < toBits(INFINITY) - 1;
  y = isOrdinary ? y : fma(x, INFINITY, INFINITY);
  return x == 0 ? -INFINITY : y;
}

// Returns log(1 + f) - f. A series in f itself is short enough for `float`.
// `double` divides first: log(1 + f) is 2 atanh(s), whose series is far shorter.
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

// The logarithm of a positive and finite number, with a dozen further bits.
// With s = f / (2 + f), log(1 + f) is 2 s + 2 s^3 / 3 + s^5 P(s^2).
Pair preciseLog(real x) {
  Decomposed d = decompose(x);
  real inverse = 1 / (2 + d.f);
  real s = d.f * inverse;
  real sLow = fma(-s, d.f, fma(-2, s, d.f)) * inverse;
  Pair square = twoProduct(s, s);
  real w = square.high;
  Pair factor = fastTwoSum(kTwoThirds, fma(w, preciseLogSeries(w), kTwoThirdsLow));
  Pair cubic = multiplyPairs(multiplyPair(square, s), factor);
  Pair whole = multiplyPair(makePair(kLn2, kLn2Low), d.k);
  Pair head = fastTwoSum(whole.high, 2 * s);
  Pair sum = fastTwoSum(head.high, cubic.high);
  // sLow counts with the slope of the series, 2 / (1 - s^2).
  real tail = fma(2 * sLow, fma(w, w + 1, 1), cubic.low + whole.low);
  return makePair(sum.high, sum.low + (head.low + tail));
}

real pow(real x, real y) {
  real a = fabs(x);
  Pair logarithm = preciseLog(a);
  logarithm.high = finishLog(logarithm.high, a);
  real result = roundExponential(expOfPair(multiplyPair(logarithm, y)));
  if (y == 0 || (a == 1 && (x == 1 || !isNan(y))))
    result = 1;
  if (hasSignBit(x) && trunc(y) == y)
    result = trunc(0.5 * y) == 0.5 * y ? result : -result;
  else if (x < 0 && isFinite(x))
    result = NAN;
  // Where the exponent is a constant, this is all that remains of the function.
  if (__builtin_expect(y == 0.5, 0))
    return x == -INFINITY ? a : sqrt(x + 0);
  return y == 2 ? x * x : result;
}
