//===- UnsetValues.cpp - Reads that nothing can have written --------------===//
//
// A read is certain to be a mistake if no path writes any part of the variable
// before it first comes to that read. Clang's -Wuninitialized asks about every
// time that the read runs, so it misses `max = x[k] > max ? x[k] : max` in a
// loop. It also leaves out arrays and structs.
//
//===----------------------------------------------------------------------===//

#include "UnsetValues.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Expr.h"
#include "clang/AST/ParentMap.h"
#include "clang/Analysis/CFG.h"
#include "llvm/ADT/MapVector.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::c;

namespace {

/// What a statement does to a variable. Whatever we cannot follow, such as
/// taking its address, counts as a write.
struct Event {
  enum Kind : uint8_t { Declare, Read, Update, Write, Nothing };

  Kind kind;
  const Stmt *statement;
};

/// The events of one variable in each block, in order.
using Events = llvm::DenseMap<const CFGBlock *, SmallVector<Event, 2>>;

} // namespace

/// Whether `parent` stands for the object `child`, or for a part of it.
static bool selectsPart(const Stmt *parent, const Expr *child) {
  if (const auto *cast = dyn_cast<ImplicitCastExpr>(parent))
    return cast->getCastKind() == CK_ArrayToPointerDecay;
  if (const auto *subscript = dyn_cast<ArraySubscriptExpr>(parent))
    return subscript->getBase() == child;
  if (const auto *unary = dyn_cast<UnaryOperator>(parent))
    return unary->getOpcode() == UO_Deref;
  return isa<ParenExpr, MemberExpr>(parent);
}

static bool isLoad(const Stmt *statement) {
  const auto *cast = dyn_cast_if_present<ImplicitCastExpr>(statement);
  return cast && cast->getCastKind() == CK_LValueToRValue;
}

/// Of an output parameter, it is the pointee that counts.
static Event classify(const DeclRefExpr *reference, const ParentMap &parents) {
  const Expr *object = reference;
  if (isa<ParmVarDecl>(reference->getDecl())) {
    if (!isLoad(parents.getParent(object)))
      return {Event::Write, reference};
    object = cast<Expr>(parents.getParent(object));
  }
  const Stmt *user = parents.getParent(object);
  for (; user && selectsPart(user, object); user = parents.getParent(object))
    object = cast<Expr>(user);

  if (isLoad(user)) {
    const auto *consumer =
        dyn_cast_if_present<CastExpr>(parents.getParentIgnoreParens(user));
    // A struct may be copied before it is filled.
    bool isHarmless = !object->getType()->isScalarType() ||
                      (consumer && consumer->getCastKind() == CK_ToVoid);
    return {isHarmless ? Event::Nothing : Event::Read, user};
  }
  const auto *unary = dyn_cast_if_present<UnaryOperator>(user);
  const auto *binary = dyn_cast_if_present<BinaryOperator>(user);
  if (object->isLValue() && unary && unary->isIncrementDecrementOp())
    return {Event::Update, user};
  if (object->isLValue() && binary && binary->isAssignmentOp())
    return {binary->isCompoundAssignmentOp() ? Event::Update : Event::Write,
            user};
  return {Event::Write, reference};
}

/// Follows every path from the entry. `step` takes each event with whether the
/// variable has been written, and says whether to go on.
static void followPaths(const CFG &cfg, const Events &events,
                        llvm::function_ref<bool(const Event &, bool)> step) {
  using State = llvm::PointerIntPair<const CFGBlock *, 1, bool>;
  llvm::SetVector<State> states;
  states.insert({&cfg.getEntry(), false});
  for (size_t next = 0; next != states.size(); ++next) {
    const CFGBlock *block = states[next].getPointer();
    bool isWritten = states[next].getInt();
    auto own = events.find(block);
    if (own != events.end() &&
        !llvm::all_of(own->second, [&](const Event &event) {
          bool goesOn = step(event, isWritten);
          if (event.kind != Event::Read)
            isWritten = event.kind != Event::Declare;
          return goesOn;
        }))
      continue;
    for (const CFGBlock *successor : block->succs())
      if (successor)
        states.insert({successor, isWritten});
  }
}

static const Stmt *findUnsetRead(const CFG &cfg, const Events &events) {
  llvm::SetVector<const Stmt *> suspects;
  followPaths(cfg, events, [&](const Event &event, bool isWritten) {
    if (!isWritten &&
        (event.kind == Event::Read || event.kind == Event::Update))
      suspects.insert(event.statement);
    return true;
  });
  for (const Stmt *read : suspects) {
    bool mayBeSet = false;
    followPaths(cfg, events, [&](const Event &event, bool isWritten) {
      mayBeSet |= event.statement == read && isWritten;
      return event.statement != read && !mayBeSet;
    });
    if (!mayBeSet)
      return read;
  }
  return nullptr;
}

static std::unique_ptr<CFG> buildCFG(const FunctionDecl *function) {
  CFG::BuildOptions options;
  options.setAllAlwaysAdd();
  return CFG::buildCFG(function, function->getBody(),
                       &function->getASTContext(), options);
}

static bool startsUnset(const Decl *decl) {
  const auto *variable = dyn_cast<VarDecl>(decl);
  return variable && variable->hasLocalStorage() && !variable->hasInit();
}

static std::optional<UnsetValue> findIn(const FunctionDecl *function,
                                        ArrayRef<ParmVarDecl *> outputs) {
  llvm::MapVector<const Decl *, Events> variables;
  for (const ParmVarDecl *output : outputs)
    variables.try_emplace(output);
  SmallVector<const DeclRefExpr *> references;
  walk(function->getBody(), [&](const Stmt *statement) {
    if (const auto *reference = dyn_cast<DeclRefExpr>(statement))
      references.push_back(reference);
    if (const auto *locals = dyn_cast<DeclStmt>(statement))
      for (const Decl *local :
           llvm::make_filter_range(locals->decls(), startsUnset))
        variables.try_emplace(local);
  });
  std::unique_ptr<CFG> cfg = variables.empty() ? nullptr : buildCFG(function);
  if (!cfg)
    return std::nullopt;

  ParentMap parents(function->getBody());
  llvm::DenseMap<const Stmt *, std::pair<const Decl *, Event>> uses;
  for (const DeclRefExpr *reference : references)
    if (variables.contains(reference->getDecl()))
      if (Event event = classify(reference, parents);
          event.kind != Event::Nothing)
        uses.try_emplace(event.statement, reference->getDecl(), event);
  for (const CFGBlock *block : *cfg)
    for (const CFGElement &element : *block) {
      std::optional<CFGStmt> step = element.getAs<CFGStmt>();
      const Stmt *statement = step ? step->getStmt() : nullptr;
      // The graph has a statement of its own for each variable.
      if (const auto *local = dyn_cast_if_present<DeclStmt>(statement);
          local && variables.contains(local->getSingleDecl()))
        variables[local->getSingleDecl()][block].push_back(
            {Event::Declare, local});
      else if (auto use = uses.find(statement); use != uses.end())
        variables[use->second.first][block].push_back(use->second.second);
    }

  for (const auto &[variable, events] : variables)
    if (const Stmt *read = findUnsetRead(*cfg, events))
      return UnsetValue{
          read->getBeginLoc(),
          (isa<ParmVarDecl>(variable) ? "output '" : "variable '") +
              cast<VarDecl>(variable)->getNameAsString() +
              "' is read before anything sets it; " +
              (isa<ParmVarDecl>(variable)
                   ? "an output starts unset in every call, so write it first"
                   : "give it an initial value")};
  return std::nullopt;
}

/// Whether the function can come to its end, and has no `return` at all.
static bool lacksResult(const FunctionDecl *function) {
  bool returns = function->getReturnType()->isVoidType();
  walk(function->getBody(),
       [&](const Stmt *statement) { returns |= isa<ReturnStmt>(statement); });
  std::unique_ptr<CFG> cfg = returns ? nullptr : buildCFG(function);
  return cfg && llvm::any_of(cfg->getExit().preds(), [&](const CFGBlock *last) {
           return last && !last->hasNoReturnElement();
         });
}

std::optional<UnsetValue> UnsetValueFinder::find(const FunctionDecl *function,
                                                 unsigned numInputs) {
  if (!function->doesThisDeclarationHaveABody())
    return std::nullopt;
  if (lacksResult(function))
    return UnsetValue{function->getBodyRBrace(),
                      "function '" + function->getNameAsString() +
                          "' never sets its result; add a 'return'"};
  if (std::optional<UnsetValue> found =
          findIn(function, function->parameters().drop_front(numInputs)))
    return found;

  size_t numKnown = reached.size();
  reach(function, reached);
  for (const Decl *decl : reached.getArrayRef().drop_front(numKnown))
    if (const auto *helper = dyn_cast<FunctionDecl>(decl);
        helper && helper != function && helper->hasBody())
      if (std::optional<UnsetValue> found = findIn(helper, {}))
        return found;
  return std::nullopt;
}
