//===- Nudges.cpp - Where an implementation may round differently ---------===//

#include "HookBuilder.h"
#include "forsyde/Math/Functions.h"

using namespace llvm;
using namespace forsyde;
using namespace forsyde::reference;

static bool canNudge(Type *type) {
  return type->isFloatTy() || type->isDoubleTy() || type->isX86_FP80Ty();
}

static Value *nudge(HookBuilder &b, Value *value, double floor, int ulps) {
  Type *type = value->getType();
  std::array<Value *, 3> operands = {value, ConstantFP::get(type, floor),
                                     b.getInt32(ulps)};
  if (type->isFloatTy())
    return b.call<&Monitor::nudge<float>>(operands);
  return type->isDoubleTy() ? b.call<&Monitor::nudge<double>>(operands)
                            : b.call<&Monitor::nudge<long double>>(operands);
}

static Value *nudgeSign(HookBuilder &b, Value *value, Value *isOpen) {
  if (value->getType()->isFloatTy())
    return b.call<&Monitor::nudgeSign<float>>({value, isOpen});
  return value->getType()->isDoubleTy()
             ? b.call<&Monitor::nudgeSign<double>>({value, isOpen})
             : b.call<&Monitor::nudgeSign<long double>>({value, isOpen});
}

static void nudgeResult(HookBuilder &b, Instruction &op,
                        function_ref<Value *(Value *)> nudger) {
  if (!canNudge(op.getType()))
    return;
  SmallVector<Use *> uses(make_pointer_range(op.uses()));
  b.SetInsertPoint(op.getNextNode());
  Value *nudged = nudger(&op);
  for (Use *use : uses)
    use->set(nudged);
}

/// With `--fast-math`, a GPU computes some functions roughly.
static void nudgeLibraryCall(HookBuilder &b, CallBase &call, StringRef name) {
  // The error of its sine or logarithm does not shrink near zero.
  bool isAbsolute = name.starts_with("log") ||
                    is_contained({"sin", "cos", "sincos", "tan"}, name);
  nudgeResult(b, call, [&](Value *value) {
    return nudge(b, value, isAbsolute ? 1 : 0, /*ulps=*/256);
  });
}

void forsyde::reference::addNudges(Instruction &op, HookBuilder &b, bool isFree,
                                   bool fastMath) {
  auto *call = dyn_cast<CallBase>(&op);
  const MathFunction *function = getCalledMathFunction(op);
  StringRef name = function ? StringRef(function->name) : "";
  if (fastMath && function && function->kind == MathFunction::Rounded) {
    nudgeLibraryCall(b, *call, name);
  } else if ((name == "fmin" || name == "fmax") && canNudge(op.getType())) {
    nudgeResult(b, op, [&](Value *value) {
      return nudgeSign(
          b, value,
          b.CreateAnd(b.createIsFPClass(op.getOperand(0), fcZero),
                      b.createIsFPClass(op.getOperand(1), fcZero)));
    });
  } else if (name == "copysign" || isa<BitCastInst>(op)) {
    // These reveal the sign of a NaN.
    Use &sign = op.getOperandUse(call ? 1 : 0);
    b.SetInsertPoint(&op);
    if (canNudge(sign->getType()))
      sign.set(nudgeSign(b, sign, b.CreateFCmpUNO(sign, sign)));
  } else if ((isa<BinaryOperator, FPTruncInst>(op) ||
              is_contained({"fma", "sqrt"}, name)) &&
             isFree) {
    nudgeResult(b, op, [&](Value *value) { return nudge(b, value, 0, 2); });
  }
}
