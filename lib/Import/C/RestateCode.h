//===- RestateCode.h - Edits that keep a function's meaning -----*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_RESTATECODE_H
#define FORSYDE_LIB_IMPORT_C_RESTATECODE_H

#include "CodeAnalysis.h"
#include "RestateTokens.h"
#include "forsyde/Import/C/Restate.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/Expr.h"

namespace forsyde::c {

struct CodeEdits {
  TranslationUnit &unit;
  TokenEditor &tokens;
  const RestateOptions &options;
  /// Spells a type in the names that the edited text has.
  llvm::function_ref<std::string(clang::QualType)> spellAsWritten;
  /// The operations to carry out in unsigned arithmetic.
  const llvm::DenseSet<const clang::Stmt *> &overflows;
  const Decls &onDevice;
  Helpers &helpers;
  /// The macros that the edited text needs above it.
  std::set<std::string> &macros;
};

/// Edits declarations to mean, to any compiler of C, C++ or CUDA, what they
/// meant to the importer.
class CodeEditor : CodeEdits, clang::ConstDynamicRecursiveASTVisitor {
public:
  explicit CodeEditor(const CodeEdits &edits)
      : CodeEdits(edits), ast(edits.unit.getASTContext()) {}

  void edit(const clang::Decl *decl);

private:
  using Expr = clang::Expr;
  using QualType = clang::QualType;
  using Stmt = clang::Stmt;

  /// The text around and between the two operands of an operation.
  struct Form {
    std::string open, between, close;
  };

  // The walk; in RestateCode.cpp.
  bool TraverseDecl(const clang::Decl *decl) override;
  bool TraverseStmt(const Stmt *statement) override;
  bool TraverseInitListExpr(const clang::InitListExpr *list) override;
  /// What takes the value of the present expression, through parentheses.
  const Stmt *getParent() const;
  bool isDiscarded() const;
  bool isInLibraryMacro(clang::SourceLocation loc) const;
  std::string spell(QualType type) const;
  std::string getText(const Expr *expr) {
    return tokens.getText(expr->getSourceRange());
  }
  void addCast(const Expr *expr, QualType type);
  /// Adds the declaration of a new variable to `statements`. Returns its name.
  std::string hold(const llvm::Twine &type, const llvm::Twine &value,
                   std::string &statements);

  // What compilers of C differ in; in RestateCode.cpp.
  bool isFolded() const;
  bool staysUnsigned(const Stmt *statement) const;
  std::optional<Form> findHelper(clang::BinaryOperatorKind kind, QualType type,
                                 const Expr *lhs, const Expr *rhs);
  void editBinary(const clang::BinaryOperator *binary);
  void editNegation(const clang::UnaryOperator *negation);
  void editUpdate(const Expr *update, const Expr *target, const Expr *operand);
  void writeUpdate(const Expr *update, const Expr *target, const Expr *operand,
                   const Form &form);
  void writeCall(const clang::CallExpr *call, llvm::StringRef callee,
                 llvm::ArrayRef<const Expr *> arguments);
  void editArguments(const clang::CallExpr *call);
  void editBitField(const clang::ImplicitCastExpr *read);
  void editOperation(const Expr *expr);

  // The functions of <math.h> and <complex.h>; in RestateMath.cpp.
  void editLibraryName(const clang::DeclRefExpr *reference);
  void editGenericCall(const clang::CallExpr *call);
  void editClassification(const clang::CallExpr *call);
  void editMath(const Expr *expr);

  // Complex numbers; in RestateComplex.cpp.
  void definePairs();
  void writeConstant(const Expr *number, const Expr *written);
  void editNativeCast(const clang::CastExpr *cast);
  void selectPart(const Expr *number, bool isReal);
  void editComplexCast(const clang::CastExpr *cast);
  void editComplex(const Expr *expr);

  // Where C++ differs from C; in RestateForCXX.cpp.
  bool VisitTypeOfExprTypeLoc(clang::TypeOfExprTypeLoc type) override;
  void refuseForCXX(clang::SourceLocation loc, const llvm::Twine &what);
  /// The start of a call that converts a number to any enumeration.
  std::string convertToEnum();
  void editConversion(const clang::ImplicitCastExpr *cast);
  void editReference(const clang::DeclRefExpr *reference);
  void keepType(const Expr *expr);
  std::string spellInOrder(const Expr *init);
  void editList(const clang::InitListExpr *list);
  void checkLifetime(const clang::CompoundLiteralExpr *literal);
  void editForCXX(const Expr *expr);
  void editForCXX(const clang::Decl *decl);

  const clang::ASTContext &ast;
  bool isOnDevice = false;
  /// Whether the present code is computed before the program starts.
  bool isStatic = false;
  /// The present statement, after all that it lies in.
  llvm::SmallVector<const Stmt *> path;
  llvm::DenseSet<std::tuple<clang::SourceLocation, clang::SourceLocation,
                            unsigned, unsigned>>
      edited;
  /// The operands of `sizeof`, `__typeof__` and `__auto_type`.
  llvm::DenseSet<const Expr *> typed;
  /// Where the present function declares each of its tags.
  llvm::StringMap<clang::SourceLocation> localTags;
  unsigned numVariables = 0;
};

/// Whether `decls` use complex numbers, and only in ways that a struct can
/// stand for. If so, puts its name in place of each complex type.
bool replaceComplexTypes(llvm::ArrayRef<const clang::Decl *> decls,
                         TokenEditor &tokens);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_RESTATECODE_H
