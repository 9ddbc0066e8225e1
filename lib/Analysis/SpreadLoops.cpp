//===- SpreadLoops.cpp - A function's independent trips as lanes ----------===//
//
// A function that fills a long token in one loop would keep a GPU's thread to
// itself, and neighbouring threads would write far apart. If the trips share
// nothing, each becomes a lane:
//
//   map [n]:                              map [n, 160]:
//     for (j = 0; j < 160; j++)     ->      j = the lane's last coordinate
//       y[j] = g(x, j);                     *y = g(x, j);
//
//===----------------------------------------------------------------------===//

#include "Lookups.h"
#include "Simplify.h"
#include "Translate.h"
#include "forsyde/Analysis/Passes.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

namespace forsyde {
#define GEN_PASS_DEF_SPREADLOOPSPASS
#include "forsyde/Analysis/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using llvm::SCEV;
using plan::AccessAttr;

//===----------------------------------------------------------------------===//
// One trip of a function
//===----------------------------------------------------------------------===//

namespace {
/// The one outermost loop of a simplified function.
class OuterLoop {
public:
  explicit OuterLoop(llvm::Function &function)
      : function(function), dominators(function), loops(dominators),
        facts(function.getParent()->getTargetTriple()), library(facts),
        assumptions(function),
        evolution(function, library, assumptions, dominators, loops) {}

  /// The trips, if they are independent and each fills its own equal share of
  /// each output. Otherwise 0.
  int64_t match(ArrayRef<Type> outputs);
  /// Moves the code to a function for one trip, which takes the trip's number
  /// after the other inputs, and its shares as the outputs.
  void keepOneTrip(size_t numInputs, StringRef name);

private:
  bool isCounter(llvm::PHINode &phi);
  bool keepsToShare(llvm::Argument &output, int64_t bytes);

  llvm::Function &function;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfoImpl facts;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
  llvm::Loop *loop = nullptr;
  /// Each pointer that a load or store of an output has, relative to the share.
  SmallVector<std::tuple<llvm::Use *, llvm::Argument *, const SCEV *>> places;
};
} // namespace

/// The uses of `argument` and of all that is indexed from it.
static SmallVector<llvm::Use *> getFinalUses(llvm::Argument &argument) {
  SmallVector<llvm::Use *> uses;
  for (SmallVector<llvm::Value *> pointers = {&argument}; !pointers.empty();)
    for (llvm::Use &use : pointers.pop_back_val()->uses())
      if (isa<llvm::GetElementPtrInst>(use.getUser()))
        pointers.push_back(use.getUser());
      else
        uses.push_back(&use);
  return uses;
}

bool OuterLoop::isCounter(llvm::PHINode &phi) {
  const auto *counter =
      phi.getType()->isIntegerTy()
          ? dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(&phi))
          : nullptr;
  return counter && counter->getLoop() == loop && counter->isAffine() &&
         llvm::all_of(counter->operands(), llvm::IsaPred<llvm::SCEVConstant>);
}

bool OuterLoop::keepsToShare(llvm::Argument &output, int64_t bytes) {
  llvm::Type *offsetType = evolution.getEffectiveSCEVType(output.getType());
  const SCEV *share = evolution.getAddRecExpr(
      evolution.getSCEV(&output), evolution.getConstant(offsetType, bytes),
      loop, SCEV::FlagAnyWrap);
  return llvm::all_of(getFinalUses(output), [&](llvm::Use *use) {
    auto *op = cast<llvm::Instruction>(use->getUser());
    auto *store = dyn_cast<llvm::StoreInst>(op);
    if (!loop->contains(op) || !(store ? store->getValueOperand() != use->get()
                                       : isa<llvm::LoadInst>(op)))
      return false;
    const SCEV *offset =
        evolution.getMinusSCEV(evolution.getSCEV(use->get()), share);
    auto size = int64_t(
        function.getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(op)));
    places.emplace_back(use, &output, offset);
    // Only the inner loops around the access may move it within the share.
    auto isForeign = [&](const SCEV *term) {
      const auto *counter = dyn_cast<llvm::SCEVAddRecExpr>(term);
      return counter &&
             (counter->getLoop() == loop || !counter->getLoop()->contains(op));
    };
    return !isa<llvm::SCEVCouldNotCompute>(offset) && size <= bytes &&
           !llvm::SCEVExprContains(offset, isForeign) &&
           evolution.getUnsignedRangeMax(offset).ule(bytes - size);
  });
}

int64_t OuterLoop::match(ArrayRef<Type> outputs) {
  if (!llvm::hasSingleElement(loops))
    return 0;
  loop = *loops.begin();
  int64_t trips = evolution.getSmallConstantTripCount(loop);
  if (trips == 0 || loop->getExitingBlock() != loop->getLoopLatch() ||
      !isa<llvm::BranchInst>(loop->getLoopLatch()->getTerminator()) ||
      !llvm::all_of(loop->getHeader()->phis(),
                    [&](llvm::PHINode &phi) { return isCounter(phi); }))
    return 0;
  // A variable in memory might carry a value from one trip to the next.
  for (llvm::Instruction &op : llvm::instructions(function))
    if (isa<llvm::AllocaInst>(op) ||
        (op.mayHaveSideEffects() && !loop->contains(&op)))
      return 0;
  size_t numInputs = function.arg_size() - outputs.size();
  // Each lane would need its own copy of an input that is passed on.
  for (size_t number = 0; number < numInputs; ++number)
    for (llvm::Use *use : getFinalUses(*function.getArg(number)))
      if (analysis::getBytesRead(*use) == 0)
        return 0;
  for (auto [number, token] : llvm::enumerate(outputs)) {
    SignalType type = getSignalOfToken(token);
    if (type.getSize() % trips != 0 ||
        !keepsToShare(*function.getArg(numInputs + number),
                      type.getTokenBytes() / trips))
      return 0;
  }
  return trips;
}

void OuterLoop::keepOneTrip(size_t numInputs, StringRef name) {
  llvm::IRBuilder<> b(function.getContext());
  llvm::SCEVExpander expander(evolution, "place");
  expander.disableCanonicalMode();
  for (auto [use, output, offset] : places) {
    b.SetInsertPoint(cast<llvm::Instruction>(use->getUser()));
    use->set(b.CreatePtrAdd(
        output, expander.expandCodeFor(offset, nullptr, b.GetInsertPoint())));
  }
  expander.clear();

  SmallVector<llvm::Type *> pointers(function.arg_size() + 1, b.getPtrTy());
  llvm::Function *trip = llvm::Function::Create(
      llvm::FunctionType::get(b.getVoidTy(), pointers, /*isVarArg=*/false),
      llvm::GlobalValue::InternalLinkage, name, function.getParent());
  b.SetInsertPoint(function.getEntryBlock().getFirstInsertionPt());
  llvm::Value *number = b.CreateLoad(b.getInt32Ty(), trip->getArg(numInputs));
  SmallVector<std::pair<llvm::PHINode *, llvm::Value *>> starts;
  for (llvm::PHINode &phi : loop->getHeader()->phis()) {
    const auto *counter = cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(&phi));
    auto get = [&](size_t operand) {
      return cast<llvm::SCEVConstant>(counter->getOperand(operand))->getValue();
    };
    llvm::Value *count = b.CreateZExtOrTrunc(number, phi.getType());
    starts.emplace_back(&phi, b.CreateAdd(b.CreateMul(count, get(1)), get(0)));
  }
  for (auto [phi, start] : starts)
    phi->setIncomingValueForBlock(loop->getLoopPreheader(), start);
  auto *latch = cast<llvm::BranchInst>(loop->getLoopLatch()->getTerminator());
  latch->setCondition(b.getInt1(!loop->contains(latch->getSuccessor(0))));

  for (llvm::Argument &old : function.args()) {
    llvm::Argument *own =
        trip->getArg(old.getArgNo() + (old.getArgNo() >= numInputs));
    own->addAttr(llvm::Attribute::NoAlias);
    old.replaceAllUsesWith(own);
  }
  trip->addFnAttrs(
      llvm::AttrBuilder(b.getContext(), function.getAttributes().getFnAttrs()));
  trip->splice(trip->end(), &function);
}

//===----------------------------------------------------------------------===//
// The map
//===----------------------------------------------------------------------===//

/// The call that is all of a map's body, or null.
static CallOp getOnlyCall(plan::MapOp map) {
  Block &body = map.getRegion().front();
  auto call = dyn_cast<CallOp>(body.front());
  return call && call->getNextNode() == body.getTerminator() &&
                 llvm::equal(call.getResults(),
                             body.getTerminator()->getOperands())
             ? call
             : CallOp();
}

/// Gives the map a last axis of `trips` lanes, each of which calls `callee`.
static void addAxis(plan::MapOp map, CallOp call, int64_t trips,
                    StringRef callee) {
  ImplicitLocOpBuilder b(map.getLoc(), map);
  MLIRContext *context = b.getContext();
  // A lone lane gives up its axis.
  Shape shape(map.getNumLanes() > 1 ? map.getShape() : ShapeRef());
  SmallVector<AffineExpr> dimensions(1 + map.getShape().size(),
                                     b.getAffineConstantExpr(0));
  for (size_t axis = 0; axis <= shape.size(); ++axis)
    dimensions[axis] = b.getAffineDimExpr(axis);
  shape.push_back(trips);

  SmallVector<Attribute> accesses;
  for (auto old : map.getAccesses().getAsRange<AccessAttr>())
    accesses.push_back(AccessAttr::get(
        context,
        old.getMap().replaceDimsAndSymbols(dimensions, {}, 1 + shape.size(),
                                           old.getMap().getNumSymbols()),
        old.getShape(), old.getWindow(), old.getBorder(), old.getFill()));
  accesses.push_back(AccessAttr::getOwn(context, shape));
  SmallVector<Type> types(
      shape.size(), SignalType::get(llvm::product_of(shape), b.getI32Type()));
  auto lanes = plan::CoordinatesOp::create(b, types, map.getId(), shape);
  map.setShape(shape);
  map.setAccessesAttr(b.getArrayAttr(accesses));
  map.getInputsMutable().append(lanes.getResults().back());

  call.setCallee(callee);
  call.getArgumentsMutable().append(
      map.getRegion().addArgument(b.getI32Type(), b.getLoc()));
  for (Value result : call.getResults()) {
    SignalType old = getSignalOfToken(result.getType());
    result.setType(SignalType::get(old.getSize() / trips, old.getElementType())
                       .getTokenType());
  }
}

namespace {
struct SpreadLoops : forsyde::impl::SpreadLoopsPassBase<SpreadLoops> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<plan::PlanDialect>();
    analysis::getTranslationDialects(registry);
    analysis::getImportDialects(registry);
  }

  void runOnOperation() override;

  /// A function for one of so many trips. There are none if it has no name.
  struct Trip {
    StringAttr callee;
    int64_t count = 0;
  };
  Trip extractTrip(CallOp call, plan::Symbols &symbols);
};
} // namespace

SpreadLoops::Trip SpreadLoops::extractTrip(CallOp call,
                                           plan::Symbols &symbols) {
  llvm::LLVMContext context;
  Operation *original = symbols.lookup(call.getCallee());
  std::unique_ptr<llvm::Module> code =
      analysis::translateCopy(original, symbols, context);
  llvm::Function *function =
      code ? code->getFunction(call.getCallee()) : nullptr;
  if (!function || function->isDeclaration() || !function->use_empty())
    return {};
  llvm::StripDebugInfo(*code);
  analysis::simplify(*code, /*rotateLoops=*/true);

  Trip trip;
  {
    OuterLoop loop(*function);
    trip.count = loop.match(llvm::to_vector(call.getResultTypes()));
    if (trip.count < minTrips)
      return {};
    trip.callee = StringAttr::get(&getContext(),
                                  symbols.claim(call.getCallee() + "_trip"));
    loop.keepOneTrip(call.getNumOperands(), trip.callee);
  }
  analysis::removeDeadCode(*code->getFunction(trip.callee));
  if (failed(analysis::importFunctions(std::move(code), {trip.callee}, symbols,
                                       original, call.getLoc())))
    return {};
  return trip;
}

void SpreadLoops::runOnOperation() {
  plan::Symbols symbols(getOperation());
  DenseMap<std::pair<Attribute, Type>, Trip> trips;
  for (auto program : getOperation().getOps<plan::ProgramOp>()) {
    // A CPU's vectoriser takes such a loop as it is.
    if (program.getTarget() != plan::Target::GPU)
      continue;
    for (plan::MapOp map : program.getOps<plan::MapOp>()) {
      CallOp call = getOnlyCall(map);
      if (!call || call.getNumResults() == 0 || plan::isDynamic(map) ||
          getPurity(map) != Purity::Portable ||
          llvm::any_of(call.getResultTypes(), [&](Type token) {
            return getSignalOfToken(token).getSize() < minTrips;
          }))
        continue;
      auto [trip, isNew] = trips.try_emplace(
          {call.getCalleeAttr(),
           FunctionType::get(&getContext(), call.getOperandTypes(),
                             call.getResultTypes())});
      if (isNew)
        trip->second = extractTrip(call, symbols);
      auto [callee, count] = trip->second;
      if (callee && map.getNumLanes() <= INT32_MAX / count) {
        addAxis(map, call, count, callee);
        ++numSpread;
      }
    }
  }
}
