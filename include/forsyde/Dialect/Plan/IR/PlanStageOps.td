//===- PlanStageOps.td - Operations on whole signals -------*- tablegen -*-===//
//
// A program holds these until `plan-build-kernels`. Each stands after what it
// reads, except for a delay line in a cycle. Stages.h has the attributes in
// which passes note their decisions. Included by PlanOps.td.
//
//===----------------------------------------------------------------------===//

defvar Plan_InScope = ParentOneOf<["ProgramOp", "CycleOp", "LoopOp"]>;
defvar Plan_Signals = Variadic<ForSyDe_SignalType>;

class Plan_StageOp<string mnemonic, list<Trait> traits = [Plan_InScope]>
    : Plan_Op<mnemonic, traits # [
          DeclareOpInterfaceMethods<Plan_Stage, ["getNumLanes"]>]> {
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Buffers
//===----------------------------------------------------------------------===//

def Plan_SourceOp : Plan_UserOp<"source", [Plan_InScope]> {
  let summary = "the signal in an input, a constant, a parameter or a state";
  let arguments = (ins FlatSymbolRefAttr:$buffer);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = "$buffer attr-dict `:` type($output)";
}

def Plan_SinkOp : Plan_UserOp<"sink", [HasParent<"ProgramOp">]> {
  let summary = "have a signal stored in an output";
  let description = [{
    The output is the signal's *destination*. A signal has at most one, and only
    a stage's result can have any. So a copy, which is a `plan.extract` of
    everything, stands before each destination until fusion finds it needless.
  }];
  let arguments = (ins ForSyDe_SignalType:$input, FlatSymbolRefAttr:$buffer);
  let assemblyFormat = "$input `to` $buffer attr-dict `:` type($input)";
}

//===----------------------------------------------------------------------===//
// Maps
//===----------------------------------------------------------------------===//

def Plan_MapOp : Plan_StageOp<"map", [
    IsolatedFromAbove,
    ParentOneOf<["ProgramOp", "CycleOp", "LoopOp", "FeedbackOp"]>]> {
  let summary = "apply functions at each lane and tick";
  let description = [{
    The region is that of a `forsyde.parallelmapSY`, and gets each input through
    its access. One that calls nothing only rearranges its input. A `split` map
    shares its kernel with no other process. One that `ends_iteration` computes
    what an unrolled iteration of a loop hands to the next.

    ```mlir
    %y = plan.map "blur" [100] (%x)
        [#plan.access<(t, i)[k] -> (t, i + k - 1) of [100] window [3] clamp>]
        : (!forsyde.signal<100xf32>) -> !forsyde.signal<100xf32> {
    ^bb0(%a: tensor<3xf32>):
      %b = forsyde.call @mean(%a) : (tensor<3xf32>) -> f32
      forsyde.yield %b : f32
    }
    ```
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_ExtentsAttr:$shape,
      Plan_Signals:$inputs,
      TypedArrayAttrBase<Plan_AccessAttr, "array of accesses">:$accesses,
      UnitAttr:$split, UnitAttr:$ends_iteration);
  let results = (outs Plan_Signals:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $id (`split` $split^)? custom<Shape>($shape) ` ` `(` $inputs `)` $accesses
    attr-dict `:` functional-type($inputs, $outputs) $region
  }];
  let extraClassDeclaration = [{
    AccessAttr getAccess(size_t input) {
      return ::llvm::cast<AccessAttr>(getAccesses()[input]);
    }
  }];
}

def Plan_CoordinatesOp : Plan_StageOp<"coordinates"> {
  let summary = "each lane's coordinates, as `i32`";
  let arguments = (ins StrAttr:$id, ForSyDe_ExtentsAttr:$shape);
  let results = (outs Plan_Signals:$outputs);
  let assemblyFormat = "$id custom<Shape>($shape) attr-dict `:` type($outputs)";
}

def Plan_TickOp : Plan_StageOp<"tick"> {
  let summary = "the number of the tick in its block, as `i64`";
  let description = [{
    With the `first` tick of the block, it is the number since the reset. With
    `n` lanes, lane `k` has `n` times the number, plus `k`.
  }];
  let arguments = (ins StrAttr:$id, Optional<ForSyDe_SignalType>:$first);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = [{
    $id (`from` $first^)? attr-dict `:` functional-type(operands, $output)
  }];
}

def Plan_GatherOp : Plan_StageOp<"gather", [
    Plan_InScope, Plan_SameElements<["input", "output"], "SignalType">]> {
  let summary = "copy each lane's piece from where a table says";
  let description = [{
    The piece starts at the element `unit * table[lane]` of `input`.
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_SignalType:$input,
                       ForSyDe_SignalType:$table, Plan_CountAttr<1>:$unit);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = [{
    $id $input `[` $table `]` attr-dict `:` functional-type(operands, $output)
  }];
}

//===----------------------------------------------------------------------===//
// Wires, which only say where elements are
//===----------------------------------------------------------------------===//

def Plan_ExtractOp : Plan_StageOp<"extract", [
    Plan_InScope, Plan_SameElements<["input", "output"], "SignalType">]> {
  let summary = "consecutive elements of a token";
  let description = [{
    Those from `offset` on, as they were `age` ticks ago. Only a delay line has
    a past.

    ```mlir
    %y = plan.extract "z2" %line {age = 2} : <4xf32> -> <4xf32>
    ```
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_SignalType:$input,
                       Plan_CountAttr<0>:$offset, Plan_CountAttr<0>:$age);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = [{
    $id $input attr-dict `:` type($input) `->` type($output)
  }];
  let builders = [OpBuilder<(ins "::llvm::StringRef":$id,
                                 "::mlir::Value":$input), [{
    build($_builder, $_state, input.getType(), id, input);
  }]>];
  let extraClassDeclaration = [{
    bool isCopy() { return getAge() == 0 && getType() == getInput().getType(); }
  }];
}

def Plan_ConcatOp : Plan_StageOp<"concat"> {
  let summary = "tokens back to back";
  let description = [{
    If the result is stored, its parts are the destinations of the inputs.
  }];
  let arguments = (ins StrAttr:$id, Plan_Signals:$inputs);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = [{
    $id ` ` `(` $inputs `)` attr-dict `:` functional-type($inputs, $output)
  }];
}

def Plan_SplatOp : Plan_StageOp<"splat"> {
  let summary = "a constant whose elements are all equal";
  let description = [{
    It takes only as much memory as is read at once.
  }];
  let arguments = (ins StrAttr:$id, ConfinedAttr<ForSyDe_TokenAttr, [
      AttrConstraint<CPred<"::llvm::isa<::mlir::SplatElementsAttr>($_self)">,
                     "with equal elements">]>:$value);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = "$id $value attr-dict `:` type($output)";
  let hasVerifier = 0;
}

//===----------------------------------------------------------------------===//
// Folds
//===----------------------------------------------------------------------===//

// The region is that of the process: `T f(T, T)` on elements.
class Plan_FoldOp<string mnemonic, dag inputs, list<Trait> traits = []>
    : Plan_StageOp<mnemonic, traits # [IsolatedFromAbove, Plan_InScope]> {
  let arguments = !con((ins StrAttr:$id), inputs);
  let results = (outs Plan_Signals:$outputs);
  let regions = (region SizedRegion<1>:$region);
}

defvar Plan_Runs = (ins ForSyDe_PositiveExtentAttr:$length,
                        ForSyDe_PositiveExtentAttr:$run,
                        UnitAttr:$associative, Plan_CountAttr<0>:$workgroup);
defvar Plan_Rows = (ins ForSyDe_PositiveExtentAttr:$inner,
                        Plan_CountAttr<1>:$batch, Plan_CountAttr<0>:$leaf);

def Plan_ReduceOp : Plan_FoldOp<"reduce", !con(
    (ins ForSyDe_SignalType:$input), Plan_Runs, Plan_Rows)> {
  let summary = "the left fold of each run of each row";
  let description = [{
    The input is rows of `length` elements, each cut into runs of `run`, of
    which the last may be short. A lane takes one run. `plan-expand-folds` turns
    an `associative` fold into a tree of these.

    The elements of a row lie `inner` apart, with so many rows side by side. So
    the input is an array of `[outer, length, inner]` that is folded along its
    middle axis, and the result is one of `[outer, runs, inner]`.

    With a `workgroup`, a lane is a tile, on which so many threads work
    together: the same run of a `batch` of neighbouring rows. Such a run is up
    to three levels of the tree, and the lowest has runs of `leaf` elements, by
    default a 1,024th of it. If `leaf` is the whole row, that is taken in order.

    Without a workgroup, a `leaf` says that a lane takes a row of dynamic length
    through all the levels of its tree.

    ```mlir
    %y = plan.reduce "sums" (%x) {length = 64, run = 32}
        : (!forsyde.signal<128xi32>) -> !forsyde.signal<4xi32> {
    ^bb0(%a: i32, %b: i32):
      %c = forsyde.call @add(%a, %b) : (i32, i32) -> i32
      forsyde.yield %c : i32
    }
    ```
  }];
  let assemblyFormat = [{
    $id ` ` `(` $input `)` attr-dict `:` functional-type($input, $outputs)
    $region
  }];
}

def Plan_ScanOp : Plan_FoldOp<"scan", !con(
    (ins ForSyDe_SignalType:$input, Optional<ForSyDe_SignalType>:$earlier),
    Plan_Runs, (ins UnitAttr:$exclusive), Plan_Rows)> {
  let summary = "the left scan of each run of each row";
  let description = [{
    Rows and runs are as in `plan.reduce`. An `exclusive` result leaves out its
    own element. Where a row has several runs, each goes on from the fold of all
    before it. `earlier` holds that for each run. Tiles of single rows may find
    it by look-back instead: `earlier` is then zeros, in whose place the tiles
    publish their totals, and which thus become a second result.
  }];
  let assemblyFormat = [{
    $id ` ` `(` $input (`,` $earlier^)? `)` attr-dict
    `:` functional-type(operands, $outputs) $region
  }];
}

def Plan_SortOp : Plan_StageOp<"sort"> {
  let summary = "list the values that go to each part of a scatter's bins";
  let description = [{
    Each `run` of the indices is cut into stretches of 4,096, and a lane is a
    tile that takes one of those. Its piece of the result has the places of the
    stretch's values, sorted stably by the part of the `bins` that they go to.
    Then come, for each of the `parts`, the start and the length of its list.
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_SignalType:$indices,
      Plan_CountAttr<1>:$run, Plan_CountAttr<1>:$bins, Plan_CountAttr<1>:$parts,
      Plan_CountAttr<1>:$workgroup);
  let results = (outs ForSyDe_SignalType:$order);
  let assemblyFormat = [{
    $id ` ` `(` $indices `)` attr-dict `:` functional-type(operands, results)
  }];
  let extraClassDeclaration = [{
    static constexpr int64_t kStretch = 4096, kMaxParts = 128;
    /// The elements of a lane's piece.
    static int64_t getPitch(int64_t parts) { return kStretch + (2 * parts); }
    int64_t getPitch() { return getPitch(getParts()); }
  }];
}

def Plan_ScatterOp : Plan_FoldOp<"scatter", (ins
    ForSyDe_SignalType:$indices, ForSyDe_SignalType:$values,
    Optional<ForSyDe_SignalType>:$base, Optional<ForSyDe_SignalType>:$order,
    ForSyDe_PositiveExtentAttr:$run, UnitAttr:$associative,
    Plan_CountAttr<0>:$workgroup, Plan_CountAttr<1>:$batch,
    Plan_CountAttr<1>:$parts, UnitAttr:$direct),
    [AttrSizedOperandSegments]> {
  let summary = "fold each value into the bin at its index";
  let description = [{
    A lane takes a `run` of values, in order. With a `base`, there is one lane
    and its bins start as that. Without, each run has a set of bins of its own
    and, as the function has no known identity, a second result that marks those
    in use.

    With a `workgroup`, a lane is a tile: a `batch` of runs, and one of so many
    `parts` of the bins. Tiles update a `base` in place. That takes a single
    run, or a function that is an exact update. Each tile then folds its values
    into bins of its own, unless it is `direct`, and hands them in atomically.
    With the `order` that a `plan.sort` gives, a part reads only its own values.
  }];
  let assemblyFormat = [{
    $id ` ` `(` $indices `,` $values (`,` $base^)? (`in` $order^)? `)` attr-dict
    `:` functional-type(operands, $outputs) $region
  }];
  let extraClassDeclaration = [{
    Extent getNumRuns();
    /// The bins of one set.
    Extent getNumBins();
  }];
}

def Plan_MergeOp : Plan_FoldOp<"merge", (ins
    Optional<ForSyDe_SignalType>:$base, ForSyDe_SignalType:$bins,
    ForSyDe_SignalType:$used, Plan_CountAttr<1>:$inner,
    Plan_CountAttr<1>:$run)> {
  let summary = "fold the sets of bins that a `plan.scatter` has filled";
  let description = [{
    A lane takes one bin through the sets that use it, in order. With a `base`,
    it starts from that and takes all sets. Without, the sets have `inner` bins,
    and each `run` of them becomes one set, with its marks as a second result.
  }];
  let assemblyFormat = [{
    $id ` ` `(` operands `)` attr-dict `:` functional-type(operands, $outputs)
    $region
  }];
}

//===----------------------------------------------------------------------===//
// Time and loops
//===----------------------------------------------------------------------===//

def Plan_DelayLineOp : Plan_StageOp<"delay_line", [
    AllTypesMatch<["input", "output"]>, ParentOneOf<["ProgramOp", "CycleOp"]>,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "a signal with its past";
  let description = [{
    Within a block, the past is the signal itself at an earlier tick, so ticks
    stay independent. Before the block, it is the state of `next`: `depth`
    tokens, oldest first. With a depth of 2 and a block of `a b c`:

    ```text
    state: y z    block: a b c    next: b c
    ```

    Running this stage writes `next`; a block of just `a` makes it `z a`.

    That copies the whole line in each block. So a long line is a *ring*
    instead: it has a `clock`, and `next` is its `ring` state itself, in which
    tick `t` has the place `t mod depth`. The stage runs after all others.
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_SignalType:$input,
                       FlatSymbolRefAttr:$next,
                       OptionalAttr<FlatSymbolRefAttr>:$clock,
                       Plan_CountAttr<1>:$depth);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = "$id $input `to` $next attr-dict `:` type($output)";
  let hasVerifier = 0;
}

def Plan_FeedbackOp : Plan_StageOp<"feedback", [
    Plan_InScope, SingleBlock,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "a cycle in which each lane depends only on its own past";
  let description = [{
    The region holds maps, and its arguments are the states, one for each buffer
    in `next`. It yields their values for the next tick, and then the results.
    Its kernel takes the ticks in order, and keeps the states in the thread.
    Instead of maps, it may hold one `plan.accumulate`.

    | Attribute | Meaning |
    |---|---|
    | `combine`, `identities` | For each state a function and a constant: ticks take any state `s` to `combine(s, e)`, if they take the identity to `e` |
    | `segmenting` | How it runs in parallel over time, as in `#plan.segments` |
    | `why_in_order` | Why it does not |
    | `narrow` | The ticks that it takes in order after all are faster on the CPU |
    | `forced` | For tests: a segment's ticks, its warm-up and the most repairs |
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_PositiveExtentAttr:$lanes,
                       FlatSymbolRefArrayAttr:$next,
                       OptionalAttr<FlatSymbolRefArrayAttr>:$combine,
                       OptionalAttr<FlatSymbolRefArrayAttr>:$identities,
                       OptionalAttr<Plan_SegmentingAttr>:$segmenting,
                       OptionalAttr<StrAttr>:$why_in_order, UnitAttr:$narrow,
                       OptionalAttr<DenseI64ArrayAttr>:$forced);
  let results = (outs Plan_Signals:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $id `to` $next (`:` type($outputs)^)? attr-dict-with-keyword $region
  }];
  let builders = [OpBuilder<(ins "::mlir::TypeRange":$outputs,
      "::llvm::StringRef":$id, "::forsyde::Extent":$lanes, "::mlir::ArrayAttr":$next), [{
    build($_builder, $_state, outputs, id, lanes, next, {}, {}, {}, {},
          /*narrow=*/false, {});
  }]>];
  let hasVerifier = 0;
  let hasRegionVerifier = 1;
}

def Plan_AccumulateOp : Plan_StageOp<"accumulate", [
    HasParent<"FeedbackOp">, IsolatedFromAbove]> {
  let summary = "one tick of a fold over the ticks";
  let description = [{
    The region is that of a `forsyde.accumulateSY`, and each element is a lane.
    The results are the next `states` and then the output. The last state is the
    fold of the present `run`, or of all ticks if there are no runs. With runs,
    the one before it is the output at the end of the last run.
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_SignalType:$input,
                       ForSyDe_SignalType:$tick, Plan_Signals:$states,
                       Plan_CountAttr<0>:$run);
  let results = (outs Plan_Signals:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $id ` ` `(` operands `)` attr-dict `:` functional-type(operands, $outputs)
    $region
  }];
}

def Plan_CycleOp : Plan_Op<"cycle", [
    HasOnlyGraphRegion, HasParent<"ProgramOp">, NoRegionArguments,
    RegionKindInterface, SingleBlock]> {
  let summary = "stages that all finish a tick before any starts the next";
  let description = [{
    The results are the yielded signals themselves, and no copies. If all its
    delays are at least `step` ticks long, so many ticks run together.
  }];
  let arguments = (ins Plan_CountAttr<1>:$step);
  let results = (outs Plan_Signals:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "(`:` type($outputs)^)? attr-dict-with-keyword $region";
  let hasRegionVerifier = 1;
}

def Plan_LoopOp : Plan_Op<"loop", [Plan_InScope, SingleBlock]> {
  let summary = "run stages on their own results, within the tick";
  let description = [{
    The region's arguments are the round's number, and then one signal for each
    of `inits`. It yields the results, and `feeds` names for each the signal
    whose next value it is, or is -1. Each operand and each yielded signal has a
    buffer of the loop as its destination, and after a round those are swapped.
    A signal that is yielded as it came in just takes its buffer along.

    A loop that `stops` ends sooner at some ticks than at others. Its last
    signal is a `plan.guard`, and its other stages do nothing at the ticks that
    have ended. The swaps go on regardless, so after the last round the results
    of a stale tick are fetched from the other buffer.
  }];
  let arguments = (ins StrAttr:$id, ForSyDe_PositiveExtentAttr:$count,
                       Plan_Signals:$inits, DenseI64ArrayAttr:$feeds,
                       UnitAttr:$stops);
  let results = (outs Plan_Signals:$outputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $id ` ` `(` $inits `)` `feeds` $feeds (`stops` $stops^)? attr-dict
    `:` functional-type($inits, $outputs) $region
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::Value getRound() { return getBody()->getArgument(0); }
    ::mlir::Block::BlockArgListType getCarried() {
      return getBody()->getArguments().drop_front();
    }
  }];
}

def Plan_GuardOp : Plan_StageOp<"guard", [Plan_InScope,
                                          AttrSizedOperandSegments]> {
  let summary = "the guard of a loop that stops";
  let description = [{
    A byte for each tick. Bit 0 says that the tick is *running*. Bit 1 flips
    with each round, and is cleared in the round in which the tick stops. So a
    tick that has only bit 1 set is *stale*: its results have been swapped an
    odd number of times since they were written.

    In its loop, this is the guard after the `round` that began with `outer`. It
    reads `stop` only at running ticks. Before the loop, it has neither `stop`
    nor `round`, and runs wherever the `outer` loop, if any, does. Either way, a
    tick stops once it has had `limit` rounds.
  }];
  let arguments = (ins StrAttr:$id, Optional<ForSyDe_SignalType>:$outer,
                       Optional<ForSyDe_SignalType>:$stop,
                       Optional<ForSyDe_SignalType>:$limit,
                       Optional<ForSyDe_SignalType>:$round);
  let results = (outs ForSyDe_SignalType:$output);
  let assemblyFormat = [{
    $id (`within` $outer^)? (`unless` $stop^)? (`limit` $limit^)?
    (`round` $round^)? attr-dict `:` functional-type(operands, $output)
  }];
}

def Plan_YieldOp : Plan_Op<"yield", [
    ParentOneOf<["FeedbackOp", "CycleOp", "LoopOp"]>, Terminator]> {
  let summary = "the signals that leave a cycle or a loop";
  let arguments = (ins Plan_Signals:$signals);
  let assemblyFormat = "attr-dict ($signals^ `:` type($signals))?";
}
