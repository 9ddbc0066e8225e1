//===- SizeArguments.cpp - Handing dynamic sizes to functions -------------===//

#include "SizeArguments.h"
#include "forsyde/Dialect/ForSyDe/IR/SizeSymbols.h"
#include "forsyde/Dialect/Plan/IR/PlanOps.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace forsyde;

/// The attributes of arguments, with none for `count` further ones.
static ArrayAttr extend(ArrayAttr old, size_t count) {
  SmallVector<Attribute> all(old.getValue());
  all.append(count, DictionaryAttr::get(old.getContext()));
  return ArrayAttr::get(old.getContext(), all);
}

/// Has the function read its new arguments in place of the `globals`. Those
/// were read through their addresses, so each gets a variable.
static void addArguments(LLVM::LLVMFuncOp function,
                         ArrayRef<LLVM::GlobalOp> globals) {
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  Value one = LLVM::ConstantOp::create(b, b.getI32Type(), 1);
  DenseMap<StringRef, Value> variables;
  for (LLVM::GlobalOp global : globals) {
    function.front().addArgument(b.getI32Type(), b.getLoc());
    Value variable = variables[global.getSymName()] = LLVM::AllocaOp::create(
        b, b.getType<LLVM::LLVMPointerType>(), b.getI32Type(), one);
    LLVM::StoreOp::create(b, function.getArguments().back(), variable);
  }
  // `insertArgument` cannot rebuild the type of a function that returns void.
  function.setFunctionType(LLVM::LLVMFunctionType::get(
      function.getFunctionType().getReturnType(),
      llvm::to_vector(function.front().getArgumentTypes())));
  if (ArrayAttr old = function.getArgAttrsAttr())
    function.setArgAttrsAttr(extend(old, globals.size()));
  function.walk([&](LLVM::AddressOfOp address) {
    if (Value variable = variables.lookup(address.getGlobalName())) {
      address.replaceAllUsesWith(variable);
      address.erase();
    }
  });
}

static void appendOperands(LLVM::CallOp call, ValueRange sizes) {
  call.getCalleeOperandsMutable().append(sizes);
  if (ArrayAttr old = call.getArgAttrsAttr())
    call.setArgAttrsAttr(extend(old, sizes.size()));
}

LogicalResult forsyde::passSizesAsArguments(ModuleOp module) {
  SmallVector<LLVM::GlobalOp> globals;
  Shape extents;
  for (auto global : module.getOps<LLVM::GlobalOp>())
    if (auto extent =
            parseSizeSymbol(global.getSymName(), module.getContext())) {
      globals.push_back(global);
      extents.push_back(*extent);
    }
  if (globals.empty())
    return success();

  SymbolTableCollection tables;
  SymbolUserMap users(tables, module);
  llvm::SetVector<Operation *> readers(llvm::from_range, globals);
  SmallVector<LLVM::CallOp> calls;
  for (size_t next = 0; next < readers.size(); ++next)
    for (Operation *user : users.getUsers(readers[next])) {
      if (isa<plan::CallOp>(user)) {
        user->setAttr(kSizesAttrName,
                      ShapeAttr::get(module.getContext(), extents));
        continue;
      }
      auto function = user->getParentOfType<LLVM::LLVMFuncOp>();
      auto call = dyn_cast<LLVM::CallOp>(user);
      if (!function || function.isVarArg() || !(call || next < globals.size()))
        return emitError(user->getLoc())
               << "a function that needs a dynamic size must be called "
                  "directly, with a fixed number of arguments";
      readers.insert(function);
      if (call)
        calls.push_back(call);
    }

  for (Operation *reader : llvm::drop_begin(readers, globals.size()))
    addArguments(cast<LLVM::LLVMFuncOp>(reader), globals);
  for (LLVM::CallOp call : calls)
    appendOperands(
        call,
        call->getParentOfType<LLVM::LLVMFuncOp>().getArguments().take_back(
            globals.size()));
  for (LLVM::GlobalOp global : globals)
    global.erase();
  return success();
}
