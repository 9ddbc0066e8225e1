//===- WarpBuilder.h - How GPU threads move their data ----------*- C++ -*-===//
//
// The users' functions take pointers, so every fast path has one form: move
// the pieces to a better place, run the items there, and move the results back.
// That place is private memory, which LLVM turns into registers once it has
// inlined the functions, or a tile in shared memory.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_CONVERSION_PLANTOKERNELS_WARPBUILDER_H
#define FORSYDE_LIB_CONVERSION_PLANTOKERNELS_WARPBUILDER_H

#include "KernelBuilder.h"
#include "ThreadBuilder.h"
#include "forsyde/Dialect/Plan/Transforms/Footprint.h"

namespace forsyde {

/// Moves the pieces of a thread's group of `numItems` consecutive items.
class WarpBuilder : public KernelBuilder {
protected:
  /// A thread's private copy of one span of a buffer.
  struct Window {
    const plan::Footprint *footprint;
    plan::Span span;
    /// The width of the widest access, to which `origin` is aligned.
    int64_t width;
    /// `memory` starts with the byte at `origin`.
    int64_t origin;
    Value memory;
  };

  /// A warp's copy in shared memory of its threads' pieces of one buffer.
  struct Tile {
    const plan::Footprint *footprint;
    Value global;
    Value shared;
  };

  /// The threads that run the same code, and whether the groups just before and
  /// after this thread's belong to the ones next to it.
  struct Neighbours {
    Value threads;
    Value hasPrevious;
    Value hasNext;
  };

  WarpBuilder(plan::KernelOp kernel, mlir::Block &entry,
              const ThreadPosition &position, int64_t minRowLength);

  void planWindows();
  void planTiles(Value warpFirst);
  /// How many items beyond a thread's own must exist for its last vectors to
  /// lie inside their buffers.
  int64_t getOverhang();
  /// Whether the windows and tiles may be moved in their wide accesses.
  Value isAligned();
  /// The copy of a piece of the thread's `item`, or null if there is none.
  Value locate(unsigned argument, int64_t shift, int64_t item);

  /// Moves a window with one aligned access for each vector that it touches.
  /// One that is written must consist of whole vectors.
  void moveWindow(const Window &window, Value first);
  /// Stores a window that may start and end within a vector.
  void storeWindow(const Window &window, Value first,
                   const Neighbours &neighbours);
  /// The whole warp must get here.
  void moveTile(const Tile &tile);

  /// A bit for each thread of the warp, all of which must get here.
  Value ballot(Value predicate);
  Value holdsInWarp(Value predicate);
  void synchronizeWarp();
  void copy(Value source, Value target, plan::RefType type) override;
  void zero(Value target, plan::RefType type) override;

  ThreadPosition position;
  Value inWarp;
  int64_t numItems;
  llvm::SmallVector<plan::Footprint> footprints;
  llvm::SmallVector<Window> windows;
  llvm::SmallVector<Tile> tiles;

private:
  bool isStaged(const plan::Footprint &footprint);
  void moveVector(Value global, Value local, int64_t bytes,
                  const plan::Footprint &footprint);
};

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_PLANTOKERNELS_WARPBUILDER_H
