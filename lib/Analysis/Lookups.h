//===- Lookups.h - Reads whose subscripts depend on data --------*- C++ -*-===//
//
// A *lookup* is a read of an input at a place that only the running function
// knows. It is rewritten so that it names the number of its element:
//
//   q = p + 15 * i;                 n = min(15 * i + j, 224);
//   v = q[j];                ->     v = p[n];
//
// The function means the same as before. But a kernel can now put its own code
// for element n in the place of `p + n`, and so never needs the whole of `p`.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_ANALYSIS_LOOKUPS_H
#define FORSYDE_LIB_ANALYSIS_LOOKUPS_H

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ScalarEvolution.h"

namespace forsyde::analysis {

/// The bytes that an instruction reads through `pointer`, or 0 if it does
/// anything else with that.
int64_t getBytesRead(llvm::Use &pointer);

/// The lookups in one input of `size` elements.
class Lookups {
public:
  Lookups(llvm::Argument &input, int64_t size, int64_t elementBytes)
      : input(&input), size(size), elementBytes(elementBytes) {
    pointers.insert(&input);
  }

  /// Adds a read, unless it might span two elements.
  bool add(llvm::Use &pointer, llvm::ScalarEvolution &evolution);
  bool empty() const { return reads.empty(); }
  /// Whether none of `pointers` is merged or compared with any other pointer.
  bool keepToInput() const;
  /// No other reads of the input may be left by then.
  void rewrite();

  llvm::Argument *input;
  /// The input, and all that is derived from it.
  llvm::SmallSetVector<llvm::Value *, 8> pointers;

private:
  int64_t size, elementBytes;
  /// Each read with its place in its element, if that is always the same.
  llvm::SmallVector<std::pair<llvm::Use *, std::optional<int64_t>>> reads;
};

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_LOOKUPS_H
