/*===- Machine.h - The processors that we compile for -------------*- C -*-===*/

/* The compiler decides by these figures, and the runtime estimates by them.
   Limits hold for every GPU that the PTX runs on. Rates are those of a typical
   machine, and need only be right within a factor of three. */

#ifndef FORSYDE_RUNTIME_MACHINE_H
#define FORSYDE_RUNTIME_MACHINE_H

#include <stdint.h>

/* Work counts the operations of a function's summary, and time is in seconds.
   Rates are for a second. */
typedef struct ForSyDeGpu {
  /* The threads that run in step, and the widest access of each. */
  int64_t warpSize, vectorBytes;
  /* Memory is fetched in sectors of this size. */
  int64_t sectorBytes;
  /* The shared memory of a workgroup, and the constant memory of a model. */
  int64_t sharedBytes, constantBytes;
  /* What one kernel may take: private memory for each thread, and buffers. */
  int64_t privateBytes, buffers;
  /* The most threads that one multiprocessor holds. */
  int64_t residentThreads;
  /* The workgroups and the threads that keep a large GPU busy. */
  int64_t busyWorkgroups, busyThreads;
  double threadWorkRate, workRate, byteRate;
  /* The time to launch a kernel, to wait for the GPU, to load a model's PTX
     and to start the driver. */
  double launchTime, waitTime, loadTime, startTime;
} ForSyDeGpu;

typedef struct ForSyDeCpu {
  /* The 32-bit lanes of a vector. */
  int64_t vectorLanes;
  /* A cache line, and the part of a core's cache that a kernel may count on. */
  int64_t lineBytes, cacheBytes;
  /* Of one thread, except for `byteRate`, which all threads share. */
  double scalarWorkRate, vectorWorkRate, threadByteRate, byteRate;
  /* The time to call a kernel, and to wake the other threads for it. */
  double launchTime, wakeTime;
} ForSyDeCpu;

/* Copies between the host's memory and the GPU's. */
typedef struct ForSyDeBus {
  double threadByteRate, byteRate;
  double latency, wakeTime;
} ForSyDeBus;

static const ForSyDeGpu forsydeGpu = {
    /*warpSize=*/32,         /*vectorBytes=*/16,
    /*sectorBytes=*/32,      /*sharedBytes=*/49152,
    /*constantBytes=*/65536, /*privateBytes=*/32768,
    /*buffers=*/500,         /*residentThreads=*/2048,
    /*busyWorkgroups=*/240,
    /*busyThreads=*/30000,   /*threadWorkRate=*/0.5e9,
    /*workRate=*/28e12,      /*byteRate=*/2.8e12,
    /*launchTime=*/3e-6,     /*waitTime=*/5e-6,
    /*loadTime=*/10e-3,      /*startTime=*/0.4};

static const ForSyDeCpu forsydeCpu = {
    /*vectorLanes=*/8,       /*lineBytes=*/64,
    /*cacheBytes=*/262144,   /*scalarWorkRate=*/2e9,
    /*vectorWorkRate=*/16e9, /*threadByteRate=*/16e9,
    /*byteRate=*/120e9,      /*launchTime=*/50e-9,
    /*wakeTime=*/4e-6};

static const ForSyDeBus forsydeBus = {/*threadByteRate=*/8e9, /*byteRate=*/40e9,
                                      /*latency=*/6e-6, /*wakeTime=*/100e-6};

#endif /* FORSYDE_RUNTIME_MACHINE_H */
