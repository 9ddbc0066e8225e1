//===- Specialization.h - Parameters that become constants ------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_FORSYDE_IR_SPECIALIZATION_H
#define FORSYDE_DIALECT_FORSYDE_IR_SPECIALIZATION_H

#include "llvm/ADT/StringRef.h"

namespace forsyde {

/// On a module, the names of the parameters that keep their initial values for
/// good. In a plan, also a unit on each such buffer that kernels are to embed.
constexpr llvm::StringLiteral kSpecializedAttrName = "forsyde.specialized";

} // namespace forsyde

#endif // FORSYDE_DIALECT_FORSYDE_IR_SPECIALIZATION_H
