//===- Replicate.cpp - The code of a group of items -----------------------===//
//
// The `main` region becomes one copy of itself for each item of a group. That
// is unroll-and-jam: the copies share their loads and whatever they compute
// from them, and their accesses can be joined into wide ones.
//
//   forall i:                      forall i, in groups of 2:
//     y[i] = f(x[i], x[i + 1])       y[i]     = f(x[i],     x[i + 1])
//                                    y[i + 1] = f(x[i + 1], x[i + 2])
//
// The items take a lockstep loop together, each in its own order:
//
//   forall i:                      forall i, in groups of 2:
//     for k: s += h[k] * x[i + k]    for k: s0 += h[k] * x[i + k]
//                                           s1 += h[k] * x[i + k + 1]
//
//===----------------------------------------------------------------------===//

#include "Replicate.h"
#include "IndexBuilder.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include "mlir/IR/IRMapping.h"
#include <map>
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

namespace {
class Replicator : IndexBuilder {
public:
  Replicator(ForallOp forall, ArrayRef<int64_t> group);
  void run();

private:
  void replicate(size_t depth);
  void addCopy();
  void jam(Block &from, MutableArrayRef<IRMapping> items);
  void addClone(Operation &op, IRMapping &mapping);
  void findSharedOps();
  void addSharedOp(Operation &op, IRMapping &mapping);
  Indices getItem();

  ForallOp forall;
  ArrayRef<int64_t> group;
  /// The code of one item.
  Block item;
  Indices first, bounds;
  /// The present item's place in the group.
  SmallVector<int64_t> offsets;
  /// Whether the items run side by side, and then those that wait for it.
  bool isJammed = false;
  SmallVector<IRMapping, 0> waiting;
  /// The ops of an item that another may have run already, and what they gave.
  DenseSet<Operation *> shared;
  Cache<SmallVector<Value, 1>, Value, Type, Index> indexed;
  std::map<SmallVector<const void *>, std::pair<Block *, SmallVector<Value, 1>>>
      calls;
};
} // namespace

Replicator::Replicator(ForallOp forall, ArrayRef<int64_t> group)
    : IndexBuilder(forall.getLoc(), forall.getContext()), forall(forall),
      group(group), first(getCoordinates(forall.getOrCreateMain())),
      bounds(getIndices(forall)), offsets(group.size()) {}

/// The coordinates of the item at `offsets`. On the axes that a row runs
/// through they carry over, unless no group can straddle a step of that axis.
Indices Replicator::getItem() {
  size_t row = group.size() - 1;
  Indices place = first;
  for (size_t axis = 0; axis < row; ++axis)
    place[axis] = place[axis] + offsets[axis];
  int64_t start = bounds.empty() ? 0 : bounds[row].getDivisor();
  Index carry = offsets[row];
  for (size_t axis = place.size() - 1; carry != 0; --axis) {
    place[axis] = place[axis] + std::exchange(carry, 0);
    if (axis > row &&
        std::gcd(start, forall.getStride(axis - 1).getDivisor()) % group[row]) {
      Division division = divide(place[axis], forall.getShape()[axis]);
      place[axis] = division.remainder;
      carry = division.quotient;
    }
  }
  return place;
}

void Replicator::addCopy() {
  IRMapping mapping;
  for (auto [argument, coordinate] :
       llvm::zip_equal(forall.getMainBlock().getArguments(), getItem()))
    mapping.map(argument, getValue(coordinate));
  if (isJammed)
    return waiting.push_back(mapping);
  for (Operation &op : item)
    shared.contains(&op) ? addSharedOp(op, mapping) : addClone(op, mapping);
}

void Replicator::addClone(Operation &op, IRMapping &mapping) {
  clone(op, mapping)->walk([](Indexed copy) {
    if (copy.getMapAttr())
      setIndices(copy, getIndices(copy));
  });
}

static ValueRange getOutputs(Operation &op) {
  if (auto call = dyn_cast<plan::CallOp>(op))
    return call.getOutputs();
  return isa<StoreOp>(op) ? op.getOperands().take_back() : ValueRange();
}

/// Whether `op` is the first to use the local, and the only one to write it.
static bool defines(Operation &op, Value local) {
  constexpr int64_t kMaxBytes = 64;
  return local.getDefiningOp<LocalOp>() &&
         getRefType(local).getBytes() <= kMaxBytes &&
         llvm::all_of(local.getUses(), [&](OpOperand &use) {
           Operation *user = use.getOwner();
           return user == &op ||
                  (user->getBlock() == op.getBlock() &&
                   op.isBeforeInBlock(user) &&
                   (isa<CopyOp>(user)
                        ? use.getOperandNumber() == 0
                        : isa<plan::CallOp>(user) &&
                              !llvm::is_contained(getOutputs(*user), local)));
         });
}

/// A producer under a window is called several times by each item, and mostly
/// as its neighbours call it. LLVM would find that out too, but only after it
/// has inlined each call.
void Replicator::findSharedOps() {
  DenseMap<Attribute, int> counts;
  for (auto call : item.getOps<plan::CallOp>())
    ++counts[call.getCalleeAttr()];
  if (llvm::all_of(counts, [](auto &entry) { return entry.second == 1; }))
    return;
  DenseMap<Value, bool> isConstant;
  for (Operation &op : item) {
    if (auto view = dyn_cast<ViewOp>(op)) {
      Value buffer = view.getSource();
      auto [entry, isNew] = isConstant.try_emplace(buffer);
      if (isNew &&
          (isa<BlockArgument>(buffer) || buffer.getDefiningOp<SharedOp>()))
        entry->second = !isWritten(buffer, item);
      if (entry->second) {
        isConstant[view] = true;
        shared.insert(view);
      }
      continue;
    }
    auto call = dyn_cast<plan::CallOp>(op);
    bool repeats = call && counts[call.getCalleeAttr()] > 1 &&
                   llvm::all_of(call.getInputs(), [&](Value ref) {
                     return isConstant.lookup(ref);
                   });
    if ((repeats || isa<StoreOp>(op)) &&
        llvm::all_of(getOutputs(op),
                     [&](Value ref) { return defines(op, ref); })) {
      for (Value local : getOutputs(op))
        isConstant[local] = true;
      shared.insert(&op);
    }
  }
}

/// Each result gets a local of its own, in which later items still find it.
void Replicator::addSharedOp(Operation &op, IRMapping &mapping) {
  ValueRange results = isa<ViewOp>(op) ? op.getResults() : getOutputs(op);
  auto build = [&] {
    for (Value local : getOutputs(op))
      clone(*local.getDefiningOp(), mapping);
    addClone(op, mapping);
    return llvm::map_to_vector<1>(
        results, [&](Value old) { return mapping.lookup(old); });
  };
  auto getIndex = [&](const Index &index) {
    return index.substitute(
        [&](Value old) { return Index(mapping.lookupOrDefault(old)); });
  };
  if (auto call = dyn_cast<plan::CallOp>(op)) {
    SmallVector<const void *> key = {call.getCalleeAttr().getAsOpaquePointer()};
    for (Value input : call.getInputs())
      key.push_back(mapping.lookup(input).getAsOpaquePointer());
    for (Value output : results)
      key.push_back(output.getType().getAsOpaquePointer());
    mapping.map(results, memoize(calls, key, build));
    return;
  }
  auto view = dyn_cast<ViewOp>(op);
  Index index = getIndex(view ? getOffset(view) : Index(op.getOperand(0)));
  mapping.map(results, memoize(indexed,
                               {view ? mapping.lookupOrDefault(view.getSource())
                                     : Value(),
                                results[0].getType(), index},
                               build));
}

static bool isTakenTogether(Operation &op) {
  return op.hasAttr(kLockstepAttrName) || isa<ForallOp>(op);
}

/// Copies each stretch of a block for one item after another, and what lies
/// between the stretches once for all.
void Replicator::jam(Block &from, MutableArrayRef<IRMapping> items) {
  for (auto next = from.begin(); next != from.end(); ++next) {
    auto end = std::find_if(next, from.end(), [](Operation &op) {
      return isTakenTogether(op) || op.hasTrait<OpTrait::IsTerminator>();
    });
    for (IRMapping &mapping : items)
      for (Operation &op : llvm::make_range(next, end))
        addClone(op, mapping);
    if ((next = end) == from.end())
      break;
    if (!next->hasAttr(kLockstepAttrName)) {
      addClone(*next, items.front());
      continue;
    }
    Operation *joint = cloneWithoutRegions(*next, items.front());
    for (auto [old, region] :
         llvm::zip_equal(next->getRegions(), joint->getRegions())) {
      if (old.empty())
        continue;
      InsertionGuard guard(*this);
      createBlock(&region);
      for (BlockArgument counter : old.getArguments()) {
        Value shared = region.addArgument(counter.getType(), counter.getLoc());
        for (IRMapping &mapping : items)
          mapping.map(counter, shared);
      }
      jam(old.front(), items);
    }
  }
}

/// A root's group is built row by row, so that each row is stored before the
/// next is loaded. A group in a box is built column by column: its last rows
/// stand inside a test, and the next column could not reuse loads from there.
void Replicator::replicate(size_t depth) {
  if (depth == group.size())
    return addCopy();
  size_t axis = bounds.empty() || isJammed ? depth : group.size() - 1 - depth;
  auto addFrom = [&](int64_t begin, int64_t end) {
    for (offsets[axis] = begin; offsets[axis] < end; ++offsets[axis])
      replicate(depth + 1);
  };
  int64_t rest = bounds.empty() ? 0 : (*forall.getBox())[axis] % group[axis];
  addFrom(0, rest);
  if (rest == 0)
    return addFrom(0, group[axis]);
  ArrayRef<Index> axes = ArrayRef(first).drop_front(axis);
  Index position = linearize(axis + 1 < group.size() ? axes.front() : axes,
                             forall.getShape());
  ifLess(position - bounds[axis] + rest, (*forall.getBox())[axis],
         [&] { addFrom(rest, group[axis]); });
}

void Replicator::run() {
  Block &main = forall.getMainBlock();
  isJammed =
      llvm::any_of(main, isTakenTogether) &&
      forall->getParentOfType<KernelOp>().getSchedule() == Schedule::Parallel &&
      llvm::all_of(
          llvm::zip(forall.getBox().value_or(group), group),
          [](auto axis) { return std::get<0>(axis) % std::get<1>(axis) == 0; });
  // Copies share the locals if each is done before the next begins.
  for (Operation &op : llvm::make_early_inc_range(main))
    if (isJammed || !isa<LocalOp>(op))
      op.moveBefore(&item, item.end());
  item.walk(forgetAlignment);
  findSharedOps();
  setInsertionPointToEnd(&main);
  replicate(0);
  if (isJammed)
    jam(item, waiting);
  item.clear();
  eraseDeadOps(main);
  forall.setGroup(group);
}

void plan::replicate(ForallOp forall, ArrayRef<int64_t> group) {
  Replicator(forall, group).run();
}
