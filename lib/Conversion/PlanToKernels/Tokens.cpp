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

/// C's `x[restrict static 4]` looks like a token, but may have more elements.
static void forgetLeastSizes(LLVM::LLVMFuncOp function) {
  for (unsigned number = 0; number < function.getNumArguments(); ++number)
    if (function.getArgAttr(number, LLVM::LLVMDialect::getNoAliasAttrName()))
      function.removeArgAttr(number,
                             LLVM::LLVMDialect::getDereferenceableAttrName());
}

static bool haveEqualSizes(plan::CallOp lhs, plan::CallOp rhs) {
  return llvm::equal(lhs.getOperandTypes(), rhs.getOperandTypes(),
                     [](Type one, Type other) {
                       return cast<plan::RefType>(one).getBytes() ==
                              cast<plan::RefType>(other).getBytes();
                     });
}

void forsyde::describeTokens(ModuleOp module) {
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    forgetLeastSizes(function);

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
  // The passes on tokens take the size that is promised for the whole size.
  DenseMap<StringRef, plan::CallOp> firsts;
  for (plan::CallOp call : calls)
    if (!haveEqualSizes(
            call, firsts.try_emplace(call.getCallee(), call).first->second))
      functions.erase(call.getCallee());
  for (plan::CallOp call : calls) {
    LLVM::LLVMFuncOp function = functions.lookup(call.getCallee());
    if (!function)
      continue;
    for (auto [number, operand] : llvm::enumerate(call.getOperands())) {
      auto type = cast<plan::RefType>(operand.getType());
      if (type.getSize().isConstant())
        promise(function, number,
                LLVM::LLVMDialect::getDereferenceableAttrName(),
                type.getBytes());
      promise(function, number, LLVM::LLVMDialect::getAlignAttrName(),
              type.getAlignment());
    }
  }
}
