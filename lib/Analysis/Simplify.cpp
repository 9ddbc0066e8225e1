//===- Simplify.cpp - One form for equal functions ------------------------===//

#include "Simplify.h"
#include "forsyde/Math/Link.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace forsyde;

/// The most instructions that inlining adds to one function. Helpers that call
/// each other twice would otherwise grow exponentially.
static constexpr unsigned kMaxInlinedInstructions = 4096;

/// The second round finds a minimum or a maximum that was written with `if`.
static constexpr StringLiteral kPipeline =
    "sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,dse,"
    "instcombine<no-verify-fixpoint>,loop-simplify";

static std::vector<Function *> orderCalleesFirst(Module &module) {
  // The call graph starts from the functions that are visible outside.
  for (Function &function : module)
    function.setLinkage(GlobalValue::ExternalLinkage);
  CallGraph graph(module);
  std::vector<Function *> order;
  for (CallGraphNode *node : post_order(&graph))
    if (Function *function = node->getFunction();
        function && !function->isDeclaration())
      order.push_back(function);
  return order;
}

/// Inlines the calls of the functions in `sizes`, so that their loops see the
/// caller's constants. Returns whether there were any.
static bool inlineCalls(Function &caller,
                        const DenseMap<Function *, unsigned> &sizes) {
  SmallVector<CallBase *> calls;
  for (Instruction &op : instructions(caller))
    if (auto *call = dyn_cast<CallBase>(&op);
        call && sizes.contains(call->getCalledFunction()))
      calls.push_back(call);
  unsigned room = kMaxInlinedInstructions;
  for (CallBase *call : calls) {
    unsigned size = sizes.at(call->getCalledFunction());
    InlineFunctionInfo info;
    if (size <= room &&
        InlineFunction(*call, info, /*MergeAttributes=*/false,
                       /*CalleeAAR=*/nullptr, /*InsertLifetime=*/false)
            .isSuccess())
      room -= size;
  }
  return !calls.empty();
}

/// Whether `function` has branches or variables, or may hide an atomic update.
/// Most functions of a large model do not, and skipping them saves much time.
static bool needsSimplifying(Function &function) {
  return function.size() != 1 || any_of(function.front(), [&](Instruction &op) {
           auto *store = dyn_cast<StoreInst>(&op);
           return isa<AllocaInst>(op) ||
                  (store && function.arg_size() == 3 &&
                   store->getValueOperand()->getType()->isIntegerTy());
         });
}

/// Clang leaves a scope by a `switch` whose default cannot be reached. Its
/// first case takes that place, so that every path through the function ends.
static void dropUnreachableDefaults(Function &function) {
  for (BasicBlock &block : function) {
    auto *choice = dyn_cast<SwitchInst>(block.getTerminator());
    if (!choice || choice->getNumCases() == 0 ||
        !choice->defaultDestUnreachable())
      continue;
    choice->getDefaultDest()->removePredecessor(&block);
    choice->setDefaultDest(choice->case_begin()->getCaseSuccessor());
    choice->removeCase(choice->case_begin());
  }
  EliminateUnreachableBlocks(function);
}

namespace {
/// Runs a pipeline of LLVM's passes on one function after another.
class Pipeline {
public:
  explicit Pipeline(StringRef text) {
    builder.registerModuleAnalyses(modules);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
    cantFail(builder.parsePassPipeline(passes, text));
  }

  void run(Function &function) {
    passes.run(function, functions);
    functions.clear();
  }

private:
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassBuilder builder;
  FunctionPassManager passes;
};
} // namespace

void analysis::hoistInvariants(Function &function) {
  Pipeline("loop-mssa(licm),loop(indvars)").run(function);
}

void analysis::removeDeadCode(Function &function) {
  Pipeline("dse,adce,loop(loop-deletion),adce,simplifycfg").run(function);
}

std::vector<Function *> analysis::simplify(Module &module, bool rotateLoops) {
  protectMathCalls(module);
  std::string text = kPipeline.str();
  // Signed integers wrap, so it takes `indvars` to see that counters do not.
  if (rotateLoops)
    text += ",loop(loop-rotate,indvars),simplifycfg,mergereturn,loop-simplify";
  Pipeline pipeline(text);

  std::vector<Function *> order = orderCalleesFirst(module);
  DenseMap<Function *, unsigned> sizes;
  for (Function *function : order) {
    if (inlineCalls(*function, sizes) || needsSimplifying(*function))
      pipeline.run(*function);
    if (rotateLoops)
      dropUnreachableDefaults(*function);
    if (!function->use_empty() && isInlineViable(*function).isSuccess())
      sizes[function] = function->getInstructionCount();
  }
  return order;
}
