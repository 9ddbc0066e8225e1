//===- TokenCalls.cpp - The calls that pass tokens by pointer -------------===//

#include "TokenCalls.h"
#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace forsyde;
using source::TokenCall;

std::vector<TokenCall> source::findTokenCalls(Operation *root,
                                              const SymbolTable &symbols) {
  std::vector<TokenCall> calls;
  auto addInner = [&](LLVM::CallOp call) {
    auto tokens =
        call->getAttrOfType<TypeAttr>(ForSyDeDialect::kTokensAttrName);
    if (!tokens)
      return;
    auto type = cast<FunctionType>(tokens.getValue());
    calls.push_back({*call.getCallee(),
                     llvm::to_vector_of<Type, 4>(llvm::concat<const Type>(
                         type.getInputs(), type.getResults())),
                     type.getNumInputs()});
  };
  DenseSet<Operation *> seen;
  root->walk([&](plan::CallOp call) {
    calls.push_back({call.getCallee(), {}, call.getInputs().size()});
    for (Type type : call.getOperandTypes())
      calls.back().elements.push_back(
          cast<plan::RefType>(type).getElementType());
    if (Operation *callee = symbols.lookup(call.getCallee());
        seen.insert(callee).second)
      callee->walk(addInner);
  });
  return calls;
}
