// An instance on three parts of a GPU keeps step with one on the whole of it.
// The model has one input and one output of LANES floats, and one parameter of
// VALUES floats.

#include "model.h"

#include "expect.h"

enum { MaxTicks = 1001 };

static const forsyde_table *table;
static forsyde_instance *single, *divided;

static void fill(float *values, int count) {
  static unsigned seed;
  for (int i = 0; i < count; ++i) {
    seed = (seed * 1664525) + 1013904223;
    values[i] = (float)(seed >> 8) / (1 << 24) - 0.5F;
  }
}

static void setParameter(void) {
  static float values[VALUES];
  fill(values, VALUES);
  EXPECT(table->set(single, 0, values) == FORSYDE_OK);
  EXPECT(table->set(divided, 0, values) == FORSYDE_OK);
}

static void run(int ticks) {
  static float x[MaxTicks * LANES], y[2][MaxTicks * LANES];
  fill(x, ticks * LANES);
  EXPECT(table->run(single, ticks, (void *[]){x, y[0]}, NULL) == FORSYDE_OK);
  EXPECT(table->run(divided, ticks, (void *[]){x, y[1]}, NULL) == FORSYDE_OK);
  EXPECT(memcmp(y[0], y[1], sizeof(float) * ticks * LANES) == 0);
}

int main(void) {
  table = model_table();
  forsyde_options options = getOptions();
  EXPECT(table->create(&single, &options) == FORSYDE_OK);
  options.devices = (const int32_t[]){0, 0, 0};
  options.num_devices = 3;
  EXPECT(table->create(&divided, &options) == FORSYDE_OK);

  setParameter();
  run(MaxTicks);
  EXPECT(strstr(table->division(divided), "into 3 parts"));
  run(1);
  run(151);
  static char states[2][8 * VALUES];
  int64_t bytes = table->state_bytes(single);
  EXPECT(bytes > 0 && bytes <= (int64_t)sizeof(states[0]));
  EXPECT(table->save(single, states[0], bytes) == FORSYDE_OK);
  EXPECT(table->save(divided, states[1], bytes) == FORSYDE_OK);
  EXPECT(memcmp(states[0], states[1], bytes) == 0);

  setParameter();
  run(500);
  EXPECT(table->reset(single) == FORSYDE_OK);
  EXPECT(table->reset(divided) == FORSYDE_OK);
  run(301);
  EXPECT(table->load(single, states[1], bytes) == FORSYDE_OK);
  EXPECT(table->load(divided, states[0], bytes) == FORSYDE_OK);
  run(302);
  table->destroy(single);
  table->destroy(divided);
}
