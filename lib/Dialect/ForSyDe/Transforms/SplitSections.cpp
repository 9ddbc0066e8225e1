//===- SplitSections.cpp - One process for each call ----------------------===//

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/ForSyDe/IR/Limits.h"
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h"
#include "mlir/IR/Builders.h"

namespace forsyde {
#define GEN_PASS_DEF_SPLITSECTIONSPASS
#include "forsyde/Dialect/ForSyDe/Transforms/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;

namespace {

/// Splits one `mapSY` or `parallelmapSY`.
class Splitter {
public:
  explicit Splitter(Operation *map)
      : map(map), parallel(dyn_cast<ParallelMapOp>(map)), builder(map) {}

  void split();

private:
  /// Where a token of the map's region comes from, once that is split.
  struct Source {
    Value signal;
    Attribute access;
  };

  Extent getNumLanes() { return parallel ? parallel.getNumLanes() : Extent(1); }
  bool fitsInSignals(Operation &call);
  ResultRange createPart(Location loc, ValueRange tokens, Operation *call);

  Operation *map;
  ParallelMapOp parallel;
  OpBuilder builder;
  DenseMap<Value, Source> sources;
  unsigned numParts = 0;
};

} // namespace

bool Splitter::fitsInSignals(Operation &call) {
  return llvm::all_of(call.getResultTypes(), [&](Type token) {
    return getSignalOfToken(token).getTokenBytes().getUsual() <=
           kMaxTokenBytes / std::max<int64_t>(getNumLanes().getUsual(), 1);
  });
}

/// Creates a map that applies `call` to `tokens`, or with none passes them on.
ResultRange Splitter::createPart(Location loc, ValueRange tokens,
                                 Operation *call) {
  SmallVector<Value> inputs;
  SmallVector<Attribute> accesses;
  for (Value token : tokens) {
    inputs.push_back(sources.at(token).signal);
    accesses.push_back(sources.at(token).access);
  }
  SmallVector<Type> types;
  for (Value token : call ? ValueRange(call->getResults()) : tokens) {
    SignalType piece = getSignalOfToken(token.getType());
    types.push_back(SignalType::get(piece.getSize() * getNumLanes(),
                                    piece.getElementType()));
  }

  std::string id = (getProcessId(map) + "." + Twine(numParts++)).str();
  Operation *part = nullptr;
  if (parallel)
    part = ParallelMapOp::create(builder, loc, types, id, parallel.getLanes(),
                                 inputs, builder.getArrayAttr(accesses),
                                 /*split=*/true);
  else
    part = MapOp::create(builder, loc, types, id, inputs, /*split=*/true);
  part->setDiscardableAttrs(map->getDiscardableAttrDictionary());

  OpBuilder::InsertionGuard guard(builder);
  Block *body = builder.createBlock(&part->getRegion(0), {}, tokens.getTypes(),
                                    SmallVector<Location>(tokens.size(), loc));
  ValueRange results = body->getArguments();
  if (call) {
    Operation *copy = builder.clone(*call);
    copy->setOperands(results);
    results = copy->getResults();
  }
  YieldOp::create(builder, loc, results);
  return part->getResults();
}

void Splitter::split() {
  Block &body = map->getRegion(0).front();
  auto calls = body.without_terminator();
  if (!llvm::hasNItemsOrMore(calls, 2) ||
      !llvm::all_of(calls,
                    [&](Operation &call) { return fitsInSignals(call); })) {
    map->setAttr("split", builder.getUnitAttr());
    return;
  }

  Attribute lane = builder.getAttr<LaneAccessAttr>();
  for (auto [index, token] : llvm::enumerate(body.getArguments()))
    sources[token] = {map->getOperand(index),
                      parallel ? parallel.getAccesses()[index] : lane};
  for (Operation &call : calls) {
    ResultRange signals = createPart(call.getLoc(), call.getOperands(), &call);
    for (auto [token, signal] : llvm::zip_equal(call.getResults(), signals))
      sources[token] = {signal, lane};
  }

  // An input that is passed on may still need its access applied.
  map->replaceAllUsesWith(
      llvm::map_to_vector(body.back().getOperands(), [&](Value token) -> Value {
        if (sources.at(token).access == lane)
          return sources.at(token).signal;
        return createPart(map->getLoc(), token, /*call=*/nullptr).front();
      }));
  map->erase();
}

namespace {

struct SplitSections : forsyde::impl::SplitSectionsPassBase<SplitSections> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (isa<MapOp, ParallelMapOp>(op) && getPurity(op) != Purity::Effects)
        Splitter(op).split();
    });
  }
};

} // namespace
