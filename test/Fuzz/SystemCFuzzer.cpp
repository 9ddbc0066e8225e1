//===- SystemCFuzzer.cpp - Any bytes as ForSyDe-SystemC's XML -------------===//
//
// Stops before Clang. The components of a network come from the current folder.
//
//===----------------------------------------------------------------------===//

#include "../../lib/Import/SystemC/Network.h"
#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;
using namespace forsyde::systemc;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  ScopedDiagnosticHandler quiet(&context,
                                [](Diagnostic &) { return success(); });
  Network network;
  (void)readNetwork({data, size}, StringAttr::get(&context, "top.xml"),
                    network);
  return 0;
}
