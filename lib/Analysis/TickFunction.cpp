//===- TickFunction.cpp - One tick of a feedback, in LLVM IR --------------===//

#include "TickFunction.h"
#include "Simplify.h"
#include "Total.h"
#include "Translate.h"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeOps.h"
#include "forsyde/Dialect/Plan/IR/Stages.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace mlir;
using namespace forsyde;
using namespace forsyde::analysis;

static llvm::CallInst *findCall(llvm::Function &caller,
                                llvm::Function *callee) {
  for (llvm::User *user : callee->users())
    if (auto *call = cast<llvm::CallInst>(user); call->getFunction() == &caller)
      return call;
  return nullptr;
}

void TickFunction::build() {
  llvm::IRBuilder<> b(context);
  SmallVector<llvm::Type *> types;
  for (const Field &field : fields)
    types.push_back(field.type);
  auto declare = [&](const Twine &name) {
    return llvm::Function::Create(
        llvm::FunctionType::get(b.getVoidTy(), types, /*isVarArg=*/false),
        llvm::Function::ExternalLinkage, name, *code);
  };
  end = declare("forsyde.next");
  types.append(inputs.size(), b.getPtrTy());
  function = declare("forsyde.tick");
  b.SetInsertPoint(llvm::BasicBlock::Create(context, "", function));

  // Where a lane's piece of each signal lies, and each token of a map.
  DenseMap<Value, llvm::Value *> pointers;
  auto allocate = [&](Value value, SignalType type) {
    llvm::AllocaInst *memory = b.CreateAlloca(
        llvm::ArrayType::get(b.getInt8Ty(), type.getTokenBytes()));
    memory->setAlignment(
        llvm::Align(getElementAlignment(type.getElementType())));
    pointers[value] = memory;
  };
  auto locate = [&](Value signal, const Field &field) {
    return b.CreateConstGEP1_64(b.getInt8Ty(), pointers.at(signal),
                                field.offset);
  };
  Block &body = *feedback.getBody();
  for (Value state : body.getArguments())
    allocate(state, plan::getTypeOfSize(state, plan::getSize(state) /
                                                   feedback.getLanes()));
  for (auto [field, value] : llvm::zip(fields, function->args()))
    b.CreateAlignedStore(&value, locate(body.getArgument(field.state), field),
                         llvm::Align());
  for (auto map : body.getOps<plan::MapOp>()) {
    for (auto [number, signal] : llvm::enumerate(map.getInputs())) {
      const Input *input =
          llvm::find(inputs, Input{signal, map.getAccess(number), {}});
      llvm::Value *pointer =
          input == inputs.end()
              ? pointers.at(signal)
              : function->getArg(fields.size() + (input - inputs.begin()));
      pointers[map.getRegion().getArgument(number)] = pointer;
    }
    for (auto call : map.getOps<forsyde::CallOp>()) {
      for (Value token : call.getResults())
        allocate(token, getSignalOfToken(token.getType()));
      b.CreateCall(
          code->getFunction(call.getCallee()),
          llvm::map_to_vector(
              llvm::concat<Value>(call.getOperands(), call.getResults()),
              [&](Value token) { return pointers.at(token); }));
    }
    for (auto [signal, token] : llvm::zip_equal(
             map.getResults(), map.getRegion().front().back().getOperands()))
      pointers.insert_or_assign(signal, pointers.lookup(token));
  }
  b.CreateCall(
      end,
      llvm::map_to_vector(fields, [&](const Field &field) -> llvm::Value * {
        return b.CreateAlignedLoad(
            field.type, locate(body.back().getOperand(field.state), field),
            llvm::Align());
      }));
  b.CreateRetVoid();
}

std::unique_ptr<TickFunction> TickFunction::create(plan::FeedbackOp feedback,
                                                   plan::Symbols &symbols) {
  std::unique_ptr<TickFunction> tick(new TickFunction(feedback, symbols));
  Block &body = *feedback.getBody();
  for (BlockArgument state : body.getArguments())
    for (auto [type, offset] :
         getNumbers(getSignalType(state).getElementType(),
                    plan::getSize(state) / feedback.getLanes()))
      tick->fields.push_back(
          {{},
           state.getArgNumber(),
           offset,
           llvm::IntegerType::get(
               tick->context, llvm::alignTo(type.getIntOrFloatBitWidth(), 8)),
           type.isInteger()});
  SetVector<Operation *> callees;
  for (auto map : body.getOps<plan::MapOp>()) {
    for (auto [number, signal] : llvm::enumerate(map.getInputs()))
      if (Input input{signal, map.getAccess(number),
                      map.getRegion().getArgument(number).getType()};
          signal.getParentBlock() != &body &&
          !llvm::is_contained(tick->inputs, input))
        tick->inputs.push_back(input);
    for (auto call : map.getOps<forsyde::CallOp>())
      callees.insert(symbols.lookup(call.getCallee()));
  }
  tick->code = translateCopy(callees.getArrayRef(), symbols, tick->context);
  if (!tick->code)
    return nullptr;
  tick->build();
  simplify(*tick->code);

  llvm::CallInst *next = findCall(*tick->function, tick->end);
  SmallVector<int64_t> bytes(tick->fields.size());
  for (const Input &input : tick->inputs)
    bytes.push_back(getSignalOfToken(input.token).getTokenBytes());
  if (!next || !tick->end->hasOneUse() ||
      !isTotal(*tick->function, bytes, /*ignored=*/next))
    return nullptr;
  for (auto [field, recurrence] :
       llvm::zip_equal(tick->fields, findRecurrences(*next)))
    static_cast<Recurrence &>(field) = recurrence;
  return tick;
}

bool TickFunction::isDriven(const Field &field) const {
  return llvm::any_of(field.arguments.set_bits(), [&](size_t number) {
    return number >= fields.size() &&
           !plan::isInvariant(inputs[number - fields.size()].signal);
  });
}

TickFunction::Slice TickFunction::slice(const Field &field) {
  size_t own = &field - fields.data();
  llvm::ValueToValueMapTy values;
  // Any values will do for the other fields, since the function is total.
  for (auto [number, other] : llvm::enumerate(fields))
    if (number != own)
      values[function->getArg(number)] = llvm::ConstantInt::get(other.type, 0);
  llvm::Function *copy = llvm::CloneFunction(function, values);
  llvm::CallInst *next = findCall(*copy, end);
  for (auto [number, other] : llvm::enumerate(fields))
    if (number != own)
      next->setArgOperand(number, llvm::ConstantInt::get(other.type, 0));
  removeDeadCode(*copy);

  Slice slice;
  SmallVector<llvm::Type *> types = {field.type};
  SmallVector<llvm::Argument *> kept = {copy->getArg(0)};
  for (auto [input, argument] :
       llvm::zip_equal(inputs, llvm::drop_begin(copy->args()))) {
    if (argument.use_empty())
      continue;
    slice.inputs.push_back(input);
    types.push_back(argument.getType());
    kept.push_back(&argument);
  }
  slice.function = llvm::Function::Create(
      llvm::FunctionType::get(field.type, types, /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, "forsyde.slice", *code);
  slice.function->splice(slice.function->end(), copy);
  for (auto [old, argument] : llvm::zip_equal(kept, slice.function->args()))
    old->replaceAllUsesWith(&argument);
  copy->eraseFromParent();
  // Only the return follows the call.
  next->getParent()->getTerminator()->eraseFromParent();
  llvm::IRBuilder<>(next->getParent()).CreateRet(next->getArgOperand(own));
  next->eraseFromParent();
  return slice;
}

llvm::Function *TickFunction::addFunction(const Twine &name, size_t numPointers,
                                          llvm::IRBuilderBase &b) {
  auto *result = llvm::Function::Create(
      llvm::FunctionType::get(
          b.getVoidTy(), SmallVector<llvm::Type *>(numPointers, b.getPtrTy()),
          /*isVarArg=*/false),
      llvm::Function::InternalLinkage, symbols.claim(name), *code);
  added.insert(result->getName());
  b.SetInsertPoint(llvm::BasicBlock::Create(context, "", result));
  b.SetInsertPoint(b.CreateRetVoid());
  return result;
}

LogicalResult TickFunction::import() {
  SmallVector<llvm::CallInst *> slices;
  for (StringRef name : added.keys())
    for (llvm::Instruction &op : llvm::instructions(*code->getFunction(name)))
      if (auto *call = dyn_cast<llvm::CallInst>(&op);
          call && !call->getCalledFunction()->isDeclaration())
        slices.push_back(call);
  for (llvm::CallInst *call : slices) {
    llvm::InlineFunctionInfo info;
    llvm::InlineFunction(*call, info);
  }
  return importFunctions(std::move(code), added, symbols,
                         feedback->getParentOp(), feedback.getLoc());
}
