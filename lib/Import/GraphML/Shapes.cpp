//===- Shapes.cpp - Shapes that contradict each other ---------------------===//
//
// A token's shape, the lanes that share it out and a parameter's declaration
// all describe the same row-major elements. One may join neighbouring axes of
// another, or split an axis: `H W 3` agrees with `H*W 3`. But `W H 3` puts the
// elements in other rows, and whoever wrote it expects them to have moved.
//
//===----------------------------------------------------------------------===//

#include "Inference.h"
#include "llvm/Support/InterleavedRange.h"
#include <map>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

/// The numbers of elements after which a row, a plane and so on end.
using Strides = SmallVector<Extent, 6>;

static Strides getStrides(ShapeRef shape) {
  Strides strides;
  for (size_t axis : llvm::seq(shape.size()))
    strides.push_back(getNumElements(shape.drop_front(axis)));
  return strides;
}

/// Whether, between any two strides that they share, only one has further ones.
static bool agree(const Strides &a, const Strides &b, Extent size) {
  enum : uint8_t { OfA = 1, OfB = 2, OfBoth = 3 };
  // Dynamic strides differ even if their usual values are equal.
  std::map<std::pair<int64_t, std::string>, unsigned> owners;
  auto add = [&](ShapeRef strides, unsigned owner) {
    for (Extent stride : strides)
      owners[{stride.getUsual(), stride.str()}] |= owner;
  };
  add({1, size}, OfBoth);
  add(a, OfA);
  add(b, OfB);
  unsigned previous = OfBoth;
  for (unsigned owner : llvm::make_second_range(owners))
    if ((std::exchange(previous, owner) & owner) == 0)
      return false;
  return true;
}

static bool areSwapped(Shape a, Shape b, bool countsOnes) {
  if (!countsOnes) {
    llvm::erase(a, 1);
    llvm::erase(b, 1);
  }
  return a != b && std::is_permutation(a.begin(), a.end(), b.begin(), b.end());
}

static std::string quote(ShapeRef shape) {
  return "'" + llvm::interleaved(shape, " ").str() + "'";
}

/// The number of elements of the token that belong to one lane.
static Extent getPieceSize(const Port &port) {
  return port.callSize / port.access.pieces;
}

static LogicalResult checkLanes(const Port &port) {
  const Shape &lanes = port.process->lanes;
  Extent piece = getPieceSize(port);
  Shape shared = lanes;
  if (piece.getUsual() > 1)
    shared.push_back(piece);
  Strides strides = getStrides(*port.shape);
  bool isWindow = port.access.kind == Access::Window;

  // One axis of lanes may take whole rows, or equal parts of them.
  bool followsRows =
      lanes.size() == 1 && llvm::all_of(strides, [&](Extent stride) {
        return stride.isMultipleOf(piece) || piece.isMultipleOf(stride);
      });
  bool fits = followsRows || !areSwapped(shared, *port.shape, isWindow);
  // Lanes of one element may regroup a token. With a window, they may do so
  // only where earlier lanes happen to have left it another number of axes.
  bool mayRegroup =
      piece == 1 && (!isWindow || (!port.isShapeStated &&
                                   lanes.size() != port.shape->size()));
  strides.push_back(piece);
  if (port.isInput && !mayRegroup)
    fits &= agree(getStrides(shared), strides, port.size);
  if (fits)
    return success();

  InFlightDiagnostic error = port.emitError();
  error << "shape mismatch: the lanes " << quote(lanes);
  if (piece.getUsual() > 1)
    error << ", of " << piece << " consecutive elements each,";
  error << " do not follow the axes of the token " << quote(*port.shape)
        << "; give 'num_processes' in the token's order";
  if (port.isInput)
    error << ", or use 'axes' to read across it";
  return error << ". To regroup the elements as they lie, give this port the "
               << "'shape' " << quote(shared);
}

static LogicalResult fitAxes(Port &port) {
  ArrayRef<int64_t> axes = port.access.axes;
  const Shape &lanes = port.process->lanes;
  if (port.shape->size() == axes.size() &&
      llvm::all_of_zip(*port.shape, axes, [&](Extent size, int64_t axis) {
        return axis < 0 || size == lanes[axis];
      }))
    return success();
  if (port.keys.lookup("shape"))
    return port.emitError()
           << "'axes' does not fit 'shape': both need an entry for each axis "
              "of the token, which is as long as the lane axis that indexes it";
  if (llvm::count(axes, -1) > 1)
    return port.emitError() << "'axes' has several '*', so the port needs a "
                               "'shape' to tell their sizes";
  Shape indexed = llvm::map_to_vector<4>(axes, [&](int64_t axis) {
    return axis < 0 ? port.callSize : lanes[axis];
  });
  if (port.size != 0 && getNumElements(indexed) == port.size &&
      !agree(getStrides(indexed), getStrides(*port.shape), port.size))
    return port.emitError()
           << "shape mismatch: with the lanes " << quote(lanes)
           << ", 'axes' indexes a token " << quote(indexed)
           << ", but this one is " << quote(*port.shape)
           << "; correct 'axes' or 'num_processes'. To "
           << "regroup the elements as they lie, give this port the 'shape' "
           << quote(indexed);
  port.shape = indexed;
  return success();
}

/// The shape of what one call of the function gets.
static Shape getCallShape(const Port &port) {
  const Access &access = port.access;
  Shape shape;
  if (access.kind == Access::Axes) {
    for (auto [axis, size] : llvm::zip(access.axes, *port.shape))
      if (axis < 0)
        shape.push_back(size);
    return shape;
  }
  // A piece has as many of the token's last axes as it holds whole.
  Extent rest = getPieceSize(port);
  for (Extent size : llvm::reverse(*port.shape)) {
    if (rest == 1 || !rest.isMultipleOf(size))
      break;
    shape.insert(shape.begin(), size);
    rest /= size;
  }
  if (rest.getUsual() > 1)
    shape.insert(shape.begin(), rest);
  if (access.kind == Access::History)
    shape.insert(shape.begin(), access.pieces);
  for (size_t axis : llvm::reverse(llvm::seq(access.first.size())))
    shape.insert(shape.begin(), access.last[axis] - access.first[axis] + 1);
  return shape;
}

static LogicalResult checkDeclaration(const Port &port,
                                      const c::Operand &operand) {
  Extent size = port.callSize;
  if (operand.isOpenEnded ? !(size - operand.declaredSize).isAtLeast(0)
                          : size != operand.declaredSize) {
    InFlightDiagnostic error = port.emitError();
    error << "size mismatch: parameter '" << operand.name << "' declares "
          << operand.declaredSize
          << (operand.declaredSize == 1 ? " element" : " elements")
          << ", but gets " << size;
    if (size.getUsual() > operand.declaredSize.getUsual())
      error << "; declare what it gets, or make it a plain pointer";
    return error;
  }

  ShapeRef row = operand.declaredShape;
  if (operand.declaredSize != 0)
    row = row.drop_front();
  Extent rowSize = getNumElements(row);
  if (size == 0 || rowSize.getUsual() <= 1)
    return success();
  Shape shape = getCallShape(port);
  if (size.isMultipleOf(rowSize) &&
      agree(getStrides(row), getStrides(shape), size))
    return success();
  return port.emitError() << "shape mismatch: parameter '" << operand.name
                          << "' declares rows of " << quote(row)
                          << ", but gets the shape " << quote(shape)
                          << "; declare it as " << operand.name << "["
                          << llvm::interleaved(shape, "][").str() << "]";
}

LogicalResult graphml::checkInitialShape(const Process &delay, Extent size) {
  Shape wanted = delay.lanes;
  if (size.getUsual() > 1)
    wanted.push_back(size);
  if (!delay.initialShape || agree(getStrides(*delay.initialShape),
                                   getStrides(wanted), getNumElements(wanted)))
    return success();
  return delay.emitError() << "shape mismatch: the initial states are "
                           << quote(*delay.initialShape) << ", but the lanes "
                           << "need " << quote(wanted);
}

LogicalResult graphml::checkStrides(const Port &port,
                                    const c::Operand &operand) {
  const Shape &lanes = port.process->lanes, &shape = *port.shape;
  if (shape.size() < lanes.size())
    return port.emitError() << "'stride' needs a token with the "
                            << lanes.size() << " axes of the lanes, but this "
                            << "one is " << quote(shape)
                            << "; give the port the 'shape' that you mean";
  for (auto [axis, count, stride] : llvm::enumerate(lanes, port.access.stride))
    if (Extent most = ceilDiv(shape[axis], stride);
        count.getUsual() > most.getUsual())
      return port.emitError()
             << "with the stride " << stride << ", axis " << axis
             << " of the token " << quote(shape) << " has room for " << most
             << " lanes, not " << count;
  if (!operand.isPointer && getNumPieces(port) != port.size)
    return port.emitError()
           << "the function gets the last axes of the token " << quote(shape)
           << " here, so parameter '" << operand.name << "' must be a pointer";
  return success();
}

LogicalResult graphml::checkShapes(Port &port, const c::Operand &operand) {
  Access::Kind kind = port.access.kind;
  if (kind == Access::Axes && failed(fitAxes(port)))
    return failure();
  // Without lanes there are no calls.
  if (getNumPieces(port) == 0)
    return success();
  if (failed(checkDeclaration(port, operand)))
    return failure();
  bool isSharedOut = kind != Access::Axes && kind != Access::Whole &&
                     !port.process->lanes.empty() && port.access.stride.empty();
  return isSharedOut && port.size != 0 ? checkLanes(port) : success();
}
