//===- SDF.h - Synchronous dataflow in the synchronous dialect --*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_SDF_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_SDF_H

#include "Frontend.h"

namespace forsyde::systemc {

/// One period of the schedule becomes one tick, in which a signal carries all
/// the tokens that pass its channel. The firings of an actor that has no state
/// and is on no cycle become lanes. Any other cluster becomes one map that
/// loops over its firings, with delays for what it keeps between periods.
mlir::OwningOpRef<mlir::ModuleOp>
buildSDF(const Network &network, Frontend &frontend, llvm::StringRef name);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_SDF_H
