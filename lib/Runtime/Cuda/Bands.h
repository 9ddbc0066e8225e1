//===- Bands.h - Copying a stretch of each row --------------------*- C -*-===//

#ifndef FORSYDE_LIB_RUNTIME_CUDA_BANDS_H
#define FORSYDE_LIB_RUNTIME_CUDA_BANDS_H

#include "Cuda/Staging.h"
#include "forsyde/Runtime/Parts.h"

/// Copies the band between two arrays of `bytes` on the host.
void forsydeCopyBand(char *to, const char *from, int64_t bytes,
                     ForSyDeBand band);

/// Enqueues the band of a flow, which has whole rows.
bool forsydeMoveBand(Device *device, Flow flow, ForSyDeBand band);

#endif // FORSYDE_LIB_RUNTIME_CUDA_BANDS_H
