//===- Lookups.cpp - Reads whose subscripts depend on data ----------------===//

#include "Lookups.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace forsyde;
using analysis::Lookups;

int64_t analysis::getBytesRead(Use &pointer) {
  if (auto *load = dyn_cast<LoadInst>(pointer.getUser()))
    return load->isSimple() ? int64_t(load->getDataLayout()
                                          .getTypeStoreSize(load->getType())
                                          .getFixedValue())
                            : 0;
  auto *copy = dyn_cast<MemTransferInst>(pointer.getUser());
  auto *length = copy ? dyn_cast<ConstantInt>(copy->getLength()) : nullptr;
  return length && &pointer == &copy->getRawSourceUse()
             ? int64_t(length->getLimitedValue(INT32_MAX))
             : 0;
}

/// The remainder of an offset by `divisor`, if it is always the same.
static std::optional<int64_t> getRemainder(const SCEV *offset, int64_t divisor,
                                           ScalarEvolution &evolution) {
  auto get = [&](const SCEV *part) {
    return getRemainder(part, divisor, evolution);
  };
  if (isa<SCEVCouldNotCompute>(offset))
    return std::nullopt;
  if (const auto *constant = dyn_cast<SCEVConstant>(offset))
    return mod(constant->getAPInt().srem(divisor), divisor);
  if (const auto *walk = dyn_cast<SCEVAddRecExpr>(offset))
    return get(walk->getStepRecurrence(evolution)) == 0 ? get(walk->getStart())
                                                        : std::nullopt;
  if (isa<SCEVAddExpr>(offset)) {
    int64_t sum = 0;
    for (const SCEV *term : offset->operands()) {
      std::optional<int64_t> own = get(term);
      if (!own)
        return std::nullopt;
      sum += *own;
    }
    return sum % divisor;
  }
  if ((isa<SCEVMulExpr>(offset) && get(offset->operands().front()) == 0) ||
      evolution.getConstantMultiple(offset).urem(divisor) == 0)
    return 0;
  return std::nullopt;
}

bool Lookups::add(Use &pointer, ScalarEvolution &evolution) {
  int64_t bytes = getBytesRead(pointer);
  if (bytes == 0 || size * elementBytes > INT32_MAX)
    return false;
  std::optional<int64_t> within =
      getRemainder(evolution.getMinusSCEV(evolution.getSCEV(pointer),
                                          evolution.getSCEV(input)),
                   elementBytes, evolution);
  // An aligned number lies in one element, wherever it is.
  auto *load = dyn_cast<LoadInst>(pointer.getUser());
  if (within ? *within + bytes > elementBytes
             : !load || !isPowerOf2_64(bytes) || elementBytes % bytes != 0 ||
                   int64_t(load->getAlign().value()) < bytes)
    return false;
  reads.emplace_back(&pointer, bytes == elementBytes ? 0 : within);
  return true;
}

bool Lookups::keepToInput() const {
  auto isOwn = [&](Value *operand) {
    return !operand->getType()->isPointerTy() || pointers.contains(operand);
  };
  return all_of(pointers, [&](Value *pointer) {
    return all_of(pointer->users(), [&](User *user) {
      return !isa<PHINode, SelectInst, ICmpInst>(user) ||
             all_of(user->operand_values(), isOwn);
    });
  });
}

void Lookups::rewrite() {
  // Counted from null, the old pointers are offsets. One may be negative, as at
  // the end of a loop that goes backwards.
  for (Value *pointer : pointers) {
    if (auto *step = dyn_cast<GetElementPtrInst>(pointer))
      step->setNoWrapFlags(GEPNoWrapFlags::none());
    for (User *user : pointer->users())
      if (auto *test = dyn_cast<ICmpInst>(user)) {
        test->setPredicate(test->getSignedPredicate());
        test->setSameSign(false);
      }
  }
  input->replaceAllUsesWith(Constant::getNullValue(input->getType()));

  for (auto [pointer, within] : reads) {
    IRBuilder<> b(cast<Instruction>(pointer->getUser()));
    Value *offset = b.CreatePtrToInt(pointer->get(), b.getInt32Ty());
    Value *each = b.getInt32(elementBytes);
    // The bound tells LLVM that the arithmetic on the number cannot overflow.
    Value *number = b.CreateBinaryIntrinsic(
        Intrinsic::umin, b.CreateUDiv(offset, each), b.getInt32(size - 1));
    Value *element = b.CreateInBoundsGEP(
        ArrayType::get(b.getInt8Ty(), elementBytes), input, number);
    pointer->set(b.CreateInBoundsPtrAdd(
        element, within ? b.getInt32(*within) : b.CreateURem(offset, each)));
    if (auto *load = dyn_cast<LoadInst>(pointer->getUser()))
      load->setAlignment(commonAlignment(load->getAlign(), elementBytes));
  }
}
