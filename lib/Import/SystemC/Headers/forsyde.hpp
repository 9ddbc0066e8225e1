//===- forsyde.hpp - What a model's headers see of ForSyDe and SystemC ----===//
//
// Process functions get absent values, printing and the calls that end a
// simulation. Modules only get enough to declare their members: the compiler
// takes the structure from the exported XML, and skips their functions' bodies.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_HPP
#define FORSYDE_HPP

#ifndef FORSYDE_INTROSPECTION
#define FORSYDE_INTROSPECTION
#endif

// Models rely on the library for these.
#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

/// Marks what the compiler looks for by name, and what belongs to an instance.
#ifdef FORSYDE_IMPORT
#define FORSYDE_ENTRY extern "C"
#define FORSYDE_STATIC
#else
#define FORSYDE_ENTRY [[maybe_unused]] static
#endif

namespace forsyde_support {
/// Thrown by a process that will never fire again.
struct Suspension {};
FORSYDE_STATIC static bool isStopping;
} // namespace forsyde_support

FORSYDE_ENTRY __attribute__((noreturn)) void forsyde_wait() {
  throw forsyde_support::Suspension();
}
FORSYDE_ENTRY void forsyde_stop() { forsyde_support::isStopping = true; }

//===----------------------------------------------------------------------===//
// SystemC
//===----------------------------------------------------------------------===//

namespace sc_core {

enum sc_time_unit { SC_FS, SC_PS, SC_NS, SC_US, SC_MS, SC_SEC };
/// It counts picoseconds, as SystemC does by default.
class sc_time {
public:
  constexpr sc_time() = default;
  constexpr sc_time(double count, sc_time_unit unit) {
    constexpr double scales[] = {1e-3, 1, 1e3, 1e6, 1e9, 1e12};
    steps = count * scales[unit] + 0.5;
  }
  constexpr unsigned long long value() const { return steps; }
  constexpr double to_double() const { return steps; }
  constexpr double to_seconds() const { return to_double() * 1e3 * 1e-15; }

#define FORSYDE_COMPARISON(op)                                                 \
  constexpr bool operator op(sc_time other) const {                            \
    return steps op other.steps;                                               \
  }
#define FORSYDE_ARITHMETIC(op, Other, result)                                  \
  constexpr sc_time &operator op## = (Other other) {                           \
    steps = result;                                                            \
    return *this;                                                              \
  }                                                                            \
  constexpr sc_time operator op(Other other) const {                           \
    return sc_time(*this) op## = other;                                        \
  }
  // clang-format off
  FORSYDE_COMPARISON(==) FORSYDE_COMPARISON(!=) FORSYDE_COMPARISON(<)
  FORSYDE_COMPARISON(<=) FORSYDE_COMPARISON(>) FORSYDE_COMPARISON(>=)
  FORSYDE_ARITHMETIC(+, sc_time, steps + other.steps)
  FORSYDE_ARITHMETIC(-, sc_time, steps - other.steps)
  FORSYDE_ARITHMETIC(*, double, to_double() * other + 0.5)
  FORSYDE_ARITHMETIC(/, double, to_double() / other + 0.5)
  friend constexpr sc_time operator*(double a, sc_time b) { return b * a; }
  friend constexpr double operator/(sc_time a, sc_time b) {
    return a.to_double() / b.to_double();
  }
  // clang-format on

private:
  unsigned long long steps = 0;
};
constexpr sc_time SC_ZERO_TIME;

[[noreturn]] inline void wait() { forsyde_wait(); }
/// These models of computation have no clock, so a pause changes no token.
inline void wait(const sc_time &) {}
inline void wait(double, sc_time_unit) {}
inline void sc_stop() { forsyde_stop(); }

struct sc_module_name {
  sc_module_name(const char * = nullptr) {}
};
struct sc_module {
  sc_module(const sc_module_name & = {}) {}
  virtual ~sc_module() = default;
  virtual void before_end_of_elaboration() {}
  virtual void end_of_elaboration() {}
  virtual void start_of_simulation() {}
  virtual void end_of_simulation() {}
};

} // namespace sc_core

namespace sc_dt {
using int64 = long long;
using uint64 = unsigned long long;
} // namespace sc_dt

#define SC_MODULE(name) struct name : ::sc_core::sc_module
#define SC_CTOR(name) name(::sc_core::sc_module_name)
#define SC_HAS_PROCESS(name) using SC_CURRENT_USER_MODULE = name
#define SC_REPORT_INFO(kind, text)                                             \
  (::std::cout << "\nInfo: " << (kind) << ": " << (text) << ::std::endl)
#define SC_REPORT_WARNING(kind, text)                                          \
  (::std::cout << "\nWarning: " << (kind) << ": " << (text) << ::std::endl)
#define SC_REPORT_ERROR(kind, text)                                            \
  throw ::std::runtime_error(::std::string(kind) + ": " + (text))
#define SC_REPORT_FATAL(kind, text) SC_REPORT_ERROR(kind, text)
#define sc_assert(condition) assert(condition)

//===----------------------------------------------------------------------===//
// Tokens
//===----------------------------------------------------------------------===//

/// Its specialisations tell the compiler what the XML's type names mean.
template <class T>
const char *get_type_name();
#define DEFINE_TYPE_NAME(type, name)                                           \
  template <>                                                                  \
  inline const char *get_type_name<type>() {                                   \
    return name;                                                               \
  }
#define DEFINE_TYPE(...)                                                       \
  template <>                                                                  \
  inline const char *get_type_name<__VA_ARGS__>() {                            \
    return #__VA_ARGS__;                                                       \
  }

namespace ForSyDe {
using namespace sc_core;

using CTTYPE = double;

/// A value, or none. The payload of an absent token is always `T()`, so that
/// making a token absent overwrites all of it.
template <class T>
class abst_ext {
public:
  constexpr abst_ext() : present(false), value() {}
  constexpr abst_ext(const T &payload) : present(true), value(payload) {}

  bool is_present() const { return present; }
  bool is_absent() const { return !present; }
  T unsafe_from_abst_ext() const { return value; }
  T from_abst_ext(const T &other) const { return present ? value : other; }
  void set_abst() {
    present = false;
    value = T();
  }
  void set_val(const T &payload) {
    present = true;
    value = payload;
  }
  bool operator==(const abst_ext &other) const {
    return present == other.present && (!present || value == other.value);
  }

  friend bool is_present(const abst_ext &token) { return token.present; }
  friend bool is_absent(const abst_ext &token) { return !token.present; }
  friend T unsafe_from_abst_ext(const abst_ext &token) { return token.value; }
  friend T from_abst_ext(const abst_ext &token, const T &other) {
    return token.from_abst_ext(other);
  }
  friend void set_abst(abst_ext &token) { token.set_abst(); }
  friend void set_val(abst_ext &token, const T &payload) {
    token.set_val(payload);
  }
  friend std::ostream &operator<<(std::ostream &os, const abst_ext &token) {
    if (token.present)
      os << token.value;
    else
      os << '_';
    return os;
  }
  /// For adapters, which must not copy a large token.
  friend const T &forsyde_payload(const abst_ext &token) { return token.value; }

private:
  bool present;
  T value;
};
} // namespace ForSyDe

// Only in this namespace does every expression find them.
namespace std {
#define FORSYDE_PRINT_LIST(list, open, close)                                  \
  template <class... Ts>                                                       \
  ostream &operator<<(ostream &os, const list<Ts...> &items) {                 \
    return forsyde_print(os << open, items) << close;                          \
  }
template <class List>
ostream &forsyde_print(ostream &os, const List &items) {
  const char *comma = "";
  for (const auto &item : items)
    os << exchange(comma, ", ") << item;
  return os;
}
FORSYDE_PRINT_LIST(vector, '[', ']')
FORSYDE_PRINT_LIST(deque, '[', ']')
FORSYDE_PRINT_LIST(map, '[', ']')
FORSYDE_PRINT_LIST(set, '{', '}')
template <class T, size_t N>
ostream &operator<<(ostream &os, const array<T, N> &items) {
  return forsyde_print(os << '[', items) << ']';
}
template <class A, class B>
ostream &operator<<(ostream &os, const pair<A, B> &items) {
  return os << '(' << items.first << ", " << items.second << ')';
}
template <class... Ts>
ostream &operator<<(ostream &os, const tuple<Ts...> &items) {
  os << '(';
  const char *comma = "";
  apply([&](auto &...item) { ((os << exchange(comma, ", ") << item), ...); },
        items);
  return os << ')';
}
} // namespace std

//===----------------------------------------------------------------------===//
// The members of modules
//===----------------------------------------------------------------------===//

#define FORSYDE_MEMBER(name, ...)                                              \
  template <__VA_ARGS__>                                                       \
  struct name : process {                                                      \
    template <class... Ts>                                                     \
    name(const Ts &...) {}                                                     \
  };
#define FORSYDE_MODEL(moc)                                                     \
  using namespace sc_core;                                                     \
  FORSYDE_MEMBER(moc##2##moc, class)                                           \
  FORSYDE_MEMBER(moc##_in, class)                                              \
  FORSYDE_MEMBER(moc##_out, class)                                             \
  template <class T>                                                           \
  using signal = moc##2##moc<T>;                                               \
  template <class T>                                                           \
  using in_port = moc##_in<T>;                                                 \
  template <class T>                                                           \
  using out_port = moc##_out<T>;
// clang-format off
#define FORSYDE_CONSTRUCTORS(X)                                                \
  X(comb) X(comb2) X(comb3) X(comb4) X(combN) X(combMN) X(delay) X(delayn)     \
  X(constant) X(source) X(vsource) X(sink) X(zip) X(zipN) X(unzip) X(unzipN)
#define FORSYDE_PLAIN(name) FORSYDE_MEMBER(name, class...)
#define FORSYDE_TWINS(name) FORSYDE_PLAIN(name) FORSYDE_PLAIN(s##name)

namespace ForSyDe {
struct process : sc_module {
  using sc_module::sc_module;
};

// The modules of ForSyDe-SystemC II.
#define FORSYDE_COMPOSITE(name) struct name : public ::ForSyDe::composite
struct composite : sc_module {
  using sc_module::sc_module;
};

namespace SY {
template <class> struct mn_composite {};
using sy_process = process;
struct gaussian : process {};
FORSYDE_MODEL(SY)
FORSYDE_CONSTRUCTORS(FORSYDE_TWINS)
FORSYDE_TWINS(moore) FORSYDE_TWINS(mealy) FORSYDE_TWINS(group)
FORSYDE_PLAIN(fill) FORSYDE_PLAIN(hold)
FORSYDE_PLAIN(fanout) FORSYDE_PLAIN(file_source) FORSYDE_PLAIN(file_sink)
FORSYDE_MEMBER(combX, class, class, std::size_t)
FORSYDE_MEMBER(scombX, class, class, std::size_t)
FORSYDE_MEMBER(sdpmap, class, class, std::size_t)
FORSYDE_MEMBER(sdpscan, class, class, std::size_t)
FORSYDE_MEMBER(sdpreduce, class, std::size_t)
FORSYDE_MEMBER(zipX, class, std::size_t)
FORSYDE_MEMBER(szipX, class, std::size_t)
FORSYDE_MEMBER(unzipX, class, std::size_t)
FORSYDE_MEMBER(sunzipX, class, std::size_t)
} // namespace SY

namespace SDF {
template <class> struct mn_composite {};
using sdf_process = process;
FORSYDE_MODEL(SDF)
FORSYDE_CONSTRUCTORS(FORSYDE_PLAIN)
FORSYDE_PLAIN(fanout) FORSYDE_PLAIN(file_source) FORSYDE_PLAIN(file_sink)
} // namespace SDF

// A model may be a part of a system that has others.
namespace CT {
struct CT2CT : process { using process::process; };
using CT_in = CT2CT; using CT_out = CT2CT;
using signal = CT2CT; using in_port = CT2CT; using out_port = CT2CT;
} // namespace CT
namespace DDE { FORSYDE_MODEL(DDE) }
namespace DT { FORSYDE_MODEL(DT) }
namespace SADF { FORSYDE_MODEL(SADF) }
namespace UT { FORSYDE_MODEL(UT) }
// clang-format on
} // namespace ForSyDe

#endif // FORSYDE_HPP
