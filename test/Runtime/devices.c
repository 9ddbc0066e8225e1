// Calls that are divided among devices, and a stream that changes.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

#include <pthread.h>

enum { Lanes = 101 };

static bool divisionHas(const forsyde_instance *instance, const char *text) {
  return strstr(forsydeGetDivision(instance), text) != NULL;
}

/// Gives a model the figures that a stub would.
static void useDivided(Model model) {
  useModel(model, Lanes);
  fake.devices = 2;
  program.partition =
      (ForSyDePartition){.byTicks = model != Sum && model != PingPong,
                         .byLanes = model != PingPong && model != Triangle,
                         .whyNotByTicks = "of feedback",
                         .whyNotByLanes = "of a loop"};
  kernels[0].isDivided = true;
  for (int32_t i = 0; i < tables.numBuffers; ++i)
    if (buffers[i].tokenBytes == 4 * Lanes)
      uses[i].rows = (ForSyDeRows){Lanes, 4, 0};
  if (model == LookAhead)
    uses[0].rows.halo = 3;
}

static const int32_t ordinals[] = {0, 1, 0};
static const forsyde_options threeDevices = {
    .size = sizeof(forsyde_options), .devices = ordinals, .num_devices = 3};

static void testCall(Model model, int64_t ticks, const char *division) {
  useDivided(model);
  Data data = makeData(ticks);
  forsyde_instance *instance = createWith(threeDevices);
  EXPECT(run(instance, ticks, data.x, data.y) == FORSYDE_OK && isRight(data));
  EXPECT(divisionHas(instance, division));
  EXPECT(forsydeGetLaunches(instance) == fake.launches);
  destroy(instance);
}

static void testEachPartMovesItsOwn(void) {
  useDivided(LookAhead);
  Data data = makeData(2);
  forsyde_instance *instance = createWith(threeDevices);
  EXPECT(run(instance, 2, data.x, data.y) == FORSYDE_OK && isRight(data));
  // Two cuts, with a halo of three lanes on both sides, in two ticks.
  EXPECT(fake.bytesCopied == (2 * data.bytes) + (2 * 2 * 3 * 4 * 2));
  EXPECT(fake.items == 2 * Lanes);
  destroy(instance);
}

static pthread_barrier_t meeting;
static ForSyDeFunction *scale;

static void meetAndScale(void *const *b, int64_t ticks, int64_t tickBegin,
                         int64_t tickEnd, int64_t laneBegin, int64_t laneEnd) {
  pthread_barrier_wait(&meeting);
  scale(b, ticks, tickBegin, tickEnd, laneBegin, laneEnd);
}

/// No part gets on until all three have begun, whatever the option `threads`.
static void testPartsRunSideBySide(void) {
  useDivided(Scale);
  pthread_barrier_init(&meeting, NULL, 3);
  scale = kernels[0].function;
  kernels[0].function = meetAndScale;
  kernels[0].isOnDevice = false;
  for (int32_t i = 0; i < tables.numBuffers; ++i)
    uses[i] = (ForSyDeUse){.onHost = true};
  Data data = makeData(3);
  forsyde_options options = threeDevices;
  options.threads = 1;
  forsyde_instance *instance = createWith(options);
  EXPECT(run(instance, 3, data.x, data.y) == FORSYDE_OK && isRight(data));
  EXPECT(divisionHas(instance, "divided by ticks into 3 parts"));
  destroy(instance);
}

static void testParameter(void) {
  useDivided(Scale);
  Data data = makeData(30);
  forsyde_instance *instance = createWith(threeDevices);
  EXPECT(run(instance, 30, data.x, data.y) == FORSYDE_OK && isRight(data));
  uint32_t gain = 1;
  EXPECT(forsydeSet(instance, 0, &gain) == FORSYDE_OK);
  int64_t allocations = fake.allocations;
  EXPECT(run(instance, 30, data.x, data.y) == FORSYDE_OK);
  EXPECT(memcmp(data.x, data.y, data.bytes) == 0);
  EXPECT(fake.allocations == allocations);
  destroy(instance);
}

/// The state passes from a divided call to one on device memory, to an instance
/// on the CPU, and back.
static void testState(void) {
  useDivided(Sum);
  Data data = makeData(8);
  int64_t part = 2 * Lanes;
  forsyde_instance *divided = createWith(threeDevices);
  forsyde_instance *single = create(FORSYDE_TARGET_CPU);
  EXPECT(run(divided, 8, data.x, data.y) == FORSYDE_OK && isRight(data));
  memset(data.y, 0, data.bytes);
  EXPECT(forsydeReset(divided) == FORSYDE_OK);

  EXPECT(run(divided, 2, data.x, data.y) == FORSYDE_OK);
  EXPECT(run(divided, 2, fakeAllocate(0, data.x + part, 4 * part),
             data.y + part) == FORSYDE_OK);
  EXPECT(divisionHas(divided, "not divided, since an argument is in device"));
  uint32_t state[Lanes];
  EXPECT(forsydeSave(divided, state, sizeof(state)) == FORSYDE_OK);
  EXPECT(forsydeLoad(single, state, sizeof(state)) == FORSYDE_OK);
  EXPECT(run(single, 2, data.x + (2 * part), data.y + (2 * part)) ==
         FORSYDE_OK);
  EXPECT(forsydeSave(single, state, sizeof(state)) == FORSYDE_OK);
  EXPECT(forsydeLoad(divided, state, sizeof(state)) == FORSYDE_OK);
  EXPECT(run(divided, 2, data.x + (3 * part), data.y + (3 * part)) ==
         FORSYDE_OK);
  EXPECT(isRight(data));
  forsydeDestroy(single);
  destroy(divided);
}

static void testRefusals(void) {
  useDivided(PingPong);
  fake.devices = 1;
  forsyde_instance *instance = NULL;
  forsyde_options options = threeDevices;
  EXPECT(forsydeCreate(&tables, &instance, &options) ==
         FORSYDE_INVALID_ARGUMENT);
  EXPECT(errorHas(NULL, "there is no CUDA device 1") && fake.live == 0);
  options.devices = NULL;
  EXPECT(forsydeCreate(&tables, &instance, &options) ==
         FORSYDE_INVALID_ARGUMENT);
}

/// Whichever call of the driver fails, a reset mends it and nothing is left.
static void testFailures(void) {
  for (int64_t failing = 1;; ++failing) {
    useDivided(Sum);
    Data data = makeData(2);
    forsyde_options options = threeDevices;
    options.target = FORSYDE_TARGET_GPU;
    fake.failingCall = failing;
    forsyde_instance *instance = NULL;
    if (forsydeCreate(&tables, &instance, &options) != FORSYDE_OK) {
      EXPECT(fake.live == 0);
      continue;
    }
    forsyde_status status = run(instance, 2, data.x, data.y);
    bool hasFailed = fake.calls >= failing;
    EXPECT((status != FORSYDE_OK) == hasFailed);
    fake.failingCall = 0;
    EXPECT(forsydeReset(instance) == FORSYDE_OK);
    EXPECT(run(instance, 2, data.x, data.y) == FORSYDE_OK && isRight(data));
    destroy(instance);
    if (!hasFailed)
      return;
  }
}

/// The fake runs nothing until it must, so the private stream has to follow the
/// caller's by an event.
static void testChangeOfStream(void) {
  useModel(Sum, Lanes);
  Data data = makeData(4);
  int64_t half = 2 * Lanes;
  forsyde_instance *instance = create(FORSYDE_TARGET_GPU);
  void *x = fakeAllocate(0, data.x, 4 * half);
  void *y = fakeAllocate(0, NULL, 4 * half);
  EXPECT(forsydeUseStream(instance, &fakeForeignStream) ==
         FORSYDE_INVALID_ARGUMENT);
  int64_t waits = fake.waits;
  EXPECT(forsydeUseStream(instance, &fakeStream) == FORSYDE_OK);
  EXPECT(run(instance, 2, x, y) == FORSYDE_OK);
  EXPECT(forsydeUseStream(instance, NULL) == FORSYDE_OK);
  EXPECT(fake.waits == waits);
  EXPECT(run(instance, 2, data.x + half, data.y + half) == FORSYDE_OK);
  fakePeek(data.y, y, 4 * half);
  EXPECT(isRight(data));
  destroy(instance);
}

int main(void) {
  testCall(Scale, 100, "divided by ticks into 3 parts");
  testCall(Scale, 4, "divided by lanes into 3 parts");
  testCall(Sum, 100, "divided by lanes into 3 parts");
  testCall(Triangle, 2, "divided by ticks into 2 parts");
  testCall(Triangle, 1, "since there are too few ticks, and of a loop");
  testCall(PingPong, 3, "not divided, since of feedback, and of a loop");
  testEachPartMovesItsOwn();
  testPartsRunSideBySide();
  testParameter();
  testState();
  testRefusals();
  testFailures();
  testChangeOfStream();
}
