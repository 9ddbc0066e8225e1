//===- Slab.cpp - The kernels that can share a slab -----------------------===//

#include "Slab.h"
#include "../IndexBuilder.h"
#include "forsyde/Dialect/Plan/IR/Tuning.h"
#include "forsyde/Runtime/Machine.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

static bool isLaneBorder(Operation *op) {
  return isa_and_present<BorderOp>(op) &&
         getIndices(cast<BorderOp>(op))[1].isExtent();
}

bool plan::hasWindow(Operation *op) {
  return op
      ->walk([](BorderOp border) -> WalkResult {
        return failure(isLaneBorder(border));
      })
      .wasInterrupted();
}

static bool isReadThroughWindow(Value argument) {
  return llvm::any_of(argument.getUsers(), [](Operation *user) {
    return llvm::any_of(user->getOperands(), [](Value index) {
      return isLaneBorder(index.getDefiningOp());
    });
  });
}

/// Whether the items of a tile's loops could each repeat what lies around them.
static bool canSink(Block &block) {
  return llvm::all_of(block, [](Operation &op) {
    return TypeSwitch<Operation *, bool>(&op)
        .Case([](ForallOp loop) { return !loop.getBox() && !loop.hasMain(); })
        .Case([](scf::IfOp branch) {
          return branch.getNumResults() == 0 && canSink(*branch.thenBlock()) &&
                 (!branch.elseBlock() || canSink(*branch.elseBlock()));
        })
        .Case([](LoadOp load) {
          auto view = load.getSource().getDefiningOp<ViewOp>();
          return view &&
                 !isWritten(view.getSource(),
                            *load->getParentOfType<KernelOp>().getBody());
        })
        .Default([](Operation *other) {
          return other->getNumRegions() == 0 && isMemoryEffectFree(other);
        });
  });
}

bool Slab::admits(KernelOp kernel, const CostModel &costs) {
  auto root = dyn_cast<ForallOp>(kernel.getRoot());
  if (!root || root.hasMain() || kernel.getOnlyIfAttr() ||
      kernel.getSchedule() != Schedule::Parallel || kernel.getSplit() ||
      kernel.getLookBack() || kernel.getIterations() ||
      (kernel.getDevice() && !Tuning(kernel).empty()) ||
      !llvm::all_of(kernel.getBody()->without_terminator(),
                    llvm::IsaPred<SharedOp, ForallOp>))
    return false;
  // All threads of a slab would wait for the longest loop, and a CPU's items
  // cannot update one bin side by side.
  auto check = [&](Operation *op) -> WalkResult {
    return failure(isa<UpdateOp>(op) ||
                   (isa<plan::CallOp>(op) && costs.hasOpenLoop(op)));
  };
  return !root.walk(check).wasInterrupted() &&
         (!kernel.isTiled() || canSink(root.getMainBlock()));
}

bool Slab::isDynamic() const {
  return llvm::any_of(members,
                      [](Member one) { return one.kernel.isDynamic(); });
}

Extent Slab::getCondition() const {
  llvm::SetVector<Extent> shares;
  for (Member member : members)
    shares.insert(cut.getShare(member.kernel.getNumLanes()));
  for (auto [buffer, use] : uses)
    if (use.keepsToRows)
      shares.insert(cut.getShare(buffer.getType().getSize()));
  Extent excess;
  for (Extent share : shares)
    excess += share / (share.getUsual() + 1);
  return 1 / (excess + 1);
}

int64_t Slab::getCapacity() const {
  return isOnDevice() ? forsydeGpu.sharedBytes : forsydeCpu.cacheBytes;
}

double Slab::getRowBytes(BufferOp buffer) const {
  if (!buffer.isPerTick())
    return 0;
  return double(buffer.getType().getTokenBytes().getUsual()) /
         double(cut.getNumRows().getUsual());
}

bool Slab::isIndependent(KernelOp kernel) const {
  return llvm::none_of(kernel.getBuffers(), [&](FlatSymbolRefAttr name) {
    const auto *found = uses.find(getBuffer(name));
    return found != uses.end() &&
           (found->second.isWritten ||
            llvm::is_contained(kernel.getWrites(), name));
  });
}

/// Whether each lane needs only its own results of the last phase.
bool Slab::sharesLastLoop(KernelOp kernel) const {
  unsigned phase = members.back().phase;
  KernelOp first = llvm::find_if(members, [&](const Member &member) {
                     return member.phase == phase;
                   })->kernel;
  if (first.isTiled() || kernel.isTiled() ||
      first.getNumLanes() != kernel.getNumLanes() ||
      (first.getShape() != kernel.getShape() && kernel.getShape().size() > 1))
    return false;
  auto keepsToLanes = [&](Value argument) {
    return Cut{1, kernel.getNumLanes()}.keepsToRows(argument);
  };
  for (auto [name, argument] :
       llvm::zip_equal(kernel.getBuffers(), kernel.getBufferArguments())) {
    Use use = uses.lookup(getBuffer(name));
    if (!use.arguments.empty() && use.lastPhase == phase &&
        (use.isWritten || llvm::is_contained(kernel.getWrites(), name)) &&
        !(keepsToLanes(argument) && llvm::all_of(use.arguments, keepsToLanes)))
      return false;
  }
  return true;
}

/// Whether a GPU grants each thread what the kernels need together.
static bool fitDevice(ArrayRef<Slab::Member> members, KernelOp added) {
  int64_t bytes = 0, buffers = 0;
  auto count = [&](KernelOp kernel) {
    kernel.walk([&](LocalOp local) { bytes += local.getType().getBytes(); });
    buffers += int64_t(kernel.getBufferArguments().size());
  };
  for (const Slab::Member &member : members)
    count(member.kernel);
  count(added);
  return bytes <= forsydeGpu.privateBytes && buffers <= forsydeGpu.buffers;
}

bool Slab::runsAlike(KernelOp lhs, KernelOp rhs) {
  return lhs.getDevice() == rhs.getDevice() &&
         lhs.getGuard() == rhs.getGuard() &&
         lhs.getWhenStale() == rhs.getWhenStale();
}

bool Slab::tryToAdd(LaunchOp launch) {
  auto kernel = symbols->lookup<KernelOp>(launch.getKernel());
  int64_t share = cut.getShare(kernel.getNumLanes()).getUsual();
  if (share == 0 || !admits(kernel, *costs) ||
      (kernel.isDynamic() && (cut.length != 1 || hasWindow(kernel))) ||
      (!members.empty() && !runsAlike(members.front().kernel, kernel)) ||
      (kernel.getDevice() && !fitDevice(members, kernel)))
    return false;

  SmallVector<std::pair<BufferOp, Use>> changed;
  for (auto [name, argument] :
       llvm::zip_equal(kernel.getBuffers(), kernel.getBufferArguments())) {
    BufferOp buffer = getBuffer(name);
    Use use = uses.lookup(buffer);
    bool writes = llvm::is_contained(kernel.getWrites(), name);
    if (use.arguments.empty())
      use.startsWritten = writes;
    use.arguments.push_back(argument);
    use.isWritten |= writes;
    // `plan-tile` has better tiles for a window.
    use.keepsToRows = use.keepsToRows && buffer.isPerTick() &&
                      !isReadThroughWindow(argument) &&
                      cut.keepsToRows(argument);
    if (use.isWritten && use.arguments.size() > 1 && !use.keepsToRows)
      return false;
    use.isInner = buffer.getKind() == BufferKind::Scratch &&
                  use.startsWritten && use.keepsToRows &&
                  use.arguments.size() > 1 &&
                  use.arguments.size() == users->lookup(name);
    changed.emplace_back(buffer, use);
  }

  unsigned phase =
      members.empty() ? 0 : members.back().phase + !sharesLastLoop(kernel);
  for (auto &[buffer, use] : changed) {
    if (use.arguments.size() == 1)
      use.firstPhase = phase;
    use.lastPhase = phase;
    uses[buffer] = use;
  }
  members.push_back(
      {launch, kernel, share, double(costs->getWork(kernel)), phase});
  return true;
}
