// Each target runs a program of its own, and the two share the state.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

enum { Lanes = 5, X = 0, Y, State, Next, OfCpu, OfGpu };

static void copy(void *const *at, int64_t ticks, int64_t tickBegin,
                 int64_t tickEnd, int64_t laneBegin, int64_t laneEnd) {
  memcpy(at[1], at[0], ticks * Lanes * sizeof(uint32_t));
}

static void launchTwo(forsyde_instance *instance, int64_t ticks) {
  forsydeLaunch(instance, 0, 0, ticks);
  forsydeLaunch(instance, 1, 0, ticks);
}

/// The model Sum, whose CPU program first copies the input. The scratch of one
/// target may be too large for any memory.
static void usePrograms(int64_t cpuBytes, int64_t gpuBytes) {
  static const int32_t copied[] = {X, OfCpu};
  static const int32_t summed[] = {OfCpu, State, Next, Y};
  static const ForSyDeUse cpuUses[] = {{true}, {true}, {true},
                                       {true}, {true}, {false}};
  static ForSyDeKernel cpuKernels[2];
  static const ForSyDeProgram cpu = {cpuKernels, 2, cpuUses, launchTwo};
  useModel(Sum, Lanes);
  cpuKernels[0] = cpuKernels[1] = kernels[0];
  cpuKernels[0].name = "copy";
  cpuKernels[0].function = copy;
  cpuKernels[0].buffers = copied;
  cpuKernels[0].numReads = 1;
  cpuKernels[0].numBuffers = 2;
  cpuKernels[1].buffers = summed;
  cpuKernels[0].isOnDevice = cpuKernels[1].isOnDevice = false;
  buffers[OfCpu] = (ForSyDeBufferInfo){"a", ForSyDeScratch, cpuBytes, 4};
  buffers[OfGpu] = (ForSyDeBufferInfo){"b", ForSyDeScratch, gpuBytes, 4};
  uses[OfGpu].onHost = uses[OfGpu].onDevice = true;
  tables.numBuffers = 6;
  tables.cpu = &cpu;
}

static void testOwnScratch(forsyde_target target) {
  const int64_t huge = INT64_C(1) << 60;
  bool onGpu = target == FORSYDE_TARGET_GPU;
  usePrograms(onGpu ? huge : 4 * Lanes, onGpu ? 4 : huge);
  Data data = makeData(3);
  forsyde_instance *instance = create(target);
  EXPECT(run(instance, 3, data.x, data.y) == FORSYDE_OK && isRight(data));
  destroy(instance);
}

/// The card fills up, so the instance goes on with the CPU's program.
static void testChange(void) {
  usePrograms(4 * Lanes, 4);
  tables.wantsGpu = true;
  Data data = makeData(4);
  forsyde_instance *instance = createWith((forsyde_options){.profile = 1});
  EXPECT(run(instance, 1, data.x, data.y) == FORSYDE_OK);
  fake.firstFullLaunch = 2;
  EXPECT(run(instance, 3, data.x + Lanes, data.y + Lanes) == FORSYDE_OK);
  EXPECT(isRight(data));
  const char *names[] = {"copy", "sum", "sum"};
  for (int32_t i = 0; i < 3; ++i) {
    const forsyde_activity *activity = forsydeGetProfile(instance, i);
    EXPECT(strcmp(activity->name, names[i]) == 0 && !activity->is_copy);
    EXPECT((activity->target == FORSYDE_TARGET_GPU) == (i == 2));
  }
  destroy(instance);
}

int main(void) {
  testOwnScratch(FORSYDE_TARGET_CPU);
  testOwnScratch(FORSYDE_TARGET_GPU);
  testChange();
}
