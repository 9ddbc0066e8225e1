//===- ConstantMemory.h - Room in a GPU's constant memory -------*- C++ -*-===//

#ifndef FORSYDE_LIB_LLVMPASSES_CONSTANTMEMORY_H
#define FORSYDE_LIB_LLVMPASSES_CONSTANTMEMORY_H

#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace forsyde {

/// What `global` takes of constant memory.
inline uint64_t getConstantBytes(const llvm::GlobalVariable &global) {
  return alignTo(global.getDataLayout().getTypeAllocSize(global.getValueType()),
                 global.getAlign().valueOrOne());
}

/// What the variables of `module` leave of a GPU's 64 KiB.
inline uint64_t getFreeConstantBytes(const llvm::Module &module) {
  uint64_t bytes = 65536;
  for (const llvm::GlobalVariable &global : module.globals())
    if (global.getAddressSpace() == llvm::NVPTXAS::ADDRESS_SPACE_CONST)
      bytes -= std::min(bytes, getConstantBytes(global));
  return bytes;
}

} // namespace forsyde

#endif // FORSYDE_LIB_LLVMPASSES_CONSTANTMEMORY_H
