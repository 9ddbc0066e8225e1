//===- Library.c - The math library ---------------------------------------===//
//
// The functions of <math.h> and <complex.h>, from operations that IEEE 754
// defines exactly, so that every target gives the same bits.
//
// Each definition is written once, for the type `real`. ../Text.cpp copies
// those that a model needs, for `float` or `double`. In doing so it renames
// what is defined here, and gives literals and C's own functions the suffix of
// the type. This file is only built so that the compiler and the linters see
// the text.
//
// All must be valid as C, as C++ and as CUDA, and suit a vector's lanes:
//
// - Vector code takes both arms of a branch. Long work that few arguments need
//   belongs in a `cold` function, which is called for one lane at a time. Such
//   a call stands alone under its `if`, and takes and returns plain numbers.
// - No number is converted to an integer type that may not hold it.
// - No result depends on the sign or payload of a NaN, in which targets differ.
//
//===----------------------------------------------------------------------===//

// clang-format off
#include "Prelude.h"
#include "Double.h"
#include "Bits.h"
#include "Pairs.h"
#include "DoubleConstants.inc"
#include "Exact.h"
#include "Exponential.h"
#include "Logarithm.h"
#include "Roots.h"
#include "Trigonometric.h"
#include "Special.h"
#include "Complex.h"
// clang-format on
