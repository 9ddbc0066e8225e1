//===- FuseLanes.cpp - Roll equal lanes into one process ------------------===//
//
// This works like SLP vectorisation. A bundle is one signal from each lane.
// Starting from the zip's inputs, a bundle that equal processes compute makes
// those a group, which becomes one wide process, and the search goes on with
// the bundles that they read. Any other bundle is a leaf: it is broadcast if
// all lanes share one signal, and zipped otherwise. The wiring patterns then
// cancel these zips against the unzips that they undo.
//
//===----------------------------------------------------------------------===//

#include "FuseLanes.h"
#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "mlir/IR/OperationSupport.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace forsyde;

/// Zipping unrelated signals copies them, which pays only for this many lanes.
static constexpr size_t kMinLanesToGather = 8;

/// How often a set of lanes is divided again, which bounds the failed attempts.
static constexpr unsigned kMaxDivisions = 4;

/// The most that splats may grow by being spelled out.
static constexpr int64_t kMaxSplatBytes = 1 << 24;

DenseElementsAttr
forsyde::concatenateTokens(SignalType type,
                           ArrayRef<DenseElementsAttr> pieces) {
  DenseElementsAttr first = pieces.front();
  if (llvm::all_of(pieces, [&](DenseElementsAttr piece) {
        return piece.isSplat() && piece.getRawData() == first.getRawData();
      }))
    return first.resizeSplat(getTokenAttr(type).getType());

  SmallVector<char> image;
  int64_t splatBytes = 0;
  for (DenseElementsAttr piece : pieces) {
    SmallVector<char> bytes = getTokenImage(piece);
    int64_t repeats = piece.isSplat() ? piece.getNumElements() : 1;
    splatBytes += (repeats - 1) * static_cast<int64_t>(bytes.size());
    if (splatBytes > kMaxSplatBytes)
      return {};
    for (int64_t i = 0; i < repeats; ++i)
      image.append(bytes);
  }
  return getTokenAttr(type, image);
}

//===----------------------------------------------------------------------===//
// Equal processes
//===----------------------------------------------------------------------===//

static bool isRollable(Operation *process) {
  if (auto map = dyn_cast_if_present<MapOp>(process))
    return !map.getSplit() && getPurity(map) != Purity::Effects;
  // Other accesses would reach into the next copy's lanes.
  if (auto map = dyn_cast_if_present<ParallelMapOp>(process))
    return !map.getSplit() && map.getNumLanes().getUsual() <= kMaxTokenBytes &&
           getPurity(map) != Purity::Effects &&
           llvm::all_of(map.getAccesses(),
                        llvm::IsaPred<LaneAccessAttr, WholeAccessAttr>);
  return process && getInitialTokens(process) == 1;
}

/// Whether two rollable processes differ only in names, inputs and, for
/// delays, initial values.
static bool areEqual(Operation *a, Operation *b) {
  if (a->getName() != b->getName() ||
      a->getDiscardableAttrDictionary() != b->getDiscardableAttrDictionary() ||
      !llvm::equal(a->getOperandTypes(), b->getOperandTypes()) ||
      !llvm::equal(a->getResultTypes(), b->getResultTypes()))
    return false;
  if (auto map = dyn_cast<ParallelMapOp>(a)) {
    auto other = cast<ParallelMapOp>(b);
    if (map.getNumLanes() != other.getNumLanes() ||
        map.getAccesses() != other.getAccesses())
      return false;
  }
  return isa<DelayOp>(a) || OperationEquivalence::isRegionEquivalentTo(
                                &a->getRegion(0), &b->getRegion(0),
                                OperationEquivalence::IgnoreLocations);
}

/// Equal for the same output of equal processes.
static llvm::hash_code hashOutput(OpResult output) {
  Operation *process = output.getOwner();
  llvm::hash_code hash = llvm::hash_combine(
      process->getName(), process->getDiscardableAttrDictionary(),
      output.getResultNumber(), output.getType());
  process->walk([&](CallOp call) {
    hash = llvm::hash_combine(hash, call.getCalleeAttr());
  });
  return hash;
}

//===----------------------------------------------------------------------===//
// Rolling one set of lanes
//===----------------------------------------------------------------------===//

namespace {

using Bundle = SmallVector<Value>;
/// A bundle by its readers, which stay when rolling replaces its signals.
using Uses = SmallVector<OpOperand *>;

/// The same process in every lane.
struct Group {
  SmallVector<Operation *> members;

  /// For delays, all their initial values.
  DenseElementsAttr initial;
  Operation *wide = nullptr;

  Bundle getInput(unsigned index) const {
    return llvm::map_to_vector(
        members, [&](Operation *member) { return member->getOperand(index); });
  }
};

class Roller {
public:
  explicit Roller(size_t numLanes) : numLanes(numLanes) {}

  /// Finds the groups behind `root`, and decides whether to roll them.
  LogicalResult match(const Bundle &root);
  void rewrite(PatternRewriter &rewriter);

  /// After a failed match, sorts the lanes by how their leaves differ.
  SmallVector<Uses> divide(const Uses &uses) const;

  /// The inputs of unzips that each lane has of its own. What is behind them
  /// can roll next, though no zip reads it.
  SmallVector<Uses> getUnzipInputs() const;

private:
  bool findGroup(const Bundle &bundle);
  bool acceptsLeaf(const Bundle &leaf) const;
  bool addsFeedback() const;

  SignalType widen(Type type) const;
  bool canWiden(Type type) const;
  void createWide(Group &group, PatternRewriter &rewriter) const;
  Value join(ArrayRef<Value> leaf, Operation *reader,
             PatternRewriter &rewriter) const;

  size_t numLanes;
  SmallVector<Group, 0> groups;
  SmallVector<Bundle> leaves;
  DenseMap<Operation *, size_t> groupOf;
};

} // namespace

SignalType Roller::widen(Type type) const {
  auto signal = cast<SignalType>(type);
  return SignalType::get(signal.getSize() * static_cast<int64_t>(numLanes),
                         signal.getElementType());
}

bool Roller::canWiden(Type type) const {
  Extent bytes = cast<SignalType>(type).getTokenBytes();
  return bytes.isConstant() &&
         bytes <= kMaxTokenBytes / static_cast<int64_t>(numLanes);
}

/// Whether `process` gives its input `index` undivided to each of its lanes.
static bool readsWhole(Operation *process, unsigned index) {
  auto map = dyn_cast<ParallelMapOp>(process);
  return map && isa<WholeAccessAttr>(map.getAccesses()[index]);
}

/// Whether a group computes `bundle`. Adds the group if it is new.
bool Roller::findGroup(const Bundle &bundle) {
  auto first = dyn_cast<OpResult>(bundle.front());
  Group group;
  for (Value signal : bundle) {
    auto output = dyn_cast<OpResult>(signal);
    if (!output || output.getResultNumber() != first.getResultNumber())
      return false;
    group.members.push_back(output.getOwner());
  }
  Operation *model = first.getOwner();
  if (auto known = groupOf.find(model); known != groupOf.end())
    return groups[known->second].members == group.members;

  DenseSet<Operation *> seen;
  for (Operation *member : group.members)
    if (groupOf.contains(member) || !seen.insert(member).second ||
        !isRollable(member) || !areEqual(model, member))
      return false;
  for (Type type : model->getResultTypes())
    if (!canWiden(type))
      return false;
  for (auto [index, type] : llvm::enumerate(model->getOperandTypes()))
    if (readsWhole(model, index) ? !llvm::all_equal(group.getInput(index))
                                 : !canWiden(type))
      return false;

  if (isa<DelayOp>(model)) {
    group.initial = concatenateTokens(
        widen(first.getType()),
        llvm::map_to_vector(group.members, [](Operation *member) {
          return cast<DelayOp>(member).getInitial();
        }));
    if (!group.initial)
      return false;
  }
  for (Operation *member : group.members)
    groupOf[member] = groups.size();
  groups.push_back(std::move(group));
  return true;
}

bool Roller::acceptsLeaf(const Bundle &leaf) const {
  bool isShared = llvm::all_equal(leaf);
  return llvm::all_of(leaf, [&](Value signal) {
    Operation *source = signal.getDefiningOp();
    // One lane reads another.
    if (groupOf.contains(source))
      return false;
    if (isShared || isa_and_present<UnzipOp, ConstantOp, ParameterOp>(source))
      return true;
    // The planner reads the taps of a delay line in place, without a copy.
    return numLanes >= kMinLanesToGather && !isa_and_present<DelayOp>(source);
  });
}

/// A wide process depends on all that its lanes depend on. So a path that
/// leaves some of the lanes and enters others would become a cycle: an invalid
/// one without a delay, and with one a pipeline turned into serial feedback.
/// A reader of all the lanes is harmless, since it joins them already.
bool Roller::addsFeedback() const {
  llvm::SetVector<Operation *> reached;
  for (const Group &group : groups) {
    for (OpResult output : group.members.front()->getResults()) {
      DenseMap<Operation *, size_t> lanesRead;
      for (auto [lane, member] : llvm::enumerate(group.members))
        for (Operation *reader :
             member->getResult(output.getResultNumber()).getUsers())
          if (!groupOf.contains(reader) && lanesRead[reader] == lane)
            ++lanesRead[reader];
      for (auto [reader, count] : lanesRead)
        if (count != numLanes)
          reached.insert(reader);
    }
  }
  for (size_t i = 0; i < reached.size(); ++i) {
    if (groupOf.contains(reached[i]))
      return true;
    reached.insert_range(reached[i]->getUsers());
  }
  return false;
}

LogicalResult Roller::match(const Bundle &root) {
  if (!findGroup(root))
    return failure();
  // The list grows while it is read.
  for (size_t next = 0; next != groups.size();) {
    size_t current = next++;
    unsigned numInputs = groups[current].members.front()->getNumOperands();
    for (unsigned index = 0; index < numInputs; ++index) {
      Bundle input = groups[current].getInput(index);
      if (!findGroup(input))
        leaves.push_back(std::move(input));
    }
  }
  return success(
      llvm::all_of(leaves,
                   [&](const Bundle &leaf) { return acceptsLeaf(leaf); }) &&
      !addsFeedback());
}

SmallVector<Uses> Roller::divide(const Uses &uses) const {
  llvm::MapVector<llvm::hash_code, Uses> sets;
  for (auto [lane, use] : llvm::enumerate(uses)) {
    llvm::hash_code hash = 0;
    for (const Bundle &leaf : leaves) {
      Operation *source = leaf[lane].getDefiningOp();
      if (isRollable(source))
        hash = llvm::hash_combine(hash, hashOutput(cast<OpResult>(leaf[lane])));
      else
        hash = llvm::hash_combine(hash, isa_and_present<UnzipOp>(source));
    }
    sets[hash].push_back(use);
  }
  if (sets.size() == 1)
    return {};
  return llvm::to_vector(llvm::make_second_range(sets));
}

SmallVector<Uses> Roller::getUnzipInputs() const {
  SmallVector<Uses> roots;
  for (const Bundle &leaf : leaves) {
    llvm::SetVector<OpOperand *> inputs;
    for (Value signal : leaf)
      if (auto unzip = signal.getDefiningOp<UnzipOp>())
        inputs.insert(&unzip.getInputMutable());
    if (inputs.size() == numLanes)
      roots.emplace_back(inputs.getArrayRef());
  }
  return roots;
}

/// Creates the wide process, still reading the first lane's inputs.
void Roller::createWide(Group &group, PatternRewriter &rewriter) const {
  Operation *model = group.members.front();
  StringRef id = getProcessId(model);
  SmallVector<Type> types = llvm::map_to_vector(
      model->getResultTypes(), [&](Type type) -> Type { return widen(type); });
  if (auto delay = dyn_cast<DelayOp>(model)) {
    group.wide = DelayOp::create(rewriter, model->getLoc(), types.front(), id,
                                 delay.getInput(), group.initial);
    return;
  }

  Extent lanes = static_cast<int64_t>(numLanes);
  SmallVector<Attribute> accesses;
  if (auto map = dyn_cast<ParallelMapOp>(model)) {
    lanes *= map.getNumLanes();
    llvm::append_range(accesses, map.getAccesses());
  } else {
    Attribute whole = rewriter.getAttr<WholeAccessAttr>();
    Attribute lane = rewriter.getAttr<LaneAccessAttr>();
    for (unsigned index = 0; index < model->getNumOperands(); ++index)
      accesses.push_back(llvm::all_equal(group.getInput(index)) ? whole : lane);
  }
  auto wide = ParallelMapOp::create(rewriter, model->getLoc(), types, id,
                                    ArrayRef(lanes), model->getOperands(),
                                    rewriter.getArrayAttr(accesses));
  rewriter.inlineRegionBefore(model->getRegion(0), wide.getRegion(),
                              wide.getRegion().end());
  group.wide = wide;
}

/// The signals of `leaf` back to back: a zip, or copies of a shared one.
Value Roller::join(ArrayRef<Value> leaf, Operation *reader,
                   PatternRewriter &rewriter) const {
  rewriter.setInsertionPoint(reader);
  Location loc = reader->getLoc();
  Type type = widen(leaf.front().getType());
  std::string id = (getProcessId(reader) + ".in").str();
  if (!llvm::all_equal(leaf))
    return ZipOp::create(rewriter, loc, type, id, leaf);

  Value shared = leaf.front();
  Extent lanes = static_cast<int64_t>(numLanes);
  auto copies = ParallelMapOp::create(
      rewriter, loc, TypeRange(type), id, ArrayRef(lanes), shared,
      rewriter.getArrayAttr(rewriter.getAttr<WholeAccessAttr>()));
  Block *body = rewriter.createBlock(&copies.getRegion(), {},
                                     getSignalType(shared).getTokenType(), loc);
  YieldOp::create(rewriter, loc, body->getArguments());
  return copies.getResult(0);
}

void Roller::rewrite(PatternRewriter &rewriter) {
  // Feedback needs every wide process to exist before any is connected.
  for (Group &group : llvm::reverse(groups)) {
    createWide(group, rewriter);
    group.wide->setLoc(rewriter.getFusedLoc(llvm::map_to_vector(
        group.members, [](Operation *member) { return member->getLoc(); })));
    group.wide->setDiscardableAttrs(
        group.members.front()->getDiscardableAttrDictionary());
  }

  DenseMap<ArrayRef<Value>, Value> joined;
  for (const Bundle &leaf : leaves)
    joined[leaf] = nullptr;
  for (const Group &group : groups) {
    Operation *wide = group.wide;
    for (OpOperand &use : wide->getOpOperands()) {
      if (readsWhole(wide, use.getOperandNumber()))
        continue;
      Value input;
      auto leaf = joined.find(group.getInput(use.getOperandNumber()));
      if (leaf == joined.end()) {
        auto output = cast<OpResult>(use.get());
        input = groups[groupOf.at(output.getOwner())].wide->getResult(
            output.getResultNumber());
      } else {
        if (!leaf->second)
          leaf->second = join(leaf->first, wide, rewriter);
        input = leaf->second;
      }
      rewriter.modifyOpInPlace(wide, [&] { use.set(input); });
    }
  }

  for (const Group &group : groups) {
    Operation *wide = group.wide;
    rewriter.setInsertionPointAfter(wide);
    for (auto [index, output] : llvm::enumerate(wide->getResults())) {
      SmallVector<Type> types(
          numLanes, group.members.front()->getResult(index).getType());
      auto unzip = UnzipOp::create(rewriter, wide->getLoc(), types,
                                   (getProcessId(wide) + ".out").str(), output);
      for (auto [member, piece] : llvm::zip(group.members, unzip.getOutputs()))
        rewriter.replaceAllUsesWith(member->getResult(index), piece);
    }
    for (Operation *member : group.members)
      rewriter.eraseOp(member);
  }
}

LogicalResult forsyde::fuseLanes(ZipOp zip, PatternRewriter &rewriter) {
  llvm::MapVector<llvm::hash_code, Uses> sets;
  DenseSet<Value> seen;
  for (OpOperand &use : zip->getOpOperands())
    if (seen.insert(use.get()).second && isRollable(use.get().getDefiningOp()))
      sets[hashOutput(cast<OpResult>(use.get()))].push_back(&use);

  bool changed = false;
  SmallVector<std::pair<Uses, unsigned>> pending;
  for (Uses &uses : llvm::make_second_range(llvm::reverse(sets)))
    pending.emplace_back(std::move(uses), 0);
  while (!pending.empty()) {
    auto [uses, numDivisions] = pending.pop_back_val();
    if (uses.size() < 2)
      continue;
    Bundle root =
        llvm::map_to_vector(uses, [](OpOperand *use) { return use->get(); });
    Roller roller(root.size());
    if (failed(roller.match(root))) {
      if (numDivisions < kMaxDivisions)
        for (Uses &part : roller.divide(uses))
          pending.emplace_back(std::move(part), numDivisions + 1);
      continue;
    }
    for (Uses &inputs : roller.getUnzipInputs())
      pending.emplace_back(std::move(inputs), 0);
    rewriter.setInsertionPoint(uses.front()->getOwner());
    roller.rewrite(rewriter);
    changed = true;
  }
  return success(changed);
}
