//===- Wires.cpp - Stages that move tokens through space and time ---------===//

#include "ItemBuilder.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Up to this size, a copy stays in registers.
constexpr int64_t kMaxRegisterBytes = 256;

//===----------------------------------------------------------------------===//
// Space
//===----------------------------------------------------------------------===//

Value ItemBuilder::readExtract(ExtractOp op, const Span &span) {
  Value input = op.getInput();
  Span source = span;
  if (input.getType() != op.getType())
    source = Span::get(input, span.first.getNumber() + op.getOffset(),
                       span.count, span.back);
  auto line = input.getDefiningOp<DelayLineOp>();
  return line ? readPast(line, source, op.getAge()) : read(input, source);
}

Value ItemBuilder::readConcat(ConcatOp op, const Span &span) {
  Index first = span.first.getNumber();
  assert(first.isConstant() && "this zip should have been stored");
  int64_t begin = first.getConstant(), end = begin + span.count, offset = 0;
  Value result;
  for (Value part : op.getInputs()) {
    int64_t from = std::max(begin, offset);
    int64_t count = std::min<int64_t>(end, offset + getSize(part)) - from;
    if (count > 0) {
      Value elements =
          read(part, Span::get(part, from - offset, count, span.back));
      if (!result)
        result = count == span.count ? elements : allocate(op, span.count);
      copy(elements, slice(result, from - begin, count));
    }
    if ((offset += getSize(part)) >= end)
      break;
  }
  return result;
}

/// A constant that `value` fills, again and again.
Value ItemBuilder::readRepeated(StringRef name, DenseElementsAttr value,
                                RefType type) {
  if (observer)
    return allocate(type);
  Attribute &buffer = repeated[{value, type}];
  if (!buffer) {
    auto signal = SignalType::get(type.getSize(), type.getElementType());
    if (value.isSplat())
      value = value.resizeSplat(getTokenAttr(signal).getType());
    buffer = SymbolRefAttr::get(
        symbols.addBuffer(getLoc(), name, BufferKind::Constant, signal, value));
  }
  return getBuffer(buffer);
}

//===----------------------------------------------------------------------===//
// Time
//===----------------------------------------------------------------------===//

/// The place of a span in a ring, at the tick that is `tick` modulo the depth.
Value ItemBuilder::viewRing(DelayLineOp line, const Index &tick,
                            const Span &span, bool isWritten) {
  Index first = load(getBuffer(line.getClockAttr()), kMaxIndex);
  Index phase = divide(first, line.getDepth()).remainder;
  return viewBuffer(getBuffer(line.getNextAttr(), isWritten),
                    divide(phase + tick, line.getDepth()).remainder, span.first,
                    span.count);
}

/// A span of a line's input as it was `age` ticks earlier.
Value ItemBuilder::readPast(DelayLineOp line, const Span &span,
                            const Index &age) {
  Value recent =
      read(line.getInput(), {span.back + age, span.first, span.count});
  if (age == 0)
    return recent;
  if (observer)
    observer(line, span);
  Index then = getTick(span.back) - age;
  Index row =
      applyBorder(Border::Clamp, then + line.getDepth(), line.getDepth());
  Value old =
      line.getClock()
          ? viewRing(line, row, span, /*isWritten=*/false)
          : viewBuffer(
                getBuffer(symbols.getBuffer(line.getNextAttr()).getOfAttr()),
                row, span.first, span.count);
  Value isRecent = isInside(then, ticks);
  // A choice between addresses would keep a local out of registers.
  auto view = recent.getDefiningOp<ViewOp>();
  if ((view && isa<BlockArgument>(view.getSource())) ||
      !span.count.isConstant() ||
      getRefType(recent).getBytes() > kMaxRegisterBytes)
    return arith::SelectOp::create(*this, isRecent, recent, old);
  Value result = allocate(getRefType(recent));
  ifThen(isRecent, [&] { copy(recent, result); }, [&] { copy(old, result); });
  return result;
}

/// The last ticks of a block become the line's next state.
Refs ItemBuilder::saveLine(DelayLineOp line, const Site &site) {
  int64_t depth = line.getDepth();
  Span piece = Span::getPiece(line, site);
  auto getToken = [&](Value buffer, const Index &number) {
    return viewBuffer(buffer, number, piece.first, piece.count);
  };
  Value next = getBuffer(line.getNextAttr(), /*isWritten=*/true);
  auto save = [&] {
    Value token = read(line.getInput(), piece);
    if (line.getClock())
      return copy(token, viewRing(line, tick, piece, /*isWritten=*/true));
    copy(token, getToken(next, tick + depth - ticks));
    if (depth == 1)
      return;
    // A block that is shorter than the line leaves old tokens in it.
    Value state = getBuffer(symbols.getBuffer(line.getNextAttr()).getOfAttr());
    auto keep = [&](const Index &number) {
      Value old = getToken(state, number + ticks);
      copy(old, getToken(next, number));
    };
    ifLess(tick, 1,
           [&] { forRange(0, Index(depth) - ticks, keep, /*isRare=*/true); });
  };
  llvm::SaveAndRestore seldom(frequency, 0.0);
  ifThen(isInside(tick + depth, ticks), [] {}, save);
  return {};
}

Refs ItemBuilder::evaluateFeedback(FeedbackOp op, const Site &site) {
  assert(site.back == 0 && site.lane.getNumber() == lane.getNumber() &&
         "state is the lane's own");
  // Each state is copied, since its next value may be another's old one.
  Refs targets;
  for (auto [signal, name] :
       llvm::zip_equal(op.getBody()->getArguments(), op.getNext())) {
    Value state = getBuffer(symbols.getBuffer(name).getOfAttr());
    Value old = states[signal] =
        allocate(signal, getSize(signal) / op.getLanes());
    IndexMap own(getContext(), lane.getNumber());
    auto carry = CarryOp::create(
        *this, old.getType(), state,
        getBuffer(name, /*isWritten=*/!onlyAdvancesState), /*into=*/Value(),
        /*from=*/Value(), own.map, own.operands);
    own.addSymbols(carry);
    carries.emplace_back(name, carry);
    targets.push_back(carry);
    copy(carry, old);
  }
  // In order, so that no read recurses far.
  for (Operation &member : op.getBody()->without_terminator())
    evaluate(&member, site);
  Refs results = getResults(op, site);
  targets.append(results);
  for (auto [signal, target] :
       llvm::zip_equal(op.getBody()->getTerminator()->getOperands(), targets))
    copy(read(signal, Span::getPiece(signal, site)), target);
  return results;
}

Refs ItemBuilder::evaluateAccumulation(AccumulateOp op, const Site &site) {
  auto readPiece = [&](Value signal) {
    return read(signal, Span::getPiece(signal, site));
  };
  Refs results = getResults(op, site);
  Value own = results[op.getStates().size() - 1], output = results.back();
  Value element = allocate(op.getInput(), 1);
  copy(readPiece(op.getInput()), element);
  Value tick = read(op.getTick(), Span::get(op.getTick(), 0));
  Index number = load(tick, kMaxIndex);
  int64_t run = op.getRun();
  Index place = run ? divide(number, run).remainder : number;
  Value old = readPiece(op.getStates().back());
  ifLess(
      0, place, [&] { call(op.getRegion(), {old, element}, own); },
      [&] { copy(element, own); });
  if (!run) {
    copy(own, output);
    return results;
  }

  // A segment is a whole run, whose total needs nothing of the earlier ones.
  Value earlier = readPiece(op.getStates().front());
  if (onlyAdvancesState)
    copy(own, output);
  else
    ifLess(
        number, run, [&] { copy(own, output); },
        [&] { call(op.getRegion(), {earlier, own}, output); });
  ifLess(
      place, run - 1, [&] { copy(earlier, results.front()); },
      [&] { copy(output, results.front()); });
  return results;
}
