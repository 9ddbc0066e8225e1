//===- Clusters.cpp - The cycles of a dataflow graph, and their order -----===//

#include "forsyde/Dataflow/Graph.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetVector.h"
#include <numeric>

using namespace mlir;
using namespace forsyde::dataflow;

namespace {
struct Node {
  SmallVector<Node *, 2> writers;
  SmallVector<const Channel *, 2> inputs;
};
} // namespace

template <>
struct llvm::GraphTraits<Node *> {
  using NodeRef = Node *;
  using ChildIteratorType = Node **;
  static NodeRef getEntryNode(Node *node) { return node; }
  // NOLINTBEGIN(readability-identifier-naming)
  static Node **child_begin(Node *node) { return node->writers.begin(); }
  static Node **child_end(Node *node) { return node->writers.end(); }
  // NOLINTEND(readability-identifier-naming)
};

namespace {

/// Plays one period of a cyclic cluster on token counts alone.
class Rehearsal {
public:
  Rehearsal(const Graph &graph, ArrayRef<Node> nodes, Cluster &cluster)
      : graph(graph), nodes(nodes), cluster(cluster) {
    for (unsigned actor : cluster.actors)
      counts[actor] = {};
  }
  LogicalResult run();

private:
  struct Count {
    int64_t total = 0, inRound = 0;
  };

  /// Those that wait in it. None if they come from outside the cluster.
  std::optional<int64_t> getTokens(const Channel &channel) const;
  int64_t getFiringsLeft(unsigned actor) const {
    return (graph.actors[actor].firings / cluster.periods) -
           counts.at(actor).total;
  }
  /// Fires each actor as often as it can. Returns whether any did.
  bool playRound();
  LogicalResult reportDeadlock(unsigned actor) const;

  const Graph &graph;
  ArrayRef<Node> nodes;
  Cluster &cluster;
  DenseMap<unsigned, Count> counts;
  SetVector<unsigned> order;
};

} // namespace

std::optional<int64_t> Rehearsal::getTokens(const Channel &channel) const {
  auto writer = counts.find(channel.from.actor);
  if (writer == counts.end())
    return std::nullopt;
  return channel.initial + (writer->second.total * channel.from.rate) -
         (counts.at(channel.to.actor).total * channel.to.rate);
}

bool Rehearsal::playRound() {
  // The tokens that each input was left with, before the rest of the round.
  SmallVector<std::pair<const Channel *, int64_t>> spare;
  bool anyFired = false;
  for (unsigned actor : cluster.actors) {
    int64_t batch = getFiringsLeft(actor);
    for (const Channel *input : nodes[actor].inputs)
      if (std::optional<int64_t> tokens = getTokens(*input))
        batch = std::min(batch, *tokens / input->to.rate);
    for (const Channel *input : nodes[actor].inputs)
      if (std::optional<int64_t> tokens = getTokens(*input))
        spare.emplace_back(input, *tokens - (batch * input->to.rate));
    counts[actor].total += counts[actor].inRound = batch;
    if (batch != 0 && !order.insert(actor))
      cluster.isSinglePass = false;
    anyFired |= batch != 0;
  }

  // A tight loop inside a cycle of large rates plays the same round over and
  // over. Skip to where it no longer can.
  int64_t repeats = kMaxTokens;
  for (auto [actor, count] : counts)
    if (count.inRound != 0)
      repeats = std::min(repeats, getFiringsLeft(actor) / count.inRound);
  for (auto [input, tokens] : spare) {
    int64_t drain = (counts[input->to.actor].inRound * input->to.rate) -
                    (counts[input->from.actor].inRound * input->from.rate);
    if (drain > 0)
      repeats = std::min(repeats, tokens / drain);
  }
  for (Count &count : llvm::make_second_range(counts))
    count.total += repeats * count.inRound;
  cluster.isSinglePass &= !anyFired || repeats == 0;
  return anyFired;
}

LogicalResult Rehearsal::reportDeadlock(unsigned actor) const {
  // The writer of a starved input is unfinished too, so this finds a cycle.
  SetVector<const Channel *> path;
  const Channel *starved = nullptr;
  do {
    starved = *llvm::find_if(nodes[actor].inputs, [&](const Channel *input) {
      return getTokens(*input).value_or(input->to.rate) < input->to.rate;
    });
    actor = starved->from.actor;
  } while (path.insert(starved));
  ArrayRef<const Channel *> cycle = path.getArrayRef().drop_until(
      [&](const Channel *input) { return input == starved; });
  // A delay only passes the lack on.
  const Channel *input = *llvm::max_element(cycle, [](auto *a, auto *b) {
    return std::pair(a->to.rate, !a->initial) <
           std::pair(b->to.rate, !b->initial);
  });

  constexpr size_t kMaxNames = 12;
  const Actor &first = graph.actors[cycle.front()->to.actor];
  std::string names = first.name;
  for (const Channel *step : llvm::reverse(cycle.take_back(kMaxNames)))
    names += " -> " + graph.actors[step->to.actor].name;
  if (cycle.size() > kMaxNames)
    names += " -> (" + std::to_string(cycle.size() - kMaxNames) + " more)";
  if (graph.isSynchronous)
    return emitError(first.loc)
           << "process '" << first.name
           << "': is on a cycle without a delay: " << names;
  return emitError(input->to.loc)
         << "deadlock on the cycle " << names << ": it has too few initial "
         << "tokens, so " << input->describe() << " stops at "
         << *getTokens(*input) << " where a firing reads " << input->to.rate;
}

LogicalResult Rehearsal::run() {
  while (playRound())
    ;
  for (unsigned actor : cluster.actors)
    if (getFiringsLeft(actor) != 0)
      return reportDeadlock(actor);
  cluster.actors.assign(order.begin(), order.end());
  return success();
}

FailureOr<std::vector<Cluster>>
forsyde::dataflow::findClusters(const Graph &graph) {
  std::vector<Node> nodes(graph.actors.size());
  for (const Channel &channel : graph.channels) {
    nodes[channel.to.actor].writers.push_back(&nodes[channel.from.actor]);
    nodes[channel.to.actor].inputs.push_back(&channel);
  }
  Node root;
  llvm::append_range(root.writers, llvm::make_pointer_range(nodes));
  std::vector<Cluster> clusters;
  for (auto it = llvm::scc_begin(&root); it->front() != &root; ++it) {
    Cluster &cluster = clusters.emplace_back();
    cluster.isCyclic = it.hasCycle();
    cluster.periods = 0;
    for (const Node *node : *it) {
      cluster.actors.push_back(node - nodes.data());
      cluster.periods = std::gcd(cluster.periods,
                                 graph.actors[cluster.actors.back()].firings);
    }
    if (cluster.isCyclic && failed(Rehearsal(graph, nodes, cluster).run()))
      return failure();
  }
  return clusters;
}
