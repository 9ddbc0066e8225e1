//===- Vectors.cpp - How a GPU thread moves its data ----------------------===//

#include "ThreadBuilder.h"

#include "forsyde/Runtime/Machine.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

constexpr unsigned kSharedAddressSpace = 3;

Value ThreadBuilder::isAligned(ForallOp op, ArrayRef<Index> first) {
  Value zero = constant(getI64Type(), 0), excess = zero;
  bind(op.getMainBlock(), first);
  SmallVector<std::tuple<Value, int64_t, Index>> tested;
  auto addTest = [&](ViewOp view, int64_t width, int64_t phase) {
    Index bytes = lower(getOffset(view)) *
                      getElementBytes(view.getType().getElementType()) -
                  phase;
    auto reduce = [&](Extent extent) {
      return extent.isConstant() ? Extent(llvm::mod(int64_t(extent), width))
                                 : extent;
    };
    Index offset = reduce(bytes.getConstant());
    for (auto [term, factor] : bytes.getTerms())
      offset = offset + Index(term) * reduce(factor);
    std::tuple test(Value(view.getSource()), width, offset);
    if (llvm::is_contained(tested, test))
      return;
    tested.push_back(test);
    // Shared memory starts aligned.
    Value address =
        createOrFold<arith::IndexCastOp>(getI64Type(), evaluate(offset));
    if (!view.getSource().getDefiningOp<SharedOp>())
      address = createOrFold<arith::AddIOp>(
          LLVM::PtrToIntOp::create(*this, getI64Type(), get(view.getSource())),
          address);
    excess = createOrFold<arith::OrIOp>(
        both(address, constant(getI64Type(), width - 1)), excess);
  };
  for (CopyOp copy : op.getMainBlock().getOps<CopyOp>())
    if (copy.getWide())
      addTest(copy.getView(), copy.getLocal().getWidth(),
              copy.getLocal().getPhase());
  for (ViewOp view : op.getMainBlock().getOps<ViewOp>())
    if (view.getAligned())
      addTest(view, forsydeGpu.vectorBytes, /*phase=*/0);
  if (ShapeAttr pitches = op.getPitchesAttr())
    for (Extent pitch : pitches.getValue())
      excess = createOrFold<arith::OrIOp>(
          castIndex(getI64Type(), rem(constant(pitch), forsydeGpu.vectorBytes)),
          excess);
  return equal(excess, zero);
}

/// Moves the `bytes` that start `at` bytes into a wide copy's first vector, in
/// one access to the view. If the local is accessed in words, LLVM makes each a
/// register of its own.
void ThreadBuilder::moveVector(CopyOp op, int64_t at, int64_t bytes) {
  RefType type = op.getSource().getType();
  bool isWritten = op.getTarget() == op.getView();
  Value global = advance(get(op.getView()), at - op.getLocal().getPhase());
  Value local = advance(get(op.getLocal()), at - op.getLocal().getPhase());
  int64_t wordBytes =
      std::min(bytes, std::clamp<int64_t>(type.getAlignment(), 4, 8));
  Type word = getIntegerType(8 * wordBytes);
  auto vectorType = VectorType::get(bytes / wordBytes, word);
  if (bytes == wordBytes || !splitVectors) {
    Type whole = bytes == wordBytes ? word : vectorType;
    if (isWritten)
      return store(load(whole, local, bytes), global, bytes);
    return store(load(whole, global, bytes), local, bytes);
  }

  Value vector = isWritten ? LLVM::PoisonOp::create(*this, vectorType)
                           : load(vectorType, global, bytes);
  for (int64_t i = 0; i < vectorType.getNumElements(); ++i) {
    Value slot = advance(local, i * wordBytes);
    Value index = constant(getI32Type(), i);
    if (isWritten)
      vector = LLVM::InsertElementOp::create(
          *this, vector, load(word, slot, wordBytes), index);
    else
      store(LLVM::ExtractElementOp::create(*this, vector, index), slot,
            wordBytes);
  }
  if (isWritten)
    store(vector, global, bytes);
}

/// Segments lie far apart, so a warp's vectors would each fill half a sector,
/// which costs the cache more than a whole one. Instead two threads exchange
/// vectors, and together store first a sector of one and then one of the other.
///
///     even: a b    stores a, then c
///     odd:  c d    stores b, then d
void ThreadBuilder::storeInPairs(CopyOp op) {
  Type i32 = getI32Type();
  auto exchange = [&](Value word) {
    return LLVM::CallIntrinsicOp::create(
               *this, i32, getStringAttr("llvm.nvvm.shfl.sync.bfly.i32"),
               ValueRange{pairs->threads, word, constant(i32, 1),
                          constant(i32, forsydeGpu.warpSize - 1)})
        .getResult(0);
  };
  int64_t width = forsydeGpu.vectorBytes;
  Value isOdd = equal(rem(thread, 2), constant(1));
  int64_t tickBytes =
      getOffset(op.getView()).getFactor(op->getBlock()->getArgument(0)) *
      getElementBytes(op.getSource().getType().getElementType());
  Value own = get(op.getView()), local = get(op.getLocal());
  Value apart = mul(stretch.length, tickBytes);
  Value targets[] = {
      advance(own, select(isOdd, sub(constant(width), apart), constant(0)), 1),
      advance(own, select(isOdd, constant(width), apart), 1)};
  auto type = VectorType::get(width / 4, i32);
  for (int64_t at = 0; at < op.getSource().getType().getBytes();
       at += 2 * width) {
    Value poison = LLVM::PoisonOp::create(*this, type);
    Value vectors[] = {poison, poison};
    for (int64_t i = 0; i < type.getNumElements(); ++i) {
      Value low = load(i32, advance(local, at + (4 * i)), 4);
      Value high = load(i32, advance(local, at + width + (4 * i)), 4);
      Value other = exchange(select(isOdd, low, high));
      Value words[] = {select(isOdd, other, low), select(isOdd, high, other)};
      for (auto [vector, word] : llvm::zip_equal(vectors, words))
        vector = LLVM::InsertElementOp::create(*this, vector, word,
                                               constant(i32, i));
    }
    for (auto [vector, target] : llvm::zip_equal(vectors, targets))
      store(vector, advance(target, at), width);
  }
}

void ThreadBuilder::emitWideCopy(CopyOp op) {
  int64_t width = op.getLocal().getWidth(), begin = op.getLocal().getPhase();
  int64_t end = begin + op.getSource().getType().getBytes();
  if (op.getSource() == op.getView()) {
    // A load takes in the bytes beside its span, up to a power of two.
    for (int64_t vector = 0; vector < end; vector += width) {
      int64_t needed = std::min(vector + width, end) - std::max(vector, begin);
      auto bytes = static_cast<int64_t>(llvm::PowerOf2Ceil(needed));
      moveVector(op, vector < begin ? width - bytes : vector, bytes);
    }
    return;
  }

  // Calls `move` for the aligned parts of a range, each as wide as can be.
  auto split = [](int64_t at, int64_t last, int64_t widest, auto move) {
    while (at < last) {
      auto bytes = static_cast<int64_t>(
          llvm::MinAlign(at | widest, llvm::bit_floor<uint64_t>(last - at)));
      move(at, bytes);
      at += bytes;
    }
  };
  auto storeRange = [&](int64_t from, int64_t to) {
    split(from, to, width,
          [&](int64_t at, int64_t bytes) { moveVector(op, at, bytes); });
  };
  if (pairs && begin == 0 && width == forsydeGpu.vectorBytes &&
      end % forsydeGpu.sectorBytes == 0)
    return emitIf(
        pairs->isPaired, [&] { storeInPairs(op); },
        [&] { storeRange(begin, end); });
  if (begin == 0 || !neighbours)
    return storeRange(begin, end);

  // Partial stores would multiply the traffic to the cache. So each thread
  // hands its last bytes to the next, which stores them with its own first
  // ones.
  Value memory = advance(get(op.getLocal()), -begin);
  int64_t last = end - begin;
  Type i32 = getI32Type();
  split(0, begin, 4, [&](int64_t at, int64_t bytes) {
    Type type = getIntegerType(8 * bytes);
    Value part = load(type, advance(memory, last + at), bytes);
    if (type != i32)
      part = arith::ExtUIOp::create(*this, i32, part);
    part = LLVM::CallIntrinsicOp::create(
               *this, i32, getStringAttr("llvm.nvvm.shfl.sync.up.i32"),
               ValueRange{neighbours->threads, part, constant(i32, 1),
                          constant(i32, 0)})
               .getResult(0);
    if (type != i32)
      part = arith::TruncIOp::create(*this, type, part);
    store(part, advance(memory, at), bytes);
  });
  emitIf(
      neighbours->hasPrevious, [&] { storeRange(0, width); },
      [&] { storeRange(begin, width); });
  storeRange(width, last);
  emitIf(equal(neighbours->hasNext, constant(getI1Type(), 0)),
         [&] { storeRange(last, end); });
}

/// Each is a variable of its own, so that LLVM knows that they do not overlap.
Value ThreadBuilder::allocateShared(RefType type) {
  auto function = cast<gpu::GPUFuncOp>(entry.getParentOp());
  OpBuilder top(function);
  auto global = LLVM::GlobalOp::create(
      top, getLoc(), LLVM::LLVMArrayType::get(getI8Type(), type.getBytes()),
      /*isConstant=*/false, LLVM::Linkage::Internal,
      ("_" + function.getName() + "_tile" + Twine(++numShared)).str(),
      Attribute(), std::max(forsydeGpu.vectorBytes, type.getAlignment()),
      kSharedAddressSpace);
  return LLVM::AddrSpaceCastOp::create(
      *this, getType<LLVM::LLVMPointerType>(),
      LLVM::AddressOfOp::create(*this, global));
}
