//===- Stub.cpp - From a plan, through EmitC, to the host stub ------------===//
//
// Buffers and kernels become tables for the runtime, and the program a function
// that calls its steps. The API's functions only add types.
//
//===----------------------------------------------------------------------===//

#include "forsyde/Target/Stub/Stub.h"

#include "Escapes.h"
#include "Interface.h"
#include "Partition.h"
#include "forsyde/Dialect/ForSyDe/IR/Overrides.h"
#include "forsyde/Dialect/Plan/IR/Locals.h"
#include "mlir/Dialect/EmitC/IR/EmitC.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Target/Cpp/CppEmitter.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::stub;
using llvm::formatv;

static constexpr llvm::StringLiteral kProgramTypes =
#include "Program.h.inc"
    ;

/// A literal for `bytes`, in lines of a readable length.
static std::string quoteInLines(StringRef bytes, size_t bytesPerLine) {
  std::string lines;
  for (; !bytes.empty(); bytes = bytes.substr(bytesPerLine))
    lines += "\n    " + quote(bytes.take_front(bytesPerLine));
  return lines;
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

namespace {
/// What the steps at some point of the program run on.
struct Scope {
  Value instance, tickBegin, tickEnd;
};

/// Builds the stub as a module of EmitC. Its own names have no underscore, and
/// so differ from all that come from the model.
class StubBuilder {
public:
  StubBuilder(ModuleOp source, const Interface &interface, ModuleOp stub);
  void build();

private:
  void findUses();
  std::string describeFirstTick(StringAttr symbol) const {
    int64_t tick = partition.firstTicks.lookup(symbol);
    return tick == 0 ? "" : ", .firstTick = " + llvm::itostr(tick);
  }
  std::string describeBuffer(plan::BufferOp buffer);
  std::string describeKernel(plan::KernelOp kernel);
  void buildRunBlock();
  void buildSteps(Region &steps, const Scope &scope);
  void buildRepeat(plan::RepeatOp repeat, const Scope &scope);
  void buildTables();
  void buildAPI();
  void buildRun();

  Type opaque(StringRef name) {
    return emitc::OpaqueType::get(builder.getContext(), name);
  }
  Type pointerTo(StringRef name) {
    return emitc::PointerType::get(opaque(name));
  }
  Value literal(const Twine &text) {
    return emitc::LiteralOp::create(builder, builder.getI64Type(), text.str());
  }
  /// The number by which the runtime knows a buffer or kernel; -1 for none.
  int position(FlatSymbolRefAttr symbol) const {
    return symbol ? positions.at(symbol.getAttr()) : -1;
  }
  void verbatim(const Twine &text, ValueRange arguments = {}) {
    emitc::VerbatimOp::create(builder, text.str(), arguments);
  }
  void defineConstant(StringRef name, StringRef type, StringRef value,
                      std::optional<int64_t> length = {});
  /// Defines an array with one row a line. Returns how to refer to it.
  std::string defineTable(StringRef name, StringRef type,
                          ArrayRef<std::string> rows);
  void loop(Value begin, Value end, function_ref<void(Value)> body);
  Value call(StringRef callee, ValueRange arguments, Type result = {});
  /// The body gives the value to return, if there is one.
  emitc::FuncOp defineFunction(const Twine &name, TypeRange arguments,
                               function_ref<Value(ValueRange)> body);
  Value toInstance(Value model) {
    return emitc::CastOp::create(builder, instanceType, model);
  }

  const Interface &interface;
  ImplicitLocOpBuilder builder;
  Type instanceType, modelType, statusType;
  SmallVector<plan::BufferOp> buffers;
  SmallVector<plan::KernelOp> kernels;
  DenseMap<StringAttr, int> positions;
  Traffic traffic;
  Partition partition;

  /// Buffers that exchange their memory need it on the same sides.
  DenseSet<StringAttr> usedOnHost, usedOnDevice;
};
} // namespace

StubBuilder::StubBuilder(ModuleOp source, const Interface &interface,
                         ModuleOp stub)
    : interface(interface), builder(ImplicitLocOpBuilder::atBlockEnd(
                                source.getLoc(), stub.getBody())),
      instanceType(pointerTo("forsyde_instance")),
      modelType(pointerTo(interface.name + "_model")),
      statusType(opaque("forsyde_status")),
      buffers(source.getOps<plan::BufferOp>()),
      kernels(source.getOps<plan::KernelOp>()), traffic(interface.program),
      partition(interface.program, traffic) {
  for (auto [index, buffer] : llvm::enumerate(buffers))
    positions[buffer.getSymNameAttr()] = static_cast<int>(index);
  for (auto [index, kernel] : llvm::enumerate(kernels))
    positions[kernel.getSymNameAttr()] = static_cast<int>(index);
}

void StubBuilder::build() {
  std::string header;
  llvm::raw_string_ostream os(header);
  printHeader(interface, os);
  verbatim(header);
  verbatim(kProgramTypes);
  findUses();
  buildRunBlock();
  buildTables();
  buildAPI();
}

//===----------------------------------------------------------------------===//
// Pieces of C
//===----------------------------------------------------------------------===//

void StubBuilder::defineConstant(StringRef name, StringRef type,
                                 StringRef value,
                                 std::optional<int64_t> length) {
  Type declared = opaque(type);
  if (length)
    declared = emitc::ArrayType::get({*length}, declared);
  emitc::GlobalOp::create(builder, name, declared,
                          emitc::OpaqueAttr::get(builder.getContext(), value),
                          /*extern_specifier=*/false, /*static_specifier=*/true,
                          /*const_specifier=*/true);
}

std::string StubBuilder::defineTable(StringRef name, StringRef type,
                                     ArrayRef<std::string> rows) {
  if (rows.empty())
    return "NULL";
  defineConstant(name, type, "{\n  " + llvm::join(rows, ",\n  ") + "\n}",
                 rows.size());
  return name.str();
}

void StubBuilder::loop(Value begin, Value end, function_ref<void(Value)> body) {
  auto loop = emitc::ForOp::create(builder, begin, end, literal("1"));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  body(loop.getInductionVar());
}

Value StubBuilder::call(StringRef callee, ValueRange arguments, Type result) {
  auto call = emitc::CallOpaqueOp::create(
      builder, result ? TypeRange(result) : TypeRange(), callee, arguments);
  return result ? call.getResult(0) : Value();
}

emitc::FuncOp
StubBuilder::defineFunction(const Twine &name, TypeRange arguments,
                            function_ref<Value(ValueRange)> body) {
  verbatim("");
  auto function = emitc::FuncOp::create(builder, name.str(),
                                        builder.getFunctionType(arguments, {}));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(function.addEntryBlock());
  Value result = body(function.getArguments());
  emitc::ReturnOp::create(builder, result);
  if (result)
    function.setType(builder.getFunctionType(arguments, result.getType()));
  return function;
}

//===----------------------------------------------------------------------===//
// The program
//===----------------------------------------------------------------------===//

void StubBuilder::buildRunBlock() {
  defineFunction("runBlock", {instanceType, builder.getI64Type()},
                 [&](ValueRange arguments) {
                   buildSteps(interface.program->getRegion(0),
                              {arguments[0], literal("0"), arguments[1]});
                   return Value();
                 })
      .setSpecifiersAttr(builder.getStrArrayAttr({"static"}));
  verbatim("");
}

void StubBuilder::buildSteps(Region &steps, const Scope &scope) {
  auto refer = [&](FlatSymbolRefAttr symbol) {
    return literal(Twine(position(symbol)) + " /* " + symbol.getValue() +
                   " */");
  };
  for (Operation &step : steps.getOps()) {
    llvm::TypeSwitch<Operation *>(&step)
        .Case([&](plan::LaunchOp launch) {
          call("forsydeLaunch", {scope.instance, refer(launch.getKernelAttr()),
                                 scope.tickBegin, scope.tickEnd});
        })
        .Case([&](plan::SwapOp swap) {
          call("forsydeSwap", {scope.instance, refer(swap.getFirstAttr()),
                               refer(swap.getSecondAttr())});
        })
        .Case([&](plan::EachTickOp eachTick) {
          loop(scope.tickBegin, scope.tickEnd, [&](Value tick) {
            Value next = emitc::AddOp::create(builder, tick.getType(), tick,
                                              literal("1"));
            buildSteps(eachTick.getRegion(), {scope.instance, tick, next});
          });
        })
        .Case([&](plan::RepeatOp repeat) { buildRepeat(repeat, scope); })
        .DefaultUnreachable("a program holds only steps");
  }
}

void StubBuilder::buildRepeat(plan::RepeatOp repeat, const Scope &scope) {
  loop(literal("0"), literal(Twine(repeat.getCount())), [&](Value round) {
    Value goesOn = call("forsydeBeginRound",
                        {scope.instance, round,
                         literal(Twine(position(repeat.getCounterAttr()))),
                         literal(Twine(position(repeat.getActiveAttr()))),
                         scope.tickBegin, scope.tickEnd},
                        builder.getI1Type());
    // EmitC has no op that leaves a loop.
    verbatim("if (!{}) break;", goesOn);
    buildSteps(repeat.getRegion(), scope);
  });
}

//===----------------------------------------------------------------------===//
// Tables
//===----------------------------------------------------------------------===//

void StubBuilder::findUses() {
  for (plan::KernelOp kernel : kernels)
    for (FlatSymbolRefAttr buffer : kernel.getBuffers())
      (kernel.getDevice() ? usedOnDevice : usedOnHost)
          .insert(traffic.getLeader(buffer.getAttr()));
  interface.program->walk([&](plan::RepeatOp repeat) {
    if (repeat.getActiveAttr())
      usedOnHost.insert(traffic.getLeader(repeat.getActiveAttr().getAttr()));
  });
}

std::string StubBuilder::describeBuffer(plan::BufferOp buffer) {
  StringAttr leader = traffic.getLeader(buffer.getSymNameAttr());
  std::string row =
      formatv("/* {0} */ {{{1}, .usedOnHost = {2}, .usedOnDevice = {3},\n    "
              ".tokenBytes = {4}, .alignment = {5}",
              buffer.getSymName(), ".kind = " + spellCase(buffer.getKind()),
              usedOnHost.contains(leader), usedOnDevice.contains(leader),
              buffer.getType().getTokenBytes(),
              getElementAlignment(buffer.getType().getElementType()));
  if (buffer.getOfAttr())
    row += formatv(", .state = {0}", position(buffer.getOfAttr()));
  if (PortAttr port = buffer.getPortAttr())
    row += ", .port = " + quote(port.getName());
  else
    row += ", .name = " + quote(buffer.getSymName());
  if (ForSyDeRows rows = partition.rows.lookup(buffer.getSymNameAttr());
      rows.pieces != 0)
    row += formatv(", .rows = {{{0}, {1}, {2}}", rows.pieces, rows.pieceBytes,
                   rows.halo);
  row += describeFirstTick(buffer.getSymNameAttr());
  // Compilers read a string many times faster than an array of numbers.
  SmallVector<char> pattern = getInitialPattern(buffer);
  if (!pattern.empty()) {
    row += formatv(", .initialBytes = {0}, .initial =", pattern.size());
    row += quoteInLines({pattern.data(), pattern.size()}, 256);
  }
  return row + "}";
}

static std::string describeTraffic(const KernelTraffic &traffic) {
  std::string text = formatv(
      ", .tickBytes = {0}, .launchBytes = {1}, .rounds = {2}, .eachTick = {3}",
      traffic.tickBytes, traffic.launchBytes, traffic.rounds, traffic.eachTick);
  if (traffic.footprints.empty())
    return text;
  text += ",\n    .footprints = (const ForSyDeFootprint[]){";
  llvm::ListSeparator comma;
  for (const ForSyDeFootprint &footprint : traffic.footprints)
    text += formatv("{0}{{{1}, {2}, {3}}", StringRef(comma),
                    footprint.pieceBytes, footprint.ahead, footprint.completes);
  return text + "}";
}

std::string StubBuilder::describeKernel(plan::KernelOp kernel) {
  std::string symbol =
      plan::getKernelSymbol(interface.name, kernel.getSymName());
  verbatim("extern ForSyDeFunction " + symbol + ";");
  std::string locals = plan::getLocalsSymbol(symbol);
  verbatim("extern const int64_t " + locals + ";");
  std::string row =
      formatv("{{.function = {0}, .localBytes = &{1},\n    .schedule = {2}, "
              ".lanes = {3}, .cost = {4}",
              symbol, locals, spellCase(kernel.getSchedule()),
              kernel.getNumLanes(), kernel.getCost());
  if (kernel.getDevice())
    row += formatv(",\n    .entry = {0}, .itemsPerThread = {1}, .sharedBytes = "
                   "{2}",
                   quote(symbol), kernel.getItemsPerThread(),
                   kernel.getSharedBytes());
  SmallVector<int> operands;
  for (FlatSymbolRefAttr buffer : kernel.getBuffers())
    operands.push_back(position(buffer));
  if (!operands.empty())
    row +=
        formatv(",\n    .buffers = (const int32_t[]){{{0}}, .numReads = {1}, "
                ".numBuffers = {2}",
                llvm::make_range(operands.begin(), operands.end()),
                kernel.getReads().size(), operands.size());
  if (kernel.getTeam() > 1)
    row += formatv(", .team = {0}, .ordered = {1}", kernel.getTeam(),
                   kernel.getOrdered());
  else if (auto block = kernel->getAttrOfType<IntegerAttr>(kBlockAttrName))
    row += formatv(", .blockSize = {0}", block.getInt());
  if (auto halo = partition.halos.find(kernel.getSymNameAttr());
      halo != partition.halos.end())
    row += formatv(", .isDivided = true, .halo = {0}", halo->second);
  return row + describeFirstTick(kernel.getSymNameAttr()) +
         ",\n    .name = " + quote(kernel.getSymName()) +
         describeTraffic(traffic.kernels[kernel]) + "}";
}

static std::string describePartition(const Partition &partition) {
  return formatv("{{.byTicks = {0}, .byLanes = {1}, .overlap = {2},\n    "
                 ".whyNotByTicks = {3},\n    .whyNotByLanes = {4}}",
                 partition.whyNotByTicks.empty(),
                 partition.whyNotByLanes.empty(), partition.overlap,
                 quote(partition.whyNotByTicks),
                 quote(partition.whyNotByLanes));
}

void StubBuilder::buildTables() {
  std::string ptx = plan::getPTXSymbol(interface.name);
  std::string statics = plan::getStaticsSymbol(interface.name);
  verbatim("extern const char " + ptx + "[];");
  verbatim("extern const ForSyDeStatic " + statics + "[];");
  SmallVector<std::string> bufferRows, kernelRows;
  for (plan::BufferOp buffer : buffers)
    bufferRows.push_back(describeBuffer(buffer));
  for (plan::KernelOp kernel : kernels)
    kernelRows.push_back(describeKernel(kernel));

  verbatim("static struct ForSyDeShared *shared;");
  std::string bufferTable = defineTable("buffers", "ForSyDeBuffer", bufferRows);
  std::string kernelTable = defineTable("kernels", "ForSyDeKernel", kernelRows);
  defineConstant("program", "ForSyDeProgram",
                 formatv("{{\n  {0}, {1}, {2}, {3}, runBlock,\n  {4}, {5}, "
                         "&shared,\n  .wantsGpu = {6},\n  "
                         ".partition = {7},\n  .mayPointFromHeap = {8}\n}",
                         bufferTable, kernelTable, buffers.size(),
                         kernels.size(), ptx, statics, traffic.wantsGpu,
                         describePartition(partition),
                         mayPointFromHeap(interface.program->getParentOp()))
                     .str());
}

//===----------------------------------------------------------------------===//
// The API
//===----------------------------------------------------------------------===//

void StubBuilder::buildRun() {
  SmallVector<Type> types = {modelType, builder.getI64Type()};
  for (const Port &port : interface.inputs)
    types.push_back(pointerTo("const " + port.element));
  for (const Port &port : interface.outputs)
    types.push_back(pointerTo(port.element));
  defineFunction(interface.name + "_run", types, [&](ValueRange arguments) {
    ValueRange arrays = arguments.drop_front(2);
    if (!arrays.empty()) {
      SmallVector<StringRef> casts(arrays.size(), "(void *){}");
      verbatim("void *const arrays[] = {{" + llvm::join(casts, ", ") + "};",
               arrays);
    }
    return call("forsydeRun",
                {toInstance(arguments[0]), arguments[1],
                 literal(arrays.empty() ? "NULL" : "arrays"), literal("NULL")},
                statusType);
  });
}

void StubBuilder::buildAPI() {
  const std::string &name = interface.name;
  Type optionsType = pointerTo("const forsyde_options");
  Type resultType = emitc::PointerType::get(instanceType);
  defineFunction("create", {resultType, optionsType},
                 [&](ValueRange arguments) {
                   return call(
                       "forsydeCreate",
                       {literal("&program"), arguments[0], arguments[1]},
                       statusType);
                 })
      .setSpecifiersAttr(builder.getStrArrayAttr({"static"}));
  defineFunction(
      name + "_create", {emitc::PointerType::get(modelType), optionsType},
      [&](ValueRange arguments) {
        Value result = emitc::CastOp::create(builder, resultType, arguments[0]);
        return call("create", {result, arguments[1]}, statusType);
      });
  buildRun();
  for (size_t index = 0; index < interface.parameters.size(); ++index) {
    const Port &port = interface.parameters[index];
    defineFunction(port.identifier,
                   {modelType, pointerTo("const " + port.element)},
                   [&](ValueRange arguments) {
                     return call("forsydeSet",
                                 {toInstance(arguments[0]),
                                  literal(Twine(index)), arguments[1]},
                                 statusType);
                   });
  }
  auto forward = [&](StringRef suffix, Type model, StringRef callee,
                     Type result) {
    defineFunction(name + suffix, model, [&](ValueRange arguments) {
      return call(callee, toInstance(arguments[0]), result);
    });
  };
  forward("_reset", modelType, "forsydeReset", statusType);
  forward("_error", pointerTo("const " + name + "_model"), "forsydeGetError",
          pointerTo("const char"));
  forward("_destroy", modelType, "forsydeDestroy", Type());

  verbatim("");
  defineConstant(
      "table", "forsyde_table",
      "{\n  FORSYDE_TABLE_VERSION," + quoteInLines(interface.toJSON(), 60) +
          ",\n  create, forsydeRun, forsydeSet, forsydeReset, forsydeGetError,"
          "\n  forsydeDestroy, forsydeGetStateBytes, forsydeSave, forsydeLoad,"
          "\n  forsydeGetTarget, forsydeGetDevice, forsydeGetLaunches,"
          "\n  forsydeGetProfile, forsydeUseStream, forsydeGetDivision,"
          "\n  &forsydePartTable\n}");
  defineFunction(name + "_table", {}, [&](ValueRange) -> Value {
    return emitc::LiteralOp::create(builder, pointerTo("const forsyde_table"),
                                    "&table");
  });
}

LogicalResult forsyde::translateToStub(ModuleOp plan, raw_ostream &os) {
  FailureOr<Interface> interface = Interface::get(plan);
  if (failed(interface))
    return failure();
  plan.getContext()->loadDialect<emitc::EmitCDialect>();
  OwningOpRef<ModuleOp> stub = ModuleOp::create(plan.getLoc());
  StubBuilder(plan, *interface, *stub).build();
  if (failed(verify(*stub)))
    return failure();
  return emitc::translateToCpp(*stub, os);
}
