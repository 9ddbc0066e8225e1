//===- Overrides.h - An expert's word over the planner's --------*- C++ -*-===//
//
// These discardable attributes stand on a process, and then on each kernel that
// computes it. None of them changes a result.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_DIALECT_FORSYDE_IR_OVERRIDES_H
#define FORSYDE_DIALECT_FORSYDE_IR_OVERRIDES_H

#include "llvm/ADT/StringRef.h"

namespace forsyde {

/// "cpu" or "gpu".
constexpr llvm::StringLiteral kPlacementAttrName = "forsyde.placement";
/// The threads of a block on the GPU, as an integer.
constexpr llvm::StringLiteral kBlockAttrName = "forsyde.block";
/// "shared", "constant" or "global": how a GPU reads the inputs.
constexpr llvm::StringLiteral kMemoryAttrName = "forsyde.memory";

constexpr llvm::StringRef kPlacements[] = {"cpu", "gpu"};
constexpr llvm::StringRef kMemories[] = {"shared", "constant", "global"};

constexpr llvm::StringLiteral kValidBlocks = "a multiple of 32 from 32 to 1024";
constexpr bool isValidBlock(int64_t threads) {
  return threads >= 32 && threads <= 1024 && threads % 32 == 0;
}

} // namespace forsyde

#endif // FORSYDE_DIALECT_FORSYDE_IR_OVERRIDES_H
