//===- Tokens.h - What LLVM is told about tokens ----------------*- C++ -*-===//

#ifndef FORSYDE_LIB_CONVERSION_PLANTOKERNELS_TOKENS_H
#define FORSYDE_LIB_CONVERSION_PLANTOKERNELS_TOKENS_H

#include "mlir/IR/BuiltinOps.h"

namespace forsyde {

/// Gives the arguments of the functions that only kernels call the size and the
/// alignment of their tokens. LLVMPasses/Tokens.h makes use of them.
void describeTokens(mlir::ModuleOp module);

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_PLANTOKERNELS_TOKENS_H
