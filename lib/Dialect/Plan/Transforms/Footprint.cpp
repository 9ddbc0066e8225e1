//===- Footprint.cpp - The memory that the items of a loop touch ----------===//

#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include "forsyde/Runtime/Machine.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/TypeSwitch.h"
#include <map>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

Extent Footprint::getBytes(Extent count) const {
  return count *
         getElementBytes(cast<RefType>(buffer.getType()).getElementType());
}

SmallVector<Footprint::Span> Footprint::merge(int64_t items) const {
  std::multimap<int64_t, Span> sorted;
  for (const Span &span : spans)
    sorted.emplace(span.begin, span);
  SmallVector<Span> merged;
  for (Span &span : llvm::make_second_range(sorted)) {
    span.end += (items - 1) * step;
    if (merged.empty() || span.begin > merged.back().end) {
      merged.push_back(span);
    } else {
      merged.back().end = std::max(merged.back().end, span.end);
      merged.back().views.append(span.views);
    }
  }
  return merged;
}

std::optional<Layout> Layout::get(Block &block, const Index &base) {
  ShapeRef shape = cast<ForallOp>(block.getParentOp()).getShape();
  auto getStride = [&](unsigned axis) {
    return base.getFactor(block.getArgument(axis));
  };
  Layout layout{llvm::to_vector(llvm::seq<unsigned>(shape.size())), 0};
  llvm::sort(layout.axes, [&](unsigned lhs, unsigned rhs) {
    return getStride(lhs).getUsual() > getStride(rhs).getUsual();
  });
  Extent piece = getStride(layout.axes.back());
  layout.piece =
      piece.isConstant() && base.getConstant() == 0 ? int64_t(piece) : 0;
  if (layout.piece <= 0 || layout.axes.front() != 0 ||
      base.getTerms().size() != shape.size())
    return std::nullopt;
  for (auto [outer, inner] :
       llvm::zip(layout.axes, llvm::drop_begin(layout.axes)))
    if (getStride(outer) != getStride(inner) * shape[inner])
      return std::nullopt;
  return layout;
}

bool plan::isWritten(Value ref, Block &block) {
  return llvm::any_of(ref.getUses(), [&](OpOperand &use) {
    if (!block.findAncestorOpInBlock(*use.getOwner()))
      return false;
    return TypeSwitch<Operation *, bool>(use.getOwner())
        .Case(
            [&](CallOp op) { return llvm::is_contained(op.getOutputs(), ref); })
        .Case([&](CarryOp op) {
          return ref == op.getNext() || ref == op.getInto();
        })
        .Case<CopyOp, PublishOp, AwaitOp, UpdateOp>(
            [&](Operation *) { return use.getOperandNumber() == 1; })
        .Case<ZeroOp, StoreOp>([](Operation *) { return true; })
        .Default([&](Operation *op) {
          return llvm::any_of(op->getResults(), [&](Value derived) {
            return isa<RefType>(derived.getType()) && isWritten(derived, block);
          });
        });
  });
}

/// Whether `op` runs a fixed number of times whenever `block` does.
static bool alwaysRuns(Operation *op, Block &block) {
  for (; op->getBlock() != &block; op = op->getParentOp()) {
    auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
    if (!loop || !loop.getStaticTripCount())
      return false;
  }
  return true;
}

/// Whether other threads touch the view's memory while this one does.
static bool isAtomic(ViewOp view) {
  return llvm::any_of(view->getUses(), [](OpOperand &use) {
    return use.getOperandNumber() == 0
               ? isa<AwaitOp>(use.getOwner())
               : isa<PublishOp, UpdateOp>(use.getOwner());
  });
}

/// The footprint of one view, if a copy of it could be made at any time.
static std::optional<Footprint> getFootprint(ViewOp view, Block &block,
                                             bool isWritten) {
  Index offset = getOffset(view);
  Index base = (offset - offset.getConstant().getConstantTerm())
                   .substitute([&](Value value) {
                     bool isInner = value.getParentBlock() == &block
                                        ? isa<OpResult>(value)
                                        : block.getParent()->isAncestor(
                                              value.getParentRegion());
                     return isInner ? Index() : Index(value);
                   });
  Extent step = base.getFactor(block.getArguments().back());
  if (!step.isConstant() || !view.getType().getSize().isConstant() ||
      (offset - base).isDynamic())
    return std::nullopt;
  auto [begin, last] = (offset - base).getRange();
  Footprint footprint{view.getSource(), base, step, isWritten};
  int64_t end = last + view.getType().getSize();
  footprint.spans.push_back({begin, end, {view}});
  if (footprint.step <= 0 || isAtomic(view) ||
      llvm::any_of(view->getUsers(), llvm::IsaPred<arith::SelectOp>) ||
      view.getType().getAlignment() > forsydeGpu.vectorBytes)
    return std::nullopt;
  if (view->getBlock() == &block && begin == last)
    return isWritten && !view.getFilled() ? std::nullopt
                                          : std::optional(footprint);

  // What an item reads in a branch or a loop must be known to exist.
  std::optional<Layout> layout = Layout::get(block, base);
  bool exists =
      layout ? begin >= 0 && end <= layout->piece
             : alwaysRuns(view, block) && end - begin <= footprint.step &&
                   llvm::all_of((offset - base).getTerms(), [](auto term) {
                     return isa<BlockArgument>(term.first);
                   });
  return exists && !isWritten ? std::optional(footprint) : std::nullopt;
}

/// Whether the view lies in an earlier tick of a buffer that its kernel writes,
/// as in a cycle. Parallel items are independent, so no item writes there.
static bool isFinished(ViewOp view, Block &block) {
  auto kernel = view->getParentOfType<KernelOp>();
  if (kernel.getSchedule() != Schedule::Parallel ||
      !cast<ForallOp>(block.getParentOp()).hasTicks() ||
      !llvm::is_contained(
          kernel.getBufferArguments().take_back(kernel.getWrites().size()),
          view.getSource()))
    return false;
  Index ahead = getIndices(view).front() - block.getArgument(0);
  return ahead.isConstant() && ahead.getConstant() < 0 &&
         !isWritten(view, block);
}

Footprints::Footprints(Block &block) {
  llvm::MapVector<std::pair<Value, unsigned>, SmallVector<ViewOp>> viewsOf;
  block.walk([&](ViewOp view) {
    if (!block.getParent()->isAncestor(view.getSource().getParentRegion()))
      viewsOf[{view.getSource(), isFinished(view, block)}].push_back(view);
  });
  for (auto &[key, views] : viewsOf) {
    auto [buffer, finished] = key;
    bool written = !finished && isWritten(buffer, block), isComplete = true;
    size_t first = size();
    for (ViewOp view : views) {
      std::optional<Footprint> one = getFootprint(view, block, written);
      isComplete &= one.has_value();
      if (!one)
        continue;
      auto *same = std::find_if(begin() + first, end(), [&](Footprint &other) {
        return other.base == one->base;
      });
      if (same == end())
        push_back(*one);
      else
        same->spans.append(one->spans);
    }
    if (written && !isComplete) {
      truncate(first);
      hasScatteredWrites = true;
    }
  }
}

size_t plan::chooseRowAxis(ForallOp forall,
                           function_ref<bool(Extent)> isGoodLength) {
  Block &block = forall.getMainBlock();
  size_t row = forall.getLastEdgeAxis();
  auto note = [&](const Index &index) {
    for (size_t axis = block.getNumArguments() - 1; axis > row; --axis)
      if (index.getFactor(block.getArgument(axis - 1)) !=
              index.getFactor(block.getArgument(axis)) *
                  forall.getShape()[axis] &&
          isGoodLength(forall.getStride(axis - 1)))
        row = axis;
  };
  block.walk([&](Operation *op) {
    if (auto view = dyn_cast<ViewOp>(op))
      note(getOffset(view));
    else if (auto indexed = dyn_cast<Indexed>(op))
      llvm::for_each(getIndices(indexed), note);
    else
      for (Value operand : op->getOperands())
        if (operand.getType().isIndex())
          note(operand);
  });
  return row;
}
