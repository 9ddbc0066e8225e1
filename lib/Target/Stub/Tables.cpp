//===- Tables.cpp - A plan as C for the runtime ---------------------------===//

#include "Tables.h"

#include "Escapes.h"
#include "forsyde/Dialect/Plan/IR/Locals.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;
using llvm::formatv;

//===----------------------------------------------------------------------===//
// Text in C
//===----------------------------------------------------------------------===//

std::string stub::quoteInLines(StringRef bytes, size_t bytesPerLine) {
  std::string lines;
  for (; !bytes.empty(); bytes = bytes.substr(bytesPerLine))
    lines += "\n    " + quote(bytes.take_front(bytesPerLine));
  return lines.empty() ? "\"\"" : lines;
}

Initializer &Initializer::add(StringRef member, int64_t number) {
  return number == 0 ? *this : add(member, Twine(number));
}

Initializer &Initializer::add(StringRef member, const Twine &text) {
  constexpr size_t kLineLength = 88;
  std::string value = text.str();
  if (value.empty())
    return *this;
  size_t column = members.size() - (members.rfind('\n') + 1);
  if (!members.empty())
    members +=
        column + member.size() + value.size() > kLineLength ? ",\n     " : ", ";
  members += formatv(".{0} = {1}", member, value);
  return *this;
}

/// The runtime's name for a case of one of the plan's enumerations.
template <typename Enum>
static std::string spellCase(Enum value) {
  return "ForSyDe" + llvm::convertToCamelFromSnakeCase(
                         plan::stringifyEnum(value), /*capitalizeFirst=*/true);
}

/// The bytes that, repeated, give a buffer's initial token. None means zero.
static SmallVector<char> getInitialPattern(plan::BufferOp buffer) {
  if (!buffer.getInitialAttr())
    return {};
  SmallVector<char> image = getTokenImage(buffer.getInitialAttr());
  // Equal records are no splat, since the attribute holds their bytes.
  size_t stride = getElementBytes(buffer.getType().getElementType());
  if (image.size() > stride &&
      ArrayRef(image).drop_front(stride) == ArrayRef(image).drop_back(stride))
    image.truncate(stride);
  if (llvm::all_of(image, [](char byte) { return byte == 0; }))
    image.clear();
  return image;
}

/// Defines an array with one row a line. Returns its name, unless it is empty.
std::string TablePrinter::defineTable(StringRef type, const Twine &name,
                                      ArrayRef<std::string> rows) {
  if (rows.empty())
    return "";
  os << "static const " << type << " " << name << "[] = {\n    "
     << llvm::join(rows, ",\n    ") << "};\n\n";
  return name.str();
}

//===----------------------------------------------------------------------===//
// The model
//===----------------------------------------------------------------------===//

TablePrinter::TablePrinter(const Interface &interface,
                           ArrayRef<ProgramRows> programs, raw_ostream &os)
    : interface(interface), programs(programs), os(os) {
  // The inputs come first, then the outputs, and then all others.
  using Kind = plan::BufferKind;
  for (Kind group : {Kind::Input, Kind::Output, Kind::Scratch})
    for (auto buffer :
         interface.cpu->getParentRegion()->getOps<plan::BufferOp>()) {
      StringAttr symbol = buffer.getSymNameAttr();
      auto uses = [&](auto &program) { return program.uses.contains(symbol); };
      if (std::min(buffer.getKind(), Kind::Scratch) == group &&
          (buffer.getPort() || llvm::any_of(programs, uses))) {
        positions[symbol] = static_cast<int>(buffers.size());
        buffers.push_back(buffer);
      }
    }
}

std::string TablePrinter::describeSegments(const KernelRow &row) {
  const ForSyDeSegments &segments = row.segments;
  if (segments.capacity == 0)
    return "";
  auto *clock = llvm::find_if(
      buffers, [](plan::BufferOp buffer) { return buffer.getClock(); });
  Initializer text;
  text.add("capacity", segments.capacity)
      .add("guesses", segments.guesses)
      .add("pending", row.pending ? getPosition(row.pending) : 0)
      .add("period", segments.period)
      .add("clock", segments.period ? clock - buffers.begin() : 0)
      .add("margin", segments.margin);
  if (const int64_t *forced = segments.forced; forced[0] != 0)
    text.add("forced",
             formatv("{{{0}, {1}, {2}}", forced[0], forced[1], forced[2]));
  return text.str();
}

std::string TablePrinter::describeKernel(KernelRow row, bool isLinked) {
  // C++ has no compound literals, so each array needs a name.
  auto defineArray = [&](StringRef type, ArrayRef<std::string> elements) {
    if (elements.empty())
      return std::string();
    std::string name = formatv("forsydeArray{0}", numArrays++);
    os << formatv("static const {0} {1}[] = {{{2}};\n", type, name,
                  llvm::join(elements, ", "));
    return name;
  };
  SmallVector<std::string> operands, footprints;
  for (FlatSymbolRefAttr buffer : row.op.getBuffers())
    operands.push_back(llvm::itostr(getPosition(buffer)));
  for (auto [isKnown, ahead, behind, completes] : row.operandFootprints)
    footprints.push_back(
        formatv("{{{0}, {1}, {2}, {3}}", isKnown, ahead, behind, completes));
  Initializer text;
  text.add("name", quote(row.label))
      .add("schedule", spellCase(static_cast<plan::Schedule>(row.schedule)))
      .add("lanes", row.lanes)
      .add("items", row.items)
      .add("workgroup", row.workgroup)
      .add("moreWorkgroups", row.moreWorkgroups)
      .add("isOnDevice", row.isOnDevice)
      .add("isTiled", row.isTiled)
      .add("hasLookBack", row.hasLookBack)
      .add("buffers", defineArray("int32_t", operands))
      .add("numReads", static_cast<int64_t>(row.op.getReads().size()))
      .add("numBuffers", static_cast<int64_t>(operands.size()));
  std::string symbol =
      plan::getKernelSymbol(interface.name, row.op.getSymName());
  if (isLinked && row.isOnDevice) {
    text.add("entry", quote(symbol));
  } else if (isLinked) {
    std::string locals = plan::getLocalsSymbol(symbol);
    os << formatv("extern ForSyDeFunction {0};\nextern const int64_t {1};\n",
                  symbol, locals);
    text.add("function", symbol).add("localBytes", "&" + locals);
  }
  return text.add("cost", row.cost)
      .add("tickBytes", row.tickBytes)
      .add("launchBytes", row.launchBytes)
      .add("rounds", row.rounds)
      .add("step", row.step)
      .add("isDivided", row.isDivided)
      .add("halo", row.halo)
      .add("firstTick", row.firstTick)
      .add("footprints", defineArray("ForSyDeFootprint", footprints))
      .add("segments", describeSegments(row))
      .str();
}

/// If only the last ticks of a block have anything to do, as when the kernel
/// saves a delay line, their number. Otherwise 0.
static int64_t countLastTicks(plan::KernelOp kernel) {
  auto root = dyn_cast<plan::ForallOp>(kernel.getRoot());
  return root && root.getMainBlock().empty() && root.getBefore(0) == 0 &&
                 root.getLastEdgeAxis() == 0
             ? root.getAfter(0)
             : 0;
}

/// `ticks` is the C for the first of the steps' ticks and for their end.
void TablePrinter::printSteps(const ProgramRows &program, Region &steps,
                              StringRef ticks, unsigned indent, bool isLinked) {
  for (Operation &step : steps.getOps()) {
    os.indent(indent);
    if (auto launch = dyn_cast<plan::LaunchOp>(step)) {
      const auto *kernel =
          program.kernels.find(launch.getKernelAttr().getAttr());
      if (launch.getSegments()) {
        os << formatv("forsydeLaunchSegments(instance, {0} /* {1} */);\n",
                      kernel - program.kernels.begin(), launch.getKernel());
        continue;
      }
      std::string range = ticks.str();
      // An emitted kernel always starts at the block's first tick.
      if (int64_t last = countLastTicks(kernel->second.op);
          last != 0 && isLinked && isa<plan::ProgramOp>(step.getParentOp()))
        range = formatv("ticks > {0} ? ticks - {0} : 0, ticks", last);
      os << formatv("forsydeLaunch(instance, {0} /* {1} */, {2});\n",
                    kernel - program.kernels.begin(), launch.getKernel(),
                    range);
    } else if (auto swap = dyn_cast<plan::SwapOp>(step)) {
      os << formatv("forsydeSwap(instance, {0} /* {1} */, {2} /* {3} */);\n",
                    getPosition(swap.getFirstAttr()), swap.getFirst(),
                    getPosition(swap.getSecondAttr()), swap.getSecond());
    } else if (auto repeat = dyn_cast<plan::RepeatOp>(step)) {
      std::string round = formatv("round{0}", indent / 2);
      os << formatv("for (int64_t {0} = 0; {0} < {1}; ++{0}) {{\n", round,
                    spell(repeat.getCount(), "forsydeGetSizes(instance)"));
      os.indent(indent + 2) << formatv(
          "if (!forsydeBeginRound(instance, {0}, {1}, {2}, {3})) break;\n",
          round, getPosition(repeat.getCounterAttr()),
          getPosition(repeat.getActiveAttr()), ticks);
      printSteps(program, repeat.getRegion(), ticks, indent + 2, isLinked);
      os.indent(indent) << "}\n";
    } else {
      auto cycle = cast<plan::EachTickOp>(step);
      std::string count = std::to_string(cycle.getStep());
      std::string end = "tick + " + count;
      if (cycle.getStep() == 1) {
        os << "for (int64_t tick = 0; tick < ticks; ++tick) {\n";
      } else {
        os << "for (int64_t tick = 0; tick < ticks; tick += " << count
           << ") {\n";
        end = formatv("{0} < ticks ? {0} : ticks", end).str();
      }
      printSteps(program, cycle.getRegion(), "tick, " + end, indent + 2,
                 isLinked);
      os.indent(indent) << "}\n";
    }
  }
}

/// Returns the program's address.
std::string TablePrinter::printProgram(const ProgramRows &program,
                                       bool isLinked) {
  plan::ProgramOp op = program.op;
  std::string name =
      op.getTarget() == plan::Target::CPU ? "forsydeCpu" : "forsydeGpu";
  SmallVector<std::string> kernels, uses;
  for (const KernelRow &row : llvm::make_second_range(program.kernels))
    kernels.push_back(describeKernel(row, isLinked));
  for (plan::BufferOp buffer : buffers) {
    auto [onHost, onDevice, rows, firstTick] =
        program.uses.lookup(buffer.getSymNameAttr());
    Initializer use;
    use.add("onHost", Twine(int{onHost})).add("onDevice", onDevice);
    if (rows.pieces != 0)
      use.add("rows", formatv("{{{0}, {1}, {2}}", rows.pieces, rows.pieceBytes,
                              rows.halo));
    uses.push_back(formatv("/* {0} */ {1}", buffer.getSymName(),
                           use.add("firstTick", firstTick).str()));
  }
  Initializer text;
  text.add("kernels", defineTable("ForSyDeKernel", name + "Kernels", kernels))
      .add("numKernels", static_cast<int64_t>(kernels.size()))
      .add("uses", defineTable("ForSyDeUse", name + "Uses", uses))
      .add("runBlock", name + "Steps");
  if (isLinked)
    text.add("partition", formatv("{{{0}, {1}, {2}, {3}, {4}}",
                                  program.whyNotByTicks.empty(),
                                  program.whyNotByLanes.empty(),
                                  program.overlap, quote(program.whyNotByTicks),
                                  quote(program.whyNotByLanes)));
  os << "static void " << name
     << "Steps(forsyde_instance *instance, int64_t ticks) {\n"
     << (kernels.empty() ? "  (void)instance, (void)ticks;\n" : "");
  printSteps(program, op.getRegion(), "0, ticks", 2, isLinked);
  os << formatv("}\n\nstatic const ForSyDeProgram {0}Program =\n    {1};\n\n",
                name, text.str());
  return "&" + name + "Program";
}

void TablePrinter::printModel(
    StringRef ptx, StringRef statics,
    function_ref<std::string(plan::BufferOp, StringRef)> spellInitial) {
  SmallVector<std::string> rows;
  for (plan::BufferOp buffer : buffers) {
    PortAttr port = buffer.getPortAttr();
    SmallVector<char> bytes = getInitialPattern(buffer);
    Initializer row;
    row.add("name", quote(port ? port.getName() : buffer.getSymNameAttr()))
        .add("kind", spellCase(buffer.getKind()))
        .add("tokenBytes", getTokenBytes(buffer).getUsual())
        .add("alignment",
             getElementAlignment(buffer.getType().getElementType()))
        .add("state", buffer.getOf() ? getPosition(buffer.getOfAttr()) : 0);
    if (!bytes.empty())
      row.add("initial", spellInitial(buffer, {bytes.data(), bytes.size()}))
          .add("initialBytes", static_cast<int64_t>(bytes.size()));
    row.add("isClock", buffer.getClock())
        .add("isRecurrent", buffer.getRecurrent());
    rows.push_back(row.str());
  }
  Initializer model;
  model.add("buffers", defineTable("ForSyDeBufferInfo", "forsydeBuffers", rows))
      .add("numBuffers", static_cast<int64_t>(rows.size()))
      .add("numArguments",
           Twine(interface.inputs.size() + interface.outputs.size()));
  for (const ProgramRows &program : programs)
    model.add(stringifyEnum(plan::ProgramOp(program.op).getTarget()),
              printProgram(program, !ptx.empty()));
  model.add("ptx", ptx)
      .add("statics", statics)
      .add("shared", "&forsydeShared")
      .add("isCpuOnly", programs.back().isCpuOnly)
      .add("wantsGpu", programs.back().wantsGpu)
      .add("mayPointFromHeap", mayPointFromHeap(interface.cpu->getParentOp()));
  if (!interface.sizes.empty())
    printMeasure(model);
  os << "static struct ForSyDeShared *forsydeShared;\n"
     << "static const ForSyDeModel forsydeModel =\n    " << model.str()
     << ";\n\n";
}

//===----------------------------------------------------------------------===//
// The API
//===----------------------------------------------------------------------===//

static constexpr const char *kAPI =
    R"(static forsyde_status forsydeCreateModel(forsyde_instance **result,
                                         const forsyde_options *options) {{
  return forsydeCreate(&forsydeModel, result, options);
}

forsyde_status {0}_create({0}_model **model, const forsyde_options *options) {{
  return forsydeCreateModel((forsyde_instance **)model, options);
}

forsyde_status {0}_run({0}_model *model, int64_t ticks{1}) {{
  void *const arguments[] = {{{2}NULL};
  return forsydeRun((forsyde_instance *)model, ticks, arguments, NULL);
}

{3}forsyde_status {0}_reset({0}_model *model) {{
  return forsydeReset((forsyde_instance *)model);
}

const char *{0}_error(const {0}_model *model) {{
  return forsydeGetError((const forsyde_instance *)model);
}

void {0}_destroy({0}_model *model) {{
  forsydeDestroy((forsyde_instance *)model);
}

const forsyde_table *{0}_table(void) {{
  static const forsyde_table table = {{
    {4},{5},
    forsydeCreateModel, forsydeRun, forsydeSet, forsydeReset, forsydeGetError,
    forsydeDestroy, forsydeGetStateBytes, forsydeSave, forsydeLoad,
    forsydeGetTarget, forsydeGetDevice, forsydeGetLaunches,
    {6}};
  return &table;
}
)";

void TablePrinter::printAPI(StringRef version, StringRef tail) {
  std::string parameters, arguments, setters;
  auto addPorts = [&](ArrayRef<Port> ports, StringRef qualifier) {
    for (const Port &port : ports) {
      parameters += formatv(",\n    {0}{1} *{2}", qualifier, port.element,
                            port.identifier);
      arguments += "(void *)" + port.identifier + ", ";
    }
  };
  addPorts(interface.inputs, "const ");
  addPorts(interface.outputs, "");
  for (auto [index, port] : llvm::enumerate(interface.parameters))
    setters += formatv("forsyde_status {0}({1}_model *model, const {2} *value) "
                       "{{\n  return forsydeSet((forsyde_instance *)model, "
                       "{3}, value);\n}\n\n",
                       port.identifier, interface.name, port.element, index);
  os << formatv(kAPI, interface.name, parameters, arguments, setters, version,
                quoteInLines(interface.toJSON(), 60), tail);
  if (!interface.sizes.empty())
    printResize();
}
