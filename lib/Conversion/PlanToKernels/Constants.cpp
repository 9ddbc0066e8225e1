//===- Constants.cpp - Buffers that become part of the code ---------------===//

#include "Constants.h"

#include "forsyde/Dialect/ForSyDe/IR/Specialization.h"
#include "forsyde/Runtime/Machine.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Replaces `argument` by a copy of `buffer`, which kernels share.
static LLVM::GlobalOp embed(BufferOp buffer, BlockArgument argument,
                            unsigned addressSpace) {
  Operation *function = argument.getOwner()->getParentOp();
  ImplicitLocOpBuilder b(buffer.getLoc(), function);
  std::string name = ("__forsyde_constant_" + buffer.getSymName()).str();
  auto global = SymbolTable::lookupNearestSymbolFrom<LLVM::GlobalOp>(
      function, b.getStringAttr(name));
  if (!global) {
    SmallVector<char> pattern = getTokenImage(buffer.getInitialAttr());
    std::string bytes(buffer.getType().getTokenBytes(), 0);
    for (auto [index, byte] : llvm::enumerate(bytes))
      byte = pattern[index % pattern.size()];
    global = LLVM::GlobalOp::create(
        b, LLVM::LLVMArrayType::get(b.getI8Type(), bytes.size()),
        /*isConstant=*/true, LLVM::Linkage::Internal, name,
        b.getStringAttr(bytes),
        std::max(forsydeGpu.vectorBytes,
                 getElementAlignment(buffer.getType().getElementType())),
        addressSpace);
  }
  b.setInsertionPointToStart(argument.getOwner());
  argument.replaceAllUsesWith(b.createOrFold<LLVM::AddrSpaceCastOp>(
      argument.getType(), LLVM::AddressOfOp::create(b, global)));
  return global;
}

static BufferOp getBuffer(KernelOp kernel, FlatSymbolRefAttr name) {
  return SymbolTable::lookupNearestSymbolFrom<BufferOp>(kernel, name);
}

void forsyde::embedInConstantMemory(KernelOp kernel, Block &entry) {
  constexpr unsigned kConstantAddressSpace = 4;
  for (auto [name, argument] :
       llvm::zip_first(kernel.getBuffers(), entry.getArguments()))
    if (kernel.getEmbedded() && llvm::is_contained(*kernel.getEmbedded(), name))
      embed(getBuffer(kernel, name), argument, kConstantAddressSpace);
}

void forsyde::embedSpecialized(KernelOp kernel, Block &entry) {
  if (!kernel->getParentOp()->hasAttr(kSpecializedAttrName))
    return;
  for (auto [name, argument] :
       llvm::zip_first(kernel.getBuffers(), entry.getArguments())) {
    BufferOp buffer = getBuffer(kernel, name);
    if (buffer->hasAttr(kSpecializedAttrName) &&
        buffer.getType().getTokenBytes() != 0)
      embed(buffer, argument, /*addressSpace=*/0)
          .setExternallyInitialized(true);
  }
}
