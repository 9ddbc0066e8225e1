//===- Promote.cpp - Working on copies in faster memory -------------------===//
//
// The users' functions take pointers, so every promotion has one form: move the
// pieces to a better place, run the items there, and move the results back.
//
//   y[i]     = f(x[i],     x[i + 1])     r[0..3) = x[i..i + 3)   a wide load
//   y[i + 1] = f(x[i + 1], x[i + 2])     w[0] = f(r[0], r[1])
//                                        w[1] = f(r[1], r[2])
//                                        y[i..i + 2) = w[0..2)   a wide store
//
// Above, that place is a local, which LLVM turns into registers once it has
// inlined the functions. For a tile it is shared memory, and the move is a loop
// of its own, in which neighbouring threads take neighbouring words.
//
//===----------------------------------------------------------------------===//

#include "Promote.h"
#include "Tiling.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Runtime/Machine.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_PROMOTE
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Marks the inputs of which an item reads whole cache lines. Items that run
/// side by side touch those in an order that a CPU cannot foresee.
static unsigned prefetchRecords(ForallOp forall, const CostModel &costs) {
  // The processor finds its own way through a longer record.
  constexpr int64_t kMaxRecordBytes = 512;
  // An item with more bytes than this to an operation skips most of them.
  constexpr double kMaxBytesPerOperation = 8;
  Block &block = forall.getMainBlock();
  unsigned count = 0;
  for (const Footprint &one : Footprints(block)) {
    std::optional<Layout> layout = Layout::get(block, one.base);
    int64_t bytes = one.getBytes(one.step);
    if (!one.isWritten && layout && !layout->isTransposed() &&
        bytes >= forsydeCpu.lineBytes && bytes <= kMaxRecordBytes &&
        costs.getWork(block) * kMaxBytesPerOperation >= double(bytes)) {
      ViewOp(one.spans.front().views.front()).setPrefetch(true);
      ++count;
    }
  }
  return count;
}

namespace {
struct Promote : plan::impl::PromoteBase<Promote> {
  using Base::Base;

  void runOnOperation() override {
    CostModel costs(getOperation());
    SymbolTable symbols(getOperation());
    constantBytes = 0;
    embedded.clear();
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      SmallVector<ForallOp> loops;
      kernel.walk([&](ForallOp forall) {
        if (!forall.isRoot() || !kernel.isTiled())
          loops.push_back(forall);
      });
      for (ForallOp forall : loops)
        if (to == PromoteTo::Shared &&
            (kernel.getDevice() || !forall.isRoot())) {
          numShared += promoteToShared(forall, costs);
        } else if (kernel.getDevice()) {
          numRegisters += promoteToRegisters(forall);
          numRegisters += alignLongPieces(forall, costs);
        } else if (to == PromoteTo::Shared &&
                   kernel.getSchedule() == Schedule::Parallel) {
          numPrefetched += prefetchRecords(forall, costs);
        }
      if (kernel.getDevice() && Tuning(kernel).asksFor("constant"))
        embedConstants(kernel, symbols);
    }
  }

  /// Hands out the constant memory that all the kernels share.
  void embedConstants(KernelOp kernel, const SymbolTable &symbols) {
    SmallVector<Attribute> names;
    for (FlatSymbolRefAttr name : kernel.getBuffers()) {
      auto buffer = symbols.lookup<BufferOp>(name.getAttr());
      SignalType type = buffer.getType();
      if (!type.getSize().isConstant())
        continue;
      auto bytes = int64_t(
          llvm::alignTo(int64_t(type.getTokenBytes()), forsydeGpu.vectorBytes));
      if (buffer.getKind() == BufferKind::Constant && bytes != 0 &&
          getElementAlignment(type.getElementType()) <=
              forsydeGpu.vectorBytes &&
          constantBytes + bytes <= forsydeGpu.constantBytes &&
          embedded.insert(name).second)
        constantBytes += bytes;
      if (embedded.contains(name))
        names.push_back(name);
    }
    if (!names.empty())
      kernel.setEmbeddedAttr(ArrayAttr::get(&getContext(), names));
  }

  DenseSet<Attribute> embedded;
  int64_t constantBytes = 0;
};
} // namespace
