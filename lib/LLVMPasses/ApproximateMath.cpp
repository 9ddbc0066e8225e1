//===- ApproximateMath.cpp - The GPU's rough functions --------------------===//

#include "forsyde/LLVMPasses/ApproximateMath.h"
#include "forsyde/Math/Functions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace forsyde;

/// Returns null for a function that the hardware lacks.
static Value *approximate(IRBuilder<> &b, StringRef name, Value *x) {
  auto call = [&](Intrinsic::ID id, Value *argument) {
    return b.CreateIntrinsic(b.getFloatTy(), id, argument);
  };
  auto scale = [&](Value *value, double factor) {
    return b.CreateFMul(value, ConstantFP::get(b.getFloatTy(), factor));
  };
  if (name == "sin")
    return call(Intrinsic::nvvm_sin_approx_f, x);
  if (name == "cos")
    return call(Intrinsic::nvvm_cos_approx_f, x);
  if (name == "tan") {
    Value *sine = approximate(b, "sin", x);
    return b.CreateFDiv(sine, approximate(b, "cos", x));
  }
  if (name == "rsqrt")
    return call(Intrinsic::nvvm_rsqrt_approx_f, x);
  // The hardware's exponential and logarithm have the base 2.
  double bits = name.ends_with("10")  ? numbers::ln10 / numbers::ln2
                : name.ends_with("2") ? 1
                                      : numbers::log2e;
  if (is_contained({"exp", "exp2", "exp10"}, name))
    return call(Intrinsic::nvvm_ex2_approx, scale(x, bits));
  if (is_contained({"log", "log2", "log10"}, name))
    return scale(call(Intrinsic::nvvm_lg2_approx_f, x), 1 / bits);
  return nullptr;
}

/// Turns `a / sqrt(x)` into `a * rsqrt(x)`, before LLVM regroups its uses.
static void approximateDivision(Instruction &op) {
  using namespace PatternMatch;
  Value *x = nullptr;
  if (!match(&op, m_FDiv(m_Value(), m_Sqrt(m_Value(x)))))
    return;
  IRBuilder<> b(&op);
  b.setFastMathFlags(op.getFastMathFlags());
  op.replaceAllUsesWith(
      b.CreateFMul(op.getOperand(0), approximate(b, "rsqrt", x)));
  op.eraseFromParent();
}

PreservedAnalyses ApproximateMathPass::run(Module &module,
                                           ModuleAnalysisManager &) {
  for (Function &function : module) {
    for (Instruction &op : make_early_inc_range(instructions(function))) {
      if (!op.getType()->isFloatTy() || !isa<FPMathOperator>(op) ||
          !op.hasApproxFunc())
        continue;
      const MathFunction *known = getCalledMathFunction(op);
      if (!known) {
        approximateDivision(op);
        continue;
      }
      IRBuilder<> b(&op);
      b.setFastMathFlags(op.getFastMathFlags());
      if (Value *rough = approximate(b, known->name, op.getOperand(0))) {
        op.replaceAllUsesWith(rough);
        op.eraseFromParent();
      }
    }
  }
  return PreservedAnalyses::none();
}
