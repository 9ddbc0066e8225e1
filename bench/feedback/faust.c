// Calls the code that Faust has generated, as loops.c is called.

#include <faust/gui/CInterface.h>
#include <stdint.h>

#include "generated.c"

void run(int64_t ticks, float *x, float *y) {
  mydsp state;
  initmydsp(&state, 48000);
  computemydsp(&state, (int)ticks, &x, &y);
}
