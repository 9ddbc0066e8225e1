//===- Isolation.h - Work that may crash ------------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_DRIVER_ISOLATION_H
#define FORSYDE_LIB_DRIVER_ISOLATION_H

#include "llvm/Support/Error.h"

#include <chrono>
#include <string>
#include <vector>

namespace forsyde::driver {

/// Blocks of zeros that this process shares with its later children.
class SharedMemory {
public:
  SharedMemory() = default;
  SharedMemory(const SharedMemory &) = delete;
  SharedMemory &operator=(const SharedMemory &) = delete;
  ~SharedMemory();

  /// Room for `count` things of `bytes` each, aligned for any use.
  llvm::Expected<char *> allocate(int64_t count, int64_t bytes);

private:
  std::vector<llvm::MutableArrayRef<char>> mappings;
  /// What is left of the last mapping.
  llvm::MutableArrayRef<char> spare;
};

struct Outcome {
  /// How the work ended early, if it did: `crashes (Segmentation fault)`.
  std::string accident;
  /// What it wrote to standard output.
  std::string printed;
};

/// Does `work` in a child process, which starts from the present state of the C
/// library and has an empty standard input. A `limit` of zero is none.
llvm::Expected<Outcome> isolate(llvm::function_ref<llvm::Error()> work,
                                std::chrono::seconds limit = {});

} // namespace forsyde::driver

#endif // FORSYDE_LIB_DRIVER_ISOLATION_H
