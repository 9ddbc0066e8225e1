//===- ForSyDeOps.cpp - Networks and processes ----------------------------===//

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/Interfaces/FunctionImplementation.h"

using namespace mlir;
using namespace forsyde;

/// Parses `@f`, `host @f` or `effects @f`.
static ParseResult parseCallee(OpAsmParser &parser, PurityAttr &purity,
                               FlatSymbolRefAttr &callee) {
  SMLoc loc = parser.getCurrentLocation();
  StringRef keyword;
  std::optional<Purity> value = Purity::Portable;
  if (succeeded(parser.parseOptionalKeyword(&keyword)))
    value = symbolizePurity(keyword);
  if (!value)
    return parser.emitError(loc, "expected 'portable', 'host' or 'effects'");
  purity = PurityAttr::get(parser.getContext(), *value);
  return parser.parseAttribute(callee, parser.getBuilder().getNoneType());
}

static void printCallee(OpAsmPrinter &printer, CallOp call, PurityAttr,
                        FlatSymbolRefAttr callee) {
  if (call.getPurity() != Purity::Portable)
    printer << stringifyPurity(call.getPurity()) << ' ';
  printer << callee;
}

#define GET_OP_CLASSES
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.cpp.inc"

StringRef forsyde::getProcessId(Operation *process) {
  if (auto parameter = dyn_cast<ParameterOp>(process))
    return parameter.getPort().getName();
  auto id = process->getAttrOfType<StringAttr>("id");
  return id ? id.getValue() : StringRef();
}

Purity forsyde::getPurity(Operation *process) {
  Purity purity = Purity::Portable;
  process->walk(
      [&](CallOp call) { purity = std::max(purity, call.getPurity()); });
  return purity;
}

FailureOr<NetworkOp> forsyde::getTopNetwork(ModuleOp module) {
  NetworkOp top;
  for (NetworkOp network : module.getOps<NetworkOp>()) {
    if (!network.isPublic())
      continue;
    if (top)
      return emitError(network.getLoc())
             << "networks '" << top.getName() << "' and '" << network.getName()
             << "' are both public; mark all but the model itself 'private'";
    top = network;
  }
  if (!top)
    return emitError(module.getLoc()) << "found no public forsyde.network";
  return top;
}

//===----------------------------------------------------------------------===//
// NetworkOp
//===----------------------------------------------------------------------===//

ParseResult NetworkOp::parse(OpAsmParser &parser, OperationState &result) {
  auto buildType = [](Builder &builder, ArrayRef<Type> inputs,
                      ArrayRef<Type> outputs,
                      function_interface_impl::VariadicFlag, std::string &) {
    return builder.getFunctionType(inputs, outputs);
  };
  return function_interface_impl::parseFunctionOp(
      parser, result, /*allowVariadic=*/false,
      getFunctionTypeAttrName(result.name), buildType,
      getArgAttrsAttrName(result.name), getResAttrsAttrName(result.name));
}

void NetworkOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(
      printer, *this, /*isVariadic=*/false, getFunctionTypeAttrName(),
      getArgAttrsAttrName(), getResAttrsAttrName());
}

static PortAttr getDefaultPort(MLIRContext *context, const Twine &name) {
  return PortAttr::get(context, name.str(), /*shape=*/{}, /*cType=*/{});
}

PortAttr NetworkOp::getInputPort(unsigned index) {
  auto port = getArgAttrOfType<PortAttr>(index, ForSyDeDialect::kPortAttrName);
  return port ? port : getDefaultPort(getContext(), "in" + Twine(index));
}

PortAttr NetworkOp::getOutputPort(unsigned index) {
  auto port =
      getResultAttrOfType<PortAttr>(index, ForSyDeDialect::kPortAttrName);
  return port ? port : getDefaultPort(getContext(), "out" + Twine(index));
}

void NetworkOp::getAsmBlockArgumentNames(Region &region,
                                         OpAsmSetValueNameFn setName) {
  for (BlockArgument input : region.getArguments())
    setName(input, getInputPort(input.getArgNumber()).getName());
}

//===----------------------------------------------------------------------===//
// CallOp
//===----------------------------------------------------------------------===//

void CallOp::getEffects(
    SmallVectorImpl<MemoryEffects::EffectInstance> &effects) {
  if (getPurity() != Purity::Effects)
    return;
  effects.emplace_back(MemoryEffects::Read::get());
  effects.emplace_back(MemoryEffects::Write::get());
}

//===----------------------------------------------------------------------===//
// ParallelMapOp
//===----------------------------------------------------------------------===//

int64_t ParallelMapOp::getNumLanes() { return llvm::product_of(getLanes()); }
