//===- Passes.cpp - Our passes on LLVM IR ---------------------------------===//

#include "forsyde/LLVMPasses/Passes.h"
#include "forsyde/LLVMPasses/ApproximateMath.h"
#include "forsyde/LLVMPasses/BatchDivisions.h"
#include "forsyde/LLVMPasses/ColdCalls.h"
#include "forsyde/LLVMPasses/DeclareItems.h"
#include "forsyde/LLVMPasses/ExpandCopies.h"
#include "forsyde/LLVMPasses/FlattenNests.h"
#include "forsyde/LLVMPasses/FoldTables.h"
#include "forsyde/LLVMPasses/ForceInline.h"
#include "forsyde/LLVMPasses/HeapLocals.h"
#include "forsyde/LLVMPasses/InlineMath.h"
#include "forsyde/LLVMPasses/NarrowIntegers.h"
#include "forsyde/LLVMPasses/OutlineCalls.h"
#include "forsyde/LLVMPasses/PairItems.h"
#include "forsyde/LLVMPasses/PlaceLocals.h"
#include "forsyde/LLVMPasses/PoolConstants.h"
#include "forsyde/LLVMPasses/SpeculateLoops.h"
#include "forsyde/LLVMPasses/Tokens.h"
#include "forsyde/LLVMPasses/UnrollArrays.h"
#include "forsyde/LLVMPasses/Versions.h"
#include "forsyde/LLVMPasses/WidenItems.h"
#include "forsyde/LLVMPasses/WidenMinMax.h"
#include "forsyde/LLVMPasses/WidenScans.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;
using namespace forsyde;

template <typename ManagerT, typename PassT>
static void registerPass(PassBuilder &builder, StringRef name, PassT pass) {
  builder.registerPipelineParsingCallback(
      [=](StringRef wanted, ManagerT &passes,
          ArrayRef<PassBuilder::PipelineElement>) {
        if (wanted != name)
          return false;
        passes.addPass(PassT(pass));
        return true;
      });
}

void forsyde::registerLLVMPasses(PassBuilder &builder) {
#define PASS(UNIT, NAME, CREATE)                                               \
  registerPass<UNIT##PassManager>(builder, NAME, CREATE);
#include "Passes.def"
#undef PASS
}

void forsyde::runPasses(Function &function, FunctionAnalysisManager &analyses,
                        StringRef pipeline) {
  FunctionPassManager passes;
  PassBuilder builder;
  registerLLVMPasses(builder);
  cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(function, analyses);
}
