//===- Programs.h - Small programs, as stubs describe them --------*- C -*-===//
//
// Each has an input x and an output y, of a `uint32_t` for each lane.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_TEST_RUNTIME_PROGRAMS_H
#define FORSYDE_TEST_RUNTIME_PROGRAMS_H

#include "FakeCuda.h"

#include <string.h>

typedef enum Model {
  /// y = x * gain, a parameter that starts as 3. One `parallel` kernel.
  Scale,
  /// y = 7 + the sum of x so far. One `lanes` kernel.
  Sum,
  /// y = x + 1, plus in even lanes a static count that starts at 100. The
  /// device fills scratch, the host the even lanes, the device the odd ones.
  Mixed,
  /// y = 3 * (x + the previous y), from 7. Device and host alternate each tick.
  PingPong,
  /// y = 0 + 1 + ... + (x - 1), by a loop of at most a million rounds.
  Triangle,
  /// y = x + the x three lanes further on, if any. One `parallel` kernel.
  LookAhead,
  NumModels
} Model;

enum { MaxBuffers = 6 };

/// The tables of the model that is in use, which a test may change.
extern ForSyDeModel tables;
/// The GPU's program. The CPU's has the same kernels, and runs all on the host.
extern ForSyDeProgram program;
extern ForSyDeKernel kernels[3];
extern ForSyDeUse uses[MaxBuffers];
extern ForSyDeBufferInfo buffers[MaxBuffers];
extern ForSyDeFootprint footprints[3][5];

/// Fills the tables, and resets the fake.
void useModel(Model model, int64_t lanes);
forsyde_instance *create(forsyde_target target);
forsyde_instance *createWith(forsyde_options options);
forsyde_status run(forsyde_instance *instance, int64_t ticks, const void *x,
                   void *y);
/// Destroys the only instance, and checks that it leaves nothing behind.
void destroy(forsyde_instance *instance);
bool errorHas(const forsyde_instance *instance, const char *text);

/// The input of all tests, and the output that the model has to give from the
/// start, computed plainly.
typedef struct Data {
  uint32_t *x, *y, *expected;
  int64_t bytes;
} Data;

/// Valid until the next call.
Data makeData(int64_t ticks);
/// Gives Triangle inputs that take three rounds at most.
void shortenLoops(Data data);
static inline bool isRight(Data data) {
  return memcmp(data.y, data.expected, data.bytes) == 0;
}

#endif // FORSYDE_TEST_RUNTIME_PROGRAMS_H
