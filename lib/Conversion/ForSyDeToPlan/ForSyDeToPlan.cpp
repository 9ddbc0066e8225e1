//===- ForSyDeToPlan.cpp - From processes to stages -----------------------===//
//
// Takes the network's components in order. One without a cycle needs nothing
// special, since a delay only reads an earlier tick. A cycle of independent
// lanes becomes a `plan.feedback`, and any other a `plan.cycle`.
//
//===----------------------------------------------------------------------===//

#include "Accesses.h"
#include "Components.h"
#include "DynamicSizes.h"
#include "forsyde/Conversion/ForSyDeToPlan/Passes.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"
#include <numeric>

namespace forsyde {
#define GEN_PASS_DEF_CONVERTFORSYDETOPLAN
#include "forsyde/Conversion/ForSyDeToPlan/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using plan::BufferKind;
using plan::getSize;

/// A zip of more slices than this for each unzip looks them up in a table.
constexpr size_t kMaxListedSlices = 16;

namespace {
class Converter {
public:
  explicit Converter(plan::ProgramOp program)
      : symbols(program->getParentOfType<ModuleOp>()),
        costs(program->getParentOfType<ModuleOp>()),
        b(program.getLoc(), program.getContext()) {
    b.createBlock(&program.getRegion());
  }
  void convert(NetworkOp network);

private:
  void addBody(Block &body);
  void addFeedback(const Component &component, Extent lanes);
  void addCycle(const Component &component);
  void addLoop(IterateOp op);
  void addProcess(Operation *op);
  void addMap(Operation *op);
  Value prepareInput(Value signal, Attribute &access);
  void addZip(ZipOp op);
  Value addGather(Value source, ArrayRef<int64_t> offsets, SignalType type);
  void addDelay(DelayOp op);
  plan::BufferOp getClock();
  Value addTick(Extent size = 1);
  void addRing(DelayOp op);
  void addAccumulation(AccumulateOp op);
  plan::DelayLineOp addLine(Value source);
  void addLineState(plan::DelayLineOp line, ArrayRef<DenseElementsAttr> tokens);
  FlatSymbolRefAttr addState(StringRef name, Location loc, SignalType type,
                             DenseElementsAttr initial);
  Value addSource(plan::BufferOp buffer) {
    return plan::SourceOp::create(b, buffer.getType(), buffer.getSymName());
  }

  /// Makes `op` the process whose name, place and overrides new stages get.
  void enter(Operation *op) {
    process = op;
    b.setLoc(op->getLoc());
  }
  template <typename Op, typename... Arguments>
  Op create(TypeRange results, Arguments &&...arguments) {
    Op op = Op::create(b, results, getProcessId(process),
                       std::forward<Arguments>(arguments)...);
    inheritOverrides(op, process);
    return op;
  }
  static void inheritOverrides(Operation *op, Operation *process);
  /// Makes a stage that takes over the process's region and results.
  template <typename Op, typename... Arguments>
  Op replace(Arguments &&...arguments) {
    Op op = create<Op>(process->getResultTypes(),
                       std::forward<Arguments>(arguments)...);
    if (op->getNumRegions() != 0)
      op->getRegion(0).takeBody(process->getRegion(0));
    signals.map(process->getResults(), op->getResults());
    return op;
  }
  Value copy(Value signal) {
    return create<plan::ExtractOp>(signal.getType(), signal);
  }
  Value get(Value signal) { return signals.lookup(signal); }
  SmallVector<Value> getAll(ValueRange some) {
    return llvm::map_to_vector(some, [&](Value one) { return get(one); });
  }

  plan::Symbols symbols;
  plan::CostModel costs;
  ImplicitLocOpBuilder b;
  plan::BufferOp clock;
  Operation *process = nullptr;
  IRMapping signals;
  /// The initial token of each delay of a line, the youngest first. A history
  /// has none, and starts at zero.
  llvm::MapVector<plan::DelayLineOp, SmallVector<DenseElementsAttr>> lines;
};
} // namespace

/// A process inherits the overrides that it lacks from the loops around it.
void Converter::inheritOverrides(Operation *op, Operation *process) {
  if (auto loop = dyn_cast<IterateOp>(process->getParentOp()))
    inheritOverrides(op, loop);
  plan::inheritPlacement(op, process);
}

void Converter::convert(NetworkOp network) {
  auto addPort = [&](Location loc, PortAttr port, BufferKind kind, Value value,
                     DenseElementsAttr initial = {}) {
    plan::BufferOp buffer = symbols.addBuffer(loc, port.getName(), kind,
                                              getSignalType(value), initial);
    buffer.setPortAttr(port);
    return buffer;
  };
  Block &body = network.getBody().front();
  for (BlockArgument input : body.getArguments())
    signals.map(input,
                addSource(addPort(b.getLoc(),
                                  network.getInputPort(input.getArgNumber()),
                                  BufferKind::Input, input)));
  SmallVector<plan::BufferOp> outputs;
  for (OpOperand &output : body.getTerminator()->getOpOperands())
    outputs.push_back(addPort(b.getLoc(),
                              network.getOutputPort(output.getOperandNumber()),
                              BufferKind::Output, output.get()));
  network.walk([&](ParameterOp op) {
    signals.map(op,
                addSource(addPort(op.getLoc(), op.getPort(),
                                  BufferKind::Parameter, op, op.getInitial())));
  });

  addBody(body);
  b.setLoc(network.getLoc());
  for (auto [signal, buffer] :
       llvm::zip_equal(body.getTerminator()->getOperands(), outputs))
    plan::SinkOp::create(
        b, plan::ExtractOp::create(b, buffer.getPort()->getName(), get(signal)),
        buffer.getSymName());
  for (auto &[line, tokens] : lines)
    addLineState(line, tokens);
}

void Converter::addBody(Block &body) {
  for (const Component &component : findComponents(body)) {
    if (!component.cyclic)
      addProcess(component.processes.front());
    else if (std::optional<Extent> lanes = getIndependentLanes(component))
      addFeedback(component, *lanes);
    else
      addCycle(component);
  }
}

//===----------------------------------------------------------------------===//
// Single processes
//===----------------------------------------------------------------------===//

void Converter::addProcess(Operation *op) {
  enter(op);
  TypeSwitch<Operation *>(op)
      .Case<MapOp, ParallelMapOp>([&](Operation *) { addMap(op); })
      .Case([&](ZipOp zip) { addZip(zip); })
      .Case([&](UnzipOp unzip) {
        int64_t offset = 0;
        for (Value output : unzip.getOutputs()) {
          signals.map(output,
                      create<plan::ExtractOp>(output.getType(),
                                              get(unzip.getInput()), offset));
          offset += getSize(output);
        }
      })
      .Case([&](DelayOp delay) { addDelay(delay); })
      .Case([&](ConstantOp constant) {
        if (constant.getValue().isSplat())
          replace<plan::SplatOp>(constant.getValue());
        else
          signals.map(constant,
                      addSource(symbols.addBuffer(
                          b.getLoc(), constant.getId(), BufferKind::Constant,
                          constant.getType(), constant.getValue())));
      })
      .Case([](ParameterOp) {})
      .Case([&](IndexOp index) {
        replace<plan::CoordinatesOp>(index.getLanes());
      })
      .Case([&](TickOp tick) { signals.map(tick, addTick(getSize(tick))); })
      .Case([&](AccumulateOp fold) { addAccumulation(fold); })
      .Case([&](ReduceOp fold) {
        replace<plan::ReduceOp>(get(fold.getInput()), fold.getLength(),
                                fold.getLength(), fold.getAssociative())
            .setInner(fold.getInner());
      })
      .Case([&](PrefixOp fold) {
        if (getSize(fold) == 0)
          return signals.map(fold, get(fold.getInput()));
        replace<plan::ScanOp>(get(fold.getInput()), Value(), fold.getLength(),
                              fold.getLength(), fold.getAssociative())
            .setInner(fold.getInner());
      })
      .Case([&](ScatterOp fold) {
        if (getSize(fold) == 0 || getSize(fold.getValues()) == 0)
          return signals.map(fold, get(fold.getBase()));
        replace<plan::ScatterOp>(get(fold.getIndices()), get(fold.getValues()),
                                 get(fold.getBase()), /*order=*/Value(),
                                 getSize(fold.getValues()),
                                 fold.getAssociative());
      })
      .Case([&](IterateOp loop) { addLoop(loop); })
      .DefaultUnreachable("not a process of a flat network");
}

/// Adds the stages that an access needs, and returns the signal to read.
Value Converter::prepareInput(Value signal, Attribute &access) {
  auto history = dyn_cast<HistoryAccessAttr>(access);
  auto window = dyn_cast<WindowAccessAttr>(access);
  auto axes = dyn_cast<AxesAccessAttr>(access);
  std::optional<Transposition> transposition =
      axes ? makeConsecutive(axes) : std::nullopt;
  auto wide = dyn_cast<ParallelMapOp>(process);
  if (getSize(signal) == 0 || (wide && wide.getNumLanes() == 0)) {
    access = WholeAccessAttr::get(b.getContext());
  } else if (history && history.getTicks() > 1) {
    plan::DelayLineOp line = addLine(signal);
    line.setDepth(history.getTicks() - 1);
    return line;
  } else if (window && window.getBorder() == Border::Past) {
    int64_t depth = llvm::divideCeilSigned(
        -window.getFirst()[0], int64_t(window.getShape(wide.getLanes())[0]));
    if (depth <= 0) {
      access = WindowAccessAttr::get(b.getContext(), window.getFirst(),
                                     window.getLast(), Border::Clamp,
                                     window.getStride(), window.getShape(), {});
      return signal;
    }
    plan::DelayLineOp line = addLine(signal);
    line.setDepth(depth);
    if (window.getFill())
      lines[line].push_back(window.getFill());
    return line;
  } else if (transposition) {
    // Fusion chooses between this one transposition and many gathers.
    access = transposition->rest;
    auto map = create<plan::MapOp>(signal.getType(), transposition->lanes,
                                   signal, b.getArrayAttr(transposition->read));
    OpBuilder inside(b.getContext());
    Block *body =
        inside.createBlock(&map.getRegion(), {},
                           getSignalType(signal).getElementType(), b.getLoc());
    YieldOp::create(inside, b.getLoc(), body->getArguments());
    return map.getResult(0);
  }
  return signal;
}

void Converter::addMap(Operation *op) {
  auto wide = dyn_cast<ParallelMapOp>(op);
  Shape lanes = {1};
  if (wide)
    lanes.assign(wide.getLanes());
  SmallVector<Value> inputs;
  SmallVector<Attribute> accesses;
  {
    // A feedback holds nothing but its maps.
    OpBuilder::InsertionGuard guard(b);
    if (auto feedback = dyn_cast<plan::FeedbackOp>(b.getBlock()->getParentOp()))
      b.setInsertionPoint(feedback);
    for (auto [number, input] : llvm::enumerate(op->getOperands())) {
      Attribute access = wide ? wide.getAccesses()[number]
                              : LaneAccessAttr::get(b.getContext());
      inputs.push_back(prepareInput(get(input), access));
      accesses.push_back(convertAccess(access, lanes));
    }
  }
  replace<plan::MapOp>(lanes, inputs, b.getArrayAttr(accesses),
                       wide ? wide.getSplit() : cast<MapOp>(op).getSplit());
}

void Converter::addZip(ZipOp op) {
  SmallVector<Value> parts = getAll(op.getInputs());
  // Permuted or interleaved lanes would otherwise take a copy each. They are
  // looked up in the tokens that they were cut from, laid back to back.
  llvm::MapVector<Value, int64_t> starts;
  SmallVector<int64_t> offsets;
  int64_t size = 0;
  for (Value part : parts) {
    auto slice = part.getDefiningOp<plan::ExtractOp>();
    if (!slice || slice.getAge() != 0 || part.getType() != parts[0].getType())
      break;
    if (starts.try_emplace(slice.getInput(), size).second)
      size += getSize(slice.getInput());
    offsets.push_back(starts[slice.getInput()] + slice.getOffset());
  }
  if (offsets.size() < parts.size() ||
      parts.size() <= kMaxListedSlices * starts.size() ||
      getSize(parts[0]) == 0) {
    replace<plan::ConcatOp>(parts);
    return;
  }
  Value source = starts.front().first;
  if (starts.size() > 1)
    source = create<plan::ConcatOp>(plan::getTypeOfSize(source, size),
                                    SmallVector<Value>(starts.keys()));
  signals.map(op, addGather(source, offsets, op.getType()));
}

Value Converter::addGather(Value source, ArrayRef<int64_t> offsets,
                           SignalType type) {
  // The table counts in the largest unit, so that reads are known to align.
  auto lanes = int64_t(offsets.size());
  int64_t unit = type.getSize() / lanes;
  for (int64_t offset : offsets)
    unit = std::gcd(unit, offset);
  auto entries = llvm::map_to_vector(
      offsets, [&](int64_t offset) { return offset / unit; });
  Value table = addSource(symbols.addBuffer(
      b.getLoc(), getProcessId(process), BufferKind::Constant,
      SignalType::get(lanes, b.getI64Type()), b.getI64TensorAttr(entries)));
  return create<plan::GatherOp>(type, source, table, unit);
}

//===----------------------------------------------------------------------===//
// State
//===----------------------------------------------------------------------===//

/// Adds a `state` buffer, and returns its `next` buffer.
FlatSymbolRefAttr Converter::addState(StringRef name, Location loc,
                                      SignalType type,
                                      DenseElementsAttr initial) {
  plan::BufferOp state =
      symbols.addBuffer(loc, name + "_state", BufferKind::State, type, initial);
  plan::BufferOp next =
      symbols.addBuffer(loc, name + "_next", BufferKind::Next, type);
  next.setOfAttr(SymbolRefAttr::get(state));
  return SymbolRefAttr::get(next);
}

plan::BufferOp Converter::getClock() {
  auto type = SignalType::get(1, b.getI64Type());
  if (!clock) {
    clock = symbols.addBuffer(b.getLoc(), "clock", BufferKind::State, type,
                              getTokenAttr(type));
    clock.setClock(true);
  }
  return clock;
}

Value Converter::addTick(Extent size) {
  Value first = addSource(getClock());
  return create<plan::TickOp>(plan::getTypeOfSize(first, size), first);
}

void Converter::addAccumulation(AccumulateOp op) {
  SignalType type = op.getType();
  if (type.getSize() == 0)
    return signals.map(op, get(op.getInput()));
  // No grouping shows in the result of an exact update.
  bool hasRuns = !plan::hasEffects(op) &&
                 (op.getAssociative() || costs.getUpdate(op.getRegion()));
  Value tick = addTick();
  auto feedback =
      create<plan::FeedbackOp>(type, type.getSize(), b.getArrayAttr({}));
  Block *body = b.createBlock(&feedback.getRegion());
  SmallVector<Attribute> states;
  for (int count = hasRuns ? 2 : 1; count > 0; --count) {
    states.push_back(
        addState(op.getId(), b.getLoc(), type, getTokenAttr(type)));
    body->addArgument(type, b.getLoc());
  }
  feedback.setNextAttr(b.getArrayAttr(states));
  auto step = create<plan::AccumulateOp>(
      SmallVector<Type>(states.size() + 1, type), get(op.getInput()), tick,
      body->getArguments(), hasRuns ? AccumulateOp::kRun : 0);
  step.getRegion().takeBody(op.getRegion());
  plan::YieldOp::create(b, step.getResults());
  signals.map(op, feedback.getResult(0));
  b.setInsertionPointAfter(feedback);
}

/// The line gets its state once its depth is final.
plan::DelayLineOp Converter::addLine(Value source) {
  auto line = create<plan::DelayLineOp>(source.getType(), source, "",
                                        /*clock=*/nullptr);
  lines[line];
  return line;
}

/// A chain of delays makes one line.
void Converter::addDelay(DelayOp op) {
  if (getSize(op) == 0) {
    replace<plan::ConcatOp>(ValueRange());
    return;
  }
  if (op.getCount() > 1)
    return addRing(op);
  // In a cycle, the input may be still to come.
  Value source = signals.lookupOrDefault(op.getInput());
  auto tap = source.getDefiningOp<plan::ExtractOp>();
  auto line = tap ? tap.getInput().getDefiningOp<plan::DelayLineOp>() : nullptr;
  // The state of dynamic tokens is one pattern that repeats.
  if (line && !line.getClock() &&
      (getSize(op).isConstant() || lines[line].back() == op.getInitial()) &&
      tap.getAge() == line.getDepth() && tap->getBlock() == b.getBlock())
    line.setDepth(line.getDepth() + 1);
  else
    line = addLine(source);
  lines[line].push_back(op.getInitial());
  replace<plan::ExtractOp>(line.getOutput(), /*offset=*/0, line.getDepth());
}

void Converter::addRing(DelayOp op) {
  auto depth = int64_t(op.getCount());
  plan::BufferOp ring = symbols.addBuffer(
      b.getLoc(), op.getId() + "_state", BufferKind::State,
      plan::getTypeOfSize(op, depth * getSize(op)), op.getInitial());
  ring.setRing(true);
  Value line = create<plan::DelayLineOp>(
      op.getType(), signals.lookupOrDefault(op.getInput()), ring.getSymName(),
      SymbolRefAttr::get(getClock()), depth);
  replace<plan::ExtractOp>(line, /*offset=*/0, depth);
}

void Converter::addLineState(plan::DelayLineOp line,
                             ArrayRef<DenseElementsAttr> tokens) {
  SignalType type = plan::getTypeOfSize(line, line.getDepth() * getSize(line));
  DenseElementsAttr initial = getTokenAttr(type);
  if (tokens.size() == 1) {
    initial = tokens.front();
  } else if (!tokens.empty() && tokens.front().isSplat() &&
             llvm::all_equal(tokens)) {
    initial = DenseElementsAttr(tokens.front()).resizeSplat(initial.getType());
  } else if (!tokens.empty() && !getSize(line).isConstant()) {
    initial = tokens.front();
  } else if (!tokens.empty()) {
    SmallVector<char> bytes;
    for (DenseElementsAttr token : llvm::reverse(tokens)) {
      SmallVector<char> image = getTokenImage(token);
      for (size_t end = bytes.size() + line.getType().getTokenBytes();
           bytes.size() < end;)
        bytes.append(image);
    }
    initial = getTokenAttr(type, bytes);
  }
  line.setNextAttr(addState(line.getId(), line.getLoc(), type, initial));
}

//===----------------------------------------------------------------------===//
// Cycles and loops
//===----------------------------------------------------------------------===//

/// The component's signals that other processes read.
static SmallVector<Value> getExposed(const Component &component) {
  DenseSet<Operation *> inside(llvm::from_range, component.processes);
  SmallVector<Value> exposed;
  for (Operation *process : component.processes)
    for (Value result : process->getResults())
      if (!llvm::all_of(result.getUsers(),
                        [&](Operation *user) { return inside.contains(user); }))
        exposed.push_back(result);
  return exposed;
}

void Converter::addFeedback(const Component &component, Extent lanes) {
  SmallVector<Value> exposed = getExposed(component), yielded;
  enter(component.processes.back());
  auto feedback = create<plan::FeedbackOp>(ValueRange(exposed).getTypes(),
                                           lanes, b.getArrayAttr({}));
  Block *body = b.createBlock(&feedback.getRegion());
  SmallVector<Attribute> states;
  SmallVector<Location> delays;
  for (Operation *member : component.processes) {
    // The members share a kernel, so the cycle has the overrides of them all.
    inheritOverrides(feedback, member);
    auto delay = dyn_cast<DelayOp>(member);
    if (!delay) {
      addProcess(member);
      continue;
    }
    delays.push_back(delay.getLoc());
    states.push_back(addState(delay.getId(), delay.getLoc(), delay.getType(),
                              delay.getInitial()));
    signals.map(delay, body->addArgument(delay.getType(), delay.getLoc()));
    yielded.push_back(delay.getInput());
  }
  feedback.setNextAttr(b.getArrayAttr(states));
  feedback->setLoc(b.getFusedLoc(delays));
  yielded.append(exposed);
  plan::YieldOp::create(b, getAll(yielded));
  signals.map(exposed, feedback.getResults());
  b.setInsertionPointAfter(feedback);
}

void Converter::addCycle(const Component &component) {
  SmallVector<Value> exposed = getExposed(component);
  enter(component.processes.front());
  auto cycle = plan::CycleOp::create(b, ValueRange(exposed).getTypes(),
                                     getIndependentTicks(component));
  b.createBlock(&cycle.getRegion());
  // Delays come first, each chain from its head, so that it makes one line.
  for (Operation *member : component.processes) {
    llvm::SetVector<DelayOp> chain;
    auto delay = dyn_cast<DelayOp>(member);
    while (delay && !signals.contains(delay.getOutput()) && chain.insert(delay))
      delay = delay.getInput().getDefiningOp<DelayOp>();
    for (DelayOp link : llvm::reverse(chain))
      addProcess(link);
  }
  for (Operation *member : component.processes)
    if (!isa<DelayOp>(member))
      addProcess(member);
  for (auto line : cycle.getOps<plan::DelayLineOp>())
    line.setOperand(signals.lookupOrDefault(line.getInput()));
  plan::YieldOp::create(b, getAll(exposed));
  signals.map(exposed, cycle.getResults());
  b.setInsertionPointAfter(cycle);
}

void Converter::addLoop(IterateOp op) {
  Block &source = op.getRegion().front();
  std::optional<uint64_t> stop = op.getStop();
  Value limit = op.getLimit() ? get(op.getInputs()[*op.getLimit()]) : Value();
  bool stops = stop || limit;
  SignalType flag = SignalType::get(1, b.getI8Type());
  // Leaving out a result that nothing reads lets the guard compute its `stop`.
  SmallVector<OpResult> results;
  SmallVector<Value> inits;
  SmallVector<int64_t> feeds;
  for (auto [result, input] : llvm::zip_equal(op.getResults(), op.getFeeds())) {
    if (input < 0 && result.use_empty())
      continue;
    if (input < 0 && limit && getSize(result) == 0) {
      signals.map(result,
                  create<plan::ConcatOp>(result.getType(), ValueRange()));
      continue;
    }
    results.push_back(result);
    feeds.push_back(input < 0 && !limit ? -1 : int64_t(inits.size()));
    if (input >= 0)
      inits.push_back(copy(get(op.getInputs()[input])));
    // A loop may have no round to write it.
    else if (limit)
      inits.push_back(copy(create<plan::SplatOp>(
          result.getType(), getTokenAttr(getSignalType(result)))));
  }
  auto types = llvm::map_to_vector(
      results, [](OpResult result) { return result.getType(); });
  if (stops) {
    auto guard = create<plan::GuardOp>(flag, Value(), Value(), limit, Value());
    if (Value outer = plan::getEnclosingGuard(guard))
      guard.getOuterMutable().assign(outer);
    types.push_back(flag);
    feeds.push_back(int64_t(inits.size()));
    inits.push_back(guard);
  }
  auto loop = create<plan::LoopOp>(types, op.getCount(), inits, feeds, stops);

  Block *body = b.createBlock(&loop.getRegion());
  Value round = source.getArgument(0);
  signals.map(round, body->addArgument(round.getType(), b.getLoc()));
  for (Value init : inits)
    body->addArgument(init.getType(), b.getLoc());
  signals.map(source.getArguments().drop_front(), getAll(op.getInputs()));
  for (auto [result, fed] : llvm::zip(results, feeds))
    if (op.getFeeds()[result.getResultNumber()] >= 0)
      signals.map(
          source.getArgument(1 + op.getFeeds()[result.getResultNumber()]),
          loop.getCarried()[fed]);
  addBody(source);

  enter(op);
  SmallVector<Value> outputs = getAll(source.getTerminator()->getOperands());
  SmallVector<Value> yielded;
  for (auto [result, fed] : llvm::zip(results, feeds)) {
    // A guard can follow a signal between two buffers, but no more.
    Value output = outputs[result.getResultNumber()];
    bool passesOn = !stops && fed >= 0 &&
                    llvm::is_contained(loop.getCarried(), output) &&
                    !llvm::is_contained(yielded, output);
    yielded.push_back(passesOn ? output : copy(output));
  }
  if (stops)
    yielded.push_back(create<plan::GuardOp>(
        flag, loop.getCarried().back(), stop ? outputs[*stop] : Value(), limit,
        limit ? loop.getRound() : Value()));
  plan::YieldOp::create(b, yielded);

  b.setInsertionPointAfter(loop);
  // Tick by tick, the next tick's swaps would take a result along. What later
  // ticks read is a copy, which fusion drops where none does.
  for (auto [old, result] : llvm::zip(results, loop.getResults()))
    signals.map(old, isa<plan::CycleOp>(loop->getParentOp()) ? copy(result)
                                                             : Value(result));
}

namespace {
struct ConvertForSyDeToPlan
    : forsyde::impl::ConvertForSyDeToPlanBase<ConvertForSyDeToPlan> {
  void runOnOperation() override {
    FailureOr<NetworkOp> network = getTopNetwork(getOperation());
    if (failed(network))
      return signalPassFailure();
    WalkResult walk = network->walk([](Operation *op) -> WalkResult {
      if (isa<InstanceOp>(op))
        return op->emitOpError("must be flattened before planning");
      if (isa<ActorOp>(op))
        return op->emitOpError("must be scheduled before planning");
      return success();
    });
    if (walk.wasInterrupted())
      return signalPassFailure();

    FailureOr<Shape> found = findLimits(*network);
    if (failed(found))
      return signalPassFailure();
    const Shape &limits = *found;

    // The program takes the network's place, and frees its name for a port.
    OpBuilder b(*network);
    auto program = plan::ProgramOp::create(
        b, network->getLoc(), network->getSymName(), plan::Target::CPU,
        /*cpu_only=*/false, /*division=*/nullptr,
        limits.empty() ? nullptr : b.getAttr<ShapeAttr>(limits));
    OwningOpRef<NetworkOp> detached = *network;
    (*network)->remove();
    Converter(program).convert(*detached);
  }
};
} // namespace
