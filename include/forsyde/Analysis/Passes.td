//===- Passes.td - What is known of users' functions -------*- tablegen -*-===//

#ifndef FORSYDE_ANALYSIS_PASSES_TD
#define FORSYDE_ANALYSIS_PASSES_TD

include "mlir/Pass/PassBase.td"

def SummarizeFunctionsPass
    : Pass<"forsyde-summarize-functions", "::mlir::ModuleOp"> {
  let summary = "Attach a summary to each function that a process calls";
  let description = [{
    The planner knows a function only by its `#plan.summary`. This pass
    translates a copy of the functions to LLVM IR, inlines their helpers and
    simplifies them, so a function gets the same summary in C and in MLIR. It
    expects `forsyde-wrap-functions` to have run, and keeps the summaries that
    are there.

    ```c
    float dot(const float a[64], const float b[64]) {
      float sum = 0;
      for (int k = 0; k < 64; k++) sum += a[k] * b[k];
      return sum;
    }
    // work = 128, code = 2, open = false, reads = [256, 256, 0]
    ```

    | Code | Work |
    |---|---|
    | Arithmetic, a comparison or a conversion | 1 |
    | A load, a store, an address or a change of an integer's width | 0 |
    | A loop's counter, its test, and subscripts that are computed from it | 0 |
    | A copy of memory | 1 for every 16 bytes |
    | A call of the math library | The operations on that function's usual path |
    | A branch | Its longest alternative |
    | A loop | Its trip count times its body, which counts at least 1 |

    If a trip count depends on the counters of outer loops, as in a triangular
    loop, it is taken halfway through those. If it depends on data, the function
    is `open` and the count is a guess. That is `unknown-trips` where the loop
    has no bound, and otherwise the geometric mean of that number and the bound.
    Each such loop around it reduces the guess to its square root.

    A function is `total` if its loops have modest bounds, its subscripts are
    known to lie within their arrays, and it calls only the math library.
  }];
  let options = [
    Option<"unknownTrips", "unknown-trips", "unsigned", "32",
           "The trip count to assume of a loop without a bound">,
    Option<"maxGuessedTrips", "max-guessed-trips", "unsigned", "1024",
           "The highest trip count to assume of a loop that may end early">,
    Option<"unknownCallWork", "unknown-call-work", "unsigned", "24",
           "The work to assume of a function whose body is not known">
  ];
  let statistics = [
    Statistic<"numSummarized", "num-summarized", "Functions summarized">,
    Statistic<"numOpen", "num-open", "Functions whose work depends on data">,
    Statistic<"numUnknown", "num-unknown", "Functions without a known body">,
    Statistic<"numUpdates", "num-updates", "Functions that are atomic updates">
  ];
}

def SolveFeedbackPass : Pass<"forsyde-solve-feedback", "::mlir::ModuleOp"> {
  let summary = "Find the parts of a feedback's state that need no order";
  let description = [{
    Integer arithmetic is exact, so it may be regrouped without changing a bit.
    The pass looks at each number of a state, in one tick of the whole feedback.

    | The next value is | The number is |
    |---|---|
    | its own plus a step that no tick changes, perhaps modulo a constant | a *counter*, whose value at any tick has a closed form |
    | its own combined with inputs by `+`, `*`, `&`, `\|`, `^`, a minimum or a maximum | a *total*, which a scan over the ticks can compute |

    A feedback of only counters becomes plain maps. One of totals gets its
    `combine`. In any other, a new map replaces those numbers of the state by
    values that are computed outside, so they no longer keep two runs apart:

    ```text
    s = {n, y}                       s = {n0 + t, y}
    next = {n + 1, f(y, n, x)}  ->   next = {s.n + 1, f(s.y, s.n, x)}
    ```

    The state's buffers stay as they are. See `test/Analysis/solve-feedback.mlir`.
  }];
  let options = [
    Option<"maxLanes", "max-lanes", "int64_t", "2048",
           "More lanes fill a GPU by themselves">,
    Option<"maxStateBytes", "max-state-bytes", "int64_t", "256",
           "The most state that a lane may have">
  ];
  let statistics = [
    Statistic<"numCounters", "num-counters", "Numbers with a closed form">,
    Statistic<"numTotals", "num-totals", "Numbers that become scans">
  ];
}

def DropCopiesPass : Pass<"forsyde-drop-copies", "::mlir::ModuleOp"> {
  let summary = "Turn maps that only copy into wires";
  let description = [{
    A map whose function only copies each lane's own array, or an element of a
    table, gives way to its input. One that copies the history of a stream gets
    a lane for each token of that, and calls nothing.

    See `test/Analysis/drop-copies.mlir`.
  }];
  let statistics = [
    Statistic<"numDropped", "num-dropped", "Calls that are gone">
  ];
}

def FoldConstantsPass : Pass<"forsyde-fold-constants", "::mlir::ModuleOp"> {
  let summary = "Compute maps of constants while compiling";
  let description = [{
    A map that reads only constants, coordinates and such maps becomes a
    constant, if another map reads it at each tick. Its functions must be
    `total`, and no lane may read beyond an edge. A large result that is cheap
    to compute stays as it is. No result changes.

    See `test/Analysis/fold-constants.mlir`.
  }];
  let options = [
    Option<"smallBytes", "small-bytes", "int64_t", "65536",
           "The size up to which any result is worth keeping">,
    Option<"byteWork", "byte-work", "int64_t", "4",
           "The work that each byte of a larger one must save">,
    Option<"maxBytes", "max-bytes", "int64_t", "8388608",
           "The size of the largest token">,
    Option<"maxWork", "max-work", "int64_t", "268435456",
           "The most work to do for one map">
  ];
  let statistics = [
    Statistic<"numFolded", "num-folded", "Signals that became constants">
  ];
}

def SpreadLoopsPass : Pass<"forsyde-spread-loops", "::mlir::ModuleOp"> {
  let summary = "Turn the independent trips of a function's loop into lanes";
  let description = [{
    A map gets one more axis of lanes if its function is one loop with a constant
    trip count, whose trips share only counters and each fill their own equal
    share of the outputs. An output that is set outside the loop gets a map of
    its own. No result changes.

    On a GPU, neighbouring threads then write neighbouring elements. For a CPU it
    is done only where a cheap function makes a long token from scalars, which
    its readers can then compute for themselves.

    See `test/Analysis/spread-loops.mlir`.
  }];
  let options = [
    Option<"minTrips", "min-trips", "int64_t", "32",
           "The fewest trips that are worth it">
  ];
  let statistics = [
    Statistic<"numSpread", "num-spread", "Maps that got another axis">
  ];
}

def ExposeLoopsPass : Pass<"forsyde-expose-loops", "::mlir::ModuleOp"> {
  let summary = "Turn the counted loops of a map's function into a `plan.nest`";
  let description = [{
    A loop is exposed if it always runs, has a constant trip count and reads an
    input. An input is then read element by element, if all its subscripts are
    affine in the counters of such loops. Each item keeps its own order of
    operations, so no result changes. If an input would otherwise be copied, a
    loop may also be skipped or end early, as long as its bound is constant.
    A window or a column may also have *lookups*, which are reads with any other
    subscripts. The loops over a window of which few points are read are
    unrolled.

    That is done where it pays: for a large window or history, and for a large
    piece that items share, that is a column, or that is read many times. It is
    also done for a column, or a window that lanes share, of which the function
    reads at most half. Other calls stay as they are.

    See `test/Analysis/expose-loops.mlir`.
  }];
  let options = [
    Option<"minReads", "min-reads", "int64_t", "33",
           "The points of a window, or the reads of a piece, that are worth it; "
           "half as many are enough along one axis, or thrice as many elements">
  ];
  let statistics = [
    Statistic<"numExposed", "num-exposed", "Calls that got a nest">,
    Statistic<"numOpaque", "num-opaque", "Calls that would have gained by one">
  ];
}

#endif // FORSYDE_ANALYSIS_PASSES_TD
