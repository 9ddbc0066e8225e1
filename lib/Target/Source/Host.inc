/*===- Host.h - The host code of a generated source file ----------*- C -*-===*/
/* Text that is valid as C and C++. The printer resolves each `#if FORSYDE_`,
   and puts the model's own code in place of each `#include "..."`. */

typedef enum {
  FORSYDE_INPUT,
  FORSYDE_OUTPUT,
  FORSYDE_SCRATCH, /* These three hold a token for each tick of a block. */
  FORSYDE_STATE,
  FORSYDE_NEXT,
  FORSYDE_CONSTANT,
  FORSYDE_PARAMETER,
  FORSYDE_COUNTER
} forsyde_kind;

/* Which kernels use a buffer. */
typedef enum { FORSYDE_HOST = 1, FORSYDE_DEVICE, FORSYDE_BOTH } forsyde_side;

typedef struct {
  const char *name;
  forsyde_kind kind;
  forsyde_side side;
  int64_t token_bytes;
  size_t alignment;
  /* Repeated to fill the token. */
  const void *initial;
  int64_t initial_bytes;
} forsyde_buffer;

#include "buffers"

typedef struct {
  char *data;
  int64_t bytes;
} forsyde_memory;

struct forsyde_instance {
  forsyde_memory own[FORSYDE_BUFFERS + 1];
  /* Where the kernels find each buffer: its own memory, or the caller's. */
  char *at[FORSYDE_BUFFERS + 1];
  pthread_mutex_t mutex;
  forsyde_status status;
  char error[256];
#if FORSYDE_STATICS
  char *statics;
#endif
#if FORSYDE_CUDA
  cudaStream_t stream;
  bool owns_stream, is_broken;
  int device, callers_device;
  cudaDeviceProp card;
  int64_t launches;
#endif
};

static __thread char forsyde_create_error[256];

static bool forsyde_fail(forsyde_instance *m, forsyde_status status,
                         const char *subject, const char *why) {
  if (m->status == FORSYDE_OK) {
    m->status = status;
    snprintf(m->error, sizeof m->error, "%.100s: %.150s", subject, why);
  }
  return false;
}

#if FORSYDE_CUDA
static bool forsyde_check(forsyde_instance *m, cudaError_t result) {
  if (result == cudaSuccess)
    return true;
  cudaGetLastError();
  m->is_broken |= result != cudaErrorMemoryAllocation;
  return forsyde_fail(
      m, m->is_broken ? FORSYDE_DEVICE_ERROR : FORSYDE_OUT_OF_MEMORY, "CUDA",
      cudaGetErrorString(result));
}

/* Waits until the host may touch what the device was working on. */
static bool forsyde_wait(forsyde_instance *m) {
  return m->status == FORSYDE_OK &&
         forsyde_check(m, cudaStreamSynchronize(m->stream));
}

/* A block has at most `block` threads, which take `shared_bytes` each. Few
   threads spread over the multiprocessors only in small blocks. */
template<typename... Parameters, typename... Arguments> static void
forsyde_launch(forsyde_instance *m, void (*kernel)(Parameters...),
               int64_t threads, int block, bool may_shrink, int shared_bytes,
               Arguments... arguments) {
  while (may_shrink && block > 32 &&
         threads < 4 * block * m->card.multiProcessorCount)
    block /= 2;
  if (m->status != FORSYDE_OK)
    return;
  if (shared_bytes * block > 48 << 10)
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         shared_bytes * block);
  kernel<<<(threads + block - 1) / block, block, shared_bytes * block,
           m->stream>>>((Parameters)arguments...);
  m->launches += forsyde_check(m, cudaGetLastError());
}

#endif
static void forsyde_copy(forsyde_instance *m, void *to, const void *from,
                         int64_t bytes) {
  if (bytes && m->status == FORSYDE_OK)
#if FORSYDE_CUDA
    forsyde_check(
        m, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, m->stream));
#else
    memcpy(to, from, bytes);
#endif
}

static void forsyde_release(forsyde_instance *m, int i) {
#if FORSYDE_CUDA
  if (forsyde_buffers[i].side == FORSYDE_HOST)
    cudaFreeHost(m->own[i].data);
  else
    cudaFree(m->own[i].data);
#else
  free(m->own[i].data);
#endif
  m->own[i].data = NULL;
  m->own[i].bytes = 0;
}

static bool forsyde_reserve(forsyde_instance *m, int i, int64_t bytes) {
  if (bytes > m->own[i].bytes) {
    forsyde_release(m, i);
#if FORSYDE_CUDA
    /* The driver moves managed memory to the side that touches it. */
    void *data;
    forsyde_side side = forsyde_buffers[i].side;
    if (!forsyde_check(m, side == FORSYDE_DEVICE ? cudaMalloc(&data, bytes)
                          : side == FORSYDE_HOST
                              ? cudaMallocHost(&data, bytes)
                              : cudaMallocManaged(&data, bytes)))
      return false;
#else
    void *data = aligned_alloc(256, (bytes + 255) / 256 * 256);
    if (!data)
      return forsyde_fail(m, FORSYDE_OUT_OF_MEMORY, forsyde_buffers[i].name,
                          "out of memory");
#endif
    m->own[i].data = (char *)data;
    m->own[i].bytes = bytes;
  }
  m->at[i] = m->own[i].data;
  return true;
}

static void forsyde_swap(forsyde_instance *m, int a, int b) {
  forsyde_memory first = m->own[a];
  m->own[a] = m->own[b];
  m->own[b] = first;
  m->at[a] = m->own[a].data;
  m->at[b] = m->own[b].data;
}

#if FORSYDE_LOOPS
/* Whether an iteration goes on in any of the ticks from `begin` to `end`. */
static bool forsyde_is_active(forsyde_instance *m, int flags, int64_t round,
                              int64_t begin, int64_t end) {
#if FORSYDE_CUDA
  /* Idle rounds do nothing, and a look at the device takes long. */
  if (forsyde_buffers[flags].side != FORSYDE_HOST && round % 8 != 0)
    return true;
  if (!forsyde_wait(m))
    return false;
#endif
  while (round > 0 && begin < end && !m->at[flags][begin])
    ++begin;
  return begin < end;
}

#endif
#include "program"
#if FORSYDE_STATICS
/* The variables marked FORSYDE_STATIC lie side by side. They hold their initial
   values between calls, and an instance's during one. */
static pthread_mutex_t forsyde_statics_mutex = PTHREAD_MUTEX_INITIALIZER;

static int64_t forsyde_statics_bytes(void) {
  return FORSYDE_STATICS_END - &FORSYDE_STATICS_BEGIN[0];
}

/* The compiler does not know that these bytes are the variables. */
static void forsyde_swap_statics(forsyde_instance *m) {
  __asm__ volatile("" ::: "memory");
  for (int64_t i = 0; i < forsyde_statics_bytes(); ++i) {
    char byte = m->statics[i];
    m->statics[i] = FORSYDE_STATICS_BEGIN[i];
    FORSYDE_STATICS_BEGIN[i] = byte;
  }
  __asm__ volatile("" ::: "memory");
}

#endif
#if FORSYDE_COURSE
/* Whether the instance has C++ objects. Also destroys them, if `releases`. */
static bool forsyde_has_objects(forsyde_instance *m, bool releases) {
  if (!m->statics)
    return false;
  pthread_mutex_lock(&forsyde_statics_mutex);
  forsyde_swap_statics(m);
  void (*release)() = forsyde_course.release;
  if (release && releases)
    release();
  forsyde_swap_statics(m);
  pthread_mutex_unlock(&forsyde_statics_mutex);
  return release != NULL;
}

/* Returns how many of the next `ticks` come before the model's end. */
static int64_t forsyde_ticks_left(int64_t ticks) {
  int64_t left = forsyde_course.end - forsyde_course.tick;
  return left < 0 ? 0 : left < ticks ? left : ticks;
}

#endif
static void forsyde_begin_call(forsyde_instance *m) {
  pthread_mutex_lock(&m->mutex);
  m->status = FORSYDE_OK;
  m->error[0] = '\0';
#if FORSYDE_CUDA
  cudaGetDevice(&m->callers_device);
  forsyde_check(m, cudaSetDevice(m->device));
#endif
}

static forsyde_status forsyde_end_call(forsyde_instance *m, bool waits) {
#if FORSYDE_CUDA
  if (waits)
    forsyde_wait(m);
  if (m->callers_device != m->device)
    cudaSetDevice(m->callers_device);
#else
  (void)waits;
#endif
  forsyde_status status = m->status;
  pthread_mutex_unlock(&m->mutex);
  return status;
}

static void forsyde_initialise(forsyde_instance *m, int i) {
  const forsyde_buffer *buffer = &forsyde_buffers[i];
  int64_t done = buffer->initial_bytes, all = buffer->token_bytes;
  forsyde_copy(m, m->at[i], buffer->initial, done);
  for (; done && done < all; done *= 2)
    forsyde_copy(m, m->at[i] + done, m->at[i],
                 2 * done < all ? done : all - done);
}

static forsyde_status forsyde_reset(forsyde_instance *m) {
  forsyde_begin_call(m);
  for (int i = 0; i < FORSYDE_BUFFERS; ++i)
    if (forsyde_buffers[i].kind == FORSYDE_STATE)
      forsyde_initialise(m, i);
#if FORSYDE_COURSE
  forsyde_has_objects(m, true);
#endif
#if FORSYDE_STATICS
  pthread_mutex_lock(&forsyde_statics_mutex);
  memcpy(m->statics, FORSYDE_STATICS_BEGIN, forsyde_statics_bytes());
  pthread_mutex_unlock(&forsyde_statics_mutex);
#endif
#if FORSYDE_CUDA
  m->is_broken = m->status != FORSYDE_OK;
#endif
  return forsyde_end_call(m, true);
}

static void forsyde_destroy(forsyde_instance *m) {
  if (!m)
    return;
  forsyde_begin_call(m);
  for (int i = 0; i < FORSYDE_BUFFERS; ++i)
    forsyde_release(m, i);
#if FORSYDE_CUDA
  if (m->owns_stream)
    cudaStreamDestroy(m->stream);
#endif
  forsyde_end_call(m, false);
#if FORSYDE_COURSE
  forsyde_has_objects(m, true);
#endif
#if FORSYDE_STATICS
  free(m->statics);
#endif
  free(m);
}

static forsyde_status forsyde_create(forsyde_instance **result,
                                     const forsyde_options *given) {
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  if (given)
    memcpy(&options, given,
           given->size < sizeof options ? given->size : sizeof options);
  if (!result || options.size == 0) {
    strcpy(forsyde_create_error,
           "the model is null, or the options have no size");
    return FORSYDE_INVALID_ARGUMENT;
  }
  forsyde_instance *m = *result = (forsyde_instance *)calloc(1, sizeof *m);
  if (!m) {
    strcpy(forsyde_create_error, "out of memory");
    return FORSYDE_OUT_OF_MEMORY;
  }
  pthread_mutex_init(&m->mutex, NULL);
#if FORSYDE_CUDA
  m->device = options.num_devices == 1 && options.devices ? options.devices[0]
                                                          : options.device;
  forsyde_begin_call(m);
  if (m->status != FORSYDE_OK)
    m->status = FORSYDE_UNAVAILABLE;
  else if (options.target == FORSYDE_TARGET_CPU)
    forsyde_fail(m, FORSYDE_UNAVAILABLE, "CPU",
                 "the model was written as CUDA");
  else if (!(m->stream = (cudaStream_t)options.stream))
    m->owns_stream = forsyde_check(m, cudaStreamCreate(&m->stream));
  forsyde_check(m, cudaGetDeviceProperties(&m->card, m->device));
#else
  forsyde_begin_call(m);
  if (options.target == FORSYDE_TARGET_GPU)
    forsyde_fail(m, FORSYDE_UNAVAILABLE, "GPU", "the model was written as C");
#endif
#if FORSYDE_STATICS
  if (!(m->statics = (char *)calloc(forsyde_statics_bytes(), 1)))
    forsyde_fail(m, FORSYDE_OUT_OF_MEMORY, "static variables", "out of memory");
#endif
  if (options.num_devices > 1)
    forsyde_fail(m, FORSYDE_UNAVAILABLE, "devices", "this file uses only one");
  for (int i = 0; i < FORSYDE_BUFFERS; ++i)
    if (forsyde_buffers[i].kind > FORSYDE_SCRATCH && m->status == FORSYDE_OK &&
        forsyde_reserve(m, i, forsyde_buffers[i].token_bytes) &&
        forsyde_buffers[i].kind != FORSYDE_STATE)
      forsyde_initialise(m, i);
  forsyde_status status = forsyde_end_call(m, true);
  if (status == FORSYDE_OK)
    status = forsyde_reset(m);
  strcpy(forsyde_create_error, m->error);
  if (status != FORSYDE_OK) {
    forsyde_destroy(m);
    *result = NULL;
  }
  return status;
}

static const char *forsyde_error(const forsyde_instance *m) {
  return m ? m->error : forsyde_create_error;
}

static bool forsyde_check_pointer(forsyde_instance *m, int i,
                                  const void *data) {
  const forsyde_buffer *buffer = &forsyde_buffers[i];
  return buffer->token_bytes == 0 ||
         (data && (uintptr_t)data % buffer->alignment == 0) ||
         forsyde_fail(m, FORSYDE_INVALID_ARGUMENT, buffer->name,
                      "the pointer is null or misaligned");
}

/* The inputs and then the outputs are the first buffers. */
static bool forsyde_check_arguments(forsyde_instance *m, int64_t ticks,
                                    void *const *arguments) {
  for (int i = 0; i < FORSYDE_ARGUMENTS; ++i) {
    const forsyde_buffer *buffer = &forsyde_buffers[i];
    if (buffer->token_bytes && ticks > INT64_MAX / 4 / buffer->token_bytes)
      return forsyde_fail(m, FORSYDE_INVALID_ARGUMENT, buffer->name,
                          "so many ticks fit no memory");
    if (!forsyde_check_pointer(m, i, arguments ? arguments[i] : NULL))
      return false;
    for (int j = 0;
         j < i && buffer->kind == FORSYDE_OUTPUT && buffer->token_bytes; ++j) {
      uintptr_t a = (uintptr_t)arguments[i], b = (uintptr_t)arguments[j];
      int64_t other = ticks * forsyde_buffers[j].token_bytes;
      if (other && a < b + other && b < a + ticks * buffer->token_bytes)
        return forsyde_fail(m, FORSYDE_INVALID_ARGUMENT, buffer->name,
                            "the output overlaps another argument");
    }
  }
  return true;
}

/* Runs the ticks in blocks, so that memory does not grow with their number. */
static int64_t forsyde_run_blocks(forsyde_instance *m, int64_t ticks,
                                  void *const *arguments, bool *waits) {
  /* Arguments that are not where their kernels need them are copied. */
  bool needs_memory[FORSYDE_BUFFERS + 1];
  int64_t bytes_per_tick = 0;
  for (int i = 0; i < FORSYDE_BUFFERS; ++i) {
    const forsyde_buffer *buffer = &forsyde_buffers[i];
    needs_memory[i] = buffer->kind == FORSYDE_SCRATCH;
#if FORSYDE_CUDA
    cudaPointerAttributes where;
    if (i < FORSYDE_ARGUMENTS && buffer->token_bytes &&
        forsyde_check(m, cudaPointerGetAttributes(&where, arguments[i]))) {
      bool is_on_device = where.type >= cudaMemoryTypeDevice;
      needs_memory[i] =
          buffer->side != (is_on_device ? FORSYDE_DEVICE : FORSYDE_HOST);
      *waits |= !is_on_device;
    }
#endif
    bytes_per_tick += needs_memory[i] ? buffer->token_bytes : 0;
  }
#if FORSYDE_CUDA
  const int64_t budget = 256 << 20;
#else
  const int64_t budget = 16 << 20;
  (void)waits;
#endif
  /* A power of two keeps the alignment of the caller's arrays. */
  int64_t length = 1;
  while (length < ticks && length < FORSYDE_MOST_TICKS &&
         2 * length * bytes_per_tick <= budget)
    length *= 2;
  for (int i = 0; i < FORSYDE_BUFFERS; ++i)
    if (needs_memory[i] &&
        !forsyde_reserve(m, i, length * forsyde_buffers[i].token_bytes))
      return 0;

  int64_t done = 0;
  for (; done < ticks && m->status == FORSYDE_OK; done += length) {
    length = length < ticks - done ? length : ticks - done;
#if FORSYDE_COURSE
    if (!(length = forsyde_ticks_left(length)))
      break;
#endif
    for (int i = 0; i < FORSYDE_ARGUMENTS; ++i) {
      int64_t bytes = forsyde_buffers[i].token_bytes;
      if (bytes && !needs_memory[i])
        m->at[i] = (char *)arguments[i] + done * bytes;
#if FORSYDE_CUDA
      else if (bytes && forsyde_buffers[i].kind == FORSYDE_INPUT)
        forsyde_copy(m, m->at[i], (char *)arguments[i] + done * bytes,
                     length * bytes);
#endif
    }
    forsyde_run_block(m, length);
#if FORSYDE_COURSE
    forsyde_course.tick += length = forsyde_ticks_left(length);
#endif
    for (int i = 0; i < FORSYDE_BUFFERS; ++i) {
#if FORSYDE_CUDA
      int64_t bytes = forsyde_buffers[i].token_bytes;
      if (needs_memory[i] && forsyde_buffers[i].kind == FORSYDE_OUTPUT)
        forsyde_copy(m, (char *)arguments[i] + done * bytes, m->at[i],
                     length * bytes);
#endif
      /* It follows its state in the table. */
      if (i > 0 && forsyde_buffers[i].kind == FORSYDE_NEXT)
        forsyde_swap(m, i - 1, i);
    }
  }
#if FORSYDE_COURSE
  if (forsyde_course.error[0])
    forsyde_fail(m, FORSYDE_MODEL_ERROR, "model", forsyde_course.error);
  else if (done < ticks)
    forsyde_fail(m, FORSYDE_ENDED, "model", "it has ended");
#endif
  return done;
}

static forsyde_status forsyde_run(forsyde_instance *m, int64_t ticks,
                                  void *const *arguments, int64_t *done) {
  if (done)
    *done = 0;
  if (!m)
    return FORSYDE_INVALID_ARGUMENT;
  forsyde_begin_call(m);
#if FORSYDE_CUDA
  bool waits = m->owns_stream;
  if (m->is_broken)
    forsyde_fail(m, FORSYDE_DEVICE_ERROR, "CUDA", "the instance needs a reset");
#else
  bool waits = false;
#endif
  if (ticks < 0)
    forsyde_fail(m, FORSYDE_INVALID_ARGUMENT, "ticks",
                 "the number is negative");
  if (m->status == FORSYDE_OK && ticks > 0 &&
      forsyde_check_arguments(m, ticks, arguments)) {
#if FORSYDE_STATICS
    pthread_mutex_lock(&forsyde_statics_mutex);
    forsyde_swap_statics(m);
#endif
    ticks = forsyde_run_blocks(m, ticks, arguments, &waits);
#if FORSYDE_STATICS
    forsyde_swap_statics(m);
    pthread_mutex_unlock(&forsyde_statics_mutex);
#endif
    if (done)
      *done = ticks;
  }
  return forsyde_end_call(m, waits);
}

#if FORSYDE_API
/* The parameters follow the arguments in the table. */
static forsyde_status forsyde_set(forsyde_instance *m, int32_t parameter,
                                  const void *value) {
  if (!m)
    return FORSYDE_INVALID_ARGUMENT;
  forsyde_begin_call(m);
  int64_t i = (int64_t)FORSYDE_ARGUMENTS + parameter;
  if (parameter < 0 || i >= FORSYDE_BUFFERS ||
      forsyde_buffers[i].kind != FORSYDE_PARAMETER)
    forsyde_fail(m, FORSYDE_INVALID_ARGUMENT, "parameter", "there is no such");
  else if (forsyde_check_pointer(m, (int)i, value))
    forsyde_copy(m, m->at[i], value, forsyde_buffers[i].token_bytes);
  return forsyde_end_call(m, true);
}

static int64_t forsyde_state_bytes(const forsyde_instance *m) {
  (void)m;
#if FORSYDE_STATICS
  int64_t bytes = forsyde_statics_bytes();
#else
  int64_t bytes = 0;
#endif
  for (int i = 0; i < FORSYDE_BUFFERS; ++i)
    if (forsyde_buffers[i].kind == FORSYDE_STATE)
      bytes += forsyde_buffers[i].token_bytes;
  return bytes;
}

static forsyde_status forsyde_move_state(forsyde_instance *m, char *state,
                                         int64_t bytes, bool saves) {
  forsyde_begin_call(m);
  if (bytes != forsyde_state_bytes(m) || (bytes && !state)) {
    forsyde_fail(m, FORSYDE_INVALID_ARGUMENT, "state",
                 "it is null or of another size");
    return forsyde_end_call(m, false);
  }
#if FORSYDE_COURSE
  if (forsyde_has_objects(m, false)) {
    forsyde_fail(m, FORSYDE_INVALID_ARGUMENT, "state", "it holds C++ objects");
    return forsyde_end_call(m, false);
  }
#endif
  for (int i = 0; i < FORSYDE_BUFFERS; ++i)
    if (forsyde_buffers[i].kind == FORSYDE_STATE) {
      bytes = forsyde_buffers[i].token_bytes;
      forsyde_copy(m, saves ? state : m->at[i], saves ? m->at[i] : state,
                   bytes);
      state += bytes;
    }
#if FORSYDE_STATICS
  memcpy(saves ? state : m->statics, saves ? m->statics : state,
         forsyde_statics_bytes());
#endif
  return forsyde_end_call(m, true);
}

static forsyde_status forsyde_save(forsyde_instance *m, void *state,
                                   int64_t bytes) {
  return forsyde_move_state(m, (char *)state, bytes, true);
}

static forsyde_status forsyde_load(forsyde_instance *m, const void *state,
                                   int64_t bytes) {
  return forsyde_move_state(m, (char *)state, bytes, false);
}

#if FORSYDE_CUDA
static forsyde_target forsyde_get_target(const forsyde_instance *) {
  return FORSYDE_TARGET_GPU;
}
static const char *forsyde_get_device(const forsyde_instance *m) {
  return m->card.name;
}
static int64_t forsyde_get_launches(const forsyde_instance *m) {
  return m->launches;
}
#else
static forsyde_target forsyde_get_target(const forsyde_instance *m) {
  return (void)m, FORSYDE_TARGET_CPU;
}
static const char *forsyde_get_device(const forsyde_instance *m) {
  return (void)m, "the model was written as C";
}
static int64_t forsyde_get_launches(const forsyde_instance *m) {
  return (void)m, 0;
}
#endif

#endif
#include "entry"
