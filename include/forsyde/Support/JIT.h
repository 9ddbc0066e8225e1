//===- JIT.h - Code that runs inside the compiler ---------------*- C++ -*-===//

#ifndef FORSYDE_SUPPORT_JIT_H
#define FORSYDE_SUPPORT_JIT_H

#include "llvm/ExecutionEngine/Orc/LLJIT.h"

namespace forsyde {

/// A JIT that does not optimise. Its code sees the C library, and that of C++
/// if `withCXX`.
llvm::Expected<std::unique_ptr<llvm::orc::LLJIT>> createJIT(bool withCXX);

} // namespace forsyde

#endif // FORSYDE_SUPPORT_JIT_H
