//===- Installation.h - Files that the compiler needs -----------*- C++ -*-===//
//
// The build tree and the package have one layout, found from the running
// program, so that either may be moved:
//
//   bin/forsyde
//   lib/forsyde/libforsyde_runtime.a
//   lib/forsyde/clang/include/         Clang's own headers
//   lib/forsyde/blocks/                the library of blocks
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_SUPPORT_INSTALLATION_H
#define FORSYDE_SUPPORT_INSTALLATION_H

#include <string>

namespace forsyde {

/// The argument for Clang's `-resource-dir`.
std::string getClangResourceDir();

/// The folder in which any model finds blocks.
std::string getBlocksDir();

/// The static library that every compiled model is linked with.
std::string getRuntimeArchive();

} // namespace forsyde

#endif // FORSYDE_SUPPORT_INSTALLATION_H
