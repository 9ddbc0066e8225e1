//===- Programs.c - Small programs, as stubs describe them ----------------===//

#include "Programs.h"

#include "Cpu/Range.h"

ForSyDeModel tables;
ForSyDeProgram program;
ForSyDeKernel kernels[3];
ForSyDeFootprint footprints[3][5];
ForSyDeBufferInfo buffers[MaxBuffers];
ForSyDeUse uses[MaxBuffers];
static ForSyDeProgram cpuProgram;
static ForSyDeUse cpuUses[MaxBuffers];
static struct ForSyDeShared *shared;
static Model model;
static int64_t lanes;

static uint32_t count = 100;
static const ForSyDeStatic statics[] = {{&count, sizeof(count)}, {NULL, 0}};

enum { Ahead = 3 };

/// Defines a kernel by its item: number `i` of the block, on buffers `b`.
#define KERNEL(name, isFlat)                                                   \
  static void name##Item(uint32_t *const *b, int64_t tick, int64_t lane,       \
                         int64_t i);                                           \
  static void name(void *const *b, int64_t ticks, int64_t tickBegin,           \
                   int64_t tickEnd, int64_t laneBegin, int64_t laneEnd) {      \
    for (int64_t tick = tickBegin; tick < tickEnd; ++tick)                     \
      for (int64_t lane = (isFlat) && tick > tickBegin ? 0 : laneBegin;        \
           lane < ((isFlat) && tick < tickEnd - 1 ? lanes : laneEnd); ++lane)  \
        name##Item((uint32_t *const *)b, tick, lane, (tick * lanes) + lane);   \
  }                                                                            \
  static void name##Item(uint32_t *const *b, int64_t tick, int64_t lane,       \
                         int64_t i)

KERNEL(scale, true) { b[2][i] = b[0][i] * *b[1]; }
KERNEL(sum, false) {
  b[3][i] = b[2][lane] = (tick ? b[2] : b[1])[lane] + b[0][i];
}
KERNEL(increment, true) { b[1][i] = b[0][i] + 1; }
KERNEL(fillEven, false) {
  if (lane % 2 == 0)
    b[1][i] = b[0][i] + count++;
}
KERNEL(fillOdd, true) {
  if (lane % 2 == 1)
    b[1][i] = b[0][i];
}
KERNEL(ping, true) {
  b[3][i] = b[0][i] + (tick ? b[2][i - lanes] : b[1][lane]);
}
KERNEL(pong, false) { b[1][i] = b[2][lane] = 3 * b[0][i]; }
KERNEL(lookAhead, true) {
  b[1][i] = b[0][i] + (lane + Ahead < lanes ? b[0][i + Ahead] : 0);
}
KERNEL(start, true) {
  b[1][i] = b[0][i];
  b[2][i] = 0;
}
KERNEL(countDown, false) {
  char *active = (char *)b[4] + tick;
  b[2][i] = b[0][i] ? b[0][i] - 1 : 0;
  b[3][i] += b[0][i] ? *b[1] : 0;
  *active = (char)((lane > 0 && *active) || b[2][i]);
}

enum { X, Y, A, B, C, D };

static void launchAll(forsyde_instance *instance, int64_t ticks) {
  for (int32_t kernel = 0; kernel < program.numKernels; ++kernel)
    forsydeLaunch(instance, kernel, 0, ticks);
}

static void alternate(forsyde_instance *instance, int64_t ticks) {
  for (int64_t tick = 0; tick < ticks; ++tick) {
    forsydeLaunch(instance, 0, tick, tick + 1);
    forsydeLaunch(instance, 1, tick, tick + 1);
  }
}

static void iterate(forsyde_instance *instance, int64_t ticks) {
  forsydeLaunch(instance, 0, 0, ticks);
  for (int64_t round = 0;
       round < 1000000 && forsydeBeginRound(instance, round, C, D, 0, ticks);
       ++round) {
    forsydeLaunch(instance, 1, 0, ticks);
    forsydeSwap(instance, A, B);
  }
}

static ForSyDeBufferInfo *addBuffer(ForSyDeBufferKind kind, int64_t bytes,
                                    const char *port, const char *initial) {
  buffers[tables.numBuffers] =
      (ForSyDeBufferInfo){.kind = kind,
                          .tokenBytes = bytes,
                          .alignment = 4,
                          .name = port ? port : "inner",
                          .initial = initial,
                          .initialBytes = initial ? 4 : 0};
  return &buffers[tables.numBuffers++];
}

static void addState(void) {
  addBuffer(ForSyDeState, 4 * lanes, NULL, "\7\0\0\0");
  addBuffer(ForSyDeNext, 4 * lanes, NULL, NULL)->state = A;
}

static void addKernel(ForSyDeFunction *function, const char *name,
                      ForSyDeSchedule schedule, int32_t numReads,
                      const int32_t *operands, int32_t numBuffers) {
  bool onHost = schedule == ForSyDeSerial;
  ForSyDeFootprint *touches = footprints[program.numKernels];
  ForSyDeKernel *kernel = &kernels[program.numKernels++];
  *kernel = (ForSyDeKernel){.function = function,
                            .entry = name,
                            .isOnDevice = !onHost,
                            .schedule = schedule,
                            .lanes = lanes,
                            .cost = 1,
                            .items = schedule == ForSyDeParallel ? 4 : 1,
                            .buffers = operands,
                            .numReads = numReads,
                            .numBuffers = numBuffers,
                            .name = name,
                            .tickBytes = 8 * lanes,
                            .rounds = 1,
                            .step = model == PingPong};
  if (!onHost && !kernel->step && function != countDown)
    kernel->footprints = touches;
  for (int32_t i = 0; i < numBuffers; ++i) {
    touches[i] = (ForSyDeFootprint){
        .isKnown = function != fillOdd,
        .ahead = function == lookAhead && i == 0 ? 4 * Ahead : 0,
        .completes = operands[i] == Y && model != Triangle};
    cpuUses[operands[i]].onHost = true;
    uses[operands[i]].onHost |= onHost;
    uses[operands[i]].onDevice |= !onHost;
  }
}

#define ADD_KERNEL(name, schedule, numReads, ...)                              \
  static const int32_t name##Operands[] = {__VA_ARGS__};                       \
  addKernel(name, #name, schedule, numReads, name##Operands,                   \
            sizeof(name##Operands) / sizeof(int32_t))

void useModel(Model newModel, int64_t newLanes) {
  model = newModel;
  lanes = newLanes;
  program = (ForSyDeProgram){kernels, 0, uses, launchAll};
  tables = (ForSyDeModel){buffers,  0,     2,           &cpuProgram,
                          &program, "ptx", statics + 1, &shared};
  memset(uses, 0, sizeof(uses));
  memset(cpuUses, 0, sizeof(cpuUses));
  fakeReset(&program);
  addBuffer(ForSyDeInput, 4 * lanes, "x", NULL);
  addBuffer(ForSyDeOutput, 4 * lanes, "y", NULL);
  if (model == Scale) {
    addBuffer(ForSyDeParameter, 4, "gain", "\3\0\0\0");
    ADD_KERNEL(scale, ForSyDeParallel, 2, X, A, Y);
  } else if (model == Sum) {
    addState();
    ADD_KERNEL(sum, ForSyDeLanes, 2, X, A, B, Y);
  } else if (model == LookAhead) {
    ADD_KERNEL(lookAhead, ForSyDeParallel, 1, X, Y);
  } else if (model == Mixed) {
    addBuffer(ForSyDeScratch, 4 * lanes, NULL, NULL);
    ADD_KERNEL(increment, ForSyDeParallel, 1, X, A);
    ADD_KERNEL(fillEven, ForSyDeSerial, 1, A, Y);
    ADD_KERNEL(fillOdd, ForSyDeParallel, 1, A, Y);
    tables.statics = statics;
  } else if (model == PingPong) {
    addState();
    addBuffer(ForSyDeScratch, 4 * lanes, NULL, NULL);
    ADD_KERNEL(ping, ForSyDeParallel, 3, X, A, Y, C);
    ADD_KERNEL(pong, ForSyDeSerial, 1, C, Y, B);
    uses[A].onHost = uses[B].onDevice = true;
    program.runBlock = alternate;
  } else {
    addBuffer(ForSyDeScratch, 4 * lanes, NULL, NULL);
    addBuffer(ForSyDeScratch, 4 * lanes, NULL, NULL);
    addBuffer(ForSyDeCounter, 4, NULL, NULL);
    addBuffer(ForSyDeScratch, 1, NULL, NULL);
    uses[D].onHost = true;
    ADD_KERNEL(start, ForSyDeParallel, 1, X, A, Y);
    ADD_KERNEL(countDown, ForSyDeLanes, 2, A, C, B, Y, D);
    program.runBlock = iterate;
  }
  cpuProgram = program;
  cpuProgram.uses = cpuUses;
}

forsyde_instance *create(forsyde_target target) {
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.target = target;
  return createWith(options);
}

forsyde_instance *createWith(forsyde_options options) {
  options.size = sizeof(options);
  forsyde_instance *instance = NULL;
  EXPECT(forsydeCreate(&tables, &instance, &options) == FORSYDE_OK);
  return instance;
}

forsyde_status run(forsyde_instance *instance, int64_t ticks, const void *x,
                   void *y) {
  void *arguments[] = {(void *)x, y};
  int64_t done = -1;
  forsyde_status status = forsydeRun(instance, ticks, arguments, &done);
  EXPECT(status == FORSYDE_DEVICE_ERROR ||
         done == (status == FORSYDE_OK ? ticks : 0));
  EXPECT(fakeContextDepth == 0);
  return status;
}

void destroy(forsyde_instance *instance) {
  forsydeDestroy(instance);
  EXPECT(fake.live == 0 && fakeContextDepth == 0 && !shared);
}

bool errorHas(const forsyde_instance *instance, const char *text) {
  return strstr(forsydeGetError(instance), text) != NULL;
}

Data makeData(int64_t ticks) {
  static uint32_t *memory;
  int64_t items = ticks * lanes;
  free(memory);
  memory = calloc(3 * items, sizeof(uint32_t));
  Data data = {memory, memory + items, memory + (2 * items), 4 * items};
  uint32_t calls = 0;
  for (int64_t i = 0; i < items; ++i) {
    uint32_t x = data.x[i] = (i * 37) % 101;
    uint32_t previous = i < lanes ? 7 : data.expected[i - lanes];
    const uint32_t results[] = {
        [Scale] = 3 * x,
        [Sum] = previous + x,
        [Mixed] = x + 1 + (i % lanes % 2 == 0 ? 100 + calls++ : 0),
        [PingPong] = 3 * (x + previous),
        [Triangle] = x * (x - 1) / 2,
        [LookAhead] =
            x + ((i % lanes) + Ahead < lanes ? ((i + Ahead) * 37) % 101 : 0)};
    data.expected[i] = results[model];
  }
  return data;
}

void shortenLoops(Data data) {
  for (int64_t i = 0; i < data.bytes / 4; ++i) {
    data.x[i] = 2 + (i % 2);
    data.expected[i] = i % 2 ? 3 : 1;
  }
}
