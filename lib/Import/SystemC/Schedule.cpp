//===- Schedule.cpp - The period of a dataflow network --------------------===//
//
// A delay counts as a process whose input starts with its initial tokens, so
// that no other channel has any.
//
//===----------------------------------------------------------------------===//

#include "Schedule.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Support/MathExtras.h"
#include <numeric>

using namespace mlir;
using namespace forsyde::systemc;

/// The most tokens that a channel carries in a period. Lanes count in 32 bits.
constexpr int64_t kMaxTokens = INT32_MAX;

static std::string describeChannel(const Port &input) {
  return "the channel from '" + input.source->getPath() + "' to '" +
         input.getPath() + "'";
}

//===----------------------------------------------------------------------===//
// Balance
//===----------------------------------------------------------------------===//

namespace {

/// A positive fraction in lowest terms. Its parts saturate.
struct Ratio {
  Ratio(uint64_t a, uint64_t b)
      : above(a / std::gcd(a, b)), below(b / std::gcd(a, b)) {}
  Ratio operator*(Ratio other) const {
    Ratio a(above, other.below), b(other.above, below);
    Ratio product(1, 1);
    product.above = llvm::SaturatingMultiply(a.above, b.above);
    product.below = llvm::SaturatingMultiply(a.below, b.below);
    return product;
  }
  bool operator==(Ratio other) const {
    return above == other.above && below == other.below;
  }
  bool isHuge() const { return std::max(above, below) > kMaxTokens; }
  std::string str() const {
    return std::to_string(above) + ":" + std::to_string(below);
  }

  uint64_t above, below;
};

/// Solves the balance equations, one connected part after another. A channel
/// is known by the input that it ends at.
class Balance {
public:
  explicit Balance(const Network &network);
  /// Why there are no `firings`, if so.
  LogicalResult report() const;

  std::vector<uint64_t> firings;
  const Port *inconsistent = nullptr;
  const Port *overfull = nullptr;

private:
  void solve(const Process &root);

  std::vector<SmallVector<const Port *, 2>> channels;
  /// How often each process fires for each firing of its part's first.
  std::vector<std::optional<Ratio>> ratios;
};

} // namespace

Balance::Balance(const Network &network)
    : firings(network.processes.size()), channels(firings.size()),
      ratios(firings.size()) {
  for (const Process &process : network.processes)
    for (const Port &input : process.inputs)
      if (const Process *writer = input.source->process) {
        channels[writer->index].push_back(&input);
        channels[process.index].push_back(&input);
      }
  for (const Process &process : network.processes)
    if (!ratios[process.index] && !inconsistent && !overfull)
      solve(process);
}

void Balance::solve(const Process &root) {
  SmallVector<const Process *> part;
  std::deque<const Port *> pending;
  // First inputs go first, so that a conflict shows where two paths join.
  auto reach = [&](const Process &process, Ratio ratio) {
    ratios[process.index] = ratio;
    part.push_back(&process);
    for (const Port *input : channels[process.index])
      pending.insert(input->index == 0 ? pending.begin() : pending.end(),
                     input);
  };
  reach(root, Ratio(1, 1));
  uint64_t multiple = 1;
  while (!pending.empty()) {
    const Port *input = pending.front(), *near = input->source, *far = input;
    pending.pop_front();
    if (!ratios[near->process->index])
      std::swap(near, far);
    Ratio wanted = *ratios[near->process->index] * Ratio(near->rate, far->rate);
    if (std::optional<Ratio> known = ratios[far->process->index]) {
      if (*known == wanted)
        continue;
      inconsistent = input;
      return;
    }
    if (wanted.isHuge() ||
        (multiple = std::lcm(multiple, wanted.below)) > kMaxTokens) {
      overfull = input;
      return;
    }
    reach(*far->process, wanted);
  }
  for (const Process *process : part) {
    Ratio ratio = *ratios[process->index];
    firings[process->index] = multiple / ratio.below * ratio.above;
    for (const Port &port :
         llvm::concat<const Port>(process->inputs, process->outputs))
      if (!overfull &&
          firings[process->index] > uint64_t(kMaxTokens / port.rate))
        overfull = &port;
  }
}

LogicalResult Balance::report() const {
  if (overfull)
    return overfull->emitError()
           << "with these rates, more than " << kMaxTokens
           << " tokens pass a channel before the schedule repeats";
  if (!inconsistent)
    return success();
  const Port &input = *inconsistent, &output = *input.source;
  Ratio writer = *ratios[output.process->index];
  Ratio reader = *ratios[input.process->index];
  InFlightDiagnostic error = emitError(input.loc);
  error << "inconsistent rates on " << describeChannel(input)
        << ": a firing writes " << output.rate << " and a firing reads "
        << input.rate;
  if (input.process != output.process)
    error << ", so the two must fire in the ratio "
          << Ratio(input.rate, output.rate).str()
          << ", but the other channels need "
          << (writer * Ratio(reader.below, reader.above)).str();
  error.attachNote(output.loc) << "the channel starts here";
  return error;
}

bool forsyde::systemc::isConsistent(const Network &network) {
  return !Balance(network).inconsistent;
}

//===----------------------------------------------------------------------===//
// Clusters
//===----------------------------------------------------------------------===//

namespace {
struct Node {
  const Process *process = nullptr;
  SmallVector<Node *, 2> writers;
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

static std::vector<Cluster> findClusters(const Network &network) {
  std::vector<Node> nodes(network.processes.size());
  Node root;
  for (auto [process, node] : llvm::zip(network.processes, nodes)) {
    node.process = &process;
    root.writers.push_back(&node);
    for (const Port &input : process.inputs)
      if (const Process *writer = input.source->process)
        node.writers.push_back(&nodes[writer->index]);
  }
  std::vector<Cluster> clusters;
  for (auto it = llvm::scc_begin(&root); it->front() != &root; ++it) {
    Cluster &cluster = clusters.emplace_back();
    cluster.isCyclic = it.hasCycle();
    cluster.periods = 0;
    for (const Node *node : *it) {
      cluster.processes.push_back(node->process);
      cluster.periods = std::gcd(cluster.periods, node->process->firings);
    }
  }
  return clusters;
}

//===----------------------------------------------------------------------===//
// Deadlock
//===----------------------------------------------------------------------===//

namespace {

/// Plays one period of a cyclic cluster on token counts alone.
class Rehearsal {
public:
  Rehearsal(Cluster &cluster, MoC moc) : cluster(cluster), moc(moc) {
    for (const Process *process : cluster.processes)
      counts[process] = {};
  }
  LogicalResult run();

private:
  struct Count {
    int64_t total = 0, inRound = 0;
  };

  /// Those waiting at `input`. None if they come from outside the cluster.
  std::optional<int64_t> getTokens(const Port &input) const;
  int64_t getFiringsLeft(const Process *process) const {
    return process->firings / cluster.periods - counts.at(process).total;
  }
  /// Fires each process as often as it can. Returns whether any did.
  bool playRound();
  LogicalResult reportDeadlock(const Process *process) const;

  Cluster &cluster;
  MoC moc;
  DenseMap<const Process *, Count> counts;
  SetVector<const Process *> order;
};

} // namespace

std::optional<int64_t> Rehearsal::getTokens(const Port &input) const {
  auto writer = counts.find(input.source->process);
  if (writer == counts.end())
    return std::nullopt;
  return input.process->getInitialTokens() +
         writer->second.total * input.source->rate -
         counts.at(input.process).total * input.rate;
}

bool Rehearsal::playRound() {
  // The tokens that each input was left with, before the rest of the round.
  SmallVector<std::pair<const Port *, int64_t>> spare;
  bool anyFired = false;
  for (const Process *process : cluster.processes) {
    int64_t batch = getFiringsLeft(process);
    for (const Port &input : process->inputs)
      if (std::optional<int64_t> tokens = getTokens(input))
        batch = std::min(batch, *tokens / input.rate);
    for (const Port &input : process->inputs)
      if (std::optional<int64_t> tokens = getTokens(input))
        spare.emplace_back(&input, *tokens - batch * input.rate);
    counts[process].total += counts[process].inRound = batch;
    if (batch != 0 && !order.insert(process))
      cluster.isSinglePass = false;
    anyFired |= batch != 0;
  }

  // A tight loop inside a cycle of large rates plays the same round over and
  // over. Skip to where it no longer can.
  int64_t repeats = kMaxTokens;
  for (auto [process, count] : counts)
    if (count.inRound != 0)
      repeats = std::min(repeats, getFiringsLeft(process) / count.inRound);
  for (auto [input, tokens] : spare) {
    int64_t drain =
        counts[input->process].inRound * input->rate -
        counts[input->source->process].inRound * input->source->rate;
    if (drain > 0)
      repeats = std::min(repeats, tokens / drain);
  }
  for (Count &count : llvm::make_second_range(counts))
    count.total += repeats * count.inRound;
  cluster.isSinglePass &= !anyFired || repeats == 0;
  return anyFired;
}

LogicalResult Rehearsal::reportDeadlock(const Process *process) const {
  // The writer of a starved input is unfinished too, so this finds a cycle.
  SetVector<const Port *> path;
  const Port *starved;
  do {
    starved = &*llvm::find_if(process->inputs, [&](const Port &input) {
      return getTokens(input).value_or(input.rate) < input.rate;
    });
    process = starved->source->process;
  } while (path.insert(starved));
  ArrayRef<const Port *> cycle = path.getArrayRef().drop_until(
      [&](const Port *input) { return input == starved; });
  // A delay only passes the lack on.
  const Port *input = *llvm::max_element(cycle, [](auto *a, auto *b) {
    return std::pair(a->rate, !a->process->getInitialTokens()) <
           std::pair(b->rate, !b->process->getInitialTokens());
  });

  constexpr size_t kMaxNames = 12;
  std::string names = cycle.front()->process->name;
  for (const Port *step : llvm::reverse(cycle.take_back(kMaxNames)))
    names += " -> " + step->process->name;
  if (cycle.size() > kMaxNames)
    names += " -> (" + std::to_string(cycle.size() - kMaxNames) + " more)";
  if (moc == MoC::SY)
    return cycle.front()->process->emitError()
           << "is on a cycle without a delay: " << names;
  return emitError(input->loc)
         << "deadlock on the cycle " << names << ": it has too few initial "
         << "tokens, so " << describeChannel(*input) << " stops at "
         << *getTokens(*input) << " where a firing reads " << input->rate;
}

LogicalResult Rehearsal::run() {
  while (playRound())
    ;
  for (const Process *process : cluster.processes)
    if (getFiringsLeft(process) != 0)
      return reportDeadlock(process);
  cluster.processes.assign(order.begin(), order.end());
  return success();
}

LogicalResult forsyde::systemc::computeSchedule(Network &network) {
  Balance balance(network);
  if (failed(balance.report()))
    return failure();
  for (Process &process : network.processes)
    process.firings = int64_t(balance.firings[process.index]);
  network.clusters = findClusters(network);
  for (Cluster &cluster : network.clusters)
    if (cluster.isCyclic && failed(Rehearsal(cluster, network.moc).run()))
      return failure();
  return success();
}
