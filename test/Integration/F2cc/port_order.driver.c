#include "port_order.h"
#include <stdio.h>

int main(void) {
  const int in1[5][11] = {{-6, 2, -7, 13, -7, 2, -6, -8, -4, 6, -1},
                          {1, 9, 0, -3, 0, 9, 1, -1, 3, 13, 6},
                          {8, -7, 7, 4, 7, -7, 8, 6, 10, -3, 13},
                          {-8, 0, 14, 11, 14, 0, -8, 13, -6, 4, -3},
                          {-1, 7, -2, -5, -2, 7, -1, -3, 1, 11, 4}};
  for (int t = 0; t < 5; t++) {
    int out1[11] = {0};
    executeModel(in1[t], out1);
    printf("t%d:", t);
    for (int k = 0; k < 11; k++)
      printf(" %ld", (long)out1[k]);
    printf("\n");
  }
  return 0;
}
