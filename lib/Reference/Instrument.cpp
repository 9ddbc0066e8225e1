//===- Instrument.cpp - Calls to the monitor, in LLVM IR ------------------===//
//
// LLVM's own sanitizers need a runtime that the package does not have, and know
// nothing of tokens. Monitor.h explains what these checks track.
//
//===----------------------------------------------------------------------===//

#include "Instrument.h"

#include "HookBuilder.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstVisitor.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

#include <cmath>

using namespace llvm;
using namespace forsyde::reference;

//===----------------------------------------------------------------------===//
// Functions
//===----------------------------------------------------------------------===//

static constexpr StringLiteral kUndefined =
    "reaches code that is unreachable or always undefined";

/// Whether values of `type` have origins.
static bool isScalar(Type *type) {
  return type->isIntOrPtrTy() || type->isFloatingPointTy();
}

namespace {

class Instrumenter : public InstVisitor<Instrumenter> {
public:
  Instrumenter(Function &function, Monitor &monitor,
               const InstrumentOptions &options)
      : function(function), monitor(monitor), options(options),
        b(function.getContext(), monitor) {}

  void run();

  void visitInstruction(Instruction &op);
  void visitPHINode(PHINode &op);
  void visitSelectInst(SelectInst &op);
  void visitFreezeInst(FreezeInst &op);
  void visitBinaryOperator(BinaryOperator &op);
  void visitFPToSIInst(FPToSIInst &op) { checkConversion(op, true); }
  void visitFPToUIInst(FPToUIInst &op) { checkConversion(op, false); }
  void visitGetElementPtrInst(GetElementPtrInst &op);
  void visitAllocaInst(AllocaInst &op);
  void visitLoadInst(LoadInst &op);
  void visitStoreInst(StoreInst &op);
  void visitMemSetInst(MemSetInst &op);
  void visitMemTransferInst(MemTransferInst &op);
  void visitIntrinsicInst(IntrinsicInst &op);
  void visitCallBase(CallBase &op);
  void visitReturnInst(ReturnInst &op);
  void visitUnreachableInst(UnreachableInst &op) { use(addSite(kUndefined)); }

private:
  void promoteScalars();
  Value *addSite(StringRef problem = "");
  Value *getOrigin(Value *value);
  Value *getBase(Value *pointer);
  Value *getBytes(Type *type) {
    return b.getInt64(function.getDataLayout().getTypeStoreSize(type));
  }
  Value *combine(Value *first, Value *second);
  /// The origin that blames the present instruction if `condition` holds.
  Value *blame(Value *condition, StringRef problem) {
    return b.CreateSelect(condition, addSite(problem), b.getInt32(0));
  }
  /// Forgives `origin` if it is a read of unwritten memory.
  Value *forgiveUnwritten(Value *origin);
  void use(Value *origin);
  /// Checks that `pointer` is defined, and returns its base.
  Value *usePointer(Value *pointer);
  void checkDivision(BinaryOperator &op);
  void checkConversion(CastInst &op, bool isSigned);
  void completePhi(PHINode &phi);
  void moveAfter(Instruction &op) { b.SetInsertPoint(op.getNextNode()); }

  Function &function;
  Monitor &monitor;
  const InstrumentOptions &options;
  HookBuilder b;
  /// The original instruction being visited, and the one before it.
  Instruction *present = nullptr, *last = nullptr;
  DenseMap<Value *, Value *> origins, bases;
  /// The bytes that each local variable had before it was padded.
  DenseMap<Value *, Value *> localBytes;
  /// What scalar variables hold before they are set.
  DenseSet<Value *> unset;
  /// The last call of checked code.
  Value *lastCall = nullptr;
  Value *frame = nullptr;
};

} // namespace

/// Moves scalar variables to registers, where they need no hooks and a pointer
/// keeps its base.
void Instrumenter::promoteScalars() {
  SmallVector<AllocaInst *> scalars;
  for (Instruction &op : function.getEntryBlock())
    if (auto *local = dyn_cast<AllocaInst>(&op))
      if (isScalar(local->getAllocatedType()) && !local->isArrayAllocation() &&
          isAllocaPromotable(local))
        scalars.push_back(local);
  for (AllocaInst *local : scalars) {
    // An opaque value, since LLVM would replace `undef` by whatever suits it.
    auto clear = [&](Instruction *start) {
      b.SetInsertPoint(start->getNextNode());
      b.SetCurrentDebugLocation(start->getDebugLoc());
      Value *value = b.CreateFreeze(UndefValue::get(local->getAllocatedType()));
      unset.insert(value);
      b.CreateStore(value, local);
    };
    for (User *user : to_vector(local->users()))
      if (auto *marker = dyn_cast<IntrinsicInst>(user))
        if (marker->getIntrinsicID() == Intrinsic::lifetime_start)
          clear(marker);
    clear(local);
  }
  DominatorTree dominators(function);
  PromoteMemToReg(scalars, dominators);
}

void Instrumenter::run() {
  EliminateUnreachableBlocks(function);
  promoteScalars();
  SmallVector<Instruction *> ops;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
    append_range(ops, make_pointer_range(*block));

  b.SetInsertPoint(ops.front());
  if (any_of(ops, IsaPred<AllocaInst>) ||
      function.getAttributes().hasAttrSomewhere(Attribute::ByVal))
    frame = b.call<&Monitor::enterFrame>({});
  for (Argument &argument : function.args()) {
    if (Type *type = argument.getParamByValType()) {
      b.call<&Monitor::addLocal>({&argument, getBytes(type)});
      b.call<&Monitor::lend>({&argument, b.getInt32(0)});
    }
  }
  for (Instruction *op : ops) {
    last = std::exchange(present, op);
    op->dropPoisonGeneratingAnnotations();
    b.SetInsertPoint(op);
    visit(op);
  }
  for (Instruction *op : ops) {
    present = op;
    if (auto *phi = dyn_cast<PHINode>(op))
      completePhi(*phi);
  }
  for (Instruction *op : ops)
    addPerturbations(*op, b, options.fastMath || options.isRegrouped(function),
                     options.fastMath);

  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> backEdges;
  FindFunctionBackedges(function, backEdges);
  for (const BasicBlock *latch : make_first_range(backEdges)) {
    present = const_cast<Instruction *>(latch->getTerminator()); // NOLINT
    b.SetInsertPoint(present);
    b.call<&Monitor::repeat>(addSite("has a loop that does not seem to end"));
  }
}

Value *Instrumenter::addSite(StringRef problem) {
  const DebugLoc &loc = present->getDebugLoc();
  return b.getInt32(
      monitor.addSite(options.lines[loc ? loc.getLine() : 0], problem));
}

//===----------------------------------------------------------------------===//
// Origins
//===----------------------------------------------------------------------===//

static bool isDefined(Value *origin) {
  return isa<Constant>(origin) && cast<Constant>(origin)->isNullValue();
}

Value *Instrumenter::getOrigin(Value *value) {
  if (isa<PoisonValue>(value) && isScalar(value->getType()))
    return addSite(kUndefined);
  return origins.lookup_or(value, b.getInt32(0));
}

Value *Instrumenter::combine(Value *first, Value *second) {
  if (isDefined(first) || isDefined(second))
    return isDefined(first) ? second : first;
  return b.CreateSelect(b.CreateIsNotNull(first), first, second);
}

Value *Instrumenter::forgiveUnwritten(Value *origin) {
  return b.CreateSelect(b.CreateIsNeg(origin), b.getInt32(0), origin);
}

void Instrumenter::use(Value *origin) {
  if (!isDefined(origin))
    b.call<&Monitor::use>(origin);
}

void Instrumenter::visitInstruction(Instruction &op) {
  Value *origin = b.getInt32(0);
  for (Value *operand : op.operands())
    origin = combine(origin, getOrigin(operand));
  if (op.isTerminator())
    use(origin);
  else if (isScalar(op.getType()))
    origins[&op] = origin;
  else if (none_of(op.operands(), IsaPred<PoisonValue>) ||
           !isa<Constant>(origin))
    use(forgiveUnwritten(origin));
}

void Instrumenter::visitFreezeInst(FreezeInst &op) {
  if (unset.contains(&op)) {
    Value *origin = b.CreateNeg(addSite("uses a variable that it has not set"));
    origins[&op] = origin;
  }
}

void Instrumenter::visitPHINode(PHINode &op) {
  if (isScalar(op.getType()))
    origins[&op] = b.CreatePHI(b.getInt32Ty(), op.getNumIncomingValues());
  if (op.getType()->isPointerTy())
    bases[&op] = b.CreatePHI(op.getType(), op.getNumIncomingValues());
}

void Instrumenter::completePhi(PHINode &phi) {
  auto *origin = cast_or_null<PHINode>(origins.lookup(&phi));
  auto *base = cast_or_null<PHINode>(bases.lookup(&phi));
  // All the edges from one block must bring the same site.
  Value *undefined = any_of(phi.operands(), IsaPred<PoisonValue>)
                         ? addSite(kUndefined)
                         : nullptr;
  for (auto [value, block] : zip(phi.incoming_values(), phi.blocks())) {
    if (origin)
      origin->addIncoming(
          isa<PoisonValue>(value) ? undefined : getOrigin(value), block);
    if (base)
      base->addIncoming(getBase(value), block);
  }
}

void Instrumenter::visitSelectInst(SelectInst &op) {
  if (!isScalar(op.getType()))
    return;
  Value *condition = op.getCondition();
  Value *origin =
      combine(getOrigin(condition),
              b.CreateSelect(condition, getOrigin(op.getTrueValue()),
                             getOrigin(op.getFalseValue())));
  origins[&op] = origin;
  if (op.getType()->isPointerTy()) {
    Value *base = b.CreateSelect(condition, getBase(op.getTrueValue()),
                                 getBase(op.getFalseValue()));
    bases[&op] = base;
  }
}

//===----------------------------------------------------------------------===//
// Partial operations
//===----------------------------------------------------------------------===//

void Instrumenter::checkDivision(BinaryOperator &op) {
  auto *type = cast<IntegerType>(op.getType());
  Value *divisor = op.getOperand(1);
  use(getOrigin(divisor));
  use(blame(b.CreateIsNull(divisor), "divides by zero"));
  if (op.getOpcode() != Instruction::SDiv &&
      op.getOpcode() != Instruction::SRem)
    return;
  Value *least = b.getInt(APInt::getSignedMinValue(type->getBitWidth()));
  use(blame(
      b.CreateAnd(b.CreateICmpEQ(op.getOperand(0), least),
                  b.CreateICmpEQ(divisor, Constant::getAllOnesValue(type))),
      "divides the most negative integer by -1"));
}

void Instrumenter::visitBinaryOperator(BinaryOperator &op) {
  visitInstruction(op);
  auto *type = dyn_cast<IntegerType>(op.getType());
  if (!type)
    return;
  Value *origin = getOrigin(&op);
  unsigned width = type->getBitWidth();
  if (op.isIntDivRem())
    checkDivision(op);
  else if (op.isShift())
    origin = combine(origin, blame(b.CreateICmpUGE(op.getOperand(1),
                                                   b.getIntN(width, width)),
                                   "shifts by a negative count, or by " +
                                       std::to_string(width) + " or more"));
  else if (op.isBitwiseLogicOp() && op.getOpcode() != Instruction::Xor)
    origin = forgiveUnwritten(origin);
  origins[&op] = origin;
}

void Instrumenter::checkConversion(CastInst &op, bool isSigned) {
  visitInstruction(op);
  if (!op.getType()->isIntegerTy())
    return;
  Value *value = op.getOperand(0);
  auto width = static_cast<int>(op.getType()->getIntegerBitWidth());
  Type *type = value->getType();
  double end = std::ldexp(1, isSigned ? width - 1 : width);
  Value *least = ConstantFP::get(type, isSigned ? -end : 0);
  // Where the type cannot tell `below` from `least`, nothing lies between.
  Value *below = b.CreateFSub(least, ConstantFP::get(type, 1));
  Value *fits = b.CreateAnd(
      b.CreateOr(b.CreateFCmpOGE(value, least), b.CreateFCmpOGT(value, below)),
      b.CreateFCmpOLT(value, ConstantFP::get(type, end)));
  Value *origin = combine(
      getOrigin(&op),
      blame(b.CreateNot(fits),
            "converts a floating-point number to " +
                std::string(isSigned ? "a signed " : "an unsigned ") +
                std::to_string(width) + "-bit integer, which cannot hold it"));
  origins[&op] = origin;
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

Value *Instrumenter::getBase(Value *pointer) {
  if (isa<Constant>(pointer))
    return getUnderlyingObject(pointer);
  return bases.lookup_or(pointer, pointer);
}

Value *Instrumenter::usePointer(Value *pointer) {
  use(getOrigin(pointer));
  return getBase(pointer);
}

void Instrumenter::visitGetElementPtrInst(GetElementPtrInst &op) {
  visitInstruction(op);
  Value *base = getBase(op.getPointerOperand());
  bases[&op] = base;
}

void Instrumenter::visitAllocaInst(AllocaInst &op) {
  use(getOrigin(op.getArraySize()));
  Value *bytes =
      b.CreateMul(b.CreateZExtOrTrunc(op.getArraySize(), b.getInt64Ty()),
                  b.getInt64(function.getDataLayout().getTypeAllocSize(
                      op.getAllocatedType())));
  localBytes[&op] = bytes;
  // With a byte to spare, its end is not the start of another variable.
  op.setAllocatedType(b.getInt8Ty());
  op.setOperand(0, b.CreateAdd(bytes, b.getInt64(1)));
  moveAfter(op);
  b.call<&Monitor::addLocal>({&op, bytes});
}

/// No more than the access's size, since LLVM raises what it can prove.
template <typename AccessT>
static uint64_t getAlignment(AccessT &op, Value *bytes) {
  return MinAlign(op.getAlign().value(),
                  cast<ConstantInt>(bytes)->getZExtValue());
}

void Instrumenter::visitLoadInst(LoadInst &op) {
  Value *address = op.getPointerOperand();
  Value *bytes = getBytes(op.getType());
  Value *origin = b.call<&Monitor::load>(
      {usePointer(address), address, bytes, b.getInt64(getAlignment(op, bytes)),
       addSite("uses a value that it has not written")});
  if (isScalar(op.getType()))
    origins[&op] = origin;
}

void Instrumenter::visitStoreInst(StoreInst &op) {
  Value *address = op.getPointerOperand();
  Value *bytes = getBytes(op.getValueOperand()->getType());
  b.call<&Monitor::store>({usePointer(address), address, bytes,
                           b.getInt64(getAlignment(op, bytes)), addSite(),
                           getOrigin(op.getValueOperand())});

  Value *value = op.getValueOperand();
  uint64_t offset = 0;
  if (auto *part = dyn_cast<ExtractValueInst>(value)) {
    value = part->getAggregateOperand();
    if (auto *type = dyn_cast<StructType>(value->getType()))
      offset = op.getDataLayout().getStructLayout(type)->getElementOffset(
          part->getIndices().front());
  }
  if (value == lastCall &&
      cast<Instruction>(value)->getParent() == op.getParent())
    b.call<&Monitor::receive>({address, bytes, b.getInt64(offset)});
}

void Instrumenter::visitMemSetInst(MemSetInst &op) {
  use(getOrigin(op.getLength()));
  b.call<&Monitor::store>({usePointer(op.getRawDest()), op.getRawDest(),
                           op.getLength(), b.getInt64(1), addSite(),
                           getOrigin(op.getValue())});
}

void Instrumenter::visitMemTransferInst(MemTransferInst &op) {
  use(getOrigin(op.getLength()));
  b.call<&Monitor::copy>({usePointer(op.getRawDest()), op.getRawDest(),
                          usePointer(op.getRawSource()), op.getRawSource(),
                          op.getLength(), addSite()});
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

void Instrumenter::visitIntrinsicInst(IntrinsicInst &op) {
  Value *first = op.arg_empty() ? nullptr : op.getArgOperand(0);
  switch (op.getIntrinsicID()) {
  case Intrinsic::lifetime_start:
    if (Value *bytes = localBytes.lookup(first))
      b.call<&Monitor::addLocal>({first, bytes});
    return;
  case Intrinsic::lifetime_end:
    return;
  case Intrinsic::assume:
    use(blame(b.CreateNot(first), kUndefined));
    return;
  case Intrinsic::ctlz:
  case Intrinsic::cttz:
    visitInstruction(op);
    if (isScalar(op.getType())) {
      Value *origin =
          combine(getOrigin(&op),
                  blame(b.CreateAnd(op.getArgOperand(1), b.CreateIsNull(first)),
                        "counts the leading or trailing zeros of zero"));
      origins[&op] = origin;
    }
    return;
  default:
    visitCallBase(op);
  }
}

void Instrumenter::visitCallBase(CallBase &op) {
  Function *callee = op.getCalledFunction();
  bool isChecked = callee && !callee->isDeclaration();
  if (!isChecked && op.doesNotAccessMemory()) {
    visitInstruction(op);
    return;
  }
  lastCall = isChecked ? &op : nullptr;
  Value *site = addSite();
  b.call<&Monitor::lend>({Constant::getNullValue(b.getPtrTy()), site});
  for (auto [i, argument] : enumerate(op.args())) {
    Value *origin = getOrigin(argument);
    use(op.paramHasAttr(i, Attribute::NoUndef) ? origin
                                               : forgiveUnwritten(origin));
    if (!argument->getType()->isPointerTy())
      continue;
    Value *base = getBase(argument);
    if (Type *type = op.getParamByValType(i))
      b.call<&Monitor::load>(
          {base, argument, getBytes(type), b.getInt64(1), site});
    else if (base != argument)
      b.call<&Monitor::pass>({base, argument, site});
    if (!isChecked && !op.onlyReadsMemory(i))
      b.call<&Monitor::lend>({base, site});
  }

  StringRef name = callee && !isChecked ? callee->getName() : "";
  if (name == "free" || name == "realloc")
    b.call<&Monitor::removeGlobal>(op.getArgOperand(0));
  if (name == "malloc" || name == "calloc" || name == "realloc") {
    moveAfter(op);
    Value *bytes = op.getArgOperand(op.arg_size() - 1);
    if (name == "calloc")
      bytes = b.CreateMul(op.getArgOperand(0), bytes);
    b.call<&Monitor::addGlobal>({&op, bytes, b.getFalse(), b.getInt32(0)});
  }
}

void Instrumenter::visitReturnInst(ReturnInst &op) {
  visitInstruction(op);
  if (Value *result = op.getReturnValue()) {
    if (frame && result->getType()->isPointerTy())
      b.call<&Monitor::returnPointer>(
          {getBase(result), frame,
           addSite("returns a pointer to a local variable")});
    auto *load = dyn_cast<LoadInst>(result);
    if (load && load == last)
      b.call<&Monitor::send>(
          {load->getPointerOperand(), getBytes(load->getType())});
    else
      b.call<&Monitor::send>(
          {Constant::getNullValue(b.getPtrTy()), b.getInt64(0)});
  }
  if (frame)
    b.call<&Monitor::leaveFrame>(frame);
}

//===----------------------------------------------------------------------===//
// The module
//===----------------------------------------------------------------------===//

/// Replaces `variable` by one with a byte to spare, as for locals.
static GlobalVariable *pad(GlobalVariable &variable) {
  Constant *value =
      ConstantStruct::getAnon({variable.getInitializer(),
                               ConstantInt::getFalse(variable.getContext())});
  auto *padded = new GlobalVariable(
      *variable.getParent(), value->getType(), variable.isConstant(),
      GlobalValue::InternalLinkage, value, "", &variable);
  padded->setAlignment(variable.getDataLayout().getPreferredAlign(&variable));
  variable.replaceAllUsesWith(padded);
  variable.eraseFromParent();
  return padded;
}

Function *forsyde::reference::instrument(Module &module, Monitor &monitor,
                                         const InstrumentOptions &options) {
  for (Function &function : module)
    if (!function.isDeclaration())
      Instrumenter(function, monitor, options).run();

  HookBuilder b(module.getContext(), monitor);
  Function *setUp = Function::Create(FunctionType::get(b.getVoidTy(), false),
                                     GlobalValue::InternalLinkage, "", module);
  b.SetInsertPoint(BasicBlock::Create(module.getContext(), "", setUp));
  for (GlobalVariable &variable : make_early_inc_range(module.globals())) {
    if (variable.isDeclaration() || variable.hasAppendingLinkage())
      continue;
    Value *site =
        b.getInt32(monitor.addSite(options.lines[0], variable.getName()));
    Value *bytes = b.getInt64(
        module.getDataLayout().getTypeAllocSize(variable.getValueType()));
    Value *isConstant = b.getInt1(variable.isConstant());
    b.call<&Monitor::addGlobal>({pad(variable), bytes, isConstant, site});
  }
  b.CreateRetVoid();
  return setUp;
}
