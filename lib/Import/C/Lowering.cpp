//===- Lowering.cpp - From Clang's LLVM IR to the llvm dialect ------------===//

#include "Lowering.h"
#include "Operations.h"
#include "forsyde/Math/Link.h"
#include "forsyde/Support/Pipeline.h"
#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/IPO/MergeFunctions.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace forsyde;
using namespace forsyde::c;
using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;

//===----------------------------------------------------------------------===//
// Simplification
//===----------------------------------------------------------------------===//

/// Leaves the choice of processor and of code generation to each back end.
static void removeTargetAttributes(llvm::Function &function) {
  for (llvm::Attribute attribute : function.getAttributes().getFnAttrs())
    if (attribute.isStringAttribute())
      function.removeFnAttr(attribute.getKindAsString());
  function.removeFnAttr(llvm::Attribute::UWTable);
}

static void makeInternal(llvm::GlobalValue &symbol) {
  symbol.setVisibility(llvm::GlobalValue::DefaultVisibility);
  symbol.setLinkage(llvm::GlobalValue::InternalLinkage);
}

/// Brings equal functions to one form, with their helpers inlined, their
/// unwritten tables constant and their structs taken apart. Unrolling and
/// vectorisation are left to the back ends.
static constexpr StringRef kSimplify =
    "elim-avail-extern,inferattrs,always-inline,globaldce,"
    "cgscc(inline,function<eager-inv>(sroa,early-cse,simplifycfg)),"
    "globalopt,"
    "function<eager-inv>(scalarizer<load-store>,"
    "instcombine<no-verify-fixpoint>,simplifycfg),"
    "cgscc(function-attrs),constmerge,globaldce";
static constexpr StringRef kDropUnused = "elim-avail-extern,globaldce";

static bool asksToUnrollFully(llvm::Function &function) {
  return llvm::any_of(function, [](llvm::BasicBlock &block) {
    llvm::MDNode *loop =
        block.getTerminator()->getMetadata(llvm::LLVMContext::MD_loop);
    return loop && llvm::findOptionMDForLoopID(loop, "llvm.loop.unroll.full");
  });
}

namespace {
/// Follows `#pragma clang loop unroll(full)` at once, so that the planner
/// counts and checks the code that will run, in which much may have folded.
struct UnrollAsAskedPass : llvm::PassInfoMixin<UnrollAsAskedPass> {
  static constexpr StringRef kName = "unroll-as-asked";

  explicit UnrollAsAskedPass(llvm::PassBuilder &builder) {
    llvm::cantFail(builder.parsePassPipeline(
        passes, "instcombine<no-verify-fixpoint>,simplifycfg,loop(loop-rotate),"
                "loop-unroll<full-unroll-max=0;no-partial;no-peeling;"
                "no-runtime;no-upperbound>,sccp,simplifycfg,sroa,early-cse,"
                "instcombine<no-verify-fixpoint>,simplifycfg"));
  }
  llvm::PreservedAnalyses run(llvm::Function &function,
                              llvm::FunctionAnalysisManager &analyses) {
    return asksToUnrollFully(function) ? passes.run(function, analyses)
                                       : llvm::PreservedAnalyses::all();
  }

  llvm::FunctionPassManager passes;
};
} // namespace

/// Runs LLVM's `pipeline`, with the wrappers as the only roots.
static void runPasses(llvm::Module &module, ArrayRef<Function *> functions,
                      StringRef pipeline) {
  for (llvm::GlobalValue &symbol : module.global_values())
    if (!symbol.isDeclarationForLinker() && !symbol.hasAppendingLinkage())
      makeInternal(symbol);
  for (Function *function : functions) {
    llvm::Function *wrapper = module.getFunction(function->symbol);
    wrapper->setLinkage(llvm::GlobalValue::ExternalLinkage);
    for (llvm::Instruction &op : llvm::instructions(wrapper))
      if (auto *call = llvm::dyn_cast<llvm::CallBase>(&op))
        if (call->getCalledFunction() &&
            !call->getCalledFunction()->isDeclarationForLinker())
          call->addFnAttr(llvm::Attribute::AlwaysInline);
  }
  c::runPipeline(module, pipeline);
}

void c::runPipeline(llvm::Module &module, StringRef pipeline,
                    int inlineThreshold) {
  protectMathCalls(module);
  pinOperations(module);
  hideDivisions(module);
  forsyde::runPipeline(
      module, pipeline, inlineThreshold, [](llvm::PassBuilder &builder) {
        builder.registerPeepholeEPCallback(
            [](llvm::FunctionPassManager &passes, llvm::OptimizationLevel) {
              passes.addPass(RestoreSafeDivisionsPass());
            });
        builder.registerPipelineParsingCallback(
            [&](StringRef name, llvm::FunctionPassManager &passes, auto) {
              if (name == UnrollAsAskedPass::kName)
                passes.addPass(UnrollAsAskedPass(builder));
              return name == UnrollAsAskedPass::kName;
            });
      });
  restoreDivisions(module);
}

/// Pointers are untyped, but the source that a function keeps is not.
static std::string describeTypes(const Function &function) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << function.inputs.size();
  for (const Operand &operand :
       llvm::concat<const Operand>(function.inputs, function.outputs))
    os << ' ' << operand.element->type;
  return text;
}

static void mergeEqualFunctions(llvm::Module &module,
                                ArrayRef<Function *> functions) {
  constexpr llvm::StringLiteral kTypes = "forsyde-types";
  // These handles follow a function to the one that replaces it.
  std::vector<llvm::WeakTrackingVH> wrappers;
  for (Function *function : functions) {
    llvm::Function *wrapper = module.getFunction(function->symbol);
    makeInternal(*wrapper);
    wrapper->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::Global);
    wrapper->addFnAttr(kTypes, describeTypes(*function));
    wrappers.emplace_back(wrapper);
  }
  llvm::MergeFunctionsPass::runOnModule(module);
  for (auto [function, wrapper] : llvm::zip_equal(functions, wrappers)) {
    auto *survivor = llvm::cast<llvm::Function>(wrapper);
    survivor->removeFnAttr(kTypes);
    survivor->setUnnamedAddr(llvm::GlobalValue::UnnamedAddr::None);
    function->symbol = survivor->getName().str();
  }
}

//===----------------------------------------------------------------------===//
// Names
//===----------------------------------------------------------------------===//

/// `f.3.count` becomes `f_count`, which is also valid in PTX.
static std::string getPlainName(StringRef symbol) {
  SmallVector<StringRef> parts;
  symbol.split(parts, '.', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
  llvm::erase_if(parts, [](StringRef part) { return llvm::isDigit(part[0]); });
  std::string name = llvm::join(parts, "_");
  for (char &c : name)
    c = llvm::isAlnum(c) ? c : '_';
  return name == "_" ? "" : name;
}

/// Gives each definition its name in C, with a number if that is taken.
static void restoreNames(llvm::Module &module, ArrayRef<Function *> functions,
                         StringRef reservedSymbol) {
  SmallVector<std::pair<llvm::GlobalValue *, std::string>> renamings;
  SmallVector<llvm::Function *> wrappers;
  for (Function *function : functions)
    wrappers.push_back(module.getFunction(function->symbol));
  auto release = [&](llvm::GlobalValue &symbol, StringRef name) {
    if (!symbol.hasName() || !symbol.hasLocalLinkage())
      return;
    renamings.emplace_back(&symbol, getPlainName(name));
    symbol.setName("");
  };
  for (auto [function, wrapper] : llvm::zip_equal(functions, wrappers))
    release(*wrapper, function->name);
  for (llvm::GlobalValue &symbol : module.global_values())
    release(symbol, symbol.getName());

  // A definition named like a library function would capture calls to that.
  llvm::TargetLibraryInfoImpl library(module.getTargetTriple());
  auto isTaken = [&](StringRef name) {
    llvm::LibFunc unused{};
    return name.empty() || name == reservedSymbol ||
           module.getNamedValue(name) || library.getLibFunc(name, unused);
  };
  llvm::StringMap<unsigned> lastNumber;
  for (auto &[symbol, plain] : renamings) {
    std::string name = plain;
    while (isTaken(name))
      name = plain + "_" + std::to_string(++lastNumber[plain]);
    symbol->setName(name);
  }
  for (auto [function, wrapper] : llvm::zip_equal(functions, wrappers))
    function->symbol = wrapper->getName().str();
}

//===----------------------------------------------------------------------===//
// Import
//===----------------------------------------------------------------------===//

/// Leaves of all metadata only the instructions' positions and loop hints.
static void removeMetadata(llvm::Module &module) {
  for (StringRef name : {"llvm.module.flags", "llvm.ident", "llvm.errno.tbaa"})
    if (llvm::NamedMDNode *node = module.getNamedMetadata(name))
      module.eraseNamedMetadata(node);
  for (llvm::Function &function : module)
    for (llvm::Instruction &op : llvm::instructions(function)) {
      llvm::updateLoopMetadataDebugLocations(op, [](llvm::Metadata *node) {
        return llvm::isa<llvm::DILocation>(node) ? nullptr : node;
      });
      op.setMetadata("srcloc", nullptr);
    }
}

/// Replaces the debug information under `root` by plain locations.
static void relocate(mlir::Operation *root, mlir::Location fallback,
                     Locator locate) {
  auto convert = [&](mlir::Location loc) {
    auto position = loc->findInstanceOf<mlir::FileLineColLoc>();
    if (!position || position.getLine() == 0)
      return fallback;
    return locate(position.getFilename(), position.getLine(),
                  position.getColumn());
  };
  root->walk([&](mlir::Operation *op) {
    op->setLoc(convert(op->getLoc()));
    for (mlir::Region &region : op->getRegions())
      for (mlir::Block &block : region)
        for (mlir::BlockArgument argument : block.getArguments())
          argument.setLoc(fallback);
  });
}

static mlir::OwningOpRef<mlir::ModuleOp>
import(std::unique_ptr<llvm::Module> code, ArrayRef<Function *> functions,
       Locator locate, mlir::MLIRContext *context) {
  mlir::registerLLVMDialectImport(*context);
  context->loadDialect<mlir::DLTIDialect, mlir::LLVM::LLVMDialect>();
  removeMetadata(*code);
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::translateLLVMIRToModule(
      std::move(code), context, /*emitExpensiveWarnings=*/false,
      /*dropDICompositeTypeElements=*/true, /*loadAllDialects=*/false);
  if (!module)
    return nullptr;
  // Each target brings its own triple and data layout.
  (*module)->setAttrs(ArrayRef<mlir::NamedAttribute>());

  llvm::StringMap<const Function *> owners;
  for (const Function *function : functions)
    owners.try_emplace(function->symbol, function);
  for (mlir::Operation &op : module->getOps()) {
    auto symbol = llvm::dyn_cast<mlir::SymbolOpInterface>(op);
    const Function *owner = symbol ? owners.lookup(symbol.getName()) : nullptr;
    relocate(&op, owner ? owner->loc : mlir::UnknownLoc::get(context), locate);
    if (llvm::isa<mlir::LLVM::LLVMFuncOp, mlir::LLVM::GlobalOp>(op))
      symbol.setPrivate();
    if (!owner)
      continue;
    op.setLoc(owner->loc);
    op.setAttr(ForSyDeDialect::kSourceAttrName,
               mlir::StringAttr::get(context, owner->source));
  }
  return module;
}

mlir::OwningOpRef<mlir::ModuleOp>
c::lowerFunctions(std::unique_ptr<llvm::Module> module,
                  ArrayRef<Function *> functions, StringRef reservedSymbol,
                  bool isPlain, Locator locate, mlir::MLIRContext *context) {
  llvm::for_each(*module, removeTargetAttributes);
  std::unique_ptr<llvm::Module> plain =
      isPlain ? llvm::CloneModule(*module) : nullptr;
  runPasses(*module, functions, kSimplify);
  // Before merging, so that each remark names a line of the function's own.
  if (failed(classifyFunctions(*module, functions, locate)))
    return nullptr;
  if (plain) {
    module = std::move(plain);
    runPasses(*module, functions, kDropUnused);
    for (Function *function : functions)
      makeInternal(*module->getFunction(function->symbol));
  } else {
    // Only now are the divisors in a helper known to be constants.
    if (llvm::any_of(*module, asksToUnrollFully))
      c::runPipeline(*module, "function(unroll-as-asked)");
    mergeEqualFunctions(*module, functions);
  }
  restoreNames(*module, functions, reservedSymbol);
  return import(std::move(module), functions, locate, context);
}
