#include "zipwith.h"
#include <stdio.h>

int main(void) {
  const int in1[5] = {-6, 1, 8, -8, -1};
  const float in2[5][2] = {
      {1.25, 3.25}, {3.0, -0.75}, {-1.0, 1.0}, {0.75, 2.75}, {2.5, -1.25}};
  const double in3[5] = {-1.75, 0.0, 1.75, 3.5, -0.5};
  for (int t = 0; t < 5; t++) {
    double out1 = 0;
    executeModel(in1[t], in2[t], in3[t], &out1);
    printf("t%d:", t);
    printf(" %.6f", (double)out1);
    printf("\n");
  }
  return 0;
}
