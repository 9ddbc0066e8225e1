//===- Functions.h - What a model's headers define --------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_FUNCTIONS_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_FUNCTIONS_H

#include "../C/TranslationUnit.h"
#include "Frontend.h"

namespace forsyde::systemc {

/// The arguments of process constructors that `--initial` replaces.
constexpr llvm::StringLiteral kValueKeys[] = {"init_val", "init_st", "init_res",
                                              "def_val", "in_vec"};

class Declarations {
public:
  /// Reads those of `unit` that are the user's.
  explicit Declarations(c::TranslationUnit &unit);

  /// The type that `DEFINE_TYPE_NAME` has given `name`, or null.
  clang::QualType findType(llvm::StringRef name) const {
    return types.lookup(name);
  }
  /// Whether `name` is just one function, as findFunction needs it.
  bool isUnique(llvm::StringRef name, const Process &process,
                llvm::StringRef key) const;
  /// Fails unless `name` is just one function, and then lists the candidates.
  mlir::FailureOr<Callee> findFunction(llvm::StringRef name,
                                       const Process &process,
                                       llvm::StringRef key) const;
  /// The variables that are not `const`, by their symbols.
  const llvm::StringMap<const clang::VarDecl *> &getVariables() const {
    return variables;
  }
  llvm::ArrayRef<const clang::CXXRecordDecl *> getModules() const {
    return modules;
  }
  /// Null if there is no module of that name, or more than one.
  const clang::CXXRecordDecl *findModule(llvm::StringRef name) const;
  /// What a `typedef` of that name stands for, or null.
  clang::QualType findAlias(llvm::StringRef name) const {
    return aliases.lookup(name);
  }
  /// The functions and variables that have no definition, by their symbols.
  const std::map<std::string, const clang::NamedDecl *> &getMissing() const {
    return missing;
  }

private:
  void read(const clang::DeclContext *scope);
  void addIfMissing(const clang::Decl *decl);
  llvm::SmallVector<const clang::NamedDecl *> getMatches(llvm::StringRef name,
                                                         unsigned arity) const;

  c::TranslationUnit &unit;
  /// Functions, their templates, and variables that can be called.
  std::vector<const clang::NamedDecl *> functions;
  llvm::StringMap<clang::QualType> types, aliases;
  std::map<std::string, const clang::NamedDecl *> missing;
  llvm::StringMap<const clang::VarDecl *> variables;
  std::vector<const clang::CXXRecordDecl *> modules;
};

/// The entry of `bindings` whose key is the longest tail of the dotted `name`,
/// or else the longest pattern for one.
const std::string *
findBinding(const std::map<std::string, std::string> &bindings,
            llvm::StringRef name);

/// Refuses a `--bind` or an `--initial` that would have no effect.
mlir::LogicalResult checkBindings(const Network &network,
                                  const SystemCOptions &options);

/// How `--bind` names the function that is the argument `key` of `process`.
std::string getBindingName(llvm::StringRef process, llvm::StringRef key);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_FUNCTIONS_H
