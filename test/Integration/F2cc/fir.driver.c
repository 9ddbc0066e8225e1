#include "fir.h"
#include <stdio.h>

int main(void) {
  const float in1[5] = {-1.5, 0.25, 2.0, -2.0, -0.25};
  for (int t = 0; t < 5; t++) {
    float out1 = 0;
    executeModel(in1[t], &out1);
    printf("t%d:", t);
    printf(" %.6f", (double)out1);
    printf("\n");
  }
  return 0;
}
