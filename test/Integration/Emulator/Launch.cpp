//===- Launch.cpp - Scheduling the threads of a kernel --------------------===//
//
// One thread runs at a time, as far as it can, and the next is drawn at random.
// So a thread that no barrier holds back gets far ahead of the others, even of
// those in its own warp. Blocks start in the order of their numbers, as they do
// on a GPU, and take turns, so that a block can wait for an earlier one.
//
//===----------------------------------------------------------------------===//

#include "Block.h"

#include <algorithm>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <random>

using namespace emulator;

/// More blocks start while threads poll, so that a look-back gets to pass more
/// unfinished blocks than a warp has lanes.
constexpr size_t kMinResidentBlocks = 2, kMaxResidentBlocks = 48;
/// So many polls in a row, with nothing else in between, count as a deadlock.
constexpr uint64_t kMaxPolls = 20'000'000;
constexpr uint64_t kMaxSharedBytes = 48 << 10;

/// What is running, for the report of a fault.
static const Block *currentBlock;
static const Thread *currentThread;

void emulator::fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("GPU emulator: ", stderr);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  if (currentThread && !currentThread->frames.empty()) {
    const Frame &frame = currentThread->frames.back();
    fprintf(stderr, "  in %s, block %" PRIu64 ", thread %u, line %u: %s\n",
            frame.function->name.c_str(), currentBlock->number,
            currentThread->number, frame.next->line + 1,
            frame.function->module->lines[frame.next->line].c_str());
  }
  _Exit(99);
}

static size_t draw(size_t count) {
  static const char *seed = getenv("FORSYDE_EMULATOR_SEED");
  static std::mt19937 engine(seed ? strtoul(seed, nullptr, 10) : 0);
  return uint64_t(engine()) * count >> 32;
}

//===----------------------------------------------------------------------===//
// Barriers, shuffles and votes
//===----------------------------------------------------------------------===//

static void resume(Block &block, Thread &thread) {
  ++thread.frames.back().next;
  thread.waitsForWarp = false;
  block.ready.push_back(&thread);
}

/// Lets the threads pass the barrier if all that have not ended are there.
static void tryBarrier(Block &block) {
  if (block.atBarrier.size() != block.numAlive)
    return;
  const Instruction *barriers[1024 / kWarpSize] = {};
  for (Thread *thread : block.atBarrier) {
    const Instruction *&barrier = barriers[thread->number / kWarpSize];
    if (barrier && barrier != thread->frames.back().next) {
      currentThread = thread;
      fail("the threads of a warp wait at different barriers");
    }
    barrier = thread->frames.back().next;
    resume(block, *thread);
  }
  block.atBarrier.clear();
  block.barrierTime = ++block.time;
}

static uint32_t getMemberMask(const Thread &thread) {
  const Frame &frame = thread.frames.back();
  return frame.get(frame.next->operands.size() - 1);
}

/// `values` has the first argument of each lane.
static void shuffle(Frame &frame, int lane, const uint64_t *values) {
  int b = frame.get(2) % kWarpSize, c = frame.get(3);
  int segment = c >> 8 & 31, first = lane & segment;
  int bound = first | (c & 31 & ~segment);
  uint8_t mode = frame.next->variant;
  int source = mode == Up          ? lane - b
               : mode == Down      ? lane + b
               : mode == Butterfly ? lane ^ b
                                   : first | (b & ~segment);
  bool isInRange = mode == Up ? source >= bound : source <= bound;
  frame.set(0, values[isInRange ? source : lane]);
  frame.registers[frame.next->secondResult] = isInRange;
}

/// Completes the instruction at which `thread` waits, if the lanes of its mask
/// have all ended or come to one of the same kind.
static void tryWarp(Block &block, const Thread &thread) {
  const Instruction &inst = *thread.frames.back().next;
  uint32_t mask = getMemberMask(thread), members = 0, votes = 0;
  size_t first = thread.number - thread.number % kWarpSize;
  Thread *warp = &block.threads[first];
  size_t lanes = std::min<size_t>(kWarpSize, block.threads.size() - first);
  for (size_t lane = 0; lane < lanes; ++lane) {
    if (!(mask >> lane & 1) || warp[lane].frames.empty())
      continue;
    if (!warp[lane].waitsForWarp)
      return;
    members |= 1U << lane;
  }

  uint64_t values[kWarpSize];
  std::fill_n(values, kWarpSize, kJunk);
  for (uint32_t rest = members; rest; rest &= rest - 1) {
    int lane = __builtin_ctz(rest);
    const Frame &frame = warp[lane].frames.back();
    if (frame.next->op != inst.op || frame.next->variant != inst.variant ||
        getMemberMask(warp[lane]) != mask)
      return;
    if (inst.op != Op::WarpBarrier)
      values[lane] = frame.get(1);
    votes |= (values[lane] & 1) << lane;
  }

  ++block.time;
  for (uint32_t rest = members; rest; rest &= rest - 1) {
    int lane = __builtin_ctz(rest);
    Frame &frame = warp[lane].frames.back();
    if (inst.op == Op::Shuffle)
      shuffle(frame, lane, values);
    else if (inst.op == Op::Vote)
      frame.set(0, inst.variant == Ballot ? votes
                   : inst.variant == All  ? votes == members
                                          : votes != 0);
    else
      // Of the three, only the barrier orders accesses to memory.
      for (uint32_t other = mask; other; other &= other - 1)
        warp[lane].metAt[__builtin_ctz(other)] = block.time;
    resume(block, warp[lane]);
  }
}

static void arrive(Block &block, Thread &thread) {
  if (thread.frames.back().next->op == Op::Barrier) {
    block.atBarrier.push_back(&thread);
    return tryBarrier(block);
  }
  if (!(getMemberMask(thread) >> thread.number % kWarpSize & 1))
    fail("the thread is not in its own mask");
  thread.waitsForWarp = true;
  tryWarp(block, thread);
}

/// Nobody waits for a thread that has ended.
static void retire(Block &block, const Thread &thread) {
  --block.numAlive;
  tryBarrier(block);
  size_t first = thread.number - thread.number % kWarpSize;
  size_t end = std::min(first + kWarpSize, block.threads.size());
  for (size_t i = first; i < end; ++i)
    if (block.threads[i].waitsForWarp)
      tryWarp(block, block.threads[i]);
}

//===----------------------------------------------------------------------===//
// Blocks
//===----------------------------------------------------------------------===//

namespace {
struct Launch {
  const Function &kernel;
  Extent grid, blockSize;
  /// The size of each of the module's shared variables; 0 if it is not used.
  std::vector<uint64_t> sharedSizes;
  /// The addresses of the parameters.
  std::vector<uint64_t> parameters;
};
} // namespace

static uint64_t getVolume(Extent extent) {
  return uint64_t(extent[0]) * extent[1] * extent[2];
}

/// Sets the three registers of a position, and the three of its extent.
static void setPosition(uint64_t *registers, uint64_t number, Extent extent) {
  for (int axis = 0; axis < 3; ++axis) {
    registers[axis] = number % extent[axis];
    registers[axis + 3] = extent[axis];
    number /= extent[axis];
  }
}

static std::unique_ptr<Block> startBlock(const Launch &launch,
                                         uint64_t number) {
  const Function &kernel = launch.kernel;
  auto block = std::make_unique<Block>();
  block->number = number;
  for (size_t i = 0; i < launch.sharedSizes.size(); ++i) {
    block->shared.emplace_back(kernel.module->sharedVariables[i].first,
                               launch.sharedSizes[i]);
    block->histories.emplace_back(launch.sharedSizes[i]);
  }
  block->numAlive = getVolume(launch.blockSize);
  block->threads.resize(block->numAlive);
  for (Thread &thread : block->threads) {
    thread.number = block->ready.size();
    block->ready.push_back(&thread);
    std::vector<uint64_t> registers(kernel.numRegisters);
    registers[LaneId] = thread.number % kWarpSize;
    setPosition(&registers[ThreadId], thread.number, launch.blockSize);
    setPosition(&registers[BlockId], number, launch.grid);
    std::copy(launch.parameters.begin(), launch.parameters.end(),
              registers.begin() + NumFixedRegisters);
    thread.frames.push_back(
        {&kernel, kernel.code.data(), std::move(registers), 0});
  }
  return block;
}

/// Runs one of the threads that are ready.
static Stop step(Block &block, uint64_t &steps) {
  currentBlock = &block;
  if (block.ready.empty()) {
    currentThread =
        &*std::find_if(block.threads.begin(), block.threads.end(),
                       [](const Thread &it) { return it.waitsForWarp; });
    fail("deadlock: the threads of a block wait for each other");
  }
  std::swap(block.ready[draw(block.ready.size())], block.ready.back());
  Thread &thread = *block.ready.back();
  block.ready.pop_back();
  currentThread = &thread;
  Stop stop = run(block, thread, steps);
  if (stop == Stop::Ended)
    retire(block, thread);
  else if (stop == Stop::Waits)
    arrive(block, thread);
  else
    block.ready.push_back(&thread);
  return stop;
}

static uint64_t runBlocks(const Launch &launch) {
  std::vector<std::unique_ptr<Block>> resident;
  uint64_t steps = 0, started = 0, polls = 0;
  while (started < getVolume(launch.grid) || !resident.empty()) {
    if (started < getVolume(launch.grid) &&
        resident.size() < (polls ? kMaxResidentBlocks : kMinResidentBlocks))
      resident.push_back(startBlock(launch, started++));
    auto chosen = resident.begin() + draw(resident.size());
    Block &block = **chosen;
    // A block's turn is short if its threads only poll.
    size_t pollsLeft = block.ready.size();
    for (size_t i = block.threads.size(); i > 0 && block.numAlive; --i) {
      Stop stop = step(block, steps);
      if (stop == Stop::Ended || stop == Stop::Wrote)
        polls = 0;
      if (stop != Stop::Polled)
        continue;
      if (++polls > kMaxPolls)
        fail("deadlock: threads poll for a value that nobody writes");
      if (--pollsLeft == 0)
        break;
    }
    currentThread = nullptr;
    if (!block.numAlive)
      resident.erase(chosen);
  }
  return steps;
}

uint64_t emulator::launch(const Function &kernel, Extent grid, Extent block,
                          uint64_t sharedBytes, void **parameters) {
  const Module &module = *kernel.module;
  Launch launch = {kernel, grid, block, {sharedBytes}, {}};
  launch.sharedSizes.resize(module.sharedVariables.size());
  for (uint64_t number : kernel.sharedVariables)
    if (number)
      launch.sharedSizes[number] = module.sharedVariables[number].second;
  uint64_t allShared = 0;
  for (uint64_t size : launch.sharedSizes)
    allShared += size;
  if (!getVolume(grid) || grid[0] > INT32_MAX || grid[1] > UINT16_MAX ||
      grid[2] > UINT16_MAX || !getVolume(block) ||
      getVolume(block) > std::min<uint64_t>(kernel.maxThreads, 1024) ||
      allShared > kMaxSharedBytes)
    fail("cannot launch %s with %" PRIu64 " blocks of %" PRIu64
         " threads and %" PRIu64 " shared bytes",
         kernel.name.c_str(), getVolume(grid), getVolume(block), allShared);

  for (uint64_t size : kernel.parameterSizes) {
    uint64_t address = allocate(Space::Param, size, 16);
    memcpy(locate(getDeviceRegions(), address, size), *parameters++, size);
    launch.parameters.push_back(address);
  }
  uint64_t steps = runBlocks(launch);
  for (uint64_t address : launch.parameters)
    release(address);
  return steps;
}
