//===- Evaluate.cpp - Running a model's C++ while compiling ---------------===//
//
// LLVM's own evaluator stops at a loop, a `memcpy` or a `std::vector`.
//
//===----------------------------------------------------------------------===//

#include "Evaluate.h"
#include "../C/Lowering.h"
#include "Code.h"
#include "Words.h"
#include "forsyde/Math/Functions.h"
#include "forsyde/Math/Link.h"
#include "forsyde/Support/JIT.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/Errno.h"
#include <csignal>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace llvm;
using namespace forsyde;
using namespace forsyde::systemc;

/// Of processor time, for one computation.
static constexpr rlim_t kMaxSeconds = 20;

/// Whether a library's symbol neither reads nor changes the world. What is
/// printed goes nowhere.
static bool isHarmless(StringRef name) {
  if (name.starts_with("_Z"))
    return none_of(split("3cin 6thread basic_file clock filebuf filesystem "
                         "fstream random_device",
                         ' '),
                   [&](StringRef part) { return name.contains(part); });
  return name.starts_with("llvm.") || name.starts_with("__") ||
         name.starts_with("mem") || name.starts_with("str") ||
         lookupMathFunction(name) || c::isHeapFunction(name) ||
         isAmong(name, "_Unwind_Resume abort abs atof atoi atol bcmp calloc "
                       "free labs malloc printf putchar puts qsort realloc "
                       "snprintf sprintf sscanf tolower toupper vsnprintf");
}

static bool isHarmful(const GlobalValue *symbol) {
  return symbol->isDeclaration() && !isHarmless(symbol->getName());
}

/// The variables that `function` and those that it calls by name mention.
static void addVariables(Function *function, DenseSet<GlobalValue *> &found) {
  SetVector<Constant *> work;
  work.insert(function);
  for (size_t next = 0; next != work.size(); ++next) {
    if (auto *variable = dyn_cast<GlobalVariable>(work[next])) {
      if (!variable->isConstant() && !variable->isDeclaration())
        found.insert(variable);
    } else if (auto *caller = dyn_cast<Function>(work[next])) {
      for (Instruction &op : instructions(caller))
        for (Use &use : op.operands())
          if (auto *call = dyn_cast<CallBase>(&op);
              isa<GlobalVariable, ConstantExpr>(use) ||
              (isa<Function>(use) && call && call->isCallee(&use)))
            work.insert(cast<Constant>(use));
    } else {
      for (Value *operand : work[next]->operands())
        if (!isa<Function>(operand))
          work.insert(cast<Constant>(operand));
    }
  }
}

static std::string describeNeed(StringRef symbol) {
  if (symbol == "forsyde_lost")
    return "it needs a function that cannot be compiled";
  return "it needs '" + demangle(symbol) + "', which only a running model has";
}

/// Erases the constructors that may reach the world, and tells the computations
/// that need their variables.
static void dropConstructors(Module &code,
                             ArrayRef<Computation *> computations) {
  DenseSet<GlobalValue *> unknown;
  auto isUnknown = [&](GlobalValue *symbol) {
    return unknown.contains(symbol) ||
           (isa<GlobalVariable>(symbol) && symbol->getName() == "_ZSt3cin");
  };
  for (Instruction &op : make_early_inc_range(
           instructions(code.getFunction("forsyde_construct")))) {
    auto *call = dyn_cast<CallInst>(&op);
    if (!call ||
        none_of(getReached(call->getCalledFunction()), [&](GlobalValue *it) {
          return isHarmful(it) || isUnknown(it);
        }))
      continue;
    addVariables(call->getCalledFunction(), unknown);
    call->eraseFromParent();
  }
  for (Computation *computation : computations)
    for (GlobalValue *symbol :
         getReached(code.getFunction(computation->symbol)))
      if (isUnknown(symbol))
        computation->obstacle = describeNeed(symbol->getName());
}

namespace {
/// What a child process leaves to its parent, ahead of the bytes.
struct alignas(64) Outcome {
  bool hasReturned, isAccepted;
  /// The function at which it has given up, counted from 1.
  uint32_t refused;
};
} // namespace

/// Has each function that reaches the world end the process instead. A value
/// may well hold the address of code that calls one. Returns their names.
static std::vector<std::string> addTraps(Module &code, Outcome &outcome) {
  std::vector<std::string> names;
  for (Function *function :
       filter_to_vector(make_pointer_range(code), isHarmful)) {
    names.push_back(function->getName().str());
    function->setName("forsyde_trap");
    function->setLinkage(GlobalValue::InternalLinkage);
    function->setAttributes({});
    IRBuilder<> b(BasicBlock::Create(code.getContext(), "", function));
    b.CreateStore(b.getInt32(names.size()),
                  b.CreateIntToPtr(b.getInt64(uintptr_t(&outcome.refused)),
                                   b.getPtrTy()));
    b.CreateIntrinsic(Intrinsic::trap, {});
    b.CreateUnreachable();
  }
  return names;
}

[[noreturn]] static void beChild(void (*construct)(), bool (*compute)(void *),
                                 Outcome &outcome) {
  for (int crash : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, SIGXCPU})
    std::signal(crash, SIG_DFL);
  rlimit time = {kMaxSeconds, kMaxSeconds}, none = {0, 0};
  setrlimit(RLIMIT_CPU, &time);
  setrlimit(RLIMIT_CORE, &none);
  int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  construct();
  outcome.isAccepted = compute(&outcome + 1);
  outcome.hasReturned = true;
  _exit(0);
}

static Error runAll(Module &code, ArrayRef<Computation *> computations) {
  size_t size = 0;
  for (const Computation *computation : computations)
    size = std::max(size, computation->bytes.size());
  size += sizeof(Outcome);
  void *shared = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED)
    return errorCodeToError(errnoAsErrorCode());
  scope_exit unmap([&] { munmap(shared, size); });
  Outcome &outcome = *new (shared) Outcome();

  StripDebugInfo(code);
  // The C++ library has no symbols for what it always inlines.
  c::runPipeline(code, "always-inline,globaldce");
  std::vector<std::string> trapped = addTraps(code, outcome);
  linkMathLibrary(code);
  std::unique_ptr<orc::LLJIT> jit;
  std::unique_ptr<MemoryBuffer> object;
  orc::ExecutorAddr construct, compute;
  if (Error error = createJIT(/*withCXX=*/true).moveInto(jit))
    return error;
  // The lookup below fails too.
  jit->getExecutionSession().setErrorReporter(consumeError);
  if (Error error =
          jit->getIRCompileLayer().getCompiler()(code).moveInto(object))
    return error;
  if (Error error = jit->addObjectFile(std::move(object)))
    return error;
  if (Error error = jit->lookup("forsyde_construct").moveInto(construct))
    return error;
  for (Computation *computation : computations) {
    if (!computation->obstacle.empty())
      continue;
    if (Error error = jit->lookup(computation->symbol).moveInto(compute))
      return error;
    outcome = {};
    pid_t child = fork();
    if (child == 0)
      beChild(construct.toPtr<void()>(), compute.toPtr<bool(void *)>(),
              outcome);
    if (child < 0)
      return errorCodeToError(errnoAsErrorCode());
    sys::RetryAfterSignal(-1, waitpid, child, nullptr, 0);
    std::copy_n(static_cast<char *>(shared) + sizeof(Outcome),
                computation->bytes.size(), computation->bytes.begin());
    computation->isAccepted = outcome.isAccepted;
    if (!outcome.hasReturned)
      computation->obstacle = outcome.refused - 1 < trapped.size()
                                  ? describeNeed(trapped[outcome.refused - 1])
                                  : "it crashes, throws or does not end";
  }
  return Error::success();
}

void systemc::evaluate(Module &code, ArrayRef<Computation *> computations) {
  dropConstructors(code, computations);
  if (Error error = runAll(code, computations)) {
    std::string message = toString(std::move(error));
    for (Computation *computation : computations)
      computation->obstacle = message;
  }
}
