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

/// The tokens that a firing of `process` takes from an input, sees of it, and
/// appends to an output. Each is 1 unless the process is an actor.
int64_t getConsumed(mlir::Operation *process, size_t input);
int64_t getSeen(mlir::Operation *process, size_t input);
int64_t getProduced(mlir::Operation *process, size_t output);
/// The tokens that `process` emits before it takes any.
int64_t getInitialTokens(mlir::Operation *process);
/// Whether an access of `process` reads earlier ticks.
bool hasHistory(mlir::Operation *process);
/// Whether equal input tokens give equal output tokens, one for one.
bool isStateless(mlir::Operation *process);
/// Whether there is an actor in `root`.
bool isDataflow(mlir::Operation *root);

/// Adds a `parallelmapSY` that only rearranges: each lane hands on what it
/// reads, which is `piece` elements.
mlir::Value createRearrangement(mlir::OpBuilder &builder, mlir::Location loc,
                                llvm::StringRef id, ShapeRef lanes,
                                mlir::Value input, mlir::Attribute access,
                                int64_t piece);

/// The module's one public network. Reports an error if there is no such.
mlir::FailureOr<NetworkOp> getTopNetwork(mlir::ModuleOp module);

} // namespace forsyde

#endif // FORSYDE_DIALECT_FORSYDE_IR_FORSYDEOPS_H
