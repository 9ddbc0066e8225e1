//===- Ending.cpp - When a model's processes stop firing ------------------===//
//
// A process fires until one of its inputs runs dry. What follows from the ends
// of sources is worked out here; Headers/ending.hpp does likewise for a process
// that stops while the model runs.
//
//===----------------------------------------------------------------------===//

#include "Ending.h"
#include "Frontend.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace forsyde::systemc;
using llvm::formatv;

Ending forsyde::systemc::planEnding(const Network &network,
                                    std::vector<int64_t> limits,
                                    const std::vector<bool> &mayStop,
                                    size_t numCounters) {
  // In the order of the flow, so that few rounds settle the limits.
  std::vector<const Port *> inputs;
  std::vector<bool> isOutput(limits.size());
  std::vector<const Cluster *> clusterOf(limits.size());
  llvm::DenseSet<const Cluster *> read;
  for (const Cluster &cluster : network.clusters) {
    for (const Process *process : cluster.processes)
      clusterOf[process->index] = &cluster;
    for (const Process *process : cluster.processes)
      for (const Port &input : process->inputs)
        if (const Process *writer = input.source->process) {
          inputs.push_back(&input);
          if (clusterOf[writer->index] != &cluster)
            read.insert(clusterOf[writer->index]);
        }
  }
  for (const Port &output : network.outputs)
    if (const Process *writer = output.source->process)
      isOutput[writer->index] = true;

  for (bool hasChanged = true; std::exchange(hasChanged, false);)
    for (const Port *input : inputs) {
      int64_t tokens = 0, lead = input->process->getInitialTokens();
      int64_t written = limits[input->source->process->index];
      if (written == kEndless ||
          llvm::MulOverflow(written, input->source->rate, tokens) ||
          tokens > kEndless - lead)
        continue;
      int64_t &limit = limits[input->process->index];
      hasChanged |= (tokens / input->rate) + lead < limit;
      limit = std::min(limit, (tokens / input->rate) + lead);
    }

  Ending ending;
  int64_t last = -1;
  std::string actors, channels;
  for (const Process &process : network.processes) {
    int64_t limit = limits[process.index];
    bool isLast =
        network.outputs.empty() && !read.contains(clusterOf[process.index]);
    if (isOutput[process.index] && limit != kEndless)
      ending.ticks = std::min(ending.ticks, limit / process.firings);
    if (isLast)
      last =
          std::max(last, limit == kEndless
                             ? kEndless
                             : llvm::divideCeilSigned(limit, process.firings));
    actors += formatv("    {{{0}, {1}, {2}, {3}, {4}},\n", quote(process.name),
                      process.firings, !process.inputs.empty(),
                      static_cast<bool>(isOutput[process.index]), isLast);
  }
  if (last >= 0)
    ending.ticks = last;

  std::vector<bool> isCut(limits.size());
  for (bool hasChanged = true; std::exchange(hasChanged, false);)
    for (const Port *input : inputs) {
      unsigned writer = input->source->process->index;
      if ((mayStop[writer] || isCut[writer]) && !isCut[input->process->index])
        isCut[input->process->index] = hasChanged = true;
    }
  for (const Process &process : network.processes) {
    int64_t limit = limits[process.index];
    ending.mayOverrun.push_back(
        isCut[process.index] ||
        (limit != kEndless &&
         (limit - process.getInitialTokens()) / process.firings <
             ending.ticks));
  }

  for (const Port *input : inputs)
    channels += formatv("    {{{0}, {1}, {2}, {3}, {4}},\n",
                        input->source->process->index, input->process->index,
                        input->source->rate, input->rate,
                        input->process->getInitialTokens());
  ending.tables =
      formatv("constexpr std::array<Actor, {0}> actors = {{{{\n{1}}};\n"
              "constexpr std::array<Channel, {2}> channels = {{{{\n{3}}};\n"
              "constexpr int64_t ticks = {4};\n"
              "FORSYDE_STATIC static std::array<int64_t, {0}> limits = "
              "{{{{{5:$[, ]}}};\n"
              "FORSYDE_STATIC static std::array<int64_t, {6}> counters;\n",
              limits.size(), actors, inputs.size(), channels, ending.ticks,
              llvm::iterator_range(limits), numCounters + 1);
  return ending;
}
