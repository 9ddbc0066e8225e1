//===- PlanToCPU.cpp - Kernels to loops -----------------------------------===//

#include "Constants.h"
#include "KernelBuilder.h"
#include "Lines.h"
#include "forsyde/Conversion/PlanToKernels/Passes.h"
#include "forsyde/Dialect/Plan/IR/Locals.h"
#include "forsyde/Dialect/Plan/IR/LoopHints.h"
#include "forsyde/Dialect/Plan/Transforms/Footprint.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace forsyde {
#define GEN_PASS_DEF_CONVERTPLANTOCPU
#include "forsyde/Conversion/PlanToKernels/Passes.h.inc"
} // namespace forsyde

using namespace mlir;
using namespace forsyde;
using namespace forsyde::plan;

/// Shorter rows are not worth a loop of their own.
constexpr int64_t kMinRowLength = 16;
/// The lanes that go through the ticks together: enough to stream from memory,
/// and few enough for their state to stay in the cache.
constexpr int64_t kTileLanes = 1024;
/// The ticks that a lane takes at once, with its state and its parameters in
/// registers. More would crowd the cache's sets when tokens are a power of two.
constexpr int64_t kTicksAtOnce = 4;
/// Beside a costlier item, fetching those does not matter.
constexpr uint64_t kMaxCostOfTicksAtOnce = 128;
/// The largest carry of a single lane that may live in registers.
constexpr int64_t kMaxPrivateCarryBytes = 256;
/// Beyond this, the caller provides the memory of a kernel's tokens.
constexpr int64_t kMaxStackBytes = 32768;
/// The share of the items that may as well run one by one.
constexpr double kRareShare = 1.0 / 64;
constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kIndexBytes = 8;
/// The items whose records are fetched ahead together: whole vectors of them.
constexpr int64_t kPrefetchStretch = 32;
/// The processor finds its own way through a longer record.
constexpr int64_t kMaxRecordBytes = 512;
/// An item with more bytes than this to an operation skips most of them.
constexpr int64_t kMaxBytesPerOperation = 8;

/// The inputs of which an item reads whole cache lines. Items that run side
/// by side touch those in an order that the processor cannot foresee.
static SmallVector<Footprint> findRecords(KernelOp kernel) {
  if (kernel.getSchedule() != Schedule::Parallel || kernel.getTeam() > 1)
    return {};
  return llvm::filter_to_vector(
      getFootprints(kernel), [&](const Footprint &footprint) {
        int64_t bytes = footprint.piece.getBytes();
        bool isReadWhole =
            int64_t(kernel.getCost()) >= bytes / kMaxBytesPerOperation;
        return !footprint.isWritten &&
               llvm::is_contained(footprint.shifts, 0) && isReadWhole &&
               bytes >= kCacheLineBytes && bytes <= kMaxRecordBytes;
      });
}

namespace {
/// Arranges a kernel's items in loops for one thread.
class LoopBuilder : public KernelBuilder {
public:
  LoopBuilder(KernelOp kernel, Block &entry, bool prefetch)
      : KernelBuilder(kernel, entry, kMinRowLength), lines(kernel) {
    if (prefetch)
      records = findRecords(kernel);
  }

  /// Returns the allocations that do not fit the stack.
  SmallVector<LLVM::AllocaOp> build();

private:
  /// A line's memory, the index of its first piece, and that after its last.
  struct LineState {
    Value memory, base, filled;
  };

  void emitItems(Value begin, Value end, function_ref<void(Value)> body,
                 bool isRare = false);
  bool areEdgesRare();
  void emitWithLines(Block &block, const Item &item);
  void beginLines();
  void fillLine(Line &line, const LineState &state, Value first, Value last);
  void prefetchRecords(Value first, Value last);
  void emitRange(Value begin, Value end);
  bool takesTicksAtOnce();
  void emitTicks(Value first, Value last);
  void emitTiles(int64_t tileLanes);
  Value allocate(int64_t bytes, int64_t alignment) override;
  Value loadIndex(Value variable) {
    return castIndex(getIndexType(), load(getI64Type(), variable, kIndexBytes));
  }
  void storeIndex(Value index, Value variable) {
    store(castIndex(getI64Type(), index), variable, kIndexBytes);
  }

  Lines lines;
  SmallVector<Footprint> records;
  SmallVector<LineState> lineStates;
  /// The present values of the lines' `base`.
  SmallVector<Value> lineBases;
  int64_t stackBytes = 0;
  SmallVector<LLVM::AllocaOp> oversized;
};
} // namespace

/// Marks the loop if its items may run side by side. No access joins the group:
/// items share their local memory, which a vectoriser has to multiply.
void LoopBuilder::emitItems(Value begin, Value end,
                            function_ref<void(Value)> body, bool isRare) {
  emitFor(begin, end, 1, body);
  // A tile's own loops are the ones to vectorise, and it may wait for others.
  if (kernel.getSchedule() == Schedule::Serial || kernel.getTeam() > 1 ||
      (kernel.getSchedule() == Schedule::Lanes && numLanes == 1))
    return;
  setLoopHints(&*std::prev(getInsertionPoint()), isRare,
               LLVM::AccessGroupAttr::get(context));
}

/// Whether the interior holds nearly all items, however few ticks a call has.
bool LoopBuilder::areEdgesRare() {
  if (kernel.getInterior().empty())
    return false;
  ArrayRef<int64_t> before = kernel.getBeforeAttr();
  ArrayRef<int64_t> after = kernel.getAfterAttr();
  double share = before[0] + after[0];
  for (auto [axis, size] : llvm::enumerate(kernel.getShape()))
    share += double(before[axis + 1] + after[axis + 1]) / double(size);
  return share <= kRareShare;
}

void LoopBuilder::emitWithLines(Block &block, const Item &item) {
  emitItem(block, item, [&](unsigned argument, int64_t shift) -> Value {
    std::optional<size_t> line = lines.find(argument);
    if (!line)
      return {};
    return advance(lineStates[*line].memory,
                   add(sub(item.index, lineBases[*line]), shift),
                   lines.all()[*line].piece.getBytes());
  });
}

void LoopBuilder::beginLines() {
  for (Line &line : lines.all()) {
    LineState &state = lineStates.emplace_back();
    state.memory = KernelBuilder::allocate(
        line.getCapacity() * line.piece.getBytes(),
        std::max(kCacheLineBytes, line.piece.getAlignment()));
    // An empty line that lies too far back for any item.
    for (Value *variable : {&state.base, &state.filled}) {
      *variable = allocate(kIndexBytes, kIndexBytes);
      storeIndex(constant(line.firstShift - line.getCapacity()), *variable);
    }
  }
}

/// Makes the line hold all that the items from `first` to `last` read.
void LoopBuilder::fillLine(Line &line, const LineState &state, Value first,
                           Value last) {
  int64_t bytes = line.piece.getBytes();
  Value begin = add(first, line.firstShift);
  Value end = add(last, line.firstShift + line.span);
  Value filled = loadIndex(state.filled);
  Value base = loadIndex(state.base);
  emitIf(less(constant(line.getCapacity()), sub(end, base)), [&] {
    Value kept = min(begin, filled);
    LLVM::MemcpyOp::create(
        *this, state.memory, advance(state.memory, sub(kept, base), bytes),
        castIndex(getI64Type(), mul(sub(filled, kept), bytes)),
        /*isVolatile=*/false);
    storeIndex(begin, state.base);
  });
  storeIndex(end, state.filled);
  lineBases.push_back(loadIndex(state.base));
  emitItems(add(max(begin, filled), -line.firstShift), add(last, line.span),
            [&](Value index) { emitWithLines(line.fill, {index, {}, {}}); });
}

void LoopBuilder::prefetchRecords(Value first, Value last) {
  constexpr unsigned kRead = 0, kSecondLevel = 2, kData = 1;
  for (const Footprint &record : records) {
    int64_t bytes = record.piece.getBytes();
    emitFor(mul(first, bytes), mul(last, bytes), kCacheLineBytes,
            [&](Value offset) {
              LLVM::Prefetch::create(
                  *this, advance(getBuffer(record.argument), offset, 1), kRead,
                  kSecondLevel, kData);
            });
  }
}

/// Runs the items from `begin` to `end` in order, with a loop for each stretch
/// of a row that one region serves.
void LoopBuilder::emitRange(Value begin, Value end) {
  emitWhile(begin, end, [&](Value first) {
    Row row = getRow(first);
    Value isMain =
        both(both(atMost(row.mainBegin, first), less(first, row.mainEnd)),
             row.hasMain);
    Value last = min(row.end, end);
    if (!kernel.getInterior().empty()) {
      Value edgeEnd = select(less(first, row.mainBegin), row.mainBegin, last);
      last = min(last, select(isMain, row.mainEnd, edgeEnd));
    }
    if (!lineStates.empty())
      last = min(last, add(first, kLineStretch));
    if (!records.empty()) {
      last = min(last, add(first, kPrefetchStretch));
      prefetchRecords(last, min(end, add(last, kPrefetchStretch)));
    }
    selectBlock(isMain, [&](Block &block) {
      bool isInterior = block.getParent() == &kernel.getInterior();
      if (isInterior)
        for (auto [line, state] : llvm::zip_equal(lines.all(), lineStates))
          fillLine(line, state, first, last);
      emitItems(
          first, last,
          [&](Value index) { emitWithLines(block, getItem(row, index)); },
          !isInterior && areEdgesRare());
    });
    return last;
  });
}

/// Whether lanes are cheap and all alike, needing neither rows nor edges.
bool LoopBuilder::takesTicksAtOnce() {
  auto hasEdgesInTicksOnly = [](ArrayRef<int64_t> margins) {
    return llvm::all_of(margins.drop_front(),
                        [](int64_t margin) { return margin == 0; });
  };
  Value lane = getMainBlock(kernel).getArgument(KernelOp::Lane);
  return kernel.getSchedule() == Schedule::Lanes &&
         kernel.getCost() <= kMaxCostOfTicksAtOnce &&
         llvm::none_of(lane.getUsers(),
                       llvm::IsaPred<arith::DivUIOp, arith::RemUIOp>) &&
         (kernel.getInterior().empty() ||
          (hasEdgesInTicksOnly(kernel.getBeforeAttr()) &&
           hasEdgesInTicksOnly(kernel.getAfterAttr())));
}

/// Takes the lanes from `first` to `last` through all the ticks.
void LoopBuilder::emitTicks(Value first, Value last) {
  auto emitTick = [&](Value tick) {
    emitRange(getItem(tick, first).index, getItem(tick, last).index);
  };
  if (!takesTicksAtOnce())
    return emitFor(tickBegin, tickEnd, 1, emitTick);
  emitWhile(tickBegin, tickEnd, [&](Value tick) {
    Value lastTick = add(tick, kTicksAtOnce - 1);
    Value areAlike =
        both(less(lastTick, tickEnd), both(isMain(getItem(tick, first)),
                                           isMain(getItem(lastTick, first))));
    auto emitLane = [&](Value lane) {
      emitFor(constant(0), constant(kTicksAtOnce), 1, [&](Value step) {
        emitItem(getMainBlock(kernel), getItem(add(tick, step), lane));
      });
    };
    emitIf(
        areAlike, [&] { emitItems(first, last, emitLane); },
        [&] { emitTick(tick); });
    return add(select(areAlike, lastTick, tick), 1);
  });
}

void LoopBuilder::emitTiles(int64_t tileLanes) {
  emitFor(laneBegin, laneEnd, tileLanes, [&](Value first) {
    Value last = min(add(first, tileLanes), laneEnd);
    emitFor(first, last, 1,
            [&](Value lane) { beginCarries(lane, /*maxPrivateBytes=*/0); });
    emitTicks(first, last);
  });
}

Value LoopBuilder::allocate(int64_t bytes, int64_t alignment) {
  // Scalars end up in registers, however many there are.
  constexpr int64_t kMaxScalarBytes = 16;
  Value memory = KernelBuilder::allocate(bytes, alignment);
  if (bytes <= kMaxScalarBytes)
    return memory;
  if (stackBytes + bytes <= kMaxStackBytes)
    stackBytes += bytes;
  else
    oversized.push_back(memory.getDefiningOp<LLVM::AllocaOp>());
  return memory;
}

SmallVector<LLVM::AllocaOp> LoopBuilder::build() {
  if (kernel.getSchedule() == Schedule::Parallel) {
    beginLines();
    emitRange(getItem(tickBegin, laneBegin).index,
              getItem(add(tickEnd, -1), laneEnd).index);
  } else if (numLanes == 1) {
    beginCarries(constant(0), kMaxPrivateCarryBytes);
    emitRange(tickBegin, tickEnd);
    endCarries(constant(0));
  } else {
    emitTiles(kernel.getSchedule() == Schedule::Lanes ? kTileLanes : numLanes);
  }
  LLVM::ReturnOp::create(*this, ValueRange());
  return oversized;
}

/// Turns an allocation into an argument that comes before the range.
static void makeArgument(LLVM::LLVMFuncOp loops, LLVM::AllocaOp local) {
  Builder b(local);
  auto getAttr = [&](StringRef name, uint64_t value) {
    return b.getNamedAttr(name,
                          b.getI64IntegerAttr(static_cast<int64_t>(value)));
  };
  auto array = cast<LLVM::LLVMArrayType>(local.getElemType());
  DictionaryAttr attrs = b.getDictionaryAttr(
      {b.getNamedAttr(LLVM::LLVMDialect::getNoAliasAttrName(), b.getUnitAttr()),
       getAttr(LLVM::LLVMDialect::getAlignAttrName(),
               local.getAlignment().value_or(1)),
       getAttr(LLVM::LLVMDialect::getDereferenceableAttrName(),
               array.getNumElements())});
  unsigned position = loops.getNumArguments() - kNumRangeArguments;
  local.replaceAllUsesWith(
      loops.front().insertArgument(position, local.getType(), local.getLoc()));
  SmallVector<Attribute> all(loops.getArgAttrsAttr().getValue());
  all.insert(all.begin() + position, attrs);
  loops.setArgAttrsAttr(b.getArrayAttr(all));
  loops.setFunctionType(LLVM::LLVMFunctionType::get(
      loops.getFunctionType().getReturnType(),
      llvm::to_vector(loops.front().getArgumentTypes())));
  local.erase();
}

/// Cuts the locals of `loops` out of `memory`, which may have any alignment.
/// Returns the bytes that it needs.
static int64_t placeLocals(ImplicitLocOpBuilder &b, LLVM::LLVMFuncOp loops,
                           Value memory, SmallVectorImpl<Value> &arguments) {
  int64_t bytes = 0;
  for (unsigned i = arguments.size();
       i + kNumRangeArguments < loops.getNumArguments(); ++i) {
    auto getNumber = [&](StringRef name) {
      return loops.getArgAttrOfType<IntegerAttr>(i, name).getInt();
    };
    auto constant = [&](int64_t value) -> Value {
      return LLVM::ConstantOp::create(b, b.getI64Type(), value);
    };
    int64_t alignment = getNumber(LLVM::LLVMDialect::getAlignAttrName());
    auto advance = [&](Value pointer, Value offset) -> Value {
      return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer,
                                 ValueRange(offset));
    };
    Value start = advance(memory, constant(bytes));
    Value address = LLVM::PtrToIntOp::create(b, b.getI64Type(), start);
    Value gap = LLVM::SubOp::create(b, constant(0), address);
    arguments.push_back(
        advance(start, LLVM::AndOp::create(b, gap, constant(alignment - 1))));
    bytes += alignment - 1 +
             getNumber(LLVM::LLVMDialect::getDereferenceableAttrName());
  }
  return bytes;
}

/// Defines the function that the runtime calls, which unpacks the array of
/// buffers for `loops`, and the size of its locals.
static void createEntryPoint(ImplicitLocOpBuilder &b, const std::string &name,
                             LLVM::LLVMFuncOp loops, int32_t numBuffers) {
  auto pointer = b.getType<LLVM::LLVMPointerType>();
  SmallVector<Type> types{pointer};
  types.append(kNumRangeArguments, b.getI64Type());
  auto function = LLVM::LLVMFuncOp::create(
      b, name,
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), types));
  function.setVisibility_(LLVM::Visibility::Hidden);

  Block *entry = function.addEntryBlock(b);
  b.setInsertionPointToStart(entry);
  auto getSlot = [&](int32_t index) -> Value {
    Value slot = LLVM::GEPOp::create(b, pointer, pointer, entry->getArgument(0),
                                     ArrayRef<LLVM::GEPArg>(index));
    return LLVM::LoadOp::create(b, pointer, slot);
  };
  SmallVector<Value> arguments =
      llvm::map_to_vector(llvm::seq(numBuffers), getSlot);
  int64_t localBytes =
      arguments.size() + kNumRangeArguments < loops.getNumArguments()
          ? placeLocals(b, loops, getSlot(numBuffers), arguments)
          : 0;
  llvm::append_range(arguments, entry->getArguments().drop_front());
  LLVM::CallOp::create(b, loops, arguments);
  LLVM::ReturnOp::create(b, ValueRange());

  b.setInsertionPointAfter(function);
  LLVM::GlobalOp::create(b, b.getI64Type(), /*isConstant=*/true,
                         LLVM::Linkage::External, getLocalsSymbol(name),
                         b.getI64IntegerAttr(localBytes))
      .setVisibility_(LLVM::Visibility::Hidden);
}

static void convertKernel(KernelOp kernel, StringRef model, bool prefetch) {
  ImplicitLocOpBuilder b(kernel.getLoc(), kernel);
  std::string name = getKernelSymbol(model, kernel.getSymName());
  auto type = LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(),
                                          getKernelArgumentTypes(kernel));
  auto loops = LLVM::LLVMFuncOp::create(b, name + ".loops", type,
                                        LLVM::Linkage::Internal);
  // The verifier searches a function's location once for each call, and the
  // kernel's may list thousands of processes.
  loops->setLoc(kernel->getParentOp()->getLoc());
  // Only arguments can be `noalias`, and inlining would weaken that.
  loops.setArgAttrsAttr(getKernelArgumentAttrs(kernel));
  loops.setNoInline(true);
  loops.setPassthroughAttr(b.getArrayAttr(b.getStrArrayAttr(
      {kNumBuffersAttrName, std::to_string(kernel.getBuffers().size())})));
  for (LLVM::AllocaOp local :
       LoopBuilder(kernel, *loops.addEntryBlock(b), prefetch).build())
    makeArgument(loops, local);
  embedSpecialized(kernel, loops.front());
  createEntryPoint(b, name, loops,
                   static_cast<int32_t>(kernel.getBuffers().size()));
}

namespace {
struct ConvertPlanToCPU
    : forsyde::impl::ConvertPlanToCPUBase<ConvertPlanToCPU> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<ProgramOp> program = getProgram(module);
    if (failed(program))
      return signalPassFailure();
    StringRef model = program->getModel();
    for (auto kernel : module.getOps<KernelOp>())
      convertKernel(kernel, model, prefetch);
    for (Operation &op : llvm::make_early_inc_range(module.getOps()))
      if (isa<KernelOp, BufferOp, ProgramOp>(op))
        op.erase();
  }
};
} // namespace
