//===- TuneKernels.cpp - Decide how device kernels move their data --------===//

#include "Divergence.h"
#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/MathExtras.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_TUNEKERNELS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The most operations in all the copies of an item, which bounds code size.
constexpr int64_t kMaxUnrolledCost = 4096;

/// Whether the kernel stays within a GPU's limits: 4 KiB of parameters, and the
/// private memory that the driver sets aside for every resident thread.
static bool fitsDevice(KernelOp kernel) {
  constexpr size_t kMaxBuffers = 500;
  constexpr int64_t kMaxPrivateBytes = 32768;
  int64_t bytes = 0;
  kernel.getGeneral().walk(
      [&](LocalOp local) { bytes += local.getType().getBytes(); });
  return bytes <= kMaxPrivateBytes && kernel.getBuffers().size() <= kMaxBuffers;
}

static bool canUnroll(KernelOp kernel, int64_t copies) {
  return !isExpensive(kernel) &&
         copies * static_cast<int64_t>(kernel.getCost()) <= kMaxUnrolledCost;
}

/// The number of ticks whose pieces a lane loads at once. A lane is a serial
/// chain, so only these loads hide the latency of memory.
static int64_t chooseTicksInFlight(KernelOp kernel,
                                   ArrayRef<Footprint> footprints) {
  constexpr int64_t kMaxRegisters = 32;
  int64_t registers = 0;
  for (const Footprint &footprint : footprints) {
    if (footprint.isWritten || !footprint.fitsThread(1))
      continue;
    // Pieces that are whole ticks apart are loaded once.
    llvm::SmallDenseSet<int64_t> lanes;
    for (int64_t shift : footprint.shifts)
      lanes.insert(llvm::mod(shift, kernel.getNumLanes()));
    registers +=
        lanes.size() * llvm::divideCeilSigned(footprint.piece.getBytes(), 4);
  }
  int64_t ticks = 1;
  while (registers != 0 && 2 * ticks * registers <= kMaxRegisters &&
         canUnroll(kernel, 2 * ticks))
    ticks *= 2;
  return ticks;
}

/// Only the warps of one block can keep in step, so lanes that share sectors
/// get larger blocks, provided that those still fill a large GPU.
static void chooseLaneBlock(KernelOp kernel) {
  constexpr int64_t kMinBlocks = 240;
  if (kernel->hasAttr(kBlockAttrName) || !sharesSectors(kernel))
    return;
  for (int64_t threads : {256, 128})
    if (kernel.getNumLanes() >= kMinBlocks * threads)
      return kernel->setAttr(kBlockAttrName,
                             Builder(kernel).getI64IntegerAttr(threads));
}

/// Whether the kernel writes anything but its own pieces. Such stores coalesce
/// only while neighbouring threads have neighbouring items.
static bool hasIrregularWrites(KernelOp kernel,
                               ArrayRef<Footprint> footprints) {
  return llvm::count_if(footprints,
                        [](const Footprint &f) { return f.isWritten; }) !=
         llvm::count_if(getMainBlock(kernel).getArguments().take_back(
                            kernel.getWrites().size()),
                        [](Value buffer) { return !buffer.use_empty(); });
}

/// Whether a thread cannot move its pieces in whole vectors, and the item is so
/// cheap that moving them decides the speed.
static bool paysToStage(KernelOp kernel, const Footprint &footprint) {
  constexpr int64_t kMaxCostPerByte = 64;
  int64_t bytes = footprint.piece.getBytes();
  // A lane does better to load the small pieces of many ticks at once.
  if (kernel.getSchedule() == Schedule::Lanes && bytes <= kVectorBytes)
    return false;
  return !footprint.fitsThread(kVectorBytes / footprint.getAccessBytes(1)) &&
         static_cast<int64_t>(kernel.getCost()) <= kMaxCostPerByte * bytes;
}

/// Stages what pays, and with `allInputs` every input too, as long as a warp
/// fits the 48 KiB that every GPU grants a block. If `mayGroup`, a thread takes
/// enough items to fill whole words. Returns whether anything was staged.
static bool stage(KernelOp kernel, ArrayRef<Footprint> footprints,
                  bool allInputs, bool mayGroup) {
  constexpr int64_t kMaxBlockBytes = 49152;
  constexpr int64_t kMaxGroupBytes = 256;
  auto block = kernel->getAttrOfType<IntegerAttr>(kBlockAttrName);
  int64_t maxBytes = kMaxBlockBytes / (block ? block.getInt() : kWarpSize);
  SmallVector<Footprint> staged;
  auto getBytes = [&](int64_t items) {
    int64_t bytes = 0;
    for (const Footprint &footprint : staged)
      bytes += footprint.getSharedStride(items);
    return bytes;
  };
  for (const Footprint &footprint : footprints)
    if (footprint.shifts.size() == 1 &&
        ((allInputs && !footprint.isWritten) ||
         paysToStage(kernel, footprint)) &&
        getBytes(1) + footprint.getSharedStride(1) <= maxBytes)
      staged.push_back(footprint);
  if (staged.empty())
    return false;

  int64_t items = 1;
  if (mayGroup && kernel.getSchedule() == Schedule::Parallel &&
      !hasIrregularWrites(kernel, footprints))
    while (llvm::any_of(staged,
                        [&](const Footprint &footprint) {
                          return footprint.getAccessBytes(items) < 4;
                        }) &&
           getBytes(2 * items) <= std::min(maxBytes, kMaxGroupBytes) &&
           canUnroll(kernel, 2 * items))
      items *= 2;
  if (items > 1)
    kernel.setItemsPerThread(items);
  kernel.setStaged(llvm::map_to_vector(
      staged, [](const Footprint &f) { return int64_t{f.argument}; }));
  kernel.setSharedBytes(getBytes(items));
  return true;
}

/// Doubles the items of a thread until all its accesses are whole vectors, or
/// until its pieces or its code would grow too large.
static int64_t chooseItemsPerThread(KernelOp kernel,
                                    ArrayRef<Footprint> footprints) {
  constexpr int64_t kMaxRegisterBytes = 512;
  auto isWide = [&](int64_t items) {
    return llvm::all_of(footprints, [&](const Footprint &footprint) {
      return footprint.getAccessBytes(items) == kVectorBytes;
    });
  };
  auto fits = [&](int64_t items) {
    int64_t bytes = 0;
    for (const Footprint &footprint : footprints) {
      if (!footprint.fitsThread(items))
        return false;
      for (Span span : footprint.getSpans(items))
        bytes += span.end - span.begin;
    }
    return bytes <= kMaxRegisterBytes && canUnroll(kernel, items);
  };
  if (hasIrregularWrites(kernel, footprints))
    return 1;
  int64_t items = 1;
  while (!isWide(items) && fits(2 * items))
    items *= 2;
  return items;
}

/// The number of rows in which a thread of a stencil takes `columns` items.
/// Neighbouring rows read much the same, and may compute the same from it.
static int64_t chooseStripRows(KernelOp kernel, ArrayRef<Footprint> footprints,
                               int64_t columns) {
  constexpr int64_t kMaxRows = 4;
  // One tick has to fill a large GPU.
  constexpr int64_t kMinThreads = 30'000;
  ArrayRef<int64_t> shape = kernel.getShape();
  if (kernel.getInterior().empty() || shape.size() < 2 || isExpensive(kernel) ||
      hasIrregularWrites(kernel, footprints))
    return 1;
  // What the interior lacks on each axis of lanes.
  SmallVector<int64_t> margins;
  for (auto [before, after] : llvm::zip_equal(kernel.getBefore()->drop_front(),
                                              kernel.getAfter()->drop_front()))
    margins.push_back(before + after);
  int64_t width = shape.back() - margins.pop_back_val();
  int64_t rowMargin = margins.pop_back_val();
  int64_t height = shape.drop_back().back() - rowMargin;
  bool readsRows = llvm::any_of(footprints, [&](const Footprint &footprint) {
    return footprint.shifts.back() - footprint.shifts.front() >= width;
  });
  if (!readsRows || rowMargin == 0 || llvm::sum_of(margins) != 0 ||
      width < kWarpSize * columns)
    return 1;

  // The rows that make no whole band are slower, so they must be few. What the
  // rows share shrinks their code, which may thus exceed the usual bound.
  auto fits = [&](int64_t rows) {
    return rows <= kMaxRows && 8 * rows <= height &&
           kernel.getNumLanes() / (rows * columns) >= kMinThreads &&
           rows * columns * static_cast<int64_t>(kernel.getCost()) <=
               2 * kMaxUnrolledCost;
  };
  int64_t rows = 1;
  while (fits(2 * rows))
    rows *= 2;
  return rows;
}

namespace {
/// Hands out the 64 KiB of constant memory that all the kernels share.
class ConstantMemory {
public:
  explicit ConstantMemory(ModuleOp module) : symbols(module) {}

  /// Embeds those of the kernel's constants that fit.
  void embed(KernelOp kernel) {
    SmallVector<int64_t> arguments;
    for (auto [position, name] : llvm::enumerate(kernel.getBuffers()))
      if (reserve(symbols.lookup<BufferOp>(name.getAttr())))
        arguments.push_back(KernelOp::FirstBuffer +
                            static_cast<int64_t>(position));
    if (!arguments.empty())
      kernel.setEmbedded(arguments);
  }

private:
  bool reserve(BufferOp buffer) {
    if (buffer.getKind() != BufferKind::Constant || !buffer.getInitialAttr() ||
        getElementAlignment(buffer.getType().getElementType()) > kVectorBytes)
      return false;
    uint64_t bytes =
        llvm::alignTo(buffer.getType().getTokenBytes(), kVectorBytes);
    if (bytes != 0 && bytes <= bytesLeft && held.insert(buffer).second)
      bytesLeft -= bytes;
    return held.contains(buffer);
  }

  SymbolTable symbols;
  DenseSet<Operation *> held;
  uint64_t bytesLeft = 65536;
};

struct TuneKernels : plan::impl::TuneKernelsBase<TuneKernels> {
  void runOnOperation() override {
    Divergence divergence;
    ConstantMemory constants(getOperation());
    for (auto kernel : getOperation().getOps<KernelOp>())
      if (kernel.getDevice())
        tune(kernel, divergence, constants);
  }

  void tune(KernelOp kernel, Divergence &divergence,
            ConstantMemory &constants) {
    if (!fitsDevice(kernel)) {
      auto placement = kernel->getAttrOfType<StringAttr>(kPlacementAttrName);
      if (placement && placement == "gpu") {
        emitError(kernel.getLoc())
            << "a process here is placed on the GPU, but its kernel needs more "
               "private memory or more buffers than a GPU grants; remove the "
               "placement, or make each lane's tokens smaller";
        return signalPassFailure();
      }
      kernel.setDevice(false);
      ++numEvicted;
      return;
    }
    auto key = kernel->getAttrOfType<StringAttr>(kMemoryAttrName);
    StringRef memory = key ? key.getValue() : "";
    if (memory == "constant")
      constants.embed(kernel);
    // A team's item says for itself how its data moves.
    if (kernel.getTeam() > 1)
      return;

    // A warp waits for its slowest item, so its items had better be close.
    bool mayGroup = !divergence.hasOpenLoop(*getMainBlock(kernel).getParent());
    SmallVector<Footprint> footprints = getFootprints(kernel);
    if (memory != "global" &&
        stage(kernel, footprints, /*allInputs=*/memory == "shared", mayGroup)) {
      ++numStaged;
      return;
    }
    if (!mayGroup)
      return;

    int64_t items = 1;
    if (kernel.getSchedule() == Schedule::Lanes) {
      items = chooseTicksInFlight(kernel, footprints);
      if (items > 1)
        chooseLaneBlock(kernel);
    } else {
      items = chooseItemsPerThread(kernel, footprints);
      if (int64_t rows = chooseStripRows(kernel, footprints, items); rows > 1) {
        kernel.setStripRows(rows);
        items *= rows;
      }
    }
    if (items > 1) {
      kernel.setItemsPerThread(items);
      ++numWidened;
    }
  }
};
} // namespace
