//===- Tiling.cpp - What the passes that make tiles share -----------------===//

#include "Tiling.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Runtime/Machine.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include <cmath>
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// A GPU's tile is as wide as a warp's 32 patches of 3 columns, and as high as
/// a workgroup's 8 patches of 8 rows.
constexpr int64_t kDeviceWidth = 96;
constexpr int64_t kMaxRows = 64;
/// A CPU streams best through long rows, so its tile has only enough of them to
/// make the halo cheap.
constexpr int64_t kRowsPerHalo = 12;
/// Last axes of up to this many items, such as colours, stay whole in a tile.
constexpr int64_t kMaxDepth = 4;
/// Longer chunks than this leave a CPU's first cache for no gain.
constexpr int64_t kMaxChunk = 4096;

static Extent getStride(ShapeRef shape, size_t axis) {
  return llvm::product_of(shape.drop_front(axis + 1));
}

Halo Tile::flatten(const Halo &halo, ShapeRef shape) const {
  Halo flat(ArrayRef(halo).take_front(size() - 1));
  flat.emplace_back();
  for (size_t axis = size() - 1; axis < shape.size(); ++axis)
    if (halo[axis].low != 0 || halo[axis].high != 0)
      flat.back().add(halo[axis], getStride(shape, axis));
  return flat;
}

Tile Tile::grow(const Halo &halo, ShapeRef shape) const {
  Tile box = *this;
  for (auto [extent, more] : llvm::zip_equal(box, flatten(halo, shape)))
    extent += more.high - more.low;
  return box;
}

/// Finds the last axis with a halo, along which rows run, and gives the tile
/// with its halo as many columns, and then rows, as the fast memory holds.
std::optional<Tile> plan::chooseStencilTile(ShapeRef shape, const Halo &halo,
                                            ArrayRef<RefType> pieces,
                                            bool isDevice) {
  auto getWidth = [&](size_t axis) { return halo[axis].high - halo[axis].low; };
  int64_t budget = isDevice ? forsydeGpu.sharedBytes : forsydeCpu.cacheBytes;
  int64_t bytes = 0;
  for (RefType piece : pieces) {
    bytes += piece.getBytes();
    // Each array is a variable of its own, with padding up to the next.
    if (piece.getBytes() % 4 != 0 || piece.getAlignment() > 4)
      budget -= std::max(piece.getAlignment(), forsydeGpu.vectorBytes);
  }
  int64_t items = budget / bytes;

  size_t row = shape.size() - 1;
  while (row > 0 && getWidth(row) == 0 &&
         (getWidth(0) != 0 || getWidth(row - 1) == 0 ||
          getStride(shape, row - 1).getUsual() <= kMaxDepth))
    --row;
  // A tile with a halo of ticks is a chunk, in which a halo of lanes would run
  // on into the next tick.
  if ((getWidth(0) != 0) != (row == 0))
    return std::nullopt;
  // A box's last entry counts through the later axes, and so does its halo.
  if (!getStride(shape, row).isConstant())
    return std::nullopt;

  Tile box;
  box.assign(row + 1, 1);
  Tile least = box.grow(halo, shape);
  for (size_t axis = 0; axis + 1 < row; ++axis)
    items /= box[axis] = least[axis];
  bool hasRows = row > 1 && getWidth(row - 1) != 0;
  int64_t depth = row == 0 ? 1 : int64_t(getStride(shape, row));
  if (!hasRows)
    box[row] = std::min(items, isDevice ? kDeviceWidth * kMaxRows : kMaxChunk);
  else if (isDevice)
    box[row] = kDeviceWidth;
  else
    box[row] =
        std::max(items / std::min(kRowsPerHalo * getWidth(row - 1), kMaxRows),
                 kDeviceWidth);
  box[row] -= box[row] % depth;
  // A GPU's threads would idle in a tile that is larger than the array.
  SmallVector<int64_t> usual = getUsual(shape);
  auto clip = [&](size_t axis, int64_t extent) {
    if (!isDevice)
      box[axis] = std::min(box[axis], extent + least[axis] - 1);
    return !isDevice || box[axis] <= extent;
  };
  if ((row > 0 && !clip(row, usual[row] * depth)) || box[row] < 1 ||
      box[row] > items)
    return std::nullopt;
  // With a halo of planes too, planes and rows share what is left, each by the
  // width of its halo.
  if (hasRows && row > 2 && getWidth(row - 2) != 0) {
    size_t plane = row - 2;
    int64_t area = items * box[plane] / box[row];
    auto planes = int64_t(
        std::sqrt(double(area * getWidth(plane)) / double(getWidth(row - 1))));
    box[plane] =
        std::max(std::min(planes, usual[plane] + getWidth(plane)), box[plane]);
    items = area / box[plane] * box[row];
  }
  if (hasRows) {
    box[row - 1] = std::min(items / box[row], kMaxRows);
    if (!clip(row - 1, usual[row - 1]))
      return std::nullopt;
  }
  for (auto [extent, minimum] : llvm::zip_equal(box, least))
    if ((extent -= minimum - 1) < 1)
      return std::nullopt;
  // On a CPU, the last tile of an axis should be no sliver.
  for (size_t axis = 1; axis <= row && !isDevice; ++axis) {
    int64_t extent = usual[axis] * (axis == row ? depth : 1);
    box[axis] = llvm::divideCeilSigned(
        extent, llvm::divideCeilSigned(extent, box[axis]));
  }
  return box;
}

int64_t Staging::getPitch(int64_t items) const {
  // An odd number of a thread's accesses spreads the threads over all the
  // banks. Sizes that are no multiple of two vectors spread well enough by
  // themselves.
  int64_t bytes = footprint.getBytes(items * layout.piece);
  if (bytes % (2 * forsydeGpu.vectorBytes) != 0)
    return bytes;
  return bytes +
         std::max<int64_t>(std::gcd(int64_t(footprint.getBytes(layout.piece)),
                                    forsydeGpu.vectorBytes),
                           4);
}

/// Whether only the items at an edge touch the span.
static bool isForEdges(const Footprint::Span &span) {
  Block *block = ViewOp(span.views.front())->getBlock();
  auto branch = dyn_cast<scf::IfOp>(block->getParentOp());
  return branch && block == branch.elseBlock() &&
         branch.getCondition().getDefiningOp<InsideOp>();
}

SmallVector<Staging> plan::findStagings(ForallOp forall, double work) {
  constexpr int64_t kMaxWorkPerByte = 64;
  auto kernel = forall->getParentOfType<KernelOp>();
  Tuning tuning(kernel);
  Block &block = forall.getGeneral().front();
  SmallVector<Staging> stagings;
  // Under a guard, a tile takes its ticks one by one, so they must be long.
  if (kernel.getGuard() &&
      forall.getStride(0).getUsual() < kernel.getMaxWorkgroup())
    return stagings;
  for (const Footprint &one : Footprints(block)) {
    std::optional<Layout> layout = Layout::get(block, one.base);
    SmallVector<Footprint::Span> spans = one.merge();
    auto isOther = [&](Operation *user) {
      return block.findAncestorOpInBlock(*user) &&
             llvm::none_of(spans, [&](const Footprint::Span &span) {
               return llvm::is_contained(span.views, user);
             });
    };
    // An item has to keep to its own piece, and to fill it if it writes.
    if (!layout || !isa<BlockArgument>(one.buffer) || spans.front().begin < 0 ||
        spans.back().end > layout->piece ||
        (one.isWritten &&
         spans.front().end - spans.front().begin < layout->piece) ||
        llvm::any_of(one.buffer.getUsers(), isOther))
      continue;
    // Only the last ticks of a block save a delay line.
    if (llvm::all_of(one.spans, isForEdges))
      continue;

    // Small pieces are better moved several at once: those of neighbouring
    // items, or of a lane's next ticks.
    int64_t bytes = one.getBytes(layout->piece);
    bool isSmall = std::lcm(bytes, forsydeGpu.vectorBytes) <= kMaxThreadBytes ||
                   (kernel.getSchedule() == Schedule::Lanes &&
                    bytes <= forsydeGpu.vectorBytes);
    bool isApart =
        layout->isTransposed() ? one.step != layout->piece : !isSmall;
    // A wide patch of a nest moves its pieces well only in whole vectors.
    int64_t width =
        forall.getPatch() && forall.getBox() ? forall.getPatch()->back() : 1;
    bool isRagged =
        width > 1 &&
        (width * bytes > kMaxThreadBytes ||
         (std::gcd(width, forall.getBox()->size() == 1
                              ? 0
                              : forall.getStride(forall.getBox()->size() - 2)
                                    .getDivisor()) *
          bytes) %
                 forsydeGpu.vectorBytes !=
             0);
    if (bytes <= kMaxPieceBytes && !tuning.asksFor("global") &&
        (isRagged || (isApart && work <= double(kMaxWorkPerByte * bytes)) ||
         (tuning.asksFor("shared") && !one.isWritten)))
      stagings.push_back({one, *layout});
  }
  return stagings;
}
