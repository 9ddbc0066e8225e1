//===- ItemBuilder.cpp - The code of one lane at one tick -----------------===//

#include "ItemBuilder.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

constexpr int64_t kMaxUnrolledParts = 8;

Point::Point(ShapeRef axes, ArrayRef<Index> place) {
  for (auto [extent, coordinate] : llvm::zip_equal(axes, place))
    if (extent != 1) {
      shape.push_back(extent);
      coordinates.push_back(coordinate);
    }
}

Point Point::split(Extent count) const {
  Point first = *this;
  if (count != 1) {
    first.shape.push_back(count);
    first.coordinates.emplace_back(0);
  }
  return first;
}

Point Point::operator+(const Index &distance) const {
  Point further = *this;
  if (!shape.empty())
    further.coordinates.back() = coordinates.back() + distance;
  return further;
}

//===----------------------------------------------------------------------===//
// The kernel
//===----------------------------------------------------------------------===//

ItemBuilder::ItemBuilder(Location loc, ShapeRef shape, Symbols &symbols,
                         const CostModel &costs, Observer observer)
    : IndexBuilder(loc, loc.getContext()), costs(costs), symbols(symbols),
      observer(std::move(observer)) {
  kernel = KernelOp::create(*this, TypeRange(), ValueRange(),
                            KernelOp::Properties());
  ticks = createBlock(&kernel->getRegion(), {}, getIndexType(), loc)
              ->getArgument(0);
  Shape axes = {kTicks};
  llvm::copy_if(shape, std::back_inserter(axes),
                [](Extent extent) { return extent != 1; });
  root = ForallOp::create(*this, axes);
  setInsertionPointToStart(&root.getMainBlock());
  Indices coordinates = getCoordinates(*getBlock());
  tick = coordinates.front();
  lane = Point(ArrayRef(axes).drop_front(), ArrayRef(coordinates).drop_front());
}

void ItemBuilder::guard(Value guard) {
  if (!guard)
    return;
  kernel->setGuardAttr(getHome(guard).getBuffer());
  getBuffer(kernel->getGuardAttr());
}

KernelOp ItemBuilder::finish() {
  Block &body = *kernel->getBody();
  SmallVector<Attribute> reads, writes;
  for (bool written : {false, true})
    for (auto &[name, use] : buffers)
      if (auto [old, isWritten] = use; isWritten == written) {
        (written ? writes : reads).push_back(name);
        old.replaceAllUsesWith(body.addArgument(old.getType(), old.getLoc()));
      }
  body.eraseArguments(1, buffers.size());
  kernel->setReadsAttr(getArrayAttr(reads));
  kernel->setWritesAttr(getArrayAttr(writes));
  return kernel.release();
}

void ItemBuilder::spread(ShapeRef shape, bool unroll,
                         function_ref<void(ArrayRef<Index>)> body) {
  auto op = ForallOp::create(*this, shape);
  op.setUnroll(unroll);
  llvm::SaveAndRestore often(frequency,
                             frequency * double(llvm::product_of(shape)));
  fill(op.getMainBlock(), [&] { body(getCoordinates(*getBlock())); });
}

void ItemBuilder::spreadEach(const Index &count, LoopBody body) {
  if (Extent most = count.getRange().high; most > 0)
    spread(most, /*unroll=*/false, [&](ArrayRef<Index> at) {
      ifLess(at[0], count, [&] { body(at[0]); });
    });
}

//===----------------------------------------------------------------------===//
// Signals
//===----------------------------------------------------------------------===//

Value ItemBuilder::read(Value signal, const Span &span) {
  signal = lookThroughCycle(signal);
  if (span.count == 0)
    return allocate(signal, 0);
  if (isa<FeedbackOp>(signal.getParentBlock()->getParentOp()))
    return isa<BlockArgument>(signal) ? states.at(signal)
                                      : compute(signal, span);
  if (observer) {
    observer(signal, span);
    return allocate(signal, span.count);
  }
  HomeAttr home = getHome(signal);
  return home ? viewHome(home, signal, span) : compute(signal, span);
}

Value ItemBuilder::compute(Value signal, const Span &span) {
  stages.insert(signal.getDefiningOp());
  return memoize(
      spans, {signal, span.back, span.first.getNumber(), span.count}, [&] {
        return TypeSwitch<Operation *, Value>(signal.getDefiningOp())
            .Case([&](ExtractOp op) { return readExtract(op, span); })
            .Case([&](ConcatOp op) { return readConcat(op, span); })
            .Case([&](SplatOp op) {
              return readRepeated(op.getId(), op.getValue(),
                                  RefType::get(getTypeOfSize(op, span.count)));
            })
            .Default([&](Operation *) { return readLanes(signal, span); });
      });
}

Refs ItemBuilder::evaluate(Operation *stage, const Site &site) {
  stages.insert(stage);
  return memoize(sites, {stage, site.back, site.lane.getNumber()}, [&] {
    return TypeSwitch<Operation *, Refs>(stage)
        .Case([&](plan::MapOp op) { return evaluateMap(op, site); })
        .Case([&](CoordinatesOp op) { return evaluateCoordinates(op, site); })
        .Case([&](plan::TickOp op) { return evaluateTick(op, site); })
        .Case([&](plan::AccumulateOp op) {
          return evaluateAccumulation(op, site);
        })
        .Case([&](GatherOp op) { return evaluateGather(op, site); })
        .Case([&](GuardOp op) { return evaluateGuard(op); })
        .Case([&](DelayLineOp op) { return saveLine(op, site); })
        .Case([&](FeedbackOp op) { return evaluateFeedback(op, site); })
        .Case<ExtractOp, SplatOp>([&](auto op) {
          return setResult(op, site, compute(op, Span::getPiece(op, site)));
        })
        .Default([&](Operation *) {
          return buildFold(*this, cast<Stage>(stage), site);
        });
  });
}

void ItemBuilder::forEachPart(
    const Span &span, int64_t pieceSize,
    function_ref<void(const Index &, const Point &, const Index &, int64_t)>
        body) {
  int64_t count = std::gcd(std::gcd(int64_t(span.count), pieceSize),
                           span.first.getNumber().getDivisor());
  ShapeRef shape = span.first.shape;
  size_t rank = shape.size();
  while (isConstant(shape.drop_front(rank)) &&
         llvm::product_of(shape.drop_front(rank)) < pieceSize)
    --rank;
  int64_t parts = span.count / count;
  forEach(parts, parts <= kMaxUnrolledParts, [&](const Index &part) {
    Point first = span.first + part * count;
    ArrayRef<Index> place = first.coordinates;
    // The reader's axes are kept where its last ones form a piece.
    if (llvm::product_of(shape.drop_front(rank)) == pieceSize)
      return body(part * count,
                  Point(shape.take_front(rank), place.take_front(rank)),
                  linearize(place.drop_front(rank), shape), count);
    auto [number, within] = divide(first.getNumber(), pieceSize);
    body(part * count, Point(llvm::product_of(shape) / pieceSize, number),
         within, count);
  });
}

/// Evaluates the lanes that the span touches.
Value ItemBuilder::readLanes(Value signal, const Span &span) {
  auto stage = signal.getDefiningOp<Stage>();
  Value result;
  auto readPart = [&](const Index &at, const Point &lane, const Index &within,
                      int64_t count) {
    Value piece = evaluate(
        stage, {span.back, lane})[cast<OpResult>(signal).getResultNumber()];
    Value part = slice(piece, within, count);
    if (!result)
      result = count == span.count ? part : allocate(signal, span.count);
    copy(part, slice(result, at, count));
  };
  forEachPart(span, getSize(signal) / stage.getNumLanes(), readPart);
  return result;
}

Value ItemBuilder::getResult(Value signal, const Span &span, bool filled) {
  HomeAttr home = observer || onlyAdvancesState ? HomeAttr() : getHome(signal);
  if (!home || span.count == 0)
    return allocate(signal, span.count);
  ViewOp result = viewHome(home, signal, span, /*isWritten=*/true);
  result.setFilled(filled);
  return result;
}

Refs ItemBuilder::getResults(Stage stage, const Site &site) {
  Refs results;
  for (Value signal : stage->getResults())
    results.push_back(getResult(signal, Span::getPiece(signal, site)));
  return results;
}

Refs ItemBuilder::setResult(Stage stage, const Site &site, Value piece) {
  Refs results = getResults(stage, site);
  copy(piece, results.front());
  return results;
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value ItemBuilder::getBuffer(Attribute name, bool isWritten) {
  auto &[argument, wasWritten] = buffers[name];
  wasWritten |= isWritten;
  if (!argument) {
    BufferOp buffer = symbols.getBuffer(name);
    argument = kernel->getBody()->addArgument(RefType::get(buffer.getType()),
                                              buffer.getLoc());
  }
  return argument;
}

ViewOp ItemBuilder::viewBuffer(Value buffer, const Index &row,
                               const Point &first, Extent count) {
  Indices indices = {row};
  indices.append(first.coordinates);
  return view(buffer, indices, first.shape, count);
}

ViewOp ItemBuilder::viewHome(HomeAttr home, Value signal, const Span &span,
                             bool isWritten) {
  BufferOp buffer = symbols.getBuffer(home.getBuffer());
  Extent size = buffer.getType().getSize();
  return viewBuffer(
      getBuffer(home.getBuffer(), isWritten),
      buffer.isPerTick() ? getTick(span.back) : 0,
      size == getSize(signal)
          ? span.first
          : Point(size, span.first.getNumber() + home.getOffset()),
      span.count);
}

/// Locals stand first in their loop, so that the items of a group share them.
Value ItemBuilder::allocate(RefType type) {
  InsertionGuard guard(*this);
  while (!isa<ForallOp, LazyOp, OperandOp>(getBlock()->getParentOp()))
    setInsertionPoint(getBlock()->getParentOp());
  setInsertionPointToStart(getBlock());
  return LocalOp::create(*this, type);
}

Value ItemBuilder::allocate(Value like, Extent count) {
  return allocate(RefType::get(getTypeOfSize(like, count)));
}

Value ItemBuilder::share(Value like, int64_t count) {
  InsertionGuard guard(*this);
  setInsertionPoint(root);
  return SharedOp::create(*this, RefType::get(getTypeOfSize(like, count)));
}

Value ItemBuilder::shareIntegers(unsigned bits, int64_t count) {
  InsertionGuard guard(*this);
  setInsertionPoint(root);
  return SharedOp::create(*this, RefType::get(count, getIntegerType(bits)));
}

Index ItemBuilder::load(Value source, int64_t limit) {
  return LoadOp::create(*this, getIndexType(), source, limit).getResult();
}

void ItemBuilder::store(const Index &value, Value target) {
  StoreOp::create(*this, getValue(value), target);
}

void ItemBuilder::call(Region &region, ValueRange arguments, ValueRange results,
                       const Site *site) {
  Block &body = region.front();
  OperandRange yielded = body.getTerminator()->getOperands();
  DenseMap<Value, Value> refs;
  for (auto [token, ref] : llvm::zip_equal(body.getArguments(), arguments))
    refs[token] = ref;
  // A call writes straight to the first result that its token becomes.
  for (auto [token, ref] : llvm::zip_equal(yielded, results))
    refs.try_emplace(token, ref);

  auto getRef = [&](Value token) {
    Value &ref = refs[token];
    if (!ref && isa<OpResult>(token))
      ref = allocate(RefType::get(getSignalOfToken(token.getType())));
    return ref;
  };
  for (auto op : body.getOps<forsyde::CallOp>()) {
    Refs inputs = llvm::map_to_vector<2>(op.getArguments(), getRef);
    Refs outputs = llvm::map_to_vector<2>(op.getResults(), getRef);
    if (site && op->hasAttr(kNestAttrName))
      inlineNest(op, llvm::to_vector(llvm::concat<Value>(inputs, outputs)),
                 *site);
    else
      plan::CallOp::create(*this, op.getLoc(), op.getCalleeAttr(), inputs,
                           outputs);
  }
  for (auto [token, ref] : llvm::zip_equal(yielded, results))
    copy(refs[token], ref);
}
