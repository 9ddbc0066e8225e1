//===- Host.h - The host's part of a source file ----------------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_SOURCE_HOST_H
#define FORSYDE_LIB_TARGET_SOURCE_HOST_H

#include "Kernels.h"
#include "forsyde/Target/Source/Source.h"

namespace forsyde::source {

struct HostOptions {
  const SourceOptions &source;
  plan::ProgramOp program;
  bool usesCUDA, hasStatics;
  /// The size of the stack on which the functions run; 0 for the caller's.
  uint64_t stackBytes;
};

/// In C++, the model's names stand in a namespace, and so hide those of CUDA.
std::string openNamespace(const SourceOptions &options);
std::string closeNamespace(const SourceOptions &options,
                           llvm::StringRef exports = "");

/// Writes the runtime's core, its back end, the tables and the entry points.
void printHost(mlir::ModuleOp plan, const stub::Interface &interface,
               const Kernels &kernels, const HostOptions &options,
               FileScope &file, llvm::raw_ostream &os);

/// The elements in braces, or else the bytes as a string.
std::string spellInitializer(mlir::DenseElementsAttr value);
std::string spellBytes(llvm::ArrayRef<char> bytes);

} // namespace forsyde::source

#endif // FORSYDE_LIB_TARGET_SOURCE_HOST_H
