// Each call of the driver and each allocation fails in turn. None may go
// unreported or leak, and the instance has to recover.
// REDEFINE: %{runtime} = %{build}/lib/forsyde/libforsyde_runtime.a \
// REDEFINE:   -Wl,--wrap=malloc,--wrap=calloc,--wrap=posix_memalign,--wrap=free
// RUN: %{run-on-fake-driver}

#include "Cuda/Cuda.h"
#include "Inputs/Programs.h"

#include <errno.h>

/// Those of the runtime and of this test, but not of the driver.
static int64_t allocations, failingAllocation, unfreed;

// NOLINTBEGIN(readability-identifier-naming)
void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
int __real_posix_memalign(void **memory, size_t alignment, size_t bytes);
void __real_free(void *memory);

static bool mayAllocate(void) {
  if (++allocations == failingAllocation)
    return false;
  ++unfreed;
  return true;
}

void *__wrap_malloc(size_t bytes) {
  return mayAllocate() ? __real_malloc(bytes) : NULL;
}

void *__wrap_calloc(size_t count, size_t bytes) {
  return mayAllocate() ? __real_calloc(count, bytes) : NULL;
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) {
  return mayAllocate() ? __real_posix_memalign(memory, alignment, bytes)
                       : ENOMEM;
}

void __wrap_free(void *memory) {
  unfreed -= memory != NULL;
  __real_free(memory);
}
// NOLINTEND(readability-identifier-naming)

typedef struct Scenario {
  Model model;
  int64_t lanes;
  forsyde_options options;
} Scenario;

typedef enum Fault { DriverError, DriverOutOfMemory, HostOutOfMemory } Fault;

enum { Ticks = 3 };

/// Returns whether there were as many calls as the failing one's number.
static bool survive(Scenario scenario, Data data, Fault fault, int64_t number) {
  useModel(scenario.model, scenario.lanes);
  // Costly enough for `auto` to want the GPU, and for a time limit to cut it.
  kernels[0].cost = 10000;
  memset(data.y, 0, data.bytes);
  int64_t before = unfreed;
  allocations = 0;
  *(fault == HostOutOfMemory ? &failingAllocation : &fake.failingCall) = number;
  if (fault == DriverOutOfMemory)
    fake.failure = CudaOutOfMemory;

  scenario.options.size = sizeof(forsyde_options);
  forsyde_instance *instance = NULL;
  forsyde_status status = forsydeCreate(&tables, &instance, &scenario.options);
  if (status == FORSYDE_OK)
    status = run(instance, Ticks, data.x, data.y);
  bool struck = (fault == HostOutOfMemory ? allocations : fake.calls) >= number;
  failingAllocation = fake.failingCall = 0;

  if (status == FORSYDE_OK) {
    // Shorter blocks, plain copies or the CPU may have made up for it.
    EXPECT(!struck || fault != DriverError ||
           scenario.options.target == FORSYDE_TARGET_AUTO);
    EXPECT(struck || fake.launches > 0 ||
           scenario.options.target == FORSYDE_TARGET_CPU);
  } else {
    EXPECT(struck && (errorHas(instance, "the fake's reason") ||
                      errorHas(instance, " memory")));
    EXPECT(fault != HostOutOfMemory || status == FORSYDE_OUT_OF_MEMORY);
  }
  if (instance && status == FORSYDE_DEVICE_ERROR) {
    EXPECT(run(instance, Ticks, data.x, data.y) == FORSYDE_DEVICE_ERROR);
    EXPECT(errorHas(instance, "needs a reset"));
    EXPECT(forsydeReset(instance) == FORSYDE_OK);
  }
  if (instance && status != FORSYDE_OK)
    EXPECT(run(instance, Ticks, data.x, data.y) == FORSYDE_OK);
  EXPECT(!instance || isRight(data));
  destroy(instance);
  EXPECT(unfreed == before);
  return struck;
}

static void testEveryFailure(Model model, int64_t lanes,
                             forsyde_options options) {
  useModel(model, lanes);
  Data data = makeData(Ticks);
  if (model == Triangle)
    shortenLoops(data);
  for (Fault fault = DriverError; fault <= HostOutOfMemory; ++fault)
    for (int64_t number = 1;
         survive((Scenario){model, lanes, options}, data, fault, number);)
      ++number;
}

static void testSteadyStateAllocatesNothing(int64_t lanes,
                                            forsyde_options options) {
  useModel(Mixed, lanes);
  Data data = makeData(Ticks);
  forsyde_instance *instance = createWith(options);
  EXPECT(run(instance, Ticks, data.x, data.y) == FORSYDE_OK);
  allocations = fake.allocations = 0;
  EXPECT(run(instance, Ticks, data.x, data.y) == FORSYDE_OK);
  EXPECT(run(instance, 1, data.x, data.y) == FORSYDE_OK);
  EXPECT(allocations == 0 && fake.allocations == 0);
  destroy(instance);
}

int main(void) {
  forsyde_options cpu = {.target = FORSYDE_TARGET_CPU, .threads = 1};
  forsyde_options gpu = {.target = FORSYDE_TARGET_GPU, .threads = 2};
  forsyde_options timed = gpu;
  timed.launch_limit_us = timed.profile = 1;
  for (Model model = 0; model < NumModels; ++model) {
    testEveryFailure(model, 3, cpu);
    testEveryFailure(model, 3, timed);
  }
  testEveryFailure(
      Sum, 1000, (forsyde_options){.threads = 1, .expected_ticks = INT64_MAX});
  testEveryFailure(Scale, 44000, gpu);
  testSteadyStateAllocatesNothing(3, cpu);
  testSteadyStateAllocatesNothing(3, timed);
  testSteadyStateAllocatesNothing(100000, gpu);
}
