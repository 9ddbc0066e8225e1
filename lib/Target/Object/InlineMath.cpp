//===- InlineMath.cpp - The math library within kernels -------------------===//

#include "InlineMath.h"
#include "LaneCosts.h"
#include "Versions.h"
#include "forsyde/Math/Link.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace forsyde;

/// The instructions that one function's copies may add to a model.
constexpr uint64_t kInlineBudget = 20'000;
constexpr const char *kInterleaveHint = "llvm.loop.interleave.count";

/// A function of the library is one long chain of operations, each of which
/// waits for the last. A second vector in the loop fills the gaps.
static void interleaveLoops(Function &function,
                            FunctionAnalysisManager &analyses) {
  for (Instruction &op : instructions(function)) {
    auto *call = dyn_cast<CallInst>(&op);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    if (!callee || !isInMathLibrary(*callee))
      continue;
    if (Loop *loop = analyses.getResult<LoopAnalysis>(function).getLoopFor(
            op.getParent());
        loop && !findStringMetadataForLoop(loop, kInterleaveHint))
      addStringMetadataToLoop(loop, kInterleaveHint, kVectorsPerValue);
  }
}

PreservedAnalyses InlineMathPass::run(Module &module,
                                      ModuleAnalysisManager &modules) {
  bool hasVersions =
      !isForHost && module.getTargetTriple().getArch() == Triple::x86_64;
  auto takesCopies = [&](Function &caller) {
    return !hasVersions || isVersion(caller);
  };
  for (Function &function : make_filter_range(module, takesCopies))
    interleaveLoops(
        function, modules.getResult<FunctionAnalysisManagerModuleProxy>(module)
                      .getManager());
  for (Function *function : to_vector(
           make_pointer_range(make_filter_range(module, isInMathLibrary)))) {
    SmallVector<CallInst *> calls;
    for (User *user : function->users())
      if (auto *call = dyn_cast<CallInst>(user);
          call && takesCopies(*call->getFunction()))
        calls.push_back(call);
    if (!function->hasFnAttribute(Attribute::Cold) &&
        calls.size() * function->getInstructionCount() <= kInlineBudget) {
      for (CallInst *call : calls) {
        InlineFunctionInfo info;
        InlineFunction(*call, info);
      }
    }
    if (hasVersions)
      addVersionWithFma(*function);
  }
  return PreservedAnalyses::none();
}
