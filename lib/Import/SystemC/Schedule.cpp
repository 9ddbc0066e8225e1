//===- Schedule.cpp - The period of a dataflow network --------------------===//

#include "Schedule.h"
#include "forsyde/Dataflow/Graph.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::systemc;

/// The actors are the processes, then the inputs, then the outputs.
static dataflow::Graph getGraph(const Network &network) {
  dataflow::Graph graph;
  graph.isSynchronous = network.moc == MoC::SY;
  for (const Process &process : network.processes)
    graph.actors.push_back({process.name, process.loc});
  for (const Port &port :
       llvm::concat<const Port>(network.inputs, network.outputs))
    graph.actors.push_back({port.name, port.loc});
  auto getEnd = [&](const Port &port, size_t firstPort) {
    return dataflow::Channel::End{
        port.process ? port.process->index : unsigned(firstPort + port.index),
        port.rate, port.getPath(), port.loc};
  };
  auto connect = [&](const Port &reader, int64_t initial) {
    size_t firstInput = network.processes.size();
    graph.channels.push_back(
        {getEnd(*reader.source, firstInput),
         getEnd(reader, firstInput + network.inputs.size()), initial});
  };
  for (const Process &process : network.processes)
    for (const Port &input : process.inputs)
      connect(input, process.getInitialTokens());
  for (const Port &output : network.outputs)
    connect(output, 0);
  return graph;
}

bool systemc::isConsistent(const Network &network) {
  return dataflow::isConsistent(getGraph(network));
}

LogicalResult systemc::computeSchedule(Network &network) {
  dataflow::Graph graph = getGraph(network);
  if (failed(dataflow::balance(graph)))
    return failure();
  for (auto [process, actor] : llvm::zip(network.processes, graph.actors))
    process.firings = actor.firings;
  auto clusters = dataflow::findClusters(graph);
  if (failed(clusters))
    return failure();
  for (const dataflow::Cluster &cluster : *clusters)
    if (cluster.actors.front() < network.processes.size())
      network.clusters.push_back(
          {llvm::map_to_vector<1>(cluster.actors,
                                  [&](unsigned actor) -> const Process * {
                                    return &network.processes[actor];
                                  }),
           cluster.isCyclic});
  return success();
}
