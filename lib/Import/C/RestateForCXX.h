//===- RestateForCXX.h - Where C++ and CUDA differ from C -------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_RESTATEFORCXX_H
#define FORSYDE_LIB_IMPORT_C_RESTATEFORCXX_H

#include "CodeAnalysis.h"
#include "RestateTokens.h"
#include "forsyde/Import/C/Restate.h"

namespace forsyde::c {

struct Placement {
  const Decls &onHost, &onDevice;
  bool isInNamespace;
};

/// Says of each function and lasting variable where it lies, and keeps it
/// private to the file.
void addQualifiers(llvm::ArrayRef<const clang::Decl *> decls,
                   const Placement &placement, TokenEditor &tokens,
                   Restatement::Text &text);

/// What C and C++ both take for a word of C, which may follow the `[` of a
/// parameter.
llvm::StringRef translateKeyword(llvm::StringRef word, bool startsBrackets);
/// What C++ has for a keyword that the two share no spelling of; else empty.
llvm::StringRef getCXXKeyword(llvm::StringRef word);
/// Macros that give C++ such keywords.
std::string defineKeywords(llvm::ArrayRef<llvm::StringRef> words);

/// In a namespace, nvcc would hide the function that `assert` calls. So the
/// header goes to the top, and its macro is brought back from there.
inline constexpr llvm::StringLiteral kRestoreAssert =
    "#pragma pop_macro(\"assert\")\n#pragma push_macro(\"assert\")";

/// What nvcc needs in addition to the library's `headers` that the code has.
std::string restateHeaders(llvm::ArrayRef<std::string> headers,
                           bool hasComplexStructs);

/// Definitions for those library functions that the code calls and that C++
/// overloads or device code lacks. They belong in the code's namespace.
std::string restateLibrary(llvm::ArrayRef<const clang::Decl *> onHost,
                           llvm::ArrayRef<const clang::Decl *> onDevice);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_RESTATEFORCXX_H
