/*===- Program.h - How a plan is described to the runtime ---------*- C -*-===*/

#ifndef FORSYDE_RUNTIME_PROGRAM_H
#define FORSYDE_RUNTIME_PROGRAM_H

#include "forsyde/Runtime/Types.h"

#include <stdbool.h>
#include <stddef.h>

typedef enum ForSyDeBufferKind {
  ForSyDeInput,
  ForSyDeOutput,
  ForSyDeScratch,
  ForSyDeState,
  ForSyDeNext,
  ForSyDeConstant,
  ForSyDeParameter,
  ForSyDeCounter,
  ForSyDeWork
} ForSyDeBufferKind;

/* The bits of a `plan.guard`. */
typedef enum ForSyDeGuardBit {
  ForSyDeRunning = 1,
  ForSyDeOddRound = 2
} ForSyDeGuardBit;

/* A `plan.buffer`. Buffers and kernels are known by their positions. */
typedef struct ForSyDeBufferInfo {
  /* Of its port, if it has one. */
  const char *name;
  ForSyDeBufferKind kind;
  int64_t tokenBytes;
  int32_t alignment;
  /* Of a `next` buffer: its state. */
  int32_t state;
  /* Repeated to fill the token, which is zero without it. */
  const void *initial;
  int64_t initialBytes;
  /* Whether it is the state that counts the ticks. */
  bool isClock;
  /* Whether closed forms compute it, which limit the ticks of a block. */
  bool isRecurrent;
} ForSyDeBufferInfo;

enum { ForSyDeMaxRecurrentTicks = 1 << 30 };

/* How a buffer is divided by lanes. Its memory is rows of `pieces` pieces. A
   part owns the same stretch of each row, and reads `halo` more pieces on both
   sides of it. Without pieces, every part needs all of the buffer. */
typedef struct ForSyDeRows {
  int64_t pieces, pieceBytes, halo;
} ForSyDeRows;

/* What one program does with a buffer. */
typedef struct ForSyDeUse {
  /* Where it touches the buffer, or one that the buffer swaps with. */
  bool onHost, onDevice;
  ForSyDeRows rows;
  /* The first tick of an overlap for which the buffer has a token. */
  int64_t firstTick;
} ForSyDeUse;

typedef enum ForSyDeSchedule {
  ForSyDeParallel,
  ForSyDeLanes,
  ForSyDeSerial
} ForSyDeSchedule;

typedef void ForSyDeFunction(void *const *buffers, int64_t ticks,
                             int64_t tickBegin, int64_t tickEnd,
                             int64_t laneBegin, int64_t laneEnd);

/* How a kernel touches one of its buffers. Items are counted through the ticks
   of the block, and item e stands at the byte e * tokenBytes / lanes. */
typedef struct ForSyDeFootprint {
  /* The items before e read only bytes before its own plus `ahead`, and have
     finished writing all before its own minus `behind`. If that is not known,
     they still read no later tick than theirs, and finish the earlier ones. */
  bool isKnown;
  int64_t ahead, behind;
  /* Whether this is an output that no later launch of the block writes. */
  bool completes;
} ForSyDeFootprint;

/* Where the kernels for segments stand, after the one that is in order. */
enum { ForSyDePrepare = 1, ForSyDeLink, ForSyDeRun };

/* A `#plan.segments`: how a kernel's ticks may run in parallel instead. */
typedef struct ForSyDeSegments {
  /* The most segments at once, or 0 if the ticks can only run in order. */
  int64_t capacity;
  /* Whether their states are guessed, and then the buffer of their flags. */
  bool guesses;
  int32_t pending;
  /* Unless it is 0, their length. They then start at its multiples, by the
     buffer `clock`. */
  int64_t period;
  int32_t clock;
  /* On the host, they keep so many ticks away from the ends of a block. */
  int64_t margin;
  /* For tests, if the first is not 0: a segment's ticks, those of its warm-up,
     and the most rounds of repair. */
  int64_t forced[3];
} ForSyDeSegments;

/* What `prepare` and `run` take after their buffers, in the order here. The
   ticks from `begin` to `end` are cut into segments of `length`, and `prepare`
   runs the last `warmUp` of each. Both are multiples of ForSyDeTickGrain. Only
   on a device may the last segment be short. */
typedef struct ForSyDeStretch {
  int64_t begin, end, length, warmUp;
} ForSyDeStretch;

enum { ForSyDeStretchWords = 4, ForSyDeTickGrain = 32 };

/* A `plan.kernel`. It writes only the tokens of the ticks that it is given. */
typedef struct ForSyDeKernel {
  const char *name;
  ForSyDeSchedule schedule;
  int64_t lanes;
  /* The consecutive items that one thread takes or, if the kernel is tiled, one
     workgroup. It is 1 unless the schedule is `parallel`. */
  int64_t items;
  /* The threads of a workgroup, or 0 to leave their number to the runtime. */
  int64_t workgroup;
  /* The further workgroups that share the same items. */
  int64_t moreWorkgroups;
  bool isOnDevice, isTiled;
  /* Whether an item may wait for earlier ones of its tick. */
  bool hasLookBack;
  /* Those that it reads, then those that it writes. */
  const int32_t *buffers;
  int32_t numReads, numBuffers;

  /* Only a library has the rest. On the host a kernel is a function. If
     `localBytes` points to more than 0, each call needs so many bytes to
     itself, and finds their address after its buffers. */
  ForSyDeFunction *function;
  const int64_t *localBytes;
  /* On the device it has this name in the PTX. */
  const char *entry;
  /* The operations of an item, and the bytes that the kernel has to read and
     write for each tick, and besides those in each launch. */
  int64_t cost, tickBytes, launchBytes;
  /* About how often the program launches it on a tick, and in a cycle the
     ticks that each launch takes. */
  int64_t rounds, step;
  /* Whether a part runs only its own lanes, and `halo` more on both sides. */
  bool isDivided;
  int64_t halo;
  /* The first tick of an overlap at which it reads nothing from before. */
  int64_t firstTick;
  /* One for each buffer; null unless the program launches the kernel on the
     device, and just once a block. */
  const ForSyDeFootprint *footprints;
  ForSyDeSegments segments;
} ForSyDeKernel;

/* A variable of the model's own functions. */
typedef struct ForSyDeStatic {
  void *address;
  int64_t bytes;
  bool isProgress;
} ForSyDeStatic;

/* How far a model that can end has come. It is one of the model's statics. */
typedef struct ForSyDeProgress {
  /* The ticks that have run, which the runtime advances after each block. */
  int64_t tick;
  /* The ticks that the model has. Its functions may lower this in a block. */
  int64_t end;
  /* Not null while the statics own heap memory or files. */
  void (*release)(void);
  /* Not empty once a function has failed. That lowers `end` too. */
  char error[256];
} ForSyDeProgress;

/* The ways to divide a call into parts that need nothing of each other. */
typedef struct ForSyDePartition {
  bool byTicks, byLanes;
  /* The ticks whose inputs settle the state, whatever it was before them. */
  int64_t overlap;
  /* Why not, for each way that is closed. */
  const char *whyNotByTicks, *whyNotByLanes;
} ForSyDePartition;

/* A `plan.program`. Each writes every `next` buffer in full, so an instance may
   change its program between blocks. */
typedef struct ForSyDeProgram {
  const ForSyDeKernel *kernels;
  int32_t numKernels;
  /* One for each of the model's buffers. */
  const ForSyDeUse *uses;
  void (*runBlock)(forsyde_instance *instance, int64_t ticks);
  ForSyDePartition partition;
} ForSyDeProgram;

typedef struct ForSyDeModel {
  /* The first are the arguments of `run`, in their order. */
  const ForSyDeBufferInfo *buffers;
  int32_t numBuffers, numArguments;
  /* The second is null if nothing runs on a GPU. */
  const ForSyDeProgram *cpu, *gpu;
  /* Empty if the GPU's code was left out. */
  const char *ptx;
  /* Ends with a null address. */
  const ForSyDeStatic *statics;
  /* Where the runtime keeps what the model's instances have in common. */
  struct ForSyDeShared **shared;
  /* Whether the model was planned for the CPU alone. */
  bool isCpuOnly;
  /* Whether it places a process on the GPU. */
  bool wantsGpu;
  /* Whether memory that its functions allocate may point into the library. */
  bool mayPointFromHeap;

  /* Its dynamic sizes, and the values for which these tables hold. Each kernel
     takes those after its buffers and its stretch. */
  int32_t numSizes;
  const char *const *sizeNames;
  const int64_t *sizes;
  /* Corrects copies of the tables for other sizes, or says why those do not
     fit. */
  const char *(*measure)(const int64_t *sizes, ForSyDeBufferInfo *buffers,
                         ForSyDeKernel *cpu, ForSyDeKernel *gpu);
} ForSyDeModel;

#endif /* FORSYDE_RUNTIME_PROGRAM_H */
