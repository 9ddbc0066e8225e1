//===- BuildKernels.cpp - From steps of stages to kernels -----------------===//

#include "Items/Segments.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Runtime/Machine.h"
#include <map>

namespace forsyde::plan {
#define GEN_PASS_DEF_BUILDKERNELS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The stages that one kernel runs, in order.
using Roots = SmallVector<Operation *>;

/// The axes of a stage's lanes, if it tells them apart.
static ShapeRef getAxes(Operation *stage, bool onlyForWindows) {
  if (auto coordinates = dyn_cast<CoordinatesOp>(stage))
    return onlyForWindows ? ShapeRef() : coordinates.getShape();
  auto map = dyn_cast<MapOp>(stage);
  if (map && llvm::any_of(map.getAccesses().getAsRange<AccessAttr>(),
                          [&](AccessAttr access) {
                            return !access.keepsToLane() &&
                                   !access.getShape().empty() &&
                                   (access.getBorder() || !onlyForWindows);
                          }))
    return map.getShape();
  return {};
}

/// Any shape is right for a kernel's lanes. That of a window saves the most
/// arithmetic, and that of a window which reads the results lets them be tiled.
static Shape chooseShape(const Roots &roots, Extent lanes) {
  llvm::SetVector<Operation *> stages(llvm::from_range, llvm::reverse(roots));
  for (size_t next = 0; next < stages.size(); ++next)
    stages[next]->walk([&](Stage stage) {
      stages.insert(stage);
      for (Value input : stage->getOperands())
        if (Operation *producer = input.getDefiningOp();
            producer && !isStored(input))
          stages.insert(producer);
    });
  for (Operation *root : roots)
    for (Operation *reader : root->getUsers())
      if (!getAxes(reader, /*onlyForWindows=*/true).empty())
        stages.insert(reader);
  for (bool onlyForWindows : {true, false})
    for (Operation *stage : stages)
      if (ShapeRef axes = getAxes(stage, onlyForWindows);
          !axes.empty() && llvm::product_of(axes) == lanes)
        return Shape(axes);
  auto map = dyn_cast<MapOp>(roots.back());
  return map ? Shape(map.getShape()) : Shape{lanes};
}

/// Prefers a process's own reason. That of the step may only say that a copy
/// followed the process to the CPU, before the two were fused.
static StringAttr chooseWhyHost(StepAttr step, ArrayRef<Operation *> stages) {
  for (Operation *stage : stages)
    if (auto why = getWhyHost(stage);
        why && why != kFollowsData && why != kFollowsLoop)
      return why;
  return step.getHost();
}

/// A cycle or a loop has one target, which may be wrong for one of its stages.
static LogicalResult checkPlacement(StringRef whyHost,
                                    ArrayRef<Operation *> stages) {
  for (Operation *stage : llvm::reverse(stages)) {
    if (!isPlacedOn(stage, "gpu") || isa<FeedbackOp>(stage) || isWire(stage))
      continue;
    StringRef id = cast<Stage>(stage).getId();
    auto own = getWhyHost(stage);
    if (!own || own == kFollowsLoop)
      return emitError(stage->getLoc())
             << "process '" << id
             << "' is placed on the GPU, but must run with the rest of its "
                "cycle or loop, where another process needs the CPU; remove "
                "the placement, or let all of them run on the GPU";
    emitWarning(stage->getLoc())
        << "process '" << id
        << "' runs on the CPU despite its placement, since " << whyHost;
  }
  return success();
}

/// Gives a kernel the locations, overrides and reasons of its stages.
static void describe(KernelOp kernel, ArrayRef<Operation *> stages) {
  MLIRContext *context = kernel.getContext();
  SmallVector<Location> locations;
  SmallVector<Attribute> reasons;
  bool wantsDevice = false;
  for (Operation *stage : llvm::reverse(stages)) {
    locations.push_back(stage->getLoc());
    if (auto why = stage->getAttrOfType<StringAttr>(kWhyStoredAttrName))
      reasons.push_back(NameLoc::get(why, stage->getLoc()));
    if (Attribute why = stage->getAttr(kWhyUntiledAttrName))
      kernel->setAttr(kWhyUntiledAttrName, why);
    inheritPlacement(kernel, stage);
    wantsDevice |= isPlacedOn(stage, "gpu");
    if (auto feedback = dyn_cast<FeedbackOp>(stage);
        feedback && feedback.getWhyInOrder())
      kernel.setWhyInOrderAttr(feedback.getWhyInOrderAttr());
    auto line = dyn_cast<DelayLineOp>(stage);
    if (isSplit(stage) || (line && line.getClock()))
      kernel.setSplit(true);
    if (auto map = dyn_cast<MapOp>(stage); map && map.getEndsIteration())
      kernel.setIterations(1);
  }
  kernel->removeAttr(kHostAttrName);
  kernel->setLoc(FusedLoc::get(context, locations));
  if (!reasons.empty())
    kernel.setWhyStoredAttr(ArrayAttr::get(context, reasons));
  // A wire computes nothing, so its placement counts for less.
  if (wantsDevice)
    kernel->setAttr(kPlacementAttrName, StringAttr::get(context, "gpu"));
}

/// Whether the kernel stays within what a GPU's driver grants each thread.
static bool fitsDevice(KernelOp kernel) {
  int64_t bytes = 0;
  kernel.walk([&](LocalOp local) { bytes += local.getType().getBytes(); });
  return bytes <= forsydeGpu.privateBytes &&
         int64_t(kernel.getBufferArguments().size()) <= forsydeGpu.buffers;
}

namespace {
/// Replaces the stages of one program by launches.
class ProgramBuilder {
public:
  /// `labels` names the kernels as if no other program had any.
  ProgramBuilder(ProgramOp program, Symbols &symbols, const CostModel &costs,
                 Namespace labels);
  LogicalResult build();

  SmallVector<KernelOp> kernels;
  unsigned numEvicted = 0;

private:
  void buildSteps(Operation *scope, Region &target);
  void buildLoop(LoopOp loop, OpBuilder &b);
  void buildSettling(LoopOp loop, OpBuilder &b);
  KernelOp buildKernel(const Roots &roots);
  SegmentsAttr buildSegments(const Roots &roots, KernelOp inOrder);
  KernelOp finishKernel(ItemBuilder &item, Stage named, StepAttr step);
  void place(KernelOp kernel, StepAttr step, ArrayRef<Operation *> stages);

  ProgramOp program;
  Symbols &symbols;
  const CostModel &costs;
  Namespace labels;
  /// The steps of each scope, by their numbers.
  DenseMap<Operation *, std::map<int64_t, Roots>> stepsOf;
  bool hasFailed = false;
};
} // namespace

ProgramBuilder::ProgramBuilder(ProgramOp program, Symbols &symbols,
                               const CostModel &costs, Namespace labels)
    : program(program), symbols(symbols), costs(costs),
      labels(std::move(labels)) {
  program.walk([&](Operation *op) {
    // A line in a cycle is saved after the cycle's last tick.
    if (auto step = op->getAttrOfType<StepAttr>(kStepAttrName))
      stepsOf[isa<DelayLineOp>(op) ? program : op->getParentOp()]
             [step.getNumber()]
                 .push_back(op);
  });
}

void ProgramBuilder::place(KernelOp kernel, StepAttr step,
                           ArrayRef<Operation *> stages) {
  if (step.getHost()) {
    kernel.setWhyHostAttr(chooseWhyHost(step, stages));
    hasFailed =
        hasFailed || failed(checkPlacement(*kernel.getWhyHost(), stages));
  } else if (program.getTarget() == Target::CPU) {
    return;
  } else if (fitsDevice(kernel)) {
    kernel.setDevice(true);
    if (int64_t threads =
            Tuning(kernel).getWorkgroup(getWorkgroup(stages.front())))
      kernel.setWorkgroup(threads);
  } else if (isPlacedOn(kernel, "gpu")) {
    emitError(kernel.getLoc())
        << "a process here is placed on the GPU, but its kernel needs more "
           "private memory or more buffers than a GPU grants; remove the "
           "placement, or make each lane's tokens smaller";
    hasFailed = true;
  } else {
    kernel.setWhyHost(
        "a GPU thread could not hold its buffers or private memory");
    ++numEvicted;
  }
}

KernelOp ProgramBuilder::buildKernel(const Roots &roots) {
  auto step = roots.front()->getAttrOfType<StepAttr>(kStepAttrName);
  // It is named after the last process that it stores, rather than a copy.
  auto backwards = llvm::reverse(roots);
  auto found = llvm::find_if(backwards, [](Operation *root) {
    return !isWire(root) && root->hasAttr(kStoredAttrName);
  });
  auto named = cast<Stage>(found == backwards.end() ? roots.back() : *found);

  ItemBuilder item(named.getLoc(), chooseShape(roots, step.getLanes()), symbols,
                   costs);
  item.guard(getKernelGuard(named));
  for (Operation *root : roots)
    item.run(root);
  return finishKernel(item, named, step);
}

/// Adds the kernels that may run the ticks of `inOrder` in parallel.
SegmentsAttr ProgramBuilder::buildSegments(const Roots &roots,
                                           KernelOp inOrder) {
  // Each state adds two buffers to the two that it has.
  if (!SegmentBuilder::applies(roots, inOrder.getDevice()) ||
      2 * int64_t(inOrder.getBufferArguments().size()) >= forsydeGpu.buffers)
    return {};
  SegmentBuilder segments(roots, inOrder, symbols, costs);
  auto add = [&](StringRef role, void (SegmentBuilder::*build)(ItemBuilder &)) {
    ItemBuilder item(inOrder.getLoc(), inOrder.getShape(), symbols, costs);
    (segments.*build)(item);
    KernelOp kernel = kernels.emplace_back(item.finish());
    kernel.setSymName(symbols.claim(inOrder.getSymName() + role));
    kernel.setLabel((inOrder.getDisplayName() + role).str());
    kernel.setDevice(inOrder.getDevice());
    kernel.setSchedule(kernel.getSegments() ? Schedule::Lanes
                                            : Schedule::Parallel);
    if (kernel.getSegments()) {
      kernel.setWorkgroup(inOrder.getWorkgroup());
      inheritPlacement(kernel, inOrder);
    }
    return kernel;
  };
  KernelOp prepare = add("_prepare", &SegmentBuilder::buildPrepare);
  KernelOp link = add("_link", &SegmentBuilder::buildLink);
  KernelOp run = add("_run", &SegmentBuilder::buildRun);
  if (segments.isNarrow() && !isPlacedOn(inOrder, "gpu"))
    inOrder.setDevice(false);
  return segments.getAttribute(prepare, link, run);
}

KernelOp ProgramBuilder::finishKernel(ItemBuilder &item, Stage named,
                                      StepAttr step) {
  KernelOp kernel = kernels.emplace_back(item.finish());
  kernel.setSchedule(step.getSchedule());
  kernel.setSymName(symbols.claim(named.getId()));
  if (std::string label = labels.claim(named.getId());
      label != kernel.getSymName() && program.getTarget() == Target::CPU)
    kernel.setLabel(label);
  describe(kernel, item.stages.getArrayRef());
  place(kernel, step, item.stages.getArrayRef());
  return kernel;
}

void ProgramBuilder::buildLoop(LoopOp loop, OpBuilder &b) {
  auto getBuffer = [](Value signal) { return getHome(signal).getBuffer(); };
  auto repeat = RepeatOp::create(
      b, loop.getLoc(), loop.getCount(),
      loop.getRound().use_empty() ? nullptr : getBuffer(loop.getRound()),
      loop.getStops() ? getBuffer(loop.getCarried().back()) : nullptr);
  buildSteps(loop, repeat.getRegion());
  auto end = OpBuilder::atBlockEnd(repeat.getBody());
  // Where each yielded signal lies, after the swaps so far. No kernel touches
  // an empty token, so the runtime has no buffer for it.
  auto places = llvm::map_to_vector(
      loop.getBody()->getTerminator()->getOperands(), [&](Value signal) {
        return getSize(signal) == 0 ? nullptr : getBuffer(signal);
      });
  for (auto [fed, place] : llvm::zip_equal(loop.getFeeds(), places)) {
    if (fed < 0 || !place)
      continue;
    FlatSymbolRefAttr from = std::exchange(place, nullptr);
    FlatSymbolRefAttr to = getBuffer(loop.getCarried()[fed]);
    if (from != to)
      SwapOp::create(end, loop.getLoc(), to, from);
    llvm::replace(places, to, from);
  }
}

/// Copies the results of stale ticks to where the others have theirs.
void ProgramBuilder::buildSettling(LoopOp loop, OpBuilder &b) {
  OperandRange yielded = loop.getBody()->getTerminator()->getOperands();
  auto guard = yielded.back().getDefiningOp<Stage>();
  for (auto [result, other, fed] :
       llvm::zip(loop.getResults(), yielded.drop_back(), loop.getFeeds())) {
    if (fed < 0 || result.use_empty() || getSize(result) == 0)
      continue;
    ItemBuilder item(loop.getLoc(), getSize(other) / getGrain(other), symbols,
                     costs);
    item.guard(loop.getCarried().back());
    item.kernel->setWhenStale(true);
    item.stages.insert(guard);
    Span piece = Span::getPiece(result, {0, item.lane});
    Value source = item.read(other, piece);
    item.copy(source, item.getResult(result, piece));
    KernelOp kernel = finishKernel(
        item, guard, guard->getAttrOfType<StepAttr>(kStepAttrName));
    LaunchOp::create(b, kernel.getLoc(), kernel.getSymName(),
                     /*segments=*/nullptr);
  }
}

void ProgramBuilder::buildSteps(Operation *scope, Region &target) {
  OpBuilder b(program.getContext());
  b.createBlock(&target);
  for (const auto &[number, ops] : std::exchange(stepsOf[scope], {})) {
    if (auto loop = dyn_cast<LoopOp>(ops.front())) {
      buildLoop(loop, b);
      if (loop.getStops())
        buildSettling(loop, b);
    } else if (auto cycle = dyn_cast<CycleOp>(ops.front())) {
      buildSteps(
          cycle,
          EachTickOp::create(b, cycle.getLoc(), cycle.getStep()).getRegion());
    } else {
      KernelOp kernel = buildKernel(ops);
      LaunchOp::create(b, kernel.getLoc(), kernel.getSymName(),
                       buildSegments(ops, kernel));
    }
  }
}

/// Whether a loop that does not stop yields one of its own signals, once.
static bool isPassedOn(OpOperand &use) {
  auto loop = dyn_cast<LoopOp>(use.getOwner()->getParentOp());
  return loop && isa<plan::YieldOp>(use.getOwner()) && !loop.getStops() &&
         loop.getFeeds()[use.getOperandNumber()] >= 0 &&
         llvm::is_contained(loop.getCarried(), use.get()) &&
         llvm::count(use.getOwner()->getOperands(), use.get()) == 1;
}

/// Checks that the earlier passes have given `op` and its operands their
/// places.
static WalkResult checkDecided(Operation *op) {
  if (isa<LaunchOp>(op))
    return op->emitOpError("stands in a program that is built already");
  if ((isa<LoopOp>(op) || op->hasAttr(kStoredAttrName)) &&
      !op->hasAttr(kHomesAttrName))
    return op->emitOpError("has no buffers; run 'plan-assign-buffers'");
  if (!isa<SinkOp, LoopOp>(isa<plan::YieldOp>(op) ? op->getParentOp() : op))
    return success();
  for (OpOperand &use : op->getOpOperands())
    if (Value signal = lookThroughCycle(use.get());
        getSize(signal) != 0 && !isPassedOn(use) &&
        !(signal.getDefiningOp<Stage>() && isStored(signal) &&
          getDestination(signal) == &use))
      return op->emitOpError("needs a stage that stores its result here alone");
  return success();
}

LogicalResult ProgramBuilder::build() {
  if (program.walk(checkDecided).wasInterrupted())
    return failure();
  Region launches;
  buildSteps(program, launches);
  program.getRegion().takeBody(launches);
  return failure(hasFailed);
}

namespace {
struct BuildKernels : plan::impl::BuildKernelsBase<BuildKernels> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    Symbols symbols(module);
    CostModel costs(module);
    Namespace labels = symbols.getNames();
    SmallVector<std::pair<ProgramOp, SmallVector<KernelOp>>> built;
    // The GPU's program comes last, and gets the plainest symbols.
    SmallVector<ProgramOp> programs(module.getOps<ProgramOp>());
    for (ProgramOp program : llvm::reverse(programs)) {
      ProgramBuilder builder(program, symbols, costs, labels);
      if (failed(builder.build()))
        signalPassFailure();
      numKernels += builder.kernels.size();
      numEvicted += builder.numEvicted;
      built.emplace_back(program, builder.kernels);
      // If no kernel fits the GPU, the program serves as the CPU's.
      if (builder.numEvicted != 0 &&
          llvm::none_of(builder.kernels,
                        [](KernelOp kernel) { return kernel.getDevice(); })) {
        if (ProgramOp cpu = getProgram(module, Target::CPU))
          cpu.erase();
        program.setTarget(Target::CPU);
        break;
      }
    }
    for (auto &[program, kernels] : built)
      for (KernelOp kernel : kernels)
        OpBuilder(program).insert(kernel);
    eraseUnusedBuffers(module);
    for (NestOp nest : llvm::make_early_inc_range(module.getOps<NestOp>()))
      nest.erase();
  }
};
} // namespace
