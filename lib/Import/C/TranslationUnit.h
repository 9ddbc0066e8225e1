//===- TranslationUnit.h - Clang, fed piece by piece ------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_TRANSLATIONUNIT_H
#define FORSYDE_LIB_IMPORT_C_TRANSLATIONUNIT_H

#include "forsyde/Import/C/Frontend.h"
#include "clang/AST/Type.h"
#include "clang/Basic/FileEntry.h"
#include "clang/Basic/SourceLocation.h"

namespace clang {
class Preprocessor;
class Sema;
} // namespace clang

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace forsyde::c {

/// A piece of C: the user's `text` between generated `prefix` and `suffix`.
struct Snippet {
  const SourceText &text;
  /// Starts each message about the piece, unless it is empty.
  llvm::StringRef subject;
  std::string prefix = {};
  std::string suffix = {};
};

/// The header that `file` is a reading of, unless it is a snippet.
clang::OptionalFileEntryRef getHeader(const clang::SourceManager &sources,
                                      clang::FileID file);

/// Makes a unit one of C++.
struct CXXOptions {
  /// Where `headers` seem to lie.
  static constexpr llvm::StringLiteral kFolder = "/<forsyde>";

  /// The name and the text of each header of the compiler's own.
  std::vector<std::pair<llvm::StringRef, llvm::StringRef>> headers;
  /// Says whether to leave out the body of a function, which starts there.
  std::function<bool(clang::Decl *, clang::SourceLocation)> skipsBody;
};

/// A C translation unit that grows while its AST is being read. Clang's
/// diagnostics come out as MLIR's, located in the model file.
class TranslationUnit {
public:
  using Decls = llvm::SmallVector<clang::Decl *>;

  /// Once this macro is defined, the user's guarded headers end with the scope
  /// that includes them, as other headers always do. It is a macro so that it
  /// travels with a saved model's prelude.
  static constexpr llvm::StringLiteral kSeparateHeaders =
      "FORSYDE_SEPARATE_HEADERS";

  /// A snippet that starts by defining this macro has the user's headers end
  /// with its scope. The value is a JSON string with the folder in
  /// which it seeks them first, relative to the model's or to an include path.
  static constexpr llvm::StringLiteral kOwnHeaders =
      "#define FORSYDE_OWN_HEADERS ";
  /// With this line too, it also reads those that the prelude has read.
  static constexpr llvm::StringLiteral kHidesModel =
      "\n#define FORSYDE_HIDES_MODEL\n";

  static std::unique_ptr<TranslationUnit>
  create(const FrontendOptions &options, llvm::LLVMContext &context,
         const CXXOptions *cxx = nullptr);
  virtual ~TranslationUnit() = default;

  virtual clang::ASTContext &getASTContext() = 0;
  virtual clang::Preprocessor &getPreprocessor() = 0;
  virtual clang::Sema &getSema() = 0;

  /// Returns the top-level declarations, for which no code is generated yet.
  virtual mlir::FailureOr<Decls> parse(const Snippet &snippet) = 0;
  virtual void generateCode(llvm::ArrayRef<clang::Decl *> decls) = 0;

  /// Like `parse`, but the macros and pragmas of the snippet end with it, and
  /// its declarations end at the next `closeScope`.
  virtual mlir::FailureOr<Decls> parseInScope(const Snippet &snippet) = 0;
  /// Whether `decl` is written in the last scope's snippet, or in a header that
  /// ends with it.
  virtual bool isInSnippet(const clang::Decl *decl) = 0;
  /// Frees the names of the open scope. Its definitions get unique symbols, so
  /// code for them must be generated afterwards.
  virtual void closeScope() = 0;

  /// What `name` means here, if anything.
  virtual clang::NamedDecl *lookup(llvm::StringRef name) = 0;
  /// Whether `text` is a list in braces or a string, or a macro for one.
  virtual bool isList(llvm::StringRef text) = 0;
  /// A name for `type` that works in any scope.
  virtual llvm::StringRef getTypeName(clang::QualType type) = 0;

  virtual mlir::Location locate(clang::SourceLocation loc) = 0;
  /// Locates a position of the generated code's line table.
  virtual mlir::Location locate(llvm::StringRef file, unsigned line,
                                unsigned column) = 0;

  /// Ends a unit of C; one of C++ may grow and give all its code again. What
  /// `prune` erases need not be defined. Returns null after an error.
  virtual std::unique_ptr<llvm::Module>
  takeModule(llvm::function_ref<void(llvm::Module &)> prune = nullptr) = 0;
};

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_TRANSLATIONUNIT_H
