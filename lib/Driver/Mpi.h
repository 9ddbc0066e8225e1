//===- Mpi.h - This process as a rank of an MPI job -------------*- C++ -*-===//
//
// Open MPI is loaded when it is asked for, and called through its ABI. So the
// program builds and runs without it.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_DRIVER_MPI_H
#define FORSYDE_LIB_DRIVER_MPI_H

#include "llvm/Support/Error.h"

namespace forsyde::driver {

/// A process joins at most once. If it exits before `leave`, the job is
/// aborted; so a rank that fails just returns its error. MPI's own failures
/// abort too.
class MpiJob {
public:
  static llvm::Expected<MpiJob> join();
  void leave();

  /// Sleeps until every rank has come here.
  void waitForAll();
  /// Returns the first rank's text.
  std::string broadcast(std::string text);

  /// Fails unless the ranks can write their own bytes of that file side by
  /// side.
  llvm::Error checkShareable(llvm::StringRef path,
                             const std::string &staged) const;

  int rank = 0, size = 1;
  /// The rank's place among those on its machine, and their number.
  int localRank = 0, localSize = 1;
  /// Its share of the processors that those ranks may run on.
  int numProcessors = 1;

private:
  MpiJob() = default;
  void lookAround();
};

} // namespace forsyde::driver

#endif // FORSYDE_LIB_DRIVER_MPI_H
