//===- Lift.cpp - The firings of a process as lanes -----------------------===//
//
// A process that fires q times gets a first axis of q lanes. What it read from
// earlier firings, it then reads from earlier lanes, and from earlier ticks
// where there are none.
//
//===----------------------------------------------------------------------===//

#include "Period.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::schedule;
using Numbers = PeriodBuilder::Numbers;

static constexpr StringLiteral kFirings = ForSyDeDialect::kFiringsAttrName;

int64_t schedule::getFirings(Operation *process) {
  auto firings = process->getAttrOfType<IntegerAttr>(kFirings);
  return firings ? firings.getInt() : 1;
}

int64_t schedule::getTokens(Value signal) {
  if (auto result = dyn_cast<OpResult>(signal))
    return getFirings(result.getOwner()) *
           getProduced(result.getOwner(), result.getResultNumber());
  auto network = cast<NetworkOp>(signal.getParentBlock()->getParentOp());
  return network
      .getArgAttrOfType<IntegerAttr>(cast<BlockArgument>(signal).getArgNumber(),
                                     kFirings)
      .getInt();
}

bool schedule::isConstant(Value signal) {
  Operation *process = signal.getDefiningOp();
  return process && !process->hasAttr(kFirings);
}

bool schedule::isWire(Operation *process) {
  if (process->getNumOperands() != 1 || process->getNumResults() != 1)
    return false;
  return isa<ZipOp, UnzipOp>(process) ||
         (isa<ActorOp>(process) &&
          getSeen(process, 0) == getConsumed(process, 0) &&
          llvm::hasSingleElement(process->getRegion(0).front()));
}

static Numbers prepend(int64_t first, ArrayRef<int64_t> rest) {
  Numbers all = {first};
  llvm::append_range(all, rest);
  return all;
}

static SignalType multiply(Type type, int64_t factor) {
  auto signal = cast<SignalType>(type);
  return SignalType::get(signal.getSize() * factor, signal.getElementType());
}

//===----------------------------------------------------------------------===//
// Signals
//===----------------------------------------------------------------------===//

PeriodBuilder::PeriodBuilder(Block &body)
    : ImplicitLocOpBuilder(body.getParent()->getLoc(), &body, body.end()) {}

SignalType PeriodBuilder::getPeriodType(Value old) {
  return multiply(old.getType(), getTokens(old));
}

Value PeriodBuilder::get(Value old) {
  Value &signal = signals[old];
  if (!signal)
    signal = placeholders.addArgument(getPeriodType(old), old.getLoc());
  return signal;
}

Value PeriodBuilder::get(Value old, int64_t tokens) {
  if (!isConstant(old) || tokens == 1)
    return get(old);
  return rearrange({tokens, getSize(old)}, get(old),
                   getAxes(ArrayRef<int64_t>{1}, ArrayRef(getSize(old))), 1);
}

void PeriodBuilder::define(ValueRange old, ValueRange values) {
  for (auto [signal, value] : llvm::zip_equal(old, values)) {
    Value placeholder = std::exchange(signals[signal], value);
    if (!placeholder)
      continue;
    placeholder.replaceAllUsesWith(value);
    // A wire has handed the placeholder on.
    for (Value &other : llvm::make_second_range(signals))
      if (other == placeholder)
        other = value;
  }
}

void PeriodBuilder::enter(Operation *op) {
  process = op;
  setLoc(op->getLoc());
}

void PeriodBuilder::inheritOverrides(Operation *op) {
  for (NamedAttribute attribute : process->getDiscardableAttrs())
    op->setAttr(attribute.getName(), attribute.getValue());
  op->removeAttr(kFirings);
}

Value PeriodBuilder::rearrange(ArrayRef<int64_t> lanes, Value input,
                               Attribute access, int64_t piece) {
  Value result = createRearrangement(*this, getLoc(), getProcessId(process),
                                     toShape(lanes), input, access, piece);
  inheritOverrides(result.getDefiningOp());
  return result;
}

Value PeriodBuilder::transpose(Value input, int64_t rows, int64_t columns) {
  if (rows == 1 || columns == 1 || getSize(input) == 0)
    return input;
  int64_t piece = getSize(input) / (rows * columns);
  return rearrange({columns, rows}, input,
                   getAxes(Numbers{1, 0, -1}, Numbers{rows, columns, piece}),
                   piece);
}

//===----------------------------------------------------------------------===//
// Maps and actors
//===----------------------------------------------------------------------===//

std::pair<Value, Attribute>
PeriodBuilder::readStream(Operation *actor, size_t input, int64_t group) {
  Value old = actor->getOperand(input);
  int64_t taken = getConsumed(actor, input), seen = getSeen(actor, input);
  int64_t tokens = getFirings(actor) * taken;
  if (isConstant(old) && taken == 1 && seen == 1)
    return {get(old), getAttr<WholeAccessAttr>()};
  Value signal = get(old, tokens);
  if (seen == taken)
    return {signal, getAttr<LaneAccessAttr>()};
  if (tokens == 1)
    return {signal, getAttr<HistoryAccessAttr>(seen)};
  return {signal, getWindow(taken - seen, (group * taken) - 1, Border::Past,
                            group * taken, tokens)};
}

std::pair<Value, Attribute>
PeriodBuilder::liftInput(ParallelMapOp map, size_t input, int64_t firings) {
  Value old = map.getInputs()[input];
  Attribute access = map.getAccesses()[input];
  Numbers lanes = toNumbers(map.getLanes());
  Numbers none(lanes.size(), 0);
  if (auto history = dyn_cast<HistoryAccessAttr>(access))
    return {get(old, firings), getWindow(prepend(1 - history.getTicks(), none),
                                         prepend(0, none), Border::Past)};
  if (auto window = dyn_cast<WindowAccessAttr>(access)) {
    bool isStrided = !window.getStride().empty();
    return {get(old, firings),
            getWindow(prepend(0, window.getFirst()),
                      prepend(0, window.getLast()), window.getBorder(),
                      isStrided ? prepend(1, window.getStride()) : Numbers(),
                      isStrided ? prepend(firings, toNumbers(window.getShape()))
                                : Numbers(),
                      window.getFill())};
  }
  bool isWhole = isa<WholeAccessAttr>(access);
  if (isConstant(old) ? isWhole : isa<LaneAccessAttr>(access))
    return {get(old), access};

  Numbers axes = {-1}, shape = {getSize(old)};
  if (auto own = dyn_cast<AxesAccessAttr>(access)) {
    axes.assign(own.getAxes());
    shape = toNumbers(own.getShape());
  } else if (!isWhole) {
    axes.insert(axes.begin(), llvm::seq<int64_t>(lanes.size()).begin(),
                llvm::seq<int64_t>(lanes.size()).end());
    shape = {getSignalOfToken(map.getRegion().getArgument(input).getType())
                 .getSize()};
    shape.insert(shape.begin(), lanes.begin(), lanes.end());
  }
  for (int64_t &axis : axes)
    axis += axis >= 0;
  if (isConstant(old))
    return {get(old), getAxes(axes, shape)};
  return {get(old), getAxes(prepend(0, axes), prepend(firings, shape))};
}

void PeriodBuilder::liftMap(int64_t firings) {
  auto wide = dyn_cast<ParallelMapOp>(process);
  SmallVector<Value> inputs;
  SmallVector<Attribute> accesses;
  for (size_t input = 0; input != process->getNumOperands(); ++input)
    std::tie(inputs.emplace_back(), accesses.emplace_back()) =
        wide ? liftInput(wide, input, firings) : readStream(process, input, 1);
  auto types =
      llvm::map_to_vector(process->getResults(),
                          [](Value old) -> Type { return getPeriodType(old); });
  auto map = ParallelMapOp::create(
      *this, types, getProcessId(process),
      toShape(prepend(firings, wide ? toNumbers(wide.getLanes()) : Numbers())),
      inputs, getArrayAttr(accesses), process->hasAttr("split"));
  inheritOverrides(map);
  map.getRegion().takeBody(process->getRegion(0));
  define(process->getResults(), map.getResults());
}

//===----------------------------------------------------------------------===//
// Other processes
//===----------------------------------------------------------------------===//

/// A copy of the process, whose outputs are as long as so many firings make
/// them.
Operation *PeriodBuilder::copy(ValueRange inputs, int64_t firings) {
  IRMapping mapping;
  Operation *op = clone(*process, mapping);
  op->setOperands(inputs);
  op->removeAttr(kFirings);
  for (OpResult result : op->getResults())
    result.setType(multiply(result.getType(), firings));
  return op;
}

/// Whole periods are a delay of ticks, and the rest is a shift of the lanes.
void PeriodBuilder::liftDelay(DelayOp delay, int64_t firings) {
  Value signal = get(delay.getInput(), firings);
  auto count = int64_t(delay.getCount());
  if (count >= firings) {
    auto ticks = cast<DelayOp>(copy(signal, firings));
    DenseElementsAttr one = delay.getInitial();
    DenseElementsAttr all = getTokenAttr(ticks.getType());
    if (one.isSplat()) {
      all = one.resizeSplat(all.getType());
    } else {
      SmallVector<char> token = getTokenImage(one), bytes;
      for (int64_t firing = 0; firing != firings; ++firing)
        bytes.append(token);
      all = getTokenAttr(ticks.getType(), bytes);
    }
    ticks.setInitialAttr(all);
    ticks.setCount(count / firings);
    signal = ticks;
  }
  if (int64_t rest = count % firings; rest != 0 && getSize(signal) != 0)
    signal = rearrange(
        firings, signal,
        getWindow(-rest, -rest, Border::Past, {}, {}, delay.getInitial()),
        getSize(delay));
  define(delay.getOutput(), signal);
}

/// The parts have the firings as their first axis, and so will the result.
Value PeriodBuilder::zipFirings(ValueRange parts, int64_t firings) {
  int64_t size = 0;
  auto columns = llvm::map_to_vector(parts, [&](Value part) {
    size += getSize(part) / firings;
    return transpose(part, firings, getSize(part) / firings);
  });
  return transpose(copy(columns, firings)->getResult(0), size, firings);
}

LogicalResult PeriodBuilder::lift(Operation *op) {
  enter(op);
  int64_t firings = getFirings(op);
  auto getInputs = [&] {
    SmallVector<Value> inputs;
    for (auto [index, old] : llvm::enumerate(op->getOperands()))
      inputs.push_back(get(old, firings * getConsumed(op, index)));
    return inputs;
  };
  auto isStream = [](Attribute access) {
    auto window = dyn_cast<WindowAccessAttr>(access);
    return window && window.getBorder() == Border::Past;
  };
  auto wide = dyn_cast<ParallelMapOp>(op);
  if (isWire(op)) {
    define(op->getResults(), getInputs());
  } else if (!isa<ActorOp>(op) &&
             (firings == 1 || isa<PrefixOp, ReduceOp, TickOp>(op))) {
    define(op->getResults(), copy(getInputs(), firings)->getResults());
  } else if (isa<ActorOp, MapOp>(op) ||
             (wide && llvm::none_of(wide.getAccesses(), isStream))) {
    liftMap(firings);
  } else if (auto delay = dyn_cast<DelayOp>(op)) {
    liftDelay(delay, firings);
  } else if (isa<ZipOp>(op)) {
    define(op->getResults(), zipFirings(getInputs(), firings));
  } else if (isa<UnzipOp>(op)) {
    Value whole = getInputs().front();
    int64_t offset = 0;
    for (Value part : op->getResults()) {
      Numbers start = {0, offset},
              shape = {firings, getSize(op->getOperand(0))};
      define(part,
             rearrange({firings, getSize(part)}, whole,
                       getWindow(start, start, Border::Clamp, {1, 1}, shape),
                       1));
      offset += getSize(part);
    }
  } else {
    return unroll(op);
  }
  return success();
}
