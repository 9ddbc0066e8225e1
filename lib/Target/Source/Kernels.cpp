//===- Kernels.cpp - The kernels of a source file -------------------------===//

#include "Kernels.h"

#include "Host.h"
#include "forsyde/Conversion/PlanToKernels/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::source;
using llvm::formatv;

/// The arguments of a lowered kernel that follow its buffers.
enum RangeArgument { Ticks, TickBegin, TickEnd, LaneBegin, LaneEnd, NumRange };

constexpr unsigned kSharedAddressSpace = 3, kConstantAddressSpace = 4;

namespace {
struct KernelPrinter {
  Element getElement(Kernel &kernel, Type type);
  LogicalResult printKernel(Kernel &kernel, Operation *function);
  LogicalResult printSide(bool areOnDevice);

  ModuleOp plan;
  SymbolTable symbols;
  const stub::Interface &interface;
  Kernels &kernels;
  FileScope &file;
  raw_ostream &os;
};
} // namespace

void source::printGlobal(Operation *global, StringRef qualifier,
                         FileScope &file, raw_ostream &os) {
  StringRef symbol = SymbolTable::getSymbolName(global);
  std::string name = file.claimGlobal(symbol.ltrim('_').starts_with("forsyde_")
                                          ? symbol.split("forsyde_").second
                                          : symbol);
  auto inLLVM = dyn_cast<LLVM::GlobalOp>(global);
  Attribute value = global->getAttr(inLLVM ? "value" : "initial_value");
  std::string attribute = inLLVM ? formatv(" __attribute__((aligned({0})))",
                                           inLLVM.getAlignment().value_or(16))
                                       .str()
                                 : "";
  if (inLLVM && inLLVM.getAddrSpace() == kConstantAddressSpace)
    qualifier = "__constant__ ";
  if (inLLVM && inLLVM.getAddrSpace() == kSharedAddressSpace) {
    uint64_t bytes =
        cast<LLVM::LLVMArrayType>(inLLVM.getType()).getNumElements();
    os << formatv("__shared__ unsigned char {0}[{1}]{2};\n\n", name, bytes,
                  attribute);
    file.globals[symbol] = {name};
  } else if (auto bytes = dyn_cast_if_present<StringAttr>(value)) {
    os << formatv("{0}static const unsigned char {1}[]{2} ={3};\n\n", qualifier,
                  name, attribute, spellBytes({bytes.data(), bytes.size()}));
    file.globals[symbol] = {name, {}, /*isConst=*/true};
  } else if (auto table = dyn_cast_if_present<DenseElementsAttr>(value)) {
    Type type = table.getElementType();
    Element element = {
        spellType(type),
        type.isF80() ? 16
                     : static_cast<int64_t>(DataLayout().getTypeSize(type))};
    os << formatv("{0}static const {1} {2}[]{3} = {4};\n\n", qualifier,
                  element.type, name, attribute, spellInitializer(table));
    file.globals[symbol] = {name, element, /*isConst=*/true};
  }
}

/// What a kernel calls elements of `type`: if it can, as its functions do.
Element KernelPrinter::getElement(Kernel &kernel, Type type) {
  Element element = {"", getElementBytes(type)};
  kernel.op.walk([&](plan::CallOp call) {
    const auto &[signature, elements, order] = file.callees[call.getCallee()];
    for (auto [position, token] : llvm::enumerate(order))
      if (elements[token] == type && element.type.empty())
        element.type = position == signature.parameters.size()
                           ? signature.result
                           : signature.parameters[position].element;
  });
  if (element.type.empty())
    element.type =
        isa<RecordType>(type) ? interface.spell(type) : spellElement(type);
  return element.type.empty() ? Element() : element;
}

static void describeKernel(const Kernel &kernel, raw_ostream &os) {
  plan::KernelOp op = kernel.op;
  std::string lanes =
      op.getShape().empty()
          ? "1 lane"
          : llvm::interleaved(op.getShape(), " x ").str() + " lanes";
  auto root = dyn_cast<plan::ForallOp>(op.getRoot());
  int64_t items = op.getItemsAtOnce();
  os << "/* ";
  if (op.isTiled()) {
    os << formatv(root ? "Works on {0} tiles a tick"
                       : "Works on tiles of {0} items",
                  (root ? op.getNumLanes() : Extent(items)).str())
       << (kernel.isOnDevice
               ? formatv(", each with {0} threads.", op.getWorkgroup()).str()
               : ".");
  } else if (op.getSchedule() == plan::Schedule::Serial) {
    os << "Takes its " << lanes << " in order, tick by tick.";
  } else if (op.getSchedule() == plan::Schedule::Lanes) {
    os << "Feedback in " << lanes << ": each takes its ticks in order"
       << (kernel.isOnDevice ? ", on a thread of its own." : ".");
    if (kernel.isOnDevice && items > 1)
      os << "\n   A thread loads the inputs of " << items
         << " ticks before it needs them.";
  } else {
    os << "One independent item for each of " << lanes
       << (kernel.takesOneTick ? " in one tick." : " and each tick.");
    if (kernel.isOnDevice && items > 1)
      os << "\n   A thread takes " << items
         << " items, in wide accesses. Those that are left at an edge, or are "
            "not\n   aligned, are dealt out to all threads.";
  }
  if (root && (root.getBefore() || root.getAfter()))
    os << "\n   Items away from the edges take a path without tests.";
  os << " */\n";
}

/// The host never cuts a launch, so most of a kernel's range is known.
static void fixRange(const Kernel &kernel, Block &entry) {
  auto range = entry.getArguments().take_back(NumRange);
  auto b = ImplicitLocOpBuilder::atBlockBegin(range[Ticks].getLoc(), &entry);
  auto constant = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(b, b.getI64Type(), value);
  };
  range[LaneBegin].replaceAllUsesWith(constant(0));
  if (Extent lanes = plan::KernelOp(kernel.op).getNumLanes();
      lanes.isConstant())
    range[LaneEnd].replaceAllUsesWith(constant(lanes));
  if (!kernel.takesOneTick)
    range[TickBegin].replaceAllUsesWith(constant(0));
  range[TickEnd].replaceAllUsesWith(
      kernel.takesOneTick
          ? Value(arith::AddIOp::create(b, range[TickBegin], constant(1),
                                        arith::IntegerOverflowFlags::nsw))
          : range[Ticks]);
}

/// Has a CPU kernel allocate the large locals that follow its buffers.
static LogicalResult allocateLocals(plan::KernelOp kernel,
                                    LLVM::LLVMFuncOp function) {
  auto module = function->getParentOfType<ModuleOp>();
  ImplicitLocOpBuilder b(function.getLoc(), function);
  for (BlockArgument local : function.getArguments()
                                 .drop_front(kernel.getBuffers().size() +
                                             getDynamicSizes(kernel).size())
                                 .drop_back(NumRange)) {
    auto acquire =
        LLVM::lookupOrCreateAlignedAllocFn(b, module, b.getI64Type());
    auto release = LLVM::lookupOrCreateFreeFn(b, module);
    if (failed(acquire) || failed(release))
      return failure();
    auto getNumber = [&](StringRef name) -> Value {
      return LLVM::ConstantOp::create(b, function.getArgAttrOfType<IntegerAttr>(
                                             local.getArgNumber(), name));
    };
    b.setLoc(local.getLoc());
    b.setInsertionPointToStart(&function.front());
    Value alignment = getNumber(LLVM::LLVMDialect::getAlignAttrName());
    Value bytes = getNumber(LLVM::LLVMDialect::getDereferenceableAttrName());
    Value memory =
        LLVM::CallOp::create(b, *acquire, ValueRange{alignment, bytes})
            .getResult();
    local.replaceAllUsesWith(memory);
    b.setInsertionPoint(function.front().getTerminator());
    LLVM::CallOp::create(b, *release, memory);
  }
  return success();
}

LogicalResult KernelPrinter::printKernel(Kernel &kernel, Operation *function) {
  Region &body = function->getRegion(0);
  Extent lanes = kernel.op.getNumLanes();
  FunctionPrinter printer(file, body, lanes.isConstant() ? int64_t(lanes) : -1,
                          kernel.isOnDevice);
  SmallVector<std::string> parameters;
  auto range = body.getArguments().take_back(NumRange);
  for (auto [symbol, argument] :
       llvm::zip(kernel.op.getBuffers(), body.getArguments())) {
    if (argument.use_empty())
      continue;
    auto buffer = symbols.lookup<plan::BufferOp>(symbol.getAttr());
    Element element = getElement(kernel, buffer.getType().getElementType());
    bool isRead = argument.getArgNumber() < kernel.op.getReads().size();
    parameters.push_back(
        printer.addParameter(argument, symbol.getValue(), element, isRead));
    kernel.buffers.emplace_back(symbol.getAttr(),
                                (isRead ? "const " : "") + element.type + " *");
  }
  kernel.needsTicks = !range[Ticks].use_empty();
  kernel.needsTick = !range[TickBegin].use_empty();
  if (kernel.needsTicks)
    parameters.push_back(printer.addParameter(range[Ticks], "ticks"));
  if (kernel.needsTick)
    parameters.push_back(printer.addParameter(range[TickBegin], "tick"));
  std::string prologue;
  if (!lanes.isConstant())
    parameters.push_back(printer.addParameter(range[LaneEnd], "lanes"));
  llvm::StringMap<std::string> sizes;
  for (auto [size, argument] : llvm::zip(
           interface.sizes,
           body.getArguments().drop_front(kernel.op.getBuffers().size()))) {
    parameters.push_back(printer.addParameter(argument, "size_" + size.str()));
    sizes[size.str()] = StringRef(parameters.back()).rsplit(' ').second;
  }
  // The model's functions see each size as a variable.
  for (const auto &[name, extent] : file.userCode->getSizes())
    prologue += formatv("  {0} = (int)({1});\n", name,
                        extent.str([&](Extent::Atom size) {
                          return "(int64_t)" + sizes[size.getName()];
                        }));
  FailureOr<std::string> statements = printer.print();
  if (failed(statements))
    return failure();

  describeKernel(kernel, os);
  os << (kernel.isOnDevice ? "__global__ void" : "static void");
  if (auto most = function->getAttrOfType<DenseI32ArrayAttr>("nvvm.maxntid")) {
    kernel.maxBlock = most[0];
    os << " __launch_bounds__(" << most[0];
    if (auto least = function->getAttrOfType<IntegerAttr>("nvvm.minctasm"))
      os << ", " << least.getInt();
    os << ")";
  }
  os << "\n"
     << wrapLine(
            formatv("{0}({1}) {{", kernel.name,
                    parameters.empty() ? "void" : llvm::join(parameters, ", "))
                .str())
     << prologue << *statements << "}\n\n";
  return success();
}

/// Lowers the kernels of one side as its own target does, and prints them.
LogicalResult KernelPrinter::printSide(bool areOnDevice) {
  llvm::StringMap<Kernel *> wanted;
  for (auto &[symbol, kernel] : kernels)
    if (kernel.isOnDevice == areOnDevice)
      wanted[plan::getKernelSymbol(interface.name, symbol) +
             (areOnDevice ? "" : ".loops")] = &kernel;
  if (wanted.empty())
    return success();
  OwningOpRef<ModuleOp> lowered = plan.clone();
  PassManager lower(plan.getContext()), simplify(plan.getContext());
  lower.addPass(areOnDevice ? createConvertPlanToGPU({/*forSource=*/true})
                            : createConvertPlanToCPU({/*forSource=*/true}));
  if (failed(lower.run(*lowered)))
    return failure();

  SmallVector<std::pair<Kernel *, Operation *>> functions;
  lowered->walk([&](SymbolOpInterface op) {
    if (Kernel *kernel =
            isa<ModuleOp>(op) ? nullptr : wanted.lookup(op.getName())) {
      functions.emplace_back(kernel, op);
      fixRange(*kernel, op->getRegion(0).front());
    } else if (auto global = dyn_cast<LLVM::GlobalOp>(*op);
               global && !symbols.lookup(op.getName()) &&
               global.getVisibility_() != LLVM::Visibility::Hidden) {
      printGlobal(global, areOnDevice ? "__device__ " : "", file, os);
    }
  });
  for (auto [kernel, function] : functions)
    if (!areOnDevice &&
        failed(allocateLocals(kernel->op, cast<LLVM::LLVMFuncOp>(function))))
      return failure();
  simplify.addPass(createCanonicalizerPass());
  simplify.addPass(createCSEPass());
  // More folds once equal values have been merged.
  simplify.addPass(createCanonicalizerPass());
  simplify.addPass(createCSEPass());
  if (failed(simplify.run(*lowered)))
    return failure();
  for (auto [kernel, function] : functions) {
    // A number only sets a kernel's symbol apart from its function's.
    StringRef name = kernel->op.getDisplayName();
    auto [stem, number] = name.rsplit('_');
    kernel->name = file.claimGlobal(
        (llvm::all_of(number, llvm::isDigit) ? stem : name) + "_kernel");
    if (failed(printKernel(*kernel, function)))
      return failure();
  }
  return success();
}

LogicalResult source::printKernels(ModuleOp plan,
                                   const stub::Interface &interface,
                                   Kernels &kernels, FileScope &file,
                                   raw_ostream &os) {
  KernelPrinter printer = {plan, SymbolTable(plan), interface, kernels, file,
                           os};
  return success(succeeded(printer.printSide(/*areOnDevice=*/true)) &&
                 succeeded(printer.printSide(/*areOnDevice=*/false)));
}
