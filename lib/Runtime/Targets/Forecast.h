//===- Forecast.h - Whether and how to run feedback in segments ---*- C -*-===//
//
// Segments are right whatever is chosen here, but a failed guess is lost time.
// So a warm-up has to prove itself on a small probe, and grows until it does.
// What is lost is a debt, and probes stop once that is a small share of the
// ticks at hand. The feedback then runs in order for many times as long as the
// debt, before probing starts afresh.
//
// All costs are counted in ticks: those that would run in order meanwhile.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_RUNTIME_TARGETS_FORECAST_H
#define FORSYDE_LIB_RUNTIME_TARGETS_FORECAST_H

#include "forsyde/Runtime/Program.h"

/// What earlier ticks of one feedback have shown. It starts as all zeros.
typedef struct Forecast {
  int64_t warmUp;
  /// Whether the last stretch was finished with that warm-up.
  bool isProven;
  /// The stretches since the last repair, and how often the warm-up has grown.
  int32_t cleanStretches, setbacks;
  /// The rests since guessing last paid.
  int32_t rests;
  /// Negative after a gain.
  double debt;
  /// The ticks that are still to run in order, and all those of the last rest.
  int64_t rest, lastRest;
  /// The measured time of a tick in order on the host, or 0.
  double tickSeconds;
} Forecast;

/// The feedback that a forecast is for.
typedef struct Feedback {
  const ForSyDeKernel *kernels;
  int32_t threads;
  Forecast *forecast;
  /// The call's ticks after a block that is short while guesses are on trial.
  int64_t ticksToCome;
} Feedback;

/// What came of a stretch.
typedef struct Outcome {
  /// The ticks that turned out right, and the cost of all that was run.
  int64_t kept;
  double cost;
  /// The segments that the first check found wrong.
  int64_t wrong;
} Outcome;

static inline int64_t countSegments(ForSyDeStretch stretch) {
  return (stretch.end - stretch.begin + stretch.length - 1) / stretch.length;
}

/// The estimated cost of preparing or running `count` segments of a stretch.
double forsydeGetSegmentCost(Feedback feedback, int32_t kernel,
                             ForSyDeStretch stretch, int64_t count);
/// Chooses a stretch that starts at `begin`, and ends no later than `end`.
/// Returns false if none pays, and may then have started a rest.
bool forsydeChooseStretch(Feedback feedback, int64_t begin, int64_t end,
                          ForSyDeStretch *stretch);
/// Whether to repair `wrong` segments after so many `rounds`. That would bring
/// the stretch's cost to `cost`.
bool forsydeIsWorthRepairing(Feedback feedback, ForSyDeStretch stretch,
                             int64_t rounds, int64_t wrong, double cost);
void forsydeRecordStretch(Feedback feedback, ForSyDeStretch stretch,
                          Outcome outcome);

#endif // FORSYDE_LIB_RUNTIME_TARGETS_FORECAST_H
