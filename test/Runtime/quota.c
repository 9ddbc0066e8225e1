// The CPU quota of control groups, read from trees that this test lays out.
// RUN: rm -rf %t && mkdir %t
// RUN: %cc %{runtime-flags} %s %{runtime} -o %t/test
// RUN: cd %t && ./test

#include "Inputs/FakeCuda.h"
#include "forsyde/Runtime/Processors.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

static void put(const char *path, const char *text) {
  char folder[256];
  for (const char *at = path; (at = strchr(at + 1, '/'));) {
    (void)snprintf(folder, sizeof(folder), "%.*s", (int)(at - path), path);
    mkdir(folder, 0700);
  }
  FILE *file = fopen(path, "w");
  EXPECT(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void testVersion2(void) {
  put("v2/proc/self/cgroup", "0::/pod/job\n");
  put("v2/sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  EXPECT(forsydeReadCpuQuota("v2") == INT_MAX);
  put("v2/sys/fs/cgroup/pod/job/cpu.max", "400000 50000\n");
  EXPECT(forsydeReadCpuQuota("v2") == 8);
  put("v2/sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT(forsydeReadCpuQuota("v2") == 3);
  // In a namespace, the container's own group is the top.
  put("v2/proc/self/cgroup", "0::/\n");
  put("v2/sys/fs/cgroup/cpu.max", "10000 100000\n");
  EXPECT(forsydeReadCpuQuota("v2") == 1);
}

static void testVersion1(void) {
  put("v1/proc/self/cgroup",
      "5:cpuset:/other\n4:cpuacct,cpu:/docker/a:b\n1:name=systemd:/\n0::/\n");
  put("v1/sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "1000\n");
  put("v1/sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
  put("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  put("v1/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT(forsydeReadCpuQuota("v1") == INT_MAX);
  // Docker names the host's group, but mounts it as the top.
  put("v1/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "600000\n");
  EXPECT(forsydeReadCpuQuota("v1") == 6);
  put("v1/sys/fs/cgroup/cpu/docker/a:b/cpu.cfs_quota_us", "20000\n");
  put("v1/sys/fs/cgroup/cpu/docker/a:b/cpu.cfs_period_us", "10000\n");
  EXPECT(forsydeReadCpuQuota("v1") == 2);
}

int main(void) {
  testVersion2();
  testVersion1();
  EXPECT(forsydeReadCpuQuota("nothing") == INT_MAX);
  put("odd/proc/self/cgroup", "\nwords\n1:cpu\n0::\n");
  EXPECT(forsydeReadCpuQuota("odd") == INT_MAX);
}
