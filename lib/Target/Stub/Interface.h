//===- Interface.h - A model as its callers see it --------------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_STUB_INTERFACE_H
#define FORSYDE_LIB_TARGET_STUB_INTERFACE_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringSet.h"

#include <string>

namespace forsyde::stub {

/// A C string literal with any bytes. It is also safe inside a comment.
std::string quote(llvm::StringRef bytes);

/// Hands out distinct identifiers that are valid in both C and C++.
struct Identifiers {
  /// Makes one of arbitrary text, which it changes no more than it must.
  std::string claim(const llvm::Twine &text);

  llvm::StringSet<> taken;
};

struct Port {
  /// The model's own name for it.
  llvm::StringRef id;
  /// That of one token, of which a tick has `rate`.
  SignalType type;
  int64_t rate = 1;
  /// The axes of one token.
  Shape shape;
  /// The C type of an element.
  std::string element;
  /// The argument of `run` or, of a parameter, the function that sets it.
  std::string identifier;
};

/// The ports of a plan, and the C names of all that its header declares.
struct Interface {
  static mlir::FailureOr<Interface> get(mlir::ModuleOp module);

  /// The C type of an element that a port carries or contains.
  std::string spell(mlir::Type element) const;
  /// The `ports` of the untyped table.
  std::string toJSON() const;

  /// The second is null if nothing runs on a GPU.
  plan::ProgramOp cpu, gpu;
  std::string name;
  llvm::SmallVector<Port, 0> inputs, outputs, parameters;
  /// The dynamic sizes.
  ShapeRef sizes;
  /// Each record with its C name, after those that it contains.
  llvm::MapVector<RecordType, std::string> records;
  /// The names of its types and functions.
  llvm::StringSet<> globalNames;
};

/// Defines the ports' records, which need <assert.h> and <stddef.h>.
void printRecords(const Interface &interface, llvm::raw_ostream &os);
/// Writes the types that all models share, and then the records.
void printTypes(const Interface &interface, llvm::raw_ostream &os);
/// Writes NAME.h.
void printHeader(const Interface &interface, llvm::raw_ostream &os);

} // namespace forsyde::stub

#endif // FORSYDE_LIB_TARGET_STUB_INTERFACE_H
