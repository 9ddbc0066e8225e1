//===- support.hpp - What adapters are written with -----------------------===//

/// Stands for the tokens of an earlier firing. Only probes call it.
extern "C" void forsyde_unwritten(void *tokens, int64_t mask) noexcept;

namespace forsyde_support {

/// Lets any type stand before a name.
template <class T>
using Same = T;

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

/// Emitted source has `a % Safely<>() / b` for `a / b`, and
/// `a /= Safely<>() = b` for `a /= b`. Integers then give 0 for a divisor of 0,
/// and wrap for one of -1. They are converted to `T` first, if that is given.
template <class T, class Value>
struct Operand {
  const Value &value;
};
template <class T = void>
struct Safely {
  template <class B>
  constexpr Operand<T, B> operator=(const B &b) const {
    return {b};
  }
  template <class A>
  friend constexpr Operand<T, A> operator%(const A &a, Safely) {
    return {a};
  }
};
template <class T>
constexpr bool isInteger = std::is_integral_v<T> || std::is_enum_v<T>;

#define FORSYDE_DIVISION(op, assign, byMinusOne)                               \
  template <class T, class A, class B>                                         \
  constexpr auto operator op(Operand<T, A> a, const B &b) {                    \
    using Result =                                                             \
        std::conditional_t<std::is_void_v<T>, decltype(a.value op b), T>;      \
    if constexpr (isInteger<A> && isInteger<B> &&                              \
                  std::is_integral_v<Result>) {                                \
      Result x = Result(a.value), y = Result(b);                               \
      if (std::is_signed_v<Result> && y == Result(-1))                         \
        return Result(byMinusOne);                                             \
      return y == 0 ? Result(0) : x op y;                                      \
    } else {                                                                   \
      return a.value op b;                                                     \
    }                                                                          \
  }                                                                            \
  template <class T, class A, class B>                                         \
  constexpr decltype(auto) operator assign(A &&a, Operand<T, B> b) {           \
    using Plain = std::remove_reference_t<A>;                                  \
    if constexpr (std::is_integral_v<Plain> && isInteger<B>)                   \
      return a = Plain(Operand<T, Plain>{a} op b.value);                       \
    else                                                                       \
      return std::forward<A>(a) assign b.value;                                \
  }
FORSYDE_DIVISION(/, /=, -std::make_unsigned_t<Result>(x))
FORSYDE_DIVISION(%, %=, 0)

/// The rows of the tables that ending.hpp reads.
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
