//===- Cuda.c - Loading the CUDA driver -----------------------------------===//

#include "Cuda/Cuda.h"

#include <dlfcn.h>
#include <link.h>

static const char *const driverName = "libcuda.so.1";

/// Fills `cuda`. Returns the name of a function that the driver lacks, if any.
static const char *findFunctions(Cuda *cuda, void *driver) {
  const struct {
    const char *symbol;
    void **function;
  } entries[] = {
#define ENTRY(name, suffix, ...) {#name suffix, (void **)&cuda->name},
      FORSYDE_CUDA_FUNCTIONS(ENTRY)
#undef ENTRY
  };
  for (size_t i = 0; i < sizeof(entries) / sizeof(*entries); ++i) {
    *entries[i].function = dlsym(driver, entries[i].symbol);
    if (!*entries[i].function)
      return entries[i].symbol;
  }
  cuda->loaded = true;
  return NULL;
}

bool forsydeLoadCuda(Cuda *cuda, ForSyDeError *error) {
  if (cuda->loaded)
    return true;
  void *driver = dlopen(driverName, RTLD_NOW);
  if (!driver)
    return forsydeFail(error, FORSYDE_UNAVAILABLE,
                       "there is no GPU: cannot load the CUDA driver (%s)",
                       dlerror());
  const char *missing = findFunctions(cuda, driver);
  return !missing ||
         forsydeFail(error, FORSYDE_UNAVAILABLE,
                     "the CUDA driver is too old: it lacks %s", missing);
}

static int countLibraries(struct dl_phdr_info *info, size_t size, void *count) {
  *(unsigned long long *)count = info->dlpi_adds;
  return 1;
}

/// Takes up the driver if the caller has loaded it. Looking for it searches the
/// file system, so this looks again only after the process has loaded more.
static bool adoptDriver(Cuda *cuda) {
  unsigned long long libraries = 0;
  // This takes a lock of the loader's, which a fork would leave held.
  forsydeLockLibrary();
  dl_iterate_phdr(countLibraries, &libraries);
  forsydeUnlockLibrary();
  if (libraries == cuda->librariesSeen)
    return false;
  cuda->librariesSeen = libraries;
  void *driver = dlopen(driverName, RTLD_NOW | RTLD_NOLOAD);
  return driver && !findFunctions(cuda, driver);
}

bool forsydeIsDeviceMemory(Cuda *cuda, const void *pointer, int *ordinal) {
  if (!cuda->loaded && !adoptDriver(cuda))
    return false;
  unsigned type = 0;
  unsigned managed = 0;
  int attributes[] = {CudaMemoryType, CudaIsManaged, CudaDeviceOrdinal};
  void *values[] = {&type, &managed, ordinal};
  // A failure means that the driver knows no such memory, or has not started.
  if (cuda->cuPointerGetAttributes(3, attributes, values, pointer) !=
      CudaSuccess)
    return false;
  if (managed)
    *ordinal = -1;
  return managed || type == CudaDeviceMemory;
}

bool forsydeIsPinnedMemory(const Cuda *cuda, const void *pointer) {
  unsigned type = 0;
  int attribute = CudaMemoryType;
  void *value = &type;
  return cuda->cuPointerGetAttributes(1, &attribute, &value, pointer) ==
             CudaSuccess &&
         type == CudaHostMemory;
}

bool forsydeIsCudaRunning(const Cuda *cuda, int ordinal) {
  int handle = 0;
  unsigned flags = 0;
  int active = 0;
  return cuda->loaded && cuda->cuDeviceGet(&handle, ordinal) == CudaSuccess &&
         cuda->cuDevicePrimaryCtxGetState(handle, &flags, &active) ==
             CudaSuccess &&
         active;
}

const char *forsydeDescribeResult(const Cuda *cuda, int result) {
  const char *text = NULL;
  return cuda->cuGetErrorString(result, &text) == CudaSuccess ? text
                                                              : "unknown error";
}
