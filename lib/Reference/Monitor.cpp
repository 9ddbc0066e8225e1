//===- Monitor.cpp - Watches a function while it runs ---------------------===//

#include "Monitor.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace forsyde;
using namespace forsyde::reference;
using llvm::formatv;
using Origin = Monitor::Origin;

/// The origin of a byte that nothing has written.
static constexpr Origin kUnwritten = std::numeric_limits<Origin>::min();
/// How often the loops of one call may repeat before it counts as endless, and
/// how much more often for each byte of its tokens.
static constexpr int64_t kRepeats = int64_t{1} << 27;
static constexpr int64_t kRepeatsPerByte = 4096;

std::string Layout::describe(int64_t size, int64_t element,
                             const data::Scalar &scalar) const {
  std::string text = size == 1 ? "" : formatv("element {0}", element).str();
  if (!scalar.path.empty())
    text += (text.empty() ? "field '" : ", field '") + scalar.path + "'";
  return text;
}

Origin Monitor::addSite(mlir::Location loc, llvm::StringRef problem) {
  sites.push_back({loc, problem.str()});
  return static_cast<Origin>(sites.size() - 1);
}

//===----------------------------------------------------------------------===//
// Calls
//===----------------------------------------------------------------------===//

std::optional<Fault> Monitor::call(Entry entry, Origin site,
                                   llvm::ArrayRef<Token> tokens,
                                   size_t numInputs) {
  frames.clear();
  origins.clear();
  repeatsLeft = kRepeats;
  position.site = site;
  llvm::SmallVector<char *, 8> pointers;
  for (size_t i = 0; i != tokens.size(); ++i) {
    const Token &token = tokens[i];
    bool isInput = i < numInputs;
    push({isInput ? Object::Input : Object::Output, token.data,
          token.getBytes(), static_cast<int64_t>(isInput ? i : i - numInputs),
          token.layout->bytes});
    pointers.push_back(token.data);
    repeatsLeft += kRepeatsPerByte * token.getBytes();
  }

  // Compiled C has nothing to unwind, and a hook holds nothing when it jumps.
  if (setjmp(exit)) // NOLINT(modernize-avoid-setjmp-longjmp)
    return fault;
  entry(pointers.data());

  for (size_t i = numInputs; i != tokens.size(); ++i)
    if (std::optional<Fault> found = checkWritten(tokens[i], frames[i], site))
      return found;
  return std::nullopt;
}

void Monitor::abandon() {
  std::longjmp(exit, 1); // NOLINT(modernize-avoid-setjmp-longjmp)
}

std::optional<Fault> Monitor::checkWritten(const Token &token,
                                           const Object &object,
                                           Origin site) const {
  const Origin *element = origins.data() + object.first;
  for (int64_t i = 0; i != token.size; ++i, element += token.layout->bytes) {
    for (const data::Scalar &scalar : token.layout->scalars) {
      for (int64_t byte = 0; byte != getValueBytes(scalar); ++byte) {
        Origin origin = element[scalar.offset + byte];
        if (origin == 0)
          continue;
        if (origin != kUnwritten)
          return sites[std::abs(origin)];
        std::string part = token.layout->describe(token.size, i, scalar);
        return Fault{getLoc(site), "leaves " + part +
                                       (part.empty() ? "" : " of ") +
                                       describe(object) + " unwritten"};
      }
    }
  }
  return std::nullopt;
}

void Monitor::use(Origin value) {
  if (value == 0)
    return;
  fault = sites[std::abs(value)];
  abandon();
}

void Monitor::repeat(Origin site) {
  if (--repeatsLeft < 0)
    use(site);
}

//===----------------------------------------------------------------------===//
// Objects
//===----------------------------------------------------------------------===//

void Monitor::push(Object object) {
  object.first = origins.size();
  if (object.hasOrigins())
    origins.resize(origins.size() + object.bytes, kUnwritten);
  frames.push_back(object);
}

void Monitor::returnPointer(char *base, int64_t mark, Origin site) {
  const Object *object = find(base);
  if (object && object->kind == Object::Local && object - frames.data() >= mark)
    use(site);
}

void Monitor::leaveFrame(int64_t mark) {
  if (mark == enterFrame())
    return;
  origins.resize(frames[mark].first);
  frames.resize(mark);
}

void Monitor::addLocal(char *begin, int64_t bytes) {
  // A variable in a loop begins anew with each round.
  const Object *old = find(begin);
  if (old && old->kind == Object::Local && old->begin == begin &&
      old->bytes == bytes)
    std::fill_n(origins.data() + old->first, bytes, kUnwritten);
  else
    push({Object::Local, begin, bytes});
}

void Monitor::addGlobal(char *begin, int64_t bytes, int32_t isConstant,
                        Origin site) {
  if (begin)
    globals[begin] = {isConstant ? Object::Constant : Object::Variable, begin,
                      bytes, site};
}

const Monitor::Object *Monitor::find(const char *base) const {
  auto holds = [&](const Object &object) {
    return object.begin <= base && base <= object.begin + object.bytes;
  };
  for (size_t i = frames.size(); i != 0; --i)
    if (holds(frames[i - 1]))
      return &frames[i - 1];
  auto after = globals.upper_bound(base);
  if (after != globals.begin() && holds(std::prev(after)->second))
    return &std::prev(after)->second;
  return nullptr;
}

std::string Monitor::describe(const Object &object) const {
  if (object.kind == Object::Local)
    return "a local variable";
  if (object.kind != Object::Input && object.kind != Object::Output)
    return object.number == 0 ? "a block of the heap"
                              : "'" + sites[object.number].problem + "'";
  std::string noun = object.kind == Object::Input ? "input" : "output";
  auto isSameKind = [&](const Object &other) {
    return other.kind == object.kind;
  };
  if (llvm::count_if(frames, isSameKind) == 1)
    return "its " + noun;
  return formatv("its {0} {1}", noun, object.number + 1);
}

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

/// `unit` is a guess at the size of a variable's elements, whose type is lost.
std::string Monitor::describePlace(const Object &object, int64_t offset,
                                   int64_t unit) const {
  bool isKnown = object.unit != 0;
  if (isKnown)
    unit = object.unit;
  else if (unit <= 0 || object.bytes % unit != 0 || offset % unit != 0)
    unit = 1;
  return formatv("{0} {1} of {2}, which has {3}",
                 isKnown || unit > 1 ? "element" : "byte",
                 llvm::divideFloorSigned(offset, unit), describe(object),
                 object.bytes / unit);
}

std::string Monitor::describeFault(const Object &object,
                                   const Access &access) const {
  const char *verb = access.isWrite ? "writes" : "reads";
  int64_t offset = access.address - object.begin;
  if (offset >= 0 && access.bytes >= 0 &&
      access.bytes <= object.bytes - offset) {
    if (offset % access.alignment != 0)
      return formatv("{0} {1} bytes at byte {2} of {3}, which is misaligned",
                     verb, access.bytes, offset, describe(object));
    return "writes to " + describe(object) + ", which is read-only";
  }
  int64_t outside = offset < 0 ? offset : std::max(offset, object.bytes);
  return verb + (" " + describePlace(object, outside, access.bytes));
}

Origin *Monitor::check(const char *base, const Access &access, Origin site) {
  position.site = site;
  const Object *object = find(base);
  if (!object || access.bytes == 0)
    return nullptr;
  int64_t offset = access.address - object->begin;
  bool isReadOnly =
      object->kind == Object::Input || object->kind == Object::Constant;
  if (offset < 0 || access.bytes < 0 || access.bytes > object->bytes - offset ||
      offset % access.alignment != 0 || (access.isWrite && isReadOnly)) {
    fault = {getLoc(site), describeFault(*object, access)};
    abandon();
  }
  return object->hasOrigins() ? origins.data() + object->first + offset
                              : nullptr;
}

Origin Monitor::load(char *base, char *address, int64_t bytes,
                     int64_t alignment, Origin site) {
  const Origin *read = check(base, {address, bytes, alignment, false}, site);
  // A value that is partly defined is a piece of a struct with its padding.
  if (!read || std::find(read, read + bytes, 0) != read + bytes)
    return 0;
  return *read == kUnwritten ? -site : *read;
}

void Monitor::store(char *base, char *address, int64_t bytes, int64_t alignment,
                    Origin site, Origin value) {
  if (Origin *written = check(base, {address, bytes, alignment, true}, site))
    std::fill_n(written, bytes, value);
  else
    use(std::max(value, 0));
}

void Monitor::pass(char *base, char *address, Origin site) {
  const Object *object = find(base);
  if (!object || !address)
    return;
  int64_t offset = address - object->begin;
  if (offset >= 0 && offset <= object->bytes)
    return;
  fault = {getLoc(site),
           "passes on a pointer to " + describePlace(*object, offset, 1)};
  abandon();
}

void Monitor::send(char *address, int64_t bytes) {
  returned.clear();
  if (const Origin *read =
          check(address, {address, bytes, 1, false}, position.site))
    returned.assign(read, read + bytes);
}

void Monitor::receive(char *address, int64_t bytes, int64_t offset) {
  Origin *written = check(address, {address, bytes, 1, true}, position.site);
  if (written && offset + bytes <= static_cast<int64_t>(returned.size()))
    std::copy_n(returned.data() + offset, bytes, written);
}

void Monitor::copy(char *targetBase, char *target, char *sourceBase,
                   char *source, int64_t bytes, Origin site) {
  const Origin *read = check(sourceBase, {source, bytes, 1, false}, site);
  Origin *written = check(targetBase, {target, bytes, 1, true}, site);
  if (written && read)
    std::memmove(written, read, bytes * sizeof(Origin));
  else if (written)
    std::fill_n(written, bytes, 0);
}

void Monitor::lend(char *base, Origin site) {
  position.site = site;
  const Object *object = find(base);
  if (object && object->hasOrigins())
    std::fill_n(origins.data() + object->first, object->bytes, 0);
}

//===----------------------------------------------------------------------===//
// Perturbations
//===----------------------------------------------------------------------===//

void Monitor::startTrial(Freedom allowed, unsigned number) {
  freedom = allowed;
  trial = number;
  perturbed = overflowed = false;
}

double Monitor::draw() {
  perturbed = true;
  if (trial < 2)
    return trial == 0 ? 1 : -1;
  double share = std::uniform_real_distribution<>(-1, 1)(random);
  return trial % 2 == 0 ? std::copysign(1.0, share) : share;
}

template <typename T>
T Monitor::perturb(T value, T floor, int32_t ulps) {
  if (freedom != Freedom::Arithmetic)
    return value;
  auto steps = static_cast<T>(std::round(draw() * ulps));
  if (!std::isfinite(value)) {
    overflowed = true;
    return value;
  }
  T magnitude = std::max(std::abs(value), floor);
  T above = std::nextafter(magnitude, std::numeric_limits<T>::infinity());
  return value + steps * (above - magnitude);
}

template <typename T>
T Monitor::perturbSign(T value, int32_t isOpen) {
  return freedom != Freedom::None && isOpen && draw() > 0 ? -value : value;
}

template float Monitor::perturb(float, float, int32_t);
template double Monitor::perturb(double, double, int32_t);
template long double Monitor::perturb(long double, long double, int32_t);
template float Monitor::perturbSign(float, int32_t);
template double Monitor::perturbSign(double, int32_t);
template long double Monitor::perturbSign(long double, int32_t);
