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

/// An attribute of the function that holds a kernel's loops on the CPU: how
/// many of its first arguments are buffers. The entry point finds the memory
/// for locals behind as many pointers.
inline constexpr const char *kNumBuffersAttrName = "forsyde-buffers";

/// Another: how many of the next arguments are arrays of a tile, of which items
/// write disjoint parts as they do of buffers.
inline constexpr const char *kNumSharedAttrName = "forsyde-shared";

} // namespace forsyde::plan

#endif // FORSYDE_DIALECT_PLAN_IR_LOCALS_H
