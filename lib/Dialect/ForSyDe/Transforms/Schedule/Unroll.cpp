//===- Unroll.cpp - A copy of some processes for each firing --------------===//
//
// This serves whatever can be neither lanes nor calls in a loop. A delay then
// leads from one copy to a later one, or back into the next period:
//
//   y = f(x, delay(y)), twice     ->     y0 = f(x0, delay(y1))
//                                        y1 = f(x1, y0)
//
//===----------------------------------------------------------------------===//

#include "Period.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::schedule;

using Members = llvm::SetVector<Operation *>;

static bool readsHistory(OpOperand &use) {
  auto map = dyn_cast<ParallelMapOp>(use.getOwner());
  if (!map)
    return false;
  return isa<HistoryAccessAttr>(map.getAccesses()[use.getOperandNumber()]);
}

static LogicalResult checkCopies(const Members &members, int64_t firings) {
  constexpr int64_t kMaxCopies = 256;
  auto refuse = [&](Operation *member) {
    return emitError(member->getLoc())
           << "process '" << getProcessId(member) << "' would fire "
           << getFirings(member) << " times a period, but ";
  };
  for (Operation *member : members) {
    if (isa<ActorOp>(member))
      return refuse(member)
             << "a cycle with an actor can hold only other actors, maps, zips "
                "and delays; write its other processes as maps";
    if (isa<AccumulateOp>(member))
      return refuse(member)
             << "its kind can fire only once; write it as a state machine";
    bool hasPlainHistory = false;
    for (OpOperand &use : member->getOpOperands()) {
      hasPlainHistory |= readsHistory(use);
      if (readsHistory(use) && members.contains(use.get().getDefiningOp()))
        return refuse(member) << "it has the history of a signal on its own "
                                 "cycle; write that with delays";
    }
    if (hasHistory(member) && !hasPlainHistory)
      return refuse(member) << "its window reaches into earlier ticks";
  }
  if (firings <= kMaxCopies)
    return success();
  return refuse(members.front())
         << (members.size() > 1
                 ? "a cycle whose lanes share data can fire only up to 256 "
                   "times; write it as one state machine"
                 : "its kind can fire only up to 256 times");
}

SmallVector<Value> PeriodBuilder::splitFirings(OpOperand &use,
                                               int64_t firings) {
  Value old = use.get(), all = get(old);
  if (readsHistory(use)) {
    auto map = cast<ParallelMapOp>(use.getOwner());
    auto [input, access] = liftInput(map, use.getOperandNumber(), firings);
    Numbers lanes = {firings};
    llvm::append_range(lanes, map.getLanes());
    Type token = map.getRegion().getArgument(use.getOperandNumber()).getType();
    all = rearrange(lanes, input, access, getSignalOfToken(token).getSize());
  } else if (isConstant(old)) {
    return SmallVector<Value>(firings, all);
  }
  SmallVector<Type> types(firings,
                          SignalType::get(getSize(all) / firings,
                                          getSignalType(all).getElementType()));
  return UnzipOp::create(*this, types, getProcessId(process), all).getResults();
}

LogicalResult PeriodBuilder::unroll(ArrayRef<Operation *> processes) {
  Members members(llvm::from_range, processes);
  int64_t firings = getFirings(members.front());
  if (failed(checkCopies(members, firings)))
    return failure();

  // A cycle's inputs are connected once all its copies exist.
  DenseMap<std::pair<Value, int64_t>, Value> tokens;
  DenseMap<OpOperand *, SmallVector<Value>> outside;
  DenseMap<Operation *, SmallVector<Operation *>> copies;
  for (Operation *member : members) {
    enter(member);
    for (OpOperand &use : member->getOpOperands())
      if (!members.contains(use.get().getDefiningOp()))
        outside[&use] = splitFirings(use, firings);
  }
  for (int64_t firing = 0; firing != firings; ++firing)
    for (Operation *member : members) {
      if (firing >= getInitialTokens(member) && isa<DelayOp>(member))
        continue;
      enter(member);
      Operation *own = copy(member->getOperands(), 1);
      copies[member].push_back(own);
      for (OpResult result : member->getResults())
        tokens[{result, firing}] = own->getResult(result.getResultNumber());
    }
  auto find = [&](Value old, int64_t firing) {
    while (!tokens.contains({old, firing})) {
      firing -= getInitialTokens(old.getDefiningOp());
      old = old.getDefiningOp()->getOperand(0);
    }
    return tokens.at({old, firing});
  };

  for (Operation *member : members) {
    for (auto [firing, own] : llvm::enumerate(copies[member])) {
      int64_t source = int64_t(firing) - getInitialTokens(member);
      if (auto delay = dyn_cast<DelayOp>(own))
        delay.setCount(-llvm::divideFloorSigned(source, firings));
      for (OpOperand &use : member->getOpOperands())
        own->setOperand(use.getOperandNumber(),
                        outside.contains(&use)
                            ? outside[&use][firing]
                            : find(use.get(), llvm::mod(source, firings)));
      // Each firing has been given its history as a token.
      if (auto map = dyn_cast<ParallelMapOp>(own))
        map.setAccessesAttr(getArrayAttr(
            llvm::map_to_vector(map.getAccesses(), [&](Attribute access) {
              return isa<HistoryAccessAttr>(access) ? getAttr<LaneAccessAttr>()
                                                    : access;
            })));
    }
    enter(member);
    for (Value old : member->getResults()) {
      auto all = llvm::map_to_vector(llvm::seq(firings), [&](int64_t firing) {
        return find(old, firing);
      });
      define(old,
             ZipOp::create(*this, getPeriodType(old), getProcessId(member), all)
                 .getOutput());
    }
  }
  return success();
}
