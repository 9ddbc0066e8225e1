//===- PlanOps.h - The plan dialect -----------------------------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_PLANOPS_H
#define FORSYDE_DIALECT_PLAN_IR_PLANOPS_H

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeTypes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/RegionKindInterface.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "forsyde/Dialect/Plan/IR/PlanDialect.h.inc"
#include "forsyde/Dialect/Plan/IR/PlanEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "forsyde/Dialect/Plan/IR/PlanAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "forsyde/Dialect/Plan/IR/PlanTypes.h.inc"

namespace forsyde::plan {
/// In a shape, the axis of the ticks.
constexpr int64_t kTicks = mlir::ShapedType::kDynamic;
/// On an op with indices: the extents that the symbols of its map stand for.
constexpr llvm::StringLiteral kSymbolsAttrName = "plan.symbols";

mlir::LogicalResult verifyStage(mlir::Operation *op);
mlir::LogicalResult verifyIndexed(mlir::Operation *op);
} // namespace forsyde::plan

#include "forsyde/Dialect/Plan/IR/PlanInterfaces.h.inc"
#define GET_OP_CLASSES
#include "forsyde/Dialect/Plan/IR/PlanOps.h.inc"

namespace forsyde::plan {

/// The symbols that a model's object gives its host stub. They carry the
/// model's name, so that several models link into one program.
/// A kernel's CPU function and PTX entry.
std::string getKernelSymbol(llvm::StringRef model, llvm::StringRef kernel);
/// The PTX text, which ends in NUL and is empty without GPU code.
std::string getPTXSymbol(llvm::StringRef model);
/// The address and size of each mutable global of the user's C, then a null.
std::string getStaticsSymbol(llvm::StringRef model);

/// The module's program for `target`, or null.
ProgramOp getProgram(mlir::ModuleOp module, Target target);
/// The program for the GPU if there is one, else that for the CPU. Reports an
/// error if there is neither.
mlir::FailureOr<ProgramOp> getProgram(mlir::ModuleOp module);
/// The kernels that a program or a loop in it launches, in order.
llvm::SmallVector<KernelOp> getKernels(mlir::Operation *steps,
                                       const mlir::SymbolTable &symbols);

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_IR_PLANOPS_H
