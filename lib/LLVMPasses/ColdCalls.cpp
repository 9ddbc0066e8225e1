//===- ColdCalls.cpp - Rare calls in vector code --------------------------===//

#include "forsyde/LLVMPasses/ColdCalls.h"
#include "forsyde/Math/Link.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/VFABIDemangler.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;
using namespace forsyde;

/// The attribute of a guarded function that names the function behind it.
constexpr StringLiteral kGuards = "forsyde-guards";
constexpr unsigned kMaxWidth = 64;

static std::string getVariantName(StringRef callee, unsigned width) {
  return formatv("guarded.{0}.{1}", callee, width);
}

static bool isCold(const Function &function) {
  return isInMathLibrary(function) && function.hasFnAttribute(Attribute::Cold);
}

static Function *declareVariant(Function &callee, unsigned width) {
  auto widen = [&](Type *type) {
    return width == 1 ? type : FixedVectorType::get(type, width);
  };
  SmallVector<Type *> parameters = {widen(Type::getInt1Ty(callee.getContext())),
                                    widen(callee.getReturnType())};
  append_range(parameters,
               map_range(callee.getFunctionType()->params(), widen));
  Function *variant = Function::Create(
      FunctionType::get(widen(callee.getReturnType()), parameters, false),
      GlobalValue::ExternalLinkage, getVariantName(callee.getName(), width),
      callee.getParent());
  variant->setDoesNotAccessMemory();
  variant->setDoesNotThrow();
  variant->setWillReturn();
  variant->setSpeculatable();
  variant->addFnAttr(kGuards, callee.getName());
  return variant;
}

/// Moves `call` up before the branch that leads to it, if it stands alone.
static void guard(CallInst &call, Function *guarded,
                  ArrayRef<std::string> mappings) {
  BasicBlock *block = call.getParent();
  BasicBlock *fork = block->getSinglePredecessor();
  auto *branch = fork ? dyn_cast<BranchInst>(fork->getTerminator()) : nullptr;
  auto *result =
      call.hasOneUse() ? dyn_cast<PHINode>(call.user_back()) : nullptr;
  if (!branch || !result || &call != &block->front() ||
      result->getBasicBlockIndex(fork) < 0)
    return;
  IRBuilder<> b(branch);
  Value *condition = branch->getCondition();
  SmallVector<Value *> arguments = {
      branch->getSuccessor(0) == block ? condition : b.CreateNot(condition),
      result->getIncomingValueForBlock(fork)};
  append_range(arguments, call.args());
  CallInst *replacement = b.CreateCall(guarded, arguments);
  VFABI::setVectorVariantNames(replacement, mappings);
  result->setIncomingValueForBlock(fork, replacement);
  call.replaceAllUsesWith(replacement);
  call.eraseFromParent();
}

PreservedAnalyses GuardColdCallsPass::run(Module &module,
                                          ModuleAnalysisManager &) {
  SmallVector<GlobalValue *> kept;
  for (Function *callee :
       to_vector(make_pointer_range(make_filter_range(module, isCold)))) {
    Function *guarded = declareVariant(*callee, 1);
    SmallVector<std::string> mappings;
    for (unsigned width = 2; width <= kMaxWidth; width *= 2) {
      kept.push_back(declareVariant(*callee, width));
      mappings.push_back(formatv("_ZGV_LLVM_N{0}{1}_{2}({3})", width,
                                 std::string(guarded->arg_size(), 'v'),
                                 guarded->getName(), kept.back()->getName()));
    }
    kept.push_back(callee);
    for (User *user : to_vector(callee->users()))
      guard(*cast<CallInst>(user), guarded, mappings);
  }
  // Nothing else refers to them while LLVM optimises.
  if (!kept.empty())
    appendToCompilerUsed(module, kept);
  return PreservedAnalyses::none();
}

Function *forsyde::getGuardedVariant(Instruction &op, unsigned width) {
  auto *call = dyn_cast<CallInst>(&op);
  if (!call || !call->hasFnAttr(kGuards))
    return nullptr;
  return op.getModule()->getFunction(
      getVariantName(call->getFnAttr(kGuards).getValueAsString(), width));
}

PreservedAnalyses FoldGuardedCallsPass::run(Function &function,
                                            FunctionAnalysisManager &) {
  PreservedAnalyses preserved = PreservedAnalyses::all();
  for (Instruction &op : make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<CallInst>(&op);
    if (!call || !call->hasFnAttr(kGuards) ||
        !PatternMatch::match(op.getOperand(0), PatternMatch::m_Zero()))
      continue;
    op.replaceAllUsesWith(op.getOperand(1));
    op.eraseFromParent();
    preserved = PreservedAnalyses::allInSet<CFGAnalyses>();
  }
  return preserved;
}

/// Calls `callee` for each lane whose bit is set in `lanes`, which is not zero.
static Value *emitLaneLoop(Instruction *before, Function &callee, Value *usual,
                           Value *lanes, ArrayRef<Value *> arguments) {
  BasicBlock *entry = before->getParent();
  BasicBlock *loop = SplitBlock(entry, before);
  BasicBlock *exit = SplitBlock(loop, before);
  loop->getTerminator()->eraseFromParent();
  IRBuilder<> b(loop);
  PHINode *waiting = b.CreatePHI(lanes->getType(), 2);
  PHINode *results = b.CreatePHI(usual->getType(), 2);
  Value *lane = b.CreateBinaryIntrinsic(Intrinsic::cttz, waiting, b.getTrue());
  auto elements = map_to_vector(
      arguments, [&](Value *v) { return b.CreateExtractElement(v, lane); });
  Value *updated =
      b.CreateInsertElement(results, b.CreateCall(&callee, elements), lane);
  Value *rest = b.CreateAnd(
      waiting, b.CreateSub(waiting, ConstantInt::get(lanes->getType(), 1)));
  b.CreateCondBr(b.CreateIsNotNull(rest), loop, exit);
  waiting->addIncoming(lanes, entry);
  waiting->addIncoming(rest, loop);
  results->addIncoming(usual, entry);
  results->addIncoming(updated, loop);
  return updated;
}

static void expand(CallInst &call, Function &callee) {
  // A lane that is masked off may hold poison.
  IRBuilder<> b(&call);
  Value *usual = call.getArgOperand(1);
  SmallVector<Value *> arguments;
  for (Value *argument : drop_begin(call.args(), 2))
    arguments.push_back(b.CreateFreeze(argument));
  auto *vector = dyn_cast<FixedVectorType>(call.getType());
  Value *lanes =
      b.CreateBitCast(b.CreateFreeze(call.getArgOperand(0)),
                      b.getIntNTy(vector ? vector->getNumElements() : 1));

  BasicBlock *fork = call.getParent();
  Instruction *end = SplitBlockAndInsertIfThen(
      b.CreateIsNotNull(lanes), &call, /*Unreachable=*/false,
      MDBuilder(call.getContext()).createUnlikelyBranchWeights());
  Value *result = vector ? emitLaneLoop(end, callee, usual, lanes, arguments)
                         : IRBuilder<>(end).CreateCall(&callee, arguments);
  b.SetInsertPoint(&call);
  PHINode *phi = b.CreatePHI(call.getType(), 2);
  phi->addIncoming(usual, fork);
  phi->addIncoming(result, end->getParent());
  call.replaceAllUsesWith(phi);
  call.eraseFromParent();
}

PreservedAnalyses ExpandGuardedCallsPass::run(Module &module,
                                              ModuleAnalysisManager &) {
  removeFromUsedLists(module, [](Constant *used) {
    auto *function = dyn_cast<Function>(used);
    return function && (isCold(*function) || function->hasFnAttribute(kGuards));
  });
  for (Function &guarded : make_early_inc_range(module)) {
    if (!guarded.hasFnAttribute(kGuards))
      continue;
    Function *callee =
        module.getFunction(guarded.getFnAttribute(kGuards).getValueAsString());
    guarded.removeDeadConstantUsers();
    for (User *user : to_vector(guarded.users()))
      expand(*cast<CallInst>(user), *callee);
    guarded.eraseFromParent();
  }
  return PreservedAnalyses::none();
}
