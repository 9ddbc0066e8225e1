//===- Source.cpp - A model as one file of C or CUDA ----------------------===//

#include "forsyde/Target/Source/Source.h"

#include "Adapters.h"
#include "Host.h"
#include "Math.h"
#include "Spaces.h"
#include "TokenCalls.h"
#include "forsyde/Import/SystemC/ImportSystemC.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::source;
using llvm::formatv;

/// What the generated code uses beside the names of its headers.
static constexpr llvm::StringLiteral kReservedNames =
    "FORSYDE_HELPER atomicAdd atomicAnd atomicMax atomicMin atomicOr atomicXor "
    "blockDim blockIdx double2 executeModel float2 float4 gridDim int2 int4 "
    "longlong2 main std threadIdx warpSize";

/// The model's code is not held to the style of the file around it.
static constexpr llvm::StringLiteral kQuietWarnings =
    "pragmas unknown-warning-option absolute-value char-subscripts comment "
    "empty-body implicit-fallthrough misleading-indentation missing-braces "
    "missing-field-initializers narrowing overflow parentheses pointer-sign "
    "return-type sign-compare type-limits unknown-pragmas "
    "unused-but-set-parameter unused-but-set-variable unused-const-variable "
    "unused-function unused-label unused-parameter unused-value "
    "unused-variable write-strings";

/// What the host code needs to find CUDA's driver, and to switch stacks.
static const std::vector<std::string> kDriverHeaders = {"dlfcn.h"};
static const std::vector<std::string> kStackHeaders = {"sys/mman.h",
                                                       "ucontext.h"};

namespace {
class SourcePrinter {
public:
  SourcePrinter(ModuleOp plan, const stub::Interface &interface,
                const SourceOptions &options)
      : plan(plan), symbols(plan), interface(interface), options(options),
        isCUDA(options.language == SourceLanguage::CUDA),
        isCXX(plan->hasAttr(kLanguageAttrName)),
        mayBeCXX(isCUDA || options.executeModel),
        program(isCUDA && interface.gpu ? interface.gpu : interface.cpu) {
    file.fastMath = options.fastMath;
  }

  LogicalResult print(raw_ostream &os);

private:
  LogicalResult readUserCode();
  void placeKernels();
  void reach(Operation *function, bool isOnDevice);
  void addCallee(const TokenCall &call);
  LogicalResult printFunctions(raw_ostream &os);
  uint64_t chooseStackBytes(const c::Restatement::Text &text) const;
  void printHead(const c::Restatement::Text &text, raw_ostream &os);
  void printUserCode(const c::Restatement::Text &text, raw_ostream &os) const;

  ModuleOp plan;
  SymbolTable symbols;
  const stub::Interface &interface;
  const SourceOptions &options;
  bool isCUDA, isCXX, mayBeCXX;
  plan::ProgramOp program;
  std::vector<std::string> headers = {"math.h",   "pthread.h", "stdbool.h",
                                      "stddef.h", "stdint.h",  "stdio.h",
                                      "stdlib.h", "string.h"};
  FileScope file;
  Kernels kernels;
  /// The functions and tables that were written in MLIR, by who needs them.
  llvm::SetVector<Operation *> onHost, onDevice;
  bool observesIntegers = false;
};
} // namespace

static void printTitle(StringRef title, raw_ostream &os) {
  constexpr size_t kRuleLength = 72;
  os << "/* ==== " << title << ' '
     << std::string(kRuleLength - title.size() - 6, '=') << " */\n\n";
}

//===----------------------------------------------------------------------===//
// The model's functions
//===----------------------------------------------------------------------===//

static bool usesHalves(ModuleOp plan) {
  auto check = [](Operation *op) -> WalkResult {
    auto buffer = dyn_cast<plan::BufferOp>(op);
    return failure(
        llvm::any_of(op->getResultTypes(), llvm::IsaPred<Float16Type>) ||
        (buffer && buffer.getType().getElementType().isF16()));
  };
  return plan.walk(check).wasInterrupted();
}

LogicalResult SourcePrinter::readUserCode() {
  if (isCUDA && usesHalves(plan))
    return emitError(plan.getLoc(), "nvcc has no '_Float16' for a GPU, so the "
                                    "model cannot be written as CUDA; use "
                                    "--emit=shared, --emit=ptx or --emit=c");
  if (isCXX) {
    file.userCode = readAdapters(plan, interface);
    return isCUDA ? emitError(plan.getLoc(), "a model in C++ cannot be written "
                                             "as CUDA, only as C++ or PTX")
                  : success();
  }
  c::RestateOptions restate = {
      options.includeDirs, options.macros, mayBeCXX, isCUDA,
      options.fastMath,    headers,        {}};
  llvm::append_range(restate.headers, kDriverHeaders);
  llvm::append_range(restate.headers, kStackHeaders);
  restate.reserved.insert_range(llvm::split(kReservedNames, ' '));
  restate.reserved.insert_range(interface.globalNames.keys());
  file.userCode = c::Restatement::read(plan, restate);
  return success(file.userCode != nullptr);
}

void SourcePrinter::reach(Operation *function, bool isOnDevice) {
  StringRef symbol = SymbolTable::getSymbolName(function);
  if (file.userCode->getSignature(symbol))
    return file.userCode->addCaller(symbol, isOnDevice);
  if (!(isOnDevice ? onDevice : onHost).insert(function))
    return;
  observesIntegers = true;
  function->walk([&](Operation *op) {
    op->getAttrDictionary().walk([&](FlatSymbolRefAttr reference) {
      if (Operation *target = symbols.lookup(reference.getAttr()))
        reach(target, isOnDevice);
    });
  });
}

/// The function behind one of `forsyde-wrap-functions`' wrappers.
static func::CallOp getWrappedCall(Operation *function) {
  auto wrapper = dyn_cast<LLVM::LLVMFuncOp>(function);
  if (!wrapper || wrapper.isExternal())
    return {};
  auto calls = wrapper.getBody().getOps<func::CallOp>();
  return calls.empty() ? func::CallOp() : *calls.begin();
}

void SourcePrinter::addCallee(const TokenCall &call) {
  auto [entry, isNew] = file.callees.try_emplace(call.callee);
  if (!isNew)
    return;
  auto &[signature, elements, order] = entry->second;
  elements = call.elements;
  order = llvm::to_vector<4>(llvm::seq<unsigned>(elements.size()));
  if (const c::Signature *inC = file.userCode->getSignature(call.callee)) {
    signature = *inC;
    // A record that has no name in this file is passed as its bytes.
    for (auto [parameter, element] : llvm::zip(signature.parameters, elements))
      if (parameter.element.empty()) {
        parameter.element = Element().type;
        element = IntegerType::get(plan.getContext(), 8);
      }
    return;
  }
  Operation *function = symbols.lookup(call.callee);
  func::CallOp inner = getWrappedCall(function);
  if (!inner) {
    signature.name = file.claimGlobal(call.callee);
    signature.parameters.assign(elements.size(), {Element().type, true});
    llvm::fill(elements, IntegerType::get(plan.getContext(), 8));
    return;
  }
  // The wrapper stores the results, which come last.
  for (auto store : function->getRegion(0).getOps<LLVM::StoreOp>()) {
    auto *token =
        llvm::find(order, cast<BlockArgument>(store.getAddr()).getArgNumber());
    std::rotate(token, token + 1, order.end());
  }
  auto [target, isUnnamed] = file.callees.try_emplace(inner.getCallee());
  if (isUnnamed)
    target->second.signature.name =
        file.claimGlobal(inner.getCallee().rsplit("_by_value").first);
  signature.name = target->second.signature.name;
  for (Type type : inner.getOperandTypes()) {
    auto array = dyn_cast<MemRefType>(type);
    signature.parameters.push_back(
        {spellType(array ? array.getElementType() : type), array != nullptr});
  }
  for (Type type : inner.getResultTypes()) {
    if (inner.getNumResults() == 1)
      signature.result = spellType(type);
    else
      signature.parameters.push_back({spellType(type), true});
  }
}

void SourcePrinter::placeKernels() {
  // Nothing is lowered or printed for the other target.
  if (interface.gpu) {
    plan::ProgramOp other =
        program == interface.cpu ? interface.gpu : interface.cpu;
    other.walk([&](plan::LaunchOp launch) {
      if (Operation *kernel = symbols.lookup(launch.getKernel()))
        symbols.erase(kernel);
    });
    other.getRegion().front().clear();
  }
  llvm::StringSet<> reported;
  for (auto op : plan.getOps<plan::KernelOp>()) {
    Kernel kernel = {op, isCUDA && op.getDevice()};
    for (const TokenCall &call : findTokenCalls(op, symbols)) {
      addCallee(call);
      const c::Signature *inC = file.userCode->getSignature(call.callee);
      std::string obstacle =
          inC && isCUDA && op.getDevice()
              ? file.userCode->findDeviceObstacle(call.callee)
              : "";
      kernel.isOnDevice &= obstacle.empty();
      if (!obstacle.empty() && reported.insert(call.callee).second)
        emitWarning(symbols.lookup(call.callee)->getLoc())
            << "function '" << inC->name
            << "' runs on the host, because it uses " << obstacle
            << ", which nvcc cannot compile for a GPU";
    }
    op.walk([&](Operation *inner) {
      if (auto call = dyn_cast<plan::CallOp>(inner))
        reach(symbols.lookup(call.getCallee()), kernel.isOnDevice);
      observesIntegers |= isa<plan::LoadOp>(inner);
    });
    op.setDevice(kernel.isOnDevice);
    kernels.insert({op.getSymNameAttr(), kernel});
  }
  // An emitted kernel takes one tick or all.
  program.walk([](plan::EachTickOp cycle) { cycle.setStep(1); });
  program.walk([&](plan::LaunchOp launch) {
    kernels[launch.getKernelAttr().getAttr()].takesOneTick =
        static_cast<bool>(launch->getParentOfType<plan::EachTickOp>());
  });
}

/// Prints the functions that were written in MLIR, and their tables.
LogicalResult SourcePrinter::printFunctions(raw_ostream &os) {
  SmallVector<std::pair<FunctionOpInterface, StringRef>> functions;
  for (Operation &op : plan.getOps()) {
    bool isOnHost = onHost.contains(&op), isOnDevice = onDevice.contains(&op);
    auto function = dyn_cast<FunctionOpInterface>(op);
    if (!isOnHost && !isOnDevice)
      continue;
    StringRef both = function ? "__host__ __device__ " : "FORSYDE_TABLE ";
    StringRef qualifier = !isOnDevice ? "" : isOnHost ? both : "__device__ ";
    if (!function) {
      printGlobal(&op, qualifier, file, os);
    } else if (!function.isExternal() && !getWrappedCall(function)) {
      functions.emplace_back(function, qualifier);
      std::string &name = file.callees[function.getName()].signature.name;
      if (name.empty())
        name = file.claimGlobal(function.getName().rsplit("_by_value").first);
    }
  }

  std::string definitions;
  for (auto [function, qualifier] : functions) {
    FunctionPrinter printer(file, function.getFunctionBody(),
                            /*lanes=*/0, onDevice.contains(function));
    SmallVector<std::string> parameters;
    for (BlockArgument argument : function.getArguments()) {
      Element element;
      if (auto array = dyn_cast<MemRefType>(argument.getType()))
        element.type = spellType(array.getElementType());
      parameters.push_back(printer.addParameter(
          argument, "arg" + Twine(argument.getArgNumber()), element));
    }
    ArrayRef<Type> results = function.getResultTypes();
    if (results.size() > 1)
      for (Type type : results)
        parameters.push_back(printer.addResultParameter(type));
    FailureOr<std::string> body = printer.print();
    if (failed(body))
      return failure();
    std::string head =
        formatv("{0}static {1} {2}({3})", qualifier,
                results.size() == 1 ? spellType(results[0]) : "void",
                file.callees[function.getName()].signature.name,
                parameters.empty() ? "void" : llvm::join(parameters, ", "));
    if (functions.size() > 1)
      os << wrapLine(head + ";");
    definitions += wrapLine(head + " {") + *body + "}\n\n";
  }
  os << (functions.size() > 1 ? "\n" : "") << definitions;
  return success();
}

/// Returns 0 if the functions' variables fit the stack of any caller's thread.
uint64_t
SourcePrinter::chooseStackBytes(const c::Restatement::Text &text) const {
  constexpr uint64_t kCallersBytes = 64 << 10, kSpareBytes = 8 << 20;
  // A compiler may inline a function more than once, or copy its arguments.
  constexpr uint64_t kCopies = 4;
  uint64_t bytes = text.stackBytes;
  DataLayout layout;
  auto count = [&](Operation *op) {
    if (auto array = dyn_cast<memref::AllocaOp>(op))
      bytes += array.getType().getNumElements() *
               layout.getTypeSize(array.getType().getElementType());
    auto local = dyn_cast<LLVM::AllocaOp>(op);
    if (APInt size; local)
      bytes +=
          matchPattern(local.getArraySize(), m_ConstantInt(&size))
              ? size.getZExtValue() * layout.getTypeSize(local.getElemType())
              : c::kUnknownStackBytes;
  };
  // The text has counted only the functions in C.
  if (isCXX)
    plan->walk(count);
  for (Operation *function : onHost)
    function->walk(count);
  return bytes <= kCallersBytes ? 0 : (kCopies * bytes) + kSpareBytes;
}

//===----------------------------------------------------------------------===//
// The file
//===----------------------------------------------------------------------===//

/// The file's own name, unless a comment, a shell or the compiler would
/// misread it.
static std::string getFileName(StringRef path, StringRef model,
                               StringRef extension) {
  StringRef name = llvm::sys::path::filename(path);
  bool isPlain = name.ends_with(extension) && !name.starts_with("-") &&
                 llvm::all_of(name, [](char c) {
                   return llvm::isAlnum(c) || StringRef("_-.").contains(c);
                 });
  return isPlain ? name.str() : (model + extension).str();
}

void SourcePrinter::printHead(const c::Restatement::Text &text,
                              raw_ostream &os) {
  StringRef flags =
      isCUDA ? (options.fastMath
                    ? "-O2 --use_fast_math -Xcompiler -ffp-contract=fast"
                    : "-O2 -fmad=false -Xcompiler -ffp-contract=off")
             : (options.fastMath ? "-O3 -ffast-math -fno-finite-math-only"
                                 : "-O3 -ffp-contract=off -fno-math-errno");
  StringRef extension = isCUDA ? ".cu" : isCXX ? ".cpp" : ".c";
  os << formatv(
      "/* The model {0} as {1}. Generated by forsyde. Build it with\n\n"
      "     {2} {3}{4}-fwrapv{4}-fno-strict-aliasing -c {5}\n\n"
      "   Its parts are the interface, the model's functions, the kernels and "
      "the host code. */\n\n",
      interface.name,
      isCUDA  ? "CUDA"
      : isCXX ? "C++"
              : "C",
      isCUDA  ? "nvcc"
      : isCXX ? "c++ -std=gnu++17"
              : "cc",
      flags, isCUDA ? "," : " ",
      getFileName(options.path, interface.name, extension));
  os << "#ifndef _GNU_SOURCE\n#define _GNU_SOURCE\n#endif\n\n";
  if (!options.fastMath)
    os << "/* These keep the host's arithmetic if the flags are left out. */\n"
       << (isCUDA ? "#pragma nv_diag_suppress 1675\n" : "")
       << "#ifdef __clang__\n#pragma STDC FP_CONTRACT OFF\n"
          "#pragma clang fp reassociate(off)\n#else\n"
          "#pragma GCC optimize(\"fp-contract=off\", \"wrapv\", "
          "\"no-strict-aliasing\", \"no-associative-math\")\n#endif\n\n";
  if (isCXX)
    os << redirectMath(file.helpers);
  printTitle("The interface", os);
  if (options.executeModel)
    stub::printTypes(interface, os);
  else
    stub::printHeader(interface, os);
  os << "\n";
  printTitle("The model's functions", os);
  llvm::StringSet<> included;
  for (const std::string &header :
       llvm::concat<const std::string>(headers, text.headers))
    if (included.insert(header).second)
      os << "#include <" << header << ">\n";
  os << "\n";
  if (text.hasStatics)
    os << formatv(
        "/* Marks a variable of which each instance has a copy. */\n"
        "#define FORSYDE_STATIC __attribute__((used, section(\"{0}\")))\n"
        "extern char FORSYDE_STATICS_BEGIN[] __asm__(\"__start_{0}\"),\n"
        "    FORSYDE_STATICS_END[] __asm__(\"__stop_{0}\");\n\n",
        plan::getStaticsSymbol(interface.name));
  if (text.hasSharedTables || llvm::any_of(onDevice, [&](Operation *op) {
        return onHost.contains(op) && !isa<FunctionOpInterface>(op);
      }))
    os << "/* Marks a table that both the host and the device read. */\n"
          "#ifdef __CUDA_ARCH__\n#define FORSYDE_TABLE __device__\n#else\n"
          "#define FORSYDE_TABLE\n#endif\n\n";
}

void SourcePrinter::printUserCode(const c::Restatement::Text &text,
                                  raw_ostream &os) const {
  if (text.code.empty())
    return;
  os << "#pragma GCC diagnostic push\n#define FORSYDE_PRAGMA(text) "
        "_Pragma(#text)\n"
        "#define FORSYDE_ALLOW(warning) FORSYDE_PRAGMA(GCC diagnostic ignored "
        "warning)";
  unsigned count = 0;
  for (StringRef warning : llvm::split(kQuietWarnings, ' '))
    os << (count++ % 3 ? " " : "\n") << "FORSYDE_ALLOW(\"-W" << warning
       << "\")";
  os << "\n";
  if (isCUDA)
    os << "#pragma nv_diag_suppress 68, 69, 111, 161, 174, 177, 186, 546, 550, "
          "940, 2361, 2362, 2464\n";
  os << "\n"
     << StringRef(makeSpacesPlain(text.code, isCXX)).rtrim()
     << "\n\n#pragma GCC diagnostic pop\n\n";
}

LogicalResult SourcePrinter::print(raw_ostream &os) {
  if (failed(readUserCode()))
    return failure();
  placeKernels();
  FailureOr<c::Restatement::Text> text = file.userCode->write(observesIntegers);
  if (failed(text))
    return failure();
  file.helpers = text->helpers;
  if (isCXX && !options.fastMath)
    addMathOfCXX(plan, file.helpers);
  std::string functions, code;
  llvm::raw_string_ostream functionStream(functions), codeStream(code);
  if (failed(printFunctions(functionStream)) ||
      failed(printKernels(plan, interface, kernels, file, codeStream)))
    return failure();
  FailureOr<std::string> math =
      printMath(file.helpers, options, plan.getContext());
  if (failed(math))
    return failure();

  // Without kernels for it, only the C API needs a GPU: for its arguments.
  bool usesCUDA = isCUDA && (!options.executeModel ||
                             llvm::any_of(kernels, [](auto &entry) {
                               return entry.second.isOnDevice;
                             }));
  uint64_t stackBytes = chooseStackBytes(*text);
  if (usesCUDA)
    llvm::append_range(headers, kDriverHeaders);
  if (stackBytes != 0)
    llvm::append_range(headers, kStackHeaders);
  printHead(*text, os);
  os << openNamespace(options);
  if (!file.helpers.definitions.empty() || !math->empty())
    os << "#define FORSYDE_HELPER " << (isCUDA ? "__host__ __device__ " : "")
       << "static inline __attribute__((unused))\n"
       << llvm::join(file.helpers.definitions, "") << "\n";
  os << *math;
  printUserCode(*text, os);
  os << functions;
  printTitle("The kernels", os);
  os << code;
  os << closeNamespace(options);
  printTitle("The host code", os);
  printHost(plan, interface, kernels,
            {options, program, usesCUDA, text->hasStatics, stackBytes}, file,
            os);
  return success();
}

LogicalResult forsyde::translateToSource(ModuleOp plan,
                                         const SourceOptions &options,
                                         raw_ostream &os) {
  OwningOpRef<ModuleOp> copy = plan.clone();
  // As for the other targets, integer powers become loops.
  PassManager pm(plan.getContext());
  pm.addPass(createConvertMathToFuncs());
  if (failed(pm.run(*copy)))
    return failure();
  FailureOr<stub::Interface> interface = stub::Interface::get(*copy);
  if (failed(interface))
    return failure();
  return SourcePrinter(*copy, *interface, options).print(os);
}
