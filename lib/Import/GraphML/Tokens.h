//===- Tokens.h - Initial values --------------------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_GRAPHML_TOKENS_H
#define FORSYDE_LIB_IMPORT_GRAPHML_TOKENS_H

#include "Model.h"

namespace forsyde::graphml {

/// Whether the process emits an initial value of its own.
inline bool hasInitialValue(const Process &process) {
  return llvm::is_contained({Kind::Delay, Kind::Constant, Kind::Parameter},
                            process.kind);
}

/// The element in C that needs no declaration; empty for a struct.
std::string spellNumber(const c::Element &element);

/// Reads the `initial_value` of a process that has one.
class TokenReader {
public:
  TokenReader(const Model &model, c::Frontend &frontend)
      : model(model), frontend(frontend) {}

  /// The element type that the value suggests; null if it suggests none.
  mlir::FailureOr<const c::Element *> suggestElement(const Process &process);
  /// Likewise its shape, once the element type is known.
  mlir::FailureOr<std::optional<Shape>> suggestShape(const Process &process);
  /// The token, once its type, size and shape are known.
  mlir::FailureOr<mlir::DenseElementsAttr> read(const Process &process);
  /// Evaluates the value that a port's border has.
  mlir::LogicalResult readFill(Port &port);

private:
  mlir::FailureOr<mlir::DenseElementsAttr> readC(const Process &process);

  const Model &model;
  c::Frontend &frontend;
};

} // namespace forsyde::graphml

#endif // FORSYDE_LIB_IMPORT_GRAPHML_TOKENS_H
