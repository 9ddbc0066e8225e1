//===- SlabMemory.h - Where a slab keeps its rows ---------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_SLABMEMORY_H
#define FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_SLABMEMORY_H

#include "Slab.h"

namespace forsyde::plan {

/// The arrays of a slab. They hold its inner buffers, the memory of its
/// members' own tiles and, on a GPU, copies of some inputs.
class SlabMemory {
public:
  /// Where the rows of a buffer or of a `plan.shared` lie.
  struct Home {
    size_t array = 0;
    /// After every `period` elements come `gap` unused ones, so that the
    /// threads of a warp meet different banks.
    int64_t period = 0, gap = 0;
    /// Whether it is an input, to be copied in before its first phase.
    bool isLoaded = false;
    /// Whether each item writes it over what that item is the last to read.
    bool overwrites = false;
  };

  /// Loads no input if there is no room for that.
  explicit SlabMemory(const Slab &slab);

  /// What so many rows take.
  int64_t getBytes(int64_t rows) const;

  /// With the elements for one row.
  llvm::SmallVector<RefType> arrays;
  llvm::MapVector<mlir::Operation *, Home> homes;

private:
  void assign(const Slab &slab, bool loadsInputs);
  void addBuffer(const Slab &slab, BufferOp buffer, const Slab::Use &use);
  size_t claim(RefType row, unsigned firstPhase, unsigned lastPhase);

  /// The last phase that needs the present contents of each array.
  llvm::SmallVector<unsigned> lastPhases;
  /// The bytes of a row that `plan-promote` needs to stage large results.
  int64_t reserved = 0;
};

} // namespace forsyde::plan

#endif // FORSYDE_LIB_DIALECT_PLAN_TRANSFORMS_SLABS_SLABMEMORY_H
