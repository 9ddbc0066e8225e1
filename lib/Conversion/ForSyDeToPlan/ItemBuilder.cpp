//===- ItemBuilder.cpp - The code of one lane at one tick -----------------===//

#include "ItemBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::planner;
using plan::RefType;

/// More than any block has, yet safe to add to.
constexpr int64_t kMaxTicks = int64_t(1) << 60;
/// Up to this size, a copy stays in registers.
constexpr int64_t kMaxRegisterBytes = 256;
constexpr int64_t kMaxUnrolledParts = 8;

static RefType getRefType(Value ref) { return cast<RefType>(ref.getType()); }

static RefType getRefType(SignalType type, int64_t count) {
  return RefType::get(count, type.getElementType());
}

bool Kernel::writes(const Buffer &buffer) const {
  return buffer.state || llvm::any_of(roots, [&](Node *root) {
           return llvm::any_of(root->outputs, [&](Signal *output) {
             return output->home.buffer == &buffer;
           });
         });
}

void Margins::setShape(ArrayRef<int64_t> axes) {
  shape.assign(axes);
  before.resize(1 + shape.size());
  after.resize(1 + shape.size());
}

bool Margins::any() const {
  return *llvm::max_element(before) > 0 || *llvm::max_element(after) > 0;
}

ItemBuilder::ItemBuilder(const Kernel &kernel, Location loc, Block &block,
                         bool interior, Observer observer)
    : IndexBuilder(loc, block), kernel(kernel), block(block),
      interior(interior), observer(std::move(observer)) {
  auto addArgument = [&](Range range) {
    return getVariable(block.addArgument(builder.getIndexType(), loc), range);
  };
  tick = addArgument({0, kMaxTicks});
  lane = addArgument({0, kernel.lanes - 1});
  ticks = addArgument({1, kMaxTicks});
}

void ItemBuilder::buildKernel() {
  auto buildNodes = [&] {
    // State advances once a tick, so it cannot wait for a reader in a branch.
    for (Node *node : llvm::reverse(kernel.feedback))
      evaluate(*node, {0, lane});
    for (Node *root : llvm::reverse(kernel.roots))
      evaluate(*root, {0, lane});
  };
  if (!kernel.guard)
    return buildNodes();
  Index active = getVariable(load(read(*kernel.guard, {0, 0, 1})), {0, 1});
  ifThen(isLess(0, active), buildNodes);
}

//===----------------------------------------------------------------------===//
// Signals
//===----------------------------------------------------------------------===//

Value ItemBuilder::read(Signal &signal, const Span &span) {
  if (span.count == 0)
    return allocate(signal, 0);
  if (observer && !signal.internal) {
    observer(signal, span);
    return allocate(signal, span.count);
  }
  return signal.home ? readHome(signal.home, span) : compute(signal, span);
}

Value ItemBuilder::compute(Signal &signal, const Span &span) {
  nodes.insert(signal.producer);
  return memoize(spans, {&signal, span.back, span.offset, span.count},
                 [&] { return signal.producer->read(*this, signal, span); });
}

Refs ItemBuilder::evaluate(Node &node, const Site &site) {
  nodes.insert(&node);
  return memoize(sites, {&node, site.back, site.lane}, [&] {
    work += frequency * node.cost.work;
    return node.evaluate(*this, site);
  });
}

Value Node::read(ItemBuilder &item, Signal &output, const Span &span) {
  size_t number = llvm::find(outputs, &output) - outputs.begin();
  int64_t pieceSize = getPieceSize(output);
  int64_t count = span.getPartSize(pieceSize);
  auto readPart = [&](const Index &at) {
    auto [lane, within] = item.divide(span.offset + at, pieceSize);
    Value piece = item.evaluate(*this, {span.back, lane})[number];
    return item.slice(piece, within, count);
  };
  if (count == span.count)
    return readPart(0);
  Value result = item.allocate(output, span.count);
  item.forEachPart(span, count, [&](const Index &at) {
    Value part = readPart(at);
    item.copy(part, item.slice(result, at, count));
  });
  return result;
}

void ItemBuilder::forEachPart(const Span &span, int64_t partSize,
                              LoopBody body) {
  int64_t parts = span.count / partSize;
  forEach(parts, parts <= kMaxUnrolledParts,
          [&](const Index &part) { body(part * partSize); });
}

Value ItemBuilder::getResult(Signal &output, const Index &offset, int64_t count,
                             bool filled) {
  const Home &home = output.home;
  if (!home || count == 0)
    return allocate(output, count);
  if (filled && !kernel.guard && kernel.team.size == 1 &&
      offset + home.offset == lane * count &&
      count * kernel.lanes == home.buffer->type.getSize() &&
      output.getBytes(count) <= kMaxPieceBytes)
    return getPiece(*home.buffer, 0);
  return sliceHome(home, {0, offset, count});
}

Refs ItemBuilder::getResults(Node &node, const Site &site) {
  Refs results;
  for (Signal *output : node.outputs) {
    int64_t count = node.getPieceSize(*output);
    results.push_back(getResult(*output, site.lane * count, count));
  }
  return results;
}

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

Value ItemBuilder::getBuffer(Buffer &buffer) {
  Value &argument = buffers[&buffer];
  if (!argument)
    argument = block.addArgument(getRefType(buffer.type, buffer.type.getSize()),
                                 buffer.loc);
  return argument;
}

Value ItemBuilder::getPiece(Buffer &buffer, int64_t shift) {
  Value &piece = pieces[{&buffer, shift}];
  if (!piece) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(&block);
    piece = plan::PieceOp::create(
        builder, getRefType(buffer.type, buffer.type.getSize() / kernel.lanes),
        getBuffer(buffer), shift);
  }
  return piece;
}

Value ItemBuilder::sliceHome(const Home &home, const Span &span) {
  Index offset = span.offset + home.offset;
  if (home.buffer->isPerTick())
    offset = offset + getTick(span.back) * home.buffer->type.getSize();
  Index uniform = offset.getTermsBefore(numUniform), rest = offset - uniform;
  if (!wideSpread || uniform == 0 || rest.isConstant() ||
      getRange(uniform).low < 0 || getRange(rest).low < 0)
    return slice(getBuffer(*home.buffer), offset, span.count);
  return slice(getBase(*home.buffer, uniform), rest, span.count);
}

/// Where a tile starts, from before the spread, which can then test whether it
/// is aligned.
Value ItemBuilder::getBase(Buffer &buffer, const Index &offset) {
  Value &base = bases[{wideSpread, &buffer, offset}];
  if (!base) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(wideSpread);
    base = slice(getBuffer(buffer), offset, buffer.type.getSize());
    wideSpread.getAlignedMutable().append(base);
  }
  return base;
}

/// Reads through a `plan.piece` where the span provably lies within one, since
/// that is what targets can widen and stage.
Value ItemBuilder::readHome(const Home &home, const Span &span) {
  work += frequency;
  Buffer &buffer = *home.buffer;
  int64_t pieceSize = buffer.type.getSize() / kernel.lanes;
  if (!buffer.isPerTick() || kernel.writes(buffer) || kernel.team.size > 1 ||
      pieceSize * kernel.lanes != buffer.type.getSize() ||
      getRefType(buffer.type, pieceSize).getBytes() > kMaxPieceBytes ||
      !span.back.isConstant() || !(interior || span.back == 0))
    return sliceHome(home, span);

  Index rest = span.offset + home.offset - lane * pieceSize;
  auto [low, high] = getRange(rest);
  int64_t shift = llvm::divideFloorSigned(low, pieceSize);
  if (high + span.count > (shift + 1) * pieceSize ||
      (shift != 0 && !neighbours.count(lane + shift)))
    return sliceHome(home, span);
  keepAfterStart(span.back);
  Value piece =
      getPiece(buffer, shift - span.back.getConstant() * kernel.lanes);
  return slice(piece, rest - shift * pieceSize, span.count);
}

Value ItemBuilder::carry(Buffer &next, int64_t count) {
  Value state = getBuffer(*next.state);
  return plan::CarryOp::create(builder, getRefType(next.type, count), state,
                               getBuffer(next));
}

//===----------------------------------------------------------------------===//
// References
//===----------------------------------------------------------------------===//

Value ItemBuilder::allocate(RefType type) {
  return plan::LocalOp::create(builder, type);
}

Value ItemBuilder::allocate(const Signal &like, int64_t count) {
  return allocate(getRefType(like.type, count));
}

Value ItemBuilder::slice(Value ref, const Index &offset, int64_t count) {
  auto type = RefType::get(count, getRefType(ref).getElementType());
  if (offset == 0 && type == ref.getType())
    return ref;
  return plan::SliceOp::create(builder, type, ref, getValue(offset));
}

void ItemBuilder::copy(Value source, Value target) {
  if (source == target || getRefType(source).getSize() == 0)
    return;
  work += frequency * double(getRefType(source).getBytes()) / 16;
  plan::CopyOp::create(builder, source, target);
}

void ItemBuilder::zero(Value target) { plan::ZeroOp::create(builder, target); }

Value ItemBuilder::load(Value source) {
  return plan::LoadOp::create(builder, builder.getIndexType(), source);
}

void ItemBuilder::store(const Index &value, Value target) {
  plan::StoreOp::create(builder, getValue(value), target);
}

Value ItemBuilder::choose(Value condition, Value first, Value second) {
  // A choice between addresses would keep a local out of registers.
  if (getRefType(first).getBytes() > kMaxRegisterBytes)
    return arith::SelectOp::create(builder, condition, first, second);
  Value result = allocate(getRefType(first));
  ifThen(
      condition, [&] { copy(first, result); }, [&] { copy(second, result); });
  return result;
}

void ItemBuilder::call(Region &region, ValueRange arguments,
                       ValueRange results) {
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
    if (!ref) {
      SignalType type = getSignalOfToken(token.getType());
      ref = allocate(getRefType(type, type.getSize()));
    }
    return ref;
  };
  for (auto op : body.getOps<CallOp>()) {
    Refs inputs = llvm::map_to_vector<2>(op.getArguments(), getRef);
    Refs outputs = llvm::map_to_vector<2>(op.getResults(), getRef);
    plan::CallOp::create(builder, op.getLoc(), op.getCalleeAttr(), inputs,
                         outputs);
  }
  for (auto [token, ref] : llvm::zip_equal(yielded, results))
    copy(refs[token], ref);
}

//===----------------------------------------------------------------------===//
// Teams
//===----------------------------------------------------------------------===//

void ItemBuilder::spread(const Spread &how, PointBody body) {
  auto op = plan::SpreadOp::create(builder, how.box, how.patch, how.unroll,
                                   ValueRange());
  Block &point = op.getRegion().emplaceBlock();
  llvm::SaveAndRestore wide(wideSpread, how.wide ? op : nullptr);
  llvm::SaveAndRestore often(frequency,
                             frequency * double(how.box[0] * how.box[1]));
  numUniform = getNumVariables();
  auto addArgument = [&](int64_t extent) {
    return getVariable(point.addArgument(builder.getIndexType(), op.getLoc()),
                       {0, extent - 1});
  };
  Index row = addArgument(how.box[0]), column = addArgument(how.box[1]);
  fill(point, [&] { body(row, column); });
}

void ItemBuilder::alone(Body body) {
  spread({{1, 1}}, [&](const Index &, const Index &) { body(); });
}

void ItemBuilder::either(Body together, Body oneThread) {
  auto op = plan::EitherOp::create(builder);
  fill(op.getTogether().emplaceBlock(), together);
  llvm::SaveAndRestore uncounted(frequency, 0.0);
  fill(op.getAlone().emplaceBlock(), [&] { alone(oneThread); });
}

Value ItemBuilder::share(const Signal &like, int64_t count) {
  return plan::SharedOp::create(builder, getRefType(like.type, count));
}

void ItemBuilder::publish(Value value, Value slot) {
  plan::PublishOp::create(builder, value, slot);
}

void ItemBuilder::await(Value slot, Value value) {
  plan::AwaitOp::create(builder, slot, value);
}

void ItemBuilder::update(plan::Update kind, Value value, Value target,
                         bool sparse) {
  plan::UpdateOp::create(builder, kind, value, target, sparse);
}

//===----------------------------------------------------------------------===//
// Edges
//===----------------------------------------------------------------------===//

Index ItemBuilder::getTick(const Index &back) {
  if (!interior)
    return max(tick - back, 0);
  keepAfterStart(back);
  return tick - back;
}

void ItemBuilder::keepAfterStart(const Index &back) {
  margins.before[0] = std::max(margins.before[0], getRange(back).high);
}

void ItemBuilder::keepBeforeEnd(int64_t ahead) {
  margins.after[0] = std::max(margins.after[0], ahead);
}

std::optional<Index>
ItemBuilder::getInteriorNeighbour(const Index &from, ArrayRef<Index> offsets,
                                  ArrayRef<int64_t> shape) {
  if (!interior || llvm::product_of(shape) != kernel.lanes)
    return std::nullopt;
  if (margins.shape.empty()) {
    margins.setShape(shape);
    neighbours[lane].resize(shape.size());
  }
  auto known = neighbours.find(from);
  if (known == neighbours.end() || !llvm::equal(margins.shape, shape))
    return std::nullopt;

  Margins wider = margins;
  SmallVector<Index> distances = known->second;
  Index step;
  for (auto [axis, extent] : llvm::enumerate(shape)) {
    distances[axis] = distances[axis] + offsets[axis];
    step = step * extent + offsets[axis];
    auto [low, high] = getRange(distances[axis]);
    int64_t &before = wider.before[1 + axis], &after = wider.after[1 + axis];
    before = std::max(before, -low);
    after = std::max(after, high);
    if (before + after >= extent)
      return std::nullopt;
  }
  margins = wider;
  neighbours.try_emplace(from + step, distances);
  return from + step;
}
