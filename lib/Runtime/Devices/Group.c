//===- Group.c - Dividing calls among several devices ---------------------===//

#include "Devices/Group.h"

#include "Cpu/ThreadPool.h"
#include "Devices/Part.h"
#include "Targets/Profile.h"

#include <errno.h>
#include <semaphore.h>
#include <time.h>

typedef struct Member {
  struct Group *group;
  Instance *instance;
  ForSyDePart part;
  /// Room for the arguments of its part.
  void **arguments;
  pthread_t thread;
  bool hasThread;
  sem_t start;
} Member;

typedef struct Group {
  /// Of the present call.
  void *const *arguments;
  int32_t numArguments, size;
  int64_t *tokenBytes;
  bool isClosing;
  sem_t finished;
  /// The first is the leader, which runs on the caller's thread.
  Member members[];
} Group;

static void await(sem_t *semaphore) {
  while (sem_wait(semaphore) != 0 && errno == EINTR)
    ;
}

/// Only the caller's thread can learn of an interruption, and tell the others.
static void awaitMember(Group *group, Watch *watch) {
  struct timespec limit;
  do {
    forsydeIsInterrupted(watch);
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_nsec += WatchNanoseconds;
    limit.tv_sec += limit.tv_nsec / 1000000000;
    limit.tv_nsec %= 1000000000;
  } while (sem_timedwait(&group->finished, &limit) != 0);
}

//===----------------------------------------------------------------------===//
// One member
//===----------------------------------------------------------------------===//

static void *const *getArguments(Member *member, int64_t tick) {
  const Group *group = member->group;
  for (int32_t i = 0; i < group->numArguments; ++i)
    if (group->tokenBytes[i] > 0)
      member->arguments[i] =
          (char *)group->arguments[i] + (tick * group->tokenBytes[i]);
  return member->arguments;
}

/// Leaves the state on the host, if the leader is going to take any of it.
static void runMember(Member *member) {
  Instance *instance = member->instance;
  ForSyDePart part = member->part;
  if (!forsydePrime(instance, part,
                    getArguments(member, part.tickBegin - part.overlap)))
    return;
  forsydeRunPart(instance, part, part.tickEnd - part.tickBegin,
                 getArguments(member, part.tickBegin));
  if (part.isByLanes || part.index == part.count - 1)
    forsydeFetchState(&instance->core);
}

static void *serve(void *data) {
  Member *member = data;
  for (await(&member->start); !member->group->isClosing;
       await(&member->start)) {
    if (forsydeBeginCall(&member->instance->core))
      runMember(member);
    forsydeEndCall(&member->instance->core);
    sem_post(&member->group->finished);
  }
  return NULL;
}

static bool adoptFailure(Instance *leader, const Member *member) {
  const Instance *instance = member->instance;
  return instance->core.error.status == FORSYDE_OK ||
         forsydeFail(&leader->core.error, instance->core.error.status,
                     "on CUDA device %d: %s", instance->core.options.device,
                     instance->core.error.message);
}

//===----------------------------------------------------------------------===//
// Creating and destroying
//===----------------------------------------------------------------------===//

static bool startMember(Instance *leader, Member *member, int32_t ordinal) {
  forsyde_options options = leader->core.options;
  options.size = sizeof(options);
  options.device = ordinal;
  options.stream = NULL;
  options.num_devices = 0;
  forsyde_instance *created = NULL;
  forsyde_status status = forsydeCreateInstance(
      leader->core.model, &forsydeBackend, &created, &options);
  member->instance = (Instance *)created;
  if (status != FORSYDE_OK)
    return forsydeFail(&leader->core.error, status, "on CUDA device %d: %s",
                       ordinal, forsydeGetError(NULL));
  member->hasThread = pthread_create(&member->thread, NULL, serve, member) == 0;
  return member->hasThread ||
         forsydeFail(&leader->core.error, FORSYDE_OUT_OF_MEMORY,
                     "cannot start a thread for CUDA device %d", ordinal);
}

static bool startGroup(Instance *leader) {
  const ForSyDeModel *model = leader->core.model;
  forsyde_options *options = &leader->core.options;
  Group *group = leader->group =
      calloc(1, sizeof(Group) + (options->num_devices * sizeof(Member)));
  if (!group)
    return forsydeFailForMemory(&leader->core.error);
  sem_init(&group->finished, 0, 0);
  group->tokenBytes = calloc(model->numBuffers + 1, sizeof(int64_t));
  if (!group->tokenBytes)
    return forsydeFailForMemory(&leader->core.error);
  for (int32_t i; (i = forsydeFindArgument(model, group->numArguments)) >= 0;)
    group->tokenBytes[group->numArguments++] = model->buffers[i].tokenBytes;

  // No part may move to the CPU, whose results can differ from the others'.
  options->target = FORSYDE_TARGET_GPU;
  options->threads = (int32_t)max(
      forsydeCountPoolThreads(options->threads) / options->num_devices, 1);
  for (int32_t i = 0; i < options->num_devices; ++i) {
    Member *member = &group->members[group->size++];
    member->group = group;
    sem_init(&member->start, 0, 0);
    member->arguments =
        (void **)calloc(group->numArguments + 1, sizeof(void *));
    if (!member->arguments)
      return forsydeFailForMemory(&leader->core.error);
    if (i == 0)
      member->instance = leader;
    else if (!startMember(leader, member, options->devices[i]))
      return false;
  }
  return true;
}

bool forsydeCreateGroup(Instance *leader) {
  const forsyde_options *options = &leader->core.options;
  const ForSyDePartition *partition = forsydeGetPartition(leader);
  if (!leader->onGpu) {
    forsydeExplainUndivided(leader, leader->whyNotGpu.message);
    return true;
  }
  for (int64_t i = 1; i < options->num_devices; ++i)
    if (!forsydeCheckOrdinal(&leader->device, options->devices[i]))
      return false;
  if (partition->byTicks || partition->byLanes)
    return startGroup(leader);
  forsydeExplainPart(leader, (ForSyDePart){.count = 1});
  return true;
}

void forsydeDestroyGroup(Group *group) {
  if (!group)
    return;
  group->isClosing = true;
  for (int32_t i = 0; i < group->size; ++i) {
    Member *member = &group->members[i];
    if (member->hasThread) {
      sem_post(&member->start);
      pthread_join(member->thread, NULL);
    }
    if (i > 0)
      forsydeDestroyInstance((forsyde_instance *)member->instance);
    sem_destroy(&member->start);
    free((void *)member->arguments);
  }
  sem_destroy(&group->finished);
  free(group->tokenBytes);
  free(group);
}

//===----------------------------------------------------------------------===//
// A call
//===----------------------------------------------------------------------===//

/// Gives an idle member the leader's parameters and, unless an overlap is going
/// to renew it, the state.
static bool brief(Instance *leader, Member *member) {
  Instance *instance = member->instance;
  instance->device.watch = leader->device.watch;
  if (instance->core.needsReset && forsydeReset(&instance->core) != FORSYDE_OK)
    return adoptFailure(leader, member);
  for (int32_t i = 0; i < leader->core.model->numBuffers; ++i) {
    const ForSyDeBuffer *from = &leader->core.buffers[i];
    ForSyDeBuffer *to = &instance->core.buffers[i];
    bool isState = from->info->kind == ForSyDeState && member->part.isByLanes;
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
static void collectState(Instance *leader, const Member *member) {
  ForSyDePart part = member->part;
  if (!part.isByLanes && part.index < part.count - 1)
    return;
  for (int32_t i = 0; i < leader->core.model->numBuffers; ++i) {
    ForSyDeBuffer *to = &leader->core.buffers[i];
    if (to->info->kind != ForSyDeState)
      continue;
    forsydeCopyBand(to->storage.data[ForSyDeHost],
                    member->instance->core.buffers[i].storage.data[ForSyDeHost],
                    to->info->tokenBytes, forsydeGetBand(leader, i, part));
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
  for (int32_t i = 0; i < instance->core.model->numBuffers; ++i)
    if (instance->core.buffers[i].argument &&
        instance->core.buffers[i].argumentSide == ForSyDeDevice)
      return true;
  return false;
}

int64_t forsydeRunOnGroup(Instance *leader, int64_t ticks,
                          void *const *arguments) {
  Group *group = leader->group;
  Member *members = group->members;
  if (hasDeviceArgument(leader)) {
    forsydeExplainUndivided(leader, "an argument is in device memory");
    return forsydeRunBound(leader, ticks);
  }
  for (int32_t i = 0; i < group->size; ++i)
    members[i].part = forsydeGetPart(leader, ticks, i, group->size);
  ForSyDePart first = members[0].part;
  forsydeExplainPart(leader, first);
  if (first.count == 1)
    return forsydeRunBound(leader, ticks);

  // The caller's stream may still be filling the inputs.
  if (!(first.isByLanes ? forsydeFetchState(&leader->core)
                        : forsydeWaitForDevice(&leader->device)))
    return 0;
  for (int32_t i = 1; i < first.count; ++i)
    if (!brief(leader, &members[i]))
      return 0;
  group->arguments = arguments;
  for (int32_t i = 1; i < first.count; ++i)
    sem_post(&members[i].start);
  runMember(&members[0]);
  for (int32_t i = 1; i < first.count; ++i)
    awaitMember(group, leader->device.watch);

  for (int32_t i = 1; i < first.count; ++i) {
    collectFigures(leader, members[i].instance);
    if (adoptFailure(leader, &members[i]) &&
        leader->core.error.status == FORSYDE_OK)
      collectState(leader, &members[i]);
  }
  if (forsydeCheckWatch(leader->device.watch, &leader->core.error) &&
      leader->core.error.status == FORSYDE_OK)
    return ticks;
  // Whatever the reason, other parts have written their outputs.
  leader->core.error.status = FORSYDE_DEVICE_ERROR;
  return 0;
}
