//===- Error.c - Why a call failed ----------------------------------------===//

#include "Core/Core.h"

/// Records a failure, unless an earlier one is there. Returns false.
FORSYDE_CORE bool forsydeFail(ForSyDeError *error, forsyde_status status,
                              const char *format, ...) {
  if (error->status != FORSYDE_OK)
    return false;
  error->status = status;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof(error->message), format, arguments);
  va_end(arguments);
  return false;
}

FORSYDE_CORE void forsydeClearError(ForSyDeError *error) {
  error->status = FORSYDE_OK;
  error->message[0] = '\0';
}

FORSYDE_CORE bool forsydeFailForMemory(ForSyDeError *error) {
  return forsydeFail(error, FORSYDE_OUT_OF_MEMORY, "out of host memory");
}
