//===- ClusterBuilder.cpp - The map and the state of a cycle --------------===//

#include "Cluster.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::schedule;
using Numbers = PeriodBuilder::Numbers;

/// A function with more local memory than this runs on the CPU.
constexpr int64_t kMaxDeviceBytes = 32 << 10;

static int64_t countLanes(Operation *process) {
  auto map = dyn_cast<ParallelMapOp>(process);
  return map ? int64_t(map.getNumLanes()) : 1;
}

/// Finds the cluster's lanes, and checks that its members can be calls.
static LogicalResult findLanes(Cluster &cluster,
                               function_ref<bool(Value)> isInside) {
  for (Operation *member : cluster.members)
    if (!isWire(member))
      cluster.lanes = std::max(cluster.lanes, countLanes(member));
  for (Operation *member : cluster.members) {
    auto map = dyn_cast<ParallelMapOp>(member);
    auto keepsToLane = [&](Value input, Attribute access) {
      auto window = dyn_cast<WindowAccessAttr>(access);
      if (!isInside(input))
        return !window || window.getBorder() != Border::Past;
      return isa<LaneAccessAttr, HistoryAccessAttr>(access) ||
             (cluster.lanes == 1 && isa<WholeAccessAttr>(access));
    };
    bool fits =
        map ? llvm::all_of_zip(map.getInputs(), map.getAccesses(), keepsToLane)
            : isa<ActorOp, MapOp, UnzipOp, ZipOp>(member);
    bool isCopy = isWire(member) && !isa<ActorOp>(member);
    if (!fits || (!isCopy && countLanes(member) != cluster.lanes) ||
        (cluster.lanes > 1 && getPurity(member) == Purity::Effects))
      return failure();
  }
  return success();
}

/// The tokens of an input inside the cluster that a firing sees.
static int64_t countSeen(OpOperand &use) {
  if (auto map = dyn_cast<ParallelMapOp>(use.getOwner()))
    if (auto history = dyn_cast<HistoryAccessAttr>(
            map.getAccesses()[use.getOperandNumber()]))
      return history.getTicks();
  return getSeen(use.getOwner(), use.getOperandNumber());
}

static void findBuffers(Cluster &cluster, ArrayRef<Operation *> processes) {
  for (Operation *process : processes)
    for (Value signal : process->getResults()) {
      Buffer &buffer = cluster.buffers[signal];
      buffer.root = signal;
      while (auto delay = buffer.root.getDefiningOp<DelayOp>()) {
        buffer.delays.push_back(delay);
        buffer.initial += getInitialTokens(delay);
        buffer.root = delay.getInput();
      }
      bool isOutput = false;
      for (OpOperand &use : signal.getUses()) {
        if (!llvm::is_contained(processes, use.getOwner()))
          isOutput = true;
        else
          buffer.history =
              std::max(buffer.history,
                       countSeen(use) -
                           getConsumed(use.getOwner(), use.getOperandNumber()));
      }
      if (isOutput)
        cluster.outputs.push_back(signal);
      if (buffer.getState() != 0)
        cluster.states.push_back(signal);
    }
}

static int64_t chooseLaps(const Cluster &cluster) {
  constexpr int64_t kMaxMovesPerToken = 4;
  auto isShort = [&](Value signal) {
    return cluster.buffers.find(signal)->second.getState() <=
           kMaxMovesPerToken * getTokens(signal) / cluster.periods;
  };
  return cluster.isSinglePass && llvm::all_of(cluster.states, isShort)
             ? cluster.periods
             : 1;
}

/// How each lane reads a member's input of all the firings.
static std::pair<Value, Attribute> addInput(PeriodBuilder &b, Cluster &cluster,
                                            OpOperand &use) {
  Operation *member = use.getOwner();
  size_t index = use.getOperandNumber();
  int64_t firings = getFirings(member), lanes = cluster.lanes;
  Type element = getSignalType(use.get()).getElementType();
  auto note = [&](int64_t size, int64_t step) {
    cluster.inputs.push_back({&use, SignalType::get(size, element), step});
  };
  b.enter(member);
  auto map = dyn_cast<ParallelMapOp>(member);
  if (!map) {
    auto [signal, access] = b.readStream(member, index, firings);
    int64_t size = getSize(use.get());
    int64_t step =
        isa<WholeAccessAttr>(access) ? 0 : getConsumed(member, index) * size;
    note(((firings - 1) * step) + (getSeen(member, index) * size), step);
    return {signal, access};
  }

  int64_t piece =
      getSignalOfToken(map.getRegion().getArgument(index).getType()).getSize();
  Attribute own = map.getAccesses()[index];
  if (isConstant(use.get()) && isa<LaneAccessAttr, WholeAccessAttr>(own)) {
    note(piece, 0);
    return {b.get(use.get()), own};
  }
  auto [signal, access] = b.liftInput(map, index, firings);
  if (!isa<LaneAccessAttr>(access)) {
    Numbers shape = {firings};
    llvm::append_range(shape, map.getLanes());
    signal = b.rearrange(shape, signal, access, piece);
  }
  note(firings * piece, piece);
  return {b.transpose(signal, firings, lanes), b.getAttr<LaneAccessAttr>()};
}

/// For each lane, zeros for the history and then the initial tokens.
static DenseElementsAttr getInitial(const Cluster &cluster, Value signal,
                                    SignalType type) {
  const Buffer &buffer = cluster.buffers.find(signal)->second;
  int64_t bytes = cluster.getPiece(signal).getTokenBytes();
  SmallVector<char> image;
  for (int64_t lane = 0; lane != cluster.lanes; ++lane) {
    image.append(buffer.history * bytes, 0);
    for (DelayOp delay : buffer.delays) {
      SmallVector<char> token = getTokenImage(delay.getInitial());
      for (int64_t byte = 0; byte != getInitialTokens(delay) * bytes; ++byte)
        image.push_back(
            token[((lane * bytes) + (byte % bytes)) % token.size()]);
    }
  }
  return getTokenAttr(type, image);
}

/// The names of the members, as canonicalization would join them.
static std::string getName(const Cluster &cluster) {
  auto named = llvm::filter_to_vector(cluster.members, std::not_fn(isWire));
  if (named.size() < 2)
    return getProcessId(named.empty() ? cluster.members[0] : named[0]).str();
  return (getProcessId(named.front()) + ".." + getProcessId(named.back()))
      .str();
}

static Purity findPurity(const Cluster &cluster) {
  int64_t bytes = 0;
  for (const auto &[signal, buffer] : cluster.buffers)
    bytes += (buffer.getState() + cluster.getLapTokens(signal)) *
             cluster.getPiece(signal).getTokenBytes();
  Purity purity = bytes > kMaxDeviceBytes ? Purity::Host : Purity::Portable;
  for (Operation *member : cluster.members)
    purity = std::max(purity, getPurity(member));
  return purity;
}

LogicalResult schedule::buildCluster(PeriodBuilder &b,
                                     ArrayRef<Operation *> processes,
                                     int64_t periods, bool isSinglePass,
                                     SymbolTable &symbols) {
  Cluster cluster;
  cluster.members = llvm::filter_to_vector(
      processes, [](Operation *process) { return !isa<DelayOp>(process); });
  cluster.periods = periods;
  cluster.isSinglePass = isSinglePass;
  findBuffers(cluster, processes);
  cluster.laps = chooseLaps(cluster);
  auto isInside = [&](Value signal) {
    return cluster.buffers.contains(signal);
  };
  if (failed(findLanes(cluster, isInside)))
    return b.unroll(processes);

  SmallVector<Value> inputs;
  SmallVector<Attribute> accesses;
  for (Operation *member : cluster.members)
    for (OpOperand &use : member->getOpOperands())
      if (!isInside(use.get()))
        std::tie(inputs.emplace_back(), accesses.emplace_back()) =
            addInput(b, cluster, use);
  SmallVector<Type> arguments, results, types;
  for (const Cluster::Input &input : cluster.inputs)
    arguments.push_back(input.type.getTokenType());
  auto addResult = [&](Value signal, int64_t tokens) {
    Type element = getSignalType(signal).getElementType();
    types.push_back(SignalType::get(tokens * getSize(signal), element));
    results.push_back(
        SignalType::get(tokens * getSize(signal) / cluster.lanes, element)
            .getTokenType());
  };
  for (Value signal : cluster.outputs)
    addResult(signal, getTokens(signal));
  for (Value signal : cluster.states) {
    addResult(signal, cluster.buffers[signal].getState());
    arguments.push_back(results.back());
    accesses.push_back(b.getAttr<LaneAccessAttr>());
  }

  std::string name = getName(cluster);
  Location loc = b.getFusedLoc(llvm::map_to_vector(
      cluster.members, [](Operation *member) { return member->getLoc(); }));
  auto map = ParallelMapOp::create(b, loc, types, name, ShapeRef{cluster.lanes},
                                   inputs, b.getArrayAttr(accesses));
  for (Operation *member : llvm::reverse(cluster.members)) {
    b.enter(member);
    b.inheritOverrides(map);
  }
  OpBuilder inside(b.getContext());
  Block *body =
      inside.createBlock(&map.getRegion(), {}, arguments,
                         SmallVector<Location>(arguments.size(), loc));
  Operation *function = buildFunction(cluster, name, loc, symbols);
  YieldOp::create(inside, loc,
                  CallOp::create(inside, loc, results,
                                 SymbolTable::getSymbolName(function),
                                 body->getArguments(), findPurity(cluster))
                      .getResults());

  for (auto [signal, next] : llvm::zip_equal(
           cluster.states, map.getResults().take_back(cluster.states.size()))) {
    b.enter(signal.getDefiningOp());
    auto delay =
        DelayOp::create(b, next.getType(), getProcessId(signal.getDefiningOp()),
                        next, getInitial(cluster, signal, getSignalType(next)));
    b.inheritOverrides(delay);
    map.getInputsMutable().append(delay.getOutput());
  }
  for (auto [signal, result] : llvm::zip(cluster.outputs, map.getResults())) {
    b.enter(signal.getDefiningOp());
    b.define(signal, b.transpose(result, cluster.lanes, getTokens(signal)));
  }
  return success();
}
