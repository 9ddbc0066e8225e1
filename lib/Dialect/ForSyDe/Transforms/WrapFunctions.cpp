//===- WrapFunctions.cpp - Pointer wrappers for MLIR functions ------------===//

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h"
#include "forsyde/Math/Functions.h"
#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace forsyde {
#define GEN_PASS_DEF_WRAPFUNCTIONSPASS
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;

/// A GPU reserves a function's locals for every thread that it could run.
static constexpr double kMaxDeviceLocalBytes = 32768;

//===----------------------------------------------------------------------===//
// What a function may do
//===----------------------------------------------------------------------===//

static InFlightDiagnostic complain(Operation *op) {
  auto function = dyn_cast<func::FuncOp>(op);
  if (!function)
    function = op->getParentOfType<func::FuncOp>();
  return emitError(op->getLoc()) << "function '" << function.getName() << "' ";
}

/// Whether `op` lowers on every target, without effects.
static bool isSupported(Operation *op) {
  static constexpr StringRef kMissingMath[] = {"math.clampf", "math.ipowi",
                                               "math.isinf", "math.isnormal"};
  static constexpr StringRef kControlFlow[] = {
      "cf.br",         "cf.cond_br",         "cf.switch",
      "scf.condition", "scf.execute_region", "scf.for",
      "scf.if",        "scf.index_switch",   "scf.while",
      "scf.yield"};
  // `forsyde-call-math-library` makes these of `math` ops.
  if (auto call = dyn_cast<LLVM::CallOp>(op))
    return lookupMathFunction(call.getCallee().value_or(""));
  StringRef name = op->getName().getStringRef();
  if (name.starts_with("arith.") || name.starts_with("math."))
    return !llvm::is_contained(kMissingMath, name);
  return llvm::is_contained(kControlFlow, name) ||
         isa<func::CallOp, func::FuncOp, func::ReturnOp, memref::AllocaOp,
             memref::CopyOp, memref::DimOp, memref::GetGlobalOp, memref::LoadOp,
             memref::StoreOp>(op);
}

static bool isSupported(Type type) {
  if (auto array = dyn_cast<MemRefType>(type)) {
    if (!array.hasStaticShape() || !array.getLayout().isIdentity() ||
        array.getMemorySpace())
      return false;
    type = array.getElementType();
  }
  if (type.isSignlessInteger())
    return type.getIntOrFloatBitWidth() <= 64;
  return isa<IndexType, Float32Type, Float64Type, Float80Type>(type);
}

namespace {

/// Checks a function, as one call uses it, and all that it calls in turn.
class Checker {
public:
  explicit Checker(const SymbolTable &symbols) : symbols(symbols) {}

  LogicalResult check(func::FuncOp entry, unsigned numInputs);
  bool needsHost() const {
    return usesLongDouble || localBytes > kMaxDeviceLocalBytes;
  }
  ArrayRef<func::FuncOp> getFunctions() const {
    return functions.getArrayRef();
  }

private:
  LogicalResult checkOp(Operation *op);
  LogicalResult checkReadOnlyUse(OpOperand &use);

  const SymbolTable &symbols;
  llvm::SetVector<func::FuncOp> functions;
  /// The arrays that are inputs or constants.
  llvm::SetVector<Value> readOnly;
  bool usesLongDouble = false;
  double localBytes = 0;
};

} // namespace

LogicalResult Checker::checkOp(Operation *op) {
  if (!isSupported(op))
    return complain(op) << "uses '" << op->getName()
                        << "', which is not supported; docs/dialect.md lists "
                           "the ops that are";

  SmallVector<Type> types(op->getResultTypes());
  if (auto function = dyn_cast<func::FuncOp>(op)) {
    if (function.isExternal())
      return complain(op) << "has no body";
    llvm::append_range(types, function.getArgumentTypes());
  }
  for (Type type : types) {
    if (!isSupported(type))
      return complain(op) << "uses " << type
                          << ", which is not supported; use integers, index, "
                             "f32, f64, f80 and static memrefs of them";
    usesLongDouble |= isa<Float80Type>(getElementTypeOrSelf(type));
  }

  if (auto local = dyn_cast<memref::AllocaOp>(op))
    localBytes +=
        double(local.getType().getNumElements()) *
        double(DataLayout().getTypeSize(local.getType().getElementType()));
  if (auto call = dyn_cast<func::CallOp>(op))
    functions.insert(symbols.lookup<func::FuncOp>(call.getCallee()));
  if (auto table = dyn_cast<memref::GetGlobalOp>(op)) {
    if (!symbols.lookup<memref::GlobalOp>(table.getName())
             .getConstantInitValue())
      return complain(op) << "uses the global '" << table.getName()
                          << "', which is not a constant; keep state in a "
                             "delaySY";
    readOnly.insert(table);
  }
  return success();
}

LogicalResult Checker::checkReadOnlyUse(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto call = dyn_cast<func::CallOp>(user)) {
    readOnly.insert(symbols.lookup<func::FuncOp>(call.getCallee())
                        .getArgument(use.getOperandNumber()));
    return success();
  }
  auto copy = dyn_cast<memref::CopyOp>(user);
  if (isa<memref::LoadOp, memref::DimOp>(user) ||
      (copy && copy.getTarget() != use.get()))
    return success();
  return complain(user) << "passes an input or a constant to '"
                        << user->getName()
                        << "', but may only load or copy from it";
}

LogicalResult Checker::check(func::FuncOp entry, unsigned numInputs) {
  // Both lists grow while they are read.
  functions.insert(entry);
  for (size_t next = 0; next != functions.size();)
    if (functions[next++]
            ->walk<WalkOrder::PreOrder>(
                [&](Operation *op) -> WalkResult { return checkOp(op); })
            .wasInterrupted())
      return failure();

  for (Value input : entry.getArguments().take_front(numInputs))
    if (isa<MemRefType>(input.getType()))
      readOnly.insert(input);
  for (size_t next = 0; next != readOnly.size();)
    for (OpOperand &use : readOnly[next++].getUses())
      if (failed(checkReadOnlyUse(use)))
        return failure();
  return success();
}

//===----------------------------------------------------------------------===//
// Wrappers
//===----------------------------------------------------------------------===//

/// What a function takes as `type` for the token at `pointer`.
static Value readToken(ImplicitLocOpBuilder &builder, Value pointer,
                       Type type) {
  if (auto array = dyn_cast<MemRefType>(type)) {
    // The cast cancels when the function is lowered.
    LLVMTypeConverter converter(builder.getContext());
    Value descriptor = MemRefDescriptor::fromStaticShape(
        builder, builder.getLoc(), converter, array, pointer);
    return UnrealizedConversionCastOp::create(builder, type, descriptor)
        .getResult(0);
  }
  if (!type.isInteger(1))
    return LLVM::LoadOp::create(builder, type, pointer);
  Value byte = LLVM::LoadOp::create(builder, builder.getI8Type(), pointer);
  Value zero = LLVM::ConstantOp::create(builder, byte.getType(), 0);
  return LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::ne, byte, zero);
}

static LLVM::LLVMFuncOp createWrapper(func::FuncOp function, CallOp call) {
  MLIRContext *context = function.getContext();
  ImplicitLocOpBuilder builder(function.getLoc(), context);
  SmallVector<Type> pointers(call.getNumOperands() + call.getNumResults(),
                             LLVM::LLVMPointerType::get(context));
  auto wrapper = LLVM::LLVMFuncOp::create(
      builder, (function.getName() + "_by_pointer").str(),
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(context), pointers),
      LLVM::Linkage::Internal);
  builder.setInsertionPointToStart(wrapper.addEntryBlock(builder));

  SmallVector<Value> passed(
      wrapper.getArguments().take_front(call.getNumOperands()));
  SmallVector<Value> returned;
  for (auto [type, pointer] :
       llvm::zip_equal(call.getResultTypes(),
                       wrapper.getArguments().take_back(call.getNumResults())))
    (isa<RankedTensorType>(type) ? passed : returned).push_back(pointer);

  SmallVector<Value> arguments;
  for (auto [pointer, type] :
       llvm::zip_equal(passed, function.getArgumentTypes()))
    arguments.push_back(readToken(builder, pointer, type));
  auto inner = func::CallOp::create(builder, function, arguments);
  for (auto [pointer, result] : llvm::zip_equal(returned, inner.getResults())) {
    Value stored = result;
    if (stored.getType().isInteger(1))
      stored = LLVM::ZExtOp::create(builder, builder.getI8Type(), stored);
    LLVM::StoreOp::create(builder, stored, pointer);
  }
  LLVM::ReturnOp::create(builder, ValueRange());
  return wrapper;
}

/// Renames `functions`, so that none hides the C library's `exp` or `memcpy`
/// from the code that they are lowered to.
static void makePrivate(ArrayRef<func::FuncOp> functions, ModuleOp module,
                        SymbolTableCollection &tables) {
  SymbolUserMap users(tables, module);
  SymbolTable &symbols = tables.getSymbolTable(module);
  for (func::FuncOp function : functions) {
    std::string name = (function.getName() + "_by_value").str();
    while (symbols.lookup(name))
      name += '_';
    users.replaceAllUsesWith(function,
                             StringAttr::get(module.getContext(), name));
    symbols.remove(function);
    function.setName(name);
    function.setPrivate();
    symbols.insert(function);
  }
}

namespace {

struct WrapFunctions : forsyde::impl::WrapFunctionsPassBase<WrapFunctions> {
  void runOnOperation() override {
    SymbolTableCollection tables;
    SymbolTable &symbols = tables.getSymbolTable(getOperation());

    // A call's type says which of a function's arrays are its results.
    llvm::MapVector<std::pair<func::FuncOp, Type>, SmallVector<CallOp>> uses;
    getOperation().walk([&](CallOp call) {
      if (auto function = symbols.lookup<func::FuncOp>(call.getCallee()))
        uses[{function, FunctionType::get(&getContext(), call.getOperandTypes(),
                                          call.getResultTypes())}]
            .push_back(call);
    });

    llvm::SetVector<func::FuncOp> reached;
    for (auto &[use, calls] : uses) {
      func::FuncOp function = use.first;
      Checker checker(symbols);
      if (failed(checker.check(function, calls.front().getNumOperands()))) {
        signalPassFailure();
        return;
      }
      reached.insert_range(checker.getFunctions());

      StringAttr wrapper =
          symbols.insert(createWrapper(function, calls.front()),
                         std::next(function->getIterator()));
      for (CallOp call : calls) {
        call.setCallee(wrapper.getValue());
        if (checker.needsHost())
          call.setPurity(std::max(call.getPurity(), Purity::Host));
      }
    }
    if (!reached.empty())
      makePrivate(reached.getArrayRef(), getOperation(), tables);
  }
};

} // namespace
