//===- Passes.h - The planner -----------------------------------*- C++ -*-===//

#ifndef FORSYDE_CONVERSION_FORSYDETOPLAN_PASSES_H
#define FORSYDE_CONVERSION_FORSYDETOPLAN_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace forsyde {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "forsyde/Conversion/ForSyDeToPlan/Passes.h.inc"

} // namespace forsyde

#endif // FORSYDE_CONVERSION_FORSYDETOPLAN_PASSES_H
