//===- ForSyDeTypes.h - Dialect, types and attributes -----------*- C++ -*-===//

#ifndef FORSYDE_DIALECT_FORSYDE_IR_FORSYDETYPES_H
#define FORSYDE_DIALECT_FORSYDE_IR_FORSYDETYPES_H

#include "forsyde/Dialect/ForSyDe/IR/Extent.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"

#include "forsyde/Dialect/ForSyDe/IR/ForSyDeDialect.h.inc"
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "forsyde/Dialect/ForSyDe/IR/ForSyDeTypes.h.inc"

namespace forsyde {

/// Whether a signal can carry elements of `type`.
bool isElementType(mlir::Type type);
/// The distance between two elements in memory.
int64_t getElementBytes(mlir::Type element);
int64_t getElementAlignment(mlir::Type element);

/// A number in a token, and its place there in bytes.
struct Number {
  mlir::Type type;
  int64_t offset;
};
/// All the numbers of `count` elements. They leave out a record's padding.
llvm::SmallVector<Number> getNumbers(mlir::Type element, int64_t count = 1);

/// The signal whose tokens have the type `token` inside a process.
SignalType getSignalOfToken(mlir::Type token);

inline SignalType getSignalType(mlir::Value signal) {
  return llvm::cast<SignalType>(signal.getType());
}

/// The value of a token whose image in memory is `bytes`. Missing bytes are
/// zero, so a large token of zeros needs none. The value of a dynamic token is
/// a pattern that repeats, of as many elements as always divide its size.
mlir::DenseElementsAttr getTokenAttr(SignalType type,
                                     llvm::ArrayRef<char> bytes = {});
/// The image in memory of a token's value; of a splat, just one element.
llvm::SmallVector<char> getTokenImage(mlir::DenseElementsAttr value);

/// The dynamic sizes of the module around `op`, in the order of the C API.
ShapeRef getDynamicSizes(mlir::Operation *op);

/// An op holds a constant extent as an `i64`. A shape may be an array of them.
mlir::Attribute getExtentAttr(mlir::MLIRContext *context, Extent extent);
Extent getExtent(mlir::Attribute attribute);
ShapeRef getShape(mlir::Attribute attribute);

/// Parses and prints `f32`, `4xf32` or `(N:100)xf32`.
mlir::ParseResult parseSizeAndElement(mlir::AsmParser &parser, Extent &size,
                                      mlir::Type &element);
void printSizeAndElement(mlir::AsmPrinter &printer, Extent size,
                         mlir::Type element);
/// The directives `custom<Extent>` and `custom<Shape>`.
mlir::ParseResult parseExtent(mlir::AsmParser &parser, mlir::Attribute &extent);
void printExtent(mlir::AsmPrinter &printer, mlir::Operation *,
                 mlir::Attribute extent);
mlir::ParseResult parseShape(mlir::AsmParser &parser, mlir::Attribute &shape);
void printShape(mlir::AsmPrinter &printer, mlir::Operation *,
                mlir::Attribute shape);

} // namespace forsyde

#endif // FORSYDE_DIALECT_FORSYDE_IR_FORSYDETYPES_H
