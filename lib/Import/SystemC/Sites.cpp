//===- Sites.cpp - Where modules make their processes ---------------------===//

#include "Sites.h"
#include "Constructors.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/SourceManager.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

/// The path of the composite around `name`, and the rest.
static std::pair<StringRef, StringRef> splitPath(StringRef name) {
  return name.contains('.') ? name.rsplit('.') : std::pair(StringRef(), name);
}

static const CXXRecordDecl *getOwner(const Body &body) {
  const auto *method = dyn_cast_if_present<CXXMethodDecl>(body.function);
  return method ? method->getParent()->getDefinition() : nullptr;
}

Sites::Sites(const Network &network, const Declarations &declarations,
             ArrayRef<Body> bodies, const ASTContext &ast)
    : network(network), declarations(declarations), bodies(bodies) {
  for (const Process &process : network.processes)
    parts[splitPath(process.name).first].push_back(
        {splitPath(process.name).second, process.kind});
  components[""] = network.name;
  for (const Instance &instance : network.instances) {
    parts[splitPath(instance.name).first].push_back(
        {splitPath(instance.name).second, std::nullopt});
    components[instance.name] = instance.component;
  }

  for (const Body &body : bodies)
    if (body.isSkipped && body.function)
      read(body, getOwner(body));
  for (const CXXRecordDecl *module : declarations.getModules())
    for (const FieldDecl *field : module->fields())
      if (const Expr *value = field->getInClassInitializer())
        read(initializers.emplace_back(
                 Body{nullptr,
                      readWords({field->getLocation(), value->getEndLoc()},
                                ast.getSourceManager()),
                      /*isSkipped=*/true}),
             module);
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

bool Sites::resolve(QualType type, Site &site) const {
  const NamedDecl *decl = type->getAsCXXRecordDecl();
  if (const auto *use = type->getAs<TemplateSpecializationType>();
      use && use->getTemplateName().getAsTemplateDecl() && !use->isTypeAlias())
    decl = use->getTemplateName().getAsTemplateDecl();
  if (!decl || !decl->getIdentifier())
    return false;
  if (const auto *instance =
          dyn_cast_if_present<ClassTemplateSpecializationDecl>(
              type->getAsCXXRecordDecl()))
    for (const TemplateArgument &argument :
         instance->getTemplateArgs().asArray()) {
      llvm::raw_string_ostream os(site.templateArguments.emplace_back());
      argument.print(decl->getASTContext().getPrintingPolicy(), os,
                     /*IncludeType=*/true);
    }
  site.module = declarations.findModule(decl->getName());
  if (!site.module &&
      StringRef(decl->getQualifiedNameAsString()).starts_with("ForSyDe::"))
    site.kind = findKind(decl->getName());
  return site.module || site.kind;
}

bool Sites::resolve(StringRef name, Site &site) const {
  if ((site.module = declarations.findModule(name)))
    return true;
  QualType alias = declarations.findAlias(name);
  return alias.isNull() ? (site.kind = findKind(name)).has_value()
                        : resolve(alias, site);
}

/// The position of the name, such as `comb` in `SY::comb<int, int>`, that ends
/// at `last`.
static size_t findName(Words words, size_t last) {
  return words.get(last).is(tok::greater, tok::greatergreater)
             ? words.findOpeningAngle(last) - 1
             : last;
}

void Sites::read(const Body &body, const CXXRecordDecl *owner) {
  Words words = body.words;
  // Until the braces of the body, a call initialises a member or a base.
  size_t start = words.size() - 1;
  for (size_t at = 0; body.function && at < words.size();
       at = words.findClosing(at) + 1)
    start = at;
  for (size_t open : llvm::seq(words.size())) {
    if (!words[open].is(tok::l_paren, tok::l_brace))
      continue;
    Site site;
    site.owner = owner;
    site.body = &body;
    size_t end = open - 1, name = findName(words, end);
    StringRef callee = words.get(name).text;
    auto resolveType = [&](size_t last) {
      size_t at = findName(words, last);
      for (Words argument : words.between(at + 2, last).split())
        site.templateArguments.push_back(argument.str());
      return words.get(at).isName() && resolve(words[at].text, site);
    };
    auto resolveField = [&] {
      if (owner)
        for (const FieldDecl *field : owner->fields())
          if (field->getName() == callee)
            return resolve(field->getType(), site);
      return resolveType(end);
    };
    size_t first = name;
    while (words.get(first - 1).is(tok::coloncolon))
      first -= words.get(first - 2).isName() && words[first - 2].text != "new"
                   ? 2
                   : 1;

    bool isSite = false;
    if (!words.get(name).isName())
      continue;
    if (isAmong(callee, "make_shared make_unique"))
      isSite = resolveType(end - words[end].is(tok::greater));
    else if (words.get(first - 1).text == "new" ||
             callee.starts_with("make_") || callee.starts_with("add_"))
      isSite = resolveType(end);
    else if (open < start)
      isSite = resolveField();
    else // The declaration of a variable.
      isSite = name == end && resolveType(name - 1);
    site.arguments = words.getArguments(open);
    if (!site.arguments.empty() && site.arguments[0].hasAny("this") &&
        site.arguments[0].size() <= 2)
      site.arguments.erase(site.arguments.begin());
    if (isSite && !site.arguments.empty() &&
        llvm::none_of(site.arguments, std::mem_fn(&Words::empty)))
      sites.push_back(std::move(site));
  }
}

//===----------------------------------------------------------------------===//
// Names
//===----------------------------------------------------------------------===//

static constexpr size_t kExactFit = 1000;

/// How well the expression `words` fits `name`: 0 if it cannot give that, and
/// otherwise the more, the more of it is written out.
static size_t getFit(Words words, StringRef name) {
  SmallVector<StringRef> pieces;
  bool isComputed = false, isAnchored = true;
  for (const Word &word : words) {
    if (word.is(tok::string_literal)) {
      pieces.push_back(word.text.trim('"'));
    } else if (word.is(tok::raw_identifier, tok::numeric_constant,
                       tok::char_constant) &&
               !isAmong(word.text, "c_str sc_core sc_module_name std string")) {
      isComputed = true;
      isAnchored &= !pieces.empty();
    }
  }
  if (!isComputed)
    return llvm::join(pieces, "") == name ? kExactFit : 0;
  size_t fit = 1;
  if (words.hasAny("?") || StringRef(llvm::join(pieces, "")).contains('%'))
    return fit;
  for (StringRef piece : pieces) {
    size_t at = name.find(piece);
    if (at == StringRef::npos || (std::exchange(isAnchored, false) && at != 0))
      return 0;
    name = name.drop_front(at + piece.size());
    fit += piece.size();
  }
  return fit;
}

static bool isAlike(Kind a, Kind b) {
  // The library's helper for `scombMN` is named `make_scombN`.
  return a == b || (a == Kind::CombN && b == Kind::CombMN);
}

static bool inherits(const CXXRecordDecl *module, const CXXRecordDecl *base) {
  if (!module || !module->hasDefinition())
    return false;
  return declaresSameEntity(module, base) ||
         llvm::any_of(module->bases(), [&](const CXXBaseSpecifier &it) {
           return inherits(it.getType()->getAsCXXRecordDecl(), base);
         });
}

/// Whether `module` is a process with a function of its own, and no composite.
static bool isLeaf(const CXXRecordDecl *module) {
  return module && module->hasDefinition() &&
         (StringRef(module->getQualifiedNameAsString()) == "ForSyDe::process" ||
          llvm::any_of(module->bases(), [](const CXXBaseSpecifier &it) {
            return it.getType()->isDependentType() ||
                   isLeaf(it.getType()->getAsCXXRecordDecl());
          }));
}

std::pair<SmallVector<const Site *>, size_t>
Sites::match(const CXXRecordDecl *module, Part part) const {
  SmallVector<const Site *> best;
  size_t bestFit = 0;
  for (const Site &site : sites) {
    // Any module may call a function that makes processes.
    if (site.owner && !inherits(module, site.owner))
      continue;
    if (site.kind ? !part.kind || !isAlike(*site.kind, *part.kind)
                  : part.kind && !isLeaf(site.module))
      continue;
    size_t fit = getFit(site.arguments[0], part.name);
    if (fit > bestFit)
      best.clear();
    if (fit != 0 && fit >= bestFit) {
      best.push_back(&site);
      bestFit = fit;
    }
  }
  return {best, bestFit};
}

void Sites::guessModule(StringRef path, StringRef component,
                        Scope &scope) const {
  size_t bestScore = 0;
  auto own = parts.find(path);
  if (own == parts.end())
    return;
  for (const CXXRecordDecl *module : declarations.getModules()) {
    size_t score = 0;
    bool hasAll = true;
    for (Part part : own->second) {
      size_t fit = match(module, part).second;
      hasAll &= fit != 0;
      score += fit > 1 ? fit : 0;
    }
    // Some parts may be made by macros.
    bool isNamed = module->getName().equals_insensitive(component);
    if (!isNamed && (!hasAll || score == 0))
      continue;
    score += isNamed;
    if (score == bestScore)
      scope.rival = module;
    if (score > bestScore) {
      scope.module = module;
      scope.rival = nullptr;
      bestScore = score;
    }
  }
}

const Scope &Sites::getScope(StringRef path) {
  auto [entry, isNew] = scopes.try_emplace(path);
  Scope &scope = entry->second;
  if (!isNew)
    return scope;
  SmallVector<const Site *> makers;
  if (!path.empty()) {
    scope.parent = &getScope(splitPath(path).first);
    scope.name = splitPath(path).second;
    if (!scope.parent->rival)
      makers = match(scope.parent->module, {scope.name, std::nullopt}).first;
  }
  if (!makers.empty() && llvm::all_of(makers, [&](const Site *it) {
        return it->module == makers[0]->module;
      }))
    scope.module = makers[0]->module;
  else
    guessModule(path, components.lookup(path), scope);

  // The network may be a part of a larger one, or be made by `sc_main`.
  if (path.empty() && scope.module)
    for (const Site &site : sites)
      if (site.module == scope.module)
        makers.push_back(&site);
  if (makers.size() == 1 && makers[0]->module == scope.module) {
    scope.site = makers[0];
    if (path.empty())
      scope.parent = &otherScopes.emplace_back(
          Scope{scope.site->owner, nullptr, nullptr, nullptr, ""});
  }
  return scope;
}

//===----------------------------------------------------------------------===//
// Arguments
//===----------------------------------------------------------------------===//

/// After the name come the functions, and then the value.
static unsigned getPosition(Kind kind, StringRef key) {
  if (kind == Kind::Moore || kind == Kind::Mealy)
    return key == "_ns_func" ? 1 : key == "_od_func" ? 2 : 3;
  return key != "_func" && (kind == Kind::Source || kind == Kind::DpScan) ? 2
                                                                          : 1;
}

/// Whether `part` has a name that the rest of `body` declares.
static bool namesLocal(Words part, const Body &body, ArrayRef<Body> bodies) {
  Words words = body.words;
  Mentions mentions(words, bodies);
  for (size_t at = 0; at < words.size(); at = words.findLambdaEnd(at) + 1)
    if (words[at].isName() && part.hasAny(words[at].text) &&
        mentions.isDeclared(at))
      return true;
  return false;
}

std::optional<Origin> Sites::find(const Process &process, StringRef key) {
  if (network.isF2cc)
    return std::nullopt;
  auto [path, name] = splitPath(process.name);
  const Scope *scope = &getScope(path);
  Part part = {name, process.kind};
  auto [found, fit] = match(scope->module, part);
  if (scope->rival)
    llvm::append_range(found, match(scope->rival, part).first);
  // A class may derive from a process constructor, and pass it the function.
  for (size_t depth = 0; found.size() == 1 && found[0]->module &&
                         depth < declarations.getModules().size();
       ++depth) {
    scope = &otherScopes.emplace_back(
        Scope{found[0]->module, nullptr, found[0], scope, name.str()});
    found = match(scope->module, part).first;
  }

  unsigned position = getPosition(process.kind, key);
  // Where the name does not tell calls apart, the exporter's guess may.
  StringRef guess = process.getArgument(key)->value;
  auto passesGuess = [&](const Site *site) {
    return position < site->arguments.size() &&
           site->arguments[position].back().text == guess;
  };
  if (key.ends_with("_func") && (fit < kExactFit || scope->rival) &&
      llvm::any_of(found, passesGuess))
    llvm::erase_if(found, std::not_fn(passesGuess));

  if (found.empty() || llvm::any_of(found, [&](const Site *site) {
        return !site->kind || position >= site->arguments.size();
      }))
    return std::nullopt;
  Origin origin = {found[0], scope, name.str(), found[0]->arguments[position]};
  // A call that fits any name need not be the one: a macro may hide another.
  origin.isDoubtful = fit == 1 && !passesGuess(origin.site) &&
                      key.ends_with("_func") &&
                      declarations.isUnique(guess, process, key);
  if (found.size() == 1 || llvm::all_of(found, [&](const Site *site) {
        return site->arguments[position].str() == origin.words.str() &&
               !namesLocal(site->arguments[position], *site->body, bodies);
      }))
    return origin;
  for (const Site *site : llvm::drop_begin(found))
    if (site->body == origin.site->body)
      origin.others.emplace_back(site->arguments[0], site->arguments[position]);
    else
      origin.rival = site->arguments[position];
  return origin;
}

bool Sites::onlyPassesParameters(const CXXRecordDecl *module) const {
  auto isPassed = [&](const Word &word) {
    return llvm::any_of(sites, [&](const Site &site) {
      if (!site.kind || site.owner != module ||
          llvm::is_contained(
              {Kind::Group, Kind::Zip, Kind::ZipN, Kind::Unzip, Kind::UnzipN},
              *site.kind))
        return false;
      return llvm::any_of(
          llvm::seq_inclusive(1U, getPosition(*site.kind, "init_val")),
          [&](unsigned at) {
            return at < site.arguments.size() &&
                   site.arguments[at].encloses(word);
          });
    });
  };
  llvm::StringSet<> names;
  for (const Body &body : bodies) {
    if (getOwner(body) != module || !isa<CXXConstructorDecl>(body.function))
      continue;
    for (const ParmVarDecl *parameter : body.function->parameters().drop_front(
             body.function->getNumParams() != 0))
      names.insert(parameter->getName());
  }
  for (const Body &body : bodies) {
    if (getOwner(body) != module)
      continue;
    Words words = body.words;
    size_t at = 0;
    // A member such as `gain(gain)` counts as the parameter does.
    for (; words.get(at).is(tok::colon, tok::comma) &&
           words.findClosing(at + 2) == at + 4 && words.get(at + 3).isName();
         at += 5)
      if (names.contains(words[at + 3].text))
        names.insert(words[at + 1].text);
    for (const Word &word : words.drop_front(at))
      if (word.isName() && names.contains(word.text) && !isPassed(word))
        return false;
  }
  return true;
}
