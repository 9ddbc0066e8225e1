//===- Limits.h - How large a model can be ----------------------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_FORSYDE_IR_LIMITS_H
#define FORSYDE_DIALECT_FORSYDE_IR_LIMITS_H

#include <cstdint>

namespace forsyde {

/// More than any machine holds, and so far below 2^63 that sums of token sizes
/// do not overflow.
inline constexpr int64_t kMaxTokenBytes = int64_t{1} << 40;

/// Each level of instances can multiply the number of processes, and makes all
/// their names longer.
inline constexpr int64_t kMaxFlatProcesses = 1'000'000;
inline constexpr int64_t kMaxInstanceDepth = 256;

} // namespace forsyde

#endif // FORSYDE_DIALECT_FORSYDE_IR_LIMITS_H
