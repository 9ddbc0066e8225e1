// Specialises a running model. See test_jit.py for the model.

#include <forsyde/Jit.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kLanes = 256 };

static forsyde_jit *jit;

#define EXPECT(condition)                                                      \
  do {                                                                         \
    if (!(condition)) {                                                        \
      fprintf(stderr, "line %d: %s\n", __LINE__, forsyde_jit_error(jit));      \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)

static int says(forsyde_status status, const char *text) {
  return status == FORSYDE_INVALID_ARGUMENT &&
         strstr(forsyde_jit_error(jit), text);
}

/// What the model should hold.
static int gain = 3, offset = 7, sums[kLanes], calls;

static void step(void) {
  int x[kLanes], y[kLanes], count = 0;
  for (int i = 0; i < kLanes; ++i)
    x[i] = i + calls;
  void *arguments[] = {x, &count, y};
  int64_t done = 0;
  EXPECT(!forsyde_jit_run(jit, 1, arguments, &done) && done == 1);
  EXPECT(count == ++calls + offset);
  for (int i = 0; i < kLanes; ++i)
    EXPECT(y[i] == (sums[i] += gain * x[i] + offset));
}

static void set(const char *name, int *parameter, int value) {
  *parameter = value;
  EXPECT(!forsyde_jit_set(jit, name, &value, sizeof value));
  step();
}

static void specialize(const char *first, const char *second) {
  const char *names[] = {first, second, NULL};
  EXPECT(!forsyde_jit_specialize(jit, names));
  step();
}

static void refuseToCreate(void) {
  const char *bad[] = {"--set=N=2", "-Dgain=", NULL};
  const char *target[] = {"--target=cpu", NULL};
  EXPECT(says(forsyde_jit_create(&jit, "-none", NULL, NULL), "cannot open"));
  EXPECT(says(forsyde_jit_create(&jit, "m.graphml", bad, NULL), "m.graphml:"));
  EXPECT(says(forsyde_jit_create(&jit, "m.graphml", target, NULL), "options"));
  EXPECT(says(forsyde_jit_create(&jit, NULL, NULL, NULL), "null"));
  EXPECT(!jit && forsyde_jit_reset(NULL) == FORSYDE_INVALID_ARGUMENT);
}

static void refuseCalls(void) {
  const char *unknown[] = {"offset", "nothing", NULL};
  int other = 99;
  EXPECT(says(forsyde_jit_specialize(jit, unknown), "no parameter 'nothing'"));
  EXPECT(says(forsyde_jit_set(jit, "gain", &other, 2), "has 4 bytes, not 2"));
  EXPECT(says(forsyde_jit_set(jit, "gain", NULL, 4), "null"));
  char *path = strdup(getenv("PATH"));
  setenv("PATH", "/nonexistent", 1);
  EXPECT(says(forsyde_jit_set(jit, "gain", &other, 4), "no 'cc'"));
  setenv("PATH", path, 1);
  free(path);
  step();
}

int main(int argc, char **argv) {
  refuseToCreate();
  signal(SIGCHLD, SIG_IGN);
  forsyde_options options = FORSYDE_OPTIONS_INIT;
  options.target =
      strcmp(argv[1], "gpu") == 0 ? FORSYDE_TARGET_GPU : FORSYDE_TARGET_CPU;
  const char *flags[] = {"--set", "N=256", "--set", "offset=7", NULL};
  EXPECT(!forsyde_jit_create(&jit, "m.graphml", flags, &options));
  EXPECT(remove("m.graphml") == 0 && chdir("/") == 0);
  step();

  specialize("gain", NULL);
  EXPECT(strstr(forsyde_jit_ports(jit), "\"gain\""));
  set("offset", &offset, -2);
  set("gain", &gain, 0);
  refuseCalls();
  specialize("offset", NULL);
  set("gain", &gain, 5);
  specialize("offset", "gain");
  specialize(NULL, NULL);

  EXPECT(!forsyde_jit_reset(jit));
  memset(sums, 0, sizeof sums);
  calls = 0;
  step();
  forsyde_jit_destroy(jit);
  return 0;
}
