//===- Explain.cpp - Following processes through the planner --------------===//
//
// Each process gets a location that points at its record. Passes fuse the
// locations of what they merge, so kernels and remarks lead back to records.
//
//===----------------------------------------------------------------------===//

#include "forsyde/Explain/Explain.h"
#include "Findings.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Period.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h"
#include "forsyde/Dialect/Plan/Transforms/Remarks.h"
#include "mlir/IR/Remarks.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::explanation;

static bool isProcess(Operation *op) {
  return isa<NetworkOp, IterateOp>(op->getParentOp()) && !isa<OutputOp>(op);
}

static void recordProcesses(NetworkOp network, std::deque<Process> &records) {
  auto add = [&](StringRef id, StringRef type, Process::Role role) {
    return &records.emplace_back(Process{id.str(), type, role, records.size()});
  };
  DenseMap<Value, Process *> producers;
  for (BlockArgument input : network.getArguments())
    producers[input] = add(network.getInputPort(input.getArgNumber()).getName(),
                           "InPort", Process::Role::Port);

  SmallVector<std::pair<Value, Process *>> reads;
  network.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == network || !isProcess(op))
      return;
    // A region with nothing but its terminator only rearranges.
    bool computes = op->getNumRegions() != 0 &&
                    !llvm::hasSingleElement(op->getRegion(0).front());
    Process *process =
        add(getProcessId(op), op->getName().stripDialect(),
            computes ? Process::Role::Function : Process::Role::Wire);
    op->setLoc(OpaqueLoc::get(process, op->getLoc()));
    SmallVector<Value> inputs = op->getOperands(), outputs = op->getResults();
    // A loop's body takes from the loop, and gives back to it.
    if (auto loop = dyn_cast<IterateOp>(op)) {
      Block &body = loop.getRegion().front();
      llvm::append_range(inputs, body.getTerminator()->getOperands());
      llvm::append_range(outputs, body.getArguments());
    }
    for (Value input : inputs)
      reads.emplace_back(input, process);
    for (Value output : outputs)
      producers[output] = process;
  });
  for (OpOperand &output :
       network.getBody().front().getTerminator()->getOpOperands())
    reads.emplace_back(
        output.get(),
        add(network.getOutputPort(output.getOperandNumber()).getName(),
            "OutPort", Process::Role::Port));
  for (auto [signal, reader] : reads)
    producers.at(signal)->readers.push_back(reader);
}

static void normalize(Processes &processes) {
  llvm::sort(processes,
             [](Process *a, Process *b) { return a->number < b->number; });
  processes.erase(llvm::unique(processes), processes.end());
}

static Processes getProcesses(Location loc) {
  Processes processes;
  loc->walk([&](Location part) {
    if (auto *process = OpaqueLoc::getUnderlyingLocationOrNull<Process *>(part))
      processes.push_back(process);
    return WalkResult::advance();
  });
  normalize(processes);
  return processes;
}

namespace {
struct Reason {
  Location loc;
  std::string remarkName;
  StringAttr text;
};
/// By the kernel's symbol.
using Reasons = llvm::StringMap<SmallVector<Reason>>;

struct ReasonCollector : remark::detail::MLIRRemarkStreamerBase {
  explicit ReasonCollector(Reasons &reasons) : reasons(reasons) {}
  void streamOptimizationRemark(const remark::detail::Remark &one) override {
    Location loc = one.getLocation();
    reasons[one.getFunction()].push_back(
        {loc, one.getRemarkName().str(),
         StringAttr::get(loc.getContext(), one.getArgs().front().val)});
  }
  Reasons &reasons;
};
} // namespace

static void recordKernels(Findings &findings, const Reasons &reasons) {
  SymbolTable symbols(findings.plan);
  findings.program = *plan::getProgram(findings.plan);
  findings.program.walk([&](plan::LaunchOp launch) {
    auto op = symbols.lookup<plan::KernelOp>(launch.getKernel());
    if (op.getCondition().getUsual() == 0)
      return;
    plan::SegmentsAttr segments = launch.getSegmentsAttr();
    auto usual =
        segments ? symbols.lookup<plan::KernelOp>(segments.getRun().getAttr())
                 : op;
    Kernel &kernel = findings.kernels.emplace_back(Kernel{
        op, launch, usual, usual.getDevice(), getProcesses(op.getLoc())});
    for (Process *process : kernel.processes)
      process->kernels.push_back(&kernel);
    for (const Reason &reason : reasons.lookup(op.getSymName())) {
      if (reason.remarkName == kOnHostRemark)
        kernel.whyHost = reason.text.str();
      else if (reason.remarkName == kNotTiledRemark)
        kernel.whyUntiled = reason.text.str();
      else if (reason.remarkName == kInOrderRemark)
        kernel.whyInOrder = reason.text.str();
      else
        kernel.whyStored[reason.text].append(getProcesses(reason.loc));
    }
    for (Processes &stored : llvm::make_second_range(kernel.whyStored))
      normalize(stored);
  });
}

FailureOr<Explanation> forsyde::explain(ModuleOp module, PassManager &planner,
                                        bool cpuOnly) {
  MLIRContext *context = module.getContext();
  auto run = [&](std::unique_ptr<Pass> pass) {
    PassManager pm(context);
    pm.addPass(std::move(pass));
    return pm.run(module);
  };
  // The records die with this call, and so must whatever points at them.
  OwningOpRef<ModuleOp> copy = module = module.clone();
  Findings findings{module, {}, {}};

  if (failed(run(createFlattenInstancesPass())))
    return failure();
  FailureOr<NetworkOp> network = getTopNetwork(module);
  if (failed(network))
    return failure();
  recordProcesses(*network, findings.processes);
  if (failed(run(createBalanceRatesPass())) ||
      failed(run(createScheduleActorsPass())))
    return failure();
  findings.period = (*network)->getAttrOfType<DictionaryAttr>(kPeriodAttrName);
  if (failed(run(createCanonicalizerPass())))
    return failure();
  network->walk([&](Operation *op) {
    Processes merged = getProcesses(op->getLoc());
    for (Process *process : merged)
      if (!process->leader)
        process->leader = merged.front();
  });

  Reasons reasons;
  remark::RemarkCategories categories;
  categories.missed = kPlanRemarks;
  bool planned =
      succeeded(remark::enableOptimizationRemarks(
          *context, std::make_unique<ReasonCollector>(reasons),
          std::make_unique<remark::RemarkEmittingPolicyAll>(), categories)) &&
      succeeded(planner.run(module));
  context->setRemarkEngine(nullptr);
  if (!planned)
    return failure();
  recordKernels(findings, reasons);
  return Explanation{writeReport(findings, cpuOnly), drawGraph(findings)};
}
