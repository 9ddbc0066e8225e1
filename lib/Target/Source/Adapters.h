//===- Adapters.h - The C++ of a ForSyDe-SystemC model ----------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_SOURCE_ADAPTERS_H
#define FORSYDE_LIB_TARGET_SOURCE_ADAPTERS_H

#include "../Stub/Interface.h"
#include "forsyde/Import/C/Restate.h"

namespace forsyde::source {

/// The importer has kept such a model as one text, which needs no edits.
std::unique_ptr<c::Restatement> readAdapters(mlir::ModuleOp plan,
                                             const stub::Interface &interface);

/// Whether the model is C++ whose own variables may change. Unlike those of C,
/// they are not marked so that each instance gets a copy.
bool hasSharedVariables(mlir::ModuleOp plan);

} // namespace forsyde::source

#endif // FORSYDE_LIB_TARGET_SOURCE_ADAPTERS_H
