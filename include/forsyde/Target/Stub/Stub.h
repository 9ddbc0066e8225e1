//===- Stub.h - The C side of a compiled model ------------------*- C++ -*-===//
//
// Both translations take a module with a `plan.program` for the CPU, and leave
// it as it is. What they write needs no header but those of standard C.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_TARGET_STUB_STUB_H
#define FORSYDE_TARGET_STUB_STUB_H

#include "mlir/IR/BuiltinOps.h"

namespace forsyde {

/// Writes the host stub: C11 that describes the plan to the runtime and defines
/// the model's API. It links with the model's object and the runtime's archive.
mlir::LogicalResult translateToStub(mlir::ModuleOp plan, llvm::raw_ostream &os);

/// Writes NAME.h, which declares the model's API for C and C++.
mlir::LogicalResult translateToHeader(mlir::ModuleOp plan,
                                      llvm::raw_ostream &os);

} // namespace forsyde

#endif // FORSYDE_TARGET_STUB_STUB_H
