/*===- Parts.h - Running one part of a call -----------------------*- C -*-===*/

/* Devices and MPI ranks divide a call in the same way. Each part has an
   instance of its own, and needs nothing of the others while it runs. */

#ifndef FORSYDE_RUNTIME_PARTS_H
#define FORSYDE_RUNTIME_PARTS_H

#include "forsyde/Runtime/Types.h"

#include <stdbool.h>

typedef struct ForSyDePart {
  /* Only the first `count` parts have any ticks. */
  int32_t index, count;
  int64_t tickBegin, tickEnd;
  /* The ticks before those, whose inputs give the part its state. */
  int64_t overlap;
  /* If not 0, all parts have the same ticks and differ in their lanes. */
  int32_t isByLanes;
} ForSyDePart;

/* The bytes from `begin` up to `end` of each row. A token is whole rows. */
typedef struct ForSyDeBand {
  int64_t rowBytes, begin, end;
} ForSyDeBand;

/* The `internal` of a forsyde_table. Instances have a fixed target, and their
   arguments are in host memory. */
typedef struct ForSyDePartTable {
  /* Divides `ticks` among at most `count` parts, and sets the `division`. */
  ForSyDePart (*divide)(forsyde_instance *instance, int64_t ticks,
                        int32_t index, int32_t count);
  /* What the part reads of an input, or writes of an output. */
  ForSyDeBand (*getBand)(const forsyde_instance *instance, ForSyDePart part,
                         int32_t argument);
  /* Takes the inputs of the whole overlap, and writes no output. */
  forsyde_status (*prime)(forsyde_instance *instance, ForSyDePart part,
                          void *const *arguments);
  /* Runs the part's next ticks, as the table's `run` does. */
  forsyde_status (*run)(forsyde_instance *instance, ForSyDePart part,
                        int64_t ticks, void *const *arguments, int64_t *done);
  /* For Python, on any instance that is not in a call. Unless `shouldStop` is
     null, the table's `run` calls it on the caller's thread about five times a
     second. If it says so, the call soon fails with FORSYDE_DEVICE_ERROR. */
  void (*watch)(forsyde_instance *instance, bool (*shouldStop)(void));
} ForSyDePartTable;

#endif /* FORSYDE_RUNTIME_PARTS_H */
