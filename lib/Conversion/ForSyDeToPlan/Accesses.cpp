//===- Accesses.cpp - The spellings of accesses, as affine maps -----------===//

#include "Accesses.h"

using namespace mlir;
using namespace forsyde;
using plan::AccessAttr;

AccessAttr forsyde::convertAccess(Attribute access, ShapeRef lanes) {
  MLIRContext *context = access.getContext();
  SmallVector<AffineExpr> results(
      AffineMap::getMultiDimIdentityMap(1 + lanes.size(), context)
          .getResults());
  Shape shape(lanes);
  SmallVector<int64_t> window;
  std::optional<Border> border;
  DenseElementsAttr fill;
  auto slide = [&](size_t result, int64_t first, int64_t last) {
    results[result] = results[result] + first;
    if (first == last)
      return;
    results[result] =
        results[result] + getAffineSymbolExpr(window.size(), context);
    window.push_back(last - first + 1);
  };

  if (auto neighbours = dyn_cast<WindowAccessAttr>(access)) {
    SmallVector<AffineExpr> own = results;
    shape.assign(neighbours.getShape(lanes));
    for (size_t axis = 0; axis < lanes.size(); ++axis) {
      results[1 + axis] = own[1 + axis] * neighbours.getStride(axis);
      slide(1 + axis, neighbours.getFirst()[axis], neighbours.getLast()[axis]);
    }
    if (results != own || ArrayRef(shape) != lanes)
      border = neighbours.getBorder();
    // The fill of the past is the initial value of a delay line.
    if (border == Border::Zero)
      fill = neighbours.getFill();
  } else if (auto history = dyn_cast<HistoryAccessAttr>(access)) {
    slide(0, 1 - history.getTicks(), 0);
  } else if (!isa<LaneAccessAttr>(access)) {
    // The axes that a lane takes whole come last, and so form its piece.
    results.truncate(1);
    shape.clear();
    if (auto axes = dyn_cast<AxesAccessAttr>(access))
      for (auto [axis, extent] :
           llvm::zip_equal(axes.getAxes(), axes.getShape()))
        if (axis >= 0) {
          results.push_back(getAffineDimExpr(1 + axis, context));
          shape.push_back(extent);
        }
  }
  return AccessAttr::get(
      context,
      AffineMap::get(1 + lanes.size(), window.size(), results, context), shape,
      window, border, fill);
}

std::optional<Transposition> forsyde::makeConsecutive(AxesAccessAttr access) {
  MLIRContext *context = access.getContext();
  SmallVector<size_t> order, whole;
  for (auto [axis, laneAxis] : llvm::enumerate(access.getAxes()))
    (laneAxis >= 0 ? order : whole).push_back(axis);
  order.append(whole);
  if (llvm::is_sorted(order))
    return std::nullopt;

  Shape lanes;
  SmallVector<int64_t> axes, inverse(order.size());
  for (auto [position, axis] : llvm::enumerate(order)) {
    axes.push_back(access.getAxes()[axis]);
    lanes.push_back(access.getShape()[axis]);
    inverse[axis] = int64_t(position);
  }
  return Transposition{
      lanes,
      convertAccess(AxesAccessAttr::get(context, inverse, access.getShape()),
                    lanes),
      AxesAccessAttr::get(context, axes, lanes)};
}
