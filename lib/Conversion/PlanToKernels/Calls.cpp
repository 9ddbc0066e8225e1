//===- Calls.cpp - Calls of functions, and their lazy inputs --------------===//
//
// A function that takes a `plan.lazy` is inlined here. Wherever it asks for an
// element of that input, the lazy op's region makes just that one:
//
//   p = lazy { n -> x[i + n / 15][j + n % 15] }
//   f(p)    with f(p) = p[k] + 1      ->      x[i + k / 15][j + k % 15] + 1
//
//===----------------------------------------------------------------------===//

#include "KernelBuilder.h"
#include "SizeArguments.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Returns the address of a copy of the element with that number.
Value KernelBuilder::emitElement(LazyOp op, Value number) {
  Block &body = *op.getBody();
  auto type = cast<RefType>(body.getArgument(1).getType());
  Value memory = allocate(type.getBytes(), type.getAlignment());
  indices[body.getArgument(0)] =
      arith::IndexCastUIOp::create(*this, getIndexType(), number).getResult();
  values[body.getArgument(1)] = memory;
  emitOps(body);
  return memory;
}

/// Replaces the uses of `pointer`, which stands for a lazy input.
void KernelBuilder::emitLookups(LazyOp op, Value pointer) {
  InsertionGuard guard(*this);
  for (OpOperand &use : llvm::make_early_inc_range(pointer.getUses())) {
    setInsertionPoint(use.getOwner());
    auto step = dyn_cast<LLVM::GEPOp>(use.getOwner());
    // The step to the first element may have been folded away.
    if (!step || !isa<LLVM::LLVMArrayType>(step.getElemType())) {
      use.set(emitElement(op, constant(getI32Type(), 0)));
      continue;
    }
    auto number = dyn_cast<Value>(step.getIndices()[0]);
    step.replaceAllUsesWith(emitElement(
        op, number ? number
                   : constant(getI32Type(), step.getRawConstantIndices()[0])));
    step.erase();
  }
}

void KernelBuilder::emitCall(CallOp call) {
  auto isLazy = [](Value ref) { return ref.getDefiningOp<LazyOp>(); };
  SmallVector<Value> sizes;
  if (auto extents = call->getAttrOfType<ShapeAttr>(kSizesAttrName))
    for (Extent extent : extents.getValue())
      sizes.push_back(castIndex(getI32Type(), constant(extent)));
  if (llvm::none_of(call.getInputs(), isLazy)) {
    auto arguments = llvm::map_to_vector(call.getOperands(),
                                         [&](Value ref) { return get(ref); });
    arguments.append(sizes);
    LLVM::CallOp::create(*this, TypeRange(), call.getCalleeAttr(), arguments);
    return;
  }

  auto callee = SymbolTable::lookupNearestSymbolFrom<LLVM::LLVMFuncOp>(
      call, call.getCalleeAttr());
  Region &code = scf::ExecuteRegionOp::create(*this, TypeRange()).getRegion();
  IRMapping mapping;
  callee.getBody().cloneInto(&code, mapping);
  for (Block &block : code)
    if (auto end = dyn_cast<LLVM::ReturnOp>(block.getTerminator())) {
      OpBuilder b(end);
      scf::YieldOp::create(b, end.getLoc());
      end.erase();
    }
  Block &first = code.front();
  for (auto [argument, size] :
       llvm::zip(first.getArguments().take_back(sizes.size()), sizes))
    argument.replaceAllUsesWith(size);
  for (auto [argument, ref] :
       llvm::zip(first.getArguments(), call.getOperands()))
    if (LazyOp input = isLazy(ref))
      emitLookups(input, argument);
    else
      argument.replaceAllUsesWith(get(ref));
  first.eraseArguments(0, first.getNumArguments());
}
