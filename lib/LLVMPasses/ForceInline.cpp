//===- ForceInline.cpp - Users' functions within kernels ------------------===//

#include "forsyde/LLVMPasses/ForceInline.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace forsyde;

/// The most instructions that forcing one function inline may add. Beyond it
/// a call costs little next to the body, and compile time would suffer.
static constexpr uint64_t kInlineBudget = 50'000;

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
