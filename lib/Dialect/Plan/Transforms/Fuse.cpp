//===- Fuse.cpp - Which signals are stored, and by which kernels ----------===//
//
// Stages are taken from the outputs back to the inputs, so that all the reads
// of a stage are known when its turn comes. It is then either fused into the
// kernels that read it, or stored by a kernel of its own at an earlier level.
// Stored stages with the same level and lanes share a kernel.
//
//   a = f(x)                                  level 1:  a[i] = f(x[i])
//   b = g(a)            if f is expensive     level 0:  y[i] = h(g(a[i-1]),
//   y = h(window(b))    and g is cheap                    g(a[i]), g(a[i+1]))
//
// What a stage reads is found by building its code into a kernel that is thrown
// away. So the estimates see the very reads, and the very sharing between them,
// that the real kernel will have.
//
//===----------------------------------------------------------------------===//

#include "Cuts.h"
#include "Items/ItemBuilder.h"
#include "Slabs/Anticipate.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Runtime/Machine.h"
#include <cmath>
#include <deque>
#include <map>

namespace forsyde::plan {
#define GEN_PASS_DEF_FUSE
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// These bound the recursion of ItemBuilder and the size of a kernel.
constexpr unsigned kMaxDepth = 128;
constexpr size_t kMaxRoots = 128;

/// Whether moving the stage to the CPU would override the model.
static bool wantsDevice(Operation *stage) {
  return isPlacedOn(stage, "gpu") || !Tuning(stage).empty();
}

namespace {

/// A kernel, a loop or a cycle in its *scope*, which is the op that holds it.
struct Step {
  Operation *scope = nullptr;
  /// Counts down to 0 at the scope's end, after which rings are saved. Steps
  /// of a level are independent.
  int64_t level = 0;
};

/// The fused stages between a kernel's root and a read.
struct Path {
  Operation *reader = nullptr;
  unsigned depth = 0;
  double waste = 0;
};

/// A kernel while it grows.
struct Draft : Step {
  explicit Draft(Step step) : Step(step) {}
  /// Whether the stage's `block` and `memory` can take effect here. A tiled
  /// fold's were settled with it.
  bool admits(Operation *stage) const {
    return !isDevice || (workgroup ? tuning.covers(Tuning(stage))
                                   : tuning.agreesWith(Tuning(stage)));
  }
  void noteOverrides(Operation *stage) {
    tuning.add(Tuning(stage));
    staysOnDevice |= wantsDevice(stage);
  }

  Extent lanes = 1;
  int64_t workgroup = 0;
  Schedule schedule = Schedule::Parallel;
  /// That of all its feedback.
  std::optional<Segmenting> segmenting;
  bool isDevice = false;
  StringAttr whyHost;
  /// The stages that it runs for all lanes, last first.
  SmallVector<Operation *> roots;
  std::optional<ItemBuilder> item;
  double repeatedCode = 0;
  /// It holds a stage that is marked `split`.
  bool split = false;
  /// It holds a stage that the model places or tunes on the GPU.
  bool staysOnDevice = false;
  Tuning tuning;
};

struct Read {
  Draft *draft;
  Value signal;
  Span span;
  double frequency;
  Path path;
};

/// How often an item of each kernel would evaluate a stage, by the ticks before
/// its own and by the lane.
using Evaluations =
    llvm::MapVector<Draft *, llvm::MapVector<std::pair<Index, Index>, double>>;

/// Why a stage may not be fused; empty if it may.
using Objection = StringRef;

class Fuser {
public:
  Fuser(ProgramOp program, Symbols &symbols, const CostModel &costs,
        const FuseOptions &options)
      : program(program), symbols(symbols), costs(costs), options(options) {}
  /// Returns whether any kernel runs on the GPU.
  bool run();

  unsigned numFused = 0, numStored = 0, numCopiesDropped = 0;

private:
  void placeAll(Operation *scope);
  void demand(ValueRange signals, int64_t level);
  void place(Stage stage);
  int64_t getFirstLevel(Operation *op, ArrayRef<Read> reads);
  std::optional<int64_t> getLevelIn(Step step, Operation *scope);

  Objection checkRead(Stage stage, const Read &read);
  Objection adoptFeedback(Stage stage, const Evaluations &evaluations);
  bool cutsBest(MapOp map, const Evaluations &evaluations, double repeats,
                double waste);
  Objection bookRepeats(Stage stage, const Evaluations &evaluations,
                        bool isReadByNests, Path &via);
  bool tryToFuse(Stage stage, ArrayRef<Read> reads);

  void store(Stage stage, ArrayRef<Read> reads);
  void saveLine(DelayLineOp line, ArrayRef<Read> reads);
  Draft &getDraft(Stage stage, Step step, StringAttr whyHost);
  void addRoot(Stage stage, Draft &draft);
  void numberSteps();

  ProgramOp program;
  Symbols &symbols;
  const CostModel &costs;
  const FuseOptions &options;
  std::deque<Draft> drafts;
  /// The kernels that take more roots.
  std::map<std::tuple<Operation *, int64_t, const void *, Schedule,
                      std::optional<Segmenting>, bool, void *>,
           Draft *>
      openDrafts;
  /// The level of each loop and cycle.
  llvm::MapVector<Operation *, int64_t> levels;
  DenseMap<Operation *, std::vector<Read>> readsOf;
  /// The stages that fill a destination, and the last level at which they may.
  DenseMap<Operation *, int64_t> demands;
  /// How the code that is being built was reached.
  Path path;
  /// The first step so far that has effects.
  std::optional<Step> nextEffect;
  /// The level of the last ring that was saved.
  int64_t ringLevel = 0;
  SmallVector<Operation *> dropped;
};

} // namespace

//===----------------------------------------------------------------------===//
// The order of steps
//===----------------------------------------------------------------------===//

/// The level of the step of `scope` that is or holds `step`.
std::optional<int64_t> Fuser::getLevelIn(Step step, Operation *scope) {
  while (step.scope != scope && step.scope != program)
    step = {step.scope->getParentOp(), levels[step.scope]};
  return step.scope == scope ? std::optional(step.level) : std::nullopt;
}

/// The copy that made `read`, if its input could go to its destination instead.
static ExtractOp getNeedlessCopy(const Read &read, ArrayRef<Read> reads) {
  auto copy = dyn_cast_if_present<ExtractOp>(read.path.reader);
  auto stage = read.signal.getDefiningOp<Stage>();
  OpOperand *destination = copy ? getDestination(copy) : nullptr;
  if (!destination || !stage || !copy.isCopy() || getDestination(read.signal))
    return {};
  Operation *scope = stage->getParentOp();
  if (copy->getParentOp() != scope &&
      (!isa<CycleOp>(scope) || copy->getParentOp() != scope->getParentOp()))
    return {};
  // A loop or a scatter overwrites its input, so nothing else may read that.
  while (destination && isa<ConcatOp>(destination->getOwner()))
    destination = getDestination(destination->getOwner()->getResult(0));
  if (!destination || isa<SinkOp, plan::YieldOp>(destination->getOwner()))
    return copy;
  bool isShared = llvm::any_of(reads, [&](const Read &other) {
    return &other != &read && other.signal == read.signal;
  });
  return isShared || isFedBack(read.signal) ? ExtractOp() : copy;
}

/// The last level at which `op` still runs before all that has to follow it.
/// Drops the copies that it makes needless.
int64_t Fuser::getFirstLevel(Operation *op, ArrayRef<Read> reads) {
  Operation *scope = op->getParentOp();
  int64_t level = demands.lookup(op);
  auto precede = [&](Step step, int64_t gap) {
    if (std::optional<int64_t> later = getLevelIn(step, scope))
      level = std::max(level, *later + gap);
    // For a step outside the scope, the whole scope has to come first.
    else if ((later = getLevelIn(step, scope->getParentOp())))
      levels[scope] = std::max(levels[scope], *later + gap);
  };
  for (const Read &read : reads) {
    ExtractOp copy = getNeedlessCopy(read, reads);
    precede(*read.draft, copy ? 0 : 1);
    if (!copy)
      continue;
    llvm::erase(read.draft->roots, copy);
    copy.replaceAllUsesWith(copy.getInput());
    dropped.push_back(copy);
  }
  if (hasEffects(op) && nextEffect && getLevelIn(*nextEffect, scope))
    precede(*nextEffect, 1);
  return level;
}

void Fuser::demand(ValueRange signals, int64_t level) {
  for (Value signal : signals)
    demands[signal.getDefiningOp()] = level;
}

void Fuser::placeAll(Operation *scope) {
  // Storing a zip puts copies before it, which this loop reaches in turn.
  Block &block = scope->getRegion(0).front();
  for (Operation *op : llvm::make_pointer_range(llvm::reverse(block))) {
    if (auto stage = dyn_cast<Stage>(op)) {
      place(stage);
    } else if (auto loop = dyn_cast<LoopOp>(op)) {
      int64_t level = getFirstLevel(loop, std::exchange(readsOf[loop], {}));
      levels[loop] = level;
      demand(loop.getBody()->getTerminator()->getOperands(), 0);
      demand(loop.getInits(), level + 1);
      placeAll(loop);
      if (hasEffects(loop))
        nextEffect = {scope, level};
    } else if (isa<CycleOp>(op)) {
      // The last level is for saving the state.
      levels[op] = 1;
      placeAll(op);
    } else if (isa<SinkOp>(op)) {
      demand(op->getOperands(), 0);
    }
  }
}

void Fuser::place(Stage stage) {
  std::vector<Read> reads = std::exchange(readsOf[stage], {});
  if (auto line = dyn_cast<DelayLineOp>(*stage))
    return saveLine(line, reads);
  // State advances even if nothing reads it, so that it is the same on all
  // targets.
  bool mustRun = demands.contains(stage) || hasEffects(stage) ||
                 isa<FeedbackOp>(stage) ||
                 llvm::any_of(stage->getResults(), isFedBack);
  if (stage.getNumLanes() == 0 || (reads.empty() && !mustRun))
    return;
  if (tryToFuse(stage, reads))
    ++numFused;
  else
    store(stage, reads);
}

void Fuser::numberSteps() {
  // Steps of one level keep the order of their stages, with kernels first.
  std::multimap<int64_t, llvm::PointerUnion<Draft *, Operation *>,
                std::greater<>>
      steps;
  for (Draft &draft : llvm::reverse(drafts))
    if (!draft.roots.empty())
      steps.emplace(draft.level, &draft);
  for (auto [op, level] : llvm::reverse(levels))
    steps.emplace(level, op);
  for (auto [number, step] : llvm::enumerate(llvm::make_second_range(steps))) {
    auto *draft = dyn_cast<Draft *>(step);
    auto attribute = StepAttr::get(program.getContext(), int64_t(number),
                                   draft ? draft->schedule : Schedule::Serial,
                                   draft ? draft->lanes : Extent(1),
                                   draft ? draft->whyHost : StringAttr());
    auto *loop = dyn_cast<Operation *>(step);
    for (Operation *op : draft ? ArrayRef(draft->roots) : ArrayRef(loop))
      op->setAttr(kStepAttrName, attribute);
  }
}

bool Fuser::run() {
  placeAll(program);
  numberSteps();
  numCopiesDropped = dropped.size();
  for (Operation *copy : dropped)
    copy->erase();
  return llvm::any_of(drafts, [](const Draft &draft) {
    return draft.isDevice && !draft.roots.empty();
  });
}

//===----------------------------------------------------------------------===//
// Fusing
//===----------------------------------------------------------------------===//

constexpr Objection kSplit = "the model is split into sections here";
constexpr Objection kOtherTarget = "its reader runs on the other target";
constexpr Objection kMayFault =
    "a guessed state might make a function of the joint kernel fault";
constexpr Objection kRepeats =
    "computing it again for each read would cost more than storing it";

/// Why a stage is stored whoever reads it; empty if there is nothing to tell.
static Objection getOwnObjection(Stage stage) {
  auto map = dyn_cast<MapOp>(*stage);
  if (llvm::any_of(stage->getResults(), isFedBack))
    return "the next tick reads it";
  if (map && map.getEndsIteration())
    return "the next iteration reads it";
  if (isSplit(stage))
    return kSplit;
  if (hasEffects(stage))
    return "it must run exactly once a lane and tick";
  if (getWorkgroup(stage) != 0)
    return "a workgroup computes each tile of it together";
  if (isa<ReduceOp>(stage) && !isFusible(stage))
    return "its rows have a dynamic length";
  if (auto merge = dyn_cast<MergeOp>(*stage); merge && !merge.getBase())
    return "it would run on fewer threads in its reader";
  return isa<ScanOp, ScatterOp>(stage) ? "its elements depend on each other"
                                       : Objection();
}

/// The limits that hold whatever the gain.
Objection Fuser::checkRead(Stage stage, const Read &read) {
  const Draft &draft = *read.draft;
  if (read.path.depth >= kMaxDepth)
    return "the kernel of its reader is long enough";
  if (!getLevelIn(draft, stage->getParentOp()))
    return "its reader is outside its loop";
  if (!draft.admits(stage))
    return "its reader's kernel has another block or memory";
  bool isSmall = isSmallPiece(getBytes(read.signal, read.span.count));
  if (isa<ConcatOp>(stage) &&
      !(isSmall && read.span.first.getNumber().isConstant()))
    return "its reader takes it as one array";
  if (isWire(stage))
    return {};

  if (draft.split)
    return kSplit;
  if (!isSmall)
    return "each lane of its reader takes much of it";
  if (!llvm::all_of(stage->getResults(), fitsThread))
    return "a lane's result is too large to keep in a thread";
  if (isa<FeedbackOp>(stage))
    return {};
  if (draft.segmenting == Segmenting::Guess && !costs.isTotal(stage))
    return kMayFault;
  Span own = {};
  if (hasNest(stage) && draft.lanes == stage.getNumLanes())
    own = Span::getPiece(read.signal, {0, draft.item->lane});
  if (hasNest(stage) &&
      (draft.schedule != Schedule::Parallel || draft.workgroup ||
       own.count == 0 || read.span.back != 0 || read.span.count != own.count ||
       read.span.first.getNumber() != own.first.getNumber()))
    return "its loops are tiled, which needs a kernel with its own lanes";
  bool isCheap = costs.get(stage).work <= double(options.cheapWork);
  if (draft.isDevice != isOnDevice(stage) &&
      (draft.isDevice || !isCheap || wantsDevice(stage)))
    return kOtherTarget;
  bool losesThreads =
      draft.schedule == Schedule::Serial ||
      (draft.lanes.getUsual() * std::max<int64_t>(draft.workgroup, 1) <
           options.wideLanes &&
       (draft.schedule == Schedule::Lanes ||
        draft.lanes.getUsual() < stage.getNumLanes().getUsual()));
  // A thread that takes its ticks in order would compute several lanes in each.
  if (draft.schedule == Schedule::Lanes)
    isCheap &= costs.get(stage).work * double(stage.getNumLanes().getUsual()) <=
               double(options.cheapWork) * double(draft.lanes.getUsual());
  return losesThreads && !isCheap
             ? "it would run on fewer threads in its reader"
             : Objection();
}

static Evaluations getEvaluations(Stage stage, ArrayRef<Read> reads) {
  Evaluations all;
  for (const Read &read : reads) {
    ItemBuilder &item = *read.draft->item;
    auto &sites = all[read.draft];
    auto add = [&](const Index &, const Point &lane, const Index &, int64_t) {
      double &frequency = sites[{read.span.back, lane.getNumber()}];
      frequency = std::max(frequency, item.frequency);
    };
    item.frequency = read.frequency;
    item.forEachPart(read.span, getSize(read.signal) / stage.getNumLanes(),
                     add);
  }
  return all;
}

/// Whether just one kernel would evaluate the stage, for each item's own lane
/// and tick, and could do so with its ticks in order.
static bool isOwnLane(Stage stage, const Evaluations &evaluations) {
  const auto &[draft, sites] = evaluations.front();
  return evaluations.size() == 1 && draft->scope == stage->getParentOp() &&
         draft->lanes == stage.getNumLanes() &&
         draft->schedule != Schedule::Serial && !draft->workgroup &&
         sites.size() == 1 &&
         sites.contains({0, draft->item->lane.getNumber()});
}

/// Makes the one kernel that reads a feedback take its ticks in order.
Objection Fuser::adoptFeedback(Stage stage, const Evaluations &evaluations) {
  Draft *draft = evaluations.front().first;
  ItemBuilder &item = *draft->item;
  if (llvm::any_of(item.stages, hasNest))
    return "its reader's loops are tiled over several items";
  if (!isOwnLane(stage, evaluations))
    return "its state is also read from other lanes, ticks or kernels";
  std::optional<Segmenting> segmenting =
      cast<FeedbackOp>(*stage).getSegmenting();
  if (draft->schedule == Schedule::Lanes &&
      (segmenting != draft->segmenting || segmenting == Segmenting::Scan))
    return "its reader's feedback gets through time in another way";
  if (segmenting == Segmenting::Guess &&
      !llvm::all_of(item.stages,
                    [&](Operation *reader) { return costs.isTotal(reader); }))
    return kMayFault;
  // Only a narrow cycle is worth taking its readers to the CPU for.
  bool moves = draft->isDevice != isOnDevice(stage);
  if (moves &&
      (isOnDevice(stage) || draft->lanes.getUsual() >= options.minLanes ||
       draft->staysOnDevice))
    return kOtherTarget;
  bool keepsThreads = !moves && (draft->schedule == Schedule::Lanes ||
                                 draft->lanes.getUsual() >= options.wideLanes);
  if (!keepsThreads &&
      costs.getWork(item.root.getMainBlock()) > double(options.cheapWork))
    return "its reader would have to take its ticks in order too";
  draft->schedule = Schedule::Lanes;
  draft->segmenting = segmenting;
  if (moves) {
    draft->isDevice = false;
    draft->whyHost = getWhyHost(stage);
  }
  draft->roots.push_back(stage);
  return {};
}

/// Whether storing the map spares an earlier store of more bytes. Fused, it and
/// all before it would be computed `repeats` more times, on top of `waste`.
bool Fuser::cutsBest(MapOp map, const Evaluations &evaluations, double repeats,
                     double waste) {
  if (isOwnLane(map, evaluations))
    return false;
  return isNarrowestCut(map, costs, [&](Stage stage, double work) {
    if (!getOwnObjection(stage).empty() ||
        isOnDevice(stage) != isOnDevice(map) ||
        !llvm::all_of(stage->getResults(), fitsThread))
      return Fate::Stored;
    if (!isa<FeedbackOp>(stage))
      return waste + (repeats * work) > double(options.maxWaste) ? Fate::Cut
                                                                 : Fate::Fused;
    bool isAdopted = stage.getNumLanes().getUsual() >= options.wideLanes ||
                     work + costs.get(map).work <= double(options.cheapWork);
    return isAdopted ? Fate::Cut : Fate::Stored;
  });
}

/// Books the work and the code that fusing would repeat, if there is room.
Objection Fuser::bookRepeats(Stage stage, const Evaluations &evaluations,
                             bool isReadByNests, Path &via) {
  Cost cost = costs.get(stage);
  auto lanes = double(stage.getNumLanes().getUsual());
  double total = 0;
  for (const auto &[draft, sites] : evaluations) {
    if (draft->repeatedCode + (double(sites.size() - 1) * cost.code) >
        double(options.maxRepeatedCode))
      return "its reader would hold too many copies of its code";
    auto items = double(draft->lanes.getUsual());
    for (Operation *scope = draft->scope; scope != stage->getParentOp();
         scope = scope->getParentOp())
      if (auto loop = dyn_cast<LoopOp>(scope))
        items *= double(loop.getCount().getUsual());
    for (auto &[site, frequency] : sites)
      total += items * frequency;
  }
  // A tile gathers the operands of a nest in whatever order suits the memory.
  if (auto map = dyn_cast<MapOp>(*stage);
      map && llvm::hasSingleElement(map.getOps()) && isReadByNests)
    cost.work = 0;
  double repeats = std::max((total / lanes) - 1, 0.0);
  // The limit is meant for windows of 3 by 3. In a GPU's groups of 4 by 4
  // items, larger ones repeat less than their points suggest.
  auto getSharedRepeats = [](double points) {
    return (std::pow(std::sqrt(points) + 3, 2) / 16) - 1;
  };
  if (repeats > 8 && repeats < double(kMaxUnrolledPoints) && isOnDevice(stage))
    repeats = 8 * getSharedRepeats(repeats + 1) / getSharedRepeats(9);
  // In each round, storing a single lane costs a GPU a launch, and not just a
  // trip through memory.
  if (lanes == 1 && isOnDevice(stage) && stage->getParentOp() != program &&
      cost.work <= double(options.cheapWork))
    repeats *= double(options.maxWaste) /
               (forsydeGpu.launchTime * forsydeGpu.workRate);
  via.waste += repeats * cost.work;
  // A GPU's thread shares a window's values among its items. A CPU's keeps them
  // in its cache instead, by computing them for a tile.
  const Draft &reader = *evaluations.front().first;
  bool isForTile =
      !reader.isDevice && !isReadByNests && evaluations.size() == 1 &&
      reader.schedule == Schedule::Parallel && !reader.workgroup &&
      reader.scope == stage->getParentOp() &&
      reader.lanes == stage.getNumLanes() && !isa<CoordinatesOp>(stage) &&
      total >= double(options.minTileReads) * lanes;
  if (isForTile || via.waste > double(options.maxWaste))
    return kRepeats;
  if (auto map = dyn_cast<MapOp>(*stage);
      map && cutsBest(map, evaluations, repeats, via.waste))
    return "otherwise an earlier signal of more bytes would be stored";
  for (const auto &[draft, sites] : evaluations)
    draft->repeatedCode += double(sites.size() - 1) * cost.code;
  return {};
}

bool Fuser::tryToFuse(Stage stage, ArrayRef<Read> reads) {
  // Writing to the copies' destinations directly is never worse.
  if (llvm::any_of(stage->getResults(), getDestination) ||
      (reads.size() <= stage->getNumResults() &&
       llvm::all_of(reads, [&](const Read &read) {
         return getNeedlessCopy(read, reads);
       })))
    return false;

  Objection objection = getOwnObjection(stage);
  if (objection.empty() && isForSlab(stage, costs))
    objection = "it is computed once for a fold and its other readers";
  Path via{stage};
  for (const Read &read : reads) {
    if (objection.empty())
      objection = checkRead(stage, read);
    via.depth = std::max(via.depth, read.path.depth + 1);
    via.waste = std::max(via.waste, read.path.waste);
  }
  bool isReadByNests = llvm::all_of(reads, [](const Read &read) {
    return hasNest(read.path.reader) && read.span.count == 1;
  });
  if (objection.empty() && !isWire(stage))
    objection = isa<FeedbackOp>(stage)
                    ? adoptFeedback(stage, getEvaluations(stage, reads))
                    : bookRepeats(stage, getEvaluations(stage, reads),
                                  isReadByNests, via);
  if (!objection.empty()) {
    stage->setAttr(kWhyStoredAttrName,
                   StringAttr::get(stage.getContext(), objection));
    return false;
  }

  // The reads are followed into the stage, to learn what it reads in turn.
  // Equal ones are built once, so the most frequent has to come first.
  std::multimap<double, const Read *, std::greater<>> sorted;
  for (const Read &read : reads)
    sorted.emplace(read.frequency, &read);
  path = via;
  for (auto [frequency, read] : sorted) {
    read->draft->noteOverrides(stage);
    read->draft->item->frequency = frequency;
    read->draft->item->compute(read->signal, read->span);
  }
  return true;
}

//===----------------------------------------------------------------------===//
// Storing
//===----------------------------------------------------------------------===//

void Fuser::store(Stage stage, ArrayRef<Read> reads) {
  ++numStored;
  Step step{stage->getParentOp(), getFirstLevel(stage, reads)};
  auto needed = llvm::map_range(reads, std::mem_fn(&Read::signal));
  SmallVector<int64_t> stored;
  for (OpResult result : stage->getResults())
    if (llvm::is_contained(needed, result) || getDestination(result) ||
        isFedBack(result) || !isFusible(stage) || !fitsThread(result))
      stored.push_back(result.getResultNumber());
  stage->setAttr(kStoredAttrName,
                 DenseI64ArrayAttr::get(stage.getContext(), stored));
  if (!isa<ConcatOp>(stage)) {
    addRoot(stage, getDraft(stage, step, getWhyHost(stage)));
    if (hasEffects(stage))
      nextEffect = step;
    return;
  }

  // Each part of a zip is copied to its place by itself. Outside loops and
  // cycles, the copy runs on the same target as the part's producer.
  OpBuilder b(stage);
  for (OpOperand &part : stage->getOpOperands()) {
    Operation *producer = lookThroughCycle(part.get()).getDefiningOp();
    auto copy = ExtractOp::create(b, stage.getLoc(), stage.getId(), part.get());
    inheritPlacement(copy, stage);
    if (step.scope == program &&
        !(producer && producer->hasAttr(kHostAttrName)))
      copy->removeAttr(kHostAttrName);
    part.set(copy);
    demands[copy] = step.level;
  }
}

/// A line's state is saved by a kernel that reads it, if the lanes agree.
void Fuser::saveLine(DelayLineOp line, ArrayRef<Read> reads) {
  Draft *reader = reads.empty() ? nullptr : reads.back().draft;
  StringAttr whyHost = reader ? reader->whyHost : getWhyHost(line);
  // A ring is overwritten after all that reads it, which may be a later ring.
  if (line.getClock())
    return addRoot(line, getDraft(line, {program, --ringLevel}, whyHost));
  bool fits = reader && reader->level >= 0 && line->getParentOp() == program &&
              reader->scope == program && !reader->workgroup &&
              reader->admits(line) &&
              line.getNumLanes().isMultipleOf(reader->lanes) &&
              isSmallPiece(getBytes(line, getSize(line) / reader->lanes));
  addRoot(line, fits ? *reader : getDraft(line, {program, 0}, whyHost));
}

Draft &Fuser::getDraft(Stage stage, Step step, StringAttr whyHost) {
  bool isDevice = program.getTarget() == Target::GPU && !whyHost;
  Schedule schedule = hasEffects(stage)        ? Schedule::Serial
                      : isa<FeedbackOp>(stage) ? Schedule::Lanes
                                               : Schedule::Parallel;
  Value guard = getKernelGuard(stage);
  auto feedback = dyn_cast<FeedbackOp>(*stage);
  std::optional<Segmenting> segmenting =
      feedback ? feedback.getSegmenting() : std::nullopt;
  Draft *&open =
      openDrafts[{step.scope, step.level,
                  getExtentAttr(stage.getContext(), stage.getNumLanes())
                      .getAsOpaquePointer(),
                  schedule, segmenting, isDevice, guard.getAsOpaquePointer()}];
  bool isAlone = isSplit(stage) || getWorkgroup(stage) != 0 ||
                 segmenting == Segmenting::Scan;
  // A kernel that adopted a feedback may differ from its key.
  if (open && !isAlone && open->schedule == schedule &&
      open->isDevice == isDevice && open->admits(stage) &&
      open->roots.size() < kMaxRoots)
    return *open;

  Draft &draft = drafts.emplace_back(step);
  draft.lanes = stage.getNumLanes();
  draft.workgroup = getWorkgroup(stage);
  draft.schedule = schedule;
  draft.segmenting = segmenting;
  draft.isDevice = isDevice;
  draft.whyHost = whyHost;
  draft.split = isSplit(stage);
  auto noteRead = [this, &draft](Value signal, const Span &span) {
    if (Operation *producer = signal.getDefiningOp())
      readsOf[producer].push_back(
          {&draft, signal, span, draft.item->frequency, path});
  };
  draft.item.emplace(stage.getLoc(), draft.lanes, symbols, costs, noteRead);
  if (!isAlone)
    open = &draft;
  return draft;
}

void Fuser::addRoot(Stage stage, Draft &draft) {
  draft.roots.push_back(stage);
  draft.noteOverrides(stage);
  path = {stage};
  draft.item->frequency = 1;
  draft.item->run(stage);
}

namespace {
struct Fuse : plan::impl::FuseBase<Fuse> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    Symbols symbols(module);
    CostModel costs(module);
    FuseOptions options = {maxWaste,  maxRepeatedCode, minTileReads,
                           cheapWork, wideLanes,       minLanes};
    for (Target target : {Target::GPU, Target::CPU}) {
      ProgramOp program = getProgram(module, target);
      if (!program)
        continue;
      Fuser fuser(program, symbols, costs, options);
      bool usesDevice = fuser.run();
      numFused += fuser.numFused;
      numStored += fuser.numStored;
      numCopiesDropped += fuser.numCopiesDropped;

      // A program that leaves the GPU idle replaces the CPU's, to say why.
      if (target == Target::GPU && !usesDevice) {
        if (ProgramOp cpu = getProgram(module, Target::CPU))
          cpu.erase();
        return program.setTarget(Target::CPU);
      }
    }
  }
};
} // namespace
