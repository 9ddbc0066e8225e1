//===- UnsetValues.h - Reads that nothing can have written ------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_UNSETVALUES_H
#define FORSYDE_LIB_IMPORT_C_UNSETVALUES_H

#include "CodeAnalysis.h"

namespace forsyde::c {

struct UnsetValue {
  clang::SourceLocation loc;
  std::string message;
};

/// Finds the mistakes that are certain. `forsyde check` finds those that depend
/// on the data.
class UnsetValueFinder {
public:
  /// Looks in a process function, whose parameters after the first `numInputs`
  /// are outputs, and in the functions that it needs.
  std::optional<UnsetValue> find(const clang::FunctionDecl *function,
                                 unsigned numInputs);

private:
  /// Those that an earlier call has looked in.
  Decls reached;
};

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_UNSETVALUES_H
