//===- Passes.h - Users' functions for each target --------------*- C++ -*-===//

#ifndef FORSYDE_CONVERSION_FUNCTIONS_PASSES_H
#define FORSYDE_CONVERSION_FUNCTIONS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace forsyde {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "forsyde/Conversion/Functions/Passes.h.inc"

} // namespace forsyde

#endif // FORSYDE_CONVERSION_FUNCTIONS_PASSES_H
