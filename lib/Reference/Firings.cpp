//===- Firings.cpp - Dataflow, token by token -----------------------------===//
//
// Each input of a process has a queue. A process fires when its queues allow,
// and a period ends when each has fired as often as the balance equations say.
//
//===----------------------------------------------------------------------===//

#include "Machine.h"
#include "forsyde/Dataflow/Graph.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::reference;

void Queue::push(const char *tokens, int64_t count) {
  bytes.insert(bytes.end(), tokens, tokens + (count * tokenBytes));
  size += count;
}

void Queue::pop(char *token) {
  std::copy_n(bytes.begin(), tokenBytes, token);
  bytes.erase(bytes.begin(), bytes.begin() + tokenBytes);
  --size;
}

void Machine::addQueues() {
  dataflow::Graph graph;
  DenseMap<const Signal *, dataflow::Channel::End> starts;
  auto add = [&](bool isStateless = false) {
    graph.actors.push_back({"", {}, isStateless});
    return unsigned(graph.actors.size() - 1);
  };
  for (Process *process : top.processes) {
    unsigned actor = add(isStateless(process->op) && !process->hasEffects);
    for (auto [index, output] : llvm::enumerate(process->outputs))
      starts[output] = {actor, getProduced(process->op, index), "", {}};
  }
  for (Signal *input : top.inputs)
    starts[input] = {add(), 1, "", {}};
  for (auto [actor, process] : llvm::enumerate(top.processes))
    for (auto [index, input] : llvm::enumerate(process->inputs))
      graph.channels.push_back(
          {starts[input],
           {unsigned(actor), getConsumed(process->op, index), "", {}}});
  // The compiler has accepted the rates.
  std::ignore = dataflow::balance(graph);

  for (auto &[signal, start] : starts)
    const_cast<Signal *>(signal)->firings = graph.actors[start.actor].firings;
  for (auto [process, actor] : llvm::zip(top.processes, graph.actors)) {
    process->firings = actor.firings;
    process->isConstant = actor.isConstant;
  }
  for (Process *process : top.processes) {
    process->sources.assign(process->inputs);
    for (auto [index, input] : llvm::enumerate(process->inputs)) {
      SignalType type = getSignalType(process->op->getOperand(index));
      process->queues.resize(process->inputs.size());
      process->queues[index].tokenBytes = type.getTokenBytes();
      if (!input->producer || !input->producer->isConstant)
        input->readers.push_back(&process->queues[index]);
      input = &signals.emplace_back(Signal{
          allocate(SignalType::get(getSeen(process->op, index) * type.getSize(),
                                   type.getElementType()))});
    }
  }
}

static bool isConstant(const Signal *signal) {
  return signal->producer && signal->producer->isConstant;
}

/// Takes the tokens of a firing, if they are all there.
static bool take(Process &process) {
  Operation *op = process.op;
  for (auto [index, source, queue] :
       llvm::enumerate(process.sources, process.queues)) {
    while (isConstant(source) && queue.size < getConsumed(op, index))
      queue.push(source->data, 1);
    if (queue.size < getConsumed(op, index) &&
        process.fired >= getInitialTokens(op))
      return false;
  }
  // A delay's queue is its state.
  if (isa<DelayOp>(op))
    return true;
  for (auto [index, input, queue] :
       llvm::enumerate(process.inputs, process.queues)) {
    int64_t taken = getConsumed(op, index), seen = getSeen(op, index);
    int64_t kept = std::max<int64_t>(seen - taken, 0);
    std::memmove(input->data, input->data + ((seen - kept) * queue.tokenBytes),
                 kept * queue.tokenBytes);
    for (int64_t place = seen - taken; place != seen; ++place)
      queue.pop(input->data + (std::max<int64_t>(place, 0) * queue.tokenBytes));
  }
  return true;
}

LogicalResult Machine::runPeriod(Streams inputs, Streams outputs,
                                 Observer &observer) {
  // Hands on what a firing, or the caller, has left in a signal.
  auto send = [&](Signal *signal, int64_t firing, int64_t tokens) {
    for (Queue *queue : signal->readers)
      queue->push(signal->data, tokens);
    for (auto [output, stream] : llvm::zip_equal(top.outputs, outputs))
      if (output == signal)
        std::copy_n(signal->data, signal->getBytes(),
                    stream + (firing * signal->getBytes()));
  };
  for (auto [signal, stream] : llvm::zip_equal(top.inputs, inputs))
    for (int64_t token = position.tick * signal->firings;
         token != (position.tick + 1) * signal->firings; ++token) {
      std::copy_n(stream + (token * signal->getBytes()), signal->getBytes(),
                  signal->data);
      send(signal, token, 1);
    }
  if (failed(observer.start(top)))
    return failure();
  auto fireAll = [&](Process *process, bool &hasFired) -> LogicalResult {
    while (process->fired != (position.tick + 1) * process->firings &&
           take(*process)) {
      int64_t firing = process->fired;
      if (failed(fire(*process, observer)))
        return failure();
      for (auto [index, output] : llvm::enumerate(process->outputs))
        send(output, firing, getProduced(process->op, index));
      hasFired = true;
    }
    return success();
  };
  // A delay may stand before the constant that it reads.
  for (bool isFirst = true, hasFired = true; std::exchange(hasFired, isFirst);
       isFirst = false)
    for (Process *process : top.processes)
      if (process->isConstant == isFirst && failed(fireAll(process, hasFired)))
        return failure();
  return success();
}
