//===- Tracer.cpp - The IR after each pass, and the time taken ------------===//

#include "Tracer.h"
#include "mlir/Pass/Pass.h"

using namespace mlir;
using namespace forsyde::driver;

Tracer::Tracer(MLIRContext &context, bool printsIR, bool printsTimes)
    : printsIR(printsIR) {
  manager.setEnabled(printsTimes);
  root = manager.getRootScope();
  if (!printsIR && !printsTimes)
    return;
  context.registerActionHandler(
      [this](function_ref<void()> run, const tracing::Action &action) {
        if (const auto *pass = dyn_cast<PassExecutionAction>(&action))
          runPass(*pass, run);
        else
          run();
      });
}

void Tracer::runPass(const PassExecutionAction &action,
                     function_ref<void()> run) {
  const Pass &pass = action.getPass();
  // MLIR wraps each nested pipeline in a pass that has no flag of its own.
  if (pass.getArgument().empty())
    return run();
  time(pass.getName(), run);
  if (!printsIR)
    return;

  // Standard error has no buffer, so the text goes there in one piece.
  std::string text;
  llvm::raw_string_ostream os(text);
  os << "// -----// IR Dump After " << pass.getName() << " ("
     << pass.getArgument() << ") //----- //\n";
  Operation *op = action.getOp();
  op->print(os, OpPrintingFlags().useLocalScope(op->getBlock() != nullptr));
  llvm::errs() << text << "\n\n";
}
