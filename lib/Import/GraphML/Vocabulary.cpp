//===- Vocabulary.cpp - Process types and keys ----------------------------===//

#include "Vocabulary.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

/// The entry of `table` whose name is nearest to `name`, if any is near.
template <typename Table>
static StringRef findNearest(StringRef name, const Table &table) {
  StringRef nearest;
  unsigned best = std::min<size_t>(name.size() / 4, 3) + 1;
  for (const auto &entry : table) {
    unsigned distance = entry.name.edit_distance_insensitive(name, true, best);
    if (distance < best)
      std::tie(nearest, best) = std::pair(entry.name, distance);
  }
  return nearest;
}

//===----------------------------------------------------------------------===//
// Process types
//===----------------------------------------------------------------------===//

static constexpr Arity kNone{0, 0};
static constexpr Arity kOne{1, 1};
static constexpr Arity kSome{1, SIZE_MAX};
static constexpr Arity kAny{0, SIZE_MAX};

static constexpr ProcessType kProcessTypes[] = {
    {"InPort", Kind::InPort, kNone, kAny},
    {"OutPort", Kind::OutPort, kAny, kNone},
    {"mapSY", Kind::Map, kAny, kAny},
    {"zipWithSY", Kind::Map, kAny, kAny},
    {"zipWithNSY", Kind::Map, kAny, kAny},
    {"ParallelMapSY", Kind::ParallelMap, kAny, kAny},
    {"zipSY", Kind::Zip, kSome, kOne},
    {"zipxSY", Kind::Zip, kSome, kOne},
    {"unzipSY", Kind::Unzip, kOne, kSome},
    {"unzipxSY", Kind::Unzip, kOne, kSome},
    {"copySY", Kind::Copy, kOne, kSome},
    {"fanoutSY", Kind::Copy, kOne, kSome},
    {"delaySY", Kind::Delay, kOne, kOne},
    {"delaynSY", Kind::DelayN, kOne, kOne},
    {"constantSY", Kind::Constant, kNone, kOne},
    {"Parameter", Kind::Parameter, kNone, kOne},
    {"indexSY", Kind::Index, kNone, {1, 3}},
    {"reduceSY", Kind::Reduce, kOne, kOne},
    {"prefixSY", Kind::Prefix, kOne, kOne},
    {"scatterSY", Kind::Scatter, {2, 3}, kOne},
    {"scanlSY", Kind::Scanl, kSome, kOne},
    {"scanldSY", Kind::Scanld, kSome, kOne},
    {"mooreSY", Kind::Moore, kSome, kSome},
    {"mealySY", Kind::Mealy, kSome, kSome},
    {"sourceSY", Kind::Source, kNone, kOne},
    {"Composite", Kind::Composite, kAny, kAny},
    {"iterateSY", Kind::Iterate, kAny, kSome},
};

FailureOr<const ProcessType *> graphml::findType(const Process &process) {
  const SourceText *text = process.keys.lookup("process_type");
  if (!text)
    return process.emitError() << "the key 'process_type' is missing";
  for (const ProcessType &type : kProcessTypes)
    if (type.name.equals_insensitive(text->trimmed()))
      return &type;
  InFlightDiagnostic error = emitError(text->getLoc())
                             << process.describe() << ": unknown process type '"
                             << text->trimmed() << "'";
  StringRef near = findNearest(text->trimmed(), kProcessTypes);
  if (near.empty())
    near = findNearest((text->trimmed() + "SY").str(), kProcessTypes);
  if (!near.empty())
    error << "; did you mean '" << near << "'?";
  return error;
}

static LogicalResult checkArity(const Process &process, StringRef type,
                                StringRef direction, Arity arity,
                                size_t actual) {
  if (actual >= arity.least && actual <= arity.most)
    return success();
  InFlightDiagnostic error = process.emitError() << type << " takes ";
  if (arity.most == SIZE_MAX)
    error << "at least ";
  error << arity.least;
  bool isRange = arity.most != arity.least && arity.most != SIZE_MAX;
  if (isRange)
    error << " to " << arity.most;
  return error << " " << direction
               << (arity.least == 1 && !isRange ? " port" : " ports")
               << ", but has " << actual;
}

LogicalResult ProcessType::checkPorts(const Process &process) const {
  if (failed(checkArity(process, name, "in", inputs, process.inputs.size())))
    return failure();
  return checkArity(process, name, "out", outputs, process.outputs.size());
}

//===----------------------------------------------------------------------===//
// Keys
//===----------------------------------------------------------------------===//

namespace {
struct KeyInfo {
  StringLiteral name;
  /// The element that holds it.
  StringLiteral owner;
};
} // namespace

static constexpr KeyInfo kKeys[] = {
    {"c_prelude", "graph"},    {"sizes", "graph"},
    {"process_type", "node"},  {"procfun_arg", "node"},
    {"num_processes", "node"}, {"initial_value", "node"},
    {"count", "node"},         {"associative", "node"},
    {"state_size", "node"},    {"output_function", "node"},
    {"placement", "node"},     {"block", "node"},
    {"memory", "node"},        {"feeds", "node"},
    {"shape", "node"},         {"shape", "port"},
    {"type", "port"},          {"array_size", "port"},
    {"access", "port"},        {"axes", "port"},
    {"window", "port"},        {"border", "port"},
    {"history", "port"},       {"sourceport", "edge"},
    {"targetport", "edge"},
};

static bool isKey(StringRef name) {
  return llvm::any_of(
      kKeys, [&](auto &key) { return key.name.equals_insensitive(name); });
}

/// The name by which a `key` element declares its data.
static StringRef getDeclaredName(const XmlElement &key) {
  StringRef id = key.getAttribute("id").value_or("").trim();
  return isKey(id) ? id : key.getAttribute("attr.name").value_or(id).trim();
}

KeyDeclarations::KeyDeclarations(const XmlElement &root) {
  for (const XmlElement *key : root.select("key")) {
    StringRef name = getDeclaredName(*key);
    namesById.try_emplace(key->getAttribute("id").value_or("").trim(), name);
    if (key->selectFirst("default") && isKey(name))
      defaults.push_back(key);
  }
}

StringRef KeyDeclarations::getName(const XmlElement &data) const {
  StringRef id = data.getAttribute("key").value_or("").trim();
  auto declared = namesById.find(id);
  return declared == namesById.end() ? id : declared->second;
}

LogicalResult KeyDeclarations::read(const XmlElement &element,
                                    Keys &keys) const {
  // An edge can speak for the ports of a node that declares none.
  StringRef owner = element.name;
  auto known = llvm::make_filter_range(kKeys, [&](const KeyInfo &key) {
    return key.owner == owner || (key.owner == "port" && owner == "edge");
  });
  auto add = [&](StringRef name, const SourceText &text) {
    for (const KeyInfo &key : known)
      if (key.name.equals_insensitive(name)) {
        if (!text.trimmed().empty())
          keys.entries.emplace_back(key.name, &text);
        return true;
      }
    return false;
  };

  for (const XmlElement *data : element.select("data")) {
    StringRef name = getName(*data);
    if (add(name, data->text)) {
      if (data->children.empty())
        continue;
      return emitError(data->children.front()->loc)
             << "the value of '" << name
             << "' holds an element; put it inside <![CDATA[ ... ]]>";
    }
    // Editors add keys of their own, so only a likely mistake earns a word.
    if (isKey(name))
      emitWarning(data->loc)
          << "key '" << name << "' means nothing on "
          << (owner == "edge" ? "an " : "a ") << owner << ", and is ignored";
    else if (StringRef near = findNearest(name, known); !near.empty())
      emitWarning(data->loc) << "unknown key '" << name
                             << "' is ignored; did you mean '" << near << "'?";
  }
  for (const XmlElement *key : defaults)
    if (llvm::is_contained({StringRef("all"), owner},
                           key->getAttribute("for").value_or("all")))
      add(getDeclaredName(*key), key->selectFirst("default")->text);
  return success();
}

/// Whether `text` starts as `f a b = ...` does, which no C function can.
static bool isHaskellDefinition(StringRef text) {
  StringRef rest = text.drop_while([](char c) {
    return llvm::isAlnum(c) || llvm::isSpace(c) || c == '_' || c == '\'';
  });
  return rest.starts_with("=") && !rest.contains('{');
}

LogicalResult KeyDeclarations::checkLanguage(const XmlElement &graph) const {
  for (const XmlElement *node : graph.select("node")) {
    const XmlElement *haskell = nullptr;
    bool hasC = false;
    for (const XmlElement *data : node->select("data")) {
      StringRef name = getName(*data);
      StringRef text = data->text.trimmed();
      if (text.empty())
        continue;
      if (name == "value_arg" || name == "instance_parent" ||
          (name == "procfun_arg" && isHaskellDefinition(text)))
        haskell = data;
      else
        hasC |= name == "procfun_arg" || name == "initial_value";
    }
    if (haskell && !hasC)
      return emitError(haskell->text.getLoc())
             << "process '" << node->getAttribute("id").value_or("")
             << "': ForSyDe's Haskell library exported this model, and its "
                "functions are Haskell; write each in C under the key "
                "'procfun_arg', and each SysIns as a Composite";
  }
  return success();
}
