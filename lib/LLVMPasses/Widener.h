//===- Widener.h - Masked vectorisation across items ------------*- C++ -*-===//

#ifndef FORSYDE_LIB_LLVMPASSES_WIDENER_H
#define FORSYDE_LIB_LLVMPASSES_WIDENER_H

#include "LaneCosts.h"

namespace forsyde {

/// Puts the vector loops that are worth it before the scalar one. Returns
/// whether there are any.
bool addVectorLoops(const LaneAnalysis &lanes, const LaneCosts &costs,
                    llvm::ScalarEvolution &evolution);

} // namespace forsyde

#endif // FORSYDE_LIB_LLVMPASSES_WIDENER_H
