// How work is cut into launches, and launches into blocks of threads.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

static void runAndCheck(int64_t ticks, int64_t limit) {
  Data data = makeData(ticks);
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.target = FORSYDE_TARGET_GPU;
  options.threads = 1; // So that staging cuts nothing.
  options.launch_limit_us = limit;
  forsyde_instance *instance = NULL;
  EXPECT(forsydeCreate(&tables, &instance, &options) == FORSYDE_OK);
  fake.waits = 0;
  EXPECT(run(instance, ticks, data.x, data.y) == FORSYDE_OK && isRight(data));
  destroy(instance);
}

static int getBlockSize(Model model, int64_t lanes, int maxResident,
                        int maxThreads) {
  useModel(model, lanes);
  fake.maxResident = maxResident;
  fake.maxThreads = maxThreads;
  runAndCheck(2, 0);
  EXPECT(fake.launches == 1);
  return fake.blockSize;
}

static void testBlockSizes(void) {
  EXPECT(getBlockSize(Scale, 10000, 1024, 1024) == 256);
  EXPECT(getBlockSize(Scale, 10000, 1024, 64) == 64);
  // Room for 436 threads holds 256 in blocks of 256, 384 of 128, 416 of 32.
  EXPECT(getBlockSize(Scale, 10000, 436, 1024) == 32);
  // Each of the two multiprocessors should get four blocks.
  EXPECT(getBlockSize(Sum, 600, 1024, 1024) == 64);
  EXPECT(getBlockSize(Sum, 1, 1024, 1024) == 32);
}

static void testFixedBlocks(void) {
  useModel(Sum, 600);
  kernels[0].workgroup = 96;
  runAndCheck(2, 0);
  EXPECT(fake.blockSize == 96);

  fake.maxThreads = 64;
  forsyde_options options = {sizeof(options), FORSYDE_TARGET_GPU};
  forsyde_instance *instance = NULL;
  EXPECT(forsydeCreate(&tables, &instance, &options) == FORSYDE_UNAVAILABLE);
  EXPECT(errorHas(NULL, "'sum' does not fit Fake 0 in blocks of 96 threads"));

  // A block for each of 14 items, at most three in a grid.
  useModel(Scale, 7);
  kernels[0].isTiled = true;
  kernels[0].workgroup = 128;
  kernels[0].items = 1;
  fake.maxGrid = 3;
  runAndCheck(2, 0);
  EXPECT(fake.blockSize == 128 && fake.launches == 5 && fake.items == 14);
}

static void testGridLimit(Model model) {
  useModel(model, 1001);
  fake.maxGrid = 3;
  runAndCheck(7, 0);
  EXPECT(fake.launches > 1 && fake.items == 7007);
}

static void testPast32Bits(int maxGrid, int64_t launches) {
  useModel(Scale, 3);
  fake.skipsKernels = true;
  fake.maxGrid = maxGrid;
  int64_t ticks = (INT64_C(1) << 32) + 5;
  forsyde_instance *instance = create(FORSYDE_TARGET_GPU);
  EXPECT(run(instance, ticks, fakeAllocate(0, NULL, 12 * ticks),
             fakeAllocate(0, NULL, 12 * ticks)) == FORSYDE_OK);
  EXPECT(fake.items == 3 * ticks && fake.launches == launches);
  destroy(instance);
}

static void testTimeLimit(Model model, int64_t lanes, int64_t ticks) {
  useModel(model, lanes);
  kernels[0].cost = 10000;
  fake.microsecondsPerItem = 0.1;
  runAndCheck(ticks, 10000);
  // 40 ms of work, in launches that aim at a quarter of the limit.
  EXPECT(fake.items == lanes * ticks && fake.longestLaunch < 5000);
  EXPECT(fake.launches >= 16 && fake.launches < 32);
}

static void testUnderestimatedCost(void) {
  useModel(Scale, 1000);
  kernels[0].cost = 1000;
  fake.microsecondsPerItem = 0.19;
  runAndCheck(200, 10000);
  // The first launch takes 50,000 items; the rest go at 13,000 a time.
  EXPECT(fake.launches == 13);
}

static void testWatchdog(void) {
  useModel(Sum, 1000);
  kernels[0].cost = 1000000;
  fake.hasTimeLimit = true;
  fake.microsecondsPerItem = 50;
  runAndCheck(100, 0);
  EXPECT(fake.launches > 1 && fake.longestLaunch < 500000);

  // Short work is neither split nor timed.
  useModel(Sum, 1000);
  fake.hasTimeLimit = true;
  runAndCheck(100, 0);
  EXPECT(fake.launches == 1 && fake.waits == 1);
}

static void testLoopLooksSeldom(void) {
  // The largest input is 100, and so is the number of rounds that do anything.
  useModel(Triangle, 101);
  runAndCheck(3, 0);
  EXPECT(fake.launches > 100 && fake.launches <= 125 && fake.waits <= 12);
}

int main(void) {
  testBlockSizes();
  testFixedBlocks();
  testGridLimit(Scale);
  testGridLimit(Sum);
  testPast32Bits(INT32_MAX, 1);
  testPast32Bits(1 << 22, 4);
  testTimeLimit(Scale, 1001, 400);
  testTimeLimit(Sum, 1001, 400);
  testTimeLimit(Sum, 100001, 4);
  testUnderestimatedCost();
  testWatchdog();
  testLoopLooksSeldom();
}
