//===- WarpBuilder.cpp - How GPU threads move their data ------------------===//

#include "WarpBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/MathExtras.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// From this size on, LLVM's back end would copy and fill byte by byte.
constexpr int64_t kMinLoopBytes = 128;

WarpBuilder::WarpBuilder(KernelOp kernel, Block &entry,
                         const ThreadPosition &position, int64_t minRowLength)
    : KernelBuilder(kernel, entry, minRowLength), position(position),
      inWarp(rem(position.inBlock, kWarpSize)),
      numItems(static_cast<int64_t>(kernel.getItemsPerThread() /
                                    kernel.getStripRows())),
      footprints(getFootprints(kernel)) {}

bool WarpBuilder::isStaged(const Footprint &footprint) {
  return llvm::is_contained(kernel.getStaged().value_or(ArrayRef<int64_t>()),
                            footprint.argument);
}

Value WarpBuilder::isAligned() {
  Value zero = constant(getI64Type(), 0);
  Value excess = zero;
  auto require = [&](Value pointer, int64_t alignment) {
    Value address = LLVM::PtrToIntOp::create(*this, getI64Type(), pointer);
    excess = createOrFold<arith::OrIOp>(
        both(address, constant(getI64Type(), alignment - 1)), excess);
  };
  for (const Window &window : windows)
    require(getBuffer(window.footprint->argument), window.width);
  for (const Tile &tile : tiles)
    require(tile.global, kVectorBytes);
  return equal(excess, zero);
}

Value WarpBuilder::locate(unsigned argument, int64_t shift, int64_t item) {
  for (const Tile &tile : tiles)
    if (tile.footprint->argument == argument)
      return advance(advance(tile.shared, inWarp,
                             tile.footprint->getSharedStride(numItems)),
                     item * tile.footprint->piece.getBytes());
  for (const Window &window : windows) {
    int64_t offset = (shift + item) * window.footprint->piece.getBytes();
    if (window.footprint->argument == argument && offset < window.span.end)
      return advance(window.memory, offset - window.origin);
  }
  return {};
}

//===----------------------------------------------------------------------===//
// Windows
//===----------------------------------------------------------------------===//

void WarpBuilder::planWindows() {
  for (const Footprint &footprint : footprints) {
    int64_t width = footprint.getAccessBytes(numItems);
    if (isStaged(footprint) || !footprint.fitsThread(numItems) ||
        width <= footprint.piece.getAlignment())
      continue;
    for (Span span : footprint.getSpans(numItems)) {
      int64_t origin = span.begin - llvm::mod(span.begin, width);
      int64_t bytes = span.end + llvm::mod(-span.end, width) - origin;
      windows.push_back(
          {&footprint, span, width, origin, allocate(bytes, width)});
    }
  }
}

/// This counts whole vectors even where only a part is loaded, since LLVM may
/// round such a load up.
int64_t WarpBuilder::getOverhang() {
  int64_t overhang = 0;
  for (const Window &window : windows) {
    int64_t excess = llvm::mod(-window.span.end, window.width);
    if (excess != 0)
      overhang = std::max(
          overhang, llvm::divideCeilSigned(window.span.end + excess,
                                           window.footprint->piece.getBytes()) -
                        numItems);
  }
  return overhang;
}

void WarpBuilder::moveWindow(const Window &window, Value first) {
  const Footprint &footprint = *window.footprint;
  Value pieces =
      advance(getBuffer(footprint.argument), first, footprint.piece.getBytes());
  for (int64_t vector = window.origin; vector < window.span.end;
       vector += window.width) {
    // A span is at least a vector long, so it reaches one end of each.
    int64_t needed = std::min(vector + window.width, window.span.end) -
                     std::max(vector, window.span.begin);
    auto bytes = static_cast<int64_t>(llvm::PowerOf2Ceil(needed));
    int64_t at =
        vector < window.span.begin ? vector + window.width - bytes : vector;
    moveVector(advance(pieces, at), advance(window.memory, at - window.origin),
               bytes, footprint);
  }
}

/// Partial stores would multiply the traffic to the cache. So each thread hands
/// its last bytes to the next, which stores them with its own first ones.
void WarpBuilder::storeWindow(const Window &window, Value first,
                              const Neighbours &neighbours) {
  int64_t excess = window.span.begin - window.origin;
  if (excess == 0)
    return moveWindow(window, first);

  const Footprint &footprint = *window.footprint;
  Value vectors = advance(
      advance(getBuffer(footprint.argument), first, footprint.piece.getBytes()),
      window.origin);
  // Calls `move` for the aligned parts of a range, each as wide as can be.
  auto split = [](int64_t at, int64_t end, int64_t widest, auto move) {
    while (at < end) {
      auto bytes = static_cast<int64_t>(
          llvm::MinAlign(at | widest, llvm::bit_floor<uint64_t>(end - at)));
      move(at, bytes);
      at += bytes;
    }
  };
  auto storeRange = [&](int64_t begin, int64_t end) {
    split(begin, end, window.width, [&](int64_t at, int64_t bytes) {
      moveVector(advance(vectors, at), advance(window.memory, at), bytes,
                 footprint);
    });
  };

  int64_t last = window.span.end - window.span.begin;
  Type i32 = getI32Type();
  split(0, excess, 4, [&](int64_t at, int64_t bytes) {
    Type type = getIntegerType(8 * bytes);
    Value part = load(type, advance(window.memory, last + at), bytes);
    if (type != i32)
      part = arith::ExtUIOp::create(*this, i32, part);
    part = LLVM::CallIntrinsicOp::create(
               *this, i32, getStringAttr("llvm.nvvm.shfl.sync.up.i32"),
               ValueRange{neighbours.threads, part, constant(i32, 1),
                          constant(i32, 0)})
               .getResult(0);
    if (type != i32)
      part = arith::TruncIOp::create(*this, type, part);
    store(part, advance(window.memory, at), bytes);
  });
  emitIf(
      neighbours.hasPrevious, [&] { storeRange(0, window.width); },
      [&] { storeRange(excess, window.width); });
  storeRange(window.width, last);
  emitIf(equal(neighbours.hasNext, constant(getI1Type(), 0)),
         [&] { storeRange(last, last + excess); });
}

/// Moves `bytes` in one access to global memory. Private memory is accessed in
/// words, so that each becomes a register of its own.
void WarpBuilder::moveVector(Value global, Value local, int64_t bytes,
                             const Footprint &footprint) {
  int64_t wordBytes = std::min(
      bytes, std::clamp<int64_t>(footprint.piece.getAlignment(), 4, 8));
  Type word = getIntegerType(8 * wordBytes);
  if (bytes == wordBytes) {
    if (footprint.isWritten)
      return store(load(word, local, bytes), global, bytes);
    return store(load(word, global, bytes), local, bytes);
  }

  auto type = VectorType::get(bytes / wordBytes, word);
  Value vector = footprint.isWritten ? LLVM::PoisonOp::create(*this, type)
                                     : load(type, global, bytes);
  for (int64_t i = 0; i < type.getNumElements(); ++i) {
    Value slot = advance(local, i * wordBytes);
    Value index = constant(getI32Type(), i);
    if (footprint.isWritten)
      vector = LLVM::InsertElementOp::create(
          *this, vector, load(word, slot, wordBytes), index);
    else
      store(LLVM::ExtractElementOp::create(*this, vector, index), slot,
            wordBytes);
  }
  if (footprint.isWritten)
    store(vector, global, bytes);
}

//===----------------------------------------------------------------------===//
// Tiles
//===----------------------------------------------------------------------===//

void WarpBuilder::planTiles(Value warpFirst) {
  int64_t offset = 0;
  for (const Footprint &footprint : footprints) {
    if (!isStaged(footprint))
      continue;
    // Not `inbounds`: warps beyond an edge test this address too.
    Value index = mul(add(warpFirst, footprint.shifts.front()),
                      footprint.piece.getBytes());
    Value buffer = getBuffer(footprint.argument);
    Value global =
        LLVM::GEPOp::create(*this, buffer.getType(), getI8Type(), buffer,
                            ValueRange(castIndex(getI64Type(), index)));
    Value shared =
        advance(position.sharedMemory, div(position.inBlock, kWarpSize),
                kWarpSize * static_cast<int64_t>(kernel.getSharedBytes()));
    tiles.push_back({&footprint, global, advance(shared, offset)});
    offset += kWarpSize * footprint.getSharedStride(numItems);
  }
}

/// The warp moves its tile together, neighbouring threads taking neighbouring
/// vectors. Each warp of the block has a tile of its own, so none waits for
/// another.
void WarpBuilder::moveTile(const Tile &tile) {
  constexpr int64_t kMaxInFlight = 32;
  const Footprint &footprint = *tile.footprint;
  int64_t bytes = numItems * footprint.piece.getBytes();
  int64_t numVectors = kWarpSize * bytes / kVectorBytes;
  auto type = VectorType::get(kVectorBytes / 4, getI32Type());

  struct Transfer {
    Value vector;
    Value target;
    /// Unset if every thread takes part.
    Value condition;
  };
  SmallVector<Transfer> inFlight;
  auto complete = [&] {
    for (const Transfer &transfer : inFlight) {
      auto emit = [&] {
        store(transfer.vector, transfer.target, kVectorBytes);
      };
      if (transfer.condition)
        emitIf(transfer.condition, emit);
      else
        emit();
    }
    inFlight.clear();
  };

  if (footprint.isWritten)
    synchronizeWarp();
  for (int64_t round = 0; round < numVectors; round += kWarpSize) {
    Value index = add(inWarp, round);
    Value condition;
    if (round + kWarpSize > numVectors) {
      condition = less(index, constant(numVectors));
      index = min(index, constant(numVectors - 1));
    }
    Value padded = footprint.getSharedStride(numItems) == bytes
                       ? index
                       : add(index, div(index, bytes / kVectorBytes));
    Value source = advance(tile.global, index, kVectorBytes);
    Value target = advance(tile.shared, padded, kVectorBytes);
    if (footprint.isWritten)
      std::swap(source, target);
    inFlight.push_back({load(type, source, kVectorBytes), target, condition});
    if (inFlight.size() == kMaxInFlight)
      complete();
  }
  complete();
  if (!footprint.isWritten)
    synchronizeWarp();
}

//===----------------------------------------------------------------------===//
// Primitives
//===----------------------------------------------------------------------===//

Value WarpBuilder::ballot(Value predicate) {
  return LLVM::CallIntrinsicOp::create(
             *this, getI32Type(), getStringAttr("llvm.nvvm.vote.ballot.sync"),
             ValueRange{constant(getI32Type(), -1), predicate})
      .getResult(0);
}

Value WarpBuilder::holdsInWarp(Value predicate) {
  return equal(ballot(predicate), constant(getI32Type(), -1));
}

void WarpBuilder::synchronizeWarp() {
  LLVM::CallIntrinsicOp::create(*this, getStringAttr("llvm.nvvm.bar.warp.sync"),
                                ValueRange(constant(getI32Type(), -1)));
}

void WarpBuilder::copy(Value source, Value target, RefType type) {
  if (type.getBytes() < kMinLoopBytes)
    return KernelBuilder::copy(source, target, type);
  int64_t word = std::min<int64_t>(type.getAlignment(), 8);
  emitFor(constant(0), constant(type.getBytes() / word), 1, [&](Value i) {
    store(load(getIntegerType(8 * word), advance(source, i, word), word),
          advance(target, i, word), word);
  });
}

void WarpBuilder::zero(Value target, RefType type) {
  if (type.getBytes() < kMinLoopBytes)
    return KernelBuilder::zero(target, type);
  int64_t word = std::min<int64_t>(type.getAlignment(), 8);
  emitFor(constant(0), constant(type.getBytes() / word), 1, [&](Value i) {
    store(constant(getIntegerType(8 * word), 0), advance(target, i, word),
          word);
  });
}
