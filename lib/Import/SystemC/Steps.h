//===- Steps.h - What synchronous processes are made of ---------*- C++ -*-===//
//
// A process is a few steps of C++, and delays. Steps are noted first and become
// ops later, when it is known what the user's functions do:
//
// - An output that a function may leave unwritten returns to it by a delay.
// - A step with effects keeps its outputs in variables instead.
// - A token that is not plain stays in such a variable, where its readers find
//   it within the same tick. Its signal carries a byte, only to order them.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_STEPS_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_STEPS_H

#include "Frontend.h"
#include "mlir/IR/Builders.h"

namespace forsyde::systemc {

/// It may be read before the step that writes it is known.
struct Signal {
  const TokenType *type = nullptr;
  /// Stands for the signal until the network is complete.
  mlir::Value value;
  /// Holds a token that is not plain.
  std::string variable;
};

struct Step {
  const Process *process = nullptr;
  llvm::SmallVector<Signal, 2> inputs, outputs;
  /// These see the inputs as `a0`, ... and the outputs as `r0`, ...
  std::string statements;
  /// The user's function that they call. Other steps write all their outputs.
  const Callee *callee = nullptr;
  bool hasEffects = false;
  /// See Frontend::guard.
  bool isLate = false;
  /// Whether to run as early in a tick as its inputs allow.
  bool isUrgent = false;
};

class StepBuilder {
public:
  StepBuilder(Frontend &frontend, const Network &network);
  ~StepBuilder() { body.dropAllDefinedValueUses(); }

  Signal makeSignal(const TokenType *type);

  void addStep(const Step &step);
  /// `step` has one input and output, both arrays, and `statements` for one
  /// element of each.
  void addLanes(const Step &step);
  /// `step` folds or, given a `seed`, scans its one input with its callee.
  void addFold(const Step &step, const Constant *seed);
  void addConstant(const Process &process, const Constant *value,
                   const Signal &output);
  void addDelay(const Process &process, const Signal &input,
                const Constant *initial, int64_t ticks, const Signal &output);
  /// Concatenates plain inputs, or cuts one into the outputs.
  void addWiring(const Process &process, llvm::ArrayRef<Signal> inputs,
                 llvm::ArrayRef<Signal> outputs);

  /// Compiles the steps into a network with these ports.
  mlir::OwningOpRef<mlir::ModuleOp> finish(llvm::StringRef name,
                                           llvm::ArrayRef<Signal> inputs,
                                           llvm::ArrayRef<Signal> outputs);

private:
  /// Null if `step` needs none, since it has effects or calls no function.
  const Adapter *addProbe(const Step &step, bool mayPersist);
  void buildStep(const Step &step, const Adapter *probe, int64_t lanes = 0);
  void buildGuarded(const Step &step, mlir::ValueRange alsoAfter = {});
  mlir::Value buildDelay(const Process &process, mlir::Value input,
                         llvm::ArrayRef<char> token, int64_t ticks);
  mlir::Value makeValue(mlir::Type type);
  Tokens getTokens(const Signal &signal) const {
    return {signal.type->isPlain() ? signal.type : byte};
  }
  llvm::SmallVector<Tokens> getTokens(llvm::ArrayRef<Signal> signals) const;
  void define(llvm::ArrayRef<Signal> signals, mlir::ValueRange values);

  Frontend &frontend;
  const Network &network;
  const TokenType *byte = nullptr;
  mlir::OpBuilder builder;
  /// Its arguments are the signals' placeholders.
  mlir::Block body;
  llvm::DenseMap<mlir::Value, mlir::Value> definitions;
  /// What builds each op, once the probes have been analysed.
  std::vector<std::function<void()>> pending;
  std::vector<std::pair<mlir::Operation *, const Adapter *>> calls;
  llvm::DenseSet<const Callee *> remarked;
  unsigned numGuards = 0;
};

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_STEPS_H
