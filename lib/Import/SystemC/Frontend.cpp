//===- Frontend.cpp - Compile the C++ of a model --------------------------===//

#include "Frontend.h"
#include "../C/Lowering.h"
#include "Arguments.h"
#include "Code.h"
#include "Ending.h"
#include "Types.h"
#include "forsyde/Analysis/Associative.h"
#include "forsyde/Import/C/Words.h"
#include "forsyde/Math/Functions.h"
#include "forsyde/Math/Text.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "clang/AST/Decl.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/FormatVariadic.h"

using namespace forsyde;
using namespace forsyde::systemc;
using llvm::ArrayRef;
using llvm::formatv;
using llvm::StringRef;
using llvm::Twine;
using mlir::LogicalResult;

namespace {

struct AdapterEntry : Adapter {
  c::Function function;
  std::string body;
  bool isProbe = false;
  bool mayTrap = false;
};

/// What a probe, which processes share, means for one of them.
struct Verdict : Adapter {
  const AdapterEntry *probe = nullptr;
  const Process *process = nullptr;
};

class ClangFrontend final : public Frontend, public Arguments {
public:
  ClangFrontend(const Network &network, const SystemCOptions &options,
                Lessons &lessons)
      : Arguments(network, options, lessons), context(network.loc.getContext()),
        limits(network.processes.size(), kEndless), mayStop(limits.size()) {}

  const TokenType *getType(const Port &port) override { return addType(port); }
  const TokenType *getType(const Twine &text, const Process &process) override {
    return addType(text, {process.loc, process.describe(), Scope::Generated});
  }
  const Callee *getCallee(const Process &process, StringRef key) override {
    return findCallee(process, key);
  }
  const Constant *getConstant(const Process &process, StringRef key,
                              const TokenType *type, bool isList) override {
    return findConstant(process, key, type, isList);
  }
  const Constant *getDefault(const TokenType *type,
                             const Process &process) override {
    return findDefault(type, process);
  }
  void declare(const Twine &code) override {
    parse(code, {network.loc, "", Scope::Generated});
  }
  std::string addVariable(const Twine &type, const Twine &arguments) override;
  const Adapter *addAdapter(const Process &process, ArrayRef<Tokens> inputs,
                            ArrayRef<Tokens> outputs, const Twine &body,
                            const Callee *callee) override;
  std::string markUnwritten(const Twine &pointer, Tokens tokens) override {
    masks.push_back(getDataBytes(tokens));
    return formatv("forsyde_unwritten({0}, {1});\n", pointer, masks.size() - 1);
  }
  LogicalResult analyze() override;
  std::string guard(const Process &process, const Twine &statements,
                    unsigned step, bool isLate) override;
  void setLimit(const Process &process, int64_t firings) override {
    limits[process.index] = firings;
  }
  mlir::OwningOpRef<mlir::ModuleOp> finish() override;

private:
  void giveVerdicts();
  llvm::SetVector<const clang::VarDecl *>
  getUsedVariables(llvm::Module &code, ArrayRef<c::Function *> functions);
  /// The simplified code of the probes, or of the other adapters.
  std::unique_ptr<llvm::Module>
  compile(bool ofProbes, llvm::SmallVectorImpl<c::Function *> &functions);

  mlir::MLIRContext *context;
  std::deque<AdapterEntry> adapters;
  llvm::StringMap<const AdapterEntry *> adapterOfText;
  std::deque<Verdict> verdicts;
  std::deque<c::Element> elements;
  std::vector<llvm::BitVector> masks;
  /// By process; see planEnding.
  std::vector<int64_t> limits;
  std::vector<bool> mayStop;
  /// By process and step.
  std::map<std::pair<unsigned, unsigned>, size_t> counters;
  mlir::ArrayAttr mathFunctions;
};

} // namespace

std::unique_ptr<Frontend> Frontend::create(const Network &network,
                                           const SystemCOptions &options,
                                           Lessons &lessons) {
  auto frontend = std::make_unique<ClangFrontend>(network, options, lessons);
  if (failed(checkBindings(network, options)) || failed(frontend->start()))
    return nullptr;
  return frontend;
}

//===----------------------------------------------------------------------===//
// Adapters
//===----------------------------------------------------------------------===//

std::string ClangFrontend::addVariable(const Twine &type,
                                       const Twine &arguments) {
  std::string name = makeName("variable");
  declare(formatv("FORSYDE_STATIC static Variable<{0}> {1}_storage;\n"
                  "static {0} &{1}() {{\n"
                  "  using T = {0};\n"
                  "  return {1}_storage.get([](void *place) {{ ::new (place) "
                  "T({2}); });\n}",
                  type, name, arguments));
  return name + "()";
}

std::string ClangFrontend::guard(const Process &process,
                                 const Twine &statements, unsigned step,
                                 bool isLate) {
  size_t counter = counters.try_emplace({process.index, step}, counters.size())
                       .first->second;
  int64_t lag = process.kind == Kind::Source ? 1 : process.getInitialTokens();
  return formatv("fire({0}, {1}, {2}, [&] {{\n{3}\n})", process.index, counter,
                 isLate ? lag : 0, statements);
}

const Adapter *ClangFrontend::addAdapter(const Process &process,
                                         ArrayRef<Tokens> inputs,
                                         ArrayRef<Tokens> outputs,
                                         const Twine &body,
                                         const Callee *callee) {
  llvm::SmallVector<std::string> parameters;
  std::string key, casts;
  for (auto [prefix, list] :
       {std::pair("in", inputs), std::pair("out", outputs)})
    for (auto [index, tokens] : llvm::enumerate(list)) {
      StringRef qualifier = prefix == StringRef("in") ? "const " : "";
      parameters.push_back(
          formatv("{0}void *__restrict {1}{2}_", qualifier, prefix, index));
      casts += formatv("auto *{0}{1} = static_cast<{2}{3} *>({0}{1}_);\n",
                       prefix, index, qualifier, tokens.type->name);
      // The simulator gives each function its own copy, which it may spoil.
      if (!qualifier.empty() && !callee &&
          lessons.spoilers.contains(body.str()))
        casts += formatv("alignas({1}) char copy{0}[sizeof({1}) * {2}];\n"
                         "in{0} = static_cast<const {1} *>(__builtin_memcpy("
                         "copy{0}, in{0}, sizeof copy{0}));\n",
                         index, tokens.type->name, tokens.count);
      key += std::to_string(tokens.count) + " ";
    }
  std::string text =
      formatv("({0}) {{\n{1}{2}\n}", llvm::join(parameters, ", "), casts, body);
  const AdapterEntry *&known =
      adapterOfText[(callee ? "probe " : "") + key + text];
  auto getResult = [&]() -> const Adapter * {
    if (callee)
      return &verdicts.emplace_back(Verdict{*known, known, &process});
    return known;
  };
  if (known)
    return getResult();

  AdapterEntry &adapter = adapters.emplace_back();
  adapter.inputs.assign(inputs);
  adapter.outputs.assign(outputs);
  adapter.isProbe = callee != nullptr;
  adapter.body = body.str();
  c::Function &function = adapter.function;
  function.symbol = makeName("adapter");
  function.name = callee ? callee->name : process.name;
  function.loc = callee ? callee->loc : process.loc;
  function.source = callee ? callee->name : function.symbol;
  function.isQuiet =
      !callee || process.outputs.empty() || process.kind == Kind::FileSource;
  for (auto [list, operands] :
       {std::pair<ArrayRef<Tokens>, llvm::SmallVectorImpl<c::Operand> *>(
            inputs, &function.inputs),
        {outputs, &function.outputs}})
    for (Tokens tokens : list)
      operands->emplace_back().element = &elements.emplace_back(
          c::Element{tokens.type->element, "", nullptr, nullptr});
  parse("FORSYDE_ENTRY void " + function.symbol + text,
        {process.loc, process.describe(), Scope::Generated},
        /*isKept=*/!callee);
  known = &adapter;
  return getResult();
}

//===----------------------------------------------------------------------===//
// Code
//===----------------------------------------------------------------------===//

llvm::SetVector<const clang::VarDecl *>
ClangFrontend::getUsedVariables(llvm::Module &code,
                                ArrayRef<c::Function *> functions) {
  llvm::SetVector<const clang::VarDecl *> used;
  for (const c::Function *function : functions)
    for (llvm::GlobalValue *symbol :
         getReached(code.getFunction(function->symbol),
                    code.getFunction("forsyde_construct")))
      used.insert(findVariable(symbol->getName()));
  for (StringRef text : llvm::make_second_range(options.initialValues))
    for (const auto &entry : unit->declarations->getVariables())
      if (llvm::is_contained(getWords(text), entry.second->getName()))
        used.insert(entry.second);
  used.remove(nullptr);
  return used;
}

/// The names in C of the math library's functions that `code` calls.
static mlir::ArrayAttr listMathFunctions(const llvm::Module &code,
                                         mlir::MLIRContext *context) {
  llvm::SmallVector<mlir::Attribute> names;
  for (const llvm::Function &function : code) {
    const MathFunction *known = lookupMathFunction(function.getName());
    if (!known || known->kind == MathFunction::Native ||
        !function.isDeclarationForLinker())
      continue;
    std::string name = function.getName().str();
    if (function.isIntrinsic())
      name = known->name.str() +
             (function.getArg(0)->getType()->isFloatTy() ? "f" : "");
    names.push_back(mlir::StringAttr::get(context, name));
  }
  return mlir::ArrayAttr::get(context, names);
}

std::unique_ptr<llvm::Module>
ClangFrontend::compile(bool ofProbes,
                       llvm::SmallVectorImpl<c::Function *> &functions) {
  std::vector<std::string> roots;
  for (AdapterEntry &adapter : adapters)
    if (adapter.isProbe == ofProbes) {
      functions.push_back(&adapter.function);
      roots.push_back(adapter.function.symbol);
    }
  if (ofProbes)
    llvm::append_range(roots, getConstantSymbols());
  std::unique_ptr<llvm::Module> code = takeCode(roots, [&](llvm::Module &all) {
    mathFunctions = listMathFunctions(all, context);
  });
  return code && succeeded(checkLosses(*code)) ? std::move(code) : nullptr;
}

LogicalResult ClangFrontend::analyze() {
  if (failed(compute()))
    return mlir::failure();
  llvm::SmallVector<c::Function *> probes;
  std::unique_ptr<llvm::Module> code = compile(/*ofProbes=*/true, probes);
  if (!code || failed(readConstants(*code)))
    return mlir::failure();

  auto probed = llvm::make_filter_range(
      adapters, [](const AdapterEntry &it) { return it.isProbe; });
  auto late = getReached(code->getFunction("forsyde_construct"));
  auto stops = [](llvm::GlobalValue *symbol) {
    return isAmong(symbol->getName(), "forsyde_stop forsyde_wait");
  };
  // A variable that is constructed at run time may hold a function.
  bool mayHoldStop = llvm::any_of(late, stops);
  for (AdapterEntry &probe : probed)
    probe.mayStop = llvm::any_of(
        getReached(code->getFunction(probe.function.symbol)),
        [&](llvm::GlobalValue *symbol) {
          return stops(symbol) || (mayHoldStop && late.contains(symbol));
        });
  // Remarks should name these as the user does.
  for (auto [symbol, name] : {std::pair("forsyde_wait", "sc_core::wait"),
                              std::pair("forsyde_stop", "sc_core::sc_stop")})
    if (llvm::Function *function = code->getFunction(symbol)) {
      function->deleteBody();
      function->setName(name);
    }
  simplify(*code, [&](StringRef file) { return isUserFile(file); });
  // LLVM turns a loop of two rounds into one on a flag, which hides its index.
  c::runPipeline(*code, "function(loop-unroll<O3;no-partial;no-peeling;no-"
                        "runtime;full-unroll-max=2>,instsimplify)");
  for (AdapterEntry &probe : probed)
    probe.readsUnwritten =
        readsUnwritten(*code->getFunction(probe.function.symbol), masks);
  if (llvm::Function *marker = code->getFunction("forsyde_unwritten"))
    for (llvm::User *call : llvm::make_early_inc_range(marker->users()))
      llvm::cast<llvm::Instruction>(call)->eraseFromParent();
  c::runPipeline(*code,
                 "function(sroa,instcombine<no-verify-fixpoint>),globalopt");
  if (failed(c::classifyFunctions(
          *code, probes, [&](StringRef file, unsigned line, unsigned column) {
            return unit->clang->locate(file, line, column);
          })))
    return mlir::failure();
  for (AdapterEntry &probe : probed) {
    probe.purity = probe.function.purity;
    probe.mayTrap = mayTrap(*code->getFunction(probe.function.symbol));
    probe.isAssociative =
        matchAssociativeOp(*code->getFunction(probe.function.symbol));
  }
  giveVerdicts();
  return mlir::success();
}

/// A pure process simply runs on where the simulator's would have ended, on
/// tokens that nothing will look at. That must not crash.
void ClangFrontend::giveVerdicts() {
  for (const Process &process : network.processes)
    mayStop[process.index] =
        process.getArgument("_func") || process.getArgument("_ns_func");
  for (const Verdict &verdict : verdicts)
    mayStop[verdict.process->index] = verdict.process->kind == Kind::FileSource;
  for (const Verdict &verdict : verdicts)
    if (verdict.probe->mayStop)
      mayStop[verdict.process->index] = true;

  Ending ending = planEnding(network, limits, mayStop, /*numCounters=*/0);
  llvm::DenseSet<const AdapterEntry *> reported;
  for (Verdict &verdict : verdicts) {
    const AdapterEntry &probe = *verdict.probe;
    static_cast<Adapter &>(verdict) = static_cast<const Adapter &>(probe);
    if (!probe.mayTrap || !ending.mayOverrun[verdict.process->index])
      continue;
    verdict.purity = Purity::Effects;
    if (probe.purity == Purity::Portable && reported.insert(&probe).second)
      mlir::emitRemark(probe.function.loc)
          << "function '" << probe.function.name
          << "' runs on the CPU, in order, because it could crash if it "
          << "ran on after its input has ended";
  }
}

mlir::OwningOpRef<mlir::ModuleOp> ClangFrontend::finish() {
  Ending ending = planEnding(network, limits, mayStop, counters.size());
  if (!counters.empty() || ending.ticks != kEndless)
    addEnding(ending.tables);
  llvm::SmallVector<c::Function *> functions;
  std::unique_ptr<llvm::Module> code = compile(/*ofProbes=*/false, functions);
  if (!code ||
      failed(checkVariables(getUsedVariables(*code, functions).getArrayRef())))
    return nullptr;
  bool mayEndSooner =
      code->getFunction("forsyde_wait") || code->getFunction("forsyde_stop");

  simplify(*code, [&](StringRef file) { return isUserFile(file); });
  for (const AdapterEntry &adapter : adapters)
    if (!adapter.isProbe &&
        writesInput(*code->getFunction(adapter.function.symbol),
                    adapter.inputs.size()))
      lessons.mustRetry |= lessons.spoilers.insert(adapter.body).second;
  if (lessons.mustRetry)
    return nullptr;
  for (const c::Function *function : functions)
    constructBefore(*code->getFunction(function->symbol));
  mlir::OwningOpRef<mlir::ModuleOp> module = c::lowerFunctions(
      std::move(code), functions, options.name, /*isPlain=*/false,
      [&](StringRef file, unsigned line, unsigned column) {
        return unit->clang->locate(file, line, column);
      },
      context);
  if (!module)
    return nullptr;
  for (AdapterEntry &adapter : adapters)
    if (!adapter.isProbe) {
      adapter.symbol = adapter.function.symbol;
      adapter.purity = adapter.function.purity;
    }

  // The runtime needs the variable even if no function does.
  if (mlir::Operation *list = module->lookupSymbol("llvm.compiler.used"))
    list->erase();
  if (auto variable =
          module->lookupSymbol<mlir::LLVM::GlobalOp>(kProgressSymbol))
    variable.setPublic();
  mlir::Builder builder(context);
  (*module)->setAttr(ForSyDeDialect::kSourceAttrName,
                     builder.getStringAttr(getSource()));
  (*module)->setAttr(kLanguageAttrName, builder.getStringAttr("c++"));
  if (!mathFunctions.empty())
    (*module)->setAttr(kMathAttrName, mathFunctions);
  if (ending.ticks != kEndless || mayEndSooner)
    (*module)->setAttr(kTicksAttrName, builder.getI64IntegerAttr(ending.ticks));
  return module;
}
