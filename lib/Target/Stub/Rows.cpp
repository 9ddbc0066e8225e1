//===- Rows.cpp - What the runtime is told of a program -------------------===//

#include "Rows.h"

#include "Partition.h"
#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "llvm/ADT/EquivalenceClasses.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;

static KernelRow describeKernel(plan::KernelOp op) {
  KernelRow row{};
  row.op = op;
  auto label = op->getAttrOfType<StringAttr>("label");
  row.label = label ? label.getValue() : op.getSymName();
  row.schedule = static_cast<ForSyDeSchedule>(op.getSchedule());
  row.lanes = op.getNumLanes();
  row.isOnDevice = op.getDevice();
  row.isTiled = op.getTeam() > 1;
  row.isOrdered = op.getOrdered();
  row.items = row.isOnDevice && row.schedule == ForSyDeParallel
                  ? static_cast<int64_t>(op.getItemsPerThread())
                  : 1;
  if (row.isOnDevice && row.isTiled)
    row.workgroup = static_cast<int64_t>(op.getTeam());
  else if (auto block = op->getAttrOfType<IntegerAttr>(kBlockAttrName);
           block && row.isOnDevice)
    row.workgroup = block.getInt();
  return row;
}

ProgramRows::ProgramRows(plan::ProgramOp op)
    : op(op), isCpuOnly(op->hasAttr("cpu_only")) {
  auto module = op->getParentOfType<ModuleOp>();
  SymbolTable symbols(module);
  // Buffers that exchange their memory need it on the same sides.
  llvm::EquivalenceClasses<StringAttr> partners;
  for (auto buffer : module.getOps<plan::BufferOp>()) {
    partners.insert(buffer.getSymNameAttr());
    if (FlatSymbolRefAttr state = buffer.getOfAttr())
      partners.unionSets(buffer.getSymNameAttr(), state.getAttr());
  }
  op.walk([&](plan::SwapOp swap) {
    partners.unionSets(swap.getFirstAttr().getAttr(),
                       swap.getSecondAttr().getAttr());
  });
  auto use = [&](FlatSymbolRefAttr buffer, bool isOnDevice) {
    for (StringAttr partner : partners.members(buffer.getAttr()))
      (isOnDevice ? uses[partner].onDevice : uses[partner].onHost) = true;
  };
  op.walk([&](plan::LaunchOp launch) {
    StringAttr symbol = launch.getKernelAttr().getAttr();
    KernelRow &row = kernels[symbol] =
        describeKernel(symbols.lookup<plan::KernelOp>(symbol));
    for (FlatSymbolRefAttr buffer : row.op.getBuffers())
      use(buffer, row.isOnDevice);
  });
  op.walk([&](plan::RepeatOp repeat) {
    for (FlatSymbolRefAttr buffer :
         {repeat.getActiveAttr(), repeat.getCounterAttr()})
      if (buffer)
        use(buffer, /*isOnDevice=*/false);
  });
}

void ProgramRows::addTraffic() {
  Traffic traffic(op);
  wantsGpu = traffic.wantsGpu;
  for (KernelRow &row : llvm::make_second_range(kernels)) {
    const KernelTraffic &known = traffic.kernels[row.op];
    row.cost = static_cast<int64_t>(row.op.getCost());
    row.tickBytes = known.tickBytes;
    row.launchBytes = known.launchBytes;
    row.rounds = known.rounds;
    row.eachTick = known.eachTick;
    row.operandFootprints = known.footprints;
  }
}

void ProgramRows::addPartition() {
  Partition partition(op, Traffic(op));
  whyNotByTicks = partition.whyNotByTicks;
  whyNotByLanes = partition.whyNotByLanes;
  overlap = partition.overlap;
  for (auto &[symbol, row] : kernels) {
    row.isDivided = partition.halos.contains(symbol);
    row.halo = partition.halos.lookup(symbol);
    row.firstTick = partition.firstTicks.lookup(symbol);
  }
  for (auto &[symbol, use] : uses) {
    use.rows = partition.rows.lookup(symbol);
    use.firstTick = partition.firstTicks.lookup(symbol);
  }
}
