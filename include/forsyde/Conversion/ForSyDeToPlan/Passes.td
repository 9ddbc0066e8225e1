//===- Passes.td - The planner -----------------------------*- tablegen -*-===//

#ifndef FORSYDE_CONVERSION_FORSYDETOPLAN_PASSES_TD
#define FORSYDE_CONVERSION_FORSYDETOPLAN_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertForSyDeToPlan : Pass<"convert-forsyde-to-plan", "::mlir::ModuleOp"> {
  let summary = "Turn a network into buffers, kernels and a host program";
  let description = [{
    Chooses how each component of the network runs through time, and fuses
    processes into kernels wherever the work that this repeats costs less than
    a trip through memory. The network must be flat, and may call only
    `llvm.func`s. See test/Conversion/ForSyDeToPlan for each decision.
  }];
  let dependentDialects = ["::forsyde::plan::PlanDialect",
                           "::mlir::arith::ArithDialect",
                           "::mlir::scf::SCFDialect"];
}

#endif // FORSYDE_CONVERSION_FORSYDETOPLAN_PASSES_TD
