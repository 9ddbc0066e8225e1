//===- Period.h - What a tick of an SDF model stands for --------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_FORSYDE_IR_PERIOD_H
#define FORSYDE_DIALECT_FORSYDE_IR_PERIOD_H

#include "llvm/ADT/StringRef.h"

namespace forsyde {

/// On a network that was scheduled from synchronous dataflow, only for `forsyde
/// explain`. A dictionary of three arrays of dictionaries:
///
///   actors    {name, firings, manner}
///   cycles    {schedule}
///   channels  {name, tokens, initial, bytes}
///
/// `tokens` pass in a period, each of `bytes`, or 0 if that is not fixed.
constexpr llvm::StringLiteral kPeriodAttrName = "forsyde.sdf";

} // namespace forsyde

#endif // FORSYDE_DIALECT_FORSYDE_IR_PERIOD_H
