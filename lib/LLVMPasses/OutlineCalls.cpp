//===- OutlineCalls.cpp - Keep functions short enough for LLVM ------------===//

#include "forsyde/LLVMPasses/OutlineCalls.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"

using namespace llvm;
using namespace forsyde;

/// A shorter run stays whole, since a cut keeps its loop from being vectorised.
/// A GPU's compiler has no such loop to spend time on, and a thread's several
/// items lengthen its runs.
static constexpr size_t kMaxHostRun = 384;
static constexpr size_t kMaxDeviceRun = 2048;
static constexpr size_t kCallsPerPiece = 128;

/// The allocas that only `block` reads, writes and passes to calls.
static SmallVector<AllocaInst *> getOwnAllocas(BasicBlock &block) {
  SetVector<AllocaInst *> allocas;
  for (Instruction &op : block)
    for (Value *operand : op.operands())
      if (auto *alloca = dyn_cast<AllocaInst>(operand))
        allocas.insert(alloca);
  return filter_to_vector(allocas, [&](AllocaInst *alloca) {
    return alloca->isStaticAlloca() && all_of(alloca->users(), [&](User *user) {
             auto *store = dyn_cast<StoreInst>(user);
             return cast<Instruction>(user)->getParent() == &block &&
                    (store
                         ? store->getValueOperand() != alloca
                         : isa<LoadInst>(user) || user->getType()->isVoidTy());
           });
  });
}

static void outline(BasicBlock &piece,
                    const CodeExtractorAnalysisCache &cache) {
  // What the threads of a GPU do together must stay in their kernel.
  if (any_of(piece, [](Instruction &op) {
        auto *call = dyn_cast<CallBase>(&op);
        return isa<AllocaInst>(op) || (call && call->isConvergent());
      }))
    return;
  SmallVector<AllocaInst *> allocas = getOwnAllocas(piece);
  for (AllocaInst *alloca : allocas)
    alloca->moveBefore(piece.begin());
  if (Function *function =
          CodeExtractor(&piece, /*DT=*/nullptr, /*AggregateArgs=*/false,
                        /*BFI=*/nullptr, /*BPI=*/nullptr, /*AC=*/nullptr,
                        /*AllowVarArgs=*/false, /*AllowAlloca=*/true,
                        /*AllocationBlock=*/nullptr, /*Suffix=*/"piece")
              .extractCodeRegion(cache)) {
    function->removeFnAttr(Attribute::AlwaysInline);
    function->addFnAttr(Attribute::NoInline);
  }
  for (AllocaInst *alloca : allocas)
    alloca->moveBefore(alloca->getFunction()->getEntryBlock().begin());
}

PreservedAnalyses OutlineCallsPass::run(Module &module,
                                        ModuleAnalysisManager &) {
  size_t maxRun =
      module.getTargetTriple().isNVPTX() ? kMaxDeviceRun : kMaxHostRun;
  SmallVector<SmallVector<Instruction *, 0>> runs;
  for (Function &function : module)
    for (BasicBlock &block : function) {
      SmallVector<Instruction *, 0> calls;
      for (Instruction &op : block)
        if (auto *call = dyn_cast<CallInst>(&op))
          if (Function *callee = call->getCalledFunction();
              callee && !callee->isDeclaration())
            calls.push_back(call);
      if (calls.size() > maxRun)
        runs.push_back(std::move(calls));
    }

  // For each piece, the extractor would search all the allocas in its cache for
  // those to take along. `outline` has moved them already, so it gets none.
  std::unique_ptr<Function> empty(Function::Create(
      FunctionType::get(Type::getVoidTy(module.getContext()), false),
      Function::ExternalLinkage, /*AddrSpace=*/0));
  CodeExtractorAnalysisCache cache(*empty);
  for (ArrayRef<Instruction *> calls : runs) {
    // From the end, since a split moves all that follows it.
    BasicBlock *block = calls.front()->getParent();
    block->splitBasicBlock(calls.back());
    SmallVector<BasicBlock *> pieces;
    for (; calls.size() > kCallsPerPiece;
         calls = calls.drop_back(kCallsPerPiece))
      pieces.push_back(
          block->splitBasicBlock(calls[calls.size() - 1 - kCallsPerPiece]));
    for (BasicBlock *piece : pieces)
      outline(*piece, cache);
  }
  return runs.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
}
