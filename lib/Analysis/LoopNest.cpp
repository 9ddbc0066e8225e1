//===- LoopNest.cpp - A function as counted loops and their parts ---------===//

#include "LoopNest.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace forsyde::analysis;

/// A longer copy, or one of larger elements, is no read of a few operands.
constexpr int64_t kMaxReadElements = 16;
constexpr int64_t kMaxElementBytes = 64;

//===----------------------------------------------------------------------===//
// Loops and reads
//===----------------------------------------------------------------------===//

LoopNest::LoopNest(Function &function)
    : function(function), dominators(function), loops(dominators),
      libraryFacts(function.getParent()->getTargetTriple()),
      library(libraryFacts), assumptions(function),
      evolution(function, library, assumptions, dominators, loops) {
  ReversePostOrderTraversal<Function *> order(&function);
  auto end = find_if(function, [](BasicBlock &block) {
    return isa<ReturnInst>(block.getTerminator());
  });
  // A block that ends the program could be reached from several parts.
  isPlain = end != function.end() && !function.hasPersonalityFn() &&
            !containsIrreducibleCFG<const BasicBlock *>(order, loops) &&
            none_of(instructions(function), [](Instruction &op) {
              auto *variable = dyn_cast<AllocaInst>(&op);
              return (variable && !variable->isStaticAlloca()) ||
                     isa<UnreachableInst, IndirectBrInst>(op);
            });
  if (isPlain)
    findCountedLoops(nullptr, &*end);
}

/// A loop always runs if its header dominates the end of what holds it.
void LoopNest::findCountedLoops(Loop *outer, BasicBlock *end) {
  for (Loop *loop : outer ? outer->getSubLoops() : loops.getTopLevelLoops()) {
    BasicBlock *latch = loop->getLoopLatch();
    if (!loop->isLoopSimplifyForm() || loop->getExitingBlock() != latch ||
        !isa<BranchInst>(latch->getTerminator()) ||
        !dominators.dominates(loop->getHeader(), end))
      continue;
    if (unsigned count = evolution.getSmallConstantTripCount(loop)) {
      trips[loop] = count;
      findCountedLoops(loop, latch);
    }
  }
}

/// Those around a block, the outermost first.
SmallVector<Loop *> LoopNest::getCountedLoops(BasicBlock *block) {
  SmallVector<Loop *> around;
  for (Loop *loop = loops.getLoopFor(block); loop; loop = loop->getParentLoop())
    if (trips.contains(loop))
      around.insert(around.begin(), loop);
  return around;
}

/// The bytes that an instruction reads through `pointer`, or 0 if it does
/// anything else with that.
static int64_t getBytesRead(Use &pointer) {
  if (auto *load = dyn_cast<LoadInst>(pointer.getUser()))
    return load->isSimple() ? int64_t(load->getDataLayout()
                                          .getTypeStoreSize(load->getType())
                                          .getFixedValue())
                            : 0;
  auto *copy = dyn_cast<MemTransferInst>(pointer.getUser());
  auto *length = copy ? dyn_cast<ConstantInt>(copy->getLength()) : nullptr;
  return length && &pointer == &copy->getRawSourceUse()
             ? int64_t(length->getLimitedValue(INT32_MAX))
             : 0;
}

std::optional<LoopNest::Read> LoopNest::match(Use &pointer, Argument &input,
                                              int64_t size,
                                              int64_t elementBytes) {
  BasicBlock *block = cast<Instruction>(pointer.getUser())->getParent();
  SmallVector<Loop *> around = getCountedLoops(block);
  const SCEV *offset = evolution.getMinusSCEV(
      evolution.getSCEVAtScope(pointer, loops.getLoopFor(block)),
      evolution.getSCEV(&input));
  auto getNumber = [](const SCEV *value) -> std::optional<int64_t> {
    const auto *constant = dyn_cast<SCEVConstant>(value);
    if (constant && constant->getAPInt().isSignedIntN(32))
      return constant->getAPInt().getSExtValue();
    return std::nullopt;
  };

  Read read{input.getArgNo(), 0, 0, SmallVector<int64_t, 2>(around.size()), 0};
  int64_t lowest = 0, highest = 0;
  while (const auto *walk = dyn_cast<SCEVAddRecExpr>(offset)) {
    auto *loop = find(around, walk->getLoop());
    std::optional<int64_t> step = getNumber(walk->getStepRecurrence(evolution));
    if (loop == around.end() || !step || *step % elementBytes != 0)
      return std::nullopt;
    int64_t stride = *step / elementBytes, way = stride * (trips[*loop] - 1);
    if (std::abs(way) > size)
      return std::nullopt;
    read.strides[loop - around.begin()] = stride;
    (stride < 0 ? lowest : highest) += way;
    offset = walk->getStart();
  }
  std::optional<int64_t> start = getNumber(offset);
  int64_t bytes = getBytesRead(pointer);
  if (!start || *start < 0 || bytes == 0)
    return std::nullopt;
  read.offset = *start / elementBytes;
  read.within = *start % elementBytes;
  read.count = divideCeilSigned(read.within + bytes, elementBytes);
  // The elements are fetched even if a branch then skips the read.
  if (read.count > kMaxReadElements || read.offset + lowest < 0 ||
      read.offset + highest + read.count > size)
    return std::nullopt;
  return read;
}

std::optional<int64_t> LoopNest::addInput(unsigned input, int64_t size,
                                          int64_t elementBytes) {
  if (!isPlain || elementBytes > kMaxElementBytes)
    return std::nullopt;
  auto endsCountedLoop = [&](User *user) {
    BasicBlock *block = cast<Instruction>(user)->getParent();
    Loop *loop = loops.getLoopFor(block);
    return isa<BranchInst>(user) && trips.contains(loop) &&
           loop->getLoopLatch() == block;
  };
  SmallVector<std::pair<Use *, Read>> found;
  int64_t total = 0;
  // The list grows while it is read.
  SmallSetVector<Value *, 8> pointers;
  pointers.insert(function.getArg(input));
  for (size_t next = 0; next != pointers.size(); ++next) {
    for (Use &use : pointers[next]->uses()) {
      auto *user = cast<Instruction>(use.getUser());
      if (isa<GetElementPtrInst, PHINode>(user)) {
        pointers.insert(user);
      } else if (std::optional<Read> read =
                     match(use, *function.getArg(input), size, elementBytes)) {
        int64_t count = read->count;
        for (Loop *loop : getCountedLoops(user->getParent()))
          count = std::min<int64_t>(count * trips[loop], INT32_MAX);
        total += count;
        found.emplace_back(&use, *read);
      } else if (!isa<ICmpInst>(user) ||
                 !all_of(user->users(), endsCountedLoop)) {
        return std::nullopt;
      }
    }
  }
  for (auto &read : found)
    reads.insert(read);
  return total;
}

//===----------------------------------------------------------------------===//
// Parts
//===----------------------------------------------------------------------===//

/// Erases what no effect depends on, cycles of counters included, and the hints
/// that would mean nothing across functions.
static void eraseDeadCode(Function &function) {
  SetVector<Instruction *> live;
  for (Instruction &op : instructions(function)) {
    op.dropUnknownNonDebugMetadata();
    auto *hint = dyn_cast<IntrinsicInst>(&op);
    if (op.isTerminator() ||
        (op.mayHaveSideEffects() && !(hint && hint->isAssumeLikeIntrinsic())))
      live.insert(&op);
  }
  for (size_t next = 0; next != live.size(); ++next)
    for (Value *operand : live[next]->operand_values())
      if (auto *op = dyn_cast<Instruction>(operand))
        live.insert(op);
  for (Instruction &op : make_early_inc_range(instructions(function)))
    if (!live.contains(&op)) {
      op.replaceAllUsesWith(PoisonValue::get(op.getType()));
      op.eraseFromParent();
    }
}

/// Points each read at a placeholder. A loop that holds none stays in its part,
/// and the others lose their tests.
void LoopNest::detachReads() {
  IRBuilder<> b(function.getContext());
  SmallPtrSet<Loop *, 8> needed;
  for (auto &[pointer, read] : reads) {
    auto *user = cast<Instruction>(pointer->getUser());
    needed.insert_range(getCountedLoops(user->getParent()));
    b.SetInsertPointPastAllocas(&function);
    AllocaInst *placeholder = b.CreateAlloca(b.getInt8Ty());
    placeholders[placeholder] = read;
    b.SetInsertPoint(user);
    pointer->set(read.within == 0
                     ? placeholder
                     : b.CreatePtrAdd(placeholder, b.getInt64(read.within)));
  }
  trips.remove_if([&](auto &loop) { return !needed.contains(loop.first); });
  for (Loop *loop : trips.keys())
    cast<BranchInst>(loop->getLoopLatch()->getTerminator())
        ->setCondition(b.getTrue());
  eraseDeadCode(function);
}

/// What follows the loop finds the last value in the same variable.
static void demoteCarried(PHINode &phi, Loop &loop) {
  BasicBlock *exit = loop.getExitBlock();
  auto *next =
      dyn_cast<Instruction>(phi.getIncomingValueForBlock(loop.getLoopLatch()));
  bool isComputed = next && loop.contains(next) && next != &phi;
  AllocaInst *variable = DemotePHIToStack(&phi);
  if (!variable || !isComputed)
    return;
  auto *last =
      IRBuilder<>(exit, exit->begin()).CreateLoad(next->getType(), variable);
  next->replaceUsesWithIf(last, [&](Use &use) {
    return !loop.contains(cast<Instruction>(use.getUser()));
  });
  if (last->use_empty())
    last->eraseFromParent();
}

/// Finds the parts, and has the values that pass between them go through
/// variables.
void LoopNest::demoteValues() {
  parts[&function.getEntryBlock()];
  for (Loop *loop : trips.keys()) {
    FoldSingleEntryPHINodes(loop->getExitBlock());
    for (PHINode &phi : make_early_inc_range(loop->getHeader()->phis()))
      demoteCarried(phi, *loop);
    parts[loop->getHeader()];
    parts[loop->getExitBlock()];
  }
  DenseMap<BasicBlock *, BasicBlock *> starts;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
    BasicBlock *start =
        parts.contains(block)
            ? block
            : starts.at(dominators.getNode(block)->getIDom()->getBlock());
    starts[block] = start;
    parts[start].push_back(block);
  }
  SmallVector<Instruction *> crossing;
  for (Instruction &op : instructions(function))
    if (!isa<AllocaInst>(op) && any_of(op.users(), [&](User *user) {
          return starts.lookup(cast<Instruction>(user)->getParent()) !=
                 starts.lookup(op.getParent());
        }))
      crossing.push_back(&op);
  for (Instruction *op : crossing)
    DemoteRegToStack(*op);
}

/// Moves `blocks`, the last of which ends the part, to a new function.
void LoopNest::outline(ArrayRef<BasicBlock *> blocks, Node &part) {
  SetVector<Value *> elements, arguments, variables;
  for (BasicBlock *block : blocks)
    for (Instruction &op : *block)
      for (Value *operand : op.operand_values())
        if (isa<Argument, AllocaInst>(operand))
          (isa<Argument>(operand)           ? arguments
           : placeholders.contains(operand) ? elements
                                            : variables)
              .insert(operand);
  for (Value *element : elements)
    part.reads.push_back(placeholders.at(element));
  for (Argument &argument : function.args())
    if (arguments.contains(&argument))
      part.pointers.push_back(&argument);
  append_range(part.pointers, variables);

  IRBuilder<> b(function.getContext());
  SmallVector<Type *> types(elements.size() + part.pointers.size(),
                            b.getPtrTy());
  part.function = Function::Create(
      FunctionType::get(b.getVoidTy(), types, /*isVarArg=*/false),
      GlobalValue::InternalLinkage, "", function.getParent());
  part.function->setDoesNotThrow();
  for (BasicBlock *block : blocks) {
    block->removeFromParent();
    block->insertInto(part.function);
  }
  for (auto [old, argument] :
       zip_equal(concat<Value *const>(elements, part.pointers),
                 part.function->args()))
    old->replaceUsesWithIf(&argument, [&](Use &use) {
      return cast<Instruction>(use.getUser())->getFunction() == part.function;
    });
}

/// Takes the parts and loops from `start` to the end of what holds it.
std::vector<LoopNest::Node> LoopNest::splitFrom(BasicBlock *start) {
  std::vector<Node> nodes;
  while (start) {
    // The part's last block returns, or leads to the start of another part.
    ArrayRef<BasicBlock *> blocks = parts.at(start);
    BasicBlock *last = *find_if(blocks, [&](BasicBlock *block) {
      return succ_empty(block) || parts.contains(*succ_begin(block));
    });
    BasicBlock *next = last->getSingleSuccessor();
    Loop *loop = next ? loops.getLoopFor(next) : nullptr;
    // Its latch will have lost its branch.
    start = loop ? loop->getExitBlock() : nullptr;
    last->getTerminator()->eraseFromParent();
    ReturnInst::Create(function.getContext(), last);
    if (blocks.size() > 1 || last->size() > 1)
      outline(blocks, nodes.emplace_back());
    if (loop) {
      Node &node = nodes.emplace_back();
      node.trips = trips.lookup(loop);
      node.body = splitFrom(next);
    }
  }
  return nodes;
}

std::vector<LoopNest::Node> LoopNest::split() {
  detachReads();
  demoteValues();
  // The variables stay behind, in an entry block of their own.
  BasicBlock *start = &function.getEntryBlock();
  BasicBlock *entry =
      BasicBlock::Create(function.getContext(), "", &function, start);
  for (Instruction &op : make_early_inc_range(*start))
    if (isa<AllocaInst>(op))
      op.moveBefore(*entry, entry->end());
  ReturnInst::Create(function.getContext(), entry);
  return splitFrom(start);
}
