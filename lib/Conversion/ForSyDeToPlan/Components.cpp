//===- Components.cpp - The cycles of a network ---------------------------===//

#include "Components.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "llvm/ADT/SCCIterator.h"
#include <deque>

using namespace mlir;
using namespace forsyde;
using plan::Tuning;

namespace {
struct Vertex {
  Operation *process = nullptr;
  SmallVector<Vertex *> needs;
  /// Its place in the order of one tick.
  size_t rank = 0;
};
} // namespace

template <>
struct llvm::GraphTraits<Vertex *> {
  using NodeRef = Vertex *;
  using ChildIteratorType = Vertex **;
  static NodeRef getEntryNode(Vertex *root) { return root; }
  // NOLINTBEGIN(readability-identifier-naming)
  static ChildIteratorType child_begin(NodeRef v) { return v->needs.begin(); }
  static ChildIteratorType child_end(NodeRef v) { return v->needs.end(); }
  // NOLINTEND(readability-identifier-naming)
};

std::vector<Component> forsyde::findComponents(Block &body) {
  std::deque<Vertex> vertices;
  DenseMap<Operation *, Vertex *> vertexOf;
  Vertex root;
  for (Operation &process : body.without_terminator()) {
    root.needs.push_back(&vertices.emplace_back(Vertex{&process, {}}));
    vertexOf[&process] = root.needs.back();
  }
  auto addEdges = [&](bool ofDelays) {
    for (Vertex &vertex : vertices)
      if (isa<DelayOp>(vertex.process) == ofDelays)
        for (Value input : vertex.process->getOperands())
          if (Operation *producer = input.getDefiningOp())
            vertex.needs.push_back(vertexOf[producer]);
  };

  // Without the delays' inputs there is no cycle.
  addEdges(/*ofDelays=*/false);
  size_t rank = 0;
  for (auto scc = llvm::scc_begin(&root); !scc.isAtEnd(); ++scc)
    scc->front()->rank = rank++;
  addEdges(/*ofDelays=*/true);

  // A loop's body runs within one tick anyway. A lone map or fold takes its
  // ticks in order by itself, but a lone loop would take them round by round.
  auto effects = llvm::filter_to_vector(root.needs, [](Vertex *vertex) {
    return getPurity(vertex->process) == Purity::Effects;
  });
  if (isa<NetworkOp>(body.getParentOp()))
    for (auto [number, vertex] : llvm::enumerate(effects))
      if (effects.size() > 1 || isa<IterateOp>(vertex->process))
        vertex->needs.push_back(effects[(number + 1) % effects.size()]);

  std::vector<Component> components;
  for (auto scc = llvm::scc_begin(&root); scc->front() != &root; ++scc) {
    std::vector<Vertex *> members = *scc;
    llvm::sort(members, [](Vertex *a, Vertex *b) { return a->rank < b->rank; });
    components.push_back(
        {llvm::map_to_vector<1>(members, [](Vertex *v) { return v->process; }),
         scc.hasCycle()});
  }
  return components;
}

std::optional<Extent> forsyde::getIndependentLanes(const Component &component) {
  DenseSet<Operation *> members(llvm::from_range, component.processes);
  Shape laneCounts;
  Extent stateBytes;
  Tuning tuning;
  for (Operation *process : component.processes) {
    Tuning own(process);
    if (getPurity(process) == Purity::Effects || !tuning.agreesWith(own))
      return std::nullopt;
    tuning.add(own);
    if (auto delay = dyn_cast<DelayOp>(process);
        delay && delay.getCount() == 1) {
      stateBytes += getSignalType(delay).getTokenBytes();
    } else if (auto map = dyn_cast<MapOp>(process); map && !map.getSplit()) {
      laneCounts.push_back(1);
    } else if (auto wide = dyn_cast<ParallelMapOp>(process);
               wide && !wide.getSplit()) {
      for (auto [input, access] :
           llvm::zip_equal(wide.getInputs(), wide.getAccesses()))
        if (members.contains(input.getDefiningOp()) &&
            !isa<LaneAccessAttr>(access))
          return std::nullopt;
      laneCounts.push_back(wide.getNumLanes());
    } else {
      return std::nullopt;
    }
  }
  // In a ring of nothing but delays, every element is a lane.
  Extent lanes =
      laneCounts.empty()
          ? getSignalType(component.processes.front()->getResult(0)).getSize()
          : laneCounts.front();
  if (stateBytes == 0 || !llvm::all_equal(laneCounts) ||
      !plan::isSmallPiece(stateBytes / lanes))
    return std::nullopt;
  return lanes;
}

int64_t forsyde::getIndependentTicks(const Component &component) {
  int64_t ticks = INT64_MAX;
  for (Operation *process : component.processes) {
    if (getPurity(process) == Purity::Effects || isa<AccumulateOp>(process))
      return 1;
    if (isa<DelayOp>(process))
      ticks = std::min(ticks, getInitialTokens(process));
  }
  return ticks;
}
