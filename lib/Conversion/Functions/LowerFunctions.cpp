//===- LowerFunctions.cpp - Functions in the llvm dialect -----------------===//

#include "forsyde/Conversion/Functions/Passes.h"
#include "mlir/Conversion/ConvertToLLVM/ToLLVMInterface.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/DialectConversion.h"

namespace forsyde {
#define GEN_PASS_DEF_ENABLEFASTMATHPASS
#define GEN_PASS_DEF_INTERNALIZEPASS
#define GEN_PASS_DEF_LOWERFUNCTIONSPASS
#include "forsyde/Conversion/Functions/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;

static bool isInDialects(Operation *op, ArrayRef<StringRef> dialects) {
  return llvm::is_contained(dialects, op->getName().getDialectNamespace());
}

/// Whether `root` holds only ops of the llvm dialect, as a function from C
/// does. The conversion takes far longer to find that out.
static bool isLowered(Operation *root) {
  auto check = [](Operation *op) -> WalkResult {
    return success(isa_and_present<LLVM::LLVMDialect>(op->getDialect()));
  };
  return !root->walk(check).wasInterrupted();
}

static bool hasIntegerPower(Operation *root) {
  auto check = [](Operation *op) -> WalkResult {
    return failure(isa<math::IPowIOp, math::FPowIOp>(op));
  };
  return root->walk(check).wasInterrupted();
}

namespace {

struct LowerFunctions : forsyde::impl::LowerFunctionsPassBase<LowerFunctions> {
  void getDependentDialects(DialectRegistry &registry) const override {
    LowerFunctionsPassBase::getDependentDialects(registry);
    createConvertMathToFuncs()->getDependentDialects(registry);
  }

  SmallVector<Operation *> findUnlowered() {
    SmallVector<Operation *> ops;
    for (Operation &op : getOperation()->getRegion(0).getOps())
      if (!isInDialects(&op, {"forsyde", "plan"}) && !isLowered(&op))
        ops.push_back(&op);
    return ops;
  }

  void runOnOperation() override {
    SmallVector<Operation *> ops = findUnlowered();
    // Integer powers become loops, which give the same bits on every target.
    // That pass converts the whole module, so it runs only where it is needed.
    if (isa<ModuleOp>(getOperation()) && llvm::any_of(ops, hasIntegerPower)) {
      OpPassManager powers(ModuleOp::getOperationName());
      powers.addPass(createConvertMathToFuncs());
      if (failed(runPipeline(powers, getOperation())))
        return signalPassFailure();
      ops = findUnlowered();
    }

    MLIRContext *context = &getContext();
    LLVMTypeConverter converter(context);
    ConversionTarget target(*context);
    target.markUnknownOpDynamicallyLegal([](Operation *op) {
      return isInDialects(op, {"builtin", "gpu", "llvm", "nvvm"});
    });

    RewritePatternSet patterns(context);
    populateSCFToControlFlowConversionPatterns(patterns);
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    for (Dialect *dialect : context->getLoadedDialects())
      if (auto *toLLVM = dyn_cast<ConvertToLLVMPatternInterface>(dialect))
        toLLVM->populateConvertToLLVMConversionPatterns(target, converter,
                                                        patterns);

    if (failed(applyPartialConversion(ops, target, std::move(patterns))))
      signalPassFailure();
  }
};

struct Internalize : forsyde::impl::InternalizePassBase<Internalize> {
  template <typename OpT>
  void internalizeAll() {
    for (OpT op : getOperation().getOps<OpT>()) {
      // Appending globals, such as `llvm.used`, speak to LLVM itself.
      if (!isDefinition(op) || op.getLinkage() == LLVM::Linkage::Appending)
        continue;
      op.setLinkage(LLVM::Linkage::Internal);
      op.setVisibility_(LLVM::Visibility::Default);
      op.removeComdatAttr();
    }
  }
  static bool isDefinition(LLVM::LLVMFuncOp op) { return !op.isExternal(); }
  static bool isDefinition(LLVM::GlobalOp op) {
    return op.getValueOrNull() || op.getInitializerBlock();
  }

  void runOnOperation() override {
    internalizeAll<LLVM::LLVMFuncOp>();
    internalizeAll<LLVM::GlobalOp>();
  }
};

struct EnableFastMath : forsyde::impl::EnableFastMathPassBase<EnableFastMath> {
  void runOnOperation() override {
    using LLVM::FastmathFlags;
    auto flags = LLVM::FastmathFlagsAttr::get(
        &getContext(), FastmathFlags::afn | FastmathFlags::arcp |
                           FastmathFlags::contract | FastmathFlags::nsz |
                           FastmathFlags::reassoc);
    getOperation()->walk([&](LLVM::FastmathFlagsInterface op) {
      if (llvm::any_of(op->getOperandTypes(), [](Type type) {
            return isa<FloatType>(getElementTypeOrSelf(type));
          }))
        op->setAttr(op.getFastmathAttrName(), flags);
    });
  }
};

} // namespace
