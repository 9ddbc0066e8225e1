//===- SmallArrays.h - The arrays that may live in registers ----*- C++ -*-===//

#ifndef FORSYDE_LIB_LLVMPASSES_SMALLARRAYS_H
#define FORSYDE_LIB_LLVMPASSES_SMALLARRAYS_H

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Instructions.h"

namespace forsyde {

/// A larger array would take more than half of a GPU thread's registers.
constexpr uint64_t kMaxArrayBytes = 512;

/// The small local array that `address` points into, or null.
inline const llvm::AllocaInst *getSmallArray(const llvm::Value *address) {
  const auto *array = llvm::dyn_cast<llvm::AllocaInst>(
      llvm::getUnderlyingObjectAggressive(address));
  return array && array->isStaticAlloca() &&
                 *array->getAllocationSize(array->getDataLayout()) <=
                     kMaxArrayBytes
             ? array
             : nullptr;
}

} // namespace forsyde

#endif // FORSYDE_LIB_LLVMPASSES_SMALLARRAYS_H
