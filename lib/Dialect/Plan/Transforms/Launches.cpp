//===- Launches.cpp - What a program does with its kernels ----------------===//

#include "forsyde/Dialect/Plan/Transforms/Launches.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <cmath>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// A guess at the rounds of a loop that may stop early. A modest bound is often
/// near the usual count, but a high one is only a last resort.
static int64_t guessRounds(int64_t most) {
  constexpr int64_t kUsualRounds = 32, kModestBound = 1000;
  if (most > kModestBound)
    return kUsualRounds;
  return std::min(most, int64_t(std::sqrt(double(kUsualRounds * most))));
}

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
      Extent limit = loop.getCount();
      int64_t most = std::max<int64_t>(limit.getUsual(), !limit.isConstant());
      count = multiplyCounts(count,
                             loop.getActiveAttr() ? guessRounds(most) : most);
    }
    Operation *kernel = symbols.lookup(launch.getKernel());
    rounds[kernel] = std::min(rounds[kernel] + count, kMaxCount);
    if (auto cycle = launch->getParentOfType<EachTickOp>())
      steps[kernel] = cycle.getStep();
  });
}
