//===- PlanInterfaces.td - What kinds of ops share ---------*- tablegen -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_PLANINTERFACES_TD
#define FORSYDE_DIALECT_PLAN_IR_PLANINTERFACES_TD

include "mlir/IR/OpBase.td"

def Plan_Stage : OpInterface<"Stage"> {
  let cppNamespace = "::forsyde::plan";
  let description = [{
    An operation on whole signals, which a kernel can compute lane by lane.
  }];
  let methods = [
    InterfaceMethod<"The name of the process that it comes from.",
                    "::llvm::StringRef", "getId">,
    InterfaceMethod<"Its lanes, among which its results are divided equally.",
                    "::forsyde::Extent", "getNumLanes">
  ];
  let verify = "return ::forsyde::plan::verifyStage($_op);";
}

def Plan_Indexed : OpInterface<"Indexed"> {
  let cppNamespace = "::forsyde::plan";
  let description = [{
    An op of a kernel whose indices are a linear affine map of its operands. The
    map's symbols are the dynamic extents in the op's `plan.symbols`. Index.h
    reads and writes them.
  }];
  let methods = [
    InterfaceMethod<"", "::mlir::AffineMapAttr", "getMapAttr">,
    InterfaceMethod<"", "void", "setMapAttr",
                    (ins "::mlir::AffineMapAttr":$map)>,
    InterfaceMethod<"", "::mlir::MutableOperandRange", "getMapOperandsMutable">
  ];
  let verify = "return ::forsyde::plan::verifyIndexed($_op);";
}

#endif // FORSYDE_DIALECT_PLAN_IR_PLANINTERFACES_TD
