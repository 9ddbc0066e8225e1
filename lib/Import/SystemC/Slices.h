//===- Slices.h - The part of a constructor that an argument needs -*- C++ -*-//
//
// A module's constructor cannot be compiled without SystemC. But an argument of
// a process depends on few of its statements, members and parameters. These are
// copied into a function, and those of the constructors around it into others.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_SYSTEMC_SLICES_H
#define FORSYDE_LIB_IMPORT_SYSTEMC_SLICES_H

#include "Sites.h"
#include "llvm/Support/Error.h"

namespace forsyde::systemc {

struct Slice {
  /// Declarations for file scope. They need the user's macros.
  std::string code;
  /// The argument, in terms of these.
  std::string expression;
  /// Whether it is a constant that takes only the argument's own words.
  bool isClosed = false;
  /// Whether it is one name, and not that of a local or a parameter.
  bool isName = false;
  /// Whether it may differ among the processes that one call makes.
  bool isSpecific = false;
};

/// All names in the code start with `prefix`. A value is converted to `type`.
/// If that is empty, it is a function, whose lambdas copy what they capture.
/// An error ends the sentence "... cannot be used, because".
llvm::Expected<Slice> makeSlice(const Origin &origin, llvm::StringRef type,
                                llvm::StringRef prefix,
                                llvm::ArrayRef<Body> bodies);

} // namespace forsyde::systemc

#endif // FORSYDE_LIB_IMPORT_SYSTEMC_SLICES_H
