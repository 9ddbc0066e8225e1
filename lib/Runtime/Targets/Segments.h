//===- Segments.h - Running a feedback in parallel over time ------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_TARGETS_SEGMENTS_H
#define FORSYDE_LIB_RUNTIME_TARGETS_SEGMENTS_H

#include "Targets/Instance.h"

/// The most ticks of the next block. While a GPU's guesses have yet to prove
/// themselves, the block may fall back to the host, and so has to be as short
/// as the host's own: memory that is touched for the first time is slow.
int64_t forsydeGetTrialTicks(const Instance *instance);

#endif // FORSYDE_LIB_RUNTIME_TARGETS_SEGMENTS_H
