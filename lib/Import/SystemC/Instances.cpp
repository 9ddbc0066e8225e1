//===- Instances.cpp - Composites that share a file -----------------------===//

#include "Instances.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/MapVector.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

static StringRef getStem(StringRef name) { return name.rtrim("0123456789"); }

/// Whether `word` is a string that gives a process a name with that stem.
static bool isName(const Word &word, StringRef stem) {
  return word.is(tok::string_literal) && getStem(word.text.trim('"')) == stem;
}

static bool isMemberOf(const Body &body, const CXXRecordDecl *record) {
  return declaresSameEntity(dyn_cast<CXXRecordDecl>(body.function->getParent()),
                            record);
}

namespace {
/// The XML does not name the class of a composite, so it is sought by the names
/// that the user's modules give to their parts.
class Modules {
public:
  Modules(const Declarations &declarations, ArrayRef<Body> bodies);

  /// The modules that instances with the file of `instance` may be.
  llvm::SetVector<const CXXRecordDecl *> find(const Instance &instance,
                                              const Network &network) const;
  /// Why two instances of `record` may differ. Empty if they cannot.
  StringRef findFreedom(const CXXRecordDecl *record) const;

private:
  /// The last module that the end of `words` names, within its statement.
  const CXXRecordDecl *findLast(ArrayRef<Word> words) const;
  /// The module that gets the name at `at`.
  const CXXRecordDecl *findNamed(ArrayRef<Word> words, size_t at) const;

  const Declarations &declarations;
  ArrayRef<Body> bodies;
  /// Each one's definition, and its functions that are defined elsewhere.
  llvm::MapVector<const CXXRecordDecl *, std::vector<Word>> texts;
};
} // namespace

Modules::Modules(const Declarations &declarations, ArrayRef<Body> bodies)
    : declarations(declarations), bodies(bodies) {
  for (const CXXRecordDecl *record : declarations.getModules()) {
    const ASTContext &ast = record->getASTContext();
    SourceRange braces = record->getBraceRange();
    SourceLocation end =
        ast.getSourceManager().getExpansionLoc(braces.getEnd());
    std::vector<Word> &words = texts[record];
    words = readWords(braces.getBegin(), ast,
                      [&](const Word &word) { return word.loc == end; });
    for (const Body &body : bodies)
      if (isMemberOf(body, record) && body.function->isOutOfLine())
        llvm::append_range(words, body.words);
  }
}

const CXXRecordDecl *Modules::findLast(ArrayRef<Word> words) const {
  for (const Word &word : llvm::reverse(words)) {
    if (word.is(tok::semi, tok::r_brace, tok::r_paren))
      break;
    for (const CXXRecordDecl *record : declarations.getModules())
      if (record->getName() == word.text)
        return record;
  }
  return nullptr;
}

const CXXRecordDecl *Modules::findNamed(ArrayRef<Word> words, size_t at) const {
  if (at < 2 || !words[at - 1].is(tok::l_paren, tok::l_brace))
    return nullptr;
  // A member that is initialised by name has its type where it is declared.
  for (size_t other = at - 1; other != at - 1 + words.size(); ++other) {
    size_t mention = (other - 1) % words.size();
    if (words[mention].text == words[at - 2].text)
      if (const CXXRecordDecl *record = findLast(words.take_front(mention + 1)))
        return record;
    if (!words[at - 2].is(tok::raw_identifier) ||
        words[at - 2].text.starts_with("make_"))
      break;
  }
  return nullptr;
}

llvm::SetVector<const CXXRecordDecl *>
Modules::find(const Instance &instance, const Network &network) const {
  llvm::SetVector<const CXXRecordDecl *> found;
  for (const auto &[record, words] : texts)
    for (size_t at = 0; at != words.size(); ++at)
      if (isName(words[at], instance.component))
        if (const CXXRecordDecl *named = findNamed(words, at))
          found.insert(named);
  if (!found.empty())
    return found;

  // The names are computed, so a module is known by those of its parts.
  for (const auto &entry : texts)
    if (entry.first->getName() == instance.component ||
        llvm::all_of(llvm::seq(instance.begin, instance.end), [&](size_t i) {
          StringRef part = StringRef(network.processes[i].name)
                               .drop_front(instance.name.size() + 1);
          return llvm::any_of(entry.second, [&](const Word &word) {
            return isName(word, getStem(part.split('.').first));
          });
        }))
      found.insert(entry.first);
  return found;
}

StringRef Modules::findFreedom(const CXXRecordDecl *record) const {
  if (record->isTemplated())
    return "is a template";
  for (const Decl *member : record->decls())
    if (const auto *constructor =
            dyn_cast_if_present<CXXConstructorDecl>(member->getAsFunction());
        constructor && constructor->getNumParams() > 1)
      return "takes more than a name";
  for (const Body &body : bodies) {
    if (!isMemberOf(body, record) || !body.isSkipped)
      continue;
    for (auto [word, next] :
         llvm::zip(body.words, llvm::drop_begin(body.words)))
      if ((word.text == "static" && !next.text.starts_with("const")) ||
          (next.is(tok::l_paren) &&
           llvm::is_contained({"basename", "drand48", "rand", "random"},
                              word.text)))
        return "may be built differently each time";
    for (const auto &entry : declarations.getVariables())
      if (findWrite(*entry.second, body, bodies).isValid())
        return "may be built differently each time";
  }
  return "";
}

namespace {
/// The arguments, other than functions, of the processes in some instances.
struct Arguments {
  const Process *firstValue = nullptr;
  bool hasRates = false, areAllGiven = true;
};
} // namespace

static Arguments getArguments(ArrayRef<const Instance *> instances,
                              const Network &network,
                              const SystemCOptions &options) {
  Arguments arguments;
  for (const Instance *instance : instances)
    for (size_t index : llvm::seq(instance->begin, instance->end)) {
      const Process &process = network.processes[index];
      for (const Argument &argument : process.arguments)
        if (llvm::is_contained(kValueKeys, argument.name)) {
          if (!arguments.firstValue)
            arguments.firstValue = &process;
          arguments.areAllGiven &=
              findBinding(options.initialValues, process.name) != nullptr;
        } else if (argument.name != "take" || process.count != 0) {
          arguments.hasRates |= !StringRef(argument.name).ends_with("_func");
        }
    }
  return arguments;
}

mlir::LogicalResult systemc::checkInstances(const Network &network,
                                            const SystemCOptions &options,
                                            const Declarations &declarations,
                                            ArrayRef<Body> bodies) {
  llvm::MapVector<StringRef, SmallVector<const Instance *>> byComponent;
  for (const Instance &instance : network.instances)
    byComponent[instance.component].push_back(&instance);
  for (const std::string &component : options.equalComponents)
    if (!byComponent.contains(component))
      return mlir::emitError(network.loc)
             << "--set " << component << kInstancesSetting
             << ": no composite process has the file '" << component << ".xml'";
  // In f2cc's files, a component is a class and no instance.
  if (network.isF2cc)
    return mlir::success();

  Modules modules(declarations, bodies);
  bool isKnown = true;
  for (const auto &[component, instances] : byComponent) {
    // The copies of one element are equal if the instances around them are.
    const Instance &first = *instances.front();
    const auto *second = llvm::find_if(
        instances, [&](const Instance *it) { return it->loc != first.loc; });
    Arguments arguments = getArguments(instances, network, options);
    bool hasOnlyValues = arguments.firstValue && !arguments.hasRates;
    if (second == instances.end() || (hasOnlyValues && arguments.areAllGiven) ||
        options.equalComponents.count(component.str()))
      continue;

    llvm::SetVector<const CXXRecordDecl *> found = modules.find(first, network);
    std::string reason;
    if (found.size() > 1)
      reason = ("they may be of the modules '" + found[0]->getName() +
                "' and '" + found[1]->getName() + "'")
                   .str();
    else if (found.empty() && (arguments.firstValue || arguments.hasRates))
      reason = "no header shows how they were built";
    else if (StringRef why = found.empty() ? "" : modules.findFreedom(found[0]);
             !why.empty())
      reason = ("the module '" + found[0]->getName() + "' " + why).str();
    if (reason.empty())
      continue;
    isKnown = false;
    mlir::InFlightDiagnostic error = mlir::emitError((*second)->loc);
    error << "processes '" << first.name << "' and '" << (*second)->name
          << "' share the file '" << component
          << ".xml', which describes only the last that was exported, and "
          << reason << "; export them under names that differ in more than "
          << "their last digits, ";
    if (hasOnlyValues)
      error << "give all their values as in --initial "
            << arguments.firstValue->name << "=VALUE, ";
    error << "or give --set " << component << kInstancesSetting
          << "=equal if they were built alike";
  }
  return mlir::success(isKnown);
}
