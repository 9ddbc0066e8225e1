//===- Schedule.h - The period of a dataflow network ------------*- C++ -*-===//
//
// A synchronous network is the case in which every rate is 1.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_SCHEDULE_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_SCHEDULE_H

#include "Network.h"

namespace forsyde::systemc {

/// Whether the balance equations have a solution. Reports nothing.
bool isConsistent(const Network &network);

/// Sets the `firings` of each process and the network's `clusters`, or reports
/// a channel whose rates are inconsistent or a cycle that deadlocks.
mlir::LogicalResult computeSchedule(Network &network);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_SCHEDULE_H
