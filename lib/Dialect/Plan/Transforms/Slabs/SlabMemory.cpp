//===- SlabMemory.cpp - Where a slab keeps its rows -----------------------===//

#include "SlabMemory.h"
#include "../IndexBuilder.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Runtime/Machine.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// A bank of shared memory is this wide.
constexpr int64_t kBankBytes = 4;

static SmallVector<ViewOp> getViews(ValueRange arguments) {
  SmallVector<ViewOp> views;
  for (Value argument : arguments)
    for (Operation *user : argument.getUsers())
      views.push_back(cast<ViewOp>(user));
  return views;
}

static ValueRange getItem(ViewOp view) {
  return view->getParentOfType<ForallOp>().getGeneral().getArguments();
}

/// The elements between the views of neighbouring threads.
static int64_t getStep(ViewOp view) {
  return getOffset(view).getFactor(getItem(view).back()).getUsual();
}

/// Whether what follows the view in memory belongs to a distant thread.
static bool isTransposed(ViewOp view) {
  return llvm::any_of(getItem(view), [&](Value coordinate) {
    int64_t factor = getOffset(view).getFactor(coordinate);
    return factor > 0 && factor < getStep(view);
  });
}

/// Whether an input is read again, or in accesses that do not coalesce.
static bool isWorthLoading(const Slab::Use &use, int64_t elementBytes) {
  return !use.isWritten && use.keepsToRows &&
         llvm::any_of(getViews(use.arguments), [&](ViewOp view) {
           return use.firstPhase != use.lastPhase ||
                  getStep(view) * elementBytes > kMaxThreadBytes;
         });
}

/// Threads that lie an even number of vectors apart would meet in few banks. A
/// gap of a vector parts them if each moves whole vectors. Those that go down a
/// column move single elements, and need a gap of one bank.
static void chooseGap(SlabMemory::Home &home, ArrayRef<ViewOp> views,
                      RefType row) {
  int64_t bytes = getElementBytes(row.getElementType()), period = kMaxIndex;
  int64_t token = getRefType(ViewOp(views.front()).getSource()).getSize();
  for (ViewOp view : views)
    if (int64_t step = getStep(view);
        step > 0 && step * bytes % (2 * forsydeGpu.vectorBytes) == 0 &&
        row.getSize() % step == 0 && token % step == 0)
      period = std::min(period, step);
  auto spansGap = [&](ViewOp view) {
    int64_t size = view.getType().getSize();
    return size > 1 &&
           (period % size != 0 || getOffset(view).getDivisor() % size != 0);
  };
  if (period == kMaxIndex || period == 1 || llvm::any_of(views, spansGap))
    return;
  home.period = period;
  home.gap = llvm::divideCeilSigned(
      llvm::any_of(views, isTransposed) ? kBankBytes : forsydeGpu.vectorBytes,
      bytes);
}

/// Whether each item of a kernel writes just the elements of `target` that it
/// reads of `source`, and no other item reads those.
static bool mayOverwrite(Value source, Value target) {
  auto kernel = cast<KernelOp>(target.getParentBlock()->getParentOp());
  SmallVector<ViewOp> written = getViews(target);
  if (kernel.isTiled() || source.getParentBlock() != kernel.getBody() ||
      source.getType() != target.getType() || written.size() != 1 ||
      !written.front().getFilled() ||
      !Cut{1, kernel.getNumLanes()}.keepsToRows(source))
    return false;
  return llvm::all_of(getViews(source), [&](ViewOp view) {
    return view->getBlock() == written.front()->getBlock() &&
           view.getType() == written.front().getType() &&
           getOffset(view) == getOffset(written.front());
  });
}

/// Takes over a free array of about the right size, or else adds one.
size_t SlabMemory::claim(RefType row, unsigned firstPhase, unsigned lastPhase) {
  for (auto [number, array] : llvm::enumerate(arrays)) {
    int64_t most = std::max(array.getSize(), row.getSize());
    if (lastPhases[number] >= firstPhase ||
        array.getElementType() != row.getElementType() ||
        most > 2 * std::min(array.getSize(), row.getSize()))
      continue;
    array = RefType::get(most, row.getElementType());
    lastPhases[number] = lastPhase;
    return number;
  }
  arrays.push_back(row);
  lastPhases.push_back(lastPhase);
  return arrays.size() - 1;
}

void SlabMemory::addBuffer(const Slab &slab, BufferOp buffer,
                           const Slab::Use &use) {
  Type element = buffer.getType().getElementType();
  int64_t size = slab.cut.getShare(buffer.getType().getSize()).getUsual();
  SmallVector<ViewOp> views = getViews(use.arguments);
  Home home;
  home.isLoaded = !use.isWritten;
  if (slab.isOnDevice() && !views.empty() && !slab.isDynamic())
    chooseGap(home, views, RefType::get(size, element));
  if (home.gap != 0)
    size += size / home.period * home.gap;

  // A GPU has so little room that a map had better work in place.
  bool isAlone = llvm::count_if(slab.members, [&](const Slab::Member &member) {
                   return member.phase == use.firstPhase;
                 }) == 1;
  for (const auto &[other, old] : homes) {
    auto source = dyn_cast<BufferOp>(other);
    Slab::Use read = slab.uses.lookup(source);
    if (slab.isOnDevice() && isAlone && use.isWritten && source &&
        read.lastPhase == use.firstPhase &&
        (old.isLoaded || read.firstPhase < use.firstPhase) &&
        lastPhases[old.array] == use.firstPhase &&
        use.lastPhase > use.firstPhase && old.period == home.period &&
        old.gap == home.gap &&
        mayOverwrite(read.arguments.back(), use.arguments.front())) {
      home.array = old.array;
      home.overwrites = true;
      lastPhases[old.array] = use.lastPhase;
      break;
    }
  }
  if (!home.overwrites)
    home.array =
        claim(RefType::get(size, element), use.firstPhase, use.lastPhase);
  homes[buffer] = home;
}

void SlabMemory::assign(const Slab &slab, bool loadsInputs) {
  arrays.clear();
  homes.clear();
  lastPhases.clear();
  // Members meet their buffers in the order of the phases.
  const auto *next = slab.uses.begin();
  for (Slab::Member member : slab.members) {
    for (; next != slab.uses.end() && next->second.firstPhase <= member.phase;
         ++next) {
      auto [buffer, use] = *next;
      int64_t bytes = getElementBytes(buffer.getType().getElementType());
      if (use.isInner || (loadsInputs && isWorthLoading(use, bytes)))
        addBuffer(slab, buffer, use);
    }
    for (SharedOp own : member.kernel.getOps<SharedOp>())
      homes[own].array =
          claim(RefType::get(own.getType().getSize() * member.share,
                             own.getType().getElementType()),
                member.phase, member.phase);
  }
}

SlabMemory::SlabMemory(const Slab &slab) {
  for (auto [buffer, use] : slab.uses) {
    auto writer =
        cast<KernelOp>(use.arguments.front().getParentBlock()->getParentOp());
    int64_t piece = buffer.getType().getTokenBytes().getUsual() /
                    writer.getNumLanes().getUsual();
    auto isPiece = [&](ViewOp view) {
      return getStep(view) * getElementBytes(view.getType().getElementType()) >
             kMaxThreadBytes;
    };
    if (slab.isOnDevice() && use.startsWritten && !use.isInner &&
        use.keepsToRows && !writer.isTiled() && piece > kMaxThreadBytes &&
        piece <= kMaxPieceBytes &&
        (writer.getNumLanes() == 1 ||
         llvm::any_of(getViews(use.arguments.front()), isPiece)))
      reserved += slab.cut.getShare(writer.getNumLanes()).getUsual() *
                  (piece + forsydeGpu.vectorBytes);
  }
  assign(slab, /*loadsInputs=*/slab.isOnDevice());
  if (getBytes(1) > slab.getCapacity())
    assign(slab, /*loadsInputs=*/false);
}

int64_t SlabMemory::getBytes(int64_t rows) const {
  int64_t bytes = rows * reserved;
  for (RefType row : arrays) {
    // Each array is a variable of its own, with padding up to the next.
    int64_t alignment = std::max(row.getAlignment(), forsydeGpu.vectorBytes);
    bytes += int64_t(llvm::alignTo(rows * row.getBytes(), alignment)) +
             alignment - forsydeGpu.vectorBytes;
  }
  return bytes;
}
