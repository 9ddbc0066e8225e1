//===- WidenMasks.cpp - Masks for processors without mask registers -------===//

#include "LaneCosts.h"
#include "forsyde/LLVMPasses/WidenItems.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace forsyde;

/// The type whose sign bits should hold the mask `value`, or null.
static Type *getWideType(Value &value, const TargetTransformInfo &target) {
  auto *type = dyn_cast<FixedVectorType>(value.getType());
  if (!type || !type->isIntOrIntVectorTy(1) || target.isTypeLegal(type))
    return nullptr;
  unsigned bits =
      kVectorsPerValue *
      target.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector) /
      type->getNumElements();
  return bits == 32 || bits == 64 ? type->getWithNewBitWidth(bits) : nullptr;
}

PreservedAnalyses WidenMasksPass::run(Function &function,
                                      FunctionAnalysisManager &analyses) {
  auto &target = analyses.getResult<TargetIRAnalysis>(function);
  if (none_of(instructions(function), [&](Instruction &op) {
        return isa<PHINode>(op) && getWideType(op, target);
      }))
    return PreservedAnalyses::all();

  IRBuilder<> b(function.getContext());
  DenseMap<Value *, Value *> wide;
  auto getWide = [&](Value *mask) {
    Value *known = wide.lookup(mask);
    return known ? known : b.CreateSExt(mask, getWideType(*mask, target));
  };
  SmallVector<Instruction *> replaced;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
    for (Instruction &op : *block) {
      Type *type = getWideType(op, target);
      if (!type)
        continue;
      b.SetInsertPoint(&op);
      Value *lhs = nullptr;
      Value *rhs = nullptr;
      Value *result = nullptr;
      if (isa<PHINode>(op))
        result = b.CreatePHI(type, op.getNumOperands());
      else if (op.isBitwiseLogicOp())
        result =
            b.CreateBinOp(cast<BinaryOperator>(op).getOpcode(),
                          getWide(op.getOperand(0)), getWide(op.getOperand(1)));
      else if (match(&op, m_LogicalAnd(m_Value(lhs), m_Value(rhs))))
        result = b.CreateAnd(getWide(lhs), b.CreateFreeze(getWide(rhs)));
      else if (match(&op, m_LogicalOr(m_Value(lhs), m_Value(rhs))))
        result = b.CreateOr(getWide(lhs), b.CreateFreeze(getWide(rhs)));
      else if (isa<FreezeInst>(op))
        result = b.CreateFreeze(getWide(op.getOperand(0)));
      else
        continue;
      wide[&op] = result;
      replaced.push_back(&op);
    }
  }

  for (Instruction *op : replaced) {
    auto *phi = dyn_cast<PHINode>(op);
    if (!phi)
      continue;
    auto *result = cast<PHINode>(wide.at(phi));
    for (auto [from, mask] : zip_equal(phi->blocks(), phi->incoming_values())) {
      // Two edges from one block must bring the same value.
      b.SetInsertPoint(from->getTerminator());
      result->addIncoming(is_contained(result->blocks(), from)
                              ? result->getIncomingValueForBlock(from)
                              : getWide(mask),
                          from);
    }
  }
  for (Instruction *op : replaced) {
    b.SetInsertPoint(*op->getInsertionPointAfterDef());
    op->replaceAllUsesWith(b.CreateIsNeg(wide.at(op)));
  }
  for (Instruction *op : replaced)
    op->eraseFromParent();
  return PreservedAnalyses::none();
}
