//===- TileChain.h - The producers that can share a tile --------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_TILECHAIN_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_TILECHAIN_H

#include "Tiling.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "llvm/ADT/MapVector.h"

namespace forsyde::plan {

/// A kernel, and earlier ones whose results only it and they read.
class TileChain {
public:
  /// How many kernels and other steps of a program name each buffer.
  using Users = llvm::DenseMap<mlir::Attribute, unsigned>;
  static Users countUsers(ProgramOp program, const mlir::SymbolTable &symbols);

  struct Member {
    LaunchOp launch;
    KernelOp kernel;
    ForallOp forall;
    /// Around the consumer's items.
    Halo halo;
    /// The results that are needed outside the chain too, and so are stored.
    llvm::SmallVector<mlir::Attribute> liveOuts = {};
  };
  /// The arrays in a tile's memory. A buffer takes over the array of one that
  /// has been read for the last time.
  struct Arrays {
    llvm::SmallVector<RefType> pieces;
    llvm::MapVector<mlir::Attribute, size_t> numbers;
  };
  struct Options {
    int64_t maxProducers;
    /// The operations that take as long as a byte to or from memory.
    int64_t byteWork;
    double maxTimeRatio;
  };

  TileChain(LaunchOp consumer, const mlir::SymbolTable &symbols,
            const Users &users);

  /// Adds the producers that save the most time, and returns their tile. Gives
  /// nothing, and adds none, if none is worth it.
  std::optional<Tile> grow(const CostModel &costs, const Options &options);

  KernelOp getConsumer() const { return members.front().kernel; }
  const Member &getProducer(mlir::Attribute buffer) const;
  Arrays assignArrays() const;

  /// The consumer first, and each producer after all that read from it.
  llvm::SmallVector<Member> members;
  /// The axes on which the members read each other through a border that wraps.
  llvm::SmallVector<bool> wraps;

private:
  bool tryToAdd(LaunchOp launch);
  bool widenHalo(const Member &reader, mlir::Attribute buffer, Halo &halo);
  double estimateSaving(const Tile &tile, const CostModel &costs,
                        const Options &options) const;

  const mlir::SymbolTable &symbols;
  const Users &users;
  /// The axes on which they read each other through any other border.
  llvm::SmallVector<bool> clamps;
  /// What is written between the earliest member and the consumer's end.
  llvm::DenseSet<mlir::Attribute> overwritten;
  /// The buffers of the steps in that stretch that are no members.
  llvm::DenseSet<mlir::Attribute> bypassed;
};

/// An index as it would be if no border wrapped.
Index unwrap(const Index &index);

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_TILECHAIN_H
