//===- LongJump.h - Errors of the image libraries ---------------*- C++ -*-===//
//
// libpng and libjpeg expect their handlers of errors not to return. So the
// functions that call them own nothing: what must be freed belongs to the
// caller of `attempt`.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DATA_LONGJUMP_H
#define FORSYDE_LIB_DATA_LONGJUMP_H

#include "llvm/ADT/STLFunctionalExtras.h"

#include <csetjmp>
#include <optional>
#include <string>

namespace forsyde::data {

inline thread_local std::string libraryMessage;
inline thread_local std::jmp_buf onLibraryError;

/// Returns the message with which `calls` was abandoned, if it was.
inline std::optional<std::string> attempt(llvm::function_ref<void()> calls) {
  if (setjmp(onLibraryError) != 0) // NOLINT(modernize-avoid-setjmp-longjmp)
    return libraryMessage;
  calls();
  return std::nullopt;
}

[[noreturn]] inline void abandon(const char *message) {
  libraryMessage = message;
  std::longjmp(onLibraryError, 1); // NOLINT(modernize-avoid-setjmp-longjmp)
}

} // namespace forsyde::data

#endif // FORSYDE_LIB_DATA_LONGJUMP_H
