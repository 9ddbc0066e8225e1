//===- Range.h - The items that a kernel is called on -------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_RANGE_H
#define FORSYDE_LIB_RUNTIME_RANGE_H

#include "forsyde/Runtime/Program.h"

/// A kernel's arguments after its buffers. A `parallel` kernel runs from the
/// first tick's `laneBegin` to the last tick's `laneEnd`; any other takes the
/// rectangle.
typedef struct Range {
  int64_t ticks, tickBegin, tickEnd, laneBegin, laneEnd;
} Range;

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

/// The largest power of two that is at most `value`, which is positive.
static inline int64_t floorPowerOfTwo(int64_t value) {
  return INT64_C(1) << (63 - __builtin_clzll((unsigned long long)value));
}

/// The items from `begin` up to `end`, counted through the block's ticks. They
/// are a rectangle too, if they lie in one tick or fill whole ticks.
static inline Range getFlatRange(int64_t ticks, int64_t lanes, int64_t begin,
                                 int64_t end) {
  return (Range){ticks, begin / lanes, ((end - 1) / lanes) + 1, begin % lanes,
                 ((end - 1) % lanes) + 1};
}

/// The threads that a GPU needs for a range.
static inline int64_t countThreads(const ForSyDeKernel *kernel, Range range) {
  int64_t begin = (range.tickBegin * kernel->lanes) + range.laneBegin;
  int64_t end = ((range.tickEnd - 1) * kernel->lanes) + range.laneEnd;
  int64_t groups =
      kernel->schedule == ForSyDeParallel
          ? divideCeil(end, kernel->items) - (begin / kernel->items)
          : range.laneEnd - range.laneBegin;
  return kernel->isTiled ? groups * kernel->workgroup : groups;
}

/// A model's kernels are those of its CPU program, and then the others.
static inline int32_t countKernels(const ForSyDeModel *model) {
  return model->cpu->numKernels + (model->gpu ? model->gpu->numKernels : 0);
}

static inline const ForSyDeKernel *getKernel(const ForSyDeModel *model,
                                             int32_t number) {
  int32_t first = model->cpu->numKernels;
  return number < first ? &model->cpu->kernels[number]
                        : &model->gpu->kernels[number - first];
}

#endif // FORSYDE_LIB_RUNTIME_RANGE_H
