//===- PlanOps.td - Buffers, kernels and the program -------*- tablegen -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_PLANOPS_TD
#define FORSYDE_DIALECT_PLAN_IR_PLANOPS_TD

include "forsyde/Dialect/Plan/IR/PlanBase.td"
include "forsyde/Dialect/Plan/IR/PlanInterfaces.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/RegionKindInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Plan_Op<string mnemonic, list<Trait> traits = []>
    : Op<PlanDialect, mnemonic, traits>;

class Plan_UserOp<string mnemonic, list<Trait> traits = []>
    : Plan_Op<mnemonic,
              traits # [DeclareOpInterfaceMethods<SymbolUserOpInterface>]>;

// Each reason is the name of a location, whose child is the process concerned.
def Plan_ReasonsAttr : TypedArrayAttrBase<
    Attr<CPred<"::llvm::isa<::mlir::NameLoc>($_self)">>, "array of reasons">;

// A number that C++ sees as signed, unlike an I64Attr. It may be zero only if
// that is its default.
class Plan_CountAttr<int fallback>
    : DefaultValuedAttr<
          ConfinedAttr<I64Attr, [IntMinValue<!if(fallback, 1, 0)>]>,
          !cast<string>(fallback)> {
  let returnType = "int64_t";
  let convertFromStorage = "$_self.getInt()";
}

defvar Plan_ExtentsAttr = ConfinedAttr<DenseI64ArrayAttr, [
    DenseArrayMinCt<1>, DenseArrayStrictlyPositive<DenseI64ArrayAttr>]>;

// Calls a getter on the types of some values, and requires equal results.
class Plan_AllMatch<list<string> names, string type, string getter, string what>
    : AllMatchSameOperatorTrait<names,
          "::llvm::cast<" # type # ">($_self.getType())." # getter, what>;

class Plan_SameElements<list<string> names, string type>
    : Plan_AllMatch<names, type, "getElementType()", "element type">;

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
    | `next` | one token, which becomes the state named by `of` after a block |
    | `constant` | one token, `initial` |
    | `parameter` | the same, until the caller sets another |
    | `counter` | one `i32`, which `plan.repeat` sets |
    | `work` | one token, which does not outlast the block |

    Every block writes a `next` buffer in full. A `work` buffer `of` a constant
    serves a feedback as `next`, if that starts each block from the constant.

    The state that is the `clock` has no `next`: it is the number of the block's
    first tick, which the runtime advances. A `recurrent` state depends on all
    the ticks before it, although no feedback computes it. A `ring` is a state
    that the last kernels of a block update in place; see `plan.delay_line`.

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
                       OptionalAttr<FlatSymbolRefAttr>:$of, UnitAttr:$clock,
                       UnitAttr:$recurrent, UnitAttr:$ring);
  let assemblyFormat = "$sym_name `` $kind (`of` $of^)? `:` $type attr-dict";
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
    The region's arguments are the number of ticks in the block, and a reference
    to the first token of each buffer in `reads`, then in `writes`. No buffer is
    listed twice; one in `writes` may be read as well. The region ends in the
    kernel's *root*, a `plan.forall` or `plan.chunks` over ticks and lanes, of
    which each launch covers a range.

    | Schedule | Order |
    |---|---|
    | `parallel` | all items are independent |
    | `lanes` | lanes are independent; each takes its ticks in order |
    | `serial` | ticks in order, and lanes in order within each, on one thread |

    A kernel is *tiled* if its root holds further `plan.forall`s. A `device`
    kernel runs on the GPU, where each tile has a workgroup to itself.

    | Attribute | Meaning |
    |---|---|
    | `label` | its name for users, if that is not its symbol |
    | `guard` | one of `reads`, as in `plan.guard`; only running ticks have items |
    | `when_stale` | only the ticks whose guard is stale have items instead |
    | `only_if` | an extent that is 1 at the dynamic sizes at which it runs, else 0 |
    | `workgroup` | the threads of a workgroup |
    | `max_workgroup` | a bound on those, if the runtime chooses them |
    | `look_back` | tiles wait for earlier ones, so they are started in order |
    | `split` | it must not be merged with another kernel |
    | `in_step` | a workgroup's warps meet before each group of ticks |
    | `iterations` | the iterations of a loop that one launch completes |
    | `embedded` | the constants that it reads from the GPU's constant memory |
    | `segments` | it runs segments of the ticks, so many side by side on a thread |
    | `warms_up` | it runs only the last ticks of each segment |
    | `pending` | one of its buffers, with a flag for each segment and lane |
    | `why_host`, `why_stored`, `why_in_order` | the reasons behind its remarks |

    A kernel with `segments` is launched as if it were `parallel` and segments
    were ticks; see `#plan.segments`. If it `warms_up`, it sets all the `pending`
    flags. Otherwise it may leave out the items whose flag is clear.

    ```mlir
    plan.kernel @copy parallel reads [@x] writes [@y] {
    ^bb0(%ticks: index, %x: !plan.ref<4xf32>, %y: !plan.ref<4xf32>):
      plan.forall ?x4 {
      ^bb0(%tick: index, %i: index):
        %from = plan.view %x[%tick, %i] of [4] : <4xf32> -> <f32>
        %to = plan.view %y[%tick, %i] of [4] filled : <4xf32> -> <f32>
        plan.copy %from to %to : <f32>
      }
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, Plan_ScheduleAttr:$schedule,
                       FlatSymbolRefArrayAttr:$reads,
                       FlatSymbolRefArrayAttr:$writes, UnitAttr:$device,
                       OptionalAttr<StrAttr>:$label,
                       OptionalAttr<FlatSymbolRefAttr>:$guard,
                       UnitAttr:$when_stale,
                       OptionalAttr<ForSyDe_ExtentAttr>:$only_if,
                       Plan_CountAttr<0>:$workgroup,
                       Plan_CountAttr<256>:$max_workgroup, UnitAttr:$look_back,
                       UnitAttr:$split, UnitAttr:$in_step,
                       Plan_CountAttr<0>:$iterations,
                       OptionalAttr<FlatSymbolRefArrayAttr>:$embedded,
                       Plan_CountAttr<0>:$segments, UnitAttr:$warms_up,
                       OptionalAttr<FlatSymbolRefAttr>:$pending,
                       OptionalAttr<StrAttr>:$why_host,
                       OptionalAttr<StrAttr>:$why_in_order,
                       OptionalAttr<Plan_ReasonsAttr>:$why_stored);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $sym_name (`device` $device^)? `` $schedule `reads` $reads `writes` $writes
    attr-dict-with-keyword $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Value getTicks() { return getBody()->getArgument(0); }
    /// `reads`, then `writes`: the order in which the kernel takes them.
    ::llvm::SmallVector<::mlir::FlatSymbolRefAttr> getBuffers();
    ::mlir::Block::BlockArgListType getBufferArguments() {
      return getBody()->getArguments().drop_front();
    }
    ::mlir::Operation *getRoot() { return &getBody()->back(); }
    /// The axes of the root's lanes.
    ShapeRef getShape();
    Extent getNumLanes() { return ::llvm::product_of(getShape()); }
    bool isTiled();
    /// Whether its lanes or any of its buffers have a dynamic size.
    bool isDynamic();
    Extent getCondition() { return getOnlyIf().value_or(1); }
    /// The items that a thread of a GPU takes or, if the kernel is tiled, a
    /// workgroup.
    int64_t getItemsAtOnce();
    ::llvm::StringRef getDisplayName() {
      return getLabel().value_or(getSymName());
    }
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
    `model` is the NAME of the C API. A block has at least one tick. A module
    has a program for the CPU, and one for the GPU unless nothing can run there.
    The latter may launch kernels on the host too. `cpu_only` says that no GPU
    was planned for. `limits` has pairs of a dynamic extent and its greatest
    value; the least is 1.
  }];
  let arguments = (ins StrAttr:$model, Plan_TargetAttr:$target,
                       UnitAttr:$cpu_only,
                       OptionalAttr<Plan_DivisionAttr>:$division,
                       OptionalAttr<ForSyDe_ShapeAttr>:$limits);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$model `on` `` $target attr-dict-with-keyword $region";
}

def Plan_LaunchOp : Plan_UserOp<"launch", [Plan_InProgram]> {
  let summary = "run a kernel on all its lanes";
  let description = [{
    Covers the block's ticks or, inside `plan.each_tick`, the present ones.
    The runtime may run any of those ticks by the kernels of `segments` instead,
    which gives the same result.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel,
                       OptionalAttr<Plan_SegmentsAttr>:$segments);
  let assemblyFormat = "$kernel (`or` $segments^)? attr-dict";
}

def Plan_EachTickOp : Plan_Op<"each_tick",
                              Plan_Steps # [HasParent<"ProgramOp">]> {
  let summary = "run steps for one tick after another, or for `step` at once";
  let arguments = (ins Plan_CountAttr<1>:$step);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "attr-dict-with-keyword $region";
}

def Plan_RepeatOp : Plan_UserOp<"repeat", Plan_Steps # [Plan_InProgram]> {
  let summary = "run steps a number of times";
  let description = [{
    Sets `counter` to 0, 1, ... before each round. `active` holds a guard, as
    in `plan.guard`. Once none of the present ticks is running, further rounds
    change no result, so the loop may look as seldom as it likes and end early.
  }];
  let arguments = (ins ForSyDe_ExtentAttr:$count,
                       OptionalAttr<FlatSymbolRefAttr>:$counter,
                       OptionalAttr<FlatSymbolRefAttr>:$active);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<Extent>($count) (`counter` $counter^)? (`while` $active^)?
    attr-dict-with-keyword $region
  }];
}

def Plan_SwapOp : Plan_UserOp<"swap", [Plan_InProgram]> {
  let summary = "exchange the memory of two scratch buffers of one type";
  let arguments = (ins FlatSymbolRefAttr:$first, FlatSymbolRefAttr:$second);
  let assemblyFormat = "$first `,` $second attr-dict";
}

include "forsyde/Dialect/Plan/IR/PlanStageOps.td"
include "forsyde/Dialect/Plan/IR/PlanKernelOps.td"

#endif // FORSYDE_DIALECT_PLAN_IR_PLANOPS_TD
