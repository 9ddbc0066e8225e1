//===- Blocks.cpp - The sizes, types and options of a block ---------------===//

#include "Blocks.h"
#include "Tokens.h"
#include "forsyde/Import/C/Words.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

static bool holdsBlock(const Process &node) {
  return node.body->scope != node.graph->scope;
}

/// The value of a key of the node, unless that is meant for others.
static const SourceText *getStated(const Process &node, StringRef name) {
  const Key *key = node.keys.find(name);
  return key && !key->isDefault ? key->text : nullptr;
}

//===----------------------------------------------------------------------===//
// Messages
//===----------------------------------------------------------------------===//

void graphml::noteBlocks(Diagnostic &diagnostic, const Graph *graph) {
  for (; graph && graph->parent; graph = graph->parent->graph) {
    const Process &node = *graph->parent;
    std::string text = "in the block of " + node.describe() +
                       ", with the sizes that it has there";
    auto isSame = [&](const Diagnostic &note) {
      return note.getLocation() == Location(node.loc) && note.str() == text;
    };
    if (holdsBlock(node) && llvm::none_of(diagnostic.getNotes(), isSame))
      diagnostic.attachNote(node.loc) << text;
  }
}

BlockNotes::BlockNotes(const Graph &graph)
    : ScopedDiagnosticHandler(
          graph.loc.getContext(), [&graph](Diagnostic &diagnostic) {
            if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
              noteBlocks(diagnostic, &graph);
            return failure();
          }) {}

//===----------------------------------------------------------------------===//
// Settings
//===----------------------------------------------------------------------===//

/// Cuts `text` at the first comma outside brackets.
static std::pair<StringRef, StringRef> splitItem(StringRef text) {
  int depth = 0;
  for (auto [index, c] : llvm::enumerate(text)) {
    depth += int(StringRef("([{").contains(c)) - StringRef(")]}").contains(c);
    if (c == ',' && depth == 0)
      return {text.take_front(index), text.drop_front(index + 1)};
  }
  return {text, {}};
}

/// Adds the items of a list such as `T=x, U=unsigned char`. Returns the first
/// that has another form, if any.
static std::optional<StringRef> parse(Model &model, const SourceText *text,
                                      Settings &settings) {
  StringRef item, rest = text ? text->trimmed() : "";
  while (!rest.empty()) {
    std::tie(item, rest) = splitItem(rest);
    StringRef name = item.split('=').first.trim();
    StringRef value = item.split('=').second.trim();
    auto isWord = [](char c) { return llvm::isAlnum(c) || c == '_'; };
    if (name.empty() || !llvm::all_of(name, isWord) || value.empty() ||
        settings.contains(name))
      return item.ltrim();
    auto loc = cast<FileLineColLoc>(text->locate(value));
    SourceText &own = model.texts.emplace_back(loc);
    own.append(value, loc.getLine(), loc.getColumn());
    settings[name] = &own;
  }
  return std::nullopt;
}

const SourceText *graphml::resolve(const Settings &settings,
                                   const SourceText *text) {
  const SourceText *value = settings.lookup(text->trimmed());
  return value ? value : text;
}

static LogicalResult readList(Model &model, const Process &node, StringRef key,
                              Settings &settings) {
  const Scope &scope = *node.body->scope;
  const SourceText *declared = scope.keys.lookup(key);
  if (!declared && !scope.keys.lookup(key == "types" ? "options" : "types"))
    return success();
  Settings given;
  for (auto [text, list] : {std::pair(declared, &settings),
                            std::pair(getStated(node, key), &given)})
    if (std::optional<StringRef> item = parse(model, text, *list))
      return emitError(text->locate(*item))
             << node.describe() << ": '" << key << "' takes different names "
             << "with their values, as in 'A=one, B=two'";
  for (auto [name, value] : given) {
    if (!settings.contains(name))
      return emitError(value->getLoc())
             << node.describe() << ": the block has no " << key.drop_back()
             << " '" << name << "'";
    settings[name] = resolve(scope.outer->options, value);
  }
  return success();
}

LogicalResult graphml::readSettings(Model &model, const Process &node) {
  Scope &scope = *node.body->scope;
  if (failed(readList(model, node, "types", scope.types)) ||
      failed(readList(model, node, "options", scope.options)))
    return failure();
  if (!scope.isOfFile)
    for (const auto &option : scope.outer->options)
      scope.options.insert(option);
  return success();
}

void graphml::readDefaultOptions(Model &model) {
  // On a model's graph, the key may also be a user's own, with any text.
  Scope &scope = model.scopes.front();
  if (parse(model, scope.keys.lookup("options"), scope.options))
    scope.options.clear();
}

//===----------------------------------------------------------------------===//
// Entering
//===----------------------------------------------------------------------===//

static Port *findInput(const Process &node, StringRef name) {
  const auto *port = llvm::find_if(
      node.inputs, [&](const Port *port) { return port->name == name; });
  return port == node.inputs.end() ? nullptr : *port;
}

/// The in ports of `node` whose shapes its block asks for.
static SmallVector<Port *> getMeasured(const Process &node) {
  SmallVector<Port *> ports;
  if (const SourceText *sizes = node.body->scope->keys.lookup("sizes"))
    for (StringRef name : Sizes::findInputs(sizes->str()))
      if (Port *port = findInput(node, name))
        ports.push_back(port);
  return ports;
}

bool graphml::waitsForInputs(const Process &node) {
  return holdsBlock(node) &&
         (!getMeasured(node).empty() ||
          llvm::any_of(node.body->scope->types, [&](const auto &type) {
            return findInput(node, type.second->trimmed());
          }));
}

/// Spells a type of `block` without the block's own names, to which a block
/// inside may give other meanings.
static std::string spellInFull(const c::Block &block, StringRef name) {
  std::string spelling = block.types.lookup(name);
  auto replace = [&](StringRef word, const std::string &value) {
    std::string result = spelling;
    std::vector<StringRef> words = getWords(spelling);
    for (StringRef found : llvm::reverse(words))
      if (found == word)
        result.replace(found.data() - spelling.data(), word.size(), value);
    spelling = std::move(result);
  };
  for (const auto &[earlier, type] : llvm::reverse(
           llvm::make_range(block.types.begin(), block.types.find(name))))
    replace(earlier, "__typeof__(" + type + ")");
  for (auto [size, value] : block.sizes)
    replace(size, "(" + std::to_string(value) + ")");
  return spelling;
}

/// What the C of the block is to mean by a type whose value is `text`.
static FailureOr<std::string> spellType(const Process &node, StringRef text,
                                        const Arrivals &arrivals) {
  Port *port = findInput(node, text);
  if (!port) {
    const c::Block &outer = node.graph->scope->block;
    return outer.types.contains(text) ? spellInFull(outer, text) : text.str();
  }
  port->element = arrivals.lookup(port).element;
  if (!port->element)
    return port->emitError()
           << "the block takes a type from this signal, but nothing before it "
              "settles that; give the port a 'type'";
  std::string spelling = spellNumber(*port->element);
  if (spelling.empty())
    return port->emitError() << "the block needs real or complex numbers here, "
                             << "not '" << port->element->spelling << "'";
  return spelling;
}

LogicalResult graphml::enterBody(Process &node, const Arrivals &arrivals) {
  node.body->isEntered = true;
  if (!holdsBlock(node))
    return success();
  Scope &scope = *node.body->scope;
  for (Port *port : getMeasured(node)) {
    port->shape = arrivals.lookup(port).shape;
    if (!port->shape)
      return port->emitError()
             << "the block takes sizes from this signal, but nothing before it "
                "settles those; give the port an 'array_size' or a 'shape'";
    scope.sizes.addInput(port->name, *port->shape);
  }
  {
    BlockNotes notes(waitsForInputs(node) ? *node.body : *node.graph);
    if (failed(scope.sizes.enter(scope.outer->sizes, !scope.isOfFile,
                                 scope.keys.lookup("sizes"),
                                 getStated(node, "sizes"), node.describe())))
      return failure();
  }
  const SourceText *prelude = scope.keys.lookup("c_prelude");
  scope.block = prelude || scope.isOfFile
                    ? c::Block{{}, prelude, /*hidesModel=*/true}
                    : scope.outer->block;
  if (!scope.isOfFile)
    scope.block.types = scope.outer->block.types;
  for (const auto &[name, size] : scope.sizes.getAll())
    scope.block.sizes[name] = *size.value;
  for (auto [name, text] : scope.types) {
    FailureOr<std::string> type = spellType(node, text->trimmed(), arrivals);
    if (failed(type))
      return failure();
    scope.block.types[name] = *type;
  }
  return success();
}

//===----------------------------------------------------------------------===//
// Rounds
//===----------------------------------------------------------------------===//

/// Whether each port of the process hands on one signal, apart from the others.
static bool isBoundary(const Process &process) {
  return process.body || process.kind == Kind::InPort ||
         process.kind == Kind::OutPort;
}

Front graphml::findFront(const Model &model) {
  std::vector<Process *> processes = model.getProcesses();
  SmallVector<Process *> waiting =
      llvm::filter_to_vector(processes, [](const Process *process) {
        return process->body && !process->body->isEntered;
      });
  if (waiting.empty())
    return {};

  DenseMap<const Port *, SmallVector<const Port *, 1>> readers;
  for (const Process *process : processes)
    for (const Port *port : process->getPorts())
      if (port->source)
        readers[port->source].push_back(port);
  llvm::SetVector<const Port *> downstream;
  for (const Process *node : waiting)
    downstream.insert_range(node->outputs);
  for (size_t next = 0; next < downstream.size(); ++next) {
    const Port *port = downstream[next];
    downstream.insert_range(readers.lookup(port));
    if (port->isInput && !isBoundary(*port->process))
      downstream.insert_range(port->process->outputs);
  }
  auto isUpstream = [&](const Process *process) {
    return llvm::none_of(process->inputs, [&](const Port *port) {
      return downstream.contains(port);
    });
  };

  Front front{llvm::filter_to_vector(waiting, isUpstream), processes};
  // On a cycle, the keys and functions around a block have to be enough.
  if (front.nodes.empty())
    front.nodes = {waiting.front()};
  else
    llvm::erase_if(front.settled, [&](const Process *process) {
      return !isBoundary(*process) && !isUpstream(process);
    });
  return front;
}
