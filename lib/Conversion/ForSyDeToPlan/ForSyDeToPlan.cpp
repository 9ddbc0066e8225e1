//===- ForSyDeToPlan.cpp - Writing the plan -------------------------------===//

#include "ItemBuilder.h"
#include "Nodes.h"
#include "forsyde/Conversion/ForSyDeToPlan/Passes.h"
#include "forsyde/Conversion/ForSyDeToPlan/Remarks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Remarks.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace forsyde {
#define GEN_PASS_DEF_CONVERTFORSYDETOPLAN
#include "forsyde/Conversion/ForSyDeToPlan/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using namespace forsyde::planner;

constexpr size_t kMaxNameLength = 48;

namespace {
class PlanWriter {
public:
  PlanWriter(Graph &graph, NetworkOp network);
  LogicalResult write();

private:
  StringAttr makeSymbol(StringRef name);
  FlatSymbolRefAttr getSymbol(Buffer *buffer);
  void writeBuffer(Buffer &buffer);
  plan::KernelOp writeKernel(const Kernel &kernel);
  void writeSteps(const Scope &scope, Region &region);

  Graph &graph;
  NetworkOp network;
  /// Inserts before the program.
  OpBuilder builder;
  llvm::StringSet<> taken;
  llvm::StringMap<unsigned> lastSuffix;
  /// The buffers in use.
  DenseMap<Buffer *, FlatSymbolRefAttr> symbols;
  /// The steps of each scope, by falling level.
  std::map<
      const Scope *,
      std::multimap<int64_t, PointerUnion<Kernel *, Scope *>, std::greater<>>>
      stepsOf;
  bool hasFailed = false;
};
} // namespace

PlanWriter::PlanWriter(Graph &graph, NetworkOp network)
    : graph(graph), network(network), builder(network) {
  for (auto symbol : network->getBlock()->getOps<SymbolOpInterface>())
    if (symbol != network)
      taken.insert(symbol.getName());
  for (Kernel &kernel : llvm::reverse(graph.kernels))
    if (!kernel.roots.empty())
      stepsOf[kernel.parent].emplace(kernel.level, &kernel);
  for (Scope &scope : llvm::drop_begin(graph.scopes))
    stepsOf[scope.parent].emplace(scope.level, &scope);
}

/// A new C identifier that looks like `name`.
StringAttr PlanWriter::makeSymbol(StringRef name) {
  std::string stem = name.empty() || llvm::isDigit(name.front()) ? "_" : "";
  for (char c : name.take_front(kMaxNameLength))
    stem += llvm::isAlnum(c) ? c : '_';
  std::string symbol = stem;
  while (!taken.insert(symbol).second)
    symbol = stem + "_" + std::to_string(++lastSuffix[stem]);
  return builder.getStringAttr(symbol);
}

FlatSymbolRefAttr PlanWriter::getSymbol(Buffer *buffer) {
  if (!buffer)
    return {};
  if (buffer->state)
    getSymbol(buffer->state);
  FlatSymbolRefAttr &symbol = symbols[buffer];
  if (!symbol)
    symbol = FlatSymbolRefAttr::get(makeSymbol(buffer->name));
  return symbol;
}

void PlanWriter::writeBuffer(Buffer &buffer) {
  plan::BufferOp::create(builder, buffer.loc, getSymbol(&buffer).getValue(),
                         buffer.kind, buffer.type, buffer.port, buffer.initial,
                         getSymbol(buffer.state));
}

/// Moves an item's code to `region`, whose arguments follow `buffers`.
static void moveItem(ItemBuilder &item, Block &source, Region &region,
                     ArrayRef<Buffer *> buffers) {
  Block &target = region.emplaceBlock();
  for (BlockArgument index :
       source.getArguments().take_front(plan::KernelOp::FirstBuffer))
    index.replaceAllUsesWith(
        target.addArgument(index.getType(), index.getLoc()));
  for (Buffer *buffer : buffers) {
    Value old = item.getBuffer(*buffer);
    old.replaceAllUsesWith(target.addArgument(old.getType(), old.getLoc()));
  }
  target.getOperations().splice(target.end(), source.getOperations());
}

/// A kernel may begin as a copy, and then take in the process that it followed
/// to the CPU.
static StringRef getWhyHost(const Kernel &kernel, ArrayRef<Node *> nodes) {
  for (Node *node : nodes)
    if (!node->isDevice() && node->whyHost != Placement::kFollowsData &&
        node->whyHost != Placement::kFollowsLoop)
      return node->whyHost;
  return kernel.whyHost;
}

/// A cycle or a loop has one target, which may be wrong for one of its nodes.
static LogicalResult checkPlacement(const Kernel &kernel,
                                    ArrayRef<Node *> nodes) {
  for (const Node *node : llvm::reverse(nodes)) {
    const Node::Origin &origin = node->origin;
    if (kernel.isDevice() || !origin.isPlacedOn("gpu") ||
        isa<FeedbackNode, LineNode, WireNode>(node))
      continue;
    if (node->isDevice() || node->whyHost == Placement::kFollowsLoop)
      return emitError(origin.loc)
             << "process '" << origin.name
             << "' is placed on the GPU, but must run with the rest of its "
                "cycle or loop, where another process needs the CPU; remove "
                "the placement, or let all of them run on the GPU";
    emitWarning(origin.loc) << "process '" << origin.name
                            << "' runs on the CPU despite its placement, since "
                            << getWhyHost(kernel, nodes);
  }
  return success();
}

/// Gives a kernel the locations and overrides of its nodes, and tells why it is
/// no better.
static void describeKernel(plan::KernelOp op, const Kernel &kernel,
                           ArrayRef<Node *> nodes) {
  auto report = [&](StringRef name, Location loc, StringRef why) {
    remark::missed(loc, remark::RemarkOpts::name(name)
                            .category(kPlanRemarks)
                            .function(op.getSymName()))
        << remark::reason("{0}", why);
  };
  op->setLoc(
      FusedLoc::get(op.getContext(),
                    llvm::map_to_vector(llvm::reverse(nodes), [](Node *node) {
                      return node->origin.loc;
                    })));
  if (!kernel.isDevice())
    report(kOnHostRemark, op.getLoc(), getWhyHost(kernel, nodes));
  for (Node *node : llvm::reverse(nodes)) {
    const Node::Origin &origin = node->origin;
    if (!node->whyStored.empty())
      report(kNotFusedRemark, origin.loc, node->whyStored);
    if (origin.overrides)
      for (NamedAttribute attribute : origin.overrides)
        op->setDiscardableAttr(attribute.getName(), attribute.getValue());
  }
  // A wire computes nothing, so its placement counts for less.
  if (llvm::any_of(nodes,
                   [](Node *node) { return node->origin.isPlacedOn("gpu"); }))
    op->setDiscardableAttr(kPlacementAttrName,
                           StringAttr::get(op.getContext(), "gpu"));
}

plan::KernelOp PlanWriter::writeKernel(const Kernel &kernel) {
  // It is named after the last process that it stores, rather than a copy.
  auto *named = llvm::find_if_not(kernel.roots, llvm::IsaPred<WireNode>);
  const Node::Origin &origin =
      (named == kernel.roots.end() ? kernel.roots.front() : *named)->origin;
  Block generalBlock, interiorBlock;
  ItemBuilder general(kernel, origin.loc, generalBlock, /*interior=*/false);
  general.buildKernel();
  ItemBuilder interior(kernel, origin.loc, interiorBlock, /*interior=*/true);
  interior.buildKernel();

  llvm::SetVector<Buffer *> used;
  for (ItemBuilder *item : {&general, &interior})
    used.insert_range(item->buffers.keys());
  SmallVector<Buffer *> reads, writes;
  for (Buffer *buffer : used)
    (kernel.writes(*buffer) ? writes : reads).push_back(buffer);
  auto buffers = llvm::to_vector(llvm::concat<Buffer *>(reads, writes));
  auto getSymbols = [&](ArrayRef<Buffer *> some) {
    return builder.getArrayAttr(llvm::map_to_vector(
        some, [&](Buffer *one) -> Attribute { return getSymbol(one); }));
  };

  Margins &margins = interior.margins;
  if (margins.shape.empty())
    margins.setShape(kernel.lanes);
  plan::KernelOp::Properties properties;
  properties.setSymName(makeSymbol(origin.name));
  properties.setSchedule(
      plan::ScheduleAttr::get(builder.getContext(), kernel.schedule));
  properties.setShape(builder.getDenseI64ArrayAttr(margins.shape));
  properties.setReads(getSymbols(reads));
  properties.setWrites(getSymbols(writes));
  auto op = plan::KernelOp::create(builder, origin.loc, {}, {}, properties);
  op.setDevice(kernel.isDevice());
  op.setTeam(kernel.team.size);
  op.setOrdered(kernel.team.ordered);
  op.setRounds(kernel.team.rounds);
  describeKernel(op, kernel, general.nodes.getArrayRef());
  hasFailed =
      hasFailed || failed(checkPlacement(kernel, general.nodes.getArrayRef()));
  op.setCost(uint64_t(std::clamp(interior.work, 1.0, 1e12)));
  moveItem(general, generalBlock, op.getGeneral(), buffers);
  if (margins.any()) {
    op.setBefore(margins.before);
    op.setAfter(margins.after);
    moveItem(interior, interiorBlock, op.getInterior(), buffers);
  }
  return op;
}

void PlanWriter::writeSteps(const Scope &scope, Region &region) {
  Location loc = network.getLoc();
  auto inside = OpBuilder::atBlockEnd(&region.emplaceBlock());
  for (auto [level, step] : stepsOf[&scope]) {
    if (auto *kernel = dyn_cast<Kernel *>(step)) {
      plan::KernelOp op = writeKernel(*kernel);
      plan::LaunchOp::create(inside, op.getLoc(), op.getSymName());
    } else if (Scope &loop = *cast<Scope *>(step);
               loop.kind == Scope::Kind::EachTick) {
      writeSteps(loop, plan::EachTickOp::create(inside, loc).getRegion());
    } else {
      writeSteps(loop, plan::RepeatOp::create(inside, loc, loop.count,
                                              getSymbol(loop.counter),
                                              getSymbol(loop.active))
                           .getRegion());
    }
  }
  for (auto [first, second] : scope.swaps)
    plan::SwapOp::create(inside, loc, getSymbol(first), getSymbol(second));
}

LogicalResult PlanWriter::write() {
  // Ports get their own names, and are there even if nothing uses them.
  for (Buffer &buffer : graph.buffers)
    if (buffer.port)
      getSymbol(&buffer);
  builder.setInsertionPointAfter(network);
  auto program = plan::ProgramOp::create(
      builder, network.getLoc(), network.getSymName(), plan::Target::GPU);
  builder.setInsertionPoint(program);
  writeSteps(graph.program, program.getRegion());

  builder.setInsertionPoint(network);
  for (Buffer &buffer : graph.buffers)
    if (symbols.contains(&buffer))
      writeBuffer(buffer);
  network.erase();
  return failure(hasFailed);
}

LogicalResult planner::emitPlan(Graph &graph, NetworkOp network) {
  return PlanWriter(graph, network).write();
}

namespace {
struct ConvertForSyDeToPlan
    : forsyde::impl::ConvertForSyDeToPlanBase<ConvertForSyDeToPlan> {
  void runOnOperation() override {
    FailureOr<NetworkOp> network = getTopNetwork(getOperation());
    if (failed(network))
      return signalPassFailure();
    WalkResult walk = network->walk([](InstanceOp instance) -> WalkResult {
      return instance.emitOpError("must be flattened before planning");
    });
    if (walk.wasInterrupted())
      return signalPassFailure();

    Graph graph;
    buildGraph(*network, graph);
    formKernels(graph);
    if (failed(emitPlan(graph, *network)))
      signalPassFailure();
  }
};
} // namespace
