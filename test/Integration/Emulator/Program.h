//===- Program.h - PTX, decoded for the interpreter -------------*- C++ -*-===//

#ifndef FORSYDE_TEST_EMULATOR_PROGRAM_H
#define FORSYDE_TEST_EMULATOR_PROGRAM_H

#include "Memory.h"

#include <array>
#include <map>
#include <memory>
#include <string>

namespace emulator {

// clang-format off
enum class Op : uint8_t {
  // These compute their first operand from the others.
  Mov, Add, Sub, Mul, MulHi, MulWide, Div, Rem, Abs, Neg, Min, Max, And, Or,
  Xor, Not, Shl, Shr, FunnelLeft, FunnelRight, Bfe, Bfi, Prmt, Popc, Clz, Brev,
  Setp, Selp, Cvt, Fma, Sqrt, Rcp, CopySign, Rsqrt, Sin, Cos, Ex2, Lg2,
  // These need more of a thread than the values of their operands.
  AddCarry, SubBorrow, Pack, Unpack, Declare, Load, Store, Atomic, Exchange,
  CompareAndSwap, Fence, Branch, BranchIndexed, Call, Return, Trap,
  // These wait for other threads.
  Barrier, WarpBarrier, Shuffle, Vote
};
// clang-format on

// The variants of operations. That of `Atomic` is the operation that it
// applies.
enum Relation : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };
enum Rounding : uint8_t { Keep, ToEven, ToZero, Downward, Upward };
enum Carry : uint8_t { CarryIn = 1, CarryOut = 2 };
enum Amount : uint8_t { Wrap, Clamp };
enum ShuffleMode : uint8_t { Up, Down, Butterfly, Indexed };
enum VoteMode : uint8_t { Ballot, All, Any };

struct Type {
  /// The letter in PTX: 'b', 'u', 's' or 'f'. A predicate is one bit.
  char kind = 'b';
  uint8_t bits = 64;
};

/// A register plus a constant, which covers numbers and addresses alike.
struct Operand {
  uint32_t reg = 0;
  uint64_t constant = 0;
};

/// The first registers of each function. The last four have x, y and z.
enum Register : uint32_t {
  Zero,
  Discarded,
  LaneId,
  ThreadId,
  BlockSize = ThreadId + 3,
  BlockId = BlockSize + 3,
  GridSize = BlockId + 3,
  NumFixedRegisters = GridSize + 3
};

struct Instruction {
  Op op = Op::Trap;
  uint8_t variant = 0;
  /// The two differ only in a conversion.
  Type type, sourceType;
  Space space = Space::Generic;
  /// Whether the access is atomic or volatile, so that threads may share it.
  bool isStrong = false;
  /// The instruction runs if the register `guard` holds `guardValue`.
  bool guardValue = false;
  uint32_t guard = Zero;
  /// The predicate that a shuffle sets.
  uint32_t secondResult = Discarded;
  uint32_t line = 0;
  /// In the order of the text, with the elements of vectors spread out.
  std::vector<Operand> operands;
};

struct Function {
  std::string name;
  std::vector<Instruction> code;
  uint32_t numRegisters = NumFixedRegisters;
  /// The result, if any, and the parameters. Their addresses are in the
  /// registers that follow the fixed ones.
  std::vector<uint64_t> parameterSizes;
  uint64_t localBytes = 0, maxThreads = 1024;
  /// The numbers of the module's shared variables that the code names.
  std::vector<uint64_t> sharedVariables;
  const struct Module *module = nullptr;
};

struct Module {
  std::vector<std::string> lines;
  std::map<std::string, Function> functions;
  /// The start and the size of each. The first takes its size from the launch.
  std::vector<std::pair<uint64_t, uint64_t>> sharedVariables;
  /// The addresses of the global and constant variables.
  std::vector<uint64_t> allocations;
};

/// Fails on whatever the interpreter does not know.
std::unique_ptr<Module> parse(const char *ptx);

/// Extends the low bits of `value` as `type` says.
inline uint64_t extend(uint64_t value, Type type) {
  unsigned spare = 64 - type.bits;
  return type.kind == 's' ? uint64_t(int64_t(value << spare) >> spare)
                          : value << spare >> spare;
}

/// Applies `op`, with the types and the variant of `inst`. The bits of a
/// register beyond its type mean nothing, in the arguments as in the result.
uint64_t compute(Op op, const Instruction &inst, uint64_t a, uint64_t b,
                 uint64_t c, uint64_t d);

using Extent = std::array<uint32_t, 3>;

/// Runs a kernel to its end, and returns the number of instructions it took.
uint64_t launch(const Function &kernel, Extent grid, Extent block,
                uint64_t sharedBytes, void **parameters);

} // namespace emulator

#endif // FORSYDE_TEST_EMULATOR_PROGRAM_H
