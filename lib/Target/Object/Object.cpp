//===- Object.cpp - A model's machine code --------------------------------===//

#include "forsyde/Target/Object/Object.h"
#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "forsyde/LLVMPasses/ColdCalls.h"
#include "forsyde/LLVMPasses/DeclareItems.h"
#include "forsyde/LLVMPasses/HeapLocals.h"
#include "forsyde/LLVMPasses/InlineMath.h"
#include "forsyde/LLVMPasses/NarrowIntegers.h"
#include "forsyde/LLVMPasses/PairItems.h"
#include "forsyde/LLVMPasses/Passes.h"
#include "forsyde/LLVMPasses/PlaceLocals.h"
#include "forsyde/LLVMPasses/Versions.h"
#include "forsyde/LLVMPasses/WidenItems.h"
#include "forsyde/LLVMPasses/WidenScans.h"
#include "forsyde/Math/Link.h"
#include "forsyde/Target/Backend/Backend.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"
#include "llvm/Transforms/IPO/AlwaysInliner.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Scalar/SROA.h"

using namespace mlir;
using namespace forsyde;

static void defineConstant(llvm::Module &module, StringRef name,
                           llvm::Constant *value) {
  auto *global = cast<llvm::GlobalVariable>(
      module.getOrInsertGlobal(name, value->getType()));
  global->setInitializer(value);
  global->setConstant(true);
}

/// A variable belongs to the instance, whichever thread happens to run it.
static void dropThreadLocal(llvm::GlobalVariable &variable) {
  variable.setThreadLocal(false);
  for (llvm::User *user : llvm::make_early_inc_range(variable.users())) {
    auto *call = dyn_cast<llvm::IntrinsicInst>(user);
    if (call &&
        call->getIntrinsicID() == llvm::Intrinsic::threadlocal_address) {
      call->replaceAllUsesWith(&variable);
      call->eraseFromParent();
    }
  }
}

/// Lists the address and size of each of the users' mutable variables. Since
/// the list is visible from outside, LLVM keeps them whole and in memory.
static llvm::Constant *listStatics(llvm::Module &module) {
  auto *size = llvm::Type::getInt64Ty(module.getContext());
  auto *flag = llvm::Type::getInt8Ty(module.getContext());
  auto *entry = llvm::StructType::get(
      llvm::PointerType::getUnqual(module.getContext()), size, flag);
  SmallVector<llvm::Constant *> entries;
  for (llvm::GlobalVariable &variable : module.globals()) {
    if (variable.isConstant() || !variable.hasLocalLinkage())
      continue;
    dropThreadLocal(variable);
    uint64_t bytes =
        module.getDataLayout().getTypeAllocSize(variable.getValueType());
    entries.push_back(llvm::ConstantStruct::get(
        entry, &variable, llvm::ConstantInt::get(size, bytes),
        llvm::ConstantInt::get(flag, variable.getName() == "forsyde_course")));
  }
  entries.push_back(llvm::Constant::getNullValue(entry));
  return llvm::ConstantArray::get(llvm::ArrayType::get(entry, entries.size()),
                                  entries);
}

static std::unique_ptr<Backend> createBackend(ModuleOp module,
                                              bool tuneForHost) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
  llvm::SubtargetFeatures features;
  if (tuneForHost)
    for (const auto &[name, isPresent] : llvm::sys::getHostCPUFeatures())
      features.AddFeature(name, isPresent);
  return Backend::create(module, llvm::sys::getProcessTriple(),
                         tuneForHost ? llvm::sys::getHostCPUName() : "generic",
                         features.getString());
}

static std::unique_ptr<Backend> optimize(ModuleOp module,
                                         const ObjectOptions &options) {
  std::unique_ptr<Backend> backend = createBackend(module, options.tuneForHost);
  if (!backend)
    return nullptr;
  llvm::Module &code = backend->getModule();
  code.setPICLevel(llvm::PICLevel::BigPIC);
  defineConstant(code, plan::getStaticsSymbol(options.model),
                 listStatics(code));
  defineConstant(
      code, plan::getPTXSymbol(options.model),
      llvm::ConstantDataArray::getString(code.getContext(), options.ptx));
  for (llvm::GlobalObject &symbol : code.global_objects())
    if (!symbol.isDeclaration() && symbol.hasExternalLinkage())
      symbol.setVisibility(llvm::GlobalValue::HiddenVisibility);
  linkMathLibrary(code);
  runPass<GuardColdCallsPass>(code);
  // InlineMathPass decides, once it is known which kernels have `fma`.
  for (llvm::Function &function : code)
    if (isInMathLibrary(function))
      function.addFnAttr(llvm::Attribute::NoInline);
  // LLVM would leave half of AVX-512's width unused, to spare the clock rate of
  // programs that are mostly scalar.
  for (llvm::Function &function : code)
    if (!function.isDeclaration())
      function.addFnAttr("prefer-vector-width", "512");

  llvm::ModulePassManager first;
  first.addPass(llvm::AlwaysInlinerPass());
  first.addPass(llvm::createModuleToFunctionPassAdaptor(
      llvm::SROAPass(llvm::SROAOptions::ModifyCFG)));
  first.addPass(llvm::createModuleToFunctionPassAdaptor(NarrowIntegersPass()));
  if (!options.tuneForHost)
    first.addPass(AddVersionsPass());
  first.addPass(InlineMathPass(options.tuneForHost));
  first.addPass(llvm::createModuleToFunctionPassAdaptor(WidenItemsPass()));
  llvm::ModulePassManager last;
  last.addPass(ExpandGuardedCallsPass());
  last.addPass(llvm::GlobalDCEPass());
  last.addPass(llvm::createModuleToFunctionPassAdaptor(WidenMasksPass()));
  last.addPass(PlaceLocalsPass());
  last.addPass(MoveLocalsToHeapPass());
  auto extend = [](llvm::PassBuilder &builder) {
    builder.registerPeepholeEPCallback(
        [](llvm::FunctionPassManager &passes, llvm::OptimizationLevel) {
          passes.addPass(FoldGuardedCallsPass());
        });
    builder.registerVectorizerStartEPCallback(
        [](llvm::FunctionPassManager &passes, llvm::OptimizationLevel) {
          passes.addPass(PairItemsPass());
          passes.addPass(WidenScansPass());
          passes.addPass(DeclareItemsPass());
        });
  };
  if (failed(backend->optimize(std::move(first), std::move(last), extend)))
    return nullptr;
  return backend;
}

FailureOr<std::string>
forsyde::translateToLLVMIR(ModuleOp module, const ObjectOptions &options) {
  std::unique_ptr<Backend> backend = optimize(module, options);
  if (!backend)
    return failure();
  std::string text;
  llvm::raw_string_ostream(text) << backend->getModule();
  return text;
}

FailureOr<std::string>
forsyde::translateToObject(ModuleOp module, const ObjectOptions &options) {
  std::unique_ptr<Backend> backend = optimize(module, options);
  if (!backend)
    return failure();
  return backend->emit(llvm::CodeGenFileType::ObjectFile);
}
