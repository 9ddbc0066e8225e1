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

int64_t forsyde::getConsumed(Operation *process, size_t input) {
  auto actor = dyn_cast<ActorOp>(process);
  return actor ? actor.getConsumes()[input] : 1;
}

int64_t forsyde::getSeen(Operation *process, size_t input) {
  auto actor = dyn_cast<ActorOp>(process);
  return actor ? actor.getSeen()[input] : 1;
}

int64_t forsyde::getProduced(Operation *process, size_t output) {
  auto actor = dyn_cast<ActorOp>(process);
  return actor ? actor.getProduces()[output] : 1;
}

int64_t forsyde::getInitialTokens(Operation *process) {
  auto delay = dyn_cast<DelayOp>(process);
  return delay ? int64_t(delay.getCount()) : 0;
}

bool forsyde::hasHistory(Operation *process) {
  auto map = dyn_cast<ParallelMapOp>(process);
  return map && llvm::any_of(map.getAccesses(), [](Attribute access) {
           auto window = dyn_cast<WindowAccessAttr>(access);
           return window ? window.getBorder() == Border::Past
                         : isa<HistoryAccessAttr>(access);
         });
}

bool forsyde::isStateless(Operation *process) {
  return !isa<AccumulateOp, ActorOp, DelayOp, InstanceOp, TickOp>(process) &&
         !hasHistory(process) && getPurity(process) != Purity::Effects;
}

bool forsyde::isDataflow(Operation *root) {
  auto find = [](Operation *op) {
    if (isa<ModuleOp, NetworkOp, IterateOp>(op))
      return WalkResult::advance();
    return isa<ActorOp>(op) ? WalkResult::interrupt() : WalkResult::skip();
  };
  return root->walk<WalkOrder::PreOrder>(find).wasInterrupted();
}

Value forsyde::createRearrangement(OpBuilder &builder, Location loc,
                                   StringRef id, ShapeRef lanes, Value input,
                                   Attribute access, int64_t piece) {
  Type element = getSignalType(input).getElementType();
  auto map = ParallelMapOp::create(
      builder, loc, SignalType::get(llvm::product_of(lanes) * piece, element),
      id, lanes, input, builder.getArrayAttr(access));
  OpBuilder inside(builder.getContext());
  Block *body =
      inside.createBlock(&map.getRegion(), {},
                         SignalType::get(piece, element).getTokenType(), loc);
  YieldOp::create(inside, loc, body->getArguments());
  return map.getResult(0);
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

Extent ParallelMapOp::getNumLanes() { return llvm::product_of(getLanes()); }
