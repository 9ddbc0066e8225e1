//===- TickFunction.h - One tick of a feedback, in LLVM IR ------*- C++ -*-===//

#ifndef FORSYDE_LIB_ANALYSIS_TICKFUNCTION_H
#define FORSYDE_LIB_ANALYSIS_TICKFUNCTION_H

#include "Recurrences.h"
#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"

namespace forsyde::analysis {

/// Joins all the maps of a feedback into one function of a lane's state, so
/// that it does not matter how the model has divided them. New functions can be
/// made from that one, and then imported.
class TickFunction {
public:
  /// What a map of the feedback reads from outside.
  struct Input {
    bool operator==(const Input &other) const {
      return signal == other.signal && access == other.access;
    }

    mlir::Value signal;
    plan::AccessAttr access;
    /// As a function gets it.
    mlir::Type token;
  };

  /// A number of a lane's state.
  struct Field : Recurrence {
    /// Which of the feedback's states has it, and at which byte of a piece.
    unsigned state;
    int64_t offset;
    /// Has the bits of a float too.
    llvm::IntegerType *type;
    bool isInteger;
  };

  /// Returns null unless the feedback can be analysed, and is total.
  static std::unique_ptr<TickFunction> create(plan::FeedbackOp feedback,
                                              plan::Symbols &symbols);

  /// Whether the field's next value depends on inputs that change in a block.
  bool isDriven(const Field &field) const;

  /// A function of the field's value and some `inputs`, which gives its next
  /// value. That must not depend on the other fields.
  struct Slice {
    llvm::Function *function;
    llvm::SmallVector<Input> inputs;
  };
  Slice slice(const Field &field);

  /// Adds a function that takes so many pointers, and starts `b` in it. It ends
  /// where `b` stands.
  llvm::Function *addFunction(const llvm::Twine &name, size_t numPointers,
                              llvm::IRBuilderBase &b);
  /// Puts the added functions in the module. Nothing else may follow.
  mlir::LogicalResult import();

  llvm::LLVMContext context;
  llvm::SmallVector<Field> fields;

private:
  TickFunction(plan::FeedbackOp feedback, plan::Symbols &symbols)
      : feedback(feedback), symbols(symbols) {}
  void build();

  plan::FeedbackOp feedback;
  plan::Symbols &symbols;
  std::unique_ptr<llvm::Module> code;
  llvm::SmallVector<Input> inputs;
  /// Takes the fields and then the inputs, and ends in a call of `end`.
  llvm::Function *function = nullptr, *end = nullptr;
  llvm::StringSet<> added;
};

} // namespace forsyde::analysis

#endif // FORSYDE_LIB_ANALYSIS_TICKFUNCTION_H
