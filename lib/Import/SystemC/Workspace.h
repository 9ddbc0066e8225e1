//===- Workspace.h - The C++ of a model, as it grows ------------*- C++ -*-===//
//
// What the user or the XML wrote is compiled at file scope, under a name that
// starts with `forsyde_`. All else is compiled inside `forsyde_support`.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_WORKSPACE_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_WORKSPACE_H

#include "Functions.h"
#include "UserHeaders.h"
#include "clang/AST/TypeOrdering.h"
#include "llvm/IR/LLVMContext.h"

namespace forsyde::systemc {

/// The translation unit, with the user's headers and the types of tokens.
class Workspace {
public:
  Workspace(const Network &network, const SystemCOptions &options)
      : network(network), options(options) {}

  /// Parses the headers.
  mlir::LogicalResult start();

protected:
  enum class Scope : uint8_t { Generated, File, FileWithMacros };
  struct Place {
    mlir::LocationAttr loc;
    /// Starts each message.
    std::string subject;
    Scope scope;
  };

  /// Returns the last declaration. Does nothing once there has been an error.
  clang::Decl *parse(const llvm::Twine &code, const Place &place,
                     bool isKept = true);
  /// Adds Headers/ending.hpp, after the `tables` that it reads.
  void addEnding(llvm::StringRef tables);
  const TokenType *addType(const llvm::Twine &text, const Place &place);
  const TokenType *addType(const Port &port);
  /// What the argument `key` may mean, the likeliest first.
  llvm::SmallVector<llvm::StringRef, 2> getNames(const Process &process,
                                                 llvm::StringRef key) const;
  /// All that has been parsed and kept, as one file.
  std::string getSource() const {
    return prologue + headers.flatten() + source;
  }
  /// Refuses each of the `used` variables that may get its value from code that
  /// does not run here.
  mlir::LogicalResult
  checkVariables(llvm::ArrayRef<const clang::VarDecl *> used);
  std::string makeName(llvm::StringRef kind) {
    return ("forsyde_" + kind + llvm::Twine(numNames++)).str();
  }

  const Network &network;
  const SystemCOptions &options;
  llvm::LLVMContext llvmContext;
  UserHeaders headers;
  std::unique_ptr<c::TranslationUnit> unit;
  std::optional<Declarations> declarations;
  bool hasFailed = false;

private:
  std::vector<std::string>
  findHeaders(llvm::ArrayRef<std::string> folders) const;
  const TokenType *addType(const Port &port, llvm::StringRef name,
                           const Place &place);

  /// The text before the user's headers, and after them.
  std::string prologue, source;
  unsigned numNames = 0;
  /// These make the user's macros visible, and hide them again.
  std::string showMacros, hideMacros;
  std::deque<TokenType> types;
  llvm::StringMap<const TokenType *> typeOfText;
  llvm::DenseMap<clang::QualType, const TokenType *> typeOfCanonical;
};

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_WORKSPACE_H
