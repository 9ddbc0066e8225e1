//===- Source.h - A model as one file of C or CUDA --------------*- C++ -*-===//
//
// The file is printed from the same plan and kernels as the object and the PTX.
// It holds the model's functions as their author wrote them, the kernels, and
// the host code behind the C API. docs/source.md describes it.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_TARGET_SOURCE_SOURCE_H
#define FORSYDE_TARGET_SOURCE_SOURCE_H

#include "mlir/IR/BuiltinOps.h"

#include <string>
#include <vector>

namespace forsyde {

enum class SourceLanguage { C, CUDA };

struct SourceOptions {
  SourceLanguage language = SourceLanguage::C;
  /// Offers f2cc's `executeModel` instead of the C API. The C is then valid
  /// C++ too, since that is how f2cc's output had to be built.
  bool executeModel = false;
  /// Leaves floating-point operations to the compiler, and says so in the build
  /// command that the file gives.
  bool fastMath = false;
  /// Those with which the model was imported: its C is read again, so that the
  /// text of its own headers can go into the file.
  std::vector<std::string> includeDirs;
  std::vector<std::string> macros;
  /// Where the file will be saved, if that is known, for its build command.
  std::string path;
};

/// Takes a module with a plan, and leaves it as it is. The C API's
/// header is that of `translateToHeader`.
mlir::LogicalResult translateToSource(mlir::ModuleOp plan,
                                      const SourceOptions &options,
                                      llvm::raw_ostream &os);

/// Writes the header that declares `executeModel` for C and C++.
mlir::LogicalResult translateToExecuteModelHeader(mlir::ModuleOp plan,
                                                  llvm::raw_ostream &os);

} // namespace forsyde

#endif // FORSYDE_TARGET_SOURCE_SOURCE_H
