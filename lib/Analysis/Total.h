//===- Total.h - Functions that no argument can make fail -------*- C++ -*-===//

#ifndef FORSYDE_LIB_ANALYSIS_TOTAL_H
#define FORSYDE_LIB_ANALYSIS_TOTAL_H

#include "llvm/ADT/ArrayRef.h"

namespace llvm {
class Function;
class Instruction;
} // namespace llvm

namespace forsyde::analysis {

/// Whether `function` soon returns, and touches only its own variables, tables
/// and the `bytes` behind each argument, whatever those hold. It must have been
/// simplified. Where that cannot be shown, the answer is no.
bool isTotal(llvm::Function &function, llvm::ArrayRef<int64_t> bytes,
             const llvm::Instruction *ignored = nullptr);

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_TOTAL_H
