/*===- Buffers.inc - The memory and launches of a source file -----*- C -*-===*/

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
  /* Whether it gets values of `bool` that may be any byte. */
  bool takes_bools;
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
  forsyde_instance *next;
  /* Whether it has not survived a fork. */
  bool is_abandoned;
#if FORSYDE_GLOBALS
  bool has_globals;
#endif
  forsyde_status status;
  char error[256];
#if FORSYDE_STATICS
  char *statics;
#endif
#if FORSYDE_STACK
  char *stack;
#endif
#if FORSYDE_CUDA
  cudaStream_t stream;
  bool owns_stream, is_broken, is_current, caller_has_error;
  int device;
  /* The device's primary context, and the driver's functions that enter it. */
  void *context;
  int (*push_context)(void *), (*pop_context)(void **);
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
  /* The thread's last error stays if the caller has yet to look at it. */
  if (!m->caller_has_error)
    cudaGetLastError();
  bool is_memory = result == cudaErrorMemoryAllocation;
  m->is_broken |= !is_memory;
  return forsyde_fail(m,
                      is_memory ? FORSYDE_OUT_OF_MEMORY : FORSYDE_DEVICE_ERROR,
                      "CUDA", cudaGetErrorString(result));
}

/* cudaSetDevice could not give a thread its device back without starting a
   context there, so calls enter and leave their context through the driver. */
static void forsyde_find_context(forsyde_instance *m) {
  m->caller_has_error = cudaPeekAtLastError() != cudaSuccess;
  if (!forsyde_check(m, cudaGetDeviceProperties(&m->card, m->device)))
    return;
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  int device;
  if (!driver ||
      ((int (*)(int *, int))dlsym(driver, "cuDeviceGet"))(&device, m->device) ||
      ((int (*)(void **, int))dlsym(driver, "cuDevicePrimaryCtxRetain"))(
          &m->context, device)) {
    m->context = NULL;
    forsyde_fail(m, FORSYDE_UNAVAILABLE, "CUDA", "cannot start a context");
    return;
  }
  m->push_context = (int (*)(void *))dlsym(driver, "cuCtxPushCurrent_v2");
  m->pop_context = (int (*)(void **))dlsym(driver, "cuCtxPopCurrent_v2");
}

/* A graph would replay the launches, but not what the host does between them. */
static void forsyde_refuse_capture(forsyde_instance *m) {
  cudaStreamCaptureStatus capture;
  cudaError_t result = cudaStreamIsCapturing(m->stream, &capture);
  if (result == cudaErrorStreamCaptureImplicit && !m->caller_has_error)
    cudaGetLastError();
  if (result == cudaErrorStreamCaptureImplicit ||
      (forsyde_check(m, result) && capture != cudaStreamCaptureStatusNone))
    forsyde_fail(m, FORSYDE_INVALID_ARGUMENT, "stream",
                 "it is being captured in a CUDA graph; call the model outside "
                 "the capture");
}

/* Sets a kernel's local memory aside. The driver would otherwise run out of it
   at the launch, when other kernels may have changed the state. */
template<typename Kernel> static void forsyde_prepare(forsyde_instance *m,
                                                      Kernel *kernel) {
  cudaFuncAttributes needs;
  size_t bytes;
  if (m->status == FORSYDE_OK &&
      forsyde_check(m, cudaFuncGetAttributes(&needs, (const void *)kernel)) &&
      forsyde_check(m, cudaDeviceGetLimit(&bytes, cudaLimitStackSize)) &&
      needs.localSizeBytes > bytes)
    forsyde_check(m,
                  cudaDeviceSetLimit(cudaLimitStackSize, needs.localSizeBytes));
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
  if (m->status == FORSYDE_OK && shared_bytes * block > 48 << 10)
    forsyde_check(m, cudaFuncSetAttribute(
                         kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         shared_bytes * block));
  if (m->status != FORSYDE_OK)
    return;
  /* Unlike <<<...>>>, this tells its own error from an earlier one. */
  auto launch = [&](Parameters... values) {
    void *pointers[] = {(void *)&values..., NULL};
    return cudaLaunchKernel((const void *)kernel, (threads + block - 1) / block,
                            block, pointers, shared_bytes * block, m->stream);
  };
  m->launches += forsyde_check(m, launch((Parameters)arguments...));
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

#if FORSYDE_BOOLS
/* Turns each `bool` but 0 into 1, in every `step`th element from `first`. */
#if FORSYDE_CUDA
__global__ static void forsyde_mend(int i, unsigned char *data, int64_t bytes) {
  const int64_t first = blockIdx.x * blockDim.x + threadIdx.x;
  const int64_t step = gridDim.x * blockDim.x;
#else
static void forsyde_mend(int i, unsigned char *data, int64_t bytes) {
  const int64_t first = 0, step = 1;
#endif
  switch (i) {
#include "bools"
  }
}

#endif
/* Fills the start of a buffer with what comes from outside the model. */
static void forsyde_take(forsyde_instance *m, int i, const void *from,
                         int64_t bytes) {
  forsyde_copy(m, m->at[i], from, bytes);
#if FORSYDE_BOOLS
  if (forsyde_buffers[i].takes_bools && bytes && m->status == FORSYDE_OK)
#if FORSYDE_CUDA
    forsyde_launch(m, forsyde_mend, bytes < 1 << 20 ? bytes : 1 << 20, 256,
                   false, 0, i, m->at[i], bytes);
#else
    forsyde_mend(i, (unsigned char *)m->at[i], bytes);
#endif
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
