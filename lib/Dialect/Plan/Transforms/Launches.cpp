//===- Launches.cpp - What a program does with its kernels ----------------===//

#include "forsyde/Dialect/Plan/Transforms/Launches.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// A guess at the rounds of a loop that may stop early.
constexpr int64_t kOpenRounds = 32;

int64_t plan::multiplyCounts(int64_t lhs, int64_t rhs) {
  return std::min(llvm::checkedMul(lhs, rhs).value_or(kMaxCount), kMaxCount);
}

Launches::Launches(ProgramOp program, const SymbolTable &symbols) {
  for (BufferOp buffer :
       program->getParentOfType<ModuleOp>().getOps<BufferOp>()) {
    partners.insert(buffer.getSymNameAttr());
    if (FlatSymbolRefAttr state = buffer.getOfAttr())
      partners.unionSets(buffer.getSymNameAttr(), state.getAttr());
  }
  program.walk([&](SwapOp swap) {
    partners.unionSets(swap.getFirstAttr().getAttr(),
                       swap.getSecondAttr().getAttr());
  });
  program.walk([&](LaunchOp launch) {
    int64_t count = 1;
    for (auto loop = launch->getParentOfType<RepeatOp>(); loop;
         loop = loop->getParentOfType<RepeatOp>()) {
      auto most = static_cast<int64_t>(loop.getCount());
      count = multiplyCounts(
          count, loop.getActiveAttr() ? std::min(most, kOpenRounds) : most);
    }
    Operation *kernel = symbols.lookup(launch.getKernel());
    rounds[kernel] = std::min(rounds[kernel] + count, kMaxCount);
    if (launch->getParentOfType<EachTickOp>())
      tickByTick.insert(kernel);
  });
}
