/*===- CostModel.h - How long a call takes on each target ---------*- C -*-===*/

/* The runtime chooses a target by this, and the compiler explains by it. */

#ifndef FORSYDE_RUNTIME_COSTMODEL_H
#define FORSYDE_RUNTIME_COSTMODEL_H

#include "forsyde/Runtime/Program.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ForSyDeCall {
  int64_t ticks;
  /* The arguments' bytes for one tick, by where the caller has them. */
  double hostBytes, deviceBytes;
  int32_t threads;
} ForSyDeCall;

/* Seconds on a typical machine. They follow no pointer of a kernel. */
double forsydeEstimateCpu(const ForSyDeProgram *program, ForSyDeCall call);
double forsydeEstimateGpu(const ForSyDeProgram *program, ForSyDeCall call);
/* The same for one launch of a kernel, on the side that it is for. */
double forsydeEstimateKernel(const ForSyDeKernel *kernel, int64_t ticks,
                             int32_t threads);
/* For a kernel that runs `count` segments of so many ticks each. */
double forsydeEstimateSegments(const ForSyDeKernel *kernel, int64_t count,
                               int64_t ticks, int32_t threads);
/* What the first call on the GPU takes more. */
double forsydeEstimateStart(ForSyDeCall call, bool isCudaRunning);

#ifdef __cplusplus
}
#endif

#endif /* FORSYDE_RUNTIME_COSTMODEL_H */
