//===- FuseLanes.h - Roll equal lanes into one process ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_FORSYDE_IR_FUSELANES_H
#define FORSYDE_LIB_DIALECT_FORSYDE_IR_FUSELANES_H

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "mlir/IR/PatternMatch.h"

namespace forsyde {

/// Rolls the lanes that were written out one by one and meet in `zip`:
///
///          .- f - g -.
///   unzip -+- f - g -+- zip     =>     parallelmap f - parallelmap g
///          '- f - g -'
///
/// A lane is any graph of pure maps and delays, with or without feedback. Each
/// set of equal lanes rolls on its own. Whatever read a single lane then reads
/// it from an unzip, so no work is repeated.
mlir::LogicalResult fuseLanes(ZipOp zip, mlir::PatternRewriter &rewriter);

/// The token of `type` that is `pieces` back to back. Null if that would spell
/// out a large splat.
mlir::DenseElementsAttr
concatenateTokens(SignalType type,
                  llvm::ArrayRef<mlir::DenseElementsAttr> pieces);

} // namespace forsyde

#endif // FORSYDE_LIB_DIALECT_FORSYDE_IR_FUSELANES_H
