//===- Instances.cpp - Composites that share a file -----------------------===//

#include "Instances.h"
#include "llvm/ADT/MapVector.h"

using namespace clang;
using namespace forsyde;
using namespace forsyde::systemc;

static bool isMemberOf(const Body &body, const CXXRecordDecl *record) {
  return body.function &&
         declaresSameEntity(dyn_cast<CXXRecordDecl>(body.function->getParent()),
                            record);
}

static bool hasParameters(const CXXRecordDecl *record) {
  return llvm::any_of(record->decls(), [](const Decl *member) {
    const auto *constructor =
        dyn_cast_if_present<CXXConstructorDecl>(member->getAsFunction());
    return constructor && constructor->getNumParams() > 1;
  });
}

/// Why the networks of two instances of `record` may differ. Empty if they
/// cannot.
static StringRef findFreedom(const CXXRecordDecl *record,
                             const Declarations &declarations,
                             const Sites &sites, ArrayRef<Body> bodies) {
  if (record->isTemplated())
    return "is a template";
  if (hasParameters(record) && !sites.onlyPassesParameters(record))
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
      if (findWrite(*entry.second, body, bodies))
        return "may be built differently each time";
  }
  return "";
}

namespace {
/// The arguments, other than functions, of the processes in some instances.
struct Contents {
  const Process *firstValue = nullptr;
  bool hasRates = false, areAllGiven = true;
};
} // namespace

static Contents getArguments(ArrayRef<const Instance *> instances,
                             const Network &network,
                             const SystemCOptions &options) {
  Contents arguments;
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

mlir::LogicalResult
systemc::checkInstances(const Network &network, const SystemCOptions &options,
                        const Declarations &declarations, Sites &sites,
                        ArrayRef<Body> bodies,
                        std::vector<bool> &hasOwnArguments) {
  hasOwnArguments.assign(network.processes.size(), false);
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

  bool isKnown = true;
  for (const auto &[component, instances] : byComponent) {
    // The copies of one element are equal if the instances around them are.
    const Instance &first = *instances.front();
    const auto *second = llvm::find_if(
        instances, [&](const Instance *it) { return it->loc != first.loc; });
    Contents arguments = getArguments(instances, network, options);
    bool hasOnlyValues = arguments.firstValue && !arguments.hasRates;
    if (second == instances.end() || (hasOnlyValues && arguments.areAllGiven) ||
        options.equalComponents.count(component.str()))
      continue;

    llvm::SetVector<const CXXRecordDecl *> found;
    for (const Instance *instance : instances) {
      found.insert(sites.getScope(instance->name).module);
      found.insert(sites.getScope(instance->name).rival);
    }
    found.remove(nullptr);
    std::string reason;
    if (found.size() > 1)
      reason = ("they may be of the modules '" + found[0]->getName() +
                "' and '" + found[1]->getName() + "'")
                   .str();
    else if (found.empty() && (arguments.firstValue || arguments.hasRates))
      reason = "no header shows how they were built";
    else if (StringRef why = found.empty() ? ""
                                           : findFreedom(found[0], declarations,
                                                         sites, bodies);
             !why.empty())
      reason = ("the module '" + found[0]->getName() + "' " + why).str();
    if (reason.empty()) {
      if (!found.empty() && hasParameters(found[0]))
        for (const Instance *instance : instances)
          for (size_t index : llvm::seq(instance->begin, instance->end))
            hasOwnArguments[index] = true;
      continue;
    }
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
