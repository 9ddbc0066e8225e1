//===- Views.cpp - Slices and repetitions of a token ----------------------===//

#include "Views.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

static InFlightDiagnostic refuseRank(const Process &process, StringRef key,
                                     size_t entries, const Shape &shape) {
  return process.emitError()
         << "'" << key << "' has entries for " << entries << " axes, but the "
         << "token has " << shape.size() << "; give the in port the 'shape' "
         << "that you mean";
}

/// The first element and the number of elements of a range, as in Python.
static std::pair<int64_t, Extent> resolve(const Subscript &range,
                                          Extent extent) {
  bool isBackwards = range.step < 0;
  auto clip = [&](std::optional<Extent> bound, bool isStart) {
    Extent least = isBackwards ? -1 : 0, most = extent + least;
    if (!bound)
      return isStart == isBackwards ? most : least;
    Extent place = bound->getUsual() < 0 ? *bound + extent : *bound;
    if (place.getUsual() < least)
      return least;
    return place.getUsual() > most.getUsual() ? most : place;
  };
  Extent first = clip(range.start, true), end = clip(range.stop, false);
  Extent span = isBackwards ? first - end : end - first;
  if (span.getUsual() <= 0)
    return {0, 0};
  return {first, ceilDiv(span, std::abs(range.step))};
}

/// Whether a range starts at a constant, and is clipped alike at all the sizes
/// at which it lies within its axis.
static bool fitsAllSizes(const Subscript &range, Extent extent) {
  Extent start = range.start.value_or(0), stop = range.stop.value_or(0);
  if (isConstant({start, stop, extent}))
    return true;
  return range.step > 0 && start.isConstant() && start >= 0 &&
         stop.getUsual() <= extent.getUsual() &&
         resolve(range, extent).second != 0;
}

static FailureOr<View> getSlice(const Process &process, Shape shape) {
  SmallVector<Subscript> subscripts = process.subscripts;
  size_t used = llvm::count_if(subscripts, [](const Subscript &subscript) {
    return subscript.kind == Subscript::Range ||
           subscript.kind == Subscript::Single;
  });
  if (used > shape.size())
    return refuseRank(process, "slice", used, shape);
  // The axes that it does not mention are taken whole.
  auto *rest = llvm::find_if(subscripts, [](const Subscript &subscript) {
    return subscript.kind == Subscript::Ellipsis;
  });
  subscripts.insert(rest, shape.size() - used, Subscript());

  View view;
  Numbers first, stride;
  for (const Subscript &subscript : subscripts) {
    if (subscript.kind == Subscript::NewAxis)
      view.shape.push_back(1);
    if (subscript.kind == Subscript::NewAxis ||
        subscript.kind == Subscript::Ellipsis)
      continue;
    Extent extent = shape[first.size()];
    if (!fitsAllSizes(subscript, extent))
      return process.emitError()
             << "axis " << first.size() << ", of " << extent
             << ", has a dynamic size or bound, so its slice must go forwards "
                "from a constant that is not negative, and stay within the "
                "axis";
    auto [start, count] = resolve(subscript, extent);
    if (subscript.kind == Subscript::Range) {
      view.shape.push_back(count);
    } else if (int64_t index = subscript.start.value_or(0);
               index < -extent.getUsual() || index >= extent.getUsual()) {
      return process.emitError() << "the index " << index << " is outside axis "
                                 << first.size() << ", of " << extent;
    } else {
      count = 1;
    }
    first.push_back(start);
    stride.push_back(count != 0 && count != 1 ? subscript.step : 1);
    view.lanes.push_back(count);
  }
  MLIRContext *context = process.loc.getContext();
  if (shape.empty())
    return View{{1}, LaneAccessAttr::get(context), view.shape};
  view.access = WindowAccessAttr::get(context, first, first, Border::Clamp,
                                      stride, shape, /*fill=*/{});
  return view;
}

/// Each axis that is repeated gets a further one of lanes, which broadcasts.
static FailureOr<View> getRepetition(const Process &process, Shape shape) {
  Shape counts = process.repeats;
  if (shape.empty())
    shape.push_back(1);
  if (counts.size() > shape.size())
    return refuseRank(process, "repeat", counts.size(), shape);
  counts.resize(shape.size(), 1);
  View view;
  Numbers axes;
  for (auto [extent, count] : llvm::zip_equal(shape, counts)) {
    axes.push_back(int64_t(view.lanes.size()));
    view.lanes.push_back(extent);
    if (count != 1)
      view.lanes.push_back(count);
    view.shape.push_back(getNumElements({extent, count}));
  }
  view.access = AxesAccessAttr::get(process.loc.getContext(), axes, shape);
  return view;
}

FailureOr<View> graphml::getView(const Process &process, Shape shape) {
  return process.kind == Kind::Slice ? getSlice(process, std::move(shape))
                                     : getRepetition(process, std::move(shape));
}
