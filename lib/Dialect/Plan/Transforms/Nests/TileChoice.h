//===- TileChoice.h - The tile and the patch for a nest ---------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_NESTS_TILECHOICE_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_NESTS_TILECHOICE_H

#include "Panel.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"

namespace forsyde::plan {

/// Tries the tiles and patches that a target can take, and estimates for each
/// the loads in the loops, the gathering, and the threads that are left idle.
class TileChoice {
public:
  TileChoice(ForallOp root, const CostModel &costs,
             const TileNestsOptions &options);

  /// Gives nothing if there is no panel to gather.
  std::optional<NestTile> choose();

  /// Whether a tile should gather the panel, rather than read it in place.
  bool isGathered(const Panel &panel) const {
    return llvm::any_of(panel.operands, [&](OperandOp operand) {
      return gathered.contains(operand);
    });
  }
  llvm::ArrayRef<Panel> getPanels(const NestTile &cut) const {
    return cut.slice != 0 ? sliced : whole;
  }
  /// The trips of an innermost loop to unroll, for a patch of so many items.
  int64_t getUnrolledTrips(mlir::scf::ForOp loop, int64_t items) const;
  /// Whether the registers and the code of so many items are within bounds.
  bool canJam(int64_t items) const;

private:
  void findPanels(size_t tileRank);
  bool hasRows() const { return spansTicks || extents.size() > 2; }
  bool isWorthGathering(const Panel &panel) const;
  bool isOversized(const Panel &panel) const;
  NestTile makeCut(int64_t rows, int64_t columns, int64_t height, int64_t width,
                   int64_t threads) const;
  int64_t getBytes(const NestTile &cut) const;
  double countLoads(const NestTile &cut) const;
  double countGathering(const NestTile &cut) const;
  double countTiles(const NestTile &cut) const;
  void consider(const NestTile &cut, double time);
  void tryOnDevice(NestTile cut);
  void searchDevice();
  void searchHost();

  ForallOp root;
  KernelOp kernel;
  bool isDevice;
  int64_t lanes;
  const CostModel &costs;
  const TileNestsOptions &options;
  /// An item's work, that of its longest innermost trip, and the bytes that it
  /// carries through its loops.
  double work, tripWork = 0;
  int64_t variableBytes = 0;
  bool hasOpenLoop = false;
  /// Whether the rows of a tile are ticks.
  bool spansTicks = false;
  /// The items on each axis of a tile, and the panels without and with slices.
  llvm::SmallVector<int64_t> extents;
  std::vector<Panel> whole, sliced;
  llvm::DenseSet<mlir::Operation *> gathered;
  std::optional<NestTile> best;
  double bestTime = 0;
};

/// The lockstep loops in `op` that hold no other.
llvm::SmallVector<mlir::scf::ForOp> getInnermostLoops(mlir::Operation *op);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_NESTS_TILECHOICE_H
