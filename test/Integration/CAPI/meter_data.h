//===- meter_data.h - Data for the model `meter` ------------------*- C -*-===//

#ifndef FORSYDE_TEST_INTEGRATION_CAPI_METER_DATA_H
#define FORSYDE_TEST_INTEGRATION_CAPI_METER_DATA_H

#include "meter.h"

#include "expect.h"

/// The build defines LANES.
enum { Ticks = 19, Items = Ticks * LANES };

typedef struct Signals {
  uint8_t x[Items];
  int16_t change[Items];
  int32_t total[Items];
} Signals;

/// An input, and the outputs that it has to give from the start.
static inline Signals *makeExpected(int gain) {
  Signals *s = calloc(1, sizeof(Signals));
  for (int i = 0; i < Items; ++i) {
    s->x[i] = (uint8_t)((i * 37) % 251);
    s->change[i] =
        (int16_t)(gain * (s->x[i] - (i < LANES ? 9 : s->x[i - LANES])));
    s->total[i] = s->x[i] + (i < LANES ? 5 : s->total[i - LANES]);
  }
  return s;
}

/// Runs the ticks from `begin` to `end`.
static inline forsyde_status runPart(meter_model *model, Signals *s, int begin,
                                     int end) {
  int first = begin * LANES;
  return meter_run(model, end - begin, s->x + first, s->change + first,
                   s->total + first);
}

static inline Signals *makeInput(const Signals *expected) {
  Signals *s = calloc(1, sizeof(Signals));
  memcpy(s->x, expected->x, sizeof(s->x));
  return s;
}

/// Checks the outputs, and frees them.
static inline void expectSame(Signals *s, const Signals *expected) {
  EXPECT(memcmp(s->change, expected->change, sizeof(s->change)) == 0);
  EXPECT(memcmp(s->total, expected->total, sizeof(s->total)) == 0);
  free(s);
}

static inline meter_model *createMeter(forsyde_options options) {
  meter_model *model = NULL;
  if (meter_create(&model, &options) != FORSYDE_OK)
    (void)fprintf(stderr, "%s\n", meter_error(NULL));
  EXPECT(model);
  return model;
}

#endif // FORSYDE_TEST_INTEGRATION_CAPI_METER_DATA_H
