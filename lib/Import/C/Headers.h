//===- Headers.h - Whether texts can share their headers --------*- C++ -*-===//

#ifndef FORSYDE_LIB_IMPORT_C_HEADERS_H
#define FORSYDE_LIB_IMPORT_C_HEADERS_H

#include "forsyde/Import/C/Frontend.h"

namespace forsyde::c {

/// False only if each `#include` of `text` plainly names a system header.
bool mayIncludeUserHeader(llvm::StringRef text,
                          llvm::ArrayRef<std::string> includeDirs);

/// Whether each of `texts` means what it would as a C file of its own after
/// `prelude`, if only the first to include a guarded header reads it.
bool canShareHeaders(const FrontendOptions &options, llvm::StringRef prelude,
                     llvm::ArrayRef<const SourceText *> texts);

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_HEADERS_H
