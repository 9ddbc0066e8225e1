//===- FlattenInstances.cpp - Remove hierarchy ----------------------------===//

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringMap.h"

namespace forsyde {
#define GEN_PASS_DEF_FLATTENINSTANCESPASS
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;

static void setProcessId(Operation *process, StringRef id) {
  MLIRContext *context = process->getContext();
  if (auto parameter = dyn_cast<ParameterOp>(process)) {
    PortAttr port = parameter.getPort();
    parameter.setPortAttr(
        PortAttr::get(context, id, port.getShape(), port.getCType()));
  } else {
    process->setAttr("id", StringAttr::get(context, id));
  }
}

/// Visits the processes of `graph`, and those inside its loops.
static void forEachProcess(Block &graph,
                           function_ref<void(Operation *)> visit) {
  graph.walk([&](Operation *op) {
    if (!isa<CallOp, OutputOp, YieldOp>(op))
      visit(op);
  });
}

namespace {

/// What a network comes to with all its instances expanded.
struct Extent {
  int64_t numCopied = 0;
  int64_t numOwn = 0;
  int64_t depth = 0;
};

class Flattener {
public:
  explicit Flattener(const SymbolTable &symbols) : symbols(symbols) {}

  LogicalResult flatten(NetworkOp network);

private:
  LogicalResult measure(NetworkOp network);
  LogicalResult expand(InstanceOp instance);
  std::string claimId(const Twine &wanted);

  const SymbolTable &symbols;
  DenseMap<Operation *, Extent> extents;
  /// The networks being measured, outermost first.
  SmallVector<NetworkOp> path;
  /// Each id in use, with the last number that was added to it.
  llvm::StringMap<unsigned> ids;
  SmallVector<InstanceOp> pending;
};

} // namespace

/// Checks the expansion before any of it is made. The limit on depth also
/// bounds this recursion.
LogicalResult Flattener::measure(NetworkOp network) {
  if (extents.contains(network))
    return success();

  Extent extent;
  SmallVector<InstanceOp> instances;
  forEachProcess(network.getBody().front(), [&](Operation *process) {
    ++extent.numOwn;
    if (auto instance = dyn_cast<InstanceOp>(process))
      instances.push_back(instance);
  });

  path.push_back(network);
  for (InstanceOp instance : instances) {
    auto error = [&] {
      return emitError(instance.getLoc())
             << "instance '" << instance.getId() << "' ";
    };
    auto inner = symbols.lookup<NetworkOp>(instance.getNetwork());
    if (auto *start = llvm::find(path, inner); start != path.end()) {
      InFlightDiagnostic cycle = error() << "makes a network contain itself: ";
      for (NetworkOp outer : llvm::make_range(start, path.end()))
        cycle << outer.getName() << " -> ";
      return cycle << inner.getName();
    }
    if (static_cast<int64_t>(path.size()) + extents.lookup(inner).depth >
        kMaxInstanceDepth)
      return error() << "nests networks more than " << kMaxInstanceDepth
                     << " deep";

    if (failed(measure(inner)))
      return failure();
    Extent added = extents.lookup(inner);
    extent.numCopied += added.numOwn + added.numCopied;
    extent.depth = std::max(extent.depth, added.depth + 1);
    if (extent.numCopied > kMaxFlatProcesses)
      return error() << "expands network '" << network.getName()
                     << "' to more than " << kMaxFlatProcesses
                     << " processes; write equal copies as a parallelmapSY";
  }
  path.pop_back();
  extents[network] = extent;
  return success();
}

std::string Flattener::claimId(const Twine &wanted) {
  std::string base = wanted.str();
  std::string id = base;
  while (!ids.try_emplace(id, 1).second)
    id = base + "." + std::to_string(++ids[base]);
  return id;
}

LogicalResult Flattener::expand(InstanceOp instance) {
  Region copy;
  IRMapping mapping;
  auto network = symbols.lookup<NetworkOp>(instance.getNetwork());
  mapping.map(network.getArguments(), instance.getInputs());
  network.getBody().cloneInto(&copy, mapping);

  Block &body = copy.front();
  forEachProcess(body, [&](Operation *process) {
    setProcessId(process,
                 claimId(instance.getId() + "." + getProcessId(process)));
    for (NamedAttribute attribute : instance->getDiscardableAttrs())
      if (!process->getDiscardableAttr(attribute.getName()))
        process->setDiscardableAttr(attribute.getName(), attribute.getValue());
    if (auto inner = dyn_cast<InstanceOp>(process))
      pending.push_back(inner);
  });
  instance->getBlock()->getOperations().splice(
      instance->getIterator(), body.getOperations(), body.begin(),
      std::prev(body.end()));

  // An input may be one of the instance's own outputs, so each replacement can
  // change the signals that the copy's terminator names.
  for (OpResult output : instance.getOutputs()) {
    Value inner = body.back().getOperand(output.getResultNumber());
    if (inner == output)
      return emitError(instance.getLoc())
             << "instance '" << instance.getId()
             << "' is on a cycle without a delay: its output '"
             << network.getOutputPort(output.getResultNumber()).getName()
             << "' is wired to itself";
    output.replaceAllUsesWith(inner);
  }
  instance.erase();
  return success();
}

LogicalResult Flattener::flatten(NetworkOp network) {
  if (failed(measure(network)))
    return failure();
  forEachProcess(network.getBody().front(), [&](Operation *process) {
    ids.try_emplace(getProcessId(process), 1);
    if (auto instance = dyn_cast<InstanceOp>(process))
      pending.push_back(instance);
  });
  if (pending.empty())
    return success();
  while (!pending.empty())
    if (failed(expand(pending.pop_back_val())))
      return failure();
  // Instances hid cycles, and delays inside loops, from the verifier.
  return verify(network);
}

namespace {

struct FlattenInstances
    : forsyde::impl::FlattenInstancesPassBase<FlattenInstances> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    auto networks = llvm::to_vector(getOperation().getOps<NetworkOp>());
    for (NetworkOp network : networks) {
      if (network.isPublic() && failed(Flattener(symbols).flatten(network))) {
        signalPassFailure();
        return;
      }
    }
    for (NetworkOp network : networks)
      if (!network.isPublic())
        network.erase();
  }
};

} // namespace
