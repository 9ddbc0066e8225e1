//===- Pipeline.h - LLVM's passes without a target --------------*- C++ -*-===//

#ifndef FORSYDE_SUPPORT_PIPELINE_H
#define FORSYDE_SUPPORT_PIPELINE_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace llvm {
class Module;
class PassBuilder;
} // namespace llvm

namespace forsyde {

/// Runs LLVM's passes, named as for `opt`. No default pipeline among them
/// unrolls loops. A negative `inlineThreshold` stands for LLVM's own. `extend`
/// may add passes to the default pipelines.
void runPipeline(llvm::Module &module, llvm::StringRef pipeline,
                 int inlineThreshold = -1,
                 llvm::function_ref<void(llvm::PassBuilder &)> extend = {});

} // namespace forsyde

#endif // FORSYDE_SUPPORT_PIPELINE_H
