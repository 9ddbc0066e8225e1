//===- Group.c - Dividing calls among several devices ---------------------===//

#include "Devices/Group.h"

#include "Cpu/ThreadPool.h"
#include "Devices/Part.h"
#include "Targets/Profile.h"

//===----------------------------------------------------------------------===//
// Creating and destroying
//===----------------------------------------------------------------------===//

static bool startMembers(Instance *leader) {
  forsyde_options *options = &leader->core.options;
  leader->members =
      (Instance **)calloc(options->num_devices, sizeof(Instance *));
  if (!leader->members)
    return forsydeFailForMemory(&leader->core.error);
  leader->members[0] = leader;
  // No part may move to the CPU, whose results can differ from the others'.
  options->target = FORSYDE_TARGET_GPU;
  options->threads = (int32_t)max(
      forsydeCountPoolThreads(options->threads) / options->num_devices, 1);
  forsyde_options own = *options;
  own.size = sizeof(own);
  own.stream = NULL;
  own.num_devices = 0;
  for (int64_t i = 1; i < options->num_devices; ++i) {
    own.device = options->devices[i];
    forsyde_instance *member = NULL;
    forsyde_status status = forsydeCreateInstance(
        leader->core.model, leader->core.backend, &member, &own);
    if (status != FORSYDE_OK)
      return forsydeFail(&leader->core.error, status, "on CUDA device %d: %s",
                         own.device, forsydeGetError(NULL));
    leader->members[i] = (Instance *)member;
  }
  return true;
}

bool forsydeCreateGroup(Instance *leader) {
  const forsyde_options *options = &leader->core.options;
  const ForSyDePartition *partition = &leader->core.program->partition;
  if (!leader->core.onGpu) {
    forsydeExplainUndivided(leader, leader->whyNotGpu.message);
    return true;
  }
  for (int64_t i = 1; i < options->num_devices; ++i)
    if (!forsydeCheckOrdinal(&leader->device, options->devices[i]))
      return false;
  if (partition->byTicks || partition->byLanes)
    return startMembers(leader);
  forsydeExplainPart(leader, (ForSyDePart){.count = 1});
  return true;
}

void forsydeDestroyGroup(Instance *leader) {
  for (int64_t i = 1; leader->members && i < leader->core.options.num_devices;
       ++i)
    forsydeDestroy((forsyde_instance *)leader->members[i]);
  free((void *)leader->members);
}

//===----------------------------------------------------------------------===//
// A call
//===----------------------------------------------------------------------===//

typedef struct DividedCall {
  Instance *leader;
  int64_t ticks;
  void *const *arguments;
  /// The parts, and the first that no thread has taken.
  int32_t count;
  atomic_int next;
} DividedCall;

static ForSyDePart getPart(const DividedCall *call, int32_t index) {
  return forsydeGetPart(call->leader, call->ticks, index,
                        (int32_t)call->leader->core.options.num_devices);
}

/// Whether the leader takes any of the state that this part leaves.
static bool ownsState(ForSyDePart part) {
  return part.isByLanes || part.index == part.count - 1;
}

static void runMember(const DividedCall *call, int32_t index) {
  Instance *member = call->leader->members[index];
  ForSyDePart part = getPart(call, index);
  forsydeRunPart(member, part, /*runsOverlap=*/true, part.overlap,
                 call->arguments, part.tickBegin - part.overlap);
  if (member->core.error.status != FORSYDE_OK)
    return;
  forsydeRunPart(member, part, /*runsOverlap=*/false,
                 part.tickEnd - part.tickBegin, call->arguments,
                 part.tickBegin);
  if (ownsState(part))
    forsydeFetchState(&member->core);
}

/// The leader is in a call already, on the caller's thread.
static void takeParts(void *data, int thread) {
  DividedCall *call = data;
  if (thread == 0)
    runMember(call, 0);
  for (int32_t index; (index = call->next++) < call->count;) {
    forsyde_instance *member = &call->leader->members[index]->core;
    if (forsydeBeginCall(member))
      runMember(call, index);
    forsydeEndCall(member);
  }
}

static bool adoptFailure(Instance *leader, const Instance *member) {
  return member->core.error.status == FORSYDE_OK ||
         forsydeFail(&leader->core.error, member->core.error.status,
                     "on CUDA device %d: %s", member->core.options.device,
                     member->core.error.message);
}

/// Gives an idle member the leader's parameters and, unless an overlap is going
/// to renew it, the state.
static bool brief(Instance *leader, Instance *member, bool needsState) {
  member->device.watch = leader->device.watch;
  if (member->core.needsReset && forsydeReset(&member->core) != FORSYDE_OK)
    return adoptFailure(leader, member);
  for (int32_t i = 0; i < leader->core.model->numBuffers; ++i) {
    const ForSyDeBuffer *from = &leader->core.buffers[i];
    ForSyDeBuffer *to = &member->core.buffers[i];
    bool isState = from->info->kind == ForSyDeState && needsState;
    if (from->info->tokenBytes == 0 ||
        !(isState || to->version != from->version))
      continue;
    memcpy(to->storage.data[ForSyDeHost], from->storage.data[ForSyDeHost],
           from->info->tokenBytes);
    forsydeMarkReplaced(to);
    to->version = from->version;
  }
  return true;
}

/// Takes the state that a member owns after the call.
static void collectState(Instance *leader, const Instance *member,
                         ForSyDePart part) {
  for (int32_t i = 0; i < leader->core.model->numBuffers; ++i) {
    ForSyDeBuffer *to = &leader->core.buffers[i];
    if (to->info->kind != ForSyDeState)
      continue;
    forsydeCopyBand(to->storage.data[ForSyDeHost],
                    member->core.buffers[i].storage.data[ForSyDeHost],
                    to->info->tokenBytes,
                    forsydeGetBand(&leader->core, part, i));
    forsydeMarkReplaced(to);
  }
}

static void collectFigures(Instance *leader, Instance *member) {
  leader->device.launches += member->device.launches;
  member->device.launches = 0;
  if (leader->profile)
    forsydeMoveProfile(leader->core.model, leader->profile, member->profile);
}

static bool hasDeviceArgument(const Instance *instance) {
  for (int32_t i = 0; i < instance->core.model->numArguments; ++i)
    if (instance->core.buffers[i].argument &&
        instance->core.buffers[i].argumentSide == ForSyDeDevice)
      return true;
  return false;
}

int64_t forsydeRunOnGroup(Instance *leader, int64_t ticks,
                          void *const *arguments) {
  if (hasDeviceArgument(leader)) {
    forsydeExplainUndivided(leader, "an argument is in device memory");
    return forsydeRunBound(leader, ticks);
  }
  DividedCall call = {leader, ticks, arguments, .next = 1};
  ForSyDePart first = getPart(&call, 0);
  call.count = first.count;
  forsydeExplainPart(leader, first);
  if (first.count == 1)
    return forsydeRunBound(leader, ticks);

  // The caller's stream may still be filling the inputs.
  if (!(first.isByLanes ? forsydeFetchState(&leader->core)
                        : forsydeWaitForDevice(&leader->device)))
    return 0;
  for (int32_t i = 1; i < first.count; ++i)
    if (!brief(leader, leader->members[i], first.isByLanes))
      return 0;
  forsydeRunOnPool(first.count, takeParts, &call, leader->device.watch);

  for (int32_t i = 1; i < first.count; ++i) {
    Instance *member = leader->members[i];
    ForSyDePart part = getPart(&call, i);
    collectFigures(leader, member);
    if (adoptFailure(leader, member) &&
        leader->core.error.status == FORSYDE_OK && ownsState(part))
      collectState(leader, member, part);
  }
  if (forsydeCheckWatch(leader->device.watch, &leader->core.error) &&
      leader->core.error.status == FORSYDE_OK)
    return ticks;
  // Whatever the reason, other parts have written their outputs.
  leader->core.error.status = FORSYDE_DEVICE_ERROR;
  return 0;
}
