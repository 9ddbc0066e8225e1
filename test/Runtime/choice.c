// How `auto` chooses. The test keeps the clock, and its kernels advance it.
// REDEFINE: %{runtime} = %{build}/lib/forsyde/libforsyde_runtime.a \
// REDEFINE:   -Wl,--wrap=clock_gettime
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"
#include "forsyde/Runtime/CostModel.h"

#include <time.h>

enum { Lanes = 20000, MaxTicks = 64 };

static int64_t nanoseconds;
/// A call's true time over its estimate, on the CPU and on the GPU.
static double slowness[2];
static ForSyDeFunction *original;
static Data data;
static int64_t ticksDone;

// NOLINTNEXTLINE(readability-identifier-naming)
int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
  *time = (struct timespec){nanoseconds / 1000000000, nanoseconds % 1000000000};
  return 0;
}

static double estimate(bool onGpu) {
  ForSyDeCall call = {.ticks = 1, .hostBytes = 8 * Lanes, .threads = 1};
  return (onGpu ? forsydeEstimateGpu : forsydeEstimateCpu)(&program, call);
}

static void slowKernel(void *const *buffers, int64_t ticks, int64_t tickBegin,
                       int64_t tickEnd, int64_t laneBegin, int64_t laneEnd) {
  bool onGpu =
      (uintptr_t)buffers[0] - (uintptr_t)data.x >= (uintptr_t)data.bytes;
  nanoseconds +=
      (int64_t)(1e9 * (double)ticks * estimate(onGpu) * slowness[onGpu]);
  original(buffers, ticks, tickBegin, tickEnd, laneBegin, laneEnd);
}

/// A model whose tick is estimated to take about that long on the CPU.
static void prepare(double seconds) {
  useModel(Sum, Lanes);
  data = makeData(MaxTicks);
  original = kernels[0].function;
  kernels[0].function = slowKernel;
  kernels[0].cost = 1000000;
  kernels[0].cost = (int64_t)(1e6 * seconds / estimate(false));
  slowness[0] = slowness[1] = 1;
  ticksDone = 0;
}

static forsyde_instance *createAuto(int64_t expectedTicks) {
  return createWith(
      (forsyde_options){.threads = 1, .expected_ticks = expectedTicks});
}

/// Runs one tick for each letter: on the CPU for `c`, on the GPU for `G`.
static void expectTargets(forsyde_instance *instance, const char *targets) {
  for (; *targets; ++targets, ++ticksDone) {
    int64_t at = ticksDone * Lanes;
    EXPECT(run(instance, 1, data.x + at, data.y + at) == FORSYDE_OK);
    EXPECT((forsydeGetTarget(instance) == FORSYDE_TARGET_GPU) ==
           (*targets == 'G'));
  }
  EXPECT(memcmp(data.y, data.expected, 4 * ticksDone * Lanes) == 0);
}

static void expectOnly(int64_t expectedTicks, const char *targets) {
  forsyde_instance *instance = createAuto(expectedTicks);
  expectTargets(instance, targets);
  destroy(instance);
}

static void testStartingCuda(void) {
  // A small job never starts the driver.
  prepare(1e-3);
  expectOnly(0, "cccccccccccc");
  EXPECT(!fake.wasStarted);

  // Starting takes 0.4 s: one call pays for it, or the calls so far, or those
  // to come. It takes 10 ms where CUDA is running.
  prepare(1);
  expectOnly(0, "GGGGGG");
  prepare(0.09);
  expectOnly(0, "ccccGGGGGG");
  prepare(0.09);
  expectOnly(10, "GGGGGG");
  prepare(0.004);
  fake.isRunning = true;
  expectOnly(0, "ccGGGGGG");
}

static void testWrongEstimates(void) {
  // One long call shows that the work is costlier than it looked.
  prepare(0.01);
  slowness[0] = 100;
  expectOnly(0, "cGGGGGG");

  // The GPU gets a trial, and so does the CPU. The state follows both ways.
  prepare(0.001);
  slowness[1] = 2 * estimate(false) / estimate(true);
  expectOnly(1000000, "GGccccGGcccccccc");
}

/// A side that was disturbed during its trial is not written off.
static void testRetrial(void) {
  prepare(0.001);
  slowness[1] = 2 * estimate(false) / estimate(true);
  forsyde_instance *instance = createAuto(1000000);
  expectTargets(instance, "GGccccGGcc");
  slowness[1] = 1;
  for (int call = 0; call < 260; ++call)
    EXPECT(run(instance, 1, data.x, data.y) == FORSYDE_OK);
  EXPECT(forsydeGetTarget(instance) == FORSYDE_TARGET_GPU);
  EXPECT(fake.launches == 4 + 6);
  destroy(instance);
}

/// Returns how many of one call's ticks ran on the GPU.
static int64_t runOneLongCall(double slownessOfCpu) {
  prepare(0.001);
  slowness[0] = slownessOfCpu;
  forsyde_instance *instance = createAuto(0);
  EXPECT(run(instance, MaxTicks, data.x, data.y) == FORSYDE_OK &&
         isRight(data));
  destroy(instance);
  return fake.items / Lanes;
}

static void testProbes(void) {
  EXPECT(runOneLongCall(1) == 0 && !fake.wasStarted);
  EXPECT(runOneLongCall(100) == MaxTicks - 1);
  // Probes of a tick or two are too quick to trust, and a longer one follows.
  int64_t ticks = runOneLongCall(9);
  EXPECT(ticks >= MaxTicks - 8 && ticks < MaxTicks - 1);
}

static void testWhereDataLives(Model model, int64_t ticks, void *stream,
                               forsyde_target expected) {
  useModel(model, model == Scale ? 100 : 1);
  data = makeData(ticks);
  void *y = fakeAllocate(0, NULL, data.bytes);
  forsyde_instance *instance =
      createWith((forsyde_options){.threads = 1, .stream = stream});
  EXPECT(run(instance, ticks, fakeAllocate(0, data.x, data.bytes), y) ==
         FORSYDE_OK);
  fakeFinish();
  fakePeek(data.y, y, data.bytes);
  EXPECT(forsydeGetTarget(instance) == expected && isRight(data));
  EXPECT(run(instance, 1, data.x, data.y) == FORSYDE_OK);
  EXPECT(forsydeGetTarget(instance) == FORSYDE_TARGET_CPU);
  destroy(instance);
}

static void testOverruled(void) {
  prepare(1e-5);
  tables.wantsGpu = true;
  expectOnly(0, "GGGGGGGG");

  // The state fits the card, and a tick does not.
  prepare(1);
  fake.memory = 10 * Lanes;
  expectOnly(0, "cccc");
}

int main(void) {
  testStartingCuda();
  testWrongEstimates();
  testRetrial();
  testProbes();
  testWhereDataLives(Scale, 1, NULL, FORSYDE_TARGET_GPU);
  // Launches for each tick cost more than the copies, unless they may not wait.
  testWhereDataLives(PingPong, 1000, NULL, FORSYDE_TARGET_CPU);
  testWhereDataLives(PingPong, 1000, &fakeStream, FORSYDE_TARGET_GPU);
  testOverruled();
}
