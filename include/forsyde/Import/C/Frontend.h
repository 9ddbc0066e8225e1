//===- Frontend.h - Compile the C of a model --------------------*- C++ -*-===//
//
// An importer hands over a model's pieces of C one by one, and learns their
// types at once. They form a single translation unit, so that headers are read
// only once, yet the names that one function's text defines stay its own.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_IMPORT_C_FRONTEND_H
#define FORSYDE_IMPORT_C_FRONTEND_H

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeTypes.h"
#include "forsyde/Import/C/SourceText.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/ADT/MapVector.h"
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace forsyde::c {

/// A C type that a signal can carry.
struct Element {
  mlir::Type type;
  /// As the user wrote it, for messages.
  std::string spelling;
  /// Set where `type` alone would suggest another C type; see PortAttr.
  mlir::StringAttr cType;
  /// The front end's own handle on the type.
  const void *clangType = nullptr;
};

/// A parameter of a function, or its return value.
struct Operand {
  const Element *element = nullptr;
  std::string name;
  bool isPointer = false;
  bool pointsToConst = false;
  /// The number of elements of a parameter such as `x[3][3]`, or else 0.
  int64_t declaredSize = 0;
  /// Whether it may get more than that, as `x[static 3]` and `x[][3]` may.
  bool isOpenEnded = true;
  /// The axes that it declares: 3 and 3, but only the second 3 of `x[][3]`.
  llvm::SmallVector<int64_t, 2> declaredShape = {};
};

struct Function {
  std::string name;
  mlir::LocationAttr loc;
  std::string source;
  llvm::SmallVector<Operand, 2> inputs;
  llvm::SmallVector<Operand, 1> outputs;
  /// Whether to give no remark if it cannot run on a GPU.
  bool isQuiet = false;

  /// Final after Frontend::finish: the `llvm.func` for `forsyde.call`, which
  /// equal functions share, and what it needs.
  std::string symbol;
  Purity purity = Purity::Portable;
};

/// The value of a C initialiser.
struct Initializer {
  /// The image in memory, without trailing zeros that nobody wrote.
  std::vector<char> bytes;
  /// The length of a list; none for the value of a single element.
  std::optional<int64_t> length;
};

/// A part of a model that has sizes or a prelude of its own.
struct Block {
  llvm::MapVector<llvm::StringRef, int64_t> sizes;
  const SourceText *prelude = nullptr;
  /// Whether the model's sizes and prelude are out of its sight.
  bool hidesModel = false;
  /// Its names for types. Each may use the sizes, and the names before it.
  llvm::MapVector<llvm::StringRef, std::string> types = {};
};

struct FrontendOptions {
  /// The file that holds the C. Quoted includes are first sought beside it.
  mlir::StringAttr file;
  std::string resourceDir;
  std::vector<std::string> includeDirs;
  std::vector<std::string> macros;
  /// If not null, gets the headers that were read.
  std::set<std::string> *filesRead = nullptr;
};

/// Every method reports its own errors, each starting with `subject`, and then
/// returns null or failure. Results live as long as the front end.
class Frontend {
public:
  static std::unique_ptr<Frontend> create(const FrontendOptions &options);
  virtual ~Frontend() = default;

  /// Defines an integer constant for all that follows.
  virtual mlir::LogicalResult addConstant(llvm::StringRef name, int64_t value,
                                          mlir::FileLineColLoc loc) = 0;
  /// Adds declarations for all that follows.
  virtual mlir::LogicalResult addPrelude(const SourceText &text) = 0;

  /// Has the texts that follow belong to `block` or, if null, to the model.
  virtual void enter(const Block *block) = 0;

  /// Takes the texts that `addFunction` will get, in order. They share what
  /// guarded headers declare, unless one of them would read a header in another
  /// way by itself. Then each reads its own, as separate C files do.
  virtual mlir::LogicalResult
  planHeaders(llvm::ArrayRef<const SourceText *> texts) = 0;

  /// Compiles a process function with its helpers, or finds the function of
  /// the prelude that `text` names. Variables that `text` defines belong to
  /// the result alone.
  virtual const Function *addFunction(const SourceText &text,
                                      unsigned numInputs, unsigned numOutputs,
                                      llvm::StringRef subject) = 0;

  virtual const Element *parseType(const SourceText &text,
                                   llvm::StringRef subject) = 0;
  /// The element that a builtin type such as `unsigned short` names.
  virtual const Element *getBuiltinType(llvm::StringRef spelling) = 0;

  /// Evaluates the value of one element or, if `isArray`, also a list. The
  /// list may have braces for the axes of `rowShape`.
  virtual const Initializer *evaluate(const SourceText &text,
                                      const Element &element, bool isArray,
                                      llvm::ArrayRef<int64_t> rowShape,
                                      llvm::StringRef subject) = 0;

  /// Returns the module of all the functions, none of which is named
  /// `reservedSymbol`, simplified unless `isPlain`. Only results may be used
  /// afterwards.
  virtual mlir::OwningOpRef<mlir::ModuleOp>
  finish(llvm::StringRef reservedSymbol, bool isPlain) = 0;
};

} // namespace forsyde::c

#endif // FORSYDE_IMPORT_C_FRONTEND_H
