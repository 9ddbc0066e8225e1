//===- RestateMath.cpp - Calls of <math.h> and <complex.h> ----------------===//
//
// `sinf` becomes `forsyde_sinf`, which the generated file defines. No compiler
// knows that name, so none folds the call or picks another overload for it.
//
//===----------------------------------------------------------------------===//

#include "RestateCode.h"
#include "forsyde/Support/Installation.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/Builtins.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;
using llvm::formatv;

void CodeEditor::editLibraryName(const DeclRefExpr *reference) {
  const auto *function = dyn_cast<FunctionDecl>(reference->getDecl());
  if (!function)
    return;
  StringRef name = function->getName();
  bool isPairMacro = function->isImplicit() && name.starts_with("CMPLX");
  if (isPairMacro)
    macros.insert(formatv("#undef {0}\n#define {0}(x, y) "
                          "__builtin_complex(({1})(x), ({1})(y))\n\n",
                          name, spell(function->getParamDecl(0)->getType())));
  if (isPairMacro || name == "__builtin_complex")
    definePairs();

  // A call in a constant is one that compilers fold exactly.
  if (function->isDefined() ||
      (isStatic && path.size() > 2 && isa<CallExpr>(path[path.size() - 3])))
    return;
  bool isBuiltin = name.consume_front("__builtin_");
  if (isInMathLibrary(name) ||
      (isBuiltin && isComplexAccessor(name) && helpers.hasComplexStructs))
    tokens.replace(reference->getLocation(), helpers.addMath(name));
}

/// Clang's <tgmath.h> turns `sin(x)` into `__tg_sin((type)(x))`, whose overload
/// for that type calls a function such as `csinf`.
void CodeEditor::editGenericCall(const CallExpr *call) {
  const FunctionDecl *overload = call->getDirectCallee();
  const CallExpr *inner = nullptr;
  walk(overload->getBody(), [&](const Stmt *statement) {
    if (isa<CallExpr>(statement))
      inner = cast<CallExpr>(statement);
  });
  std::string callee;
  if (inner && inner->getNumArgs() == call->getNumArgs()) {
    callee = helpers.addMath(inner->getDirectCallee()->getName());
  } else if (overload->getName() == "__tg_conj") {
    callee = "(" + spell(call->getType()) + ")";
  } else {
    // `creal`, `cimag` or `carg` of a real number.
    std::string type = spell(call->getType());
    callee =
        helpers.addMath(overload->getName().drop_front(strlen("__tg_")).str() +
                        (type == "float"    ? "f"
                         : type == "double" ? ""
                                            : "l"));
  }

  SmallVector<const Expr *> arguments;
  for (const Expr *argument : call->arguments()) {
    const auto *promotion =
        dyn_cast<CStyleCastExpr>(argument->IgnoreImpCasts());
    if (!promotion ||
        !isa<TypeOfExprType>(promotion->getTypeAsWritten().getTypePtr())) {
      arguments.push_back(argument);
      continue;
    }
    const Expr *written =
        cast<ParenExpr>(promotion->getSubExprAsWritten())->getSubExpr();
    // C++ might pick another overload for the type that it has.
    if (!ASTContext::hasSameUnqualifiedType(written->getType(),
                                            promotion->getType()))
      addCast(written, promotion->getType());
    arguments.push_back(written);
  }
  writeCall(call, callee, arguments);
}

/// C only says that `isinf` and `signbit` give something other than 0.
void CodeEditor::editClassification(const CallExpr *call) {
  const Stmt *parent = getParent();
  const auto *binary = dyn_cast_if_present<BinaryOperator>(parent);
  const auto *unary = dyn_cast_if_present<UnaryOperator>(parent);
  const auto *choice = dyn_cast_if_present<ConditionalOperator>(parent);
  if (isa_and_present<IfStmt, WhileStmt>(parent) ||
      (binary && binary->isLogicalOp()) ||
      (unary && unary->getOpcode() == UO_LNot) ||
      (choice && choice->getCond()->IgnoreParens() == call))
    return;
  if (Expr::EvalResult value; call->EvaluateAsInt(value, ast))
    return tokens.replace(call->getSourceRange(),
                          formatv("({0})", value.Val.getInt().getExtValue()));
  const Expr *argument = call->getArg(0);
  StringRef name = call->getDirectCallee()->getName();
  if (name == "isinf" || name == "__builtin_isinf_sign")
    writeCall(call, helpers.addIsInf(spell(argument->getType())), argument);
  else
    tokens.wrap(call->getSourceRange(), "!!");
}

void CodeEditor::editMath(const Expr *expr) {
  if (const auto *reference = dyn_cast<DeclRefExpr>(expr))
    return editLibraryName(reference);
  const auto *call = dyn_cast<CallExpr>(expr);
  const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
  if (!callee)
    return;
  StringRef name = callee->getName();
  if (name.starts_with("__tg_") && callee->hasBody())
    editGenericCall(call);
  else if (!callee->isDefined() &&
           (name == "isinf" || name.starts_with("__builtin_isinf") ||
            name.starts_with("__builtin_signbit")))
    editClassification(call);
}

mlir::FailureOr<std::string> c::keepProducts(StringRef prelude, StringRef text,
                                             Helpers &helpers,
                                             mlir::MLIRContext *context) {
  auto start = mlir::FileLineColLoc::get(context, "<math>", 1, 1);
  llvm::LLVMContext llvmContext;
  std::unique_ptr<TranslationUnit> unit = TranslationUnit::create(
      {start.getFilename(), getClangResourceDir(), {}, {}}, llvmContext);
  if (!unit)
    return mlir::failure();
  TokenEditor tokens(*unit);
  SourceText none(start);
  if (failed(unit->parse({none, "", prelude.str()})))
    return mlir::failure();
  mlir::FailureOr<TranslationUnit::Decls> decls =
      unit->parse({none, "", text.str()});
  if (failed(decls))
    return mlir::failure();

  Decls onDevice(decls->begin(), decls->end());
  RestateOptions options;
  llvm::DenseSet<const Stmt *> overflows;
  std::set<std::string> macros;
  auto spell = [](QualType type) { return type.getAsString(); };
  CodeEditor editor(
      {*unit, tokens, options, spell, overflows, onDevice, helpers, macros});
  for (const Decl *decl : onDevice)
    editor.edit(decl);

  SourceManager &sources = unit->getASTContext().getSourceManager();
  Rewriter rewriter(sources, unit->getASTContext().getLangOpts());
  if (failed(tokens.apply(rewriter)))
    return mlir::failure();
  const llvm::RewriteBuffer &buffer =
      rewriter.getEditBuffer(sources.getFileID(decls->back()->getLocation()));
  return StringRef(std::string(buffer.begin(), buffer.end())).rtrim().str() +
         "\n\n";
}
