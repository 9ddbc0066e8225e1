//===- Views.h - Slices and repetitions of a token --------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_GRAPHML_VIEWS_H
#define FORSYDE_LIB_IMPORT_GRAPHML_VIEWS_H

#include "Model.h"

namespace forsyde::graphml {

/// A sliceSY or a repeatSY, as lanes that each read one element.
struct View {
  Shape lanes;
  mlir::Attribute access;
  /// That of the result.
  Shape shape;
};

/// The view that `process` takes of a token of `shape`.
mlir::FailureOr<View> getView(const Process &process, Shape shape);

} // namespace forsyde::graphml

#endif // FORSYDE_LIB_IMPORT_GRAPHML_VIEWS_H
