//===- FoldBuilder.cpp - Folds in which a thread takes a run --------------===//

#include "FoldBuilder.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

constexpr double kMaxShortCode = 32;

void FoldBuilder::accumulate(Value total, Value value) {
  Value result = item.allocate(output, 1);
  item.call(fold->getRegion(0), {total, value}, result);
  item.copy(result, total);
}

void FoldBuilder::accumulate(Value total, Value used, Value value) {
  item.ifThen(
      item.isBelow(item.load(used), 1),
      [&] {
        item.copy(value, total);
        item.store(1, used);
      },
      [&] { accumulate(total, value); });
}

Value FoldBuilder::startFrom(Value element) {
  Value total = item.allocate(output, 1);
  item.copy(element, total);
  return total;
}

bool FoldBuilder::isShort() const {
  return item.costs.getCalls(fold->getRegion(0)).code <= kMaxShortCode;
}

void FoldBuilder::forLaterSteps(const Index &count,
                                IndexBuilder::LoopBody body) {
  if (!isShort() || !count.isConstant() ||
      count.getConstant() > maxUnrolledSteps)
    return item.forRange(1, count, body);
  for (int64_t step = 1; step < count.getConstant(); ++step)
    body(step);
}

Value FoldBuilder::foldRun(const Index &count, Element source) {
  Value total = startFrom(source(0));
  forLaterSteps(count,
                [&](const Index &step) { accumulate(total, source(step)); });
  return total;
}

Value FoldBuilder::scanRun(const Scan &scan) {
  Value first = startFrom(scan.source(0));
  Value total = startFrom(first), earlier = startFrom(first);
  item.ifLess(0, scan.position, [&] {
    item.copy(scan.before(), earlier);
    item.copy(earlier, total);
    accumulate(total, first);
  });
  item.copy(scan.inclusive ? total : earlier, scan.target(0));
  forLaterSteps(scan.count, [&](const Index &step) {
    item.copy(total, earlier);
    accumulate(total, scan.source(step));
    item.copy(scan.inclusive ? total : earlier, scan.target(step));
  });
  return total;
}

FoldBuilder::Run FoldBuilder::getRun(Extent length, Extent size) {
  if (length.isMultipleOf(size))
    return {lane * size, size};
  auto [row, run] = item.divide(lane, ceilDiv(length, size));
  return {row * length + run * size,
          item.min(size, Index(length) - run * size)};
}

FoldBuilder::Places FoldBuilder::locateRun(const Rows &rows, Extent size) {
  if (rows.inner == 1) {
    Run run = getRun(rows.length, size);
    return {run, [=, row = lane](const Index &step) {
              // A fused map would have to find a dynamic row again, by
              // division.
              if (!size.isConstant())
                return Point({rows.getOuter(), size}, {row, step});
              return Point(getSize(rows.signal), run.start + step);
            }};
  }
  // Without a loop, neighbouring lanes can share vectors.
  maxUnrolledSteps = kRun;
  Extent runs = ceilDiv(rows.length, size);
  Indices at = item.delinearize(lane, {rows.getOuter(), runs, rows.inner});
  Run run{at[1] * size, item.min(size, Index(rows.length) - at[1] * size)};
  return {run, [=](const Index &step) {
            return Point({rows.getOuter(), rows.length, rows.inner},
                         {at[0], run.start + step, at[2]});
          }};
}

Refs FoldBuilder::build(ReduceOp op) {
  Places run = locateRun(Rows::get(op), op.getRun());
  auto source = [&](const Index &step) {
    return read(op.getInput(), run.locate(step));
  };
  return item.setResult(op, site,
                        op.getLeaf()
                            ? walkTree(op.getLength(), op.getLeaf(), source)
                            : foldRun(run.count, source));
}

Refs FoldBuilder::build(ScanOp op) {
  Places run = locateRun(Rows::get(op), op.getRun());
  Value piece;
  if (op.getInner() == 1)
    piece = item.getResult(output, Span::get(output, run.start, op.getRun()),
                           /*filled=*/run.count == op.getRun());
  Extent runs = ceilDiv(op.getLength(), op.getRun());
  auto source = [&](const Index &step) {
    return read(op.getInput(), run.locate(step));
  };
  auto target = [&](const Index &step) {
    return piece ? item.slice(piece, step, 1)
                 : item.getResult(output, {0, run.locate(step), 1});
  };
  if (op.getLeaf()) {
    walkTree(op.getLength(), op.getLeaf(), source, target, !op.getExclusive());
    return {piece};
  }
  scanRun(
      {run.count, source, target,
       item.divide(item.divide(lane, op.getInner()).quotient, runs).remainder,
       [&] { return read(op.getEarlier(), lane); }, !op.getExclusive()});
  return {piece};
}

Refs FoldBuilder::build(ScatterOp op) {
  Extent bins = op.getNumBins();
  Refs results;
  for (Value signal : op.getOutputs())
    results.push_back(item.getResult(
        signal, Span::get(signal, lane * bins, bins), /*filled=*/false));
  if (Value base = op.getBase())
    item.copy(item.read(base, Span::get(base, 0, bins)), results.front());
  else
    ZeroOp::create(item, results.back());

  auto add = [&](const Index &bin, Value value) {
    Value total = item.at(results.front(), bin);
    if (op.getBase())
      return accumulate(total, value);
    accumulate(total, item.at(results.back(), bin), value);
  };
  Run run = getRun(getSize(op.getValues()), op.getRun());
  item.forRange(0, run.count, [&](const Index &step) {
    Index bin = item.load(read(op.getIndices(), run.start + step));
    Value value = read(op.getValues(), run.start + step);
    item.ifThen(item.isBelow(bin, bins), [&] { add(bin, value); });
  });
  return results;
}

Refs FoldBuilder::build(MergeOp op) {
  int64_t bins = op.getBase() ? int64_t(op.getNumLanes()) : op.getInner();
  int64_t sets = getSize(op.getBins()) / bins;
  int64_t size = op.getBase() ? sets : op.getRun();
  IndexBuilder::Division place = item.divide(lane, bins);
  Index first = place.quotient * size;

  Value total = item.allocate(output, 1), used = item.allocate(op.getUsed(), 1);
  item.store(op.getBase() ? 1 : 0, used);
  if (op.getBase())
    item.copy(read(op.getBase(), lane), total);
  else
    ZeroOp::create(item, total);
  item.forRange(0, item.min(size, Index(sets) - first), [&](const Index &set) {
    Index bin = (first + set) * bins + place.remainder;
    Index mark = item.load(read(op.getUsed(), bin));
    Value value = read(op.getBins(), bin);
    item.ifThen(item.isLess(0, mark), [&] { accumulate(total, used, value); });
  });

  // Results that pass for scattered keep a thread to one bin, and so the reads
  // of neighbouring threads together.
  Refs results;
  for (auto [signal, value] : llvm::zip(op.getOutputs(), Refs{total, used})) {
    results.push_back(
        item.getResult(signal, Span::getPiece(signal, site), /*filled=*/false));
    item.copy(value, results.back());
  }
  return results;
}

static void buildTile(ItemBuilder &item, Stage fold, const Site &site) {
  TypeSwitch<Operation *>(fold)
      .Case([&](ScatterOp op) { buildScatterTile(item, op, site); })
      .Case([&](SortOp op) { buildSortTile(item, op, site); })
      .Case<ReduceOp, ScanOp>([&](auto op) {
        if (op.getLeaf() == op.getLength())
          return buildOrderedTile(item, fold, site);
        buildTreeTile(item, fold, site);
      });
}

Refs plan::buildFold(ItemBuilder &item, Stage fold, const Site &site) {
  if (getWorkgroup(fold) != 0) {
    buildTile(item, fold, site);
    return {};
  }
  return TypeSwitch<Operation *, Refs>(fold)
      .Case<ReduceOp, ScanOp, ScatterOp, MergeOp>(
          [&](auto op) { return FoldBuilder(item, fold, site).build(op); })
      .DefaultUnreachable("not a stage that a kernel runs");
}
