//===- Escapes.h - Addresses that may end up on the heap --------*- C++ -*-===//

#ifndef FORSYDE_LIB_TARGET_STUB_ESCAPES_H
#define FORSYDE_LIB_TARGET_STUB_ESCAPES_H

#include "mlir/IR/Operation.h"

namespace forsyde::stub {

/// Whether the users' functions in a plan allocate memory, and might keep the
/// address of one of their variables, constants or functions there. The runtime
/// cannot see such a pointer when it moves the state to another library.
bool mayPointFromHeap(mlir::Operation *plan);

} // namespace forsyde::stub

#endif // FORSYDE_LIB_TARGET_STUB_ESCAPES_H
