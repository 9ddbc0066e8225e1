//===- Wires.cpp - Nodes that move tokens through space and time ----------===//

#include "ItemBuilder.h"
#include "Nodes.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::planner;

int64_t Signal::getGrain() const {
  if (!producer || !producer->fusible || getSize() == 0)
    return 1;
  int64_t pieceSize = producer->getPieceSize(*this);
  return getBytes(pieceSize) <= kMaxPieceBytes ? pieceSize : 1;
}

Placement Signal::getPlacement() const {
  if (!producer || producer->isDevice())
    return {};
  return {Placement::kFollowsData};
}

//===----------------------------------------------------------------------===//
// Space
//===----------------------------------------------------------------------===//

WireNode::WireNode(Kind kind, Graph &graph, Origin origin, SignalType type,
                   const Signal *like, int64_t offset)
    : Node(kind, std::move(origin)) {
  graph.addSignal(type, this);
  lanes = type.getSize();
  if (like) {
    lanes /= std::gcd(std::gcd(like->getGrain(), offset), type.getSize());
    keepOnHost(like->getPlacement().whyHost);
  }
}

Refs WireNode::evaluate(ItemBuilder &item, const Site &site) {
  int64_t count = getPieceSize(getOutput());
  Value piece =
      item.compute(getOutput(), {site.back, site.lane * count, count});
  Refs results = item.getResults(*this, site);
  item.copy(piece, results.front());
  return results;
}

SliceNode::SliceNode(Graph &graph, Origin origin, Signal &source,
                     int64_t offset, int64_t size, Kind kind)
    : WireNode(kind, graph, std::move(origin), source.getTypeOfSize(size),
               &source, offset),
      source(source), offset(offset) {}

Value SliceNode::read(ItemBuilder &item, Signal &, const Span &span) {
  return item.read(source, {span.back, span.offset + offset, span.count});
}

CopyNode::CopyNode(Graph &graph, Origin origin, Signal &source, Home target)
    : SliceNode(graph, std::move(origin), source, 0, source.getSize(),
                Kind::Copy) {
  getOutput().home = target;
  fusible = false;
}

ConcatNode::ConcatNode(Graph &graph, Origin origin, SignalType type,
                       ArrayRef<Signal *> signals)
    : WireNode(Kind::Concat, graph, std::move(origin), type, nullptr) {
  int64_t offset = 0;
  for (Signal *part : signals) {
    if (part->getSize() > 0)
      parts[offset] = part;
    offset += part->getSize();
    keepOnHost(part->getPlacement().whyHost);
  }
}

Value ConcatNode::read(ItemBuilder &item, Signal &output, const Span &span) {
  assert(span.offset.isConstant() && "this zip should have been stored");
  int64_t begin = span.offset.getConstant(), end = begin + span.count;
  auto first = std::prev(parts.upper_bound(begin));
  auto last = parts.lower_bound(end);
  if (std::next(first) == last)
    return item.read(*first->second,
                     {span.back, begin - first->first, span.count});

  Value result = item.allocate(output, span.count);
  for (auto [offset, part] : llvm::make_range(first, last)) {
    int64_t from = std::max(begin, offset);
    int64_t count = std::min(end, offset + part->getSize()) - from;
    Value elements = item.read(*part, {span.back, from - offset, count});
    item.copy(elements, item.slice(result, from - begin, count));
  }
  return result;
}

SplatNode::SplatNode(Graph &graph, Origin origin, SignalType type,
                     DenseElementsAttr value)
    : WireNode(Kind::Wire, graph, std::move(origin), type, nullptr),
      graph(graph), value(value) {}

Value SplatNode::read(ItemBuilder &item, Signal &output, const Span &span) {
  Buffer *&buffer = buffersBySize[span.count];
  if (!buffer) {
    SignalType type = output.getTypeOfSize(span.count);
    buffer = &graph.addBuffer(origin, plan::BufferKind::Constant, type,
                              value.resizeSplat(getTokenAttr(type).getType()));
  }
  return item.getBuffer(*buffer);
}

//===----------------------------------------------------------------------===//
// Delays without feedback
//===----------------------------------------------------------------------===//

void LineNode::finish(Graph &graph) {
  SignalType type = source->getTypeOfSize(depth * source->getSize());
  DenseElementsAttr initial = getTokenAttr(type);
  if (initials.size() == 1) {
    initial = initials.front();
  } else if (!initials.empty() && initials.front().isSplat() &&
             llvm::all_equal(initials)) {
    initial = initials.front().resizeSplat(initial.getType());
  } else if (!initials.empty()) {
    SmallVector<char> bytes;
    for (DenseElementsAttr token : llvm::reverse(initials)) {
      SmallVector<char> image = getTokenImage(token);
      for (size_t end = bytes.size() + source->type.getTokenBytes();
           bytes.size() < end;)
        bytes.append(image);
    }
    initial = getTokenAttr(type, bytes);
  }
  next = &graph.addState(origin, type, initial);
}

Value LineNode::readPast(ItemBuilder &item, const Span &span,
                         const Index &age) {
  Value recent = item.read(*source, {span.back + age, span.offset, span.count});
  if (item.isInterior()) {
    item.keepAfterStart(span.back + age);
    return recent;
  }
  if (age == 0)
    return recent;
  reader = &item.kernel;
  Index now = item.getTick(span.back);
  Value old = item.slice(item.getBuffer(*next->state),
                         (now - age + depth) * source->getSize() + span.offset,
                         span.count);
  return item.choose(item.isLess(now, age), old, recent);
}

Refs LineNode::evaluate(ItemBuilder &item, const Site &site) {
  if (item.isInterior()) {
    item.keepBeforeEnd(depth);
    return {};
  }
  int64_t size = source->getSize(), count = size / lanes;
  auto getPiece = [&](Buffer &buffer, const Index &token) {
    return item.slice(item.getBuffer(buffer), token * size + site.lane * count,
                      count);
  };
  // Only a block's last ticks do any of this.
  llvm::SaveAndRestore seldom(item.frequency, 0.0);
  Index token = item.tick + depth - item.ticks;
  item.ifThen(item.isLess(-1, token), [&] {
    Value piece = item.read(*source, {0, site.lane * count, count});
    item.copy(piece, getPiece(*next, token));
    if (depth == 1)
      return;
    // A block that is shorter than the line leaves old tokens in it.
    auto keep = [&](const Index &kept) {
      Value old = getPiece(*next->state, kept + item.ticks);
      item.copy(old, getPiece(*next, kept));
    };
    item.ifThen(item.isLess(item.tick, 1), [&] {
      item.forRange(0, Index(depth) - item.ticks, keep, /*isRare=*/true);
    });
  });
  return {};
}

TapNode::TapNode(Graph &graph, Origin origin, LineNode &line, SignalType type,
                 DenseElementsAttr initial)
    : WireNode(Kind::Tap, graph, std::move(origin), type, line.source),
      line(line), age(++line.depth) {
  line.initials.push_back(initial);
}

Value TapNode::read(ItemBuilder &item, Signal &, const Span &span) {
  return line.readPast(item, span, age);
}

//===----------------------------------------------------------------------===//
// Feedback and loops
//===----------------------------------------------------------------------===//

CarryNode::CarryNode(Graph &graph, Origin origin, SignalType type,
                     int64_t numLanes, DenseElementsAttr initial)
    : Node(Kind::Compute, std::move(origin)),
      next(graph.addState(this->origin, type, initial)) {
  lanes = numLanes;
  graph.addSignal(type, this);
}

Refs CarryNode::evaluate(ItemBuilder &item, const Site &) {
  int64_t count = getPieceSize(getOutput());
  Value state = item.carry(next, count);
  Value old = item.allocate(getOutput(), count);
  item.copy(state, old);
  return {old, state};
}

FeedbackNode::FeedbackNode(Graph &, Origin origin,
                           ArrayRef<CarryNode *> carries,
                           ArrayRef<Node *> members)
    : Node(Kind::Feedback, std::move(origin)), carries(carries),
      members(members) {
  lanes = carries.front()->lanes;
  for (Node *member : members) {
    purity = std::max(purity, member->purity);
    for (Signal *output : member->outputs)
      output->internal = true;
  }
}

Signal &FeedbackNode::expose(Graph &graph, Signal &inner) {
  exposed.push_back(&inner);
  return graph.addSignal(inner.type, this);
}

Refs FeedbackNode::evaluate(ItemBuilder &item, const Site &site) {
  assert(site.back == 0 && site.lane == item.lane && "state is the lane's own");
  auto copyPiece = [&](Signal &signal, Value target) {
    int64_t count = getPieceSize(signal);
    item.copy(item.read(signal, {0, site.lane * count, count}), target);
  };
  // In order, so that no read recurses far.
  for (Node *member : members)
    item.evaluate(*member, site);
  for (CarryNode *carry : carries)
    copyPiece(*carry->source, item.evaluate(*carry, site).back());
  Refs results = item.getResults(*this, site);
  for (auto [signal, result] : llvm::zip_equal(exposed, results))
    copyPiece(*signal, result);
  return results;
}

GuardNode::GuardNode(Graph &graph, Origin origin, const Scope &loop,
                     Signal *stop)
    : Node(Kind::Compute, std::move(origin)), outer(loop.parent->guard),
      stop(stop) {
  graph.addSignal(*loop.active, this);
  fusible = guarded = false;
  pinned = true;
}

Refs GuardNode::evaluate(ItemBuilder &item, const Site &site) {
  auto load = [&](Signal &signal) {
    return item.load(item.read(signal, {0, 0, 1}));
  };
  Value active = item.isLess(0, 1);
  if (outer)
    active = item.isLess(0, item.getVariable(load(*outer), {0, 1}));
  if (stop)
    active = item.both(active, item.isBelow(load(*stop), 1));
  Value flag = item.getResult(getOutput(), 0, 1, /*filled=*/false);
  item.ifThen(
      active, [&] { item.store(1, flag); }, [&] { item.store(0, flag); });
  return {flag};
}
