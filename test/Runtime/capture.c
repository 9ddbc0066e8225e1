// A stream that is being captured in a CUDA graph is refused, and nothing
// changes. The fake ends the test if any work reaches such a stream.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

static bool isRefused(const forsyde_instance *instance, forsyde_status status) {
  return status == FORSYDE_INVALID_ARGUMENT && errorHas(instance, "CUDA graph");
}

static void testCalls(forsyde_target target, bool hasRun) {
  useModel(Sum, 1);
  uint32_t value = 5;
  void *x = fakeAllocate(0, &value, 4);
  void *y = fakeAllocate(0, NULL, 4);
  forsyde_instance *instance =
      createWith((forsyde_options){.target = target, .stream = &fakeStream});
  EXPECT(!hasRun || run(instance, 1, x, y) == FORSYDE_OK);

  fake.isCapturing = true;
  EXPECT(isRefused(instance, run(instance, 1, x, y)));
  if (hasRun) {
    EXPECT(isRefused(instance, forsydeReset(instance)));
    EXPECT(isRefused(instance, forsydeSave(instance, &value, 4)));
    EXPECT(isRefused(instance, forsydeLoad(instance, &value, 4)));
    EXPECT(isRefused(instance, forsydeUseStream(instance, NULL)));
  }
  fake.isCapturing = false;
  EXPECT(run(instance, 1, x, &value) == FORSYDE_OK);
  EXPECT(value == (hasRun ? 7 + 5 + 5 : 7 + 5));
  destroy(instance);
}

static void testTakingTheStream(void) {
  useModel(Sum, 3);
  Data data = makeData(2);
  fake.isCapturing = true;
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.stream = &fakeStream;
  forsyde_instance *instance = NULL;
  EXPECT(isRefused(NULL, forsydeCreate(&tables, &instance, &options)));

  instance = create(FORSYDE_TARGET_GPU);
  EXPECT(isRefused(instance, forsydeUseStream(instance, &fakeStream)));
  EXPECT(run(instance, 2, data.x, data.y) == FORSYDE_OK && isRight(data));
  destroy(instance);
}

int main(void) {
  for (forsyde_target target = 0; target <= FORSYDE_TARGET_GPU; ++target) {
    testCalls(target, false);
    testCalls(target, true);
  }
  testTakingTheStream();
}
