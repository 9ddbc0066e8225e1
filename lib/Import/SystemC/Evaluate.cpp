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
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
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

/// What `function` needs that is not known now, or null.
static const GlobalValue *findUnknown(Function *function,
                                      const DenseSet<GlobalValue *> &unknown) {
  for (GlobalValue *symbol : getReached(function))
    if (unknown.contains(symbol) ||
        (symbol->isDeclaration() && !isHarmless(symbol->getName())))
      return symbol;
  return nullptr;
}

/// Erases all that cannot run, and tells the computations among it why.
static void keepHarmless(Module &code, ArrayRef<Computation *> computations) {
  Function *construct = code.getFunction("forsyde_construct");
  DenseSet<GlobalValue *> unknown;
  for (Instruction &op : make_early_inc_range(instructions(construct))) {
    auto *call = dyn_cast<CallInst>(&op);
    if (!call || !findUnknown(call->getCalledFunction(), unknown))
      continue;
    for (GlobalValue *symbol : getReached(call->getCalledFunction()))
      if (auto *variable = dyn_cast<GlobalVariable>(symbol);
          variable && !variable->isConstant() && !variable->isDeclaration())
        unknown.insert(variable);
    call->eraseFromParent();
  }
  for (Computation *computation : computations) {
    Function *function = code.getFunction(computation->symbol);
    if (const GlobalValue *symbol = findUnknown(function, unknown))
      computation->obstacle =
          symbol->getName() == "forsyde_lost"
              ? "it needs a function that cannot be compiled"
              : "it needs '" + demangle(symbol->getName()) +
                    "', which only a running model has";
    if (!computation->obstacle.empty())
      function->eraseFromParent();
  }
  StripDebugInfo(code);
  c::runPipeline(code, "globaldce");
  linkMathLibrary(code);
}

static void run(void (*construct)(), bool (*compute)(void *),
                Computation &computation) {
  enum Ending : uint8_t { Unfinished, Refused, Accepted };
  size_t size = computation.bytes.size();
  auto *shared =
      static_cast<char *>(mmap(nullptr, size + 1, PROT_READ | PROT_WRITE,
                               MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  scope_exit unmap([&] { munmap(shared, size + 1); });
  pid_t child = shared == MAP_FAILED ? -1 : fork();
  if (child == 0) {
    for (int crash : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
      std::signal(crash, SIG_DFL);
    rlimit time = {kMaxSeconds, kMaxSeconds}, none = {0, 0};
    setrlimit(RLIMIT_CPU, &time);
    setrlimit(RLIMIT_CORE, &none);
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    construct();
    shared[size] = compute(shared) ? Accepted : Refused;
    _exit(0);
  }
  if (child < 0) {
    computation.obstacle = "no process can be started: " + sys::StrError();
    return;
  }
  sys::RetryAfterSignal(-1, waitpid, child, nullptr, 0);
  std::copy_n(shared, size, computation.bytes.begin());
  computation.isAccepted = shared[size] == Accepted;
  if (shared[size] == Unfinished)
    computation.obstacle = "it crashes, throws or does not end";
}

static Error runAll(Module &code, ArrayRef<Computation *> computations) {
  std::unique_ptr<orc::LLJIT> jit;
  std::unique_ptr<MemoryBuffer> object;
  orc::ExecutorAddr construct, compute;
  if (Error error = createJIT(/*withCXX=*/true).moveInto(jit))
    return error;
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
    run(construct.toPtr<void()>(), compute.toPtr<bool(void *)>(), *computation);
  }
  return Error::success();
}

void systemc::evaluate(Module &code, ArrayRef<Computation *> computations) {
  keepHarmless(code, computations);
  if (Error error = runAll(code, computations)) {
    std::string message = toString(std::move(error));
    for (Computation *computation : computations)
      computation->obstacle = message;
  }
}
