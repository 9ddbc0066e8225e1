//===- AbsorbTranspositions.cpp - A piece goes straight to its places -----===//
//
// A function leaves its results together. If the next kernel only takes them
// apart, each item can run the items of that kernel which read its own piece.
// Neighbouring items then write neighbouring elements, and nothing is stored:
//
//   forall i:                        forall i:
//     s[i][0..3) = f(x[i])             r[0..3) = f(x[i])
//   forall k, i:                       y[0][i] = g(r[0])
//     y[k][i] = g(s[i][k])             y[1][i] = g(r[1])
//                                      y[2][i] = g(r[2])
//
//===----------------------------------------------------------------------===//

#include "IndexBuilder.h"
#include "Slabs/Slab.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "mlir/IR/IRMapping.h"

namespace forsyde::plan {
#define GEN_PASS_DEF_ABSORBTRANSPOSITIONS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

static Block &getItemBlock(KernelOp kernel) {
  return cast<ForallOp>(kernel.getRoot()).getGeneral().front();
}

/// The only use of a kernel's buffer, if that is a view which every item takes.
static ViewOp getOnlyView(KernelOp kernel, Attribute buffer) {
  for (auto [name, argument] :
       llvm::zip_equal(kernel.getBuffers(), kernel.getBufferArguments()))
    if (name == buffer && argument.hasOneUse() &&
        argument.user_begin()->getBlock() == &getItemBlock(kernel))
      return dyn_cast<ViewOp>(*argument.user_begin());
  return {};
}

/// Makes the values of `index` those of another item, and divides again.
static Index moveTo(IndexBuilder &b, const Index &index, Block &block,
                    ArrayRef<Index> item) {
  return index.substitute([&](Value value) -> Index {
    if (auto argument = dyn_cast<BlockArgument>(value))
      return argument.getOwner() == &block ? item[argument.getArgNumber()]
                                           : value;
    auto old = value.getDefiningOp<DivideOp>();
    if (!old)
      return value;
    Indices operands = getIndices(old);
    auto [quotient, remainder] = b.divide(moveTo(b, operands[0], block, item),
                                          operands[1].getConstant());
    return value == old.getQuotient() ? quotient : remainder;
  });
}

/// The same index with quotients alone, so that equal ones are equal sums.
static Index dropRemainders(const Index &index) {
  return index.substitute([](Value value) -> Index {
    auto op = value.getDefiningOp<DivideOp>();
    if (!op || value == op.getQuotient())
      return value;
    Indices operands = getIndices(op);
    return dropRemainders(operands[0]) -
           Index(op.getQuotient()) * operands[1].getConstant();
  });
}

namespace {
/// The producer's lanes are [outer, inner], and each has a piece of `count`
/// elements. The reader's are [outer, count, inner], and each reads one.
struct Transposition {
  /// The coordinates of the reader's item for an element of a piece.
  Indices getReader(IndexBuilder &b, const Index &tick, const Index &outer,
                    const Index &element, const Index &lane) const {
    Indices item = b.delinearize((outer * count + element) * inner + lane,
                                 KernelOp(reader).getShape());
    item.insert(item.begin(), tick);
    return item;
  }
  bool isWhatIsRead();
  void absorb(SymbolTable &symbols);

  KernelOp producer, reader;
  FlatSymbolRefAttr buffer;
  ViewOp written, read;
  int64_t count, inner;
};

struct AbsorbTranspositions
    : plan::impl::AbsorbTranspositionsBase<AbsorbTranspositions> {
  using Base::Base;

  void runOnOperation() override;
  std::optional<Transposition> match(KernelOp producer, KernelOp reader,
                                     const SymbolTable &symbols,
                                     const TileChain::Users &users,
                                     const CostModel &costs) const;
};
} // namespace

bool Transposition::isWhatIsRead() {
  IndexBuilder b(reader.getLoc(), reader.getContext());
  int64_t lanes = producer.getNumLanes();
  OwningOpRef<ForallOp> probe =
      ForallOp::create(b, Shape{kTicks, lanes / inner, count, inner});
  b.setInsertionPointToEnd(&probe->getMainBlock());
  Indices at = getCoordinates(probe->getMainBlock());
  if (inner == lanes)
    at[1] = 0;
  Index offset = moveTo(b, getOffset(read), getItemBlock(reader),
                        getReader(b, at[0], at[1], at[2], at[3]));
  return dropRemainders(offset) ==
         (at[0] * lanes + at[1] * inner + at[3]) * count + at[2];
}

/// Leaves a kernel of both in the reader's place.
void Transposition::absorb(SymbolTable &symbols) {
  IndexBuilder b(reader.getLoc(), reader);
  KernelOp kernel = b.cloneWithoutRegions(reader);
  kernel->setLoc(b.getFusedLoc({producer.getLoc(), reader.getLoc()}));
  if (isPlacedOn(producer, "gpu"))
    kernel->setAttr(kPlacementAttrName, b.getStringAttr("gpu"));
  Block *body =
      b.createBlock(&kernel.getRegion(), {}, b.getIndexType(), b.getLoc());
  IRMapping mapping;
  llvm::MapVector<Attribute, Value> arguments;
  size_t numReads = 0;
  for (bool isWritten : {false, true}) {
    numReads = arguments.size();
    for (KernelOp old : {producer, reader}) {
      mapping.map(old.getTicks(), kernel.getTicks());
      for (auto [name, argument] :
           llvm::zip_equal(old.getBuffers(), old.getBufferArguments())) {
        if (name == buffer ||
            llvm::is_contained(old.getWrites(), name) != isWritten)
          continue;
        if (!arguments.contains(name))
          arguments[name] = body->addArgument(argument.getType(), b.getLoc());
        mapping.map(argument, arguments[name]);
      }
    }
  }
  auto names = llvm::to_vector(llvm::make_first_range(arguments));
  kernel.setReadsAttr(b.getArrayAttr(ArrayRef(names).take_front(numReads)));
  kernel.setWritesAttr(b.getArrayAttr(ArrayRef(names).drop_front(numReads)));

  Block &block = cast<ForallOp>(b.clone(*producer.getRoot(), mapping))
                     .getGeneral()
                     .front();
  Operation *stored = mapping.lookup(written.getOperation());
  b.setInsertionPoint(stored);
  Value piece = LocalOp::create(b, written.getType());
  stored->getResult(0).replaceAllUsesWith(piece);
  stored->erase();

  b.setInsertionPointToEnd(&block);
  Indices own = getCoordinates(block);
  auto [outer, lane] = b.divide(
      linearize(ArrayRef(own).drop_front(), producer.getShape()), inner);
  Block &old = getItemBlock(reader);
  for (int64_t element : llvm::seq(count)) {
    IRMapping values = mapping;
    Indices item = getReader(b, own.front(), outer, element, lane);
    for (auto [argument, coordinate] :
         llvm::zip_equal(old.getArguments(), item))
      values.map(argument, b.getValue(coordinate));
    values.map(read.getResult(), b.at(piece, element));
    for (Operation &op : old)
      if (isa<DivideOp>(op))
        for (Value result : op.getResults())
          values.map(result, b.getValue(moveTo(b, result, old, item)));
      else if (&op != read)
        b.clone(op, values)->walk([](Indexed copy) {
          if (copy.getMapAttr())
            setIndices(copy, getIndices(copy));
        });
  }
  eraseDeadOps(*body);
  symbols.erase(producer);
  symbols.erase(reader);
  symbols.insert(kernel);
}

/// The buffers that one of the kernels writes, and that the other has too.
static SmallVector<FlatSymbolRefAttr> getJoins(KernelOp lhs, KernelOp rhs) {
  return llvm::filter_to_vector(rhs.getBuffers(), [&](FlatSymbolRefAttr name) {
    return llvm::is_contained(lhs.getWrites(), name) ||
           (llvm::is_contained(rhs.getWrites(), name) &&
            llvm::is_contained(lhs.getBuffers(), name));
  });
}

/// Whether the reader's kernel holds only ops that `moveTo` can follow, or that
/// a copy can run unchanged.
static bool isPlain(KernelOp kernel) {
  auto root = cast<ForallOp>(kernel.getRoot());
  auto isOwn = [](Value value) {
    return isa<BlockArgument>(value) || value.getDefiningOp<DivideOp>();
  };
  return !kernel.isTiled() && !root.getPatch() &&
         llvm::all_of(getItemBlock(kernel).getOps<DivideOp>(),
                      [&](DivideOp op) {
                        return llvm::all_of(op.getMapOperands(), isOwn);
                      });
}

std::optional<Transposition> AbsorbTranspositions::match(
    KernelOp producer, KernelOp reader, const SymbolTable &symbols,
    const TileChain::Users &users, const CostModel &costs) const {
  if (producer.isDynamic() || reader.isDynamic())
    return std::nullopt;
  int64_t lanes = producer.getNumLanes();
  int64_t count = lanes ? int64_t(reader.getNumLanes() / lanes) : 0;
  if (count < 2 || count > maxElements ||
      count * lanes != reader.getNumLanes() || !Slab::admits(producer, costs) ||
      !Slab::admits(reader, costs) || !Slab::runsAlike(producer, reader) ||
      producer.isTiled() || cast<ForallOp>(producer.getRoot()).getPatch() ||
      !isPlain(reader) || costs.getWork(reader) > maxWork)
    return std::nullopt;

  // Their items will run in another order, so only one buffer may join them.
  SmallVector<FlatSymbolRefAttr> joins = getJoins(producer, reader);
  if (joins.size() != 1 || users.lookup(joins[0]) != 2 ||
      llvm::is_contained(reader.getWrites(), joins[0]) ||
      symbols.lookup<BufferOp>(joins[0].getAttr()).getKind() !=
          BufferKind::Scratch)
    return std::nullopt;
  ViewOp written = getOnlyView(producer, joins[0]);
  ViewOp read = getOnlyView(reader, joins[0]);
  if (!written || !read || !written.getFilled() ||
      read.getType().getSize() != 1 || written.getType().getSize() != count ||
      written.getType().getBytes() > kMaxPieceBytes ||
      getOffset(written) != linearize(getCoordinates(getItemBlock(producer)),
                                      producer.getShape()) *
                                count)
    return std::nullopt;

  Transposition found{producer, reader, joins[0], written, read, count, 0};
  for (int64_t low = 1; low <= lanes / low; ++low)
    for (int64_t inner : {low, lanes / low})
      if (found.inner = inner;
          lanes % low == 0 && inner >= minRun && found.isWhatIsRead())
        return found;
  return std::nullopt;
}

/// The last launch that `reader` has to follow, if it could run just before.
static LaunchOp findProducer(LaunchOp reader, const SymbolTable &symbols) {
  constexpr size_t kMaxDistance = 8;
  SmallVector<KernelOp> later = {symbols.lookup<KernelOp>(reader.getKernel())};
  for (LaunchOp launch = reader;
       later.size() <= kMaxDistance &&
       (launch = dyn_cast_if_present<LaunchOp>(launch->getPrevNode()));) {
    auto kernel = symbols.lookup<KernelOp>(launch.getKernel());
    auto isJoined = [&](KernelOp one) {
      return !getJoins(kernel, one).empty();
    };
    if (isJoined(later.front()))
      return llvm::none_of(llvm::drop_begin(later), isJoined) ? launch
                                                              : nullptr;
    later.push_back(kernel);
  }
  return {};
}

void AbsorbTranspositions::runOnOperation() {
  ModuleOp module = getOperation();
  SymbolTable symbols(module);
  CostModel costs(module);
  for (ProgramOp program : module.getOps<ProgramOp>()) {
    TileChain::Users users = TileChain::countUsers(program, symbols);
    program.walk([&](LaunchOp second) {
      LaunchOp first = findProducer(second, symbols);
      if (!first)
        return;
      if (std::optional<Transposition> found =
              match(symbols.lookup<KernelOp>(first.getKernel()),
                    symbols.lookup<KernelOp>(second.getKernel()), symbols,
                    users, costs)) {
        found->absorb(symbols);
        first.erase();
        ++numAbsorbed;
      }
    });
  }
  eraseUnusedBuffers(module);
}
