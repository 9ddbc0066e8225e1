//===- Pairs.h - Arithmetic in twice the precision ---------------*- C -*-===//

// The unrounded sum of two numbers, of which `low` is much the smaller.
typedef struct {
  real high, low;
} Pair;

Pair makePair(real high, real low) {
  Pair pair = {high, low};
  return pair;
}

Pair negatePair(Pair a) { return makePair(-a.high, -a.low); }

// Returns a + b exactly, provided that `a` is 0 or has the larger exponent.
Pair fastTwoSum(real a, real b) {
  real sum = a + b;
  return makePair(sum, (a - sum) + b);
}

// Returns a + b exactly.
Pair twoSum(real a, real b) {
  real sum = a + b;
  real partOfB = sum - a;
  return makePair(sum, (a - (sum - partOfB)) + (b - partOfB));
}

// Returns a * b exactly.
Pair twoProduct(real a, real b) {
  real product = a * b;
  return makePair(product, fma(a, b, -product));
}

// Keeps its precision where the high parts cancel.
Pair addPairs(Pair a, Pair b) {
  Pair high = twoSum(a.high, b.high), low = twoSum(a.low, b.low);
  Pair sum = twoSum(high.high, high.low + low.high);
  return fastTwoSum(sum.high, sum.low + low.low);
}

Pair multiplyPair(Pair a, real b) {
  Pair product = twoProduct(a.high, b);
  return makePair(product.high, fma(a.low, b, product.low));
}

Pair multiplyPairs(Pair a, Pair b) {
  Pair product = multiplyPair(a, b.high);
  return makePair(product.high, fma(a.high, b.low, product.low));
}

Pair dividePairs(Pair a, Pair b) {
  real inverse = 1 / b.high;
  real quotient = a.high * inverse;
  real rest = fma(-quotient, b.high, a.high) + fma(-quotient, b.low, a.low);
  return fastTwoSum(quotient, rest * inverse);
}

// A step of Horner's rule: returns a * x + (high + low).
Pair multiplyAndAdd(Pair a, real x, real high, real low) {
  Pair product = multiplyPair(a, x);
  Pair sum = twoSum(high, product.high);
  return makePair(sum.high, sum.low + (product.low + low));
}
