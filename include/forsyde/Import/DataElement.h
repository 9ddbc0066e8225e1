//===- DataElement.h - Elements as data files see them ----------*- C++ -*-===//

#ifndef FORSYDE_IMPORT_DATAELEMENT_H
#define FORSYDE_IMPORT_DATAELEMENT_H

#include "forsyde/Data/Port.h"
#include "mlir/IR/Types.h"

namespace forsyde {

/// The layout of a signal's element type.
data::Element getDataElement(mlir::Type type);

} // namespace forsyde

#endif // FORSYDE_IMPORT_DATAELEMENT_H
