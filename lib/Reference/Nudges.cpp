//===- Nudges.cpp - Where an implementation may round differently ---------===//

#include "HookBuilder.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;
using namespace forsyde::reference;

/// How many units in the last place two implementations of a function may be
/// apart: no less than the sum of their errors in docs/numbers.md.
static int getLibraryError(StringRef name) {
  return StringSwitch<int>(name)
      .Cases({"asin", "acos", "atan", "sin", "cos", "sincos", "cosh"}, 4)
      .Cases({"exp", "exp2", "exp10", "expm1", "erf", "hypot", "tanh"}, 4)
      .Cases({"log", "log2", "log10", "log1p"}, 4)
      .Cases({"asinh", "acosh", "atanh", "atan2", "cbrt", "pow"}, 6)
      .Cases({"sinh", "tan"}, 6)
      .Cases({"erfc", "lgamma", "tgamma"}, 19)
      .Default(0);
}

/// `sin` for a call of `sin`, `sinf` or `llvm.sin.f32`.
static StringRef getLibraryName(const CallBase &call) {
  const Function *callee = call.getCalledFunction();
  if (!callee || !callee->isDeclaration())
    return "";
  StringRef name = callee->getName();
  if (name.consume_front("llvm."))
    return name.split('.').first;
  if (name != "erf")
    name.consume_back("f");
  return name;
}

static bool canNudge(Type *type) {
  return type->isFloatTy() || type->isDoubleTy() || type->isX86_FP80Ty();
}

static Value *nudge(HookBuilder &b, Value *value, double floor, int ulps,
                    Freedom needed) {
  Type *type = value->getType();
  std::array<Value *, 4> operands = {value, ConstantFP::get(type, floor),
                                     b.getInt32(ulps),
                                     b.getInt32(static_cast<int>(needed))};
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

static void nudgeLibraryCall(HookBuilder &b, CallBase &call, StringRef name,
                             int ulps, bool fastMath) {
  // The error of a GPU's rough sine or logarithm does not shrink near zero.
  bool isAbsolute =
      fastMath && (name.starts_with("log") ||
                   is_contained({"sin", "cos", "sincos", "tan"}, name));
  auto nudger = [&](Value *value) {
    return nudge(b, value, isAbsolute ? 1 : 0, fastMath ? 256 : ulps,
                 Freedom::Library);
  };
  nudgeResult(b, call, nudger);
  // `sincos` has two results, in a struct or behind pointers.
  if (call.getType()->isStructTy())
    for (User *user : to_vector(call.users()))
      if (auto *part = dyn_cast<ExtractValueInst>(user))
        nudgeResult(b, *part, nudger);
  if (call.getType()->isVoidTy()) {
    b.SetInsertPoint(call.getNextNode());
    Type *type = call.getArgOperand(0)->getType();
    for (Value *result : drop_begin(call.args()))
      b.CreateStore(nudger(b.CreateLoad(type, result)), result);
  }
}

void forsyde::reference::addNudges(Instruction &op, HookBuilder &b, bool isFree,
                                   bool fastMath) {
  auto *call = dyn_cast<CallBase>(&op);
  StringRef name = call ? getLibraryName(*call) : "";
  if (int ulps = getLibraryError(name)) {
    nudgeLibraryCall(b, *call, name, ulps, fastMath);
  } else if (is_contained({"minnum", "maxnum", "fmin", "fmax"}, name) &&
             canNudge(op.getType())) {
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
              is_contained({"fma", "fmuladd", "sqrt"}, name)) &&
             isFree) {
    nudgeResult(b, op, [&](Value *value) {
      return nudge(b, value, 0, 2, Freedom::Arithmetic);
    });
  }
}
