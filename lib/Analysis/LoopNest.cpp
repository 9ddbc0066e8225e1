//===- LoopNest.cpp - A function as counted loops and their parts ---------===//

#include "LoopNest.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace forsyde::analysis;

/// A longer copy, or one of larger elements, is no read of a few operands.
constexpr int64_t kMaxReadElements = 16;
constexpr int64_t kMaxElementBytes = 64;
/// A higher bound is only a last resort, or that of the counter's type.
constexpr unsigned kMaxIdleTrips = 1 << 16;

//===----------------------------------------------------------------------===//
// Loops and reads
//===----------------------------------------------------------------------===//

LoopNest::LoopNest(Function &function, bool allowIdleTrips)
    : function(function), dominators(function), loops(dominators),
      libraryFacts(function.getParent()->getTargetTriple()),
      library(libraryFacts), assumptions(function),
      evolution(function, library, assumptions, dominators, loops) {
  ReversePostOrderTraversal<Function *> order(&function);
  auto end = find_if(function, [](BasicBlock &block) {
    return isa<ReturnInst>(block.getTerminator());
  });
  isPlain = end != function.end() && !function.hasPersonalityFn() &&
            !containsIrreducibleCFG<const BasicBlock *>(order, loops) &&
            none_of(instructions(function), [](Instruction &op) {
              auto *variable = dyn_cast<AllocaInst>(&op);
              return (variable && !variable->isStaticAlloca()) ||
                     isa<UnreachableInst, IndirectBrInst>(op);
            });
  if (isPlain)
    findCountedLoops(nullptr, &*end, allowIdleTrips);
}

/// A loop always runs if its header dominates the `end` of what holds it.
void LoopNest::findCountedLoops(Loop *outer, BasicBlock *end,
                                bool allowIdleTrips) {
  for (Loop *loop : outer ? outer->getSubLoops() : loops.getTopLevelLoops()) {
    BasicBlock *latch = loop->getLoopLatch();
    if (!loop->isLoopSimplifyForm() || !isa<BranchInst>(latch->getTerminator()))
      continue;
    bool isExact = loop->getExitingBlock() == latch &&
                   evolution.getSmallConstantTripCount(loop) != 0;
    bool isCertain = isExact && dominators.dominates(loop->getHeader(), end);
    unsigned count = evolution.getSmallConstantMaxTripCount(loop);
    if (count == 0 ||
        !(isCertain || (allowIdleTrips && count <= kMaxIdleTrips)))
      continue;
    trips[loop] = count;
    if (isExact)
      exits[loop] = loop->getExitBlock();
    if (!isCertain)
      uncertain.insert(loop);
    findCountedLoops(loop, latch, allowIdleTrips);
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

/// The attribute of an argument that holds a coordinate, with its extent.
constexpr StringLiteral kExtentName = "forsyde-extent";

void LoopNest::markCoordinate(Argument &input, int64_t extent) {
  LLVMContext &context = input.getContext();
  input.addAttr(Attribute::get(context, kExtentName, std::to_string(extent)));
  for (User *user : input.users())
    if (auto *load = dyn_cast<LoadInst>(user);
        load && load->getType()->isIntegerTy(32))
      load->setMetadata(
          LLVMContext::MD_range,
          MDBuilder(context).createRange({32, 0}, {32, uint64_t(extent)}));
}

/// The input whose coordinate `value` is, and its extent; null for any other.
static std::pair<Argument *, int64_t> getCoordinate(const SCEV *value) {
  if (isa<SCEVZeroExtendExpr, SCEVSignExtendExpr>(value))
    value = value->operands().front();
  const auto *unknown = dyn_cast<SCEVUnknown>(value);
  auto *load = unknown ? dyn_cast<LoadInst>(unknown->getValue()) : nullptr;
  auto *input = load ? dyn_cast<Argument>(load->getPointerOperand()) : nullptr;
  int64_t extent = 0;
  if (!input || !load->getType()->isIntegerTy(32) ||
      !to_integer(
          input->getAttributes().getAttribute(kExtentName).getValueAsString(),
          extent))
    return {};
  return {input, extent};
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
  int64_t start = 0, bytes = getBytesRead(pointer);
  if (bytes == 0 || isa<SCEVCouldNotCompute>(offset))
    return std::nullopt;
  for (const SCEV *term :
       isa<SCEVAddExpr>(offset) ? offset->operands() : ArrayRef(offset)) {
    if (std::optional<int64_t> number = getNumber(term)) {
      start = *number;
      continue;
    }
    bool isScaled = isa<SCEVMulExpr>(term) && term->operands().size() == 2;
    std::optional<int64_t> step = isScaled ? getNumber(term->operands()[0]) : 1;
    auto [source, extent] =
        getCoordinate(isScaled ? term->operands()[1] : term);
    if (!source || !step || *step % elementBytes != 0)
      return std::nullopt;
    int64_t stride = *step / elementBytes;
    read.coordinates.emplace_back(source->getArgNo(), stride);
    (stride < 0 ? lowest : highest) += stride * (extent - 1);
  }
  if (start < 0)
    return std::nullopt;
  read.offset = start / elementBytes;
  read.within = start % elementBytes;
  read.count = divideCeilSigned(read.within + bytes, elementBytes);
  // The elements are fetched even if a branch then skips the read.
  if (read.count > kMaxReadElements || read.offset + lowest < 0 ||
      read.offset + highest + read.count > size)
    return std::nullopt;
  return read;
}

std::optional<int64_t> LoopNest::addInput(unsigned input, int64_t size,
                                          int64_t elementBytes,
                                          bool allowLookups) {
  if (!isPlain || elementBytes > kMaxElementBytes)
    return std::nullopt;
  auto endsCountedLoop = [&](User *user) {
    BasicBlock *block = cast<Instruction>(user)->getParent();
    Loop *loop = loops.getLoopFor(block);
    return isa<BranchInst>(user) && exits.contains(loop) &&
           loop->getLoopLatch() == block;
  };
  SmallVector<std::pair<Use *, Read>> found;
  Lookups others(*function.getArg(input), size, elementBytes);
  int64_t total = 0;
  bool isCompared = false;
  // The list grows while it is read.
  for (size_t next = 0; next != others.pointers.size(); ++next) {
    for (Use &use : others.pointers[next]->uses()) {
      auto *user = cast<Instruction>(use.getUser());
      int64_t count = 0;
      if (isa<GetElementPtrInst, PHINode, SelectInst>(user)) {
        others.pointers.insert(user);
      } else if (isa<ICmpInst>(user)) {
        isCompared |= !all_of(user->users(), endsCountedLoop);
      } else if (std::optional<Read> read =
                     match(use, *others.input, size, elementBytes)) {
        count = read->count;
        found.emplace_back(&use, *read);
      } else if (allowLookups && others.add(use, evolution)) {
        count = 1;
      } else {
        return std::nullopt;
      }
      for (Loop *loop : getCountedLoops(user->getParent()))
        count = std::min<int64_t>(count * trips[loop], INT32_MAX);
      total += count;
    }
  }
  // Pointers that are still needed for a comparison become offsets too.
  if (isCompared || !others.empty()) {
    if (!allowLookups || !others.keepToInput())
      return std::nullopt;
    lookups.push_back(std::move(others));
  }
  for (auto &read : found)
    reads.insert(read);
  return total;
}

SmallVector<int64_t> LoopNest::getLookedUpInputs() const {
  return map_to_vector(lookups, [](const Lookups &own) -> int64_t {
    return own.input->getArgNo();
  });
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
/// and those that take all their trips lose their tests.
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
  for (Lookups &own : lookups)
    own.rewrite();
  trips.remove_if([&](auto &loop) { return !needed.contains(loop.first); });
  for (Loop *loop : trips.keys())
    if (exits.contains(loop))
      cast<BranchInst>(loop->getLoopLatch()->getTerminator())
          ->setCondition(b.getTrue());
  eraseDeadCode(function);
  // A new variable may get the address of a placeholder that was dead.
  DenseMap<Value *, Read> all;
  all.swap(placeholders);
  for (Instruction &op : function.getEntryBlock())
    if (auto found = all.find(&op); found != all.end())
      placeholders.insert(*found);
}

/// What follows the loop finds the last value in the same variable.
static void demoteCarried(PHINode &phi, Loop &loop, BasicBlock *exit) {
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

/// A block belongs to the first part that follows all its predecessors.
void LoopNest::findParts() {
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
    SmallVector<Loop *> around = getCountedLoops(block);
    Loop *holder = around.empty() ? nullptr : around.back();
    Body &body = bodies[holder];
    size_t position = 0;
    bool isHeader = holder && holder->getHeader() == block;
    if (isHeader) {
      Body &outer = bodies[holder->getParentLoop()];
      outer.loops.push_back(holder);
      outer.parts.emplace_back();
    }
    for (BasicBlock *from : predecessors(block)) {
      if (isHeader || !places.contains(from))
        continue;
      size_t own = places.at(from).second;
      for (auto [number, inner] : enumerate(body.loops))
        if (inner->contains(from))
          own = number + 1;
      position = std::max(position, own);
    }
    places[block] = {holder, position};
    Part &part = body.parts[position];
    part.blocks.push_back(block);
    if (block->isEntryBlock() ||
        any_of(predecessors(block), [&](BasicBlock *from) {
          return places.contains(from) && places.at(from) != places.at(block);
        })) {
      part.entries.insert(block);
      labels.try_emplace(block, labels.size());
    }
  }
  // A loop without a test ends as if it were to go on.
  for (Loop *loop : trips.keys())
    if (BasicBlock *exit = exits.lookup(loop))
      labels[exit] = labels.at(loop->getHeader());
}

/// Has the values that pass between parts go through variables.
void LoopNest::demoteValues() {
  for (Loop *loop : trips.keys())
    if (BasicBlock *exit = exits.lookup(loop)) {
      FoldSingleEntryPHINodes(exit);
      for (PHINode &phi : make_early_inc_range(loop->getHeader()->phis()))
        demoteCarried(phi, *loop, exit);
    }
  for (BasicBlock &block : function)
    if (labels.contains(&block))
      for (PHINode &phi : make_early_inc_range(block.phis()))
        DemotePHIToStack(&phi);
  SmallVector<Instruction *> crossing;
  for (Instruction &op : instructions(function))
    if (!isa<AllocaInst>(op) && any_of(op.users(), [&](User *user) {
          return places.lookup(cast<Instruction>(user)->getParent()) !=
                 places.lookup(op.getParent());
        }))
      crossing.push_back(&op);
  for (Instruction *op : crossing)
    DemoteRegToStack(*op);
}

/// Moves a part's blocks, its entry first, to a new function.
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
    if (arguments.contains(&argument) || captured.contains(&argument))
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

/// Gives a part one entry, and has it return where it used to branch to
/// another.
void LoopNest::connect(Part &part) {
  IRBuilder<> b(function.getContext());
  SmallVector<BasicBlock *> old = part.blocks;
  auto addBlock = [&] {
    BasicBlock *block = BasicBlock::Create(b.getContext(), "", &function);
    b.SetInsertPoint(block);
    return part.blocks.emplace_back(block);
  };
  for (BasicBlock *block : old) {
    Instruction *branch = block->getTerminator();
    Loop *loop = places.at(block).first;
    for (unsigned arm = 0; arm < branch->getNumSuccessors(); ++arm) {
      BasicBlock *target = branch->getSuccessor(arm);
      if (places.at(target) == places.at(block) &&
          !(loop && target == loop->getHeader()))
        continue;
      branch->setSuccessor(arm, addBlock());
      if (nextBlock)
        b.CreateStore(b.getInt32(labels.at(target)), nextBlock);
      b.CreateRetVoid();
    }
  }
  if (!nextBlock || &part == &bodies[nullptr].parts.front())
    return;
  BasicBlock *idle = addBlock();
  b.CreateRetVoid();
  addBlock();
  SwitchInst *choice =
      b.CreateSwitch(b.CreateLoad(b.getInt32Ty(), nextBlock), idle);
  for (BasicBlock *entry : part.entries)
    choice->addCase(b.getInt32(labels.at(entry)), entry);
  std::swap(part.blocks.front(), part.blocks.back());
}

std::vector<LoopNest::Node> LoopNest::split(Loop *loop) {
  std::vector<Node> nodes;
  Body &body = bodies[loop];
  for (auto [position, part] : enumerate(body.parts)) {
    if (part.blocks.size() > 1 || (part.blocks.size() == 1 &&
                                   (nextBlock || part.blocks[0]->size() > 1))) {
      connect(part);
      outline(part.blocks, nodes.emplace_back());
    }
    if (position < body.loops.size()) {
      Node &node = nodes.emplace_back();
      node.trips = trips.lookup(body.loops[position]);
      node.body = split(body.loops[position]);
    }
  }
  return nodes;
}

std::vector<LoopNest::Node> LoopNest::split() {
  detachReads();
  findParts();
  demoteValues();
  for (Argument &argument : function.args())
    if (PointerMayBeCaptured(&argument, /*ReturnCaptures=*/true))
      captured.insert(&argument);
  // The variables stay behind, in an entry block of their own.
  BasicBlock *start = &function.getEntryBlock();
  IRBuilder<> b(
      BasicBlock::Create(function.getContext(), "", &function, start));
  for (Instruction &op : make_early_inc_range(*start))
    if (isa<AllocaInst>(op))
      op.moveBefore(*b.GetInsertBlock(), b.GetInsertPoint());
  if (any_of(trips.keys(),
             [&](Loop *loop) { return uncertain.contains(loop); }))
    nextBlock = b.CreateAlloca(b.getInt32Ty());
  b.CreateRetVoid();
  return split(nullptr);
}
