//===- FlattenNests.cpp - Straight code for small arrays ------------------===//
//
// The blocks of a nest are copied in the order in which they could run, each
// under a predicate that says whether it does. A block whose predicate folds to
// false is skipped, and a loop ends when that of its header does. What runs
// under a false predicate may be poison, so predicates combine with `select`.
//
//===----------------------------------------------------------------------===//

#include "forsyde/LLVMPasses/FlattenNests.h"

#include "LaneAnalysis.h"
#include "SmallArrays.h"
#include "forsyde/LLVMPasses/Passes.h"
#include "forsyde/LLVMPasses/Tokens.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/LoopIterator.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace forsyde;

/// The most instructions of a function's nests that are copied, not counting
/// those that fold. It is enough to sort 32 numbers.
constexpr int64_t kMaxCopies = 4096;
/// The most instructions that are looked at for one nest.
constexpr int64_t kMaxSteps = 16 * kMaxCopies;

namespace {
class Flattener {
public:
  /// The copies are taken out of `room`.
  Flattener(Loop &nest, LoopInfo &loops, DominatorTree &dominators,
            int64_t room)
      : room(room), nest(nest), loops(loops), dominators(dominators),
        layout(nest.getHeader()->getDataLayout()), blocks(&nest),
        b(nest.getHeader()->getContext(), InstSimplifyFolder(layout)) {}

  /// Leaves the nest unreachable, or changes nothing and returns false.
  bool run();

  int64_t room;

private:
  /// A way into a block, with a value for each of its phis.
  struct Arrival {
    Value *predicate;
    SmallVector<Value *> values;
  };
  /// A value that is one of two.
  struct Choice {
    Value *condition;
    std::array<Value *, 2> arms;
  };

  Value *get(Value *value) const { return values.lookup_or(value, value); }
  Value *insert(Instruction *copy);
  void arrive(BasicBlock *from, BasicBlock *to, Value *predicate);
  void enter(BasicBlock *block);
  bool emitLoop(Loop &loop);
  bool emitBlock(BasicBlock *block);
  Value *emitOp(Instruction &op, Value *predicate);
  Value *emitAccess(Instruction &op, Value *address, Value *predicate);
  std::optional<Choice> split(Value *value);

  Loop &nest;
  LoopInfo &loops;
  DominatorTree &dominators;
  const DataLayout &layout;
  LoopBlocksRPO blocks;
  IRBuilder<InstSimplifyFolder> b;
  int64_t steps = 0;

  DenseMap<Value *, Value *> values;
  DenseMap<BasicBlock *, Value *> predicates;
  DenseMap<BasicBlock *, SmallVector<Arrival>> arrivals;
};
} // namespace

//===----------------------------------------------------------------------===//
// Instructions
//===----------------------------------------------------------------------===//

/// Appends `copy`, or returns what it folds to.
Value *Flattener::insert(Instruction *copy) {
  b.Insert(copy);
  Value *folded = simplifyInstruction(copy, layout);
  if (!folded || copy->mayHaveSideEffects())
    return copy;
  copy->eraseFromParent();
  return folded;
}

/// Computes `value` for each arm of a `select` that it depends on.
std::optional<Flattener::Choice> Flattener::split(Value *value) {
  auto *op = dyn_cast<Instruction>(value);
  if (!op || op->getParent() != b.GetInsertBlock() || ++steps > kMaxSteps)
    return std::nullopt;
  if (isa<SelectInst>(op))
    return Choice{op->getOperand(0), {op->getOperand(1), op->getOperand(2)}};
  if (!isa<BinaryOperator, CastInst, GetElementPtrInst>(op) ||
      !isSafeToSpeculativelyExecute(op))
    return std::nullopt;
  for (Use &operand : op->operands()) {
    std::optional<Choice> choice = split(operand);
    if (!choice)
      continue;
    for (Value *&arm : choice->arms) {
      Instruction *copy = op->clone();
      copy->setOperand(operand.getOperandNo(), arm);
      arm = insert(copy);
    }
    return choice;
  }
  return std::nullopt;
}

/// Loads or stores an element of a small array. Returns null on failure.
Value *Flattener::emitAccess(Instruction &op, Value *address,
                             Value *predicate) {
  Type *type = getLoadStoreType(&op);
  int64_t offset = 0;
  if (auto *array = dyn_cast<AllocaInst>(
          GetPointerBaseWithConstantOffset(address, offset, layout))) {
    // An access outside the array never happens.
    if (offset < 0 || offset + layout.getTypeStoreSize(type) >
                          *array->getAllocationSize(layout))
      return PoisonValue::get(type);
    Align align = commonAlignment(array->getAlign(), offset);
    Value *old = b.CreateAlignedLoad(type, address, align);
    if (isa<StoreInst>(op))
      b.CreateAlignedStore(
          b.CreateSelect(predicate, get(op.getOperand(0)), old), address,
          align);
    return old;
  }
  std::optional<Choice> choice = split(address);
  if (!choice)
    return nullptr;
  Value *condition = choice->condition;
  Value *first =
      emitAccess(op, choice->arms[0], b.CreateLogicalAnd(predicate, condition));
  if (!first)
    return nullptr;
  Value *second =
      emitAccess(op, choice->arms[1],
                 b.CreateLogicalAnd(predicate, b.CreateNot(condition)));
  return second ? b.CreateSelect(condition, first, second) : nullptr;
}

/// Returns null on failure.
Value *Flattener::emitOp(Instruction &op, Value *predicate) {
  Value *address = getLoadStorePointerOperand(&op);
  if (address && getSmallArray(address) && !op.isVolatile() && !op.isAtomic()) {
    --room;
    return emitAccess(op, get(address), predicate);
  }
  Instruction *copy = op.clone();
  // What `restrict` promises within one iteration does not cover the next.
  copy->setMetadata(LLVMContext::MD_alias_scope, nullptr);
  copy->setMetadata(LLVMContext::MD_noalias, nullptr);
  for (Use &operand : copy->operands())
    operand = get(operand);
  Value *result = insert(copy);
  if (result != copy)
    return result;
  room -= !isa<GetElementPtrInst>(op);
  if (match(predicate, m_One()))
    return copy;
  copy->dropUBImplyingAttrsAndMetadata();
  return isSafeToSpeculativelyExecute(copy) ? copy : nullptr;
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

void Flattener::arrive(BasicBlock *from, BasicBlock *to, Value *predicate) {
  if (match(predicate, m_Zero()))
    return;
  Arrival &arrival = arrivals[to].emplace_back();
  arrival.predicate = predicate;
  for (PHINode &phi : to->phis())
    arrival.values.push_back(get(phi.getIncomingValueForBlock(from)));
}

/// Merges the arrivals at `block` into its predicate and its phis.
void Flattener::enter(BasicBlock *block) {
  SmallVector<Arrival> ways = std::move(arrivals[block]);
  arrivals.erase(block);
  Arrival all = ways.pop_back_val();
  for (Arrival &way : reverse(ways)) {
    all.predicate = b.CreateOr(way.predicate, all.predicate);
    for (auto [merged, value] : zip_equal(all.values, way.values))
      merged = b.CreateSelect(way.predicate, value, merged);
  }
  for (auto [phi, value] : zip_equal(block->phis(), all.values))
    values[&phi] = value;
  if (nest.contains(block) && isJoin(block, loops, dominators))
    all.predicate = predicates.at(getFork(block, loops, dominators));
  predicates[block] = all.predicate;
}

bool Flattener::emitBlock(BasicBlock *block) {
  enter(block);
  Value *predicate = predicates.at(block);
  auto *branch = dyn_cast<BranchInst>(block->getTerminator());
  steps += static_cast<int64_t>(block->size());
  if (!branch || steps > kMaxSteps || room < 0)
    return false;
  for (Instruction &op :
       make_range(block->getFirstNonPHIIt(), branch->getIterator())) {
    if (LaneAnalysis::isHint(op))
      continue;
    Value *result = emitOp(op, predicate);
    if (!result)
      return false;
    values[&op] = result;
  }
  Value *condition =
      branch->isConditional() ? get(branch->getCondition()) : b.getTrue();
  arrive(block, branch->getSuccessor(0),
         b.CreateLogicalAnd(predicate, condition));
  if (branch->isConditional())
    arrive(block, branch->getSuccessor(1),
           b.CreateLogicalAnd(predicate, b.CreateNot(condition)));
  return true;
}

bool Flattener::emitLoop(Loop &loop) {
  while (arrivals.contains(loop.getHeader())) {
    for (BasicBlock *block : blocks) {
      if (!arrivals.contains(block) || !loop.contains(block))
        continue;
      Loop *owner = loops.getLoopFor(block);
      if (!(owner == &loop ? emitBlock(block) : emitLoop(*owner)))
        return false;
    }
  }
  return true;
}

bool Flattener::run() {
  BasicBlock *header = nest.getHeader();
  BasicBlock *preheader = nest.getLoopPreheader();
  BasicBlock *exit = nest.getUniqueExitBlock();
  blocks.perform(&loops);
  if (!exit || !nest.isLoopSimplifyForm() ||
      containsIrreducibleCFG<const BasicBlock *>(blocks, loops))
    return false;

  BasicBlock *flat = BasicBlock::Create(header->getContext(), "flat",
                                        header->getParent(), header);
  b.SetInsertPoint(flat);
  arrive(preheader, header, b.getTrue());
  if (!emitLoop(nest) || !arrivals.contains(exit)) {
    flat->eraseFromParent();
    return false;
  }
  enter(exit);
  b.CreateBr(exit);
  for (PHINode &phi : exit->phis())
    phi.addIncoming(values.at(&phi), flat);
  header->removePredecessor(preheader, /*KeepOneInputPHIs=*/true);
  preheader->getTerminator()->replaceSuccessorWith(header, flat);
  return true;
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// Whether a counter of `nest` decides which elements of a small array its
/// inner loops access, or how long those loops run.
static bool steersAccesses(const Loop &nest, const LoopInfo &loops) {
  SetVector<Value *> sources;
  for (BasicBlock *block : nest.blocks()) {
    for (Instruction &op : *block) {
      Value *address = getLoadStorePointerOperand(&op);
      if (!address || !getSmallArray(address) ||
          isa<AllocaInst>(address->stripInBoundsConstantOffsets()))
        continue;
      sources.insert(address);
      for (Loop *loop = loops.getLoopFor(block); loop != &nest;
           loop = loop->getParentLoop())
        for (BasicBlock *part : loop->blocks())
          if (loop->isLoopExiting(part))
            sources.insert(part->getTerminator());
    }
  }
  for (size_t i = 0; i < sources.size(); ++i)
    if (auto *op = dyn_cast<Instruction>(sources[i]);
        op && nest.contains(op) && !op->mayReadFromMemory())
      sources.insert_range(op->operand_values());
  return any_of(nest.getHeader()->phis(),
                [&](PHINode &counter) { return sources.contains(&counter); });
}

/// The headers of the nests to try, outer ones first.
static SmallVector<WeakVH> findNests(const LoopInfo &loops) {
  SmallVector<WeakVH> headers;
  for (Loop *loop : loops.getLoopsInPreorder())
    if (!loop->isInnermost() && steersAccesses(*loop, loops))
      headers.emplace_back(loop->getHeader());
  return headers;
}

PreservedAnalyses FlattenNestsPass::run(Function &function,
                                        FunctionAnalysisManager &analyses) {
  if (!takesTokens(function) ||
      findNests(analyses.getResult<LoopAnalysis>(function)).empty())
    return PreservedAnalyses::all();
  // The marks of lifetimes are not copied, and half of a pair would be wrong.
  for (Instruction &op : make_early_inc_range(instructions(function)))
    if (op.isLifetimeStartOrEnd())
      op.eraseFromParent();

  runPasses(function, analyses, "sroa,loop-simplify,lcssa");
  int64_t room = kMaxCopies;
  for (Value *header : findNests(analyses.getResult<LoopAnalysis>(function))) {
    if (!header)
      continue;
    auto &loops = analyses.getResult<LoopAnalysis>(function);
    Flattener flattener(*loops.getLoopFor(cast<BasicBlock>(header)), loops,
                        analyses.getResult<DominatorTreeAnalysis>(function),
                        room);
    if (!flattener.run())
      continue;
    room = flattener.room;
    EliminateUnreachableBlocks(function, /*DTU=*/nullptr,
                               /*KeepOneInputPHIs=*/true);
    analyses.invalidate(function, PreservedAnalyses::none());
  }
  runPasses(function, analyses, "dce");
  return PreservedAnalyses::none();
}
