//===- RestateComplex.cpp - Complex numbers in C++ and CUDA ---------------===//
//
// nvcc drops device code on `_Complex` without a word. So in CUDA a struct with
// operators stands for each complex type; see Helpers::addComplexStructs. Host
// and device share a model's types, so this holds for all of a file or for
// none.
//
//===----------------------------------------------------------------------===//

#include "RestateCode.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

static bool isComplex(QualType type) { return type->isAnyComplexType(); }

namespace {
/// Stops at what the struct lacks.
struct ComplexSurvey : ConstDynamicRecursiveASTVisitor {
  explicit ComplexSurvey(const ASTContext &ast) : ast(ast) {}

  bool VisitExpr(const Expr *expr) override {
    // Parts of a list as it was written have no type.
    if (expr->getType().isNull())
      return true;
    const auto *complex = expr->getType()->getAs<ComplexType>();
    if (!complex)
      return true;
    isUsed = true;
    QualType part = complex->getElementType();
    // `1 + 2i` is written as its value, in the type that it is converted to.
    if (part->isIntegerType())
      return expr->isPRValue() && expr->isEvaluatable(ast);
    const auto *unary = dyn_cast<UnaryOperator>(expr);
    return (part->isSpecificBuiltinType(BuiltinType::Float) ||
            part->isSpecificBuiltinType(BuiltinType::Double)) &&
           !expr->getType().isVolatileQualified() &&
           !(unary && unary->isIncrementDecrementOp()) &&
           !isa<BinaryConditionalOperator, VAArgExpr>(expr);
  }
  bool VisitCompoundAssignOperator(const CompoundAssignOperator *op) override {
    return isComplex(op->getType()) ||
           !isComplex(op->getComputationResultType());
  }
  bool VisitDeclRefExpr(const DeclRefExpr *reference) override {
    const auto *function = dyn_cast<FunctionDecl>(reference->getDecl());
    return !function || function->isDefined() ||
           isInMathLibrary(function->getName()) ||
           isComplexAccessor(function->getName()) ||
           function->getName() == "__tg_promote" ||
           llvm::none_of(function->parameters(), [](const ParmVarDecl *each) {
             return isComplex(each->getType());
           });
  }
  /// C++ does not pack a member that has constructors.
  bool VisitFieldDecl(const FieldDecl *field) override {
    return !(field->hasAttr<PackedAttr>() ||
             field->getParent()->hasAttr<PackedAttr>()) ||
           !holdsComplex(field->getType());
  }
  static bool holdsComplex(QualType type) {
    const clang::Type *element = type->getBaseElementTypeUnsafe();
    const RecordDecl *record = element->getAsRecordDecl();
    return element->isAnyComplexType() ||
           (record && llvm::any_of(record->fields(), [](const FieldDecl *each) {
              return holdsComplex(each->getType());
            }));
  }

  const ASTContext &ast;
  bool isUsed = false;
};
} // namespace

/// The words of a declaration that may stand around `_Complex`, in any order.
static bool isSpecifier(const Token &token) {
  return token.isOneOf(tok::kw_float, tok::kw_double, tok::kw_const,
                       tok::kw_volatile, tok::kw_static, tok::kw_extern,
                       tok::kw_inline, tok::kw_register, tok::kw_typedef,
                       tok::kw_long);
}

bool c::replaceComplexTypes(ArrayRef<const Decl *> decls, TokenEditor &tokens) {
  if (decls.empty())
    return false;
  ComplexSurvey survey(decls.front()->getASTContext());
  if (!llvm::all_of(
          decls, [&](const Decl *decl) { return survey.TraverseDecl(decl); }))
    return false;

  // Each `_Complex`, and the type of its parts.
  SmallVector<std::pair<const Token *, const Token *>> types;
  ArrayRef<Token> all = tokens.getTokens();
  for (const Token &keyword : all) {
    if (keyword.isNot(tok::kw__Complex))
      continue;
    const Token *first = &keyword;
    while (first != all.begin() && isSpecifier(first[-1]))
      --first;
    ArrayRef<Token> words(
        first, std::find_if_not(&keyword + 1, all.end(), isSpecifier));
    auto find = [&](auto... kinds) {
      return llvm::find_if(
          words, [&](const Token &word) { return word.isOneOf(kinds...); });
    };
    const Token *part = find(tok::kw_float, tok::kw_double);
    if (part == words.end() ||
        find(tok::kw_long, tok::kw_volatile) != words.end())
      return false;
    types.emplace_back(&keyword, part);
  }

  for (auto [keyword, part] : types) {
    auto [first, last] = std::minmax(keyword, part);
    if (last != first + 1)
      tokens.replace(last->getLocation(), "");
    tokens.replace({first->getLocation(),
                    (last == first + 1 ? last : first)->getLocation()},
                   part->is(tok::kw_float) ? "forsyde_complex_float"
                                           : "forsyde_complex_double");
  }
  return survey.isUsed || !types.empty();
}

//===----------------------------------------------------------------------===//
// Expressions
//===----------------------------------------------------------------------===//

static constexpr StringRef kComplexInCXX = R"(#ifdef __cplusplus
#define FORSYDE_PAIR(T) \
  inline T _Complex forsyde_pair(T re, T im) { \
    T _Complex z = re; \
    __imag__ z = im; \
    return z; \
  }
FORSYDE_PAIR(float) FORSYDE_PAIR(double) FORSYDE_PAIR(long double)
#define __builtin_complex forsyde_pair
#endif

)";

/// Gives C++ the `__builtin_complex` of C.
void CodeEditor::definePairs() {
  if (options.forCXX && !helpers.hasComplexStructs)
    macros.insert(kComplexInCXX.str());
}

static std::string spellNumber(const llvm::APFloat &number) {
  SmallString<32> text;
  if (number.isFinite())
    number.toString(text, /*FormatPrecision=*/0, /*FormatMaxPadding=*/3);
  else
    text = {number.isNegative() ? "-" : "",
            number.isNaN() ? "NAN" : "INFINITY"};
  if (number.isFinite() && text.find_first_of(".E") == StringRef::npos)
    text += ".0";
  if (number.isFinite() &&
      llvm::APFloat::getSizeInBits(number.getSemantics()) > 64)
    text += 'L';
  return text.str().str();
}

/// Puts the value of a constant, if it is one, in the place of `written`.
void CodeEditor::writeConstant(const Expr *number, const Expr *written) {
  Expr::EvalResult result;
  if (!number->EvaluateAsRValue(result, ast) || result.HasSideEffects)
    return;
  definePairs();
  std::string part =
      spell(number->getType()->castAs<ComplexType>()->getElementType());
  tokens.replace(written->getSourceRange(),
                 llvm::formatv("__builtin_complex(({0}){1}, ({0}){2})", part,
                               spellNumber(result.Val.getComplexFloatReal()),
                               spellNumber(result.Val.getComplexFloatImag())));
}

/// For a cast in a file that keeps `_Complex`.
void CodeEditor::editNativeCast(const CastExpr *cast) {
  const auto *binary = dyn_cast_if_present<BinaryOperator>(getParent());
  // An older Clang would make the integer in `2 * z` complex.
  if (cast->getCastKind() == CK_IntegralToFloating &&
      isa<ImplicitCastExpr>(cast) && binary && isComplex(binary->getType()))
    addCast(cast, cast->getType());
  else if (cast->getCastKind() == CK_FloatingComplexToReal && options.forCXX)
    tokens.wrap(cast->getSubExpr()->getSourceRange(), "__real__(", ")");
}

void CodeEditor::selectPart(const Expr *number, bool isReal) {
  bool isTight =
      isa<DeclRefExpr, MemberExpr, ArraySubscriptExpr, ParenExpr, CallExpr>(
          number->IgnoreImpCasts());
  tokens.wrap(number->getSourceRange(), isTight ? "" : "(",
              Twine(isTight ? "" : ")") + (isReal ? ".re_" : ".im_"));
}

void CodeEditor::editComplexCast(const CastExpr *cast) {
  CastKind kind = cast->getCastKind();
  if (kind == CK_FloatingComplexToReal)
    return selectPart(cast->getSubExpr(), /*isReal=*/true);
  const auto *implicit = dyn_cast<ImplicitCastExpr>(cast);
  if (!implicit || implicit->isPartOfExplicitCast())
    return;
  // Elsewhere C++ knows the type that is wanted, and converts by itself.
  const auto *binary = dyn_cast_if_present<BinaryOperator>(getParent());
  bool isOperand = (binary && binary->getOpcode() != BO_Assign) ||
                   isa_and_present<ConditionalOperator>(getParent());
  if (kind == CK_FloatingComplexToBoolean ||
      (kind == CK_FloatingComplexCast && isOperand) ||
      (kind == CK_FloatingRealToComplex && isOperand &&
       !(binary && binary->isEqualityOp())))
    addCast(cast, cast->getType());
}

void CodeEditor::editComplex(const Expr *expr) {
  if (const auto *cast = dyn_cast<CastExpr>(expr)) {
    if (cast->getCastKind() == CK_IntegralComplexToFloatingComplex &&
        options.forCXX)
      return writeConstant(cast, cast->getSubExpr());
    return helpers.hasComplexStructs ? editComplexCast(cast)
                                     : editNativeCast(cast);
  }
  // In C++, `2.5i` is a `std::complex`, or nothing. And the struct's operators
  // cannot run while compiling.
  bool needsValue =
      isa<ImaginaryLiteral>(expr)
          ? options.forCXX
          : helpers.hasComplexStructs && isStatic &&
                isa<BinaryOperator, UnaryOperator, CallExpr>(expr);
  if (needsValue && expr->getType()->isComplexType() &&
      !isInLibraryMacro(expr->getExprLoc()))
    return writeConstant(expr, expr);
  if (!helpers.hasComplexStructs)
    return;
  const auto *unary = dyn_cast<UnaryOperator>(expr);
  if (unary &&
      (unary->getOpcode() == UO_Real || unary->getOpcode() == UO_Imag) &&
      isComplex(unary->getSubExpr()->getType())) {
    selectPart(unary->getSubExpr(), unary->getOpcode() == UO_Real);
    tokens.replace(unary->getOperatorLoc(), "");
  } else if (unary && unary->getOpcode() == UO_Real) {
    // nvcc warns of the real part of a real number.
    tokens.replace(unary->getOperatorLoc(), "");
  }
}
