//===- GraphMLFuzzer.cpp - Any bytes as a model ---------------------------===//
//
// Stops before Clang, which would take nearly all the time.
//
//===----------------------------------------------------------------------===//

#include "../../lib/Import/GraphML/Model.h"

using namespace mlir;
using namespace forsyde::graphml;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  ScopedDiagnosticHandler quiet(&context,
                                [](Diagnostic &) { return success(); });
  Model model;
  model.file = StringAttr::get(&context, "model.graphml");
  if (succeeded(readModel({data, size}, model)) &&
      succeeded(model.getSizes().solve(/*dynamic=*/{})))
    (void)elaborate(model);
  return 0;
}
