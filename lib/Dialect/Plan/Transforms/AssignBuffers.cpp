//===- AssignBuffers.cpp - Where each stored signal lies ------------------===//

#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_ASSIGNBUFFERS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

namespace {
struct AssignBuffers : plan::impl::AssignBuffersBase<AssignBuffers> {
  void runOnOperation() override {
    Symbols symbols(getOperation());
    // The GPU's program comes last, and gets the plainest names.
    SmallVector<ProgramOp> programs(getOperation().getOps<ProgramOp>());
    for (ProgramOp program : llvm::reverse(programs))
      assign(*program.getBody(), symbols);
  }

  void assign(Block &block, Symbols &symbols);
  void assignLoop(LoopOp loop, Symbols &symbols);
  HomeAttr addScratch(Value signal, const Twine &name, Symbols &symbols,
                      BufferKind kind = BufferKind::Scratch) {
    ++numBuffers;
    BufferOp buffer =
        symbols.addBuffer(signal.getLoc(), name, kind, getSignalType(signal));
    return HomeAttr::get(&getContext(), SymbolRefAttr::get(buffer), 0);
  }

  /// The places that the ops so far have given their operands.
  DenseMap<OpOperand *, HomeAttr> destinations;
};
} // namespace

void AssignBuffers::assignLoop(LoopOp loop, Symbols &symbols) {
  SmallVector<Attribute> homes = {addScratch(loop.getRound(),
                                             loop.getId() + "_iteration",
                                             symbols, BufferKind::Counter)};
  auto add = [&](OpOperand &use, StringRef role, StringRef guardRole) {
    bool isGuard =
        loop.getStops() && &use == &use.getOwner()->getOpOperands().back();
    homes.push_back(
        destinations[&use] = addScratch(
            use.get(), loop.getId() + (isGuard ? guardRole : role), symbols));
  };
  for (OpOperand &init : loop.getInitsMutable())
    add(init, "_current", "_active");
  for (OpOperand &next : loop.getBody()->getTerminator()->getOpOperands()) {
    if (auto old = dyn_cast<BlockArgument>(next.get()))
      homes.push_back(Attribute(homes[old.getArgNumber()]));
    else
      add(next, "_result", "_still_active");
  }
  loop->setAttr(kHomesAttrName, ArrayAttr::get(&getContext(), homes));
}

/// Goes backwards, so that a signal's destination has its place already.
void AssignBuffers::assign(Block &block, Symbols &symbols) {
  for (Operation &op : llvm::reverse(block)) {
    if (auto sink = dyn_cast<SinkOp>(op))
      destinations[&sink.getInputMutable()] =
          HomeAttr::get(&getContext(), sink.getBufferAttr(), 0);
    if (auto loop = dyn_cast<LoopOp>(op))
      assignLoop(loop, symbols);
    if (isa<LoopOp, CycleOp>(op))
      assign(op.getRegion(0).front(), symbols);
    auto stored = op.getAttrOfType<DenseI64ArrayAttr>(kStoredAttrName);
    if (!stored)
      continue;

    SmallVector<Attribute> homes;
    for (int64_t number : stored.asArrayRef()) {
      Value result = op.getResult(number);
      HomeAttr home = destinations.lookup(getDestination(result));
      numInPlace += bool(home);
      homes.push_back(
          home ? home
               : addScratch(result, cast<Stage>(op).getId() + "_out", symbols));
    }
    op.setAttr(kHomesAttrName, ArrayAttr::get(&getContext(), homes));

    Extent offset;
    for (OpOperand &input : op.getOpOperands()) {
      if (Value result = getTiedResult(input))
        destinations[&input] = getHome(result);
      if (auto concat = dyn_cast<ConcatOp>(op)) {
        destinations[&input] =
            HomeAttr::get(&getContext(), getHome(concat).getBuffer(),
                          getHome(concat).getOffset() + offset);
        offset += getSize(input.get());
      }
    }
  }
}
