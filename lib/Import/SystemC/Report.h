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
  /// Whether Clang or the program has seen such an argument, which spoils the
  /// attempt.
  bool mustRetry = false;
};

/// Emits the `messages` of the last attempt. An error that holds for several
/// processes comes once, and after those of any lost code that it names.
void report(std::vector<mlir::Diagnostic> messages, RepairLog &log);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_REPORT_H
