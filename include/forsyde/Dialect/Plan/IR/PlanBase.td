//===- PlanBase.td - Dialect, types and attributes ---------*- tablegen -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_PLANBASE_TD
#define FORSYDE_DIALECT_PLAN_IR_PLANBASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def PlanDialect : Dialect {
  let name = "plan";
  let cppNamespace = "::forsyde::plan";
  let summary = "What runs, in which order, on which memory";
  let description = [{
    Lies between the `forsyde` dialect, which means one tick, and the targets.
    A module holds buffers, kernels over ticks and lanes, and one program that
    runs a block of ticks. The same plan serves the CPU and the GPU, so both
    have the same state. This dialect is for tests and debugging; it may change.
  }];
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
  let parameters = (ins "int64_t":$size, "::mlir::Type":$elementType);
  let builders = [
    TypeBuilderWithInferredContext<(ins "int64_t":$size,
                                        "::mlir::Type":$elementType), [{
      return $_get(elementType.getContext(), size, elementType);
    }]>
  ];
  let assemblyFormat = "`<` custom<SizeAndElement>($size, $elementType) `>`";
  let extraClassDeclaration = [{
    int64_t getBytes() const {
      return getSize() * getElementBytes(getElementType());
    }
    int64_t getAlignment() const {
      return getElementAlignment(getElementType());
    }
  }];
}

class Plan_Enum<string name, string summary, list<I32EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = "::forsyde::plan";
}

def Plan_BufferKind : Plan_Enum<"BufferKind", "what a buffer is for", [
  I32EnumCase<"Input", 0, "input">, I32EnumCase<"Output", 1, "output">,
  I32EnumCase<"Scratch", 2, "scratch">, I32EnumCase<"State", 3, "state">,
  I32EnumCase<"Next", 4, "next">, I32EnumCase<"Constant", 5, "constant">,
  I32EnumCase<"Parameter", 6, "parameter">,
  I32EnumCase<"Counter", 7, "counter">]>;
def Plan_BufferKindAttr : EnumAttr<PlanDialect, Plan_BufferKind, "kind">;

def Plan_Schedule : Plan_Enum<"Schedule", "what may run at once", [
  I32EnumCase<"Parallel", 0, "parallel">, I32EnumCase<"Lanes", 1, "lanes">,
  I32EnumCase<"Serial", 2, "serial">]>;
def Plan_ScheduleAttr : EnumAttr<PlanDialect, Plan_Schedule, "schedule">;

def Plan_Update : Plan_Enum<"Update", "an operation whose order is free", [
  I32EnumCase<"Add", 0, "add">, I32EnumCase<"And", 1, "and">,
  I32EnumCase<"Or", 2, "or">, I32EnumCase<"Xor", 3, "xor">,
  I32EnumCase<"Min", 4, "min">, I32EnumCase<"Max", 5, "max">,
  I32EnumCase<"UMin", 6, "umin">, I32EnumCase<"UMax", 7, "umax">]>;
def Plan_UpdateAttr : EnumAttr<PlanDialect, Plan_Update, "update">;

def Plan_Target : Plan_Enum<"Target", "what a program is planned for", [
  I32EnumCase<"CPU", 0, "cpu">, I32EnumCase<"GPU", 1, "gpu">]>;
def Plan_TargetAttr : EnumAttr<PlanDialect, Plan_Target, "target">;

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
    or 64 bits.

    ```mlir
    #plan.summary<work = 1, code = 1, open = false, reads = [4, 4, 0],
                  update = add>
    ```
  }];
  let parameters = (ins "int64_t":$work, "int64_t":$code, "bool":$open,
                        "::mlir::DenseI64ArrayAttr":$reads,
                        OptionalParameter<"std::optional<Update>">:$update);
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    /// The name under which a function carries its summary.
    static constexpr ::llvm::StringLiteral kName = "plan.summary";
  }];
}

#endif // FORSYDE_DIALECT_PLAN_IR_PLANBASE_TD
