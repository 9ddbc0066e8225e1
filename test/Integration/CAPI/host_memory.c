// The API on arrays in host memory.

#include "meter_data.h"

#include <pthread.h>

static Signals *expected;

static void testCuts(meter_model *model) {
  for (int cut = 0; cut <= Ticks; ++cut) {
    Signals *s = makeInput(expected);
    EXPECT(runPart(model, s, 0, cut) == FORSYDE_OK);
    EXPECT(meter_run(model, 0, NULL, NULL, NULL) == FORSYDE_OK);
    EXPECT(runPart(model, s, cut, Ticks) == FORSYDE_OK);
    expectSame(s, expected);
    EXPECT(meter_reset(model) == FORSYDE_OK);
  }
}

static void testRefusals(meter_model *model) {
  Signals *s = makeInput(expected);
  EXPECT(runPart(model, s, 0, 2) == FORSYDE_OK);
  EXPECT(meter_run(model, 1, (uint8_t *)s->total + 3, s->change, s->total) ==
         FORSYDE_INVALID_ARGUMENT);
  EXPECT(strstr(meter_error(model), "'total' overlaps the input 'x'"));
  EXPECT(meter_run(model, 1, s->x, (int16_t *)s->total, s->total) ==
         FORSYDE_INVALID_ARGUMENT);
  EXPECT(strstr(meter_error(model), "'change' overlaps the output 'total'"));
  EXPECT(runPart(model, s, 2, 1) == FORSYDE_INVALID_ARGUMENT);
  EXPECT(runPart(model, s, 2, Ticks) == FORSYDE_OK);
  expectSame(s, expected);
}

/// The stream goes on from the saved state, on the CPU.
static void testSavedState(meter_model *model) {
  const forsyde_table *table = meter_table();
  forsyde_instance *first = (forsyde_instance *)model;
  EXPECT(table->version == FORSYDE_TABLE_VERSION);
  EXPECT(table->target(first) == TARGET);
  Signals *s = makeInput(expected);
  EXPECT(meter_reset(model) == FORSYDE_OK);
  void *arguments[] = {s->x, s->change, s->total};
  int64_t done = 0;
  EXPECT(table->run(first, 4, arguments, &done) == FORSYDE_OK && done == 4);
  int64_t bytes = table->state_bytes(first);
  void *state = malloc(bytes);
  EXPECT(table->save(first, state, bytes) == FORSYDE_OK);

  forsyde_options options = getOptions();
  options.target = FORSYDE_TARGET_CPU;
  meter_model *second = createMeter(options);
  EXPECT(table->load((forsyde_instance *)second, state, bytes) == FORSYDE_OK);
  EXPECT(runPart(second, s, 4, Ticks) == FORSYDE_OK);
  expectSame(s, expected);
  meter_destroy(second);
  free(state);
}

typedef struct Worker {
  pthread_t thread;
  meter_model *model;
  int32_t gain;
} Worker;

static void *work(void *argument) {
  Worker *worker = argument;
  Signals *own = makeExpected(worker->gain);
  Signals *s = makeInput(own);
  for (int tick = 0; tick < Ticks; ++tick)
    EXPECT(runPart(worker->model, s, tick, tick + 1) == FORSYDE_OK);
  expectSame(s, own);
  free(own);
  return NULL;
}

/// Each instance has its own parameter and state, on a thread that did not
/// create it.
static void testThreads(void) {
  Worker workers[3];
  for (int i = 0; i < 3; ++i) {
    workers[i].model = createMeter(getOptions());
    int32_t gain = workers[i].gain = -i;
    EXPECT(meter_set_gain(workers[i].model, &gain) == FORSYDE_OK);
    gain = 99;
    EXPECT(meter_reset(workers[i].model) == FORSYDE_OK);
  }
  for (int i = 0; i < 3; ++i)
    EXPECT(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
  for (int i = 0; i < 3; ++i) {
    EXPECT(pthread_join(workers[i].thread, NULL) == 0);
    meter_destroy(workers[i].model);
  }
}

int main(void) {
  expected = makeExpected(2);
  meter_model *model = createMeter(getOptions());
  testCuts(model);
  testRefusals(model);
  testSavedState(model);
  testThreads();
  meter_destroy(model);
}
