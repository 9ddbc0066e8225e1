//===- WidenScans.cpp - Running totals within vectors ---------------------===//

#include "forsyde/LLVMPasses/WidenScans.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;
using namespace forsyde;

/// With fewer lanes, the shuffles cost as much as the vectors save.
constexpr unsigned kMinWidth = 4;

namespace {
/// A loop that does nothing but `*store = total = operation(total, *load)`.
struct Scan {
  Loop *loop;
  PHINode *total;
  Instruction *operation;
  LoadInst *load;
  StoreInst *store;
  unsigned width;
  /// The elements that go into vectors. At least one is left to the scalar
  /// loop, so that the values which leave it are still its own.
  unsigned count;
};
} // namespace

static const SCEVAddRecExpr *getInduction(Value *value, const Loop &loop,
                                          ScalarEvolution &evolution) {
  if (!evolution.isSCEVable(value->getType()))
    return nullptr;
  const auto *sum = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(value));
  return sum && sum->getLoop() == &loop && sum->isAffine() ? sum : nullptr;
}

static std::optional<Scan> matchScan(Loop &loop, ScalarEvolution &evolution,
                                     AAResults &aliases, unsigned vectorBits) {
  BasicBlock *body = loop.getHeader();
  if (loop.getNumBlocks() != 1 || !loop.getLoopPredecessor())
    return std::nullopt;
  SmallVector<Instruction *> accesses;
  for (Instruction &op : *body)
    if (op.mayReadFromMemory() || op.mayHaveSideEffects())
      accesses.push_back(&op);
  if (accesses.size() != 2)
    return std::nullopt;
  auto *load = dyn_cast<LoadInst>(accesses[0]);
  auto *store = dyn_cast<StoreInst>(accesses[1]);
  if (!load || !store || !load->isSimple() || !store->isSimple())
    return std::nullopt;

  auto *operation = dyn_cast<Instruction>(store->getValueOperand());
  if (!operation || !operation->getType()->isIntegerTy() ||
      !isa<BinaryOperator, MinMaxIntrinsic>(operation) ||
      !operation->isAssociative() ||
      !is_contained(operation->operand_values(), load))
    return std::nullopt;
  auto *total = dyn_cast<PHINode>(
      operation->getOperand(operation->getOperand(0) == load));
  if (!total || total->getParent() != body ||
      total->getIncomingValueForBlock(body) != operation)
    return std::nullopt;

  unsigned bits = total->getType()->getIntegerBitWidth();
  unsigned width = vectorBits / bits;
  unsigned trips = evolution.getSmallConstantTripCount(&loop);
  if (!is_contained({8U, 16U, 32U, 64U}, bits) || width < kMinWidth ||
      trips <= width)
    return std::nullopt;

  SCEVExpander expander(evolution, "scan");
  auto isCounter = [&](Value *value) {
    const SCEVAddRecExpr *induction = getInduction(value, loop, evolution);
    return induction && expander.isSafeToExpand(induction);
  };
  auto isDense = [&](Value *pointer) {
    return isCounter(pointer) &&
           getInduction(pointer, loop, evolution)->getOperand(1) ==
               evolution.getConstant(
                   evolution.getEffectiveSCEVType(pointer->getType()),
                   bits / 8);
  };
  Value *from = load->getPointerOperand(), *to = store->getPointerOperand();
  if (!isDense(from) || !isDense(to) ||
      !aliases.isNoAlias(MemoryLocation::getBeforeOrAfter(from),
                         MemoryLocation::getBeforeOrAfter(to)) ||
      !all_of(body->phis(),
              [&](PHINode &phi) { return &phi == total || isCounter(&phi); }))
    return std::nullopt;
  return Scan{
      &loop, total, operation, load, store, width, (trips - 1) / width * width};
}

/// Applies the scan's operation. It drops flags such as `nsw`, since a new
/// grouping may overflow where the old one did not.
static Value *combine(IRBuilder<> &b, const Scan &scan, Value *lhs,
                      Value *rhs) {
  if (auto *call = dyn_cast<MinMaxIntrinsic>(scan.operation))
    return b.CreateBinaryIntrinsic(call->getIntrinsicID(), lhs, rhs);
  return b.CreateBinOp(cast<BinaryOperator>(scan.operation)->getOpcode(), lhs,
                       rhs);
}

/// Combines each lane of `vector` with all that come before it, by shifting the
/// vector by 1, 2, 4, ... lanes:
///
///   {a, b, c, d}  ->  {a, a+b, b+c, c+d}  ->  {a, a+b, a+b+c, a+b+c+d}
static Value *scanLanes(IRBuilder<> &b, const Scan &scan, Value *vector) {
  Value *identity = b.CreateVectorSplat(
      scan.width,
      ConstantExpr::getIdentity(scan.operation, scan.total->getType()));
  for (int shift = 1, width = scan.width; shift < width; shift *= 2) {
    auto mask = to_vector(seq(width - shift, 2 * width - shift));
    vector =
        combine(b, scan, vector, b.CreateShuffleVector(identity, vector, mask));
  }
  return vector;
}

/// Puts the vector loop before the scalar one.
static void widen(const Scan &scan, ScalarEvolution &evolution,
                  DominatorTree &dominators, LoopInfo &loops) {
  BasicBlock *scalar = scan.loop->getHeader();
  BasicBlock *before = SplitBlockPredecessors(
      scalar, scan.loop->getLoopPredecessor(), ".scan", &dominators, &loops);
  SCEVExpander expander(evolution, "scan");
  auto getValueAt = [&](Value *value, unsigned iteration) {
    const SCEVAddRecExpr *induction =
        getInduction(value, *scan.loop, evolution);
    return expander.expandCodeFor(
        induction->evaluateAtIteration(
            evolution.getConstant(APInt(64, iteration)), evolution),
        value->getType(), before->getTerminator());
  };
  Value *from = getValueAt(scan.load->getPointerOperand(), 0);
  Value *to = getValueAt(scan.store->getPointerOperand(), 0);
  SmallVector<std::pair<PHINode *, Value *>> starts;
  for (PHINode &phi : scalar->phis())
    if (&phi != scan.total)
      starts.emplace_back(&phi, getValueAt(&phi, scan.count));

  IRBuilder<> b(before->getTerminator());
  Type *element = scan.total->getType();
  Value *first = b.CreateVectorSplat(
      scan.width, scan.total->getIncomingValueForBlock(before));
  auto [point, step] = SplitBlockAndInsertSimpleForLoop(
      b.getInt64(scan.count / scan.width), b.GetInsertPoint());
  BasicBlock *body = point->getParent();
  b.SetInsertPoint(body, body->begin());
  PHINode *total = b.CreatePHI(first->getType(), 2);

  b.SetInsertPoint(point);
  Type *type = total->getType();
  Align size(element->getIntegerBitWidth() / 8);
  Value *own =
      scanLanes(b, scan,
                b.CreateAlignedLoad(type, b.CreateGEP(type, from, step),
                                    std::min(size, scan.load->getAlign())));
  b.CreateAlignedStore(combine(b, scan, total, own),
                       b.CreateGEP(type, to, step),
                       std::min(size, scan.store->getAlign()));
  // The vector's sum is taken from `own` rather than from what was stored, so
  // that an iteration waits for only one operation of the one before.
  SmallVector<int> last(scan.width, scan.width - 1);
  Value *next = combine(b, scan, total, b.CreateShuffleVector(own, last));
  total->addIncoming(first, before);
  total->addIncoming(next, body);

  starts.emplace_back(scan.total, b.CreateExtractElement(next, uint64_t{0}));
  for (auto [phi, start] : starts)
    phi->setIncomingValue(phi->getIncomingBlock(0) == scalar, start);
}

PreservedAnalyses WidenScansPass::run(Function &function,
                                      FunctionAnalysisManager &analyses) {
  unsigned vectorBits =
      analyses.getResult<TargetIRAnalysis>(function).getRegisterBitWidth(
          TargetTransformInfo::RGK_FixedWidthVector);
  SmallVector<BasicBlock *> headers;
  for (Loop *loop :
       analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
    headers.push_back(loop->getHeader());

  PreservedAnalyses preserved = PreservedAnalyses::all();
  for (BasicBlock *header : headers) {
    LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
    auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
    std::optional<Scan> scan =
        matchScan(*loops.getLoopFor(header), evolution,
                  analyses.getResult<AAManager>(function), vectorBits);
    if (!scan)
      continue;
    widen(*scan, evolution, analyses.getResult<DominatorTreeAnalysis>(function),
          loops);
    preserved = PreservedAnalyses::none();
    analyses.invalidate(function, preserved);
  }
  return preserved;
}
