//===- Special.h - The error and gamma functions -----------------*- C -*-===//

real erf(real x) {
  real a = fabs(x);
  if (a < 1)
    return fma(x, erfSeries(a * a), x);
  return copysign(1 - exp(logErfcSeries((a > kErfLimit ? kErfLimit : a) - 1)),
                  x);
}

// (1 + 2a) exp(a^2) erfc(a) stays near 1, so errors in q hardly count.
real erfc(real x) {
  real a = fabs(x) > kErfcLimit ? kErfcLimit : fabs(x);
  real q = (a - 3) / (a + 3);
  Exponential e = expOfPair(twoProduct(-a, a));
  Pair product = multiplyPairs(getSignificand(e), fastTwoSum(1, erfcSeries(q)));
  real y =
      scaleByRounded(dividePairs(product, twoSum(1, 2 * a)).high, e.rounded);
  return x < 0 ? 2 - y : y;
}

// From here on Stirling's series is short, and lgamma(-x) is nowhere near zero.
static const real kStirlingLimit = 20;

typedef struct {
  Pair numerator, denominator;
} Fraction;

// Returns gamma(x) for |x| < kStirlingLimit. gamma(x + 1) = x gamma(x) leads to
// gamma(1 + t), with |t| <= 1/2, of which `series` is a reciprocalGammaSeries.
Fraction gammaOfSmall(real x, Pair series) {
  real n = rint(x), t = x - n;
  Pair product = makePair(1, 0);
  for (int k = (int)fmin(n, 1), end = (int)fmax(n, 1); k < end; ++k)
    product = multiplyPair(product, t + (real)k);
  product = fastTwoSum(product.high, product.low);
  Pair reciprocal = multiplyAndAdd(series, t, 1, 0);
  Fraction fraction = {n > 0 ? product : makePair(1, 0),
                       n > 0 ? reciprocal : multiplyPairs(product, reciprocal)};
  return fraction;
}

// Returns lgamma(a) for a finite a >= kStirlingLimit, as
// (a - 1/2) (log(a) - 1) - 1/2 + log(2 pi) / 2 + P(1 / a^2) / a.
Pair logGammaOfLarge(real a) {
  Pair logarithm = preciseLog(a);
  logarithm = fastTwoSum(logarithm.high - 1, logarithm.low);
  Pair product = multiplyPairs(logarithm, fastTwoSum(a, -0.5));
  real inverse = 1 / a;
  real tail = fma(inverse, stirlingSeries(inverse * inverse), kLogRootTwoPiLow);
  Pair sum = addPairs(product, fastTwoSum(kLogRootTwoPi - 0.5, tail));
  return isFinite(sum.high) ? sum : makePair(INFINITY, 0);
}

// Returns 1 / (gamma(x) gamma(-x)), which is -x sin(pi x) / pi.
real getReflection(real x) {
  real n = rint(x);
  Pair angle = multiplyPair(makePair(2 * kHalfPi, 2 * kHalfPiLow), x - n);
  real sine = sin(angle.high + angle.low) * (0.5 * kTwoOverPi);
  return trunc(0.5 * n) == 0.5 * n ? -x * sine : x * sine;
}

real tgamma(real x) {
  if (x < 0 && rint(x) == x)
    return NAN;
  if (fabs(x) < kEpsilon / 16)
    return 1 / x;
  if (fabs(x) < kStirlingLimit) {
    Fraction fraction = gammaOfSmall(x, reciprocalGammaSeries(x - rint(x)));
    return dividePairs(fraction.numerator, fraction.denominator).high;
  }
  if (!isFinite(x))
    return x;
  Pair logarithm = logGammaOfLarge(fabs(x));
  if (x > 0)
    return roundExponential(expOfPair(logarithm));
  Exponential e = expOfPair(negatePair(logarithm));
  real reflection = getReflection(x);
  real y = scaleByRounded(getSignificand(e).high / fabs(reflection), e.rounded);
  return copysign(y, reflection);
}

// Returns log(|fraction|), which keeps its precision where that is near zero.
real logOfFraction(Fraction fraction) {
  Pair above = fraction.numerator, below = fraction.denominator;
  below = below.high < 0 ? negatePair(below) : below;
  // Dividing by the smaller one keeps the argument of log1p away from -1.
  Pair excess = addPairs(above, negatePair(below));
  bool isNegative = excess.high < 0;
  real y = log1pOfPair(dividePairs(isNegative ? negatePair(excess) : excess,
                                   isNegative ? above : below),
                       0);
  return isNegative ? -y : y;
}

// Takes what is negative, tiny or not finite. Between the poles lie zeros that
// are not numbers of this type, and near which all but a few bits cancel.
__attribute__((cold, noinline)) real lgammaOfUnusual(real x) {
  if (!isFinite(x) || (x <= 0 && rint(x) == x))
    return x * x + INFINITY;
  if (fabs(x) < kEpsilon / 16)
    return -log(fabs(x));
  if (fabs(x) < kStirlingLimit)
    return logOfFraction(
        gammaOfSmall(x, preciseReciprocalGammaSeries(x - rint(x))));
  Pair y = logGammaOfLarge(fabs(x));
  return -(y.high + (y.low + log(fabs(getReflection(x)))));
}

real lgamma(real x) {
  real y =
      fabs(x) < kStirlingLimit
          ? logOfFraction(gammaOfSmall(x, reciprocalGammaSeries(x - rint(x))))
          : logGammaOfLarge(x).high;
  if (!(x >= kEpsilon / 16 && x < INFINITY))
    y = lgammaOfUnusual(x);
  return y;
}
