//===- RestateForCXX.cpp - Where C++ and CUDA differ from C ---------------===//

#include "RestateForCXX.h"
#include "RestateCode.h"
#include "mlir/IR/Diagnostics.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Expr.h"
#include "clang/Basic/SourceManager.h"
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

static constexpr StringRef kToEnum =
    R"(/* Converts a number to whichever enumeration is needed, as C does. */
#ifdef __cplusplus
struct forsyde_enum {
  long long value;
  template<class E, char (*)[__is_enum(E) ? 1 : -1] = nullptr>
#ifdef __CUDACC__
  __host__ __device__
#endif
  constexpr operator E() const { return (E)value; }
};
#define FORSYDE_ENUM(...) forsyde_enum{(long long)(__VA_ARGS__)}
#else
#define FORSYDE_ENUM(...) (__VA_ARGS__)
#endif

)";

static constexpr StringRef kOnlyCXX = R"(#ifdef __cplusplus
#define FORSYDE_IN_CXX(...) __VA_ARGS__
#else
#define FORSYDE_IN_CXX(...)
#endif

)";

void CodeEditor::refuseForCXX(SourceLocation loc, const Twine &what) {
  if (options.isCUDA)
    return tokens.refuse(loc, "C++ and CUDA have no " + what);
  // The file is still right as C.
  auto place = unit.locate(loc)->findInstanceOf<mlir::FileLineColLoc>();
  macros.insert(llvm::formatv("#ifdef __cplusplus\n#error \"line {0} of the "
                              "model is only C: C++ has no {1}\"\n#endif\n\n",
                              place.getLine(), what.str()));
}

std::string CodeEditor::convertToEnum() {
  macros.insert(kToEnum.str());
  return "FORSYDE_ENUM(";
}

/// Whether C++ has to be told the type of an enumeration's values. It would
/// give one just the range of its constants, and promote it to `int`.
static bool needsBase(const EnumDecl *enumeration) {
  const ASTContext &ast = enumeration->getASTContext();
  return !enumeration->isFixed() &&
         (enumeration->hasNameForLinkage() ||
          enumeration->isEmbeddedInDeclarator() ||
          llvm::any_of(enumeration->enumerators(), [&](const auto *constant) {
            return !ASTContext::hasSameType(constant->getType(), ast.IntTy);
          }));
}

/// C++ has the constants of such an enumeration only inside the struct.
static bool isInStruct(const EnumDecl *enumeration) {
  return enumeration->getLexicalDeclContext()->isRecord();
}

/// C++ does not convert to an enumeration, or between pointers, by itself.
void CodeEditor::editConversion(const ImplicitCastExpr *cast) {
  if (cast->isPartOfExplicitCast())
    return;
  QualType to = cast->getType();
  const Expr *source = cast->getSubExpr()->IgnoreParens();
  QualType from = source->getType();
  CastKind kind = cast->getCastKind();
  if (const auto *enumeration = to->getAsEnumDecl()) {
    const auto *reference = dyn_cast<DeclRefExpr>(source);
    if (kind != CK_LValueToRValue &&
        !(reference && ASTContext::hasSameType(from, ast.IntTy) &&
          reference->getDecl()->getDeclContext() == enumeration &&
          !isInStruct(enumeration)))
      tokens.wrap(cast->getSourceRange(), convertToEnum(), ")");
  } else if (to->isPointerType() && from->isPointerType() &&
             (kind == CK_BitCast || kind == CK_NoOp)) {
    if ((kind == CK_BitCast && !to->isVoidPointerType()) ||
        (from->getPointeeType().isConstQualified() &&
         !to->getPointeeType().isConstQualified()))
      addCast(cast, to);
  }
}

void CodeEditor::editReference(const DeclRefExpr *reference) {
  const ValueDecl *decl = reference->getDecl();
  const SourceManager &sources = ast.getSourceManager();
  if (sources.isInSystemHeader(decl->getLocation()))
    return;
  // The unit appends a number to the names of a closed scope.
  if (auto tag = localTags.find(decl->getName().split('.').first);
      tag != localTags.end() &&
      sources.isBeforeInTranslationUnit(decl->getLocation(), tag->second))
    refuseForCXX(reference->getLocation(),
                 "separate names for tags, so the type '" + tag->first() +
                     "' would hide this; rename one");

  // An enumerator is an `int` in C, and has its enumeration's type in C++.
  const auto *constant = dyn_cast<EnumConstantDecl>(decl);
  if (!constant)
    return;
  const auto *enumeration = cast<EnumDecl>(constant->getDeclContext());
  QualType type = reference->getType();
  if (isInStruct(enumeration))
    tokens.replace(
        reference->getLocation(),
        llvm::formatv("({0}){1}ull", spell(type),
                      constant->getInitVal().extOrTrunc(64).getZExtValue()));
  else if (needsBase(enumeration) && !type->isEnumeralType() &&
           !ASTContext::hasSameType(type, enumeration->getPromotionType()) &&
           !isa_and_present<CastExpr, ConstantExpr>(getParent()))
    addCast(reference, type);
}

bool CodeEditor::VisitTypeOfExprTypeLoc(TypeOfExprTypeLoc type) {
  if (!isInLibraryMacro(type.getTypeofLoc()))
    typed.insert(type.getUnderlyingExpr()->IgnoreParens());
  return true;
}

/// `'a'`, `x < y` and `c ? byte : byte` are narrower in C++ than in C, and an
/// array after a comma stays an array.
void CodeEditor::keepType(const Expr *expr) {
  if (!expr->isPRValue() || isa<CastExpr>(expr))
    return;
  QualType type = expr->getType();
  if (type->isIntegerType() && !type->isEnumeralType())
    tokens.wrap(expr->getSourceRange(), "((" + spell(type) + ")(", "))");
  else if (type->isPointerType() && !type->isVoidPointerType() &&
           isa<BinaryOperator, AbstractConditionalOperator>(expr))
    tokens.wrap(expr->getSourceRange(), "(&*(", "))");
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

std::string CodeEditor::spellInOrder(const Expr *init) {
  // Empty braces around a number need C23.
  if (isa<ImplicitValueInitExpr>(init)) {
    QualType type = init->getType();
    if (type->isEnumeralType())
      return convertToEnum() + "0)";
    return type->isScalarType() ? "0" : "{}";
  }
  const auto *list = dyn_cast<InitListExpr>(init);
  if (!list)
    return getText(init);
  SmallVector<std::string> parts;
  for (const Expr *part : list->inits())
    parts.push_back(spellInOrder(part));
  const FieldDecl *member = list->getInitializedFieldInUnion();
  std::string designator;
  if (member && member->getFieldIndex() != 0)
    designator = "." + tokens.getText(member->getLocation()) + " = ";
  return "{" + designator + llvm::join(parts, ", ") + "}";
}

/// Puts the designators of a list, and of those within it, in order.
void CodeEditor::editList(const InitListExpr *list) {
  bool isPlain = true, hasOrder = true;
  SmallVector<const InitListExpr *> lists = {list};
  while (!lists.empty()) {
    const InitListExpr *inner = lists.pop_back_val();
    isPlain &= hasPlainDesignators(inner);
    const FieldDecl *member = inner->getInitializedFieldInUnion();
    hasOrder &= !member || member->getFieldIndex() == 0 ||
                member->getIdentifier() != nullptr;
    const Expr *previous = nullptr;
    for (const Expr *part : inner->inits()) {
      // A range evaluates its value once.
      hasOrder &= part && !isa<DesignatedInitUpdateExpr>(part) &&
                  !(part == previous && part->HasSideEffects(ast));
      previous = part;
      if (const auto *nested = dyn_cast_if_present<InitListExpr>(part))
        lists.push_back(nested);
    }
  }
  if (isPlain)
    return;
  if (!hasOrder)
    return refuseForCXX(list->getBeginLoc(),
                        "such designators; assign the parts one by one");
  tokens.replace(list->getSourceRange(), spellInOrder(list));
}

/// In C++, a compound literal ends with its statement.
void CodeEditor::checkLifetime(const CompoundLiteralExpr *literal) {
  bool isAddress = false;
  for (const Stmt *user : llvm::drop_begin(llvm::reverse(path))) {
    const auto *unary = dyn_cast<UnaryOperator>(user);
    const auto *conversion = dyn_cast<CastExpr>(user);
    if (isa<CallExpr>(user) ||
        (conversion && conversion->getCastKind() == CK_LValueToRValue))
      return;
    isAddress |=
        (unary && unary->getOpcode() == UO_AddrOf) ||
        (conversion && conversion->getCastKind() == CK_ArrayToPointerDecay);
  }
  if (isAddress && !literal->isFileScope())
    refuseForCXX(literal->getBeginLoc(),
                 "compound literals that outlast their statement; give it a "
                 "variable");
}

void CodeEditor::editForCXX(const Expr *expr) {
  if (const auto *conversion = dyn_cast<ImplicitCastExpr>(expr)) {
    editConversion(conversion);
  } else if (!isInLibraryMacro(expr->getBeginLoc())) {
    if (const auto *reference = dyn_cast<DeclRefExpr>(expr))
      editReference(reference);
    else if (const auto *literal = dyn_cast<CompoundLiteralExpr>(expr))
      checkLifetime(literal);
    else if (isa<GenericSelectionExpr>(expr))
      refuseForCXX(expr->getExprLoc(), "_Generic");
    else if (const auto *choice = dyn_cast<ChooseExpr>(expr))
      tokens.replace(
          choice->getSourceRange(),
          "(" + tokens.getText(choice->getChosenSubExpr()->getSourceRange()) +
              ")");
    else if (isa<InitListExpr>(expr) &&
             !isa_and_present<InitListExpr>(getParent()))
      editList(cast<InitListExpr>(expr));
  }
  if (typed.contains(expr))
    keepType(expr);
}

void CodeEditor::editForCXX(const Decl *decl) {
  if (const auto *function = dyn_cast<FunctionDecl>(decl))
    for (const ParmVarDecl *parameter : function->parameters()) {
      if (!function->hasWrittenPrototype())
        refuseForCXX(parameter->getLocation(), "old-style parameters");
      else if (parameter->getType()
                   .getCanonicalType()
                   ->isVariablyModifiedType())
        refuseForCXX(parameter->getLocation(),
                     "parameters with rows of variable length");
      // The first length says nothing to a compiler.
      else if (auto array = parameter->getTypeSourceInfo()
                                ->getTypeLoc()
                                .getAs<VariableArrayTypeLoc>())
        tokens.replace(array.getBracketsRange(), "[]");
    }
  if (const auto *variable = dyn_cast<VarDecl>(decl);
      variable && variable->hasInit() &&
      variable->getType()->getContainedAutoType())
    typed.insert(variable->getInit()->IgnoreParens());

  const auto *tag = dyn_cast<TagDecl>(decl);
  if (!tag || !tag->isThisDeclarationADefinition())
    return;
  if (tag->getIdentifier() && tag->getParentFunctionOrMethod())
    localTags[tag->getName()] = tag->getLocation();
  SourceLocation brace = tag->getBraceRange().getBegin();
  if (!edited.insert({brace, brace, Stmt::NoStmtClass, 0}).second)
    return;
  auto onlyInCXX = [&](const std::string &text) {
    if (options.isCUDA)
      return text;
    macros.insert(kOnlyCXX.str());
    return "FORSYDE_IN_CXX(" + text + ")";
  };
  if (const auto *enumeration = dyn_cast<EnumDecl>(tag)) {
    if (needsBase(enumeration))
      tokens.wrap(brace,
                  onlyInCXX(": " + spell(enumeration->getIntegerType())) + " ");
  } else if (cast<RecordDecl>(tag)->field_empty()) {
    // Without this member, it would take a byte.
    tokens.wrap(brace, "", " " + onlyInCXX("char forsyde_nothing[0];") + " ");
  }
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
      .Case("typeof", "__typeof__")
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

std::string c::restateHeaders(ArrayRef<std::string> headers,
                              bool hasComplexStructs) {
  std::string text;
  if (llvm::is_contained(headers, "assert.h"))
    text += "#pragma push_macro(\"assert\")\n\n";
  if (llvm::is_contained(headers, "complex.h") && !hasComplexStructs)
    text += R"(/* nvcc has no imaginary literals. */
#ifdef __CUDACC__
inline float _Complex forsyde_i() { float _Complex i = 0; __imag__ i = 1; return i; }
#undef _Complex_I
#define _Complex_I forsyde_i()
#endif

)";
  return text;
}

/// Whether C++ might pick another overload, as `sin(float)` for `sin(double)`.
static bool convertsArgument(const CallExpr *call) {
  const FunctionDecl *callee = call->getDirectCallee();
  StringRef name = callee->getName();
  if (callee->isVariadic() || isInMathLibrary(name) ||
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
                      TokenEditor &tokens, Restatement::Text &text) {
  struct Needs {
    bool isExternal = false, isVariable = false, isMutable = false;
    bool isOnHost = false, isOnDevice = false;
  };
  // One declaration may have several declarators.
  llvm::MapVector<SourceLocation, Needs> places;
  bool needsStatic = !placement.isInNamespace || placement.onDevice.empty();
  auto note = [&](const Decl *decl) {
    const auto *variable = dyn_cast<VarDecl>(decl);
    const auto *function = dyn_cast<FunctionDecl>(decl);
    if (!function && !(variable && variable->hasGlobalStorage()))
      return;
    SourceLocation loc = decl->getBeginLoc();
    const Decl *definition = getDefinition(decl);
    // In a namespace, it would no longer declare the library's function.
    if (!definition) {
      if (placement.isInNamespace && function)
        tokens.replace(decl->getSourceRange(), "");
      return;
    }
    Needs &needs = places[loc];
    StorageClass storage =
        function ? function->getStorageClass() : variable->getStorageClass();
    if (storage == SC_Extern && needsStatic && tokens.getText(loc) == "extern")
      tokens.replace(loc, "static");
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
    if (needs.isExternal && needsStatic)
      qualifiers += "static ";
    tokens.wrap(loc, qualifiers);
  }
}
