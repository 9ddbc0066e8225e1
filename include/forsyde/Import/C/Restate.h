//===- Restate.h - A model's C, to stand in a generated file ----*- C++ -*-===//
//
// Each function's text was compiled in a scope of its own, by Clang, as C. To
// mean the same beside other texts and generated code, and perhaps as C++ or
// CUDA, it needs a few edits. It gets no others.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_IMPORT_C_RESTATE_H
#define FORSYDE_IMPORT_C_RESTATE_H

#include "forsyde/Dialect/ForSyDe/IR/Extent.h"
#include "forsyde/Import/C/Frontend.h"
#include "forsyde/Import/C/RestateHelpers.h"
#include "llvm/ADT/StringSet.h"

namespace forsyde::c {

/// How generated code calls a function.
struct Signature {
  struct Parameter {
    /// The type of one element, in the words of <stdint.h> where it has them.
    std::string element;
    bool isPointer = false;
    bool pointsToConst = false;
    /// The type of a pointer to anything but single elements.
    std::string cast = {};
  };

  std::string name;
  llvm::SmallVector<Parameter, 2> parameters;
  /// Empty for `void`.
  std::string result;
};

/// Stands for the size of an array or a recursion that only a run can tell.
inline constexpr uint64_t kUnknownStackBytes = uint64_t{1} << 28;

struct RestateOptions {
  std::vector<std::string> includeDirs;
  std::vector<std::string> macros;
  /// Whether the text must be valid C++, and stand in a private namespace.
  bool forCXX = false;
  /// Whether it will never be read as C.
  bool isCUDA = false;
  bool fastMath = false;
  /// The headers that the generated code may include.
  std::vector<std::string> headers;
  /// The names that the generated code declares or relies on.
  llvm::StringSet<> reserved;
};

/// The C that a module's attributes `forsyde.source` hold. Functions are known
/// by their symbols in that module.
class Restatement {
public:
  /// Returns null after an error.
  static std::unique_ptr<Restatement> read(mlir::ModuleOp module,
                                           const RestateOptions &options);
  virtual ~Restatement() = default;

  /// Null if the function was not written in C.
  virtual const Signature *getSignature(llvm::StringRef symbol) = 0;
  /// What nvcc cannot compile for a GPU in the function; empty if nothing.
  virtual std::string findDeviceObstacle(llvm::StringRef symbol) = 0;
  virtual void addCaller(llvm::StringRef symbol, bool isOnDevice) = 0;

  /// The variables through which the functions see dynamic extents. A kernel
  /// has to set them first.
  virtual llvm::SmallVector<std::pair<std::string, Extent>> getSizes() {
    return {};
  }

  struct Text {
    /// The system headers that it needs, some perhaps more than once.
    std::vector<std::string> headers;
    std::string code;
    /// Whether it marks variables with the macro FORSYDE_STATIC, since they
    /// belong to an instance, or FORSYDE_TABLE, since host and device read
    /// them.
    bool hasStatics = false, hasSharedTables = false;
    Helpers helpers = {};
    /// What the variables of the host's functions may take of the stack.
    uint64_t stackBytes = 0;
  };
  /// Comes once, after all callers are known. `observesIntegers` says whether
  /// they compute with the functions' results, rather than only copy them.
  virtual mlir::FailureOr<Text> write(bool observesIntegers) = 0;

  /// Whether the text or a header has given `name` a meaning.
  virtual bool isTaken(llvm::StringRef name) const = 0;
};

/// Rewrites the products in some C of our own, as those of a model are, so that
/// nvcc never fuses one with a sum. `prelude` declares what the text needs.
mlir::FailureOr<std::string> keepProducts(llvm::StringRef prelude,
                                          llvm::StringRef text,
                                          Helpers &helpers,
                                          mlir::MLIRContext *context);

} // namespace forsyde::c

#endif // FORSYDE_IMPORT_C_RESTATE_H
