//===- TileChain.cpp - The producers that can share a tile ----------------===//

#include "TileChain.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Runtime/Machine.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// How far back producers are looked for.
constexpr int kMaxLaunches = 64;

Index plan::unwrap(const Index &index) {
  return index.substitute([](Value value) {
    auto border = value.getDefiningOp<BorderOp>();
    return border && border.getKind() == Border::Wrap
               ? unwrap(getIndices(border).front())
               : Index(value);
  });
}

/// The kernel's argument for a buffer, or null.
static Value getArgument(KernelOp kernel, Attribute buffer) {
  for (auto [name, argument] :
       llvm::zip_equal(kernel.getBuffers(), kernel.getBufferArguments()))
    if (name == buffer)
      return argument;
  return {};
}

TileChain::Users TileChain::countUsers(ProgramOp program,
                                       const SymbolTable &symbols) {
  Users users;
  for (KernelOp kernel : getKernels(program, symbols))
    for (Attribute buffer : kernel.getBuffers())
      ++users[buffer];
  program.getBody()->walk([&](Operation *step) {
    step->getAttrDictionary().walk(
        [&](FlatSymbolRefAttr name) { ++users[name]; });
  });
  return users;
}

TileChain::TileChain(LaunchOp consumer, const SymbolTable &symbols,
                     const Users &users)
    : symbols(symbols), users(users) {
  auto kernel = symbols.lookup<KernelOp>(consumer.getKernel());
  size_t rank = 1 + kernel.getShape().size();
  members.push_back(
      {consumer, kernel, dyn_cast<ForallOp>(kernel.getRoot()), Halo(rank)});
  wraps.resize(rank);
  clamps.resize(rank);
  overwritten.insert_range(kernel.getWrites());
}

const TileChain::Member &TileChain::getProducer(Attribute buffer) const {
  // Once the chain is tiled, the consumer's kernel writes the live-outs too.
  return *llvm::find_if(llvm::drop_begin(members), [&](const Member &member) {
    return llvm::is_contained(KernelOp(member.kernel).getWrites(), buffer);
  });
}

//===----------------------------------------------------------------------===//
// What is legal
//===----------------------------------------------------------------------===//

static bool mayMerge(KernelOp kernel) {
  return kernel.getSchedule() == Schedule::Parallel && !kernel.isTiled() &&
         !kernel.getSplit() && (!kernel.getDevice() || Tuning(kernel).empty());
}

/// Makes `halo` hold all that `reader` touches of the buffer, which has to be
/// its own item's neighbours.
bool TileChain::widenHalo(const Member &reader, Attribute buffer, Halo &halo) {
  Value argument = getArgument(reader.kernel, buffer);
  ForallOp forall = reader.forall;
  ShapeRef lanes = forall.getShape().drop_front();
  Extent piece =
      cast<RefType>(argument.getType()).getSize() / forall.getStride(0);
  if (!piece.isConstant())
    return false;
  return llvm::all_of(argument.getUsers(), [&](Operation *user) {
    auto view = dyn_cast<ViewOp>(user);
    if (!view || !view.getType().getSize().isConstant() ||
        view.getShape().take_front(lanes.size()) != lanes)
      return false;
    // A group's items touch what each of them would alone.
    if (forall.getMain().isAncestor(view->getParentRegion()))
      return true;
    Indices indices = getIndices(view);
    for (size_t axis = 0; axis < halo.size(); ++axis) {
      Index index = unwrap(indices[axis]);
      auto [center, distance] = getNeighborhood(index);
      if (center != forall.getGeneral().getArgument(axis))
        return false;
      wraps[axis] |= index != indices[axis];
      clamps[axis] |=
          llvm::any_of(index.getTerms(), [](const Index::Term &term) {
            return term.first.getDefiningOp<BorderOp>();
          });
      // A view may run on through the pieces of the next items.
      if (axis + 1 == halo.size())
        distance.high += (view.getType().getSize() - 1) / piece;
      distance.add(reader.halo[axis]);
      halo[axis] = halo[axis].join(distance);
    }
    return true;
  });
}

/// Whether each item writes all of its piece of the buffer, come what may.
static bool fillsPieces(const TileChain::Member &member, Attribute buffer) {
  Value argument = getArgument(member.kernel, buffer);
  ForallOp forall = member.forall;
  auto isCertain = [&](Operation *op) { return op->getParentOp() == forall; };
  return llvm::all_of(argument.getUsers(), [&](Operation *user) {
    auto view = cast<ViewOp>(user);
    return view.getFilled() && llvm::all_of(view->getUsers(), isCertain) &&
           view.getType().getSize() * forall.getStride(0) ==
               cast<RefType>(argument.getType()).getSize();
  });
}

bool TileChain::tryToAdd(LaunchOp launch) {
  auto kernel = symbols.lookup<KernelOp>(launch.getKernel());
  KernelOp consumer = getConsumer();
  size_t buffers = kernel.getBufferArguments().size();
  for (Member &member : members)
    buffers += member.kernel.getBufferArguments().size();
  if (!mayMerge(kernel) || kernel.getDevice() != consumer.getDevice() ||
      kernel.getGuard() != consumer.getGuard() ||
      kernel.getWhenStale() != consumer.getWhenStale() ||
      kernel.getOnlyIfAttr() != consumer.getOnlyIfAttr() ||
      kernel.getShape() != consumer.getShape() || kernel.getWrites().empty() ||
      int64_t(buffers) > forsydeGpu.buffers ||
      llvm::any_of(kernel.getReads(),
                   [&](Attribute name) { return overwritten.contains(name); }))
    return false;

  Member added{launch, kernel, cast<ForallOp>(kernel.getRoot()),
               Halo(wraps.size())};
  Halo halo = added.halo, own = added.halo;
  SmallVector<bool> oldWraps = wraps, oldClamps = clamps;
  auto fitsTile = [&](Attribute name) {
    BufferKind kind =
        symbols.lookup<BufferOp>(cast<FlatSymbolRefAttr>(name).getAttr())
            .getKind();
    unsigned found = 1;
    if ((kind != BufferKind::Scratch && kind != BufferKind::Output) ||
        bypassed.contains(name) || !widenHalo(added, name, own))
      return false;
    for (const Member &member : members)
      if (getArgument(member.kernel, name)) {
        ++found;
        if (overwritten.contains(name) || !widenHalo(member, name, halo))
          return false;
      }
    if (kind == BufferKind::Scratch && found == users.lookup(name))
      return found > 1;
    added.liveOuts.push_back(name);
    return found > 1 && fillsPieces(added, name);
  };
  auto isEmpty = [](Interval one) { return one.low == one.high; };
  // A halo of earlier ticks is allowed only outside cycles and loops, where the
  // inputs of those ticks are still in their buffers.
  if (llvm::all_of(kernel.getWrites(), fitsTile) &&
      llvm::all_of(own, isEmpty) &&
      (isEmpty(halo[0]) || isa<ProgramOp>(launch->getParentOp())) &&
      llvm::none_of(llvm::seq(halo.size()),
                    [&](size_t axis) { return wraps[axis] && clamps[axis]; })) {
    added.halo = halo;
    members.push_back(added);
    overwritten.insert_range(added.liveOuts);
    return true;
  }
  wraps = oldWraps;
  clamps = oldClamps;
  return false;
}

//===----------------------------------------------------------------------===//
// What is worth it
//===----------------------------------------------------------------------===//

TileChain::Arrays TileChain::assignArrays() const {
  Arrays arrays;
  // The last member that reads each array. Members run from the back.
  SmallVector<size_t> lastReaders;
  for (size_t position = members.size(); position-- > 1;) {
    KernelOp kernel = members[position].kernel;
    for (Attribute name : kernel.getWrites()) {
      SignalType type =
          symbols.lookup<BufferOp>(cast<FlatSymbolRefAttr>(name).getAttr())
              .getType();
      auto piece = RefType::get(type.getSize() / kernel.getNumLanes(),
                                type.getElementType());
      size_t number = 0;
      while (number < lastReaders.size() && (arrays.pieces[number] != piece ||
                                             lastReaders[number] <= position))
        ++number;
      if (number == lastReaders.size()) {
        arrays.pieces.push_back(piece);
        lastReaders.emplace_back();
      }
      lastReaders[number] =
          llvm::find_if(members,
                        [&](const Member &member) {
                          return llvm::is_contained(
                              KernelOp(member.kernel).getReads(), name);
                        }) -
          members.begin();
      arrays.numbers[name] = number;
    }
  }
  return arrays;
}

/// Weighs the trips through memory that the tile saves against its halos. The
/// result is the work saved for each item, less the share that `maxTimeRatio`
/// demands, so a positive one is worth it.
double TileChain::estimateSaving(const Tile &tile, const CostModel &costs,
                                 const Options &options) const {
  Arrays arrays = assignArrays();
  double apart = 0, together = 0;
  for (const Member &member : members) {
    KernelOp kernel = member.kernel;
    auto work = double(costs.getWork(kernel));
    double all = 0, remaining = 0;
    for (FlatSymbolRefAttr name : kernel.getBuffers()) {
      auto buffer = symbols.lookup<BufferOp>(name.getAttr());
      double bytes = double(buffer.getType().getTokenBytes().getUsual()) /
                     double(kernel.getNumLanes().getUsual());
      all += buffer.isPerTick() ? double(options.byteWork) * bytes : 0;
      // In a tile, a GPU's thread moves each piece by itself, and a narrow one
      // takes as long as a word. Outside, it moves several in one access.
      if (kernel.getDevice() && bytes >= 1)
        bytes = std::max(bytes, double(sizeof(int32_t)));
      // A live-out counts in full, so it joins only for its producers' sake.
      if (buffer.isPerTick() &&
          (!arrays.numbers.contains(name) ||
           llvm::is_contained(getProducer(name).liveOuts, name)))
        remaining += double(options.byteWork) * bytes;
    }
    apart += work + all;
    together += (work + kPassWork + remaining) *
                tile.grow(member.halo, ForallOp(member.forall).getShape())
                    .getNumItems() /
                tile.getNumItems();
  }
  return (apart * options.maxTimeRatio) - together;
}

std::optional<Tile> TileChain::grow(const CostModel &costs,
                                    const Options &options) {
  std::optional<Tile> best;
  double most = 0;
  size_t count = 1;
  SmallVector<bool> bestWraps = wraps;
  Halo widest(wraps.size());
  Operation *step = members.front().launch;
  for (int seen = 0; seen < kMaxLaunches && mayMerge(getConsumer()) &&
                     int64_t(members.size()) <= options.maxProducers;
       ++seen) {
    step = step->getPrevNode();
    if (!step)
      break;
    if (!isa<LaunchOp>(step) || !tryToAdd(cast<LaunchOp>(step))) {
      for (KernelOp kernel : getKernels(step, symbols)) {
        overwritten.insert_range(kernel.getWrites());
        bypassed.insert_range(kernel.getBuffers());
      }
      step->walk([&](SwapOp swap) {
        overwritten.insert(swap.getFirstAttr());
        overwritten.insert(swap.getSecondAttr());
      });
      continue;
    }
    for (auto [all, one] : llvm::zip_equal(widest, members.back().halo))
      all = all.join(one);
    std::optional<Tile> tile =
        chooseStencilTile(members.front().forall.getShape(), widest,
                          assignArrays().pieces, getConsumer().getDevice());
    if (double saving = tile ? estimateSaving(*tile, costs, options) : 0;
        saving > most)
      std::tie(best, most, count, bestWraps) =
          std::tuple(tile, saving, members.size(), wraps);
  }
  members.truncate(count);
  wraps = bestWraps;
  return best;
}
