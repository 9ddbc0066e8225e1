//===- ForSyDeOps.td - Networks and processes --------------*- tablegen -*-===//

#ifndef FORSYDE_DIALECT_FORSYDE_IR_FORSYDEOPS_TD
#define FORSYDE_DIALECT_FORSYDE_IR_FORSYDEOPS_TD

include "forsyde/Dialect/ForSyDe/IR/ForSyDeBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/RegionKindInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class ForSyDe_Op<string mnemonic, list<Trait> traits = []>
    : Op<ForSyDeDialect, mnemonic, traits> {
  let hasVerifier = 1;
}

// Every process has an `id`: its name in the user's model.
class ForSyDe_ProcessOp<string mnemonic, list<Trait> traits = []>
    : ForSyDe_Op<mnemonic,
                 traits # [ParentOneOf<["NetworkOp", "IterateOp"]>]>;

// A process whose region of calls computes on tokens.
class ForSyDe_ComputeOp<string mnemonic, list<Trait> traits = []>
    : ForSyDe_ProcessOp<mnemonic,
                        traits # [IsolatedFromAbove, RecursiveMemoryEffects]> {
  let regions = (region SizedRegion<1>:$region);
  let hasVerifier = 0;
  let hasRegionVerifier = 1;
}

// A number that is 1 unless it is given.
defvar ForSyDe_CountAttr = DefaultValuedAttr<
    ConfinedAttr<I64Attr, [IntMinValue<1>]>, "1">;

//===----------------------------------------------------------------------===//
// Structure
//===----------------------------------------------------------------------===//

def ForSyDe_NetworkOp : ForSyDe_Op<"network", [
    FunctionOpInterface, HasOnlyGraphRegion, IsolatedFromAbove,
    OpAsmOpInterface, RegionKindInterface, SingleBlock]> {
  let summary = "a process network with ports";
  let description = [{
    The arguments are the inputs and the results the outputs, in the order of
    the generated C function. The body is a graph: a signal may be used before
    it is defined, but every cycle must pass through a delay.

    ```mlir
    forsyde.network @wire(
        %x: !forsyde.signal<f32> {forsyde.port = #forsyde.port<"x">})
        -> (!forsyde.signal<f32> {forsyde.port = #forsyde.port<"y">}) {
      forsyde.output %x : !forsyde.signal<f32>
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name,
                       TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<StrAttr>:$sym_visibility,
                       OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs);
  let regions = (region SizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The given port, or one named `in<index>` or `out<index>`.
    PortAttr getInputPort(unsigned index);
    PortAttr getOutputPort(unsigned index);

    ::llvm::ArrayRef<::mlir::Type> getArgumentTypes() {
      return getFunctionType().getInputs();
    }
    ::llvm::ArrayRef<::mlir::Type> getResultTypes() {
      return getFunctionType().getResults();
    }
    ::mlir::Region *getCallableRegion() { return &getBody(); }
    void getAsmBlockArgumentNames(::mlir::Region &region,
                                  ::mlir::OpAsmSetValueNameFn setName);
  }];
}

def ForSyDe_OutputOp : ForSyDe_ProcessOp<"output", [Pure, Terminator]> {
  let summary = "the signals that leave a network or a loop";
  let arguments = (ins Variadic<ForSyDe_SignalType>:$signals);
  let assemblyFormat = "attr-dict ($signals^ `:` type($signals))?";
}

def ForSyDe_CallOp : ForSyDe_Op<"call", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "apply a function to tokens";
  let description = [{
    The callee is one of:

    - an `llvm.func` that returns nothing and takes a pointer to each argument,
      then a pointer to each result. Imported C has this form.
    - a `func.func` of `arith`, `math`, `scf` and `memref` ops. It takes a
      scalar by value and an array as a static `memref`. It returns its scalar
      results, and fills a trailing `memref` for each array result. Its
      integers are signless.

    A `portable` function, the default, is pure and runs on any target. A
    `host` function is pure but needs the CPU. One with `effects` runs on the
    CPU exactly once a lane and tick, in order.

    ```mlir
    %y = forsyde.call @norm(%x) : (tensor<3xf32>) -> f32
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$arguments,
      DefaultValuedAttr<ForSyDe_PurityAttr, "Purity::Portable">:$purity);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = [{
    custom<Callee>($purity, $callee) `(` $arguments `)` attr-dict
    `:` functional-type($arguments, $results)
  }];
}

def ForSyDe_YieldOp : ForSyDe_Op<"yield", [Pure, Terminator]> {
  let summary = "the tokens that a process's region computes";
  let arguments = (ins Variadic<AnyType>:$tokens);
  let assemblyFormat = "attr-dict ($tokens^ `:` type($tokens))?";
  let hasVerifier = 0;
}

//===----------------------------------------------------------------------===//
// Maps
//===----------------------------------------------------------------------===//

def ForSyDe_MapOp : ForSyDe_ComputeOp<"mapSY"> {
  let summary = "apply functions to each tick's tokens";
  let description = [{
    `outputs[t] = region(inputs[t])`, for any number of each. Canonicalization
    leaves a map that is marked `split` as it is.

    ```mlir
    %y = forsyde.mapSY "gain" (%x)
        : (!forsyde.signal<f32>) -> !forsyde.signal<f32> {
    ^bb0(%a: f32):
      %b = forsyde.call @twice(%a) : (f32) -> f32
      forsyde.yield %b : f32
    }
    ```
  }];
  let arguments = (ins StrAttr:$id, Variadic<ForSyDe_SignalType>:$inputs,
                       UnitAttr:$split);
  let results = (outs Variadic<ForSyDe_SignalType>:$outputs);
  let assemblyFormat = [{
    $id (`split` $split^)? ` ` `(` $inputs `)` attr-dict
    `:` functional-type($inputs, $outputs) $region
  }];
  let hasCanonicalizer = 1;
}

def ForSyDe_ParallelMapOp : ForSyDe_ComputeOp<"parallelmapSY"> {
  let summary = "apply functions once a lane";
  let description = [{
    `outputs[t][lane] = region(access(inputs[t], lane))`, over up to eight
    axes of lanes. Each input has an access. An output token is the lanes'
    results back to back, row-major. Neither canonicalization nor the planner
    merges a process that is marked `split` with its neighbours. A region that
    calls nothing only rearranges, as a slice or a repetition does.

    ```mlir
    %y = forsyde.parallelmapSY "norms" [100] (%x) [#forsyde.lane]
        : (!forsyde.signal<300xf32>) -> !forsyde.signal<100xf32> {
    ^bb0(%a: tensor<3xf32>):
      %b = forsyde.call @norm(%a) : (tensor<3xf32>) -> f32
      forsyde.yield %b : f32
    }
    ```
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_ExtentsAttr:$lanes,
                       Variadic<ForSyDe_SignalType>:$inputs,
                       ForSyDe_AccessArrayAttr:$accesses, UnitAttr:$split);
  let results = (outs Variadic<ForSyDe_SignalType>:$outputs);
  let assemblyFormat = [{
    $id (`split` $split^)? custom<Shape>($lanes) ` ` `(` $inputs `)` $accesses
    attr-dict
    `:` functional-type($inputs, $outputs) $region
  }];
  let hasCanonicalizer = 1;
  let extraClassDeclaration = [{
    Extent getNumLanes();
  }];
}

def ForSyDe_ActorOp : ForSyDe_ComputeOp<"actorSDF"> {
  let summary = "apply functions to so many tokens of each stream";
  let description = [{
    A firing takes the next tokens that it `consumes` from each input, and
    appends those that it `produces` to each output. The region gets the last
    `history` tokens that the actor has taken, oldest first, or by default just
    the new ones. Tokens from before the first are zero.

    A constant, a parameter, or a pure function of only those, gives every
    reader as many tokens as it takes.

    ```mlir
    %y = forsyde.actorSDF "decimate" (%x) consumes [4] history [6] produces [1]
        : (!forsyde.signal<f32>) -> !forsyde.signal<f32> {
    ^bb0(%a: tensor<6xf32>):
      %b = forsyde.call @mean(%a) : (tensor<6xf32>) -> f32
      forsyde.yield %b : f32
    }
    ```
  }];
  let arguments = (ins StrAttr:$id, Variadic<ForSyDe_SignalType>:$inputs,
                       DenseI64ArrayAttr:$consumes, DenseI64ArrayAttr:$produces,
                       OptionalAttr<DenseI64ArrayAttr>:$history);
  let results = (outs Variadic<ForSyDe_SignalType>:$outputs);
  let assemblyFormat = [{
    $id ` ` `(` $inputs `)` `consumes` $consumes (`history` $history^)?
    `produces` $produces attr-dict `:` functional-type($inputs, $outputs) $region
  }];
  let extraClassDeclaration = [{
    /// The tokens of each input that a firing sees.
    ::llvm::ArrayRef<int64_t> getSeen() {
      return getHistory().value_or(getConsumes());
    }
  }];
}

//===----------------------------------------------------------------------===//
// Wiring and state
//===----------------------------------------------------------------------===//

def ForSyDe_ZipOp : ForSyDe_ProcessOp<"zipSY", [Pure]> {
  let summary = "concatenate tokens";
  let description = [{
    `output[t]` is the elements of each of `inputs[t]`, in order.

    ```mlir
    %z = forsyde.zipSY "merge" (%a, %b)
        : (!forsyde.signal<i32>, !forsyde.signal<2xi32>)
        -> !forsyde.signal<3xi32>
    ```
  }];
  let arguments = (ins StrAttr:$id, Variadic<ForSyDe_SignalType>:$inputs);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = [{
    $id ` ` `(` $inputs `)` attr-dict `:` functional-type($inputs, $output)
  }];
  let hasCanonicalizer = 1;
}

def ForSyDe_UnzipOp : ForSyDe_ProcessOp<"unzipSY", [Pure]> {
  let summary = "cut a token into consecutive pieces";
  let description = [{
    `input[t]` is the elements of each of `outputs[t]`, in order.

    ```mlir
    %a, %b = forsyde.unzipSY "split" (%z) : (!forsyde.signal<3xi32>)
        -> (!forsyde.signal<i32>, !forsyde.signal<2xi32>)
    ```
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_SignalType:$input);
  let results = (outs Variadic<ForSyDe_SignalType>:$outputs);
  let assemblyFormat = [{
    $id ` ` `(` $input `)` attr-dict `:` functional-type($input, $outputs)
  }];
  let hasCanonicalizer = 1;
}

def ForSyDe_DelayOp : ForSyDe_ProcessOp<"delaySY", [
    Pure, AllTypesMatch<["input", "output"]>]> {
  let summary = "emit an earlier tick's token";
  let description = [{
    `output[t] = input[t - count]`, and `initial` until then. In synchronous
    dataflow, these are the `count` initial tokens of a channel.

    ```mlir
    %y = forsyde.delaySY "z1" (%x) initial dense<1.5> : tensor<1xf32>
        : !forsyde.signal<f32>
    ```
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_SignalType:$input,
                       ForSyDe_TokenAttr:$initial, ForSyDe_CountAttr:$count);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = [{
    $id (`count` $count^)? ` ` `(` $input `)` `initial` $initial attr-dict
    `:` qualified(type($output))
  }];
  let hasCanonicalizeMethod = 1;
  let extraClassDeclaration = [{
    /// Up to this count, it becomes a chain of single delays.
    static constexpr uint64_t kMaxChain = 256;
  }];
}

//===----------------------------------------------------------------------===//
// Sources
//===----------------------------------------------------------------------===//

def ForSyDe_ConstantOp : ForSyDe_ProcessOp<"constantSY", [Pure]> {
  let summary = "emit the same token at every tick";
  let description = [{
    `output[t] = value`.

    ```mlir
    %k = forsyde.constantSY "taps" dense<[1, 2, 1]> : tensor<3xi32>
        : !forsyde.signal<3xi32>
    ```
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_TokenAttr:$value);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = "$id $value attr-dict `:` qualified(type($output))";
}

// Not Pure: an unread parameter still has its setter in the C API.
def ForSyDe_ParameterOp : ForSyDe_ProcessOp<"parameter"> {
  let summary = "emit a token that the caller sets between calls";
  let description = [{
    `output[t]` is the value last set, or `initial` before any.

    ```mlir
    %g = forsyde.parameter <"gain"> initial dense<1.0> : tensor<1xf32>
        : !forsyde.signal<f32>
    ```
  }];
  let arguments = (ins ForSyDe_PortAttr:$port, ForSyDe_TokenAttr:$initial);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = [{
    $port `initial` $initial attr-dict `:` qualified(type($output))
  }];
}

def ForSyDe_IndexOp : ForSyDe_ProcessOp<"indexSY", [Pure]> {
  let summary = "emit each lane's coordinates";
  let description = [{
    `outputs[axis][t][lane]` is the lane's coordinate on that axis, as `i32`.

    ```mlir
    %row, %column = forsyde.indexSY "at" [2, 3]
        : !forsyde.signal<6xi32>, !forsyde.signal<6xi32>
    ```
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_ExtentsAttr:$lanes);
  let results = (outs Variadic<ForSyDe_SignalType>:$outputs);
  let assemblyFormat = "$id custom<Shape>($lanes) attr-dict `:` type($outputs)";
}

def ForSyDe_TickOp : ForSyDe_ProcessOp<"tickSY", [Pure]> {
  let summary = "emit the number of the tick";
  let description = [{
    `output[t] = t`, as `i64`. The first tick after a reset is 0. A token of
    `n` elements counts those instead: `output[t][k] = n * t + k`.

    ```mlir
    %now = forsyde.tickSY "now" : !forsyde.signal<i64>
    ```
  }];
  let arguments = (ins StrAttr:$id);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = "$id attr-dict `:` qualified(type($output))";
}

//===----------------------------------------------------------------------===//
// Folds and loops
//===----------------------------------------------------------------------===//

// The region is `T f(T, T)` on elements. The input is an array of the shape
// [outer, length, inner], whose rows run along the middle axis.
class ForSyDe_RowFoldOp<string mnemonic> : ForSyDe_ComputeOp<mnemonic> {
  let arguments = (ins StrAttr:$id, ForSyDe_ExtentAttr:$length,
                       ForSyDe_SignalType:$input, UnitAttr:$associative,
                       ForSyDe_PositiveExtentAttr:$inner);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = [{
    $id (`associative` $associative^)? `rows_of` custom<Extent>($length)
    (`inner` custom<Extent>($inner)^)? ` ` `(` $input `)` attr-dict
    `:` functional-type($input, $output) $region
  }];
}

def ForSyDe_ReduceOp : ForSyDe_RowFoldOp<"reduceSY"> {
  let summary = "fold each row from the left";
  let description = [{
    `output[t][row] = f(...f(f(x[0], x[1]), x[2])..., x[length - 1])` for each
    row `x` of `input[t]`. `associative` allows regrouping, never swapping.
    The elements of a row lie `inner` apart, with so many rows side by side, so
    a fold can follow any axis.

    ```mlir
    %y = forsyde.reduceSY "sums" associative rows_of 4 (%x)
        : (!forsyde.signal<8xi32>) -> !forsyde.signal<2xi32> {
    ^bb0(%a: i32, %b: i32):
      %c = forsyde.call @add(%a, %b) : (i32, i32) -> i32
      forsyde.yield %c : i32
    }
    ```
  }];
}

def ForSyDe_PrefixOp : ForSyDe_RowFoldOp<"prefixSY"> {
  let summary = "scan each row from the left";
  let description = [{
    `y[0] = x[0]` and `y[k] = f(y[k - 1], x[k])`, for each row `x` of
    `input[t]` and the same row `y` of `output[t]`. `associative` allows
    regrouping, never swapping. Rows lie as in `forsyde.reduceSY`.

    ```mlir
    %y = forsyde.prefixSY "running" rows_of 4 (%x)
        : (!forsyde.signal<8xi32>) -> !forsyde.signal<8xi32> {
    ^bb0(%a: i32, %b: i32):
      %c = forsyde.call @add(%a, %b) : (i32, i32) -> i32
      forsyde.yield %c : i32
    }
    ```
  }];
}

def ForSyDe_AccumulateOp : ForSyDe_ComputeOp<"accumulateSY", [
    AllTypesMatch<["input", "output"]>]> {
  let summary = "scan each element over the ticks";
  let description = [{
    `output[0] = input[0]` and `output[t] = f(output[t - 1], input[t])`, for
    each element. This is a `prefixSY` whose `axis` is `ticks`.

    If it is `associative` and `f` has no effects, the ticks are cut into runs
    at the multiples of 2,048. With `c` the left fold of the present run so far,
    `output[t]` is `c` in the first run. In any other it is `f(p, c)`, where `p`
    is the output at the end of the run before.

    ```mlir
    %y = forsyde.accumulateSY "total" associative (%x)
        : (!forsyde.signal<i32>) -> !forsyde.signal<i32> {
    ^bb0(%a: i32, %b: i32):
      %c = forsyde.call @add(%a, %b) : (i32, i32) -> i32
      forsyde.yield %c : i32
    }
    ```
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_SignalType:$input,
                       UnitAttr:$associative);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = [{
    $id (`associative` $associative^)? ` ` `(` $input `)` attr-dict
    `:` functional-type($input, $output) $region
  }];
  let extraClassDeclaration = [{
    static constexpr int64_t kRun = 2048;
  }];
}

def ForSyDe_ScatterOp : ForSyDe_ComputeOp<"scatterSY", [
    AllTypesMatch<["base", "output"]>]> {
  let summary = "fold each value into the element at its index";
  let description = [{
    `output[t]` starts as `base[t]`. Then, for each `k` in order,
    `output[t][i] = f(output[t][i], values[t][k])` with `i = indices[t][k]`.
    An index outside the output is dropped. `associative` allows regrouping,
    never swapping.

    ```mlir
    %h = forsyde.scatterSY "count" associative (%zeros, %bins, %ones)
        : (!forsyde.signal<4xi32>, !forsyde.signal<9xui8>,
           !forsyde.signal<9xi32>) -> !forsyde.signal<4xi32> {
    ^bb0(%a: i32, %b: i32):
      %c = forsyde.call @add(%a, %b) : (i32, i32) -> i32
      forsyde.yield %c : i32
    }
    ```
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_SignalType:$base,
                       ForSyDe_SignalType:$indices, ForSyDe_SignalType:$values,
                       UnitAttr:$associative);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = [{
    $id (`associative` $associative^)? ` ` `(` operands `)` attr-dict
    `:` functional-type(operands, $output) $region
  }];
}

def ForSyDe_IterateOp : ForSyDe_ProcessOp<"iterateSY", [
    HasOnlyGraphRegion, IsolatedFromAbove, RecursiveMemoryEffects,
    RegionKindInterface, SingleBlock]> {
  let summary = "run a network on its own result, within the tick";
  let description = [{
    The body, a network without delays or history, runs `count` times, at least
    once. Its arguments are the iteration's number from 0, as `i32`, and then
    one for each input. `feeds` names, for each output, the input whose next
    value it is, or is -1; other inputs stay fixed. The loop ends early after
    an iteration in which the integer output numbered `stop` is not zero. The
    results are the outputs of the last iteration that ran, so that output is
    zero just when the count ended the loop.

    The input numbered `limit`, one integer, lowers the count at each tick. If
    it is not positive, the body does not run: an output that feeds an input is
    that input, and any other is zero.

    ```mlir
    %y = forsyde.iterateSY "eighth" count 3 (%x) feeds [0]
        : (!forsyde.signal<f32>) -> !forsyde.signal<f32> {
    ^bb0(%k: !forsyde.signal<i32>, %v: !forsyde.signal<f32>):
      forsyde.output %v : !forsyde.signal<f32>
    }
    ```
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_ExtentAttr:$count,
                       Variadic<ForSyDe_SignalType>:$inputs,
                       DenseI64ArrayAttr:$feeds, OptionalAttr<I64Attr>:$stop,
                       OptionalAttr<I64Attr>:$limit);
  let results = (outs Variadic<ForSyDe_SignalType>:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $id `count` custom<Extent>($count) (`limit` $limit^)? ` ` `(` $inputs `)`
    `feeds` $feeds (`stop` $stop^)? attr-dict
    `:` functional-type($inputs, $outputs) $region
  }];
  let hasVerifier = 0;
  let hasRegionVerifier = 1;
}

def ForSyDe_InstanceOp : ForSyDe_ProcessOp<"instance", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "a use of another network, with state of its own";
  let description = [{
    Means the same as a copy of the network's processes in its place.

    ```mlir
    %y = forsyde.instance "left" @filter(%x)
        : (!forsyde.signal<f32>) -> !forsyde.signal<f32>
    ```
  }];
  let arguments = (ins StrAttr:$id, FlatSymbolRefAttr:$network,
                       Variadic<ForSyDe_SignalType>:$inputs);
  let results = (outs Variadic<ForSyDe_SignalType>:$outputs);
  let assemblyFormat = [{
    $id $network `(` $inputs `)` attr-dict
    `:` functional-type($inputs, $outputs)
  }];
  let hasVerifier = 0;
}

#endif // FORSYDE_DIALECT_FORSYDE_IR_FORSYDEOPS_TD
