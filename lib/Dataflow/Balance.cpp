//===- Balance.cpp - How often each actor fires ---------------------------===//

#include "forsyde/Dataflow/Graph.h"
#include "llvm/Support/MathExtras.h"
#include <deque>
#include <numeric>

using namespace mlir;
using namespace forsyde::dataflow;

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

/// Solves the balance equations, one connected part after another.
class Balance {
public:
  explicit Balance(Graph &graph);
  /// Why there are no `firings`, if so.
  LogicalResult report() const;

  const Channel *inconsistent = nullptr;
  const Channel *overfull = nullptr;

private:
  void solve(unsigned root);
  bool isFirstInput(const Channel *channel) const {
    return channel == graph.channels.data() ||
           channel[-1].to.actor != channel->to.actor;
  }

  Graph &graph;
  std::vector<SmallVector<const Channel *, 2>> channels;
  /// How often each actor fires for each firing of its part's first.
  std::vector<std::optional<Ratio>> ratios;
};

} // namespace

static void findConstants(Graph &graph) {
  std::vector<SmallVector<unsigned, 2>> readers(graph.actors.size());
  std::vector<size_t> openInputs(graph.actors.size());
  for (const Channel &channel : graph.channels) {
    readers[channel.from.actor].push_back(channel.to.actor);
    ++openInputs[channel.to.actor];
  }
  SmallVector<unsigned> ready;
  for (unsigned actor = 0; actor != graph.actors.size(); ++actor)
    if (openInputs[actor] == 0)
      ready.push_back(actor);
  while (!ready.empty()) {
    unsigned actor = ready.pop_back_val();
    if (!graph.actors[actor].isStateless)
      continue;
    graph.actors[actor].isConstant = true;
    for (unsigned reader : readers[actor])
      if (--openInputs[reader] == 0)
        ready.push_back(reader);
  }
}

Balance::Balance(Graph &graph)
    : graph(graph), channels(graph.actors.size()), ratios(graph.actors.size()) {
  findConstants(graph);
  for (const Channel &channel : graph.channels)
    if (!graph.actors[channel.from.actor].isConstant) {
      channels[channel.from.actor].push_back(&channel);
      channels[channel.to.actor].push_back(&channel);
    }
  for (unsigned actor = 0; actor != graph.actors.size(); ++actor)
    if (!ratios[actor] && !inconsistent && !overfull)
      solve(actor);
  for (const Channel &channel : graph.channels)
    if (!inconsistent && !overfull &&
        graph.actors[channel.to.actor].firings > kMaxTokens / channel.to.rate)
      overfull = &channel;
}

void Balance::solve(unsigned root) {
  SmallVector<unsigned> part;
  std::deque<const Channel *> pending;
  // First inputs go first, so that a conflict shows where two paths join.
  auto reach = [&](unsigned actor, Ratio ratio) {
    ratios[actor] = ratio;
    part.push_back(actor);
    for (const Channel *channel : channels[actor])
      pending.insert(isFirstInput(channel) ? pending.begin() : pending.end(),
                     channel);
  };
  reach(root, Ratio(1, 1));
  uint64_t multiple = 1;
  while (!pending.empty()) {
    const Channel *channel = pending.front();
    pending.pop_front();
    const Channel::End *near = &channel->from, *far = &channel->to;
    if (!ratios[near->actor])
      std::swap(near, far);
    Ratio wanted = *ratios[near->actor] * Ratio(near->rate, far->rate);
    if (std::optional<Ratio> known = ratios[far->actor]) {
      if (*known == wanted)
        continue;
      inconsistent = channel;
      return;
    }
    if (wanted.isHuge() ||
        (multiple = std::lcm(multiple, wanted.below)) > kMaxTokens) {
      overfull = channel;
      return;
    }
    reach(far->actor, wanted);
  }
  for (unsigned actor : part)
    graph.actors[actor].firings =
        int64_t(multiple / ratios[actor]->below * ratios[actor]->above);
}

LogicalResult Balance::report() const {
  if (overfull)
    return emitError(overfull->to.loc)
           << "with these rates, more than " << kMaxTokens << " tokens pass "
           << overfull->describe() << " before the schedule repeats";
  if (!inconsistent)
    return success();
  const auto &[from, to, initial] = *inconsistent;
  Ratio writer = *ratios[from.actor], reader = *ratios[to.actor];
  InFlightDiagnostic error = emitError(to.loc);
  error << "inconsistent rates on " << inconsistent->describe()
        << ": a firing writes " << from.rate << " and a firing reads "
        << to.rate;
  if (from.actor != to.actor)
    error << ", so the two must fire in the ratio "
          << Ratio(to.rate, from.rate).str() << ", but the other channels need "
          << (writer * Ratio(reader.below, reader.above)).str();
  error.attachNote(from.loc) << "the channel starts here";
  return error;
}

bool forsyde::dataflow::isConsistent(Graph graph) {
  return !Balance(graph).inconsistent;
}

LogicalResult forsyde::dataflow::balance(Graph &graph) {
  return Balance(graph).report();
}
