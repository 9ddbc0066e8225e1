//===- permissive.hpp - What the compiler's edits of a model call ---------===//

#ifdef FORSYDE_IMPORT
extern "C" [[noreturn]] void forsyde_lost(int unit, int index);
#else
/// Stands for the body of a function that the model does not need.
[[noreturn]] inline void forsyde_lost(int, int) { __builtin_trap(); }
#endif

namespace forsyde_support {

/// Converts as a cast does, which `g++ -fpermissive` needs none for.
template <class From>
struct Loose {
  template <class To>
  constexpr operator To *() const {
    return (To *)value;
  }
  template <class To, class = decltype(To() | 0)>
  constexpr operator To() const {
    return (To)(__INTPTR_TYPE__)value;
  }
  From value;
};
template <class From>
constexpr Loose<From> loosen(From value) {
  return {value};
}

template <class T>
T &unlock(const T &object) {
  return const_cast<T &>(object);
}
template <class T>
T *unlock(const T *object) {
  return const_cast<T *>(object);
}

/// Code for 32 bits may keep an address in an `int`. All of a model's static
/// data lies near this variable, which therefore has the missing bits.
inline bool hasLostAddress;
struct LostAddress {};

template <class T>
__attribute__((noinline)) __INTPTR_TYPE__ narrow(T *pointer) {
  // The optimiser must not fold an address into a constant of 32 bits.
  volatile auto address = (__INTPTR_TYPE__)pointer;
  __INTPTR_TYPE__ distance = address - (__INTPTR_TYPE__)&hasLostAddress;
  if (pointer && distance != int(distance))
    hasLostAddress = true;
  return address;
}
inline __INTPTR_TYPE__ widen(unsigned address) {
  if (hasLostAddress)
    throw LostAddress();
  auto near = (__INTPTR_TYPE__)&hasLostAddress;
  return address ? near + int(address - unsigned(near)) : 0;
}

} // namespace forsyde_support
