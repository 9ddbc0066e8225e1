// How CPU kernels are spread over threads, and calls from several threads.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

#include <fenv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static ForSyDeFunction *original;
static atomic_int chunks;

static void spy(void *const *buffers, int64_t ticks, int64_t tickBegin,
                int64_t tickEnd, int64_t laneBegin, int64_t laneEnd) {
  EXPECT(fegetround() == FE_TONEAREST);
  ++chunks;
  original(buffers, ticks, tickBegin, tickEnd, laneBegin, laneEnd);
}

static int countChunks(Model model, int64_t lanes, int64_t ticks, int64_t cost,
                       int threads) {
  useModel(model, lanes);
  ForSyDeKernel *kernel = &kernels[model == Mixed];
  original = kernel->function;
  kernel->function = spy;
  kernel->cost = cost;
  kernel->items = 1;
  chunks = 0;
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.target = FORSYDE_TARGET_CPU;
  options.threads = threads;
  forsyde_instance *instance = NULL;
  EXPECT(forsydeCreate(&tables, &instance, &options) == FORSYDE_OK);
  Data data = makeData(ticks);
  EXPECT(run(instance, ticks, data.x, data.y) == FORSYDE_OK && isRight(data));
  EXPECT(fegetround() == FE_UPWARD && fake.calls == 0);
  destroy(instance);
  return chunks;
}

enum { LocalBytes = 100000 };

/// Fills the locals with a mark that another thread would spoil.
static void useLocals(void *const *buffers, int64_t ticks, int64_t tickBegin,
                      int64_t tickEnd, int64_t laneBegin, int64_t laneEnd) {
  char *locals = buffers[kernels[0].numBuffers];
  char mark = (char)++chunks;
  memset(locals, mark, LocalBytes);
  usleep(100);
  original(buffers, ticks, tickBegin, tickEnd, laneBegin, laneEnd);
  EXPECT(locals[0] == mark && locals[LocalBytes - 1] == mark);
}

static void testLocals(void) {
  useModel(Scale, 1001);
  int64_t bytes = INT64_MAX / 2;
  original = kernels[0].function;
  kernels[0].function = useLocals;
  kernels[0].localBytes = &bytes;
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.target = FORSYDE_TARGET_CPU;
  options.threads = 3;
  forsyde_instance *instance = NULL;
  EXPECT(forsydeCreate(&tables, &instance, &options) == FORSYDE_OUT_OF_MEMORY);
  EXPECT(strstr(forsydeGetError(NULL), "bytes that a kernel works in"));

  bytes = LocalBytes;
  EXPECT(forsydeCreate(&tables, &instance, &options) == FORSYDE_OK);
  Data data = makeData(300);
  EXPECT(run(instance, 300, data.x, data.y) == FORSYDE_OK && isRight(data));
  // Now the further threads get no memory, and leave their work to the first.
  bytes = INT64_MAX / 2;
  EXPECT(forsydeReset(instance) == FORSYDE_OK);
  data = makeData(300);
  EXPECT(run(instance, 300, data.x, data.y) == FORSYDE_OK && isRight(data));
  destroy(instance);
}

enum { Callers = 4, CallerTicks = 500 };

static void *callTickByTick(void *argument) {
  const Data *data = argument;
  for (int life = 0; life < 20; ++life) {
    forsyde_instance *instance = create(FORSYDE_TARGET_CPU);
    for (int tick = 0; tick < CallerTicks; ++tick) {
      uint32_t y = 0;
      EXPECT(run(instance, 1, data->x + tick, &y) == FORSYDE_OK);
      EXPECT(y == data->expected[tick]);
    }
    forsydeDestroy(instance);
  }
  return NULL;
}

/// Instances that come and go on several threads each count by themselves.
static void testStaticsOfConcurrentInstances(void) {
  useModel(Mixed, 1);
  Data data = makeData(CallerTicks);
  pthread_t threads[Callers];
  for (int i = 0; i < Callers; ++i)
    EXPECT(pthread_create(&threads[i], NULL, callTickByTick, &data) == 0);
  for (int i = 0; i < Callers; ++i)
    EXPECT(pthread_join(threads[i], NULL) == 0);
}

int main(void) {
  testStaticsOfConcurrentInstances();
  testLocals();
  fesetround(FE_UPWARD);
  EXPECT(countChunks(Scale, 1001, 300, 1, 3) > 3);
  EXPECT(countChunks(Sum, 1001, 300, 1, 3) > 3);
  // A few costly items are shared out one by one.
  EXPECT(countChunks(Scale, 5, 1, 1000000, 3) == 5);
  EXPECT(countChunks(Sum, 5, 2, 1000000, 3) == 5);

  EXPECT(countChunks(Scale, 1001, 300, 1, 1) == 1);
  EXPECT(countChunks(Scale, 1001, 3, 1, 3) == 1);
  EXPECT(countChunks(Sum, 4, 100000, 1, 3) == 1);
  EXPECT(countChunks(Mixed, 1001, 300, 100, 3) == 1);
}
