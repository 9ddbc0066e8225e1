//===- Locals.h - A CPU kernel's memory beyond its stack --------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_LOCALS_H
#define FORSYDE_DIALECT_PLAN_IR_LOCALS_H

#include <string>

namespace forsyde::plan {

/// The symbol of an `int64_t`: the bytes that the caller of a kernel's CPU
/// function has to provide for its large locals.
inline std::string getLocalsSymbol(const std::string &kernelSymbol) {
  return "forsyde_locals_" + kernelSymbol;
}

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_IR_LOCALS_H
