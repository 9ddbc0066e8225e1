//===- tokens.hpp - What the 2016 branch of the library adds --------------===//
//
// Models of other branches may use these names for things of their own.
//
//===----------------------------------------------------------------------===//

#define DEFINE_TYPE_STREAM(...)                                                \
  DEFINE_TYPE(__VA_ARGS__)                                                     \
  void forsyde_show(std::ostream &, const __VA_ARGS__ &);                      \
  inline std::ostream &operator<<(std::ostream &os, const __VA_ARGS__ &obj) {  \
    forsyde_show(os, obj);                                                     \
    return os;                                                                 \
  }                                                                            \
  inline void forsyde_show(std::ostream &os, const __VA_ARGS__ &obj)
#define TYPEDEF(name, ...)                                                     \
  typedef __VA_ARGS__ name;                                                    \
  DEFINE_TYPE_STREAM(name)
#define FORSYDE_RECORD(key, name, ...)                                         \
  typedef key name{__VA_ARGS__} name;                                          \
  DEFINE_TYPE_STREAM(name)
#define STRUCT(...) FORSYDE_RECORD(struct, __VA_ARGS__)
#define UNION(...) FORSYDE_RECORD(union, __VA_ARGS__)

namespace ForSyDe {

template <class T>
using tokens = std::vector<T>;

/// The token of a zip: some tokens of each input.
template <class... Ts>
struct token_tuple {
  using type = std::tuple<tokens<Ts>...>;

  token_tuple() = default;
  token_tuple(std::initializer_list<size_t> counts) { resize(counts); }
  explicit token_tuple(type parts) : t(std::move(parts)) {}
  token_tuple &operator=(const type &parts) {
    t = parts;
    return *this;
  }
  void resize(std::initializer_list<size_t> counts) {
    const size_t *count = counts.end() - sizeof...(Ts);
    std::apply([&](auto &...part) { (part.resize(*count++), ...); }, t);
  }

  type t;
};
template <class... Ts>
std::ostream &operator<<(std::ostream &os, const token_tuple<Ts...> &) {
  return os;
}

template <class T>
tokens<T> init(size_t count) {
  return tokens<T>(count);
}
template <class... Ts>
tokens<token_tuple<Ts...>> init(size_t count,
                                std::initializer_list<size_t> counts) {
  return tokens<token_tuple<Ts...>>(count, token_tuple<Ts...>(counts));
}

namespace forsyde_path {
template <class T>
constexpr bool isList = false;
template <class T>
constexpr bool isList<std::vector<T>> = true;
template <class T, size_t N>
constexpr bool isList<std::array<T, N>> = true;
template <class T>
constexpr bool isZipped = false;
template <class... Ts>
constexpr bool isZipped<token_tuple<Ts...>> = true;

/// A path that ends at a list means its first element.
template <class T>
auto &follow(T &whole, std::index_sequence<>) {
  if constexpr (isList<std::remove_const_t<T>>)
    return whole[0];
  else
    return whole;
}
template <class T, size_t I, size_t... Is>
auto &follow(T &whole, std::index_sequence<I, Is...>) {
  if constexpr (isList<std::remove_const_t<T>>)
    return follow(whole.at(I), std::index_sequence<Is...>());
  else if constexpr (isZipped<std::remove_const_t<T>>)
    return follow(std::get<I>(whole.t), std::index_sequence<Is...>());
  else
    return follow(std::get<I>(whole), std::index_sequence<Is...>());
}
} // namespace forsyde_path

/// Takes each index in turn, of a vector, an array or a tuple.
template <size_t I, size_t... Is, class T>
auto &get(T &whole) {
  return forsyde_path::follow(whole, std::index_sequence<I, Is...>());
}
template <size_t I, size_t... Is, class T>
auto &get(const T &whole) {
  return forsyde_path::follow(whole, std::index_sequence<I, Is...>());
}

} // namespace ForSyDe
