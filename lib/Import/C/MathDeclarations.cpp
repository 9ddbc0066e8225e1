//===- MathDeclarations.cpp - Functions that no header has ----------------===//

#include "MathDeclarations.h"
#include "clang/AST/Attr.h"
#include "clang/Sema/ExternalSemaSource.h"
#include "clang/Sema/Lookup.h"
#include "clang/Sema/Sema.h"

using namespace clang;

static FunctionDecl *declare(ASTContext &ast, DeclarationName name,
                             QualType real) {
  auto *function = FunctionDecl::Create(
      ast, ast.getTranslationUnitDecl(), {}, {}, name,
      ast.getFunctionType(real, real, {}), /*TInfo=*/nullptr, SC_Extern);
  function->setParams(ParmVarDecl::Create(ast, function, {}, {}, /*Id=*/nullptr,
                                          real, /*TInfo=*/nullptr, SC_None,
                                          /*DefArg=*/nullptr));
  function->setImplicit();
  function->addAttr(ConstAttr::CreateImplicit(ast));
  return function;
}

namespace {
class MathSource : public ExternalSemaSource {
public:
  /// Clang comes here after all else has failed.
  bool LookupUnqualified(LookupResult &result, Scope *) override {
    const IdentifierInfo *name = result.getLookupName().getAsIdentifierInfo();
    if (!name || !(name->isStr("rsqrt") || name->isStr("rsqrtf")) ||
        result.getLookupKind() != Sema::LookupOrdinaryName ||
        result.isForRedeclaration())
      return false;
    ASTContext &ast = result.getSema().getASTContext();
    FunctionDecl *&function = functions[name];
    if (!function)
      function = declare(ast, result.getLookupName(),
                         name->isStr("rsqrt") ? ast.DoubleTy : ast.FloatTy);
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
