#include "scalar_types.h"
#include <stdio.h>

int main(void) {
  const char in1[5] = {2, 9, 16, 0, 7};
  for (int t = 0; t < 5; t++) {
    long double out1 = 0;
    executeModel(in1[t], &out1);
    printf("t%d:", t);
    printf(" %.6f", (double)out1);
    printf("\n");
  }
  return 0;
}
