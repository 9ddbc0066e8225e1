//===- Backend.h - LLVM's optimiser and code generator ----------*- C++ -*-===//

#ifndef FORSYDE_TARGET_BACKEND_BACKEND_H
#define FORSYDE_TARGET_BACKEND_BACKEND_H

#include "mlir/IR/Location.h"
#include "llvm/IR/PassManager.h"
#include "llvm/Support/CodeGen.h"

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;
class PassBuilder;
class TargetMachine;
} // namespace llvm

namespace mlir {
class Operation;
} // namespace mlir

namespace forsyde {

/// One module on its way through LLVM, with the settings that keep arithmetic
/// the same on every target. LLVM's errors become diagnostics.
class Backend {
public:
  /// Translates `op`, a module or `gpu.module` in the llvm dialect, and records
  /// the target's data layout on it. The target must have been initialised.
  /// Returns null on failure.
  static std::unique_ptr<Backend> create(mlir::Operation *op,
                                         llvm::StringRef triple,
                                         llvm::StringRef cpu,
                                         llvm::StringRef features);
  ~Backend();

  llvm::Module &getModule() { return *module; }

  /// Inlines the functions with internal linkage, then optimises as -O3 does.
  /// The passes of `first` and `last` run before and after all others, and
  /// `extend` may add some in between.
  mlir::LogicalResult
  optimize(llvm::ModulePassManager first, llvm::ModulePassManager last,
           llvm::function_ref<void(llvm::PassBuilder &)> extend);

  mlir::FailureOr<std::string> emit(llvm::CodeGenFileType type);

private:
  explicit Backend(mlir::Location loc);

  mlir::Location loc;
  bool hasErrors = false;
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::TargetMachine> machine;
  std::unique_ptr<llvm::Module> module;
};

} // namespace forsyde

#endif // FORSYDE_TARGET_BACKEND_BACKEND_H
