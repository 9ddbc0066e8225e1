//===- ConstantMemory.h - Room in a GPU's constant memory -------*- C++ -*-===//

#ifndef FORSYDE_LIB_LLVMPASSES_CONSTANTMEMORY_H
#define FORSYDE_LIB_LLVMPASSES_CONSTANTMEMORY_H

#include "forsyde/Runtime/Machine.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace forsyde {

/// The bytes that `global` occupies in constant memory, with its padding.
inline uint64_t getConstantBytes(const llvm::GlobalVariable &global) {
  return alignTo(global.getDataLayout().getTypeAllocSize(global.getValueType()),
                 global.getAlign().valueOrOne());
}

/// The bytes of constant memory that the variables of `module` leave free.
inline uint64_t getFreeConstantBytes(const llvm::Module &module) {
  uint64_t bytes = forsydeGpu.constantBytes;
  for (const llvm::GlobalVariable &global : module.globals())
    if (global.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_CONST)
      bytes -= std::min(bytes, getConstantBytes(global));
  return bytes;
}

} // namespace forsyde

#endif // FORSYDE_LIB_LLVMPASSES_CONSTANTMEMORY_H
