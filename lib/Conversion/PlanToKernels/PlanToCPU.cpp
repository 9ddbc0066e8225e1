//===- PlanToCPU.cpp - Kernels to loops -----------------------------------===//

#include "Constants.h"
#include "KernelBuilder.h"
#include "LoopBuilder.h"
#include "SizeArguments.h"
#include "Tokens.h"
#include "forsyde/Conversion/PlanToKernels/Passes.h"
#include "forsyde/Dialect/Plan/IR/Locals.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace forsyde {
#define GEN_PASS_DEF_CONVERTPLANTOCPU
#include "forsyde/Conversion/PlanToKernels/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Turns an allocation into an argument that comes before the range.
static void makeArgument(LLVM::LLVMFuncOp loops, LLVM::AllocaOp local) {
  Builder b(local);
  auto getAttr = [&](StringRef name, uint64_t value) {
    return b.getNamedAttr(name,
                          b.getI64IntegerAttr(static_cast<int64_t>(value)));
  };
  auto array = cast<LLVM::LLVMArrayType>(local.getElemType());
  DictionaryAttr attrs = b.getDictionaryAttr(
      {b.getNamedAttr(LLVM::LLVMDialect::getNoAliasAttrName(), b.getUnitAttr()),
       getAttr(LLVM::LLVMDialect::getAlignAttrName(),
               local.getAlignment().value_or(1)),
       getAttr(LLVM::LLVMDialect::getDereferenceableAttrName(),
               array.getNumElements())});
  unsigned position = loops.getNumArguments() - kNumRangeArguments;
  local.replaceAllUsesWith(
      loops.front().insertArgument(position, local.getType(), local.getLoc()));
  SmallVector<Attribute> all(loops.getArgAttrsAttr().getValue());
  all.insert(all.begin() + position, attrs);
  loops.setArgAttrsAttr(b.getArrayAttr(all));
  loops.setFunctionType(LLVM::LLVMFunctionType::get(
      loops.getFunctionType().getReturnType(),
      llvm::to_vector(loops.front().getArgumentTypes())));
  local.erase();
}

/// Cuts the locals of `loops` out of `memory`, which may have any alignment.
/// Returns the bytes that it needs.
static int64_t placeLocals(ImplicitLocOpBuilder &b, LLVM::LLVMFuncOp loops,
                           Value memory, SmallVectorImpl<Value> &arguments) {
  int64_t bytes = 0;
  for (unsigned i = arguments.size();
       i + kNumRangeArguments < loops.getNumArguments(); ++i) {
    auto getNumber = [&](StringRef name) {
      return loops.getArgAttrOfType<IntegerAttr>(i, name).getInt();
    };
    auto constant = [&](int64_t value) -> Value {
      return LLVM::ConstantOp::create(b, b.getI64Type(), value);
    };
    int64_t alignment = getNumber(LLVM::LLVMDialect::getAlignAttrName());
    auto advance = [&](Value pointer, Value offset) -> Value {
      return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer,
                                 ValueRange(offset));
    };
    Value start = advance(memory, constant(bytes));
    Value address = LLVM::PtrToIntOp::create(b, b.getI64Type(), start);
    Value gap = LLVM::SubOp::create(b, constant(0), address);
    arguments.push_back(
        advance(start, LLVM::AndOp::create(b, gap, constant(alignment - 1))));
    bytes += alignment - 1 +
             getNumber(LLVM::LLVMDialect::getDereferenceableAttrName());
  }
  return bytes;
}

/// Defines the function that the runtime calls, which unpacks the array of
/// buffers for `loops`, and the size of its locals. A stretch of segments and
/// the dynamic sizes lie in that array too.
static void createEntryPoint(ImplicitLocOpBuilder &b, const std::string &name,
                             LLVM::LLVMFuncOp loops, int32_t numBuffers) {
  auto pointer = b.getType<LLVM::LLVMPointerType>();
  SmallVector<Type> types{pointer};
  types.append(kNumRangeArguments, b.getI64Type());
  auto function = LLVM::LLVMFuncOp::create(
      b, name,
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), types));
  function.setVisibility_(LLVM::Visibility::Hidden);

  Block *entry = function.addEntryBlock(b);
  b.setInsertionPointToStart(entry);
  auto getSlot = [&](int32_t index) -> Value {
    Value slot = LLVM::GEPOp::create(b, pointer, pointer, entry->getArgument(0),
                                     ArrayRef<LLVM::GEPArg>(index));
    return LLVM::LoadOp::create(
        b, index < numBuffers ? loops.getArgument(index).getType() : pointer,
        slot);
  };
  SmallVector<Value> arguments =
      llvm::map_to_vector(llvm::seq(numBuffers), getSlot);
  int64_t localBytes =
      arguments.size() + kNumRangeArguments < loops.getNumArguments()
          ? placeLocals(b, loops, getSlot(numBuffers), arguments)
          : 0;
  llvm::append_range(arguments, entry->getArguments().drop_front());
  LLVM::CallOp::create(b, loops, arguments);
  LLVM::ReturnOp::create(b, ValueRange());

  b.setInsertionPointAfter(function);
  LLVM::GlobalOp::create(b, b.getI64Type(), /*isConstant=*/true,
                         LLVM::Linkage::External, getLocalsSymbol(name),
                         b.getI64IntegerAttr(localBytes))
      .setVisibility_(LLVM::Visibility::Hidden);
}

static void convertKernel(KernelOp kernel, StringRef model, bool prefetch) {
  ImplicitLocOpBuilder b(kernel.getLoc(), kernel);
  std::string name = getKernelSymbol(model, kernel.getSymName());
  auto type = LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(),
                                          getKernelArgumentTypes(kernel));
  auto loops = LLVM::LLVMFuncOp::create(b, name + ".loops", type,
                                        LLVM::Linkage::Internal);
  size_t numBuffers = type.getNumParams() - kNumRangeArguments;
  // The verifier searches a function's location once for each call, and the
  // kernel's may list thousands of processes.
  loops->setLoc(kernel->getParentOp()->getLoc());
  // Only arguments can be `noalias`, and inlining would weaken that.
  loops.setArgAttrsAttr(getKernelArgumentAttrs(kernel));
  loops.setNoInline(true);
  LargeMemory memory = buildLoops(kernel, *loops.addEntryBlock(b), prefetch);
  for (LLVM::AllocaOp array :
       llvm::concat<LLVM::AllocaOp>(memory.shared, memory.locals))
    makeArgument(loops, array);
  auto getCount = [&](StringRef attribute, size_t count) {
    return b.getStrArrayAttr({attribute, std::to_string(count)});
  };
  loops.setPassthroughAttr(
      b.getArrayAttr({getCount(kNumBuffersAttrName, numBuffers),
                      getCount(kNumSharedAttrName, memory.shared.size())}));
  embedSpecialized(kernel, loops.front());
  createEntryPoint(b, name, loops, static_cast<int32_t>(numBuffers));
}

namespace {
struct ConvertPlanToCPU
    : forsyde::impl::ConvertPlanToCPUBase<ConvertPlanToCPU> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<ProgramOp> program = getProgram(module);
    if (failed(program))
      return signalPassFailure();
    StringRef model = program->getModel();
    describeTokens(module);
    if (!forSource && failed(passSizesAsArguments(module)))
      return signalPassFailure();
    for (auto kernel : module.getOps<KernelOp>())
      if (!kernel.getDevice())
        convertKernel(kernel, model, /*prefetch=*/!forSource);
    for (Operation &op : llvm::make_early_inc_range(module.getOps()))
      if (isa<KernelOp, BufferOp, ProgramOp>(op))
        op.erase();
  }
};
} // namespace
