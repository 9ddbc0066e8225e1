//===- CallMathLibrary.cpp - From math ops to calls -----------------------===//

#include "forsyde/Conversion/Functions/Passes.h"
#include "forsyde/Math/Functions.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/PatternMatch.h"

namespace forsyde {
#define GEN_PASS_DEF_CALLMATHLIBRARYPASS
#include "forsyde/Conversion/Functions/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;

/// The name in C of the rounded function that `op` computes, or nothing.
static std::string getFunctionName(Operation *op) {
  StringRef name = op->getName().getStringRef();
  const MathFunction *function =
      name.consume_front("math.") ? lookupMathFunction(name) : nullptr;
  if (!function || function->kind != MathFunction::Rounded ||
      op->getNumResults() != 1)
    return "";
  Type type = op->getResult(0).getType();
  if (!type.isF32() && !type.isF64())
    return "";
  return (function->name + (type.isF32() ? "f" : "")).str();
}

namespace {
struct CallMathLibrary
    : forsyde::impl::CallMathLibraryPassBase<CallMathLibrary> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](Operation *op) {
      std::string name = getFunctionName(op);
      if (name.empty())
        return;
      // The model's own function of that name has to make way.
      Operation *own = getOperation().lookupSymbol(name);
      auto declared = dyn_cast_if_present<LLVM::LLVMFuncOp>(own);
      if (own && !(declared && declared.isExternal()) &&
          failed(SymbolTable(getOperation()).renameToUnique(own, {})))
        return signalPassFailure();
      FailureOr<LLVM::LLVMFuncOp> callee = LLVM::lookupOrCreateFn(
          rewriter, getOperation(), name,
          llvm::to_vector(op->getOperandTypes()), op->getResult(0).getType());
      if (failed(callee))
        return signalPassFailure();
      rewriter.setInsertionPoint(op);
      rewriter.replaceOpWithNewOp<LLVM::CallOp>(op, *callee, op->getOperands());
    });
  }
};
} // namespace
