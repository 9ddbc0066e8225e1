//===- SY.h - The synchronous constructors in the dialect -------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_SY_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_SY_H

#include "Frontend.h"

namespace forsyde::systemc {

mlir::OwningOpRef<mlir::ModuleOp>
buildSY(const Network &network, Frontend &frontend, llvm::StringRef name);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_SY_H
