//===- Slices.c - Calling a kernel so that it can be interrupted ----------===//

#include "Cpu/Slices.h"

enum {
  /// The estimated operations of the first slice, and the most of any. The
  /// bound is for items that turn out costlier than those before them.
  FirstOperations = 1 << 15,
  MaxOperations = 1 << 22,
  /// Fewer items than this would not fill vectors.
  VectorItems = 32,
  /// A `lanes` kernel takes this many lanes through the ticks together anyway.
  LanesAtOnce = 1024,
};

static const double sliceSeconds = 1e-3;

static void call(const ForSyDeKernel *kernel, void *const *buffers,
                 ForSyDeRange range) {
  kernel->function(buffers, range.ticks, range.tickBegin, range.tickEnd,
                   range.laneBegin, range.laneEnd);
}

/// A power of two of items that take at most `operations`, if so few pay.
static int64_t countItems(const ForSyDeKernel *kernel, int64_t operations) {
  bool hasVectors = kernel->schedule == ForSyDeParallel && !kernel->isTiled;
  return forsydeFloorPowerOfTwo(
      max(operations / max(kernel->cost, 1), hasVectors ? VectorItems : 1));
}

/// Runs a slice, and sizes the next. Returns whether to go on.
static bool callSlice(const ForSyDeKernel *kernel, void *const *buffers,
                      ForSyDeRange slice, Pace *pace) {
  double start = forsydeNow();
  call(kernel, buffers, slice);
  double seconds = forsydeNow() - start;
  if (seconds < sliceSeconds / 2)
    pace->items = min(pace->items * (seconds < sliceSeconds / 16 ? 16 : 2),
                      countItems(kernel, MaxOperations));
  else if (seconds > 8 * sliceSeconds)
    pace->items = max(pace->items / 4, countItems(kernel, 0));
  return !forsydeIsInterrupted(pace->watch);
}

/// Takes the items in order.
static void callByItems(const ForSyDeKernel *kernel, void *const *buffers,
                        ForSyDeRange range, Pace *pace) {
  int64_t lanes = kernel->lanes;
  int64_t last = ((range.tickEnd - 1) * lanes) + range.laneEnd;
  int64_t end = (range.tickBegin * lanes) + range.laneBegin;
  for (int64_t begin = end; begin < last; begin = end) {
    end = min(alignUp(begin + pace->items, kernel->items), last);
    // A `serial` kernel takes only rectangles: whole ticks, or a part of one.
    int64_t nextTick = alignDown(begin, lanes) + lanes;
    if (kernel->schedule == ForSyDeSerial && end > nextTick)
      end = begin % lanes == 0 ? alignDown(end, lanes) : nextTick;
    if (!callSlice(kernel, buffers,
                   getFlatRange(range.ticks, lanes, begin, end), pace))
      return;
  }
}

/// Takes some lanes through all the ticks, and then the next lanes.
static void callByLanes(const ForSyDeKernel *kernel, void *const *buffers,
                        ForSyDeRange range, Pace *pace) {
  int64_t ticks = range.tickEnd - range.tickBegin;
  int64_t unit = kernel->isTiled ? 1 : LanesAtOnce;
  for (ForSyDeRange slice = range; slice.laneBegin < range.laneEnd;
       slice.laneBegin = slice.laneEnd) {
    int64_t lanes = min(max(alignDown(pace->items / ticks, unit), unit),
                        range.laneEnd - slice.laneBegin);
    slice.laneEnd = slice.laneBegin + lanes;
    for (slice.tickBegin = range.tickBegin; slice.tickBegin < range.tickEnd;
         slice.tickBegin = slice.tickEnd) {
      slice.tickEnd =
          min(slice.tickBegin + max(pace->items / lanes, 1), range.tickEnd);
      if (!callSlice(kernel, buffers, slice, pace))
        return;
    }
  }
}

void forsydeCallKernel(const ForSyDeKernel *kernel, void *const *buffers,
                       ForSyDeRange range, Pace *pace) {
  if (!pace->watch) {
    call(kernel, buffers, range);
    return;
  }
  // A function with side effects may take any time, as when it reads a device.
  if (pace->items == 0)
    pace->items = countItems(
        kernel, kernel->schedule == ForSyDeSerial ? 0 : FirstOperations);
  int64_t lanes = range.laneEnd - range.laneBegin;
  int64_t stride = kernel->schedule == ForSyDeParallel ? kernel->lanes : lanes;
  int64_t items = ((range.tickEnd - range.tickBegin - 1) * stride) + lanes;
  if (items <= pace->items)
    call(kernel, buffers, range);
  else if (kernel->schedule == ForSyDeLanes)
    callByLanes(kernel, buffers, range, pace);
  else
    callByItems(kernel, buffers, range, pace);
}
