//===- Evaluate.h - Running a model's C++ while compiling -------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_EVALUATE_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_EVALUATE_H

#include "llvm/IR/Module.h"

namespace forsyde::systemc {

/// A function `bool (void *)`, which writes some bytes there.
struct Computation {
  std::string symbol;
  /// Has its size from the start.
  std::vector<char> bytes;
  /// Whether it has returned true.
  bool isAccepted = false;
  /// Why it has not returned, as in "it calls 'fopen'".
  std::string obstacle = {};
};

/// Runs those `computations` that depend on nothing but `code` and leave no
/// trace, each in a process of its own. `code` has been through closeModule.
void evaluate(llvm::Module &code, llvm::ArrayRef<Computation *> computations);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_EVALUATE_H
