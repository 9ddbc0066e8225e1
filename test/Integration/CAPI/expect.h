//===- expect.h - What the programs that call models share --------*- C -*-===//

#ifndef FORSYDE_TEST_INTEGRATION_CAPI_EXPECT_H
#define FORSYDE_TEST_INTEGRATION_CAPI_EXPECT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                      \
  ((condition) ? (void)0                                                       \
               : ((void)fprintf(stderr, "%s:%d: expected %s\n", __FILE__,      \
                                __LINE__, #condition),                         \
                  exit(1)))

/// The build defines TARGET.
static inline forsyde_options getOptions(void) {
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.target = TARGET;
  return options;
}

#endif // FORSYDE_TEST_INTEGRATION_CAPI_EXPECT_H
