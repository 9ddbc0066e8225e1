// Specialises a model whose static pointer goes round 10, 20 and 30.

#include <forsyde/Jit.h>

#define TARGET FORSYDE_TARGET_CPU
#include "../CAPI/expect.h"
#include <string.h>

static int step(forsyde_jit *jit) {
  int y = 0;
  forsyde_status status = forsyde_jit_run(jit, 1, (void *[]){&y}, NULL);
  return status == FORSYDE_OK ? y : -1;
}

int main(void) {
  forsyde_jit *jit = NULL;
  const char *names[] = {"gain", NULL};
  int gain = 2;
  forsyde_options options = getOptions();
  EXPECT(!forsyde_jit_create(&jit, "m.graphml", NULL, &options));
  EXPECT(!forsyde_jit_specialize(jit, names));
  EXPECT(step(jit) == 10);
  EXPECT(forsyde_jit_set(jit, "gain", &gain, sizeof gain) ==
         FORSYDE_INVALID_ARGUMENT);
  EXPECT(strstr(forsyde_jit_error(jit), "a static variable may point into"));
  EXPECT(forsyde_jit_specialize(jit, NULL) == FORSYDE_INVALID_ARGUMENT);
  for (int tick = 1; tick < 5; ++tick)
    EXPECT(step(jit) == 10 * (1 + (tick % 3)));

  EXPECT(!forsyde_jit_reset(jit));
  EXPECT(!forsyde_jit_set(jit, "gain", &gain, sizeof gain));
  for (int tick = 0; tick < 5; ++tick)
    EXPECT(step(jit) == 20 * (1 + (tick % 3)));
  forsyde_jit_destroy(jit);
}
