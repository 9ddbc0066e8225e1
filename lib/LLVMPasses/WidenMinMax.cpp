//===- WidenMinMax.cpp - Minima and maxima in whole registers -------------===//

#include "forsyde/LLVMPasses/WidenMinMax.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace forsyde;

PreservedAnalyses WidenMinMaxPass::run(Function &function,
                                       FunctionAnalysisManager &) {
  // The wide result behind each narrow one, by whether it is signed.
  DenseMap<Value *, Value *> widened[2];
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    auto *old = dyn_cast<MinMaxIntrinsic>(&instruction);
    if (!old ||
        !(old->getType()->isIntegerTy(8) || old->getType()->isIntegerTy(16)))
      continue;
    IRBuilder<> b(old);
    auto &known = widened[old->isSigned()];
    auto widen = [&](Value *narrow) {
      Value *wide = known.lookup(narrow);
      return wide ? wide
                  : b.CreateIntCast(narrow, b.getInt32Ty(), old->isSigned());
    };
    Value *lhs = widen(old->getLHS());
    Value *wide = b.CreateBinaryIntrinsic(old->getIntrinsicID(), lhs,
                                          widen(old->getRHS()));
    Value *narrow = b.CreateTrunc(wide, old->getType());
    known[narrow] = wide;
    old->replaceAllUsesWith(narrow);
    old->eraseFromParent();
  }
  return widened[0].empty() && widened[1].empty() ? PreservedAnalyses::all()
                                                  : PreservedAnalyses::none();
}
