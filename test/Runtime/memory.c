// Where data lives, when it moves, and what is allocated for it.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

static void testEveryPlacement(Model model, forsyde_target target, int sides) {
  useModel(model, 5);
  Data data = makeData(23);
  char *x = sides & 1 ? fakeAllocate(0, data.x, data.bytes) : (void *)data.x;
  char *y = sides & 2 ? fakeAllocate(0, NULL, data.bytes) : (void *)data.y;
  forsyde_instance *instance = create(target);
  const int64_t cuts[] = {0, 1, 1, 4, 22, 23};
  for (int i = 0; i < 5; ++i)
    EXPECT(run(instance, cuts[i + 1] - cuts[i], x + (20 * cuts[i]),
               y + (20 * cuts[i])) == FORSYDE_OK);
  if (sides & 2)
    fakePeek(data.y, y, data.bytes);
  EXPECT(isRight(data));
  EXPECT((fake.launches > 0) == (target == FORSYDE_TARGET_GPU));
  EXPECT(forsydeGetLaunches(instance) == fake.launches);
  destroy(instance);
}

static void testSteadyState(Model model) {
  useModel(model, 5);
  Data data = makeData(64);
  forsyde_instance *instance = create(FORSYDE_TARGET_GPU);
  EXPECT(run(instance, 33, data.x, data.y) == FORSYDE_OK);
  fake.allocations = 0;
  for (int64_t ticks = 64; ticks > 0; ticks -= 7)
    EXPECT(run(instance, ticks, data.x, data.y) == FORSYDE_OK);
  EXPECT(fake.allocations == 0);
  destroy(instance);
}

/// `crossings` is how many tokens cross the bus for each tick.
static void testTraffic(Model model, int crossings, int64_t extraBytes) {
  useModel(model, 5);
  Data data = makeData(100);
  forsyde_instance *instance = create(FORSYDE_TARGET_GPU);
  fake.bytesCopied = 0;
  EXPECT(run(instance, 100, data.x, data.y) == FORSYDE_OK && isRight(data));
  EXPECT(fake.bytesCopied <= (crossings * data.bytes) + extraBytes);
  destroy(instance);
}

static void testCallersStream(void) {
  useModel(Sum, 5);
  Data data = makeData(8);
  void *x = fakeAllocate(0, data.x, data.bytes);
  void *y = fakeAllocate(0, NULL, data.bytes);
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.stream = &fakeStream;
  forsyde_instance *instance = NULL;
  EXPECT(forsydeCreate(&tables, &instance, &options) == FORSYDE_OK);
  fake.waits = fake.bytesCopied = fake.allocations = 0;
  EXPECT(run(instance, 8, x, y) == FORSYDE_OK);
  EXPECT(fake.waits == 0 && fake.bytesCopied == 0 && fake.allocations == 0);
  fakeFinish();
  fakePeek(data.y, y, data.bytes);
  EXPECT(isRight(data));

  // Host memory is complete on return, whoever owns the stream.
  memset(data.y, 0, data.bytes);
  EXPECT(forsydeReset(instance) == FORSYDE_OK);
  EXPECT(run(instance, 8, x, data.y) == FORSYDE_OK && isRight(data));
  EXPECT(run(instance, 8, x, y) == FORSYDE_OK);
  destroy(instance);
}

static void testOutOfDeviceMemory(void) {
  useModel(Sum, 100);
  Data data = makeData(50);
  forsyde_instance *instance = create(FORSYDE_TARGET_GPU);
  fake.memory = 799; // A tick needs 800 bytes.
  EXPECT(run(instance, 50, data.x, data.y) == FORSYDE_OUT_OF_MEMORY);
  EXPECT(errorHas(instance, "out of device memory: Fake 0 has no room"));
  EXPECT(fake.memory == 799 && fake.launches == 0);

  fake.memory = 7000;
  EXPECT(run(instance, 50, data.x, data.y) == FORSYDE_OK && isRight(data));
  EXPECT(fake.launches == 7 && !*forsydeGetError(instance));
  fake.allocations = 0;
  EXPECT(run(instance, 50, data.x, data.y) == FORSYDE_OK);
  EXPECT(fake.allocations == 0);
  destroy(instance);

  fake.memory = 500;
  forsyde_options options = {sizeof(options), FORSYDE_TARGET_GPU};
  EXPECT(forsydeCreate(&tables, &instance, &options) == FORSYDE_OUT_OF_MEMORY);
  EXPECT(!instance && errorHas(NULL, "out of device memory") && !fake.live);
}

static void testOutOfHostMemory(void) {
  useModel(Sum, INT64_C(1) << 58);
  fake.devices = 0;
  forsyde_instance *instance = NULL;
  EXPECT(forsydeCreate(&tables, &instance, NULL) == FORSYDE_OUT_OF_MEMORY);
  EXPECT(errorHas(NULL, "out of host memory"));
}

static void testBudget(void) {
  useModel(Sum, 1 << 16);
  fake.skipsKernels = true;
  int64_t ticks = 1 << 14;
  void *x = fakeAllocate(0, NULL, ticks << 18);
  // On one thread nothing touches this output of 4 GiB.
  void *y = (void *)(UINT64_C(1) << 56);
  forsyde_instance *instance =
      createWith((forsyde_options){.target = FORSYDE_TARGET_GPU, .threads = 1});
  int64_t before = fake.memory;
  EXPECT(run(instance, ticks, x, y) == FORSYDE_OK);
  EXPECT(before - fake.memory == 256 << 20 && fake.launches == 16);
  destroy(instance);
}

int main(void) {
  for (Model model = 0; model < NumModels; ++model) {
    for (int sides = 0; sides < 4; ++sides) {
      testEveryPlacement(model, FORSYDE_TARGET_CPU, sides);
      testEveryPlacement(model, FORSYDE_TARGET_GPU, sides);
    }
    testSteadyState(model);
  }
  testTraffic(Sum, 2, 0);
  testTraffic(PingPong, 3, 0);
  testTraffic(Triangle, 2, 1200);
  testCallersStream();
  testOutOfDeviceMemory();
  testOutOfHostMemory();
  testBudget();
}
