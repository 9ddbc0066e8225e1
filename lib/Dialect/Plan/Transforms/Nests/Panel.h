//===- Panel.h - What a tile's items read of one array ----------*- C++ -*-===//
//
// The indices of a `plan.operand` are affine in the item and in the counters of
// its loops. So all that a tile reads through it lies in a box, its *panel*.
// For a tile of 4 items from o on:
//
//   for k in [0, 3): ... x[i + k]        the panel is x[o .. o + 6)
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_NESTS_PANEL_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_NESTS_PANEL_H

#include "../IndexBuilder.h"
#include "../Tiling.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace forsyde::plan {

/// Last axes of up to so many items, such as colours or the channels of a
/// stream, stay whole in a tile.
constexpr int64_t kMaxWholeItems = 4;
/// Fewer lanes make no tile, unless it also runs through the ticks.
constexpr int64_t kMinTileLanes = 32;

/// Whether the tiles of a kernel can gather an operand. A tile has several
/// ticks only if it has all the lanes.
inline bool canGather(int64_t lanes, bool readsHistory) {
  return lanes <= kMaxWholeItems || (lanes >= kMinTileLanes && !readsHistory);
}

/// How a kernel with nests is cut.
struct NestTile {
  Tile tile;
  /// The items of one thread.
  llvm::SmallVector<int64_t> patch;
  /// The threads of a workgroup; 0 on a CPU.
  int64_t threads = 0;
  /// The trips of an outermost loop for which the panels are gathered at once;
  /// 0 for all.
  int64_t slice = 0;
};

class Panel {
public:
  /// The panels of a loop's `block`, for tiles of `rank` axes. If `isSliced`,
  /// an outermost loop has panels of its own.
  static std::vector<Panel> findAll(mlir::Block &block, size_t rank,
                                    bool isSliced);

  /// An operand's index on each axis of the panel.
  Indices getPlace(OperandOp operand) const;
  llvm::SmallVector<int64_t> getBox(const NestTile &cut) const;
  int64_t getBytes(const NestTile &cut) const;
  int64_t getElementBytes() const {
    return OperandOp(operands.front()).getTarget().getType().getBytes();
  }
  /// Whether items that differ on an axis of the tile read different elements.
  bool follows(size_t axis) const;
  bool isTransposed() const { return getRowAxis() + 1 != axes.size(); }
  bool readsHistory() const;
  /// The buffer that an operand only copies from, or null.
  mlir::Value getPlainSource() const;

  /// Builds the loops that gather the panel of the tile from `begin` to `end`
  /// and of the trips from `firstTrip` on, and has the operands read it.
  void gather(IndexBuilder &b, const NestTile &cut, llvm::ArrayRef<Index> begin,
              llvm::ArrayRef<Index> end, const Index &firstTrip);

  /// An index is the sum of multiples of the item's coordinates in the tile, a
  /// multiple of the counter of `loop`, and a rest.
  struct Axis {
    llvm::SmallVector<int64_t, 4> factors;
    int64_t perTrip = 0;
    Interval rest;
  };
  llvm::SmallVector<OperandOp> operands;
  llvm::SmallVector<Axis> axes;
  /// The sliced loop with which the panel moves, or null.
  mlir::scf::ForOp loop;

private:
  Panel(OperandOp operand, mlir::Block &block, size_t rank, bool isSliced);
  bool tryToJoin(const Panel &other);
  Indices flatten(llvm::ArrayRef<Index> coordinates) const;
  Interval getReach(const Axis &axis, const NestTile &cut) const;
  size_t getRowAxis() const;
  int64_t getPhases() const;

  /// Where the elements lie. Each word of an element may have its own *plane*.
  struct Layout {
    /// In the place of an element, each plane has one `word`.
    mlir::Type word;
    int64_t planes = 1, phases = 1;
    /// In words: those between neighbours on each axis, and those of a plane.
    /// With phases, the axes are the column and the phase.
    llvm::SmallVector<int64_t> strides;
    int64_t size = 0;
  };
  class Memory;
  Layout getLayout(const NestTile &cut, int64_t phases) const;
  llvm::SmallVector<Layout, 2> getLayouts(const NestTile &cut) const;
  void addFill(IndexBuilder &b, const NestTile &cut, const Memory &memory,
               llvm::ArrayRef<Index> bounds, int64_t depth);

  /// The operands' axes that matter, the one with the longest stride in memory
  /// first, and their extents. The panel's last axis runs through all the last.
  llvm::SmallVector<unsigned> order;
  llvm::SmallVector<int64_t> shape;
};

/// Puts an operand's code in its place.
void dissolve(OperandOp operand);

inline int64_t getTrips(mlir::scf::ForOp loop) {
  return Index(loop.getUpperBound()).getConstant();
}

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_NESTS_PANEL_H
