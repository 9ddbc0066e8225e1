/*===- Host.inc - The host code of a source file ------------------*- C -*-===*/

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wunused-function"
#ifdef __NVCC__
#pragma nv_diag_suppress 177
#endif

// First comes the core of forsyde's runtime, which is the same in every file.
#define FORSYDE_CORE static

#paste Program.h
#paste Instance.h
static const ForSyDeModel *forsydeGetModel(const forsyde_instance *instance);

#paste Error.c
#paste Process.c
#paste Buffers.c
#if FORSYDE_STATICS
#paste Statics.c
#if FORSYDE_API
#paste SavedStatics.c
#endif
#else
// The model has no static variables.
#define forsydeCreateStatics(instance) true
#define forsydeDestroyStatics(instance)
#define forsydeLockStatics(instance)
#define forsydeUnlockStatics(instance)
#if FORSYDE_API
#define forsydeResetStatics(instance)
#define forsydeCheckStaticsArePlain(instance) true
#define forsydeSaveStatics(instance, image)
#define forsydeLoadStatics(instance, image) ((void)(image), true)
#endif

#endif
#paste Steps.c
#paste Call.c
#paste Blocks.c
#paste Instance.c
#if FORSYDE_ROUNDS
#paste Rounds.c
#endif
#if FORSYDE_API
#paste State.c
#endif
#if FORSYDE_DYNAMIC
#paste Sizes.c
#endif
//===- The back end of this file, and the model's tables ------------------===//

typedef struct ForSyDeFile {
  forsyde_instance core;
  const char *deviceName;
  int64_t launches;
#if FORSYDE_GLOBALS
  bool hasGlobals;
#endif
#if FORSYDE_STACK
  char *stack;
#endif
#if FORSYDE_CUDA
  cudaStream_t stream;
  bool isEntered, callerHasError;
  /// The device's primary context, and the driver's functions that enter it.
  void *context;
  int (*pushContext)(void *), (*popContext)(void **);
  cudaDeviceProp card;
#endif
} ForSyDeFile;

#if FORSYDE_CUDA
static bool forsydeCheck(forsyde_instance *instance, cudaError_t result) {
  if (result == cudaSuccess)
    return true;
  // The thread's last error stays if the caller has yet to look at it.
  if (!((ForSyDeFile *)instance)->callerHasError)
    cudaGetLastError();
  return forsydeFail(&instance->error,
                     result == cudaErrorMemoryAllocation ? FORSYDE_OUT_OF_MEMORY
                                                         : FORSYDE_DEVICE_ERROR,
                     "CUDA failed: %s", cudaGetErrorString(result));
}

/// cudaSetDevice could not give a thread its device back without starting a
/// context there, so calls enter and leave their context through the driver.
static bool forsydeFindContext(forsyde_instance *instance) {
  ForSyDeFile *file = (ForSyDeFile *)instance;
  int device = instance->options.device;
  file->callerHasError = cudaPeekAtLastError() != cudaSuccess;
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!forsydeCheck(instance, cudaGetDeviceProperties(&file->card, device))) {
    instance->error.status = FORSYDE_UNAVAILABLE;
    return false;
  }
  if (!driver ||
      ((int (*)(int *, int))dlsym(driver, "cuDeviceGet"))(&device, device) ||
      ((int (*)(void **, int))dlsym(driver, "cuDevicePrimaryCtxRetain"))(
          &file->context, device))
    return forsydeFail(&instance->error, FORSYDE_UNAVAILABLE,
                       "CUDA cannot start a context");
  file->pushContext = (int (*)(void *))dlsym(driver, "cuCtxPushCurrent_v2");
  file->popContext = (int (*)(void **))dlsym(driver, "cuCtxPopCurrent_v2");
  return instance->hasDevice = true;
}

static bool forsydePushContext(forsyde_instance *instance) {
  ForSyDeFile *file = (ForSyDeFile *)instance;
  file->callerHasError = cudaPeekAtLastError() != cudaSuccess;
  file->isEntered = file->isEntered || file->pushContext(file->context) == 0;
  return file->isEntered || forsydeFail(&instance->error, FORSYDE_DEVICE_ERROR,
                                        "CUDA cannot enter the context");
}

static bool forsydeEnter(forsyde_instance *instance) {
  if (!forsydePushContext(instance))
    return false;
  if (!instance->options.stream)
    return true;
  // A graph would replay the launches, but not what the host does between them.
  ForSyDeFile *file = (ForSyDeFile *)instance;
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaError_t result = cudaStreamIsCapturing(file->stream, &capture);
  if (result == cudaErrorStreamCaptureImplicit ||
      capture != cudaStreamCaptureStatusNone)
    forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                "a model cannot be captured in a CUDA graph; call it before or "
                "after the capture");
  return forsydeCheck(instance, result) && instance->error.status == FORSYDE_OK;
}

static bool forsydeLeave(forsyde_instance *instance) {
  ForSyDeFile *file = (ForSyDeFile *)instance;
  void *context;
  if (file->isEntered)
    file->popContext(&context);
  file->isEntered = false;
  return true;
}

static bool forsydeSynchronize(forsyde_instance *instance) {
  ForSyDeFile *file = (ForSyDeFile *)instance;
  return !file->isEntered ||
         forsydeCheck(instance, cudaStreamSynchronize(file->stream));
}

static bool forsydeFindSide(forsyde_instance *instance,
                            const ForSyDeBufferInfo *, const void *pointer,
                            ForSyDeSide *side) {
  cudaPointerAttributes where;
  if (!forsydeCheck(instance, cudaPointerGetAttributes(&where, pointer)))
    return false;
  *side = where.type >= cudaMemoryTypeDevice ? ForSyDeDevice : ForSyDeHost;
  return true;
}

/// A kernel may load the whole aligned vector around the bytes that it needs.
static bool forsydeAllocate(forsyde_instance *instance, void **memory,
                            int64_t bytes) {
  void *allocated = NULL;
  if (!forsydeCheck(instance, cudaMalloc(&allocated, (bytes + 15) / 16 * 16)))
    return false;
  *memory = allocated;
  return true;
}

static void forsydeFree(forsyde_instance *, void *memory) { cudaFree(memory); }

static bool forsydeCopy(forsyde_instance *instance, void *to, const void *from,
                        int64_t bytes) {
  return forsydeCheck(instance,
                      cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault,
                                      ((ForSyDeFile *)instance)->stream));
}

static bool forsydeTransfer(forsyde_instance *instance,
                            const ForSyDeBuffer *buffer) {
  const ForSyDeStorage *it = &buffer->storage;
  return forsydeCopy(instance, it->data[it->newest == ForSyDeHost] + it->begin,
                     it->data[it->newest] + it->begin, it->end - it->begin);
}

/// Sets a kernel's local memory aside. The driver would otherwise run out of it
/// at the launch, when other kernels may have had their effect.
static bool forsydePrepare(forsyde_instance *instance, int32_t number,
                           const void *kernel) {
  cudaFuncAttributes needs;
  size_t bytes;
  return forsydeCheck(instance, cudaFuncGetAttributes(&needs, kernel)) &&
         forsydeCheck(instance, cudaFuncSetAttribute(
             kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
             forsydeChooseCarveout(&instance->program->kernels[number],
                                   needs.sharedSizeBytes))) &&
         forsydeCheck(instance, cudaDeviceGetLimit(&bytes, cudaLimitStackSize)) &&
         (needs.localSizeBytes <= bytes ||
          forsydeCheck(instance, cudaDeviceSetLimit(cudaLimitStackSize,
                                                    needs.localSizeBytes)));
}

template <typename... Parameters, typename... Arguments>
static void forsydeEnqueue(forsyde_instance *instance,
                           void (*kernel)(Parameters...), int64_t threads,
                           int workgroup, bool mayShrink,
                           Arguments... arguments) {
  ForSyDeFile *file = (ForSyDeFile *)instance;
  // Few threads spread over the multiprocessors only in small workgroups.
  while (mayShrink && workgroup > 32 &&
         threads < 4 * workgroup * file->card.multiProcessorCount)
    workgroup /= 2;
  // Unlike <<<...>>>, this tells its own error from an earlier one.
  auto launch = [&](Parameters... values) {
    void *pointers[] = {(void *)&values..., NULL};
    return cudaLaunchKernel((const void *)kernel,
                            (threads + workgroup - 1) / workgroup, workgroup,
                            pointers, 0, file->stream);
  };
  file->launches += forsydeCheck(instance, launch((Parameters)arguments...));
}

#endif
#paste kernels
static void forsydeLaunch(forsyde_instance *instance, int32_t kernel,
                          int64_t tickBegin, int64_t tickEnd) {
  const ForSyDeModel *model = forsydeGetModel(instance);
  const ForSyDeKernel *info =
      &(model->gpu ? model->gpu : model->cpu)->kernels[kernel];
  ForSyDeRange range = {instance->ticks, tickBegin, tickEnd, 0, info->lanes};
  if (info->rounds != 0 &&
      forsydeBeginLaunch(instance, info,
                         info->isOnDevice ? ForSyDeDevice : ForSyDeHost,
                         tickBegin, tickEnd))
    forsydeCallKernel(instance, kernel, forsydeCountThreads(info, range),
                      instance->ticks, tickBegin);
}

#if FORSYDE_STATICS
/// The variables marked FORSYDE_STATIC lie side by side. Their size is filled
/// in later, since only the linker knows it.
static ForSyDeStatic forsydeStatics[] = {
    {FORSYDE_STATICS_BEGIN, 0, false},
#if FORSYDE_ENDS
    {&forsyde_course, 0, true},
#endif
    {NULL, 0, false}};

#endif
#paste tables
static const ForSyDeModel *forsydeGetModel(const forsyde_instance *instance) {
  return forsydeModel.numSizes ? instance->model : &forsydeModel;
}

#if FORSYDE_BOOLS
/// Turns each `bool` but 0 into 1, in every `step`th element from `first`.
#if FORSYDE_CUDA
__host__ __device__
#endif
static void forsydeMend(int32_t buffer, char *data, int64_t bytes, int64_t first,
                        int64_t step) {
  switch (buffer) {
#paste bools
  }
}

#if FORSYDE_CUDA
__global__ static void forsydeMendOnDevice(int32_t buffer, char *data,
                                           int64_t bytes) {
  forsydeMend(buffer, data, bytes, blockIdx.x * blockDim.x + threadIdx.x,
              gridDim.x * blockDim.x);
}

#endif
/// Mends a copy of an input's block, or a token that is new since the last.
static void forsydeTakeBools(forsyde_instance *instance, int32_t index) {
  ForSyDeBuffer *buffer = &instance->buffers[index];
  char *const *data = buffer->storage.data;
  int64_t bytes = buffer->info->tokenBytes;
  if (buffer->version != 0) {
    forsydeMend(index, data[ForSyDeHost], bytes, 0, 1);
    forsydeMarkReplaced(buffer);
    buffer->version = 0;
  }
  if (!buffer->argument)
    return;
  bytes *= instance->ticks;
#if FORSYDE_CUDA
  if (buffer->used[ForSyDeDevice]) {
    if (forsydeCopy(instance, data[ForSyDeDevice], buffer->argument, bytes))
      forsydeEnqueue(instance, forsydeMendOnDevice, forsydeMin(bytes, 1 << 20),
                     256, false, index, data[ForSyDeDevice], bytes);
    forsydeMarkWritten(buffer, ForSyDeDevice, 0, instance->ticks);
  } else if (buffer->used[ForSyDeHost] &&
             forsydeCopy(instance, data[ForSyDeHost], buffer->argument, bytes) &&
             forsydeWait(instance)) {
#else
  if (buffer->used[ForSyDeHost]) {
    memcpy(data[ForSyDeHost], buffer->argument, bytes);
#endif
    forsydeMend(index, data[ForSyDeHost], bytes, 0, 1);
  }
}

#endif
#if FORSYDE_STACK
static __thread forsyde_instance *forsydeRunning;

static void forsydeRunSteps(void) {
  forsydeRunning->program->runBlock(forsydeRunning, forsydeRunning->ticks);
}

#endif
static void forsydeRunBlock(forsyde_instance *instance) {
#if FORSYDE_BOOLS
  for (size_t i = 0; i < sizeof(forsydeBools) / sizeof(*forsydeBools); ++i)
    forsydeTakeBools(instance, forsydeBools[i]);
#endif
#if FORSYDE_STACK
  ucontext_t caller, block;
  forsydeRunning = instance;
  getcontext(&block);
  block.uc_stack.ss_sp = ((ForSyDeFile *)instance)->stack;
  block.uc_stack.ss_size = forsydeStackBytes;
  block.uc_link = &caller;
  makecontext(&block, forsydeRunSteps, 0);
  swapcontext(&caller, &block);
#else
  instance->program->runBlock(instance, instance->ticks);
#endif
}

#if FORSYDE_GLOBALS
/// The variables of the model's headers exist once, and cannot be restored. So
/// they serve one stream: that of the first instance to run.
static bool forsydeCheckGlobals(forsyde_instance *instance, bool takes) {
  static bool areTaken;
  forsydeLockLibrary();
  bool areFree = !areTaken;
  areTaken |= takes;
  forsydeUnlockLibrary();
  ((ForSyDeFile *)instance)->hasGlobals |= takes && areFree;
  return areFree ||
         forsydeFail(&instance->error, FORSYDE_UNAVAILABLE,
                     "the variables of the model's headers are in use, and "
                     "emitted C++ cannot restore them; compile the model as a "
                     "library");
}

static bool forsydeMayRestoreGlobals(forsyde_instance *instance, bool isReset) {
  return isReset ? forsydeCheckGlobals(instance, /*takes=*/false)
                 : forsydeFail(&instance->error, FORSYDE_INVALID_ARGUMENT,
                               "the state would lack the variables of the "
                               "model's headers; compile the model as a library");
}

#endif
static void forsydeAdapt(forsyde_instance *instance) {
  instance->maxTicks = INT64_MAX;
#if FORSYDE_CUDA
  // A launch is never cut, and has fewer than 2^31 workgroups of a warp or more.
  for (int32_t i = 0; i < instance->program->numKernels; ++i) {
    const ForSyDeKernel *kernel = &instance->program->kernels[i];
    ForSyDeRange tick = {1, 0, 1, 0, kernel->lanes};
    int64_t threads = kernel->isOnDevice ? forsydeCountThreads(kernel, tick) : 1;
    instance->maxTicks = forsydeMin(instance->maxTicks, (INT64_C(1) << 35) / threads);
  }
#endif
}

static bool forsydeStart(forsyde_instance *instance) {
  ForSyDeFile *file = (ForSyDeFile *)instance;
  if (instance->options.num_devices > 1)
    return forsydeFail(&instance->error, FORSYDE_UNAVAILABLE,
                       "emitted source uses only one device");
#if FORSYDE_CUDA
  if (instance->options.target == FORSYDE_TARGET_CPU)
    return forsydeFail(&instance->error, FORSYDE_UNAVAILABLE,
                       "the model was written as CUDA, and needs a GPU");
  file->deviceName = file->card.name;
  forsydeSelectProgram(instance, /*onGpu=*/true);
#else
  if (instance->options.target == FORSYDE_TARGET_GPU)
    return forsydeFail(&instance->error, FORSYDE_UNAVAILABLE,
                       "the model was written as C, and has no GPU code");
  file->deviceName = "the model was written as C";
  // All the kernels of a GPU's program may have had to stay on the host.
  forsydeSelectProgram(instance, /*onGpu=*/forsydeModel.gpu != NULL);
#endif
#if FORSYDE_STATICS
  forsydeLockLibrary();
  if (forsydeStatics[0].bytes == 0)
    forsydeStatics[0].bytes = FORSYDE_STATICS_END - &FORSYDE_STATICS_BEGIN[0];
  forsydeUnlockLibrary();
#endif
#if FORSYDE_GLOBALS
  if (!forsydeCheckGlobals(instance, /*takes=*/false))
    return false;
#endif
#if FORSYDE_BOOLS
  for (size_t i = 0; i < sizeof(forsydeBools) / sizeof(*forsydeBools); ++i) {
    ForSyDeBuffer *buffer = &instance->buffers[forsydeBools[i]];
    buffer->isPrivate = buffer->info->kind == ForSyDeInput;
    buffer->version = !buffer->isPrivate;
  }
#endif
#if FORSYDE_STACK
  // The functions' variables may not fit the caller's stack. Only the pages
  // that are touched take memory, and an overflow ends in the lowest part.
  void *stack = mmap(NULL, forsydeStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  file->stack = stack == MAP_FAILED ? NULL : (char *)stack;
  if (stack == MAP_FAILED || mprotect(stack, 1 << 20, PROT_NONE) != 0)
    return forsydeFailForMemory(&instance->error);
#endif
#if FORSYDE_CUDA
  forsydeAdapt(instance);
  file->stream = (cudaStream_t)instance->options.stream;
  return forsydeFindContext(instance) && forsydeEnter(instance) &&
         (file->stream || forsydeCheck(instance, cudaStreamCreate(&file->stream))) &&
         forsydePrepareKernels(instance) && forsydeReserveLasting(instance);
#else
  return true;
#endif
}

static void forsydeStop(forsyde_instance *instance) {
  ForSyDeFile *file = (ForSyDeFile *)instance;
  (void)file;
#if FORSYDE_STACK
  if (file->stack)
    munmap(file->stack, forsydeStackBytes);
#endif
#if FORSYDE_CUDA
  if (!instance->hasDevice)
    return;
  // Freeing waits for the device. The caller's stream may be gone by now.
  instance->hasDevice = false;
  forsydePushContext(instance);
  forsydeReleaseAll(instance, ForSyDeDevice);
  if (file->stream && !instance->options.stream)
    cudaStreamDestroy(file->stream);
  forsydeLeave(instance);
#endif
}

static const ForSyDeBackend forsydeBackend = {
    sizeof(ForSyDeFile), forsydeStart, forsydeStop, forsydeRunBlock, forsydeAdapt,
#if FORSYDE_GLOBALS
    forsydeMayRestoreGlobals,
#else
    NULL,
#endif
#if FORSYDE_CUDA
    forsydeFindSide, forsydeEnter, forsydeLeave, forsydeSynchronize,
    forsydeAllocate, forsydeFree, forsydeTransfer, forsydeCopy,
#endif
};

static forsyde_status forsydeCreate(const ForSyDeModel *model,
                                    forsyde_instance **result,
                                    const forsyde_options *options) {
  return forsydeCreateInstance(model, &forsydeBackend, result, options);
}

static forsyde_status forsydeRun(forsyde_instance *instance, int64_t ticks,
                                 void *const *arguments, int64_t *done) {
  bool runs = forsydeBeginRun(instance, ticks, arguments);
#if FORSYDE_GLOBALS
  runs = runs && (((ForSyDeFile *)instance)->hasGlobals ||
                  forsydeCheckGlobals(instance, /*takes=*/true));
#endif
  int64_t length = runs ? forsydeReserveBlock(instance, ticks) : 0;
  return forsydeEndRun(
      instance, length ? forsydeRunBlocks(instance, ticks, length) : 0, done);
}

#if FORSYDE_API
static const char *forsydeGetDevice(const forsyde_instance *instance) {
  return ((const ForSyDeFile *)instance)->deviceName;
}

static int64_t forsydeGetLaunches(const forsyde_instance *instance) {
  return ((const ForSyDeFile *)instance)->launches;
}

#endif
#paste entry

#pragma GCC diagnostic pop
