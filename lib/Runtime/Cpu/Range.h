//===- Range.h - The items that a kernel is called on -------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_CPU_RANGE_H
#define FORSYDE_LIB_RUNTIME_CPU_RANGE_H

#include "Core/Core.h"

static inline int64_t min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max(int64_t a, int64_t b) { return a > b ? a : b; }

static inline int64_t divideCeil(int64_t a, int64_t b) {
  return (a / b) + (a % b != 0);
}

static inline int64_t alignDown(int64_t value, int64_t unit) {
  return value - (value % unit);
}

static inline int64_t alignUp(int64_t value, int64_t unit) {
  return divideCeil(value, unit) * unit;
}

/// `value * numerator / denominator` rounded down, for a fraction up to 1.
static inline int64_t getShare(int64_t value, int64_t numerator,
                               int64_t denominator) {
  return (int64_t)(__extension__(__int128) value * numerator / denominator);
}

/// The items from `begin` up to `end`, counted through the block's ticks. They
/// are a rectangle too, if they lie in one tick or fill whole ticks.
static inline ForSyDeRange getFlatRange(int64_t ticks, int64_t lanes,
                                        int64_t begin, int64_t end) {
  return (ForSyDeRange){ticks, begin / lanes, ((end - 1) / lanes) + 1,
                        begin % lanes, ((end - 1) % lanes) + 1};
}

#endif // FORSYDE_LIB_RUNTIME_CPU_RANGE_H
