"""Each example in the descriptions of the plan dialect parses and verifies."""

# RUN: %python %s %{source}/include/forsyde/Dialect/Plan/IR \
# RUN:   | forsyde-opt --split-input-file | FileCheck %s
# CHECK-DAG: #plan.access
# CHECK-DAG: plan.kernel @copy
# CHECK-DAG: plan.border mirror
# CHECK-DAG: plan.reduce "sums"

import re
import sys
from pathlib import Path

BUFFERS = """
plan.buffer @x scratch : !forsyde.signal<{token}>
plan.buffer @y scratch : !forsyde.signal<{token}>
"""
PROGRAM = """
func.func private @mean(memref<3xf32>) -> f32
func.func private @add(i32, i32) -> i32
plan.buffer @z state : !forsyde.signal<8xf32> {initial = dense<0.0> : tensor<8xf32>}
plan.buffer @next next of @z : !forsyde.signal<8xf32>
plan.program "m" on cpu {
"""
PARTS = "llvm.func @clear(!llvm.ptr) llvm.func @accumulate(!llvm.ptr, !llvm.ptr)\n"
LINE = '%line = plan.delay_line "z" %x to @next {depth = 2} : <4xf32>\n'
KERNEL = "plan.kernel @k parallel reads [] writes [] { ^bb0(%ticks: index):\n"
LOOP = "plan.forall ?x4x4x4 { ^bb0(%tick: index, %lane: index, %i: index, %j: index):\n"


def complete(example):
    """Surrounds a lone attribute or op with what it refers to."""
    token = next(iter(re.findall(r"<(\d+x\w+)>(?! {)", example)), "f32")
    buffers = BUFFERS.format(token=token)
    if example.startswith("#"):
        attributes = re.sub(r"\n\s*(?=#)", ", ", example)
        return f"module attributes {{test.examples = [{attributes}]}} {{}}"
    if example.startswith("plan.buffer"):
        return example
    if example.startswith("plan.nest"):
        return PARTS + example
    if example.startswith("plan.kernel"):
        return buffers + example
    if example.startswith("plan.forall"):
        return f"{KERNEL} {example} }}"
    # Only a stage has the name of a process.
    if '"' in example:
        line = LINE if "%line" in example else ""
        return (
            f"{buffers} {PROGRAM} %x = plan.source @x : <{token}> {line} {example} }}"
        )
    variables = f"%x = plan.local : <{token}> %element = plan.local : <f32>"
    return f"{KERNEL} {LOOP} {variables} {example} }} }}"


text = "".join(file.read_text("utf-8") for file in Path(sys.argv[1]).glob("*.td"))
examples = re.findall(r"```mlir\s+(.*?)\s+```", text, re.DOTALL)
print("\n// -----\n".join(map(complete, examples)))
