//===- DropCopies.cpp - Functions that only copy their argument -----------===//
//
// A model regroups tokens with an actor whose function is a `memcpy`. Without
// the call, a reader can take each element from where it lies:
//
//   y = map [1] copy(x through a window of 64)   ->   y = map [1, 64] x
//
//===----------------------------------------------------------------------===//

#include "forsyde/Analysis/Passes.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"

namespace forsyde {
#define GEN_PASS_DEF_DROPCOPIESPASS
#include "forsyde/Analysis/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using plan::AccessAttr;

/// Whether all that `function` does is to copy so many bytes from its first
/// argument to its second.
static bool isCopy(LLVM::LLVMFuncOp function, int64_t bytes) {
  if (!function || !function.getBody().hasOneBlock())
    return false;
  Block &body = function.getBody().front();
  auto effects = llvm::filter_to_vector(
      llvm::make_pointer_range(body.without_terminator()),
      [](Operation *op) { return !isMemoryEffectFree(op); });
  if (auto copy = effects.size() == 1 ? dyn_cast<LLVM::MemcpyOp>(effects[0])
                                      : nullptr) {
    APInt length;
    return copy.getSrc() == body.getArgument(0) &&
           copy.getDst() == body.getArgument(1) &&
           matchPattern(copy.getLen(), m_ConstantInt(&length)) &&
           length == bytes;
  }
  auto store =
      effects.size() == 2 ? dyn_cast<LLVM::StoreOp>(effects[1]) : nullptr;
  auto load = store ? store.getValue().getDefiningOp<LLVM::LoadOp>() : nullptr;
  return load && load.getAddr() == body.getArgument(0) &&
         store.getAddr() == body.getArgument(1) &&
         int64_t(DataLayout::closest(function).getTypeSize(load.getType())) ==
             bytes;
}

/// Gives a map without calls a lane for each point of its window.
static void spreadWindow(plan::MapOp map) {
  MLIRContext *context = map.getContext();
  AccessAttr old = map.getAccess(0);
  Shape shape(map.getShape());
  SmallVector<AffineExpr> steps;
  for (int64_t extent : old.getWindow()) {
    shape.push_back(extent);
    steps.push_back(getAffineDimExpr(shape.size(), context));
  }
  map.setShape(shape);
  map.setAccessesAttr(ArrayAttr::get(
      context,
      AccessAttr::get(
          context,
          old.getMap().replaceDimsAndSymbols({}, steps, 1 + shape.size(), 0),
          old.getShape(), {}, old.getBorder(), old.getFill())));
  Value token = map.getRegion().getArgument(0);
  SignalType all = getSignalOfToken(token.getType());
  token.setType(
      SignalType::get(all.getSize() / old.getNumPoints(), all.getElementType())
          .getTokenType());
}

namespace {
struct DropCopies : forsyde::impl::DropCopiesPassBase<DropCopies> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto program : getOperation().getOps<plan::ProgramOp>())
      for (auto map : llvm::make_early_inc_range(program.getOps<plan::MapOp>()))
        numDropped += drop(map, symbols);
  }

  static bool drop(plan::MapOp map, const SymbolTable &symbols);
};
} // namespace

bool DropCopies::drop(plan::MapOp map, const SymbolTable &symbols) {
  Block &body = map.getRegion().front();
  auto call = dyn_cast<CallOp>(body.front());
  if (!call || call->getNextNode() != &body.back() || map.getSplit() ||
      !map->getDiscardableAttrDictionary().empty() ||
      body.getNumArguments() != 1 || call.getNumResults() != 1 ||
      !llvm::equal(call.getOperands(), body.getArguments()) ||
      !llvm::equal(body.back().getOperands(), call.getResults()) ||
      call.getResult(0).getType() != body.getArgument(0).getType())
    return false;

  // Fusion does away with the copy of one element, unless that is a table's.
  SignalType token = getSignalOfToken(body.getArgument(0).getType());
  Value input = map.getInputs().front();
  AccessAttr access = map.getAccess(0);
  bool isOwn = access == AccessAttr::getOwn(map.getContext(), map.getShape()) &&
               !input.getDefiningOp<plan::DelayLineOp>();
  bool isStream = access.getBorder() == Border::Past;
  if (!token.getSize().isConstant() ||
      !(isOwn ? token.getSize() > 1 || plan::isInvariant(input) : isStream) ||
      !isCopy(symbols.lookup<LLVM::LLVMFuncOp>(call.getCallee()),
              token.getTokenBytes()))
    return false;
  if (isOwn) {
    map.getResult(0).replaceAllUsesWith(input);
    map.erase();
    return true;
  }
  call.getResult(0).replaceAllUsesWith(body.getArgument(0));
  call.erase();
  spreadWindow(map);
  return true;
}
