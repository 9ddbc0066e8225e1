#include "mandelbrot_explicit.h"
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  const long n = 16, side = 4;
  float *in = (float *)malloc(2 * n * sizeof(float));
  int *out = (int *)malloc(n * sizeof(int));
  for (int t = 0; t < 3; t++) {
    float span = 3.0f / (float)(1 << t);
    long sum = 0;
    for (long k = 0; k < n; k++) {
      in[2 * k] = -0.75f + span * ((float)(k % side) / (float)side - 0.5f);
      in[2 * k + 1] = span * ((float)(k / side) / (float)side - 0.5f);
    }
    executeModel(in, out);
    printf("t%d:", t);
    for (long k = 0; k < n; k++) {
      if (k < 16)
        printf(" %d", out[k]);
      sum += out[k];
    }
    printf(" sum=%ld\n", sum);
  }
  free(in);
  free(out);
  return 0;
}
