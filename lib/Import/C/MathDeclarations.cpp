//===- MathDeclarations.cpp - Functions that no header has ----------------===//

#include "MathDeclarations.h"
#include "forsyde/Math/Functions.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/Attr.h"
#include "clang/Sema/ExternalSemaSource.h"
#include "clang/Sema/Lookup.h"
#include "clang/Sema/Sema.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/GlobalValue.h"

using namespace clang;

static FunctionDecl *declare(ASTContext &ast, DeclarationName name,
                             QualType result, ArrayRef<QualType> types) {
  auto *function = FunctionDecl::Create(
      ast, ast.getTranslationUnitDecl(), {}, {}, name,
      ast.getFunctionType(result, types, {}), /*TInfo=*/nullptr, SC_Extern);
  function->setParams(llvm::map_to_vector(types, [&](QualType type) {
    return ParmVarDecl::Create(ast, function, {}, {}, /*Id=*/nullptr, type,
                               /*TInfo=*/nullptr, SC_None, /*DefArg=*/nullptr);
  }));
  function->setImplicit();
  function->addAttr(ConstAttr::CreateImplicit(ast));
  return function;
}

/// Defines `constexpr real _Complex name(real x, real y) { return {x, y}; }`,
/// which may initialise a table even in C.
static FunctionDecl *defineComplex(Sema &sema, DeclarationName name,
                                   QualType real) {
  ASTContext &ast = sema.getASTContext();
  FunctionDecl *function =
      declare(ast, name, ast.getComplexType(real), {real, real});
  SmallVector<Expr *> parts;
  for (ParmVarDecl *part : function->parameters()) {
    part->setScopeInfo(/*scopeDepth=*/0, parts.size());
    parts.push_back(ImplicitCastExpr::Create(
        ast, real, CK_LValueToRValue,
        new (ast) DeclRefExpr(ast, part, false, real, VK_LValue, {}),
        /*BasePath=*/nullptr, VK_PRValue, {}));
  }
  auto *number = new (ast) InitListExpr(ast, {}, parts, {});
  number->setType(function->getReturnType());
  Stmt *result = ReturnStmt::Create(ast, {}, number, /*NRVOCandidate=*/nullptr);
  function->setBody(CompoundStmt::Create(ast, result, {}, {}, {}));
  function->setStorageClass(SC_Static);
  function->setConstexprKind(ConstexprSpecKind::Constexpr);
  function->addAttr(AlwaysInlineAttr::CreateImplicit(ast));
  function->addAttr(NoDebugAttr::CreateImplicit(ast));
  sema.getASTConsumer().HandleTopLevelDecl(DeclGroupRef(function));
  return function;
}

namespace {
class MathSource : public ExternalSemaSource {
public:
  /// Clang comes here after all else has failed.
  bool LookupUnqualified(LookupResult &result, Scope *) override {
    const IdentifierInfo *name = result.getLookupName().getAsIdentifierInfo();
    if (!name ||
        !llvm::is_contained(forsyde::c::kDeclaredOnDemand, name->getName()) ||
        result.getLookupKind() != Sema::LookupOrdinaryName ||
        result.isForRedeclaration())
      return false;
    ASTContext &ast = result.getSema().getASTContext();
    FunctionDecl *&function = functions[name];
    char suffix = llvm::toLower(name->getName().back());
    QualType real = suffix == 'f'   ? ast.FloatTy
                    : suffix == 'l' ? ast.LongDoubleTy
                                    : ast.DoubleTy;
    if (!function)
      function = name->getName().starts_with("CMPLX")
                     ? defineComplex(result.getSema(), name, real)
                     : declare(ast, name, real, real);
    result.addDecl(function);
    return true;
  }

private:
  llvm::DenseMap<const IdentifierInfo *, FunctionDecl *> functions;
};
} // namespace

void forsyde::c::declareMathOnDemand(Sema &sema) {
  sema.addExternalSource(llvm::makeIntrusiveRefCnt<MathSource>());
}

bool forsyde::c::isProvidedOnDemand(const llvm::GlobalValue &symbol) {
  llvm::Type *real = symbol.getName().ends_with("f")
                         ? llvm::Type::getFloatTy(symbol.getContext())
                         : llvm::Type::getDoubleTy(symbol.getContext());
  return llvm::is_contained(kDeclaredOnDemand, symbol.getName()) &&
         symbol.getValueType() ==
             llvm::FunctionType::get(real, real, /*isVarArg=*/false);
}

const FunctionDecl *forsyde::c::findWrongDeclaration(const Decl *decl) {
  const auto *function = dyn_cast_if_present<FunctionDecl>(decl);
  if (!function || function->getLangOpts().CPlusPlus ||
      !lookupMathFunction(function->getName()))
    return nullptr;
  // The first declaration is Clang's own, or a header's.
  for (const FunctionDecl *other : function->redecls())
    if (!decl->getASTContext().typesAreCompatible(
            other->getType(), function->getFirstDecl()->getType()))
      return other;
  return nullptr;
}
