//===- PlanEnums.td - Enumerations -------------------------*- tablegen -*-===//

#ifndef FORSYDE_DIALECT_PLAN_IR_PLANENUMS_TD
#define FORSYDE_DIALECT_PLAN_IR_PLANENUMS_TD

include "mlir/IR/EnumAttr.td"

class Plan_Enum<string name, string summary, list<I32EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = "::forsyde::plan";
}

def Plan_BufferKind : Plan_Enum<"BufferKind", "what a buffer is for", [
  I32EnumCase<"Input", 0, "input">, I32EnumCase<"Output", 1, "output">,
  I32EnumCase<"Scratch", 2, "scratch">, I32EnumCase<"State", 3, "state">,
  I32EnumCase<"Next", 4, "next">, I32EnumCase<"Constant", 5, "constant">,
  I32EnumCase<"Parameter", 6, "parameter">,
  I32EnumCase<"Counter", 7, "counter">, I32EnumCase<"Work", 8, "work">]>;

def Plan_Schedule : Plan_Enum<"Schedule", "what may run at once", [
  I32EnumCase<"Parallel", 0, "parallel">, I32EnumCase<"Lanes", 1, "lanes">,
  I32EnumCase<"Serial", 2, "serial">]>;

def Plan_Update : Plan_Enum<"Update", "an operation whose order is free", [
  I32EnumCase<"Add", 0, "add">, I32EnumCase<"And", 1, "and">,
  I32EnumCase<"Or", 2, "or">, I32EnumCase<"Xor", 3, "xor">,
  I32EnumCase<"Min", 4, "min">, I32EnumCase<"Max", 5, "max">,
  I32EnumCase<"UMin", 6, "umin">, I32EnumCase<"UMax", 7, "umax">]>;

def Plan_Segmenting : Plan_Enum<"Segmenting",
                                "how a segment finds its first state", [
  I32EnumCase<"Guess", 0, "guess">, I32EnumCase<"Scan", 1, "scan">]>;

def Plan_Target : Plan_Enum<"Target", "what a program is planned for", [
  I32EnumCase<"CPU", 0, "cpu">, I32EnumCase<"GPU", 1, "gpu">]>;

#endif // FORSYDE_DIALECT_PLAN_IR_PLANENUMS_TD
