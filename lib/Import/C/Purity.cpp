//===- Purity.cpp - Where a C function may run ----------------------------===//
//
// The NVPTX back end ends the process on what it cannot compile, so a function
// is portable only if all that it reaches is known to be.
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "forsyde/Dialect/ForSyDe/IR/SizeSymbols.h"
#include "forsyde/Math/Functions.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using forsyde::Purity;
namespace c = forsyde::c;

/// A GPU reserves a function's locals for every thread that it could run.
static constexpr uint64_t kMaxDeviceLocalBytes = 32768;

namespace {

/// The most that some code needs, and the first place that needs it.
struct Need {
  void raise(Purity purity, const Instruction *where, const Twine &why) {
    if (purity > this->purity)
      *this = {purity, where, why.str()};
  }

  void raise(const Need &other) { raise(other.purity, other.where, other.why); }

  Purity purity = Purity::Portable;
  const Instruction *where = nullptr;
  /// Completes "it ...".
  std::string why;
};

/// A function's own need, apart from those of the functions that it names.
struct Summary {
  Need need;
  SmallSetVector<const Function *, 4> reaches;
  /// What no target can run; its purity only says that there is such a thing.
  Need fault;
};

class Analysis {
public:
  explicit Analysis(Module &module);
  /// Covers all that `root` reaches.
  Summary analyze(const Function *root);

private:
  const Summary &summarize(const Function *function);
  void visitCall(const CallBase &call, Summary &summary);

  /// Calls that may lead back to their own function.
  DenseSet<const Value *> recursiveCalls;
  DenseMap<const Function *, Summary> summaries;
};

} // namespace

//===----------------------------------------------------------------------===//
// Needs
//===----------------------------------------------------------------------===//

static bool containsType(Type *type, function_ref<bool(Type *)> test) {
  return test(type) || any_of(type->subtypes(), [&](Type *inner) {
           return containsType(inner, test);
         });
}

static bool isExoticFloat(Type *type) {
  return type->isFloatingPointTy() && !type->isHalfTy() && !type->isFloatTy() &&
         !type->isDoubleTy();
}

static bool isWideInteger(Type *type) {
  return type->isIntegerTy() && type->getIntegerBitWidth() > 64;
}

static void visitTypes(const Instruction &op, Need &need) {
  SmallVector<Type *> types = {op.getType()};
  for (const Value *operand : op.operands()) {
    const auto *variable = dyn_cast<GlobalVariable>(operand);
    types.push_back(variable ? variable->getValueType() : operand->getType());
  }
  // Other operations on wide integers are expanded without a library.
  bool needsLibrary =
      op.isIntDivRem() ||
      isa<CallBase, SIToFPInst, UIToFPInst, FPToSIInst, FPToUIInst>(op);
  for (Type *type : types) {
    if (containsType(type, isExoticFloat))
      need.raise(Purity::Host, &op,
                 type->isBFloatTy() ? "uses __bf16" : "uses long double");
    if (needsLibrary && containsType(type, isWideInteger))
      need.raise(Purity::Host, &op, "uses integers of over 64 bits");
  }
}

/// `f.3.count` is the variable `count`, and `total.3` is `total`.
static std::string getSourceName(const GlobalValue &symbol) {
  if (StringRef rest = symbol.getName(); rest.consume_front("llvm."))
    return rest.split('.').first.str();
  std::string name;
  if (nonMicrosoftDemangle(symbol.getName().split('.').first, name,
                           /*CanHaveLeadingDot=*/false, /*ParseParams=*/false))
    return name;
  for (StringRef rest = symbol.getName(); rest.contains('.');) {
    auto [front, last] = rest.rsplit('.');
    if (!last.empty() && !isDigit(last.front()))
      return last.str();
    rest = front;
  }
  return symbol.getName().split('.').first.str();
}

/// Visits the symbols in the constant operands of `op`, and in their values.
static void visitSymbols(const Instruction &op, Summary &summary) {
  SmallSetVector<const Constant *, 8> constants;
  auto addOperands = [&](const User *user) {
    for (const Value *operand : user->operands())
      if (isa<Constant>(operand) && !isa<ConstantData>(operand))
        constants.insert(cast<Constant>(operand));
  };
  addOperands(&op);
  const auto *call = dyn_cast<CallBase>(&op);
  for (size_t next = 0; next < constants.size(); ++next) {
    const Constant *constant = constants[next];
    if (const auto *function = dyn_cast<Function>(constant)) {
      if (!function->isDeclaration())
        summary.reaches.insert(function);
      if (call && call->getCalledFunction() == function)
        continue;
      bool isPure =
          !function->isDeclaration() || function->doesNotAccessMemory();
      summary.need.raise(isPure ? Purity::Host : Purity::Effects, &op,
                         "takes the address of '" + getSourceName(*function) +
                             "'");
      continue;
    }
    addOperands(constant);
    const auto *variable = dyn_cast<GlobalVariable>(constant);
    if (!variable ||
        variable->getName().starts_with(forsyde::kSizeSymbolPrefix))
      continue;
    if (variable->isThreadLocal())
      summary.fault.raise(
          Purity::Effects, &op,
          "uses a thread-local variable, but any thread may run it");
    std::string name = getSourceName(*variable);
    if (variable->isDeclaration() && name == "signgam")
      summary.fault.raise(Purity::Effects, &op,
                          "uses 'signgam', which lgamma does not set here; "
                          "call lgamma_r");
    if (!variable->isConstant())
      summary.need.raise(Purity::Effects, &op,
                         "uses the variable '" + name +
                             "', which outlives the call");
    else if (variable->isDeclaration() ||
             containsType(variable->getValueType(), [](Type *type) {
               return type->isPointerTy() || isExoticFloat(type);
             }))
      summary.need.raise(Purity::Host, &op,
                         "uses '" + name + "', which a GPU cannot hold");
  }
}

bool c::isHeapFunction(StringRef name) {
  return is_contained(
      {"malloc", "calloc", "realloc", "aligned_alloc", "free", "_Znwm", "_Znam",
       "_ZdlPv", "_ZdaPv", "_ZSt17__throw_bad_allocv",
       "_ZSt20__throw_length_errorPKc", "_ZSt28__throw_bad_array_new_lengthv"},
      name);
}

void Analysis::visitCall(const CallBase &call, Summary &summary) {
  Need &need = summary.need;
  if (call.isInlineAsm())
    return need.raise(Purity::Effects, &call, "has inline assembly");
  const Function *callee = call.getCalledFunction();
  if (!callee)
    return need.raise(Purity::Host, &call, "calls through a pointer");
  if (!callee->isDeclaration()) {
    if (recursiveCalls.contains(&call))
      need.raise(Purity::Host, &call, "is recursive");
    if (callee->isVarArg())
      need.raise(Purity::Host, &call, "calls a variadic function");
    return;
  }

  StringRef name = callee->getName();
  if (forsyde::isDeviceMathFunction(name))
    return;
  if (callee->isTargetIntrinsic() || isa<ConstrainedFPIntrinsic>(call))
    return summary.fault.raise(
        Purity::Effects, &call,
        "depends on one processor's instructions or modes ('" + name +
            "'); write it in plain C");
  if (c::isHeapFunction(name))
    return need.raise(Purity::Host, &call, "uses the heap");
  if (name == "__cxa_allocate_exception" || name.contains("__throw_"))
    return need.raise(Purity::Effects, &call, "may throw an exception");
  if (name == "__assert_fail")
    return need.raise(Purity::Host, &call, "uses assert");
  if (name.starts_with("llvm.stack"))
    return need.raise(Purity::Host, &call, "has a variable-length array");
  // Only the C library is undefined, and there this is the mark of <math.h>.
  bool isMath = call.getType()->isFloatingPointTy() &&
                any_of(call.args(), [](const Value *argument) {
                  return argument->getType()->isFloatingPointTy();
                });
  bool isPure = call.onlyReadsMemory() || call.onlyAccessesArgMemory() ||
                callee->isIntrinsic() || isMath ||
                is_contained({"abort", "qsort", "bsearch"}, name);
  if (isPure)
    return need.raise(Purity::Host, &call,
                      "calls '" + getSourceName(*callee) +
                          "', which a GPU lacks");
  need.raise(Purity::Effects, &call, "calls '" + getSourceName(*callee) + "'");
}

const Summary &Analysis::summarize(const Function *function) {
  auto [entry, isNew] = summaries.try_emplace(function);
  Summary &summary = entry->second;
  if (!isNew)
    return summary;

  uint64_t localBytes = 0;
  for (const Instruction &op : instructions(function)) {
    visitTypes(op, summary.need);
    visitSymbols(op, summary);
    if (op.isEHPad())
      summary.need.raise(Purity::Host, &op, "handles exceptions");
    if (const auto *call = dyn_cast<CallBase>(&op))
      visitCall(*call, summary);
    if (isa<IndirectBrInst, VAArgInst>(op) || op.isAtomic())
      summary.need.raise(Purity::Host, &op,
                         "uses an atomic operation or a computed goto");
    const Value *address = getLoadStorePointerOperand(&op);
    if (address && op.isVolatile() &&
        !isa<AllocaInst, Argument>(getUnderlyingObject(address)))
      summary.need.raise(Purity::Effects, &op, "accesses volatile memory");

    const auto *local = dyn_cast<AllocaInst>(&op);
    if (!local)
      continue;
    std::optional<TypeSize> size =
        local->getAllocationSize(function->getDataLayout());
    if (!size || !local->isStaticAlloca())
      summary.need.raise(Purity::Host, &op, "has a variable-length array");
    else
      localBytes += size->getFixedValue();
    if (localBytes > kMaxDeviceLocalBytes)
      summary.need.raise(Purity::Host, &op,
                         "has over " + Twine(kMaxDeviceLocalBytes) +
                             " bytes of local arrays");
  }
  return summary;
}

Analysis::Analysis(Module &module) {
  CallGraph graph(module);
  for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component) {
    if (!component.hasCycle())
      continue;
    for (CallGraphNode *caller : *component)
      for (auto &[call, callee] : *caller)
        if (call && is_contained(*component, callee))
          recursiveCalls.insert(*call);
  }
}

Summary Analysis::analyze(const Function *root) {
  Summary total;
  total.reaches.insert(root);
  for (size_t next = 0; next < total.reaches.size(); ++next) {
    const Summary &summary = summarize(total.reaches[next]);
    total.need.raise(summary.need);
    total.reaches.insert_range(summary.reaches);
    total.fault.raise(summary.fault);
  }
  return total;
}

//===----------------------------------------------------------------------===//
// Inputs
//===----------------------------------------------------------------------===//

/// Finds an instruction that writes through `input`. Where the pointer cannot
/// be followed, `const` is believed, and without it a write is assumed.
static const Instruction *findWrite(const Argument *input, bool isConst) {
  SmallSetVector<const Value *, 16> pointers;
  pointers.insert(input);
  for (size_t next = 0; next < pointers.size(); ++next) {
    for (const Use &use : pointers[next]->uses()) {
      const auto *op = cast<Instruction>(use.getUser());
      const auto *call = dyn_cast<CallBase>(op);
      if (isa<LoadInst, ICmpInst>(op))
        continue;
      if (isa<GetElementPtrInst, PHINode, SelectInst>(op)) {
        pointers.insert(op);
        continue;
      }
      if (call && call->isArgOperand(&use)) {
        unsigned index = call->getArgOperandNo(&use);
        const Function *callee = call->getCalledFunction();
        if (call->getType()->isPointerTy() && !isConst)
          pointers.insert(call);
        if (call->onlyReadsMemory(index) || call->onlyReadsMemory())
          continue;
        if (callee && !callee->isDeclaration() && index < callee->arg_size()) {
          pointers.insert(callee->getArg(index));
          continue;
        }
      }
      bool isWrite =
          isa<MemIntrinsic>(op) ||
          (isa<StoreInst>(op) &&
           use.getOperandNo() == StoreInst::getPointerOperandIndex());
      if (isWrite || !isConst)
        return op;
    }
  }
  return nullptr;
}

//===----------------------------------------------------------------------===//
// Reports
//===----------------------------------------------------------------------===//

static mlir::Location locateOp(const Instruction *op,
                               const c::Function &function, c::Locator locate) {
  const DILocation *position = op->getDebugLoc();
  // An alloca has no position, but its users do.
  for (const User *user : op->users())
    if (!position || position->getLine() == 0)
      position = cast<Instruction>(user)->getDebugLoc();
  if (!position || position->getLine() == 0)
    return function.loc;
  return locate(position->getFilename(), position->getLine(),
                position->getColumn());
}

static mlir::LogicalResult checkInputs(const c::Function &function,
                                       const Function *wrapper,
                                       c::Locator locate) {
  for (auto [input, argument] : zip(function.inputs, wrapper->args())) {
    if (!input.isPointer || argument.onlyReadsMemory())
      continue;
    if (const Instruction *write = findWrite(&argument, input.pointsToConst))
      return mlir::emitError(locateOp(write, function, locate))
             << "function '" << function.name << "' may write to its input '"
             << input.name << "', which other processes read too; make it "
             << "const and work on a copy";
  }
  return mlir::success();
}

mlir::LogicalResult c::classifyFunctions(Module &module,
                                         ArrayRef<c::Function *> functions,
                                         Locator locate) {
  if (functions.empty())
    return mlir::success();
  if (!module.getModuleInlineAsm().empty() || !module.alias_empty() ||
      !module.ifunc_empty() || module.getNamedValue("llvm.global_ctors") ||
      module.getNamedValue("llvm.global_dtors"))
    return mlir::emitError(functions.front()->loc)
           << "a model's C cannot have constructors, destructors, aliases or "
              "assembly outside functions";

  Analysis analysis(module);
  // A text with variables is compiled for each process, but earns one remark.
  DenseSet<StringRef> reported;
  for (c::Function *function : functions) {
    const llvm::Function *wrapper = module.getFunction(function->symbol);
    if (failed(checkInputs(*function, wrapper, locate)))
      return mlir::failure();
    Summary summary = analysis.analyze(wrapper);
    if (summary.fault.where)
      return mlir::emitError(locateOp(summary.fault.where, *function, locate))
             << "function '" << function->name << "' " << summary.fault.why;
    const Need &need = summary.need;
    function->purity = need.purity;
    if (need.purity != Purity::Portable && !function->isQuiet &&
        reported.insert(function->source).second)
      mlir::emitRemark(locateOp(need.where, *function, locate))
          << "function '" << function->name << "' runs on the CPU"
          << (need.purity == Purity::Effects ? ", in order," : "")
          << " because it " << need.why;
  }
  return mlir::success();
}
