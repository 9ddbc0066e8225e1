//===- DataShapes.h - What data says of a model's sizes ---------*- C++ -*-===//
//
// Python has its arrays settle sizes through these functions too.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DRIVER_DATASHAPES_H
#define FORSYDE_LIB_DRIVER_DATASHAPES_H

#include "Model.h"
#include "forsyde/Import/GraphML/ImportGraphML.h"

namespace forsyde::driver {

/// Gives an import the shapes of the files of inputs and parameters.
class DataShapes {
public:
  explicit DataShapes(ImportOptions &import) : import(import) {
    import.portAxes = &portAxes;
  }
  DataShapes(const DataShapes &) = delete;
  DataShapes &operator=(const DataShapes &) = delete;
  ~DataShapes() { import.portAxes = nullptr; }

  llvm::Error add(llvm::StringRef name, llvm::Expected<data::FileShape> shape,
                  bool isOneToken);

  /// Where a file has plain numbers for a port of records, makes its last axis
  /// count records. Returns whether that changes anything.
  bool countRecords(const NamedPort &port);

  /// Reports an array that has settled a size of `module` by one reading of its
  /// first axis, where another is as likely.
  mlir::LogicalResult checkTicks(mlir::ModuleOp module) const;

private:
  ImportOptions &import;
  PortAxes portAxes;
  std::map<std::string, data::FileShape> files;
};

} // namespace forsyde::driver

#endif // FORSYDE_LIB_DRIVER_DATASHAPES_H
