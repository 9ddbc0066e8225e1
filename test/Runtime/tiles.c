// Kernels whose items are tiles: their launches, copies and division.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

#include <stdatomic.h>

/// A token has `width` elements, which are no whole number of tiles.
static int64_t width, tileWidth, tiles;
static atomic_int numCalls, numOddCuts;

/// The model LookAhead, a tile at a time.
static void runTiles(void *const *at, int64_t ticks, int64_t tickBegin,
                     int64_t tickEnd, int64_t laneBegin, int64_t laneEnd) {
  bool isFlat = kernels[0].schedule == ForSyDeParallel;
  ++numCalls;
  numOddCuts += ((tickBegin * tiles) + laneBegin) % kernels[0].items != 0;
  for (int64_t tick = tickBegin; tick < tickEnd; ++tick) {
    const uint32_t *x = (const uint32_t *)at[0] + (tick * width);
    uint32_t *y = (uint32_t *)at[1] + (tick * width);
    int64_t first = isFlat && tick > tickBegin ? 0 : laneBegin;
    int64_t end = isFlat && tick < tickEnd - 1 ? tiles : laneEnd;
    for (int64_t i = first * tileWidth; i < end * tileWidth && i < width; ++i)
      y[i] = x[i] + (i + 3 < width ? x[i + 3] : 0);
  }
}

static void useTiles(int64_t newWidth, int64_t newTileWidth,
                     ForSyDeSchedule schedule, int64_t items) {
  useModel(LookAhead, width = newWidth);
  tileWidth = newTileWidth;
  tiles = (width + tileWidth - 1) / tileWidth;
  kernels[0].function = runTiles;
  kernels[0].schedule = schedule;
  kernels[0].lanes = tiles;
  kernels[0].items = items;
  kernels[0].workgroup = 128;
  kernels[0].isTiled = true;
  // A tile starts less than its width after the place of its item.
  footprints[0][0].ahead = 4 * (tileWidth + 3);
  numCalls = numOddCuts = 0;
}

static void runAndCheck(int64_t ticks, forsyde_options options) {
  Data data = makeData(ticks);
  forsyde_instance *instance = createWith(options);
  EXPECT(run(instance, ticks, data.x, data.y) == FORSYDE_OK && isRight(data));
  destroy(instance);
}

static const forsyde_options gpu = {.target = FORSYDE_TARGET_GPU, .threads = 2};

/// The fake checks the number of workgroups in each launch.
static void testLaunches(void) {
  // Three ticks of 11 tiles are 7 workgroups of 5.
  useTiles(101, 10, ForSyDeParallel, 5);
  fake.maxGrid = 3;
  runAndCheck(3, gpu);
  EXPECT(fake.launches == 3 && fake.items == 33 && numOddCuts == 0);

  useTiles(101, 10, ForSyDeLanes, 1);
  runAndCheck(3, gpu);
  EXPECT(fake.launches == 1 && fake.blockSize == 128);
  fake.maxGrid = 4;
  runAndCheck(3, gpu);
  EXPECT(fake.launches == 1 + (3 * 3));
}

static void testThreads(void) {
  useTiles(10001, 10, ForSyDeParallel, 7);
  kernels[0].cost = 1000;
  runAndCheck(3, (forsyde_options){.target = FORSYDE_TARGET_CPU, .threads = 3});
  EXPECT(numCalls > 3 && numOddCuts == 0);
}

static void testOverlap(ForSyDeSchedule schedule, int64_t ticks, bool atOnce) {
  useTiles(4800001 / ticks, 1000, schedule, schedule == ForSyDeLanes ? 1 : 3);
  fake.launchesAtOnce = atOnce;
  runAndCheck(ticks, gpu);
  EXPECT(fake.launches > 1 && (!atOnce || fake.launchesBeforeUpload > 0));
}

/// A part writes whole tiles, and so more of the output than it owns.
static void testDivision(ForSyDeSchedule schedule, int64_t newWidth,
                         bool isOnDevice) {
  static const int32_t ordinals[] = {0, 0, 0, 0, 0};
  useTiles(newWidth, 10, schedule, schedule == ForSyDeLanes ? 1 : 3);
  program.partition = (ForSyDePartition){.byLanes = true, .whyNotByTicks = ""};
  kernels[0].isOnDevice = isOnDevice;
  kernels[0].isDivided = true;
  kernels[0].halo = 1;
  uses[0] = (ForSyDeUse){!isOnDevice, isOnDevice, {width, 4, (2 * 10) + 3}};
  uses[1] = (ForSyDeUse){!isOnDevice, isOnDevice, {width, 4, 0}};
  runAndCheck(2, (forsyde_options){.devices = ordinals, .num_devices = 5});
  EXPECT(numCalls >= 5);
}

int main(void) {
  testLaunches();
  testThreads();
  for (ForSyDeSchedule it = ForSyDeParallel; it <= ForSyDeLanes; ++it)
    for (int flag = 0; flag < 2; ++flag) {
      testOverlap(it, 1, flag);
      testOverlap(it, 7, flag);
      testDivision(it, 21, flag);
      testDivision(it, 1001, flag);
    }
}
