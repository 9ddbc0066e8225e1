//===- Traffic.cpp - What the runtime plans its copies and targets by -----===//

#include "Traffic.h"

#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "forsyde/Runtime/CostModel.h"
#include "forsyde/Target/Stub/Estimate.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <limits>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;

/// A guess at the rounds of a loop that may stop early, and a bound on any
/// count, which keeps sums and products in range.
constexpr int64_t kOpenRounds = 32;
constexpr int64_t kMaxCount = int64_t{1} << 52;

static int64_t multiply(int64_t a, int64_t b) {
  return std::min(llvm::checkedMul(a, b).value_or(kMaxCount), kMaxCount);
}

//===----------------------------------------------------------------------===//
// One buffer of a kernel
//===----------------------------------------------------------------------===//

/// The bytes of a token that the kernel's lanes touch, or a bound on them.
static int64_t getTouchedBytes(plan::KernelOp kernel, unsigned argument) {
  Region &region =
      kernel.getInterior().empty() ? kernel.getGeneral() : kernel.getInterior();
  Value buffer = region.getArgument(argument);
  int64_t token = cast<plan::RefType>(buffer.getType()).getBytes();
  int64_t perLane = 0;
  for (Operation *user : buffer.getUsers()) {
    if (!isa<plan::PieceOp, plan::SliceOp>(user) ||
        user->getParentOfType<LoopLikeOpInterface>())
      return token;
    perLane += cast<plan::RefType>(user->getResult(0).getType()).getBytes();
  }
  return std::min(token, multiply(perLane, kernel.getNumLanes()));
}

/// Leaves `pieceBytes` zero unless every item keeps to pieces.
static ForSyDeFootprint getFootprint(plan::KernelOp kernel, unsigned argument,
                                     bool isWritten) {
  ForSyDeFootprint footprint{};
  for (Region &region : kernel->getRegions()) {
    if (region.empty())
      continue;
    for (Operation *user : region.getArgument(argument).getUsers()) {
      auto piece = dyn_cast<plan::PieceOp>(user);
      if (!piece || (isWritten && piece.getShift() != 0))
        return {};
      footprint.pieceBytes = piece.getType().getBytes();
      footprint.ahead =
          std::max(footprint.ahead, static_cast<int64_t>(piece.getShift()));
    }
  }
  return footprint;
}

//===----------------------------------------------------------------------===//
// The whole plan
//===----------------------------------------------------------------------===//

static void countLaunch(plan::LaunchOp launch, KernelTraffic &traffic) {
  int64_t rounds = 1;
  for (auto loop = launch->getParentOfType<plan::RepeatOp>(); loop;
       loop = loop->getParentOfType<plan::RepeatOp>()) {
    auto count = static_cast<int64_t>(loop.getCount());
    rounds = multiply(
        rounds, loop.getActiveAttr() ? std::min(count, kOpenRounds) : count);
  }
  traffic.rounds = std::min(traffic.rounds + rounds, kMaxCount);
  traffic.eachTick |= launch->getParentOfType<plan::EachTickOp>() != nullptr;
}

Traffic::Traffic(plan::ProgramOp program) {
  auto module = program->getParentOfType<ModuleOp>();
  SymbolTable symbols(module);
  for (plan::BufferOp buffer : module.getOps<plan::BufferOp>()) {
    partners.insert(buffer.getSymNameAttr());
    if (FlatSymbolRefAttr state = buffer.getOfAttr())
      partners.unionSets(buffer.getSymNameAttr(), state.getAttr());
  }
  program.walk([&](plan::SwapOp swap) {
    partners.unionSets(swap.getFirstAttr().getAttr(),
                       swap.getSecondAttr().getAttr());
  });

  DenseMap<Attribute, Operation *> lastWriters;
  program.walk([&](plan::LaunchOp launch) {
    auto kernel = symbols.lookup<plan::KernelOp>(launch.getKernel());
    countLaunch(launch, kernels[kernel]);
    for (Attribute buffer : kernel.getWrites())
      lastWriters[buffer] = kernel;
  });

  for (plan::KernelOp kernel : module.getOps<plan::KernelOp>()) {
    KernelTraffic &traffic = kernels[kernel];
    bool canOverlap =
        kernel.getDevice() && traffic.rounds == 1 && !traffic.eachTick;
    for (auto [index, name] : llvm::enumerate(kernel.getBuffers())) {
      auto buffer = symbols.lookup<plan::BufferOp>(name.getAttr());
      unsigned argument = plan::KernelOp::FirstBuffer + index;
      (buffer.isPerTick() ? traffic.tickBytes : traffic.launchBytes) +=
          getTouchedBytes(kernel, argument);
      if (!canOverlap)
        continue;
      ForSyDeFootprint footprint =
          getFootprint(kernel, argument, index >= kernel.getReads().size());
      footprint.completes = buffer.getKind() == plan::BufferKind::Output &&
                            lastWriters.lookup(name) == kernel;
      traffic.footprints.push_back(footprint);
    }
    auto placement = kernel->getAttrOfType<StringAttr>(kPlacementAttrName);
    wantsGpu |= placement && placement == "gpu";
  }
}

Estimate forsyde::estimateCall(ModuleOp plan, int64_t ticks,
                               bool dataOnDevice) {
  constexpr int32_t kTypicalThreads = 16;
  ForSyDeCall call{ticks, 0, 0, kTypicalThreads};
  for (plan::BufferOp buffer : plan.getOps<plan::BufferOp>())
    if (buffer.getKind() <= plan::BufferKind::Output)
      (dataOnDevice ? call.deviceBytes : call.hostBytes) +=
          static_cast<double>(buffer.getType().getTokenBytes());

  Traffic traffic(*plan.getOps<plan::ProgramOp>().begin());
  SmallVector<ForSyDeKernel, 0> kernels;
  bool hasGpuWork = false;
  for (plan::KernelOp op : plan.getOps<plan::KernelOp>()) {
    const KernelTraffic &known = traffic.kernels[op];
    ForSyDeKernel &kernel = kernels.emplace_back();
    kernel.entry = op.getDevice() ? "" : nullptr;
    kernel.schedule = static_cast<ForSyDeSchedule>(op.getSchedule());
    kernel.lanes = op.getNumLanes();
    kernel.cost = static_cast<int64_t>(op.getCost());
    kernel.team = static_cast<int64_t>(op.getTeam());
    kernel.tickBytes = known.tickBytes;
    kernel.launchBytes = known.launchBytes;
    kernel.rounds = known.rounds;
    kernel.eachTick = known.eachTick;
    hasGpuWork |= op.getDevice();
  }
  ForSyDeProgram program{};
  program.kernels = kernels.data();
  program.numKernels = static_cast<int32_t>(kernels.size());
  return {forsydeEstimateCpu(&program, call),
          hasGpuWork ? forsydeEstimateGpu(&program, call)
                     : std::numeric_limits<double>::infinity(),
          forsydeEstimateStart(call, /*isCudaRunning=*/false),
          traffic.wantsGpu};
}
