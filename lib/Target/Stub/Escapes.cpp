//===- Escapes.cpp - Addresses that may end up on the heap ----------------===//

#include "Escapes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

static constexpr StringLiteral kAllocators[] = {
    "aligned_alloc", "calloc",         "malloc",  "memalign",
    "mmap",          "posix_memalign", "realloc", "reallocarray"};

/// Whether the use only reaches through the address, or compares it.
static bool isHarmless(OpOperand &use, SymbolTable &symbols) {
  Operation *user = use.getOwner();
  if (auto store = dyn_cast<LLVM::StoreOp>(user))
    return store.getValue() != use.get();
  if (auto call = dyn_cast<LLVM::CallOp>(user); call && call.getCallee()) {
    auto callee = symbols.lookup<LLVM::LLVMFuncOp>(*call.getCallee());
    unsigned index = use.getOperandNumber();
    return callee && index < callee.getNumArguments() &&
           callee.getArgAttr(index, LLVM::LLVMDialect::getNoCaptureAttrName());
  }
  return isa<LLVM::LoadOp, LLVM::ICmpOp, LLVM::MemcpyOp, LLVM::MemmoveOp,
             LLVM::MemsetOp>(user);
}

/// The value that the use derives from the address, if any.
static Value getDerived(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto branch = dyn_cast<BranchOpInterface>(user))
    return branch.getSuccessorBlockArgument(use.getOperandNumber())
        .value_or(BlockArgument());
  return isa<LLVM::GEPOp, LLVM::SelectOp>(user) ? user->getResult(0) : Value();
}

bool forsyde::stub::mayPointFromHeap(Operation *plan) {
  SymbolTable symbols(plan);
  if (llvm::none_of(kAllocators, [&](StringRef name) {
        return symbols.lookup<LLVM::LLVMFuncOp>(name);
      }))
    return false;
  llvm::SetVector<Value> addresses;
  plan->walk([&](LLVM::AddressOfOp op) { addresses.insert(op); });
  for (size_t i = 0; i < addresses.size(); ++i)
    for (OpOperand &use : addresses[i].getUses()) {
      if (Value derived = getDerived(use))
        addresses.insert(derived);
      else if (!isHarmless(use, symbols))
        return true;
    }
  return false;
}
