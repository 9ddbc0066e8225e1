//===- Blocks.h - The sizes and the prelude of a block ----------*- C++ -*-===//
//
// Each text of a block is compiled behind a copy of the block's sizes, types
// and prelude, so that it stands alone, also in a saved model. Macros move the
// model's own names out of the way:
//
//   #define H H__own
//   enum { H = 240 };
//   typedef float T;
//
// It reads its headers for itself, since they may use its sizes and macros.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_LIB_IMPORT_C_BLOCKS_H
#define FORSYDE_LIB_IMPORT_C_BLOCKS_H

#include "TranslationUnit.h"

namespace forsyde::c {

/// Ends a name of a block's that the model has too.
constexpr llvm::StringLiteral kOwnSuffix = "__own";

/// What the model's sizes, its prelude and its shared headers have named.
class ModelNames {
public:
  void add(llvm::ArrayRef<clang::Decl *> decls);
  /// The lines that come before the block's prelude and `text`.
  std::string getHead(const Block &block, const SourceText &text,
                      const FrontendOptions &options,
                      TranslationUnit &unit) const;

private:
  std::set<std::string> names;
};

} // namespace forsyde::c

#endif // FORSYDE_LIB_IMPORT_C_BLOCKS_H
