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
// A counter that the trips pass on gets its closed form. So the phases of an
// oscillator's period can be computed where they are read, on a CPU too. What
// the function sets outside its loop comes from a map with the old lanes.
//
//===----------------------------------------------------------------------===//

#include "Lookups.h"
#include "Simplify.h"
#include "Translate.h"
#include "forsyde/Analysis/Passes.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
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
  /// each output that the loop uses. Otherwise 0.
  int64_t match(ArrayRef<Type> outputs);
  /// Leaves one trip, which takes each output for its share. Returns the load
  /// of its number, which still lacks an address.
  llvm::LoadInst *keepOneTrip();

  /// Whether the loop fills each output. Any other is only set outside it.
  llvm::SmallBitVector hasShares;

private:
  bool addCounter(llvm::PHINode &phi);
  bool keepsToShare(llvm::Argument &output, int64_t bytes);

  llvm::Function &function;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfoImpl facts;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
  llvm::Loop *loop = nullptr;
  SmallVector<std::pair<llvm::PHINode *, const llvm::SCEVAddRecExpr *>>
      counters;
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

static bool isStoredTo(llvm::Use *pointer) {
  auto *store = dyn_cast<llvm::StoreInst>(pointer->getUser());
  return store && store->getValueOperand() != pointer->get();
}

bool OuterLoop::addCounter(llvm::PHINode &phi) {
  const auto *counter =
      phi.getType()->isIntegerTy()
          ? dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(&phi))
          : nullptr;
  counters.emplace_back(&phi, counter);
  return counter && counter->getLoop() == loop && counter->isAffine() &&
         llvm::SCEVExpander(evolution, "counter").isSafeToExpand(counter);
}

bool OuterLoop::keepsToShare(llvm::Argument &output, int64_t bytes) {
  llvm::Type *offsetType = evolution.getEffectiveSCEVType(output.getType());
  const SCEV *share = evolution.getAddRecExpr(
      evolution.getSCEV(&output), evolution.getConstant(offsetType, bytes),
      loop, SCEV::FlagAnyWrap);
  return llvm::all_of(getFinalUses(output), [&](llvm::Use *use) {
    auto *op = cast<llvm::Instruction>(use->getUser());
    if (!loop->contains(op) || !(isStoredTo(use) || isa<llvm::LoadInst>(op)))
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
                    [&](llvm::PHINode &phi) { return addCounter(phi); }))
    return 0;
  size_t numInputs = function.arg_size() - outputs.size();
  // Each lane would need its own copy of an input that is passed on.
  for (size_t number = 0; number < numInputs; ++number)
    for (llvm::Use *use : getFinalUses(*function.getArg(number)))
      if (analysis::getBytesRead(*use) == 0)
        return 0;
  llvm::SmallPtrSet<llvm::User *, 4> outerStores;
  for (auto [number, token] : llvm::enumerate(outputs)) {
    llvm::Argument &output = *function.getArg(numInputs + number);
    SmallVector<llvm::Use *> uses = getFinalUses(output);
    hasShares.push_back(llvm::any_of(uses, [&](llvm::Use *use) {
      return !isStoredTo(use) ||
             loop->contains(cast<llvm::Instruction>(use->getUser()));
    }));
    SignalType type = getSignalOfToken(token);
    if (!hasShares.back())
      for (llvm::Use *use : uses)
        outerStores.insert(use->getUser());
    else if (type.getSize() % trips != 0 ||
             !keepsToShare(output, type.getTokenBytes() / trips))
      return 0;
  }
  // A variable in memory might carry a value from one trip to the next.
  for (llvm::Instruction &op : llvm::instructions(function))
    if (isa<llvm::AllocaInst>(op) ||
        (op.mayHaveSideEffects() && !loop->contains(&op) &&
         !outerStores.contains(&op)))
      return 0;
  // The other outputs are going to do without the shares.
  bool readsShares = llvm::any_of(places, [](const auto &place) {
    return !isStoredTo(std::get<llvm::Use *>(place));
  });
  return hasShares.all() || (hasShares.any() && !readsShares) ? trips : 0;
}

llvm::LoadInst *OuterLoop::keepOneTrip() {
  llvm::IRBuilder<> b(function.getContext());
  llvm::SCEVExpander expander(evolution, "place");
  expander.disableCanonicalMode();
  auto expand = [&](const SCEV *value) {
    return expander.expandCodeFor(value, nullptr, b.GetInsertPoint());
  };
  for (auto [use, output, offset] : places) {
    b.SetInsertPoint(cast<llvm::Instruction>(use->getUser()));
    use->set(b.CreatePtrAdd(output, expand(offset)));
  }

  b.SetInsertPoint(loop->getLoopPreheader()->getTerminator());
  llvm::LoadInst *number =
      b.CreateLoad(b.getInt32Ty(), llvm::PoisonValue::get(b.getPtrTy()));
  SmallVector<std::pair<llvm::PHINode *, llvm::Value *>> starts;
  for (auto [phi, counter] : counters) {
    llvm::Value *count = b.CreateZExtOrTrunc(number, phi->getType());
    llvm::Value *advance = b.CreateMul(count, expand(counter->getOperand(1)));
    starts.emplace_back(phi, b.CreateAdd(advance, expand(counter->getStart())));
  }
  for (auto [phi, start] : starts)
    phi->setIncomingValueForBlock(loop->getLoopPreheader(), start);
  auto *latch = cast<llvm::BranchInst>(loop->getLoopLatch()->getTerminator());
  latch->setCondition(b.getInt1(!loop->contains(latch->getSuccessor(0))));
  return number;
}

/// Moves the code of `old` to a new function, which has only the `kept`
/// outputs. Before those it takes `numAdded` further inputs.
static llvm::Function *keepOutputs(llvm::Function &old,
                                   const llvm::SmallBitVector &kept,
                                   size_t numAdded, StringRef name) {
  llvm::IRBuilder<> b(old.getContext());
  size_t numInputs = old.arg_size() - kept.size();
  SmallVector<llvm::Type *> pointers(numInputs + numAdded + kept.count(),
                                     b.getPtrTy());
  llvm::Function *function = llvm::Function::Create(
      llvm::FunctionType::get(b.getVoidTy(), pointers, /*isVarArg=*/false),
      llvm::GlobalValue::InternalLinkage, name, old.getParent());
  llvm::Argument *next = function->arg_begin();
  for (auto [number, argument] : llvm::enumerate(old.args())) {
    next += number == numInputs ? numAdded : 0;
    if (number < numInputs || kept[number - numInputs]) {
      next->addAttr(llvm::Attribute::NoAlias);
      argument.replaceAllUsesWith(next++);
      continue;
    }
    for (llvm::Use *use : getFinalUses(argument))
      cast<llvm::StoreInst>(use->getUser())->eraseFromParent();
    argument.replaceAllUsesWith(llvm::PoisonValue::get(b.getPtrTy()));
  }
  function->addFnAttrs(
      llvm::AttrBuilder(b.getContext(), old.getAttributes().getFnAttrs()));
  function->splice(function->end(), &old);
  return function;
}

//===----------------------------------------------------------------------===//
// The map
//===----------------------------------------------------------------------===//

namespace {
/// A function for one of so many trips. There are none if it has no name.
struct Trip {
  StringAttr callee;
  int64_t count = 0;
  /// Whether it gives a share of each result. `rest` gives the others.
  llvm::SmallBitVector hasShares;
  StringAttr rest;
};
} // namespace

/// Copies a map with only the `kept` results, which come from `callee`.
static plan::MapOp copyMap(plan::MapOp map, const llvm::SmallBitVector &kept,
                           StringAttr callee) {
  OpBuilder b(map);
  auto call = cast<CallOp>(plan::getOnlyCall(map));
  SmallVector<Value> results;
  SmallVector<Type> tokens;
  for (unsigned number : kept.set_bits()) {
    results.push_back(map.getResult(number));
    tokens.push_back(call.getResult(number).getType());
  }
  auto copy =
      plan::MapOp::create(b, map.getLoc(), ValueRange(results).getTypes(),
                          map.getInputs(), map->getAttrs());
  b.cloneRegionBefore(map.getRegion(), copy.getRegion(),
                      copy.getRegion().end());
  call = cast<CallOp>(plan::getOnlyCall(copy));
  b.setInsertionPoint(call);
  call->getNextNode()->setOperands(
      CallOp::create(b, call.getLoc(), tokens, callee, call.getArguments())
          .getResults());
  call.erase();
  for (auto [old, result] : llvm::zip_equal(results, copy.getResults()))
    old.replaceAllUsesWith(result);
  return copy;
}

/// Gives the map a last axis of `trips` lanes, each with a share of the
/// results.
static void addAxis(plan::MapOp map, int64_t trips) {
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
  auto call = cast<CallOp>(plan::getOnlyCall(map));
  map.getInputsMutable().append(lanes.getResults().back());
  call.getArgumentsMutable().append(
      map.getRegion().addArgument(b.getI32Type(), b.getLoc()));
  for (Value result : call.getResults()) {
    SignalType old = getSignalOfToken(result.getType());
    result.setType(SignalType::get(old.getSize() / trips, old.getElementType())
                       .getTokenType());
  }
}

/// Whether a call makes `size` elements from scalars in a few operations each,
/// so that storing them would cost more than their readers' computing them.
static bool isCheapSource(CallOp call, int64_t size, plan::Symbols &symbols) {
  constexpr int64_t kMaxCode = 32, kMaxWork = 8;
  auto summary =
      symbols.lookup(call.getCallee())
          ->getAttrOfType<plan::SummaryAttr>(plan::SummaryAttr::kName);
  return summary && summary.getCode() <= kMaxCode &&
         summary.getWork() <= kMaxWork * size &&
         llvm::all_of(call.getOperandTypes(), [](Type token) {
           return getSignalOfToken(token).getSize() == 1;
         });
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
  Trip extractTrip(CallOp call, plan::Symbols &symbols);
};
} // namespace

Trip SpreadLoops::extractTrip(CallOp call, plan::Symbols &symbols) {
  llvm::LLVMContext context;
  Operation *original = symbols.lookup(call.getCallee());
  std::unique_ptr<llvm::Module> code =
      analysis::translateCopy(original, symbols, context);
  llvm::Function *function =
      code ? code->getFunction(call.getCallee()) : nullptr;
  if (!function || function->isDeclaration() || !function->use_empty())
    return {};
  analysis::simplify(*code, /*rotateLoops=*/true);

  analysis::hoistInvariants(*function);

  std::optional<OuterLoop> loop(*function);
  int64_t count = loop->match(llvm::to_vector(call.getResultTypes()));
  if (count < minTrips)
    return {};
  llvm::StringSet<> names;
  auto claim = [&](StringRef suffix) {
    auto name = StringAttr::get(&getContext(),
                                symbols.claim(call.getCallee() + suffix));
    names.insert(name);
    return name;
  };
  Trip trip{claim("_trip"), count, loop->hasShares, {}};
  if (!trip.hasShares.all()) {
    llvm::ValueToValueMapTy values;
    trip.rest = claim("_rest");
    analysis::removeDeadCode(*keepOutputs(
        *llvm::CloneFunction(function, values), ~trip.hasShares, 0, trip.rest));
  }
  llvm::LoadInst *number = loop->keepOneTrip();
  // Its analyses must not outlive the code.
  loop.reset();
  llvm::Function *one = keepOutputs(*function, trip.hasShares, 1, trip.callee);
  number->setOperand(0, one->getArg(call.getNumOperands()));
  analysis::removeDeadCode(*one);
  if (failed(analysis::importFunctions(std::move(code), names, symbols,
                                       original, call.getLoc())))
    return {};
  return trip;
}

void SpreadLoops::runOnOperation() {
  plan::Symbols symbols(getOperation());
  DenseMap<std::pair<Attribute, Type>, Trip> trips;
  for (auto program : getOperation().getOps<plan::ProgramOp>()) {
    for (plan::MapOp map :
         llvm::make_early_inc_range(program.getOps<plan::MapOp>())) {
      auto call = cast_if_present<CallOp>(plan::getOnlyCall(map));
      if (!call || plan::isDynamic(map) || getPurity(map) != Purity::Portable)
        continue;
      int64_t size = 0;
      for (Type token : call.getResultTypes())
        size = std::max<int64_t>(size, getSignalOfToken(token).getSize());
      // A CPU's vectoriser takes such a loop as it is.
      if (size < minTrips || (program.getTarget() == plan::Target::CPU &&
                              !isCheapSource(call, size, symbols)))
        continue;
      auto [trip, isNew] = trips.try_emplace(
          {call.getCalleeAttr(),
           FunctionType::get(&getContext(), call.getOperandTypes(),
                             call.getResultTypes())});
      if (isNew)
        trip->second = extractTrip(call, symbols);
      const Trip &one = trip->second;
      if (!one.callee || map.getNumLanes() > INT32_MAX / one.count)
        continue;
      addAxis(copyMap(map, one.hasShares, one.callee), one.count);
      if (one.rest)
        copyMap(map, ~one.hasShares, one.rest);
      map.erase();
      ++numSpread;
    }
  }
}
