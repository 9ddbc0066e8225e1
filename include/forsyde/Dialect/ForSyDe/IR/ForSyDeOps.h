//===- ForSyDeOps.h - Networks and processes --------------------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_FORSYDE_IR_FORSYDEOPS_H
#define FORSYDE_DIALECT_FORSYDE_IR_FORSYDEOPS_H

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeTypes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/RegionKindInterface.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h.inc"

namespace forsyde {

/// The name of a process in the user's model.
llvm::StringRef getProcessId(mlir::Operation *process);

/// The most that any call inside `process` needs.
Purity getPurity(mlir::Operation *process);

/// The module's one public network. Reports an error if there is no such.
mlir::FailureOr<NetworkOp> getTopNetwork(mlir::ModuleOp module);

} // namespace forsyde

#endif // FORSYDE_DIALECT_FORSYDE_IR_FORSYDEOPS_H
