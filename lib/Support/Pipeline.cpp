//===- Pipeline.cpp - LLVM's passes without a target ----------------------===//

#include "forsyde/Support/Pipeline.h"
#include "llvm/Passes/PassBuilder.h"

void forsyde::runPipeline(
    llvm::Module &module, llvm::StringRef pipeline, int inlineThreshold,
    llvm::function_ref<void(llvm::PassBuilder &)> extend) {
  llvm::PipelineTuningOptions tuning;
  tuning.InlinerThreshold = inlineThreshold;
  tuning.LoopUnrolling = false;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager bodies;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(/*TM=*/nullptr, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(bodies);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, bodies, components, modules);
  if (extend)
    extend(builder);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}
