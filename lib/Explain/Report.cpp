//===- Report.cpp - The text of forsyde explain ---------------------------===//

#include "Findings.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "forsyde/Dialect/Plan/Transforms/Reach.h"
#include "forsyde/Target/Stub/Estimate.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include <cmath>

using namespace mlir;
using namespace forsyde;
using namespace forsyde::explanation;
using llvm::formatv;

constexpr size_t kMaxListed = 8;

static std::string countOf(uint64_t count, StringRef one, StringRef many) {
  return formatv("{0:N} {1}", count, count == 1 ? one : many);
}

static std::string formatBytes(double bytes) {
  if (bytes < 1e3)
    return formatv("{0} B", int64_t(bytes));
  const char *unit = "kMGT";
  while ((bytes /= 1e3) >= 1e3 && unit[1] != 0)
    ++unit;
  return formatv("{0:F1} {1}B", bytes, *unit);
}

static std::string formatSeconds(double seconds) {
  if (seconds < 1e-3)
    return formatv("{0:F1} us", seconds * 1e6);
  if (seconds < 1)
    return formatv("{0:F1} ms", seconds * 1e3);
  return formatv("{0:F1} s", seconds);
}

std::string explanation::listProcesses(ArrayRef<Process *> processes,
                                       size_t limit) {
  auto join = [](ArrayRef<Process *> some) {
    return llvm::join(
        llvm::map_range(some, [](Process *one) { return StringRef(one->id); }),
        ", ");
  };
  if (processes.size() <= limit)
    return join(processes);
  return formatv("{0}, ..., {1} ({2:N} in all)",
                 join(processes.take_front(limit - 1)), processes.back()->id,
                 processes.size());
}

namespace {
class Report {
public:
  Report(Findings &findings, bool cpuOnly)
      : findings(findings), cpuOnly(cpuOnly), symbols(findings.plan) {}
  std::string write();

private:
  void writePeriod();
  void writeKernel(Kernel &kernel);
  void writeDivision();
  void writeEstimates();
  void writeBuffers(StringRef label, ArrayAttr names);
  void writeLine(StringRef label, const Twine &line) {
    os << formatv("  {0,-11}", label) << line << '\n';
  }
  double getBytesPerTick(Kernel &kernel);

  Findings &findings;
  bool cpuOnly;
  SymbolTable symbols;
  std::string text;
  llvm::raw_string_ostream os{text};
};
} // namespace

/// How often a tick runs the kernel, at most.
static uint64_t getRounds(plan::LaunchOp launch) {
  uint64_t rounds = 1;
  for (Operation *op = launch; op; op = op->getParentOp())
    if (auto loop = dyn_cast<plan::RepeatOp>(op))
      rounds = llvm::SaturatingMultiply(rounds,
                                        uint64_t(loop.getCount().getUsual()));
  return rounds;
}

static std::string describeSegments(Kernel &kernel) {
  plan::SegmentsAttr segments = kernel.launch.getSegmentsAttr();
  if (segments.getPeriod() != 0)
    return formatv("a scan over the ticks, in runs of {0:N}",
                   segments.getPeriod());
  if (!segments.getPending())
    return "a scan over the ticks, which is exact for integers";
  return formatv("segments side by side, from guessed states that are "
                 "verified; in order on the {0} if guessing does not pay",
                 kernel.op.getDevice() ? "GPU" : "CPU");
}

static std::string describeTime(Kernel &kernel) {
  plan::KernelOp op = kernel.op;
  std::string time = "all ticks at once";
  auto cycle = kernel.launch->getParentOfType<plan::EachTickOp>();
  if (cycle && cycle.getStep() > 1)
    time = formatv("{0:N} ticks a launch, the length of its cycle's delay",
                   cycle.getStep());
  else if (cycle)
    time = "one launch a tick, since a tick must end before the next starts";
  else if (op.getSchedule() == plan::Schedule::Serial)
    time = "tick by tick and lane by lane, on one thread";
  else if (kernel.launch.getSegments())
    time = describeSegments(kernel);
  else if (op.getSchedule() == plan::Schedule::Lanes)
    time = "each lane takes its ticks in order, and keeps its own state";
  else if (int64_t back = plan::getTickReach(op).back)
    time += formatv("; a tick looks up to {0:N} back", back);
  if (auto loop = kernel.launch->getParentOfType<plan::RepeatOp>())
    time += formatv("; in a loop of {0}{1}", loop.getActive() ? "up to " : "",
                    countOf(getRounds(kernel.launch), "round", "rounds"));
  if (op.getIterations() > 1)
    time += formatv("; a launch runs {0} iterations", op.getIterations());
  return time;
}

static std::string formatShape(ShapeRef shape) {
  SmallVector<std::string> axes;
  for (Extent extent : shape)
    if (extent != 1)
      axes.push_back(extent.isConstant()
                         ? formatv("{0:N}", int64_t(extent)).str()
                         : extent.str());
  return axes.empty() ? "1" : llvm::join(axes, " x ");
}

/// The loops over boxes in a tiled kernel, if `plan-tile` made it.
static SmallVector<plan::ForallOp> getBoxes(plan::KernelOp op) {
  return llvm::filter_to_vector(
      op.getRoot()->getRegion(0).getOps<plan::ForallOp>(),
      [](plan::ForallOp loop) { return loop.getBox().has_value(); });
}

/// The loop of the kernel's own processes, which has neither a halo nor words
/// in the place of items. That is one with a nest, or the largest that computes
/// what the kernel stores, or else the least.
static plan::ForallOp getOwnLoop(ArrayRef<plan::ForallOp> boxes) {
  auto getRank = [](plan::ForallOp loop) {
    bool hasCalls = false, hasNest = false, stores = false;
    loop.walk([&](Operation *op) {
      auto view = dyn_cast<plan::ViewOp>(op);
      hasCalls |= isa<plan::CallOp>(op);
      hasNest |= op->hasAttr(plan::kLockstepAttrName);
      stores |=
          view && view.getFilled() && isa<BlockArgument>(view.getSource());
    });
    int64_t items = llvm::product_of(*loop.getBox());
    return std::tuple(!hasNest, stores && hasCalls ? -items : items, !hasCalls);
  };
  return *llvm::min_element(boxes, [&](plan::ForallOp lhs, plan::ForallOp rhs) {
    return getRank(lhs) < getRank(rhs);
  });
}

static std::string describeTiles(plan::KernelOp op) {
  SmallVector<plan::ForallOp> boxes = getBoxes(op);
  std::string tiles = "each lane is a tile of a fold";
  if (!boxes.empty())
    tiles = formatShape(toShape(*getOwnLoop(boxes).getBox())) + " items each";
  int64_t bytes = 0;
  for (auto memory : op.getOps<plan::SharedOp>())
    bytes += memory.getType().getBytes();
  if (bytes != 0)
    tiles += formatv(", with {0} in {1}", formatBytes(double(bytes)),
                     op.getDevice() ? "shared memory" : "the cache");
  return tiles;
}

static std::string describeThreads(plan::KernelOp op) {
  if (op.isTiled()) {
    SmallVector<plan::ForallOp> boxes = getBoxes(op);
    plan::ForallOp own = boxes.empty() ? nullptr : getOwnLoop(boxes);
    std::string threads =
        formatv("{0} take each tile together", op.getWorkgroup());
    if (own && own.getPatch() && own.getGroupSize() > 1)
      threads += ", and each " + formatShape(toShape(*own.getPatch())) +
                 " items through their loops";
    return threads;
  }
  auto root = cast<plan::ForallOp>(op.getRoot());
  int64_t items = root.getGroupSize();
  std::string threads = "each takes " + countOf(items, "lane or tick",
                                                "neighbouring lanes or ticks");
  if (op.getSchedule() == plan::Schedule::Lanes)
    threads = formatv("one a lane{0}, which loads {1} at a time",
                      op.getSegments() ? " and segment" : "",
                      countOf(items, "tick", "ticks"));
  else if (root.getGroup() && items > root.getGroup()->back())
    threads += formatv(", in {0} rows", items / root.getGroup()->back());
  if (op.getWorkgroup() != 0)
    threads += formatv("; {0} a workgroup", op.getWorkgroup());
  return threads;
}

void Report::writeBuffers(StringRef label, ArrayAttr names) {
  for (auto name : names.getAsRange<FlatSymbolRefAttr>()) {
    auto buffer = symbols.lookup<plan::BufferOp>(name.getAttr());
    plan::BufferKind kind = buffer.getKind();
    writeLine(
        std::exchange(label, ""),
        formatv(
            "{0} ({1}, {2}{3})",
            buffer.getPort() ? buffer.getPort()->getName()
                             : buffer.getSymName(),
            kind == plan::BufferKind::Next ? "state" : stringifyEnum(kind),
            formatBytes(double(buffer.getType().getTokenBytes().getUsual())),
            buffer.isPerTick() ? " a tick" : ""));
  }
}

double Report::getBytesPerTick(Kernel &kernel) {
  double bytes = 0;
  for (FlatSymbolRefAttr name : kernel.op.getBuffers())
    if (auto buffer = symbols.lookup<plan::BufferOp>(name.getAttr());
        buffer.isPerTick())
      bytes += double(buffer.getType().getTokenBytes().getUsual());
  return bytes * double(getRounds(kernel.launch));
}

namespace {
/// A row of kPeriodAttrName, which a user may have edited in a saved model.
struct Row {
  StringRef getText(StringRef key) const {
    auto text = cells.getAs<StringAttr>(key);
    return text ? text.getValue() : "";
  }
  uint64_t getNumber(StringRef key) const {
    auto number = cells.getAs<IntegerAttr>(key);
    return number ? number.getValue().getLimitedValue() : 0;
  }

  DictionaryAttr cells;
};
} // namespace

void Report::writePeriod() {
  auto getRows = [&](StringRef key) {
    SmallVector<Row> rows;
    if (auto table = findings.period.getAs<ArrayAttr>(key))
      for (Attribute row : table)
        if (auto cells = dyn_cast<DictionaryAttr>(row))
          rows.push_back({cells});
    return rows;
  };
  os << "\nRepetition vector; a tick is one period\n"
     << formatv("  {0,11}  {1}\n", "firings", "actor");
  for (Row actor : getRows("actors"))
    os << formatv("  {0,11:N}  {1}: {2}\n", actor.getNumber("firings"),
                  actor.getText("name"), actor.getText("manner"));
  for (Row cycle : getRows("cycles"))
    os << "A cycle runs as " << cycle.getText("schedule") << ".\n";

  constexpr const char *kColumns = "  {0,11}{1,10}{2,10}  {3}\n";
  os << "\nBuffers, unless fusion removes them\n"
     << formatv(kColumns, "tokens", "initial", "size", "channel");
  for (Row channel : getRows("channels")) {
    uint64_t tokens = channel.getNumber("tokens");
    uint64_t initial = channel.getNumber("initial");
    double bytes =
        double(channel.getNumber("bytes")) * double(tokens + initial);
    os << formatv(kColumns, formatv("{0:N}", tokens), formatv("{0:N}", initial),
                  bytes == 0 ? "varies" : formatBytes(bytes),
                  channel.getText("name"));
  }
}

void Report::writeKernel(Kernel &kernel) {
  plan::KernelOp op = kernel.op;
  os << "\nKernel " << op.getDisplayName() << '\n';
  writeLine("processes", kernel.processes.empty()
                             ? "none; it copies to an output"
                             : listProcesses(kernel.processes, kMaxListed));
  writeLine("place", kernel.onDevice          ? "GPU"
                     : kernel.whyHost.empty() ? "CPU"
                                              : "CPU, since " + kernel.whyHost);
  SmallVector<plan::ForallOp> boxes = getBoxes(op);
  writeLine("lanes",
            formatShape(boxes.empty()
                            ? op.getShape()
                            : getOwnLoop(boxes).getShape().drop_front()));
  if (op.isTiled())
    writeLine("tiles", describeTiles(op));
  if (op.getOnlyIfAttr())
    writeLine(
        "sizes",
        "for rows up to their usual length; longer ones take several kernels");
  if (!kernel.whyUntiled.empty())
    writeLine("not tiled", kernel.whyUntiled);
  writeLine("time", describeTime(kernel));
  if (!kernel.whyInOrder.empty())
    writeLine("in order", "since " + kernel.whyInOrder);
  if (kernel.onDevice)
    writeLine("threads", describeThreads(kernel.usual));
  writeBuffers("reads", op.getReads());
  writeBuffers("writes", op.getWrites());
  for (auto &[why, processes] : kernel.whyStored)
    writeLine("not fused", listProcesses(processes, kMaxListed) + ": " + why);
}

void Report::writeDivision() {
  plan::DivisionAttr division = findings.program.getDivisionAttr();
  std::string byTicks = "yes", byLanes = "yes";
  if (division.getOverlap() != 0)
    byTicks += ", with an overlap of " +
               countOf(division.getOverlap(), "tick", "ticks");
  for (plan::BufferOp input : findings.plan.getOps<plan::BufferOp>()) {
    if (input.getKind() != plan::BufferKind::Input)
      continue;
    auto rows = division.getRows().getAs<DenseI64ArrayAttr>(input.getSymName());
    StringRef port = input.getPortAttr().getName();
    if (!rows)
      byLanes += formatv("; each part reads all of '{0}'", port);
    else if (rows[2] != 0)
      byLanes += formatv("; '{0}' has a halo of {1}", port,
                         formatBytes(double(rows[1] * rows[2])));
  }
  if (size_t repeated = findings.kernels.size() - division.getHalos().size())
    byLanes += formatv("; each part runs {0} of the kernels in full", repeated);

  auto write = [&](StringRef way, StringAttr whyNot, const std::string &how) {
    writeLine(way, whyNot ? "no, since " + whyNot.str() : how);
  };
  os << "\nDivision among devices or ranks\n";
  write("by ticks", division.getWhyNotByTicks(), byTicks);
  write("by lanes", division.getWhyNotByLanes(), byLanes);
}

void Report::writeEstimates() {
  Estimate first = estimateCall(findings.plan, 1, /*dataOnDevice=*/false);
  if (cpuOnly || std::isinf(first.gpu))
    return;
  auto writeRow = [&](auto... cells) {
    os << formatv("  {0,9}{1,12}{2,12}{3,26}\n", cells...);
  };
  os << "\nEstimated time of a call\n";
  writeRow("ticks", "CPU", "GPU", "GPU, with its data there");
  for (int64_t ticks : {1, 1000, 1000000}) {
    Estimate host = estimateCall(findings.plan, ticks, /*dataOnDevice=*/false);
    writeRow(
        formatv("{0:N}", ticks).str(), formatSeconds(host.cpu),
        formatSeconds(host.gpu),
        formatSeconds(
            estimateCall(findings.plan, ticks, /*dataOnDevice=*/true).gpu));
  }
  if (first.wantsGpu)
    os << "The model's placement has --target=auto take the GPU.\n";
  else
    os << "--target=auto takes the GPU once that saves the "
       << formatSeconds(first.start) << " of starting it.\n";
}

std::string Report::write() {
  Processes unused;
  size_t numProcesses = 0;
  for (Process &process : findings.processes) {
    numProcesses += process.role != Process::Role::Port;
    if (process.role == Process::Role::Function && !process.leader)
      unused.push_back(&process);
  }
  double bytes = 0;
  for (Kernel &kernel : findings.kernels)
    bytes += getBytesPerTick(kernel);
  os << countOf(numProcesses, "process", "processes") << " in "
     << countOf(findings.kernels.size(), "kernel", "kernels")
     << ". A tick moves up to " << formatBytes(bytes) << ".\n";
  std::vector<std::string> usual;
  for (Extent size : getDynamicSizes(findings.plan))
    usual.push_back(formatv("{0} = {1}", size.str(), size.getUsual()));
  if (!usual.empty())
    os << "The sizes are dynamic. Choices and figures are for "
       << llvm::join(usual, ", ") << ".\n";
  if (!unused.empty())
    os << "No output depends on " << listProcesses(unused, kMaxListed) << ".\n";
  if (findings.period)
    writePeriod();
  for (Kernel &kernel : findings.kernels)
    writeKernel(kernel);
  writeDivision();
  writeEstimates();
  return text;
}

std::string explanation::writeReport(Findings &findings, bool cpuOnly) {
  return Report(findings, cpuOnly).write();
}
