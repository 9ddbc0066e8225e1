//===- Passes.h - What is known of users' functions -------------*- C++ -*-===//

#ifndef FORSYDE_ANALYSIS_PASSES_H
#define FORSYDE_ANALYSIS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace forsyde {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "forsyde/Analysis/Passes.h.inc"

} // namespace forsyde

#endif // FORSYDE_ANALYSIS_PASSES_H
