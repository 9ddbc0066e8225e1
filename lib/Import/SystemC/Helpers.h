//===- Helpers.h - The source files beside a model's headers ----*- C++ -*-===//
//
// They are treated as the members of a library: each is a translation unit of
// its own, and is linked only if it defines something that is missing.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_HELPERS_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_HELPERS_H

#include "Files.h"
#include "Unit.h"
#include "llvm/IR/Module.h"

namespace forsyde::systemc {

/// The repairs of each unit, by its number. The main unit is the first.
using RepairLog = std::deque<Repairs>;

struct Helper {
  std::string path;
  /// Both are null if it cannot be compiled.
  std::unique_ptr<Unit> unit;
  std::unique_ptr<llvm::Module> code;
  std::vector<mlir::Diagnostic> errors;
  std::vector<Body> bodies;
  /// Those that are not `const`, by their symbols in `code`.
  llvm::StringMap<const clang::VarDecl *> variables;
};

class Helpers {
public:
  /// `files` are those of the model's folders.
  Helpers(const Build &build, const Unit &main, Files files, RepairLog &log);

  /// Links those that define what `roots` or the constructors of variables
  /// need, or one of the functions `called`.
  mlir::LogicalResult link(llvm::Module &code,
                           llvm::ArrayRef<std::string> roots,
                           const llvm::StringSet<> &called);
  /// All that have been linked into any module.
  llvm::ArrayRef<const Helper *> getLinked() const {
    return linked.getArrayRef();
  }

private:
  Helper &getHelper(const File &file);
  Helper compile(const File &file, Unit::Role role);
  /// The only one that defines `symbol`, which `decl` declares, or else null.
  mlir::FailureOr<const Helper *> findDefinition(llvm::StringRef symbol,
                                                 const clang::NamedDecl &decl,
                                                 const Unit &unit);
  /// Whether a unit in use declares a function `name` that is not of C.
  bool isOfCXX(llvm::StringRef name) const;

  const Build &build;
  const Unit &main;
  Files files;
  RepairLog &log;
  std::map<std::string, Helper> helpers;
  llvm::SetVector<const Helper *> linked;
};

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_HELPERS_H
