//===- Folds.cpp - The folds of the reference, from the left --------------===//

#include "Machine.h"

#include <cstring>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::reference;

LogicalResult Machine::apply(Process &fold, const char *left, const char *right,
                             char *result) {
  Body &body = fold.body;
  std::memcpy(body.tokens[0].data, left, body.tokens[0].getBytes());
  std::memcpy(body.tokens[1].data, right, body.tokens[1].getBytes());
  if (failed(runBody(body)))
    return failure();
  std::memcpy(result, body.getResult(0).data, body.getResult(0).getBytes());
  return success();
}

/// The attribute `length` or `inner` of a fold.
static int64_t getCount(const Process &fold, StringRef name) {
  auto extent = fold.op->getAttrOfType<IntegerAttr>(name);
  return extent ? extent.getInt() : 1;
}

int64_t reference::locateInRow(const Process &fold, int64_t length, int64_t row,
                               int64_t k) {
  int64_t inner = getCount(fold, "inner");
  return ((((row / inner) * length) + k) * inner) + (row % inner);
}

LogicalResult Machine::runRows(Process &fold) {
  const Signal &input = *fold.inputs.front();
  int64_t bytes = input.layout->bytes, length = getCount(fold, "length");
  const char *total = nullptr;
  for (int64_t k = 0; k != input.size; ++k) {
    position.lane = locateInRow(fold, length, k / length, k % length);
    const char *element = input.data + (position.lane * bytes);
    char *next =
        fold.outputs[0]->data +
        ((isa<PrefixOp>(fold.op) ? position.lane : k / length) * bytes);
    if (k % length == 0)
      std::memcpy(next, element, bytes);
    else if (failed(apply(fold, total, element, next)))
      return failure();
    total = next;
  }
  return success();
}

LogicalResult Machine::runOverTicks(Process &fold) {
  constexpr int64_t kSampledTicks = 256, kSampledElements = 8;
  const Signal &input = *fold.inputs.front();
  int64_t bytes = input.layout->bytes;
  bool hasRuns =
      cast<AccumulateOp>(fold.op).getAssociative() && !fold.hasEffects;
  int64_t run = hasRuns ? AccumulateOp::kRun : INT64_MAX;
  if (fold.fired == 0)
    fold.samples.assign(std::min(input.size, kSampledElements), {});
  for (int64_t k = 0; k != input.size; ++k) {
    position.lane = k;
    const char *element = input.data + k * bytes;
    char *earlier = fold.past[0] + k * bytes, *own = fold.past[1] + k * bytes;
    char *output = fold.outputs[0]->data + k * bytes;
    if (k < kSampledElements && fold.fired < kSampledTicks)
      llvm::append_range(fold.samples[k], ArrayRef(element, bytes));
    if (fold.fired % run == 0) {
      std::memcpy(own, element, bytes);
    } else if (failed(apply(fold, own, element, own))) {
      return failure();
    }
    if (fold.fired < run)
      std::memcpy(output, own, bytes);
    else if (failed(apply(fold, earlier, own, output)))
      return failure();
    if (fold.fired % run == run - 1)
      std::memcpy(earlier, output, bytes);
  }
  return success();
}

/// The element of the output that value `k` goes to, or -1.
static int64_t getBin(const Process &scatter, int64_t k) {
  const Signal &indices = *scatter.inputs[1];
  long double index = readScalar(indices.layout->scalars.front(),
                                 indices.data + k * indices.layout->bytes);
  bool isInside = index >= 0 && index < scatter.outputs.front()->size;
  return isInside ? static_cast<int64_t>(index) : -1;
}

LogicalResult Machine::runScatter(Process &scatter) {
  const Signal &values = *scatter.inputs[2];
  char *output = scatter.outputs.front()->data;
  int64_t bytes = values.layout->bytes;
  std::memcpy(output, scatter.inputs[0]->data, scatter.inputs[0]->getBytes());
  for (int64_t k = 0; k != values.size; ++k) {
    position.lane = k;
    int64_t bin = getBin(scatter, k);
    if (bin >= 0 &&
        failed(apply(scatter, output + bin * bytes, values.data + k * bytes,
                     output + bin * bytes)))
      return failure();
  }
  return success();
}

std::vector<Row> Machine::getRows(const Process &fold) {
  if (isa<AccumulateOp>(fold.op))
    return fold.samples;
  const Signal &first = *fold.inputs.front();
  int64_t bytes = first.layout->bytes;
  int64_t length = getCount(fold, "length");
  std::vector<Row> rows(first.size == 0 ? 0 : first.size / length);
  for (auto [number, row] : llvm::enumerate(rows))
    for (int64_t k = 0; k != length; ++k)
      llvm::append_range(
          row,
          ArrayRef(first.data +
                       (locateInRow(fold, length, int64_t(number), k) * bytes),
                   bytes));
  if (!isa<ScatterOp>(fold.op))
    return rows;
  const Signal &values = *fold.inputs[2];
  for (int64_t k = 0; k != values.size; ++k)
    if (int64_t bin = getBin(fold, k); bin >= 0)
      llvm::append_range(rows[bin], ArrayRef(values.data + k * bytes, bytes));
  return rows;
}
