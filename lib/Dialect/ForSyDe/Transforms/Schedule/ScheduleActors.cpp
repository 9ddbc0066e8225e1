//===- ScheduleActors.cpp - One tick of each period -----------------------===//

#include "Cluster.h"
#include "forsyde/Dialect/ForSyDe/IR/Period.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Rates.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace forsyde {
#define GEN_PASS_DEF_SCHEDULEACTORSPASS
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using namespace forsyde::schedule;
using llvm::formatv;

static constexpr StringLiteral kFirings = ForSyDeDialect::kFiringsAttrName;

/// Whether a delay holds a whole period, and is better not copied in each.
static bool cutsCycles(Operation *process) {
  constexpr int64_t kMaxCopiedBytes = 1024;
  int64_t count = getInitialTokens(process), firings = getFirings(process);
  return count >= firings &&
         (count % firings == 0 ||
          count * getSignalType(process->getResult(0)).getTokenBytes() >
              kMaxCopiedBytes);
}

/// A cycle needs a member that is no delay, to hold its tokens.
static void breakRingsOfDelays(Block &body) {
  for (auto delay : body.getOps<DelayOp>()) {
    DenseSet<Operation *> seen;
    auto earlier = delay;
    while (earlier && seen.insert(earlier).second)
      earlier = earlier.getInput().getDefiningOp<DelayOp>();
    if (earlier != delay)
      continue;
    OpBuilder b(delay);
    auto copy = ZipOp::create(b, delay.getLoc(), delay.getType(), delay.getId(),
                              delay.getInput());
    copy->setAttr(kFirings, delay->getAttr(kFirings));
    delay.getInputMutable().assign(copy);
  }
}

namespace {
class Scheduler {
public:
  explicit Scheduler(NetworkOp network);
  LogicalResult findClusters();
  bool hasCycles() const {
    return llvm::any_of(clusters, std::mem_fn(&dataflow::Cluster::isCyclic));
  }
  /// See kPeriodAttrName.
  DictionaryAttr describe();
  LogicalResult rewrite();

private:
  void rewritePorts(TypeRange inputs, TypeRange outputs);

  NetworkOp network;
  Block &body;
  SmallVector<Operation *> processes;
  dataflow::Graph graph;
  std::vector<dataflow::Cluster> clusters;
  /// For each actor.
  std::vector<const dataflow::Cluster *> clusterOf;
};
} // namespace

Scheduler::Scheduler(NetworkOp network)
    : network(network), body(network.getBody().front()) {
  breakRingsOfDelays(body);
  llvm::append_range(processes,
                     llvm::make_pointer_range(body.without_terminator()));
  graph = getDataflowGraph(network);
}

LogicalResult Scheduler::findClusters() {
  for (auto [actor, process] : llvm::zip(graph.actors, processes))
    actor.firings = getFirings(process);
  dataflow::Graph cut = graph;
  llvm::erase_if(cut.channels, [&](const dataflow::Channel &channel) {
    return channel.initial != 0 && cutsCycles(processes[channel.to.actor]);
  });
  FailureOr<std::vector<dataflow::Cluster>> found = dataflow::findClusters(cut);
  if (failed(found))
    return failure();
  clusters = std::move(*found);
  clusterOf.resize(graph.actors.size());
  for (const dataflow::Cluster &cluster : clusters)
    for (unsigned actor : cluster.actors)
      clusterOf[actor] = &cluster;
  return success();
}

static StringRef getManner(Operation *process, bool isOnCycle) {
  if (isOnCycle)
    return "in order, on a cycle";
  if (getPurity(process) == Purity::Effects)
    return "in order, since it has effects";
  if (isWire(process) || process->getNumRegions() == 0)
    return "as wiring";
  return isa<IterateOp, ScatterOp>(process) ? "as copies" : "as lanes";
}

/// Whether an importer has put the process at a port, to regroup its tokens.
static bool isRegrouping(Operation *process) {
  return isa_and_present<ActorOp>(process) && isWire(process);
}

DictionaryAttr Scheduler::describe() {
  Builder b(network);
  auto text = [&](StringRef key, const Twine &value) {
    return b.getNamedAttr(key, b.getStringAttr(value));
  };
  auto number = [&](StringRef key, int64_t value) {
    return b.getNamedAttr(key, b.getI64IntegerAttr(value));
  };
  SmallVector<Attribute> actors, cycles, channels;
  for (const dataflow::Cluster &cluster : clusters) {
    SmallVector<std::string> turns;
    for (unsigned actor : cluster.actors) {
      if (actor >= processes.size() || !processes[actor]->hasAttr(kFirings) ||
          isRegrouping(processes[actor]))
        continue;
      const dataflow::Actor &own = graph.actors[actor];
      actors.push_back(b.getDictionaryAttr(
          {text("name", own.name), number("firings", own.firings),
           text("manner", getManner(processes[actor], cluster.isCyclic))}));
      turns.push_back(
          formatv("{0} {1}", own.firings / cluster.periods, own.name));
    }
    if (cluster.isCyclic)
      cycles.push_back(b.getDictionaryAttr(text(
          "schedule",
          formatv("{0} x ({1}){2}", cluster.periods, llvm::join(turns, ", "),
                  cluster.isSinglePass ? "" : ", in turns as tokens allow"))));
  }
  const dataflow::Channel *next = graph.channels.data();
  for (Operation &reader : body)
    for (Value signal : reader.getOperands())
      if (const dataflow::Channel &channel = *next++;
          !isConstant(signal) && channel.from.name != channel.to.name)
        channels.push_back(b.getDictionaryAttr(
            {text("name", channel.from.name + " -> " + channel.to.name),
             number("tokens", getTokens(signal)),
             number("initial", channel.initial),
             number("bytes", getSignalType(signal).getTokenBytes())}));
  return b.getDictionaryAttr({{"actors", b.getArrayAttr(actors)},
                              {"cycles", b.getArrayAttr(cycles)},
                              {"channels", b.getArrayAttr(channels)}});
}

void Scheduler::rewritePorts(TypeRange inputs, TypeRange outputs) {
  auto addRate = [](PortAttr port, Attribute firings) {
    return PortAttr::get(port.getContext(), port.getName(), port.getShape(),
                         port.getCType(),
                         port.getRate() * cast<IntegerAttr>(firings).getInt());
  };
  StringRef key = ForSyDeDialect::kPortAttrName;
  for (unsigned i = 0; i != inputs.size(); ++i)
    network.setArgAttr(
        i, key,
        addRate(network.getInputPort(i), network.removeArgAttr(i, kFirings)));
  for (unsigned i = 0; i != outputs.size(); ++i)
    network.setResultAttr(
        i, key,
        addRate(network.getOutputPort(i),
                network.removeResultAttr(
                    i, StringAttr::get(network.getContext(), kFirings))));
  network.setType(FunctionType::get(network.getContext(), inputs, outputs));
}

LogicalResult Scheduler::rewrite() {
  SymbolTable symbols(network->getParentOp());
  Block &period = network.getBody().emplaceBlock();
  PeriodBuilder b(period);
  for (BlockArgument input : body.getArguments())
    b.define(input, period.addArgument(PeriodBuilder::getPeriodType(input),
                                       input.getLoc()));
  // In the old order, which is that of the effects.
  DenseSet<const dataflow::Cluster *> built;
  for (auto [process, cluster] : llvm::zip(processes, clusterOf)) {
    if (!built.insert(cluster).second)
      continue;
    auto members = llvm::map_to_vector(
        cluster->actors, [&](unsigned actor) { return processes[actor]; });
    if (failed(cluster->isCyclic ? buildCluster(b, members, cluster->periods,
                                                cluster->isSinglePass, symbols)
                                 : b.lift(process)))
      return failure();
  }
  Operation *output = body.getTerminator();
  auto outputs = llvm::map_to_vector(output->getOperands(),
                                     [&](Value old) { return b.get(old); });
  OutputOp::create(b, output->getLoc(), outputs);
  rewritePorts(period.getArgumentTypes(), ValueRange(outputs).getTypes());
  body.dropAllDefinedValueUses();
  body.erase();
  return success();
}

namespace {
struct ScheduleActors : forsyde::impl::ScheduleActorsPassBase<ScheduleActors> {
  void runOnOperation() override {
    if (!isDataflow(getOperation()))
      return markAllAnalysesPreserved();
    FailureOr<NetworkOp> network = getTopNetwork(getOperation());
    if (failed(network) || failed(schedule(*network)))
      signalPassFailure();
  }

  LogicalResult schedule(NetworkOp network) {
    auto actors = network.getOps<ActorOp>();
    if (actors.empty())
      return success();
    if (!(*actors.begin())->hasAttr(kFirings))
      return (*actors.begin()).emitOpError("must be balanced first");
    Scheduler scheduler(network);
    if (failed(scheduler.findClusters()))
      return failure();
    // A cycle's function calls the others through pointers.
    OpPassManager wrap(ModuleOp::getOperationName());
    wrap.addPass(createWrapFunctionsPass());
    if (scheduler.hasCycles() && failed(runPipeline(wrap, getOperation())))
      return failure();
    network->setAttr(kPeriodAttrName, scheduler.describe());
    return scheduler.rewrite();
  }
};
} // namespace
