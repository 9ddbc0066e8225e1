//===- OutlineCalls.h - Keep functions short enough for LLVM ----*- C++ -*-===//

#ifndef FORSYDE_LIB_SUPPORT_OUTLINECALLS_H
#define FORSYDE_LIB_SUPPORT_OUTLINECALLS_H

namespace llvm {
class Module;
} // namespace llvm

namespace forsyde {

/// Cuts each run of thousands of calls into functions that are never inlined.
/// LLVM's inliner, vectoriser and register allocator all take time quadratic
/// in the length of a block. Returns whether there was such a run.
bool outlineLongRuns(llvm::Module &module);

} // namespace forsyde

#endif // FORSYDE_LIB_SUPPORT_OUTLINECALLS_H
