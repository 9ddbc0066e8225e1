//===- NarrowIntegers.cpp - Arithmetic on bytes in 16 bits ----------------===//

#include "forsyde/LLVMPasses/NarrowIntegers.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace forsyde;

constexpr unsigned kBits = 16;

namespace {
/// What is known of a wide value.
struct Narrow {
  ConstantRange range;
  /// Its low bits, computed from narrow values alone.
  Value *low;

  bool isExact() const { return range.getMinSignedBits() <= kBits; }
};
} // namespace

static std::optional<Narrow> narrow(Instruction &op, ArrayRef<Narrow> in) {
  IRBuilder<> b(&op);
  if (auto *call = dyn_cast<IntrinsicInst>(&op)) {
    Intrinsic::ID id = call->getIntrinsicID();
    if (!all_of(in, std::mem_fn(&Narrow::isExact)))
      return std::nullopt;
    if (id == Intrinsic::abs)
      return Narrow{in[0].range.abs(),
                    b.CreateBinaryIntrinsic(id, in[0].low, b.getFalse())};
    return Narrow{ConstantRange::intrinsic(id, {in[0].range, in[1].range}),
                  b.CreateBinaryIntrinsic(id, in[0].low, in[1].low)};
  }
  auto opcode = cast<BinaryOperator>(op).getOpcode();
  if (op.isIntDivRem() ||
      (op.isShift() && in[1].range.getUnsignedMax().uge(kBits)) ||
      (opcode == Instruction::AShr && !in[0].isExact()) ||
      (opcode == Instruction::LShr && in[0].range.getActiveBits() > kBits))
    return std::nullopt;
  return Narrow{in[0].range.binaryOp(opcode, in[1].range),
                b.CreateBinOp(opcode, in[0].low, in[1].low)};
}

PreservedAnalyses NarrowIntegersPass::run(Function &function,
                                          FunctionAnalysisManager &) {
  Type *type = Type::getIntNTy(function.getContext(), kBits);
  DenseMap<Value *, Narrow> known;
  auto lookUp = [&](Value *value) -> std::optional<Narrow> {
    if (auto *constant = dyn_cast<ConstantInt>(value))
      return Narrow{constant->getValue(),
                    ConstantInt::get(type, constant->getValue().trunc(kBits))};
    auto entry = known.find(value);
    return entry == known.end() ? std::nullopt : std::optional(entry->second);
  };

  // Every candidate gets a narrow twin. Those that no truncation needs go away.
  SmallVector<WeakTrackingVH> twins;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
    for (Instruction &op : *block) {
      if (!op.getType()->isIntegerTy())
        continue;
      IRBuilder<> b(&op);
      unsigned bits = op.getType()->getIntegerBitWidth();
      std::optional<Narrow> result;
      if (bits <= kBits) {
        auto source =
            isa<TruncInst>(op) ? known.find(op.getOperand(0)) : known.end();
        if (source != known.end())
          op.replaceAllUsesWith(
              b.CreateTrunc(source->second.low, op.getType()));
      } else if (isa<ZExtInst, SExtInst>(op)) {
        Value *source = op.getOperand(0);
        unsigned sourceBits = source->getType()->getIntegerBitWidth();
        auto opcode = cast<CastInst>(op).getOpcode();
        if (sourceBits <= kBits)
          result = {ConstantRange::getFull(sourceBits).castOp(opcode, bits),
                    b.CreateCast(opcode, source, type)};
      } else if (isa<BinaryOperator, MinMaxIntrinsic>(op) ||
                 (isa<IntrinsicInst>(op) &&
                  cast<IntrinsicInst>(op).getIntrinsicID() == Intrinsic::abs)) {
        // The second operand of `abs` is a flag.
        bool isUnary = op.getOperand(1)->getType() != op.getType();
        std::optional<Narrow> lhs = lookUp(op.getOperand(0));
        std::optional<Narrow> rhs = isUnary ? lhs : lookUp(op.getOperand(1));
        if (lhs && rhs)
          result = narrow(op, {*lhs, *rhs});
      }
      if (result) {
        twins.emplace_back(result->low);
        known.try_emplace(&op, *result);
      }
    }
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(twins);
  return PreservedAnalyses::allInSet<CFGAnalyses>();
}
