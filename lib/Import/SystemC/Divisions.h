//===- Divisions.h - Divisions in emitted C++ -------------------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_DIVISIONS_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_DIVISIONS_H

#include "UserHeaders.h"

namespace forsyde::systemc {

/// Edits the text of each integer division in `decl` that could trap, so that
/// it has the value that the compiled model gives it; see Headers/support.hpp.
void guardDivisions(clang::Decl *decl, UserHeaders &headers);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_DIVISIONS_H
