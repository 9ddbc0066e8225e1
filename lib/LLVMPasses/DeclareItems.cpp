//===- DeclareItems.cpp - Telling LLVM that items are independent ---------===//

#include "forsyde/LLVMPasses/DeclareItems.h"

#include "LaneAnalysis.h"
#include "llvm/Analysis/LoopAccessAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace forsyde;

/// Whether the instruction leaves alone all that other items write.
static bool isIndependent(const Instruction &op) {
  if (isa<AssumeInst, NoAliasScopeDeclInst>(op))
    return true;
  const Value *address = getLoadStorePointerOperand(&op);
  if (!address || op.isAtomic() || op.isVolatile())
    return false;
  const Value *object = getUnderlyingObject(address, /*MaxLookup=*/0);
  const auto *table = dyn_cast<GlobalVariable>(object);
  return isBuffer(object) || (table && table->isConstant());
}

PreservedAnalyses DeclareItemsPass::run(Function &function,
                                        FunctionAnalysisManager &analyses) {
  bool hasChanged = false;
  for (Loop *loop :
       analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    MDNode *groups = findOptionMDForLoop(loop, "llvm.loop.parallel_accesses");
    if (!groups || !loop->isInnermost())
      continue;
    SmallVector<Instruction *> accesses;
    for (BasicBlock *block : loop->blocks())
      for (Instruction &op : *block)
        if (op.mayReadOrWriteMemory())
          accesses.push_back(&op);
    if (!all_of(make_pointee_range(accesses), isIndependent) ||
        !analyses.getResult<LoopAccessAnalysis>(function)
             .getInfo(*loop)
             .getRuntimePointerChecking()
             ->Need)
      continue;
    for (Instruction *op : accesses)
      op->setMetadata(LLVMContext::MD_access_group,
                      cast<MDNode>(groups->getOperand(1)));
    hasChanged = true;
  }
  return hasChanged ? PreservedAnalyses::none() : PreservedAnalyses::all();
}
