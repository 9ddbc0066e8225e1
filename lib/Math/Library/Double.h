//===- Double.h - What is particular to double -------------------*- C -*-===//

typedef double real;
typedef uint64_t Bits;

static const int kWidth = 64;
static const int kFractionBits = 52;
static const int kBias = 1023;
static const real kEpsilon = 0x1p-52;
static const real kSmallestNormal = 0x1p-1022;

// Three parts of pi / 2 reduce an angle up to this size.
static const real kLargeAngle = 0x1p40;
// Beyond these, erf rounds to 1 and erfc to 0.
static const real kErfLimit = 6;
static const real kErfcLimit = 28;
