//===- PlanBase.td - Dialect, types and attributes ---------*- tablegen -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_PLANBASE_TD
#define FORSYDE_DIALECT_PLAN_IR_PLANBASE_TD

include "forsyde/Dialect/ForSyDe/IR/ForSyDeBase.td"
include "forsyde/Dialect/Plan/IR/PlanEnums.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def PlanDialect : Dialect {
  let name = "plan";
  let cppNamespace = "::forsyde::plan";
  let summary = "What runs, in which order, on which memory";
  let description = [{
    Lies between the `forsyde` dialect, which means one tick, and the targets.
    A module holds buffers, and a program for each target that runs one block of
    ticks. A program starts as *stages*: operations on whole signals, on which
    passes note where each runs, which results are stored and in which buffer.
    It ends as launches of *kernels*, which hold loops over ticks and lanes.
    Ports, parameters and state are the same buffers in all programs. This
    dialect is for tests and debugging; it may change.
  }];
  let hasOperationAttrVerify = 1;
  let dependentDialects = ["::forsyde::ForSyDeDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

def Plan_RefType : TypeDef<PlanDialect, "Ref"> {
  let mnemonic = "ref";
  let summary = "reference";
  let description = [{
    The address of `size` consecutive elements, in a buffer or private to the
    kernel. Unlike a `memref`, it may hold records and names no memory space:
    the target chooses between registers, shared and global memory.
  }];
  let parameters = (ins "::forsyde::Extent":$size, "::mlir::Type":$elementType);
  let builders = [
    TypeBuilderWithInferredContext<(ins "::forsyde::Extent":$size,
                                        "::mlir::Type":$elementType), [{
      return $_get(elementType.getContext(), size, elementType);
    }]>,
    TypeBuilderWithInferredContext<(ins "::forsyde::SignalType":$signal), [{
      return get(signal.getSize(), signal.getElementType());
    }]>
  ];
  let assemblyFormat = "`<` custom<SizeAndElement>($size, $elementType) `>`";
  let extraClassDeclaration = [{
    Extent getBytes() const {
      return getSize() * getElementBytes(getElementType());
    }
    int64_t getAlignment() const {
      return getElementAlignment(getElementType());
    }
  }];
}

def Plan_BufferKindAttr : EnumAttr<PlanDialect, Plan_BufferKind, "kind">;
def Plan_ScheduleAttr : EnumAttr<PlanDialect, Plan_Schedule, "schedule">;
def Plan_UpdateAttr : EnumAttr<PlanDialect, Plan_Update, "update">;
def Plan_SegmentingAttr
    : EnumAttr<PlanDialect, Plan_Segmenting, "segmenting">;
def Plan_TargetAttr : EnumAttr<PlanDialect, Plan_Target, "target">;
def Plan_BorderAttr : EnumAttr<PlanDialect, ForSyDe_Border, "border"> {
  let cppNamespace = "::forsyde::plan";
}

def Plan_AccessAttr : AttrDef<PlanDialect, "Access"> {
  let mnemonic = "access";
  let summary = "which pieces of a signal an item reads";
  let description = [{
    A token is an array of `shape` equal pieces. The dimensions of `map` are the
    item's tick and lane coordinates, and its symbols run through `window`,
    row-major. Its results are the tick and the coordinates of each piece. The
    `border` and its `fill` stand in for coordinates beyond `shape`, as in
    `#forsyde.window`. Earlier ticks can be read only from a `plan.delay_line`.

    ```mlir
    #plan.access<(t, i)[k] -> (t, i + k - 1) of [100] window [3] clamp>
    #plan.access<(t, i, j) -> (t, j, i) of [4, 3]>
    #plan.access<(t, i)[k] -> (t + k - 15, i) of [8] window [16]>
    #plan.access<(t, i)[k] -> (t, 8 * i + k - 56) of [40] window [64] past>
    ```
  }];
  let parameters = (ins "::mlir::AffineMap":$map,
                        OptionalArrayRefParameter<"::forsyde::Extent">:$shape,
                        OptionalArrayRefParameter<"int64_t">:$window,
                        OptionalParameter<"std::optional<Border>">:$border,
                        OptionalParameter<"::mlir::DenseElementsAttr">:$fill);
  let assemblyFormat = [{
    `<` $map `of` ` ` `[` (`]`) : (`` $shape^ `]`)?
    (`window` ` ` `[` $window^ `]`)? ($border^)? (`fill` $fill^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The access by which each of `lanes` reads its own piece.
    static AccessAttr getOwn(::mlir::MLIRContext *context,
                             ShapeRef lanes);
    /// Whether each lane reads only its own pieces, at whatever ticks.
    bool keepsToLane() const;
    int64_t getNumPoints() const { return ::llvm::product_of(getWindow()); }
  }];
}

def Plan_StepAttr : AttrDef<PlanDialect, "Step"> {
  let mnemonic = "step";
  let summary = "the kernel or loop in which a stage runs";
  let description = [{
    The steps of a program or a loop run in the order of their numbers. Stages
    with the same step share a kernel of so many `lanes`. `host` is the reason
    why that kernel does not run on the GPU.

    ```mlir
    #plan.step<number = 2, schedule = parallel, lanes = 4096>
    ```
  }];
  let parameters = (ins "int64_t":$number,
                        EnumParameter<Plan_Schedule>:$schedule,
                        "::forsyde::Extent":$lanes,
                        OptionalParameter<"::mlir::StringAttr">:$host);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Plan_HomeAttr : AttrDef<PlanDialect, "Home"> {
  let mnemonic = "home";
  let summary = "where a signal is stored";
  let description = [{
    From the element `offset` on, in each token of the buffer.
  }];
  let parameters = (ins "::mlir::FlatSymbolRefAttr":$buffer,
                        DefaultValuedParameter<"int64_t", "0">:$offset);
  let assemblyFormat = "`<` $buffer (`at` $offset^)? `>`";
}

def Plan_DivisionAttr : AttrDef<PlanDialect, "Division"> {
  let mnemonic = "division";
  let summary = "how a call is divided among devices or ranks";
  let description = [{
    A call is cut into parts, by ticks or by lanes, that exchange nothing while
    they run. A way is closed if a reason is given against it.

    By ticks, a part first renews its state from the `overlap` ticks before its
    own. `firstTicks` says at which of those each kernel starts, and from which
    each buffer is filled.

    By lanes, a part runs its share of the kernels in `halos`, and so many more
    lanes on both sides; it runs the others in full. A buffer in `rows` is rows
    of some pieces of some bytes, of which a part holds its share and a halo.
  }];
  let parameters = (ins OptionalParameter<"::mlir::StringAttr">:$whyNotByTicks,
                        OptionalParameter<"::mlir::StringAttr">:$whyNotByLanes,
                        "int64_t":$overlap,
                        "::mlir::DictionaryAttr":$firstTicks,
                        "::mlir::DictionaryAttr":$halos,
                        "::mlir::DictionaryAttr":$rows);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Plan_SegmentsAttr : AttrDef<PlanDialect, "Segments"> {
  let mnemonic = "segments";
  let summary = "the kernels that run a feedback in parallel over time";
  let description = [{
    The runtime cuts a stretch of ticks into at most `capacity` *segments*, which
    run side by side. Two buffers hold a state for each border between them: the
    *entries*, from which segments start, and the *exits*, where they ended.

    | Kernel | To guess | To scan |
    |---|---|---|
    | `prepare` | runs the last ticks of each segment from the stretch's first state, and takes the result for the next one's entry | runs each segment from an identity, which gives its total |
    | `link` | replaces each entry that differs from the exit there, and marks its segment as `pending` | folds the totals into entries |
    | `run` | runs each pending segment from its entry | runs each segment from its entry |

    To guess, the runtime repeats `run` and `link` until no segment is pending.
    A scan has no `pending`, and needs each kernel once. With a `period`, its
    segments are the runs of a `plan.accumulate`.

    ```mlir
    #plan.segments<prepare = @y_prepare, link = @y_link, run = @y_run,
                   capacity = 4096, pending = @y_pending>
    ```
  }];
  let parameters = (ins "::mlir::FlatSymbolRefAttr":$prepare,
                        "::mlir::FlatSymbolRefAttr":$link,
                        "::mlir::FlatSymbolRefAttr":$run, "int64_t":$capacity,
                        OptionalParameter<"::mlir::FlatSymbolRefAttr">:$pending,
                        DefaultValuedParameter<"int64_t", "0">:$period,
                        OptionalParameter<"::mlir::DenseI64ArrayAttr">:$forced);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    ::std::array<::mlir::FlatSymbolRefAttr, 3> getKernels() const {
      return {getPrepare(), getLink(), getRun()};
    }
  }];
}

def Plan_SummaryAttr : AttrDef<PlanDialect, "Summary"> {
  let mnemonic = "summary";
  let summary = "what the planner knows of a function";
  let description = [{
    `work` counts the operations that one call executes, with those of the
    functions that it calls, and `code` those in its text. `open` says that a
    loop's length depends on data, so that `work` is a guess and neighbouring
    calls may take very different times. `reads` bounds the bytes that a call
    reads through each argument, or is -1 where no bound is known. `update` is
    present if the function only applies that operation to two integers of 32
    or 64 bits. A function that is `total` returns, and keeps within its tokens
    and variables, whatever its arguments hold.

    ```mlir
    #plan.summary<work = 1, code = 1, open = false, reads = [4, 4, 0],
                  update = add>
    ```
  }];
  let parameters = (ins "int64_t":$work, "int64_t":$code, "bool":$open,
                        "::mlir::DenseI64ArrayAttr":$reads,
                        OptionalParameter<"std::optional<Update>">:$update,
                        DefaultValuedParameter<"bool", "false">:$total);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    /// The name under which a function carries its summary.
    static constexpr ::llvm::StringLiteral kName = "plan.summary";
  }];
}

#endif // FORSYDE_DIALECT_PLAN_IR_PLANBASE_TD
