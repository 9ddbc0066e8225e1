//===- Traffic.cpp - What the runtime plans its copies and targets by -----===//

#include "Rows.h"

#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/Plan/Transforms/Launches.h"
#include "forsyde/Dialect/Plan/Transforms/Reach.h"
#include "forsyde/Runtime/CostModel.h"
#include "forsyde/Target/Stub/Estimate.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

#include <limits>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;

/// The bytes of a token that the kernel's lanes touch, or a bound on them.
static Extent getTouchedBytes(plan::KernelOp kernel, Value buffer) {
  Extent token = cast<plan::RefType>(buffer.getType()).getBytes();
  Extent perLane;
  for (Operation *user : buffer.getUsers()) {
    if (!isa<plan::ViewOp>(user) || kernel.isTiled() ||
        user->getParentOfType<LoopLikeOpInterface>())
      return token;
    if (kernel.getRoot()->getRegion(0).isAncestor(user->getParentRegion()))
      perLane += cast<plan::ViewOp>(user).getType().getBytes();
  }
  return token.getUsual() <=
                 plan::multiplyCounts(perLane.getUsual(),
                                      kernel.getNumLanes().getUsual())
             ? token
             : perLane * kernel.getNumLanes();
}

static ForSyDeFootprint getFootprint(plan::KernelOp kernel, Value buffer) {
  Extent token = cast<plan::RefType>(buffer.getType()).getBytes();
  ForSyDeFootprint footprint{};
  for (auto [isWritten, reach] : plan::getUses(kernel, buffer)) {
    if (!reach || reach->rowBytes != token)
      return {};
    footprint.isKnown = true;
    if (isWritten)
      footprint.behind = std::max<int64_t>(-reach->begin, 0);
    else
      footprint.ahead =
          std::max<int64_t>(reach->end - (token / kernel.getNumLanes()), 0);
  }
  return footprint;
}

void ProgramRows::addTraffic() {
  auto module = op->getParentOfType<ModuleOp>();
  SymbolTable symbols(module);
  plan::CostModel costs(module);
  plan::Launches launches(op, symbols);
  DenseMap<Attribute, Operation *> lastWriters;
  for (plan::KernelOp kernel : plan::getKernels(op, symbols))
    for (Attribute buffer : kernel.getWrites())
      lastWriters[buffer] = kernel;

  for (KernelRow &row : llvm::make_second_range(kernels)) {
    row.cost = costs.getWork(row.op);
    row.extents.rounds *= launches.getRounds(row.op);
    row.rounds = row.extents.rounds.getUsual();
    row.step = launches.getStep(row.op);
    wantsGpu |= plan::isPlacedOn(row.op, "gpu");
    for (auto [name, argument] :
         llvm::zip_equal(row.op.getBuffers(), row.op.getBufferArguments())) {
      auto buffer = symbols.lookup<plan::BufferOp>(name.getAttr());
      if (buffer.getKind() != plan::BufferKind::Work)
        (buffer.isPerTick() ? row.extents.tickBytes
                            : row.extents.launchBytes) +=
            getTouchedBytes(row.op, argument);
      // Only a kernel that runs once a block overlaps with its copies.
      if (!row.isOnDevice || launches.getRounds(row.op) != 1 || row.step != 0)
        continue;
      row.operandFootprints.push_back(getFootprint(row.op, argument));
      row.operandFootprints.back().completes =
          buffer.getKind() == plan::BufferKind::Output &&
          lastWriters.lookup(name) == row.op;
    }
    row.tickBytes = row.extents.tickBytes.getUsual();
    row.launchBytes = row.extents.launchBytes.getUsual();
  }
}

Estimate forsyde::estimateCall(ModuleOp plan, int64_t ticks,
                               bool dataOnDevice) {
  constexpr int32_t kTypicalThreads = 16;
  ForSyDeCall call{ticks, 0, 0, kTypicalThreads};
  for (plan::BufferOp buffer : plan.getOps<plan::BufferOp>())
    if (buffer.getKind() <= plan::BufferKind::Output)
      (dataOnDevice ? call.deviceBytes : call.hostBytes) +=
          static_cast<double>(buffer.getType().getTokenBytes().getUsual());

  Estimate estimate{0, std::numeric_limits<double>::infinity(),
                    forsydeEstimateStart(call, /*isCudaRunning=*/false), false};
  for (auto op : plan.getOps<plan::ProgramOp>()) {
    ProgramRows rows(op);
    rows.addTraffic();
    SmallVector<ForSyDeKernel, 0> kernels(
        llvm::make_second_range(rows.kernels));
    ForSyDeProgram program{};
    program.kernels = kernels.data();
    program.numKernels = static_cast<int32_t>(kernels.size());
    if (op.getTarget() == plan::Target::CPU)
      estimate.cpu = forsydeEstimateCpu(&program, call);
    else
      estimate.gpu = forsydeEstimateGpu(&program, call);
    estimate.wantsGpu |= rows.wantsGpu;
  }
  return estimate;
}
