//===- NarrowIntegers.h - Arithmetic on bytes in 16 bits --------*- C++ -*-===//

#ifndef FORSYDE_LLVMPASSES_NARROWINTEGERS_H
#define FORSYDE_LLVMPASSES_NARROWINTEGERS_H

#include "llvm/IR/PassManager.h"

namespace forsyde {

/// C computes with pixels and samples in `int`, though 16 bits often hold every
/// step, and would fill a vector with twice as many. LLVM narrows sums and
/// products, but stops at `abs`, `min` and `max`. This pass narrows those too,
/// wherever the range of a value is known to fit:
///
///   (uint8_t)min(abs((int)a - (int)b), 255)   ->   the same in int16_t
struct NarrowIntegersPass : llvm::PassInfoMixin<NarrowIntegersPass> {
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses);
};

} // namespace forsyde

#endif // FORSYDE_LLVMPASSES_NARROWINTEGERS_H
