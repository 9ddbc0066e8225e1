//===- Memory.h - The emulated GPU's memory ---------------------*- C++ -*-===//
//
// Each allocation and each variable is a region of its own. An address holds
// the state space, the region's number and an offset, so regions lie gigabytes
// apart, and the host crashes if it follows a device's pointer.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_TEST_EMULATOR_MEMORY_H
#define FORSYDE_TEST_EMULATOR_MEMORY_H

#include <cstdint>
#include <vector>

namespace emulator {

/// Reports a fault, in the manner of printf, and ends the process.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char *format, ...);

/// What memory holds before it is written, and what undefined results are.
constexpr uint64_t kJunk = 0xa5a5a5a5a5a5a5a5;

enum class Space : uint8_t { Generic, Global, Const, Param, Shared, Local };

constexpr unsigned kOffsetBits = 36, kNumberBits = 20;

inline Space getSpace(uint64_t address) {
  return Space(address >> (kOffsetBits + kNumberBits));
}

inline uint64_t getRegionNumber(uint64_t address) {
  return (address >> kOffsetBits) % (1 << kNumberBits);
}

/// Where a region starts. It has no more alignment than was asked for, and an
/// address just before it still has its number.
inline uint64_t getStart(Space space, uint64_t number, uint64_t alignment) {
  return (((uint64_t(space) << kNumberBits) + number) << kOffsetBits) +
         (uint64_t(1) << (kOffsetBits - 1)) + alignment;
}

struct Region {
  Region() = default;
  Region(uint64_t start, uint64_t size)
      : start(start), bytes(size, uint8_t(kJunk)) {}

  uint64_t start = 0;
  std::vector<uint8_t> bytes;
};

/// Returns the `size` bytes at `address`, which must lie in one of `regions`.
uint8_t *locate(std::vector<Region> &regions, uint64_t address, uint64_t size);

/// The regions that outlive a thread block.
std::vector<Region> &getDeviceRegions();
uint64_t allocate(Space space, uint64_t size, uint64_t alignment);
void release(uint64_t address);

} // namespace emulator

#endif // FORSYDE_TEST_EMULATOR_MEMORY_H
