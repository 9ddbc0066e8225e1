//===- ExposeLoops.cpp - Functions whose loops the planner can see --------===//

#include "LoopNest.h"
#include "Simplify.h"
#include "Translate.h"
#include "forsyde/Analysis/Passes.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/Plan/IR/Index.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "forsyde/Runtime/Machine.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

namespace forsyde {
#define GEN_PASS_DEF_EXPOSELOOPSPASS
#include "forsyde/Analysis/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using analysis::LoopNest;
using plan::NestOp;
using plan::RefType;

/// A function with more variables than this is busy with those, and not with
/// its inputs.
constexpr int64_t kMaxVariableBytes = 4096;
/// The loops of a function with more work than this are not unrolled.
constexpr int64_t kMaxUnrolledWork = 1024;

constexpr StringLiteral kNotAffine =
    "its function reads a large input other than by affine subscripts in loops "
    "with constant bounds";
constexpr StringLiteral kEscapes = "its function passes a large window on, or "
                                   "reads it in large parts, so each "
                                   "item gets a copy";
constexpr StringLiteral kNotSplit =
    "its function has over 4 KiB of variables, or uses a table or a large "
    "helper that is not written in C";

//===----------------------------------------------------------------------===//
// The nest of one call
//===----------------------------------------------------------------------===//

/// The extent of its axis if the token is one of its lane's own coordinates, or
/// else 0.
static int64_t getExtent(Value token) {
  auto input = dyn_cast<BlockArgument>(token);
  if (!input)
    return 0;
  auto map = cast<plan::MapOp>(input.getOwner()->getParentOp());
  Value signal = map.getInputs()[input.getArgNumber()];
  auto source = signal.getDefiningOp<plan::CoordinatesOp>();
  plan::AccessAttr access = map.getAccess(input.getArgNumber());
  return source && access.keepsToLane() && access.getWindow().empty() &&
                 source.getNumLanes() == map.getNumLanes() &&
                 token.getType().isInteger(32)
             ? int64_t(
                   source.getShape()[cast<OpResult>(signal).getResultNumber()])
             : 0;
}

namespace {
class NestBuilder {
public:
  NestBuilder(CallOp call, plan::Symbols &symbols, bool unroll)
      : call(call), symbols(symbols), unroll(unroll),
        b(call.getLoc(), call.getContext()) {}

  /// Adds the nest and its parts to the module, or else nothing.
  NestOp build(ArrayRef<LoopNest::Node> nodes,
               std::unique_ptr<llvm::Module> code);

private:
  void add(ArrayRef<LoopNest::Node> nodes);
  void addCall(const LoopNest::Node &part);
  Value getVariable(llvm::AllocaInst *variable);

  CallOp call;
  plan::Symbols &symbols;
  bool unroll;
  ImplicitLocOpBuilder b;
  OwningOpRef<NestOp> nest;
  plan::Indices counters;
  DenseMap<llvm::Value *, Value> variables;
  int64_t variableBytes = 0;
  llvm::StringSet<> parts;
};
} // namespace

Value NestBuilder::getVariable(llvm::AllocaInst *variable) {
  Value &local = variables[variable];
  if (!local) {
    auto bytes =
        int64_t(*variable->getAllocationSize(variable->getDataLayout()));
    variableBytes += bytes;
    auto top = OpBuilder::atBlockBegin(nest->getBody());
    local = plan::LocalOp::create(top, b.getLoc(),
                                  RefType::get(bytes, b.getI8Type()),
                                  int64_t(variable->getAlign().value()));
  }
  return local;
}

void NestBuilder::addCall(const LoopNest::Node &part) {
  SmallVector<Value> inputs, outputs;
  for (const LoopNest::Read &read : part.reads) {
    plan::Index first = read.offset;
    for (auto [counter, stride] : llvm::zip(counters, read.strides))
      first = first + counter * stride;
    for (auto [input, stride] : read.coordinates) {
      Value own = plan::LoadOp::create(b, b.getIndexType(),
                                       nest->getBody()->getArgument(input),
                                       getExtent(call.getOperand(input)));
      first = first + plan::Index(own) * stride;
    }
    plan::IndexMap sums(b.getContext(), first);
    Value input = nest->getBody()->getArgument(read.input);
    Type element = cast<RefType>(input.getType()).getElementType();
    inputs.push_back(plan::ViewOp::create(b, RefType::get(read.count, element),
                                          input, sums.map, sums.operands,
                                          ShapeRef()));
  }
  for (llvm::Value *pointer : part.pointers) {
    if (auto *argument = dyn_cast<llvm::Argument>(pointer))
      (argument->getArgNo() < call.getNumOperands() ? inputs : outputs)
          .push_back(nest->getBody()->getArgument(argument->getArgNo()));
    else
      outputs.push_back(getVariable(cast<llvm::AllocaInst>(pointer)));
  }
  if (!part.function->hasName())
    part.function->setName(symbols.claim(call.getCallee() + "_part"));
  parts.insert(part.function->getName());
  plan::CallOp::create(b, part.function->getName(), inputs, outputs);
}

void NestBuilder::add(ArrayRef<LoopNest::Node> nodes) {
  for (const LoopNest::Node &node : nodes) {
    if (node.function) {
      addCall(node);
      continue;
    }
    if (unroll) {
      for (int64_t trip = 0; trip < node.trips; ++trip) {
        counters.emplace_back(trip);
        add(node.body);
        counters.pop_back();
      }
      continue;
    }
    Value zero = arith::ConstantIndexOp::create(b, 0);
    Value one = arith::ConstantIndexOp::create(b, 1);
    Value trips = arith::ConstantIndexOp::create(b, node.trips);
    auto loop = scf::ForOp::create(b, zero, trips, one);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    counters.emplace_back(loop.getInductionVar());
    add(node.body);
    counters.pop_back();
  }
}

NestOp NestBuilder::build(ArrayRef<LoopNest::Node> nodes,
                          std::unique_ptr<llvm::Module> code) {
  nest = NestOp::create(b, symbols.claim(call.getCallee() + "_nest"));
  Block *body = b.createBlock(&nest->getRegion());
  for (Value token : llvm::concat<Value>(call.getOperands(), call.getResults()))
    body->addArgument(RefType::get(getSignalOfToken(token.getType())),
                      b.getLoc());
  add(nodes);
  if (variableBytes > kMaxVariableBytes ||
      failed(analysis::importFunctions(std::move(code), parts, symbols,
                                       symbols.lookup(call.getCallee()),
                                       b.getLoc())))
    return {};
  symbols.insert(*nest, symbols.lookup(call.getCallee())->getIterator());
  return nest.release();
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// Whether the signal is a transposition that the model did not ask for, which
/// makes a column a piece.
static bool isColumns(Value signal) {
  auto producer = signal.getDefiningOp<plan::MapOp>();
  return producer && producer.getOps<CallOp>().empty();
}

static bool isWindow(Value token) {
  auto input = dyn_cast<BlockArgument>(token);
  return input && !cast<plan::MapOp>(input.getOwner()->getParentOp())
                       .getAccess(input.getArgNumber())
                       .getWindow()
                       .empty();
}

/// Whether each item would otherwise get a copy of the token.
static bool isCopied(Value token) {
  auto input = dyn_cast<BlockArgument>(token);
  if (!input)
    return false;
  auto map = cast<plan::MapOp>(input.getOwner()->getParentOp());
  Value signal = map.getInputs()[input.getArgNumber()];
  plan::AccessAttr access = map.getAccess(input.getArgNumber());
  if (access.getWindow().empty())
    return isColumns(signal) && access.keepsToLane();
  // Only a window along the last axis lies in one place.
  AffineMap indices = access.getMap();
  return access.getWindow().size() > 1 ||
         (map.getNumLanes() > 1 &&
          !indices.getResults().back().isFunctionOfSymbol(0));
}

namespace {
struct ExposeLoops : forsyde::impl::ExposeLoopsPassBase<ExposeLoops> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, plan::PlanDialect, scf::SCFDialect>();
    analysis::getTranslationDialects(registry);
    analysis::getImportDialects(registry);
  }

  void runOnOperation() override;

  /// For each input of a call, the reads from which exposing it pays.
  using Thresholds = SmallVector<int64_t>;
  static constexpr int64_t kNever = INT64_MAX;
  int64_t getThreshold(plan::MapOp map, Value token, int64_t bytesRead,
                       plan::Symbols &symbols);
  Attribute expose(CallOp call, plan::SummaryAttr summary,
                   const Thresholds &thresholds, plan::Symbols &symbols);

  /// What `expose` gave for a function, a signature, thresholds and the kinds
  /// of its inputs.
  DenseMap<std::tuple<Attribute, Type, Attribute, Attribute>, Attribute>
      outcomes;
};
} // namespace

int64_t ExposeLoops::getThreshold(plan::MapOp map, Value token,
                                  int64_t bytesRead, plan::Symbols &symbols) {
  auto input = dyn_cast<BlockArgument>(token);
  if (!input)
    return kNever;
  Value signal = map.getInputs()[input.getArgNumber()];
  plan::AccessAttr access = map.getAccess(input.getArgNumber());
  SignalType piece = getSignalOfToken(token.getType());
  bool skipsHalf = bytesRead > 0 && 2 * bytesRead <= piece.getTokenBytes();
  if (!access.getWindow().empty()) {
    if (access.getNumPoints() >= minReads || piece.getSize() >= 3 * minReads ||
        2 * *llvm::max_element(access.getWindow()) > minReads)
      return 0;
    // Neighbouring lanes should not each copy the window for their own part.
    return skipsHalf && map.getShape().back() > 1 &&
                   !access.getMap().isFunctionOfDim(map.getShape().size())
               ? 1
               : kNever;
  }
  // All threads read a table at the same place, which costs them little.
  auto source = signal.getDefiningOp<plan::SourceOp>();
  bool isTable =
      source && !symbols.getBuffer(source.getBufferAttr()).isPerTick();
  if (isTable && access.getShape().empty())
    return kNever;
  // The rows of a table are gathered once for many ticks.
  if (isTable && map.getShape().size() == 1 && map.getNumLanes() > 4 &&
      piece.getTokenBytes() > forsydeCpu.lineBytes)
    return std::min<int64_t>(piece.getSize(), minReads);
  bool isColumn = isColumns(signal);
  // The producers of the elements that a function skips need not run.
  if (isColumn && skipsHalf)
    return 1;
  bool isShared = plan::getSize(signal) < piece.getSize() * map.getNumLanes();
  // A function that turns a frame into another is best left to run along it.
  // A short column is soon copied for that.
  if ((!isColumn || piece.getTokenBytes() <= plan::kMaxPieceBytes) &&
      !isShared && llvm::any_of(map.getResults(), [&](Value result) {
        return plan::getBytes(result, plan::getSize(result)) >
               forsydeCpu.lineBytes * map.getNumLanes();
      }))
    return kNever;
  if (isColumn || isShared || piece.getTokenBytes() > plan::kMaxPieceBytes)
    return piece.getSize() >= minReads ? int64_t(minReads) : kNever;
  // A small piece of the item's own is moved well as a whole.
  return piece.getSize() > 1 ? minReads * piece.getSize() : kNever;
}

/// Returns the nest's symbol, or a reason if there should have been one.
Attribute ExposeLoops::expose(CallOp call, plan::SummaryAttr summary,
                              const Thresholds &thresholds,
                              plan::Symbols &symbols) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code = analysis::translateCopy(
      symbols.lookup(call.getCallee()), symbols, context);
  llvm::Function *function =
      code ? code->getFunction(call.getCallee()) : nullptr;
  if (!function || function->isDeclaration())
    return {};
  for (auto [number, token] : llvm::enumerate(call.getOperands()))
    if (int64_t extent = getExtent(token); extent && function->use_empty())
      LoopNest::markCoordinate(*function->getArg(number), extent);
  analysis::simplify(*code, /*rotateLoops=*/true);

  std::vector<LoopNest::Node> nodes;
  SmallVector<int64_t> lookups;
  // The few points of a sparse stencil are best read as a small window's are.
  bool isSparse = summary && summary.getWork() <= kMaxUnrolledWork;
  {
    // Idle trips cost no more than the copy that they spare.
    LoopNest loops(*function, /*allowIdleTrips=*/llvm::any_of(
                       call.getOperands(), isCopied));
    bool pays = false;
    StringRef reason;
    for (auto [number, token] : llvm::enumerate(call.getOperands())) {
      SignalType piece = getSignalOfToken(token.getType());
      if (!isa<BlockArgument>(token) || piece.getSize() < 2)
        continue;
      int64_t threshold = thresholds[number];
      int64_t bytes = getElementBytes(piece.getElementType());
      bool isScattered =
          threshold != kNever && (isWindow(token) || isCopied(token));
      std::optional<int64_t> reads =
          loops.addInput(number, piece.getSize(), bytes, isScattered);
      if (reads) {
        pays |= *reads >= threshold;
        isSparse &= *reads <= minReads &&
                    (*reads < threshold ||
                     (isWindow(token) && 2 * *reads <= piece.getSize()));
      } else if (threshold == 0) {
        reason = kEscapes;
      } else if (summary && threshold == minReads &&
                 summary.getReads()[number] >= minReads * bytes) {
        // A few look-ups in a table are not worth a word.
        reason = kNotAffine;
      }
    }
    lookups = loops.getLookedUpInputs();
    if (!pays && lookups.empty())
      return reason.empty() ? Attribute()
                            : StringAttr::get(&getContext(), reason);
    nodes = loops.split();
  }
  if (NestOp nest =
          NestBuilder(call, symbols, isSparse).build(nodes, std::move(code))) {
    nest.setLookups(lookups);
    return SymbolRefAttr::get(nest);
  }
  return StringAttr::get(&getContext(), kNotSplit);
}

void ExposeLoops::runOnOperation() {
  plan::Symbols symbols(getOperation());
  outcomes.clear();
  SmallVector<plan::MapOp> maps;
  getOperation().walk([&](plan::MapOp map) {
    // A feedback's thread has to keep to its own lane.
    if (!isa<plan::FeedbackOp>(map->getParentOp()) &&
        getPurity(map) == Purity::Portable && !plan::isDynamic(map))
      maps.push_back(map);
  });
  Builder b(&getContext());
  for (plan::MapOp map : maps) {
    for (CallOp call : map.getOps<CallOp>()) {
      auto summary =
          symbols.lookup(call.getCallee())
              ->getAttrOfType<plan::SummaryAttr>(plan::SummaryAttr::kName);
      Thresholds thresholds;
      for (auto [number, token] : llvm::enumerate(call.getOperands()))
        thresholds.push_back(getThreshold(
            map, token, summary ? summary.getReads()[number] : -1, symbols));
      // A function makes few reads for each of its operations.
      if (llvm::none_of(thresholds, [&](int64_t reads) {
            return reads != kNever &&
                   (!summary || reads <= 4 * (summary.getWork() + 1));
          }))
        continue;
      auto kinds = llvm::map_to_vector(call.getOperands(), [](Value token) {
        return int64_t(isWindow(token)) + (2 * int64_t(isCopied(token))) +
               (4 * getExtent(token));
      });
      auto [outcome, isNew] = outcomes.try_emplace(
          {call.getCalleeAttr(),
           b.getFunctionType(call.getOperandTypes(), call.getResultTypes()),
           b.getDenseI64ArrayAttr(thresholds), b.getDenseI64ArrayAttr(kinds)});
      if (isNew)
        outcome->second = expose(call, summary, thresholds, symbols);
      if (isa_and_present<StringAttr>(outcome->second)) {
        map->setAttr(plan::kWhyUntiledAttrName, outcome->second);
        ++numOpaque;
      } else if (outcome->second) {
        call->setAttr(plan::kNestAttrName, outcome->second);
        ++numExposed;
      }
    }
  }
}
