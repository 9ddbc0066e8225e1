//===- SDF.h - The actors of a dataflow network as ops ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_SDF_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_SDF_H

#include "Frontend.h"

namespace forsyde::systemc {

/// Each process becomes an actor or a delay with its rates. A port of the
/// network has all the tokens of a period as one.
mlir::OwningOpRef<mlir::ModuleOp>
buildSDF(const Network &network, Frontend &frontend, llvm::StringRef name);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_SDF_H
