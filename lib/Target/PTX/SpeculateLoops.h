//===- SpeculateLoops.h - Fewer exit tests in tight loops -------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_PTX_SPECULATELOOPS_H
#define FORSYDE_LIB_TARGET_PTX_SPECULATELOOPS_H

namespace llvm {
class Module;
} // namespace llvm

namespace forsyde {

/// Rewrites the short loops of optimised code that only compute, and that end
/// when their data says so. A GPU spends as long on a branch as on arithmetic,
/// so such a loop runs several steps ahead and tests them together:
///
///     8 times: { state = step(state); if (done(state)) return; }
///     while (none of the next 8 steps is done) state = step^8(state);
///     do state = step(state); while (!done(state));
///
/// Steps that overshoot are discarded, so results keep their bits.
void speculateLoops(llvm::Module &module);

} // namespace forsyde

#endif // FORSYDE_LIB_TARGET_PTX_SPECULATELOOPS_H
