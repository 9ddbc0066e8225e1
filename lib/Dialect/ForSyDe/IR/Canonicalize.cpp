//===- Canonicalize.cpp - Rewrites that are always a gain -----------------===//
//
// Models have chains and zips of many thousand processes, and the greedy driver
// revisits an op whenever a neighbour changes. So each pattern rewrites a whole
// chain or tree at once, from its end, and the patterns of an unzip, which has
// many neighbours, decline without looking at its outputs.
//
// Dead processes need no pattern: the ops state their effects, and upstream's
// liveness analysis also removes dead cycles.
//
//===----------------------------------------------------------------------===//

#include "FuseLanes.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace forsyde;

//===----------------------------------------------------------------------===//
// Coalescing
//===----------------------------------------------------------------------===//

static bool haveSameLanes(MapOp, MapOp) { return true; }

static bool haveSameLanes(ParallelMapOp producer, ParallelMapOp consumer) {
  // Without lanes, equal signals do not imply equal pieces.
  return producer.getNumLanes() != 0 &&
         producer.getNumLanes() == consumer.getNumLanes() &&
         llvm::all_of(consumer.getAccesses(), llvm::IsaPred<LaneAccessAttr>);
}

/// The map before `consumer` in a chain: the two are connected only to each
/// other, are pure, fit the same targets and have the same overrides.
template <typename MapT>
static MapT getPredecessor(MapT consumer) {
  if (consumer.getInputs().empty() || consumer.getSplit())
    return {};
  auto producer = consumer.getInputs().front().template getDefiningOp<MapT>();
  if (!producer || producer.getSplit() || !haveSameLanes(producer, consumer))
    return {};
  for (Value input : consumer.getInputs())
    if (input.getDefiningOp() != producer)
      return {};
  // A token between two calls needs memory of a known size.
  if (!llvm::all_of(producer.getRegion().front().back().getOperandTypes(),
                    [](Type token) {
                      return getSignalOfToken(token).getSize().isConstant();
                    }))
    return {};
  for (Operation *reader : producer->getUsers())
    if (reader != consumer)
      return {};
  Purity purity = getPurity(consumer);
  if (purity == Purity::Effects || purity != getPurity(producer) ||
      producer->getDiscardableAttrDictionary() !=
          consumer->getDiscardableAttrDictionary())
    return {};
  return producer;
}

/// Names a chain `first..last`, also when its ends are chains already.
static std::string getChainId(StringRef first, StringRef last) {
  if (last.contains(".."))
    last = last.rsplit("..").second;
  return (first.split("..").first + ".." + last).str();
}

/// map g (map f x) => map (g . f) x
template <typename MapT>
static LogicalResult coalesceChain(MapT last, PatternRewriter &rewriter) {
  if (!last->use_empty())
    if (auto next = dyn_cast<MapT>(*last->user_begin());
        next && getPredecessor(next))
      return failure();
  SmallVector<MapT> chain;
  for (MapT map = last; map; map = getPredecessor(map))
    chain.push_back(map);
  if (chain.size() == 1)
    return failure();

  MapT first = chain.back();
  Block *body = &first.getRegion().front();
  for (MapT map : llvm::drop_begin(llvm::reverse(chain))) {
    Operation *yield = body->getTerminator();
    SmallVector<Value> tokens =
        llvm::map_to_vector(map.getInputs(), [&](Value input) {
          return yield->getOperand(cast<OpResult>(input).getResultNumber());
        });
    rewriter.eraseOp(yield);
    rewriter.mergeBlocks(&map.getRegion().front(), body, tokens);
  }

  // In place, so that the driver does not revisit a zip once for each lane.
  rewriter.modifyOpInPlace(last, [&] {
    last.getRegion().takeBody(first.getRegion());
    last->setOperands(first.getInputs());
    last->setLoc(rewriter.getFusedLoc(llvm::map_to_vector(
        llvm::reverse(chain), [](MapT map) { return map.getLoc(); })));
    last.setId(getChainId(first.getId(), last.getId()));
    if constexpr (std::is_same_v<MapT, ParallelMapOp>) {
      last.setLanesAttr(first.getLanesAttr());
      last.setAccessesAttr(first.getAccessesAttr());
    }
  });
  for (MapT map : llvm::drop_begin(chain))
    rewriter.eraseOp(map);
  return success();
}

void MapOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                        MLIRContext *) {
  patterns.add(coalesceChain<MapOp>);
}

void ParallelMapOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                                MLIRContext *) {
  patterns.add(coalesceChain<ParallelMapOp>);
}

//===----------------------------------------------------------------------===//
// Delays
//===----------------------------------------------------------------------===//

/// A short delay becomes a chain of single ones, which a thread can keep in its
/// registers.
LogicalResult DelayOp::canonicalize(DelayOp op, PatternRewriter &rewriter) {
  if (op.getCount() == 1 || op.getCount() > kMaxChain)
    return failure();
  Value signal = op.getInput();
  for (uint64_t number = 1; number < op.getCount(); ++number) {
    auto link = DelayOp::create(rewriter, op.getLoc(), op.getType(), op.getId(),
                                signal, op.getInitial());
    link->setDiscardableAttrs(op->getDiscardableAttrDictionary());
    signal = link;
  }
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().assign(signal);
    op.setCount(1);
  });
  return success();
}

//===----------------------------------------------------------------------===//
// Zips
//===----------------------------------------------------------------------===//

static SignalType getZippedType(ValueRange pieces) {
  int64_t size = 0;
  for (Value piece : pieces)
    size += getSignalType(piece).getSize();
  return SignalType::get(size, getSignalType(pieces.front()).getElementType());
}

static bool isInnerZip(ZipOp zip) {
  return zip && zip->hasOneUse() && isa<ZipOp>(*zip->user_begin());
}

static LogicalResult setInputs(ZipOp zip, ValueRange inputs,
                               PatternRewriter &rewriter) {
  if (llvm::equal(inputs, zip.getInputs()))
    return failure();
  rewriter.modifyOpInPlace(zip, [&] { zip->setOperands(inputs); });
  return success();
}

/// zip (a, zip (b, c)) => zip (a, b, c)
static LogicalResult flattenZips(ZipOp zip, PatternRewriter &rewriter) {
  SmallVector<Value> inputs;
  SmallVector<ZipOp> flattened;
  SmallVector<Value> pending(llvm::reverse(zip.getInputs()));
  while (!pending.empty()) {
    Value input = pending.pop_back_val();
    if (auto inner = input.getDefiningOp<ZipOp>(); isInnerZip(inner)) {
      llvm::append_range(pending, llvm::reverse(inner.getInputs()));
      flattened.push_back(inner);
    } else {
      inputs.push_back(input);
    }
  }
  LogicalResult changed = setInputs(zip, inputs, rewriter);
  for (ZipOp inner : flattened)
    rewriter.eraseOp(inner);
  return changed;
}

/// zip (a, unzip x, b) => zip (a, x, b)
static LogicalResult cancelUnzips(ZipOp zip, PatternRewriter &rewriter) {
  SmallVector<Value> inputs;
  for (ValueRange rest = zip.getInputs(); !rest.empty();) {
    auto unzip = rest.front().getDefiningOp<UnzipOp>();
    bool isWhole = unzip && llvm::equal(rest.take_front(unzip.getNumResults()),
                                        unzip.getOutputs());
    inputs.push_back(isWhole ? unzip.getInput() : rest.front());
    rest = rest.drop_front(isWhole ? unzip.getNumResults() : 1);
  }
  return setInputs(zip, inputs, rewriter);
}

/// Whether `piece` of an unzip and the one before it only go, side by side,
/// into one zip.
static bool continuesPiece(OpResult piece) {
  if (piece.getResultNumber() == 0 || !piece.hasOneUse())
    return false;
  OpOperand &use = *piece.use_begin();
  Value previous = piece.getOwner()->getResult(piece.getResultNumber() - 1);
  return isa<ZipOp>(use.getOwner()) && use.getOperandNumber() != 0 &&
         use.getOwner()->getOperand(use.getOperandNumber() - 1) == previous &&
         previous.hasOneUse();
}

/// Removes from `unzip` every cut that a zip only undoes.
static void removeCuts(UnzipOp unzip, PatternRewriter &rewriter) {
  SmallVector<SmallVector<Value>> runs;
  llvm::SetVector<Operation *> zips;
  for (OpResult piece : unzip.getOutputs()) {
    if (continuesPiece(piece))
      zips.insert(*piece.user_begin());
    else
      runs.emplace_back();
    runs.back().push_back(piece);
  }

  rewriter.setInsertionPoint(unzip);
  SmallVector<Type> types = llvm::map_to_vector(
      runs, [](ValueRange run) -> Type { return getZippedType(run); });
  auto coarse = UnzipOp::create(rewriter, unzip.getLoc(), types, unzip.getId(),
                                unzip.getInput());
  for (auto [run, piece] : llvm::zip_equal(runs, coarse.getOutputs()))
    rewriter.replaceAllUsesWith(run.front(), piece);
  for (Operation *zip : zips) {
    SmallVector<Value> inputs =
        llvm::filter_to_vector(zip->getOperands(), [&](Value input) {
          return input.getDefiningOp() != unzip;
        });
    rewriter.modifyOpInPlace(zip, [&] { zip->setOperands(inputs); });
  }
  rewriter.eraseOp(unzip);
}

/// a, b, c = unzip x; zip (a, b) => ab, c = unzip x; zip (ab)
static LogicalResult coarsenUnzips(ZipOp zip, PatternRewriter &rewriter) {
  llvm::SetVector<UnzipOp> unzips;
  for (Value input : zip.getInputs())
    if (auto unzip = input.getDefiningOp<UnzipOp>();
        unzip && continuesPiece(cast<OpResult>(input)))
      unzips.insert(unzip);
  for (UnzipOp unzip : unzips)
    removeCuts(unzip, rewriter);
  return success(!unzips.empty());
}

/// zip (constant a, constant b) => constant (a b)
static LogicalResult zipConstants(ZipOp zip, PatternRewriter &rewriter) {
  SmallVector<DenseElementsAttr> pieces;
  for (Value input : zip.getInputs()) {
    auto constant = input.getDefiningOp<ConstantOp>();
    if (!constant)
      return failure();
    pieces.push_back(constant.getValue());
  }
  DenseElementsAttr value = concatenateTokens(zip.getType(), pieces);
  if (!value)
    return failure();
  rewriter.replaceOpWithNewOp<ConstantOp>(zip, zip.getType(), zip.getId(),
                                          value);
  return success();
}

/// Tidies the wiring before it fuses, so that fusion sees all the lanes.
static LogicalResult simplifyZip(ZipOp zip, PatternRewriter &rewriter) {
  if (zip.getInputs().size() == 1) {
    rewriter.replaceOp(zip, zip.getInputs().front());
    return success();
  }
  if (isInnerZip(zip))
    return failure();
  for (auto rewrite :
       {flattenZips, cancelUnzips, coarsenUnzips, zipConstants, fuseLanes})
    if (succeeded(rewrite(zip, rewriter)))
      return success();
  return failure();
}

void ZipOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                        MLIRContext *) {
  patterns.add(simplifyZip);
}

//===----------------------------------------------------------------------===//
// Unzips
//===----------------------------------------------------------------------===//

/// Cuts a zip and the unzip that reads it wherever both have a boundary. What
/// remains of a section with one input and one output is a wire.
static LogicalResult cancelZip(UnzipOp unzip, ZipOp zip,
                               PatternRewriter &rewriter) {
  SmallVector<Value> replacements;
  ValueRange inputs = zip.getInputs();
  ValueRange outputs = unzip.getOutputs();
  auto isEmpty = [](Value piece) {
    return getSignalType(piece).getSize() == 0;
  };
  if (llvm::any_of(inputs, isEmpty) || llvm::any_of(outputs, isEmpty))
    return failure();
  while (!outputs.empty()) {
    size_t numInputs = 0;
    size_t numOutputs = 0;
    int64_t surplus = 0;
    do {
      surplus += surplus > 0 ? -getSignalType(outputs[numOutputs++]).getSize()
                             : getSignalType(inputs[numInputs++]).getSize();
    } while (surplus != 0);
    if (numOutputs == unzip.getNumResults())
      return failure();

    ValueRange section = inputs.take_front(numInputs);
    Value whole = section.front();
    if (numInputs > 1)
      whole = ZipOp::create(rewriter, zip.getLoc(), getZippedType(section),
                            zip.getId(), section);
    if (numOutputs == 1)
      replacements.push_back(whole);
    else
      llvm::append_range(
          replacements,
          UnzipOp::create(rewriter, unzip.getLoc(),
                          TypeRange(outputs.take_front(numOutputs)),
                          unzip.getId(), whole)
              .getOutputs());
    inputs = inputs.drop_front(numInputs);
    outputs = outputs.drop_front(numOutputs);
  }
  rewriter.replaceOp(unzip, replacements);
  return success();
}

/// The unzip whose piece only `unzip` reads, if there is one.
static UnzipOp getOuterUnzip(UnzipOp unzip) {
  Value input = unzip.getInput();
  return input.hasOneUse() ? input.getDefiningOp<UnzipOp>() : nullptr;
}

/// a, bc = unzip x; b, c = unzip bc => a, b, c = unzip x
static void flattenUnzips(UnzipOp root, PatternRewriter &rewriter) {
  while (UnzipOp outer = getOuterUnzip(root))
    root = outer;
  SmallVector<Value> pieces;
  SmallVector<UnzipOp> flattened = {root};
  SmallVector<Value> pending(llvm::reverse(root.getOutputs()));
  while (!pending.empty()) {
    Value piece = pending.pop_back_val();
    if (piece.hasOneUse() && isa<UnzipOp>(*piece.user_begin())) {
      flattened.push_back(cast<UnzipOp>(*piece.user_begin()));
      llvm::append_range(pending, llvm::reverse(flattened.back().getOutputs()));
    } else {
      pieces.push_back(piece);
    }
  }

  rewriter.setInsertionPoint(root);
  auto flat = UnzipOp::create(rewriter, root.getLoc(), TypeRange(pieces),
                              root.getId(), root.getInput());
  rewriter.replaceAllUsesWith(pieces, flat.getOutputs());
  for (UnzipOp unzip : llvm::reverse(flattened))
    rewriter.eraseOp(unzip);
}

static LogicalResult simplifyUnzip(UnzipOp unzip, PatternRewriter &rewriter) {
  if (unzip.getNumResults() == 1) {
    rewriter.replaceOp(unzip, unzip.getInput());
    return success();
  }
  if (getOuterUnzip(unzip)) {
    flattenUnzips(unzip, rewriter);
    return success();
  }
  auto zip = unzip.getInput().getDefiningOp<ZipOp>();
  return zip ? cancelZip(unzip, zip, rewriter) : failure();
}

void UnzipOp::getCanonicalizationPatterns(RewritePatternSet &patterns,
                                          MLIRContext *) {
  patterns.add(simplifyUnzip);
}
