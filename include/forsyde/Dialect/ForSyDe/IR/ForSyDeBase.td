//===- ForSyDeBase.td - Dialect, types and attributes ------*- tablegen -*-===//

#ifndef FORSYDE_DIALECT_FORSYDE_IR_FORSYDEBASE_TD
#define FORSYDE_DIALECT_FORSYDE_IR_FORSYDEBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def ForSyDeDialect : Dialect {
  let name = "forsyde";
  let cppNamespace = "::forsyde";
  let summary = "Synchronous process networks";
  let description = [{
    A network of processes joined by signals. A signal carries one token a
    tick, and each op says what one tick means. Importers produce this dialect;
    the planner turns it into the `plan` dialect, which says how many ticks and
    lanes run together.

    A network with a `forsyde.actorSDF` is synchronous dataflow. Its signals are
    streams of tokens, and every other process is an actor whose rates are all
    1. Where its description says "tick", it then means one of its firings.

    A module holds one public `forsyde.network`, the private networks that it
    instantiates, and the functions that their processes call. A saved module
    carries its format version in the attribute `forsyde.version`, and lists in
    `forsyde.dynamic` the sizes that stay open until it runs.
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let hasOperationAttrVerify = 1;
  let extraClassDeclaration = [{
    static constexpr int64_t kFormatVersion = 1;
    static constexpr ::llvm::StringLiteral kVersionAttrName = "forsyde.version";
    /// On a module: its dynamic sizes, as a ShapeAttr.
    static constexpr ::llvm::StringLiteral kDynamicAttrName = "forsyde.dynamic";
    /// On a network's argument or result: its PortAttr.
    static constexpr ::llvm::StringLiteral kPortAttrName = "forsyde.port";
    /// On a process or a port, once rates are balanced: its firings a period.
    static constexpr ::llvm::StringLiteral kFiringsAttrName = "forsyde.firings";
    /// On an `llvm.call` in a schedule: the elements of the tokens that it
    /// passes by pointer, as a function type.
    static constexpr ::llvm::StringLiteral kTokensAttrName = "forsyde.tokens";
    /// On an imported function: the C text that it was compiled from.
    static constexpr ::llvm::StringLiteral kSourceAttrName = "forsyde.source";

  private:
    void registerAttributes();
    void registerTypes();
  }];
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

def ForSyDe_SignalType : TypeDef<ForSyDeDialect, "Signal"> {
  let mnemonic = "signal";
  let summary = "signal";
  let description = [{
    One token a tick, each of `size` elements back to back. An element is `i1`
    (stored as a byte), a signed `i8` to `i64`, an unsigned `ui8` to `ui64`,
    `f16`, `f32`, `f64`, `f80` or a record. Tokens are flat, so that any two
    shapes with equal element counts connect: ports and accesses carry shapes.

    Inside a process, a token of one element has the element's type and any
    other is a one-dimensional tensor. If its size is dynamic, that is the
    tensor's encoding.

    ```mlir
    !forsyde.signal<f32>
    !forsyde.signal<1024xui8>
    !forsyde.signal<(3 * N:100)xui8>
    ```
  }];
  let parameters = (ins "::forsyde::Extent":$size, "::mlir::Type":$elementType);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::forsyde::Extent":$size,
                                        "::mlir::Type":$elementType), [{
      return $_get(elementType.getContext(), size, elementType);
    }]>
  ];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The type of one token inside a process.
    ::mlir::Type getTokenType() const;
    Extent getTokenBytes() const;
  }];
}

def ForSyDe_RecordType : TypeDef<ForSyDeDialect, "Record"> {
  let mnemonic = "record";
  let summary = "record";
  let description = [{
    An element with named fields and an explicit layout in bytes: a C struct.

    ```mlir
    !forsyde.record<"Point", size 8, align 4,
                    [<"x" : f32 at 0>, <"y" : f32 at 4>]>
    ```
  }];
  let parameters = (ins "::mlir::StringAttr":$name, "int64_t":$bytes,
                        "int64_t":$alignment,
                        ArrayRefParameter<"::forsyde::FieldAttr">:$fields);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

class ForSyDe_Enum<string name, string summary, list<I32EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = "::forsyde";
}

def ForSyDe_Border : ForSyDe_Enum<"Border", "what lies beyond the lanes", [
  I32EnumCase<"Clamp", 0, "clamp">, I32EnumCase<"Zero", 1, "zero">,
  I32EnumCase<"Wrap", 2, "wrap">, I32EnumCase<"Mirror", 3, "mirror">,
  I32EnumCase<"Past", 4, "past">]>;

def ForSyDe_Purity : ForSyDe_Enum<"Purity", "what a function needs", [
  I32EnumCase<"Portable", 0, "portable">, I32EnumCase<"Host", 1, "host">,
  I32EnumCase<"Effects", 2, "effects">]>;

class ForSyDe_Attr<string name, string attrMnemonic>
    : AttrDef<ForSyDeDialect, name> {
  let mnemonic = attrMnemonic;
}

def ForSyDe_PurityAttr : EnumAttr<ForSyDeDialect, ForSyDe_Purity, "purity">;

def ForSyDe_DynamicExtentAttr : ForSyDe_Attr<"Extent", "extent"> {
  let summary = "a count that depends on dynamic sizes";
  let description = [{
    A *dynamic size* is at least 1, and is known only when the model runs. It is
    written with its usual value, for which the compiler plans. An extent
    combines such sizes and numbers by `+`, `-`, `*` and `/`, as C does. One may
    stand for a token's size, for an axis of lanes or of a shape, for the rows
    of a fold and for the count of a loop.

    ```mlir
    #forsyde.extent<H:1080 * ((W:1920 + 1) / 2)>
    ```
  }];
  let parameters = (ins "::forsyde::Extent":$value);
  let assemblyFormat = "`<` $value `>`";
}

def ForSyDe_ShapeAttr : ForSyDe_Attr<"Shape", "shape"> {
  let summary = "a list of extents";
  let parameters = (ins OptionalArrayRefParameter<"::forsyde::Extent">:$value);
  let assemblyFormat = "`<` `[` (`]`) : ($value^ `]`)? `>`";
}

def ForSyDe_ExtentAttr : Attr<Or<[I64Attr.predicate,
    CPred<"::llvm::isa<::forsyde::ExtentAttr>($_self)">]>, "extent"> {
  let storageType = "::mlir::Attribute";
  let returnType = "::forsyde::Extent";
  let convertFromStorage = "::forsyde::getExtent($_self)";
  let constBuilderCall = "::forsyde::getExtentAttr($_builder.getContext(), $0)";
}

// An extent that is 1 unless it is given.
def ForSyDe_PositiveExtentAttr : DefaultValuedAttr<ConfinedAttr<
    ForSyDe_ExtentAttr,
    [AttrConstraint<CPred<"::forsyde::getExtent($_self).getUsual() >= 1">,
                    "whose minimum value is 1">]>, "1">;

def ForSyDe_ExtentsAttr : Attr<
    CPred<"::llvm::isa<::forsyde::ShapeAttr, ::mlir::DenseI64ArrayAttr>($_self)">,
    "list of extents"> {
  let storageType = "::mlir::Attribute";
  let returnType = "::forsyde::ShapeRef";
  let convertFromStorage = "::forsyde::getShape($_self)";
  let constBuilderCall = "::forsyde::ShapeAttr::get($_builder.getContext(), $0)";
}

def ForSyDe_FieldAttr : ForSyDe_Attr<"Field", "field"> {
  let summary = "a field of a record";
  let description = [{
    The type is an element or, for an array, a tensor of elements of any rank.
    The offset counts bytes.
  }];
  let parameters = (ins StringRefParameter<>:$name, "::mlir::Type":$fieldType,
                        "int64_t":$offset);
  let assemblyFormat = "`<` $name `:` $fieldType `at` $offset `>`";
}

def ForSyDe_PortAttr : ForSyDe_Attr<"Port", "port"> {
  let summary = "how callers see an input, output or parameter";
  let description = [{
    `shape` gives a token's axes in data files; without it a token is a scalar
    or one row. `c_type` spells a scalar element in the generated header where
    the `<stdint.h>` name would be another type, as for `char` and `long long`.
    With a `rate`, the signal has so many of the caller's tokens at each tick.
  }];
  let parameters = (ins StringRefParameter<>:$name,
                        OptionalArrayRefParameter<"::forsyde::Extent">:$shape,
                        OptionalParameter<"::mlir::StringAttr">:$cType,
                        DefaultValuedParameter<"int64_t", "1">:$rate);
  let builders = [AttrBuilder<(ins "::llvm::StringRef":$name,
      "::forsyde::ShapeRef":$shape, "::mlir::StringAttr":$cType), [{
    return $_get($_ctxt, name, shape, cType, 1);
  }]>];
  let assemblyFormat = [{
    `<` $name (`shape` ` ` `[` $shape^ `]`)? (`c_type` $cType^)?
    (`rate` $rate^)? `>`
  }];
  let genVerifyDecl = 1;
}

def ForSyDe_LaneAccessAttr : ForSyDe_Attr<"LaneAccess", "lane"> {
  let summary = "each lane reads its own piece";
  let description = [{
    The token is cut into equal consecutive pieces, one a lane, row-major.
  }];
}

def ForSyDe_AxesAccessAttr : ForSyDe_Attr<"AxesAccess", "axes"> {
  let summary = "each lane reads through an axis map";
  let description = [{
    The token has the given `shape`. For each of its axes, `axes` names the
    lane axis that indexes it, or is -1 for all of it. Lane axes that are not
    named broadcast. `#forsyde.axes<[1, 0] of [4, 3]>` transposes.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$axes,
                        ArrayRefParameter<"::forsyde::Extent">:$shape);
  let assemblyFormat = "`<` `[` $axes `]` `of` ` ` `[` $shape `]` `>`";
}

def ForSyDe_WholeAccessAttr : ForSyDe_Attr<"WholeAccess", "whole"> {
  let summary = "each lane reads the entire token";
}

def ForSyDe_WindowAccessAttr : ForSyDe_Attr<"WindowAccess", "window"> {
  let summary = "each lane reads its neighbours' pieces";
  let description = [{
    The pieces of the lanes from offset `first` to offset `last` on each axis,
    both included, row-major. Beyond the edge of `a b c`, `clamp` reads
    `a a | a b c`, `zero` reads `0 0 | a b c`, `wrap` reads `b c | a b c` and
    `mirror` reads `c b | a b c`. With `past`, the first axis goes on in the
    tokens of earlier ticks, as a stream does; the other axes clamp. A `fill`
    takes the place of the zeros: an element for those of `zero`, or a piece for
    those before the first tick.

    With a `stride`, the token is pieces in an array of `shape`, and the offsets
    of lane `i` count from `stride * i`. A window of one point is then a slice.

    ```mlir
    #forsyde.window<[-1] to [1] zero fill dense<7> : tensor<1xui8>>
    #forsyde.window<[-2, -2] to [2, 2] mirror stride [2, 2] of [480, 640]>
    #forsyde.window<[9] to [9] clamp stride [-1] of [10]>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$first,
                        ArrayRefParameter<"int64_t">:$last,
                        EnumParameter<ForSyDe_Border>:$border,
                        OptionalArrayRefParameter<"int64_t">:$stride,
                        OptionalArrayRefParameter<"::forsyde::Extent">:$shape,
                        OptionalParameter<"::mlir::DenseElementsAttr">:$fill);
  let assemblyFormat = [{
    `<` `[` $first `]` `to` ` ` `[` $last `]` $border
    (`stride` ` ` `[` $stride^ `]` `of` ` ` `[` $shape `]`)? (`fill` $fill^)? `>`
  }];
  let extraClassDeclaration = [{
    /// The number of lanes in the window.
    int64_t getNumPoints() const;
    /// The array of pieces that `lanes` read through it.
    ShapeRef getShape(ShapeRef lanes) const {
      return getShape().empty() ? lanes : getShape();
    }
    int64_t getStride(size_t axis) const {
      return getStride().empty() ? 1 : getStride()[axis];
    }
  }];
}

def ForSyDe_HistoryAccessAttr : ForSyDe_Attr<"HistoryAccess", "history"> {
  let summary = "each lane reads its own last pieces";
  let description = [{
    The lane's pieces of the last `ticks` ticks, oldest first and ending with
    the present one. Pieces from before the first tick are zero.
  }];
  let parameters = (ins "int64_t":$ticks);
  let assemblyFormat = "`<` $ticks `>`";
}

def ForSyDe_AccessArrayAttr : TypedArrayAttrBase<
    AnyAttrOf<[ForSyDe_LaneAccessAttr, ForSyDe_AxesAccessAttr,
               ForSyDe_WholeAccessAttr, ForSyDe_WindowAccessAttr,
               ForSyDe_HistoryAccessAttr]>, "array of accesses">;

// A token's value: a one-dimensional tensor of its elements or, when those are
// records, of its bytes as i8. See `getTokenAttr` for a dynamic token.
def ForSyDe_TokenAttr : ElementsAttrBase<
    CPred<"::llvm::isa<::mlir::DenseElementsAttr>($_self)">, "token value"> {
  let storageType = "::mlir::DenseElementsAttr";
  let returnType = "::mlir::DenseElementsAttr";
}

#endif // FORSYDE_DIALECT_FORSYDE_IR_FORSYDEBASE_TD
