//===- Evaluator.cpp - Running functions while compiling ------------------===//

#include "Evaluator.h"
#include "Translate.h"
#include "forsyde/Math/Link.h"
#include "forsyde/Support/JIT.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using forsyde::analysis::Evaluator;

/// The compiler's threads may have little stack.
static constexpr uint64_t kMaxStackBytes = 64 << 10;

static bool fitsStack(const Function &function) {
  uint64_t bytes = 0;
  for (const Instruction &op : instructions(function))
    if (const auto *variable = dyn_cast<AllocaInst>(&op))
      bytes += variable->getAllocationSize(function.getDataLayout())
                   .value_or(TypeSize::getFixed(kMaxStackBytes + 1));
  return bytes <= kMaxStackBytes;
}

static std::string getEntryName(StringRef function) {
  return (function + ".entry").str();
}

static void addEntry(Function &function) {
  IRBuilder<> b(function.getContext());
  Function *entry =
      Function::Create(FunctionType::get(b.getVoidTy(), b.getPtrTy(), false),
                       GlobalValue::ExternalLinkage,
                       getEntryName(function.getName()), function.getParent());
  b.SetInsertPoint(BasicBlock::Create(b.getContext(), "", entry));
  SmallVector<Value *> tokens;
  for (unsigned number : seq<unsigned>(function.arg_size()))
    tokens.push_back(b.CreateLoad(
        b.getPtrTy(),
        b.CreateConstGEP1_32(b.getPtrTy(), entry->getArg(0), number)));
  b.CreateCall(&function, tokens)->setCallingConv(function.getCallingConv());
  b.CreateRetVoid();
}

Evaluator::Evaluator(ArrayRef<mlir::Operation *> functions,
                     mlir::SymbolTable &symbols) {
  auto context = std::make_unique<LLVMContext>();
  std::unique_ptr<Module> code =
      translateCopy(functions, symbols, *context, /*withTables=*/true);
  if (!code || !all_of(*code, fitsStack) ||
      errorToBool(forsyde::createJIT(/*withCXX=*/false).moveInto(jit)))
    return;
  jit->getExecutionSession().setErrorReporter(consumeError);
  code->setTargetTriple(jit->getTargetTriple());
  code->setDataLayout(jit->getDataLayout());
  protectMathCalls(*code);
  linkMathLibrary(*code);
  auto names = map_to_vector(functions, [](mlir::Operation *function) {
    return mlir::SymbolTable::getSymbolName(function).getValue();
  });
  for (StringRef name : names)
    addEntry(*code->getFunction(name));
  if (errorToBool(jit->addIRModule({std::move(code), std::move(context)})))
    return;
  for (StringRef name : names)
    if (auto address = expectedToOptional(jit->lookup(getEntryName(name))))
      entries[name] = address->toPtr<Entry>();
}

Evaluator::~Evaluator() = default;
