//===- PlanToGPU.cpp - Device kernels to a GPU module ---------------------===//

#include "Constants.h"
#include "SizeArguments.h"
#include "ThreadBuilder.h"
#include "Tokens.h"
#include "forsyde/Conversion/PlanToKernels/Passes.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Runtime/Machine.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

namespace forsyde {
#define GEN_PASS_DEF_CONVERTPLANTOGPU
#include "forsyde/Conversion/PlanToKernels/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The runtime's own buffers consist of whole, aligned vectors. Told so, LLVM
/// merges the accesses to the parts of a complex number or an array.
static void markAlignedBuffers(KernelOp kernel, gpu::GPUFuncOp function) {
  for (auto [number, name] : llvm::enumerate(kernel.getBuffers())) {
    BufferKind kind =
        SymbolTable::lookupNearestSymbolFrom<BufferOp>(kernel, name).getKind();
    if (kind != BufferKind::Input && kind != BufferKind::Output)
      function.setArgAttr(
          number, LLVM::LLVMDialect::getAlignAttrName(),
          Builder(kernel).getI64IntegerAttr(forsydeGpu.vectorBytes));
  }
}

/// So many threads leave each of them 128 registers.
constexpr int64_t kCompanyThreads = 512;

/// Whether a tile's patches are so large that ptxas might take all registers
/// for one workgroup. No other could then compute while that one waits.
static bool needsCompany(KernelOp kernel, const CostModel &costs) {
  constexpr double kLargePatchWork = 1024;
  auto check = [&](ForallOp forall) {
    bool isLarge = forall.getPatch()
                       ? holdsForall(forall)
                       : costs.getWork(forall.getMainBlock()) > kLargePatchWork;
    return WalkResult(
        failure(!forall.isRoot() && forall.getGroupSize() > 1 && isLarge));
  };
  return kernel.walk(check).wasInterrupted();
}

/// Whether each thread takes several rows of an image. Its loads then have to
/// be in flight together, for which ptxas would spare no registers. Over
/// planes, more warps gain more, since they share their rows in the cache.
static bool takesRows(KernelOp kernel) {
  auto root = dyn_cast<ForallOp>(kernel.getRoot());
  return root && root.getGroup() && root.getGroup()->size() == 3 &&
         root.getGroup(1) > 1;
}

static void convertKernel(KernelOp kernel, StringRef model,
                          gpu::GPUModuleOp module, const CostModel &costs,
                          bool splitVectors) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), module.getBody());
  auto function = gpu::GPUFuncOp::create(
      b, getKernelSymbol(model, kernel.getSymName()),
      b.getFunctionType(getKernelArgumentTypes(kernel), {}));
  // The verifier searches a function's location once for each call, and the
  // kernel's may list thousands of processes.
  function->setLoc(module.getLoc());
  function.setArgAttrsAttr(getKernelArgumentAttrs(kernel));
  markAlignedBuffers(kernel, function);
  function->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), b.getUnitAttr());
  int64_t threads =
      kernel.getWorkgroup() ? kernel.getWorkgroup() : kernel.getMaxWorkgroup();
  function->setAttr("nvvm.maxntid",
                    b.getDenseI32ArrayAttr(static_cast<int32_t>(threads)));
  // Shared memory or the number of lanes limits these kernels' occupancy. If
  // ptxas aimed higher, it would save registers by issuing their loads late.
  auto chunks = dyn_cast<ChunksOp>(kernel.getRoot());
  if ((chunks && chunks.getTiles() == 1) ||
      kernel.getSchedule() == Schedule::Lanes)
    function->setAttr("nvvm.minctasm", b.getI32IntegerAttr(1));
  else if (needsCompany(kernel, costs) || takesRows(kernel))
    function->setAttr("nvvm.minctasm",
                      b.getI32IntegerAttr(int32_t(
                          std::max<int64_t>(kCompanyThreads / threads, 1))));

  Block &entry = function.getBody().front();
  ThreadBuilder builder(kernel, entry, splitVectors);
  builder.build();
  gpu::ReturnOp::create(builder);
  embedInConstantMemory(kernel, entry);
  embedSpecialized(kernel, entry);
}

/// Makes a definition private to its module, so that none is left in the PTX
/// once it has been inlined.
static void internalize(Operation *symbol) {
  if (auto function = dyn_cast<LLVM::LLVMFuncOp>(symbol);
      function && function.isExternal())
    return;
  if (auto global = dyn_cast<LLVM::GlobalOp>(symbol);
      global && !global.getValueOrNull() && !global.getInitializerBlock())
    return;
  TypeSwitch<Operation *>(symbol)
      .Case<LLVM::LLVMFuncOp, LLVM::GlobalOp>([](auto op) {
        op.setLinkage(LLVM::Linkage::Internal);
        op.setVisibility_(LLVM::Visibility::Default);
        op.removeComdatAttr();
      })
      .Default([](Operation *op) {
        op->setAttr(
            "llvm.linkage",
            LLVM::LinkageAttr::get(op->getContext(), LLVM::Linkage::Internal));
      });
}

/// Moves all that the kernels refer to, directly or not, from `host` to
/// `device`.
static void moveDependencies(ModuleOp host, gpu::GPUModuleOp device) {
  SymbolTable symbols(host);
  SetVector<Operation *> needed;
  auto visit = [&](Operation *user) {
    user->walk([&](Operation *op) {
      op->getAttrDictionary().walk([&](FlatSymbolRefAttr reference) {
        Operation *symbol = symbols.lookup(reference.getAttr());
        if (symbol && needed.insert(symbol))
          internalize(symbol);
      });
    });
  };
  visit(device);
  for (size_t i = 0; i < needed.size(); ++i)
    visit(needed[i]);
  for (Operation *symbol : needed)
    symbol->moveBefore(device.getBody(), device.getBody()->end());
}

namespace {
struct ConvertPlanToGPU
    : forsyde::impl::ConvertPlanToGPUBase<ConvertPlanToGPU> {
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

    // It starts detached, since the host may have a symbol of the same name.
    OpBuilder b(&getContext());
    auto device = gpu::GPUModuleOp::create(b, module.getLoc(), "kernels");
    CostModel costs(module);
    for (auto kernel : module.getOps<KernelOp>())
      if (kernel.getDevice())
        convertKernel(kernel, model, device, costs,
                      /*splitVectors=*/!forSource);
    moveDependencies(module, device);

    module.getBody()->clear();
    module.push_back(device);
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    b.getUnitAttr());
  }
};
} // namespace
