//===- DeviceFunctions.cpp - Functions on the GPU -------------------------===//

#include "forsyde/Conversion/Functions/Passes.h"
#include "forsyde/Support/MathFunctions.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/PatternMatch.h"

namespace forsyde {
#define GEN_PASS_DEF_CONVERTLIBMTOLIBDEVICEPASS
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
  return type
      .walk([](FloatType type) {
        return type.getWidth() > 64 ? WalkResult::interrupt()
                                    : WalkResult::advance();
      })
      .wasInterrupted();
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
  if (lookupMathFunction(callee) &&
      (op->getNumOperands() == 0 ||
       (lookupMathFunction(callee)->kind != MathFunction::Native &&
        !isa<Float32Type, Float64Type>(op->getOperand(0).getType()))))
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
// convert-libm-to-libdevice
//===----------------------------------------------------------------------===//

static LLVM::FastmathFlagsAttr getFastMathFlags(Operation *op) {
  if (auto flagged = dyn_cast<LLVM::FastmathFlagsInterface>(op))
    return flagged.getFastmathAttr();
  return LLVM::FastmathFlagsAttr::get(op->getContext(), {});
}

static std::string getLibdeviceName(Operation *op,
                                    const MathFunction &function) {
  bool isFloat = op->getOperand(0).getType().isF32();
  bool isFast = isFloat && function.kind == MathFunction::LibraryWithFastForm &&
                bitEnumContainsAll(getFastMathFlags(op).getValue(),
                                   LLVM::FastmathFlags::afn);
  return (Twine(isFast ? "__nv_fast_" : "__nv_") +
          (function.libraryName.empty() ? function.name
                                        : function.libraryName) +
          (isFloat ? "f" : ""))
      .str();
}

/// Returns stack memory for one `type` in the function around `op`.
static Value allocate(OpBuilder &builder, Operation *op, Type type) {
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(
      &op->getParentOfType<FunctionOpInterface>().front());
  Value one =
      LLVM::ConstantOp::create(builder, op->getLoc(), builder.getI32Type(), 1);
  return LLVM::AllocaOp::create(builder, op->getLoc(),
                                builder.getType<LLVM::LLVMPointerType>(), type,
                                one);
}

/// Calls the libdevice form of `op`, and returns the values that replace it.
static FailureOr<SmallVector<Value>>
callLibdevice(OpBuilder &builder, Operation *op, const MathFunction &function) {
  Location loc = op->getLoc();
  SmallVector<Value> arguments = op->getOperands();
  Type result = op->getNumResults() ? op->getResult(0).getType() : Type();

  // The intrinsics for frexp, modf and sincos return a pair. In C the second
  // half comes back through a pointer, and for sincos the first does as well.
  auto pair = dyn_cast_if_present<LLVM::LLVMStructType>(result);
  ArrayRef<Type> byPointer;
  if (pair) {
    bool returnsFirst = function.name != "sincos";
    result = returnsFirst ? pair.getBody().front() : Type();
    byPointer = pair.getBody().drop_front(returnsFirst ? 1 : 0);
  }
  for (Type type : byPointer)
    arguments.push_back(allocate(builder, op, type));

  FailureOr<LLVM::LLVMFuncOp> callee = LLVM::lookupOrCreateFn(
      builder, op->getParentOfType<gpu::GPUModuleOp>(),
      getLibdeviceName(op, function),
      llvm::to_vector(ValueRange(arguments).getTypes()),
      result ? result : builder.getType<LLVM::LLVMVoidType>());
  if (failed(callee))
    return failure();
  SmallVector<Value> results =
      LLVM::CallOp::create(builder, loc, *callee, arguments)->getResults();
  if (!pair)
    return results;

  for (auto [type, pointer] : llvm::zip_equal(
           byPointer, ArrayRef(arguments).take_back(byPointer.size())))
    results.push_back(LLVM::LoadOp::create(builder, loc, type, pointer));
  Value packed = LLVM::PoisonOp::create(builder, loc, pair);
  for (auto [position, half] : llvm::enumerate(results))
    packed = LLVM::InsertValueOp::create(builder, loc, packed, half,
                                         static_cast<int64_t>(position));
  return SmallVector<Value>{packed};
}

namespace {
struct ConvertLibmToLibdevice
    : forsyde::impl::ConvertLibmToLibdevicePassBase<ConvertLibmToLibdevice> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<std::pair<Operation *, const MathFunction *>> calls;
    getOperation().walk([&](Operation *op) {
      if (const MathFunction *function =
              lookupMathFunction(getExternalCallee(op, symbols)))
        calls.emplace_back(op, function);
    });

    IRRewriter rewriter(&getContext());
    for (auto [op, function] : calls) {
      rewriter.setInsertionPoint(op);
      if (function->kind == MathFunction::Native) {
        rewriter.replaceOpWithNewOp<LLVM::CallIntrinsicOp>(
            op, op->getResultTypes(),
            rewriter.getStringAttr("llvm." + function->intrinsic),
            op->getOperands(), getFastMathFlags(op));
        continue;
      }
      FailureOr<SmallVector<Value>> results =
          callLibdevice(rewriter, op, *function);
      if (failed(results))
        return signalPassFailure();
      rewriter.replaceOp(op, *results);
    }
  }
};
} // namespace
