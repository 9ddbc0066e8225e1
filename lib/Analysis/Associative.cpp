//===- Associative.cpp - Functions that are one operation -----------------===//

#include "forsyde/Analysis/Associative.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;

const Instruction *forsyde::matchAssociativeOp(const Function &function) {
  if (function.size() != 1 || function.arg_size() != 3 ||
      !isa<ReturnInst>(function.front().getTerminator()))
    return nullptr;
  auto effects = make_filter_range(function.front(), [](const Instruction &op) {
    return op.mayHaveSideEffects() && !op.isLifetimeStartOrEnd();
  });
  const auto *store = hasSingleElement(effects)
                          ? dyn_cast<StoreInst>(&*effects.begin())
                          : nullptr;
  if (!store || !store->isSimple() ||
      store->getPointerOperand() != function.getArg(2))
    return nullptr;

  const auto *op = dyn_cast<Instruction>(store->getValueOperand());
  if (!op || !op->getType()->isIntegerTy() || !op->isAssociative() ||
      !op->isCommutative())
    return nullptr;
  auto hasOperandFrom = [&](const Argument *pointer) {
    return any_of(op->operand_values(), [&](const Value *operand) {
      const auto *load = dyn_cast<LoadInst>(operand);
      return load && load->getPointerOperand() == pointer;
    });
  };
  return hasOperandFrom(function.getArg(0)) &&
                 hasOperandFrom(function.getArg(1))
             ? op
             : nullptr;
}
