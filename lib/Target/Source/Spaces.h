//===- Spaces.h - White space that only Clang accepts -----------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_SOURCE_SPACES_H
#define FORSYDE_LIB_TARGET_SOURCE_SPACES_H

#include <string>

namespace forsyde::source {

/// Code that was copied from a page may have non-breaking spaces and the like,
/// which GCC refuses. Makes plain spaces of those between its tokens.
std::string makeSpacesPlain(const std::string &code, bool isCXX);

} // namespace forsyde::source

#endif // FORSYDE_LIB_TARGET_SOURCE_SPACES_H
