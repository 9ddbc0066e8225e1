//===- Profile.c - The time of each kernel and copy -----------------------===//

#include "Targets/Profile.h"

#include "Targets/Instance.h"

static int32_t countActivities(const ForSyDeModel *model) {
  return (countKernels(model) + model->numBuffers) * NumSides;
}

forsyde_activity *forsydeCreateProfile(const ForSyDeModel *model) {
  int32_t count = countActivities(model);
  forsyde_activity *profile = calloc(count + 1, sizeof(forsyde_activity));
  for (int32_t i = 0; profile && i < count; ++i) {
    forsyde_activity *activity = &profile[i];
    activity->target =
        i % NumSides == ForSyDeHost ? FORSYDE_TARGET_CPU : FORSYDE_TARGET_GPU;
    int32_t buffer = (i / NumSides) - countKernels(model);
    activity->is_copy = buffer >= 0;
    activity->name = activity->is_copy ? model->buffers[buffer].name
                                       : getKernel(model, i / NumSides)->name;
  }
  return profile;
}

void forsydeMoveProfile(const ForSyDeModel *model, forsyde_activity *to,
                        forsyde_activity *from) {
  for (int32_t i = 0; i < countActivities(model); ++i) {
    addActivity(&to[i], from[i].count, from[i].bytes, from[i].seconds);
    to[i].repairs += from[i].repairs;
    to[i].fallbacks += from[i].fallbacks;
    from[i].count = from[i].bytes = from[i].repairs = from[i].fallbacks = 0;
    from[i].seconds = 0;
  }
}

const forsyde_activity *forsydeGetProfile(const forsyde_instance *instance,
                                          int32_t index) {
  const forsyde_activity *profile = ((const Instance *)instance)->profile;
  if (!profile)
    return NULL;
  for (int32_t i = 0; i < countActivities(instance->model); ++i)
    if (profile[i].count > 0 && index-- == 0)
      return &profile[i];
  return NULL;
}
