//===- Versions.cpp - Kernels for each kind of processor ------------------===//

#include "forsyde/LLVMPasses/Versions.h"
#include "forsyde/LLVMPasses/InlineMath.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/X86TargetParser.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace forsyde;

/// The instructions that the copies of a model's kernels may have together.
constexpr unsigned kCopyBudget = 20'000;

namespace {
struct Version {
  StringLiteral name;
  /// Guides scheduling only.
  StringLiteral tuning;
  /// The copy is given exactly the features that are tested for.
  StringLiteral features;
};
} // namespace

/// The best comes first.
constexpr Version kVersions[] = {
    {"avx512", "x86-64-v4",
     "avx2,bmi,bmi2,fma,popcnt,avx512f,avx512bw,avx512cd,avx512dq,avx512vl"},
    {"avx2", "x86-64-v3", "avx2,bmi,bmi2,fma,popcnt"},
};

/// Does as `__builtin_cpu_supports`. The C compiler's support library fills the
/// variable when the model is loaded; until then it shows no features.
static Value *emitHasFeatures(IRBuilder<> &b, Module &module,
                              ArrayRef<StringRef> features) {
  constexpr unsigned kFeatureWord = 3;
  Type *word = b.getInt32Ty();
  Value *model = module.getOrInsertGlobal(
      "__cpu_model", ArrayType::get(word, kFeatureWord + 1));
  Value *present =
      b.CreateLoad(word, b.CreateConstGEP1_32(word, model, kFeatureWord));
  Value *needed = b.getInt32(X86::getCpuSupportsMask(features)[0]);
  return b.CreateICmpEQ(b.CreateAnd(present, needed), needed);
}

static void addVersion(CallInst &call, const Version &version) {
  SmallVector<StringRef> features(split(version.features, ','));
  ValueToValueMapTy mapping;
  Function *copy = CloneFunction(call.getCalledFunction(), mapping);
  copy->setName(call.getCalledFunction()->getName() + "." + version.name);
  copy->addFnAttr("target-features", "+" + join(features, ",+"));
  copy->addFnAttr("tune-cpu", version.tuning);

  IRBuilder<> b(&call);
  Instruction *then = nullptr;
  Instruction *otherwise = nullptr;
  SplitBlockAndInsertIfThenElse(emitHasFeatures(b, *call.getModule(), features),
                                &call, &then, &otherwise);
  call.moveBefore(otherwise->getIterator());
  b.SetInsertPoint(then);
  Value *result = b.CreateCall(copy, SmallVector<Value *>(call.args()));
  if (call.use_empty())
    return;
  b.SetInsertPoint(then->getSuccessor(0)->begin());
  PHINode *either = b.CreatePHI(call.getType(), 2);
  call.replaceAllUsesWith(either);
  either->addIncoming(result, then->getParent());
  either->addIncoming(&call, call.getParent());
}

bool forsyde::isVersion(const Function &function) {
  return function.hasFnAttribute("target-features");
}

void forsyde::addVersionWithFma(Function &function) {
  ValueToValueMapTy mapping;
  Function *baseline = CloneFunction(&function, mapping);
  function.dropAllReferences();
  IRBuilder<> b(BasicBlock::Create(function.getContext(), "", &function));
  CallInst *call = b.CreateCall(
      baseline, SmallVector<Value *>(make_pointer_range(function.args())));
  b.CreateRet(call->getType()->isVoidTy() ? nullptr : call);
  addVersion(*call, kVersions[1]);
}

/// How a vector is passed depends on the features of caller and callee.
static bool passesVectors(Function &function) {
  return any_of(instructions(function), [](Instruction &op) {
    auto *call = dyn_cast<CallInst>(&op);
    return call && !call->getIntrinsicID() &&
           any_of(call->getFunctionType()->subtypes(), [](Type *type) {
             return type->getPrimitiveSizeInBits() > 128;
           });
  });
}

PreservedAnalyses AddVersionsPass::run(Module &module,
                                       ModuleAnalysisManager &) {
  if (module.getTargetTriple().getArch() != Triple::x86_64)
    return PreservedAnalyses::all();
  // Only the entry points are visible, and each has one call.
  SmallVector<CallInst *> calls;
  for (Function &entry : module)
    if (entry.hasExternalLinkage())
      for (Instruction &op : instructions(entry))
        if (auto *call = dyn_cast<CallInst>(&op))
          calls.push_back(call);

  // The step from the baseline gains the most, so all kernels take it first.
  unsigned budget = kCopyBudget;
  DenseMap<CallInst *, size_t> counts;
  for (size_t count = 0; count < std::size(kVersions); ++count) {
    for (CallInst *call : calls) {
      Function &kernel = *call->getCalledFunction();
      unsigned size = kernel.getInstructionCount() + getInlinedMathSize(kernel);
      if (size > budget || passesVectors(kernel))
        continue;
      budget -= size;
      ++counts[call];
    }
  }
  for (CallInst *call : calls)
    for (const Version &version : ArrayRef(kVersions).take_back(counts[call]))
      addVersion(*call, version);
  return PreservedAnalyses::none();
}
