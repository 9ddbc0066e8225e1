//===- Passes.h - Rewrites of networks --------------------------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_FORSYDE_TRANSFORMS_PASSES_H
#define FORSYDE_DIALECT_FORSYDE_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace forsyde {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h.inc"

} // namespace forsyde

#endif // FORSYDE_DIALECT_FORSYDE_TRANSFORMS_PASSES_H
