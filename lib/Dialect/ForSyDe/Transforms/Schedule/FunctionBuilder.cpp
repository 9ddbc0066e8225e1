//===- FunctionBuilder.cpp - The looped schedule of a cycle ---------------===//

#include "Cluster.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::schedule;

namespace {
class FunctionBuilder : ImplicitLocOpBuilder {
public:
  FunctionBuilder(const Cluster &cluster, LLVM::LLVMFuncOp function)
      : ImplicitLocOpBuilder(function.getLoc(), function.getContext()),
        cluster(cluster), body(*function.addEntryBlock(*this)) {
    setInsertionPointToStart(&body);
  }
  void build();

private:
  Value getNumber(int64_t number) {
    return arith::ConstantIntOp::create(*this, number, 64);
  }
  /// `counter * factor + offset`, where a null counter is 0.
  Value scale(Value counter, int64_t factor, int64_t offset = 0);
  Value advance(Value pointer, Value bytes) {
    return LLVM::GEPOp::create(*this, pointer.getType(), getI8Type(), pointer,
                               bytes, LLVM::GEPNoWrapFlags::inbounds);
  }
  Value allocate(SignalType type, int64_t count = 1);
  void copy(Value source, Value target, int64_t bytes);
  /// The token `firing * rate + offset` of a signal's buffer.
  Value locate(Value signal, Value firing, int64_t rate, int64_t offset);
  int64_t getBytes(Value signal) const {
    return cluster.getPiece(signal).getTokenBytes();
  }
  const Buffer &getBuffer(Value signal) const {
    return cluster.buffers.find(signal)->second;
  }
  void forRange(Value begin, Value end, function_ref<void(Value)> build);
  void repeat(int64_t count, function_ref<void(Value)> build);

  Value locateInput(OpOperand &use, Value firing);
  void callRegion(Block &region, ValueRange inputs, ValueRange outputs);
  void fire(Operation *member, Value firing);
  void buildSinglePass();
  void buildTurns();
  void buildLap(ValueRange outputs);

  const Cluster &cluster;
  Block &body;
  DenseMap<Value, Value> memory;
  /// The present one. Firings count from its start.
  Value lap;
};
} // namespace

Value FunctionBuilder::scale(Value counter, int64_t factor, int64_t offset) {
  if (!counter)
    return getNumber(offset);
  Value product = createOrFold<arith::MulIOp>(counter, getNumber(factor));
  return createOrFold<arith::AddIOp>(product, getNumber(offset));
}

Value FunctionBuilder::allocate(SignalType type, int64_t count) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(&body);
  // LLVM takes an array apart, but not an allocation of several elements.
  Type array =
      LLVM::LLVMArrayType::get(getI8Type(), count * type.getTokenBytes());
  return LLVM::AllocaOp::create(
      *this, getType<LLVM::LLVMPointerType>(), array,
      LLVM::ConstantOp::create(*this, getI64Type(), 1),
      getElementAlignment(type.getElementType()));
}

void FunctionBuilder::copy(Value source, Value target, int64_t bytes) {
  if (bytes != 0 && source != target)
    LLVM::MemcpyOp::create(*this, target, source, getNumber(bytes),
                           /*isVolatile=*/false);
}

Value FunctionBuilder::locate(Value signal, Value firing, int64_t rate,
                              int64_t offset) {
  int64_t bytes = getBytes(signal);
  return advance(memory.at(signal),
                 scale(firing, rate * bytes, offset * bytes));
}

void FunctionBuilder::forRange(Value begin, Value end,
                               function_ref<void(Value)> build) {
  auto loop = scf::ForOp::create(*this, begin, end, getNumber(1));
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  build(loop.getInductionVar());
}

void FunctionBuilder::repeat(int64_t count, function_ref<void(Value)> build) {
  Value zero = getNumber(0);
  if (count == 1)
    build(zero);
  else
    forRange(zero, getNumber(count), build);
}

Value FunctionBuilder::locateInput(OpOperand &use, Value firing) {
  Operation *member = use.getOwner();
  for (auto [input, argument] : llvm::zip(cluster.inputs, body.getArguments()))
    if (input.use == &use) {
      Value before = scale(lap, getFirings(member) / cluster.laps);
      return advance(
          argument,
          scale(createOrFold<arith::AddIOp>(firing, before),
                input.step * getElementBytes(input.type.getElementType())));
    }

  // What the firing sees ends with the last token that it takes.
  int64_t taken = getConsumed(member, use.getOperandNumber()), seen = 1;
  if (member->getNumRegions() != 0 && getSize(use.get()) != 0)
    seen =
        getSignalOfToken(
            member->getRegion(0).getArgument(use.getOperandNumber()).getType())
            .getTokenBytes() /
        getBytes(use.get());
  return locate(use.get(), firing, taken,
                getBuffer(use.get()).history + taken - seen);
}

void FunctionBuilder::callRegion(Block &region, ValueRange inputs,
                                 ValueRange outputs) {
  DenseMap<Value, Value> pointers;
  OperandRange yielded = region.getTerminator()->getOperands();
  for (auto [token, pointer] : llvm::zip_equal(region.getArguments(), inputs))
    pointers[token] = pointer;
  for (auto [token, pointer] : llvm::zip_equal(yielded, outputs))
    pointers.try_emplace(token, pointer);
  for (auto call : region.getOps<CallOp>()) {
    SmallVector<Value> arguments;
    SmallVector<Type> elements;
    for (Value token :
         llvm::concat<Value>(call.getOperands(), call.getResults())) {
      SignalType type = getSignalOfToken(token.getType());
      Value &pointer = pointers[token];
      pointer = pointer ? pointer : allocate(type);
      arguments.push_back(pointer);
      elements.push_back(type.getElementType());
    }
    ArrayRef<Type> all = elements;
    LLVM::CallOp::create(*this, call.getLoc(), TypeRange(),
                         call.getCalleeAttr(), arguments)
        ->setAttr(ForSyDeDialect::kTokensAttrName,
                  TypeAttr::get(
                      getFunctionType(all.take_front(call.getNumOperands()),
                                      all.drop_front(call.getNumOperands()))));
  }
  for (auto [token, pointer] : llvm::zip_equal(yielded, outputs))
    copy(pointers[token], pointer,
         getSignalOfToken(token.getType()).getTokenBytes());
}

void FunctionBuilder::fire(Operation *member, Value firing) {
  SmallVector<Value> inputs, outputs;
  for (OpOperand &use : member->getOpOperands())
    inputs.push_back(locateInput(use, firing));
  for (auto [index, signal] : llvm::enumerate(member->getResults()))
    outputs.push_back(locate(signal, firing, getProduced(member, index),
                             getBuffer(signal).getState()));
  if (member->getNumRegions() != 0) {
    callRegion(member->getRegion(0).front(), inputs, outputs);
  } else {
    bool zips = isa<ZipOp>(member);
    ValueRange parts = member->getResults();
    int64_t offset = 0;
    for (auto [part, pointer] : llvm::zip_equal(
             zips ? member->getOperands() : parts, zips ? inputs : outputs)) {
      Value place = advance(zips ? outputs[0] : inputs[0], getNumber(offset));
      copy(zips ? pointer : place, zips ? place : pointer, getBytes(part));
      offset += getBytes(part);
    }
  }

  // The delays get their tokens at once, behind their initial ones.
  for (const auto &[signal, buffer] : cluster.buffers)
    if (signal != buffer.root && buffer.root.getDefiningOp() == member) {
      size_t index = cast<OpResult>(buffer.root).getResultNumber();
      int64_t rate = getProduced(member, index);
      copy(outputs[index], locate(signal, firing, rate, buffer.getState()),
           rate * getBytes(signal));
    }
}

void FunctionBuilder::buildSinglePass() {
  repeat(cluster.periods / cluster.laps, [&](Value period) {
    for (Operation *member : cluster.members) {
      int64_t turns = getFirings(member) / cluster.periods;
      repeat(turns, [&](Value turn) {
        fire(member, createOrFold<arith::AddIOp>(scale(period, turns), turn));
      });
    }
  });
}

/// Where members must take turns within a period of the cluster, a table of the
/// turns could be as long as the rates are large. So token counts decide.
void FunctionBuilder::buildTurns() {
  ArrayRef<Operation *> members = cluster.members;
  SmallVector<Value> fired(members.size(), getNumber(0));
  auto goesOn = [&](OpBuilder &inside, Location, ValueRange counts) {
    InsertionGuard guard(*this);
    setInsertionPointToEnd(inside.getBlock());
    Value sum = getNumber(0);
    int64_t total = 0;
    for (auto [member, count] : llvm::zip_equal(members, counts)) {
      sum = createOrFold<arith::AddIOp>(sum, count);
      total += getFirings(member);
    }
    scf::ConditionOp::create(*this,
                             arith::CmpIOp::create(*this,
                                                   arith::CmpIPredicate::slt,
                                                   sum, getNumber(total)),
                             counts);
  };
  auto takeTurns = [&](OpBuilder &inside, Location, ValueRange before) {
    InsertionGuard guard(*this);
    setInsertionPointToEnd(inside.getBlock());
    SmallVector<Value> counts(before);
    for (auto [member, count] : llvm::zip_equal(members, counts)) {
      Value end = getNumber(getFirings(member));
      for (auto [index, input] : llvm::enumerate(member->getOperands())) {
        if (!cluster.buffers.contains(input))
          continue;
        auto root = cast<OpResult>(getBuffer(input).root);
        Value tokens = scale(
            counts[llvm::find(members, root.getOwner()) - members.begin()],
            getProduced(root.getOwner(), root.getResultNumber()),
            getBuffer(input).initial);
        end = arith::MinSIOp::create(
            *this, end,
            createOrFold<arith::DivUIOp>(
                tokens, getNumber(getConsumed(member, index))));
      }
      forRange(std::exchange(count, end), end,
               [&, member = member](Value firing) { fire(member, firing); });
    }
    scf::YieldOp::create(*this, counts);
  };
  scf::WhileOp::create(*this, ValueRange(fired).getTypes(), fired, goesOn,
                       takeTurns);
}

void FunctionBuilder::buildLap(ValueRange outputs) {
  if (cluster.isSinglePass)
    buildSinglePass();
  else
    buildTurns();
  for (auto [signal, output] : llvm::zip_equal(cluster.outputs, outputs)) {
    int64_t bytes = cluster.getLapTokens(signal) * getBytes(signal);
    copy(locate(signal, {}, 0, getBuffer(signal).history),
         advance(output, scale(lap, bytes)), bytes);
  }
  if (cluster.laps == 1)
    return;
  // The state moves to the front in parts that do not overlap their places.
  for (Value signal : cluster.states) {
    int64_t state = getBuffer(signal).getState();
    int64_t tokens = cluster.getLapTokens(signal);
    for (int64_t first = 0; first < state; first += tokens)
      copy(locate(signal, {}, 0, first + tokens), locate(signal, {}, 0, first),
           std::min(tokens, state - first) * getBytes(signal));
  }
}

void FunctionBuilder::build() {
  for (const auto &[signal, buffer] : cluster.buffers)
    memory[signal] = allocate(cluster.getPiece(signal),
                              buffer.getState() + cluster.getLapTokens(signal));
  ValueRange results = body.getArguments().drop_front(cluster.inputs.size() +
                                                      cluster.states.size());
  for (auto [signal, state] :
       llvm::zip(cluster.states,
                 body.getArguments().drop_front(cluster.inputs.size())))
    copy(state, memory[signal],
         getBuffer(signal).getState() * getBytes(signal));
  repeat(cluster.laps, [&](Value number) {
    lap = number;
    buildLap(results.take_front(cluster.outputs.size()));
  });
  for (auto [signal, next] : llvm::zip_equal(
           cluster.states, results.take_back(cluster.states.size())))
    copy(locate(signal, {}, 0, cluster.laps == 1 ? getTokens(signal) : 0), next,
         getBuffer(signal).getState() * getBytes(signal));
  LLVM::ReturnOp::create(*this, ValueRange());
}

Operation *schedule::buildFunction(const Cluster &cluster, StringRef name,
                                   Location loc, SymbolTable &symbols) {
  OpBuilder b(loc.getContext());
  std::string symbol = "period_of_" + name.str();
  std::replace_if(symbol.begin(), symbol.end(), std::not_fn(llvm::isAlnum),
                  '_');
  SmallVector<Type> pointers(cluster.inputs.size() + cluster.outputs.size() +
                                 (2 * cluster.states.size()),
                             b.getType<LLVM::LLVMPointerType>());
  auto function = LLVM::LLVMFuncOp::create(
      b, loc, symbol,
      LLVM::LLVMFunctionType::get(b.getType<LLVM::LLVMVoidType>(), pointers),
      LLVM::Linkage::Internal);
  function.setPrivate();
  for (unsigned index = 0; index != pointers.size(); ++index)
    function.setArgAttr(index, LLVM::LLVMDialect::getNoAliasAttrName(),
                        b.getUnitAttr());
  FunctionBuilder(cluster, function).build();
  symbols.insert(function, symbols.getOp()->getRegion(0).front().begin());
  return function;
}
