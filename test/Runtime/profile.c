// The figures of each kernel and copy.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

#include <math.h>

static const forsyde_activity *expectNext(forsyde_instance *instance,
                                          int32_t *index, const char *name,
                                          bool isCopy, forsyde_target target,
                                          int64_t count, int64_t bytes) {
  const forsyde_activity *it = forsydeGetProfile(instance, (*index)++);
  EXPECT(it && strcmp(it->name, name) == 0 && it->is_copy == isCopy);
  EXPECT(it->target == target && it->count == count && it->bytes == bytes);
  EXPECT(it->seconds > 0);
  return it;
}

/// Two calls of 5 ticks. Staging changes nothing of what is counted.
static void testBothSides(int64_t lanes) {
  const forsyde_target cpu = FORSYDE_TARGET_CPU;
  const forsyde_target gpu = FORSYDE_TARGET_GPU;
  useModel(Mixed, lanes);
  fake.microsecondsPerItem = 2;
  Data data = makeData(10);
  forsyde_instance *instance =
      createWith((forsyde_options){.target = gpu, .threads = 2, .profile = 1});
  EXPECT(!forsydeGetProfile(instance, 0));
  for (int64_t at = 0; at < 10 * lanes; at += 5 * lanes)
    EXPECT(run(instance, 5, data.x + at, data.y + at) == FORSYDE_OK);
  EXPECT(isRight(data));

  int32_t i = 0;
  int64_t bytes = data.bytes;
  const forsyde_activity *first =
      expectNext(instance, &i, "increment", false, gpu, 2, 2 * bytes);
  EXPECT(fabs((first->seconds / (20e-6 * (double)lanes)) - 1) < 1e-4);
  expectNext(instance, &i, "fillEven", false, cpu, 2, 2 * bytes);
  expectNext(instance, &i, "fillOdd", false, gpu, 2, 2 * bytes);
  expectNext(instance, &i, "x", true, gpu, 2, bytes);
  expectNext(instance, &i, "y", true, cpu, 2, bytes);
  expectNext(instance, &i, "y", true, gpu, 2, bytes);
  expectNext(instance, &i, "inner", true, cpu, 2, bytes);
  EXPECT(!forsydeGetProfile(instance, i) && !forsydeGetProfile(instance, -1));
  destroy(instance);
}

static void testOff(void) {
  useModel(Sum, 4);
  Data data = makeData(3);
  forsyde_instance *instance = create(FORSYDE_TARGET_GPU);
  EXPECT(run(instance, 3, data.x, data.y) == FORSYDE_OK);
  fake.calls = 0;
  EXPECT(run(instance, 3, data.x, data.y) == FORSYDE_OK);
  // Push the context, upload, launch, download, wait, and pop.
  EXPECT(fake.calls == 6 && !forsydeGetProfile(instance, 0));
  destroy(instance);
}

int main(void) {
  testBothSides(6);
  testBothSides(60000);
  testOff();
}
