//===- Arguments.h - The functions and values of processes ------*- C++ -*-===//
//
// Each comes from the first of these that gives it: the options, the module's
// constructor, and the XML. A value that the XML holds exactly is taken from
// there, since that needs no code to run.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_ARGUMENTS_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_ARGUMENTS_H

#include "Evaluate.h"
#include "Slices.h"
#include "Values.h"
#include "Workspace.h"

namespace forsyde::systemc {

/// See Frontend for the methods of the same names.
class Arguments : public Workspace {
public:
  using Workspace::Workspace;

protected:
  const Callee *findCallee(const Process &process, llvm::StringRef key);
  const Constant *findConstant(const Process &process, llvm::StringRef key,
                               const TokenType *type, bool isList);
  const Constant *findDefault(const TokenType *type, const Process &process);

  /// Runs the code of those that need it. Fails if any value is not exact.
  mlir::LogicalResult compute();
  /// The other plain values, which are left to Clang and LLVM.
  std::vector<std::string> getConstantSymbols() const;
  mlir::LogicalResult readConstants(llvm::Module &code);

private:
  struct ConstantEntry : Constant {
    const TokenType *type = nullptr;
    const Process *process = nullptr;
    /// Of one that `readConstants` reads.
    std::string symbol;
  };
  struct Task : Computation {
    const Process *process = nullptr;
    /// The key in Lessons::unusable. Empty for a value that the user gives.
    std::string origin;
    /// The array that is to hold the bytes, and the constant that they are.
    std::string array;
    ConstantEntry *constant = nullptr;
  };

  const std::string *findFunctionBinding(const Process &process,
                                         llvm::StringRef key);
  const Callee *findNamed(llvm::ArrayRef<llvm::StringRef> names,
                          const Process &process, llvm::StringRef key);
  /// These return null if the constructor's argument cannot be used.
  const Callee *takeCallee(const Origin &origin, const Process &process,
                           llvm::StringRef key);
  const Constant *takeConstant(const Origin &origin, const Process &process,
                               const Argument &argument, const TokenType *type,
                               std::optional<int64_t> count);
  std::optional<Slice> getSlice(const Origin &origin, llvm::StringRef type);
  /// Returns the last declaration. If Clang refuses the code, the import has to
  /// start again.
  clang::Decl *parseSlice(const Origin &origin, const llvm::Twine &code,
                          Scope scope, bool isKept);
  std::string getKey(const Origin &origin) const;
  void explainUnusable(mlir::InFlightDiagnostic &error, const Origin &origin);

  /// Returns an expression for `size` bytes, once `compute` has written them.
  std::string addBytes(Task &task, int64_t size, llvm::StringRef type);
  /// The code of a task for a plain or other `value`, or for a list of `count`.
  /// It accepts only a value that prints as `text`, if that is given.
  std::string addTask(ConstantEntry &constant, llvm::StringRef value,
                      bool isList, std::optional<llvm::StringRef> text);
  ConstantEntry &addEntry(const TokenType *type, const Process &process,
                          int64_t count);
  const Constant *addConstant(const Value &value, const TokenType *type,
                              bool isList, const Process &process, Scope scope);
  const llvm::StringSet<> &getRoundedLiterals();

  llvm::StringMap<Callee> callees;
  std::deque<ConstantEntry> constants;
  std::deque<Task> tasks;
  /// What serves all the processes of one call, by getKey.
  llvm::StringMap<const Callee *> sharedCallees;
  llvm::StringMap<const Constant *> sharedConstants;
  llvm::DenseMap<const TokenType *, const Constant *> defaults;
  std::optional<llvm::StringSet<>> roundedLiterals;
  /// The import goes on, so that the user hears of them all together.
  bool hasInexactValues = false;
};

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_ARGUMENTS_H
