//===- Lines.h - Results that neighbouring items share ----------*- C++ -*-===//
//
// The planner fuses a cheap map into the window that reads it, so that every
// item calls it for each of its neighbours. A CPU thread takes its items in
// order, and does better to keep the results in a line that slides along:
//
//   y[i] = f(g(x[i-1]), g(x[i]), g(x[i+1]))
//     ->   line[j] = g(x[j]);  y[i] = f(line[i-1], line[i], line[i+1])
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_CONVERSION_PLANTOKERNELS_LINES_H
#define FORSYDE_LIB_CONVERSION_PLANTOKERNELS_LINES_H

#include "forsyde/Dialect/Plan/IR/PlanOps.h"

#include <deque>

namespace forsyde {

/// The most items that run between two fillings of the lines.
constexpr int64_t kLineStretch = 1024;

struct Line {
  plan::RefType piece;
  /// An item reads the pieces from this shift to `span` further.
  int64_t firstShift = 0;
  int64_t span = 0;
  /// An item that fills its piece at `firstShift`.
  mlir::Block fill;

  /// Enough pieces to slide by a copy that does not overlap.
  int64_t getCapacity() const { return 2 * span + kLineStretch; }
};

/// Rewrites the interior of a kernel to read from lines. To `plan.piece`, they
/// are further buffers, numbered after the kernel's own.
class Lines {
public:
  explicit Lines(plan::KernelOp kernel);
  Lines(const Lines &) = delete;
  Lines &operator=(const Lines &) = delete;
  ~Lines();

  std::deque<Line> &all() { return lines; }
  /// The position of the line that a buffer's number stands for, if any.
  std::optional<size_t> find(unsigned argument) const;

private:
  /// The calls that compute the same from inputs at different shifts.
  using Sites = llvm::SmallVector<std::pair<int64_t, plan::CallOp>>;

  std::vector<Sites> findSites();
  bool tryToAdd(llvm::ArrayRef<Sites::value_type> sites);

  plan::KernelOp kernel;
  mlir::Block &main;
  mlir::Block buffers;
  std::deque<Line> lines;
  int64_t bytes = 0;
};

} // namespace forsyde

#endif // FORSYDE_LIB_CONVERSION_PLANTOKERNELS_LINES_H
