//===- PlanOps.td - Buffers, kernels and the program -------*- tablegen -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_PLANOPS_TD
#define FORSYDE_DIALECT_PLAN_IR_PLANOPS_TD

include "forsyde/Dialect/ForSyDe/IR/ForSyDeBase.td"
include "forsyde/Dialect/Plan/IR/PlanBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Plan_Op<string mnemonic, list<Trait> traits = []>
    : Op<PlanDialect, mnemonic, traits>;

class Plan_UserOp<string mnemonic, list<Trait> traits = []>
    : Plan_Op<mnemonic,
              traits # [DeclareOpInterfaceMethods<SymbolUserOpInterface>]>;

//===----------------------------------------------------------------------===//
// Declarations
//===----------------------------------------------------------------------===//

def Plan_BufferOp : Plan_UserOp<"buffer", [Symbol]> {
  let summary = "memory for a signal";
  let description = [{
    | Kind | Holds |
    |---|---|
    | `input`, `output` | the caller's token for each tick of the block |
    | `scratch` | a token for each tick of the block, until the block ends |
    | `state` | one token as of the block's start; `initial` after a reset |
    | `next` | one token, which every block writes in full and which then becomes the state named by `of` |
    | `constant`, `parameter` | one token, `initial`; the caller may set a parameter |
    | `counter` | one `i32`, which `plan.repeat` sets |

    Inputs, outputs and parameters have a `port`, and stand in the order of the
    C API. Symbols are C identifiers.

    ```mlir
    plan.buffer @x input : !forsyde.signal<4xf32> {port = #forsyde.port<"x">}
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, Plan_BufferKindAttr:$kind,
                       TypeAttrOf<ForSyDe_SignalType>:$type,
                       OptionalAttr<ForSyDe_PortAttr>:$port,
                       OptionalAttr<ForSyDe_TokenAttr>:$initial,
                       OptionalAttr<FlatSymbolRefAttr>:$of);
  let assemblyFormat = "$sym_name $kind (`of` $of^)? `:` $type attr-dict";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// Whether it holds a token for each tick, rather than just one.
    bool isPerTick() { return getKind() <= BufferKind::Scratch; }
  }];
}

def Plan_KernelOp : Plan_UserOp<"kernel", [
    IsolatedFromAbove, NoTerminator, OpAsmOpInterface, SingleBlock, Symbol]> {
  let summary = "work over a range of ticks and a range of lanes";
  let description = [{
    The first region computes one item: one lane at one tick. Its arguments are
    the tick within the block, the lane, the number of ticks in the block, and
    a reference to the first token of each buffer in `reads`, then in `writes`.
    No buffer is listed twice; one in `writes` may be read as well.

    | Schedule | Order |
    |---|---|
    | `parallel` | all items are independent |
    | `lanes` | lanes are independent; each takes its ticks in order |
    | `serial` | ticks in order, and lanes in order within each, on one thread |

    `interior`, if present, does the same without testing for edges.
    The items form an array of ticks by `shape`, and it is valid for those that
    lie at least `before` from the start and `after` from the end of each axis.

    A `device` kernel runs on the GPU when the instance has one. There a thread
    takes `items_per_thread` consecutive items and needs `shared_bytes` of
    shared memory, through which the arguments numbered in `staged` pass.
    With `strip_rows`, a thread's items instead lie in that many rows of the
    last axis, one below the other. The constants numbered in `embedded` are
    read from the GPU's constant memory. `cost` estimates the operations of one
    item.

    With a `team` of more than one, an item is a tile, on which that many
    threads of a GPU work together. The items of an `ordered` kernel may wait
    for earlier ones, so they are started in order. `rounds` tells how many
    iterations of a loop an item stands for.

    ```mlir
    plan.kernel @copy parallel [4] reads [@x] writes [@y] {
    ^bb0(%tick: index, %lane: index, %ticks: index,
         %x: !plan.ref<4xf32>, %y: !plan.ref<4xf32>):
      %from = plan.piece %x : <4xf32> -> <f32>
      %to = plan.piece %y : <4xf32> -> <f32>
      plan.copy %from to %to : <f32>
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, Plan_ScheduleAttr:$schedule,
                       DenseI64ArrayAttr:$shape,
                       FlatSymbolRefArrayAttr:$reads,
                       FlatSymbolRefArrayAttr:$writes, UnitAttr:$device,
                       DefaultValuedAttr<I64Attr, "1">:$cost,
                       OptionalAttr<DenseI64ArrayAttr>:$before,
                       OptionalAttr<DenseI64ArrayAttr>:$after,
                       DefaultValuedAttr<I64Attr, "1">:$items_per_thread,
                       DefaultValuedAttr<I64Attr, "0">:$shared_bytes,
                       DefaultValuedAttr<I64Attr, "1">:$team, UnitAttr:$ordered,
                       DefaultValuedAttr<I64Attr, "1">:$rounds,
                       OptionalAttr<DenseI64ArrayAttr>:$staged,
                       DefaultValuedAttr<I64Attr, "1">:$strip_rows,
                       OptionalAttr<DenseI64ArrayAttr>:$embedded);
  let regions = (region SizedRegion<1>:$general, MaxSizedRegion<1>:$interior);
  let assemblyFormat = [{
    $sym_name (`device` $device^)? $schedule $shape `reads` $reads
    `writes` $writes attr-dict-with-keyword $general (`interior` $interior^)?
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    /// The positions of a region's arguments.
    enum Argument : unsigned { Tick, Lane, Ticks, FirstBuffer };

    int64_t getNumLanes();
    /// `reads`, then `writes`: the order in which the kernel takes them.
    ::llvm::SmallVector<::mlir::FlatSymbolRefAttr> getBuffers();
    void getAsmBlockArgumentNames(::mlir::Region &region,
                                  ::mlir::OpAsmSetValueNameFn setName);
  }];
}

//===----------------------------------------------------------------------===//
// The host program
//===----------------------------------------------------------------------===//

defvar Plan_InProgram = ParentOneOf<["ProgramOp", "EachTickOp", "RepeatOp"]>;
defvar Plan_Steps = [NoRegionArguments, NoTerminator, SingleBlock];

def Plan_ProgramOp : Plan_Op<"program", Plan_Steps> {
  let summary = "the steps that run one block of ticks";
  let description = [{
    `model` is the NAME of the C API. A block has at least one tick.
  }];
  let arguments = (ins StrAttr:$model, Plan_TargetAttr:$target);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$model `on` $target attr-dict-with-keyword $region";
}

def Plan_LaunchOp : Plan_UserOp<"launch", [Plan_InProgram]> {
  let summary = "run a kernel on all its lanes";
  let description = [{
    Covers the block's ticks or, inside `plan.each_tick`, the present one.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel);
  let assemblyFormat = "$kernel attr-dict";
}

def Plan_EachTickOp : Plan_Op<"each_tick",
                              Plan_Steps # [HasParent<"ProgramOp">]> {
  let summary = "run steps for one tick after another";
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict-with-keyword $region";
}

def Plan_RepeatOp : Plan_UserOp<"repeat", Plan_Steps # [Plan_InProgram]> {
  let summary = "run steps a number of times";
  let description = [{
    Sets `counter` to 0, 1, ... before each round. `active` is scratch of one
    byte a tick. Once it is zero for all the present ticks, further rounds do
    nothing, so the loop may look at it as seldom as it likes and end early.
  }];
  let arguments = (ins I64Attr:$count, OptionalAttr<FlatSymbolRefAttr>:$counter,
                       OptionalAttr<FlatSymbolRefAttr>:$active);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $count (`counter` $counter^)? (`while` $active^)? attr-dict-with-keyword
    $region
  }];
}

def Plan_SwapOp : Plan_UserOp<"swap", [Plan_InProgram]> {
  let summary = "exchange the memory of two scratch buffers of one type";
  let arguments = (ins FlatSymbolRefAttr:$first, FlatSymbolRefAttr:$second);
  let assemblyFormat = "$first `,` $second attr-dict";
}

include "forsyde/Dialect/Plan/IR/PlanKernelOps.td"
include "forsyde/Dialect/Plan/IR/PlanTeamOps.td"

#endif // FORSYDE_DIALECT_PLAN_IR_PLANOPS_TD
