//===- Complex.h - The functions of <complex.h> ------------------*- C -*-===//

// Is passed and returned as `real _Complex` is.
typedef struct {
  real re, im;
} Complex;

Complex makeComplex(real re, real im) {
  Complex z = {re, im};
  return z;
}

Complex timesI(Complex z) { return makeComplex(-z.im, z.re); }

Complex overI(Complex z) { return makeComplex(z.im, -z.re); }

// As copysign, but a NaN counts as positive, since targets differ in its sign.
real takeSign(real size, real x) { return copysign(size, isNan(x) ? 1 : x); }

// The larger part's size, or the other's beside a NaN. fmax may treat a
// signalling NaN in either way.
real getLargerPart(Complex z) {
  return isNan(z.re) || fabs(z.im) > fabs(z.re) ? fabs(z.im) : fabs(z.re);
}

bool isInfinite(Complex z) { return getLargerPart(z) == INFINITY; }

real cabs(Complex z) { return hypot(z.re, z.im); }

real carg(Complex z) { return atan2(z.im, z.re); }

Complex cproj(Complex z) {
  return isInfinite(z) ? makeComplex(INFINITY, takeSign(0, z.im)) : z;
}

// Beyond this, exp(x) may overflow where its product with a sine does not.
real getExpLimit(void) { return kBias * kLn2; }

// Returns factor * exp(x) / 2^halvings, for x > getExpLimit().
__attribute__((cold, noinline)) real timesLargeExp(real factor, real x,
                                                   int halvings) {
  Exponential e = expOfPair(makePair(fmin(x, 3 * getExpLimit()), 0));
  int exponent;
  real fraction = frexp(factor, &exponent);
  exponent += (int)(e.rounded - getRounder()) - halvings;
  return ldexp(fraction * getSignificand(e).high, exponent);
}

// Returns factor * growth, where `growth` is exp(x) / 2^halvings if x is large.
// A zero on either side gives zero, even beside a NaN.
real timesGrowth(real factor, real growth, real x, int halvings) {
  real y = factor * growth;
  if (x > getExpLimit())
    y = timesLargeExp(factor, x, halvings);
  return factor == 0 ? factor : growth == 0 && isNan(y) ? 0 : y;
}

Complex cexp(Complex z) {
  real size = exp(z.re);
  Complex w = makeComplex(timesGrowth(cos(z.im), size, z.re, 0),
                          timesGrowth(sin(z.im), size, z.re, 0));
  if (isFinite(z.im))
    return w;
  // Only a zero or an infinity survives an angle that has no value.
  return z.re == -INFINITY ? makeComplex(0, takeSign(0, z.im))
                           : makeComplex(z.re == INFINITY ? z.re : NAN, NAN);
}

Complex csinh(Complex z) {
  real a = fabs(z.re);
  real re = timesGrowth(cos(z.im), sinh(a), a, 1);
  return makeComplex(
      flipSign(a == INFINITY && isNan(re) ? a : re, toBits(z.re)),
      timesGrowth(sin(z.im), cosh(a), a, 1));
}

Complex ccosh(Complex z) {
  real a = fabs(z.re);
  real re = timesGrowth(cos(z.im), cosh(a), a, 1);
  real im = timesGrowth(sin(z.im), sinh(a), a, 1);
  return makeComplex(a == INFINITY && isNan(re) ? a : re,
                     isNan(a) ? im : flipSign(im, toBits(z.re)));
}

// Kahan's formula, which does not cancel near the poles.
Complex ctanh(Complex z) {
  real t = tan(z.im), secantSquared = fma(t, t, 1);
  if (fabs(z.re) > 0.5 * kFractionBits) {
    if (!isFinite(t))
      return isFinite(z.re) ? makeComplex(NAN, NAN)
                            : makeComplex(takeSign(1, z.re), takeSign(0, z.im));
    real decay = 2 * exp(-fabs(z.re));
    return makeComplex(takeSign(1, z.re), t / secantSquared * decay * decay);
  }
  real s = sinh(z.re), product = secantSquared * s;
  real denominator = fma(product, s, 1);
  return makeComplex(s == 0 ? s : product * cosh(z.re) / denominator,
                     t == 0 ? t : t / denominator);
}

Complex csin(Complex z) { return overI(csinh(timesI(z))); }

Complex ccos(Complex z) { return ccosh(timesI(z)); }

Complex ctan(Complex z) { return overI(ctanh(timesI(z))); }

// Returns an even power of two that keeps |z| normal and finite.
int getSafeShift(Complex z) {
  real size = getLargerPart(z);
  return size < kSmallestNormal / kEpsilon ? 64
         : size > 0.25 / kSmallestNormal   ? -4
                                           : 0;
}

real logOfAbs(Complex z) {
  int shift = getSafeShift(z);
  real size = hypot(z.re * powerOfTwo(shift), z.im * powerOfTwo(shift));
  if (!(size > 0.25 && size < 4))
    return fma(shift, -kLn2, log(size));
  // Near the unit circle, |z|^2 - 1 has to be formed without rounding.
  real large = getLargerPart(z), small = fmin(fabs(z.re), fabs(z.im));
  Pair excess = addPairs(twoProduct(large, large), makePair(-1, 0));
  return 0.5 * log1pOfPair(addPairs(excess, twoProduct(small, small)), 0);
}

Complex clog(Complex z) { return makeComplex(logOfAbs(z), carg(z)); }

Complex csqrt(Complex z) {
  int shift = getSafeShift(z);
  real a = fabs(z.re) * powerOfTwo(shift), b = z.im * powerOfTwo(shift);
  real large = sqrt(0.5 * (a + hypot(a, b))) * powerOfTwo(-shift / 2);
  real small = large == 0 ? 0 : fabs(z.im) / (2 * large);
  if (fabs(z.im) == INFINITY)
    return makeComplex(INFINITY, z.im);
  return z.re < 0 ? makeComplex(small, takeSign(large, z.im))
                  : makeComplex(large, takeSign(small, z.im));
}

Complex cpow(Complex z, Complex w) {
  if (w.re == 0 && w.im == 0)
    return makeComplex(1, 0);
  if (z.re == 0 && z.im == 0 && w.re > 0)
    return makeComplex(0, 0);
  Complex l = clog(z);
  return cexp(
      makeComplex(fma(w.re, l.re, -w.im * l.im), fma(w.re, l.im, w.im * l.re)));
}

// Whether 1 is as nothing beside z.
bool isFar(Complex z) { return getLargerPart(z) > 4 / kEpsilon; }

// Kahan's formulas, from sqrt(1 - z) and sqrt(1 + z). Returns the imaginary
// part of asin(z), and its real part or that of acos(z).
Complex asinOrAcos(Complex z, bool isCosine) {
  Complex p = csqrt(makeComplex(1 - z.re, -z.im));
  Complex q = csqrt(makeComplex(1 + z.re, z.im));
  real im = isFar(z) ? logOfAbs(z) + kLn2 : asinh(p.re * q.im - p.im * q.re);
  im = takeSign(im, z.im);
  if (z.re == 0)
    return makeComplex(isCosine ? kHalfPi : z.re, im);
  if (isCosine)
    return makeComplex(
        isFar(z) ? atan2(fabs(z.im), z.re) : 2 * atan2(p.re, q.re), im);
  return makeComplex(
      atan2(z.re, isFar(z) ? fabs(z.im) : p.re * q.re - p.im * q.im), im);
}

Complex casin(Complex z) { return asinOrAcos(z, false); }

Complex cacos(Complex z) {
  Complex w = asinOrAcos(z, true);
  return makeComplex(w.re, -w.im);
}

Complex casinh(Complex z) { return timesI(casin(overI(z))); }

Complex cacosh(Complex z) {
  Complex w = cacos(z);
  return makeComplex(fabs(w.im), takeSign(w.re, z.im));
}

Complex catanh(Complex z) {
  real a = fabs(z.re), b = fabs(z.im);
  real re, im;
  if (isFar(z)) {
    // The real part is that of 1 / z. Halving keeps the size finite.
    real size = hypot(0.5 * a, 0.5 * b);
    re = isInfinite(z) ? 0 : 0.25 * a / size / size;
    im = isNan(b) || (isNan(a) && isFinite(b)) ? NAN : kHalfPi;
  } else {
    if (a == 1 && b < kEpsilon)
      re = 0.5 * (kLn2 - log(b));
    else
      re = a == 0 ? 0 : 0.25 * log1p(4 * a / fma(1 - a, 1 - a, b * b));
    im = 0.5 * atan2(2 * b, fma(-b, b, fma(-a, a, 1)));
  }
  return makeComplex(takeSign(re, z.re), takeSign(im, z.im));
}

Complex catan(Complex z) { return overI(catanh(timesI(z))); }
