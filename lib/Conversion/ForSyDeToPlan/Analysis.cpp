//===- Analysis.cpp - What the planner asks about a network ---------------===//

#include "Analysis.h"
#include "Tuning.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::planner;

//===----------------------------------------------------------------------===//
// Components
//===----------------------------------------------------------------------===//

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

std::vector<Component> planner::findComponents(Block &body) {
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

std::optional<int64_t>
planner::getIndependentLanes(const Component &component) {
  DenseSet<Operation *> members(llvm::from_range, component.processes);
  SmallVector<int64_t> laneCounts;
  int64_t stateBytes = 0;
  Tuning tuning;
  for (Operation *process : component.processes) {
    Tuning own(process->getDiscardableAttrDictionary());
    if (getPurity(process) == Purity::Effects || !tuning.agreesWith(own))
      return std::nullopt;
    tuning.add(own);
    if (auto delay = dyn_cast<DelayOp>(process)) {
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
  int64_t lanes =
      laneCounts.empty()
          ? getSignalType(component.processes.front()->getResult(0)).getSize()
          : laneCounts.front();
  if (stateBytes == 0 || !llvm::all_equal(laneCounts) ||
      stateBytes / lanes > kMaxPieceBytes)
    return std::nullopt;
  return lanes;
}

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

std::optional<plan::Update> planner::matchUpdate(Region &region) {
  using plan::Update;
  Block &body = region.front();
  auto call = dyn_cast<CallOp>(body.front());
  if (!call || call->getNextNode() != body.getTerminator() ||
      !llvm::equal(call.getArguments(), body.getArguments()) ||
      !llvm::equal(call.getResults(), body.getTerminator()->getOperands()))
    return std::nullopt;
  auto function = SymbolTable::lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(
      call, call.getCalleeAttr());
  // Two loads, the operation, a store and the return.
  if (!function || !function.getBody().hasOneBlock() ||
      !llvm::hasNItems(function.front(), 5))
    return std::nullopt;
  auto store =
      dyn_cast<LLVM::StoreOp>(function.front().getTerminator()->getPrevNode());
  if (!store || store.getAddr() != function.getArgument(2))
    return std::nullopt;
  Operation *op = store.getValue().getDefiningOp();
  Type type = store.getValue().getType(), token = body.getArgument(0).getType();
  auto loads = [&](unsigned argument) {
    return llvm::any_of(op->getOperands(), [&](Value operand) {
      auto load = operand.getDefiningOp<LLVM::LoadOp>();
      return load && load.getAddr() == function.getArgument(argument);
    });
  };
  if (!op || !loads(0) || !loads(1) ||
      !(type.isInteger(32) || type.isInteger(64)) ||
      !token.isInteger(type.getIntOrFloatBitWidth()))
    return std::nullopt;
  return TypeSwitch<Operation *, std::optional<Update>>(op)
      .Case([](LLVM::AddOp) { return Update::Add; })
      .Case([](LLVM::AndOp) { return Update::And; })
      .Case([](LLVM::OrOp) { return Update::Or; })
      .Case([](LLVM::XOrOp) { return Update::Xor; })
      .Case([](LLVM::SMinOp) { return Update::Min; })
      .Case([](LLVM::SMaxOp) { return Update::Max; })
      .Case([](LLVM::UMinOp) { return Update::UMin; })
      .Case([](LLVM::UMaxOp) { return Update::UMax; })
      .Default(std::nullopt);
}

//===----------------------------------------------------------------------===//
// Costs
//===----------------------------------------------------------------------===//

/// Guesses, for what the IR does not tell.
constexpr Cost kLibraryCall = {24, 24};
constexpr double kTripCount = 32;

Cost CostModel::getCallee(Operation *call, SymbolRefAttr callee) {
  // The first entry ends recursion, and stands for a declaration.
  auto [known, isNew] = functions.try_emplace(callee, kLibraryCall);
  if (!isNew)
    return known->second;
  auto function =
      symbols.lookupNearestSymbolFrom<FunctionOpInterface>(call, callee);
  if (!function || function.isExternal())
    return kLibraryCall;
  Cost cost = get(function.getFunctionBody());
  return functions[callee] = cost;
}

Cost CostModel::get(Region &region) {
  Cost total;
  bool hasLoop = false;
  DenseSet<Block *> seen;
  region.walk<WalkOrder::PreOrder>([&](Operation *op) {
    seen.insert(op->getBlock());
    hasLoop |= isa<LoopLikeOpInterface>(op) ||
               llvm::any_of(op->getSuccessors(),
                            [&](Block *next) { return seen.contains(next); });
    if (auto call = dyn_cast<CallOp>(op)) {
      total += getCallee(op, call.getCalleeAttr());
    } else if (auto other = dyn_cast<CallOpInterface>(op)) {
      auto callee = dyn_cast<SymbolRefAttr>(other.getCallableForCallee());
      total += callee ? getCallee(op, callee) : kLibraryCall;
    } else if (!op->hasTrait<OpTrait::ConstantLike>() &&
               !op->hasTrait<OpTrait::IsTerminator>() &&
               // Inlining turns these into registers, or they are free.
               !isa<LLVM::AllocaOp, LLVM::GEPOp, LLVM::LoadOp, LLVM::StoreOp,
                    LLVM::ZExtOp, LLVM::SExtOp, LLVM::TruncOp>(op)) {
      total += {1, 1};
    }
  });
  if (hasLoop)
    total.work *= kTripCount;
  return total;
}
