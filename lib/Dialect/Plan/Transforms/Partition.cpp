//===- Partition.cpp - How a call is divided into parts -------------------===//
//
// Parts exchange nothing while they run, so each computes again what it needs
// of its neighbours' work. The runtime chooses the cuts; these figures hold for
// any number of parts.
//
//===----------------------------------------------------------------------===//

#include "forsyde/Dialect/Plan/Transforms/Costs.h"
#include "forsyde/Dialect/Plan/Transforms/Launches.h"
#include "forsyde/Dialect/Plan/Transforms/Passes.h"
#include "forsyde/Dialect/Plan/Transforms/Reach.h"
#include "mlir/IR/Builders.h"
#include "llvm/Support/FormatVariadic.h"
#include <map>

namespace forsyde::plan {
#define GEN_PASS_DEF_PARTITION
#include "forsyde/Dialect/Plan/Transforms/Passes.h.inc"
} // namespace forsyde::plan

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;
using llvm::divideCeilSigned;
using llvm::formatv;

namespace {
/// The members of a DivisionAttr.
struct Division {
  std::string whyNotByTicks, whyNotByLanes;
  int64_t overlap = 0;
  llvm::MapVector<StringAttr, int64_t> firstTicks;
  SmallVector<NamedAttribute> halos, rows;
};
} // namespace

//===----------------------------------------------------------------------===//
// By ticks
//
// Without feedback, the state is the last ticks of some signals. A part renews
// it by running the overlap as one block, in which each step starts as soon as
// all that it reads is there. So no function sees a value that it would not see
// on one device.
//===----------------------------------------------------------------------===//

static void divideByTicks(ProgramOp program, const SymbolTable &symbols,
                          Division &division) {
  auto buffers = program->getParentOfType<ModuleOp>().getOps<BufferOp>();
  if (llvm::any_of(buffers, [](BufferOp buffer) {
        return buffer.getClock() || buffer.getRecurrent();
      })) {
    division.whyNotByTicks = "the model counts its ticks";
    return;
  }
  if (!program.getOps<EachTickOp>().empty() ||
      llvm::any_of(getKernels(program, symbols), [](KernelOp kernel) {
        return kernel.getSchedule() == Schedule::Lanes;
      })) {
    division.whyNotByTicks = "the model has feedback";
    return;
  }
  auto &firstTicks = division.firstTicks;
  for (Operation &step : program.getOps()) {
    // A loop's kernels start together, and none delays another's results.
    SmallVector<KernelOp> kernels = getKernels(&step, symbols);
    int64_t first = 0, saved = 0;
    for (KernelOp kernel : kernels) {
      int64_t ready = 0;
      for (FlatSymbolRefAttr buffer : kernel.getBuffers())
        ready = std::max(ready, firstTicks.lookup(buffer.getAttr()));
      TickReach reach = getTickReach(kernel);
      first = std::max(first, ready + reach.back);
      saved = std::max(saved, reach.saved);
    }
    if (saved != 0)
      division.overlap = std::max(division.overlap, first + saved);
    for (KernelOp kernel : kernels) {
      firstTicks[kernel.getSymNameAttr()] = first;
      for (auto buffer : kernel.getWrites().getAsRange<FlatSymbolRefAttr>())
        firstTicks[buffer.getAttr()] = first;
    }
    step.walk([&](SwapOp swap) {
      firstTicks[swap.getFirstAttr().getAttr()] = first;
      firstTicks[swap.getSecondAttr().getAttr()] = first;
    });
  }
}

//===----------------------------------------------------------------------===//
// By lanes
//
// From the outputs back, a buffer's halo is what its readers reach, and a
// kernel's is that of what it writes. Where no halo will do, every part runs
// the kernel in full. That is always right, and worth it for a small kernel.
//===----------------------------------------------------------------------===//

/// The halo of what every part needs in full.
constexpr int64_t kWhole = std::numeric_limits<int64_t>::max();

namespace {
/// Buffers that exchange their memory, and so are divided alike.
struct Memory {
  /// The first user settles the rows. Returns whether this one agrees.
  bool adopt(const Reach &reach, int64_t lanes) {
    if (rowBytes == 0) {
      rowBytes = reach.rowBytes;
      pieces = rowBytes % (lanes * elementBytes) == 0 ? lanes
                                                      : rowBytes / elementBytes;
    }
    return rowBytes == reach.rowBytes;
  }

  int64_t elementBytes = 1, rowBytes = 0, pieces = 0;
  /// The halo that readers need, and that which writers touch, in pieces. A
  /// tile may write more than is needed.
  int64_t needed = 0, touched = 0;
  SmallVector<KernelOp, 1> writers;
  bool isExchanged = false;
};

struct Use : BufferUse {
  Memory *memory;
};

struct Kernel {
  KernelOp op;
  int64_t lanes;
  SmallVector<Use> uses = {};
  int64_t halo = 0;
};

class LaneDivider {
public:
  LaneDivider(ProgramOp program, const SymbolTable &symbols);
  void record(const CostModel &costs, Division &division);

private:
  Memory &getMemory(StringAttr buffer) {
    return memories[launches.getLeader(buffer).getValue()];
  }
  void addKernel(KernelOp op);

  ModuleOp module;
  Launches launches;
  std::map<StringRef, Memory> memories;
  std::vector<Kernel> kernels;
};
} // namespace

/// Whether each lane keeps to its own piece of the memory.
static bool isOwnPiece(const Kernel &kernel, const Use &use) {
  return use.memory->pieces == kernel.lanes && use.reach->begin >= 0 &&
         use.reach->end <= use.reach->rowBytes / kernel.lanes;
}

/// The bytes by which a lane reaches beyond its share.
static int64_t getExcess(const Kernel &kernel, const Reach &reach) {
  return std::max(
      {-reach.begin, reach.end - (reach.rowBytes / kernel.lanes), int64_t{0}});
}

void LaneDivider::addKernel(KernelOp op) {
  Kernel &kernel = kernels.emplace_back(Kernel{op, op.getNumLanes()});
  if (kernel.lanes <= 1 || op.getLookBack())
    kernel.halo = kWhole;
  for (auto [name, argument] :
       llvm::zip_equal(op.getBuffers(), op.getBufferArguments())) {
    Memory &memory = getMemory(name.getAttr());
    memory.isExchanged |= launches.getLeader(name.getAttr()) != name.getAttr();
    memory.elementBytes =
        getElementBytes(cast<RefType>(argument.getType()).getElementType());
    for (const BufferUse &found : getUses(op, argument)) {
      Use &use = kernel.uses.emplace_back(Use{found, &memory});
      // A lane's carry is what it wrote itself, so it needs no other lane.
      use.isWritten |=
          llvm::all_of(argument.getUsers(), llvm::IsaPred<CarryOp>);
      if (use.isWritten)
        memory.writers.push_back(op);
      // A writer can be divided only if each lane keeps to its own piece, or if
      // it is tiled: a tile fills all that it touches.
      if (use.isWritten &&
          !(use.reach && memory.adopt(*use.reach, kernel.lanes) &&
            (isOwnPiece(kernel, use) || op.isTiled())))
        memory.needed = kWhole;
    }
  }
}

/// The halo of a memory that a kernel's lanes and their halo touch.
static int64_t getHalo(const Kernel &kernel, const Use &use) {
  Memory &memory = *use.memory;
  if (kernel.halo == kWhole || !use.reach ||
      !memory.adopt(*use.reach, kernel.lanes))
    return kWhole;
  int64_t halo = divideCeilSigned(getExcess(kernel, *use.reach),
                                  memory.rowBytes / memory.pieces);
  if (memory.pieces == kernel.lanes)
    return halo + kernel.halo;
  // Each side rounds its cuts down to its own unit.
  return halo + 1 +
         ((kernel.halo + 1) * divideCeilSigned(memory.pieces, kernel.lanes));
}

/// The halo that a kernel needs to fill a memory's.
static int64_t getWriterHalo(const Kernel &kernel, const Use &use) {
  const Memory &memory = *use.memory;
  if (memory.needed == kWhole || isOwnPiece(kernel, use))
    return memory.needed;
  int64_t bytes = ((memory.needed + 1) * (memory.rowBytes / memory.pieces)) +
                  getExcess(kernel, *use.reach);
  return 1 + divideCeilSigned(
                 bytes, std::max<int64_t>(memory.rowBytes / kernel.lanes, 1));
}

/// Returns whether any halo grew. With `givesUp`, those become whole.
static bool widen(Kernel &kernel, bool givesUp) {
  bool grew = false;
  auto raise = [&](int64_t &halo, int64_t needed, int64_t count) {
    if (needed <= halo)
      return;
    halo = givesUp || needed >= count / 2 ? kWhole : needed;
    grew = true;
  };
  for (const Use &use : kernel.uses)
    if (use.isWritten)
      raise(kernel.halo, getWriterHalo(kernel, use), kernel.lanes);
  for (const Use &use : kernel.uses) {
    Memory &memory = *use.memory;
    int64_t halo = getHalo(kernel, use);
    raise(use.isWritten ? memory.touched : memory.needed, halo, memory.pieces);
    // A part holds either a band of a buffer or all of it, and all that it
    // holds of an output or a state has to be right.
    if (memory.touched == kWhole)
      raise(memory.needed, kWhole, 0);
  }
  return grew;
}

LaneDivider::LaneDivider(ProgramOp program, const SymbolTable &symbols)
    : module(program->getParentOfType<ModuleOp>()), launches(program, symbols) {
  for (KernelOp op : getKernels(program, symbols))
    addKernel(op);
  // A tile that reads what only its kernel writes has written that itself.
  for (Kernel &kernel : kernels)
    llvm::erase_if(kernel.uses, [&](const Use &use) {
      return !use.isWritten && kernel.op.isTiled() &&
             ArrayRef(use.memory->writers) == ArrayRef(kernel.op) &&
             !use.memory->isExchanged;
    });
  program.walk([&](RepeatOp loop) {
    if (FlatSymbolRefAttr active = loop.getActiveAttr())
      getMemory(active.getAttr()).needed = kWhole;
  });
  // A halo that keeps growing does so with every tick or round.
  constexpr int kMaxPasses = 8;
  for (int pass = 0, grew = 1; grew; ++pass) {
    grew = 0;
    for (Kernel &kernel : llvm::reverse(kernels))
      grew += widen(kernel, pass >= kMaxPasses);
  }
}

void LaneDivider::record(const CostModel &costs, Division &division) {
  double divided = 0, repeated = 0, most = -1;
  KernelOp obstacle;
  for (Kernel &kernel : kernels) {
    double work = double(costs.getWork(kernel.op)) * double(kernel.lanes) *
                  double(launches.getRounds(kernel.op));
    (kernel.halo == kWhole ? repeated : divided) += work;
    if (kernel.halo == kWhole && work > most)
      std::tie(most, obstacle) = {work, kernel.op};
  }
  if (divided <= repeated) {
    division.whyNotByLanes =
        !obstacle
            ? "the model has no lanes"
            : formatv(obstacle.getLookBack() ? "kernel '{0}' works by look-back"
                      : obstacle.getNumLanes() == 1 && !obstacle.isTiled()
                          ? "kernel '{0}' has just one lane"
                          : "every part would need all lanes of kernel '{0}'",
                      obstacle.getDisplayName())
                  .str();
    return;
  }

  Builder b(module);
  for (Kernel &kernel : kernels)
    if (kernel.halo != kWhole)
      division.halos.emplace_back(kernel.op.getSymNameAttr(),
                                  b.getI64IntegerAttr(kernel.halo));
  for (BufferOp buffer : module.getOps<BufferOp>()) {
    const Memory &memory = getMemory(buffer.getSymNameAttr());
    if (memory.needed != kWhole && memory.pieces != 0)
      division.rows.emplace_back(
          buffer.getSymNameAttr(),
          b.getDenseI64ArrayAttr({memory.pieces,
                                  memory.rowBytes / memory.pieces,
                                  std::max(memory.needed, memory.touched)}));
  }
}

static bool hasRate(BufferOp buffer) {
  return buffer.getPort() && buffer.getPort()->getRate() != 1;
}

namespace {
struct Partition : plan::impl::PartitionBase<Partition> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    CostModel costs(getOperation());
    for (ProgramOp program : getOperation().getOps<ProgramOp>()) {
      Division division;
      SmallVector<KernelOp> kernels = getKernels(program, symbols);
      auto *serial = llvm::find_if(kernels, [](KernelOp kernel) {
        return kernel.getSchedule() == Schedule::Serial;
      });
      if (serial != kernels.end()) {
        division.whyNotByTicks = division.whyNotByLanes =
            formatv("kernel '{0}' has side effects", serial->getDisplayName());
      } else if (llvm::any_of(getOperation().getOps<BufferOp>(),
                              [](BufferOp state) { return state.getRing(); })) {
        division.whyNotByTicks = division.whyNotByLanes =
            "the model has a long delay";
      } else if (!getDynamicSizes(program).empty()) {
        division.whyNotByTicks = division.whyNotByLanes =
            "the model has dynamic sizes";
      } else {
        divideByTicks(program, symbols, division);
        if (llvm::any_of(getOperation().getOps<BufferOp>(), hasRate))
          division.whyNotByLanes = "a port has several tokens a tick";
        else
          LaneDivider(program, symbols).record(costs, division);
      }
      numByTicks += division.whyNotByTicks.empty();
      numByLanes += division.whyNotByLanes.empty();
      program.setDivisionAttr(getAttribute(division));
    }
  }

  DivisionAttr getAttribute(const Division &division) {
    Builder b(&getContext());
    auto getReason = [&](StringRef why) {
      return why.empty() ? StringAttr() : b.getStringAttr(why);
    };
    SmallVector<NamedAttribute> firstTicks;
    for (auto [name, tick] : division.firstTicks)
      if (tick != 0)
        firstTicks.emplace_back(name, b.getI64IntegerAttr(tick));
    return DivisionAttr::get(&getContext(), getReason(division.whyNotByTicks),
                             getReason(division.whyNotByLanes),
                             division.overlap, b.getDictionaryAttr(firstTicks),
                             b.getDictionaryAttr(division.halos),
                             b.getDictionaryAttr(division.rows));
  }
};
} // namespace
