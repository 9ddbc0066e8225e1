//===- Error.h - Why a call failed --------------------------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_ERROR_H
#define FORSYDE_LIB_RUNTIME_ERROR_H

#include "forsyde/Runtime/Types.h"

#include <stdbool.h>

typedef struct Error {
  forsyde_status status;
  char message[512];
} Error;

/// Records a failure, unless an earlier one is there. Returns false, as does
/// every function of the runtime that has failed.
__attribute__((format(printf, 3, 4))) bool
forsydeFail(Error *error, forsyde_status status, const char *format, ...);

void forsydeClearError(Error *error);

#endif // FORSYDE_LIB_RUNTIME_ERROR_H
