//===- SizeSymbols.h - How functions see dynamic sizes ----------*- C++ -*-===//
//
// A function reads a dynamic extent as an external constant of type `int`. The
// name of that symbol spells the extent, and each target gives it its value.
//
//===----------------------------------------------------------------------===//

#ifndef FORSYDE_DIALECT_FORSYDE_IR_SIZESYMBOLS_H
#define FORSYDE_DIALECT_FORSYDE_IR_SIZESYMBOLS_H

#include "forsyde/Dialect/ForSyDe/IR/Extent.h"

namespace forsyde {

constexpr llvm::StringLiteral kSizeSymbolPrefix = "forsyde.size ";

std::string getSizeSymbol(Extent extent);

/// The extent that a symbol stands for, if any.
std::optional<Extent> parseSizeSymbol(llvm::StringRef symbol,
                                      mlir::MLIRContext *context);

/// The C that declares `name` as an `int` whose value is `extent`.
std::string declareSizeInC(llvm::StringRef name, Extent extent);

} // namespace forsyde

#endif // FORSYDE_DIALECT_FORSYDE_IR_SIZESYMBOLS_H
