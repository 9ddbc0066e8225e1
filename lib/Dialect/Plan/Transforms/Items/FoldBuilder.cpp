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

Value FoldBuilder::startFrom(Value element) {
  Value total = item.allocate(output, 1);
  item.copy(element, total);
  return total;
}

bool FoldBuilder::isShort() const {
  return item.costs.getCalls(fold->getRegion(0)).code <= kMaxShortCode;
}

/// A tile's leaves are straight-line code, so that they stay in registers.
void FoldBuilder::forLaterSteps(const Index &count,
                                IndexBuilder::LoopBody body) {
  if (getWorkgroup(fold) == 0 || !isShort() || !count.isConstant() ||
      count.getConstant() > kLeafBytes)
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

void FoldBuilder::scanRun(const Scan &scan) {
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
}

FoldBuilder::Run FoldBuilder::getRun(int64_t length, int64_t size) {
  if (length % size == 0)
    return {lane * size, size};
  auto [row, run] = item.divide(lane, llvm::divideCeilSigned(length, size));
  return {row * length + run * size,
          item.min(size, Index(length) - run * size)};
}

Refs FoldBuilder::build(ReduceOp op) {
  Run run = getRun(op.getLength(), op.getRun());
  return item.setResult(op, site, foldRun(run.count, [&](const Index &step) {
                          return read(op.getInput(), run.start + step);
                        }));
}

Refs FoldBuilder::build(ScanOp op) {
  Run run = getRun(op.getLength(), op.getRun());
  Value result =
      item.getResult(output, Span::get(output, run.start, op.getRun()),
                     /*filled=*/run.count == op.getRun());
  scanRun(
      {run.count,
       [&](const Index &step) { return read(op.getInput(), run.start + step); },
       [&](const Index &step) { return item.slice(result, step, 1); },
       item.divide(lane, llvm::divideCeilSigned(op.getLength(), op.getRun()))
           .remainder,
       [&] { return read(op.getEarlier(), lane); }, !op.getExclusive()});
  return {result};
}

Refs FoldBuilder::build(ScatterOp op) {
  int64_t bins = getSize(output) / op.getNumLanes();
  Refs results;
  for (Value signal : op.getOutputs())
    results.push_back(item.getResult(
        signal, Span::get(signal, lane * bins, bins), /*filled=*/false));
  if (Value base = op.getBase())
    item.copy(item.read(base, Span::get(base, 0, bins)), results.front());
  else
    ZeroOp::create(item, results.back());

  auto add = [&](const Index &bin, Value value) {
    Value total = item.view(results.front(), bin, {}, 1);
    if (op.getBase())
      return accumulate(total, value);
    Value used = item.view(results.back(), bin, {}, 1);
    item.ifThen(
        item.isBelow(item.load(used), 1),
        [&] {
          item.copy(value, total);
          item.store(1, used);
        },
        [&] { accumulate(total, value); });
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
  int64_t bins = op.getNumLanes();
  Value total = startFrom(read(op.getBase(), lane));
  item.forRange(0, getSize(op.getBins()) / bins, [&](const Index &part) {
    Index bin = part * bins + lane;
    item.ifThen(item.isLess(0, item.load(read(op.getUsed(), bin))),
                [&] { accumulate(total, read(op.getBins(), bin)); });
  });
  return item.setResult(op, site, total);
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
