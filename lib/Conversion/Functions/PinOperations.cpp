//===- PinOperations.cpp - One result for each of the users' ops ----------===//

#include "forsyde/Conversion/Functions/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

namespace forsyde {
#define GEN_PASS_DEF_DEFINEDIVISIONPASS
#define GEN_PASS_DEF_PINOPERATIONSPASS
#include "forsyde/Conversion/Functions/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;

/// Visits the ops of the users' functions, but not those of a plan. `visit` may
/// erase the op, and what it inserts is not visited.
static void forEachUserOp(ModuleOp module,
                          function_ref<void(Operation *)> visit) {
  for (auto function : module.getOps<FunctionOpInterface>())
    function->walk(visit);
}

//===----------------------------------------------------------------------===//
// forsyde-define-division
//===----------------------------------------------------------------------===//

/// Has `op` divide by 1 in place of 0 or -1, which leaves the right remainder.
/// The new divisor does not depend on the dividend, so it can leave a loop.
static void defineDivision(Operation *op, bool isSigned, bool isQuotient) {
  Value dividend = op->getOperand(0), divisor = op->getOperand(1);
  APInt known;
  if (matchPattern(divisor, m_ConstantInt(&known)) && !known.isZero() &&
      !(isSigned && known.isAllOnes()))
    return;

  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type type = divisor.getType();
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));
  Value one = arith::ConstantOp::create(b, b.getOneAttr(type));
  Value isSpecial =
      isSigned
          ? arith::CmpIOp::create(b, arith::CmpIPredicate::ule,
                                  arith::AddIOp::create(b, divisor, one), one)
          : arith::CmpIOp::create(b, arith::CmpIPredicate::eq, divisor, zero);
  op->setOperand(1, arith::SelectOp::create(b, isSpecial, one, divisor));
  if (!isQuotient)
    return;

  b.setInsertionPointAfter(op);
  Value special = zero;
  if (isSigned)
    special = arith::AndIOp::create(b, arith::SubIOp::create(b, zero, dividend),
                                    divisor);
  auto result =
      arith::SelectOp::create(b, isSpecial, special, op->getResult(0));
  op->getResult(0).replaceAllUsesExcept(result, result);
}

/// Replaces a call of the C library's `div` or of one of its relatives, which
/// would trap. The ABI returns two `int`s in one integer, and others as a pair.
static void expandLibraryDivision(LLVM::CallOp call) {
  StringRef name = call.getCallee().value_or("");
  if (!llvm::is_contained({"div", "ldiv", "lldiv", "imaxdiv"}, name) ||
      call.getNumOperands() != 2 || call.getNumResults() != 1 ||
      !SymbolTable::lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(
           call, call.getCalleeAttr())
           .isExternal())
    return;
  ImplicitLocOpBuilder b(call.getLoc(), call);
  Value quotient =
      LLVM::SDivOp::create(b, call.getOperand(0), call.getOperand(1));
  Value remainder =
      LLVM::SRemOp::create(b, call.getOperand(0), call.getOperand(1));
  Type type = call.getResult().getType();
  Value result;
  if (type.isInteger(64)) {
    Value high = LLVM::ZExtOp::create(b, type, remainder);
    high = LLVM::ShlOp::create(b, high, LLVM::ConstantOp::create(b, type, 32));
    result =
        LLVM::OrOp::create(b, high, LLVM::ZExtOp::create(b, type, quotient));
  } else {
    result = LLVM::PoisonOp::create(b, type);
    result = LLVM::InsertValueOp::create(b, result, quotient, int64_t{0});
    result = LLVM::InsertValueOp::create(b, result, remainder, int64_t{1});
  }
  IRRewriter(b).replaceOp(call, result);
}

namespace {
struct DefineDivision : forsyde::impl::DefineDivisionPassBase<DefineDivision> {
  void runOnOperation() override {
    getOperation().walk(expandLibraryDivision);
    forEachUserOp(getOperation(), [](Operation *op) {
      if (isa<LLVM::SDivOp, arith::DivSIOp, arith::CeilDivSIOp,
              arith::FloorDivSIOp>(op))
        defineDivision(op, /*isSigned=*/true, /*isQuotient=*/true);
      else if (isa<LLVM::UDivOp, arith::DivUIOp, arith::CeilDivUIOp>(op))
        defineDivision(op, /*isSigned=*/false, /*isQuotient=*/true);
      else if (isa<LLVM::SRemOp, arith::RemSIOp>(op))
        defineDivision(op, /*isSigned=*/true, /*isQuotient=*/false);
      else if (isa<LLVM::URemOp, arith::RemUIOp>(op))
        defineDivision(op, /*isSigned=*/false, /*isQuotient=*/false);
    });
  }
};
} // namespace

//===----------------------------------------------------------------------===//
// forsyde-pin-operations
//===----------------------------------------------------------------------===//

/// LLVM takes a request to vectorise as leave to regroup a sum, and our own
/// vectoriser takes a loop with parallel accesses for one over items.
static Attribute dropVectorHints(LLVM::LoopAnnotationAttr hints) {
  return LLVM::LoopAnnotationAttr::get(
      hints.getContext(), hints.getDisableNonforced(), /*vectorize=*/{},
      /*interleave=*/{}, hints.getUnroll(), hints.getUnrollAndJam(),
      hints.getLicm(), hints.getDistribute(), hints.getPipeline(),
      hints.getPeeled(), hints.getUnswitch(), hints.getMustProgress(),
      hints.getIsVectorized(), hints.getStartLoc(), hints.getEndLoc(),
      /*parallelAccesses=*/{});
}

static void pin(Operation *operation) {
  IRRewriter rewriter(operation);
  Location loc = operation->getLoc();
  Type byte = rewriter.getI8Type();
  TypeSwitch<Operation *>(operation)
      .Case([&](LLVM::FMulAddOp op) {
        Value product =
            LLVM::FMulOp::create(rewriter, loc, op.getA(), op.getB());
        rewriter.replaceOpWithNewOp<LLVM::FAddOp>(op, product, op.getC());
      })
      .Case([&](LLVM::FastmathFlagsInterface op) {
        op->setAttr(op.getFastmathAttrName(),
                    LLVM::FastmathFlagsAttr::get(op->getContext(), {}));
      })
      .Case([&](LLVM::LoadOp op) {
        if (!op.getType().isInteger(1))
          return;
        rewriter.replaceOpWithNewOp<LLVM::ICmpOp>(
            op, LLVM::ICmpPredicate::ne,
            LLVM::LoadOp::create(rewriter, loc, byte, op.getAddr()),
            LLVM::ConstantOp::create(rewriter, loc, byte, 0));
      })
      .Case([&](LLVM::StoreOp op) {
        if (op.getValue().getType().isInteger(1))
          op.getValueMutable().set(
              LLVM::ZExtOp::create(rewriter, loc, byte, op.getValue()));
      });
}

namespace {
struct PinOperations : forsyde::impl::PinOperationsPassBase<PinOperations> {
  void runOnOperation() override {
    // Hints may hold further hints, for the loops that they create.
    AttrTypeReplacer replacer;
    replacer.addReplacement(dropVectorHints);
    forEachUserOp(getOperation(), [&](Operation *op) {
      if (op->getNumSuccessors() != 0)
        replacer.replaceElementsIn(op);
      pin(op);
    });
  }
};
} // namespace
