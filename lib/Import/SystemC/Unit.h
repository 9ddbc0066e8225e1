//===- Unit.h - One translation unit of the user's files --------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_UNIT_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_UNIT_H

#include "Functions.h"
#include "Repairs.h"

namespace forsyde::systemc {

/// How all the units of a model are compiled.
struct Build {
  c::FrontendOptions options;
  llvm::LLVMContext &context;
  /// Whether the model needs Headers/tokens.hpp.
  bool usesTokenHelpers = false;
  bool isF2cc = false;
};

struct Unit {
  enum Role : uint8_t {
    /// It sees <forsyde.hpp> unasked, and gets the adapters.
    Main,
    HelperInCXX,
    HelperInC,
  };

  /// Includes `files` in order, and repairs them until Clang takes them.
  /// Reports errors and returns null if it never does.
  static std::unique_ptr<Unit> parse(const Build &build, Role role,
                                     llvm::ArrayRef<std::string> files,
                                     Repairs &repairs);

  UserHeaders headers;
  std::unique_ptr<c::TranslationUnit> clang;
  std::optional<Declarations> declarations;
};

/// The compiler's own headers, as emitted source has them before the user's.
std::string getPrologue(const Build &build);
/// Headers/ending.hpp, which a unit knows as "ending.hpp" in its own folder.
llvm::StringRef getEndingHeader();

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_UNIT_H
