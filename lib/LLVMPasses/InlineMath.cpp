//===- InlineMath.cpp - The math library within kernels -------------------===//

#include "forsyde/LLVMPasses/InlineMath.h"
#include "LaneCosts.h"
#include "forsyde/LLVMPasses/Versions.h"
#include "forsyde/Math/Link.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace forsyde;

/// The instructions that the library may add to a kernel. With more, the
/// register allocator takes many seconds.
constexpr uint64_t kInlineBudget = 2000;

static SmallVector<CallInst *> findCalls(Function &function) {
  SmallVector<CallInst *> calls;
  for (Instruction &op : instructions(function))
    if (auto *call = dyn_cast<CallInst>(&op))
      if (Function *callee = call->getCalledFunction();
          callee && isInMathLibrary(*callee) &&
          !callee->hasFnAttribute(Attribute::Cold))
        calls.push_back(call);
  return calls;
}

uint64_t forsyde::getInlinedMathSize(Function &function) {
  uint64_t size = 0;
  for (CallInst *call : findCalls(function))
    size += call->getCalledFunction()->getInstructionCount();
  return size <= kInlineBudget ? size : 0;
}

/// A function of the library is one long chain of operations, each of which
/// waits for the last. So a loop with no other call is asked to interleave two
/// vectors, which hides that latency.
static void interleaveLoops(ArrayRef<CallInst *> calls, const LoopInfo &loops) {
  constexpr const char *kHint = "llvm.loop.interleave.count";
  DenseMap<Loop *, unsigned> counts;
  for (CallInst *call : calls)
    ++counts[loops.getLoopFor(call->getParent())];
  for (auto [loop, count] : counts)
    if (loop && count == 1 && !findStringMetadataForLoop(loop, kHint))
      addStringMetadataToLoop(loop, kHint, kVectorsPerValue);
}

PreservedAnalyses InlineMathPass::run(Module &module, ModuleAnalysisManager &) {
  bool hasVersions =
      !isForHost && module.getTargetTriple().getArch() == Triple::x86_64;
  for (Function &function : module) {
    if ((hasVersions && !isVersion(function)) || !getInlinedMathSize(function))
      continue;
    SmallVector<CallInst *> calls = findCalls(function);
    interleaveLoops(calls, LoopInfo(DominatorTree(function)));
    for (CallInst *call : calls) {
      InlineFunctionInfo info;
      InlineFunction(*call, info);
    }
  }
  if (hasVersions)
    for (Function *function : to_vector(
             make_pointer_range(make_filter_range(module, isInMathLibrary))))
      addVersionWithFma(*function);
  return PreservedAnalyses::none();
}
