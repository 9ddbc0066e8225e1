#include "spelling.h"
#include <stdio.h>

int main(void) {
  const int in1[5] = {-6, 1, 8, -8, -1};
  for (int t = 0; t < 5; t++) {
    int out1 = 0;
    executeModel(in1[t], &out1);
    printf("t%d:", t);
    printf(" %ld", (long)out1);
    printf("\n");
  }
  return 0;
}
