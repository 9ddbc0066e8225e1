//===- ExactScatters.cpp - Tiles whose values may come in any order -------===//
//
// The function is an exact update, such as a sum of integers. So it has an
// identity, and an atomic form.
//
//===----------------------------------------------------------------------===//

#include "ScatterTile.h"
#include "forsyde/Runtime/Machine.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// The value that changes no other, as `plan.load` would give it.
static int64_t getIdentity(Update kind, Type type) {
  unsigned bits = type.getIntOrFloatBitWidth();
  APInt identity = APInt::getZero(bits);
  if (kind == Update::And || kind == Update::UMin)
    identity = APInt::getAllOnes(bits);
  else if (kind == Update::Min)
    identity = APInt::getSignedMaxValue(bits);
  else if (kind == Update::Max)
    identity = APInt::getSignedMinValue(bits);
  return type.isUnsignedInteger() ? int64_t(identity.getZExtValue())
                                  : identity.getSExtValue();
}

/// A constant stands in the code, since processors count fastest by a known
/// one.
Value ScatterTile::readOperand(const Index &position) {
  auto splat = op.getValues().getDefiningOp<SplatOp>();
  if (!splat)
    return read(op.getValues(), position);
  Value value = item.allocate(output, 1);
  item.store(splat.getValue().getSplatValue<APInt>().getSExtValue(), value);
  return value;
}

/// Visits the run's values that have a bin. A thread takes `perTurn` at once.
void ScatterTile::forValues(int64_t perTurn, Visitor visit) {
  auto take = [&](const Index &first, const Index &turn, int64_t steps) {
    for (int64_t step = 0; step < steps; ++step) {
      Index position = firstRun * run + first + turn * steps + step;
      Index bin = item.load(read(op.getIndices(), position));
      Value value = readOperand(position);
      item.ifThen(item.isBelow(bin, bins),
                  [&] { visit(value, bin, turn, step); });
    }
  };
  auto build = [&](const Index &size, int64_t howMany) {
    llvm::SaveAndRestore share(item.frequency,
                               item.frequency * double(howMany) /
                                   double(op.getNumRuns().getUsual()));
    IndexBuilder::Division turns = item.divide(size, perTurn);
    item.spreadEach(turns.quotient,
                    [&](const Index &turn) { take(0, turn, perTurn); });
    item.spreadEach(turns.remainder, [&](const Index &turn) {
      take(turns.quotient * perTurn, turn, 1);
    });
  };
  item.ifLess(
      firstRun, count / run, [&] { build(run, (count / run).getUsual()); },
      [&] { build(item.divide(count, run).remainder, 1); });
}

void ScatterTile::updateDirectly(Update kind) {
  // Of this many values in a random order, a fifth set a new extreme.
  constexpr int64_t kMaxSparseValuesPerBin = 16;
  // Unlike a CPU, a GPU does an atomic update as fast as a load, as long as
  // threads seldom meet at one address.
  bool isSparse = isOnDevice(op) &&
                  count.getUsual() <= kMaxSparseValuesPerBin * bins.getUsual();
  forValues(1, [&](Value value, const Index &bin, const Index &, int64_t) {
    UpdateOp::create(item, kind, value, getResult(0, bin), isSparse);
  });
}

/// Updates of one address wait for each other. With copies of the bins, those
/// of a warp's threads, or those that follow each other on a CPU, seldom do.
int64_t ScatterTile::countCopies() {
  constexpr int64_t kMaxHostCopies = 4, kMaxBytes = 32768, kValuesPerCopy = 4;
  int64_t copies = isOnDevice(op) ? forsydeGpu.warpSize : kMaxHostCopies;
  while (copies > 1 && (getBytes(output, span * copies) > kMaxBytes ||
                        span * copies * kValuesPerCopy >
                            std::min<int64_t>(run, count.getUsual())))
    copies /= 2;
  return copies;
}

/// Folds the run into bins of the tile's own, and those into the base.
void ScatterTile::updateOwnBins(Update kind) {
  bool isDevice = isOnDevice(op);
  int64_t copies = countCopies();
  int64_t identity = getIdentity(kind, getSignalType(output).getElementType());
  Value own = item.share(output, span * copies);
  item.spreadEach(span * copies, [&](const Index &place) {
    item.store(identity, item.at(own, place));
  });

  // A GPU's thread takes a vector of indices, or two of values if that is less.
  int64_t perTurn = copies;
  if (isDevice)
    perTurn = forsydeGpu.vectorBytes / getBytes(op.getIndices(), 1);
  if (isDevice && !op.getValues().getDefiningOp<SplatOp>())
    perTurn = std::min<int64_t>(perTurn, 2 * forsydeGpu.vectorBytes /
                                             getBytes(output, 1));
  forValues(perTurn, [&](Value value, const Index &bin, const Index &turn,
                         int64_t step) {
    Index local = bin - firstBin;
    item.ifThen(span == bins ? item.getTrue() : item.isBelow(local, span), [&] {
      Index copy = item.divide(isDevice ? turn : step, copies).remainder;
      Value total = item.at(own, local * copies + copy);
      if (isDevice)
        UpdateOp::create(item, kind, value, total, /*sparse=*/true);
      else
        accumulate(total, value);
    });
  });

  // A bin that does not exist has got no value.
  item.spreadEach(span, [&](const Index &bin) {
    // Neighbouring threads start at different copies, and so in other banks.
    Value total = foldRun(copies, [&](const Index &step) {
      Index copy = item.divide(isDevice ? bin + step : step, copies).remainder;
      return item.at(own, bin * copies + copy);
    });
    Value sum = item.getValue(item.load(total));
    Value changes = arith::CmpIOp::create(item, arith::CmpIPredicate::ne, sum,
                                          item.getValue(identity));
    item.ifThen(changes, [&] {
      UpdateOp::create(item, kind, total, getResult(0, firstBin + bin));
    });
  });
}
