//===- ConstantDivisions.cpp - Divisions that Clang must not fold ---------===//

#include "ConstantDivisions.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Expr.h"

using namespace clang;

static bool foldsToPoison(const BinaryOperator &op, const ASTContext &ast) {
  if ((op.getOpcode() != BO_Div && op.getOpcode() != BO_Rem) ||
      op.isValueDependent() || !op.getType()->isIntegerType())
    return false;
  Expr::EvalResult dividend, divisor;
  if (!op.getRHS()->EvaluateAsInt(divisor, ast, Expr::SE_AllowSideEffects))
    return false;
  return divisor.Val.getInt().isZero() ||
         (divisor.Val.getInt().isAllOnes() &&
          op.getLHS()->EvaluateAsInt(dividend, ast,
                                     Expr::SE_AllowSideEffects) &&
          dividend.Val.getInt().isMinSignedValue());
}

/// `(T){value}`.
static Expr *readFromMemory(Expr *value, const ASTContext &ast) {
  QualType type = value->getType();
  auto *literal = new (ast) CompoundLiteralExpr(
      value->getBeginLoc(), ast.getTrivialTypeSourceInfo(type), type, VK_LValue,
      value, /*fileScope=*/false);
  return ImplicitCastExpr::Create(ast, type, CK_LValueToRValue, literal,
                                  /*BasePath=*/nullptr, VK_PRValue, {});
}

void forsyde::c::keepConstantDivisions(Decl *decl) {
  if (isa<NamespaceDecl, RecordDecl>(decl))
    llvm::for_each(cast<DeclContext>(decl)->decls(), keepConstantDivisions);
  auto *function = dyn_cast<FunctionDecl>(decl);
  if (!function || !function->doesThisDeclarationHaveABody())
    return;
  const ASTContext &ast = decl->getASTContext();
  SmallVector<Stmt *> worklist = {function->getBody()};
  while (!worklist.empty()) {
    Stmt *statement = worklist.pop_back_val();
    if (!statement)
      continue;
    llvm::append_range(worklist, statement->children());
    auto *op = dyn_cast<BinaryOperator>(statement);
    if (op && foldsToPoison(*op, ast))
      op->setRHS(readFromMemory(op->getRHS(), ast));
  }
}
