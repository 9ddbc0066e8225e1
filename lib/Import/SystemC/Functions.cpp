//===- Functions.cpp - What a model's headers define ----------------------===//

#include "Functions.h"
#include "../C/CodeAnalysis.h"
#include "Bodies.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclFriend.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/AST/Mangle.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/StringExtras.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

static constexpr size_t kMaxListed = 40;

std::string systemc::getBindingName(StringRef process, StringRef key) {
  return (process + (key == "_ns_func"   ? ".ns"
                     : key == "_od_func" ? ".od"
                                         : ""))
      .str();
}

/// In a pattern, `*` stands for any characters of one name, and `?` for one.
static bool matches(StringRef pattern, StringRef name) {
  if (pattern.consume_front("*"))
    for (; !name.empty() && !name.starts_with("."); name = name.drop_front())
      if (matches(pattern.ltrim('*'), name))
        return true;
  if (pattern.empty() || name.empty())
    return name.empty() && pattern.ltrim('*').empty();
  if (pattern.starts_with("*"))
    return matches(pattern, name);
  return (pattern[0] == name[0] || (pattern[0] == '?' && name[0] != '.')) &&
         matches(pattern.drop_front(), name.drop_front());
}

static bool isTail(StringRef tail, StringRef name) {
  for (; !name.empty(); name = name.split('.').second)
    if (matches(tail, name))
      return true;
  return false;
}

const std::string *
systemc::findBinding(const std::map<std::string, std::string> &bindings,
                     StringRef name) {
  for (StringRef tail = name; !tail.empty(); tail = tail.split('.').second)
    if (auto found = bindings.find(tail.str()); found != bindings.end())
      return &found->second;
  const std::string *best = nullptr;
  size_t length = 0;
  for (const auto &[pattern, value] : bindings)
    if (pattern.size() > length && isTail(pattern, name)) {
      best = &value;
      length = pattern.size();
    }
  return best;
}

mlir::LogicalResult systemc::checkBindings(const Network &network,
                                           const SystemCOptions &options) {
  auto check = [&](StringRef flag, const auto &bindings, StringRef what,
                   ArrayRef<llvm::StringLiteral> keys) -> mlir::LogicalResult {
    llvm::SetVector<std::string, std::vector<std::string>,
                    std::set<std::string>>
        names;
    for (const Process &process : network.processes)
      for (StringRef key : keys)
        if (process.getArgument(key)) {
          names.insert(process.name);
          names.insert(getBindingName(process.name, key));
        }
    for (StringRef given : llvm::make_first_range(bindings))
      if (llvm::none_of(names,
                        [&](StringRef name) { return isTail(given, name); }))
        return mlir::emitError(network.loc)
               << flag << ": no process '" << given << "' has " << what
               << (names.empty() ? "" : "; these have: ")
               << llvm::join(names.getArrayRef().take_front(kMaxListed), ", ")
               << (names.size() > kMaxListed ? ", ..." : "");
    return mlir::success();
  };
  return mlir::success(
      succeeded(check("--bind", options.functions, "a function",
                      {"_func", "_ns_func", "_od_func"})) &&
      succeeded(check("--initial", options.initialValues, "an initial value",
                      kValueKeys)));
}

Declarations::Declarations(c::TranslationUnit &unit) : unit(unit) {
  read(unit.getASTContext().getTranslationUnitDecl());
}

const CXXRecordDecl *Declarations::findModule(StringRef name) const {
  auto named = llvm::filter_to_vector(
      modules, [&](const CXXRecordDecl *it) { return it->getName() == name; });
  return named.size() == 1 ? named[0] : nullptr;
}

void Declarations::addIfMissing(const Decl *decl) {
  const auto *function = dyn_cast<FunctionDecl>(decl);
  const auto *variable = dyn_cast<VarDecl>(decl);
  if (decl->isTemplated() ||
      (function ? function->isDefined() || function->getBuiltinID() ||
                      function->isPureVirtual() ||
                      isa<CXXDeductionGuideDecl>(function)
                : !variable || !variable->hasGlobalStorage() ||
                      variable->hasDefinition()) ||
      llvm::any_of(decl->redecls(), [](const Decl *it) {
        return it->getASTContext().getSourceManager().isInSystemHeader(
            it->getLocation());
      }))
    return;
  ASTNameGenerator symbols(decl->getASTContext());
  if (!isa<CXXConstructorDecl, CXXDestructorDecl>(decl))
    missing[symbols.getName(decl)] = cast<NamedDecl>(decl);
  else
    for (const std::string &symbol : symbols.getAllManglings(decl))
      missing[symbol] = function;
}

void Declarations::read(const DeclContext *scope) {
  ASTContext &ast = unit.getASTContext();
  const SourceManager &sources = ast.getSourceManager();
  auto addVariable = [&](const VarDecl *variable) {
    if (variable && variable->hasGlobalStorage() &&
        !variable->getType().isConstant(ast) && !variable->isTemplated() &&
        (variable == variable->getDefinition() ||
         variable == variable->getActingDefinition())) {
      const auto *outer = dyn_cast<FunctionDecl>(variable->getDeclContext());
      variables[outer && !ast.getLangOpts().CPlusPlus
                    ? (outer->getName() + "." + variable->getName()).str()
                    : ASTNameGenerator(ast).getName(variable)] = variable;
    }
  };
  for (const Decl *decl : scope->decls()) {
    if (sources.isInSystemHeader(sources.getExpansionLoc(decl->getLocation())))
      continue;
    // C declares a function by calling it.
    if (!decl->isImplicit() || !ast.getLangOpts().CPlusPlus)
      addIfMissing(decl);
    if (const auto *pal = dyn_cast<FriendDecl>(decl);
        pal && pal->getFriendDecl())
      addIfMissing(pal->getFriendDecl());
    if (decl->isImplicit())
      continue;
    if (const auto *alias = dyn_cast<TypedefNameDecl>(decl))
      aliases[alias->getName()] = alias->getUnderlyingType();
    if (isa<NamespaceDecl, LinkageSpecDecl, CXXRecordDecl>(decl))
      read(cast<DeclContext>(decl));
    const auto *named = dyn_cast<NamedDecl>(decl);
    if (!named || !named->getIdentifier())
      continue;
    const auto *pattern = dyn_cast<ClassTemplateDecl>(decl);
    if (const auto *record = pattern ? pattern->getTemplatedDecl()
                                     : dyn_cast<CXXRecordDecl>(decl);
        isModule(record) && record->isThisDeclarationADefinition())
      modules.push_back(record);
    const FunctionDecl *function = decl->getAsFunction();
    if (function)
      for (const Decl *local : function->decls()) {
        addVariable(dyn_cast<VarDecl>(local));
        addIfMissing(local);
      }
    if (const auto *variable = dyn_cast<VarDecl>(decl)) {
      QualType type = variable->getType();
      const CXXRecordDecl *record = type->getAsCXXRecordDecl();
      if (type->isFunctionPointerType() ||
          (record && (record->isLambda() || (record->isInStdNamespace() &&
                                             record->getName() == "function"))))
        functions.push_back(named);
      addVariable(variable);
    } else if (function && function->getName() == "get_type_name" &&
               function->getTemplateSpecializationArgs()) {
      c::walk(function->getBody(), [&](const Stmt *statement) {
        if (const auto *name = dyn_cast<clang::StringLiteral>(statement))
          types[name->getString()] =
              function->getTemplateSpecializationArgs()->get(0).getAsType();
      });
    } else if (function && decl->isCanonicalDecl() &&
               !function->isCXXInstanceMember() &&
               !function->isFunctionTemplateSpecialization()) {
      functions.push_back(named);
    }
  }
}

/// The number of parameters of the function that is the argument `key`.
static unsigned getArity(const Process &process, StringRef key) {
  switch (process.kind) {
  case Kind::Comb:
    return process.inputs.size() + 1;
  case Kind::Sink:
    return 1;
  case Kind::DpReduce:
  case Kind::DpScan:
  case Kind::Mealy:
    return 3;
  default:
    return key == "_ns_func" ? 3 : 2;
  }
}

static bool mayTake(const NamedDecl *decl, unsigned arity) {
  const FunctionDecl *function = decl->getAsFunction();
  return !function || (function->getMinRequiredArguments() <= arity &&
                       arity <= function->getNumParams());
}

static std::string getQualifiedName(const NamedDecl *decl) {
  PrintingPolicy policy = decl->getASTContext().getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  std::string name;
  llvm::raw_string_ostream os(name);
  decl->printQualifiedName(os, policy);
  return name;
}

SmallVector<const NamedDecl *> Declarations::getMatches(StringRef name,
                                                        unsigned arity) const {
  SmallVector<const NamedDecl *> matches =
      llvm::filter_to_vector(functions, [&](const NamedDecl *decl) {
        return decl->getName() == name;
      });
  auto fits = [&](const NamedDecl *decl) { return mayTake(decl, arity); };
  if (llvm::any_of(matches, fits))
    llvm::erase_if(matches, std::not_fn(fits));
  return matches;
}

bool Declarations::isUnique(StringRef name, const Process &process,
                            StringRef key) const {
  auto matches = getMatches(name, getArity(process, key));
  return matches.size() == 1 && !isa<FunctionTemplateDecl>(matches[0]);
}

mlir::FailureOr<Callee> Declarations::findFunction(StringRef name,
                                                   const Process &process,
                                                   StringRef key) const {
  unsigned arity = getArity(process, key);
  auto matches = getMatches(name, arity);
  if (isUnique(name, process, key)) {
    const FunctionDecl *function = matches[0]->getAsFunction();
    const NamedDecl *decl = function && function->isDefined()
                                ? function->getDefinition()
                                : matches[0];
    return Callee{"::" + getQualifiedName(decl), name.str(),
                  unit.locate(decl->getLocation())};
  }

  mlir::InFlightDiagnostic error =
      mlir::emitError(process.getArgument(key)->loc)
      << process.describe() << ": ";
  StringRef scope;
  if (matches.size() == 1) {
    error << "'" << name << "' is a template, whose arguments the XML lacks";
  } else if (!matches.empty()) {
    scope = "::";
    error << "several functions are named '" << name << "'";
  } else {
    error << "no header has a function '" << name << "'";
    matches = llvm::filter_to_vector(functions, [&](const NamedDecl *decl) {
      const FunctionDecl *function = decl->getAsFunction();
      return mayTake(decl, arity) &&
             (!function || function->getReturnType()->isVoidType());
    });
  }
  if (functions.empty())
    return error << "; name the folder of the model's headers with -I";
  error << "; choose one with --bind " << getBindingName(process.name, key)
        << "=FUNCTION";
  for (const NamedDecl *decl : matches)
    error.attachNote(unit.locate(decl->getLocation()))
        << "candidate: " << scope << getQualifiedName(decl)
        << (isa<FunctionTemplateDecl>(decl) ? "<...>" : "");
  return error;
}
