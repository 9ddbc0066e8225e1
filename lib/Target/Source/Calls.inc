/*===- Calls.inc - The calls of a source file's instance ----------*- C -*-===*/

#if FORSYDE_COURSE
/* Whether the instance has C++ objects. Also destroys them, if `releases`. */
static bool forsyde_has_objects(forsyde_instance *m, bool releases) {
  if (!m->statics)
    return false;
  forsyde_lock_statics();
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
/* Returns whether the call may go on. */
static bool forsyde_begin_call(forsyde_instance *m) {
  pthread_mutex_lock(&m->mutex);
  m->status = FORSYDE_OK;
  m->error[0] = '\0';
  if (m->is_abandoned) {
#if FORSYDE_CUDA
    m->is_current = false;
#endif
    return forsyde_fail(m, FORSYDE_UNAVAILABLE, "fork",
                        "the instance was in a call or using CUDA; make a new "
                        "one in this process");
  }
#if FORSYDE_CUDA
  m->caller_has_error = cudaPeekAtLastError() != cudaSuccess;
  m->is_current = m->context && m->push_context(m->context) == 0;
  if (!m->is_current)
    forsyde_fail(m, FORSYDE_DEVICE_ERROR, "CUDA", "cannot enter the context");
  else if (m->stream && !m->owns_stream)
    forsyde_refuse_capture(m);
#endif
  return m->status == FORSYDE_OK;
}

static forsyde_status forsyde_end_call(forsyde_instance *m, bool waits) {
#if FORSYDE_CUDA
  if (waits)
    forsyde_wait(m);
  void *context;
  if (m->is_current)
    m->pop_context(&context);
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
  forsyde_take(m, i, buffer->initial, done);
  for (; done && done < all; done *= 2)
    forsyde_copy(m, m->at[i] + done, m->at[i],
                 2 * done < all ? done : all - done);
}

static forsyde_status forsyde_reset(forsyde_instance *m) {
  if (!forsyde_begin_call(m))
    return forsyde_end_call(m, false);
#if FORSYDE_GLOBALS
  if (!forsyde_check_globals(m, false))
    return forsyde_end_call(m, false);
#endif
  for (int i = 0; i < FORSYDE_BUFFERS; ++i)
    if (forsyde_buffers[i].kind == FORSYDE_STATE)
      forsyde_initialise(m, i);
#if FORSYDE_COURSE
  forsyde_has_objects(m, true);
#endif
#if FORSYDE_STATICS
  forsyde_lock_statics();
  memcpy(m->statics, FORSYDE_STATICS_BEGIN, forsyde_statics_bytes());
  pthread_mutex_unlock(&forsyde_statics_mutex);
#endif
#if FORSYDE_CUDA
  m->is_broken = m->status != FORSYDE_OK;
#endif
  return forsyde_end_call(m, true);
}

static void forsyde_destroy(forsyde_instance *m) {
  if (!m || m->is_abandoned)
    return;
  forsyde_begin_call(m);
  for (int i = 0; i < FORSYDE_BUFFERS; ++i)
    if (m->own[i].data)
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
#if FORSYDE_STACK
  if (m->stack)
    munmap(m->stack, FORSYDE_STACK_BYTES);
#endif
  forsyde_unregister(m);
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
  m->stream = (cudaStream_t)options.stream;
  if (options.target == FORSYDE_TARGET_CPU)
    forsyde_fail(m, FORSYDE_UNAVAILABLE, "CPU",
                 "the model was written as CUDA");
  else
    forsyde_find_context(m);
  if (!m->context) {
    strcpy(forsyde_create_error, m->error);
    free(m);
    *result = NULL;
    return FORSYDE_UNAVAILABLE;
  }
  forsyde_register(m);
  if (forsyde_begin_call(m) && !m->stream)
    m->owns_stream = forsyde_check(m, cudaStreamCreate(&m->stream));
  forsyde_prepare_kernels(m);
#else
  forsyde_register(m);
  forsyde_begin_call(m);
  if (options.target == FORSYDE_TARGET_GPU)
    forsyde_fail(m, FORSYDE_UNAVAILABLE, "GPU", "the model was written as C");
#endif
#if FORSYDE_STATICS
  if (!(m->statics = (char *)calloc(forsyde_statics_bytes(), 1)))
    forsyde_fail(m, FORSYDE_OUT_OF_MEMORY, "static variables", "out of memory");
#endif
#if FORSYDE_STACK
  forsyde_make_stack(m);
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
    needs_memory[i] = buffer->kind == FORSYDE_SCRATCH ||
                      (buffer->kind == FORSYDE_INPUT && buffer->takes_bools);
#if FORSYDE_CUDA
    cudaPointerAttributes where;
    if (i < FORSYDE_ARGUMENTS && buffer->token_bytes &&
        forsyde_check(m, cudaPointerGetAttributes(&where, arguments[i]))) {
      bool is_on_device = where.type >= cudaMemoryTypeDevice;
      needs_memory[i] |=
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
      else if (bytes && forsyde_buffers[i].kind == FORSYDE_INPUT)
        forsyde_take(m, i, (char *)arguments[i] + done * bytes, length * bytes);
    }
    uint64_t callers_mode = forsyde_swap_mode(FORSYDE_PLAIN_MODE);
#if FORSYDE_STACK
    forsyde_run_on_stack(m, length);
#else
    forsyde_run_block(m, length);
#endif
    forsyde_swap_mode(callers_mode);
#if FORSYDE_CUDA
    /* Whatever the reason, some kernels may have changed the state by now. */
    if ((m->is_broken |= m->status != FORSYDE_OK))
      break;
#endif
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
#if FORSYDE_GLOBALS
    if (!m->has_globals && !forsyde_check_globals(m, true))
      return forsyde_end_call(m, false);
#endif
#if FORSYDE_STATICS
    forsyde_lock_statics();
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
    forsyde_take(m, (int)i, value, forsyde_buffers[i].token_bytes);
  return forsyde_end_call(m, true);
}

static int64_t forsyde_state_bytes(const forsyde_instance *m) {
  (void)m;
#if FORSYDE_STATICS
  int64_t bytes = forsyde_statics_bytes() + sizeof forsyde_image;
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
  if (!forsyde_begin_call(m))
    return forsyde_end_call(m, false);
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
#if FORSYDE_GLOBALS
  forsyde_fail(m, FORSYDE_INVALID_ARGUMENT, "state",
               "it would lack the variables of the model's headers; compile "
               "the model as a library");
  return forsyde_end_call(m, false);
#endif
#if FORSYDE_STATICS
  char *statics =
      state + bytes - sizeof forsyde_image - forsyde_statics_bytes();
  if (saves) {
    memcpy(statics, m->statics, forsyde_statics_bytes());
    memcpy(statics + forsyde_statics_bytes(), forsyde_image,
           sizeof forsyde_image);
  } else if (forsyde_load_statics(statics, NULL)) {
    forsyde_load_statics(statics, m->statics);
  } else {
    forsyde_fail(m, FORSYDE_INVALID_ARGUMENT, "state",
                 "a static variable may point into the program that saved it; "
                 "keep an index in place of the pointer");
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
