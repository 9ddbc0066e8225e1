// Large copies go through pinned memory, and overlap with kernels.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

static const forsyde_options staged = {.target = FORSYDE_TARGET_GPU,
                                       .threads = 6};

static void runStaged(Data data, int64_t ticks, forsyde_options options) {
  forsyde_instance *instance = createWith(options);
  fake.bytesCopied = fake.launches = 0;
  EXPECT(run(instance, ticks, data.x, data.y) == FORSYDE_OK && isRight(data));
  destroy(instance);
}

/// Each byte crosses once, and the first launch does not wait for the last.
static void testOverlap(Model model, int64_t lanes, int64_t ticks,
                        bool atOnce) {
  useModel(model, lanes);
  fake.launchesAtOnce = atOnce;
  Data data = makeData(ticks);
  // The number of slices grows with that of the copiers.
  forsyde_options many = staged;
  many.threads = 12;
  runStaged(data, ticks, many);
  EXPECT(fake.bytesCopied == 2 * data.bytes &&
         fake.pinnedBytes == 2 * data.bytes);
  EXPECT(fake.items == lanes * ticks && fake.launches > 4);
}

/// With two copiers the order holds however they are scheduled: while one is
/// late with an upload, the other gets no further than the first download.
static void testLaunchesBeforeLastUpload(bool isKnown, int64_t ticks,
                                         bool expected) {
  useModel(LookAhead, 4800000 / ticks);
  fake.launchesAtOnce = true;
  footprints[0][0].isKnown = footprints[0][1].isKnown = isKnown;
  forsyde_options pair = staged;
  pair.threads = 2;
  runStaged(makeData(ticks), ticks, pair);
  EXPECT((fake.launchesBeforeUpload > 0) == expected);
}

/// Kernels in loops and on the host leave only the copies to the thread pool.
static void testOtherPlans(Model model) {
  useModel(model, 270001);
  Data data = makeData(2);
  if (model == Triangle)
    shortenLoops(data);
  runStaged(data, 2, staged);
  EXPECT(fake.pinnedBytes >= 2 * data.bytes);
}

static void testPlacements(forsyde_target target, int sides) {
  useModel(Sum, 100003);
  Data data = makeData(3);
  void *x = sides & 1 ? fakeAllocate(0, data.x, data.bytes) : data.x;
  void *y = sides & 2 ? fakeAllocate(0, NULL, data.bytes) : data.y;
  forsyde_instance *instance = createWith(
      (forsyde_options){.target = target, .threads = 2, .stream = &fakeStream});
  EXPECT(run(instance, 3, x, y) == FORSYDE_OK);
  fakeFinish();
  if (sides & 2)
    fakePeek(data.y, y, data.bytes);
  EXPECT(isRight(data));
  int crossing = (sides & 1) + (sides >> 1);
  EXPECT(fake.pinnedBytes ==
         data.bytes * (target == FORSYDE_TARGET_CPU ? crossing : 2 - crossing));
  destroy(instance);
}

static void testVariations(void) {
  useModel(Sum, 100003);
  Data data = makeData(5);
  fakePin(data.x, 2 * data.bytes);
  runStaged(data, 5, staged);

  // Slices are cut again for the time limit.
  useModel(Sum, 100003);
  kernels[0].cost = 1000;
  fake.microsecondsPerItem = 0.1;
  forsyde_options limited = staged;
  limited.launch_limit_us = 1000;
  runStaged(makeData(5), 5, limited);
  EXPECT(fake.longestLaunch < 1000);

  // Without pinned memory the driver copies, and nobody asks again.
  useModel(Scale, 300000);
  fake.cannotPin = true;
  data = makeData(1);
  forsyde_instance *instance = createWith(staged);
  EXPECT(run(instance, 1, data.x, data.y) == FORSYDE_OK && isRight(data));
  fake.allocations = 0;
  EXPECT(run(instance, 1, data.x, data.y) == FORSYDE_OK);
  EXPECT(fake.allocations == 0 && fake.pinnedBytes == 0 && fake.launches == 2);
  destroy(instance);
}

int main(void) {
  for (int atOnce = 0; atOnce < 2; ++atOnce) {
    testOverlap(LookAhead, 500009, 1, atOnce);
    testOverlap(Scale, 1, 500009, atOnce);
    testOverlap(Sum, 1001, 499, atOnce);
    testOverlap(Sum, 170003, 3, atOnce);
  }
  testLaunchesBeforeLastUpload(true, 1, true);
  testLaunchesBeforeLastUpload(false, 1, false);
  testLaunchesBeforeLastUpload(false, 7, true);
  for (Model model = Mixed; model <= Triangle; ++model)
    testOtherPlans(model);
  for (int sides = 0; sides < 4; ++sides) {
    testPlacements(FORSYDE_TARGET_CPU, sides);
    testPlacements(FORSYDE_TARGET_GPU, sides);
  }
  testVariations();
}
