//===- Constructors.h - Reading one leaf process ----------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_CONSTRUCTORS_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_CONSTRUCTORS_H

#include "Network.h"
#include "forsyde/Import/Xml.h"

namespace forsyde::systemc {

/// What a leaf tells about the model as a whole.
struct LeafFacts {
  MoC moc = MoC::SY;
  bool isF2cc = false;
  /// Whether its exporter swaps the `itoks` and `otoks` of a `combMN`.
  std::optional<bool> hasSwappedRates;
  /// Whether its rates were taken as written, but would fit swapped too.
  bool hasDoubtfulRates = false;
  /// See Network::isBefore2022.
  bool isBefore2022 = false;
};

/// An attribute that must be there and hold more than white space.
mlir::FailureOr<llvm::StringRef> requireAttribute(const XmlElement &element,
                                                  llvm::StringRef key);

/// Reads all but the `process`, `index` and `source` of a port.
mlir::LogicalResult readPort(const XmlElement &element, Port &port);

/// Fills a `process` that has its name and place.
mlir::FailureOr<LeafFacts> readLeaf(const XmlElement &leaf, Process &process);

/// The kind of process that a class or a helper of the library makes, such as
/// `scomb2`, `make_scomb2` or `add_scomb2`.
std::optional<Kind> findKind(llvm::StringRef name);

/// The exporter prints a `char` as it is, even one that XML forbids or would
/// turn into a space. Escapes such bytes in a way that readLeaf undoes.
std::string protectValues(llvm::StringRef contents);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_CONSTRUCTORS_H
