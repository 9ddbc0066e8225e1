//===- Block.h - The threads of a running kernel ----------------*- C++ -*-===//

#ifndef FORSYDE_TEST_EMULATOR_BLOCK_H
#define FORSYDE_TEST_EMULATOR_BLOCK_H

#include "Program.h"

namespace emulator {

constexpr uint32_t kWarpSize = 32;

/// A call of a function.
struct Frame {
  const Function *function;
  /// The next instruction, or the one at which the thread waits.
  const Instruction *next;
  std::vector<uint64_t> registers;
  /// How many local regions belong to the callers.
  size_t outerLocals;

  uint64_t get(size_t operand) const {
    const Operand &it = next->operands[operand];
    return registers[it.reg] + it.constant;
  }
  void set(size_t operand, uint64_t value) {
    registers[next->operands[operand].reg] = value;
  }
};

struct Thread {
  uint32_t number = 0;
  /// Empty once the thread has ended.
  std::vector<Frame> frames;
  std::vector<Region> locals;
  bool carry = false, waitsForWarp = false;
  /// The block's time when each lane last met this thread at a warp's barrier.
  std::array<uint32_t, kWarpSize> metAt = {};
};

struct Access {
  /// The time is 0 if there was no access.
  uint32_t time = 0, line = 0;
  uint16_t thread = 0;
  bool isStrong = false;
};

/// The last write of a shared byte, and the last reads by two threads.
struct History {
  Access write, reads[2];
};

struct Block {
  uint64_t number = 0;
  std::vector<Thread> threads;
  /// The threads that can go on, and those that wait at the block's barrier.
  std::vector<Thread *> ready, atBarrier;
  size_t numAlive = 0;
  std::vector<Region> shared;
  std::vector<std::vector<History>> histories;
  /// The time advances at each barrier, of the block or of a warp.
  uint32_t time = 1, barrierTime = 1;
};

/// Why a thread stopped running.
enum class Stop { Ended, Waits, Polled, Wrote };

/// Runs `thread` until it ends, needs other threads, or has made an access
/// that others may be waiting for. Counts its instructions in `steps`.
Stop run(Block &block, Thread &thread, uint64_t &steps);

} // namespace emulator

#endif // FORSYDE_TEST_EMULATOR_BLOCK_H
