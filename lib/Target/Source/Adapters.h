//===- Adapters.h - The C++ of a ForSyDe-SystemC model ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_SOURCE_ADAPTERS_H
#define FORSYDE_LIB_TARGET_SOURCE_ADAPTERS_H

#include "../Stub/Interface.h"
#include "forsyde/Import/C/Restate.h"

namespace forsyde::source {

/// The importer has kept such a model as one text, which needs no edits.
std::unique_ptr<c::Restatement> readAdapters(mlir::ModuleOp plan,
                                             const stub::Interface &interface);

} // namespace forsyde::source

#endif // FORSYDE_LIB_TARGET_SOURCE_ADAPTERS_H
