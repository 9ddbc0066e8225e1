//===- Statements.h - The statements of unparsed C++ ------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_STATEMENTS_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_STATEMENTS_H

#include "Words.h"

namespace forsyde::systemc {

struct Statement {
  Words words;
  /// Of an `if`, an `else` or a loop: the words before its one child.
  Words head;
  /// These, or those of a block.
  std::vector<Statement> children;
  bool isCompound = false;
  /// Whether a slice needs it.
  bool isKept = false;
};

/// The one with which `words` start.
Statement readStatement(Words words);
bool isLoop(const Statement &statement);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_STATEMENTS_H
