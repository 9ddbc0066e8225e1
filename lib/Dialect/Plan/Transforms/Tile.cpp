//===- Tile.cpp - Kernels that work tile by tile --------------------------===//
//
// Tiling cuts a kernel's items into boxes. The old root runs unchanged inside
// the new one, on one box. The kernels that produce what it reads can then move
// in too, each on the box with a halo around it. Their results stay in the fast
// memory, unless others read them too. Halos are computed twice, from equal
// inputs.
//
//   forall i: m[i] = g(x[i])          forall tiles of 100, starting at o:
//   forall i: y[i] = f(m[i - 1],        forall i in [o - 1, o + 101):
//                      m[i + 1])          s[i - o + 1] = g(x[i])
//                                       forall i in [o, o + 100):
//                                         y[i] = f(s[i - o], s[i - o + 2])
//
// Applied to the unrolled iterations of a loop, this is temporal blocking. A
// kernel is also tiled alone, so that `plan-promote` can stage what it reads.
//
//===----------------------------------------------------------------------===//

#include "IndexBuilder.h"
#include "TileChain.h"
#include "TileRoot.h"
#include "forsyde/Dialect/Plan/IR/Symbols.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Runtime/Machine.h"
#include "mlir/IR/IRMapping.h"
#include <numeric>

namespace forsyde::plan {
#define GEN_PASS_DEF_TILEKERNELS
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

//===----------------------------------------------------------------------===//
// The transformation
//===----------------------------------------------------------------------===//

namespace {
/// Moves the loops of a chain into one root, in the kernel of its consumer.
class Tiler : IndexBuilder {
public:
  Tiler(TileChain &chain, const Tile &tile)
      : IndexBuilder(chain.getConsumer().getLoc(),
                     chain.getConsumer().getRoot()),
        chain(chain), tile(tile), kernel(chain.getConsumer()),
        shape(chain.members.front().forall.getShape()) {}
  void run();

private:
  void mergeKernels();
  void confine(TileChain::Member &member);
  void store(Attribute liveOut);
  void redirect(ViewOp view, const TileChain::Member &producer, Value memory);

  TileChain &chain;
  const Tile &tile;
  KernelOp kernel;
  Shape shape;
  /// The tile's bounds on each of its axes.
  Indices begin, end;
  /// For each buffer that stays in the tile, what stands for it meanwhile.
  llvm::MapVector<Attribute, Value> inner;
};
} // namespace

/// Gives the kernel the buffers, locations and iterations of its producers.
void Tiler::mergeKernels() {
  Block &body = *kernel.getBody();
  DenseMap<Attribute, Value> arguments;
  for (auto [name, argument] :
       llvm::zip_equal(kernel.getBuffers(), kernel.getBufferArguments()))
    arguments[name] = argument;
  SmallVector<Attribute> reads(kernel.getReads().getValue());
  SmallVector<Location> locations = {kernel.getLoc()};
  for (TileChain::Member &member : llvm::drop_begin(chain.members)) {
    KernelOp producer = member.kernel;
    producer.getTicks().replaceAllUsesWith(kernel.getTicks());
    for (auto [name, old] : llvm::zip_equal(producer.getBuffers(),
                                            producer.getBufferArguments())) {
      Value &argument = arguments[name];
      if (!argument) {
        argument =
            body.insertArgument(1 + reads.size(), old.getType(), old.getLoc());
        reads.push_back(name);
      }
      old.replaceAllUsesWith(argument);
      if (llvm::is_contained(producer.getWrites(), name))
        inner[name] = argument;
    }
    locations.insert(locations.begin(), producer.getLoc());
    kernel.setIterations(kernel.getIterations() + producer.getIterations());
  }
  kernel.setReadsAttr(getArrayAttr(reads));
  kernel->setLoc(getFusedLoc(locations));
}

/// Makes a loop run on the tile and its halo.
void Tiler::confine(TileChain::Member &member) {
  ForallOp forall = member.forall;
  forall->moveBefore(getBlock(), getBlock()->end());
  forall.removePatchAttr();
  Halo halo = member.halo;
  // Beyond an edge that wraps, the tile holds the items from the other end. So
  // such an axis grows by the halo, and its coordinate wraps before it is used.
  Shape extents = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t low = halo[axis].low, high = halo[axis].high;
    if (!chain.wraps[axis] || low == high)
      continue;
    forall.dropMain();
    extents[axis] += high - low;
    forall.setShape(extents);
    halo[axis] = {0, high - low};
    Value old = forall.getGeneral().getArgument(axis);
    fill(forall.getMainBlock(), [&] {
      Value wrapped =
          getValue(applyBorder(Border::Wrap, Index(old) + low, shape[axis]));
      old.replaceAllUsesExcept(wrapped, wrapped.getDefiningOp());
    });
  }

  Indices bounds = begin;
  bounds.append(end);
  for (auto [axis, more] : llvm::enumerate(tile.flatten(halo, shape))) {
    bounds[axis] = bounds[axis] + more.low;
    bounds[tile.size() + axis] = bounds[tile.size() + axis] + more.high;
  }
  Tile box = tile.grow(halo, shape);
  forall.setBox(ArrayRef<int64_t>(box));
  setIndices(forall, bounds);

  // Groups survive if they fill the box, and start where they used to.
  size_t row = box.size() - 1;
  if (std::optional<ArrayRef<int64_t>> group = forall.getGroup())
    if (group->size() != box.size() ||
        llvm::any_of(llvm::seq(box.size()),
                     [&](size_t axis) { return box[axis] % (*group)[axis]; }) ||
        (box.size() < shape.size() && bounds[row].getDivisor() % group->back()))
      forall.dropMain();
  forall.setSlack(0);
  forall.walk(forgetAlignment);
}

/// Adds a loop that copies the tile, without its halo, to a producer's buffer.
void Tiler::store(Attribute liveOut) {
  Value source = inner[liveOut];
  Value target = kernel.getBody()->addArgument(source.getType(), getLoc());
  SmallVector<Attribute> writes(kernel.getWrites().getValue());
  writes.push_back(liveOut);
  kernel.setWritesAttr(getArrayAttr(writes));

  auto loop = ForallOp::create(*this, shape);
  loop.setBox(ArrayRef<int64_t>(tile));
  setIndices(loop, llvm::to_vector<4>(llvm::concat<Index>(begin, end)));
  fill(loop.getMainBlock(), [&] {
    Indices item = getCoordinates(*getBlock());
    item.emplace_back(0);
    Shape token(ArrayRef(shape).drop_front());
    token.push_back(getRefType(source).getSize() / loop.getStride(0));
    ViewOp from = view(source, item, token, token.back());
    ViewOp to = view(target, item, token, token.back());
    to.setFilled(true);
    copy(from, to);
  });
}

/// Points a view of a producer's buffer at the producer's box in `memory`.
void Tiler::redirect(ViewOp view, const TileChain::Member &producer,
                     Value memory) {
  size_t row = tile.size() - 1, rank = shape.size();
  int64_t piece = getRefType(view.getSource()).getSize() /
                  llvm::product_of(ArrayRef(shape).drop_front());
  Indices old = llvm::map_to_vector<4>(getIndices(view), unwrap);
  Indices indices(ArrayRef(old).take_front(row));
  indices.push_back(linearize(ArrayRef(old).slice(row, rank - row), shape));
  for (auto [index, first, more] :
       llvm::zip_equal(indices, begin, tile.flatten(producer.halo, shape)))
    index = index - first - more.low;
  indices.back() = indices.back() * piece +
                   linearize(ArrayRef(old).drop_front(rank), view.getShape());
  Tile box = tile.grow(producer.halo, shape);
  box.back() *= piece;
  view.getSourceMutable().assign(memory);
  view.setShape(toShape(ArrayRef<int64_t>(box).drop_front()));
  setIndices(view, indices);
}

void Tiler::run() {
  TileChain::Arrays arrays = chain.assignArrays();
  std::tie(begin, end) = createTileRoot(*this, shape, tile);
  Operation *root = getBlock()->getParentOp();
  mergeKernels();
  for (TileChain::Member &member : llvm::reverse(chain.members)) {
    confine(member);
    for (Attribute liveOut : member.liveOuts)
      store(liveOut);
  }

  SmallVector<int64_t> sizes(arrays.pieces.size());
  for (auto [name, number] : arrays.numbers)
    sizes[number] = std::max(
        sizes[number],
        llvm::product_of(tile.grow(chain.getProducer(name).halo, shape)));
  setInsertionPoint(root);
  SmallVector<Value> memories;
  for (auto [piece, size] : llvm::zip_equal(arrays.pieces, sizes))
    memories.push_back(SharedOp::create(
        *this, RefType::get(size * piece.getSize(), piece.getElementType())));

  SmallVector<Attribute> reads(kernel.getReads().getValue());
  for (auto [name, buffer] : inner) {
    for (Operation *view : llvm::make_early_inc_range(buffer.getUsers()))
      redirect(cast<ViewOp>(view), chain.getProducer(name),
               memories[arrays.numbers[name]]);
    kernel.getBody()->eraseArgument(cast<BlockArgument>(buffer).getArgNumber());
    llvm::erase(reads, name);
  }
  kernel.setReadsAttr(getArrayAttr(reads));
  eraseDeadOps(*kernel.getBody());
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// A square of the two axes along which a transposition reads and writes, or as
/// many items in another shape where one of those is short.
static std::optional<Tile> chooseSquare(ForallOp forall, unsigned other,
                                        int64_t bytes) {
  constexpr int64_t kSide = 64;
  SmallVector<int64_t> shape = getUsual(forall.getShape());
  int64_t items = kSide * kSide;
  while (2 * items * bytes > forsydeGpu.sharedBytes)
    items /= 2;
  if (items < 4 * kSide || forall.getStride(0).getUsual() < items)
    return std::nullopt;
  Tile tile;
  tile.assign(shape.size(), 1);
  auto fill = [&](size_t axis, int64_t beside) {
    tile[axis] = std::min<int64_t>(shape[axis],
                                   llvm::bit_floor<uint64_t>(items / beside));
  };
  fill(shape.size() - 1, std::min(shape[other], items / kSide));
  fill(other, tile.back());
  return tile;
}

namespace {
struct TileKernels : plan::impl::TileKernelsBase<TileKernels> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(checkWorkgroup(module, workgroup)))
      return signalPassFailure();
    SymbolTable symbols(module);
    CostModel costs(module);
    for (ProgramOp program : module.getOps<ProgramOp>()) {
      TileChain::Users users = TileChain::countUsers(program, symbols);
      program->walk([&](Block *steps) {
        // The producers that move into a kernel come before it.
        for (Operation *step = steps->empty() ? nullptr : &steps->back(); step;
             step = step->getPrevNode())
          if (auto launch = dyn_cast<LaunchOp>(step))
            tile(TileChain(launch, symbols, users), symbols, costs);
      });
    }
    eraseUnusedBuffers(module);
  }

  void tile(TileChain chain, SymbolTable &symbols, const CostModel &costs);
  std::optional<Tile> chooseForStaging(KernelOp kernel, const CostModel &costs,
                                       int64_t &threads);
};
} // namespace

/// The tile of a kernel alone, which serves to move its data well.
std::optional<Tile> TileKernels::chooseForStaging(KernelOp kernel,
                                                  const CostModel &costs,
                                                  int64_t &threads) {
  auto forall = cast<ForallOp>(kernel.getRoot());
  bool isOrdered = kernel.getSchedule() == Schedule::Lanes;
  int64_t bytes = 0, items = 1, transposed = 0;
  unsigned other = 0;
  for (const Staging &staging :
       findStagings(forall, double(costs.getWork(kernel)))) {
    int64_t piece = staging.footprint.getBytes(staging.layout.piece);
    if (staging.layout.isTransposed()) {
      other = staging.layout.axes.back();
      transposed += piece;
    } else if (bytes + staging.getPitch(1) <=
               forsydeGpu.sharedBytes /
                   Tuning(kernel).getWorkgroup(forsydeGpu.warpSize)) {
      bytes += staging.getPitch(1);
      // A thread takes enough items to fill whole words.
      items = std::max(items, 4 / std::gcd<int64_t>(piece, 4));
    }
  }
  if (transposed != 0 && other + 1 < forall.getShape().size() && !isOrdered)
    return chooseSquare(forall, other, transposed);
  if (bytes == 0 || !kernel.getDevice() ||
      (isOrdered && kernel.getNumLanes() == 1))
    return std::nullopt;

  while (threads % (2 * forsydeGpu.warpSize) == 0 &&
         threads * bytes > stagingBytes)
    threads /= 2;
  threads = Tuning(kernel).getWorkgroup(threads);
  if (isOrdered)
    return Tile{{1, threads}};
  while (items > 1 &&
         (threads * items * bytes > stagingBytes || costs.hasOpenLoop(kernel)))
    items /= 2;
  return Tile{{threads * items}};
}

void TileKernels::tile(TileChain chain, SymbolTable &symbols,
                       const CostModel &costs) {
  KernelOp kernel = chain.getConsumer();
  if (kernel.isTiled() || kernel.getSchedule() == Schedule::Serial)
    return;
  int64_t threads = workgroup;
  std::optional<Tile> tile;
  // The kernels of its segments need the producers' results too.
  if (!chain.members.front().launch.getSegments())
    tile = chain.grow(costs, {maxProducers, byteWork, maxTimeRatio});
  if (!tile)
    tile = chooseForStaging(kernel, costs, threads);
  if (!tile)
    return;

  Tiler(chain, *tile).run();
  if (kernel.getDevice())
    kernel.setWorkgroup(Tuning(kernel).getWorkgroup(threads));
  ++numTiled;
  for (TileChain::Member &member : llvm::drop_begin(chain.members)) {
    member.launch.erase();
    symbols.erase(member.kernel);
    ++numFused;
  }
}
