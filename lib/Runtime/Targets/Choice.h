//===- Choice.h - Which target is faster for a call ---------------*- C -*-===//
//
// The cost model gives a first guess, and the clock corrects it: a target that
// might be the faster is tried for a few calls of each size, now and then. CUDA
// is started once the time that it would have saved, or will, is more than that
// takes. Since that can hang on one long call, such a call begins with probes:
// parts of growing length on the CPU, after each of which the rest is weighed
// again.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_TARGETS_CHOICE_H
#define FORSYDE_LIB_RUNTIME_TARGETS_CHOICE_H

#include "Core/Core.h"
#include "forsyde/Runtime/CostModel.h"

enum { NumSides = 2 };
typedef struct Instance Instance;

/// How calls of one kind have gone on one side.
typedef struct Record {
  /// The time taken over the time estimated; 0 until it is known.
  float ratio;
  /// The calls of its trial so far, and those since.
  int32_t calls, age;
} Record;

typedef struct Choice {
  /// The cost of starting CUDA, so far as calls on the CPU have paid for it.
  double lostSeconds;
  /// What is left of the option `expected_ticks`.
  int64_t ticksToCome;
  /// By whether most data is on the device, and the logarithm of the ticks.
  Record records[2][64][NumSides];
  /// The ratio of the last long call, which stands in for unknown ones.
  float lastRatio[NumSides];

  /// The last call that was weighed, and how many more like it need not be.
  ForSyDeCall call;
  int32_t repeats;
  /// Its records and estimates; null once it has been timed.
  Record *pending;
  double estimates[NumSides];
  /// What a running GPU would save on it.
  double gain;
  /// How many of its ticks to run before the next choice.
  int64_t ticks;
  int32_t numProbes;
} Choice;

/// The side for the first `choice.ticks` of a call, whose `threads` are unset.
ForSyDeSide forsydeChooseSide(Instance *instance, ForSyDeCall call);
/// Learns from the time that those ticks took, if the call is pending.
void forsydeRecordCall(Choice *choice, ForSyDeSide side, double seconds);

#endif // FORSYDE_LIB_RUNTIME_TARGETS_CHOICE_H
