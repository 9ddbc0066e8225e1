//===- Workspace.h - The C++ of a model, as it grows ------------*- C++ -*-===//
//
// What the user or the XML wrote is compiled at file scope, under a name that
// starts with `forsyde_`. All else is compiled inside `forsyde_support`.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_WORKSPACE_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_WORKSPACE_H

#include "Report.h"
#include "Sites.h"
#include "clang/AST/TypeOrdering.h"
#include "llvm/IR/LLVMContext.h"

namespace forsyde::systemc {

/// The translation unit, with the user's headers and the types of tokens.
class Workspace {
public:
  Workspace(const Network &network, const SystemCOptions &options,
            Lessons &lessons)
      : network(network), options(options), lessons(lessons) {}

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
  std::string getSource() const;
  /// The code so far, with that of the helpers, after closeModule. `inspect`
  /// sees it before.
  std::unique_ptr<llvm::Module>
  takeCode(llvm::ArrayRef<std::string> roots,
           llvm::function_ref<void(llvm::Module &)> inspect = nullptr);
  /// Refuses `code` that needs a function which Clang has refused.
  mlir::LogicalResult checkLosses(llvm::Module &code);
  bool isUserFile(llvm::StringRef name) const;
  /// Null unless it is the user's and not `const`.
  const clang::VarDecl *findVariable(llvm::StringRef symbol) const;
  /// Where code that does not run here may change `variable`.
  std::optional<mlir::Location> findEarlyWrite(const clang::VarDecl &variable);
  /// Refuses each of the `used` variables that may get its value from code that
  /// does not run here.
  mlir::LogicalResult
  checkVariables(llvm::ArrayRef<const clang::VarDecl *> used);
  std::string makeName(llvm::StringRef kind) {
    return ("forsyde_" + kind + llvm::Twine(numNames++)).str();
  }
  /// For the variable that holds a process's function. Remarks may show it, and
  /// emitted source takes it for one of the user's.
  std::string makeStateName(llvm::StringRef process);

  const Network &network;
  const SystemCOptions &options;
  Lessons &lessons;
  llvm::LLVMContext llvmContext;
  std::unique_ptr<Unit> unit;
  /// Those of the main unit.
  std::vector<Body> bodies;
  std::optional<Sites> sites;
  /// By process; see checkInstances.
  std::vector<bool> hasOwnArguments;
  bool hasFailed = false;

private:
  std::vector<std::string> chooseFiles(const Files &files) const;
  mlir::Location locate(clang::SourceLocation loc, const clang::Decl &near);
  /// Also those of the helpers, and the code that was left out.
  llvm::ArrayRef<Body> getAllBodies();
  const TokenType *addType(const Port &port, llvm::StringRef name,
                           const Place &place);

  std::optional<Build> build;
  std::optional<Helpers> helpers;
  std::vector<Body> allBodies;
  /// The place of each body in `allBodies` that is a loss.
  llvm::DenseMap<size_t, mlir::LocationAttr> lostPlaces;
  /// The text after the user's headers.
  std::string source;
  unsigned numNames = 0;
  /// These make the user's macros visible, and hide them again.
  std::string showMacros, hideMacros;
  std::deque<TokenType> types;
  llvm::StringMap<const TokenType *> typeOfText;
  llvm::DenseMap<clang::QualType, const TokenType *> typeOfCanonical;
};

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_WORKSPACE_H
