// The models as plain loops, each from its initial state.

#include <math.h>
#include <stdint.h>

#ifdef SECTIONS
void sos(int64_t ticks, const float *restrict x, float *restrict y) {
  static const float q[4 * 6] = {SECTIONS};
  float z0[4][CHANNELS] = {0}, z1[4][CHANNELS] = {0};
  for (int64_t t = 0; t < ticks; ++t)
    for (int c = 0; c < CHANNELS; ++c) {
      float in = x[t * CHANNELS + c];
      for (int k = 0; k < 4; ++k) {
        float out = q[6 * k] * in + z0[k][c];
        z0[k][c] = q[6 * k + 1] * in - q[6 * k + 4] * out + z1[k][c];
        z1[k][c] = q[6 * k + 2] * in - q[6 * k + 5] * out;
        in = out;
      }
      y[t * CHANNELS + c] = in;
    }
}
#endif

void cumsum(int64_t ticks, const uint32_t *restrict x, uint32_t *restrict y) {
  uint32_t s = 0;
  for (int64_t t = 0; t < ticks; ++t)
    y[t] = s += x[t];
}

void agc(int64_t ticks, const float *restrict x, float *restrict y) {
  float g = 1;
  for (int64_t t = 0; t < ticks; ++t) {
    y[t] = g * x[t];
    g += 0.01f * (1 - fabsf(y[t]));
  }
}

void envelope(int64_t ticks, const float *restrict x, float *restrict y) {
  float s = 0;
  for (int64_t t = 0; t < ticks; ++t) {
    float a = fabsf(x[t]);
    y[t] = s += (a > s ? 0.0206f : 0.000417f) * (a - s);
  }
}

void smooth(int64_t ticks, const float *restrict x, float *restrict y) {
  float s = 0;
  for (int64_t t = 0; t < ticks; ++t)
    y[t] = s = 0.99f * s + x[t];
}

void slow(int64_t ticks, const float *restrict x, float *restrict y) {
  float s = 0;
  for (int64_t t = 0; t < ticks; ++t)
    y[t] = s = 0.9999f * s + x[t];
}

void turn(int64_t ticks, const float *restrict x, float *restrict y) {
  float s = 0;
  for (int64_t t = 0; t < ticks; ++t) {
    s += 0.013f + 1e-4f * x[t];
    y[t] = s = s >= 1 ? s - 1 : s;
  }
}

void logistic(int64_t ticks, const float *restrict x, float *restrict y) {
  float s = 0.3f;
  for (int64_t t = 0; t < ticks; ++t)
    y[t] = s = (3.9f + 1e-3f * x[t]) * s * (1 - s);
}
