//===- Divisions.cpp - Divisions in emitted C++ ---------------------------===//
//
// Only the operator is replaced, by a chain of the same precedence that works
// for any types. So the edit also holds in a template and in a macro.
//
//===----------------------------------------------------------------------===//

#include "Divisions.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

namespace {
class Guard final : public DynamicRecursiveASTVisitor {
public:
  Guard(const ASTContext &ast, UserHeaders &headers)
      : ast(ast), sources(ast.getSourceManager()), headers(headers) {}

  bool TraverseDecl(Decl *decl) override {
    return !decl ||
           sources.isInSystemHeader(
               sources.getExpansionLoc(decl->getLocation())) ||
           DynamicRecursiveASTVisitor::TraverseDecl(decl);
  }
  /// The compiler itself computes what stands in a type.
  bool TraverseTypeLoc(TypeLoc, bool) override { return true; }

  bool VisitBinaryOperator(BinaryOperator *op) override {
    guard(op->getOpcodeStr(), op->getOperatorLoc(), op->getLHS(), op->getRHS());
    return true;
  }
  /// In a template, this is any operator of which some overload is in sight.
  bool VisitCXXOperatorCallExpr(CXXOperatorCallExpr *op) override {
    if (op->isTypeDependent() && op->getNumArgs() == 2)
      guard(getOperatorSpelling(op->getOperator()), op->getOperatorLoc(),
            op->getArg(0), op->getArg(1));
    return true;
  }

private:
  void guard(StringRef symbol, SourceLocation loc, const Expr *dividend,
             const Expr *divisor);

  const ASTContext &ast;
  const SourceManager &sources;
  UserHeaders &headers;
};
} // namespace

static bool mayBeInteger(const Expr *value) {
  return value->isTypeDependent() ||
         value->getType()->isIntegralOrUnscopedEnumerationType();
}

void Guard::guard(StringRef symbol, SourceLocation loc, const Expr *dividend,
                  const Expr *divisor) {
  if (!llvm::is_contained({"/", "%", "/=", "%="}, symbol) ||
      !mayBeInteger(dividend) || !mayBeInteger(divisor))
    return;
  Expr::EvalResult known;
  if (!divisor->isValueDependent() && divisor->EvaluateAsInt(known, ast) &&
      !known.Val.getInt().isZero() && !known.Val.getInt().isAllOnes())
    return;
  // A function would not promote a bit-field as the operator does.
  std::string type;
  if (!dividend->isTypeDependent() && !divisor->isTypeDependent() &&
      (dividend->IgnoreParenImpCasts()->refersToBitField() ||
       divisor->IgnoreParenImpCasts()->refersToBitField()))
    type = divisor->getType().getCanonicalType().getAsString();
  std::string mark = "forsyde_support::Safely<" + type + ">()";
  headers.replace(sources.getSpellingLoc(loc), symbol.size(),
                  symbol.size() == 1 ? "% " + mark + " " + symbol.str()
                                     : symbol.str() + " " + mark + " =");
}

void systemc::guardDivisions(Decl *decl, UserHeaders &headers) {
  Guard(decl->getASTContext(), headers).TraverseDecl(decl);
}
