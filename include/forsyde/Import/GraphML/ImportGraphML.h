//===- ImportGraphML.h - Read a GraphML model -------------------*- C++ -*-===//
//
// docs/model-format.md describes the files that these functions accept.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_IMPORT_GRAPHML_IMPORTGRAPHML_H
#define FORSYDE_IMPORT_GRAPHML_IMPORTGRAPHML_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringMap.h"
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace llvm {
class SourceMgr;
} // namespace llvm

namespace forsyde {

/// The axes of the data that an input or a parameter will be given.
struct DataShape {
  llvm::SmallVector<int64_t> axes;
  /// True for an image, a row of a table or a parameter's value. Otherwise the
  /// first axis counts ticks, unless the data has just the port's rank.
  bool isOneToken = false;
  /// As in data::FileShape. Such a last axis cannot settle a size.
  bool mayLackColumn = false;
  /// Whether its one axis is the channels of sound or radio, and the port may
  /// have any number of samples before that.
  bool isSample = false;
};

/// An axis of the shape that a port states, before data has settled any size.
struct PortAxis {
  /// The sizes in its expression that have not been given a value.
  llvm::SmallVector<std::string, 1> openSizes;
  /// Its length if those take their defaults.
  std::optional<int64_t> byDefault;
  mlir::LocationAttr loc;
};
using PortAxes = llvm::StringMap<std::vector<PortAxis>>;

struct ImportOptions {
  /// The symbol of the public network. If empty, the file's stem made a C
  /// identifier.
  std::string name;
  /// Values of named sizes. They win over `dataShapes` and the defaults.
  llvm::StringMap<int64_t> sizes;
  /// The sizes that stay open until the model runs, beside those of the graph's
  /// key `dynamic_sizes`. Their values are then only the usual ones.
  std::vector<std::string> dynamic;
  /// By the name of an input or parameter. Named sizes are solved from these,
  /// which win over the defaults. Whether the data then fits the port is left
  /// for the caller to check, as are names that the model lacks.
  llvm::StringMap<DataShape> dataShapes;
  /// If not null, gets the axes of each of those ports that states its shape.
  PortAxes *portAxes = nullptr;
  /// As for a C compiler's -I and -D.
  std::vector<std::string> includeDirs;
  std::vector<std::string> macros;
  /// The folder that holds Clang's own `include`. If empty, the installation's.
  std::string resourceDir;
  /// Keeps the functions as Clang wrote them, with the mistakes that
  /// simplifying would hide. Such a module is for the reference simulator, and
  /// has no dynamic sizes.
  bool isPlain = false;
  /// If not null, gets the headers and data files that the import reads.
  std::set<std::string> *filesRead = nullptr;
};

/// The names through which a caller reaches a model.
struct ModelOutline {
  std::vector<std::string> sizes;
  std::vector<std::string> parameters;
  /// In the order of the network's arguments and results.
  std::vector<std::string> inputs, outputs;
};

/// Reads just the names from the main buffer of `sourceMgr`, so that a caller
/// can fill in ImportOptions. Needs no size to be bound and compiles no C.
mlir::FailureOr<ModelOutline> readGraphMLOutline(llvm::SourceMgr &sourceMgr,
                                                 mlir::MLIRContext *context);

/// Imports the main buffer of `sourceMgr` as a verified module with one public
/// network, or reports errors and returns null. Includes and data files are
/// found relative to the buffer's name. Loads the dialects that it needs.
mlir::OwningOpRef<mlir::ModuleOp>
importGraphML(llvm::SourceMgr &sourceMgr, mlir::MLIRContext *context,
              const ImportOptions &options = {});

/// Makes a C identifier of any text.
std::string toIdentifier(llvm::StringRef text);

/// Registers `--import-graphml`.
void registerImportGraphMLTranslation();

} // namespace forsyde

#endif // FORSYDE_IMPORT_GRAPHML_IMPORTGRAPHML_H
