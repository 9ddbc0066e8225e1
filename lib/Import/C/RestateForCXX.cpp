//===- RestateForCXX.cpp - Where C++ and CUDA differ from C ---------------===//

#include "RestateForCXX.h"
#include "mlir/IR/Diagnostics.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Expr.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;

//===----------------------------------------------------------------------===//
// Edits
//===----------------------------------------------------------------------===//

namespace {
/// Edits the parts of an expression before the whole.
class Editor : CXXEdits {
public:
  Editor(const CXXEdits &edits, const ASTContext &ast)
      : CXXEdits(edits), ast(ast) {}

  void edit(const Stmt *statement, const Stmt *parent);
  void refuse(SourceLocation loc, const Twine &what);

  bool hasFailed = false;

private:
  /// Invalid if the code is only part of a macro's expansion.
  CharSourceRange getRange(const Stmt *statement) const {
    return Lexer::makeFileCharRange(
        CharSourceRange::getTokenRange(statement->getSourceRange()),
        ast.getSourceManager(), ast.getLangOpts());
  }
  /// Whether the text of `statement` is there to be edited, for the first time
  /// if it is an argument that a macro repeats.
  bool claim(const Stmt *statement) {
    CharSourceRange range = getRange(statement);
    return range.isValid() && edited
                                  .insert({range.getBegin(), range.getEnd(),
                                           statement->getStmtClass()})
                                  .second;
  }
  void addCast(const Expr *expr, QualType type);
  void editConversion(const ImplicitCastExpr *cast);
  void editOverflow(const Expr *expr, const Stmt *parent);
  void editUpdate(const Expr *update, const Stmt *parent);
  void editSize(const UnaryExprOrTypeTraitExpr *size);
  std::string spellInOrder(const Expr *init);

  const ASTContext &ast;
  llvm::DenseSet<std::tuple<SourceLocation, SourceLocation, unsigned>> edited;
};
} // namespace

void Editor::refuse(SourceLocation loc, const Twine &what) {
  mlir::emitError(unit.locate(loc))
      << "cannot write this function as C++ or CUDA, which have no " << what;
  hasFailed = true;
}

void Editor::addCast(const Expr *expr, QualType type) {
  CharSourceRange range = getRange(expr);
  if (range.isInvalid())
    return;
  bool needsParentheses =
      isa<BinaryOperator, AbstractConditionalOperator>(expr->IgnoreImpCasts());
  rewriter.InsertTextBefore(range.getBegin(),
                            "(" + spell(type) + ")" +
                                (needsParentheses ? "(" : ""));
  if (needsParentheses)
    rewriter.InsertTextAfter(range.getEnd(), ")");
}

/// C++ does not convert to an enumeration, or between pointers, by itself.
void Editor::editConversion(const ImplicitCastExpr *cast) {
  QualType to = cast->getType();
  const Expr *source = cast->getSubExpr()->IgnoreParens();
  QualType from = source->getType();
  bool needsCast = false;
  if (const auto *enumeration = to->getAsEnumDecl()) {
    const auto *reference = dyn_cast<DeclRefExpr>(source);
    needsCast =
        cast->getCastKind() != CK_LValueToRValue &&
        enumeration->hasNameForLinkage() &&
        !(reference && reference->getDecl()->getDeclContext() == enumeration);
  } else if (to->isPointerType() && from->isPointerType() &&
             (cast->getCastKind() == CK_BitCast ||
              cast->getCastKind() == CK_NoOp)) {
    needsCast =
        (cast->getCastKind() == CK_BitCast && !to->isVoidPointerType()) ||
        (from->getPointeeType().isConstQualified() &&
         !to->getPointeeType().isConstQualified());
  }
  if (needsCast && !cast->isPartOfExplicitCast() && claim(cast))
    addCast(cast, to);
}

/// Whether `expr` plainly stands for its effect alone.
static bool isDiscarded(const Expr *expr, const Stmt *parent) {
  auto isNot = [&](const Expr *condition) {
    return !condition || condition->IgnoreParens() != expr;
  };
  if (const auto *loop = dyn_cast<ForStmt>(parent))
    return isNot(loop->getCond());
  if (const auto *loop = dyn_cast<WhileStmt>(parent))
    return isNot(loop->getCond());
  if (const auto *branch = dyn_cast<IfStmt>(parent))
    return isNot(branch->getCond());
  return isa<CompoundStmt, SwitchCase>(parent);
}

/// `a * b + c` becomes `(int)((unsigned int)a * b + c)`.
void Editor::editOverflow(const Expr *expr, const Stmt *parent) {
  auto isEditable = [&](const Stmt *statement) {
    if (!overflows.contains(statement))
      return false;
    SourceLocation loc = cast<Expr>(statement)->getExprLoc();
    while (ast.getSourceManager().isMacroArgExpansion(loc))
      loc = ast.getSourceManager().getImmediateSpellingLoc(loc);
    return loc.isFileID() && getRange(statement).isValid();
  };
  // Those within a larger one stay unsigned.
  auto staysUnsigned = [&](const Stmt *statement) {
    const auto *binary = dyn_cast<BinaryOperator>(statement);
    const auto *unary = dyn_cast<UnaryOperator>(statement);
    return isEditable(statement) && (binary ? !binary->isAssignmentOp()
                                            : !unary->isIncrementDecrementOp());
  };
  const auto *binary = dyn_cast<BinaryOperator>(expr);
  const auto *unary = dyn_cast<UnaryOperator>(expr);
  SmallVector<const Expr *, 2> operands = {binary ? binary->getRHS()
                                                  : unary->getSubExpr()};
  if (binary && !binary->isAssignmentOp())
    operands.push_back(binary->getLHS());
  if (!isEditable(expr)) {
    mlir::emitWarning(unit.locate(expr->getExprLoc()))
        << "nvcc may not wrap a signed overflow inside this macro";
    return;
  }
  if (!claim(expr))
    return;

  if (unary && unary->isIncrementDecrementOp()) {
    bool isUp = unary->isIncrementOp();
    std::string update = rewriter.getRewrittenText(getRange(operands[0])) +
                         (isUp ? " += 1u" : " -= 1u");
    if (!isDiscarded(expr, parent))
      update = unary->isPrefix() ? "(" + update + ")"
                                 : "(" + spell(expr->getType()) + ")((" +
                                       update + (isUp ? ") - 1u)" : ") + 1u)");
    rewriter.ReplaceText(getRange(expr), update);
    return;
  }
  QualType type = operands.front()->getType().getUnqualifiedType();
  if (llvm::none_of(operands, [&](const Expr *operand) {
        return staysUnsigned(operand->IgnoreParens());
      }))
    addCast(operands.back(), ast.getCorrespondingUnsignedType(type));
  if (staysUnsigned(expr) && !isEditable(parent))
    addCast(expr, type);
}

/// C++ has no `++` or `|=` for an enumeration: `e++` becomes `e = (E)(e + 1)`.
void Editor::editUpdate(const Expr *update, const Stmt *parent) {
  const auto *binary = dyn_cast<CompoundAssignOperator>(update);
  const auto *unary = dyn_cast<UnaryOperator>(update);
  const EnumDecl *enumeration = update->getType()->getAsEnumDecl();
  if (!enumeration || !(binary || (unary && unary->isIncrementDecrementOp())))
    return;
  const Expr *target = binary ? binary->getLHS() : unary->getSubExpr();
  if (target->HasSideEffects(ast) || getRange(target).isInvalid() ||
      (binary && getRange(binary->getRHS()).isInvalid()) || !claim(update))
    return;

  std::string name = rewriter.getRewrittenText(getRange(target));
  std::string type = enumeration->hasNameForLinkage()
                         ? spell(update->getType())
                         : "__typeof__(" + name + ")";
  std::string step =
      binary
          ? llvm::formatv("{0} ({1})", binary->getOpcodeStr().drop_back(),
                          rewriter.getRewrittenText(getRange(binary->getRHS())))
                .str()
      : unary->isIncrementOp() ? "+ 1"
                               : "- 1";
  std::string text = llvm::formatv("{0} = ({1})({0} {2})", name, type, step);
  if (unary && !isDiscarded(update, parent))
    text = unary->isPrefix() ? "(" + text + ")"
                             : llvm::formatv("({0})(({1}) {2} 1)", type, text,
                                             unary->isIncrementOp() ? "-" : "+")
                                   .str();
  rewriter.ReplaceText(getRange(update), text);
}

/// What is an `int` in C may be narrower in C++, as `'a'` and `x < y` are.
void Editor::editSize(const UnaryExprOrTypeTraitExpr *size) {
  if (size->isArgumentType())
    return;
  const Expr *operand = size->getArgumentExpr();
  if (operand->isPRValue() &&
      ASTContext::hasSameType(operand->getType(), ast.IntTy) &&
      !isa<IntegerLiteral, CallExpr>(operand->IgnoreParens()) &&
      getRange(operand).isValid() && claim(size)) {
    rewriter.InsertTextBefore(getRange(operand).getBegin(), "(+");
    rewriter.InsertTextAfter(getRange(operand).getEnd(), ")");
  }
}

/// Whether C++ has the designators of a list: none, or its fields in order.
static bool hasPlainDesignators(const InitListExpr *list) {
  if (list->getSyntacticForm())
    list = list->getSyntacticForm();
  unsigned numDesignated = 0;
  int lastField = -1;
  for (const Expr *init : list->inits()) {
    const auto *designated = dyn_cast<DesignatedInitExpr>(init);
    if (!designated)
      continue;
    const DesignatedInitExpr::Designator &first = designated->designators()[0];
    if (designated->size() != 1 || !first.isFieldDesignator())
      return false;
    auto field = static_cast<int>(first.getFieldDecl()->getFieldIndex());
    if (field <= std::exchange(lastField, field))
      return false;
    ++numDesignated;
  }
  return numDesignated == 0 || numDesignated == list->getNumInits();
}

std::string Editor::spellInOrder(const Expr *init) {
  if (isa<ImplicitValueInitExpr>(init))
    return "{}";
  const auto *list = dyn_cast<InitListExpr>(init);
  if (!list) {
    if (getRange(init).isValid())
      return rewriter.getRewrittenText(getRange(init));
    refuse(init->getExprLoc(), "such designators");
    return {};
  }
  SmallVector<std::string> parts;
  for (const Expr *part : list->inits())
    parts.push_back(part ? spellInOrder(part) : "{}");
  const FieldDecl *member = list->getInitializedFieldInUnion();
  std::string designator = member && member->getFieldIndex() != 0
                               ? "." + member->getName().str() + " = "
                               : "";
  return "{" + designator + llvm::join(parts, ", ") + "}";
}

void Editor::edit(const Stmt *statement, const Stmt *parent) {
  if (!statement)
    return;
  const auto *generic = dyn_cast<GenericSelectionExpr>(statement);
  // Parentheses hand their value on, and so does the end of a `({ ... })`.
  auto handsOn = [&](const Stmt *child) {
    return isa<ParenExpr>(statement) ||
           (isa_and_present<StmtExpr>(parent) && isa<CompoundStmt>(statement) &&
            child == cast<CompoundStmt>(statement)->body_back());
  };
  for (const Stmt *child : statement->children())
    if (!generic || child == generic->getResultExpr())
      edit(child, handsOn(child) ? parent : statement);

  if (overflows.contains(statement))
    editOverflow(cast<Expr>(statement), parent);
  else if (isa<UnaryOperator, CompoundAssignOperator>(statement))
    editUpdate(cast<Expr>(statement), parent);
  if (const auto *size = dyn_cast<UnaryExprOrTypeTraitExpr>(statement))
    editSize(size);
  if (const auto *conversion = dyn_cast<ImplicitCastExpr>(statement))
    editConversion(conversion);
  // Designators within a list are put in order along with its own.
  if (const auto *list = dyn_cast<InitListExpr>(statement);
      list && !isa_and_present<InitListExpr>(parent)) {
    bool isPlain = true;
    walk(list, [&](const Stmt *part) {
      if (const auto *inner = dyn_cast<InitListExpr>(part))
        isPlain &= hasPlainDesignators(inner);
    });
    if (!isPlain && claim(list))
      rewriter.ReplaceText(getRange(list), spellInOrder(list));
  }
  if (generic && !ast.getSourceManager().isInSystemMacro(generic->getExprLoc()))
    refuse(generic->getExprLoc(), "_Generic");
}

mlir::LogicalResult c::restateForCXX(const Decl *decl, const CXXEdits &edits) {
  Editor editor(edits, decl->getASTContext());
  if (const auto *function = dyn_cast<FunctionDecl>(decl))
    for (const ParmVarDecl *parameter : function->parameters()) {
      if (!function->hasWrittenPrototype())
        editor.refuse(parameter->getLocation(), "old-style parameters");
      else if (parameter->getOriginalType()->isVariablyModifiedType())
        editor.refuse(parameter->getLocation(),
                      "parameters of variable length");
    }
  editor.edit(getCode(decl), nullptr);
  return mlir::failure(editor.hasFailed);
}

//===----------------------------------------------------------------------===//
// Keywords and the library
//===----------------------------------------------------------------------===//

StringRef c::translateKeyword(StringRef word, bool startsBrackets) {
  if (startsBrackets &&
      llvm::is_contained<StringRef>({"static", "const", "restrict"}, word))
    return "";
  return llvm::StringSwitch<StringRef>(word)
      .Case("restrict", "__restrict__")
      .Cases({"auto", "register", "_Noreturn"}, "")
      .Case("_Bool", "bool")
      .Default(word);
}

StringRef c::getCXXKeyword(StringRef word) {
  return llvm::StringSwitch<StringRef>(word)
      .Case("_Alignas", "alignas")
      .Case("_Alignof", "alignof")
      .Case("_Static_assert", "static_assert")
      .Case("__auto_type", "auto")
      .Default("");
}

std::string c::defineKeywords(ArrayRef<StringRef> words) {
  std::string macros;
  for (StringRef word : words)
    macros += llvm::formatv("#define {0} {1}\n", word, getCXXKeyword(word));
  return macros.empty() ? "" : "#ifdef __cplusplus\n" + macros + "#endif\n\n";
}

/// Whether C++ might pick another overload, as `sin(float)` for `sin(double)`.
static bool convertsArgument(const CallExpr *call) {
  const FunctionDecl *callee = call->getDirectCallee();
  StringRef name = callee->getName();
  if (callee->isVariadic() ||
      !(name == "abs" ||
        callee->getParamDecl(0)->getType()->isSpecificBuiltinType(
            BuiltinType::Double)))
    return false;
  return llvm::any_of(call->arguments(), [](const Expr *argument) {
    return argument->getType()->isArithmeticType() &&
           !ASTContext::hasSameUnqualifiedType(
               argument->getType(), argument->IgnoreImpCasts()->getType());
  });
}

/// A macro that gives device code one of GCC's functions that count bits.
static std::string defineDeviceBuiltin(StringRef name) {
  StringRef stem = name.drop_front(strlen("__builtin_")).rtrim('l');
  const char *pattern = llvm::StringSwitch<const char *>(stem)
                            .Case("clz", "__clz{0}(x)")
                            .Case("ctz", "(__ffs{0}(x) - 1)")
                            .Case("popcount", "__popc{0}(x)")
                            .Default(nullptr);
  if (!pattern)
    return {};
  return llvm::formatv("#ifdef __CUDA_ARCH__\n#define {0}(x) {1}\n#endif\n\n",
                       name,
                       llvm::formatv(pattern, name.ends_with("l") ? "ll" : ""));
}

std::string c::restateLibrary(ArrayRef<const Decl *> onHost,
                              ArrayRef<const Decl *> onDevice) {
  std::string functions, macros;
  llvm::DenseSet<const Decl *> seen;
  for (bool isOnDevice : {true, false})
    for (const Decl *decl : isOnDevice ? onDevice : onHost)
      walk(getCode(decl), [&](const Stmt *statement) {
        const auto *call = dyn_cast<CallExpr>(statement);
        if (!call || !call->getBuiltinCallee() || call->getNumArgs() == 0)
          return;
        const FunctionDecl *callee = call->getDirectCallee();
        bool isBuiltin = callee->getName().starts_with("__");
        if (callee->isDefined() ||
            !(isBuiltin ? isOnDevice : convertsArgument(call)) ||
            !seen.insert(callee->getCanonicalDecl()).second)
          return;
        if (isBuiltin) {
          macros += defineDeviceBuiltin(callee->getName());
          return;
        }
        SmallVector<std::string> parameters, arguments;
        for (const ParmVarDecl *parameter : callee->parameters()) {
          arguments.emplace_back(1, static_cast<char>('a' + arguments.size()));
          parameters.push_back(parameter->getType().getAsString() + " " +
                               arguments.back());
        }
        functions += llvm::formatv(
            "{0}{1} {2}({3}) {{ return ::{2}({4}); }\n",
            isOnDevice ? "__host__ __device__ " : "",
            callee->getReturnType().getAsString(), callee->getName(),
            llvm::join(parameters, ", "), llvm::join(arguments, ", "));
      });
  if (functions.empty())
    return macros;
  return "#ifdef __cplusplus\n/* These hide the overloads of C++, so that "
         "arguments are converted as in C. */\n" +
         functions + "#endif\n\n" + macros;
}

//===----------------------------------------------------------------------===//
// Qualifiers
//===----------------------------------------------------------------------===//

void c::addQualifiers(ArrayRef<const Decl *> decls, const Placement &placement,
                      Rewriter &rewriter, Restatement::Text &text) {
  struct Needs {
    bool isExternal = false, isVariable = false, isMutable = false;
    bool isOnHost = false, isOnDevice = false;
  };
  // One declaration may have several declarators.
  llvm::MapVector<SourceLocation, Needs> places;
  auto note = [&](const Decl *decl) {
    const auto *variable = dyn_cast<VarDecl>(decl);
    const auto *function = dyn_cast<FunctionDecl>(decl);
    if (!function && !(variable && variable->hasGlobalStorage()))
      return;
    const SourceManager &sources = rewriter.getSourceMgr();
    SourceLocation loc = decl->getBeginLoc();
    if (loc.isMacroID() && !Lexer::isAtStartOfMacroExpansion(
                               loc, sources, rewriter.getLangOpts(), &loc))
      loc = sources.getSpellingLoc(loc);
    const Decl *definition = getDefinition(decl);
    // In a namespace, it would no longer declare the library's function.
    if (!definition) {
      if (placement.isInNamespace && function && decl->getEndLoc().isFileID())
        rewriter.RemoveText({loc, decl->getEndLoc()});
      return;
    }
    Needs &needs = places[loc];
    StorageClass storage =
        function ? function->getStorageClass() : variable->getStorageClass();
    if (storage == SC_Extern && !placement.isInNamespace &&
        StringRef(sources.getCharacterData(loc), 6) == "extern")
      rewriter.ReplaceText(loc, 6, "static");
    needs.isExternal = storage == SC_None;
    needs.isVariable = variable != nullptr;
    needs.isMutable |=
        variable && !variable->getType().isConstant(variable->getASTContext());
    needs.isOnHost |= placement.onHost.contains(definition);
    needs.isOnDevice |= placement.onDevice.contains(definition);
    // A function's own table lies where the function does.
    if (variable && variable->isStaticLocal() && needs.isOnDevice)
      needs = {};
  };
  for (const Decl *decl : decls) {
    note(decl);
    walk(getCode(decl), [&](const Stmt *statement) {
      if (const auto *locals = dyn_cast<DeclStmt>(statement))
        for (const Decl *local : locals->decls())
          if (isa<VarDecl>(local) && cast<VarDecl>(local)->isStaticLocal())
            note(local);
    });
  }

  for (auto [loc, needs] : places) {
    std::string qualifiers;
    if (needs.isOnDevice && needs.isOnHost) {
      qualifiers = needs.isVariable ? "FORSYDE_TABLE " : "__host__ __device__ ";
      text.hasSharedTables |= needs.isVariable;
    } else if (needs.isOnDevice) {
      qualifiers = "__device__ ";
    } else if (needs.isMutable && needs.isOnHost) {
      qualifiers = "FORSYDE_STATIC ";
      text.hasStatics = true;
    }
    if (needs.isExternal &&
        (!placement.isInNamespace || placement.onDevice.empty()))
      qualifiers += "static ";
    rewriter.InsertTextBefore(loc, qualifiers);
  }
}
