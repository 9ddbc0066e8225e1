//===- Remarks.h - What the planner tells of its decisions ------*- C++ -*-===//
//
// `forsyde explain` gathers these, and `forsyde-opt --remarks-filter=plan`
// prints them. Each is a missed optimization, located at its processes.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_DIALECT_PLAN_TRANSFORMS_REMARKS_H
#define FORSYDE_DIALECT_PLAN_TRANSFORMS_REMARKS_H

#include "llvm/ADT/StringRef.h"

namespace forsyde {

constexpr llvm::StringLiteral kPlanRemarks = "plan";

// Each remark's function is a kernel's symbol, and its one argument a reason.

/// Why the kernel stores a result that its readers might have computed.
constexpr llvm::StringLiteral kNotFusedRemark = "NotFused";
/// Why the kernel runs on the CPU.
constexpr llvm::StringLiteral kOnHostRemark = "OnHost";
/// Why the kernel's items do not share their loads in tiles.
constexpr llvm::StringLiteral kNotTiledRemark = "NotTiled";
/// Why the kernel's feedback does not run in parallel over time.
constexpr llvm::StringLiteral kInOrderRemark = "InOrder";

} // namespace forsyde

#endif // FORSYDE_DIALECT_PLAN_TRANSFORMS_REMARKS_H
