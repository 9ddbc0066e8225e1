//===- Vocabulary.cpp - Process types and keys ----------------------------===//

#include "Vocabulary.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

/// Whether just two neighbouring letters have changed places.
static bool isTransposed(StringRef name, StringRef right) {
  std::string text = name.str();
  for (size_t i = 1; i < text.size(); ++i) {
    std::swap(text[i - 1], text[i]);
    if (right.equals_insensitive(text))
      return true;
    std::swap(text[i - 1], text[i]);
  }
  return false;
}

/// The entry of `table` whose name is nearest to `name`, if any is near.
template <typename Table>
static StringRef findNearest(StringRef name, const Table &table) {
  StringRef nearest;
  unsigned best = std::min<size_t>(name.size() / 4, 3) + 1;
  for (const auto &entry : table) {
    unsigned distance =
        name.size() == entry.name.size() && isTransposed(name, entry.name)
            ? 1
            : entry.name.edit_distance_insensitive(name, true, best);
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
    {"actorSDF", Kind::Actor, kAny, kAny},
    {"sliceSY", Kind::Slice, kOne, kOne},
    {"repeatSY", Kind::Repeat, kOne, kOne},
    {"zipSY", Kind::Zip, kSome, kOne},
    {"zipxSY", Kind::Zip, kSome, kOne},
    {"unzipSY", Kind::Unzip, kOne, kSome},
    {"unzipxSY", Kind::Unzip, kOne, kSome},
    {"copySY", Kind::Copy, kOne, kSome},
    {"fanoutSY", Kind::Copy, kOne, kSome},
    {"delaySY", Kind::Delay, kOne, kOne},
    {"delaynSY", Kind::DelayN, kOne, kOne},
    {"delaySDF", Kind::DelaySDF, kOne, kOne},
    {"constantSY", Kind::Constant, kNone, kOne},
    {"Parameter", Kind::Parameter, kNone, kOne},
    {"indexSY", Kind::Index, kNone, {1, 4}},
    {"tickSY", Kind::Tick, kNone, kOne},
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
/// A node, or one of its ports.
struct Place {
  const Graph &graph;
  const Process &process;
  const Port *port;
};

struct KeyInfo {
  StringLiteral name;
  /// The element that holds it.
  StringLiteral owner;
  /// Where it takes effect, if not on every such element, and that in words.
  bool (*applies)(const Place &) = nullptr;
  StringLiteral users = "";
  /// The value that describes the other places as they are, and so may stay.
  StringLiteral implied = "";
  /// Whether it is a word that graph tools and their users have too. It is then
  /// theirs wherever it does not apply.
  bool isCommon = false;
};
} // namespace

template <Kind... Kinds>
static bool isOneOf(const Place &place) {
  return ((place.process.kind == Kinds) || ...);
}

static bool isMachineAt(const Place &place) {
  return isMachine(place.process.kind);
}

static bool isFoldAt(const Place &place) { return isFold(place.process.kind); }

static bool takesLanes(const Place &place) {
  return isOneOf<Kind::ParallelMap>(place) || isMachineAt(place);
}

static bool takesFunction(const Place &place) {
  return isOneOf<Kind::Map, Kind::Actor>(place) || takesLanes(place) ||
         isFoldAt(place);
}

static bool takesInitialValue(const Place &place) {
  return isOneOf<Kind::Delay, Kind::DelayN, Kind::DelaySDF, Kind::Constant,
                 Kind::Parameter>(place) ||
         isMachineAt(place) ||
         (isOneOf<Kind::Scatter>(place) && place.process.inputs.size() == 2);
}

static bool takesOverrides(const Place &place) {
  return !isOneOf<Kind::InPort, Kind::OutPort, Kind::Parameter>(place);
}

static bool isLoopOutput(const Place &place) {
  return isOneOf<Kind::OutPort>(place) && place.graph.loop &&
         place.graph.loop == place.graph.parent;
}

static bool isLaneInput(const Place &place) {
  return place.port->isInput &&
         (isOneOf<Kind::ParallelMap>(place) ||
          (isMachineAt(place) && place.process.keys.lookup("num_processes")));
}

static bool takesHistory(const Place &place) {
  return place.port->isInput && takesFunction(place) && !isFoldAt(place);
}

static bool takesStride(const Place &place) {
  return isLaneInput(place) && place.port->keys.lookup("window");
}

template <bool IsInput>
static bool isActorPort(const Place &place) {
  return isOneOf<Kind::Actor>(place) && place.port->isInput == IsInput;
}

static bool takesFile(const Place &place) {
  const Graph *body = place.process.body;
  return body && body->scope->isOfFile && body->scope != place.graph.scope;
}

static bool takesCondition(const Place &place) {
  return isOneOf<Kind::Composite>(place) && place.graph.scope->outer;
}

static bool takesSettings(const Place &place) {
  const Graph *body = place.process.body;
  return body && body->scope != place.graph.scope &&
         !(body->scope->types.empty() && body->scope->options.empty());
}

static constexpr StringLiteral kRunning =
    "the processes that compute, not the model's ports and parameters";
static constexpr StringLiteral kLaneInput =
    "an in port of a process with lanes, such as a ParallelMapSY";

static constexpr KeyInfo kKeys[] = {
    {"c_prelude", "graph"},
    {"sizes", "graph"},
    {"types", "graph", nullptr, "", "", /*isCommon=*/true},
    {"options", "graph", nullptr, "", "", /*isCommon=*/true},
    {"process_type", "node"},
    {"local_id", "node"},
    {"procfun_arg", "node", takesFunction, "a map, a fold or a state machine"},
    {"num_processes", "node", takesLanes, "a ParallelMapSY or a state machine",
     "1"},
    {"initial_value", "node", takesInitialValue,
     "a delay, a constantSY, a Parameter, a state machine or a scatterSY with "
     "two in ports (a history starts from zero, and a row's fold from its "
     "first element)",
     "0"},
    {"count", "node", isOneOf<Kind::DelayN, Kind::DelaySDF, Kind::Iterate>,
     "a delaynSY, a delaySDF or an iterateSY", "1"},
    {"sizes", "node", isOneOf<Kind::Composite, Kind::Iterate>,
     "a graph, or a node that holds one"},
    {"file", "node", takesFile, "", "", /*isCommon=*/true},
    {"types", "node", takesSettings, "", "", /*isCommon=*/true},
    {"options", "node", takesSettings, "", "", /*isCommon=*/true},
    {"when", "node", takesCondition, "", "", /*isCommon=*/true},
    {"slice", "node", isOneOf<Kind::Slice>, "", "", /*isCommon=*/true},
    {"repeat", "node", isOneOf<Kind::Repeat>, "", "", /*isCommon=*/true},
    {"associative", "node", isFoldAt, "a reduceSY, a prefixSY or a scatterSY",
     "false"},
    {"axis", "node", isOneOf<Kind::Prefix, Kind::Reduce>,
     "a reduceSY or a prefixSY"},
    {"state_size", "node", isMachineAt, "a state machine"},
    {"initial_shape", "node", isMachineAt, "", "", /*isCommon=*/true},
    {"output_function", "node", isOneOf<Kind::Moore, Kind::Mealy>,
     "a mooreSY or a mealySY"},
    {"placement", "node", takesOverrides, kRunning},
    {"block", "node", takesOverrides, kRunning},
    {"memory", "node", takesOverrides, kRunning},
    {"feeds", "node", isLoopOutput, "an OutPort directly inside an iterateSY"},
    {"shape", "node", isOneOf<Kind::Index>, "a port, an edge or an indexSY"},
    {"shape", "port"},
    {"type", "port"},
    {"array_size", "port"},
    {"access", "port", isLaneInput, kLaneInput},
    {"axes", "port", isLaneInput, kLaneInput},
    {"window", "port", isLaneInput, kLaneInput},
    {"border", "port", isLaneInput, kLaneInput},
    {"stride", "port", takesStride, "", "", /*isCommon=*/true},
    {"history", "port", takesHistory,
     "an in port of a map, an actor or a state machine"},
    {"consumes", "port", isActorPort<true>, "", "", /*isCommon=*/true},
    {"produces", "port", isActorPort<false>, "", "", /*isCommon=*/true},
    {"sourceport", "edge"},
    {"targetport", "edge"},
};

static const KeyInfo *findKey(StringRef name, StringRef owner = "") {
  for (const KeyInfo &key : kKeys)
    if (key.name.equals_insensitive(name) &&
        (owner.empty() || key.owner == owner))
      return &key;
  return nullptr;
}

/// Whether `name` is a key of some element, and never a word of the user's.
static bool isReserved(StringRef name) {
  const KeyInfo *key = findKey(name);
  return key && !key->isCommon;
}

/// The key of such an element that the unknown `name` nearly is, if any. An
/// edge can speak for its ports.
static const KeyInfo *findMeant(StringRef name, StringRef owner) {
  // These are words in their own right, which graph tools and their users have.
  static constexpr StringRef kOthers[] = {"black", "clock", "displacement",
                                          "lock",  "order", "shade",
                                          "share", "sides", "size"};
  if (findKey(name) || llvm::is_contained(kOthers, name.lower()))
    return nullptr;
  StringRef near = findNearest(
      name, llvm::make_filter_range(kKeys, [&](const KeyInfo &key) {
        return key.owner == owner || (key.owner == "port" && owner == "edge");
      }));
  return near.empty() ? nullptr : findKey(near, owner == "edge" ? "" : owner);
}

/// Refuses `key` if ignoring it could change the model.
static LogicalResult checkMisspelt(const Key &key, StringRef meant,
                                   bool isMissing) {
  if (isMissing)
    return emitError(key.text->getLoc())
           << "unknown key '" << key.name << "'; write '" << meant
           << "', or rename the key if it is your own";
  if (!key.isDefault)
    emitWarning(key.text->getLoc())
        << "unknown key '" << key.name << "' is ignored; did you mean '"
        << meant << "'?";
  return success();
}

static bool isStated(const Keys &keys, StringRef name) {
  const Key *key = keys.find(name);
  return key && !key->isDefault;
}

static bool isWord(StringRef text) {
  return llvm::isAlpha(text.front()) && llvm::all_of(text, [](char c) {
           return llvm::isAlnum(c) || c == '_';
         });
}

/// Graph tools have a `type` of their own, as in `type="source"`.
static bool isToolsType(StringRef name, StringRef value) {
  static constexpr StringRef kNumbers[] = {
      "bool", "_Bool",  "char",     "short", "int",
      "long", "signed", "unsigned", "float", "double"};
  return name == "type" && isWord(value) && !value.ends_with("_t") &&
         !llvm::is_contained(kNumbers, value);
}

/// They also draw nodes in a `shape`, such as `box`.
static bool isToolsShape(StringRef name, StringRef value, const Sizes &sizes) {
  return name == "shape" && isWord(value) && !sizes.getAll().contains(value);
}

static LogicalResult checkKeysAt(const Place &place, Keys &keys,
                                 const Sizes &sizes) {
  Keys kept;
  for (const Key &key : keys.entries) {
    StringRef owner = place.port ? "port" : "node";
    if (const KeyInfo *meant = findMeant(key.name, owner)) {
      bool isMissing = !isStated(keys, meant->name) &&
                       (!meant->applies || meant->applies(place));
      // A block may well do without sizes.
      if (meant->name == "sizes" || (meant->isCommon && !isMissing))
        continue;
      if (failed(checkMisspelt(key, meant->name, isMissing)))
        return failure();
      continue;
    }
    const KeyInfo &info = *findKey(key.name, owner);
    if (!info.applies || info.applies(place)) {
      kept.entries.push_back(key);
      continue;
    }
    StringRef value = key.text->trimmed();
    // A fold that started from 0 could give another result.
    bool isImplied = value.equals_insensitive(info.implied) &&
                     !(key.name == "initial_value" && isFoldAt(place));
    // Away from folds, an `axis` is taken for a key of the user's own.
    bool isOwn = info.isCommon || (key.name == "axis" && !isFoldAt(place)) ||
                 isToolsShape(key.name, value, sizes);
    if (!key.isDefault && !isImplied && !isOwn)
      return emitError(key.text->getLoc())
             << (place.port ? place.port->describe() : place.process.describe())
             << ": the key '" << key.name << "' is for " << info.users
             << ", and would have no effect here";
  }
  keys = std::move(kept);
  return success();
}

LogicalResult graphml::checkKeys(Process &process, const Graph &graph,
                                 const Sizes &sizes) {
  if (failed(checkKeysAt({graph, process, nullptr}, process.keys, sizes)))
    return failure();
  for (Port *port : process.getPorts())
    if (failed(checkKeysAt({graph, process, port}, port->keys, sizes)))
      return failure();
  return success();
}

bool Keys::add(const Key &key) {
  auto *known = llvm::find_if(
      entries, [&](const Key &other) { return other.name == key.name; });
  if (known == entries.end())
    entries.push_back(key);
  else if (known->isDefault && !key.isDefault)
    *known = key;
  else
    return key.isDefault || known->text->trimmed() == key.text->trimmed();
  return true;
}

//===----------------------------------------------------------------------===//
// Declarations
//===----------------------------------------------------------------------===//

/// The name by which a `key` element declares its data.
static StringRef getDeclaredName(const XmlElement &key) {
  StringRef id = key.getAttribute("id").value_or("").trim();
  return findKey(id) ? id : key.getAttribute("attr.name").value_or(id).trim();
}

KeyDeclarations::KeyDeclarations(const XmlElement &root) {
  for (const XmlElement *key : root.select("key")) {
    StringRef name = getDeclaredName(*key);
    namesById.try_emplace(key->getAttribute("id").value_or("").trim(), name);
    const XmlElement *value = key->selectFirst("default");
    if (value && !value->text.trimmed().empty())
      defaults.push_back(key);
  }
}

StringRef KeyDeclarations::getName(const XmlElement &data) const {
  StringRef id = data.getAttribute("key").value_or("").trim();
  auto declared = namesById.find(id);
  return declared == namesById.end() ? id : declared->second;
}

static InFlightDiagnostic
refuseMisplaced(StringRef name, const SourceText &text, StringRef owner) {
  StringRef right = findKey(name, "port") ? "port" : findKey(name)->owner;
  return emitError(text.getLoc())
         << "the key '" << name << "' would have no effect on this " << owner
         << " element; put it on the " << right
         << (right == "port" ? " or the edge" : "") << " that it describes";
}

LogicalResult KeyDeclarations::read(const XmlElement &element,
                                    Keys &keys) const {
  // An edge can speak for its ports.
  StringRef owner = element.name;
  auto findKnown = [&](StringRef name) {
    const KeyInfo *key = findKey(name, owner);
    return !key && owner == "edge" ? findKey(name, "port") : key;
  };

  Keys byDefault, unknown;
  for (const XmlElement *key : defaults) {
    StringRef domain = key->getAttribute("for").value_or("all");
    if (domain != "all" && domain != owner)
      continue;
    StringRef name = getDeclaredName(*key);
    const SourceText &text = key->selectFirst("default")->text;
    if (const KeyInfo *info = findKnown(name))
      byDefault.add({info->name, &text, /*isDefault=*/true});
    else if (!findKey(name))
      unknown.add({name, &text, /*isDefault=*/true});
    else if (isReserved(name) && domain == owner &&
             !isToolsType(name.lower(), text.trimmed()))
      return refuseMisplaced(name, text, owner);
  }

  for (const XmlElement *data : element.select("data")) {
    StringRef name = getName(*data);
    StringRef value = data->text.trimmed();
    const KeyInfo *info = findKnown(name);
    if (findKey(name) && !isReserved(name) &&
        (!info || !data->children.empty()))
      continue;
    if (info && !data->children.empty())
      return emitError(data->children.front()->loc)
             << "the value of '" << name
             << "' holds an element; put it inside <![CDATA[ ... ]]>";
    if (value.empty())
      continue;
    if (info) {
      // Some tools write a default out on every element.
      const SourceText *usual = byDefault.lookup(info->name);
      Key key{info->name, &data->text, usual && usual->trimmed() == value};
      const SourceText *first = keys.lookup(key.name);
      if (!first)
        keys.entries.push_back(key);
      if (!first || first->trimmed() == value)
        continue;
      InFlightDiagnostic error = emitError(data->text.getLoc())
                                 << "the key '" << name
                                 << "' has two values here; remove one";
      error.attachNote(first->getLoc()) << "the first is here";
      return error;
    }
    if (findKey(name) && !isToolsType(name.lower(), value))
      return refuseMisplaced(name, data->text, owner);
    // Editors add keys of their own, so only a likely mistake earns a word.
    if (findKey(name))
      emitWarning(data->loc) << "key '" << name << "' means nothing on a "
                             << owner << ", and is ignored";
    else
      unknown.add({name, &data->text, /*isDefault=*/false});
  }
  for (const Key &key : byDefault.entries)
    keys.add(key);

  for (const Key &key : unknown.entries) {
    const KeyInfo *meant = findMeant(key.name, owner);
    if (!meant || (meant->isCommon && owner == "graph"))
      continue;
    // Only checkKeys knows what a process takes, and all that a port has.
    if (meant->applies || meant->owner == "port")
      keys.entries.push_back(key);
    else if (failed(checkMisspelt(key, meant->name,
                                  !isStated(keys, meant->name) &&
                                      !element.getAttribute(meant->name))))
      return failure();
  }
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
