#include "same_name.h"
#include <stdio.h>

int main(void) {
  const int in1[5] = {-6, 1, 8, -8, -1};
  const int in2[5] = {5, 12, -4, 3, 10};
  const int in3[5] = {-7, 0, 7, 14, -2};
  for (int t = 0; t < 5; t++) {
    int out1 = 0;
    executeModel(in1[t], in2[t], in3[t], &out1);
    printf("t%d:", t);
    printf(" %ld", (long)out1);
    printf("\n");
  }
  return 0;
}
