#include "two_array_inputs.h"
#include <stdio.h>

int main(void) {
  const int in1[5][2] = {{-6, 2}, {1, 9}, {8, -7}, {-8, 0}, {-1, 7}};
  const int in2[5][2] = {{5, 13}, {12, -3}, {-4, 4}, {3, 11}, {10, -5}};
  for (int t = 0; t < 5; t++) {
    int out1[2] = {0};
    int out2[2] = {0};
    executeModel(in1[t], in2[t], out1, out2);
    printf("t%d:", t);
    for (int k = 0; k < 2; k++)
      printf(" %ld", (long)out1[k]);
    printf(" |");
    for (int k = 0; k < 2; k++)
      printf(" %ld", (long)out2[k]);
    printf("\n");
  }
  return 0;
}
