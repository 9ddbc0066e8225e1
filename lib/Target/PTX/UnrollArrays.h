//===- UnrollArrays.h - Keep private arrays in registers --------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_PTX_UNROLLARRAYS_H
#define FORSYDE_LIB_TARGET_PTX_UNROLLARRAYS_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace forsyde {

/// A thread's array lives in registers only if every index is a constant, and
/// otherwise in memory. So this makes the default pipeline unroll the loops
/// that walk such arrays, as in a small FFT or over a window, far beyond LLVM's
/// usual threshold.
void registerArrayUnrolling(llvm::PassBuilder &builder);

} // namespace forsyde

#endif // FORSYDE_LIB_TARGET_PTX_UNROLLARRAYS_H
