//===- Pointers.c - Pointers in saved static variables --------------------===//

#include "Pointers.h"

#include "Process.h"
#include "Range.h"

#include <link.h>
#include <string.h>
#include <time.h>

enum { PointerBytes = sizeof(int64_t) };

/// No address is this large.
static const int64_t initialMark = 0x7f0e5d4c3b2a1909;

typedef struct Library {
  /// A pointer may equal `end`, being just past the last variable.
  int64_t begin, end;
  uint64_t identity;
} Library;

static Library self;

static bool pointsInto(Library library, int64_t address) {
  return library.begin <= address && address <= library.end;
}

static int considerLibrary(struct dl_phdr_info *info, size_t size, void *data) {
  Library library = {.begin = INT64_MAX};
  for (int i = 0; i < info->dlpi_phnum; ++i) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    int64_t begin = (int64_t)(info->dlpi_addr + segment->p_vaddr);
    if (segment->p_type == PT_LOAD) {
      library.begin = min(library.begin, begin);
      library.end = max(library.end, begin + (int64_t)segment->p_memsz);
    }
  }
  if (!pointsInto(library, (intptr_t)&self))
    return 0;
  // A program that is linked at fixed addresses is the same in every run.
  struct timespec now = {.tv_nsec = 1};
  if (info->dlpi_addr != 0)
    clock_gettime(CLOCK_REALTIME, &now);
  library.identity = ((uint64_t)now.tv_sec << 30) + now.tv_nsec + library.begin;
  self = library;
  return 1;
}

static Library findSelf(void) {
  forsydeLockLibrary();
  if (self.identity == 0)
    dl_iterate_phdr(considerLibrary, NULL);
  Library library = self;
  forsydeUnlockLibrary();
  return library;
}

uint64_t forsydeIdentifyLibrary(void) { return findSelf().identity; }

/// In an image, and in a packed struct, a pointer may lie at any byte.
static int64_t readWord(const char *bytes) {
  int64_t word = 0;
  memcpy(&word, bytes, PointerBytes);
  return word;
}

bool forsydeDetachImage(char *image, const char *initial, int64_t bytes) {
  Library library = findSelf();
  bool isPortable = true;
  for (int64_t i = 0; i + PointerBytes <= bytes; ++i) {
    int64_t word = readWord(image + i);
    if (!pointsInto(library, word))
      continue;
    if (word == readWord(initial + i))
      memcpy(image + i, &initialMark, PointerBytes);
    else
      isPortable = false;
    i += PointerBytes - 1;
  }
  return isPortable;
}

void forsydeAttachImage(char *image, const char *initial, int64_t bytes) {
  for (int64_t i = 0; i + PointerBytes <= bytes; ++i)
    if (readWord(image + i) == initialMark)
      memcpy(image + i, initial + i, PointerBytes);
}
