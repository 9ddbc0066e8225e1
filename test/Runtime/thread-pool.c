// The size of a thread pool, and that its caller depends on no helper.
// RUN: %{run-on-fake-driver}
// RUN: env LD_LIBRARY_PATH=%t OMP_NUM_THREADS=7,2 %t/test 7

#include "Cpu/ThreadPool.h"
#include "Inputs/Programs.h"

#include <dirent.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

enum { Size = 3 };

static pthread_barrier_t barrier;
static pthread_t threads[Size];

static void meet(void *data, int number) {
  // A helper may come back while the job is still open.
  if (!atomic_exchange((atomic_bool *)data + number, true)) {
    threads[number] = pthread_self();
    pthread_barrier_wait(&barrier);
  }
}

/// Returns only if every thread takes part.
static void gatherPool(void) {
  atomic_bool hasCome[Size] = {false};
  forsydeRunOnPool(Size, meet, hasCome, NULL);
}

static int countThreads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = 0;
  for (const struct dirent *entry; (entry = readdir(tasks));)
    count += entry->d_name[0] != '.';
  closedir(tasks);
  return count;
}

static sem_t held, released;

static void hold(int number) {
  sem_post(&held);
  sem_wait(&released); // NOLINT(bugprone-signal-handler): it has to block.
}

static void count(void *data, int number) { ++((atomic_int *)data)[number]; }

static void testHelpers(void) {
  useModel(Scale, 1);
  forsyde_instance *instance = create(FORSYDE_TARGET_CPU);
  pthread_barrier_init(&barrier, NULL, Size);
  for (int i = 0; i < 100; ++i)
    gatherPool();
  EXPECT(countThreads() == Size);

  // Idle helpers end, and come back when they are needed.
  while (countThreads() > 1)
    usleep(50000);
  gatherPool();

  // A signal handler stands in for a core that a helper does not get.
  sem_init(&held, 0, 0);
  sem_init(&released, 0, 0);
  (void)signal(SIGUSR1, hold);
  usleep(100000);
  pthread_kill(threads[1], SIGUSR1);
  sem_wait(&held);
  atomic_int calls[Size] = {0};
  for (int i = 0; i < 100; ++i)
    forsydeRunOnPool(Size, count, calls, NULL);
  EXPECT(calls[0] == 100 && calls[1] == 0);
  sem_post(&released);
  destroy(instance);
}

int main(int argc, char **argv) {
  alarm(120);
  if (argc == 1)
    unsetenv("OMP_NUM_THREADS");
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  EXPECT(sched_setaffinity(0, sizeof(one), &one) == 0);
  EXPECT(forsydeCountPoolThreads(0) ==
         (argc == 1 ? 1 : strtol(argv[1], NULL, 10)));
  EXPECT(forsydeCountPoolThreads(5) == 5);
  if (argc == 1)
    testHelpers();
}
