//===- Float.h - What is particular to float ---------------------*- C -*-===//

typedef float real;
typedef uint32_t Bits;

static const int kWidth = 32;
static const int kFractionBits = 23;
static const int kBias = 127;
static const real kEpsilon = 0x1p-23;
static const real kSmallestNormal = 0x1p-126;

// Three parts of pi / 2 reduce an angle up to this size.
static const real kLargeAngle = 0x1p17;
// Beyond these, erf rounds to 1 and erfc to 0.
static const real kErfLimit = 4;
static const real kErfcLimit = 11;
