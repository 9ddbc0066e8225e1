// Several instances on several threads, with the runtime built for
// ThreadSanitizer.
// RUN: mkdir -p %t
// RUN: %cc %{runtime-flags} -shared -fPIC %S/Inputs/FakeCuda.c \
// RUN:   -Wl,-soname,libcuda.so.1 -o %t/libcuda.so.1
// RUN: %cc %{runtime-flags} -fno-sanitize=all -fsanitize=thread -g \
// RUN:   %s %S/Inputs/Programs.c \
// RUN:   %{source}/lib/Runtime/*.c %{source}/lib/Runtime/*/*.c \
// RUN:   %t/libcuda.so.1 -lm -ldl -pthread -o %t/test
// RUN: env LD_LIBRARY_PATH=%t OMP_NUM_THREADS=3 %t/test
//
// The sanitizer does see a race: here two instances share an output.
// RUN: env LD_LIBRARY_PATH=%t not %t/test racy 2>&1 | FileCheck %s
// CHECK: ThreadSanitizer: data race

#include "Inputs/Programs.h"

#include <pthread.h>

enum { Callers = 4, Ticks = 4 };

static Data data;
static forsyde_instance *common;
static bool isRacy;
static pthread_barrier_t haveRun;

static void *useOwnInstances(void *argument) {
  const forsyde_options options[Callers] = {
      {.target = FORSYDE_TARGET_CPU},
      {.target = FORSYDE_TARGET_GPU},
      {.target = isRacy ? FORSYDE_TARGET_CPU : FORSYDE_TARGET_GPU,
       .profile = 1},
      {.target = FORSYDE_TARGET_AUTO, .expected_ticks = INT64_MAX}};
  uint32_t *y = malloc(data.bytes);
  for (int life = 0; life < 2; ++life) {
    forsyde_instance *instance = createWith(options[(intptr_t)argument]);
    EXPECT(run(instance, Ticks, data.x, isRacy ? data.y : y) == FORSYDE_OK);
    // Otherwise the library's lock might put the racing calls in order.
    if (isRacy)
      pthread_barrier_wait(&haveRun);
    EXPECT(isRacy || memcmp(y, data.expected, data.bytes) == 0);
    EXPECT(forsydeReset(instance) == FORSYDE_OK);
    forsydeDestroy(instance);
    // Each thread has an error of its own.
    EXPECT(forsydeReset(NULL) != FORSYDE_OK && errorHas(NULL, "is null"));
  }
  free(y);
  return NULL;
}

static void *useCommonInstance(void *argument) {
  uint32_t one = 1;
  uint32_t sum = 0;
  for (int call = 0; call < 50; ++call) {
    EXPECT(run(common, 1, &one, &sum) == FORSYDE_OK);
    EXPECT(forsydeSave(common, &sum, sizeof(sum)) == FORSYDE_OK);
  }
  return NULL;
}

static void callOnThreads(void *(*body)(void *)) {
  pthread_t threads[Callers];
  for (intptr_t i = 0; i < Callers; ++i)
    EXPECT(pthread_create(&threads[i], NULL, body, (void *)i) == 0);
  for (int i = 0; i < Callers; ++i)
    EXPECT(pthread_join(threads[i], NULL) == 0);
}

int main(int argc, char **argv) {
  isRacy = argc > 1;
  pthread_barrier_init(&haveRun, NULL, Callers);
  // Enough lanes for thread pools and staging; Mixed has a static variable.
  for (Model model = Scale; model <= (isRacy ? Scale : Mixed); ++model) {
    useModel(model, isRacy ? 1 : 66000);
    kernels[0].cost = 1000;
    data = makeData(Ticks);
    callOnThreads(useOwnInstances);
    EXPECT(fake.live == 0);
  }

  useModel(Sum, 1);
  common = create(FORSYDE_TARGET_GPU);
  callOnThreads(useCommonInstance);
  uint32_t sum = 0;
  EXPECT(forsydeSave(common, &sum, sizeof(sum)) == FORSYDE_OK);
  EXPECT(sum == 7 + (50 * Callers));
  destroy(common);
}
