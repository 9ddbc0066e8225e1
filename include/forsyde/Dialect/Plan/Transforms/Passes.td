//===- Passes.td - Rewrites of plans -----------------------*- tablegen -*-===//

#ifndef FORSYDE_DIALECT_PLAN_TRANSFORMS_PASSES_TD
#define FORSYDE_DIALECT_PLAN_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def TuneKernels : Pass<"plan-tune-kernels", "::mlir::ModuleOp"> {
  let summary = "Decide how each device kernel moves its data";
  let description = [{
    Looks only at a kernel's pieces, its cost and its loops.

    | Kernel | Decision |
    |---|---|
    | `parallel`, small pieces | enough `items_per_thread` for 16-byte accesses |
    | a large stencil | those items in each of `strip_rows` rows |
    | large or odd pieces | those are `staged` through `shared_bytes` of shared memory a thread |
    | `lanes`, small pieces | a thread loads the pieces of `items_per_thread` ticks before it uses the first |
    | `lanes` whose warps share sectors of memory | a `forsyde.block`, whose warps keep in step |
    | expensive, or with a loop of unknown length | one item a thread |
    | too many buffers or too much private memory for a GPU | no longer `device` |

    `forsyde.memory` overrules it: "shared" stages every input's pieces that
    fit, "global" stages nothing, and "constant" makes the constants that fit
    `embedded`.

    See `test/Dialect/Plan/tune-kernels.mlir`.
  }];
  let statistics = [
    Statistic<"numWidened", "num-widened",
              "Kernels with several items a thread">,
    Statistic<"numStaged", "num-staged", "Kernels that use shared memory">,
    Statistic<"numEvicted", "num-evicted", "Kernels that do not fit a GPU">
  ];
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
