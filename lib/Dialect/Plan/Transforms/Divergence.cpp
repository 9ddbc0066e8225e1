//===- Divergence.cpp - Loops whose length depends on data ----------------===//

#include "Divergence.h"

#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "mlir/Analysis/CFGLoopInfo.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace forsyde::plan;

/// Looks through constant steps and changes of width.
static Value stripSteps(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    bool isStep = isa<LLVM::AddOp, LLVM::SubOp>(op) &&
                  matchPattern(op->getOperand(1), m_Constant());
    if (!isStep && !isa<LLVM::SExtOp, LLVM::ZExtOp, LLVM::TruncOp>(op))
      break;
    value = op->getOperand(0);
  }
  return value;
}

/// Whether `value` starts as a constant and moves by constant steps.
static bool isCounter(Value value) {
  auto argument = dyn_cast<BlockArgument>(stripSteps(value));
  if (!argument || argument.getOwner()->isEntryBlock())
    return false;
  return llvm::all_of(argument.getOwner()->getUses(), [&](BlockOperand &edge) {
    auto branch = dyn_cast<BranchOpInterface>(edge.getOwner());
    Value next = branch ? branch.getSuccessorOperands(
                              edge.getOperandNumber())[argument.getArgNumber()]
                        : Value();
    return next &&
           (matchPattern(next, m_Constant()) || stripSteps(next) == argument);
  });
}

static bool isCounted(const CFGLoop *loop) {
  Block *exiting = loop->getExitingBlock();
  auto branch =
      exiting ? dyn_cast<LLVM::CondBrOp>(exiting->getTerminator()) : nullptr;
  auto test =
      branch ? branch.getCondition().getDefiningOp<LLVM::ICmpOp>() : nullptr;
  return test && isCounter(test.getLhs()) &&
         matchPattern(test.getRhs(), m_Constant());
}

bool Divergence::callsOpenLoop(Operation *call, SymbolRefAttr callee) {
  // The first entry ends recursion, and stands for a declaration.
  auto [known, isNew] = functions.try_emplace(callee, false);
  if (!isNew)
    return known->second;
  auto function =
      symbols.lookupNearestSymbolFrom<FunctionOpInterface>(call, callee);
  bool isOpen = function && hasOpenLoop(function.getFunctionBody());
  return functions[callee] = isOpen;
}

bool Divergence::hasOpenLoop(Region &region) {
  if (!region.empty() && !region.hasOneBlock()) {
    DominanceInfo dominance;
    CFGLoopInfo loops(dominance.getDomTree(&region));
    if (!llvm::all_of(loops.getLoopsInPreorder(), isCounted))
      return true;
  }
  auto isOpen = [&](Operation *op) {
    if (auto loop = dyn_cast<LoopLikeOpInterface>(op))
      return !loop.getStaticTripCount();
    if (auto call = dyn_cast<CallOp>(op))
      return callsOpenLoop(op, call.getCalleeAttr());
    auto call = dyn_cast<CallOpInterface>(op);
    auto callee =
        call ? dyn_cast<SymbolRefAttr>(call.getCallableForCallee()) : nullptr;
    return callee && callsOpenLoop(op, callee);
  };
  return region
      .walk([&](Operation *op) {
        return isOpen(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}
