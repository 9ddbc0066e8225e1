//===- Backend.cpp - LLVM's optimiser and code generator ------------------===//

#include "forsyde/Target/Backend/Backend.h"
#include "forsyde/LLVMPasses/ExpandCopies.h"
#include "forsyde/LLVMPasses/FlattenNests.h"
#include "forsyde/LLVMPasses/FoldTables.h"
#include "forsyde/LLVMPasses/ForceInline.h"
#include "forsyde/LLVMPasses/OutlineCalls.h"
#include "forsyde/LLVMPasses/Passes.h"
#include "forsyde/LLVMPasses/Tokens.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Operation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/AlwaysInliner.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"

using namespace forsyde;

Backend::Backend(mlir::Location loc)
    : loc(loc), context(std::make_unique<llvm::LLVMContext>()) {
  // LLVM's own handler prints warnings, and exits on an error.
  context->setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo *info, void *opaque) {
        if (info->getSeverity() != llvm::DS_Error)
          return;
        std::string message;
        llvm::raw_string_ostream stream(message);
        llvm::DiagnosticPrinterRawOStream printer(stream);
        info->print(printer);
        auto *self = static_cast<Backend *>(opaque);
        mlir::emitError(self->loc) << llvm::StringRef(message).trim();
        self->hasErrors = true;
      },
      this);
}

Backend::~Backend() = default;

std::unique_ptr<Backend> Backend::create(mlir::Operation *op,
                                         llvm::StringRef triple,
                                         llvm::StringRef cpu,
                                         llvm::StringRef features) {
  std::string error;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), error);
  if (!target) {
    mlir::emitError(op->getLoc()) << error;
    return nullptr;
  }

  std::unique_ptr<Backend> backend(new Backend(op->getLoc()));
  llvm::TargetOptions options;
  // Only an op's own `contract` flag may fuse a multiplication and an addition.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  backend->machine.reset(target->createTargetMachine(
      llvm::Triple(triple), cpu, features, options, llvm::Reloc::PIC_,
      /*CM=*/std::nullopt, llvm::CodeGenOptLevel::Aggressive));

  // The translation folds addresses, so it needs the layout beforehand.
  op->setAttr(
      "llvm.data_layout",
      mlir::StringAttr::get(
          op->getContext(),
          backend->machine->createDataLayout().getStringRepresentation()));
  backend->module =
      mlir::translateModuleToLLVMIR(op, *backend->context, "forsyde");
  if (!backend->module)
    return nullptr;
  backend->module->setTargetTriple(backend->machine->getTargetTriple());
  // Line tables have served their purpose, which is to locate our errors.
  llvm::StripDebugInfo(*backend->module);
  return backend;
}

/// Adds the passes that specialise code to its tables to the default pipeline.
static void addTablePasses(llvm::PassBuilder &builder, bool isDevice) {
  // A CPU's vectoriser needs the inner loops gone.
  if (!isDevice)
    return builder.registerOptimizerEarlyEPCallback(
        [](llvm::ModulePassManager &passes, auto...) {
          passes.addPass(FoldTablesPass());
        });
  // A GPU gets them last. Otherwise LLVM would hoist from an outer loop a value
  // for each of the unrolled iterations, and so run out of registers.
  builder.registerOptimizerLastEPCallback(
      [](llvm::ModulePassManager &passes, auto...) {
        passes.addPass(FoldTablesPass());
        passes.addPass(llvm::GlobalDCEPass());
        passes.addPass(PlaceTablesPass());
      });
}

/// Once a long body has been vectorised across items, its scalar form takes
/// only the last few. The SLP vectoriser would spend seconds on that.
static bool isWorthRunning(llvm::StringRef pass, const llvm::Any &unit) {
  constexpr int64_t kMaxVectors = 256;
  if (pass != "SLPVectorizerPass")
    return true;
  auto isLong = [&](const llvm::BasicBlock &block) {
    return llvm::count_if(block, [](const llvm::Instruction &op) {
             return op.getType()->isVectorTy();
           }) > kMaxVectors;
  };
  const auto *function = llvm::any_cast<const llvm::Function *>(unit);
  return function->getParent()->getTargetTriple().isNVPTX() ||
         llvm::none_of(*function, isLong);
}

/// The passes on a process's function while its tokens are still arguments.
static llvm::ModulePassManager buildTokenPipeline() {
  llvm::FunctionPassManager each;
  each.addPass(ExpandMovesPass());
  each.addPass(LocalizeOutputsPass());
  each.addPass(FlattenNestsPass());
  each.addPass(UnrollOncePass());
  each.addPass(HoistTokenLoadsPass());
  llvm::ModulePassManager passes;
  passes.addPass(InlineHelpersPass());
  passes.addPass(llvm::createModuleToFunctionPassAdaptor(std::move(each)));
  return passes;
}

mlir::LogicalResult
Backend::optimize(llvm::ModulePassManager first, llvm::ModulePassManager last,
                  llvm::function_ref<void(llvm::PassBuilder &)> extend) {
  llvm::PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback(isWorthRunning);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;
  llvm::PassBuilder builder(machine.get(), tuning, /*PGOOpt=*/std::nullopt,
                            &callbacks);
  if (runPass<MarkTablesPass>(*module))
    addTablePasses(builder, module->getTargetTriple().isNVPTX());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  extend(builder);

  buildTokenPipeline().run(*module, modules);
  // The next two passes keep no analysis up to date.
  modules.clear();
  // Simplifying thousands of functions just before they vanish is wasted time.
  if (runPass<OutlineCallsPass>(*module))
    first.addPass(llvm::AlwaysInlinerPass());
  runPass<ForceInlinePass>(*module);
  first.run(*module, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3)
      .run(*module, modules);
  last.run(*module, modules);
  return mlir::failure(hasErrors);
}

mlir::FailureOr<std::string> Backend::emit(llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  {
    // The last bytes are written when the passes are destroyed.
    llvm::legacy::PassManager passes;
    if (machine->addPassesToEmitFile(passes, stream, nullptr, type))
      return mlir::emitError(loc) << "LLVM cannot write code for "
                                  << machine->getTargetTriple().str();
    passes.run(*module);
  }
  if (hasErrors)
    return mlir::failure();
  return std::string(bytes);
}
