//===- Passes.h - Rewrites of plans -----------------------------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_TRANSFORMS_PASSES_H
#define FORSYDE_DIALECT_PLAN_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace forsyde::plan {

/// The memory that `plan-promote` moves data to.
enum class PromoteTo : uint8_t { Shared, Registers };

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_TRANSFORMS_PASSES_H
