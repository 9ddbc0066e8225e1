//===- Values.h - From a printed token to C++ -------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_VALUES_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_VALUES_H

#include "Frontend.h"
#include "llvm/ADT/StringSet.h"

namespace forsyde::systemc {

struct Value {
  /// An expression for each token.
  std::vector<std::string> tokens;
  /// The first number that a stream may have rounded, if any.
  std::string rounded;
  /// The first type whose value cannot be read back, and is taken as `T()`.
  const TokenType *lost = nullptr;
  /// Whether it has a real number, of which a stream prints only six digits.
  bool hasReals = false;
  /// Whether the user's C++ in it has names, and so may call functions.
  bool hasCalls = false;
};

/// Reads what the library prints for a token of `type`, or for a list of them.
/// If `isUsers`, any part may be an expression of C++ instead. `suspects` are
/// numbers that count as rounded, however short they are.
std::optional<Value> readValue(llvm::StringRef text, const TokenType &type,
                               bool isList, bool isUsers,
                               const llvm::StringSet<> &suspects);

/// What a stream prints for the C++ `literal`, if that is another number.
std::optional<std::string> getRounding(llvm::StringRef literal);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_VALUES_H
