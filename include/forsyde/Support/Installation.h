//===- Installation.h - Files that the compiler needs -----------*- C++ -*-===//
//
// The build tree and the package have one layout, found from the running
// program, so that either may be moved:
//
//   bin/forsyde
//   lib/forsyde/libforsyde_runtime.a
//   lib/forsyde/clang/include/         Clang's own headers
//   lib/forsyde/cuda/                  a CUDA toolkit; optional
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_SUPPORT_INSTALLATION_H
#define FORSYDE_SUPPORT_INSTALLATION_H

#include <optional>
#include <string>

namespace forsyde {

/// The argument for Clang's `-resource-dir`.
std::string getClangResourceDir();

/// The static library that every compiled model is linked with.
std::string getRuntimeArchive();

/// Finds NVIDIA's math library in the toolkit that `CUDA_HOME` names. Without
/// that variable, looks in `lib/forsyde/cuda`, among Python's packages, beside
/// the `nvcc` on the path and in the usual places.
std::optional<std::string> findLibdevice();

} // namespace forsyde

#endif // FORSYDE_SUPPORT_INSTALLATION_H
