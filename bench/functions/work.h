// What the model and its rivals do with each element. CALL is an expression in
// x and y, of the type REAL. ROUNDS calls make a GPU wait for its arithmetic
// alone; each costs two additions besides.

#include <math.h>

#ifdef __CUDACC__
__device__
#endif
    static inline REAL work(REAL x) {
  __attribute__((unused)) REAL y = 3 - x;
  if (ROUNDS == 1)
    return CALL;
  REAL sum = 0;
  for (int round = 0; round < ROUNDS; ++round, x += (REAL)0.01)
    sum += CALL;
  return sum;
}
