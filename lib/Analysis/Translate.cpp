//===- Translate.cpp - A copy of some functions in LLVM IR ----------------===//

#include "Translate.h"
#include "forsyde/Conversion/Functions/Passes.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Dialect/DLTI/DLTI.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"

using namespace mlir;
using namespace forsyde;

/// A table of up to this many elements may well hold the bounds of loops.
static constexpr int64_t kMaxCopiedElements = 64;

/// The sizes and alignments that all of our targets agree on.
static constexpr StringLiteral kDataLayout =
    "e-i64:64-i128:128-f80:128-n8:16:32:64";

/// The passes that give the users' functions their meaning on every target.
/// Without them LLVM would, for one, take `b / b` for 1 even where `b` is 0.
static void addLoweringPasses(OpPassManager &pm) {
  pm.addPass(createCallMathLibraryPass());
  pm.addPass(createDefineDivisionPass());
  pm.addPass(createLowerFunctionsPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
  pm.addPass(createPinOperationsPass());
}

void analysis::getTranslationDialects(DialectRegistry &registry) {
  OpPassManager pm;
  addLoweringPasses(pm);
  pm.getDependentDialects(registry);
}

static bool isSmall(Attribute value) {
  if (auto table = dyn_cast_if_present<ElementsAttr>(value))
    return table.getNumElements() <= kMaxCopiedElements;
  return isa_and_present<IntegerAttr, FloatAttr>(value);
}

/// Clones `symbol`, but only declares a global that is not small.
static Operation *copySymbol(Operation *symbol) {
  if (auto global = dyn_cast<LLVM::GlobalOp>(symbol);
      global && !isSmall(global.getValueOrNull())) {
    LLVM::GlobalOp declaration = global.cloneWithoutRegions();
    declaration.removeValueAttr();
    declaration.removeComdatAttr();
    declaration.setLinkage(LLVM::Linkage::External);
    return declaration;
  }
  Operation *copy = symbol->clone();
  if (auto global = dyn_cast<memref::GlobalOp>(copy);
      global && !isSmall(global.getInitialValueAttr())) {
    global.removeInitialValueAttr();
    global.setPublic();
  }
  return copy;
}

/// Visits the symbols that `symbol` refers to. `SymbolTable::getSymbolUses`
/// would build a dictionary for every op, which takes as long as translating.
static void forEachReference(Operation *symbol,
                             function_ref<void(SymbolRefAttr)> visit) {
  symbol->walk([&](Operation *op) {
    if (isa<CallOpInterface, SymbolUserOpInterface>(op))
      op->getAttrDictionary().walk(visit);
  });
  for (StringRef name : {"comdat", "personality"})
    if (auto reference = symbol->getAttrOfType<SymbolRefAttr>(name))
      visit(reference);
}

std::unique_ptr<llvm::Module>
analysis::translateCopy(ArrayRef<Operation *> functions, SymbolTable &symbols,
                        llvm::LLVMContext &context, bool withTables) {
  Operation *original = symbols.getOp();
  OwningOpRef<ModuleOp> module = ModuleOp::create(original->getLoc());
  (*module)->setAttr(LLVM::LLVMDialect::getDataLayoutAttrName(),
                     StringAttr::get(original->getContext(), kDataLayout));

  // The list grows while it is read.
  SetVector<Operation *> needed(llvm::from_range, functions);
  for (size_t next = 0; next != needed.size(); ++next) {
    Operation *copy =
        withTables ? needed[next]->clone() : copySymbol(needed[next]);
    module->push_back(copy);
    forEachReference(copy, [&](SymbolRefAttr name) {
      if (Operation *symbol = symbols.lookup(name.getRootReference()))
        needed.insert(symbol);
    });
  }

  ScopedDiagnosticHandler silence(original->getContext(),
                                  [](Diagnostic &) { return success(); });
  PassManager pm(original->getContext());
  pm.enableVerifier(false);
  addLoweringPasses(pm);
  if (failed(pm.run(*module)))
    return nullptr;
  // The translation's own verifier would print what it finds.
  std::unique_ptr<llvm::Module> code = translateModuleToLLVMIR(
      *module, context, "summary", /*disableVerification=*/true);
  if (!code || llvm::verifyModule(*code))
    return nullptr;
  llvm::StripDebugInfo(*code);
  return code;
}

void analysis::getImportDialects(DialectRegistry &registry) {
  registry.insert<DLTIDialect, LLVM::LLVMDialect>();
  registerLLVMDialectImport(registry);
}

LogicalResult analysis::importFunctions(std::unique_ptr<llvm::Module> code,
                                        const llvm::StringSet<> &names,
                                        SymbolTable &symbols, Operation *place,
                                        Location loc) {
  for (llvm::Function &function : *code)
    if (!names.contains(function.getName())) {
      function.deleteBody();
      function.setComdat(nullptr);
    }
  for (llvm::Function &function : llvm::make_early_inc_range(*code))
    if (function.isDeclaration() && function.use_empty())
      function.eraseFromParent();
  ScopedDiagnosticHandler silence(loc.getContext(),
                                  [](Diagnostic &) { return success(); });
  OwningOpRef<ModuleOp> module = translateLLVMIRToModule(
      std::move(code), loc.getContext(), /*emitExpensiveWarnings=*/false,
      /*dropDICompositeTypeElements=*/true, /*loadAllDialects=*/false);
  if (!module)
    return failure();

  SmallVector<Operation *> added;
  for (Operation &op : module->getOps()) {
    if (!isa<LLVM::LLVMFuncOp, LLVM::GlobalOp>(op))
      continue;
    Operation *own = symbols.lookup(SymbolTable::getSymbolName(&op));
    if (own && own->getName() != op.getName())
      return failure();
    if (!own)
      added.push_back(&op);
  }
  for (Operation *op : added) {
    op->remove();
    op->walk([&](Operation *inner) { inner->setLoc(loc); });
    SymbolTable::setSymbolVisibility(op, SymbolTable::Visibility::Private);
    symbols.insert(op, place->getIterator());
  }
  return success();
}
