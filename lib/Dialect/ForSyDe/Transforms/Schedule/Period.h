//===- Period.h - The signals of one period ---------------------*- C++ -*-===//
//
// The new network is built beside the old one. An old signal has one token for
// each firing, and its new one has all those of a period, back to back. A
// constant signal stays as it is.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DIALECT_FORSYDE_TRANSFORMS_SCHEDULE_PERIOD_H
#define FORSYDE_LIB_DIALECT_FORSYDE_TRANSFORMS_SCHEDULE_PERIOD_H

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "mlir/IR/Builders.h"

namespace forsyde::schedule {

inline int64_t getSize(mlir::Value signal) {
  return getSignalType(signal).getSize();
}

/// In a period; 1 for a constant process.
int64_t getFirings(mlir::Operation *process);
/// The tokens of an old signal in a period.
int64_t getTokens(mlir::Value signal);
bool isConstant(mlir::Value signal);
/// Whether the process only hands on its input, however it groups the tokens.
bool isWire(mlir::Operation *process);

class PeriodBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using Value = mlir::Value;
  using Numbers = llvm::SmallVector<int64_t>;

  explicit PeriodBuilder(mlir::Block &body);
  PeriodBuilder(const PeriodBuilder &) = delete;
  PeriodBuilder &operator=(const PeriodBuilder &) = delete;
  ~PeriodBuilder() { placeholders.dropAllDefinedValueUses(); }

  static SignalType getPeriodType(Value old);
  /// The new signal of an old one. In a cycle, it may be a placeholder.
  Value get(Value old);
  /// The same with so many tokens, for which a constant is repeated.
  Value get(Value old, int64_t tokens);
  void define(mlir::ValueRange old, mlir::ValueRange values);

  /// Makes `process` the one whose name, place and overrides new ops get.
  void enter(mlir::Operation *process);
  void inheritOverrides(mlir::Operation *op);
  /// Builds all the firings of a process that is on no cycle.
  mlir::LogicalResult lift(mlir::Operation *process);
  /// Gives each firing a copy of one process, or of all those of a cycle.
  mlir::LogicalResult unroll(llvm::ArrayRef<mlir::Operation *> processes);

  /// How the lanes of `firings` firings side by side read an input of a map.
  std::pair<Value, mlir::Attribute> liftInput(ParallelMapOp map, size_t input,
                                              int64_t firings);
  /// How lanes read an input of an actor, if each takes `group` firings.
  std::pair<Value, mlir::Attribute> readStream(mlir::Operation *actor,
                                               size_t input, int64_t group);
  Value rearrange(llvm::ArrayRef<int64_t> lanes, Value input,
                  mlir::Attribute access, int64_t piece);
  /// Swaps the first two axes of a token.
  Value transpose(Value input, int64_t rows, int64_t columns);

private:
  mlir::Attribute getWindow(llvm::ArrayRef<int64_t> first,
                            llvm::ArrayRef<int64_t> last, Border border,
                            llvm::ArrayRef<int64_t> stride = {},
                            llvm::ArrayRef<int64_t> shape = {},
                            mlir::DenseElementsAttr fill = {}) {
    return getAttr<WindowAccessAttr>(first, last, border, stride,
                                     toShape(shape), fill);
  }
  mlir::Attribute getAxes(llvm::ArrayRef<int64_t> axes,
                          llvm::ArrayRef<int64_t> shape) {
    return getAttr<AxesAccessAttr>(axes, toShape(shape));
  }
  mlir::Operation *copy(mlir::ValueRange inputs, int64_t firings);
  void liftMap(int64_t firings);
  void liftDelay(DelayOp delay, int64_t firings);
  Value zipFirings(mlir::ValueRange parts, int64_t firings);
  /// What each firing gets at an input.
  llvm::SmallVector<Value> splitFirings(mlir::OpOperand &use, int64_t firings);

  mlir::Operation *process = nullptr;
  llvm::DenseMap<Value, Value> signals;
  /// Its arguments stand for signals that are not defined yet.
  mlir::Block placeholders;
};

} // namespace forsyde::schedule

#endif // FORSYDE_LIB_DIALECT_FORSYDE_TRANSFORMS_SCHEDULE_PERIOD_H
