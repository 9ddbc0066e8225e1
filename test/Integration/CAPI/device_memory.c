// The API on device memory, beside a caller that uses CUDA itself.

#include "meter_data.h"

#include <cuda.h>
#include <stdatomic.h>
#include <unistd.h>

enum { Slack = 64, Guard = 0x5a };

static Signals *expected;
static CUdeviceptr arena;

static int64_t countLaunches(const meter_model *model) {
  return meter_table()->launches((const forsyde_instance *)model);
}

/// Fills the device's arena, in which the three arrays lie `shift` elements
/// past a 16-byte boundary.
static void place(int shift, CUdeviceptr arrays[3]) {
  size_t stride = (sizeof(expected->total) + Slack) / 16 * 16;
  for (int i = 0; i < 3; ++i)
    arrays[i] = arena + Slack + (i * (stride + Slack)) + (shift << i);
  EXPECT(!cuMemsetD8(arena, Guard, 4 * sizeof(expected->total)));
  EXPECT(!cuMemcpyHtoD(arrays[0], expected->x, Items));
  EXPECT(!cuCtxSynchronize());
}

static forsyde_status runOnDevice(meter_model *model, CUdeviceptr arrays[3],
                                  int begin, int end) {
  int first = begin * LANES;
  return meter_run(model, end - begin, (uint8_t *)arrays[0] + first,
                   (int16_t *)arrays[1] + first, (int32_t *)arrays[2] + first);
}

/// Checks an output, and that the bytes around it are untouched.
static void expectArray(CUdeviceptr array, const void *values, size_t bytes) {
  unsigned char *copy = malloc(bytes + 32);
  EXPECT(!cuMemcpyDtoH(copy, array - 16, bytes + 32));
  EXPECT(memcmp(copy + 16, values, bytes) == 0);
  for (int i = 0; i < 16; ++i)
    EXPECT(copy[i] == Guard && copy[16 + bytes + i] == Guard);
  free(copy);
}

static void expectOutputs(CUdeviceptr arrays[3]) {
  expectArray(arrays[1], expected->change, sizeof(expected->change));
  expectArray(arrays[2], expected->total, sizeof(expected->total));
}

static void testAlignments(forsyde_target target) {
  forsyde_options options = getOptions();
  options.target = target;
  meter_model *model = createMeter(options);
  for (int shift = 0; shift < 4; ++shift) {
    CUdeviceptr arrays[3];
    place(shift, arrays);
    EXPECT(meter_reset(model) == FORSYDE_OK);
    EXPECT(runOnDevice(model, arrays, 0, shift) == FORSYDE_OK);
    EXPECT(runOnDevice(model, arrays, shift, Ticks) == FORSYDE_OK);
    expectOutputs(arrays);
  }
  meter_destroy(model);
}

static void testMixedPlaces(void) {
  CUdeviceptr arrays[3];
  place(1, arrays);
  int32_t gain = -3;
  EXPECT(!cuMemcpyHtoD(arena, &gain, sizeof(gain)));
  Signals *own = makeExpected(gain);
  Signals *s = makeInput(own);
  meter_model *model = createMeter(getOptions());
  EXPECT(meter_set_gain(model, (int32_t *)arena) == FORSYDE_OK);
  EXPECT(meter_run(model, Ticks, (uint8_t *)arrays[0], s->change,
                   (int32_t *)arrays[2]) == FORSYDE_OK);
  EXPECT(!cuMemcpyDtoH(s->total, arrays[2], sizeof(s->total)));
  expectSame(s, own);
  EXPECT(meter_run(model, 1, (uint8_t *)arrays[2], (int16_t *)arrays[1],
                   (int32_t *)arrays[2]) == FORSYDE_INVALID_ARGUMENT);
  meter_destroy(model);
  free(own);
}

/// Returns the launches of all ticks but the first, after those of the first.
static int64_t runWithLimit(int64_t limit, int64_t *first) {
  forsyde_options options = getOptions();
  options.launch_limit_us = limit;
  meter_model *model = createMeter(options);
  CUdeviceptr arrays[3];
  place(0, arrays);
  EXPECT(runOnDevice(model, arrays, 0, 1) == FORSYDE_OK);
  *first = countLaunches(model);
  EXPECT(runOnDevice(model, arrays, 1, Ticks) == FORSYDE_OK);
  expectOutputs(arrays);
  int64_t rest = countLaunches(model) - *first;
  meter_destroy(model);
  return rest;
}

static void testLaunches(void) {
  int64_t first = 0;
  int64_t unsplit = runWithLimit(0, &first);
  EXPECT(unsplit == first && first > 0);
  EXPECT(runWithLimit(1, &first) >= Ticks - 1 && first > unsplit);
}

static atomic_bool returned, timedOut;

static void holdStream(void *unused) {
  for (int waited = 0; !returned && !timedOut; ++waited) {
    timedOut = waited == 10000;
    usleep(1000);
  }
}

static void testStream(bool canHold) {
  CUstream stream = NULL;
  EXPECT(!cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  forsyde_options options = getOptions();
  options.stream = stream;
  meter_model *model = createMeter(options);
  CUdeviceptr arrays[3];
  place(0, arrays);
  // The first call may allocate, and the driver may load kernels late.
  EXPECT(runOnDevice(model, arrays, 0, 10) == FORSYDE_OK);
  if (canHold)
    EXPECT(!cuLaunchHostFunc(stream, holdStream, NULL));
  EXPECT(runOnDevice(model, arrays, 10, Ticks) == FORSYDE_OK);
  returned = true;
  EXPECT(!cuStreamSynchronize(stream) && !timedOut);
  expectOutputs(arrays);
  EXPECT(!cuStreamDestroy(stream));
  meter_destroy(model);
}

static void testContextIsRestored(CUcontext context) {
  EXPECT(!cuCtxSetCurrent(context));
  meter_model *model = createMeter(getOptions());
  Signals *s = makeInput(expected);
  EXPECT(runPart(model, s, 0, Ticks) == FORSYDE_OK);
  expectSame(s, expected);
  meter_destroy(model);
  CUcontext current = NULL;
  EXPECT(!cuCtxGetCurrent(&current) && current == context);
}

int main(int argc, char **argv) {
  expected = makeExpected(2);
  CUdevice device = 0;
  CUcontext primary = NULL;
  EXPECT(!cuInit(0) && !cuDeviceGet(&device, 0));
  EXPECT(!cuDevicePrimaryCtxRetain(&primary, device));
  testContextIsRestored(NULL);
  testContextIsRestored(primary);
  EXPECT(!cuMemAlloc(&arena, 4 * sizeof(expected->total)));
  testAlignments(FORSYDE_TARGET_GPU);
  testAlignments(FORSYDE_TARGET_CPU);
  testMixedPlaces();
  testLaunches();
  // A sanitizer makes each launch wait for the stream.
  testStream(argc == 1);
  EXPECT(!cuMemFree(arena));
}
