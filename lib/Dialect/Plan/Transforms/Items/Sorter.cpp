//===- Sorter.cpp - A stable sort within a workgroup ----------------------===//

#include "Sorter.h"
#include "FoldBuilder.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

// The padding puts the portions in different banks.
Sorter::Sorter(ItemBuilder &item, int64_t stretch, int64_t span)
    : owners(std::min(span, SortOp::kMaxParts)), item(item),
      portion(stretch / kPortions), span(span), pitch(owners + 2),
      keys(item.shareIntegers(32, kPortions * (portion + 1))),
      counts(item.shareIntegers(16, kPortions * pitch)),
      sizes(item.shareIntegers(16, owners)),
      lists(item.shareIntegers(16, stretch)) {}

/// Returns the sum as it was.
Index Sorter::add(const Index &amount, Value sum) {
  Index old = load(sum);
  item.store(old + amount, sum);
  return old;
}

Index Sorter::getKey(const Index &place) {
  return item.load(item.at(keys, place + item.divide(place, portion).quotient),
                   span);
}

/// Counts each portion's values, from where its counts stand.
void Sorter::tally(bool fillsLists) {
  item.spreadEach(kPortions, [&](const Index &own) {
    item.forRange(0, portion, [&](const Index &step) {
      Index key =
          item.load(item.at(keys, own * (portion + 1) + step), span + 1);
      item.ifLess(key, span, [&] {
        Index owner = item.divide(key, owners).remainder;
        Index old = add(1, item.at(counts, own * pitch + owner));
        if (fillsLists)
          item.store(own * portion + step, getEntry(old));
      });
    });
  });
}

void Sorter::findPlaces() {
  auto startSum = [&] {
    Value sum = LocalOp::create(item, RefType::get(1, item.getI16Type()));
    item.store(0, sum);
    return sum;
  };
  item.spreadEach(owners, [&](const Index &owner) {
    Value sum = startSum();
    item.forRange(0, kPortions, [&](const Index &own) {
      add(load(item.at(counts, own * pitch + owner)), sum);
    });
    item.copy(sum, item.at(sizes, owner));
  });
  item.spreadEach(owners, [&](const Index &owner) {
    Value sum = startSum();
    item.forRange(0, owner, [&](const Index &other) {
      add(load(item.at(sizes, other)), sum);
    });
    item.forRange(0, kPortions, [&](const Index &own) {
      Value counter = item.at(counts, own * pitch + owner);
      item.store(add(load(counter), sum), counter);
    });
  });
}

void Sorter::sort(bool unroll, function_ref<Index(const Index &)> getKey) {
  item.spread({kPortions, portion}, unroll, [&](ArrayRef<Index> at) {
    Index key = getKey(at[0] * portion + at[1]);
    item.store(key, item.at(keys, at[0] * (portion + 1) + at[1]));
  });
  item.spreadEach(kPortions * pitch, [&](const Index &place) {
    item.store(0, item.at(counts, place));
  });
  tally(/*fillsLists=*/false);
  findPlaces();
  tally(/*fillsLists=*/true);
}

Sorter::List Sorter::getList(const Index &owner) {
  // The last portion has left its count at the end of the list.
  Index length = load(item.at(sizes, owner));
  return {load(item.at(counts, owner + (kPortions - 1) * pitch)) - length,
          length};
}

void plan::buildSortTile(ItemBuilder &item, SortOp op, const Site &site) {
  constexpr int64_t kStretch = SortOp::kStretch;
  int64_t count = getSize(op.getIndices()), parts = op.getParts();
  Index lane = site.lane.getNumber();
  IndexBuilder::Division own =
      item.divide(lane, llvm::divideCeilSigned(op.getRun(), kStretch));
  Sorter sorter(item, kStretch, parts);
  sorter.sort(/*unroll=*/true, [&](const Index &place) {
    Index inRun = own.remainder * kStretch + place;
    Index wanted = own.quotient * op.getRun() + inRun;
    Index bin = item.load(
        item.read(op.getIndices(),
                  Span::get(op.getIndices(), item.min(wanted, count - 1))));
    Value exists = item.isLess(inRun, op.getRun());
    exists = item.both(exists, item.isLess(wanted, count));
    exists = item.both(exists, item.isBelow(bin, op.getBins()));
    // Through memory, the bin gets the bounds that a division needs.
    int64_t span = llvm::divideCeilSigned(op.getBins(), parts);
    Value bounded = LocalOp::create(item, RefType::get(1, item.getI64Type()));
    item.store(item.select(exists, bin, span * parts), bounded);
    return item.divide(item.load(bounded, (span * parts) + 1), span).quotient;
  });

  auto getResult = [&](const Index &place) {
    return item.getResult(op, Span::get(op, lane * op.getPitch() + place),
                          /*filled=*/false);
  };
  item.spreadEach(kStretch, [&](const Index &number) {
    item.copy(sorter.getEntry(number), getResult(number));
  });
  item.spreadEach(parts, [&](const Index &part) {
    auto [start, length] = sorter.getList(part);
    item.store(start, getResult(part * 2 + kStretch));
    item.store(length, getResult(part * 2 + kStretch + 1));
  });
}
