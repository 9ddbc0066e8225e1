//===- Simplify.h - One form for equal functions ----------------*- C++ -*-===//

#ifndef FORSYDE_LIB_ANALYSIS_SIMPLIFY_H
#define FORSYDE_LIB_ANALYSIS_SIMPLIFY_H

#include <vector>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace forsyde::analysis {

/// Inlines helpers, turns variables into values and brings loops to LLVM's
/// normal form, but unrolls nothing. Returns the functions that have a body,
/// each after those that it calls, as far as recursion allows. A rotated
/// loop has its test at the end.
std::vector<llvm::Function *> simplify(llvm::Module &module,
                                       bool rotateLoops = false);

/// Removes the code, branches and loops of a simplified function whose results
/// are not used.
void removeDeadCode(llvm::Function &function);

/// Moves what a loop does not change before it, and its counters' last values
/// after it.
void hoistInvariants(llvm::Function &function);

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_SIMPLIFY_H
