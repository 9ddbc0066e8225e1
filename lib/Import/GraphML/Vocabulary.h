//===- Vocabulary.h - Process types and keys --------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_GRAPHML_VOCABULARY_H
#define FORSYDE_LIB_IMPORT_GRAPHML_VOCABULARY_H

#include "Model.h"
#include "llvm/ADT/StringMap.h"

namespace forsyde::graphml {

/// How many ports of one direction a process may have.
struct Arity {
  size_t least;
  size_t most;
};

struct ProcessType {
  mlir::LogicalResult checkPorts(const Process &process) const;

  llvm::StringLiteral name;
  Kind kind;
  Arity inputs;
  Arity outputs;
};

/// The type that the key `process_type` names.
mlir::FailureOr<const ProcessType *> findType(const Process &process);

/// Refuses each key of the process or of its ports that would have no effect,
/// and drops the defaults that are meant for others.
mlir::LogicalResult checkKeys(Process &process, const Graph &graph,
                              const Sizes &sizes);

/// The `key` elements of a file, which give meaning to its `data`.
class KeyDeclarations {
public:
  explicit KeyDeclarations(const XmlElement &root);

  /// Reads the `data` of any element, and adds the defaults.
  mlir::LogicalResult read(const XmlElement &element, Keys &keys) const;
  /// ForSyDe's Haskell library writes the same dialect of GraphML. Refuses a
  /// graph whose functions have not since been translated to C.
  mlir::LogicalResult checkLanguage(const XmlElement &graph) const;

private:
  llvm::StringRef getName(const XmlElement &data) const;

  llvm::StringMap<llvm::StringRef> namesById;
  llvm::SmallVector<const XmlElement *> defaults;
};

} // namespace forsyde::graphml

#endif // FORSYDE_LIB_IMPORT_GRAPHML_VOCABULARY_H
