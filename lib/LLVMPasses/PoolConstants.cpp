//===- PoolConstants.cpp - Coefficients in constant memory ----------------===//

#include "forsyde/LLVMPasses/PoolConstants.h"
#include "ConstantMemory.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace forsyde;

PreservedAnalyses PoolConstantsPass::run(Module &module,
                                         ModuleAnalysisManager &) {
  MapVector<Constant *, SmallVector<Use *>> uses;
  for (Function &function : module) {
    for (Instruction &op : instructions(function)) {
      auto *call = dyn_cast<IntrinsicInst>(&op);
      if (!call || call->getIntrinsicID() != Intrinsic::fma ||
          !op.getType()->isDoubleTy())
        continue;
      for (Use &use : call->args())
        if (auto *number = dyn_cast<ConstantFP>(use);
            number && number->getValue().bitcastToAPInt().countr_zero() < 32)
          uses[number].push_back(&use);
    }
  }
  if (uses.empty() ||
      sizeof(double) * (uses.size() + 1) > getFreeConstantBytes(module))
    return PreservedAnalyses::all();

  Type *element = Type::getDoubleTy(module.getContext());
  auto *type = ArrayType::get(element, uses.size());
  // ptxas would fold the loads again if the host could not reach the array.
  auto *pool = new GlobalVariable(
      module, type, /*isConstant=*/false, GlobalValue::ExternalLinkage,
      ConstantArray::get(type, to_vector(uses.keys())), "forsyde_coefficients",
      /*InsertBefore=*/nullptr, GlobalValue::NotThreadLocal,
      NVPTXAS::ADDRESS_SPACE_CONST, /*isExternallyInitialized=*/true);
  for (auto [index, entry] : enumerate(uses)) {
    for (Use *use : entry.second) {
      IRBuilder<> b(cast<Instruction>(use->getUser()));
      use->set(
          b.CreateLoad(element, b.CreateConstGEP1_64(element, pool, index)));
    }
  }
  return PreservedAnalyses::none();
}
