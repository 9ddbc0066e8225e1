//===- SharedLibrary.h - Libraries that are loaded on demand ----*- C++ -*-===//

#ifndef FORSYDE_SUPPORT_SHAREDLIBRARY_H
#define FORSYDE_SUPPORT_SHAREDLIBRARY_H

#include <dlfcn.h>

namespace forsyde {

/// It stays loaded until the program ends.
class SharedLibrary {
public:
  explicit SharedLibrary(const char *file, int flags = 0)
      : handle(dlopen(file, RTLD_NOW | flags)) {}

  /// Sets `pointer` to a symbol. Fails if that or the library is missing.
  template <typename T>
  bool operator()(T *&pointer, const char *symbol) const {
    pointer = handle ? reinterpret_cast<T *>(dlsym(handle, symbol)) : nullptr;
    return pointer != nullptr;
  }

private:
  void *handle;
};

} // namespace forsyde

#endif // FORSYDE_SUPPORT_SHAREDLIBRARY_H
