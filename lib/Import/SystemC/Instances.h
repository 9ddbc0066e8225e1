//===- Instances.h - Composites that share a file ---------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_INSTANCES_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_INSTANCES_H

#include "Sites.h"

namespace forsyde::systemc {

/// The exporter writes instances whose names differ only in their last digits
/// to one file, so it describes just the last. Fails if the others may differ,
/// unless the options say how they were built, or they differ only in what
/// their processes are passed. `hasOwnArguments` then says so of each such
/// process.
mlir::LogicalResult checkInstances(const Network &network,
                                   const SystemCOptions &options,
                                   const Declarations &declarations,
                                   Sites &sites, llvm::ArrayRef<Body> bodies,
                                   std::vector<bool> &hasOwnArguments);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_INSTANCES_H
