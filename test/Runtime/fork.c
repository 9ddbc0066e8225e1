// What a forked child can do with its parent's instances, and with new ones.
// RUN: %{run-on-fake-driver}

#include "Inputs/Programs.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

enum { Ticks = 300 };

static Data data;
static forsyde_instance *idle, *other;

static void inChild(void (*body)(void)) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    body();
    _exit(0);
  }
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static forsyde_instance *createOnThreads(void) {
  return createWith(
      (forsyde_options){.target = FORSYDE_TARGET_CPU, .threads = 3});
}

static void expectRight(forsyde_instance *instance) {
  memset(data.y, 0, data.bytes);
  EXPECT(run(instance, Ticks, data.x, data.y) == FORSYDE_OK && isRight(data));
}

static void useOldAndNew(void) {
  expectRight(idle);
  forsydeDestroy(idle);
  forsyde_instance *instance = createOnThreads();
  expectRight(instance);
  forsydeDestroy(instance);
}

static void testAfterThreads(void) {
  useModel(Scale, 1001);
  data = makeData(Ticks);
  idle = createOnThreads();
  expectRight(idle);
  inChild(useOldAndNew);
  useOldAndNew();
}

static void expectAbandoned(const char *reason) {
  int64_t calls = fake.calls;
  EXPECT(run(other, 1, data.x, data.y) == FORSYDE_UNAVAILABLE);
  EXPECT(forsydeReset(other) == FORSYDE_UNAVAILABLE && errorHas(other, reason));
  int64_t live = fake.live;
  forsydeDestroy(other);
  EXPECT(fake.calls == calls && fake.live == live);
  useOldAndNew();
}

static void leaveCudaAlone(void) { expectAbandoned("was using CUDA"); }

static void testAfterCuda(void) {
  useModel(Sum, 1001);
  data = makeData(Ticks);
  idle = createOnThreads();
  other = create(FORSYDE_TARGET_GPU);
  inChild(leaveCudaAlone);
  expectRight(other);
  forsydeDestroy(other);
  destroy(idle);
}

static ForSyDeFunction *original;
static sem_t entered, released;

static void stall(void *const *buffers, int64_t ticks, int64_t tickBegin,
                  int64_t tickEnd, int64_t laneBegin, int64_t laneEnd) {
  original(buffers, ticks, tickBegin, tickEnd, laneBegin, laneEnd);
  kernels[1].function = original;
  sem_post(&entered);
  sem_wait(&released);
}

static void *callOther(void *unused) {
  expectRight(other);
  return NULL;
}

static void leaveCallAlone(void) { expectAbandoned("middle of a call"); }

/// The other thread holds its instance, and the model's static variables.
static void testDuringCall(void) {
  useModel(Mixed, 3);
  data = makeData(Ticks);
  idle = createOnThreads();
  other = createOnThreads();
  original = kernels[1].function;
  kernels[1].function = stall;
  sem_init(&entered, 0, 0);
  sem_init(&released, 0, 0);
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, callOther, NULL) == 0);
  sem_wait(&entered);
  inChild(leaveCallAlone);
  sem_post(&released);
  pthread_join(thread, NULL);
  forsydeDestroy(other);
  destroy(idle);
}

int main(void) {
  testAfterThreads();
  testAfterCuda();
  testDuringCall();
}
