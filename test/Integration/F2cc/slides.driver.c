#include "slides.h"
#include <stdio.h>

int main(void) {
  const int in1[5][3] = {
      {-6, 2, -7}, {1, 9, 0}, {8, -7, 7}, {-8, 0, 14}, {-1, 7, -2}};
  for (int t = 0; t < 5; t++) {
    int out1[3] = {0};
    executeModel(in1[t], out1);
    printf("t%d:", t);
    for (int k = 0; k < 3; k++)
      printf(" %ld", (long)out1[k]);
    printf("\n");
  }
  return 0;
}
