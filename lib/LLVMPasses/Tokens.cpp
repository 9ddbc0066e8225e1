//===- Tokens.cpp - Accesses to tokens in loops ---------------------------===//

#include "forsyde/LLVMPasses/Tokens.h"

#include "forsyde/LLVMPasses/Passes.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

using namespace llvm;
using namespace forsyde;

/// A larger output would not stay in registers.
constexpr uint64_t kMaxOutputElements = 64;

bool forsyde::takesTokens(const Function &function) {
  return !function.isDeclaration() && !function.arg_empty() &&
         function.getArg(0)->getDereferenceableBytes() != 0;
}

/// The token that `op` loads or stores, if nothing else refers to its memory.
static Argument *getToken(Instruction &op) {
  Value *base = getLoadStorePointerOperand(&op);
  if (!base || op.isVolatile() || op.isAtomic())
    return nullptr;
  while (auto *step = dyn_cast<GEPOperator>(base))
    base = step->getPointerOperand();
  auto *token = dyn_cast<Argument>(base);
  uint64_t bytes = op.getDataLayout().getTypeStoreSize(getLoadStoreType(&op));
  return token && token->hasNoAliasAttr() &&
                 token->getDereferenceableBytes() >= bytes
             ? token
             : nullptr;
}

static SmallVector<Instruction *> findAccessesInLoops(Function &function,
                                                      const LoopInfo &loops) {
  SmallVector<Instruction *> accesses;
  for (Instruction &op : instructions(function))
    if (loops.getLoopFor(op.getParent()) && getToken(op))
      accesses.push_back(&op);
  return accesses;
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

/// Keeps the address of `load` inside `token`, whatever its indices are.
static void clampAddress(LoadInst &load, Argument &token) {
  const DataLayout &layout = load.getDataLayout();
  IRBuilder<> b(&load);
  Value *offset = b.getInt64(0);
  for (Value *address = load.getPointerOperand(); address != &token;
       address = cast<GEPOperator>(address)->getPointerOperand())
    offset = b.CreateAdd(emitGEPOffset(&b, layout, cast<GEPOperator>(address),
                                       /*NoAssumptions=*/true),
                         offset);
  uint64_t last =
      token.getDereferenceableBytes() - layout.getTypeStoreSize(load.getType());
  offset = b.CreateBinaryIntrinsic(Intrinsic::umin, b.CreateFreeze(offset),
                                   b.getInt64(last));
  load.setAlignment(
      std::min(load.getAlign(), token.getParamAlign().valueOrOne()));
  offset = b.CreateAnd(offset, -load.getAlign().value());
  load.setOperand(0, b.CreateInBoundsPtrAdd(&token, offset));
}

/// Moves `load` before `loop` if its address is the same in all iterations.
static bool hoist(LoadInst &load, Loop &loop, DominatorTree &dominators,
                  ScalarEvolution &evolution) {
  if (!loop.isLoopSimplifyForm())
    return false;
  // LLVM hoists what every iteration of a counted loop loads, with no clamp.
  if (loop.getExitingBlock() &&
      evolution.hasLoopInvariantBackedgeTakenCount(&loop) &&
      dominators.dominates(load.getParent(), loop.getLoopLatch()))
    return false;
  bool hasChanged = false;
  if (!loop.makeLoopInvariant(load.getPointerOperand(), hasChanged,
                              /*InsertPt=*/nullptr, /*MSSAU=*/nullptr,
                              &evolution))
    return false;
  load.moveBefore(loop.getLoopPreheader()->getTerminator()->getIterator());
  load.dropUBImplyingAttrsAndMetadata();
  evolution.forgetBlockAndLoopDispositions();
  if (!isSafeToSpeculativelyExecute(&load))
    clampAddress(load, *getToken(load));
  return true;
}

PreservedAnalyses HoistTokenLoadsPass::run(Function &function,
                                           FunctionAnalysisManager &analyses) {
  if (!takesTokens(function))
    return PreservedAnalyses::all();
  analyses.invalidate(function, LoopSimplifyPass().run(function, analyses));
  auto &loops = analyses.getResult<LoopAnalysis>(function);
  auto &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  for (Instruction *op : findAccessesInLoops(function, loops)) {
    auto *load = dyn_cast<LoadInst>(op);
    if (!load || !getToken(*load)->onlyReadsMemory())
      continue;
    Loop *loop = loops.getLoopFor(load->getParent());
    while (loop && hoist(*load, *loop, dominators, evolution))
      loop = loop->getParentLoop();
  }
  return PreservedAnalyses::none();
}

//===----------------------------------------------------------------------===//
// Outputs
//===----------------------------------------------------------------------===//

static bool isOutput(Argument &token) {
  return any_of(instructions(token.getParent()), [&](Instruction &op) {
    auto *store = dyn_cast<StoreInst>(&op);
    return store && getUnderlyingObject(store->getPointerOperand()) == &token;
  });
}

/// Replaces `token` by a variable that starts as its copy.
static void localize(Argument &token, Type *element, uint64_t count) {
  Function &function = *token.getParent();
  IRBuilder<> b(&function.getEntryBlock().front());
  AllocaInst *local = b.CreateAlloca(ArrayType::get(element, count));
  Align align = token.getParamAlign().valueOrOne();
  local->setAlignment(std::max(local->getAlign(), align));
  token.replaceAllUsesWith(local);
  token.removeAttr(Attribute::WriteOnly);
  function.setMemoryEffects(function.getMemoryEffects() |
                            MemoryEffects::argMemOnly());

  // A call of `memcpy` would stop the vectorisers.
  uint64_t bytes = token.getDereferenceableBytes() / count;
  auto copy = [&](Value *from, Value *to) {
    for (uint64_t at = 0; at < count * bytes; at += bytes) {
      Value *value = b.CreateAlignedLoad(
          element, b.CreateInBoundsPtrAdd(from, b.getInt64(at)),
          commonAlignment(align, bytes));
      b.CreateAlignedStore(value, b.CreateInBoundsPtrAdd(to, b.getInt64(at)),
                           commonAlignment(align, bytes));
    }
  };
  b.SetInsertPointPastAllocas(&function);
  copy(&token, local);
  for (BasicBlock &block : function) {
    if (!isa<ReturnInst>(block.getTerminator()))
      continue;
    b.SetInsertPoint(block.getTerminator());
    copy(local, &token);
  }
}

PreservedAnalyses LocalizeOutputsPass::run(Function &function,
                                           FunctionAnalysisManager &analyses) {
  if (!takesTokens(function))
    return PreservedAnalyses::all();
  auto &loops = analyses.getResult<LoopAnalysis>(function);
  for (Instruction *op : findAccessesInLoops(function, loops)) {
    // The token may have been replaced for an earlier access.
    Argument *token = getToken(*op);
    if (!token || !isOutput(*token))
      continue;
    // A loop that only fills the token gains nothing.
    if (isa<StoreInst>(op) &&
        op->getOperand(1)->stripInBoundsConstantOffsets() != token)
      continue;
    Type *element = getLoadStoreType(op);
    uint64_t all = token->getDereferenceableBytes();
    uint64_t each = function.getDataLayout().getTypeAllocSize(element);
    // The padding of a `long double` would lose the bytes of other fields.
    if (function.getDataLayout().getTypeSizeInBits(element) == 8 * each &&
        all % each == 0 && all / each <= kMaxOutputElements)
      localize(*token, element, all / each);
  }
  return PreservedAnalyses::allInSet<CFGAnalyses>();
}

//===----------------------------------------------------------------------===//
// Unrolling
//===----------------------------------------------------------------------===//

PreservedAnalyses UnrollOncePass::run(Function &function,
                                      FunctionAnalysisManager &analyses) {
  if (!takesTokens(function) ||
      (analyses.getResult<LoopAnalysis>(function).empty() &&
       none_of(function.getEntryBlock(), IsaPred<AllocaInst>)))
    return PreservedAnalyses::all();
  // Other loops keep the form in which LLVM's pipeline expects them.
  runPasses(function, analyses,
            "sroa,loop-unroll<O3;no-partial;no-peeling;no-runtime;"
            "no-upperbound>,simplifycfg,sroa,early-cse,"
            "instcombine<no-verify-fixpoint>,simplifycfg");
  // A GPU goes further, to keep the function's own arrays in registers.
  if (function.getParent()->getTargetTriple().isNVPTX() &&
      any_of(function.getEntryBlock(), IsaPred<AllocaInst>))
    runPasses(
        function, analyses,
        "loop(forsyde-mark-array-loops,loop-unroll-full),simplifycfg,sroa,"
        "early-cse,instcombine<no-verify-fixpoint>,simplifycfg");
  return PreservedAnalyses::none();
}
