//===- Associative.h - Functions that are one operation ---------*- C++ -*-===//

#ifndef FORSYDE_ANALYSIS_ASSOCIATIVE_H
#define FORSYDE_ANALYSIS_ASSOCIATIVE_H

namespace llvm {
class Function;
class Instruction;
} // namespace llvm

namespace forsyde {

/// Returns `op` if `function(a, b, result)` does nothing but
/// `*result = *a op *b`, for an associative and commutative operation on
/// integers. Returns null otherwise. The function should have been simplified.
const llvm::Instruction *matchAssociativeOp(const llvm::Function &function);

} // namespace forsyde

#endif // FORSYDE_ANALYSIS_ASSOCIATIVE_H
