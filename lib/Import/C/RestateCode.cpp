//===- RestateCode.cpp - Operations that compilers differ in --------------===//
//
// A model defines what C leaves to the compiler, or undefined: overflow,
// division by zero, fused products and the order of calls. No flag or pragma
// says that to every compiler, so the operations themselves are rewritten.
//
//===----------------------------------------------------------------------===//

#include "RestateCode.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;
using llvm::formatv;

//===----------------------------------------------------------------------===//
// The walk
//===----------------------------------------------------------------------===//

void CodeEditor::edit(const Decl *decl) {
  isOnDevice = onDevice.contains(decl);
  isStatic = !isa<FunctionDecl>(decl);
  localTags.clear();
  TraverseDecl(decl);
}

bool CodeEditor::TraverseDecl(const Decl *decl) {
  if (!decl || decl->isImplicit())
    return true;
  const auto *variable = dyn_cast<VarDecl>(decl);
  llvm::SaveAndRestore keep(
      isStatic, isStatic || (variable && variable->hasGlobalStorage()));
  if (options.forCXX)
    editForCXX(decl);
  return ConstDynamicRecursiveASTVisitor::TraverseDecl(decl);
}

bool CodeEditor::TraverseStmt(const Stmt *statement) {
  if (!statement)
    return true;
  if (const auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(statement);
      size && !size->isArgumentType() && !isInLibraryMacro(size->getExprLoc()))
    typed.insert(size->getArgumentExpr()->IgnoreParens());
  path.push_back(statement);
  ConstDynamicRecursiveASTVisitor::TraverseStmt(statement);
  // A macro of the library may repeat its argument, and a range its value.
  const auto *expr = dyn_cast<Expr>(statement);
  const auto *conversion = dyn_cast<CastExpr>(statement);
  if (expr && expr->getSourceRange().isValid() &&
      edited
          .insert({tokens.getOriginal(expr->getBeginLoc()),
                   tokens.getOriginal(expr->getEndLoc()), expr->getStmtClass(),
                   conversion ? conversion->getCastKind() : 0})
          .second) {
    editOperation(expr);
    editMath(expr);
    editComplex(expr);
    if (options.forCXX)
      editForCXX(expr);
  }
  path.pop_back();
  return true;
}

/// Only the list's semantic form has all the conversions.
bool CodeEditor::TraverseInitListExpr(const InitListExpr *list) {
  if (!list->isSemanticForm())
    list = list->getSemanticForm();
  for (const Expr *init : list->inits())
    TraverseStmt(init);
  return true;
}

const Stmt *CodeEditor::getParent() const {
  for (const Stmt *parent : llvm::drop_begin(llvm::reverse(path)))
    if (!isa<ParenExpr>(parent))
      return parent;
  return nullptr;
}

/// Whether the present expression plainly stands for its effect alone.
bool CodeEditor::isDiscarded() const {
  for (size_t depth = path.size() - 1; depth != 0; --depth) {
    const Stmt *child = path[depth], *parent = path[depth - 1];
    const auto *binary = dyn_cast<BinaryOperator>(parent);
    if (isa<ParenExpr>(parent) || (binary && binary->isCommaOp()))
      continue;
    if (const auto *loop = dyn_cast<ForStmt>(parent))
      return child != loop->getCond();
    if (const auto *loop = dyn_cast<WhileStmt>(parent))
      return child != loop->getCond();
    if (const auto *loop = dyn_cast<DoStmt>(parent))
      return child != loop->getCond();
    if (const auto *branch = dyn_cast<IfStmt>(parent))
      return child != branch->getCond();
    return isa<SwitchCase>(parent) ||
           (isa<CompoundStmt>(parent) &&
            !(depth > 1 && isa<StmtExpr>(path[depth - 2])));
  }
  return false;
}

bool CodeEditor::isInLibraryMacro(SourceLocation loc) const {
  return ast.getSourceManager().isInSystemMacro(loc);
}

std::string CodeEditor::spell(QualType type) const {
  type = type.getUnqualifiedType();
  std::string text =
      spellAsWritten(type->isBuiltinType() || type->isAnyComplexType()
                         ? type.getCanonicalType()
                         : type);
  // A variable's name would have to stand inside such a type.
  return StringRef(text).contains('(') ? "__typeof__(" + text + ")" : text;
}

void CodeEditor::addCast(const Expr *expr, QualType type) {
  bool isLoose =
      isa<BinaryOperator, AbstractConditionalOperator>(expr->IgnoreImpCasts());
  tokens.wrap(expr->getSourceRange(),
              "(" + spell(type) + ")" + (isLoose ? "(" : ""),
              isLoose ? ")" : "");
}

std::string CodeEditor::hold(const Twine &type, const Twine &value,
                             std::string &statements) {
  std::string name = formatv("forsyde_{0}", ++numVariables);
  statements += (type + " " + name + " = " + value + "; ").str();
  return name;
}

//===----------------------------------------------------------------------===//
// Operations
//===----------------------------------------------------------------------===//

/// Whether the present expression is part of a constant, which may hold no
/// call.
bool CodeEditor::isFolded() const {
  return isStatic || llvm::any_of(path, [&](const Stmt *statement) {
           const auto *expr = dyn_cast<Expr>(statement);
           // The library's macros also copy an argument into `sizeof`.
           return expr && !isInLibraryMacro(expr->getExprLoc()) &&
                  expr->isPRValue() && expr->getType()->isArithmeticType() &&
                  expr->isEvaluatable(ast);
         });
}

/// Whether `statement` is an operation that is carried out without a sign, and
/// takes and gives such values. Only the outermost of these is converted back.
bool CodeEditor::staysUnsigned(const Stmt *statement) const {
  if (!overflows.contains(statement))
    return false;
  const auto *binary = dyn_cast<BinaryOperator>(statement);
  return binary ? !binary->isAssignmentOp()
                : !cast<UnaryOperator>(statement)->isIncrementDecrementOp();
}

/// The call that stands for an operation in `type`, unless C's operator will
/// do.
std::optional<CodeEditor::Form> CodeEditor::findHelper(BinaryOperatorKind kind,
                                                       QualType type,
                                                       const Expr *lhs,
                                                       const Expr *rhs) {
  // The struct has operators, but `x *= y` may have to widen `x` first.
  if (helpers.hasComplexStructs && type->isComplexType()) {
    if (!lhs->isLValue() ||
        ASTContext::hasSameUnqualifiedType(lhs->getType(), type))
      return std::nullopt;
    return Form{"(" + spell(type) + ")",
                " " + BinaryOperator::getOpcodeStr(kind).str() + " (", ")"};
  }
  if (!BinaryOperator::isMultiplicativeOp(kind) || isStatic)
    return std::nullopt;
  char symbol = BinaryOperator::getOpcodeStr(kind).front();
  auto call = [](const std::string &name) {
    return Form{name + "(", ",", ")"};
  };

  if (const auto *complex = type->getAs<ComplexType>()) {
    // A real factor or divisor only scales each part.
    if (!type->isComplexType() || !rhs->getType()->isComplexType() ||
        (kind == BO_Mul && !lhs->getType()->isComplexType()))
      return std::nullopt;
    return call(helpers.addComplex(symbol, spell(complex->getElementType())));
  }

  if (type->isRealFloatingType()) {
    std::string name = spell(type);
    if (!isOnDevice || options.fastMath ||
        (name != "float" && name != "double") || isFolded())
      return std::nullopt;
    llvm::APFloat divisor(0.0);
    if (kind == BO_Mul || !rhs->EvaluateAsFloat(divisor, ast))
      return call(helpers.addReal(symbol, name));
    // nvcc turns a division by a power of two into a product.
    if (!divisor.getExactInverse(nullptr))
      return std::nullopt;
    return Form{helpers.addReal('*', name) + "(", ", (" + name + ")1 / (",
                "))"};
  }

  if (kind == BO_Mul || !type->hasIntegerRepresentation())
    return std::nullopt;
  if (Expr::EvalResult divisor;
      rhs->IgnoreParenImpCasts()->getType()->isIntegerType() &&
      (type->isVectorType() ? rhs->IgnoreParenImpCasts() : rhs)
          ->EvaluateAsInt(divisor, ast) &&
      divisor.Val.getInt() != 0 && divisor.Val.getInt() != -1)
    return std::nullopt;
  if (isFolded())
    return std::nullopt;
  if (type->isVectorType()) {
    tokens.refuse(rhs->getExprLoc(), "an element of this divisor may be zero; "
                                     "divide the elements one by one");
    return std::nullopt;
  }
  return call(helpers.addInteger(
      symbol, spell(type), spell(ast.getCorrespondingUnsignedType(type))));
}

/// `a * b + c` becomes `(int)((unsigned int)a * b + c)`, `a / b` a call, and
/// `next(&s) - next(&s)` gets a variable for the first result.
void CodeEditor::editBinary(const BinaryOperator *binary) {
  const Expr *lhs = binary->getLHS(), *rhs = binary->getRHS();
  QualType type = binary->getType();
  bool wraps = overflows.contains(binary);
  std::optional<Form> form;
  if (!wraps)
    form = findHelper(binary->getOpcode(), type, lhs, rhs);

  if (!binary->isLogicalOp() && !binary->isCommaOp() &&
      dependOnOrder(lhs, rhs)) {
    std::string statements;
    std::string first = hold(
        spell(wraps ? ast.getCorrespondingUnsignedType(type) : lhs->getType()),
        getText(lhs), statements);
    Form used = form.value_or(Form{"", " " + binary->getOpcodeStr().str(), ""});
    tokens.replace(binary->getSourceRange(),
                   formatv("({{ {0}{1}{2}{3} {4}{5}; })", statements, used.open,
                           first, used.between, getText(rhs), used.close));
  } else if (form) {
    tokens.replace(binary->getOperatorLoc(), form->between);
    tokens.wrap(binary->getSourceRange(), form->open, form->close);
  } else if (wraps && !staysUnsigned(lhs->IgnoreParens()) &&
             (binary->isShiftOp() || !staysUnsigned(rhs->IgnoreParens()))) {
    addCast(lhs, ast.getCorrespondingUnsignedType(type));
  }
  if (wraps && !overflows.contains(getParent()))
    addCast(binary, type);
}

void CodeEditor::editNegation(const UnaryOperator *negation) {
  if (!staysUnsigned(negation->getSubExpr()->IgnoreParens()))
    addCast(negation->getSubExpr(),
            ast.getCorrespondingUnsignedType(negation->getType()));
  if (!overflows.contains(getParent()))
    addCast(negation, negation->getType());
}

/// Edits a compound assignment or, without `operand`, a `++` or `--`.
void CodeEditor::editUpdate(const Expr *update, const Expr *target,
                            const Expr *operand) {
  const auto *compound = dyn_cast<CompoundAssignOperator>(update);
  BinaryOperatorKind kind =
      compound
          ? BinaryOperator::getOpForCompoundAssignment(compound->getOpcode())
      : cast<UnaryOperator>(update)->isIncrementOp() ? BO_Add
                                                     : BO_Sub;
  QualType type =
      compound ? compound->getComputationResultType() : update->getType();
  bool wraps = overflows.contains(update);
  if (wraps)
    type = ast.getCorrespondingUnsignedType(type);
  // C++ has no `|=` or `++` for an enumeration, and no `++` for a `bool`.
  bool isEnum = options.forCXX && update->getType()->isEnumeralType();
  bool isBool = options.forCXX && !compound && type->isBooleanType();

  std::optional<Form> form;
  if (compound && !wraps)
    form = findHelper(kind, type, target, operand);
  if (!form && !isEnum && !isBool) {
    if (!wraps)
      return;
    if (compound && kind != BO_Shl) {
      if (!staysUnsigned(operand->IgnoreParens()))
        addCast(operand, type);
      return;
    }
  }
  if (!form) {
    bool isLoose = operand && isa<BinaryOperator, AbstractConditionalOperator>(
                                  operand->IgnoreImpCasts());
    form = {wraps ? "(" + spell(type) + ")" : "",
            " " + BinaryOperator::getOpcodeStr(kind).str() +
                (isLoose ? " (" : ""),
            isLoose ? ")" : ""};
  }
  if (isEnum)
    form = {convertToEnum() + form->open, form->between, form->close + ")"};
  writeUpdate(update, target, operand, *form);
}

/// Writes an update as a plain assignment that evaluates each part once.
void CodeEditor::writeUpdate(const Expr *update, const Expr *target,
                             const Expr *operand, const Form &form) {
  std::string object = getText(target);
  bool hasEffects = target->HasSideEffects(ast);
  if (operand && !hasEffects && !dependOnOrder(target, operand)) {
    tokens.replace(update->getExprLoc(),
                   "= " + form.open + object + form.between);
    return tokens.wrap(operand->getSourceRange(), "", form.close);
  }

  // An enumeration may have no name.
  std::string type =
      update->getType()->isEnumeralType() && !target->refersToBitField()
          ? "__typeof__(" + object + ")"
          : spell(update->getType());
  std::string statements;
  std::string value =
      operand ? hold(spell(operand->getType()), getText(operand), statements)
              : "1";
  if (hasEffects) {
    if (target->refersToBitField())
      return tokens.refuse(target->getExprLoc(),
                           "this bit-field has to be named twice; move the "
                           "side effect to a statement of its own");
    StringRef qualifier =
        target->getType().isVolatileQualified() ? "volatile " : "";
    object =
        "(*" + hold(qualifier + type + " *", "&" + object, statements) + ")";
  }
  std::string text = formatv("{0} = {1}{0}{2} {3}{4}", object, form.open,
                             form.between, value, form.close);
  if (!operand && cast<UnaryOperator>(update)->isPostfix() && !isDiscarded())
    text += "; " + hold(type, object, statements);
  if (!statements.empty())
    text = "({ " + statements + text + "; })";
  else if (!isDiscarded())
    text = "(" + text + ")";
  tokens.replace(update->getSourceRange(), text);
}

/// Clang evaluates arguments from the first to the last, and GCC the other way.
static size_t countHeld(ArrayRef<const Expr *> arguments) {
  size_t numHeld = 0;
  for (auto [index, argument] : llvm::enumerate(arguments))
    for (const Expr *later : arguments.drop_front(index + 1))
      if (dependOnOrder(argument, later))
        numHeld = index + 1;
  return numHeld;
}

/// Puts another call in the place of `call`.
void CodeEditor::writeCall(const CallExpr *call, StringRef callee,
                           ArrayRef<const Expr *> arguments) {
  size_t numHeld = countHeld(arguments);
  std::string statements;
  SmallVector<std::string> texts;
  for (auto [index, argument] : llvm::enumerate(arguments))
    texts.push_back(
        index < numHeld && !argument->isEvaluatable(ast)
            ? hold(spell(argument->getType()), getText(argument), statements)
            : getText(argument));
  std::string text = formatv("{0}({1})", callee, llvm::join(texts, ", "));
  tokens.replace(call->getSourceRange(),
                 statements.empty() ? text
                                    : "({ " + statements + text + "; })");
}

void CodeEditor::editArguments(const CallExpr *call) {
  ArrayRef<const Expr *> arguments(call->getArgs(), call->getNumArgs());
  if (countHeld(arguments) != 0)
    writeCall(call, getText(call->getCallee()), arguments);
}

/// GCC computes with a long bit-field in just its bits, and C++ promotes one of
/// an enumeration as if it had them all.
void CodeEditor::editBitField(const ImplicitCastExpr *read) {
  QualType type = read->getType();
  const EnumDecl *enumeration = type->getAsEnumDecl();
  if (enumeration ? !isa_and_present<ImplicitCastExpr>(getParent())
                  : ast.getTypeSize(type) <= ast.getTypeSize(ast.IntTy))
    return;
  QualType promoted =
      ast.isPromotableBitField(const_cast<Expr *>(read->getSubExpr()));
  addCast(read, !promoted.isNull() ? promoted
                : enumeration      ? enumeration->getIntegerType()
                                   : type);
}

void CodeEditor::editOperation(const Expr *expr) {
  if (isInLibraryMacro(expr->getExprLoc()))
    return;
  if (const auto *binary = dyn_cast<BinaryOperator>(expr)) {
    if (binary->isCompoundAssignmentOp())
      editUpdate(binary, binary->getLHS(), binary->getRHS());
    else if (!binary->isAssignmentOp())
      editBinary(binary);
  } else if (const auto *unary = dyn_cast<UnaryOperator>(expr)) {
    if (unary->isIncrementDecrementOp())
      editUpdate(unary, unary->getSubExpr(), nullptr);
    else if (overflows.contains(unary))
      editNegation(unary);
  } else if (const auto *call = dyn_cast<CallExpr>(expr)) {
    editArguments(call);
  } else if (const auto *read = dyn_cast<ImplicitCastExpr>(expr)) {
    if (read->getCastKind() == CK_LValueToRValue &&
        read->getSubExpr()->refersToBitField())
      editBitField(read);
  } else if (const auto *reference = dyn_cast<DeclRefExpr>(expr)) {
    // If one enumerator fits no `int`, none is an `int`, except before C23.
    QualType type = expr->getType();
    if (isa<EnumConstantDecl>(reference->getDecl()) && type->isBuiltinType() &&
        !ASTContext::hasSameType(type, ast.IntTy))
      addCast(reference, type);
  }
}
