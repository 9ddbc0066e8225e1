//===- Elaborate.cpp - From keys to the processes of the dialect ----------===//

#include "Blocks.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include <queue>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::graphml;

//===----------------------------------------------------------------------===//
// Keys
//===----------------------------------------------------------------------===//

namespace {

/// Reads the keys of a process or a port. After the first error, which the
/// caller learns from `finish`, it reports no more and returns nothing.
class KeyReader {
public:
  template <typename Owner>
  KeyReader(const Owner &owner, const Sizes &sizes)
      : keys(owner.keys), loc(owner.loc), owner(owner.describe()),
        sizes(sizes) {}

  const SourceText *getText(StringRef key) const {
    return isValid ? keys.lookup(key) : nullptr;
  }
  /// Whether the key is there, and not just by default.
  bool isStated(StringRef key) const {
    return getText(key) && !keys.find(key)->isDefault;
  }
  const SourceText *require(StringRef key) {
    if (!keys.lookup(key))
      refuse(key, "is missing");
    return getText(key);
  }
  std::optional<Shape> getShape(StringRef key) {
    return get(key, &Sizes::evaluateShape);
  }
  std::optional<int64_t> getSize(StringRef key) {
    return get(key, &Sizes::evaluateSize);
  }
  void getWindow(Shape &first, Shape &last) {
    if (const SourceText *text = require("window"))
      isValid = succeeded(
          sizes.evaluateWindow(*text, describe("window"), first, last));
  }
  SmallVector<Subscript> getSlice() {
    require("slice");
    return get("slice", &Sizes::evaluateSlice)
        .value_or(SmallVector<Subscript>());
  }
  /// The same as `getCount`, for a key that may be left out.
  int64_t getCountOr(StringRef key, int64_t fallback) {
    return getText(key) ? getCount(key, INT32_MAX) : fallback;
  }
  /// A number of times, from 1 to `limit`.
  int64_t getCount(StringRef key, int64_t limit) {
    int64_t count = require(key) ? getSize(key).value_or(1) : 1;
    if (count < 1 || count > limit)
      refuse(key,
             "must be from 1 to " + Twine(limit) + ", not " + Twine(count));
    return count;
  }
  /// The position among `words` of the key's value.
  std::optional<size_t> getChoice(StringRef key, ArrayRef<StringRef> words);

  void refuse(StringRef key, const Twine &problem) {
    const SourceText *text = keys.lookup(key);
    if (std::exchange(isValid, false))
      emitError(text ? text->getLoc() : loc)
          << owner << ": the key '" << key << "' " << problem;
  }
  LogicalResult finish() const { return success(isValid); }

private:
  std::string describe(StringRef key) const {
    return owner + ", key '" + key.str() + "'";
  }
  template <typename T>
  std::optional<T> get(StringRef key,
                       FailureOr<T> (Sizes::*evaluate)(const SourceText &,
                                                       StringRef) const) {
    const SourceText *text = getText(key);
    if (!text)
      return std::nullopt;
    std::optional<T> value = (sizes.*evaluate)(*text, describe(key));
    isValid = value.has_value();
    return value;
  }

  const Keys &keys;
  Location loc;
  std::string owner;
  const Sizes &sizes;
  bool isValid = true;
};

} // namespace

std::optional<size_t> KeyReader::getChoice(StringRef key,
                                           ArrayRef<StringRef> words) {
  const SourceText *text = getText(key);
  if (!text)
    return std::nullopt;
  for (auto [index, word] : llvm::enumerate(words))
    if (word.equals_insensitive(text->trimmed()))
      return index;
  refuse(key, "must be " + llvm::join(words.drop_back(), ", ") + " or " +
                  words.back() + ", not '" + text->trimmed() + "'");
  return std::nullopt;
}

static void readAxes(KeyReader &keys, size_t rank, Shape &axes) {
  const SourceText *text = keys.getText("axes");
  SmallVector<StringRef> words;
  if (text)
    llvm::SplitString(text->str(), words, " \t\n\r,");
  for (StringRef word : words) {
    size_t axis = 0;
    if (word != "*" && (word.getAsInteger(10, axis) || axis >= rank))
      keys.refuse("axes", "takes '*' and lane axes from 0 to " +
                              Twine(rank - 1) + ", not '" + word + "'");
    axes.push_back(word == "*" ? -1 : static_cast<int64_t>(axis));
  }
}

static void readWindow(KeyReader &keys, size_t rank, Access &access) {
  keys.getWindow(access.first, access.last);
  if (access.first.size() != rank)
    keys.refuse("window",
                "needs an entry for each of the " + Twine(rank) + " lane axes");
  Shape extents;
  for (auto [first, last] : llvm::zip(access.first, access.last))
    extents.push_back(last - first + 1);
  access.pieces = getNumElements(extents);
  access.stride = keys.getShape("stride").value_or(Shape());
  if (access.stride.size() == 1)
    access.stride.resize(rank, access.stride.front());
  if (keys.getText("stride") &&
      (access.stride.size() != rank || llvm::is_contained(access.stride, 0)))
    keys.refuse("stride", "needs a positive number, or one for each of the " +
                              Twine(rank) + " lane axes");

  // Any word but a macro such as INFINITY is meant as a kind of border.
  static constexpr StringRef kBorders[] = {"clamp", "zero", "wrap", "mirror"};
  const SourceText *text = keys.getText("border");
  StringRef word = text ? text->trimmed() : "clamp";
  if (llvm::is_contained(kBorders, word.lower()) ||
      (llvm::all_of(word, llvm::isAlpha) && word.upper() != word &&
       word != "true" && word != "false")) {
    access.border = Border(keys.getChoice("border", kBorders).value_or(0));
  } else {
    access.border = Border::Zero;
    access.fillText = text;
  }
}

static void readAccess(KeyReader &keys, size_t rank, Access &access) {
  constexpr std::array kKinds = {Access::Lane, Access::Whole, Access::Window,
                                 Access::History};
  if (auto choice =
          keys.getChoice("access", {"lane", "whole", "window", "history"}))
    access.kind = kKinds[*choice];
  else if (keys.getText("window"))
    access.kind = Access::Window;
  else if (keys.getText("history"))
    access.kind = Access::History;

  access.isDefault = !keys.isStated("access");

  auto allowOnly = [&](StringRef key, Access::Kind kind, StringRef name) {
    if (keys.isStated(key) && access.kind != kind)
      keys.refuse(key, "goes only with the access '" + name + "'");
  };
  allowOnly("axes", Access::Lane, "lane");
  allowOnly("window", Access::Window, "window");
  allowOnly("border", Access::Window, "window");
  allowOnly("history", Access::History, "history");

  if (access.kind == Access::Lane)
    readAxes(keys, rank, access.axes);
  if (!access.axes.empty())
    access.kind = Access::Axes;
  if (access.kind == Access::Window)
    readWindow(keys, rank, access);
  if (access.kind == Access::History)
    access.pieces = keys.getCount("history", INT32_MAX);
}

static LogicalResult readPort(Port &port, const Graph &graph,
                              const Sizes &sizes) {
  KeyReader keys(port, sizes);
  port.shape = keys.getShape("shape");
  port.isShapeStated = port.shape.has_value();
  port.arraySize = keys.getSize("array_size");
  size_t rank = port.process->lanes.size();
  if (port.isInput && (rank > 0 || keys.getText("history")))
    readAccess(keys, rank, port.access);
  if (port.process->kind == Kind::Actor) {
    port.rate = keys.getCountOr(port.isInput ? "consumes" : "produces", 1);
    port.access.pieces = keys.getCountOr("history", port.rate);
    port.access.kind = Access::History;
  }
  if (port.access.kind == Access::History && graph.loop)
    keys.refuse("history", "cannot be used inside loop '" + graph.loop->id +
                               "', which runs within one tick");
  return keys.finish();
}

static void readLanes(KeyReader &keys, StringRef key, Process &process) {
  if (keys.require(key))
    process.lanes = keys.getShape(key).value_or(Shape());
  // The axes of an input may be none.
  if (process.lanes.empty())
    process.lanes = {1};
  if (process.lanes.size() > 4)
    keys.refuse(key, "takes one to four sizes");
}

static void readOverrides(KeyReader &keys, const Graph &graph,
                          Process &process) {
  Builder builder(process.loc.getContext());
  NamedAttrList overrides(graph.parent ? graph.parent->overrides : nullptr);
  if (std::optional<size_t> choice = keys.getChoice("placement", kPlacements))
    overrides.set(kPlacementAttrName,
                  builder.getStringAttr(kPlacements[*choice]));
  if (std::optional<size_t> choice = keys.getChoice("memory", kMemories))
    overrides.set(kMemoryAttrName, builder.getStringAttr(kMemories[*choice]));
  if (std::optional<int64_t> threads = keys.getSize("block")) {
    if (!isValidBlock(*threads))
      keys.refuse("block",
                  "must be " + kValidBlocks + ", not " + Twine(*threads));
    overrides.set(kBlockAttrName, builder.getI64IntegerAttr(*threads));
  }
  process.overrides = overrides.getDictionary(builder.getContext());
}

static void readAxis(KeyReader &keys, const Graph &graph, Process &fold) {
  const SourceText *text = keys.getText("axis");
  if (!text)
    return;
  bool isPrefix = fold.kind == Kind::Prefix;
  fold.isOverTicks = isPrefix && text->trimmed().equals_insensitive("ticks");
  if (!fold.isOverTicks && text->trimmed().getAsInteger(10, fold.axis))
    keys.refuse("axis", Twine("must be ") + (isPrefix ? "ticks or " : "") +
                            "the number of an axis, not '" + text->trimmed() +
                            "'");
  if (fold.isOverTicks && graph.loop)
    keys.refuse("axis", "cannot be 'ticks' inside loop '" + graph.loop->id +
                            "', which runs within one tick");
}

/// Makes a wire of a node whose condition is 0. Its graph is never entered.
static void readCondition(KeyReader &keys, Process &node) {
  if (keys.getText("when") &&
      (node.inputs.size() != 1 || node.outputs.size() != 1))
    keys.refuse("when", "is for a node with one input and one output");
  if (keys.getSize("when") != 0)
    return;
  node.kind = Kind::Copy;
  node.body = nullptr;
  node.outputs[0]->source = nullptr;
}

static LogicalResult readProcess(Process &process, const Graph &graph,
                                 const Sizes &sizes) {
  Kind kind = process.kind;
  auto isOneOf = [&](std::initializer_list<Kind> kinds) {
    return llvm::is_contained(kinds, kind);
  };
  bool hasState =
      isMachine(kind) || isOneOf({Kind::Delay, Kind::DelayN, Kind::DelaySDF});
  if (hasState && graph.loop)
    return process.emitError()
           << "a delay or state machine cannot be inside loop '"
           << graph.loop->id << "', which runs within one tick";
  if (kind == Kind::Actor && graph.loop)
    return process.emitError()
           << "an actor cannot be inside loop '" << graph.loop->id
           << "', which runs within one tick";

  KeyReader keys(process, sizes);
  if (isOneOf({Kind::Map, Kind::ParallelMap, Kind::Actor}) || isFold(kind) ||
      isMachine(kind))
    process.functionText = keys.require("procfun_arg");
  if (isOneOf({Kind::Moore, Kind::Mealy}))
    keys.require("output_function");
  process.initialText = hasState || kind == Kind::Constant
                            ? keys.require("initial_value")
                            : keys.getText("initial_value");
  if (isFold(kind))
    process.isAssociative =
        keys.getChoice("associative", {"false", "true", "0", "1"}).value_or(0) %
        2;

  readAxis(keys, graph, process);
  readCondition(keys, process);
  if (kind == Kind::Slice)
    process.subscripts = keys.getSlice();
  if (kind == Kind::Repeat && keys.require("repeat"))
    process.repeats = keys.getShape("repeat").value_or(Shape());

  if (kind == Kind::ParallelMap ||
      (isMachine(kind) && keys.getText("num_processes")))
    readLanes(keys, "num_processes", process);
  if (kind == Kind::Index) {
    readLanes(keys, "shape", process);
    if (process.lanes.size() != process.outputs.size())
      keys.refuse("shape", "needs one size for each out port");
    if (llvm::any_of(process.lanes, [](int64_t n) { return n > INT32_MAX; }))
      keys.refuse("shape", "has an axis whose coordinates do not fit an int");
  }
  if (kind == Kind::DelayN || (kind == Kind::Iterate && !process.limit))
    keys.require("count");
  process.count = keys.getCountOr("count", process.limit ? INT32_MAX : 1);
  if (isOneOf({Kind::DelayN, Kind::DelaySDF}))
    process.kind = Kind::Delay;
  if (isMachine(kind)) {
    process.stateSize = keys.getSize("state_size");
    process.initialShape = keys.getShape("initial_shape");
  }
  readOverrides(keys, graph, process);
  if (failed(keys.finish()))
    return failure();

  for (Port *port : process.getPorts())
    if (failed(readPort(*port, graph, sizes)))
      return failure();
  // A machine that emits its state has two keys for the size of that.
  if (process.stateSize && !isOneOf({Kind::Moore, Kind::Mealy}) &&
      process.outputs[0]->arraySize.value_or(*process.stateSize) !=
          *process.stateSize)
    return process.outputs[0]->emitError()
           << "'array_size' differs from 'state_size', although the port "
              "carries the state; remove one";
  bool isWholeState = !isMachine(kind) || process.lanes.empty();
  if (process.initialText && !process.outputs.empty() && isWholeState &&
      !isOneOf({Kind::Moore, Kind::Mealy}))
    if (const std::optional<Shape> &shape = process.outputs[0]->shape;
        shape && !shape->empty())
      process.rowShape.assign(shape->begin() + 1, shape->end());
  return success();
}

//===----------------------------------------------------------------------===//
// Processes that stand for several
//===----------------------------------------------------------------------===//

namespace {

/// Rewrites the processes of one graph. Out ports are moved, never replaced,
/// so that their readers stay connected.
struct Expander {
  void expandMachine(Process &machine);
  void addScatterBase(Process &scatter);

  /// A process that is part of `whole`, with its initial value.
  Process &addPart(const Process &whole, Kind kind, const Twine &suffix) {
    Process &part =
        model.addProcess(graph, kind, whole.id + "." + suffix, whole.loc);
    part.lanes = whole.lanes;
    part.overrides = whole.overrides;
    part.initialText = whole.initialText;
    part.rowShape = whole.rowShape;
    part.initialShape = whole.initialShape;
    return part;
  }
  Port &addOutput(Process &process, StringRef name) {
    return model.addPort(process, /*isInput=*/false, name, process.loc);
  }
  /// Adds an in port before the others.
  Port &prependInput(Process &process, StringRef name, Port &source) {
    Port &port = model.addPort(process, /*isInput=*/true, name, process.loc);
    port.source = &source;
    std::rotate(process.inputs.begin(), process.inputs.end() - 1,
                process.inputs.end());
    return port;
  }
  static void moveOutputs(Process &from, Process &to) {
    to.outputs = std::exchange(from.outputs, {});
    for (Port *port : to.outputs)
      port->process = &to;
  }

  Model &model;
  Graph &graph;
};

} // namespace

/// The node itself becomes the map of the next-state function:
///
///   inputs --> next --> delay --+--> output function (Moore, Mealy)
///               ^---------------+
void Expander::expandMachine(Process &machine) {
  Kind kind = machine.kind;
  machine.kind = machine.lanes.empty() ? Kind::Map : Kind::ParallelMap;
  Process &delay = addPart(machine, Kind::Delay, "state");
  Process *output = nullptr;
  std::optional<int64_t> stateSize;
  if (kind == Kind::Moore || kind == Kind::Mealy) {
    output = &addPart(machine, machine.kind, "output");
    output->functionText = machine.keys.lookup("output_function");
    moveOutputs(machine, *output);
  } else {
    stateSize = std::exchange(machine.outputs[0]->arraySize, std::nullopt);
    if (kind != Kind::Scanl)
      moveOutputs(machine, delay);
  }
  if (machine.stateSize)
    stateSize = machine.stateSize;

  if (kind == Kind::Mealy)
    for (const Port *input : machine.inputs) {
      Port &twin =
          model.addPort(*output, /*isInput=*/true, input->name, input->loc);
      twin.source = input->source;
      twin.isImplied = input->isImplied;
      twin.arraySize = input->arraySize;
      twin.access = input->access;
      twin.shape = input->shape;
    }

  if (machine.outputs.empty())
    addOutput(machine, "next state");
  if (delay.outputs.empty())
    addOutput(delay, "state");
  machine.outputs[0]->arraySize = stateSize;
  prependInput(delay, "next state", *machine.outputs[0]);
  for (Process *reader : {&machine, output}) {
    if (!reader)
      continue;
    Port &state = prependInput(*reader, "state", *delay.outputs[0]);
    state.arraySize = stateSize;
    state.isState = true;
  }
}

void Expander::addScatterBase(Process &scatter) {
  if (scatter.inputs.size() == 2)
    prependInput(scatter, "base",
                 addOutput(addPart(scatter, Kind::Constant, "base"), "out"));
}

//===----------------------------------------------------------------------===//
// Order
//===----------------------------------------------------------------------===//

/// Sorts producers before their readers, and otherwise keeps the file's order.
/// A cycle is entered at a delay; the verifier reports one that has none.
static void sortTopologically(std::vector<Process *> &processes) {
  DenseMap<const Process *, SmallVector<unsigned, 2>> readers;
  std::vector<size_t> waitsFor;
  std::priority_queue<unsigned, std::vector<unsigned>, std::greater<>> ready;
  std::vector<unsigned> entries;
  for (auto [index, process] : llvm::enumerate(processes)) {
    for (const Port *input : process->inputs)
      readers[input->source->process].push_back(index);
    waitsFor.push_back(process->inputs.size());
    if (process->inputs.empty())
      ready.push(index);
    if (process->kind == Kind::Delay)
      entries.push_back(index);
  }
  llvm::append_range(entries, llvm::seq<unsigned>(processes.size()));

  std::vector<Process *> sorted;
  for (auto entry = entries.begin(); sorted.size() < processes.size();) {
    for (; ready.empty(); ++entry)
      if (std::exchange(waitsFor[*entry], 0) != 0)
        ready.push(*entry);
    sorted.push_back(processes[ready.top()]);
    ready.pop();
    for (unsigned reader : readers[sorted.back()])
      if (waitsFor[reader] > 1)
        --waitsFor[reader];
      else if (std::exchange(waitsFor[reader], 0) == 1)
        ready.push(reader);
  }
  processes = std::move(sorted);
}

LogicalResult graphml::elaborate(Model &model) {
  int64_t numProcesses = 0;
  auto isDue = [](const Graph &graph) {
    return graph.isEntered && !graph.isElaborated;
  };
  for (const Graph &graph : model.graphs) {
    BlockNotes notes(graph);
    for (Process *process : graph.processes) {
      if (isDue(graph) &&
          (failed(readProcess(*process, graph, graph.scope->sizes)) ||
           (process->body && !waitsForInputs(*process) &&
            failed(enterBody(*process, Arrivals())))))
        return failure();
      // A short delay will become a chain of single ones.
      bool isChain = process->kind == Kind::Delay &&
                     uint64_t(process->count) <= DelayOp::kMaxChain;
      numProcesses += isChain ? process->count : 1;
      if (numProcesses > kMaxFlatProcesses)
        return process->emitError()
               << "the model has more than " << kMaxFlatProcesses
               << " processes; write equal ones as a ParallelMapSY";
    }
  }

  for (Graph &graph : llvm::make_filter_range(model.graphs, isDue)) {
    graph.isElaborated = true;
    Expander expander{model, graph};
    for (Process *process : std::exchange(graph.processes, {})) {
      graph.processes.push_back(process);
      if (isMachine(process->kind))
        expander.expandMachine(*process);
      else if (process->kind == Kind::Scatter)
        expander.addScatterBase(*process);
    }
    sortTopologically(graph.processes);
  }
  return success();
}
