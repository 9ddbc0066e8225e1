//===- FormKernels.cpp - Fusion by cost -----------------------------------===//
//
// Nodes are taken from the outputs back to the inputs, so that all the reads
// of a node are known when its turn comes. It is then either fused into the
// kernels that read it, or stored by a kernel of its own at an earlier level.
// Stored nodes with the same level and lanes share a kernel.
//
// What a node reads is found by building its code into a block that is thrown
// away. So the estimates see the very reads, and the very sharing between
// them, that the plan will have.
//
//===----------------------------------------------------------------------===//

#include "ItemBuilder.h"
#include "Nodes.h"
#include "Tuning.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::planner;
using plan::Schedule;

/// The work that may be repeated for each element that need not go through
/// memory, summed along a chain of fused nodes.
constexpr double kMaxWaste = 192;
/// The code that a kernel may hold more than once.
constexpr double kMaxRepeatedCode = 4096;
/// Work that is done sooner than its result could be moved.
constexpr double kCheapWork = 128;
/// Enough lanes to keep a GPU busy without help from the ticks.
constexpr int64_t kWideLanes = 8192;
/// These bound the recursion of ItemBuilder and the size of a kernel.
constexpr unsigned kMaxDepth = 128;
constexpr size_t kMaxRoots = 128;

std::optional<int64_t> Step::getLevelIn(const Scope *scope) const {
  const Step *step = this;
  while (step && step->parent != scope)
    step = step->parent;
  return step ? std::optional(step->level) : std::nullopt;
}

namespace {

/// The fused nodes between a kernel's root and a read.
struct Path {
  Node *reader = nullptr;
  unsigned depth = 0;
  double waste = 0;
};

/// Whether moving the node to the CPU would override the model.
bool wantsDevice(const Node &node) {
  return node.origin.isPlacedOn("gpu") || !Tuning(node.origin).empty();
}

/// A kernel while it grows.
struct Draft {
  Draft(Kernel &kernel, Location loc, ItemBuilder::Observer observer)
      : kernel(kernel),
        item(kernel, loc, block, /*interior=*/false, std::move(observer)) {}

  /// Whether the node's `block` and `memory` can take effect here. A team's
  /// were settled with its root.
  bool admits(const Node &node) const {
    Tuning wanted(node.origin);
    return !kernel.isDevice() ||
           (kernel.team.size > 1 ? tuning.covers(wanted)
                                 : tuning.agreesWith(wanted));
  }
  void noteOverrides(const Node &node) {
    tuning.add(Tuning(node.origin));
    staysOnDevice |= wantsDevice(node);
  }

  Kernel &kernel;
  Block block;
  ItemBuilder item;
  double repeatedCode = 0;
  /// It holds a node that is marked `split`.
  bool split = false;
  /// It holds a node that the model places or tunes on the GPU.
  bool staysOnDevice = false;
  Tuning tuning;
};

struct Read {
  Draft *draft;
  Signal *signal;
  Span span;
  double frequency;
  Path path;
};

/// How often an item would evaluate a node at each site.
using Sites = std::map<std::pair<Index, Index>, double>;
using SitesByDraft = llvm::MapVector<Draft *, Sites>;

class KernelFormer {
public:
  explicit KernelFormer(Graph &graph) : graph(graph) {}
  void place(Node &node, int64_t minLevel = 0);

private:
  bool tryToFuse(Node &node, ArrayRef<Read> reads);
  void fuse(Node &node, ArrayRef<Read> reads, const Path &via);
  void store(Node &node, MutableArrayRef<Read> reads, int64_t level);
  void saveLine(LineNode &line);
  CopyNode *getReplaceableCopy(const Node &node, const Read &read,
                               ArrayRef<Read> reads);
  int64_t precede(const Node &node, const Step &step, int64_t gap = 1);
  Draft &getDraft(const Node &node, Scope &scope, int64_t level);
  void addRoot(Node &node, Draft &draft);

  Graph &graph;
  std::deque<Draft> drafts;
  DenseMap<const Kernel *, Draft *> draftOf;
  /// The kernels that take more roots.
  std::map<std::tuple<Scope *, int64_t, int64_t, Schedule, bool, Signal *>,
           Draft *>
      openDrafts;
  DenseMap<Node *, std::vector<Read>> readsOf;
  /// How the code that is being built was reached.
  Path path;
  /// The first step so far that has effects.
  const Step *nextEffect = nullptr;
};

} // namespace

static bool isFedBack(const Node &node) {
  return llvm::any_of(node.outputs, [](Signal *out) { return out->fedBack; });
}

void KernelFormer::place(Node &node, int64_t minLevel) {
  std::vector<Read> reads = std::move(readsOf[&node]);
  if (auto *line = dyn_cast<LineNode>(&node))
    return saveLine(*line);

  if (node.lanes == 0 || (reads.empty() && !node.pinned && !isFedBack(node) &&
                          !isa<LoopNode>(node)))
    return;
  if (tryToFuse(node, reads))
    return;
  // The last level of a loop that can stop is for what prepares the next round.
  if (node.guarded && node.origin.scope->active)
    minLevel = std::max<int64_t>(minLevel, 1);
  store(node, reads, minLevel);
}

//===----------------------------------------------------------------------===//
// Fusing
//===----------------------------------------------------------------------===//

/// Why a node may not be fused; empty if it may.
using Objection = StringRef;

constexpr Objection kSplit = "the model is split into sections here";
constexpr Objection kOtherTarget = "its reader runs on the other target";
constexpr Objection kFewerThreads =
    "it would run on fewer threads in its reader";

/// The limits that hold whatever the gain.
static Objection checkRead(const Node &node, const Read &read) {
  const Kernel &kernel = read.draft->kernel;
  if (read.path.depth >= kMaxDepth)
    return "the kernel of its reader is long enough";
  if (!kernel.getLevelIn(node.origin.scope))
    return "its reader is outside its loop";
  if (!read.draft->admits(node))
    return "its reader's kernel has another block or memory";
  bool isSmall = read.signal->getBytes(read.span.count) <= kMaxPieceBytes;
  if (isa<ConcatNode>(node) && !(isSmall && read.span.offset.isConstant()))
    return "its reader takes it as one array";
  if (isa<WireNode>(node))
    return {};

  if (read.draft->split)
    return kSplit;
  if (!isSmall)
    return "each lane of its reader takes much of it";
  if (llvm::any_of(node.outputs, [&](Signal *output) {
        return output->getBytes(node.getPieceSize(*output)) > kMaxPieceBytes;
      }))
    return "a lane's result is too large to keep in a thread";
  if (isa<FeedbackNode>(node))
    return {};
  bool isCheap = node.cost.work <= kCheapWork;
  if (kernel.isDevice() != node.isDevice() &&
      (kernel.isDevice() || !isCheap || wantsDevice(node)))
    return kOtherTarget;
  bool losesThreads =
      kernel.schedule == Schedule::Serial ||
      (kernel.lanes * kernel.team.size < kWideLanes &&
       (kernel.schedule == Schedule::Lanes || kernel.lanes < node.lanes));
  return losesThreads && !isCheap ? kFewerThreads : Objection();
}

static SitesByDraft getSites(const Node &node, ArrayRef<Read> reads) {
  SitesByDraft sites;
  for (const Read &read : reads) {
    ItemBuilder &item = read.draft->item;
    int64_t pieceSize = node.getPieceSize(*read.signal);
    item.frequency = read.frequency;
    item.forEachPart(
        read.span, read.span.getPartSize(pieceSize), [&](const Index &at) {
          Index lane = item.divide(read.span.offset + at, pieceSize).quotient;
          double &frequency = sites[read.draft][{read.span.back, lane}];
          frequency = std::max(frequency, item.frequency);
        });
  }
  return sites;
}

/// Makes the one kernel that reads a cycle take its ticks in order.
static Objection adoptFeedback(Node &node, const SitesByDraft &sitesOf) {
  const auto &[draft, sites] = sitesOf.front();
  Kernel &kernel = draft->kernel;
  if (sitesOf.size() != 1 || kernel.parent != node.origin.scope ||
      kernel.lanes != node.lanes || kernel.schedule == Schedule::Serial ||
      kernel.team.size > 1 || sites.size() != 1 ||
      !sites.count({0, draft->item.lane}))
    return "its state is also read from other lanes, ticks or kernels";
  // Only a narrow cycle is worth taking its readers to the CPU for.
  if (kernel.isDevice() != node.isDevice() &&
      (node.isDevice() || node.lanes >= kMinDeviceLanes ||
       draft->staysOnDevice))
    return kOtherTarget;
  bool keepsThreads =
      kernel.isDevice() == node.isDevice() &&
      (kernel.schedule == Schedule::Lanes || kernel.lanes >= kWideLanes);
  if (!keepsThreads && draft->item.work > kCheapWork)
    return "its reader would have to take its ticks in order too";
  kernel.schedule = Schedule::Lanes;
  kernel.keepOnHost(node.whyHost);
  kernel.feedback.push_back(&node);
  return {};
}

/// Books the work and the code that fusing would repeat, if there is room.
static Objection bookRepeats(const Node &node, const SitesByDraft &sitesOf,
                             Path &via) {
  double evaluations = 0;
  auto getRepeatedCode = [&](const Sites &sites) {
    return double(sites.size() - 1) * node.cost.code;
  };
  for (const auto &[draft, sites] : sitesOf) {
    if (draft->repeatedCode + getRepeatedCode(sites) > kMaxRepeatedCode)
      return "its reader would hold too many copies of its code";
    auto items = double(draft->kernel.lanes);
    for (const Scope *loop = draft->kernel.parent; loop != node.origin.scope;
         loop = loop->parent)
      items *= double(loop->count);
    for (const auto &[site, frequency] : sites)
      evaluations += items * frequency;
  }
  via.waste +=
      std::max(evaluations / double(node.lanes) - 1, 0.0) * node.cost.work;
  if (via.waste > kMaxWaste)
    return "computing it again for each read would cost more than storing it";
  for (const auto &[draft, sites] : sitesOf)
    draft->repeatedCode += getRepeatedCode(sites);
  return {};
}

bool KernelFormer::tryToFuse(Node &node, ArrayRef<Read> reads) {
  // Writing to the copies' targets directly is never worse.
  if (reads.size() <= node.outputs.size() &&
      llvm::all_of(reads, [&](const Read &read) {
        return getReplaceableCopy(node, read, reads);
      }))
    return false;

  Objection &objection = node.whyStored;
  if (isFedBack(node))
    objection = "the next tick reads it";
  else if (node.split)
    objection = kSplit;
  else if (node.purity == Purity::Effects)
    objection = "it must run exactly once a lane and tick";
  else if (node.team.size > 1)
    objection = "a block of threads computes each tile of it together";
  else if (!node.fusible && !isa<WireNode, LoopNode>(node) &&
           !node.getOutput().home)
    objection = "its elements depend on each other";
  if (!node.fusible || !objection.empty())
    return false;

  Path via{&node};
  for (const Read &read : reads) {
    if (objection.empty())
      objection = checkRead(node, read);
    via.depth = std::max(via.depth, read.path.depth + 1);
    via.waste = std::max(via.waste, read.path.waste);
  }
  if (objection.empty() && !isa<WireNode>(node))
    objection = isa<FeedbackNode>(node)
                    ? adoptFeedback(node, getSites(node, reads))
                    : bookRepeats(node, getSites(node, reads), via);
  if (objection.empty())
    fuse(node, reads, via);
  return objection.empty();
}

/// Follows the reads into the node, to learn what it reads in turn.
void KernelFormer::fuse(Node &node, ArrayRef<Read> reads, const Path &via) {
  // Equal reads are built once, so the most frequent has to come first.
  std::multimap<double, const Read *, std::greater<>> sorted;
  for (const Read &read : reads)
    sorted.emplace(read.frequency, &read);
  path = via;
  for (auto [frequency, read] : sorted) {
    read->draft->noteOverrides(node);
    read->draft->item.frequency = frequency;
    read->draft->item.compute(*read->signal, read->span);
  }
}

//===----------------------------------------------------------------------===//
// Storing
//===----------------------------------------------------------------------===//

/// The copy that made `read`, if `node` could write to its target instead.
CopyNode *KernelFormer::getReplaceableCopy(const Node &node, const Read &read,
                                           ArrayRef<Read> reads) {
  auto *copy = dyn_cast_if_present<CopyNode>(read.path.reader);
  if (!copy || read.signal->home)
    return nullptr;
  const Scope *scope = node.origin.scope;
  if (copy->origin.scope != scope && (scope->kind != Scope::Kind::EachTick ||
                                      copy->origin.scope != scope->parent))
    return nullptr;
  if (copy->getOutput().home.buffer->overwritten &&
      (read.signal->fedBack || llvm::any_of(reads, [&](const Read &other) {
         return &other != &read && other.signal == read.signal;
       })))
    return nullptr;
  return copy;
}

/// The level at which `node` runs `gap` levels before `step`.
int64_t KernelFormer::precede(const Node &node, const Step &step, int64_t gap) {
  Scope &scope = *node.origin.scope;
  if (std::optional<int64_t> level = step.getLevelIn(&scope))
    return *level + gap;
  // The step is outside, so it is the node's whole scope that comes first.
  if (std::optional<int64_t> level = step.getLevelIn(scope.parent))
    scope.level = std::max(scope.level, *level + gap);
  return 0;
}

void KernelFormer::store(Node &node, MutableArrayRef<Read> reads,
                         int64_t level) {
  for (const Read &read : reads) {
    CopyNode *copy = getReplaceableCopy(node, read, reads);
    if (copy) {
      read.signal->home = copy->getOutput().home;
      llvm::erase(read.draft->kernel.roots, copy);
    }
    level = std::max(level, precede(node, read.draft->kernel, copy ? 0 : 1));
  }
  bool hasEffects = node.purity == Purity::Effects;
  if (hasEffects && nextEffect && nextEffect->getLevelIn(node.origin.scope))
    level = std::max(level, precede(node, *nextEffect));
  if (auto *loop = dyn_cast<LoopNode>(&node)) {
    loop->body.level = level;
    if (hasEffects)
      nextEffect = &loop->body;
    return;
  }

  DenseSet<Signal *> needed;
  for (const Read &read : reads)
    needed.insert(read.signal);
  for (Signal *output : node.outputs)
    if (!output->home &&
        (needed.contains(output) || output->fedBack || !node.fusible ||
         output->getBytes(node.getPieceSize(*output)) > kMaxPieceBytes)) {
      output->home.buffer = &graph.addBuffer(
          node.origin, plan::BufferKind::Scratch, output->type);
      output->home.buffer->name += "_out";
    }

  // Each part of a zip goes to its place by itself.
  if (auto *concat = dyn_cast<ConcatNode>(&node)) {
    Home home = node.getOutput().home;
    for (auto [offset, part] : llvm::reverse(concat->parts)) {
      Node &copy = graph.create<CopyNode>(
          node.origin, *part, Home{home.buffer, home.offset + offset});
      copy.pinned = true;
      if (node.origin.scope != &graph.program)
        copy.whyHost = node.whyHost;
      place(copy, level);
    }
    return;
  }
  Draft &draft = getDraft(node, *node.origin.scope, level);
  addRoot(node, draft);
  if (hasEffects)
    nextEffect = &draft.kernel;
}

/// A line's state is saved by a kernel that reads it, if the lanes agree.
void KernelFormer::saveLine(LineNode &line) {
  if (!line.reader)
    return;
  const Signal &source = *line.source;
  Draft *draft = draftOf.at(line.reader);
  line.lanes = line.reader->lanes;
  if (line.origin.scope != &graph.program ||
      line.reader->parent != &graph.program || line.reader->team.size > 1 ||
      !draft->admits(line) ||
      source.getSize() / source.getGrain() % line.lanes != 0 ||
      source.getBytes(line.getPieceSize(source)) > kMaxPieceBytes) {
    line.lanes = source.getSize() / source.getGrain();
    line.whyHost = line.reader->whyHost;
    draft = &getDraft(line, graph.program, 0);
  }
  addRoot(line, *draft);
}

Draft &KernelFormer::getDraft(const Node &node, Scope &scope, int64_t level) {
  Schedule schedule = Schedule::Parallel;
  if (node.purity == Purity::Effects)
    schedule = Schedule::Serial;
  else if (isa<FeedbackNode>(node))
    schedule = Schedule::Lanes;
  Signal *guard = node.guarded ? scope.guard : nullptr;

  Draft *&open =
      openDrafts[{&scope, level, node.lanes, schedule, node.isDevice(), guard}];
  // A kernel that took a cycle no longer is what its key says.
  bool isAlone = node.split || node.team.size > 1;
  if (open && !isAlone && open->kernel.schedule == schedule &&
      open->kernel.isDevice() == node.isDevice() && open->admits(node) &&
      open->kernel.roots.size() < kMaxRoots)
    return *open;

  Kernel &kernel = graph.kernels.emplace_back(Kernel{{&scope, level},
                                                     {node.whyHost},
                                                     node.lanes,
                                                     schedule,
                                                     guard,
                                                     {},
                                                     {},
                                                     node.team});
  auto observe = [this, &kernel](Signal &signal, const Span &span) {
    Draft *draft = draftOf.at(&kernel);
    if (signal.producer)
      readsOf[signal.producer].push_back(
          {draft, &signal, span, draft->item.frequency, path});
  };
  Draft &draft = drafts.emplace_back(kernel, node.origin.loc, observe);
  draftOf[&kernel] = &draft;
  draft.split = node.split;
  if (!isAlone)
    open = &draft;
  path = {};
  if (guard)
    draft.item.read(*guard, {0, 0, 1});
  return draft;
}

void KernelFormer::addRoot(Node &node, Draft &draft) {
  draft.kernel.roots.push_back(&node);
  draft.noteOverrides(node);
  path = {&node};
  draft.item.frequency = 1;
  draft.item.evaluate(node, {0, draft.item.lane});
}

void planner::formKernels(Graph &graph) {
  KernelFormer former(graph);
  for (Node *node : llvm::reverse(graph.order))
    former.place(*node);
}
