//===- Passes.td - The planner -----------------------------*- tablegen -*-===//

#ifndef FORSYDE_CONVERSION_FORSYDETOPLAN_PASSES_TD
#define FORSYDE_CONVERSION_FORSYDETOPLAN_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertForSyDeToPlan : Pass<"convert-forsyde-to-plan", "::mlir::ModuleOp"> {
  let summary = "Turn a network into buffers and a program of stages";
  let description = [{
    Settles how each component of the network runs through time, and with that
    the state's buffers, which all targets share. Accesses become affine maps,
    and a chain of delays one delay line. The network must be flat, and may call
    only `llvm.func`s.

    See `test/Conversion/ForSyDeToPlan/stages.mlir`.
  }];
  let dependentDialects = ["::forsyde::plan::PlanDialect"];
}

#endif // FORSYDE_CONVERSION_FORSYDETOPLAN_PASSES_TD
