//===- ending.hpp - When processes stop firing ----------------------------===//
//
// A process stops when one of its inputs has ended. The tables `actors` and
// `channels`, and the variables `limits` and `counters`, precede this text.
//
//===----------------------------------------------------------------------===//

namespace forsyde_support {
/// The runtime's ForSyDeProgress.
struct Progress {
  int64_t tick, end;
  void (*release)();
  char error[256];
};
} // namespace forsyde_support

#ifdef FORSYDE_IMPORT
/// The compiler makes this of the constructors of the model's variables.
extern "C" void forsyde_construct();
extern "C" {
__attribute__((used))
#else
static void forsyde_construct() {}
extern "C" {
FORSYDE_STATIC static
#endif
forsyde_support::Progress forsyde_course = {
    0, forsyde_support::ticks, nullptr, {}};
}

namespace forsyde_support {

struct Cleanup {
  void (*destroy)(void *);
  void *object;
  Cleanup *next;
};
FORSYDE_STATIC static Cleanup *cleanups;
FORSYDE_STATIC static bool hasStarted;

inline void atRelease(void (*destroy)(void *), void *object) {
  cleanups = new Cleanup{destroy, object, cleanups};
  forsyde_course.release = [] {
    while (Cleanup *last = cleanups) {
      cleanups = last->next;
      last->destroy(last->object);
      delete last;
    }
  };
}

FORSYDE_ENTRY __attribute__((noinline)) void forsyde_start() {
  if (!std::exchange(hasStarted, true))
    forsyde_construct();
}

/// Lets the readers of processes that have ended run dry, and the model end.
inline void drain() {
  for (bool hasChanged = true; std::exchange(hasChanged, false);)
    for (const Channel &it : channels) {
      if (limits[it.writer] > (INT64_MAX - it.lead) / it.produced)
        continue;
      int64_t limit = limits[it.writer] * it.produced / it.consumed + it.lead;
      hasChanged |= limit < limits[it.reader];
      limits[it.reader] = std::min(limits[it.reader], limit);
    }
  int64_t last = -1;
  for (size_t i = 0; i != actors.size(); ++i) {
    int64_t ticks = limits[i] / actors[i].repetitions;
    if (limits[i] == INT64_MAX)
      ticks = INT64_MAX;
    else if (actors[i].isLast && limits[i] % actors[i].repetitions != 0)
      ++ticks;
    if (actors[i].isOutput)
      forsyde_course.end = std::min(forsyde_course.end, ticks);
    if (actors[i].isLast)
      last = std::max(last, ticks);
  }
  if (last >= 0)
    forsyde_course.end = std::min(forsyde_course.end, last);
}

/// The tick of the firing that `counter` has counted last.
inline int64_t getTick(int process, int counter) {
  return (counters[counter] - 1) / actors[process].repetitions;
}

inline void endModel(int64_t ticks) {
  forsyde_course.end = std::min(forsyde_course.end, ticks);
}

inline bool beginFiring(int process, int counter, int64_t lag) {
  // A source calls its function once more, and drops the result.
  if (counters[counter]++ >=
          limits[process] - actors[process].hasInputs * lag ||
      getTick(process, counter) >= forsyde_course.end)
    return false;
  forsyde_start();
  return true;
}

inline void endFiring(int process, int counter) {
  if (!std::exchange(isStopping, false))
    return;
  limits = {};
  endModel(getTick(process, counter) + 1);
}

inline void abandonFiring(int process, int counter, int64_t lag) {
  auto fail = [&](const char *why) {
    std::snprintf(forsyde_course.error, sizeof(forsyde_course.error),
                  "process '%s', tick %lld: %s", actors[process].name,
                  static_cast<long long>(getTick(process, counter)), why);
    endModel(getTick(process, counter));
  };
  try {
    throw;
  } catch (const Suspension &) {
    limits[process] = std::min(limits[process], counters[counter] - 1 + lag);
    drain();
    endFiring(process, counter);
  } catch (const LostAddress &) {
    fail("its function makes a pointer of 32 bits, which works only for the "
         "addresses of static variables");
  } catch (const std::exception &exception) {
    fail(exception.what());
  } catch (...) {
    fail("its function threw an exception");
  }
}

} // namespace forsyde_support

/// Takes the place of `__cxa_atexit`.
FORSYDE_ENTRY int forsyde_at_release(void (*destroy)(void *), void *object,
                                     void *) noexcept {
  forsyde_support::atRelease(destroy, object);
  return 0;
}
