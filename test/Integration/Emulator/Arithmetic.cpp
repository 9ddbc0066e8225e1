//===- Arithmetic.cpp - What instructions compute -------------------------===//
//
// This follows NVIDIA's "Parallel Thread Execution ISA", in which a, b and c
// also name the arguments.
//
//===----------------------------------------------------------------------===//

#include "Program.h"

#include <algorithm>
#include <cmath>
#include <cstring>

using namespace emulator;

template <typename T>
static T fromBits(uint64_t bits) {
  T value;
  memcpy(&value, &bits, sizeof(value));
  return value;
}

/// A GPU's arithmetic on floats gives only one NaN.
template <typename T>
static uint64_t toBits(T value) {
  if (sizeof(T) == 4 && std::isnan(value))
    return 0x7fffffff;
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof(value));
  return bits;
}

template <typename T>
static Relation compare(T a, T b) {
  return a < b ? Less : a == b ? Equal : a > b ? Greater : Unordered;
}

static uint64_t getMask(uint64_t bits) {
  return bits < 64 ? (uint64_t(1) << bits) - 1 : ~uint64_t(0);
}

//===----------------------------------------------------------------------===//
// Conversions
//===----------------------------------------------------------------------===//

template <typename T>
static uint64_t toFloat(T value, Type type) {
  return type.bits == 32 ? toBits(float(value)) : toBits(double(value));
}

static double roundToInteger(double value, uint8_t rounding) {
  switch (rounding) {
  case ToEven:
    return std::nearbyint(value);
  case ToZero:
    return std::trunc(value);
  case Downward:
    return std::floor(value);
  case Upward:
    return std::ceil(value);
  default:
    return value;
  }
}

static uint64_t convert(const Instruction &inst, uint64_t a) {
  Type to = inst.type, from = inst.sourceType;
  if (from.kind != 'f') {
    a = extend(a, from);
    if (to.kind != 'f')
      return extend(a, to);
    return from.kind == 's' ? toFloat(int64_t(a), to) : toFloat(a, to);
  }
  double value = roundToInteger(
      from.bits == 32 ? fromBits<float>(a) : fromBits<double>(a), inst.variant);
  if (to.kind == 'f')
    return toFloat(value, to);
  if (std::isnan(value))
    return from.bits == 64 || to.bits == 64
               ? extend(uint64_t(1) << (to.bits - 1), to)
               : 0;
  // What lies beyond the integer's range saturates.
  bool isSigned = to.kind == 's';
  uint64_t highest = getMask(to.bits - isSigned);
  double limit = std::ldexp(1.0, to.bits - isSigned);
  if (value >= limit)
    return highest;
  if (value <= (isSigned ? -limit : 0))
    return isSigned ? ~highest : 0;
  return isSigned ? uint64_t(int64_t(value)) : uint64_t(value);
}

//===----------------------------------------------------------------------===//
// Floating point
//===----------------------------------------------------------------------===//

/// A number wins against a NaN, and -0 is less than +0.
template <typename T>
static T choose(T a, T b, Relation wanted) {
  if (std::isnan(a) || std::isnan(b))
    return std::isnan(a) ? b : a;
  Relation relation =
      a == b ? compare(std::signbit(b), std::signbit(a)) : compare(a, b);
  return relation == wanted ? a : b;
}

template <typename T>
static T computeFloat(Op op, T a, T b, T c) {
  switch (op) {
  case Op::Add:
    return a + b;
  case Op::Sub:
    return a - b;
  case Op::Mul:
    return a * b;
  case Op::Div:
    return a / b;
  case Op::Fma:
    return std::fma(a, b, c);
  case Op::Min:
    return choose(a, b, Less);
  case Op::Max:
    return choose(a, b, Greater);
  case Op::Sqrt:
    return std::sqrt(a);
  case Op::Rcp:
    return 1 / a;
  case Op::Rsqrt:
    return 1 / std::sqrt(a);
  case Op::Sin:
    return std::sin(a);
  case Op::Cos:
    return std::cos(a);
  case Op::Ex2:
    return std::exp2(a);
  case Op::Lg2:
    return std::log2(a);
  default:
    fail("unknown instruction for floating point");
  }
}

template <typename T>
static uint64_t computeFloatBits(Op op, uint8_t variant, uint64_t a, uint64_t b,
                                 uint64_t c) {
  uint64_t sign = uint64_t(1) << (8 * sizeof(T) - 1);
  switch (op) {
  case Op::Abs:
    return a & ~sign;
  case Op::Neg:
    return a ^ sign;
  case Op::CopySign:
    return (a & sign) | (b & ~sign);
  case Op::Setp:
    return (compare(fromBits<T>(a), fromBits<T>(b)) & variant) != 0;
  default:
    return toBits(
        computeFloat(op, fromBits<T>(a), fromBits<T>(b), fromBits<T>(c)));
  }
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

static uint64_t extractField(uint64_t a, uint64_t start, uint64_t length,
                             Type type) {
  if (length == 0)
    return 0;
  if (start >= type.bits)
    return type.kind == 's' ? int64_t(a) >> 63 : 0;
  length = std::min(length, type.bits - start);
  return extend(a >> start, {type.kind, uint8_t(length)});
}

static uint64_t permuteBytes(uint64_t bytes, uint64_t selectors) {
  uint64_t result = 0;
  for (unsigned i = 0; i < 4; ++i, selectors >>= 4) {
    uint8_t byte = bytes >> (8 * (selectors & 7));
    // The top bit of a selector asks for the byte's sign.
    if (selectors & 8)
      byte = byte & 0x80 ? 0xff : 0;
    result |= uint64_t(byte) << (8 * i);
  }
  return result;
}

static uint64_t computeInteger(Op op, const Instruction &inst, uint64_t a,
                               uint64_t b, uint64_t c, uint64_t d) {
  Type type = inst.type;
  uint32_t shift = b;
  a = extend(a, type);
  b = extend(b, type);
  // In 128 bits, signed and unsigned numbers compare and divide alike.
  __int128 x = type.kind == 's' ? __int128(int64_t(a)) : __int128(a);
  __int128 y = type.kind == 's' ? __int128(int64_t(b)) : __int128(b);
  auto getFunnelShift = [&] {
    return inst.variant == Wrap ? c % 32 : std::min<uint32_t>(c, 32);
  };
  switch (op) {
  case Op::Add:
    return a + b;
  case Op::Sub:
    return a - b;
  case Op::Mul:
  case Op::MulWide:
    return a * b + c;
  case Op::MulHi:
    return uint64_t(__uint128_t(x) * __uint128_t(y) >> type.bits) + c;
  case Op::Div:
    return y ? uint64_t(x / y) : kJunk;
  case Op::Rem:
    return y ? uint64_t(x % y) : kJunk;
  case Op::Abs:
    return x < 0 ? -a : a;
  case Op::Neg:
    return -a;
  case Op::Min:
    return x < y ? a : b;
  case Op::Max:
    return x > y ? a : b;
  case Op::And:
    return a & b;
  case Op::Or:
    return a | b;
  case Op::Xor:
    return a ^ b;
  case Op::Not:
    return ~a;
  case Op::Shl:
    return shift < 64 ? a << shift : 0;
  case Op::Shr:
    return x >> std::min(shift, 64U);
  case Op::FunnelLeft:
    return (b << 32 | a) << getFunnelShift() >> 32;
  case Op::FunnelRight:
    return (b << 32 | a) >> getFunnelShift();
  case Op::Bfe:
    return extractField(a, uint8_t(b), uint8_t(c), type);
  case Op::Bfi:
    c = uint8_t(c);
    return c < 64 ? b ^ ((b ^ a << c) & getMask(uint8_t(d)) << c) : b;
  case Op::Prmt:
    return permuteBytes(b << 32 | a, c);
  case Op::Popc:
    return __builtin_popcountll(a);
  case Op::Clz:
    return a ? __builtin_clzll(a) - (64 - type.bits) : type.bits;
  case Op::Brev:
    for (unsigned i = 0; i < type.bits; ++i)
      b = b << 1 | (a >> i & 1);
    return b;
  case Op::Setp:
    return (compare(x, y) & inst.variant) != 0;
  default:
    fail("unknown instruction for integers");
  }
}

uint64_t emulator::compute(Op op, const Instruction &inst, uint64_t a,
                           uint64_t b, uint64_t c, uint64_t d) {
  if (op == Op::Mov)
    return a;
  if (op == Op::Selp)
    return c & 1 ? a : b;
  if (op == Op::Cvt)
    return convert(inst, a);
  if (inst.type.kind != 'f')
    return computeInteger(op, inst, a, b, c, d);
  return inst.type.bits == 32
             ? computeFloatBits<float>(op, inst.variant, a, b, c)
             : computeFloatBits<double>(op, inst.variant, a, b, c);
}
