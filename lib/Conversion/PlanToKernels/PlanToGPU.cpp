//===- PlanToGPU.cpp - Device kernels to a GPU module ---------------------===//

#include "Constants.h"
#include "KernelBuilder.h"
#include "TeamBuilder.h"
#include "ThreadBuilder.h"
#include "forsyde/Conversion/PlanToKernels/Passes.h"
#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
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

constexpr unsigned kSharedAddressSpace = 3;
constexpr StringLiteral kSharedMemoryName = "__forsyde_shared";

/// The largest block worth launching. A block keeps its place until its last
/// thread ends, so long threads balance better in small blocks.
static int32_t getMaxBlockSize(KernelOp kernel) {
  if (kernel.getTeam() > 1)
    return static_cast<int32_t>(kernel.getTeam());
  if (auto threads = kernel->getAttrOfType<IntegerAttr>(kBlockAttrName))
    return static_cast<int32_t>(threads.getInt());
  if (kernel.getSchedule() == Schedule::Lanes)
    return 64;
  return isExpensive(kernel) || kernel.getStripRows() > 1 ? 128 : 256;
}

/// Returns a generic pointer to the block's dynamic shared memory.
static Value getSharedMemory(ImplicitLocOpBuilder &b, gpu::GPUModuleOp module) {
  auto global = module.lookupSymbol<LLVM::GlobalOp>(kSharedMemoryName);
  if (!global) {
    auto top = OpBuilder::atBlockBegin(module.getBody());
    global = LLVM::GlobalOp::create(
        top, module.getLoc(), LLVM::LLVMArrayType::get(b.getI8Type(), 0),
        /*isConstant=*/false, LLVM::Linkage::External, kSharedMemoryName,
        Attribute(), kVectorBytes, kSharedAddressSpace);
  }
  return LLVM::AddrSpaceCastOp::create(b, b.getType<LLVM::LLVMPointerType>(),
                                       LLVM::AddressOfOp::create(b, global));
}

/// A kernel that knows the round of its loop goes backwards in odd rounds. So
/// it starts on the data that the last round left in the cache.
static Value getBlockNumber(ImplicitLocOpBuilder &b, KernelOp kernel,
                            Block &entry) {
  Value block = gpu::BlockIdOp::create(b, gpu::Dimension::x);
  for (auto [name, pointer] :
       llvm::zip_first(kernel.getBuffers(), entry.getArguments())) {
    if (SymbolTable::lookupNearestSymbolFrom<BufferOp>(kernel, name)
            .getKind() != BufferKind::Counter)
      continue;
    Value round = LLVM::LoadOp::create(b, b.getI32Type(), pointer, 4);
    Value isOdd = arith::TruncIOp::create(b, b.getI1Type(), round);
    Value blocks = gpu::GridDimOp::create(b, gpu::Dimension::x);
    Value last =
        arith::SubIOp::create(b, blocks, arith::ConstantIndexOp::create(b, 1));
    return arith::SelectOp::create(
        b, isOdd, arith::SubIOp::create(b, last, block), block);
  }
  return block;
}

/// The runtime's own buffers consist of whole, aligned vectors. Told so, LLVM
/// merges the accesses to the parts of a complex number or an array.
static void markAlignedBuffers(KernelOp kernel, gpu::GPUFuncOp function) {
  for (auto [number, name] : llvm::enumerate(kernel.getBuffers())) {
    BufferKind kind =
        SymbolTable::lookupNearestSymbolFrom<BufferOp>(kernel, name).getKind();
    if (kind != BufferKind::Input && kind != BufferKind::Output)
      function.setArgAttr(number, LLVM::LLVMDialect::getAlignAttrName(),
                          Builder(kernel).getI64IntegerAttr(kVectorBytes));
  }
}

static void convertKernel(KernelOp kernel, StringRef model,
                          gpu::GPUModuleOp module) {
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
  function->setAttr("nvvm.maxntid",
                    b.getDenseI32ArrayAttr(getMaxBlockSize(kernel)));
  // Shared memory or the number of lanes limits these kernels' occupancy. If
  // ptxas aimed higher, it would save registers by issuing their loads late.
  if (kernel.getStaged() || kernel.getSchedule() == Schedule::Lanes)
    function->setAttr("nvvm.minctasm", b.getI32IntegerAttr(1));

  Block &entry = function.getBody().front();
  b.setInsertionPointToEnd(&entry);
  if (kernel.getTeam() > 1) {
    buildTeam(kernel, entry);
    embedInConstantMemory(kernel, entry);
    embedSpecialized(kernel, entry);
    gpu::ReturnOp::create(b);
    return;
  }
  ThreadPosition position;
  Value block = getBlockNumber(b, kernel, entry);
  Value blockSize = gpu::BlockDimOp::create(b, gpu::Dimension::x);
  position.inBlock = gpu::ThreadIdOp::create(b, gpu::Dimension::x);
  position.inGrid = arith::AddIOp::create(
      b, arith::MulIOp::create(b, block, blockSize), position.inBlock);
  if (kernel.getStaged())
    position.sharedMemory = getSharedMemory(b, module);
  buildThread(kernel, entry, position);
  embedInConstantMemory(kernel, entry);
  embedSpecialized(kernel, entry);
  gpu::ReturnOp::create(b);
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
  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<ProgramOp> program = getProgram(module);
    if (failed(program))
      return signalPassFailure();
    StringRef model = program->getModel();

    // It starts detached, since the host may have a symbol of the same name.
    OpBuilder b(&getContext());
    auto device = gpu::GPUModuleOp::create(b, module.getLoc(), "kernels");
    for (auto kernel : module.getOps<KernelOp>())
      if (kernel.getDevice())
        convertKernel(kernel, model, device);
    moveDependencies(module, device);

    module.getBody()->clear();
    module.push_back(device);
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    b.getUnitAttr());
  }
};
} // namespace
