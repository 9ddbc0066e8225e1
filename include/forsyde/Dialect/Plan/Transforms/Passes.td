//===- Passes.td - Rewrites of plans -----------------------*- tablegen -*-===//

#ifndef FORSYDE_DIALECT_PLAN_TRANSFORMS_PASSES_TD
#define FORSYDE_DIALECT_PLAN_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Plan_Pass<string name> : Pass<"plan-" # name, "::mlir::ModuleOp">;

class Count<string name, string flag, int fallback, string description>
    : Option<name, flag, "int64_t", !cast<string>(fallback), description>;

defvar Plan_KernelDialects = ["::mlir::arith::ArithDialect",
                              "::mlir::LLVM::LLVMDialect",
                              "::mlir::scf::SCFDialect"];
defvar Plan_MinLanes = Count<"minLanes", "min-lanes", 64,
    "With fewer threads than this, a GPU is slower than one core of a CPU">;
defvar Plan_ByteWork = Count<"byteWork", "byte-work", 8,
    "The operations that take as long as a byte to or from memory">;

//===----------------------------------------------------------------------===//
// On stages
//===----------------------------------------------------------------------===//

def AddGPUProgram : Plan_Pass<"add-gpu-program"> {
  let summary = "Add a program for the GPU";
  let description = [{
    The new program starts as a copy of the CPU's, and all later passes decide
    for each by itself.

    See `test/Dialect/Plan/place.mlir`.
  }];
}

def SegmentFeedback : Plan_Pass<"segment-feedback"> {
  let summary = "Choose the feedback that runs in parallel over time";
  let description = [{
    A feedback of few lanes leaves most of a machine idle, so its ticks are cut
    into segments that run side by side. One with `combine`, and a fold over
    ticks that has runs, finds the first state of each segment by a `scan`. Any
    other has to `guess` it. That needs a small state, an input that can make
    two runs meet, and functions that no state can make fault.

    The options that `force` overrule the runtime, which tests use to reach
    repairs and fallbacks within a few ticks.

    See `test/Dialect/Plan/segment-feedback.mlir`.
  }];
  let options = [
    Count<"maxLanes", "max-lanes", 2048, "More lanes fill a GPU by themselves">,
    Count<"maxStateBytes", "max-state-bytes", 256,
          "The most state that a lane may have">,
    Count<"forceTicks", "force-ticks", 0,
          "The ticks of each segment, as a multiple of 32; or 0">,
    Count<"forceWarmUp", "force-warm-up", 32,
          "With `force-ticks`, the ticks of each warm-up">,
    Count<"forceRepairs", "force-repairs", 2,
          "With `force-ticks`, the rounds of repair before a fallback">
  ];
  let statistics = [
    Statistic<"numGuessed", "num-guessed", "Feedbacks whose states are guessed">,
    Statistic<"numScanned", "num-scanned", "Feedbacks that are scans">
  ];
}

def Place : Plan_Pass<"place"> {
  let summary = "Say which stages of the GPU's program stay on the CPU";
  let description = [{
    A stage stays on the CPU if its function needs that, if the model says so,
    or if a few threads would each have much to do. The stages of a cycle or a
    loop go together, and a wire follows its data. A feedback of few lanes goes
    to the GPU only if it runs in segments. Without a program for the GPU, the
    CPU's becomes `cpu_only`.

    See `test/Dialect/Plan/place.mlir`.
  }];
  let options = [
    Plan_MinLanes,
    Count<"maxNarrowWork", "max-narrow-work", 65536,
          "With few lanes, a lane that does more is faster on the CPU">,
    Count<"minTickWork", "min-tick-work", 8192,
          "A cycle's tick that does less is over before a launch starts">
  ];
  let statistics = [
    Statistic<"numOnDevice", "num-on-device", "Stages on the GPU">,
    Statistic<"numOnHost", "num-on-host", "Stages that stay on the CPU">
  ];
}

def ExpandFolds : Plan_Pass<"expand-folds"> {
  let summary = "Turn each fold that may regroup into a tree of stages";
  let description = [{
    A fold of a transposition goes along another axis of what is transposed.
    Rows are cut into tiles that a workgroup takes, and short rows or columns
    share one. A scan's tiles find what precedes them by look-back. A scatter
    whose order is free counts in bins of each tile's own. Any other gets a set
    of bins for each run, and a tree that merges the sets. The options choose
    threads, and never the grouping.

    See `test/Dialect/Plan/expand-folds.mlir`, `fold-axes.mlir` and
    `expand-scatters.mlir`.
  }];
  let options = [
    Count<"workgroup", "workgroup", 128, "The threads for a tile of a fold">,
    Count<"scanWorkgroup", "scan-workgroup", 64,
          "The threads for a tile of a scan, which mostly waits">
  ];
  let statistics = [Statistic<"numExpanded", "num-expanded", "Folds expanded">];
}

def UnrollLoops : Plan_Pass<"unroll-loops"> {
  let summary = "Unroll the loops that temporal blocking will speed up";
  let description = [{
    Those have a fixed count, and a cheap body that reads what it feeds back
    only through windows. `plan-tile` then joins the iterations of each round.
    A short loop on a large field is unrolled by one, to spare it two copies.

    See `test/Dialect/Plan/unroll-loops.mlir`.
  }];
  let options = [
    Count<"maxIterations", "max-iterations", 5,
          "The most iterations in one launch">,
    Plan_ByteWork,
    Option<"maxTimeRatio", "max-time-ratio", "double", "0.75",
           "The share of the estimated time that may remain">
  ];
  let statistics = [Statistic<"numUnrolled", "num-unrolled", "Loops unrolled">];
}

def Fuse : Plan_Pass<"fuse"> {
  let summary = "Choose the signals that are stored, and their kernels";
  let description = [{
    A kernel computes every other signal where it reads it. Any choice gives the
    right result. A stage is stored if fusing it would repeat more work than a
    trip through memory costs, or run it on fewer threads or on the wrong
    target. On a CPU it is also stored if a window reads it, for `plan-tile` to
    compute it once. A copy to a destination is dropped if its input can go
    there.

    A program for the GPU in which no kernel runs there takes the CPU's place.

    See `test/Dialect/Plan/fuse.mlir`.
  }];
  let options = [
    Count<"maxWaste", "max-waste", 192,
          "The work that may be repeated for a lane, along a chain of stages">,
    Count<"maxRepeatedCode", "max-repeated-code", 4096,
          "The code that a kernel may hold more than once">,
    Count<"minTileReads", "min-tile-reads", 3,
          "The reads of each lane from which a CPU prefers a tile">,
    Count<"cheapWork", "cheap-work", 128,
          "Work that is done sooner than its result could be moved">,
    Count<"wideLanes", "wide-lanes", 8192,
          "Enough lanes to keep a target busy without help from the ticks">,
    Plan_MinLanes
  ];
  let statistics = [
    Statistic<"numFused", "num-fused", "Stages computed where they are read">,
    Statistic<"numStored", "num-stored", "Stages whose results are stored">,
    Statistic<"numCopiesDropped", "num-copies-dropped", "Needless copies">
  ];
  let dependentDialects = Plan_KernelDialects;
}

def AssignBuffers : Plan_Pass<"assign-buffers"> {
  let summary = "Give each stored signal its place";
  let description = [{
    That is its destination if it has one: an output, a buffer of a loop, a part
    of a zip or the bins that a scatter updates. Otherwise it is new scratch.

    See `test/Dialect/Plan/assign-buffers.mlir`.
  }];
  let statistics = [
    Statistic<"numBuffers", "num-buffers", "Buffers added">,
    Statistic<"numInPlace", "num-in-place", "Signals stored in a destination">
  ];
}

def BuildKernels : Plan_Pass<"build-kernels"> {
  let summary = "Replace the stages by kernels and launches";
  let description = [{
    Each step becomes a kernel with one loop over its items, or with loops over
    a tile if it is a fold with a workgroup. Accesses become views with affine
    indices. A kernel that needs more private memory or buffers than a GPU
    grants runs on the CPU. A step whose feedback runs in segments also gets the
    three kernels of `#plan.segments`.

    See `test/Dialect/Plan/build-kernels.mlir`.
  }];
  let statistics = [
    Statistic<"numKernels", "num-kernels", "Kernels built">,
    Statistic<"numEvicted", "num-evicted", "Kernels that do not fit a GPU">
  ];
  let dependentDialects = Plan_KernelDialects;
}

//===----------------------------------------------------------------------===//
// On kernels. Tiling, peeling, grouping and promotion may run in any order.
//===----------------------------------------------------------------------===//

def TileNests : Plan_Pass<"tile-nests"> {
  let summary = "Tile the kernels that hold loops of their functions";
  let description = [{
    A tile first gathers the elements that its items read in those loops, with
    borders and producers applied. If they do not fit a GPU's shared memory, the
    outermost loop is cut into slices that are gathered in turn. The pass weighs
    the sizes of tiles and patches by the loads that each would need. It leaves
    no `plan.operand` behind, and `plan-group-items` then jams each patch.

    See `test/Dialect/Plan/tile-nests.mlir`.
  }];
  let options = [
    Count<"maxUnrolledCode", "max-unrolled-code", 1024,
          "The code of a patch's innermost loop, once that is unrolled">,
    Count<"maxPatchBytes", "max-patch-bytes", 256,
          "The variables that the items of a patch may keep in registers">,
    Count<"maxWorkgroup", "max-workgroup", 256, "The most threads for a tile">,
    Count<"gatherWork", "gather-work", 12,
          "The work of bringing one element into a tile">
  ];
  let statistics = [
    Statistic<"numTiled", "num-tiled", "Kernels tiled">,
    Statistic<"numSliced", "num-sliced", "Kernels whose loops are sliced">
  ];
  let dependentDialects = Plan_KernelDialects;
}

def AbsorbTranspositions : Plan_Pass<"absorb-transpositions"> {
  let summary = "Let an item put the elements of its piece in their places";
  let description = [{
    Where one kernel stores a piece for each lane, and the next reads those
    pieces across, an element an item, the two become one. Each item of the first
    keeps its piece, and runs the items that read it.

    See `test/Dialect/Plan/absorb-transpositions.mlir`.
  }];
  let options = [
    Count<"maxElements", "max-elements", 64, "The most elements of a piece">,
    Count<"maxWork", "max-work", 128, "The most work of an item that reads one">,
    Count<"minRun", "min-run", 8,
          "The fewest neighbouring lanes that must write side by side">
  ];
  let statistics = [
    Statistic<"numAbsorbed", "num-absorbed", "Kernels that are gone">
  ];
  let dependentDialects = Plan_KernelDialects;
}

def MergeKernels : Plan_Pass<"merge-kernels"> {
  let summary = "Take each slab of the signals through several kernels";
  let description = [{
    Consecutive kernels become one if their signals can be cut into rows, such
    that each row of a result needs only the same row of the earlier results. A
    tile is then a *slab* of some rows, and the signals in between stay in its
    memory. That serves normalisations, the stages of an FFT, and a map whose
    result is both stored and folded. Windows are left to `plan-tile`.

    See `test/Dialect/Plan/merge-kernels.mlir`.
  }];
  let options = [
    Count<"workgroup", "workgroup", 512, "The most threads for a slab">,
    Count<"slabBytes", "slab-bytes", 20480,
          "The memory that a slab of short rows aims at">,
    Count<"threadBytes", "thread-bytes", 80,
          "The least of a slab's memory for each of its threads">,
    Count<"maxKernels", "max-kernels", 16, "The most kernels that become one">,
    Plan_ByteWork,
    Option<"maxTimeRatio", "max-time-ratio", "double", "0.8",
           "The share of the estimated time that may remain">
  ];
  let statistics = [
    Statistic<"numMerged", "num-merged", "Kernels merged into a later one">
  ];
  let dependentDialects = Plan_KernelDialects;
}

def JamLanes : Plan_Pass<"jam-lanes"> {
  let summary = "Make one lane of a few narrow ones that have feedback";
  let description = [{
    A GPU's thread takes a lane through the ticks. If a lane's pieces are single
    bytes, a warp then moves only 32 bytes at once. Neighbouring lanes are joined
    until their pieces fill words, provided that enough threads remain.

    See `test/Dialect/Plan/jam-lanes.mlir`.
  }];
  let options = [
    Count<"wordBytes", "word-bytes", 4, "The bytes that pieces should fill">,
    Count<"minThreads", "min-threads", 65536, "The threads that must remain">,
    Count<"maxWork", "max-work", 512, "The most work of a joined lane's tick">
  ];
  let statistics = [Statistic<"numJammed", "num-jammed", "Kernels changed">];
  let dependentDialects = Plan_KernelDialects;
}

def TileKernels : Plan_Pass<"tile"> {
  let summary = "Cut kernels into tiles, and compute their producers per tile";
  let description = [{
    A producer moves into its consumer if the trips through memory that this
    saves outweigh its halo. A result that others read too is also stored. A
    kernel is tiled alone if it transposes or, on a GPU, if it has large pieces
    or `forsyde.memory` asks for shared memory.

    See `test/Dialect/Plan/tile.mlir`.
  }];
  let options = [
    Count<"workgroup", "workgroup", 256, "The most threads for a tile">,
    Count<"stagingBytes", "staging-bytes", 16384,
          "The shared memory that a tile of large pieces aims at">,
    Count<"maxProducers", "max-producers", 24, "The most kernels to move in">,
    Plan_ByteWork,
    Option<"maxTimeRatio", "max-time-ratio", "double", "0.95",
           "The share of the estimated time that may remain">
  ];
  let statistics = [
    Statistic<"numTiled", "num-tiled", "Kernels tiled">,
    Statistic<"numFused", "num-fused", "Kernels moved into a consumer">
  ];
  let dependentDialects = Plan_KernelDialects;
}

def PeelEdges : Plan_Pass<"peel-edges"> {
  let summary = "Give the interior of each loop a region without tests";
  let description = [{
    The edges are those of the lanes, where a border applies, and the ends of
    the block of ticks, where delay lines use their state.

    See `test/Dialect/Plan/peel-edges.mlir`.
  }];
  let statistics = [
    Statistic<"numPeeled", "num-peeled", "Tests dropped">,
    Statistic<"numKept", "num-kept", "Tests that no margin decides">
  ];
  let dependentDialects = Plan_KernelDialects;
}

def GroupItems : Plan_Pass<"group-items"> {
  let summary = "Have a thread take several items at once";
  let description = [{
    It also sets a GPU kernel's hints on its workgroup.

    | Loop | Group |
    |---|---|
    | small pieces, on a GPU | enough neighbours for accesses of whole vectors |
    | a large stencil, on a GPU | those in each of a few rows |
    | a stencil in a tile, on a GPU | a patch |
    | one with a `patch` | that, taking the loops of its functions together |
    | lanes that take their ticks in order | some ticks of one lane |
    | expensive, or with a loop of unknown length | none |

    See `test/Dialect/Plan/group-items.mlir`.
  }];
  let options = [
    Count<"maxItemWork", "max-item-work", 512,
          "The work beyond which an item's accesses do not matter">,
    Count<"maxGroupWork", "max-group-work", 4096,
          "The most work in a group, which bounds its code">,
    Count<"maxRows", "max-rows", 4, "The most rows of a stencil's group">,
    Count<"minThreads", "min-threads", 30000,
          "The threads that one tick has to keep despite those rows">,
    Count<"patchRows", "patch-rows", 8, "The rows of a patch">,
    Count<"patchWidth", "patch-width", 3,
          "The width of a patch in shared memory">,
    Count<"hostTicks", "host-ticks", 4, "The ticks of a group on a CPU">
  ];
  let statistics = [Statistic<"numGrouped", "num-grouped", "Loops grouped">];
  let dependentDialects = Plan_KernelDialects;
}

def Promote : Plan_Pass<"promote"> {
  let summary = "Work on copies in faster memory";
  let description = [{
    | `to` | On a GPU | On a CPU |
    |---|---|---|
    | `shared` | a tile's large or transposed pieces pass through shared memory | transposed pieces pass through a copy, and long records are prefetched |
    | `registers` | a group moves its pieces in whole vectors, a lane loads its next ticks early, and long pieces become `aligned` | LLVM does this |

    `forsyde.memory` overrules it: "shared" stages every input's pieces that
    fit, "global" stages nothing, and "constant" makes the constants that fit
    `embedded`.

    See `test/Dialect/Plan/promote.mlir`.
  }];
  let options = [
    Option<"to", "to", "::forsyde::plan::PromoteTo",
           "::forsyde::plan::PromoteTo::Registers", "Where the copies lie",
           [{::llvm::cl::values(
               clEnumValN(::forsyde::plan::PromoteTo::Shared, "shared",
                          "The memory of a workgroup, or a CPU's cache"),
               clEnumValN(::forsyde::plan::PromoteTo::Registers, "registers",
                          "A thread's registers"))}]>
  ];
  let statistics = [
    Statistic<"numShared", "num-shared", "Buffers staged in shared memory">,
    Statistic<"numRegisters", "num-registers", "Spans moved to registers">,
    Statistic<"numPrefetched", "num-prefetched", "Buffers prefetched">
  ];
  let dependentDialects = Plan_KernelDialects;
}

def Partition : Plan_Pass<"partition"> {
  let summary = "Find how a call can be divided among devices or ranks";
  let description = [{
    Bounds each kernel's views relative to its lane and its tick, and sets each
    program's `division`.

    See `test/Dialect/Plan/partition.mlir`.
  }];
  let statistics = [
    Statistic<"numByTicks", "num-by-ticks", "Programs that divide by ticks">,
    Statistic<"numByLanes", "num-by-lanes", "Programs that divide by lanes">
  ];
}

def ReportDecisions : Plan_Pass<"report-decisions"> {
  let summary = "Remark on each kernel on the CPU, and each missed fusion or tile";
  let description = [{
    The remarks are of the category `plan`, and concern the program for the GPU
    if there is one. `forsyde explain` gathers them.

    See `test/Dialect/Plan/remarks.mlir`.
  }];
}

def SpecializeParameters
    : Pass<"plan-specialize-parameters", "::mlir::ModuleOp"> {
  let summary = "Make constants of the parameters that the module names";
  let description = [{
    Each parameter in the module's `forsyde.specialized` becomes a `constant`
    buffer. Up to 64 KiB, it gets that attribute too, and kernels embed it.

    This follows planning, so the kernels and the layout of the state are those
    of the general model, and state can move between the two.

    See `test/Dialect/Plan/specialize-parameters.mlir`.
  }];
}

#endif // FORSYDE_DIALECT_PLAN_TRANSFORMS_PASSES_TD
