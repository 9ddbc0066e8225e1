//===- ExpandCopies.cpp - Copies of memory, word by word ------------------===//

#include "forsyde/LLVMPasses/ExpandCopies.h"

#include "SmallArrays.h"
#include "forsyde/LLVMPasses/Passes.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace forsyde;

/// The most words that are moved without a loop.
constexpr uint64_t kMaxUnrolledWords = kMaxArrayBytes / 4;
/// The back end for GPUs does well with shorter copies.
constexpr uint64_t kMinLargeBytes = 128;

/// The length of a copy or a fill; 0 if it varies, or must stay as it is.
static uint64_t getLength(MemIntrinsic &op) {
  auto *length = dyn_cast<ConstantInt>(op.getLength());
  return length && !op.isVolatile() ? length->getZExtValue() : 0;
}

/// The widest word, of at most four bytes, in which `op` can work.
static Align getWord(MemIntrinsic &op) {
  Align word = std::min(op.getDestAlign().valueOrOne(), Align(4));
  if (auto *copy = dyn_cast<MemTransferInst>(&op))
    word = std::min(word, copy->getSourceAlign().valueOrOne());
  return commonAlignment(word, getLength(op));
}

static bool isShort(MemIntrinsic &op) {
  return getLength(op) / getWord(op).value() <= kMaxUnrolledWords;
}

/// Only a short copy may overlap itself, since that loads all its words first.
static void expand(MemIntrinsic &op) {
  Align word = getWord(op);
  uint64_t count = getLength(op) / word.value();
  IRBuilder<> b(&op);
  IntegerType *type = b.getIntNTy(8 * word.value());
  SmallVector<Value *> numbers;
  if (isShort(op)) {
    for (uint64_t number = 0; number < count; ++number)
      numbers.push_back(b.getInt64(number));
  } else {
    auto [body, counter] =
        SplitBlockAndInsertSimpleForLoop(b.getInt64(count), op.getIterator());
    b.SetInsertPoint(body);
    numbers.push_back(counter);
  }

  auto read = [&](Value *number) -> Value * {
    if (auto *copy = dyn_cast<MemTransferInst>(&op))
      return b.CreateAlignedLoad(
          type, b.CreateInBoundsGEP(type, copy->getRawSource(), number), word);
    return b.CreateMul(b.CreateZExt(cast<MemSetInst>(op).getValue(), type),
                       b.getInt(APInt::getSplat(type->getBitWidth(), {8, 1})));
  };
  SmallVector<Value *> words = to_vector(map_range(numbers, read));
  for (auto [number, value] : zip_equal(numbers, words))
    b.CreateAlignedStore(
        value, b.CreateInBoundsGEP(type, op.getRawDest(), number), word);
  op.eraseFromParent();
}

static bool expandIf(Function &function,
                     function_ref<bool(MemIntrinsic &)> isWanted) {
  SmallVector<MemIntrinsic *> found;
  for (Instruction &instruction : instructions(function))
    if (auto *op = dyn_cast<MemIntrinsic>(&instruction);
        op && getLength(*op) != 0 && isWanted(*op))
      found.push_back(op);
  for (MemIntrinsic *op : found)
    expand(*op);
  return !found.empty();
}

PreservedAnalyses ExpandMovesPass::run(Function &function,
                                       FunctionAnalysisManager &) {
  auto isShortMove = [](MemIntrinsic &op) {
    return isa<MemMoveInst>(op) && isShort(op);
  };
  return expandIf(function, isShortMove)
             ? PreservedAnalyses::allInSet<CFGAnalyses>()
             : PreservedAnalyses::all();
}

PreservedAnalyses ExpandCopiesPass::run(Function &function,
                                        FunctionAnalysisManager &analyses) {
  auto isLarge = [](MemIntrinsic &op) {
    return !isa<MemMoveInst>(op) && getLength(op) >= kMinLargeBytes;
  };
  if (!expandIf(function, isLarge))
    return PreservedAnalyses::all();
  analyses.invalidate(function, PreservedAnalyses::none());
  runPasses(function, analyses, "sroa,infer-alignment");
  return PreservedAnalyses::none();
}
