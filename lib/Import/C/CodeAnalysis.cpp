//===- CodeAnalysis.cpp - What the code of a declaration does -------------===//

#include "CodeAnalysis.h"
#include "forsyde/Import/C/Restate.h"
#include "forsyde/Math/Functions.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/Expr.h"
#include "clang/Basic/Builtins.h"
#include "clang/Basic/SourceManager.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;

void c::walk(const Stmt *root, llvm::function_ref<void(const Stmt *)> visit) {
  SmallVector<const Stmt *> worklist = {root};
  while (!worklist.empty()) {
    if (const Stmt *statement = worklist.pop_back_val()) {
      visit(statement);
      llvm::append_range(worklist, statement->children());
    }
  }
}

const Stmt *c::getCode(const Decl *decl) {
  if (const auto *variable = dyn_cast<VarDecl>(decl))
    return variable->getInit();
  const auto *function = dyn_cast<FunctionDecl>(decl);
  return function && function->doesThisDeclarationHaveABody()
             ? function->getBody()
             : nullptr;
}

const Decl *c::getDefinition(const Decl *decl) {
  if (const auto *function = dyn_cast<FunctionDecl>(decl))
    return function->getDefinition();
  const auto *variable = dyn_cast<VarDecl>(decl);
  if (!variable)
    return decl;
  return variable->getDefinition()
             ? variable->getDefinition()
             : const_cast<VarDecl *>(variable->getMostRecentDecl())
                   ->getActingDefinition();
}

void c::forEachReference(const Decl *decl,
                         llvm::function_ref<void(const Decl *)> visit) {
  walk(getCode(decl), [&](const Stmt *statement) {
    if (const auto *reference = dyn_cast<DeclRefExpr>(statement))
      visit(reference->getDecl());
  });
}

void c::reach(const Decl *root, Decls &reached) {
  size_t next = reached.size();
  auto add = [&](const Decl *decl) {
    const auto *variable = dyn_cast<VarDecl>(decl);
    if (isa<FunctionDecl>(decl) || (variable && variable->hasGlobalStorage()))
      if (const Decl *definition = getDefinition(decl))
        reached.insert(definition);
  };
  add(root);
  while (next != reached.size())
    forEachReference(reached[next++], add);
}

void c::forEachFieldName(const Decl *decl,
                         llvm::function_ref<void(SourceLocation)> visit) {
  if (isa<FieldDecl>(decl))
    visit(decl->getLocation());
  if (const auto *scope = dyn_cast<DeclContext>(decl))
    for (const Decl *inner : scope->decls())
      forEachFieldName(inner, visit);

  const Stmt *code = getCode(decl);
  if (const auto *assertion = dyn_cast<StaticAssertDecl>(decl))
    code = assertion->getAssertExpr();
  else if (const auto *constant = dyn_cast<EnumConstantDecl>(decl))
    code = constant->getInitExpr();
  walk(code, [&](const Stmt *statement) {
    if (const auto *member = dyn_cast<MemberExpr>(statement))
      visit(member->getMemberLoc());
    else if (const auto *offset = dyn_cast<OffsetOfExpr>(statement))
      for (unsigned i = 0; i != offset->getNumComponents(); ++i)
        visit(offset->getComponent(i).getEndLoc());
  });
}

const FunctionDecl *c::findProcessFunction(ArrayRef<const Decl *> decls,
                                           StringRef symbol) {
  llvm::DenseSet<const Decl *> called;
  for (const Decl *decl : decls)
    forEachReference(decl, [&](const Decl *target) {
      if (!declaresSameEntity(target, decl))
        called.insert(target->getCanonicalDecl());
    });
  const FunctionDecl *best = nullptr;
  std::tuple<bool, bool, bool> bestRank;
  for (const Decl *decl : decls) {
    const auto *function = dyn_cast<FunctionDecl>(decl);
    if (!function || !getCode(function))
      continue;
    // A symbol that was taken has got a number.
    StringRef rest = symbol;
    bool isNamesake = rest.consume_front(function->getName()) &&
                      rest.ltrim("_0123456789").empty();
    std::tuple rank = {isNamesake,
                       !called.contains(function->getCanonicalDecl()),
                       !function->isStatic()};
    if (!best || rank > bestRank)
      std::tie(best, bestRank) = std::tie(function, rank);
  }
  return best;
}

const VarDecl *c::getVariable(const Expr *expr) {
  const auto *reference = dyn_cast<DeclRefExpr>(expr->IgnoreParenImpCasts());
  return reference ? dyn_cast<VarDecl>(reference->getDecl()) : nullptr;
}

//===----------------------------------------------------------------------===//
// Side effects
//===----------------------------------------------------------------------===//

/// Whether `object` is one of its function's own variables, or a part of one.
static bool isLocal(const Expr *object) {
  object = object->IgnoreParenImpCasts();
  if (const auto *member = dyn_cast<MemberExpr>(object))
    return !member->isArrow() && isLocal(member->getBase());
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(object))
    return element->getBase()
               ->IgnoreParenImpCasts()
               ->getType()
               ->isArrayType() &&
           isLocal(element->getBase());
  const VarDecl *variable = getVariable(object);
  return variable && variable->hasLocalStorage();
}

namespace {
/// What an expression and the functions that it calls do with memory.
struct Effects {
  explicit Effects(const Expr *expr);

  /// Whether a function writes to more than its own variables.
  bool writes = false;
  /// Whether a variable that outlives a call, and may change, is used.
  bool usesState = false;
  /// The variables that the expression names, and those among them that it
  /// hands to a function by address.
  llvm::SmallPtrSet<const VarDecl *, 4> named, lent;
};
} // namespace

Effects::Effects(const Expr *expr) {
  Decls reached;
  auto note = [&](const Stmt *statement) {
    const auto *reference = dyn_cast<DeclRefExpr>(statement);
    if (const VarDecl *variable = reference ? getVariable(reference) : nullptr)
      usesState |= variable->hasGlobalStorage() &&
                   !variable->getType().isConstant(variable->getASTContext());
    const auto *call = dyn_cast<CallExpr>(statement);
    const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
    if (!call ||
        (callee && (callee->isDefined() || callee->hasAttr<ConstAttr>())))
      return;
    // The library has state of its own, as for `rand`.
    if (!callee || !callee->getBuiltinID())
      usesState = writes = true;
    writes |= llvm::any_of(call->arguments(), [](const Expr *argument) {
      QualType pointee = argument->getType()->getPointeeType();
      return !pointee.isNull() && !pointee.isConstQualified();
    });
  };
  walk(expr, [&](const Stmt *statement) {
    note(statement);
    if (const auto *reference = dyn_cast<DeclRefExpr>(statement)) {
      reach(reference->getDecl(), reached);
      if (const VarDecl *variable = getVariable(reference))
        named.insert(variable);
    } else if (const auto *call = dyn_cast<CallExpr>(statement)) {
      for (const Expr *argument : call->arguments())
        if (argument->getType()->isPointerType())
          walk(argument, [&](const Stmt *part) {
            if (const auto *name = dyn_cast<DeclRefExpr>(part))
              lent.insert(getVariable(name));
          });
    }
  });
  for (const Decl *decl : reached)
    walk(getCode(decl), [&](const Stmt *statement) {
      note(statement);
      const auto *binary = dyn_cast<BinaryOperator>(statement);
      const auto *unary = dyn_cast<UnaryOperator>(statement);
      writes |=
          (binary && binary->isAssignmentOp() && !isLocal(binary->getLHS())) ||
          (unary && unary->isIncrementDecrementOp() &&
           !isLocal(unary->getSubExpr()));
    });
}

bool c::dependOnOrder(const Expr *first, const Expr *second) {
  Effects left(first), right(second);
  auto disturbs = [](const Effects &writer, const Effects &other) {
    return writer.writes &&
           ((writer.usesState && other.usesState) ||
            llvm::any_of(writer.lent, [&](const VarDecl *variable) {
              return other.named.contains(variable);
            }));
  };
  return disturbs(left, right) || disturbs(right, left);
}

//===----------------------------------------------------------------------===//
// The stack
//===----------------------------------------------------------------------===//

uint64_t c::countStackBytes(ArrayRef<const Decl *> decls) {
  uint64_t bytes = 0;
  bool isUnknown = false;
  for (const Decl *decl : decls) {
    auto add = [&](QualType type) {
      if (type->isVariablyModifiedType())
        isUnknown |= type->isArrayType();
      else if (type->isRecordType() || type->isConstantArrayType())
        bytes += decl->getASTContext().getTypeSizeInChars(type).getQuantity();
    };
    if (!isa<FunctionDecl>(decl))
      continue;
    Decls callees;
    forEachReference(decl, [&](const Decl *used) { reach(used, callees); });
    isUnknown |= callees.contains(decl);
    for (const ParmVarDecl *parameter : cast<FunctionDecl>(decl)->parameters())
      add(parameter->getType());
    add(cast<FunctionDecl>(decl)->getReturnType());
    walk(getCode(decl), [&](const Stmt *statement) {
      if (const auto *locals = dyn_cast<DeclStmt>(statement))
        for (const Decl *local : locals->decls())
          if (isa<VarDecl>(local) && cast<VarDecl>(local)->hasLocalStorage())
            add(cast<VarDecl>(local)->getType());
      if (isa<CallExpr, CompoundLiteralExpr>(statement))
        add(cast<Expr>(statement)->getType());
      if (const auto *call = dyn_cast<CallExpr>(statement))
        isUnknown |= call->getBuiltinCallee() == Builtin::BIalloca ||
                     call->getBuiltinCallee() == Builtin::BI__builtin_alloca;
    });
  }
  return bytes + (isUnknown ? kUnknownStackBytes : 0);
}

//===----------------------------------------------------------------------===//
// What device code lacks
//===----------------------------------------------------------------------===//

/// nvcc drops device code on complex numbers without a word.
static StringRef findObstacle(QualType type, bool hasComplexStructs) {
  const clang::Type *element = type->getBaseElementTypeUnsafe();
  if (element->isAnyComplexType() && !hasComplexStructs)
    return "complex numbers";
  if (element->isVectorType())
    return "vector types";
  if (element->isSpecificBuiltinType(BuiltinType::LongDouble))
    return "long double";
  if (type.getCanonicalType()->isVariablyModifiedType())
    return "a variable-length array";
  if (const RecordDecl *record = element->getAsRecordDecl())
    for (const FieldDecl *field : record->fields())
      if (StringRef found = findObstacle(field->getType(), hasComplexStructs);
          !found.empty())
        return found;
  return {};
}

bool c::isInMathLibrary(StringRef name) {
  name.consume_front("__builtin_");
  const MathFunction *function = lookupMathFunction(name);
  return function && (function->kind != MathFunction::Native ||
                      function->name == "roundeven");
}

bool c::isComplexAccessor(StringRef name) {
  name.consume_front("__builtin_");
  name.consume_back("f");
  return name == "creal" || name == "cimag" || name == "conj";
}

static bool isInDeviceLibrary(StringRef name) {
  static constexpr StringRef kBuiltins[] = {
      "complex", "expect",   "huge_val", "huge_valf",  "inf",
      "inff",    "isfinite", "isinf",    "isinf_sign", "isnan",
      "nan",     "nanf",     "signbit",  "unreachable"};
  static constexpr StringRef kOthers[] = {"abs",    "labs",  "llabs", "memcpy",
                                          "memset", "isinf", "isnan"};
  // What a macro of <tgmath.h> calls is judged by its body.
  if (isInMathLibrary(name) || isComplexAccessor(name) ||
      name.starts_with("__tg_"))
    return true;
  if (name.consume_front("__builtin_"))
    return llvm::is_contained(kBuiltins, name) || name.starts_with("clz") ||
           name.starts_with("ctz") || name.starts_with("popcount");
  return llvm::is_contained(kOthers, name) || lookupMathFunction(name);
}

std::string c::findDeviceObstacle(const Decl *decl, bool hasComplexStructs) {
  const SourceManager &sources = decl->getASTContext().getSourceManager();
  std::string obstacle;
  walk(getCode(decl), [&](const Stmt *statement) {
    const auto *expr = dyn_cast<Expr>(statement);
    if (!expr || !obstacle.empty())
      return;
    obstacle = findObstacle(expr->getType(), hasComplexStructs).str();
    const auto *call = dyn_cast<CallExpr>(expr);
    const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
    if (callee &&
        (!callee->isDefined() ||
         sources.isInSystemHeader(callee->getLocation())) &&
        !isInDeviceLibrary(callee->getName()))
      obstacle = "'" + callee->getName().str() + "'";
  });
  return obstacle;
}
