//===- Rows.cpp - What the runtime is told of a program -------------------===//

#include "Rows.h"

#include "llvm/ADT/EquivalenceClasses.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;

static KernelRow describeKernel(plan::KernelOp op) {
  KernelRow row{};
  row.op = op;
  row.label = op.getDisplayName();
  row.schedule = static_cast<ForSyDeSchedule>(op.getSchedule());
  row.lanes = op.getNumLanes();
  row.isOnDevice = op.getDevice();
  row.isTiled = op.isTiled();
  row.isOrdered = op.getLookBack();
  row.items = row.schedule == ForSyDeParallel ? op.getItemsAtOnce() : 1;
  row.workgroup = row.isOnDevice ? op.getWorkgroup() : 0;
  return row;
}

ProgramRows::ProgramRows(plan::ProgramOp op)
    : op(op), isCpuOnly(op.getCpuOnly()) {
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

void ProgramRows::addPartition() {
  plan::DivisionAttr division = op.getDivisionAttr();
  if (!division) {
    whyNotByTicks = whyNotByLanes = "the plan has not been partitioned";
    return;
  }
  auto getText = [](StringAttr why) { return why ? why.str() : ""; };
  auto getNumber = [](DictionaryAttr numbers, StringAttr symbol) {
    auto number = numbers.getAs<IntegerAttr>(symbol);
    return number ? number.getInt() : 0;
  };
  whyNotByTicks = getText(division.getWhyNotByTicks());
  whyNotByLanes = getText(division.getWhyNotByLanes());
  overlap = division.getOverlap();
  for (auto &[symbol, row] : kernels) {
    row.isDivided = division.getHalos().contains(symbol);
    row.halo = getNumber(division.getHalos(), symbol);
    row.firstTick = getNumber(division.getFirstTicks(), symbol);
  }
  for (auto &[symbol, use] : uses) {
    if (auto rows = division.getRows().getAs<DenseI64ArrayAttr>(symbol))
      use.rows = {rows[0], rows[1], rows[2]};
    use.firstTick = getNumber(division.getFirstTicks(), symbol);
  }
}
