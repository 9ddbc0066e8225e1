//===- Reference.h - What a model means, computed plainly -------*- C++ -*-===//
//
// Runs an imported network a tick and a process at a time, with every memory
// access and every partial operation of its functions checked. It shares no
// pass or lowering with the compiler, so that it can judge the compiler.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_REFERENCE_REFERENCE_H
#define FORSYDE_REFERENCE_REFERENCE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <functional>
#include <memory>

namespace forsyde::reference {

/// How far a run has come. It is plain data, so that in shared memory it
/// outlives a process that a function has brought down.
struct Position {
  int64_t process = 0;
  int64_t tick = 0;
  /// Each is negative where there is none.
  int64_t firing = -1;
  int64_t iteration = -1;
  int64_t lane = -1;
  /// The last instruction that could crash.
  int32_t site = 0;
};

/// For each of some signals, the tokens of all ticks back to back.
using Streams = llvm::ArrayRef<char *>;

/// A copy of `module` whose top network has the inputs of `graph` and, as its
/// outputs, the results of all the processes in `graph` and in its instances.
/// `graph` is the top network or an `iterateSY`.
mlir::OwningOpRef<mlir::ModuleOp> exposeSignals(mlir::ModuleOp module,
                                                mlir::Operation *graph);

/// An implementation's account of its inner signals.
struct Witness {
  /// What messages call the implementation: `the GPU`.
  std::string name;
  /// The outputs of `exposeSignals` for the top network.
  Streams signals;
  /// Runs one tick of `exposeSignals` for a loop, given inputs then outputs.
  std::function<mlir::LogicalResult(mlir::Operation *loop, Streams arguments)>
      runBody;
};

/// Reports through diagnostics. Runs only once, since it cannot restore what
/// functions with effects have changed: give each run a process of its own.
class Simulator {
public:
  /// `module` must be one that the compiler accepts, and outlive the result.
  /// `fastMath` says that implementations may round as they like.
  static std::unique_ptr<Simulator> create(mlir::ModuleOp module, bool fastMath,
                                           Position &position);
  virtual ~Simulator() = default;

  /// How many elements the processes compute in a tick, at most.
  virtual double getWork() const = 0;

  /// Fails on a mistake in the model: undefined behaviour, a token that is
  /// overrun or left unwritten, or a false `associative`.
  virtual mlir::LogicalResult run(int64_t ticks, Streams inputs,
                                  Streams outputs) = 0;
  /// Judges each result of the witness, then goes on from that result instead
  /// of its own. So rounding never adds up, and the first fault is the cause.
  virtual mlir::LogicalResult follow(int64_t ticks, Streams inputs,
                                     Streams outputs,
                                     const Witness &witness) = 0;

  /// Whether two sets of outputs have the same bits, but for NaNs and padding.
  virtual bool agree(int64_t ticks, Streams expected, Streams actual) = 0;
  /// Likewise, and reports the first difference as one of `name`.
  virtual mlir::LogicalResult compare(int64_t ticks, Streams expected,
                                      Streams actual, llvm::StringRef name) = 0;

  /// Reports what happened at the position where a run has stopped.
  virtual void reportAtPosition(const llvm::Twine &problem) = 0;
};

} // namespace forsyde::reference

#endif // FORSYDE_REFERENCE_REFERENCE_H
