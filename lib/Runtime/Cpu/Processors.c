//===- Processors.c - How many processors a process may use ---------------===//

#include "forsyde/Runtime/Processors.h"

#include "Cpu/Range.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int forsydeCountProcessors(void) {
  // One set holds 1,024 processors, and Linux supports 8,192.
  cpu_set_t sets[8];
  return sched_getaffinity(0, sizeof(sets), sets) == 0
             ? CPU_COUNT_S(sizeof(sets), sets)
             : 1;
}

static FILE *openIn(const char *folder, const char *name) {
  char path[PATH_MAX];
  return snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX
             ? fopen(path, "re")
             : NULL;
}

/// The number at that place in a file's first line, or 0 if there is none.
static int64_t readNumber(const char *folder, const char *name, int place) {
  FILE *file = openIn(folder, name);
  if (!file)
    return 0;
  char line[64];
  int64_t number = 0;
  for (char *at = fgets(line, sizeof(line), file); at && place >= 0; --place)
    number = strtoll(at, &at, 10);
  (void)fclose(file);
  return number;
}

static int64_t readOwnQuota(const char *folder, bool isVersion2) {
  int64_t time =
      readNumber(folder, isVersion2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
  if (time <= 0)
    return INT_MAX;
  int64_t period = isVersion2 ? readNumber(folder, "cpu.max", 1)
                              : readNumber(folder, "cpu.cfs_period_us", 0);
  return period > 0 ? divideCeil(time, period) : INT_MAX;
}

/// A group is bound by all above it too. In a container, the group's folder may
/// be missing, because that group is mounted as the top one.
static int64_t readInheritedQuota(const char *root, const char *group,
                                  bool isVersion2) {
  char folder[PATH_MAX];
  int length = snprintf(folder, sizeof(folder), "%s/sys/fs/cgroup%s%s/", root,
                        isVersion2 ? "" : "/cpu", group);
  if (length >= PATH_MAX)
    return INT_MAX;
  char *top = folder + length - strlen(group) - 1;
  int64_t quota = INT_MAX;
  for (char *slash; (slash = strrchr(top, '/'));) {
    *slash = '\0';
    quota = min(quota, readOwnQuota(folder, isVersion2));
  }
  return quota;
}

static bool listsCpu(char *controllers) {
  for (const char *name; (name = strsep(&controllers, ","));)
    if (strcmp(name, "cpu") == 0)
      return true;
  return false;
}

int forsydeReadCpuQuota(const char *root) {
  FILE *groups = openIn(root, "proc/self/cgroup");
  if (!groups)
    return INT_MAX;
  int64_t quota = INT_MAX;
  // Each line is NUMBER:CONTROLLERS:GROUP. Version 2 lists no controllers.
  for (char line[PATH_MAX]; fgets(line, sizeof(line), groups);) {
    line[strcspn(line, "\n")] = '\0';
    char *group = line;
    strsep(&group, ":");
    char *controllers = strsep(&group, ":");
    bool isVersion2 = group && !*controllers;
    if (isVersion2 || (group && listsCpu(controllers)))
      quota = min(quota, readInheritedQuota(root, group, isVersion2));
  }
  (void)fclose(groups);
  return (int)quota;
}
