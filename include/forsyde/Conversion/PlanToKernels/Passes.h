//===- Passes.h - Plans to loops and threads --------------------*- C++ -*-===//

#ifndef FORSYDE_CONVERSION_PLANTOKERNELS_PASSES_H
#define FORSYDE_CONVERSION_PLANTOKERNELS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace forsyde {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "forsyde/Conversion/PlanToKernels/Passes.h.inc"

} // namespace forsyde

#endif // FORSYDE_CONVERSION_PLANTOKERNELS_PASSES_H
