//===- Tokens.cpp - What LLVM is told about tokens ------------------------===//

#include "Tokens.h"

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace forsyde;

/// A function has to be right for the least that any of its callers promises.
static void promise(LLVM::LLVMFuncOp function, unsigned argument,
                    StringRef name, int64_t value) {
  if (auto old = function.getArgAttrOfType<IntegerAttr>(argument, name))
    value = std::min(value, old.getInt());
  function.setArgAttr(argument, name,
                      Builder(function).getI64IntegerAttr(value));
}

void forsyde::describeTokens(ModuleOp module) {
  // Only loops gain, and a large model has thousands of functions without any.
  DenseMap<StringRef, LLVM::LLVMFuncOp> functions;
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (!function.isExternal() && (!function.getBody().hasOneBlock() ||
                                   !function.getOps<LLVM::CallOp>().empty()))
      functions[function.getName()] = function;

  SmallVector<plan::CallOp> calls;
  module.walk([&](Operation *op) {
    if (auto call = dyn_cast<plan::CallOp>(op))
      calls.push_back(call);
    else if (auto call = dyn_cast<LLVM::CallOp>(op))
      functions.erase(call.getCallee().value_or(""));
    else if (auto address = dyn_cast<LLVM::AddressOfOp>(op))
      functions.erase(address.getGlobalName());
  });
  for (plan::CallOp call : calls) {
    LLVM::LLVMFuncOp function = functions.lookup(call.getCallee());
    if (!function)
      continue;
    for (auto [number, operand] : llvm::enumerate(call.getOperands())) {
      auto type = cast<plan::RefType>(operand.getType());
      promise(function, number, LLVM::LLVMDialect::getDereferenceableAttrName(),
              type.getBytes());
      promise(function, number, LLVM::LLVMDialect::getAlignAttrName(),
              type.getAlignment());
    }
  }
}
