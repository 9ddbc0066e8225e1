//===- Trigonometric.h - Circular functions ----------------------*- C -*-===//

// The angle quadrant * pi / 2 + rest, where |rest| is about pi / 4 at most.
// Only the lowest two bits of `quadrant` count.
typedef struct {
  Bits quadrant;
  Pair rest;
} Angle;

// Cody and Waite's reduction, for 0 <= a <= kLargeAngle. The first product is
// subtracted exactly, and so is the second where it cancels most of the rest.
Angle reduceAngle(real a) {
  real rounded = fma(a, kTwoOverPi, getRounder());
  real n = rounded - getRounder();
  real rest = fma(n, -kHalfPiLow, fma(n, -kHalfPi, a));
  Angle angle = {toBits(rounded), {fma(n, -kHalfPiLowest, rest), 0}};
  return angle;
}

// The same with a low part, which tan needs because it magnifies errors.
Angle reduceAnglePrecisely(real a) {
  real rounded = fma(a, kTwoOverPi, getRounder());
  real n = rounded - getRounder();
  Pair excess = multiplyPair(makePair(-kHalfPiLow, -kHalfPiLowest), n);
  Pair rest = twoSum(fma(n, -kHalfPi, a), excess.high);
  Angle angle = {toBits(rounded), twoSum(rest.high, rest.low + excess.low)};
  return angle;
}

// The 64 bits of 2 / pi that follow its first `skipped`, from -64 on.
uint64_t getTwoOverPiBits(int skipped) {
  int word = (skipped + 64) / 64, shift = (skipped + 64) % 64;
  return getTwoOverPiWord(word) << shift |
         getTwoOverPiWord(word + 1) >> 1 >> (63 - shift);
}

// Payne and Hanek's reduction, for any `a` above kLargeAngle. It is an integer
// times 2^e, so the first e - 2 bits of 2 / pi only add whole turns.
Angle reduceLargeAngle(real a) {
  // Vector code may pass anything for an idle lane; keep that within the table.
  Bits bits = toBits(fmax(a, kLargeAngle)), one = (Bits)1 << kFractionBits;
  __uint128_t integer = (bits & (one - 1)) | one;
  int skipped = (int)(bits >> kFractionBits) - kBias - kFractionBits - 2;
  // The fraction of a turn, with the binary point before its first bit.
  __uint128_t turn = (integer * getTwoOverPiBits(skipped) << 64) +
                     integer * getTwoOverPiBits(skipped + 64) +
                     (integer * getTwoOverPiBits(skipped + 128) >> 64);
  bool roundsUp = turn >> 125 & 1;
  __uint128_t digits = roundsUp ? -(turn << 2) : turn << 2;
  Pair rest = makePair(0, 0);
  real unit = roundsUp ? -1 : 1;
  for (int done = 0; done < kFractionBits + kWidth + 8; done += kFractionBits) {
    unit *= kEpsilon;
    real digit = (real)(Bits)(digits >> (128 - kFractionBits));
    Pair sum = fastTwoSum(rest.high, digit * unit);
    rest = makePair(sum.high, rest.low + sum.low);
    digits <<= kFractionBits;
  }
  rest = multiplyPairs(rest, makePair(kHalfPi, kHalfPiLow));
  Angle angle = {(Bits)(turn >> 126) + roundsUp,
                 fastTwoSum(isFinite(a) ? rest.high : NAN, rest.low)};
  return angle;
}

// Returns sin(angle + quarters * pi / 2).
real sinOfAngle(Angle angle, int quarters) {
  Bits quadrant = angle.quadrant + quarters;
  real r = angle.rest.high, square = r * r;
  real sine = fma(r * square, sinSeries(square), r);
  real cosine = fma(square, fma(square, cosSeries(square), -0.5), 1);
  return flipSign(quadrant & 1 ? cosine : sine, quadrant << (kWidth - 2));
}

__attribute__((cold, noinline)) real sinOfLargeAngle(real a, int quarters) {
  return sinOfAngle(reduceLargeAngle(a), quarters);
}

real sinOfPositive(real a, int quarters) {
  real y = sinOfAngle(reduceAngle(a), quarters);
  if (a > kLargeAngle)
    y = sinOfLargeAngle(a, quarters);
  return y;
}

real sin(real x) { return flipSign(sinOfPositive(fabs(x), 0), toBits(x)); }

real cos(real x) { return sinOfPositive(fabs(x), 1); }

void sincos(real x, real *sine, real *cosine) {
  *sine = sin(x);
  *cosine = cos(x);
}

real tanOfAngle(Angle angle) {
  real r = angle.rest.high, low = angle.rest.low;
  Pair square = twoProduct(r, r);
  real w = square.high;
  Pair sine = fastTwoSum(r, fma(r * w, sinSeries(w), low * fma(-0.5, w, 1)));
  Pair head = fastTwoSum(1, -0.5 * w);
  real tail = fma(w * w, cosSeries(w), fma(-r, low, -0.5 * square.low));
  Pair cosine = fastTwoSum(head.high, head.low + tail);
  bool isOdd = angle.quadrant & 1;
  real y = dividePairs(isOdd ? cosine : sine, isOdd ? sine : cosine).high;
  return isOdd ? -y : y;
}

__attribute__((cold, noinline)) real tanOfLargeAngle(real a) {
  return tanOfAngle(reduceLargeAngle(a));
}

real tan(real x) {
  real a = fabs(x);
  real y = tanOfAngle(reduceAnglePrecisely(a));
  if (a > kLargeAngle)
    y = tanOfLargeAngle(a);
  return flipSign(y, toBits(x));
}

// Returns quarters * pi / 2 + factor * asin(s), given s and its square.
real addArcsine(real quarters, real factor, real s, real square) {
  Pair head = fastTwoSum(quarters * kHalfPi, factor * s);
  real low = fma(quarters, kHalfPiLow, head.low);
  return head.high + fma(factor * s * square, asinSeries(square), low);
}

// Above 1/2, asin(a) is pi / 2 - 2 asin(sqrt((1 - a) / 2)).
real asin(real x) {
  real a = fabs(x);
  bool isSteep = a > 0.5;
  real square = isSteep ? fma(-0.5, a, 0.5) : a * a;
  real s = isSteep ? sqrt(square) : a;
  return copysign(addArcsine(isSteep, isSteep ? -2 : 1, s, square), x);
}

real acos(real x) {
  bool isSteep = fabs(x) > 0.5;
  real square = isSteep ? fma(-0.5, fabs(x), 0.5) : x * x;
  real s = isSteep ? copysign(sqrt(square), x) : x;
  real quarters = !isSteep ? 1 : x < 0 ? 2 : 0;
  return addArcsine(quarters, isSteep ? 2 : -1, s, square);
}

// Returns quarters * pi / 2 + atan(q), for |q| <= 1.
real addArctangent(real quarters, real q) {
  real square = q * q;
  real tail = fma(q * square, atanSeries(square), quarters * kHalfPiLow);
  return fma(quarters, kHalfPi, q + tail);
}

real atan(real x) {
  real a = fabs(x);
  return copysign(addArctangent(a > 1, a > 1 ? -1 / a : a), x);
}

real atan2(real y, real x) {
  real a = fabs(y), b = fabs(x);
  bool isSteep = a > b, isLeft = hasSignBit(x);
  real q = (isSteep ? b : a) / (isSteep ? a : b);
  // Two zeros or two infinities have no quotient.
  q = a != b ? q : a == 0 ? 0 : 1;
  real quarters = isSteep ? 1 : isLeft ? 2 : 0;
  return copysign(addArctangent(quarters, isSteep == isLeft ? q : -q), y);
}
