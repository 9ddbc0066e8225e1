//===- Partition.cpp - How a plan is divided into parts -------------------===//

#include "Partition.h"

#include "Reach.h"
#include "forsyde/Target/Stub/Estimate.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;
using llvm::formatv;

//===----------------------------------------------------------------------===//
// By ticks
//
// Without feedback, the state is the last ticks of some signals. A part renews
// it by running the overlap as one block, in which each step starts as soon as
// all that it reads is there. So no function sees a value that it would not see
// on one device.
//===----------------------------------------------------------------------===//

/// Bounds the depth of the delays that a kernel saves in `next` buffers.
static int64_t getSavedTicks(plan::KernelOp kernel) {
  return kernel.getAfter() ? kernel.getAfter()->front() : 0;
}

/// Bounds how many ticks a kernel looks back. `depths` is by state.
static int64_t getLookBack(plan::KernelOp kernel,
                           const DenseMap<Attribute, int64_t> &depths) {
  if (getSavedTicks(kernel) == 0)
    return kernel.getBefore() ? kernel.getBefore()->front() : 0;
  // The interior saves nothing, so its margin may miss what saving reads.
  int64_t ticks = 0;
  for (Attribute buffer : kernel.getReads())
    ticks += depths.lookup(buffer);
  return ticks;
}

static void divideByTicks(plan::ProgramOp program, const SymbolTable &symbols,
                          Partition &partition) {
  auto getKernels = [&](Operation *steps) {
    SmallVector<plan::KernelOp> kernels;
    steps->walk([&](plan::LaunchOp launch) {
      kernels.push_back(symbols.lookup<plan::KernelOp>(launch.getKernel()));
    });
    return kernels;
  };
  bool hasFeedback = !program.getOps<plan::EachTickOp>().empty();
  DenseMap<Attribute, int64_t> depths;
  for (plan::KernelOp kernel : getKernels(program)) {
    hasFeedback |= kernel.getSchedule() == plan::Schedule::Lanes;
    for (auto name : kernel.getWrites().getAsRange<FlatSymbolRefAttr>())
      if (auto state =
              symbols.lookup<plan::BufferOp>(name.getAttr()).getOfAttr())
        depths[state] = getSavedTicks(kernel);
  }
  if (hasFeedback) {
    partition.whyNotByTicks = "the model has feedback";
    return;
  }

  auto &firstTicks = partition.firstTicks;
  for (Operation &step : program.getOps()) {
    // A loop's kernels start together, and none delays another's results.
    SmallVector<plan::KernelOp> kernels = getKernels(&step);
    int64_t first = 0;
    for (plan::KernelOp kernel : kernels) {
      int64_t ready = 0;
      for (FlatSymbolRefAttr buffer : kernel.getBuffers())
        ready = std::max(ready, firstTicks.lookup(buffer.getAttr()));
      first = std::max(first, ready + getLookBack(kernel, depths));
    }
    for (plan::KernelOp kernel : kernels) {
      firstTicks[kernel.getSymNameAttr()] = first;
      for (auto buffer : kernel.getWrites().getAsRange<FlatSymbolRefAttr>())
        firstTicks[buffer.getAttr()] = first;
      if (int64_t saved = getSavedTicks(kernel))
        partition.overlap = std::max(partition.overlap, first + saved);
    }
    step.walk([&](plan::SwapOp swap) {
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
  int64_t rowSize = 0, pieces = 0, halo = 0;

  /// The first user settles the rows. Returns whether this one agrees.
  bool adopt(int64_t size, int64_t count) {
    if (rowSize == 0)
      std::tie(rowSize, pieces) = {size, count};
    return rowSize == size;
  }
};

struct Use {
  Memory *memory;
  std::optional<Reach> reach;
  bool isWritten;
};

struct Kernel {
  plan::KernelOp op;
  SmallVector<Use> uses;
  int64_t halo = 0;
};

class LaneDivider {
public:
  LaneDivider(plan::ProgramOp program, const Traffic &traffic);
  void record(Partition &partition);

private:
  Memory &getMemory(StringAttr buffer) {
    return memories[traffic.getLeader(buffer).getValue()];
  }
  void addKernel(plan::KernelOp op);
  bool widen(Kernel &kernel, bool givesUp);

  ModuleOp module;
  const Traffic &traffic;
  llvm::StringMap<Memory> memories;
  std::vector<Kernel> kernels;
};
} // namespace

static bool worksOnTiles(plan::KernelOp kernel) {
  return kernel.getTeam() > 1 || kernel.getOrdered() ||
         kernel.walk([](plan::SpreadOp) { return WalkResult::interrupt(); })
             .wasInterrupted();
}

void LaneDivider::addKernel(plan::KernelOp op) {
  Kernel &kernel = kernels.emplace_back(Kernel{op, {}});
  int64_t lanes = op.getNumLanes();
  SmallVector<FlatSymbolRefAttr> buffers = op.getBuffers();
  SmallVector<std::optional<Reach>> reaches(buffers.size());
  if (lanes <= 1 || worksOnTiles(op))
    kernel.halo = kWhole;
  else
    reaches = getReaches(op);
  for (auto [index, buffer, reach] : llvm::enumerate(buffers, reaches)) {
    Memory &memory = getMemory(buffer.getAttr());
    bool isWritten = index >= op.getReads().size();
    kernel.uses.push_back({&memory, reach, isWritten});
    // Each lane has to keep to its own piece of what the kernel writes.
    if (isWritten &&
        !(reach && reach->rowSize % lanes == 0 && reach->begin >= 0 &&
          reach->end <= reach->rowSize / lanes &&
          memory.adopt(reach->rowSize, lanes) && memory.pieces == lanes))
      memory.halo = kWhole;
  }
}

/// The halo that a memory needs for one reader.
static int64_t getHalo(const Kernel &kernel, const Use &use) {
  int64_t lanes = plan::KernelOp(kernel.op).getNumLanes();
  Memory &memory = *use.memory;
  if (kernel.halo == kWhole || !use.reach)
    return kWhole;
  auto [rowSize, begin, end] = *use.reach;
  if (!memory.adopt(rowSize, rowSize % lanes == 0 ? lanes : rowSize))
    return kWhole;
  int64_t beyond = std::max({-begin, end - (rowSize / lanes), int64_t{0}});
  int64_t halo = llvm::divideCeilSigned(beyond, rowSize / memory.pieces);
  if (memory.pieces == lanes)
    return halo + kernel.halo;
  // Each side rounds its cuts down to its own unit.
  return halo + 1 +
         ((kernel.halo + 1) * llvm::divideCeilSigned(memory.pieces, lanes));
}

/// Returns whether any halo grew. With `givesUp`, those become whole.
bool LaneDivider::widen(Kernel &kernel, bool givesUp) {
  bool grew = false;
  auto raise = [&](int64_t &halo, int64_t needed, int64_t count) {
    if (needed <= halo)
      return;
    halo = givesUp || needed >= count / 2 ? kWhole : needed;
    grew = true;
  };
  for (const Use &use : kernel.uses)
    if (use.isWritten)
      raise(kernel.halo, use.memory->halo, kernel.op.getNumLanes());
  // A kernel may also read what it writes.
  for (const Use &use : kernel.uses) {
    int64_t needed = getHalo(kernel, use);
    raise(use.memory->halo, needed, use.memory->pieces);
  }
  return grew;
}

LaneDivider::LaneDivider(plan::ProgramOp program, const Traffic &traffic)
    : module(program->getParentOfType<ModuleOp>()), traffic(traffic) {
  for (plan::KernelOp op : module.getOps<plan::KernelOp>())
    addKernel(op);
  program.walk([&](plan::RepeatOp loop) {
    if (FlatSymbolRefAttr active = loop.getActiveAttr())
      getMemory(active.getAttr()).halo = kWhole;
  });
  // A halo that keeps growing does so with every tick or round.
  constexpr int kMaxPasses = 8;
  for (int pass = 0, grew = 1; grew; ++pass) {
    grew = 0;
    for (Kernel &kernel : llvm::reverse(kernels))
      grew += widen(kernel, pass >= kMaxPasses);
  }
}

void LaneDivider::record(Partition &partition) {
  double divided = 0, repeated = 0, most = -1;
  plan::KernelOp obstacle;
  for (Kernel &kernel : kernels) {
    double work = static_cast<double>(kernel.op.getCost()) *
                  static_cast<double>(kernel.op.getNumLanes()) *
                  static_cast<double>(traffic.kernels.at(kernel.op).rounds);
    (kernel.halo == kWhole ? repeated : divided) += work;
    if (kernel.halo == kWhole && work > most)
      std::tie(most, obstacle) = {work, kernel.op};
  }
  if (divided <= repeated) {
    if (!obstacle)
      partition.whyNotByLanes = "the model has no lanes";
    else
      partition.whyNotByLanes =
          formatv(worksOnTiles(obstacle) ? "kernel '{0}' works on tiles"
                  : obstacle.getNumLanes() == 1
                      ? "kernel '{0}' has just one lane"
                      : "every part would need all lanes of kernel '{0}'",
                  obstacle.getSymName());
    return;
  }

  for (Kernel &kernel : kernels)
    if (kernel.halo != kWhole)
      partition.halos[kernel.op.getSymNameAttr()] = kernel.halo;
  for (plan::BufferOp buffer : module.getOps<plan::BufferOp>()) {
    const Memory &memory = getMemory(buffer.getSymNameAttr());
    if (memory.halo != kWhole && memory.pieces != 0)
      partition.rows[buffer.getSymNameAttr()] = {
          memory.pieces,
          memory.rowSize / memory.pieces *
              getElementBytes(buffer.getType().getElementType()),
          memory.halo};
  }
}

//===----------------------------------------------------------------------===//
// Both
//===----------------------------------------------------------------------===//

Partition::Partition(plan::ProgramOp program, const Traffic &traffic) {
  auto module = program->getParentOfType<ModuleOp>();
  for (plan::KernelOp kernel : module.getOps<plan::KernelOp>()) {
    if (kernel.getSchedule() == plan::Schedule::Serial) {
      whyNotByTicks = whyNotByLanes =
          formatv("kernel '{0}' has side effects", kernel.getSymName());
      return;
    }
  }
  divideByTicks(program, SymbolTable(module), *this);
  LaneDivider(program, traffic).record(*this);
}

static std::string countOf(int64_t count, StringRef unit) {
  return formatv("{0:N} {1}{2}", count, unit, count == 1 ? "" : "s");
}

Division forsyde::describeDivision(ModuleOp plan) {
  plan::ProgramOp program = *plan.getOps<plan::ProgramOp>().begin();
  Partition partition(program, Traffic(program));
  Division division{"no, since " + partition.whyNotByTicks,
                    "no, since " + partition.whyNotByLanes};
  if (partition.whyNotByTicks.empty())
    division.byTicks =
        partition.overlap == 0
            ? "yes"
            : "yes, with an overlap of " + countOf(partition.overlap, "tick");
  if (!partition.whyNotByLanes.empty())
    return division;

  division.byLanes = "yes";
  for (plan::BufferOp input : plan.getOps<plan::BufferOp>()) {
    if (input.getKind() != plan::BufferKind::Input)
      continue;
    ForSyDeRows rows = partition.rows.lookup(input.getSymNameAttr());
    StringRef port = input.getPortAttr().getName();
    if (rows.pieces == 0)
      division.byLanes += formatv("; each part reads all of '{0}'", port);
    else if (rows.halo != 0)
      division.byLanes += formatv("; '{0}' has a halo of {1}", port,
                                  countOf(rows.halo, "lane"));
  }
  size_t repeated =
      llvm::range_size(plan.getOps<plan::KernelOp>()) - partition.halos.size();
  if (repeated != 0)
    division.byLanes +=
        formatv("; each part runs {0} of the kernels in full", repeated);
  return division;
}
