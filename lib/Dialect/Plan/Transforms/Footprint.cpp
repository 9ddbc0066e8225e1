//===- Footprint.cpp - The memory that a kernel's item touches ------------===//

#include "forsyde/Dialect/Plan/Transforms/Footprint.h"

#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

static void sortAndUnique(SmallVectorImpl<int64_t> &shifts) {
  llvm::sort(shifts);
  shifts.erase(llvm::unique(shifts), shifts.end());
}

int64_t Footprint::getAccessBytes(int64_t items) const {
  return std::gcd(items * piece.getBytes(), kVectorBytes);
}

SmallVector<Span> Footprint::getSpans(int64_t items) const {
  SmallVector<Span> spans;
  for (int64_t shift : shifts) {
    Span span{shift * piece.getBytes(), (shift + items) * piece.getBytes()};
    if (!spans.empty() && span.begin <= spans.back().end)
      spans.back().end = span.end;
    else
      spans.push_back(span);
  }
  return spans;
}

int64_t Footprint::getSharedStride(int64_t items) const {
  // An odd number of vectors spreads the threads over all the banks, and keeps
  // each vector in one row. Other sizes spread well enough by themselves.
  int64_t bytes = items * piece.getBytes();
  return bytes % (2 * kVectorBytes) == 0 ? bytes + kVectorBytes : bytes;
}

void Footprint::repeat(int64_t count, int64_t distance) {
  for (int64_t shift : SmallVector<int64_t>(shifts))
    for (int64_t copy = 1; copy < count; ++copy)
      shifts.push_back(shift + (copy * distance));
  sortAndUnique(shifts);
}

Block &plan::getMainBlock(KernelOp kernel) {
  return kernel.getInterior().empty() ? kernel.getGeneral().front()
                                      : kernel.getInterior().front();
}

static std::optional<Footprint> getFootprint(BlockArgument buffer,
                                             bool isWritten) {
  Footprint footprint{buffer.getArgNumber(), {}, isWritten, {}};
  for (Operation *user : buffer.getUsers()) {
    auto piece = dyn_cast<PieceOp>(user);
    if (isWritten && (!piece || piece.getShift() != 0))
      return std::nullopt;
    if (!piece)
      continue;
    footprint.piece = piece.getType();
    footprint.shifts.push_back(static_cast<int64_t>(piece.getShift()));
  }
  if (!footprint.piece || footprint.piece.getBytes() == 0 ||
      footprint.piece.getAlignment() > kVectorBytes)
    return std::nullopt;
  sortAndUnique(footprint.shifts);
  return footprint;
}

SmallVector<Footprint> plan::getFootprints(KernelOp kernel) {
  SmallVector<Footprint> footprints;
  for (auto [position, buffer] :
       llvm::enumerate(getMainBlock(kernel).getArguments().drop_front(
           KernelOp::FirstBuffer)))
    if (auto footprint =
            getFootprint(buffer, position >= kernel.getReads().size()))
      footprints.push_back(std::move(*footprint));
  return footprints;
}

bool plan::sharesSectors(KernelOp kernel) {
  constexpr int64_t kSectorBytes = 32;
  return llvm::any_of(getFootprints(kernel), [&](const Footprint &footprint) {
    int64_t tokenBytes = kernel.getNumLanes() * footprint.piece.getBytes();
    return tokenBytes % kSectorBytes != 0;
  });
}

bool plan::isExpensive(KernelOp kernel) {
  constexpr uint64_t kMaxCheapCost = 512;
  return kernel.getCost() > kMaxCheapCost;
}
