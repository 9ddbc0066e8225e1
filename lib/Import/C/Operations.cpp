//===- Operations.cpp - Where a model's C differs from Clang's ------------===//

#include "Operations.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace forsyde;

static void replace(Instruction &op, Value *value) {
  op.replaceAllUsesWith(value);
  op.eraseFromParent();
}

/// Clang promises that the byte of a `bool` is 0 or 1, and takes its low bit.
static void pinBool(LoadInst &load) {
  MDNode *range = load.getMetadata(LLVMContext::MD_range);
  if (!range || !load.getType()->isIntegerTy(8) ||
      getConstantRangeFromMetadata(*range) !=
          ConstantRange(APInt(8, 0), APInt(8, 2)))
    return;
  load.setMetadata(LLVMContext::MD_range, nullptr);
  for (User *user : make_early_inc_range(load.users()))
    if (auto *bit = dyn_cast<TruncInst>(user))
      replace(*bit, IRBuilder<>(bit).CreateIsNotNull(&load));
}

void c::pinOperations(Module &module) {
  for (Function &function : module) {
    for (Instruction &op : instructions(function)) {
      if (auto *load = dyn_cast<LoadInst>(&op))
        pinBool(*load);
      if (isa<FPMathOperator>(op))
        op.copyFastMathFlags(FastMathFlags());
    }
  }
  for (Function &function : make_early_inc_range(module)) {
    if (function.getIntrinsicID() != Intrinsic::fmuladd)
      continue;
    for (User *user : make_early_inc_range(function.users())) {
      auto *call = cast<CallInst>(user);
      IRBuilder<> b(call);
      Value *product = b.CreateFMul(call->getOperand(0), call->getOperand(1));
      replace(*call, b.CreateFAdd(product, call->getOperand(2)));
    }
    function.eraseFromParent();
  }
}

/// The attribute that marks the stand-in of a division, and holds its opcode.
static constexpr StringLiteral kOpcode = "forsyde-division";

static bool isSafeDivisor(const Value *divisor) {
  const auto *constant = dyn_cast<ConstantInt>(divisor);
  return constant && !constant->isZero() && !constant->isMinusOne();
}

static Function *getStandIn(Instruction &division) {
  Type *type = division.getType();
  std::string name;
  raw_string_ostream(name) << "forsyde." << division.getOpcodeName() << '.'
                           << *type;
  auto *standIn =
      cast<Function>(division.getModule()
                         ->getOrInsertFunction(name, type, type, type)
                         .getCallee());
  // It is not `speculatable`: the reference would report a division that had
  // been moved out of its guard.
  standIn->setDoesNotAccessMemory();
  standIn->setDoesNotThrow();
  standIn->setWillReturn();
  standIn->setNoSync();
  standIn->addFnAttr(Attribute::NoCallback);
  standIn->addFnAttr(kOpcode, std::to_string(division.getOpcode()));
  return standIn;
}

void c::hideDivisions(Module &module) {
  for (Function &function : module)
    for (Instruction &op : make_early_inc_range(instructions(function)))
      if (op.isIntDivRem() && !isSafeDivisor(op.getOperand(1)))
        replace(op, IRBuilder<>(&op).CreateCall(
                        getStandIn(op), {op.getOperand(0), op.getOperand(1)}));
}

static void restore(CallInst &call) {
  auto opcode = static_cast<Instruction::BinaryOps>(
      call.getCalledFunction()->getFnAttributeAsParsedInteger(kOpcode));
  // A builder would fold a constant division by zero to poison.
  replace(call, IRBuilder<>(&call).Insert(BinaryOperator::Create(
                    opcode, call.getOperand(0), call.getOperand(1))));
}

void c::restoreDivisions(Module &module) {
  for (Function &function : make_early_inc_range(module)) {
    if (!function.hasFnAttribute(kOpcode))
      continue;
    for (User *user : make_early_inc_range(function.users()))
      restore(*cast<CallInst>(user));
    function.eraseFromParent();
  }
}

PreservedAnalyses c::RestoreSafeDivisionsPass::run(Function &function,
                                                   FunctionAnalysisManager &) {
  PreservedAnalyses preserved = PreservedAnalyses::all();
  for (Instruction &op : make_early_inc_range(instructions(function))) {
    auto *call = dyn_cast<CallInst>(&op);
    if (call && call->hasFnAttr(kOpcode) && isSafeDivisor(op.getOperand(1))) {
      restore(*call);
      preserved = PreservedAnalyses::none();
    }
  }
  return preserved;
}
