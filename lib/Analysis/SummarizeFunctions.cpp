//===- SummarizeFunctions.cpp - What the planner knows of functions -------===//

#include "Simplify.h"
#include "Summary.h"
#include "Total.h"
#include "Translate.h"
#include "forsyde/Analysis/Associative.h"
#include "forsyde/Analysis/Passes.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

#include <cmath>

namespace forsyde {
#define GEN_PASS_DEF_SUMMARIZEFUNCTIONSPASS
#include "forsyde/Analysis/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using namespace forsyde::analysis;
using plan::Update;

/// Where the figures saturate. Sums and small multiples of it still fit.
static constexpr double kMaxFigure = 1e15;

static std::optional<Update> getUpdate(const llvm::Instruction &op) {
  if (const auto *choice = dyn_cast<llvm::MinMaxIntrinsic>(&op)) {
    if (choice->isSigned())
      return choice->isMin() ? Update::Min : Update::Max;
    return choice->isMin() ? Update::UMin : Update::UMax;
  }
  switch (op.getOpcode()) {
  case llvm::Instruction::Add:
    return Update::Add;
  case llvm::Instruction::And:
    return Update::And;
  case llvm::Instruction::Or:
    return Update::Or;
  case llvm::Instruction::Xor:
    return Update::Xor;
  default:
    return std::nullopt;
  }
}

/// The atomic operation that can stand for `function` in each of `calls`.
static std::optional<Update> matchUpdate(const llvm::Function &function,
                                         ArrayRef<CallOp> calls) {
  const llvm::Instruction *op = matchAssociativeOp(function);
  unsigned bits = op ? op->getType()->getIntegerBitWidth() : 0;
  if (bits != 32 && bits != 64)
    return std::nullopt;
  // A pointer does not tell whether the integer is all of its token.
  auto isWhole = [&](Type token) { return token.isInteger(bits); };
  for (CallOp call : calls)
    if (call.getNumResults() != 1 || !isWhole(call.getResult(0).getType()) ||
        !llvm::all_of(call.getOperandTypes(), isWhole))
      return std::nullopt;
  return getUpdate(*op);
}

/// Whether `function` is total for the least tokens that any of `calls` has.
static bool isTotal(llvm::Function &function, ArrayRef<CallOp> calls) {
  SmallVector<int64_t> bytes(function.arg_size(), INT64_MAX);
  for (CallOp call : calls)
    for (auto [least, token] : llvm::zip(
             bytes, llvm::concat<Value>(call.getOperands(), call.getResults())))
      least = std::min(least, getSignalOfToken(token.getType())
                                  .getTokenBytes()
                                  .getLeast()
                                  .value_or(1));
  return !calls.empty() && analysis::isTotal(function, bytes);
}

static plan::SummaryAttr getAttribute(MLIRContext *context,
                                      const Summary &summary,
                                      std::optional<Update> update,
                                      bool total) {
  auto reads = llvm::map_to_vector(summary.reads, [](double bytes) {
    return bytes <= kMaxFigure ? int64_t(bytes) : -1;
  });
  return plan::SummaryAttr::get(
      context, int64_t(std::min(summary.work, kMaxFigure)),
      int64_t(std::min(summary.code, kMaxFigure)), summary.isOpen,
      DenseI64ArrayAttr::get(context, reads), update, total);
}

namespace {
class SummarizeFunctions
    : public forsyde::impl::SummarizeFunctionsPassBase<SummarizeFunctions> {
public:
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<plan::PlanDialect>();
    getTranslationDialects(registry);
  }

  void runOnOperation() override;

private:
  /// The functions that processes call, each with its calls.
  using Callees = llvm::MapVector<Operation *, SmallVector<CallOp, 1>>;

  void summarizeBodies(const Callees &callees, SymbolTable &symbols);
  void attach(Operation *function, const Summary &summary,
              std::optional<Update> update, bool total);
};
} // namespace

void SummarizeFunctions::attach(Operation *function, const Summary &summary,
                                std::optional<Update> update, bool total) {
  function->setDiscardableAttr(
      plan::SummaryAttr::kName,
      getAttribute(&getContext(), summary, update, total));
  ++numSummarized;
  numOpen += summary.isOpen;
  numUpdates += update.has_value();
}

/// Attaches a summary to each of `callees` whose body can be analysed.
void SummarizeFunctions::summarizeBodies(const Callees &callees,
                                         SymbolTable &symbols) {
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  std::unique_ptr<llvm::Module> code =
      translateCopy(llvm::to_vector(callees.keys()), symbols, context);
  if (!code)
    return;
  // Simplifying may rename a function, so look them up first.
  DenseMap<llvm::Function *, Operation *> originals;
  for (Operation *callee : callees.keys())
    originals[code->getFunction(SymbolTable::getSymbolName(callee))] = callee;

  Summarizer summarizer(*code, {double(unknownTrips), double(maxGuessedTrips),
                                double(unknownCallWork)});
  for (llvm::Function *function : simplify(*code)) {
    Operation *original = originals.lookup(function);
    if (original) {
      ArrayRef<CallOp> calls = callees.find(original)->second;
      std::optional<Update> update = matchUpdate(*function, calls);
      bool total = isTotal(*function, calls);
      summarizer.add(*function);
      attach(original, *summarizer.lookup(function), update, total);
    } else if (!function->use_empty()) {
      summarizer.add(*function);
    }
  }
}

void SummarizeFunctions::runOnOperation() {
  SymbolTable symbols(getOperation());
  Callees callees;
  getOperation().walk([&](CallOp call) {
    callees[symbols.lookup(call.getCalleeAttr().getAttr())].push_back(call);
  });
  getOperation().walk([&](plan::CallOp call) {
    callees[symbols.lookup(call.getCalleeAttr().getAttr())];
  });
  callees.remove_if([](const auto &callee) {
    return callee.first && callee.first->hasAttr(plan::SummaryAttr::kName);
  });
  if (callees.empty())
    return markAllAnalysesPreserved();
  for (auto &[function, calls] : callees) {
    if (!isa_and_present<LLVM::LLVMFuncOp>(function)) {
      (calls.empty() ? function : calls.front())
          ->emitError("needs a function that takes pointers; run "
                      "forsyde-wrap-functions first");
      return signalPassFailure();
    }
  }

  summarizeBodies(callees, symbols);
  for (Operation *function : callees.keys()) {
    if (function->getDiscardableAttr(plan::SummaryAttr::kName))
      continue;
    Summary unknown;
    unknown.work = unknown.code = unknownCallWork;
    unknown.reads.assign(cast<LLVM::LLVMFuncOp>(function).getNumArguments(),
                         INFINITY);
    attach(function, unknown, std::nullopt, /*total=*/false);
    ++numUnknown;
  }
}
