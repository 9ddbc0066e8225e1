// A GPU that has no room for its threads' local memory is out of memory.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

enum { Ticks = 5, LocalBytes = 30000 };

static const int32_t first = 0;
static const forsyde_options preferGpu = {.devices = &first, .num_devices = 1};

static bool isOnGpu(const forsyde_instance *instance) {
  return forsydeGetTarget(instance) == FORSYDE_TARGET_GPU;
}

static void testLoading(Model model, bool hasRoom) {
  useModel(model, 3);
  Data data = makeData(Ticks);
  fake.localBytes = LocalBytes;
  fake.memory = (int64_t)FakeResidentThreads * LocalBytes / (hasRoom ? 1 : 2);
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.target = FORSYDE_TARGET_GPU;
  forsyde_instance *instance = NULL;
  if (!hasRoom) {
    EXPECT(forsydeCreate(&tables, &instance, &options) ==
           FORSYDE_OUT_OF_MEMORY);
    EXPECT(errorHas(NULL, "30000 bytes of local memory"));
  }
  instance = createWith(preferGpu);
  EXPECT(run(instance, Ticks, data.x, data.y) == FORSYDE_OK && isRight(data));
  EXPECT(isOnGpu(instance) == hasRoom);
  destroy(instance);
}

/// The card fills up after two ticks, and after `more` launches of the rest.
static void testLaunching(Model model, int64_t more, bool mayLeave) {
  useModel(model, 3);
  Data data = makeData(Ticks);
  forsyde_instance *instance =
      mayLeave ? createWith(preferGpu) : create(FORSYDE_TARGET_GPU);
  EXPECT(run(instance, 2, data.x, data.y) == FORSYDE_OK);
  fake.firstFullLaunch = fake.launches + more + 1;
  if (!mayLeave) {
    EXPECT(run(instance, 3, data.x + 6, data.y + 6) == FORSYDE_OUT_OF_MEMORY);
    fake.firstFullLaunch = INT64_MAX;
  }
  EXPECT(run(instance, 3, data.x + 6, data.y + 6) == FORSYDE_OK);
  EXPECT(isRight(data) && isOnGpu(instance) == !mayLeave);
  destroy(instance);
}

/// A block whose function has counted cannot be run again.
static void testAfterSideEffects(void) {
  useModel(Mixed, 3);
  Data data = makeData(Ticks);
  forsyde_instance *instance = createWith(preferGpu);
  fake.firstFullLaunch = 2;
  EXPECT(run(instance, Ticks, data.x, data.y) == FORSYDE_DEVICE_ERROR);
  destroy(instance);
}

int main(void) {
  for (Model model = 0; model < NumModels; ++model) {
    testLoading(model, false);
    testLoading(model, true);
    for (int mayLeave = 0; mayLeave < 2; ++mayLeave)
      testLaunching(model, model == Triangle ? 20 : 0, mayLeave);
  }
  testAfterSideEffects();
}
