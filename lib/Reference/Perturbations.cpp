//===- Perturbations.cpp - Where an implementation may round otherwise ----===//

#include "HookBuilder.h"
#include "forsyde/Math/Functions.h"

using namespace llvm;
using namespace forsyde;
using namespace forsyde::reference;

static bool canPerturb(Type *type) {
  return type->isFloatTy() || type->isDoubleTy() || type->isX86_FP80Ty();
}

static Value *perturb(HookBuilder &b, Value *value, double floor, int ulps) {
  Type *type = value->getType();
  std::array<Value *, 3> operands = {value, ConstantFP::get(type, floor),
                                     b.getInt32(ulps)};
  if (type->isFloatTy())
    return b.call<&Monitor::perturb<float>>(operands);
  return type->isDoubleTy() ? b.call<&Monitor::perturb<double>>(operands)
                            : b.call<&Monitor::perturb<long double>>(operands);
}

static Value *perturbSign(HookBuilder &b, Value *value, Value *isOpen) {
  if (value->getType()->isFloatTy())
    return b.call<&Monitor::perturbSign<float>>({value, isOpen});
  return value->getType()->isDoubleTy()
             ? b.call<&Monitor::perturbSign<double>>({value, isOpen})
             : b.call<&Monitor::perturbSign<long double>>({value, isOpen});
}

static void perturbResult(HookBuilder &b, Instruction &op,
                          function_ref<Value *(Value *)> perturber) {
  if (!canPerturb(op.getType()))
    return;
  SmallVector<Use *> uses(make_pointer_range(op.uses()));
  b.SetInsertPoint(op.getNextNode());
  Value *perturbed = perturber(&op);
  for (Use *use : uses)
    use->set(perturbed);
}

/// With `--fast-math`, a GPU computes some functions roughly.
static void perturbLibraryCall(HookBuilder &b, CallBase &call, StringRef name) {
  // The error of its sine or logarithm does not shrink near zero.
  bool isAbsolute = name.starts_with("log") ||
                    is_contained({"sin", "cos", "sincos", "tan"}, name);
  perturbResult(b, call, [&](Value *value) {
    return perturb(b, value, isAbsolute ? 1 : 0, /*ulps=*/256);
  });
}

void forsyde::reference::addPerturbations(Instruction &op, HookBuilder &b,
                                          bool isFree, bool fastMath) {
  auto *call = dyn_cast<CallBase>(&op);
  const MathFunction *function = getCalledMathFunction(op);
  StringRef name = function ? StringRef(function->name) : "";
  if (fastMath && function && function->kind == MathFunction::Rounded) {
    perturbLibraryCall(b, *call, name);
  } else if ((name == "fmin" || name == "fmax") && canPerturb(op.getType())) {
    perturbResult(b, op, [&](Value *value) {
      return perturbSign(
          b, value,
          b.CreateAnd(b.createIsFPClass(op.getOperand(0), fcZero),
                      b.createIsFPClass(op.getOperand(1), fcZero)));
    });
  } else if (name == "copysign" || isa<BitCastInst>(op)) {
    // These reveal the sign of a NaN.
    Use &sign = op.getOperandUse(call ? 1 : 0);
    b.SetInsertPoint(&op);
    if (canPerturb(sign->getType()))
      sign.set(perturbSign(b, sign, b.CreateFCmpUNO(sign, sign)));
  } else if ((isa<BinaryOperator, FPTruncInst>(op) ||
              is_contained({"fma", "sqrt"}, name)) &&
             isFree) {
    perturbResult(b, op, [&](Value *value) { return perturb(b, value, 0, 2); });
  }
}
