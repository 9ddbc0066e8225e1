//===- Instances.h - Composites that share a file ---------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_INSTANCES_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_INSTANCES_H

#include "Bodies.h"
#include "Functions.h"

namespace forsyde::systemc {

/// The exporter writes instances whose names differ only in their last digits
/// to one file, so it describes just the last. Fails if the others may differ,
/// unless the options say how they were built.
mlir::LogicalResult checkInstances(const Network &network,
                                   const SystemCOptions &options,
                                   const Declarations &declarations,
                                   llvm::ArrayRef<Body> bodies);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_INSTANCES_H
