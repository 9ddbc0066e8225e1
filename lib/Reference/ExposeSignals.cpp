//===- ExposeSignals.cpp - A network whose every signal is an output ------===//

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Reference/Reference.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace forsyde;

namespace {

class Exposer {
public:
  explicit Exposer(ModuleOp module) : symbols(module) {}

  /// Adds a private network like `graph`, whose outputs are all its signals,
  /// after its own outputs if `keepOutputs`.
  NetworkOp expose(Operation *graph, StringRef name, bool keepOutputs);

private:
  InstanceOp expose(InstanceOp instance);

  SymbolTable symbols;
  DenseMap<Attribute, NetworkOp> exposed;
};

} // namespace

InstanceOp Exposer::expose(InstanceOp instance) {
  NetworkOp inner = exposed.lookup(instance.getNetworkAttr());
  if (!inner) {
    inner = expose(symbols.lookup(instance.getNetwork()), instance.getNetwork(),
                   /*keepOutputs=*/true);
    exposed[instance.getNetworkAttr()] = inner;
  }
  OpBuilder builder(instance);
  auto wider = InstanceOp::create(builder, instance.getLoc(),
                                  inner.getResultTypes(), instance.getId(),
                                  inner.getName(), instance.getInputs());
  wider->setDiscardableAttrs(instance->getDiscardableAttrDictionary());
  instance->replaceAllUsesWith(
      wider.getResults().take_front(instance.getNumResults()));
  instance.erase();
  return wider;
}

NetworkOp Exposer::expose(Operation *graph, StringRef name, bool keepOutputs) {
  Region body;
  IRMapping mapping;
  graph->getRegion(0).cloneInto(&body, mapping);
  Block &block = body.front();

  SmallVector<Value> signals;
  for (Operation &op : llvm::make_early_inc_range(block.without_terminator())) {
    unsigned numResults = op.getNumResults();
    auto instance = dyn_cast<InstanceOp>(op);
    llvm::append_range(
        signals, instance
                     ? expose(instance)->getResults().drop_front(numResults)
                     : op.getResults());
  }
  Operation *output = block.getTerminator();
  if (!keepOutputs)
    output->setOperands({});
  output->insertOperands(output->getNumOperands(), signals);

  OpBuilder builder(graph->getContext());
  auto network =
      NetworkOp::create(builder, graph->getLoc(), name,
                        builder.getFunctionType(block.getArgumentTypes(),
                                                output->getOperandTypes()),
                        builder.getStringAttr("private"), /*arg_attrs=*/nullptr,
                        /*res_attrs=*/nullptr);
  network.getBody().takeBody(body);
  symbols.insert(network);
  return network;
}

OwningOpRef<ModuleOp> reference::exposeSignals(ModuleOp module,
                                               Operation *graph) {
  OwningOpRef<ModuleOp> copy = module.clone();
  NetworkOp top = *getTopNetwork(*copy);
  StringAttr name = top.getSymNameAttr();
  top.erase();
  Exposer(*copy).expose(graph, name, /*keepOutputs=*/false).setPublic();
  return copy;
}
