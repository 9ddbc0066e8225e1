//===- Thread.cpp - Interpreting one thread -------------------------------===//

#include "Block.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

using namespace emulator;

constexpr size_t kMaxCallDepth = 1000;

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// Fails unless a barrier lies between an earlier access and this one.
static void checkOrder(const Block &block, const Thread &thread,
                       const Instruction &inst, const Access &earlier,
                       const char *verb) {
  if (earlier.time < block.barrierTime || earlier.thread == thread.number ||
      (earlier.isStrong && inst.isStrong))
    return;
  if (earlier.thread / kWarpSize == thread.number / kWarpSize &&
      earlier.time < thread.metAt[earlier.thread % kWarpSize])
    return;
  fail("race in shared memory: no barrier since thread %u %s it in line %u",
       earlier.thread, verb, earlier.line + 1);
}

static void checkRaces(Block &block, const Thread &thread,
                       const Instruction &inst, History *history,
                       uint64_t size) {
  Access now = {block.time, inst.line, uint16_t(thread.number), inst.isStrong};
  for (History *it = history; it != history + size; ++it) {
    checkOrder(block, thread, inst, it->write, "wrote");
    if (inst.op != Op::Load) {
      for (const Access &read : it->reads)
        checkOrder(block, thread, inst, read, "read");
      it->write = now;
      continue;
    }
    if (it->reads[0].thread != now.thread)
      it->reads[1] = it->reads[0];
    it->reads[0] = now;
  }
}

/// Returns the bytes that `inst` reads or writes, if it may.
static uint8_t *access(Block &block, Thread &thread, const Instruction &inst,
                       uint64_t address, uint64_t size) {
  Space space = getSpace(address);
  uint8_t *bytes = locate(space == Space::Local    ? thread.locals
                          : space == Space::Shared ? block.shared
                                                   : getDeviceRegions(),
                          address, size);
  // The parameters of a call are local variables of the caller.
  if (inst.space != Space::Generic && inst.space != space &&
      (inst.space != Space::Param || space != Space::Local))
    fail("the address lies in another state space");
  if (address & (size - 1))
    fail("misaligned access of %" PRIu64 " bytes at %#" PRIx64, size, address);
  if (inst.op != Op::Load && (space == Space::Const || space == Space::Param))
    fail("write to read-only memory");
  if (space == Space::Shared) {
    uint64_t number = getRegionNumber(address);
    checkRaces(block, thread, inst,
               &block.histories[number][address - block.shared[number].start],
               size);
  }
  return bytes;
}

/// Calls `action` with a zero of the unsigned type that has `size` bytes.
template <typename Action>
static void withSize(size_t size, Action action) {
  size == 4   ? action(uint32_t())
  : size == 8 ? action(uint64_t())
  : size == 1 ? action(uint8_t())
              : action(uint16_t());
}

static uint64_t read(const uint8_t *bytes, Type type) {
  uint64_t value = 0;
  withSize(type.bits / 8, [&](auto word) {
    memcpy(&word, bytes, sizeof(word));
    value = word;
  });
  return extend(value, type);
}

static void write(uint8_t *bytes, Type type, uint64_t value) {
  withSize(type.bits / 8, [&](auto word) {
    word = value;
    memcpy(bytes, &word, sizeof(word));
  });
}

static void accessMemory(Block &block, Thread &thread, Frame &frame) {
  const Instruction &inst = *frame.next;
  size_t size = inst.type.bits / 8, count = inst.operands.size() - 1;
  if (inst.op == Op::Load) {
    uint8_t *at = access(block, thread, inst, frame.get(count), count * size);
    for (size_t i = 0; i < count; ++i)
      frame.set(i, read(at + i * size, inst.type));
  } else if (inst.op == Op::Store) {
    uint8_t *at = access(block, thread, inst, frame.get(0), count * size);
    for (size_t i = 0; i < count; ++i)
      write(at + i * size, inst.type, frame.get(i + 1));
  } else {
    uint8_t *at = access(block, thread, inst, frame.get(1), size);
    uint64_t old = read(at, inst.type), value = frame.get(2);
    if (inst.op == Op::Atomic)
      value = compute(Op(inst.variant), inst, old, value, 0, 0);
    else if (inst.op == Op::CompareAndSwap)
      value = old == extend(value, inst.type) ? frame.get(3) : old;
    write(at, inst.type, value);
    frame.set(0, old);
  }
}

/// Gives a variable its memory, unless a loop has passed here before.
static void declare(Thread &thread, Frame &frame) {
  if (frame.get(0))
    return;
  uint64_t start = getStart(Space::Local, thread.locals.size(), frame.get(2));
  thread.locals.emplace_back(start, frame.get(1));
  frame.set(0, start);
}

//===----------------------------------------------------------------------===//
// Registers and control
//===----------------------------------------------------------------------===//

static void addWithCarry(Thread &thread, Frame &frame) {
  const Instruction &inst = *frame.next;
  Type type = {'u', inst.type.bits};
  __uint128_t a = extend(frame.get(1), type), b = extend(frame.get(2), type);
  b += (inst.variant & CarryIn) && thread.carry;
  __uint128_t result = inst.op == Op::AddCarry ? a + b : a - b;
  if (inst.variant & CarryOut)
    thread.carry = (result >> type.bits) != 0;
  frame.set(0, result);
}

static void moveParts(Frame &frame) {
  const Instruction &inst = *frame.next;
  size_t count = inst.operands.size() - 1;
  Type part = {'b', uint8_t(inst.type.bits / count)};
  uint64_t whole = inst.op == Op::Unpack ? frame.get(count) : 0;
  for (size_t i = 0; i < count; ++i) {
    if (inst.op == Op::Unpack)
      frame.set(i, whole >> (i * part.bits));
    else
      whole |= extend(frame.get(i + 1), part) << (i * part.bits);
  }
  if (inst.op == Op::Pack)
    frame.set(0, whole);
}

static void call(Thread &thread, Frame &caller) {
  const auto *callee = reinterpret_cast<const Function *>(caller.get(0));
  if (callee->code.empty())
    fail("'%s' is not defined", callee->name.c_str());
  if (thread.frames.size() == kMaxCallDepth)
    fail("the stack overflows");
  std::vector<uint64_t> registers(callee->numRegisters);
  std::copy_n(caller.registers.begin(), NumFixedRegisters, registers.begin());
  for (size_t i = 1; i < caller.next->operands.size(); ++i)
    registers[NumFixedRegisters + i - 1] = caller.get(i);
  ++caller.next;
  thread.frames.push_back({callee, callee->code.data(), std::move(registers),
                           thread.locals.size()});
}

Stop emulator::run(Block &block, Thread &thread, uint64_t &steps) {
  for (Frame *frame = &thread.frames.back();; ++steps) {
    const Instruction &inst = *frame->next;
    uint64_t *registers = frame->registers.data();
    if (bool(registers[inst.guard] & 1) != inst.guardValue) {
      ++frame->next;
      continue;
    }
    switch (inst.op) {
    default: {
      const Operand *all = inst.operands.data();
      auto get = [&](int i) { return registers[all[i].reg] + all[i].constant; };
      registers[all[0].reg] =
          compute(inst.op, inst, get(1), get(2), get(3), get(4));
      break;
    }
    case Op::AddCarry:
    case Op::SubBorrow:
      addWithCarry(thread, *frame);
      break;
    case Op::Pack:
    case Op::Unpack:
      moveParts(*frame);
      break;
    case Op::Declare:
      declare(thread, *frame);
      break;
    case Op::Load:
    case Op::Store:
    case Op::Atomic:
    case Op::Exchange:
    case Op::CompareAndSwap:
      accessMemory(block, thread, *frame);
      if (!inst.isStrong)
        break;
      ++frame->next;
      return inst.op == Op::Load ? Stop::Polled : Stop::Wrote;
    case Op::Fence:
      break;
    case Op::Branch:
      frame->next = &frame->function->code[frame->get(0)];
      continue;
    case Op::BranchIndexed: {
      uint64_t operand = uint64_t(uint32_t(frame->get(0))) + 1;
      if (operand >= inst.operands.size())
        fail("the index lies beyond the table of branches");
      frame->next = &frame->function->code[frame->get(operand)];
      continue;
    }
    case Op::Call:
      call(thread, *frame);
      frame = &thread.frames.back();
      continue;
    case Op::Return:
      thread.locals.resize(frame->outerLocals);
      thread.frames.pop_back();
      if (thread.frames.empty())
        return Stop::Ended;
      frame = &thread.frames.back();
      continue;
    case Op::Trap:
      fail("the kernel trapped");
    case Op::Barrier:
    case Op::WarpBarrier:
    case Op::Shuffle:
    case Op::Vote:
      return Stop::Waits;
    }
    ++frame->next;
  }
}
