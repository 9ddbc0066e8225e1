//===- Segments.cpp - Kernels that run feedback in parallel ---------------===//

#include "Segments.h"
#include "forsyde/Runtime/Machine.h"
#include <numeric>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The threads among which a GPU divides a stretch of ticks, and the bytes that
/// their states may take.
constexpr int64_t kDeviceThreads = 65536, kMaxBorderBytes = 2 << 20;
/// A CPU has enough for its threads to do in more lanes than these.
constexpr int64_t kMaxHostLanes = 64;
constexpr int64_t kMaxHostThreads = 128;
/// The segments that fill a few of a CPU's vectors, and the code up to which
/// the lanes of a segment are unrolled for that.
constexpr int64_t kSideBySide = 32;
constexpr double kMaxSideBySideCode = 400;
/// The totals that a thread of a GPU folds for a scan.
constexpr int64_t kTotalsPerThread = 128;

static SmallVector<FeedbackOp> getFeedbacks(ArrayRef<Operation *> roots) {
  SmallVector<FeedbackOp> feedbacks;
  for (Operation *root : roots)
    if (auto feedback = dyn_cast<FeedbackOp>(root))
      feedbacks.push_back(feedback);
  return feedbacks;
}

bool SegmentBuilder::applies(ArrayRef<Operation *> roots, bool isDevice) {
  // Fusion keeps the different kinds of feedback apart.
  SmallVector<FeedbackOp> feedbacks = getFeedbacks(roots);
  return !feedbacks.empty() && feedbacks.front().getSegmenting() &&
         (isDevice || feedbacks.front().getLanes() <= kMaxHostLanes);
}

SegmentBuilder::SegmentBuilder(ArrayRef<Operation *> roots, KernelOp inOrder,
                               Symbols &symbols, const CostModel &costs)
    : roots(roots), feedbacks(getFeedbacks(roots)),
      isDevice(inOrder.getDevice()), lanes(inOrder.getNumLanes()),
      fold(dyn_cast<AccumulateOp>(feedbacks.front().getBody()->front())) {
  int64_t bytes = 0;
  for (FeedbackOp feedback : feedbacks) {
    for (auto [number, next] : llvm::enumerate(feedback.getNext())) {
      Value signal = feedback.getBody()->getArgument(number);
      states[next] = {feedback, number, signal};
      bytes += getSignalType(signal).getTokenBytes();
    }
  }
  if (!isDevice && lanes < forsydeCpu.vectorLanes &&
      double(lanes) * costs.getCode(*inOrder.getBody()) <= kMaxSideBySideCode)
    sideBySide = kSideBySide;
  capacity =
      isDevice
          ? std::clamp<int64_t>(kMaxBorderBytes / bytes, 1,
                                std::max<int64_t>(kDeviceThreads / lanes, 1))
          : kMaxHostThreads * sideBySide;

  auto addBuffer = [&](StringRef role, SignalType type) {
    return SymbolRefAttr::get(symbols.addBuffer(
        inOrder.getLoc(), inOrder.getSymName() + role, BufferKind::Work, type));
  };
  for (State &state : llvm::make_second_range(states)) {
    SignalType type =
        getTypeOfSize(state.signal, (capacity + 1) * getSize(state.signal));
    state.entries = addBuffer("_entries", type);
    state.exits = addBuffer("_exits", type);
  }
  if (feedbacks.front().getSegmenting() == Segmenting::Guess)
    pending =
        addBuffer("_pending", SignalType::get(capacity * lanes,
                                              Builder(inOrder).getI8Type()));
}

bool SegmentBuilder::isNarrow() const {
  return pending &&
         llvm::all_of(feedbacks, [](FeedbackOp op) { return op.getNarrow(); });
}

SegmentsAttr SegmentBuilder::getAttribute(KernelOp prepare, KernelOp link,
                                          KernelOp run) {
  return SegmentsAttr::get(run.getContext(), SymbolRefAttr::get(prepare),
                           SymbolRefAttr::get(link), SymbolRefAttr::get(run),
                           capacity, pending, fold ? fold.getRun() : 0,
                           feedbacks.front().getForcedAttr());
}

//===----------------------------------------------------------------------===//
// The segments
//===----------------------------------------------------------------------===//

void SegmentBuilder::buildPrepare(ItemBuilder &item) {
  item.kernel->setSegments(sideBySide);
  item.kernel->setWarmsUp(true);
  item.onlyAdvancesState = true;
  for (FeedbackOp feedback : feedbacks)
    item.run(feedback);
  for (auto [next, carry] : item.carries) {
    State &state = states[next];
    carry.getIntoMutable().assign(item.getBuffer(
        pending ? state.entries : state.exits, /*isWritten=*/true));
    if (ArrayAttr identities = state.feedback.getIdentitiesAttr())
      carry.getFromMutable().assign(item.getBuffer(identities[state.number]));
  }
  if (pending) {
    item.getBuffer(pending, /*isWritten=*/true);
    item.kernel->setPendingAttr(pending);
  }
}

void SegmentBuilder::buildRun(ItemBuilder &item) {
  item.kernel->setSegments(sideBySide);
  for (Operation *root : roots)
    item.run(root);
  for (auto [next, carry] : item.carries) {
    State &state = states[next];
    carry.getFromMutable().assign(item.getBuffer(state.entries));
    carry.getIntoMutable().assign(
        item.getBuffer(state.exits, /*isWritten=*/true));
  }
  if (pending) {
    item.getBuffer(pending);
    item.kernel->setPendingAttr(pending);
  }
}

//===----------------------------------------------------------------------===//
// The link, whose ticks are the segments
//===----------------------------------------------------------------------===//

Value SegmentBuilder::viewBorder(ItemBuilder &item, Value borders,
                                 const State &state,
                                 const Index &border) const {
  return item.view(borders, {border, item.lane.getNumber(), 0},
                   {lanes, getPiece(state)}, getPiece(state));
}

/// Compares bits, so that a NaN equals itself and the two zeros differ. Padding
/// is left out, since a function may put anything there.
void SegmentBuilder::buildComparison(ItemBuilder &item) {
  Value differences = item.getValue(0);
  for (const State &state : llvm::make_second_range(states)) {
    Value entry =
        viewBorder(item, item.getBuffer(state.entries, /*isWritten=*/true),
                   state, item.tick);
    Value exit =
        viewBorder(item, item.getBuffer(state.exits), state, item.tick);
    RefType type = getRefType(entry);
    for (auto [number, offset] :
         getNumbers(type.getElementType(), type.getSize())) {
      int64_t bytes = llvm::divideCeil(number.getIntOrFloatBitWidth(), 8);
      int64_t word = std::gcd(std::gcd(bytes, offset), type.getAlignment());
      auto words =
          RefType::get(type.getBytes() / word, item.getIntegerType(8 * word));
      for (int64_t at = offset; at < offset + bytes; at += word) {
        auto load = [&](Value piece) {
          return item.getValue(item.load(
              item.at(CastOp::create(item, words, piece), at / word)));
        };
        Value left = load(entry), right = load(exit);
        differences = item.createOrFold<arith::OrIOp>(
            differences, arith::XOrIOp::create(item, left, right));
      }
    }
    item.copy(exit, entry);
  }
  item.store(item.select(item.isBelow(differences, 1), 0, 1),
             item.view(item.getBuffer(pending, /*isWritten=*/true),
                       {item.tick, item.lane.getNumber()}, {lanes}, 1));
}

/// The first entry of `state` is its first exit, and each further one combines
/// the entry before it with an exit of `total`. Where any grouping is right, a
/// GPU's threads each fold a share of the exits first.
void SegmentBuilder::buildScan(ItemBuilder &item, const State &state,
                               const State &total) {
  Value entries = item.getBuffer(state.entries, /*isWritten=*/true);
  Value firsts = item.getBuffer(state.exits);
  Value totals = item.getBuffer(total.exits);
  int64_t piece = getPiece(state);
  auto combine = [&](Value left, Value right, Value target) {
    Value result = item.allocate(state.signal, piece);
    if (fold)
      item.call(fold.getRegion(), {left, right}, result);
    else
      plan::CallOp::create(
          item,
          cast<FlatSymbolRefAttr>(
              FeedbackOp(state.feedback).getCombineAttr()[state.number]),
          ValueRange{left, right}, result);
    item.copy(result, target);
  };
  // Takes `sum` through the borders after `first`, up to `count` in all.
  auto foldOn = [&](Value sum, const Index &first, int64_t count,
                    bool storesEntries) {
    auto store = [&](const Index &border) {
      if (storesEntries)
        item.copy(sum, viewBorder(item, entries, state, border));
    };
    store(first);
    item.forAbout(count, item.min(item.ticks - first, count) - 1,
                  [&](const Index &step) {
                    Index border = first + step + 1;
                    combine(sum, viewBorder(item, totals, total, border), sum);
                    store(border);
                  });
  };
  auto startAt = [&](const Index &border) {
    Value sum = item.allocate(state.signal, piece);
    item.copy(viewBorder(item, firsts, state, border), sum);
    return sum;
  };
  int64_t shares = llvm::divideCeilSigned(capacity, kTotalsPerThread);
  if (fold || !isDevice || shares == 1)
    return foldOn(startAt(0), 0, capacity, /*storesEntries=*/true);

  item.kernel->setWorkgroup(
      std::min<int64_t>(llvm::alignTo(shares, forsydeGpu.warpSize),
                        item.kernel->getMaxWorkgroup()));
  Value sums = item.share(state.signal, shares * piece);
  auto getSum = [&](const Index &share) {
    return item.slice(sums, share * piece, piece);
  };
  auto forEachShare = [&](function_ref<void(const Index &, Value)> body) {
    item.spreadEach(shares, [&](const Index &share) {
      Index first = share * kTotalsPerThread;
      item.ifLess(first, item.ticks, [&] { body(share, startAt(first)); });
    });
  };
  forEachShare([&](const Index &share, Value sum) {
    foldOn(sum, share * kTotalsPerThread, kTotalsPerThread,
           /*storesEntries=*/false);
    item.copy(sum, getSum(share));
  });
  item.spreadEach(1, [&](const Index &) {
    Value sum = item.allocate(state.signal, piece);
    item.copy(getSum(0), sum);
    item.forAbout(shares,
                  item.divide(item.ticks - 1, kTotalsPerThread).quotient,
                  [&](const Index &share) {
                    combine(sum, getSum(share + 1), sum);
                    item.copy(sum, getSum(share + 1));
                  });
  });
  forEachShare([&](const Index &share, Value sum) {
    item.ifLess(0, share, [&] { combine(getSum(share - 1), sum, sum); });
    foldOn(sum, share * kTotalsPerThread, kTotalsPerThread,
           /*storesEntries=*/true);
  });
}

void SegmentBuilder::buildLink(ItemBuilder &item) {
  if (pending)
    return buildComparison(item);
  // A segment of a fold starts a new run, and so needs only the first state.
  if (fold)
    return buildScan(item, states.front().second, states.back().second);
  for (const State &state : llvm::make_second_range(states))
    buildScan(item, state, state);
}
