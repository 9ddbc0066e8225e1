//===- Library.c - What a library adds to the core ------------------------===//
//
// The runtime's folders build on each other in this order:
//
//   Core      arguments, buffers, state and blocks; emitted source holds it too
//   Cpu       the thread pool, and kernels on it
//   Cuda      the driver, launches and copies
//   Targets   the choice between those two, and the kernels and copies of each
//   Devices   calls that are divided among devices or ranks
//
//===----------------------------------------------------------------------===//

#include "Cpu/HostLaunch.h"
#include "Cpu/ThreadPool.h"
#include "Devices/Group.h"
#include "Targets/Profile.h"

static Device *getDevice(forsyde_instance *core) {
  return &((Instance *)core)->device;
}

static bool createLocals(Instance *instance) {
  int64_t bytes = 0;
  for (int32_t i = 0; i < countKernels(instance->core.model); ++i)
    bytes = max(bytes, getLocalBytes(getKernel(instance->core.model, i)));
  if (bytes == 0)
    return true;
  instance->locals = malloc(bytes);
  return instance->locals ||
         forsydeFail(&instance->core.error, FORSYDE_OUT_OF_MEMORY,
                     "out of host memory: no room for the %" PRId64
                     " bytes that a kernel works in",
                     bytes);
}

static bool start(forsyde_instance *core) {
  Instance *instance = (Instance *)core;
  const ForSyDeModel *model = core->model;
  instance->device.error = &core->error;
  instance->flows = calloc(model->numBuffers + 1, sizeof(Flow));
  instance->paces = calloc(countKernels(model) + 1, sizeof(Pace));
  instance->forecasts = calloc(countKernels(model) + 1, sizeof(Forecast));
  if (core->options.profile)
    instance->profile = forsydeCreateProfile(model);
  if (!instance->flows || !instance->paces || !instance->forecasts ||
      (core->options.profile && !instance->profile))
    return forsydeFailForMemory(&core->error);
  return createLocals(instance) && forsydeChooseFirstTarget(instance) &&
         (core->options.num_devices <= 1 || forsydeCreateGroup(instance));
}

static void stop(forsyde_instance *core) {
  Instance *instance = (Instance *)core;
  Device *device = &instance->device;
  forsydeDestroyGroup(instance);
  // Not a wait for the stream, which its owner may have destroyed by now.
  if (forsydeEnterDevice(device) && device->entered && device->busy)
    forsydeCheckResult(device, device->cuda.cuCtxSynchronize(),
                       "cuCtxSynchronize");
  device->busy = false;
  forsydeReleaseAll(core, ForSyDeDevice);
  forsydeGiveUpDevice(instance);
  forsydeEndIdlePools();
  free(instance->locals);
  free(instance->flows);
  free(instance->paces);
  free(instance->forecasts);
  free(instance->profile);
}

/// A part's kernels write more of an output than its band, so those on the host
/// have a private copy.
static void runBlock(forsyde_instance *core) {
  const Instance *instance = (Instance *)core;
  core->program->runBlock(core, core->ticks);
  for (int32_t i = 0; instance->part.isByLanes && i < core->model->numArguments;
       ++i) {
    ForSyDeBuffer *output = &core->buffers[i];
    if (output->isPrivate && output->argument &&
        core->error.status == FORSYDE_OK &&
        forsydeMigrate(core, output, ForSyDeHost) && forsydeWait(core))
      forsydeCopyBand(output->argument, output->storage.data[ForSyDeHost],
                      core->ticks * output->info->tokenBytes,
                      forsydeGetBand(core, instance->part, i));
  }
}

/// What calls have taken so far says little of those at the new sizes.
static void adapt(forsyde_instance *core) {
  Choice *choice = &((Instance *)core)->choice;
  *choice = (Choice){.ticksToCome = choice->ticksToCome,
                     .lostSeconds = choice->lostSeconds};
}

static bool enter(forsyde_instance *core) {
  Device *device = getDevice(core);
  return forsydeEnterDevice(device) &&
         (device->ownsStream ||
          forsydeCheckNotCapturing(device, device->stream));
}

static bool leave(forsyde_instance *core) {
  return forsydeLeaveDevice(getDevice(core));
}

static bool await(forsyde_instance *core) {
  return forsydeWaitForDevice(getDevice(core));
}

/// A kernel may load the whole aligned vector around the bytes that it needs.
static bool allocate(forsyde_instance *core, void **memory, int64_t bytes) {
  return forsydeAllocateOnDevice(getDevice(core), memory,
                                 alignUp(bytes, forsydeGpu.vectorBytes));
}

static void release(forsyde_instance *core, void *memory) {
  CUDA_CALL(getDevice(core), cuMemFree, memory);
}

static bool download(forsyde_instance *core, void *to, const void *from,
                     int64_t bytes) {
  return forsydeDownload(getDevice(core), to, from, bytes);
}

static const ForSyDeBackend backend = {.instanceBytes = sizeof(Instance),
                                       .start = start,
                                       .stop = stop,
                                       .runBlock = runBlock,
                                       .adapt = adapt,
                                       .locate = forsydeFindSide,
                                       .enter = enter,
                                       .leave = leave,
                                       .wait = await,
                                       .allocate = allocate,
                                       .release = release,
                                       .migrate = forsydeTransfer,
                                       .download = download};

forsyde_status forsydeCreate(const ForSyDeModel *model,
                             forsyde_instance **result,
                             const forsyde_options *options) {
  return forsydeCreateInstance(model, &backend, result, options);
}

forsyde_status forsydeRun(forsyde_instance *instance, int64_t ticks,
                          void *const *arguments, int64_t *done) {
  if (!forsydeBeginRun(instance, ticks, arguments))
    return forsydeEndRun(instance, 0, done);
  Instance *leader = (Instance *)instance;
  if (leader->watch.shouldStop)
    forsydeBeginWatch(&leader->watch);
  ticks = leader->members ? forsydeRunOnGroup(leader, ticks, arguments)
                          : forsydeRunBound(leader, ticks);
  return forsydeEndRun(instance, ticks, done);
}

forsyde_status forsydeUseStream(forsyde_instance *instance, void *stream) {
  if (!forsydeBeginCall(instance) || stream == instance->options.stream)
    return forsydeEndCall(instance);
  Device *device = &((Instance *)instance)->device;
  if (instance->hasDevice) {
    bool ownedStream = device->ownsStream;
    forsydeSwitchStream(device, stream);
    stream = device->ownsStream ? NULL : device->stream;
    // The copiers' streams are of the same kind as the device's.
    if (ownedStream != device->ownsStream) {
      forsydeReleaseStaging(device);
      device->triedStaging = false;
    }
  }
  instance->options.stream = stream;
  return forsydeEndCall(instance);
}

const char *forsydeGetDevice(const forsyde_instance *instance) {
  const Instance *it = (const Instance *)instance;
  return it->hasGpu ? it->device.name : it->whyNotGpu.message;
}

const char *forsydeGetDivision(const forsyde_instance *instance) {
  return ((const Instance *)instance)->division;
}

int64_t forsydeGetLaunches(const forsyde_instance *instance) {
  return ((const Instance *)instance)->device.launches;
}
