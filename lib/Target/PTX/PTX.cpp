//===- PTX.cpp - Device code as text --------------------------------------===//

#include "forsyde/Target/PTX/PTX.h"
#include "SpeculateLoops.h"
#include "UnrollArrays.h"
#include "forsyde/Support/Backend.h"
#include "forsyde/Support/Installation.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"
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

/// libdevice asks the compiler whether square roots are to be exact. LLVM says
/// no, whereas the errors that NVIDIA documents assume nvcc's yes.
static void requestPreciseSqrt(llvm::Module &module) {
  llvm::Function *reflect = module.getFunction("__nvvm_reflect");
  if (!reflect)
    return;
  for (llvm::User *user : llvm::make_early_inc_range(reflect->users())) {
    auto *call = cast<llvm::CallInst>(user);
    auto *question =
        cast<llvm::GlobalVariable>(call->getArgOperand(0)->stripPointerCasts());
    if (cast<llvm::ConstantDataArray>(question->getInitializer())
            ->getAsCString() != "__CUDA_PREC_SQRT")
      continue;
    call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), 1));
    call->eraseFromParent();
  }
}

static LogicalResult linkLibdevice(llvm::Module &module, Location loc) {
  llvm::Function *needed = findUndefinedFunction(module);
  if (!needed)
    return success();
  std::optional<std::string> path = findLibdevice();
  if (!path) {
    StringRef name = needed->getName();
    name.consume_front("__nv_");
    name.consume_front("fast_");
    return emitError(loc) << "'" << name
                          << "' needs libdevice on a GPU, but no CUDA toolkit "
                             "was found; set CUDA_HOME, or use --target=cpu";
  }

  llvm::SMDiagnostic error;
  std::unique_ptr<llvm::Module> library =
      llvm::getLazyIRFileModule(*path, error, module.getContext());
  if (!library)
    return emitError(loc) << "cannot read " << *path << ": "
                          << error.getMessage();
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(library),
                                llvm::Linker::LinkOnlyNeeded))
    return failure();
  requestPreciseSqrt(module);
  return success();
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

  if (failed(linkLibdevice(code, device->getLoc())))
    return failure();
  for (llvm::Function &function : code)
    if (!function.isDeclaration() && !isKernel(function))
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
  if (failed(backend->optimize(llvm::ModulePassManager(),
                               llvm::ModulePassManager(),
                               registerArrayUnrolling)))
    return failure();
  speculateLoops(code);
  // Otherwise only the driver would notice, when it loads the model.
  if (llvm::Function *function = findUndefinedFunction(code))
    return emitError(device->getLoc())
           << "'" << function->getName() << "' is not defined on a GPU";
  return backend->emit(llvm::CodeGenFileType::AssemblyFile);
}
