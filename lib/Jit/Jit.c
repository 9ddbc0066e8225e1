//===- Jit.c - Compile and specialise models at run time ------------------===//
//
// The model is imported once and kept as MLIR. Every library is compiled from
// that text, so all have the same ports and the same layout of their state,
// whatever becomes of the user's files.
//
//===----------------------------------------------------------------------===//

#pragma GCC visibility push(default)
#include "forsyde/Jit.h"
#pragma GCC visibility pop

#include "Job.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Parameter {
  const char *name;
  /// The data is null as long as the parameter has its default.
  Bytes value;
  bool isSpecialized;
  /// Whether it is to be specialised in the next library.
  bool isChosen;
} Parameter;

/// A loaded library, and those before it into which its state may point.
typedef struct Library {
  void *handle;
  const forsyde_table *table;
  struct Library *earlier;
} Library;

struct forsyde_jit {
  Outcome outcome;
  forsyde_options options;
  /// What the options point at.
  int32_t *devices;
  bool fastMath;
  Bytes network;
  char *ports;
  /// Holds the parameters' names.
  char *list;
  Parameter *parameters;
  size_t numParameters;
  Library *library;
  forsyde_instance *instance;
};

static _Thread_local Outcome lastCreation;

static bool isWell(const forsyde_jit *jit) {
  return jit->outcome.status == FORSYDE_OK;
}

/// Takes over the result of a call through `table`.
static bool check(forsyde_jit *jit, const forsyde_table *table,
                  const forsyde_instance *instance, forsyde_status status) {
  return status == FORSYDE_OK ||
         fail(&jit->outcome, status, "%s", table->error(instance));
}

//===----------------------------------------------------------------------===//
// Compiling
//===----------------------------------------------------------------------===//

static void import(forsyde_jit *jit, const char *model,
                   const char *const *flags) {
  Job job;
  beginJob(&job, &jit->outcome, "compile");
  addArgument(&job, "%s%s", model[0] == '-' ? "./" : "", model);
  for (; flags && *flags; ++flags) {
    addArgument(&job, "%s", *flags);
    jit->fastMath |= strcmp(*flags, "--fast-math") == 0;
    if (strncmp(*flags, "--target", strlen("--target")) == 0)
      fail(&jit->outcome, FORSYDE_INVALID_ARGUMENT,
           "choose the target in the options, not with --target");
  }
  addArgument(&job, "--emit=mlir");
  runJob(&job, "model.mlir");
  jit->network = readJobFile(&job, "model.mlir");
  endJob(&job);
}

/// Each entry of the compiler's list is `BYTES NAME` and a zero byte.
static void readParameters(forsyde_jit *jit, Job *job) {
  Bytes list = readJobFile(job, "list");
  jit->list = list.data;
  if (!isWell(jit))
    return;
  jit->parameters =
      require(&jit->outcome, calloc(list.size / 3 + 1, sizeof(Parameter)));
  for (char *at = list.data; jit->parameters && at < list.data + list.size;
       at += strlen(at) + 1) {
    Parameter *parameter = &jit->parameters[jit->numParameters++];
    parameter->value.size = strtoull(at, &at, 10);
    parameter->name = at + 1;
  }
}

static void addChosen(forsyde_jit *jit, Job *job) {
  for (size_t i = 0; i < jit->numParameters; ++i) {
    const Parameter *parameter = &jit->parameters[i];
    if (!parameter->isChosen)
      continue;
    addArgument(job, "--specialize=%s", parameter->name);
    if (!parameter->value.data)
      continue;
    char file[32];
    snprintf(file, sizeof file, "%zu", i);
    writeJobFile(job, file, parameter->value);
    addArgument(job, "--image=%s=%s/%s", parameter->name, job->folder, file);
  }
}

static void unload(Library *library) {
  while (library) {
    Library *earlier = library->earlier;
    if (library->handle)
      dlclose(library->handle);
    free(library);
    library = earlier;
  }
}

static Library *load(forsyde_jit *jit, const char *path) {
  Library *library = require(&jit->outcome, calloc(1, sizeof *library));
  if (!library)
    return NULL;
  library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void *getTable =
      library->handle ? dlsym(library->handle, "model_table") : NULL;
  if (getTable) {
    library->table = ((const forsyde_table *(*)(void))getTable)();
    return library;
  }
  fail(&jit->outcome, FORSYDE_UNAVAILABLE, "cannot load the compiled model: %s",
       dlerror());
  unload(library);
  return NULL;
}

/// Returns a library with the chosen parameters specialised, or null.
static Library *compile(forsyde_jit *jit) {
  Job job;
  beginJob(&job, &jit->outcome, "library");
  writeJobFile(&job, "model.mlir", jit->network);
  addArgument(&job, "%s/model.mlir", job.folder);
  if (jit->options.target != FORSYDE_TARGET_AUTO)
    addArgument(&job, "--target=%s",
                jit->options.target == FORSYDE_TARGET_GPU ? "gpu" : "cpu");
  if (jit->fastMath)
    addArgument(&job, "--fast-math");
  addChosen(jit, &job);
  if (!jit->library)
    addArgument(&job, "--list=%s/list", job.folder);
  const char *path = runJob(&job, "model.so");
  if (!jit->library)
    readParameters(jit, &job);
  Library *library = isWell(jit) ? load(jit, path) : NULL;
  endJob(&job);
  return library;
}

//===----------------------------------------------------------------------===//
// Moving to another library
//===----------------------------------------------------------------------===//

static bool passParameters(forsyde_jit *jit, const forsyde_table *table,
                           forsyde_instance *instance) {
  int32_t index = 0;
  for (size_t i = 0; i < jit->numParameters; ++i) {
    const Parameter *parameter = &jit->parameters[i];
    if (parameter->isChosen)
      continue;
    const char *value = parameter->value.data;
    if (value &&
        !check(jit, table, instance, table->set(instance, index, value)))
      return false;
    ++index;
  }
  return true;
}

static bool passState(forsyde_jit *jit, const forsyde_table *table,
                      forsyde_instance *instance) {
  if (!jit->instance)
    return true;
  const forsyde_table *old = jit->library->table;
  int64_t bytes = old->state_bytes(jit->instance);
  void *state = require(&jit->outcome, malloc(bytes + 1));
  bool isPassed =
      state &&
      check(jit, old, jit->instance, old->save(jit->instance, state, bytes)) &&
      check(jit, table, instance, table->load(instance, state, bytes));
  free(state);
  return isPassed;
}

/// Specialises the chosen parameters, or else changes nothing.
static bool replaceLibrary(forsyde_jit *jit) {
  Library *library = compile(jit);
  if (!library)
    return false;
  const forsyde_table *table = library->table;
  forsyde_instance *instance = NULL;
  if (!check(jit, table, NULL, table->create(&instance, &jit->options)) ||
      !passParameters(jit, table, instance) ||
      !passState(jit, table, instance)) {
    table->destroy(instance);
    unload(library);
    return false;
  }
  if (jit->library)
    jit->library->table->destroy(jit->instance);
  if (table->state_bytes(instance) == 0)
    unload(jit->library);
  else
    library->earlier = jit->library;
  jit->library = library;
  jit->instance = instance;
  for (size_t i = 0; i < jit->numParameters; ++i)
    jit->parameters[i].isSpecialized = jit->parameters[i].isChosen;
  return true;
}

//===----------------------------------------------------------------------===//
// The API
//===----------------------------------------------------------------------===//

static bool beginCall(forsyde_jit *jit) {
  if (!jit)
    return false;
  jit->outcome.status = FORSYDE_OK;
  jit->outcome.message[0] = '\0';
  return true;
}

static Parameter *findParameter(forsyde_jit *jit, const char *name) {
  for (size_t i = 0; name && i < jit->numParameters; ++i)
    if (strcmp(jit->parameters[i].name, name) == 0)
      return &jit->parameters[i];
  fail(&jit->outcome, FORSYDE_INVALID_ARGUMENT,
       "the model has no parameter '%s'", name ? name : "");
  return NULL;
}

static void copyOptions(forsyde_jit *jit, const forsyde_options *options) {
  jit->options = (forsyde_options)FORSYDE_OPTIONS_INIT;
  if (!options)
    return;
  // The caller may know fewer fields than this library does, or more.
  size_t size =
      options->size < sizeof *options ? options->size : sizeof *options;
  memcpy(&jit->options, options, size);
  jit->options.size = size;
  if (!jit->options.devices || jit->options.num_devices <= 0)
    return;
  jit->devices =
      require(&jit->outcome, calloc(jit->options.num_devices, sizeof(int32_t)));
  if (jit->devices)
    jit->options.devices = memcpy(jit->devices, jit->options.devices,
                                  jit->options.num_devices * sizeof(int32_t));
}

forsyde_status forsyde_jit_create(forsyde_jit **result, const char *model,
                                  const char *const *flags,
                                  const forsyde_options *options) {
  lastCreation = (Outcome){FORSYDE_OK, ""};
  if (result)
    *result = NULL;
  if (!result || !model) {
    fail(&lastCreation, FORSYDE_INVALID_ARGUMENT,
         "the pointer for the %s is null", model ? "instance" : "model");
    return lastCreation.status;
  }
  forsyde_jit *jit = require(&lastCreation, calloc(1, sizeof *jit));
  if (!jit)
    return lastCreation.status;
  copyOptions(jit, options);
  import(jit, model, flags);
  if (replaceLibrary(jit))
    jit->ports = require(&jit->outcome, strdup(jit->library->table->ports));
  lastCreation = jit->outcome;
  if (isWell(jit))
    *result = jit;
  else
    forsyde_jit_destroy(jit);
  return lastCreation.status;
}

/// Gives the running model the value that `parameter` has now.
static bool apply(forsyde_jit *jit, const Parameter *parameter) {
  int32_t index = 0;
  for (Parameter *other = jit->parameters;
       other != jit->parameters + jit->numParameters; ++other) {
    other->isChosen = other->isSpecialized;
    index += other < parameter && !other->isSpecialized;
  }
  if (parameter->isSpecialized)
    return replaceLibrary(jit);
  const forsyde_table *table = jit->library->table;
  return check(jit, table, jit->instance,
               table->set(jit->instance, index, parameter->value.data));
}

static void set(forsyde_jit *jit, Parameter *parameter, const void *value,
                int64_t bytes) {
  Bytes old = parameter->value;
  if ((size_t)bytes != old.size)
    fail(&jit->outcome, FORSYDE_INVALID_ARGUMENT,
         "parameter '%s' has %zu bytes, not %" PRId64, parameter->name,
         old.size, bytes);
  else if (!value && bytes != 0)
    fail(&jit->outcome, FORSYDE_INVALID_ARGUMENT,
         "the pointer for parameter '%s' is null", parameter->name);
  if (!isWell(jit) || !value ||
      (old.data && memcmp(old.data, value, old.size) == 0))
    return;
  char *copy = require(&jit->outcome, calloc(old.size + 1, 1));
  if (!copy)
    return;
  parameter->value.data = memcpy(copy, value, old.size);
  if (apply(jit, parameter)) {
    free(old.data);
  } else {
    parameter->value = old;
    free(copy);
  }
}

forsyde_status forsyde_jit_set(forsyde_jit *jit, const char *name,
                               const void *value, int64_t bytes) {
  if (!beginCall(jit))
    return FORSYDE_INVALID_ARGUMENT;
  Parameter *parameter = findParameter(jit, name);
  if (parameter)
    set(jit, parameter, value, bytes);
  return jit->outcome.status;
}

forsyde_status forsyde_jit_specialize(forsyde_jit *jit,
                                      const char *const *names) {
  if (!beginCall(jit))
    return FORSYDE_INVALID_ARGUMENT;
  for (size_t i = 0; i < jit->numParameters; ++i)
    jit->parameters[i].isChosen = false;
  for (; names && *names; ++names) {
    Parameter *parameter = findParameter(jit, *names);
    if (!parameter)
      return jit->outcome.status;
    parameter->isChosen = true;
  }
  bool isNew = false;
  for (size_t i = 0; i < jit->numParameters; ++i)
    isNew |= jit->parameters[i].isChosen != jit->parameters[i].isSpecialized;
  if (isNew)
    replaceLibrary(jit);
  return jit->outcome.status;
}

forsyde_status forsyde_jit_run(forsyde_jit *jit, int64_t ticks,
                               void *const *arguments, int64_t *done) {
  if (!beginCall(jit))
    return FORSYDE_INVALID_ARGUMENT;
  const forsyde_table *table = jit->library->table;
  check(jit, table, jit->instance,
        table->run(jit->instance, ticks, arguments, done));
  return jit->outcome.status;
}

forsyde_status forsyde_jit_reset(forsyde_jit *jit) {
  if (!beginCall(jit))
    return FORSYDE_INVALID_ARGUMENT;
  const forsyde_table *table = jit->library->table;
  check(jit, table, jit->instance, table->reset(jit->instance));
  return jit->outcome.status;
}

const char *forsyde_jit_ports(const forsyde_jit *jit) {
  return jit ? jit->ports : NULL;
}

const char *forsyde_jit_error(const forsyde_jit *jit) {
  return jit ? jit->outcome.message : lastCreation.message;
}

void forsyde_jit_destroy(forsyde_jit *jit) {
  if (!jit)
    return;
  if (jit->library)
    jit->library->table->destroy(jit->instance);
  unload(jit->library);
  for (size_t i = 0; i < jit->numParameters; ++i)
    free(jit->parameters[i].value.data);
  free(jit->parameters);
  free(jit->list);
  free(jit->ports);
  free(jit->devices);
  free(jit->network.data);
  free(jit);
}
