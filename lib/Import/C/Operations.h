//===- Operations.h - Where a model's C differs from Clang's ----*- C++ -*-===//
//
// A model defines some operations that C leaves open. LLVM's passes would make
// use of C's freedom, so the code is changed before any of them sees it.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_C_OPERATIONS_H
#define FORSYDE_LIB_IMPORT_C_OPERATIONS_H

#include "llvm/IR/PassManager.h"

namespace forsyde::c {

/// Makes any byte but zero a true `bool`, and takes back what pragmas allow of
/// regrouping, fusing and approximating floating-point operations.
void pinOperations(llvm::Module &module);

/// Turns each integer division that may be undefined into a call of an unknown
/// pure function. It gets its value only when it is lowered, since the
/// reference has to find it as it was written.
void hideDivisions(llvm::Module &module);

/// Undoes `hideDivisions`.
void restoreDivisions(llvm::Module &module);

/// Undoes it only where the divisor has turned out to be a harmless constant.
struct RestoreSafeDivisionsPass
    : llvm::PassInfoMixin<RestoreSafeDivisionsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_OPERATIONS_H
