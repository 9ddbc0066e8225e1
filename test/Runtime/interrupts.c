// A call under a watch gives the same results, and stops when it is told to.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"
#include "forsyde/Runtime/Parts.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static pthread_t caller;
static atomic_bool wasAsked;

static bool never(void) { return false; }

static bool always(void) {
  EXPECT(pthread_equal(pthread_self(), caller));
  return wasAsked = true;
}

static void testResults(Model model, int64_t lanes, int64_t cost,
                        forsyde_options options) {
  useModel(model, lanes);
  for (int32_t i = 0; i < program.numKernels; ++i)
    kernels[i].cost = cost;
  Data data = makeData(21);
  forsyde_instance *instance = createWith(options);
  forsydePartTable.watch(instance, never);
  EXPECT(run(instance, 21, data.x, data.y) == FORSYDE_OK && isRight(data));
  destroy(instance);
}

static ForSyDeFunction *original;

/// Is slow until the caller has been asked. Then all the rest would be quick.
static void dawdle(void *const *buffers, int64_t ticks, int64_t tickBegin,
                   int64_t tickEnd, int64_t laneBegin, int64_t laneEnd) {
  if (!wasAsked)
    usleep(50000);
  original(buffers, ticks, tickBegin, tickEnd, laneBegin, laneEnd);
}

static void testStop(Model model, int64_t lanes, int64_t ticks,
                     forsyde_options options) {
  useModel(model, lanes);
  program.partition = (ForSyDePartition){.byTicks = true, .whyNotByLanes = ""};
  ForSyDeKernel *kernel = &kernels[model == Mixed || model == Triangle];
  original = kernel->function;
  kernel->function = dawdle;
  kernel->cost = 1000;
  wasAsked = false;
  Data data = makeData(ticks);
  forsyde_instance *instance = createWith(options);
  forsydePartTable.watch(instance, always);
  EXPECT(run(instance, ticks, data.x, data.y) == FORSYDE_DEVICE_ERROR);
  EXPECT(errorHas(instance, "interrupted") && !isRight(data));
  EXPECT(run(instance, ticks, data.x, data.y) == FORSYDE_DEVICE_ERROR);

  forsydePartTable.watch(instance, NULL);
  EXPECT(forsydeReset(instance) == FORSYDE_OK);
  EXPECT(run(instance, ticks, data.x, data.y) == FORSYDE_OK && isRight(data));
  destroy(instance);
}

static void launchOften(forsyde_instance *instance, int64_t ticks) {
  for (int i = 0; i < 500; ++i)
    forsydeLaunch(instance, 0, 0, ticks);
}

/// An interrupted call has to wait for all that it has enqueued.
static void testQueueStaysShort(void) {
  useModel(Scale, 3);
  program.runBlock = launchOften;
  Data data = makeData(1);
  forsyde_instance *instance = create(FORSYDE_TARGET_GPU);
  forsydePartTable.watch(instance, never);
  EXPECT(run(instance, 1, data.x, data.y) == FORSYDE_OK && isRight(data));
  EXPECT(fake.launches == 500 && fake.longestQueue < 40);

  // A call that only enqueues must not wait.
  EXPECT(forsydeUseStream(instance, &fakeStream) == FORSYDE_OK);
  EXPECT(run(instance, 1, fakeAllocate(0, data.x, 12),
             fakeAllocate(0, NULL, 12)) == FORSYDE_OK);
  EXPECT(fake.longestQueue >= 500);
  destroy(instance);
}

int main(void) {
  caller = pthread_self();
  forsyde_options cpu = {.target = FORSYDE_TARGET_CPU};
  forsyde_options gpu = {.target = FORSYDE_TARGET_GPU};
  for (cpu.threads = 1; cpu.threads <= 3; cpu.threads += 2) {
    for (Model model = 0; model < NumModels; ++model)
      for (int64_t cost = 1; cost <= 1000000; cost *= 1000) {
        testResults(model, 7, cost, cpu);
        testResults(model, 2501, cost, cpu);
      }
    testStop(Scale, 1000000, 1, cpu);
    testStop(Sum, 100, 10000, cpu);
    testStop(Mixed, 1000, 1, cpu);
    testStop(Triangle, 101, 1, cpu);
  }
  testResults(Triangle, 7, 1, gpu);
  testResults(PingPong, 7, 1, gpu);
  testStop(Triangle, 101, 1, gpu);
  gpu.devices = (const int32_t[]){0, 0};
  gpu.num_devices = 2;
  testStop(Triangle, 101, 2, gpu);
  testQueueStaysShort();
}
