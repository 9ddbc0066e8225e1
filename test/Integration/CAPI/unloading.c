// A library can be unloaded after it has used threads, and gives the same bits
// whatever the caller's floating-point mode.

#include "tiny.h"

#include "expect.h"

#include <dlfcn.h>
#include <fenv.h>
#include <unistd.h>
#ifdef __SSE__
#include <pmmintrin.h>
#endif

enum { Ticks = 1 << 20 };
static uint32_t x[Ticks], y[Ticks];

int main(void) {
  fesetround(FE_UPWARD);
#ifdef __SSE__
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
#endif
  // The bits of subnormal floats, whose halves round to even.
  for (uint32_t i = 0; i < Ticks; ++i)
    x[i] = (4 * i) + 1;
  for (int round = 0; round < 2; ++round) {
    void *library = dlopen("./libtiny.so", RTLD_NOW);
    EXPECT(library);
    const forsyde_table *(*getTable)(void) = dlsym(library, "tiny_table");
    const forsyde_table *table = getTable();
    forsyde_options options = getOptions();
    options.threads = 3;
    forsyde_instance *model = NULL;
    EXPECT(table->create(&model, &options) == FORSYDE_OK);
    memset(y, 0xff, sizeof(y));
    EXPECT(table->run(model, Ticks, (void *[]){x, y}, NULL) == FORSYDE_OK);
    for (uint32_t i = 0; i < Ticks; ++i)
      EXPECT(y[i] == 2 * i);
    EXPECT(fegetround() == FE_UPWARD);
    table->destroy(model);
    EXPECT(dlclose(library) == 0 &&
           !dlopen("./libtiny.so", RTLD_NOW | RTLD_NOLOAD));
    usleep(20000);
  }
}
