//===- ListParser.h - Lists of expressions over sizes -----------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_GRAPHML_LISTPARSER_H
#define FORSYDE_LIB_IMPORT_GRAPHML_LISTPARSER_H

#include "Sizes.h"
#include "mlir/IR/Diagnostics.h"

namespace forsyde::graphml {

bool isName(llvm::StringRef word);

/// Reads a list of expressions. A name must be among `sizes`.
class ListParser {
public:
  ListParser(const SourceText &text, llvm::StringRef subject,
             const Sizes &sizes)
      : text(text), subject(subject), sizes(sizes), rest(text.trimmed()) {}

  /// Moves to the next item, if there is one.
  bool hasItem() {
    consume(',');
    rest = rest.ltrim();
    return !rest.empty();
  }
  bool consume(llvm::StringRef word) {
    rest = rest.ltrim();
    return rest.consume_front(word);
  }
  bool isAt(llvm::StringRef characters) const {
    return rest.ltrim().empty() || characters.contains(rest.ltrim().front());
  }
  bool consume(char c) {
    if (!rest.ltrim().starts_with(c))
      return false;
    rest = rest.ltrim().drop_front();
    return true;
  }
  llvm::StringRef consumeWord();
  mlir::FailureOr<Expression> parseExpression();
  mlir::FailureOr<llvm::SmallVector<Expression, 1>> parseAll();
  /// Gives `add` each item of a list such as `H W=2*H`.
  mlir::LogicalResult parseDeclarations(
      llvm::function_ref<mlir::LogicalResult(llvm::StringRef, Sizes::Size)>
          add);

  mlir::InFlightDiagnostic emitError(llvm::StringRef at) const {
    return mlir::emitError(text.locate(at)) << subject.str() << ": ";
  }

private:
  static constexpr unsigned kMaxDepth = 64;

  mlir::LogicalResult parseSum(unsigned depth);
  mlir::LogicalResult parseProduct(unsigned depth);
  mlir::LogicalResult parseFactor(unsigned depth);
  /// Each reads what follows `name` and its opening bracket.
  mlir::LogicalResult parseCall(llvm::StringRef name, unsigned depth);
  mlir::LogicalResult parseAxes(llvm::StringRef name, unsigned depth);
  mlir::LogicalResult expect(char c) {
    if (consume(c))
      return mlir::success();
    return emitError(rest) << "expected '" << c << "'";
  }
  /// Returns the operator, or nothing if none of `operators` comes next.
  llvm::StringRef consumeOperator(llvm::StringRef operators);

  const SourceText &text;
  llvm::StringRef subject;
  const Sizes &sizes;
  llvm::StringRef rest;
  Expression current;
};

} // namespace forsyde::graphml

#endif // FORSYDE_LIB_IMPORT_GRAPHML_LISTPARSER_H
