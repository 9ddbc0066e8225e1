/*===- Types.h - What the headers of all models share -------------*- C -*-===*/

#ifndef FORSYDE_RUNTIME_TYPES_H
#define FORSYDE_RUNTIME_TYPES_H

#include <stdint.h>

typedef enum forsyde_status {
  FORSYDE_OK = 0,
  /* The call was refused, and nothing has changed. */
  FORSYDE_INVALID_ARGUMENT = 1,
  /* Host or device memory ran out, and nothing has changed. */
  FORSYDE_OUT_OF_MEMORY = 2,
  /* The target that the options ask for cannot be had. */
  FORSYDE_UNAVAILABLE = 3,
  /* The CUDA driver failed. The instance needs a reset. */
  FORSYDE_DEVICE_ERROR = 4,
  /* A source ran out before the last tick. The earlier ticks have run. */
  FORSYDE_ENDED = 5,
  /* One of the model's functions failed. The instance needs a reset. */
  FORSYDE_MODEL_ERROR = 6
} forsyde_status;

typedef enum forsyde_target {
  /* For each call, whichever is expected to be faster. */
  FORSYDE_TARGET_AUTO = 0,
  FORSYDE_TARGET_CPU = 1,
  FORSYDE_TARGET_GPU = 2
} forsyde_target;

/* Start from FORSYDE_OPTIONS_INIT. Zero is the default of each later field. */
typedef struct forsyde_options {
  /* sizeof(forsyde_options), by which a library tells the fields you know. */
  uint32_t size;
  forsyde_target target;
  /* The CUDA device's ordinal. */
  int32_t device;
  /* The most CPU threads to use; by default, as many as OpenMP would. */
  int32_t threads;
  /* A cudaStream_t or CUstream to enqueue on, instead of a private one. */
  void *stream;
  /* Split GPU launches to take less than this many microseconds each. */
  int64_t launch_limit_us;
  /* How many ticks all calls together will run, if you know. It tells
     FORSYDE_TARGET_AUTO at once whether starting CUDA will pay. */
  int64_t expected_ticks;
  /* If not zero, time each kernel and copy for the table's `profile`. */
  int64_t profile;
  /* The ordinals of CUDA devices to divide each call among, in place of
     `device`. One may be named more than once. `create` copies them. */
  const int32_t *devices;
  int64_t num_devices;
} forsyde_options;

#define FORSYDE_OPTIONS_INIT                                                   \
  {sizeof(forsyde_options), FORSYDE_TARGET_AUTO, 0, 0, 0, 0, 0, 0, 0, 0}

/* What one kernel, or the copies of one buffer, have taken on one target. Later
   versions only add members at the end. */
typedef struct forsyde_activity {
  const char *name;
  /* Where the kernel ran, or where the copies went. */
  forsyde_target target;
  int32_t is_copy;
  /* The launches or copies, and the bytes that they could not avoid moving. */
  int64_t count, bytes;
  double seconds;
  /* Since version 4 of the table, and only of a kernel with feedback: the
     segments that ran again since their guessed state was wrong, and the times
     that guessing was given up. */
  int64_t repairs, fallbacks;
} forsyde_activity;

#define FORSYDE_TABLE_VERSION 5

typedef struct forsyde_instance forsyde_instance;

/* A model's functions without its types, as NAME_table() returns them. Later
   versions only add members at the end. */
typedef struct forsyde_table {
  int32_t version;
  /* The model's name, inputs, outputs and parameters, as JSON. */
  const char *ports;

  forsyde_status (*create)(forsyde_instance **instance,
                           const forsyde_options *options);
  /* `arguments` has the inputs, then the outputs. `done`, unless null, receives
     the number of ticks that ran. */
  forsyde_status (*run)(forsyde_instance *instance, int64_t ticks,
                        void *const *arguments, int64_t *done);
  /* `parameter` counts from 0 in the order of `ports`. */
  forsyde_status (*set)(forsyde_instance *instance, int32_t parameter,
                        const void *value);
  forsyde_status (*reset)(forsyde_instance *instance);
  const char *(*error)(const forsyde_instance *instance);
  void (*destroy)(forsyde_instance *instance);

  /* The state is all that `reset` restores. It lies in host memory, and is the
     same on every target. */
  int64_t (*state_bytes)(const forsyde_instance *instance);
  forsyde_status (*save)(forsyde_instance *instance, void *state,
                         int64_t bytes);
  forsyde_status (*load)(forsyde_instance *instance, const void *state,
                         int64_t bytes);

  /* FORSYDE_TARGET_CPU or FORSYDE_TARGET_GPU, as of the last call. */
  forsyde_target (*target)(const forsyde_instance *instance);
  /* The name of the card; until the instance uses one, why it does not. */
  const char *(*device)(const forsyde_instance *instance);
  /* How many kernels the instance has launched on the GPU. */
  int64_t (*launches)(const forsyde_instance *instance);

  /* Since version 2. Kernels, then copies, counted from 0; null after the last,
     and without the option `profile`. Later calls add to the figures. */
  const forsyde_activity *(*profile)(const forsyde_instance *instance,
                                     int32_t index);

  /* Since version 3. Replaces the option `stream`. The new stream is made to
     follow the instance's work on the old one, which must still exist. */
  forsyde_status (*use_stream)(forsyde_instance *instance, void *stream);
  /* How the last call was divided among `devices`, or why it was not. */
  const char *(*division)(const forsyde_instance *instance);
  /* For the forsyde program of the same release. */
  const void *internal;

  /* Since version 5. Both have a value for each of the "sizes" in `ports`. The
     result of `sizes` lasts until the next `resize`. */
  forsyde_status (*resize)(forsyde_instance *instance, const int64_t *sizes);
  const int64_t *(*sizes)(const forsyde_instance *instance);
} forsyde_table;

#endif /* FORSYDE_RUNTIME_TYPES_H */
