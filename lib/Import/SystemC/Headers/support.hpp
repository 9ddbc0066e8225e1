//===- support.hpp - What adapters are written with -----------------------===//

/// Stands for the tokens of an earlier firing. Only probes call it.
extern "C" void forsyde_stale(void *tokens, int64_t mask) noexcept;

namespace forsyde_support {

/// The type of parameter `I` of the function or function object `F`.
template <size_t I, class R, class... Ts>
std::decay_t<std::tuple_element_t<I, std::tuple<Ts...>>> *
pickParameter(std::function<R(Ts...)> *);
template <size_t I, class F>
using Parameter = std::remove_pointer_t<decltype(pickParameter<I>(
    static_cast<decltype(std::function(std::declval<F>())) *>(nullptr)))>;

inline bool beginFiring(int process, int counter, int64_t lag);
inline void endFiring(int process, int counter);
/// Deals with the exception that is being handled.
inline void abandonFiring(int process, int counter, int64_t lag);
/// Has `destroy` called when the instance is reset or destroyed.
inline void atRelease(void (*destroy)(void *), void *object);

/// `counter` counts the calls. The process emits `lag` tokens more than that.
template <class F>
bool fire(int process, int counter, int64_t lag, const F &statements) {
  try {
    if (!beginFiring(process, counter, lag))
      return false;
    statements();
    endFiring(process, counter);
    return true;
  } catch (...) {
    abandonFiring(process, counter, lag);
    return false;
  }
}

/// Storage that is valid as zeros, so that a reset need only clear it.
template <class T>
struct Variable {
  template <class F>
  T &get(const F &construct) {
    if (!isMade) {
      construct(static_cast<void *>(storage));
      isMade = true;
      if (!std::is_trivially_destructible_v<T>)
        atRelease([](void *it) { static_cast<T *>(it)->~T(); }, storage);
    }
    return *std::launder(reinterpret_cast<T *>(storage));
  }

  alignas(T) char storage[sizeof(T)];
  bool isMade;
};

[[noreturn]] inline void refuseAbsent(const char *port) {
  throw std::runtime_error(std::string("it is strict, but port '") + port +
                           "' got an absent token");
}

template <class... Ts>
bool areAbsent(const Ts &...tokens) {
  bool isAny = false;
  for (bool isPresent : {tokens.is_present()...})
    isAny |= isPresent;
  return !isAny;
}

template <class T>
std::vector<T> toVector(const T *tokens, size_t count) {
  return std::vector<T>(tokens, tokens + count);
}

template <class T>
void fromVector(const std::vector<T> &vector, T *tokens, size_t count) {
  if (vector.size() != count)
    throw std::runtime_error(
        "its function left " + std::to_string(vector.size()) +
        " tokens in an output whose rate is " + std::to_string(count));
  for (size_t i = 0; i != count; ++i)
    tokens[i] = vector[i];
}

template <class Stream>
void openOnce(Stream &file, const char *path) {
  if (!file.is_open())
    file.open(path);
  if (!file.is_open())
    throw std::runtime_error(std::string("cannot open '") + path +
                             "': " + std::strerror(errno));
}

inline void readLine(std::ifstream &file, const char *path, std::string &line) {
  openOnce(file, path);
  if (std::getline(file, line))
    return;
  if (file.bad())
    throw std::runtime_error(std::string("cannot read '") + path + "'");
  forsyde_wait();
}

inline void writeLine(std::ofstream &file, const char *path,
                      const std::string &line) {
  openOnce(file, path);
  if (!(file << line << std::endl))
    throw std::runtime_error(std::string("cannot write '") + path + "'");
}

/// The rows of the tables that course.hpp reads.
struct Actor {
  const char *name;
  int64_t repetitions;
  bool hasInputs;
  /// Whether the model lasts only as long as it does, or else at least as long.
  bool isOutput, isLast;
};
struct Channel {
  int writer, reader;
  int64_t produced, consumed;
  /// The firings that the reader has without any token.
  int64_t lead;
};

} // namespace forsyde_support
