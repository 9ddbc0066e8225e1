//===- SavedStatics.c - Static variables in a saved state -----------------===//
//
// A `static` variable may point at another, at a constant or at a function. In
// another library those lie elsewhere, so the pointer would name the wrong
// object. The variables have no types here: any eight bytes that hold an
// address within this library count as such a pointer.
//
//===----------------------------------------------------------------------===//

#include "Core/Core.h"

#include <link.h>

/// Stands for a pointer that has its initial value. No address is this large.
static const int64_t forsydeInitialMark = 0x7f0e5d4c3b2a1909;

typedef struct ForSyDeLibrary {
  /// A pointer may equal `end`, being just past the last variable.
  int64_t begin, end;
  /// Tells it from others, and from itself when it is loaded again.
  uint64_t identity;
} ForSyDeLibrary;

static ForSyDeLibrary forsydeSelf;

static bool forsydePointsInto(ForSyDeLibrary library, int64_t address) {
  return library.begin <= address && address <= library.end;
}

static int forsydeConsiderLibrary(struct dl_phdr_info *info, size_t size,
                                  void *data) {
  (void)size, (void)data;
  ForSyDeLibrary library = {INT64_MAX, 0, 0};
  for (int i = 0; i < info->dlpi_phnum; ++i) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    int64_t begin = (int64_t)(info->dlpi_addr + segment->p_vaddr);
    if (segment->p_type == PT_LOAD) {
      library.begin = forsydeMin(library.begin, begin);
      library.end = forsydeMax(library.end, begin + (int64_t)segment->p_memsz);
    }
  }
  if (!forsydePointsInto(library, (intptr_t)&forsydeSelf))
    return 0;
  // A program that is linked at fixed addresses is the same in every run.
  struct timespec now = {0, 1};
  if (info->dlpi_addr != 0)
    clock_gettime(CLOCK_REALTIME, &now);
  library.identity = ((uint64_t)now.tv_sec << 30) + now.tv_nsec + library.end;
  forsydeSelf = library;
  return 1;
}

static ForSyDeLibrary forsydeFindSelf(void) {
  forsydeLockLibrary();
  if (forsydeSelf.identity == 0)
    dl_iterate_phdr(forsydeConsiderLibrary, NULL);
  ForSyDeLibrary library = forsydeSelf;
  forsydeUnlockLibrary();
  return library;
}

/// In an image, and in a packed struct, a pointer may lie at any byte.
static int64_t forsydeReadWord(const char *bytes) {
  int64_t word = 0;
  memcpy(&word, bytes, sizeof(word));
  return word;
}

/// An image is of use only if the variables own nothing.
FORSYDE_CORE bool forsydeCheckStaticsArePlain(forsyde_instance *instance) {
  if (!instance->statics.progress)
    return true;
  forsydeLockStatics(instance);
  bool ownsObjects = instance->statics.progress->release != NULL;
  forsydeUnlockStatics(instance);
  return !ownsObjects ||
         forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                     "the model's state holds C++ objects, which cannot be "
                     "saved or loaded");
}

/// The image has the variables, and then names the library that they point
/// into. Pointers with their initial values are only marked, since any library
/// can supply those.
FORSYDE_CORE void forsydeSaveStatics(forsyde_instance *instance, char *image) {
  int64_t bytes = instance->statics.bytes;
  if (bytes == 0)
    return;
  forsydeLockStatics(instance);
  forsydeMoveStatics(instance->model, image, /*toImage=*/true);
  forsydeUnlockStatics(instance);
  const char *initial = (*instance->model->shared)->initial;
  // Initial values lead to no allocation, and a model that can end says so when
  // it has any.
  bool isPortable = !instance->model->mayPointFromHeap ||
                    instance->statics.progress ||
                    memcmp(image, initial, bytes) == 0;
  ForSyDeLibrary self = forsydeFindSelf();
  for (int64_t i = 0; i + 8 <= bytes; ++i) {
    int64_t word = forsydeReadWord(image + i);
    if (!forsydePointsInto(self, word))
      continue;
    if (word == forsydeReadWord(initial + i))
      memcpy(image + i, &forsydeInitialMark, sizeof(word));
    else
      isPortable = false;
    i += sizeof(word) - 1;
  }
  uint64_t library = isPortable ? 0 : self.identity;
  memcpy(image + bytes, &library, sizeof(library));
}

FORSYDE_CORE bool forsydeLoadStatics(forsyde_instance *instance,
                                     const char *image) {
  int64_t bytes = instance->statics.bytes;
  if (bytes == 0)
    return true;
  uint64_t library = forsydeReadWord(image + bytes);
  if (library != 0 && library != forsydeFindSelf().identity)
    return forsydeFail(
        &instance->error, FORSYDE_INVALID_ARGUMENT,
        "the state cannot move to another library, since a static variable "
        "may point into the old one; keep an index in place of the pointer, or "
        "specialise before the first tick or after a reset");
  forsydeLockStatics(instance);
  // While the instance has the variables, its copy is spare.
  char *copy = (char *)memcpy(instance->statics.copy, image, bytes);
  for (int64_t i = 0; i + 8 <= bytes; ++i)
    if (forsydeReadWord(copy + i) == forsydeInitialMark)
      memcpy(copy + i, (*instance->model->shared)->initial + i, 8);
  forsydeMoveStatics(instance->model, copy, /*toImage=*/false);
  forsydeUnlockStatics(instance);
  return true;
}
