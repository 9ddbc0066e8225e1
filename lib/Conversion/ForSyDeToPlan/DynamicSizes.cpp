//===- DynamicSizes.cpp - What a network asks of its sizes ----------------===//
//
// The verifiers have checked each extent at the usual sizes. These limits let
// the runtime do the same at any others.
//
//===----------------------------------------------------------------------===//

#include "DynamicSizes.h"
#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "forsyde/Dialect/ForSyDe/IR/SizeSymbols.h"

using namespace mlir;
using namespace forsyde;

namespace {
struct Limits {
  void addAtoms(Extent extent);
  void add(Extent extent, int64_t most = kMaxTokenBytes);
  void add(ShapeRef shape, int64_t most = kMaxTokenBytes) {
    for (Extent axis : shape)
      add(axis, most);
  }
  void add(Type type, int64_t tokens = 1);
  void add(WindowAccessAttr window, ShapeRef lanes);
  void add(Operation *op);

  /// An extent comes after those that it is made of.
  llvm::MapVector<Extent, int64_t> greatest;
  llvm::SetVector<Extent> sizes;
};
} // namespace

void Limits::addAtoms(Extent extent) {
  for (const Extent::Term &term : extent.getTerms())
    for (Extent::Atom atom : term.atoms) {
      if (atom.isSize())
        sizes.insert(atom);
      else
        add({atom.getDividend() + 1, atom.getDivisor()});
    }
}

void Limits::add(Extent extent, int64_t most) {
  if (extent.isConstant())
    return;
  addAtoms(extent);
  int64_t &limit = greatest.try_emplace(extent, most).first->second;
  limit = std::min(limit, most);
}

void Limits::add(Type type, int64_t tokens) {
  if (auto signal = dyn_cast<SignalType>(type))
    add(signal.getSize(),
        kMaxTokenBytes / getElementBytes(signal.getElementType()) / tokens);
}

/// The last of the lanes that lie apart in a token has to stay within it.
void Limits::add(WindowAccessAttr window, ShapeRef lanes) {
  add(window.getShape());
  for (auto [axis, extent] : llvm::enumerate(window.getShape())) {
    Extent room = extent - ((lanes[axis] - 1) * window.getStride(axis));
    int64_t first = window.getFirst()[axis];
    bool isSlice =
        first == window.getLast()[axis] && first > 0 && first < room.getUsual();
    if (window.getStride(axis) > 0)
      add(isSlice ? room - first : room);
  }
}

void Limits::add(Operation *op) {
  // Functions get a lane's coordinates and a loop's round as an `int`.
  int64_t most = isa<IndexOp, IterateOp>(op) ? INT32_MAX : kMaxTokenBytes;
  int64_t tokens = std::max<int64_t>(getInitialTokens(op), 1);
  op->getAttrDictionary().walk(
      [&](ExtentAttr extent) { add(extent.getValue(), most); },
      [&](ShapeAttr shape) { add(shape.getValue(), most); },
      [&](PortAttr port) { add(port.getShape()); },
      [&](AxesAccessAttr access) { add(access.getShape()); });
  if (auto map = dyn_cast<ParallelMapOp>(op))
    for (Attribute access : map.getAccesses())
      if (auto window = dyn_cast<WindowAccessAttr>(access))
        add(window, map.getLanes());
  for (Type type : op->getResultTypes())
    add(type, tokens);
}

FailureOr<Shape> forsyde::findLimits(NetworkOp network) {
  Limits limits;
  auto module = network->getParentOfType<ModuleOp>();
  network.walk([&](Operation *op) { limits.add(op); });
  for (Type type : network.getArgumentTypes())
    limits.add(type);

  // The functions may see further extents.
  for (Operation &op : module.getOps())
    if (auto symbol = dyn_cast<SymbolOpInterface>(op))
      if (auto extent = parseSizeSymbol(symbol.getName(), op.getContext()))
        limits.addAtoms(*extent);

  ShapeRef declared = getDynamicSizes(network);
  for (Extent size : limits.sizes)
    if (!llvm::is_contained(declared, size))
      return emitError(network.getLoc())
             << "the module's " << ForSyDeDialect::kDynamicAttrName
             << " does not list the size '" << size << "' with the usual value "
             << size.getUsual();

  // The runtime bounds each size by itself.
  Shape pairs;
  for (auto [extent, most] : limits.greatest)
    if (!limits.sizes.contains(extent) || most < kMaxDynamicSize)
      pairs.append({extent, most});
  return pairs;
}
