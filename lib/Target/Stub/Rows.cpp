//===- Rows.cpp - What the runtime is told of a program -------------------===//

#include "Rows.h"

#include "forsyde/Dialect/Plan/Transforms/Launches.h"
#include "forsyde/Import/SystemC/ImportSystemC.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;

static KernelRow describeKernel(plan::KernelOp op) {
  KernelRow row{};
  row.op = op;
  row.label = op.getDisplayName();
  row.schedule = static_cast<ForSyDeSchedule>(op.getSchedule());
  row.extents.lanes = op.getNumLanes();
  row.lanes = row.extents.lanes.getUsual();
  row.extents.rounds = op.getCondition();
  row.rounds = row.extents.rounds.getUsual();
  row.isOnDevice = op.getDevice();
  row.isTiled = op.isTiled();
  row.hasLookBack = op.getLookBack();
  row.items = row.schedule == ForSyDeParallel ? op.getItemsAtOnce() : 1;
  row.workgroup = row.isOnDevice ? op.getWorkgroup() : 0;
  if (auto chunks = dyn_cast<plan::ChunksOp>(op.getRoot()))
    row.moreWorkgroups = chunks.getTiles() - 1;
  if (op.getSegments()) {
    row.schedule = ForSyDeParallel;
    row.items = op.getSegments();
  }
  return row;
}

/// All but the positions of its buffers.
static ForSyDeSegments describeSegments(plan::SegmentsAttr attribute,
                                        const SymbolTable &symbols) {
  ForSyDeSegments segments{};
  segments.capacity = attribute.getCapacity();
  segments.guesses = bool(attribute.getPending());
  segments.period = attribute.getPeriod();
  if (attribute.getForced())
    llvm::copy(attribute.getForced().asArrayRef().take_front(
                   std::size(segments.forced)),
               segments.forced);
  for (FlatSymbolRefAttr name : {attribute.getPrepare(), attribute.getRun()}) {
    auto root = cast<plan::ForallOp>(
        symbols.lookup<plan::KernelOp>(name.getAttr()).getRoot());
    segments.margin =
        std::max({segments.margin, root.getBefore(0), root.getAfter(0)});
  }
  return segments;
}

ProgramRows::ProgramRows(plan::ProgramOp op)
    : op(op), isCpuOnly(op.getCpuOnly()) {
  SymbolTable symbols(op->getParentOp());
  plan::Launches launches(op, symbols);
  // Buffers that exchange their memory need it on the same sides.
  auto use = [&](FlatSymbolRefAttr buffer, bool isOnDevice) {
    for (StringAttr partner : launches.getPartners(buffer.getAttr()))
      (isOnDevice ? uses[partner].onDevice : uses[partner].onHost) = true;
  };
  auto add = [&](FlatSymbolRefAttr name) -> KernelRow & {
    KernelRow &row = kernels[name.getAttr()] =
        describeKernel(symbols.lookup<plan::KernelOp>(name.getAttr()));
    for (FlatSymbolRefAttr buffer : row.op.getBuffers())
      use(buffer, row.isOnDevice);
    return row;
  };
  op.walk([&](plan::LaunchOp launch) {
    KernelRow &row = add(launch.getKernelAttr());
    if (plan::SegmentsAttr segments = launch.getSegmentsAttr()) {
      row.segments = describeSegments(segments, symbols);
      row.pending = segments.getPending();
      llvm::for_each(segments.getKernels(), add);
    }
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
  // Each part would count ticks of its own towards the end.
  if ((whyNotByTicks.empty() || whyNotByLanes.empty()) &&
      op->getParentOfType<ModuleOp>().lookupSymbol(kProgressSymbol))
    whyNotByTicks = whyNotByLanes = "the model can end by itself";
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
