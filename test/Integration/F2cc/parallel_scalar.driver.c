#include "parallel_scalar.h"
#include <stdio.h>

int main(void) {
  const int in1[5][4] = {{-6, 2, -7, 13},
                         {1, 9, 0, -3},
                         {8, -7, 7, 4},
                         {-8, 0, 14, 11},
                         {-1, 7, -2, -5}};
  for (int t = 0; t < 5; t++) {
    int out1[4] = {0};
    executeModel(in1[t], out1);
    printf("t%d:", t);
    for (int k = 0; k < 4; k++)
      printf(" %ld", (long)out1[k]);
    printf("\n");
  }
  return 0;
}
