//===- Monitor.h - Watches a function while it runs -------------*- C++ -*-===//
//
// Instrumented code calls the hooks below, which know three things.
//
// Objects. An access is checked against the object that its pointer was derived
// from: a token, a variable or a block of the heap.
//
// Origins. LLVM and MLIR may compute an undefined value and then not use it, as
// in `n < 32 ? 1 << n : 0`. So each value, and each byte of a result or a local
// variable, has an origin: zero if it is defined, and otherwise the site that
// made it. It becomes a fault when it decides something or leaves the function.
//
// Perturbations. Where an implementation may round differently, a trial moves
// the value by as much, which shows how far the function's results could move.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_REFERENCE_MONITOR_H
#define FORSYDE_LIB_REFERENCE_MONITOR_H

#include "forsyde/Data/Port.h"
#include "forsyde/Reference/Reference.h"

#include <csetjmp>
#include <map>
#include <random>

namespace forsyde::reference {

/// The numbers in an element, without its padding.
struct Layout {
  explicit Layout(const data::Element &element)
      : bytes(element.bytes), scalars(data::getScalars(element)) {}

  /// Names a number of a token of `size` elements: `element 3, field 'x'`.
  /// Empty if the token has only one.
  std::string describe(int64_t size, int64_t element,
                       const data::Scalar &scalar) const;

  int64_t bytes;
  std::vector<data::Scalar> scalars;
};

/// The bytes that hold a number's value: ten of a `long double`'s sixteen.
inline int64_t getValueBytes(const data::Scalar &scalar) {
  return scalar.element.bytes > 8 ? 10 : scalar.element.bytes;
}

/// An argument or a result of a function. The byte after it belongs to no other
/// object, so that a pointer to its end is not mistaken for another's start.
struct Token {
  int64_t getBytes() const { return size * layout->bytes; }

  char *data;
  int64_t size;
  const Layout *layout;
};

/// Takes a pointer to each argument, then to each result.
using Entry = void (*)(char *const *tokens);

/// What a function did wrong, or what it would mean if this site were to blame.
struct Fault {
  mlir::Location loc;
  /// Completes "its function ...".
  std::string problem;
};

/// Which roundings an implementation may do differently.
enum class Freedom : uint8_t {
  None,
  /// Only the signs that IEEE 754 leaves open.
  Signs,
  /// Those of all arithmetic.
  Arithmetic
};

class Monitor {
public:
  /// The number of a site. It is negative for a read of unwritten memory, which
  /// is harmless when it only copies padding or sets a bit-field.
  using Origin = int32_t;

  // NOLINTNEXTLINE(bugprone-random-generator-seed): each run perturbs alike.
  Monitor(mlir::Location fallback, Position &position)
      : position(position), sites{{fallback, ""}} {}

  Origin addSite(mlir::Location loc, llvm::StringRef problem);
  mlir::Location getLoc(Origin site) const { return sites[site].loc; }

  /// `site` stands for the function as a whole.
  std::optional<Fault> call(Entry entry, Origin site,
                            llvm::ArrayRef<Token> tokens, size_t numInputs);

  /// Until the next trial, perturbs what `allowed` covers: in trial 0 all the
  /// way up, in trial 1 all the way down, and in the others at random.
  void startTrial(Freedom allowed, unsigned number);
  /// Whether the trial has met anything to perturb.
  bool hasPerturbed() const { return perturbed; }
  /// Whether its arithmetic has overflowed, which another grouping may not.
  bool hasOverflowed() const { return overflowed; }

  // The hooks. `base` is the pointer that `address` was derived from.
  Origin load(char *base, char *address, int64_t bytes, int64_t alignment,
              Origin site);
  void store(char *base, char *address, int64_t bytes, int64_t alignment,
             Origin site, Origin value);
  void copy(char *targetBase, char *target, char *sourceBase, char *source,
            int64_t bytes, Origin site);
  /// Precedes a call that `address` is an argument of, and so becomes a base.
  void pass(char *base, char *address, Origin site);
  /// A small struct is returned in registers, which have one origin at most.
  /// These carry those of its bytes from the callee's memory to the caller's.
  void send(char *address, int64_t bytes);
  void receive(char *address, int64_t bytes, int64_t offset);
  /// Precedes a call of unchecked code, which may write all of `base`.
  void lend(char *base, Origin site);
  void use(Origin value);
  void repeat(Origin site);
  int64_t enterFrame() { return static_cast<int64_t>(frames.size()); }
  /// Precedes the return of a pointer from the frame that began at `mark`.
  void returnPointer(char *base, int64_t mark, Origin site);
  void leaveFrame(int64_t mark);
  void addLocal(char *begin, int64_t bytes);
  /// `site` has the variable's name for its problem, and is 0 for the heap.
  void addGlobal(char *begin, int64_t bytes, int32_t isConstant, Origin site);
  void removeGlobal(char *begin) { globals.erase(begin); }
  /// Moves `value` by up to `ulps` units in the last place of it or of `floor`.
  template <typename T>
  T perturb(T value, T floor, int32_t ulps);
  /// May flip the sign of `value` if `isOpen`.
  template <typename T>
  T perturbSign(T value, int32_t isOpen);

private:
  struct Object {
    enum Kind : uint8_t { Input, Output, Local, Variable, Constant };
    bool hasOrigins() const { return kind == Output || kind == Local; }

    Kind kind;
    char *begin;
    int64_t bytes;
    /// A token's number among those of its kind, or a variable's site.
    int64_t number = 0;
    /// The bytes of a token's element.
    int64_t unit = 0;
    /// Where in `origins` those of its bytes start.
    size_t first = 0;
  };
  struct Access {
    char *address;
    int64_t bytes;
    int64_t alignment;
    bool isWrite;
  };

  void push(Object object);
  const Object *find(const char *base) const;
  /// Returns the origins of the bytes, or null if they have none.
  Origin *check(const char *base, const Access &access, Origin site);
  std::string describe(const Object &object) const;
  std::string describePlace(const Object &object, int64_t offset,
                            int64_t unit) const;
  std::string describeFault(const Object &object, const Access &access) const;
  std::optional<Fault> checkWritten(const Token &token, const Object &object,
                                    Origin site) const;
  /// Returns from `call` with `fault`.
  [[noreturn]] void abandon();
  /// A share of the greatest perturbation, from -1 to 1.
  double draw();

  Position &position;
  std::vector<Fault> sites;
  /// The tokens, then the local variables of each active call.
  std::vector<Object> frames;
  std::vector<Origin> origins, returned;
  std::map<const char *, Object> globals;
  int64_t repeatsLeft = 0;
  std::optional<Fault> fault;
  std::jmp_buf exit{};

  Freedom freedom = Freedom::None;
  unsigned trial = 0;
  bool perturbed = false;
  bool overflowed = false;
  std::minstd_rand random;
};

} // namespace forsyde::reference

#endif // FORSYDE_LIB_REFERENCE_MONITOR_H
