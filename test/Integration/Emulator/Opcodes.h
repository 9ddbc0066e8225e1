//===- Opcodes.h - The instructions that the emulator knows -----*- C++ -*-===//

#ifndef FORSYDE_TEST_EMULATOR_OPCODES_H
#define FORSYDE_TEST_EMULATOR_OPCODES_H

#include "Program.h"

#include <optional>
#include <string_view>

namespace emulator {

/// Reads a word such as "u32".
std::optional<Type> decodeType(std::string_view word);

/// Reads an opcode such as "ld.global.v2.b32" into `inst`, if it is known.
bool decodeOpcode(std::string_view opcode, Instruction &inst);

} // namespace emulator

#endif // FORSYDE_TEST_EMULATOR_OPCODES_H
