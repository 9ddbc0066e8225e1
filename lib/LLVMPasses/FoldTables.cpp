//===- FoldTables.cpp - Specialise code to its parameters -----------------===//

#include "forsyde/LLVMPasses/FoldTables.h"

#include "ConstantMemory.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/UniformityAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/SCCP.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/LCSSA.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

using namespace llvm;
using namespace forsyde;

/// The instructions that unrolling may add to a function. A GPU has to fetch
/// them from its instruction cache. On a CPU each may be several vectors, and
/// takes far longer to compile.
constexpr uint64_t kDeviceGrowth = 6144;
constexpr uint64_t kHostGrowth = 512;
/// Unrolling a loop that reads no table saves only its branches, so it is not
/// worth the code beyond this trip count.
constexpr unsigned kMaxPlainTrips = 32;

constexpr const char *kTableMark = "forsyde.table";
constexpr const char *kCountedMark = "forsyde.counted";

static bool isTable(const Value *value) {
  const auto *global = dyn_cast<GlobalVariable>(value);
  return global && global->hasMetadata(kTableMark);
}

PreservedAnalyses MarkTablesPass::run(Module &module, ModuleAnalysisManager &) {
  PreservedAnalyses preserved = PreservedAnalyses::all();
  for (GlobalVariable &global : module.globals()) {
    if (!global.isConstant() || !global.isExternallyInitialized())
      continue;
    global.setMetadata(kTableMark, MDNode::get(module.getContext(), {}));
    preserved = PreservedAnalyses::none();
  }
  return preserved;
}

/// The address that `op` reads, if it is a load or a copy.
static Value *getSource(Instruction &op) {
  if (auto *copy = dyn_cast<MemTransferInst>(&op))
    return copy->getRawSource();
  auto *load = dyn_cast<LoadInst>(&op);
  return load ? load->getPointerOperand() : nullptr;
}

//===----------------------------------------------------------------------===//
// Folding
//===----------------------------------------------------------------------===//

static bool pointsIntoTable(Value *address) {
  return address && isTable(getUnderlyingObjectAggressive(address));
}

/// Marks the loops whose length a table gives, while that can still be seen.
static void markCountedLoops(Function &function,
                             FunctionAnalysisManager &analyses) {
  auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  auto isFromTable = [](const SCEV *term) {
    const auto *unknown = dyn_cast<SCEVUnknown>(term);
    return unknown &&
           pointsIntoTable(getLoadStorePointerOperand(unknown->getValue()));
  };
  for (Loop *loop :
       analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    const SCEV *count = evolution.getBackedgeTakenCount(loop);
    if (!isa<SCEVCouldNotCompute>(count) &&
        SCEVExprContains(count, isFromTable))
      addStringMetadataToLoop(loop, kCountedMark, 1);
  }
}

/// Whether the loop itself advances an address within a table.
static bool walksTable(Loop &loop, ScalarEvolution &evolution) {
  auto advances = [&](const SCEV *term) {
    const auto *recurrence = dyn_cast<SCEVAddRecExpr>(term);
    return recurrence && recurrence->getLoop() == &loop;
  };
  for (BasicBlock *block : loop.blocks())
    for (Instruction &op : *block)
      if (Value *address = getSource(op);
          pointsIntoTable(address) &&
          SCEVExprContains(evolution.getSCEV(address), advances))
        return true;
  return false;
}

namespace {
/// Unrolls the loops of one function, from the inside out.
class Unroller {
public:
  Unroller(Function &function, FunctionAnalysisManager &analyses,
           uint64_t &budget)
      : function(function), analyses(analyses), budget(budget),
        loops(analyses.getResult<LoopAnalysis>(function)),
        evolution(analyses.getResult<ScalarEvolutionAnalysis>(function)) {}

  /// Takes at most one level of each nest, since the size of the next is known
  /// only after simplifying. Returns whether it changed anything.
  bool run() { return visit(loops.getTopLevelLoops()); }

private:
  bool visit(ArrayRef<Loop *> siblings) {
    bool hasChanged = false;
    // A copy, since unrolling changes the list.
    for (Loop *loop : to_vector(siblings))
      hasChanged |= visit(loop->getSubLoops()) || unroll(*loop);
    return hasChanged;
  }

  bool unroll(Loop &loop) {
    UnrollLoopOptions options{};
    options.Count = evolution.getSmallConstantMaxTripCount(&loop);
    if (options.Count == 0)
      return false;
    bool isWanted = (options.Count <= kMaxPlainTrips &&
                     getBooleanLoopAttribute(&loop, kCountedMark)) ||
                    walksTable(loop, evolution);
    uint64_t growth = 0;
    for (BasicBlock *block : loop.blocks())
      growth += block->size() * uint64_t{options.Count - 1};
    if (growth > budget || !isWanted ||
        UnrollLoop(&loop, options, &loops, &evolution,
                   &analyses.getResult<DominatorTreeAnalysis>(function),
                   &analyses.getResult<AssumptionAnalysis>(function),
                   &analyses.getResult<TargetIRAnalysis>(function),
                   /*ORE=*/nullptr,
                   /*PreserveLCSSA=*/true) == LoopUnrollResult::Unmodified)
      return false;
    budget -= growth;
    return true;
  }

  Function &function;
  FunctionAnalysisManager &analyses;
  uint64_t &budget;
  LoopInfo &loops;
  ScalarEvolution &evolution;
};
} // namespace

PreservedAnalyses FoldTablesPass::run(Module &module,
                                      ModuleAnalysisManager &modules) {
  for (GlobalVariable &global : module.globals())
    if (isTable(&global))
      global.setExternallyInitialized(false);

  bool isDevice = module.getTargetTriple().isNVPTX();
  FunctionPassManager simplify;
  simplify.addPass(SCCPPass());
  simplify.addPass(InstCombinePass());
  simplify.addPass(SROAPass(SROAOptions::ModifyCFG));
  simplify.addPass(EarlyCSEPass(/*UseMemorySSA=*/true));
  simplify.addPass(SimplifyCFGPass());
  simplify.addPass(LoopSimplifyPass());
  simplify.addPass(LCSSAPass());
  FunctionAnalysisManager &analyses =
      modules.getResult<FunctionAnalysisManagerModuleProxy>(module)
          .getManager();
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    markCountedLoops(function, analyses);
    // Instructions that were folded away make room for more unrolling.
    uint64_t limit = function.getInstructionCount() +
                     (isDevice ? kDeviceGrowth : kHostGrowth);
    uint64_t budget = 0;
    do {
      analyses.invalidate(function, PreservedAnalyses::none());
      simplify.run(function, analyses);
      budget =
          limit - std::min<uint64_t>(function.getInstructionCount(), limit);
    } while (Unroller(function, analyses, budget).run());
  }
  return PreservedAnalyses::none();
}

//===----------------------------------------------------------------------===//
// Constant memory
//===----------------------------------------------------------------------===//

/// Constant memory serves a warp one address at a time, so a lookup by each
/// thread's own data is up to 32 times as slow there as in global memory.
static bool isReadUniformly(GlobalVariable &table,
                            FunctionAnalysisManager &analyses) {
  SetVector<Value *> addresses;
  addresses.insert(&table);
  for (size_t i = 0; i < addresses.size(); ++i) {
    for (Use &use : addresses[i]->uses()) {
      User *user = use.getUser();
      if (isa<GEPOperator, PHINode, SelectInst>(user)) {
        addresses.insert(user);
      } else if (auto *load = dyn_cast<LoadInst>(user)) {
        if (analyses.getResult<UniformityInfoAnalysis>(*load->getFunction())
                .isDivergentUse(use))
          return false;
      } else if (!isa<ICmpInst>(user)) {
        return false;
      }
    }
  }
  return true;
}

PreservedAnalyses PlaceTablesPass::run(Module &module,
                                       ModuleAnalysisManager &modules) {
  FunctionAnalysisManager &analyses =
      modules.getResult<FunctionAnalysisManagerModuleProxy>(module)
          .getManager();
  SmallVector<GlobalVariable *> tables;
  for (GlobalVariable &global : module.globals())
    if (global.getAddressSpace() != NVPTXAS::ADDRESS_SPACE_CONST &&
        isTable(&global) && isReadUniformly(global, analyses))
      tables.push_back(&global);
  for (GlobalVariable *table : tables) {
    if (getConstantBytes(*table) > getFreeConstantBytes(module))
      continue;
    auto *moved = new GlobalVariable(
        module, table->getValueType(), /*isConstant=*/true, table->getLinkage(),
        table->getInitializer(), "", table, GlobalValue::NotThreadLocal,
        NVPTXAS::ADDRESS_SPACE_CONST);
    moved->copyAttributesFrom(table);
    moved->takeName(table);
    table->replaceAllUsesWith(
        ConstantExpr::getAddrSpaceCast(moved, table->getType()));
    table->eraseFromParent();
  }
  return PreservedAnalyses::none();
}
