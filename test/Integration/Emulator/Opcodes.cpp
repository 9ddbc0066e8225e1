//===- Opcodes.cpp - The instructions that the emulator knows -------------===//

#include "Opcodes.h"

#include <algorithm>

using namespace emulator;

namespace {
struct Opcode {
  std::string_view name;
  Op op;
  uint8_t variant = 0;
};
} // namespace

/// Each name is what remains without types, spaces and the words below.
// clang-format off
constexpr Opcode kOpcodes[] = {
    {"mov", Op::Mov}, {"cvta", Op::Mov}, {"cvta.to", Op::Mov},
    {"add", Op::Add}, {"sub", Op::Sub}, {"div", Op::Div}, {"rem", Op::Rem},
    {"mul", Op::Mul}, {"mul.lo", Op::Mul}, {"mad.lo", Op::Mul},
    {"mul.hi", Op::MulHi}, {"mad.hi", Op::MulHi},
    {"mul.wide", Op::MulWide}, {"mad.wide", Op::MulWide},
    {"abs", Op::Abs}, {"neg", Op::Neg}, {"min", Op::Min}, {"max", Op::Max},
    {"and", Op::And}, {"or", Op::Or}, {"xor", Op::Xor}, {"not", Op::Not},
    {"shl", Op::Shl}, {"shr", Op::Shr},
    {"shf.l.wrap", Op::FunnelLeft, Wrap}, {"shf.l.clamp", Op::FunnelLeft, Clamp},
    {"shf.r.wrap", Op::FunnelRight, Wrap}, {"shf.r.clamp", Op::FunnelRight, Clamp},
    {"bfe", Op::Bfe}, {"bfi", Op::Bfi}, {"prmt", Op::Prmt},
    {"popc", Op::Popc}, {"clz", Op::Clz}, {"brev", Op::Brev},
    {"add.cc", Op::AddCarry, CarryOut}, {"sub.cc", Op::SubBorrow, CarryOut},
    {"addc", Op::AddCarry, CarryIn}, {"subc", Op::SubBorrow, CarryIn},
    {"addc.cc", Op::AddCarry, CarryIn | CarryOut},
    {"subc.cc", Op::SubBorrow, CarryIn | CarryOut},

    {"setp.eq", Op::Setp, Equal}, {"setp.ne", Op::Setp, Less | Greater},
    {"setp.lt", Op::Setp, Less}, {"setp.le", Op::Setp, Less | Equal},
    {"setp.gt", Op::Setp, Greater}, {"setp.ge", Op::Setp, Greater | Equal},
    {"setp.equ", Op::Setp, Unordered | Equal},
    {"setp.neu", Op::Setp, Unordered | Less | Greater},
    {"setp.ltu", Op::Setp, Unordered | Less},
    {"setp.leu", Op::Setp, Unordered | Less | Equal},
    {"setp.gtu", Op::Setp, Unordered | Greater},
    {"setp.geu", Op::Setp, Unordered | Greater | Equal},
    {"setp.num", Op::Setp, Less | Equal | Greater},
    {"setp.nan", Op::Setp, Unordered}, {"selp", Op::Selp},

    {"cvt", Op::Cvt, Keep}, {"cvt.rni", Op::Cvt, ToEven},
    {"cvt.rzi", Op::Cvt, ToZero}, {"cvt.rmi", Op::Cvt, Downward},
    {"cvt.rpi", Op::Cvt, Upward},
    {"fma", Op::Fma}, {"sqrt", Op::Sqrt}, {"rcp", Op::Rcp},
    {"copysign", Op::CopySign},
    // A GPU gives other bits for these than the C library does.
    {"div.approx", Op::Div}, {"div.full", Op::Div}, {"rcp.approx", Op::Rcp},
    {"sqrt.approx", Op::Sqrt}, {"rsqrt.approx", Op::Rsqrt},
    {"rcp.approx.ftz", Op::Rcp}, {"rsqrt.approx.ftz", Op::Rsqrt},
    {"sin.approx", Op::Sin}, {"cos.approx", Op::Cos},
    {"ex2.approx", Op::Ex2}, {"lg2.approx", Op::Lg2},

    {"ld", Op::Load}, {"ld.nc", Op::Load}, {"st", Op::Store},
    {"atom.add", Op::Atomic, uint8_t(Op::Add)},
    {"atom.min", Op::Atomic, uint8_t(Op::Min)},
    {"atom.max", Op::Atomic, uint8_t(Op::Max)},
    {"atom.and", Op::Atomic, uint8_t(Op::And)},
    {"atom.or", Op::Atomic, uint8_t(Op::Or)},
    {"atom.xor", Op::Atomic, uint8_t(Op::Xor)},
    {"atom.exch", Op::Exchange}, {"atom.cas", Op::CompareAndSwap},
    {"fence", Op::Fence}, {"fence.sc", Op::Fence}, {"membar", Op::Fence},

    {"bra", Op::Branch}, {"brx.idx", Op::BranchIndexed}, {"call", Op::Call},
    {"ret", Op::Return}, {"trap", Op::Trap},
    // LLVM puts an exit only where control cannot arrive.
    {"exit", Op::Trap},

    {"bar.sync", Op::Barrier}, {"bar.warp.sync", Op::WarpBarrier},
    {"shfl.sync.up", Op::Shuffle, Up}, {"shfl.sync.down", Op::Shuffle, Down},
    {"shfl.sync.bfly", Op::Shuffle, Butterfly},
    {"shfl.sync.idx", Op::Shuffle, Indexed},
    {"vote.sync.ballot", Op::Vote, Ballot},
    {"vote.sync.all", Op::Vote, All}, {"vote.sync.any", Op::Vote, Any},
};
// clang-format on

/// Rounding to nearest is the default, the operands show a vector's length, and
/// every write is seen at once in every scope.
constexpr std::string_view kIgnoredWords[] = {"rn",  "v2",  "v4",  "uni",
                                              "cta", "gpu", "sys", "gl"};
constexpr std::string_view kStrongWords[] = {"volatile", "relaxed", "acquire",
                                             "release", "acq_rel"};
/// In the order of `Space`.
constexpr std::string_view kSpaces[] = {"",      "global", "const",
                                        "param", "shared", "local"};

template <size_t N>
static std::optional<size_t> findWord(const std::string_view (&words)[N],
                                      std::string_view word) {
  size_t index = std::find(words, words + N, word) - words;
  return index < N ? std::optional(index) : std::nullopt;
}

std::optional<Type> emulator::decodeType(std::string_view word) {
  static constexpr std::string_view sizes[] = {"8", "16", "32", "64"};
  if (word == "pred")
    return Type{'b', 1};
  if (word.find_first_of("busf") != 0)
    return std::nullopt;
  std::optional<size_t> size = findWord(sizes, word.substr(1));
  if (!size || (word[0] == 'f' && *size < 2))
    return std::nullopt;
  return Type{word[0], uint8_t(8 << *size)};
}

bool emulator::decodeOpcode(std::string_view opcode, Instruction &inst) {
  std::string name;
  bool hasType = false;
  while (!opcode.empty()) {
    std::string_view word = opcode.substr(0, opcode.find('.'));
    opcode.remove_prefix(std::min(word.size() + 1, opcode.size()));
    if (std::optional<Type> type = decodeType(word)) {
      inst.sourceType = *type;
      if (!hasType)
        inst.type = *type;
      hasType = true;
    } else if (std::optional<size_t> space = findWord(kSpaces, word)) {
      inst.space = Space(*space);
    } else if (findWord(kStrongWords, word)) {
      inst.isStrong = true;
    } else if (!findWord(kIgnoredWords, word)) {
      name.append(name.empty() ? "" : ".").append(word);
    }
  }
  for (const Opcode &known : kOpcodes) {
    if (known.name != name)
      continue;
    inst.op = known.op;
    inst.variant = known.variant;
    inst.isStrong |= name.find("atom.") == 0;
    // An atomic sum of floats flushes subnormal numbers, which `Add` does not.
    return known.op != Op::Atomic || inst.type.kind != 'f';
  }
  return false;
}
