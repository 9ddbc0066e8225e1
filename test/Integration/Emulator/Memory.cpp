//===- Memory.cpp - The emulated GPU's memory -----------------------------===//

#include "Memory.h"

#include <cinttypes>

using namespace emulator;

uint8_t *emulator::locate(std::vector<Region> &regions, uint64_t address,
                          uint64_t size) {
  static const char *const names[] = {"",          "global", "constant",
                                      "parameter", "shared", "local"};
  uint64_t number = getRegionNumber(address);
  if (number >= regions.size() || !regions[number].start ||
      getSpace(regions[number].start) != getSpace(address))
    fail("out of bounds: nothing is allocated at %#" PRIx64, address);
  Region &region = regions[number];
  uint64_t offset = address - region.start;
  if (offset > region.bytes.size() || size > region.bytes.size() - offset)
    fail("out of bounds: %" PRIu64 " bytes at offset %" PRId64
         " of %zu bytes of %s memory",
         size, int64_t(offset), region.bytes.size(),
         names[int(getSpace(address))]);
  return region.bytes.data() + offset;
}

std::vector<Region> &emulator::getDeviceRegions() {
  // Never destroyed, since a program may free device memory while it exits.
  static auto *regions = new std::vector<Region>;
  return *regions;
}

uint64_t emulator::allocate(Space space, uint64_t size, uint64_t alignment) {
  // A number is used again as late as possible, so that a stale pointer fails.
  static uint64_t number = 0;
  std::vector<Region> &regions = getDeviceRegions();
  do
    number = (number + 1) % (1 << kNumberBits);
  while (number < regions.size() && regions[number].start);
  if (number >= regions.size())
    regions.resize(number + 1);
  regions[number] = Region(getStart(space, number, alignment), size);
  return regions[number].start;
}

void emulator::release(uint64_t address) {
  std::vector<Region> &regions = getDeviceRegions();
  uint64_t number = getRegionNumber(address);
  if (number >= regions.size() || regions[number].start != address)
    fail("no allocation starts at %#" PRIx64, address);
  regions[number] = Region();
}
