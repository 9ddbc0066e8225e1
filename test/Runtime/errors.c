// Refusals, and GPUs that cannot be used.
// RUN: %{run-on-fake-driver}

#include "Cuda/Cuda.h"
#include "Inputs/Programs.h"

/// With the fake as it is, the GPU is refused and `auto` takes the CPU.
static void expectNoGpu(const char *reason) {
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.target = FORSYDE_TARGET_GPU;
  forsyde_instance *instance = NULL;
  EXPECT(forsydeCreate(&tables, &instance, &options) == FORSYDE_UNAVAILABLE);
  EXPECT(!instance && errorHas(NULL, reason));

  // It finds out when it is created, or in the first call that wants the GPU.
  kernels[0].cost = 1000000;
  kernels[0].isTiled = true;
  kernels[0].workgroup = 1024;
  for (int wantsGpu = 0; wantsGpu < 2; ++wantsGpu) {
    tables.wantsGpu = wantsGpu;
    instance = createWith((forsyde_options){.expected_ticks = INT64_MAX});
    Data data = makeData(3);
    EXPECT(run(instance, 3, data.x, data.y) == FORSYDE_OK && isRight(data));
    EXPECT(forsydeGetTarget(instance) == FORSYDE_TARGET_CPU && fake.live == 0);
    EXPECT(strstr(forsydeGetDevice(instance), reason));
    destroy(instance);
  }
  useModel(Sum, 4);
}

static void testChoiceOfTarget(void) {
  useModel(Sum, 4);
  fake.initResult = 100;
  expectNoGpu("no GPU: the fake's reason");
  fake.devices = 0;
  expectNoGpu("no GPU");
  fake.capability = 70;
  expectNoGpu("Fake 0 is sm_70, and models need sm_75 or later");
  fake.moduleResult = CudaUnsupportedPtx;
  expectNoGpu("the CUDA driver is too old for the model's PTX");
  tables.ptx = "";
  expectNoGpu("compiled for the CPU only");

  // Broken PTX is a fault to report, and no reason to take the CPU.
  forsyde_instance *instance = NULL;
  fake.moduleResult = 218;
  tables.wantsGpu = true;
  EXPECT(forsydeCreate(&tables, &instance, NULL) == FORSYDE_DEVICE_ERROR);
  EXPECT(errorHas(NULL, "the compiler's log"));

  useModel(Sum, 4);
  fake.capability = 75;
  tables.wantsGpu = true;
  instance = create(FORSYDE_TARGET_AUTO);
  EXPECT(forsydeGetTarget(instance) == FORSYDE_TARGET_GPU);
  EXPECT(strcmp(forsydeGetDevice(instance), "Fake 0") == 0);
  destroy(instance);

  tables.gpu = NULL;
  fake.calls = 0;
  instance = create(FORSYDE_TARGET_AUTO);
  EXPECT(forsydeGetTarget(instance) == FORSYDE_TARGET_CPU && fake.calls == 0);
  destroy(instance);
  destroy(create(FORSYDE_TARGET_GPU));
  tables.isCpuOnly = true;
  expectNoGpu("compiled for the CPU only");
}

static void expectRefused(const forsyde_options *options, const char *reason) {
  forsyde_instance *instance = NULL;
  EXPECT(forsydeCreate(&tables, &instance, options) ==
         FORSYDE_INVALID_ARGUMENT);
  EXPECT(errorHas(NULL, reason) && fake.live == 0 && fakeContextDepth == 0);
}

static void testOptions(void) {
  useModel(Sum, 4);
  uint32_t size = sizeof(forsyde_options);
  expectRefused(&(forsyde_options){0}, "start from FORSYDE_OPTIONS_INIT");
  expectRefused(&(forsyde_options){size, .target = 3}, "unknown target 3");
  expectRefused(&(forsyde_options){size, .threads = -1}, "negative");
  expectRefused(&(forsyde_options){size, FORSYDE_TARGET_GPU, .device = 1},
                "no CUDA device 1");
  expectRefused(&(forsyde_options){size, .stream = &fakeForeignStream},
                "primary context of CUDA device 0");

  struct {
    forsyde_options known;
    int64_t newer;
  } longer = {{.size = sizeof(longer)}, 1};
  expectRefused(&longer.known, "newer than the model's library");
  longer.newer = 0;
  forsyde_instance *instance = NULL;
  EXPECT(forsydeCreate(&tables, &instance, &longer.known) == FORSYDE_OK);
  destroy(instance);

  // What lies behind the first version's fields is not the caller's.
  forsyde_options shorter = {offsetof(forsyde_options, expected_ticks),
                             .expected_ticks = -1};
  EXPECT(forsydeCreate(&tables, &instance, &shorter) == FORSYDE_OK);
  destroy(instance);

  EXPECT(forsydeCreate(&tables, NULL, NULL) == FORSYDE_INVALID_ARGUMENT);
  EXPECT(run(NULL, 1, NULL, NULL) == FORSYDE_INVALID_ARGUMENT);
  EXPECT(errorHas(NULL, "the model is null"));
  forsydeDestroy(NULL);
}

static void testArguments(forsyde_target target) {
  useModel(Sum, 4);
  Data data = makeData(6);
  forsyde_instance *instance = create(target);
  const struct {
    int64_t ticks;
    void *x, *y;
    const char *reason;
  } calls[] = {
      {-1, data.x, data.y, "cannot run -1 ticks"},
      {INT64_MAX, data.x, data.y, "ticks of 'x' do not fit any memory"},
      {1, data.x, NULL, "the pointer for 'y' is null"},
      {1, (char *)data.x + 2, data.y, "'x' is not aligned to the 4 bytes"},
      {1, data.x, data.x, "the output 'y' overlaps the input 'x'"},
      {2, data.x, data.x + 7, "overlaps"},
      {2, data.x + 7, data.x, "overlaps"},
      {1, fakeAllocate(1, NULL, 16), data.y, "'x' is on CUDA device 1"}};
  for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); ++i) {
    EXPECT(run(instance, calls[i].ticks, calls[i].x, calls[i].y) ==
           FORSYDE_INVALID_ARGUMENT);
    EXPECT(errorHas(instance, calls[i].reason));
  }
  EXPECT(forsydeSet(instance, 0, data.x) == FORSYDE_INVALID_ARGUMENT);
  EXPECT(forsydeLoad(instance, data.x, 15) == FORSYDE_INVALID_ARGUMENT);
  EXPECT(errorHas(instance, "has 16 bytes, not 15"));
  EXPECT(run(instance, 0, NULL, NULL) == FORSYDE_OK);
  // Nothing has changed; and the two arrays, which touch, do not overlap.
  EXPECT(run(instance, 6, data.x, data.y) == FORSYDE_OK && isRight(data));
  destroy(instance);
}

int main(void) {
  testChoiceOfTarget();
  testOptions();
  testArguments(FORSYDE_TARGET_CPU);
  testArguments(FORSYDE_TARGET_GPU);
}
