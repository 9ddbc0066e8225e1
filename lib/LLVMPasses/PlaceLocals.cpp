//===- PlaceLocals.cpp - Large variables off the stack --------------------===//

#include "forsyde/LLVMPasses/PlaceLocals.h"
#include "forsyde/Dialect/Plan/IR/Locals.h"
#include "forsyde/LLVMPasses/HeapLocals.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace forsyde;

/// Replaces the kernel that `call` alone calls by one that also takes `memory`.
/// Returns the new argument.
static Argument *addArgument(CallInst &call, Value *memory) {
  Function *old = call.getCalledFunction();
  SmallVector<Type *> types(old->getFunctionType()->params());
  types.push_back(memory->getType());
  Function *kernel = Function::Create(
      FunctionType::get(old->getReturnType(), types, /*isVarArg=*/false),
      old->getLinkage(), "", old->getParent());
  kernel->copyAttributesFrom(old);
  kernel->takeName(old);
  kernel->splice(kernel->end(), old);
  for (auto [from, to] : zip_first(old->args(), kernel->args()))
    from.replaceAllUsesWith(&to);

  SmallVector<Value *> arguments(call.args());
  arguments.push_back(memory);
  IRBuilder<>(&call)
      .CreateCall(kernel, arguments)
      ->setCallingConv(call.getCallingConv());
  call.eraseFromParent();
  old->eraseFromParent();
  Argument *added = kernel->getArg(types.size() - 1);
  added->addAttr(Attribute::NoAlias);
  return added;
}

/// An entry point calls only one version of its kernel, so all versions can use
/// the same memory. It begins after what `convert-plan-to-cpu` has placed.
static void placeLocals(Function &entry, GlobalVariable &size) {
  SmallVector<CallInst *> calls;
  for (Instruction &op : instructions(entry))
    if (auto *call = dyn_cast<CallInst>(&op);
        call && call->hasFnAttr(plan::kNumBuffersAttrName))
      calls.push_back(call);

  uint64_t start = cast<ConstantInt>(size.getInitializer())->getZExtValue();
  uint64_t most = 0;
  for (CallInst *call : calls) {
    Function &kernel = *call->getCalledFunction();
    uint64_t slot =
        kernel.getFnAttributeAsParsedInteger(plan::kNumBuffersAttrName);
    // The argument cannot be added while the body is being changed.
    Instruction *placeholder = nullptr;
    moveFixedLocals(kernel, [&](IRBuilderBase &b, uint64_t bytes) {
      most = std::max(most, bytes);
      return placeholder =
                 b.Insert(new FreezeInst(PoisonValue::get(b.getPtrTy())));
    });
    if (!placeholder)
      continue;
    IRBuilder<> b(call);
    Value *memory =
        b.CreateLoad(b.getPtrTy(),
                     b.CreateConstGEP1_64(b.getPtrTy(), entry.getArg(0), slot));
    placeholder->replaceAllUsesWith(
        addArgument(*call, b.CreatePtrAdd(memory, b.getInt64(start))));
    placeholder->eraseFromParent();
  }
  size.setInitializer(ConstantInt::get(size.getValueType(), start + most));
}

PreservedAnalyses PlaceLocalsPass::run(Module &module,
                                       ModuleAnalysisManager &analyses) {
  // Functions are about to be erased.
  analyses.invalidate(module, PreservedAnalyses::none());
  SmallVector<std::pair<Function *, GlobalVariable *>> entries;
  for (Function &entry : module)
    if (GlobalVariable *size = module.getGlobalVariable(
            plan::getLocalsSymbol(entry.getName().str())))
      entries.emplace_back(&entry, size);
  for (auto [entry, size] : entries)
    placeLocals(*entry, *size);
  return PreservedAnalyses::none();
}
