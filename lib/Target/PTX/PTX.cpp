//===- PTX.cpp - Device code as text --------------------------------------===//

#include "forsyde/Target/PTX/PTX.h"
#include "forsyde/LLVMPasses/ApproximateMath.h"
#include "forsyde/LLVMPasses/BatchDivisions.h"
#include "forsyde/LLVMPasses/ExpandCopies.h"
#include "forsyde/LLVMPasses/Passes.h"
#include "forsyde/LLVMPasses/PoolConstants.h"
#include "forsyde/LLVMPasses/SpeculateLoops.h"
#include "forsyde/LLVMPasses/UnrollArrays.h"
#include "forsyde/LLVMPasses/WidenMinMax.h"
#include "forsyde/Math/Link.h"
#include "forsyde/Target/Backend/Backend.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace forsyde;

/// The driver compiles this PTX for any later GPU. Version 7.3 is the first
/// that has variable-length arrays, and needs driver 465.
static constexpr StringLiteral kChip = "sm_75";
static constexpr StringLiteral kFeatures = "+ptx73";

static void initializeTarget() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

/// Finds a function that `module` calls but does not define.
static llvm::Function *findUndefinedFunction(llvm::Module &module) {
  for (llvm::Function &function : module)
    if (function.isDeclaration() && !function.isIntrinsic() &&
        !function.use_empty())
      return &function;
  return nullptr;
}

static bool isKernel(const llvm::Function &function) {
  return function.getCallingConv() == llvm::CallingConv::PTX_Kernel;
}

FailureOr<std::string> forsyde::translateToPTX(ModuleOp module) {
  auto isDeviceModule = [](Operation &op) {
    return op.getName().getStringRef() == "gpu.module";
  };
  auto device = llvm::find_if(*module.getBody(), isDeviceModule);
  if (device == module.getBody()->end())
    return std::string();

  initializeTarget();
  std::unique_ptr<Backend> backend =
      Backend::create(&*device, "nvptx64-nvidia-cuda", kChip, kFeatures);
  if (!backend)
    return failure();
  llvm::Module &code = backend->getModule();
  if (llvm::none_of(code, isKernel))
    return std::string();

  runPass<ApproximateMathPass>(code);
  linkMathLibrary(code);
  for (llvm::Function &function : code)
    if (!function.isDeclaration() && !isKernel(function))
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
  llvm::ModulePassManager last;
  last.addPass(llvm::createModuleToFunctionPassAdaptor(ExpandCopiesPass()));
  last.addPass(llvm::createModuleToFunctionPassAdaptor(SpeculateLoopsPass()));
  last.addPass(llvm::createModuleToFunctionPassAdaptor(BatchDivisionsPass()));
  last.addPass(PoolConstantsPass());
  last.addPass(llvm::createModuleToFunctionPassAdaptor(WidenMinMaxPass()));
  auto extend = [](llvm::PassBuilder &builder) {
    // Full unrolling comes next, from the inside out, and then SROA.
    builder.registerLateLoopOptimizationsEPCallback(
        [](llvm::LoopPassManager &passes, llvm::OptimizationLevel) {
          passes.addPass(MarkArrayLoopsPass());
        });
    // LLVM has by then made a `memmove` of a loop that shifts an array.
    builder.registerScalarOptimizerLateEPCallback(
        [](llvm::FunctionPassManager &passes, llvm::OptimizationLevel) {
          passes.addPass(ExpandMovesPass());
        });
    builder.registerVectorizerStartEPCallback(
        [](llvm::FunctionPassManager &passes, llvm::OptimizationLevel) {
          passes.addPass(MarkDivisionLoopsPass());
          passes.addPass(MarkSpeculativeLoopsPass());
          passes.addPass(
              llvm::createFunctionToLoopPassAdaptor(MarkRowLoopsPass()));
        });
  };
  if (failed(backend->optimize(llvm::ModulePassManager(), std::move(last),
                               extend)))
    return failure();
  // Otherwise only the driver would notice, when it loads the model.
  if (llvm::Function *function = findUndefinedFunction(code))
    return emitError(device->getLoc())
           << "'" << function->getName() << "' is not defined on a GPU";
  return backend->emit(llvm::CodeGenFileType::AssemblyFile);
}
