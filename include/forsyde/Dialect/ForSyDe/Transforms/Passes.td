//===- Passes.td - Rewrites of networks --------------------*- tablegen -*-===//

#ifndef FORSYDE_DIALECT_FORSYDE_TRANSFORMS_PASSES_TD
#define FORSYDE_DIALECT_FORSYDE_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def FlattenInstancesPass
    : Pass<"forsyde-flatten-instances", "::mlir::ModuleOp"> {
  let summary = "Replace each instance with a copy of its network";
  let description = [{
    Process or parameter `inner` of instance `outer` becomes `outer.inner`, with
    a number added if that name is taken. Private networks are erased.

    What only shows in the whole model is refused here: a network that contains
    itself, a cycle without a delay that passes through an instance, more than
    256 levels, and an expansion to more than a million processes.
  }];
}

def BalanceRatesPass : Pass<"forsyde-balance-rates", "::mlir::ModuleOp"> {
  let summary = "Find how often each process of a dataflow network fires";
  let description = [{
    Solves the balance equations of a flat network that has actors. Each port
    and each process gets its `forsyde.firings` of one period, except for the
    processes that are constant. Refuses inconsistent rates, with the channel,
    and a deadlock, with the cycle.
  }];
}

def ScheduleActorsPass : Pass<"forsyde-schedule-actors", "::mlir::ModuleOp"> {
  let summary = "Make one tick of each period of a balanced network";
  let description = [{
    Each signal then carries the tokens of a whole period, and each port has
    their number as its `rate`. No actor is left.

    | Process | Its firings become |
    |---|---|
    | On no cycle | lanes, whose history is a window with the border `past` |
    | A delay of whole periods, or a long one | a delay of ticks, which cuts its cycles |
    | On any other cycle | calls in the loops of one new function, whose initial tokens are state |
    | A scatter, a loop, or on a cycle whose lanes share data | copies of the processes |

    ```
    y = actorSDF f (x) consumes [4] history [6]     if it fires 5 times  ->
    y = parallelmapSY f [5] (x) [window<[-2] to [3] past stride [4] of [20]>]
    ```
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::LLVM::LLVMDialect",
                           "::mlir::scf::SCFDialect"];
}

def SplitSectionsPass : Pass<"forsyde-split-sections", "::mlir::ModuleOp"> {
  let summary = "Give each call of a map a process of its own";
  let description = [{
    The opposite of coalescing: `map (g . f) x => map g (map f x)`, for `mapSY`
    and `parallelmapSY`. All pure maps end up marked `split`, so that nothing
    merges them again; to have lanes fused first, canonicalize before this pass.
    A map with effects stays whole, since its calls must stay in their order.
  }];
}

def WrapFunctionsPass : Pass<"forsyde-wrap-functions", "::mlir::ModuleOp"> {
  let summary = "Call functions written in MLIR through pointers, as C ones are";
  let description = [{
    Redirects each `forsyde.call` of a `func.func` to an `llvm.func` that takes
    a pointer to each argument and result, so that later stages know one kind of
    callee. The `func.func` stays behind it, for each target to lower.

    Refuses a function that has no body, uses an op that not every target has,
    or writes to an input. A call of one that uses `f80` becomes a `host` call.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

#endif // FORSYDE_DIALECT_FORSYDE_TRANSFORMS_PASSES_TD
