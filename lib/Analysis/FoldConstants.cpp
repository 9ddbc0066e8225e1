//===- FoldConstants.cpp - Maps of constants become constants -------------===//
//
// A model may derive a table from its coefficients or its sizes, as an FFT does
// its roots of unity. Left as stages, the table would be computed at each tick.
//
//   w = map root(coordinates [1024])          w = source @roots
//   y = map butterflies(x, w)           ->    y = map butterflies(x, w)
//
//===----------------------------------------------------------------------===//

#include "Evaluator.h"
#include "Translate.h"
#include "forsyde/Analysis/Passes.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include <cstring>

namespace forsyde {
#define GEN_PASS_DEF_FOLDCONSTANTSPASS
#include "forsyde/Analysis/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using plan::AccessAttr;

//===----------------------------------------------------------------------===//
// Evaluation
//===----------------------------------------------------------------------===//

static int64_t getTokenBytes(Value signal) {
  return getSignalType(signal).getTokenBytes();
}

static int64_t evaluate(AffineExpr expr, ArrayRef<int64_t> lane,
                        ArrayRef<int64_t> step) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return constant.getValue();
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return step[symbol.getPosition()];
  if (auto dimension = dyn_cast<AffineDimExpr>(expr))
    return dimension.getPosition() ? lane[dimension.getPosition() - 1] : 0;
  auto binary = cast<AffineBinaryOpExpr>(expr);
  int64_t lhs = evaluate(binary.getLHS(), lane, step);
  int64_t rhs = evaluate(binary.getRHS(), lane, step);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return lhs + rhs;
  case AffineExprKind::Mul:
    return lhs * rhs;
  case AffineExprKind::Mod:
    return llvm::mod(lhs, rhs);
  case AffineExprKind::FloorDiv:
    return llvm::divideFloorSigned(lhs, rhs);
  default:
    return llvm::divideCeilSigned(lhs, rhs);
  }
}

/// Moves on to the next coordinates in an array of `shape`.
static void advance(MutableArrayRef<int64_t> place, ShapeRef shape) {
  for (size_t axis = shape.size(); axis-- != 0; place[axis] = 0)
    if (++place[axis] < shape[axis])
      return;
}

/// Copies what a lane reads of `token`. Returns false if some of it lies beyond
/// an edge, which few tables need.
static bool gather(AccessAttr access, ArrayRef<int64_t> lane,
                   ArrayRef<char> token, char *target) {
  size_t piece = token.size() / llvm::product_of(access.getShape());
  SmallVector<int64_t> step(access.getWindow().size());
  for (int64_t point : llvm::seq(access.getNumPoints())) {
    int64_t number = 0;
    for (auto [expr, extent] : llvm::zip_equal(
             access.getMap().getResults().drop_front(), access.getShape())) {
      int64_t coordinate = evaluate(expr, lane, step);
      if (coordinate < 0 || coordinate >= extent)
        return false;
      number = number * extent + coordinate;
    }
    std::memcpy(target + point * piece, &token[number * piece], piece);
    advance(step, toShape(access.getWindow()));
  }
  return true;
}

namespace {
/// The tokens of the stages that it has run.
class Tokens {
public:
  Tokens(const plan::Symbols &symbols, const analysis::Evaluator &evaluator)
      : symbols(symbols), evaluator(evaluator) {}

  /// Its inputs come first. Leaves the results unknown if it cannot.
  void run(Operation *stage);
  ArrayRef<char> lookup(Value signal) const { return tokens.lookup(signal); }

private:
  void allocate(Value value, SignalType type);
  void fill(Value signal, DenseElementsAttr value);
  bool runMap(plan::MapOp map);

  const plan::Symbols &symbols;
  const analysis::Evaluator &evaluator;
  llvm::BumpPtrAllocator memory;
  DenseMap<Value, MutableArrayRef<char>> tokens;
};
} // namespace

void Tokens::allocate(Value value, SignalType type) {
  size_t bytes = type.getTokenBytes();
  void *data =
      memory.Allocate(bytes, getElementAlignment(type.getElementType()));
  tokens[value] = {static_cast<char *>(std::memset(data, 0, bytes)), bytes};
}

void Tokens::fill(Value signal, DenseElementsAttr value) {
  SmallVector<char> image = getTokenImage(value);
  for (size_t at = 0; at < tokens[signal].size(); at += image.size())
    llvm::copy(image, &tokens[signal][at]);
}

bool Tokens::runMap(plan::MapOp map) {
  Block &body = map.getRegion().front();
  auto add = [&](Value value) {
    allocate(value, getSignalOfToken(value.getType()));
  };
  llvm::for_each(body.getArguments(), add);
  SmallVector<std::pair<analysis::Evaluator::Entry, SmallVector<char *>>> calls;
  for (CallOp call : body.getOps<CallOp>()) {
    llvm::for_each(call.getResults(), add);
    calls.emplace_back().first = evaluator.lookup(call.getCallee());
    if (!calls.back().first)
      return false;
    for (Value one : llvm::concat<Value>(call.getOperands(), call.getResults()))
      calls.back().second.push_back(tokens[one].data());
  }

  SmallVector<int64_t> lane(map.getShape().size());
  for (int64_t number : llvm::seq<int64_t>(map.getNumLanes())) {
    for (auto [position, input] : llvm::enumerate(map.getInputs()))
      if (!gather(map.getAccess(position), lane, lookup(input),
                  tokens[body.getArgument(position)].data()))
        return false;
    for (auto &[entry, addresses] : calls)
      entry(addresses.data());
    for (auto [piece, result] :
         llvm::zip_equal(body.back().getOperands(), map.getResults()))
      llvm::copy(lookup(piece), &tokens[result][number * lookup(piece).size()]);
    advance(lane, map.getShape());
  }
  return true;
}

void Tokens::run(Operation *stage) {
  if (llvm::any_of(stage->getOperands(),
                   [&](Value input) { return lookup(input).empty(); }))
    return;
  for (Value result : stage->getResults())
    allocate(result, getSignalType(result));
  if (auto source = dyn_cast<plan::SourceOp>(stage)) {
    fill(source, symbols.getBuffer(source.getBufferAttr()).getInitialAttr());
  } else if (auto splat = dyn_cast<plan::SplatOp>(stage)) {
    fill(splat, splat.getValue());
  } else if (auto index = dyn_cast<plan::CoordinatesOp>(stage)) {
    SmallVector<int64_t> lane(index.getShape().size());
    for (int64_t number : llvm::seq<int64_t>(index.getNumLanes())) {
      for (auto [coordinate, result] : llvm::zip(lane, index.getResults()))
        reinterpret_cast<int32_t *>(tokens[result].data())[number] =
            int32_t(coordinate);
      advance(lane, index.getShape());
    }
  } else if (!runMap(cast<plan::MapOp>(stage))) {
    for (Value result : stage->getResults())
      tokens.erase(result);
  }
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

namespace {
struct FoldConstants : forsyde::impl::FoldConstantsPassBase<FoldConstants> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<plan::PlanDialect>();
    analysis::getTranslationDialects(registry);
  }

  void runOnOperation() override {
    plan::Symbols symbols(getOperation());
    for (auto program : getOperation().getOps<plan::ProgramOp>())
      fold(program, symbols);
  }

  std::optional<double> getWork(Operation *stage,
                                const plan::Symbols &symbols) const;
  void fold(plan::ProgramOp program, plan::Symbols &symbols);
};
} // namespace

/// Whether the lanes of a map together read more than all of this input.
static bool isShared(OpOperand &input) {
  auto map = dyn_cast<plan::MapOp>(input.getOwner());
  if (!map)
    return false;
  AccessAttr access = map.getAccess(input.getOperandNumber());
  return map.getNumLanes().getUsual() * access.getNumPoints() >
         llvm::product_of(access.getShape()).getUsual();
}

/// The work of a stage whose inputs are constant, if it can be done here.
std::optional<double>
FoldConstants::getWork(Operation *stage, const plan::Symbols &symbols) const {
  if (!isa<plan::SourceOp, plan::SplatOp, plan::CoordinatesOp, plan::MapOp>(
          stage) ||
      plan::isDynamic(stage) ||
      llvm::any_of(stage->getResults(), [&](Value result) {
        return getTokenBytes(result) == 0 || getTokenBytes(result) > maxBytes;
      }))
    return std::nullopt;
  if (auto source = dyn_cast<plan::SourceOp>(stage);
      source && symbols.getBuffer(source.getBufferAttr()).getKind() !=
                    plan::BufferKind::Constant)
    return std::nullopt;
  auto map = dyn_cast<plan::MapOp>(stage);
  if (!map)
    return 0;
  double work = 0, bytes = 0;
  for (CallOp call : map.getOps<CallOp>()) {
    auto summary =
        symbols.lookup(call.getCallee())
            ->getAttrOfType<plan::SummaryAttr>(plan::SummaryAttr::kName);
    if (!summary || !summary.getTotal())
      return std::nullopt;
    work += double(std::max<int64_t>(summary.getWork(), 1));
  }
  for (Type token : map.getRegion().getArgumentTypes())
    bytes += double(getSignalOfToken(token).getTokenBytes());
  // Copying a line of the cache takes about as long as an operation.
  auto lanes = double(map.getNumLanes());
  if (getPurity(map) != Purity::Portable ||
      lanes * (work + bytes / 64) > double(maxWork))
    return std::nullopt;
  return lanes * work;
}

void FoldConstants::fold(plan::ProgramOp program, plan::Symbols &symbols) {
  // With the work of the longest chain that leads to each.
  llvm::MapVector<Operation *, double> constant;
  for (Operation &stage : program.getOps()) {
    std::optional<double> work = getWork(&stage, symbols);
    double before = 0;
    for (Value input : stage.getOperands()) {
      if (!constant.contains(input.getDefiningOp()))
        work.reset();
      before = std::max(before, constant.lookup(input.getDefiningOp()));
    }
    if (work)
      constant[&stage] = before + *work;
  }

  // A token that only fills an output or a buffer has to be copied anyway.
  DenseSet<Operation *> kept, needed;
  auto runsEachTick = [&](Operation *reader) {
    return isa<plan::MapOp>(reader) &&
           (!constant.contains(reader) || kept.contains(reader));
  };
  SmallVector<Value> tables;
  llvm::SetVector<Operation *> functions;
  for (auto [stage, work] : llvm::reverse(constant)) {
    for (Value result : stage->getResults()) {
      if (work == 0 || llvm::none_of(result.getUsers(), runsEachTick))
        continue;
      int64_t bytes = getTokenBytes(result);
      // A reader does better to rearrange a table itself, so that neighbouring
      // lanes read neighbouring elements, unless its lanes share the result.
      bool pays = (!stage->getRegion(0).getOps<CallOp>().empty() ||
                   llvm::any_of(result.getUses(), isShared)) &&
                  (bytes <= smallBytes || work >= double(byteWork * bytes));
      (pays ? needed : kept).insert(stage);
      if (pays)
        tables.push_back(result);
    }
    if (!needed.contains(stage))
      continue;
    for (Value input : stage->getOperands())
      needed.insert(input.getDefiningOp());
    stage->walk([&](CallOp call) {
      functions.insert(symbols.lookup(call.getCallee()));
    });
  }
  if (tables.empty())
    return;

  analysis::Evaluator evaluator(functions.getArrayRef(), symbols);
  Tokens tokens(symbols, evaluator);
  for (Operation *stage : llvm::make_first_range(constant))
    if (needed.contains(stage))
      tokens.run(stage);
  for (Value table : tables) {
    if (tokens.lookup(table).empty())
      continue;
    auto map = table.getDefiningOp<plan::MapOp>();
    SignalType type = getSignalType(table);
    DenseElementsAttr value = getTokenAttr(type, tokens.lookup(table));
    OpBuilder b(map);
    Value folded =
        value.isSplat()
            ? Value(plan::SplatOp::create(b, map.getLoc(), type, map.getId(),
                                          value))
            : plan::SourceOp::create(b, map.getLoc(), type,
                                     symbols
                                         .addBuffer(map.getLoc(), map.getId(),
                                                    plan::BufferKind::Constant,
                                                    type, value)
                                         .getSymName());
    table.replaceAllUsesWith(folded);
    ++numFolded;
  }
  for (Operation *stage : llvm::make_first_range(llvm::reverse(constant)))
    if (stage->use_empty())
      stage->erase();
}
