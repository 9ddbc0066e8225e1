//===- ForceInline.cpp - Users' functions within kernels ------------------===//

#include "forsyde/LLVMPasses/ForceInline.h"
#include "forsyde/LLVMPasses/Tokens.h"
#include "forsyde/Math/Link.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace forsyde;

/// The most instructions that forcing one function inline may add. Beyond it
/// a call costs little next to the body, and compile time would suffer.
static constexpr uint64_t kInlineBudget = 50'000;
/// The most instructions that its helpers may add to one function.
static constexpr unsigned kHelperBudget = 2048;

PreservedAnalyses ForceInlinePass::run(Module &module,
                                       ModuleAnalysisManager &) {
  for (Function &function : module) {
    uint64_t growth =
        uint64_t{function.getInstructionCount()} * function.getNumUses();
    if (function.hasLocalLinkage() && growth <= kInlineBudget &&
        !function.hasFnAttribute(Attribute::NoInline))
      function.addFnAttr(Attribute::AlwaysInline);
  }
  return PreservedAnalyses::none();
}

static void inlineHelpers(Function &function) {
  SmallVector<CallBase *> calls;
  for (Instruction &op : instructions(function))
    if (auto *call = dyn_cast<CallBase>(&op))
      calls.push_back(call);
  unsigned room = kHelperBudget;
  while (!calls.empty()) {
    CallBase *call = calls.pop_back_val();
    Function *helper = call->getCalledFunction();
    if (!helper || !helper->hasLocalLinkage() || isInMathLibrary(*helper) ||
        call->isNoInline() || helper->getInstructionCount() > room ||
        !isInlineViable(*helper).isSuccess())
      continue;
    room -= helper->getInstructionCount();
    InlineFunctionInfo info;
    InlineFunction(*call, info);
    append_range(calls, info.InlinedCallSites);
  }
}

PreservedAnalyses InlineHelpersPass::run(Module &module,
                                         ModuleAnalysisManager &) {
  for (Function &function : module)
    if (takesTokens(function))
      inlineHelpers(function);
  return PreservedAnalyses::none();
}
