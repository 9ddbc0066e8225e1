//===- Report.h - What an import tells the user -----------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_REPORT_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_REPORT_H

#include "Helpers.h"

namespace forsyde::systemc {

/// What one attempt at an import leaves to the next.
struct Lessons {
  RepairLog log = RepairLog();
  /// Why an argument in a module's constructor cannot be used, by its place.
  llvm::StringMap<std::string> unusable;
  /// The bodies of the adapters whose functions cast `const` away from an
  /// input.
  llvm::StringSet<> spoilers;
  /// Whether the attempt has learnt any of that too late.
  bool mustRetry = false;
};

/// Emits the `messages` of the last attempt. An error that holds for several
/// processes comes once, and after those of any lost code that it names.
void report(std::vector<mlir::Diagnostic> messages, RepairLog &log);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_REPORT_H
