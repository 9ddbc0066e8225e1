//===- Overflows.cpp - The signed operations that may overflow ------------===//

#include "Overflows.h"
#include "CodeAnalysis.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Expr.h"
#include "clang/Basic/Builtins.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/IR/ConstantRange.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;
using llvm::ConstantRange;

static bool isWideSigned(QualType type, const ASTContext &ast) {
  return type->isSignedIntegerType() && ast.getIntWidth(type) >= 32;
}

/// A shift to the left is a product.
static bool isRingOperation(BinaryOperatorKind kind) {
  return llvm::is_contained({BO_Add, BO_Sub, BO_Mul, BO_Shl, BO_AddAssign,
                             BO_SubAssign, BO_MulAssign, BO_ShlAssign},
                            kind);
}

namespace {
/// Bounds the integers of one function, so that the text of most indices,
/// counters and pixel arithmetic can stay as it is.
class Overflows {
public:
  explicit Overflows(const Decl *decl);
  void find(const Stmt *statement);

  llvm::DenseSet<const Stmt *> found;
  /// Whether anything but a sum or product takes an integer without bounds.
  bool isObserved = false;

private:
  /// Wide enough for the product of any two values.
  static constexpr unsigned kBits = 260;

  ConstantRange getLimits(QualType type) const {
    auto all = ConstantRange::getFull(ast.getIntWidth(type));
    return type->isSignedIntegerOrEnumerationType() ? all.signExtend(kBits)
                                                    : all.zeroExtend(kBits);
  }
  /// Its values if it were computed without overflow.
  ConstantRange getExact(const Expr *expr);
  ConstantRange getExact(BinaryOperatorKind kind, const Expr *left,
                         const Expr *right);
  ConstantRange getRange(const Expr *expr);
  void boundCounter(const ForStmt *loop);
  bool mayOverflow(const Expr *expr);
  void noteObserver(const Stmt *statement);

  const ASTContext &ast;
  llvm::DenseMap<const VarDecl *, unsigned> numWrites;
  llvm::DenseMap<const VarDecl *, ConstantRange> variables;
  llvm::DenseMap<const Expr *, ConstantRange> ranges;
  llvm::DenseSet<const Stmt *> steps;
};
} // namespace

Overflows::Overflows(const Decl *decl) : ast(decl->getASTContext()) {
  walk(getCode(decl), [&](const Stmt *statement) {
    const auto *binary = dyn_cast<BinaryOperator>(statement);
    const auto *unary = dyn_cast<UnaryOperator>(statement);
    if (binary && binary->isAssignmentOp())
      ++numWrites[getVariable(binary->getLHS())];
    else if (unary && (unary->isIncrementDecrementOp() ||
                       unary->getOpcode() == UO_AddrOf))
      ++numWrites[getVariable(unary->getSubExpr())];
  });
}

ConstantRange Overflows::getExact(const Expr *expr) {
  expr = expr->IgnoreParens();
  if (Expr::EvalResult constant;
      !isa<BinaryOperator>(expr) && expr->EvaluateAsInt(constant, ast))
    return {constant.Val.getInt().extend(kBits)};
  if (const auto *cast = dyn_cast<CastExpr>(expr))
    return getRange(cast->getSubExpr());
  if (auto known = variables.find(getVariable(expr)); known != variables.end())
    return known->second;
  if (const auto *choice = dyn_cast<ConditionalOperator>(expr))
    return getRange(choice->getTrueExpr())
        .unionWith(getRange(choice->getFalseExpr()), ConstantRange::Signed);
  if (const auto *unary = dyn_cast<UnaryOperator>(expr);
      unary && unary->getOpcode() == UO_Minus)
    return ConstantRange(llvm::APInt(kBits, 0))
        .sub(getRange(unary->getSubExpr()));
  if (const auto *call = dyn_cast<CallExpr>(expr);
      call && call->getBuiltinCallee() == Builtin::BIabs)
    return getRange(call->getArg(0)).abs();

  const auto *binary = dyn_cast<BinaryOperator>(expr);
  if (!binary)
    return ConstantRange::getFull(kBits);
  if (binary->isComparisonOp() || binary->isLogicalOp())
    return {llvm::APInt(kBits, 0), llvm::APInt(kBits, 2)};
  return getExact(binary->getOpcode(), binary->getLHS(), binary->getRHS());
}

ConstantRange Overflows::getExact(BinaryOperatorKind kind, const Expr *left,
                                  const Expr *right) {
  ConstantRange lhs = getRange(left), rhs = getRange(right);
  ConstantRange zero(llvm::APInt(kBits, 0));
  if ((kind == BO_Div || kind == BO_Rem) && rhs.contains(zero))
    return (kind == BO_Div ? lhs.sdiv(rhs) : lhs.srem(rhs))
        .unionWith(zero, ConstantRange::Signed);
  switch (kind) {
  case BO_Add:
    return lhs.add(rhs);
  case BO_Sub:
    return lhs.sub(rhs);
  case BO_Mul:
    return lhs.multiply(rhs);
  case BO_Div:
    return lhs.sdiv(rhs);
  case BO_Rem:
    return lhs.srem(rhs);
  case BO_Shl:
    return rhs.getUnsignedMax().uge(kBits / 2)
               ? ConstantRange::getFull(kBits)
               : lhs.multiply(ConstantRange(llvm::APInt(kBits, 1)).shl(rhs));
  case BO_Shr:
    return lhs.ashr(rhs);
  case BO_And:
    return lhs.binaryAnd(rhs);
  default:
    return ConstantRange::getFull(kBits);
  }
}

ConstantRange Overflows::getRange(const Expr *expr) {
  if (!expr->getType()->isIntegerType())
    return ConstantRange::getFull(kBits);
  if (auto known = ranges.find(expr); known != ranges.end())
    return known->second;
  ConstantRange exact = getExact(expr);
  ConstantRange limits = getLimits(expr->getType());
  return ranges.try_emplace(expr, limits.contains(exact) ? exact : limits)
      .first->second;
}

/// Knows `for (int i = a; i < b; i++)`, and the same downwards.
void Overflows::boundCounter(const ForStmt *loop) {
  const auto *init = dyn_cast_if_present<DeclStmt>(loop->getInit());
  const auto *test = dyn_cast_if_present<BinaryOperator>(loop->getCond());
  const auto *step = dyn_cast_if_present<UnaryOperator>(loop->getInc());
  if (!init || !test || !step || !test->isRelationalOp() ||
      !step->isIncrementDecrementOp())
    return;
  const VarDecl *counter = getVariable(step->getSubExpr());
  bool isUpward = test->getOpcode() == BO_LT || test->getOpcode() == BO_LE;
  if (!llvm::is_contained(init->decls(), counter) || !counter->hasInit() ||
      counter != getVariable(test->getLHS()) || numWrites[counter] != 1 ||
      isUpward != step->isIncrementOp())
    return;
  // The test must fail before the counter leaves its type, or its sign.
  ConstantRange start = getRange(counter->getInit());
  ConstantRange end = getRange(test->getRHS());
  if (test->getOpcode() == BO_LE || test->getOpcode() == BO_GE)
    end = end.add(llvm::APInt(kBits, isUpward ? 1 : -1, /*isSigned=*/true));
  ConstantRange values = start.unionWith(end, ConstantRange::Signed);
  if (!counter->getType()->isIntegerType() ||
      !test->getLHS()->getType()->isIntegerType() ||
      !getLimits(counter->getType()).contains(values) ||
      !getLimits(test->getLHS()->getType()).contains(values))
    return;
  steps.insert(step);
  variables.try_emplace(counter, values);
}

bool Overflows::mayOverflow(const Expr *expr) {
  if (ast.getSourceManager().isInSystemMacro(expr->getExprLoc()))
    return false;
  if (const auto *update = dyn_cast<CompoundAssignOperator>(expr))
    return isRingOperation(update->getOpcode()) &&
           isWideSigned(update->getComputationResultType(), ast) &&
           !getLimits(update->getComputationResultType())
                .contains(getExact(BinaryOperator::getOpForCompoundAssignment(
                                       update->getOpcode()),
                                   update->getLHS(), update->getRHS()));
  const auto *binary = dyn_cast<BinaryOperator>(expr);
  const auto *unary = dyn_cast<UnaryOperator>(expr);
  bool isArithmetic = (binary && isRingOperation(binary->getOpcode()) &&
                       binary->getLHS()->getType()->isIntegerType()) ||
                      (unary && (unary->getOpcode() == UO_Minus ||
                                 unary->isIncrementDecrementOp()));
  return isArithmetic && isWideSigned(expr->getType(), ast) &&
         !steps.contains(expr) &&
         !getLimits(expr->getType()).contains(getExact(expr));
}

void Overflows::noteObserver(const Stmt *statement) {
  const auto *binary = dyn_cast<BinaryOperator>(statement);
  const auto *unary = dyn_cast<UnaryOperator>(statement);
  const auto *cast = dyn_cast<CastExpr>(statement);
  const auto *call = dyn_cast<CallExpr>(statement);
  // These read their target, and may convert it, with no expression for that.
  if (const auto *update = dyn_cast<CompoundAssignOperator>(statement))
    isObserved |= (!isRingOperation(update->getOpcode()) &&
                   isWideSigned(update->getType(), ast)) ||
                  (update->getType()->isIntegerType() &&
                   !ASTContext::hasSameUnqualifiedType(
                       update->getType(), update->getComputationResultType()));
  if (isa<ParenExpr, ReturnStmt, DeclStmt, CompoundStmt, InitListExpr>(
          statement) ||
      (binary && binary->getType()->isIntegerType() &&
       (isRingOperation(binary->getOpcode()) ||
        binary->getOpcode() == BO_Assign)) ||
      (unary && unary->getOpcode() == UO_Minus) ||
      (cast && cast->getCastKind() == CK_LValueToRValue) ||
      (call && !call->getBuiltinCallee()))
    return;
  const auto *loop = dyn_cast<ForStmt>(statement);
  for (const Stmt *child : statement->children()) {
    const auto *operand = dyn_cast_if_present<Expr>(child);
    isObserved |= operand && operand->isPRValue() &&
                  (!loop || operand == loop->getCond()) &&
                  isWideSigned(operand->getType(), ast) &&
                  getRange(operand) == getLimits(operand->getType());
  }
}

void Overflows::find(const Stmt *statement) {
  if (!statement)
    return;
  if (const auto *loop = dyn_cast<ForStmt>(statement))
    boundCounter(loop);
  if (const auto *locals = dyn_cast<DeclStmt>(statement))
    for (const Decl *decl : locals->decls())
      if (const auto *local = dyn_cast<VarDecl>(decl);
          local && local->hasInit() && numWrites[local] == 0)
        variables.try_emplace(local, getRange(local->getInit()));
  const auto *expr = dyn_cast<Expr>(statement);
  if (expr && mayOverflow(expr))
    found.insert(expr);
  noteObserver(statement);
  for (const Stmt *child : statement->children())
    find(child);
}

llvm::DenseSet<const Stmt *> c::findOverflows(ArrayRef<const Decl *> decls,
                                              bool isObserved) {
  llvm::DenseSet<const Stmt *> all;
  for (const Decl *decl : decls) {
    if (!isa<FunctionDecl>(decl))
      continue;
    Overflows overflows(decl);
    overflows.find(getCode(decl));
    all.insert_range(overflows.found);
    isObserved |= overflows.isObserved;
  }
  if (!isObserved)
    all.clear();
  return all;
}
