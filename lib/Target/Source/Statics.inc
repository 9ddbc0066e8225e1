/*===- Statics.inc - What the instances of a source file share ----*- C -*-===*/

/* Guards the list of instances, and is held across a fork. */
static pthread_mutex_t forsyde_file_mutex = PTHREAD_MUTEX_INITIALIZER;
static forsyde_instance *forsyde_instances;

#if FORSYDE_STATICS
/* The variables marked FORSYDE_STATIC lie side by side. They hold their initial
   values between calls, and those of `forsyde_holder` during one. */
static pthread_mutex_t forsyde_statics_mutex = PTHREAD_MUTEX_INITIALIZER;
static forsyde_instance *forsyde_holder;

static int64_t forsyde_statics_bytes(void) {
  return FORSYDE_STATICS_END - &FORSYDE_STATICS_BEGIN[0];
}

/* The compiler does not know that these bytes are the variables. */
static void forsyde_swap_statics(forsyde_instance *m) {
  pthread_mutex_lock(&forsyde_file_mutex);
  __asm__ volatile("" ::: "memory");
  for (int64_t i = 0; i < forsyde_statics_bytes(); ++i) {
    char byte = m->statics[i];
    m->statics[i] = FORSYDE_STATICS_BEGIN[i];
    FORSYDE_STATICS_BEGIN[i] = byte;
  }
  __asm__ volatile("" ::: "memory");
  forsyde_holder = forsyde_holder ? NULL : m;
  pthread_mutex_unlock(&forsyde_file_mutex);
}

static void forsyde_lock_statics(void) {
  pthread_mutex_lock(&forsyde_statics_mutex);
  /* A call that a fork has cut short leaves its values behind. */
  if (forsyde_holder)
    forsyde_swap_statics(forsyde_holder);
}

#if FORSYDE_API
/* The linker's marks for the program or library that holds this file. A saved
   state ends with their addresses. */
__attribute__((visibility("hidden"))) extern char __ehdr_start[], _end[];
static const char *const forsyde_image[2] = {__ehdr_start, _end};

/* Returns false if `saved` points into an image that lay elsewhere, other than
   as an initial value. Copies it to `to` unless that is null. */
static bool forsyde_load_statics(const char *saved, char *to) {
  const int64_t bytes = forsyde_statics_bytes(), width = sizeof(uintptr_t);
  uintptr_t old[2], word, initial;
  memcpy(old, saved + bytes, sizeof old);
  if (to)
    memcpy(to, saved, bytes);
  if (memcmp(old, forsyde_image, sizeof old) == 0)
    return true;
  bool fits = true;
  forsyde_lock_statics();
  for (int64_t i = 0; i + width <= bytes && fits; ++i) {
    memcpy(&word, saved + i, width);
    memcpy(&initial, FORSYDE_STATICS_BEGIN + i, width);
    if (word < old[0] || word > old[1] || word == initial)
      continue;
    fits = word - old[0] == initial - (uintptr_t)forsyde_image[0];
    if (to)
      memcpy(to + i, &initial, width);
    i += width - 1;
  }
  pthread_mutex_unlock(&forsyde_statics_mutex);
  return fits;
}

#endif
#endif
#if FORSYDE_GLOBALS
/* The variables of the model's headers exist once, and cannot be restored. So
   they serve one stream: that of the first instance to run. */
static bool forsyde_are_globals_taken;

static bool forsyde_check_globals(forsyde_instance *m, bool takes) {
  pthread_mutex_lock(&forsyde_file_mutex);
  bool is_free = !forsyde_are_globals_taken;
  forsyde_are_globals_taken |= takes;
  pthread_mutex_unlock(&forsyde_file_mutex);
  m->has_globals |= takes && is_free;
  return is_free ||
         forsyde_fail(m, FORSYDE_UNAVAILABLE, "variables",
                      "those of the model's headers are in use, and emitted "
                      "C++ cannot restore them; compile the model as a library");
}

#endif
static void forsyde_lock_file(void) { pthread_mutex_lock(&forsyde_file_mutex); }
static void forsyde_unlock_file(void) {
  pthread_mutex_unlock(&forsyde_file_mutex);
}

/* The child of a fork lacks the threads that were in a call. */
static void forsyde_recover_in_child(void) {
  for (forsyde_instance *m = forsyde_instances; m; m = m->next) {
#if FORSYDE_CUDA
    m->is_abandoned = true;
#else
    if (pthread_mutex_trylock(&m->mutex) == 0)
      pthread_mutex_unlock(&m->mutex);
    else
      m->is_abandoned = true;
#endif
    pthread_mutex_init(&m->mutex, NULL);
  }
#if FORSYDE_STATICS
  pthread_mutex_init(&forsyde_statics_mutex, NULL);
#endif
  forsyde_unlock_file();
}

static void forsyde_watch_forks(void) {
  pthread_atfork(forsyde_lock_file, forsyde_unlock_file,
                 forsyde_recover_in_child);
}

static void forsyde_register(forsyde_instance *m) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, forsyde_watch_forks);
  forsyde_lock_file();
  m->next = forsyde_instances;
  forsyde_instances = m;
  forsyde_unlock_file();
}

static void forsyde_unregister(forsyde_instance *m) {
  forsyde_lock_file();
  forsyde_instance **link = &forsyde_instances;
  while (*link != m)
    link = &(*link)->next;
  *link = m->next;
  forsyde_unlock_file();
}

