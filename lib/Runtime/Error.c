//===- Error.c - Why a call failed ----------------------------------------===//

#include "Error.h"

#include <stdarg.h>
#include <stdio.h>

bool forsydeFail(Error *error, forsyde_status status, const char *format, ...) {
  if (error->status != FORSYDE_OK)
    return false;
  error->status = status;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(error->message, sizeof(error->message), format, arguments);
  va_end(arguments);
  return false;
}

void forsydeClearError(Error *error) {
  error->status = FORSYDE_OK;
  error->message[0] = '\0';
}
