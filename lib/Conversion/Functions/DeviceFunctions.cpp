//===- DeviceFunctions.cpp - Functions on the GPU -------------------------===//

#include "forsyde/Conversion/Functions/Passes.h"
#include "forsyde/Math/Functions.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

namespace forsyde {
#define GEN_PASS_DEF_SPELLMATHINTRINSICSPASS
#define GEN_PASS_DEF_VERIFYDEVICECODEPASS
#include "forsyde/Conversion/Functions/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;

/// The name in LLVM IR of the intrinsic or undefined function that `op` stands
/// for, or an empty string.
static std::string getExternalCallee(Operation *op,
                                     const SymbolTable &symbols) {
  if (isa<LLVM::FRemOp>(op))
    return "fmod";
  if (auto call = dyn_cast<LLVM::CallIntrinsicOp>(op))
    return call.getIntrin().str();
  if (auto call = dyn_cast<LLVM::CallOp>(op); call && call.getCallee()) {
    auto callee = symbols.lookup<LLVM::LLVMFuncOp>(*call.getCallee());
    return callee && callee.isExternal() ? callee.getName().str() : "";
  }
  StringRef name = op->getName().getStringRef();
  return name.consume_front("llvm.intr.") ? ("llvm." + name).str() : "";
}

//===----------------------------------------------------------------------===//
// forsyde-verify-device-code
//===----------------------------------------------------------------------===//

static bool holdsWideFloat(Type type) {
  auto check = [](FloatType part) -> WalkResult {
    return success(part.getWidth() <= 64);
  };
  return type.walk(check).wasInterrupted();
}

static bool isWideInteger(Type type) {
  auto integer = dyn_cast<IntegerType>(type);
  return integer && integer.getWidth() > 64;
}

static std::string findObstacleInGlobal(LLVM::GlobalOp global) {
  if (holdsWideFloat(global.getType()))
    return "use 'long double'";
  // Shared memory is written, and may be declared without a size.
  if (global.getAddrSpace() != 0)
    return "";
  bool isDefined = global.getValueOrNull() || global.getInitializerBlock();
  if (!isDefined || !global.getConstant())
    return ("use the variable '" + global.getName() + "'").str();
  return "";
}

static std::string findObstacleInCall(Operation *op, StringRef callee) {
  if (callee.starts_with("llvm.nvvm."))
    return "";
  if (!isDeviceMathFunction(callee))
    return ("call '" + callee + "'").str();
  const MathFunction *function = lookupMathFunction(callee);
  if (!function)
    return "";
  Type type = op->getNumOperands() ? op->getOperand(0).getType() : Type();
  // A call passes a `float complex` as a vector.
  if (type && isa<LLVM::CallOp>(op))
    type = getElementTypeOrSelf(type);
  if (!type || (function->kind != MathFunction::Native &&
                !isa<Float32Type, Float64Type>(type)))
    return ("call '" + callee + "' on anything but a float or a double").str();
  return "";
}

/// Completes "a GPU cannot ..." for `op`, or returns an empty string.
static std::string findObstacle(Operation *op, const SymbolTable &symbols) {
  auto anyType = [&](bool (*predicate)(Type)) {
    return llvm::any_of(op->getOperandTypes(), predicate) ||
           llvm::any_of(op->getResultTypes(), predicate);
  };
  if (anyType(holdsWideFloat))
    return "use 'long double'";
  if (isa<LLVM::FPToSIOp, LLVM::FPToUIOp, LLVM::SIToFPOp, LLVM::UIToFPOp>(op) &&
      anyType(isWideInteger))
    return "convert between floating point and 128-bit integers";
  if (isa<LLVM::InlineAsmOp>(op))
    return "run inline assembly";
  if (isa<LLVM::BlockAddressOp, LLVM::IndirectBrOp>(op))
    return "run a computed 'goto'";
  if (isa<LLVM::InvokeOp, LLVM::LandingpadOp>(op))
    return "handle exceptions";

  if (auto address = dyn_cast<LLVM::AddressOfOp>(op)) {
    Operation *symbol = symbols.lookup(address.getGlobalName());
    if (auto global = dyn_cast<LLVM::GlobalOp>(symbol))
      return findObstacleInGlobal(global);
    if (auto function = dyn_cast<LLVM::LLVMFuncOp>(symbol);
        function && function.isExternal())
      return ("take the address of '" + function.getName() + "'").str();
  }
  std::string callee = getExternalCallee(op, symbols);
  return callee.empty() ? "" : findObstacleInCall(op, callee);
}

namespace {
struct VerifyDeviceCode
    : forsyde::impl::VerifyDeviceCodePassBase<VerifyDeviceCode> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    // One error for each function says enough.
    for (Operation &function : *getOperation().getBody()) {
      function.walk([&](Operation *op) {
        std::string obstacle = findObstacle(op, symbols);
        if (obstacle.empty())
          return WalkResult::advance();
        InFlightDiagnostic error = emitError(op->getLoc())
                                   << "a GPU cannot " << obstacle;
        error.attachNote(function.getLoc())
            << "in '" << SymbolTable::getSymbolName(&function).getValue()
            << "', which a process calls as 'portable' rather than 'host'";
        signalPassFailure();
        return WalkResult::interrupt();
      });
    }
    markAllAnalysesPreserved();
  }
};
} // namespace

//===----------------------------------------------------------------------===//
// forsyde-spell-math-intrinsics
//===----------------------------------------------------------------------===//

static LLVM::FastmathFlagsAttr getFastMathFlags(Operation *op) {
  if (auto flagged = dyn_cast<LLVM::FastmathFlagsInterface>(op))
    return flagged.getFastmathAttr();
  return LLVM::FastmathFlagsAttr::get(op->getContext(), {});
}

namespace {
struct SpellMathIntrinsics
    : forsyde::impl::SpellMathIntrinsicsPassBase<SpellMathIntrinsics> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    IRRewriter rewriter(&getContext());
    getOperation().walk([&](Operation *op) {
      const MathFunction *function =
          lookupMathFunction(getExternalCallee(op, symbols));
      if (!function ||
          (isa<LLVM::CallOp>(op) && function->kind != MathFunction::Native))
        return;
      rewriter.setInsertionPoint(op);
      if (!function->intrinsic.empty()) {
        rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(
            op, op->getResultTypes(),
            rewriter.getStringAttr("llvm." + function->intrinsic),
            op->getOperands(), getFastMathFlags(op));
        return;
      }
      // Only `frem` is left.
      Type type = op->getResult(0).getType();
      FailureOr<LLVM::LLVMFuncOp> callee = LLVM::lookupOrCreateFn(
          rewriter, getOperation(), type.isF32() ? "fmodf" : "fmod",
          {type, type}, type);
      if (failed(callee))
        return signalPassFailure();
      rewriter.replaceOpWithNewOp<LLVM::CallOp>(op, *callee, op->getOperands());
    });
  }
};
} // namespace
