//===- FunctionPrinter.h - Kernels and MLIR functions as C ------*- C++ -*-===//
//
// EmitC gives every value a numbered variable and knows no untyped pointers.
// This printer is for readers: it folds values into expressions, names the rest
// after the model, and gives addresses the types of their buffers.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_TARGET_SOURCE_FUNCTIONPRINTER_H
#define FORSYDE_LIB_TARGET_SOURCE_FUNCTIONPRINTER_H

#include "../Stub/Interface.h"
#include "Expression.h"
#include "forsyde/Import/C/Restate.h"

namespace forsyde::source {

struct Element {
  std::string type = "unsigned char";
  int64_t bytes = 1;
};

/// `base + offset + constant`, counted in elements.
struct Address {
  Expression getPointer() const;
  /// The element itself.
  Expression getObject() const;

  std::string base;
  Element element = {};
  bool isConst = false;
  /// Whether `base` is a variable of one element, and no pointer.
  bool isVariable = false;
  std::optional<Expression> offset = {};
  int64_t constant = 0;
};

/// A function that printed code may call.
struct Callee {
  c::Signature signature;
  /// For a function that is called with a pointer to each token: the tokens'
  /// elements, and which token each parameter and then the result stands for.
  llvm::SmallVector<mlir::Type, 4> elements = {};
  llvm::SmallVector<unsigned, 4> order = {};
};

/// What all functions of a file share.
struct FileScope {
  /// A new identifier like `text` that means nothing else at file scope.
  std::string claim(const llvm::Twine &text, stub::Identifiers &among) const;
  /// Likewise for something at file scope itself.
  std::string claimGlobal(const llvm::Twine &text) {
    return names.insert(claim(text, identifiers)).first->getKey().str();
  }

  std::unique_ptr<c::Restatement> userCode;
  stub::Identifiers identifiers;
  llvm::StringSet<> names;
  llvm::StringMap<Callee> callees;
  llvm::StringMap<Address> globals;
  c::Helpers helpers;
  bool fastMath = false;
};

class FunctionPrinter {
public:
  /// `lanes` is 0 unless the function is a kernel, and -1 if they are dynamic.
  FunctionPrinter(FileScope &file, mlir::Region &body, int64_t lanes,
                  bool isOnDevice)
      : file(file), body(body), lanes(lanes), isKernel(lanes != 0),
        isOnDevice(isOnDevice) {}

  /// Names the next argument. Returns its declaration.
  std::string addParameter(mlir::Value argument, const llvm::Twine &name,
                           const Element &element = {}, bool isConst = false);
  /// Likewise for a pointer that receives one of several results.
  std::string addResultParameter(mlir::Type type);
  /// The statements of the function.
  mlir::FailureOr<std::string> print();

private:
  using Value = mlir::Value;

  // Values; in FunctionPrinter.cpp.
  std::string makeName(const llvm::Twine &text) {
    return file.claim(text, identifiers);
  }
  Expression get(Value value);
  void define(Value value, const Expression &expression, bool mayFold = true);
  std::string declare(Value value, const llvm::Twine &fallback);
  void assign(mlir::ValueRange variables, mlir::ValueRange values);
  void line(const llvm::Twine &text);
  void open(const llvm::Twine &head);
  void close(llvm::StringRef tail = "}");

  // Control flow and calls; in FunctionPrinter.cpp.
  void printOps(mlir::Block &block);
  void printRegion(mlir::Region &region, mlir::ValueRange results);
  void printJump(mlir::Operation *branch, unsigned successor);
  bool printControlFlow(mlir::Operation *op);
  bool printBranch(mlir::Operation *op);
  void printTokenCall(const Callee &callee, mlir::ValueRange tokens);
  bool printCall(mlir::Operation *op);
  bool printIntrinsic(mlir::Operation *op);
  bool printScalarOp(mlir::Operation *op);

  // Memory; in Memory.cpp.
  bool printMemoryOp(mlir::Operation *op);
  bool printMemRefOp(mlir::Operation *op);
  Address use(Value pointer);
  Expression getPointer(Value pointer, llvm::StringRef type, bool isConst);
  Expression getObject(Value pointer, llvm::StringRef type, bool isWritten);
  std::pair<Element, std::string> describeLocal(Value local);
  void declareLocal(Value local, const Element &element,
                    const llvm::Twine &name, int64_t count, int64_t alignment);
  void advance(Address &address, Value index, int64_t stride);
  bool printOffset(mlir::Operation *op);
  void printCopy(Value target, Value source, Value bytes, int64_t alignment);
  void printAtomic(mlir::Operation *op);

  FileScope &file;
  mlir::Region &body;
  int64_t lanes;
  bool isKernel, isOnDevice;
  bool hasFailed = false;
  stub::Identifiers identifiers;
  llvm::DenseMap<Value, Expression> expressions;
  llvm::DenseMap<Value, Address> addresses;
  llvm::DenseMap<mlir::Block *, std::string> labels;
  /// Where the present region's `scf.yield` leaves its values and then goes.
  llvm::SmallVector<Value> yielded;
  std::string exitLabel;
  llvm::SmallVector<std::string> resultParameters;
  /// The variables that nothing has read yet, with the line that declares each.
  llvm::StringMap<size_t> unread;
  /// The line that declares a kernel's variables of each type.
  llvm::StringMap<size_t> declarations;
  std::vector<std::string> lines;
  unsigned depth = 1;
};

/// Breaks a long line of code after commas and operators.
std::string wrapLine(llvm::StringRef line);

} // namespace forsyde::source

#endif // FORSYDE_LIB_TARGET_SOURCE_FUNCTIONPRINTER_H
