//===- Adapters.cpp - The C++ of a ForSyDe-SystemC model ------------------===//

#include "Adapters.h"
#include "TokenCalls.h"
#include "forsyde/Dialect/Plan/IR/PlanOps.h"
#include "forsyde/Import/C/Words.h"
#include "forsyde/Import/SystemC/ImportSystemC.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace forsyde;

static StringRef getSource(Operation *op) {
  auto text = op->getAttrOfType<StringAttr>(ForSyDeDialect::kSourceAttrName);
  return text ? text.getValue() : "";
}

namespace {
class Adapters final : public c::Restatement {
public:
  Adapters(ModuleOp plan, const stub::Interface &interface);

  const c::Signature *getSignature(StringRef symbol) override {
    auto found = signatures.find(symbol);
    return found == signatures.end() ? nullptr : &found->second;
  }
  std::string findDeviceObstacle(StringRef) override { return "C++"; }
  void addCaller(StringRef, bool) override {}
  FailureOr<Text> write(bool) override {
    return Text{{}, code, /*hasStatics=*/true};
  }
  bool isTaken(StringRef name) const override { return words.contains(name); }

private:
  std::string code;
  llvm::StringSet<> words;
  llvm::StringMap<c::Signature> signatures;
};
} // namespace

Adapters::Adapters(ModuleOp plan, const stub::Interface &interface)
    : code(getSource(plan)) {
  words.insert_range(getWords(code));
  code += "\n// The adapters, under the names of their processes.\n";
  SymbolTable symbols(plan);
  for (const source::TokenCall &call : source::findTokenCalls(plan, symbols)) {
    auto function = symbols.lookup<LLVM::LLVMFuncOp>(call.callee);
    if (!function || getSource(function).empty() ||
        signatures.contains(call.callee))
      continue;
    c::Signature &signature = signatures[call.callee];
    signature.name = ("fire_" + call.callee).str();
    while (!words.insert(signature.name).second)
      signature.name += '_';
    code += "static constexpr auto &" + signature.name +
            " = forsyde_support::" + getSource(function).str() + ";\n";
    for (auto [index, element] : llvm::enumerate(call.elements))
      signature.parameters.push_back({interface.spell(element),
                                      /*isPointer=*/true,
                                      index < call.numInputs});
  }
}

std::unique_ptr<c::Restatement>
source::readAdapters(ModuleOp plan, const stub::Interface &interface) {
  return std::make_unique<Adapters>(plan, interface);
}

bool source::hasSharedVariables(ModuleOp plan) {
  return plan->hasAttr(kLanguageAttrName) &&
         llvm::any_of(plan.getOps<LLVM::GlobalOp>(), [](LLVM::GlobalOp op) {
           // The importer's variables, and those of the standard library.
           StringRef name = op.getName();
           return !op.getConstant() &&
                  (op.getValueOrNull() || op.getInitializerBlock()) &&
                  !name.contains("forsyde_") && !name.starts_with("_ZSt");
         });
}
