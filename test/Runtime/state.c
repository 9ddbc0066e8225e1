// Parameters, reset, saved state, static variables and models that end.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

static void testParameter(forsyde_target target) {
  useModel(Scale, 1);
  forsyde_instance *instance = create(target);
  uint32_t gain = 5;
  uint32_t x = 2;
  uint32_t y = 0;
  EXPECT(forsydeSet(instance, 0, &gain) == FORSYDE_OK);
  gain = 11;
  EXPECT(forsydeReset(instance) == FORSYDE_OK);
  EXPECT(run(instance, 1, &x, &y) == FORSYDE_OK && y == 10);
  EXPECT(forsydeSet(instance, 0, fakeAllocate(0, &gain, 4)) == FORSYDE_OK);
  EXPECT(forsydeSet(instance, 0, NULL) == FORSYDE_INVALID_ARGUMENT);
  EXPECT(run(instance, 1, &x, &y) == FORSYDE_OK && y == 22);
  destroy(instance);
}

/// Two instances take turns on one stream of ticks, handing over their state.
static void testHandOver(Model model, forsyde_target second) {
  useModel(model, 3);
  Data data = makeData(8);
  forsyde_instance *instances[] = {create(FORSYDE_TARGET_GPU), create(second)};
  char state[12];
  int64_t bytes = forsydeGetStateBytes(instances[0]);
  EXPECT(bytes == 12);
  for (int64_t turn = 0; turn < 4; ++turn) {
    forsyde_instance *from = instances[turn % 2];
    EXPECT(run(from, 2, data.x + (6 * turn), data.y + (6 * turn)) ==
           FORSYDE_OK);
    EXPECT(forsydeSave(from, state, bytes) == FORSYDE_OK);
    EXPECT(forsydeLoad(instances[1 - (turn % 2)], state, bytes) == FORSYDE_OK);
  }
  EXPECT(isRight(data));
  forsydeDestroy(instances[0]);
  destroy(instances[1]);
}

static void testIndependence(Model model, forsyde_target target) {
  useModel(model, 3);
  Data data = makeData(4);
  uint32_t ignored[12];
  forsyde_instance *first = create(target);
  EXPECT(run(first, 2, data.x, data.y) == FORSYDE_OK);
  forsyde_instance *second = create(target);
  EXPECT(run(second, 4, data.x, ignored) == FORSYDE_OK);
  EXPECT(memcmp(ignored, data.expected, data.bytes) == 0);
  EXPECT(forsydeReset(second) == FORSYDE_OK);
  forsydeDestroy(second);
  EXPECT(run(first, 2, data.x + 6, data.y + 6) == FORSYDE_OK && isRight(data));

  memset(data.y, 0, data.bytes);
  EXPECT(forsydeReset(first) == FORSYDE_OK);
  EXPECT(run(first, 4, data.x, data.y) == FORSYDE_OK && isRight(data));
  destroy(first);
}

static ForSyDeProgress progress;
static ForSyDeFunction *scale;
static int releases;

static void release(void) { ++releases; }

/// Finds the end at the model's fifth tick, or fails there if x is 0.
static void scaleUntilEnd(void *const *buffers, int64_t ticks,
                          int64_t tickBegin, int64_t tickEnd, int64_t laneBegin,
                          int64_t laneEnd) {
  scale(buffers, ticks, tickBegin, tickEnd, laneBegin, laneEnd);
  progress.release = release;
  if (progress.tick + ticks <= 5)
    return;
  progress.end = 5;
  if (((const uint32_t *)buffers[0])[5 - progress.tick] == 0)
    strcpy(progress.error, "no token");
}

static void testEnd(void) {
  useModel(Scale, 1);
  progress.end = INT64_MAX;
  tables.statics =
      (const ForSyDeStatic[]){{&progress, sizeof(progress), true}, {NULL}};
  scale = kernels[0].function;
  kernels[0].function = scaleUntilEnd;
  forsyde_instance *instance = create(FORSYDE_TARGET_CPU);
  uint32_t x[8] = {1, 2, 3, 4, 5, 0};
  uint32_t y[8];
  void *arguments[] = {x, y};
  int64_t done = 0;
  EXPECT(run(instance, 3, x, y) == FORSYDE_OK);
  EXPECT(forsydeRun(instance, 8, arguments, &done) == FORSYDE_ENDED);
  EXPECT(done == 2 && errorHas(instance, "ended after 5 ticks"));
  EXPECT(run(instance, 1, x, y) == FORSYDE_ENDED);
  char state[sizeof(progress)];
  EXPECT(forsydeSave(instance, state, sizeof(state)) ==
         FORSYDE_INVALID_ARGUMENT);

  EXPECT(forsydeReset(instance) == FORSYDE_OK && releases == 1);
  EXPECT(forsydeRun(instance, 8, arguments, &done) == FORSYDE_MODEL_ERROR);
  EXPECT(done == 5 && y[4] == 15 && errorHas(instance, "no token"));
  EXPECT(run(instance, 1, x, y) == FORSYDE_MODEL_ERROR);
  destroy(instance);
  EXPECT(releases == 2);
}

int main(void) {
  testEnd();
  for (forsyde_target target = FORSYDE_TARGET_CPU; target <= FORSYDE_TARGET_GPU;
       ++target) {
    testParameter(target);
    for (Model model = Sum; model <= PingPong; ++model) {
      testHandOver(model, target);
      testIndependence(model, target);
    }
  }
}
